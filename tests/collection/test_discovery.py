"""A task with no arguments, on each inventory of tests/cases/discovery.json."""

import json

import pytest
from support.program import assert_has

from tests.collection.controller import ROOT, play, task
from tests.collection.ssh_host import own_addresses

MODULE = "kube_discovery_address"
CASES = json.loads((ROOT / "tests/cases/discovery.json").read_text())
NEED_PROBE = [case for case in CASES if case["name"].startswith("first-down/")]
UNPROBED = [case for case in CASES if case not in NEED_PROBE]
# Nothing may connect to these hosts.
NO_CONNECTION = {"ansible_ssh_executable": "false"}


def inventory_of(case):
    given = case["inventory"]
    groups = {group: {"hosts": dict.fromkeys(hosts)} for group, hosts in given["groups"].items()}
    return {"all": {"vars": given["all_vars"] | NO_CONNECTION, "hosts": given["host_vars"]}, **groups}


def mistakes(controller, cases, *options):
    """Run all the cases in one playbook, which swaps its inventory file between plays."""
    plays = []
    for number, case in enumerate(cases):
        file = controller.write(f"cases/{number}.yml", inventory_of(case))
        swap = task("swap", "ansible.builtin.raw", f"cp {file} inventory.yml", delegate_to="localhost")
        plays.append(play([swap, task("reload", "ansible.builtin.meta", "refresh_inventory")], run_once=True))
        plays.append(play([task(case["name"], MODULE)], case["host"]))
    run = controller.run(inventory_of(cases[0]), plays, *options)
    results = [(case, run.result(case["name"], case["host"])) for case in cases]
    return {case["name"]: result for case, result in results if not is_expected(case, result)}


def is_expected(case, result):
    if case["expected_discovery_address"] is None:
        return result.get("reason") in ("no_address", "invalid_argument")
    return result.get("address") == case["expected_discovery_address"]


def test_every_case(controller):
    assert mistakes(controller, UNPROBED) == {}


def test_every_case_of_a_worker_under_limit(controller):
    assert mistakes(controller, [case for case in UNPROBED if case["host"] == "w1"], "--limit", "w1") == {}


@pytest.fixture
def second_master(servers):
    with own_addresses("198.51.100.12"):
        yield servers.https(host="198.51.100.12", port=6443)


@pytest.mark.usefixtures("second_master")
def test_a_probe_passes_a_dead_first_master_over(controller):
    probe = task("probe", MODULE, {"probe": True})
    hosts = ",".join(case["host"] for case in NEED_PROBE)
    cache = {"kubejoin_cache_dir": str(controller.folder / "kept")}
    run = controller.run(inventory_of(NEED_PROBE[0]), [play([probe], hosts, connection="local", vars=cache)])
    for case in NEED_PROBE:
        assert run.ok("probe", case["host"])["address"] == case["expected_discovery_address"]


@pytest.fixture(scope="module")
def run(new_controller, ansible):
    masters = {
        "cp1": {"ip": "198.51.100.11", "kube_apiserver_bind_address": "{{ ip }}"},
        "cp2": {"ip": "198.51.100.12", "kube_apiserver_port": "{{ 6443 + 1 }}"},
    }
    inventory = {
        "all": {"vars": NO_CONNECTION},
        "kube-master": {"hosts": masters},
        "by_facts": {"hosts": {"cp3": None}},
        "broken": {"hosts": {"cp4": {"ip": "{{ nowhere }}"}}},
        "dual": {"hosts": {"cp5": {"ip": "198.51.100.15", "ip6": "{{ nowhere }}"}}},
        "kube-node": {"hosts": {"w1": None}},
    }
    route = {"default_ipv4": {"address": "198.51.100.213"}, "cacheable": True}
    tasks = [
        task("old names", MODULE),
        task("play variables", MODULE, vars={"kube_apiserver_endpoint": "https://198.51.100.99:6443"}),
        task("given", MODULE, {"first_kube_control_plane": "cp2"}),
        task("facts", MODULE, {"control_plane_group": "by_facts"}),
        task("broken", MODULE, {"control_plane_group": "broken"}),
        task("other family", MODULE, {"control_plane_group": "dual"}),
        task("no group", MODULE, {"control_plane_group": "mistyped"}),
        task("unknown", MODULE, {"prefers": "control_plane"}),
    ]
    plays = [play([task("gather", "ansible.builtin.set_fact", route)], "cp3"), play(tasks, "w1")]
    return new_controller(ansible).run(inventory, plays)


def test_older_group_names_and_templates(run):
    urls = [candidate["url"] for candidate in run.ok("old names")["candidates"]]
    assert urls == ["https://198.51.100.11:6443", "https://198.51.100.12:6444"]


def test_the_unused_ip_family_need_not_be_known(run):
    assert run.ok("other family")["address"] == "198.51.100.15:6443"


def test_a_group_that_does_not_exist_is_named(run):
    assert "no group mistyped" in run.result("no group")["msg"]


def test_play_variables_do_not_show(run):
    assert run.ok("play variables")["address"] == "198.51.100.11:6443"


def test_given_options_join_the_filled_ones(run):
    assert run.ok("given")["address"] == "198.51.100.12:6444"


def test_facts_give_the_default_route(run):
    assert run.ok("facts")["address"] == "198.51.100.213:6443"


def test_a_broken_variable_is_named(run):
    assert_has(run.result("broken"), outcome="failed", reason="invalid_argument")
    assert "`ip` of cp4" in run.result("broken")["msg"]


def test_an_unknown_option_is_refused(run):
    assert_has(run.result("unknown"), outcome="failed", reason="invalid_argument")
    assert "`prefers`" in run.result("unknown")["msg"]
