# Proofs against the real k0s and k0sctl, which the user brings. They are no part of `make test`.
K0S_SCENARIOS = $(filter k0s%,$(ALL_SCENARIOS))

.PHONY: test-k0s

## make test-k0s K0S=../k0s/k0s [K0SCTL=../k0sctl/k0sctl]
test-k0s:
	@[[ -f '$(K0S)' && -x '$(K0S)' ]] || { echo "Name the program: make test-k0s K0S=PATH [K0SCTL=PATH]"; exit 1; }
	LAB_K0S='$(abspath $(K0S))' $(MAKE) test-lab SCENARIOS='$(K0S_SCENARIOS)'
