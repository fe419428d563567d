from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")


def pytest_addoption(parser):
    parser.addoption("--k0sctl", required=True, type=Path, help="the real k0sctl")


@pytest.fixture(autouse=True)
def _inventories_are_here(monkeypatch):
    monkeypatch.setenv("MOLECULE_SCENARIO_DIRECTORY", str(Path(__file__).parent))
