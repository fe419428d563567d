"""What the generated stubs are for."""

import json

import pytest
import yaml
from support.program import RELEASE_BINARY, execute

from tests.collection.controller import ROOT, play, task


@pytest.fixture(scope="module")
def modules():
    return execute(RELEASE_BINARY, "--list").stdout.split()


def test_every_module_is_routed_to_the_action(modules):
    routes = yaml.safe_load((ROOT / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]
    assert routes == {module: {"action_plugin": "kubejoin.cluster.run"} for module in modules}


def test_ansible_doc_shows_every_module(new_controller, ansible, modules):
    names = [f"kubejoin.cluster.{module}" for module in modules]
    status, output = new_controller(ansible).command("ansible-doc", "--json", *names)
    assert status == 0, output
    manuals = json.loads(output[output.index("{\n") :])
    assert sorted(manuals) == sorted(names)
    for name, manual in manuals.items():
        assert all(option["description"] for option in manual["doc"]["options"].values())
        assert name in manual["examples"]
        assert manual["return"]


def test_ansible_doc_lists_every_module(controller, modules):
    _, output = controller.command("ansible-doc", "--list", "--json", "kubejoin.cluster")
    assert sorted(json.loads(output)) == sorted(f"kubejoin.cluster.{module}" for module in modules)


def test_ansible_lint_catches_wrong_arguments(controller):
    tasks = [
        task("Right", "wait_apiserver", {"url": "198.51.100.11", "state": "live"}),
        task("Unknown option", "wait_apiserver", {"urll": "198.51.100.11"}),
        task("Wrong choice", "wait_apiserver", {"url": "198.51.100.11", "state": "asleep"}),
    ]
    playbook = controller.write("playbook.yml", [play(tasks)])
    _, output = controller.command("ansible-lint", "--offline", "--nocolor", "--format", "pep8", playbook)
    findings = [line for line in output.splitlines() if line.startswith("playbook.yml") and "args[" in line]
    assert len(findings) == 2, output
    assert "urll" in findings[0]
    assert "asleep" in findings[1]
