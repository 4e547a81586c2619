# Kafka and Redis on loopback, and what runs on them.

.PHONY: kafka stack bench scale soak peers

kafka: programs | $(BIN)/uv
	@$(BIN)/python -c 'from infra.local.servers import fetch_kafka; fetch_kafka()'

stack: $(VENV)/.serve kafka
	$(BIN)/python -m infra.local infra/station/site.yaml

bench: dev kafka
	@$(ISOLATED) $(BIN)/python -m benchmarks

scale: dev kafka
	@$(ISOLATED) $(BIN)/python -m benchmarks.scale

soak: dev kafka
	@$(ISOLATED) $(BIN)/python -m benchmarks.soak

peers: dev
	@benchmarks/peers/run

$(VENV)/.serve: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e '.[serve]'
	@touch $@
