# Proofs against the real k0s and k0sctl, which the user brings. They are no part of `make test`.
K0S_SCENARIOS = $(filter k0s%,$(ALL_SCENARIOS))

.PHONY: test-k0s test-k0sctl

## make test-k0s K0S=../k0s/k0s [K0SCTL=../k0sctl/k0sctl]
test-k0s:
	@[[ -f '$(K0S)' && -x '$(K0S)' ]] || { echo "Name the program: make test-k0s K0S=PATH [K0SCTL=PATH]"; exit 1; }
	LAB_K0S='$(abspath $(K0S))' $(MAKE) test-lab SCENARIOS='$(K0S_SCENARIOS)'
	$(if $(K0SCTL),$(MAKE) test-k0sctl)

test-k0sctl: collection lab-images
	trap 'python -m lab down' EXIT; \
	LAB_K0S='$(abspath $(K0S))' scripts/isolated pytest --verbose --exitfirst tests/k0s/prove_k0sctl.py --k0sctl='$(abspath $(K0SCTL))'
