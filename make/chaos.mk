.PHONY: chaos

## Sixty runs in the lab, each with a fault. Some of them: make chaos SEEDS="4 5"
chaos: collection
	python -m lab prepare --kubernetes 1.33.4 1.34.3
	trap 'python -m lab down' EXIT; scripts/isolated pytest --verbose tests/chaos \
	    $(if $(SEEDS),-k '$(subst ] [,] or [,$(SEEDS:%=[%]))')
