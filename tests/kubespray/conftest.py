from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--kubespray", action="append", default=[], type=Path, help="a checkout of Kubespray")


def pytest_generate_tests(metafunc):
    checkouts = [path.expanduser().resolve() for path in metafunc.config.getoption("--kubespray")]
    if not checkouts:
        raise pytest.UsageError('name the checkouts: make test-kubespray KUBESPRAY="PATH..."')
    for path in checkouts:
        if not (path / "roles/kubespray_defaults").is_dir():
            raise pytest.UsageError(f"{path} is no checkout of Kubespray")
    metafunc.parametrize("checkout", checkouts, ids=lambda path: path.name, scope="module")
