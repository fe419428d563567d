.PHONY: test-vm

## Runs `make demo` on Debian 13's kernel, with cgroup v2, under QEMU. Needs root. It is no part of `make test`.
test-vm: collection
	python -m lab prepare
	python -m lab.vm
