.PHONY: chaos

## Twenty runs in the lab, each with a fault. Some of them: make chaos SEEDS="4 5"
chaos: collection
	python -m lab prepare
	trap 'python -m lab down' EXIT; scripts/isolated pytest --verbose \
	    $(or $(SEEDS:%='tests/chaos/test_chaos.py::test_a_fault_and_then_a_clean_run[%]'),tests/chaos)
