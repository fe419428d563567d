.PHONY: bench-limits fault-tools

## Measures how the program's cost grows with its input, and how soon it refuses what is too large.
bench-limits: collection
	PYTHONPATH=tests scripts/isolated python -m benchmarks.limits

module-test-tools: fault-tools

# strace injects the faults of tests/modules/test_no_lost_data.py.
fault-tools: $(TOOLS)
	[[ $$EUID -ne 0 ]] || python -c 'from lab.machine import install_tools; install_tools("strace")'
