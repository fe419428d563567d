.PHONY: bench

## Measures the product beside its baselines. Some lines only: make bench BENCH="task plan"
bench: collection
	python -m tests.collection.tools host
	[[ $$EUID -ne 0 || -z "$(filter cluster backup,$(or $(BENCH),cluster))" ]] || python -m lab prepare
	PYTHONPATH=tests scripts/isolated python -m benchmarks $(BENCH) </dev/null
