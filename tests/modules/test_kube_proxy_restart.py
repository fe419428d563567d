"""A restart of kube-proxy on 100 nodes. The mock is the API, the DaemonSet's controller and the kubelets."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from support import pki
from support.program import assert_has, call
from support.servers import OK

NODES = [f"node-{number:03}" for number in range(100)]
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


class Fleet:
    def __init__(self, servers, folder):
        self.server = servers.https(self.answer)
        self.kubeconfig = folder / "admin.conf"
        self.kubeconfig.write_text(pki.kubeconfig(self.server, servers.ca, {"token": "any"}))
        self.restarts = dict.fromkeys(reversed(NODES), 0)
        # The nodes on which a deleted pod gets no successor.
        self.stuck = set()
        self.config_map = {"metadata": {}, "data": {"kubeconfig.conf": pki.kubeconfig("https://old", None)}}

    def run(self, timeout):
        options = {"kubeconfig": self.kubeconfig, "endpoint": self.server, "kube_proxy_batch_size": 10}
        return call("kube_cluster_endpoint", **options, timeout=timeout)

    def pod(self, node):
        name = f"{node}.{self.restarts[node]}"
        return {"metadata": {"name": name, "uid": name}, "spec": {"nodeName": node}, "status": READY}

    def answer(self, request):
        url = urlsplit(request.path)
        *_, collection, name = url.path.split("/")
        if name == "readyz":
            return OK
        if name == "kube-proxy":
            self.config_map = json.loads(request.body) if request.body else self.config_map
            return 200, json.dumps(self.config_map)
        if name == "pods":
            wanted = parse_qs(url.query).get("fieldSelector", [""])[0].removeprefix("spec.nodeName=")
            running = (node for node, count in self.restarts.items() if not (count and node in self.stuck))
            return 200, json.dumps({"items": [self.pod(node) for node in running if wanted in ("", node)]})
        if collection == "pods":
            self.restarts[name.split(".")[0]] += 1
        if collection in ("pods", "nodes"):
            return 200, json.dumps({"status": READY})
        return 404, json.dumps({"reason": "NotFound"})


@pytest.fixture
def fleet(servers, tmp_path):
    return Fleet(servers, tmp_path)


def test_a_restart_that_runs_out_of_time_goes_on_where_it_stopped(fleet):
    fleet.stuck = {"node-015"}
    # However slow the machine, each run that gets further says so.
    for _ in range(20):
        if (before := sum(fleet.restarts.values())) >= 20:
            break
        result = fleet.run(timeout=2)
        assert result["failed"]
        assert result["changed"] or sum(fleet.restarts.values()) == before
    assert_has(result, kube_proxy_restart_pending=True)

    assert fleet.run(timeout=1)["failed"]
    assert sum(fleet.restarts.values()) == 20, "a further batch went down beside one that is not back"

    fleet.stuck = set()
    assert_has(fleet.run(timeout=100), changed=True, kube_proxy_restart_pending=False)
    assert fleet.restarts == dict.fromkeys(NODES, 1)
    assert fleet.config_map["metadata"]["annotations"] == {}
    assert not fleet.run(timeout=100)["changed"]


def test_a_failure_of_the_restart_alone_is_a_change_too(fleet):
    fleet.config_map["data"]["kubeconfig.conf"] = pki.kubeconfig(fleet.server, None)
    fleet.config_map["metadata"] = {"annotations": {"kubejoin.cluster/restart-pending": "true"}}
    fleet.stuck = {"node-000"}
    assert_has(fleet.run(timeout=3), failed=True, changed=True)


def test_another_endpoint_makes_every_pod_due_again(fleet):
    noted = json.dumps([{"name": "gone", "node": "node-098", "uid": "gone"}])
    fleet.config_map["metadata"] = {"annotations": {"kubejoin.cluster/restarting": noted}}
    assert_has(fleet.run(timeout=100), failed=None, updated=["kube-proxy"])
    assert fleet.restarts == dict.fromkeys(NODES, 1)
