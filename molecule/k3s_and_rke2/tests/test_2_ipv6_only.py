"""Two servers and an agent, none of which has an IPv4 address."""

import pytest
from support.embedded import DISTRIBUTIONS, boot, voters
from support.scenario import Api, on, play

ADDRESSES = {"cp1": "2001:db8:1::11", "cp2": "2001:db8:1::12", "w1": "2001:db8:1::21"}


def run(playbook, distribution):
    return play(playbook, inventories=["ipv6.yml"], kubejoin_distribution=distribution.name)


@pytest.fixture(scope="module", params=["k3s", "rke2"])
def distribution(request):
    boot(*ADDRESSES, beside=["--ipv6-only"])
    run("cluster", DISTRIBUTIONS[request.param])
    return DISTRIBUTIONS[request.param]


@pytest.fixture
def api(distribution):
    return Api("cp1", "https://[2001:db8:1::11]:6443", distribution.admin_conf)


def test_every_node_is_ready_at_its_ipv6_address(api):
    assert (api.ready_nodes(), voters("cp1")) == (set(ADDRESSES), ["cp1", "cp2"])
    for host, address in ADDRESSES.items():
        assert on(host, "ip", "-4", "-oneline", "address", "show", "scope", "global") == ""
        assert api.get("node", host)["status"]["addresses"][0]["address"] == address
    assert api.get("service", "kubernetes")["spec"]["clusterIP"] == "2001:db8:4::1"


def test_an_agent_whose_server_is_gone_is_repointed(distribution, api):
    drop_in = f"/etc/rancher/{distribution.name}/config.yaml.d/90-kubejoin.yaml"
    on("w1", "sed", "-i", "s/db8:1::1[12]/db8:1::14/", drop_in)
    assert run("repair", distribution).changed == {"w1"}
    assert distribution.server_of("w1") == distribution.url("[2001:db8:1::11]")
    api.await_heartbeats("w1", 1)
