"""Both installs run cluster.yml to its end on lab nodes. `make test-installs` names this file."""

import pytest
from support.scenario import Api

from lab import lifecycle
from lab.topology import node_named
from tests.collection.controller import ROOT, play, task
from tests.collection.installs import install, repository, tarball, warm_cargo

VERSION = "1.34.3"
GROUPS = {"kube_control_plane": "cp1", "kube_node": "w1"}
API = Api("cp1", "https://198.51.100.11:6443")


def run_cluster_yml(controller, groups):
    inventory = {
        group: {"hosts": {name: {"ip": node_named(name).cluster_address}}} for group, name in groups.items()
    }
    options = "--inventory", str(ROOT / "lab/inventory.yml")
    controller.run(inventory, "kubejoin.cluster.cluster", *options).succeeded()


@pytest.fixture(scope="module")
def from_git(new_controller, tmp_path_factory):
    controller = new_controller()
    install(controller, repository(tmp_path_factory.mktemp("repository")))
    first_use = task("build", "kube_discovery_address", {"control_planes": "198.51.100.11"})
    controller.run({}, [play([first_use], "localhost")], env=warm_cargo(controller)).succeeded()
    return controller


@pytest.fixture
def nodes():
    lifecycle.down()
    try:
        lifecycle.up([lifecycle.Order(node_named(name), VERSION) for name in GROUPS.values()])
        yield
    finally:
        lifecycle.down()


@pytest.mark.usefixtures("nodes")
def test_the_tarball_founds_a_cluster_and_the_git_install_adds_a_worker(from_git, controller):
    install(controller, tarball())
    run_cluster_yml(controller, {"kube_control_plane": "cp1"})
    assert API.ready_nodes() == {"cp1"}
    run_cluster_yml(from_git, GROUPS)
    assert API.ready_nodes() == {"cp1", "w1"}
