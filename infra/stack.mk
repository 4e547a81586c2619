# Kafka and Redis on loopback, and what runs on them.

.PHONY: kafka stack bench bench-breadth scale soak peers

kafka: programs | $(BIN)/uv
	@$(BIN)/python -c 'from infra.local.servers import fetch_kafka; fetch_kafka()'

stack: $(VENV)/.serve kafka
	$(BIN)/python -m infra.local infra/station/site.yaml

bench: dev kafka
	@$(ISOLATED) $(BIN)/python -m benchmarks

bench-breadth: dev
	$(BIN)/python -m benchmarks.analyze
	$(BIN)/python -m benchmarks.readers
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.alert_store

scale: dev kafka
	@$(ISOLATED) $(BIN)/python -m benchmarks.scale

soak: dev kafka
	@$(ISOLATED) $(BIN)/python -m benchmarks.soak

peers: dev
	@benchmarks/peers/run

$(VENV)/.serve: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[serve]'
	@touch $@
