VENV := .venv
BIN := $(VENV)/bin

include infra/stack.mk
