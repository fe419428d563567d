.PHONY: bench link-order

LAB_LINES := cluster bare worker kubespray upgrade k0s backup

## Measures the product beside its baselines. Some lines only: make bench BENCH="task plan"
## With KUBESPRAY=PATH, or K0S=PATH K0SCTL=PATH, those are baselines too.
bench: collection $(if $(KUBESPRAY),.build/kubespray/installed)
	python -m tests.collection.tools host
	[[ $$EUID -ne 0 || -z "$(filter $(LAB_LINES),$(or $(BENCH),cluster))" ]] || python -m lab prepare --kubernetes 1.34.3 1.33.4
	[[ $$EUID -ne 0 || -z "$(filter fleet,$(or $(BENCH),fleet))" ]] || for name in 1.34.3 etcd; do python -m lab binaries $$name; done
	LAB_K0S='$(abspath $(K0S))' PYTHONPATH=tests scripts/isolated python -m benchmarks $(BENCH) </dev/null

## Rewrites modules/link-order.ld, for when a call's peak memory has grown. Needs valgrind.
link-order: $(TOOLS)
	CARGO_PROFILE_RELEASE_STRIP=none CARGO_TARGET_DIR=.build/symbols $(BUILD_PROGRAM) .build/symbols/kubejoin
	PYTHONPATH=tests scripts/isolated python -m benchmarks.link_order .build/symbols/kubejoin >.build/symbols/order
	cp .build/symbols/order modules/link-order.ld
