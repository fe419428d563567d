"""The lab names a limit of the machine's that is too low, and leaves it as it is."""

import pytest

from lab import kernel
from lab.machine import LabError
from lab.topology import NODES


@pytest.fixture
def limit(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "INOTIFY_LIMIT", tmp_path / "max_user_instances")
    return kernel.INOTIFY_LIMIT


def test_the_default_limit_carries_two_nodes_and_the_advised_one_all(limit):
    limit.write_text("128\n")
    kernel.require_room_for(2)
    with pytest.raises(LabError, match=r"allows 128.*sysctl fs\.inotify\.max_user_instances=512$"):
        kernel.require_room_for(4)
    assert limit.read_text() == "128\n"

    limit.write_text("512\n")
    kernel.require_room_for(len(NODES))
