"""The cluster of the `*_lifecycle` scenarios. Each file of their tests finds it whole and leaves it whole."""

from support import embedded, scenario
from support.scenario import ROOT, Api, eventually

OLD, NEW = "1.33.4", "1.34.3"
PROGRAMS = {OLD: ROOT / ".build/standins" / OLD, NEW: ROOT / ".build/standins"}
CONTROL_PLANES = ["cp1", "cp2", "cp3"]
HOSTS = [*CONTROL_PLANES, "w1"]

distribution = embedded.of_scenario()
# A k0s controller has a Node only if it is a worker too.
NODES = sorted(embedded.inventory()["kube_node"]["hosts"]) if distribution.name == "k0s" else HOSTS
api = Api("cp2", "https://198.51.100.12:6443", distribution.admin_conf)


def _with_programs(run):
    """Offer new hosts the release that the cluster has come to."""

    def with_programs(*words, **variables):
        return run(*words, **{"kubejoin_binaries_dir": PROGRAMS[distribution.release("w1")], **variables})

    return with_programs


play, killed_play, refusal, report = map(
    _with_programs, (scenario.play, scenario.killed_play, scenario.refusal, scenario.report)
)


def node_uids():
    return {node["metadata"]["name"]: node["metadata"]["uid"] for node in api.get("nodes")["items"]}


def assert_whole():
    api.can_write()
    assert embedded.voters("cp2") == CONTROL_PLANES
    eventually(lambda: api.ready_nodes() == set(NODES))
    nodes = api.get("nodes")["items"]
    assert [(node["metadata"]["name"], node["spec"].get("unschedulable")) for node in nodes] == [
        (name, None) for name in NODES
    ]
    api.await_heartbeats("w1", 1)
