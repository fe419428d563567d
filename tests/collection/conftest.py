"""Starting Ansible is slow, so a fixture runs one playbook and many tests read its results."""

import contextlib
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import pki  # noqa: E402
from support.servers import Servers, new_port  # noqa: E402

from tests.collection.controller import OWN_TOOLS, ROOT, Controller, copy_collection  # noqa: E402
from tests.collection.ssh_host import SshHost, has_only_loopback  # noqa: E402

OTHER_VERSIONS = os.environ.get("ANSIBLE_VERSIONS", "").split()


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    if not has_only_loopback():
        pytest.fail("these tests must not reach a network: run them under scripts/isolated", pytrace=False)


@pytest.fixture(scope="session")
def collections(tmp_path_factory):
    return copy_collection(tmp_path_factory.mktemp("collections"))


@pytest.fixture(scope="session")
def new_controller(tmp_path_factory, collections):
    return lambda tools=OWN_TOOLS: Controller(tmp_path_factory.mktemp("controller"), collections, tools)


@pytest.fixture
def controller(new_controller):
    return new_controller()


@pytest.fixture(scope="session", params=["pinned", *OTHER_VERSIONS])
def ansible(request) -> Path:
    """The tools of each version of ansible-core in turn."""
    return OWN_TOOLS if request.param == "pinned" else ROOT / f".build/ansible-{request.param}/bin"


@pytest.fixture(scope="session")
def new_host(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("a host with sshd, sudo and users of its own needs root")
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(
            contextlib.closing(SshHost(tmp_path_factory.mktemp("host"), new_port()))
        )


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    with contextlib.closing(Servers(pki.authority(), tmp_path_factory.mktemp("servers"))) as servers:
        yield servers
