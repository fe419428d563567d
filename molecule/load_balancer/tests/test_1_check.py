"""playbooks/check.yml on the running cluster, with two blank hosts beside it."""

import json

from support import scenario
from support.scenario import Api, blocked, eventually, fingerprint, join_secrets, lab, on

VIP = "198.51.100.100"
CONTROL_PLANES = ("198.51.100.11", "198.51.100.12", "198.51.100.13")
HOSTS = ("cp1", "cp2", "cp3", "cp4", "w1", "w2")
api = Api("cp1", f"https://{VIP}:6443")


def check(folder, **options):
    """Return the run and its report, once it is clear that nothing was changed."""
    before = [fingerprint(host, "/etc") for host in HOSTS]
    path = folder / "report.json"
    inventories = ("inventory.yml", "newcomers.yml")
    run = scenario.play("check", inventories=inventories, kubejoin_check_json=path, **options)
    assert [fingerprint(host, "/etc") for host in HOSTS] == before
    assert join_secrets(api) == []
    return run, json.loads(path.read_text())


def found(report):
    entries = [entry for entry in report["findings"] if entry["reason"] != "end_of_life"]
    return [(entry["severity"], entry["reason"], *entry["hosts"]) for entry in entries]


def test_on_a_healthy_cluster_every_join_would_go_through_the_vip(tmp_path):
    lab("up", "--kubernetes", "1.31.4", "cp4", "w2")
    run, report = check(tmp_path)
    assert run.says("cp4 control_plane absent join 198.51.100.100:6443 the shared endpoint")
    assert run.says("w1 worker member keep 198.51.100.100:6443 kubelet 364 the shared endpoint")
    assert run.says("Kubernetes 1.31 reached its end of life")
    assert run.says("6 hosts, 0 errors, 1 warning. No join would fail.")
    assert found(report) == [("info", "not_checked", "cp4", "w2")]


def test_a_deleted_node_a_hidden_vip_and_a_host_that_is_cut_off_are_in_one_report(tmp_path):
    api.kubectl("delete", "node", "w1")
    with blocked("cp4", VIP), blocked("w2", VIP, *CONTROL_PLANES):
        run, report = check(tmp_path, failing={"cp1"}, kubejoin_probe_timeout=4)
    on("w1", "systemctl", "restart", "kubelet")
    assert found(report) == [
        ("error", "no_server", "w2"),
        ("error", "orphaned", "w1"),
        ("warning", "cluster_info_unreachable", "cp4"),
        ("warning", "timeout", "cp4"),
        ("info", "not_checked", "cp4"),
    ]
    assert run.says("absent join 198.51.100.11:6443 the bind address of control plane cp1, as a fallback")
    assert run.says("Remedy: To reset it and start over, run again with -e kubejoin_rejoin=w1.")
    eventually(lambda: "w1" in api.ready_nodes())
