# Proofs against real checkouts of Kubespray. They are no part of `make test`.
PROOFS := wrapper growth
KUBESPRAY_VENV := .build/kubespray

.PHONY: test-kubespray

## make test-kubespray KUBESPRAY="../kubespray ../kubespray-2.31.0"
test-kubespray: collection $(KUBESPRAY_VENV)/installed
	python -m lab prepare
	trap 'python -m lab down' EXIT; \
	scripts/isolated pytest --verbose $(PROOFS:%=tests/kubespray/prove_%.py) $(KUBESPRAY:%=--kubespray=%)

$(KUBESPRAY_VENV)/installed: tests/kubespray/requirements.txt
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --requirement $<
	touch $@
