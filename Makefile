# Each target sets up all that it needs, in .venv and .stack.

VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt
ISOLATED := .ci/loopback-only

.PHONY: demo install dev programs lint test test-unit test-stack test-browser constraints
.NOTPARALLEL:

demo: install
	$(BIN)/gatewatch demo

test: lint test-unit test-browser test-stack

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-unit: dev programs
	$(BIN)/pytest -m "not stack and not browser"

test-browser: dev programs
	$(ISOLATED) $(BIN)/pytest tests/browser

test-stack: dev programs kafka
	$(ISOLATED) $(BIN)/pytest tests/stack

install: $(VENV)/.base
dev: $(VENV)/.dev

programs:
	@.ci/install-programs

$(BIN)/uv:
	python3 -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.base: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[dev]'
	$(INSTALL) --no-deps pykinect_azure==0.0.4  # It asks for opencv-python, which would replace the headless one.
	@touch $@

# Pins every dependency again, keeping the present pins where pyproject.toml allows.
constraints: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --no-header --no-annotate pyproject.toml -o constraints.txt

include infra/stack.mk
