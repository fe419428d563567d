import contextlib
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import pki  # noqa: E402
from support.cluster import Cluster  # noqa: E402
from support.servers import Servers  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    ipv4 = [line.split()[0] for line in Path("/proc/net/route").read_text().splitlines()[1:]]
    ipv6 = [line.split()[-1] for line in Path("/proc/net/ipv6_route").read_text().splitlines()]
    if set(ipv4 + ipv6) - {"lo"}:
        pytest.fail("these tests must not reach a network: run them under scripts/isolated", pytrace=False)


@pytest.fixture(scope="session")
def ca():
    return pki.authority()


@pytest.fixture
def servers(ca, tmp_path_factory):
    with contextlib.closing(Servers(ca, tmp_path_factory.mktemp("servers"))) as servers:
        yield servers


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("cluster"))


@pytest.fixture(scope="session")
def guarded_url(cluster):
    """A second API server of the cluster, on IPv6 and with anonymous access off."""
    return cluster.start_api_server("::1", {"anonymous-auth": "false"}).url
