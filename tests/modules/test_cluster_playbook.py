"""playbooks/cluster.yml on simulated members: which hosts a task runs for, and whom a failure hits."""

import contextlib
import copy

import pytest
from support.discovery import NODES
from support.simulation import Simulation

from tests.collection.controller import Controller, copy_collection

HOSTS = [f"host{number}" for number in range(6)]
SURVEY, SUMMARY = "Ask each host what it is", "Summary"


@pytest.fixture(scope="module")
def play(cluster, tmp_path_factory):
    """Runs a playbook, with further variables for some hosts."""
    folder = tmp_path_factory.mktemp("fleet")
    controller = Controller(folder, copy_collection(folder))
    with contextlib.ExitStack() as stack:
        simulation = Simulation(stack, cluster, folder / "hosts")
        members = simulation.grow_to(len(HOSTS))

        def run(*options, playbook="cluster", **variables):
            inventory = copy.deepcopy(members)
            inventory["all"]["hosts"] = variables
            name = f"kubejoin.cluster.{playbook}"
            return controller.run(inventory, name, *options, env=simulation.environment)

        yield run
    for name in HOSTS:
        cluster.api("DELETE", f"{NODES}/{name}")


def failures(run):
    return [(event["host"], event["task"]) for event in run.events if event["result"]["outcome"] != "ok"]


def test_a_member_that_needs_nothing_costs_two_tasks(play):
    run = play().succeeded()
    assert list(run.results("Finish")) == ["host0"]
    for name in HOSTS[1:]:
        assert [event["task"] for event in run.events if event["host"] == name] == [SURVEY, SUMMARY]
        assert f"skipping: [{name}]" not in run.output


def test_stages_reach_every_host_that_has_a_step_and_no_other(play, cluster):
    labelled = {"node_labels": {"rack": "7"}}
    run = play(host3=labelled, host5=labelled).succeeded()
    labels = {name: cluster.api("GET", f"{NODES}/{name}")["metadata"]["labels"] for name in HOSTS}
    assert [name for name in HOSTS if "rack" in labels[name]] == ["host3", "host5"]
    assert run.output.count("skipping: [host4]") == 1
    assert sorted(run.results(SUMMARY)) == HOSTS
    play().succeeded()


def test_a_failure_of_the_only_host_with_a_step_is_its_own(play):
    run = play(host0={"kubejoin_kubeconfig": "/dev/null/kubeconfig"})
    assert (run.status, failures(run)) == (2, [("host0", "Finish")])
    assert sorted(run.results(SUMMARY)) == HOSTS


def test_a_limit_brings_the_other_control_planes_in(play):
    run = play("--limit=host4,host5", playbook="check").succeeded()
    assert run.ok("Plan for the whole inventory")["leader"] == "host0"
    assert sorted(run.results("Try the joins")) == ["host4", "host5"]


@pytest.mark.parametrize(
    "mistake", [{"kubejoin_prefer": "nearest"}, {"kubejoin_wait_timeout": "{{ never_set }}"}]
)
def test_an_unfit_variable_takes_its_host_out_of_the_play(play, mistake):
    run = play(host4=mistake)
    assert (run.status, failures(run)) == (2, [("host4", SURVEY)])
    assert "state" not in run.result(SURVEY, "host4")
    assert sorted(run.results(SUMMARY)) == [name for name in HOSTS if name != "host4"]


@pytest.mark.parametrize("playbook", ["cluster", "check"])
def test_an_unfit_variable_of_the_run_ends_it_before_any_plan(play, playbook):
    run = play("--extra-vars=kubejoin_destroy=perhaps", playbook=playbook)
    assert sorted(failures(run)) == [(name, SURVEY) for name in HOSTS]
    assert "kubejoin_destroy" in run.result(SURVEY, "host0")["msg"]
    assert not run.results("Plan for the whole inventory")
