"""check.yml, and a budget that allows no drain."""

import pytest
from support.lifecycle import CONTROL_PLANES, HOSTS, NODES, api, distribution, refusal, report
from support.scenario import findings, on


def state():
    files = "find /etc/k0s /etc/rancher /etc/systemd/system -type f -printf '%p %T@\\n' 2>/dev/null | sort"
    specs = [node["spec"] for node in api.get("nodes")["items"]]
    return distribution.starts(*HOSTS), [on(host, "sh", "-c", files) for host in HOSTS], specs


@pytest.fixture(scope="module")
def before():
    api.run_deployment("rigid", 1, 1, nodeSelector={"kubernetes.io/hostname": "w1"})
    yield state()
    api.kubectl("delete", "deployment,pdb", "rigid")


def test_the_doctor_tells_how_the_cluster_is_and_changes_nothing(before, tmp_path):
    seen = report(tmp_path)
    assert findings(seen, "error") == {}
    assert "drain_blocked" in findings(seen, "warning")
    etcd = seen["condition"]["etcd"]
    assert (etcd["voters"], etcd["unhealthy"], seen["condition"]["api_servers"]) == (3, [], 3)
    for column, hosts in ("days_left", CONTROL_PLANES), ("kubelet_days_left", NODES):
        days = {row["host"]: row[column] for row in seen["hosts"] if column in row}
        assert days == dict.fromkeys(hosts, 364)
    assert state() == before


def test_the_budget_stops_a_removal_before_any_change(before):
    run = refusal("remove", kubejoin_remove="w1")
    assert run.says("drain_blocked")
    assert run.says("the PodDisruptionBudget default/rigid allows no eviction")
    assert state() == before
