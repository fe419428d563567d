"""Against real nftables rules, each in a network namespace of its own."""

import json
import os

import pytest
from support.program import BINARY, execute, result_of

LOOPBACKS = ["127.0.0.1", "::1"]


def check(rule, address="127.0.0.1", role="control_plane", timeout=60, **peer):
    table = f"table inet test {{\n chain input {{\n type filter hook input priority 0\n {rule}\n }}\n}}"
    script = 'ip link set lo up && nft "$0" && exec "$@"'
    peers = [{"name": "cp1", "address": address, "role": "control_plane", **peer}]
    process = execute(
        *("unshare", "--net", "sh", "-c", script, table, BINARY, "kube_port_check"),
        stdin=json.dumps({"role": role, "peers": peers, "timeout": timeout}),
        env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"},
    )
    return result_of(process)


def ports(result):
    return [closed["port"] for closed in result["closed"]]


@pytest.mark.parametrize("address", LOOPBACKS)
def test_a_port_on_which_nothing_listens_yet_is_open(address):
    assert check("", address, up=True) == {"changed": False, "closed": []}


@pytest.mark.parametrize("address", LOOPBACKS)
@pytest.mark.parametrize("verdict", ["drop", "reject", "reject with icmpx admin-prohibited"])
def test_a_closed_port_of_etcd_fails(address, verdict):
    result = check(f"tcp dport 2380 {verdict}", address, timeout=1 if verdict == "drop" else 60, up=True)
    assert (result["reason"], ports(result)) == ("port_closed", [2380])
    assert "2380 of cp1" in result["msg"]
    assert "--add-port=2379-2380/tcp" in result["hint"]
    assert "ufw allow 2379:2380/tcp" in result["hint"]


def test_other_closed_ports_are_warnings():
    result = check("tcp dport { 7443, 10250 } reject", up=True, port="7443")
    assert (result.get("failed"), ports(result), len(result["warnings"])) == (None, [7443, 10250], 2)


def test_a_worker_needs_only_the_api_port():
    assert ports(check("meta l4proto tcp reject", role="worker", up=True)) == [6443]


@pytest.mark.parametrize("up", [None, False])
def test_a_peer_that_may_be_down_is_not_judged(up):
    assert check("meta l4proto tcp reject", up=up) == {"changed": False, "closed": []}


@pytest.mark.parametrize("address", ["198.51.100.11", "cp1.invalid"])
def test_a_peer_that_cannot_be_dialled_is_not_blamed_on_a_firewall(address):
    result = check("", address, up=True)
    assert (result.get("failed"), ports(result)) == (None, [])
    assert address in result["warnings"][0]
