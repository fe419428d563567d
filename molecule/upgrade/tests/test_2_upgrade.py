"""From 1.33 to 1.34 under load, and then other overrides."""

import json

from support.client import writing
from support.scenario import (
    Api,
    etcd_members,
    findings,
    fingerprint,
    module,
    on,
    play,
    refusal,
    report,
    server_in,
)

VIP = "https://198.51.100.100:6443"
CONTROL_PLANES, WORKERS = ["cp1", "cp2", "cp3"], ["w1", "w2"]
NEW = {"kube_version": "1.34.3"}
api = Api("cp1", VIP)


def manifests():
    return [fingerprint(host, "/etc/kubernetes/manifests")[0] for host in CONTROL_PLANES]


def api_server_flags(host):
    return on(host, "sh", "-c", "cat /proc/$(pidof kube-apiserver)/cmdline").split("\0")


def with_overrides(**kinds):
    return f"--extra-vars={json.dumps({'overrides': kinds})}"


def with_flag(name, value):
    return {"apiServer": {"extraArgs": [{"name": name, "value": value}]}}


def test_what_cannot_work_is_refused_before_any_change():
    assert refusal("upgrade", kube_version="1.32.3").says("cannot be downgraded")
    assert refusal("upgrade", kube_version="1.35.0").says("1.34, 1.35.0")
    api.run_deployment("web", 2, 2)
    assert refusal("upgrade", **NEW).says("the PodDisruptionBudget default/web allows no eviction")
    api.run_deployment("web", 2, 1)
    run = play("cluster", **NEW)
    assert (run.changed, run.says("Only upgrade.yml upgrades a member")) == (set(), True)


def test_a_check_and_check_mode_show_the_upgrade(tmp_path):
    before = manifests()
    stages = [stage["title"] for stage in report(tmp_path, kubejoin_mode="upgrade", **NEW)["stages"]]
    assert stages.index("Back the cluster up") < stages.index("Upgrade the control planes, one at a time")
    run = play("upgrade", "--check", kubejoin_backup_dir=tmp_path / "backups", **NEW)
    assert run.says("worker: a member and would be upgraded to 1.34.3")
    assert (manifests(), (tmp_path / "backups").exists()) == (before, False)


def test_the_api_and_a_workload_stay_up_through_an_upgrade(tmp_path):
    api.kubectl("cordon", "cp3")
    servers = [server_in(host) for host in CONTROL_PLANES + WORKERS]
    with writing(api, "lb", "web") as seen:
        play("upgrade", kubejoin_backup_dir=tmp_path, **NEW)
    print(f"{len(seen.writes)} writes, at most {seen.longest_gap():.1f} s apart")
    assert seen.longest_gap() <= 5
    assert min(seen.replicas) >= 1
    nodes = api.get("nodes")["items"]
    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in nodes} == {"v1.34.3"}
    assert [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")] == ["cp3"]
    assert api.ready_nodes() == {*CONTROL_PLANES, *WORKERS}
    assert etcd_members("cp1") == dict.fromkeys(CONTROL_PLANES, True)
    assert [server_in(host) for host in CONTROL_PLANES + WORKERS] == servers
    assert len(list(tmp_path.iterdir())) == 1


def test_addresses_arguments_and_names_have_survived():
    for host in CONTROL_PLANES:
        info = module(host, "kube_node_info")
        assert (info["component_versions"], info["kubernetes_version"]) == (["1.34.3"], "v1.34.3")
        assert "api.example.com" in info["serving_certificate"]["names"]
        assert "--event-ttl=2h" in api_server_flags(host)
    bound = module("cp2", "kube_node_info")["bind_addresses"]
    assert (bound["kube_apiserver_bind_address"], bound["kube_scheduler_bind_address"]) == (
        "198.51.100.212",
    ) * 2
    assert (
        on("cp2", "grep", "-c", "host: 198.51.100.212", "/etc/kubernetes/manifests/kube-scheduler.yaml")
        == "3\n"
    )
    assert api.get("daemonset", "kube-proxy", "--namespace=kube-system")["spec"]["template"]["spec"][
        "containers"
    ][0]["image"].endswith(":v1.34.3")
    assert play("upgrade", **NEW).changed == set()
    assert play("cluster", **NEW).changed == set()


def test_overrides_that_stop_an_api_server_are_taken_back_and_reach_no_other(tmp_path):
    others, shared = manifests()[1:], api.get("configmap", "kubeadm-config", "--namespace=kube-system")
    broken = with_overrides(ClusterConfiguration=with_flag("no-such-flag", "1"))
    run = play("upgrade", broken, failing={*CONTROL_PLANES}, kubejoin_backup_dir=tmp_path, **NEW)
    assert run.says("the overrides are taken back on this host")
    assert run.says("unknown flag: --no-such-flag")
    assert "--event-ttl=2h" in api_server_flags("cp1")
    assert module("cp1", "kube_node_info")["api_server"]["usable"]
    assert (manifests()[1:], api.get("configmap", "kubeadm-config", "--namespace=kube-system")) == (
        others,
        shared,
    )


def test_changed_overrides_reach_the_running_cluster(tmp_path):
    changed = with_overrides(
        ClusterConfiguration=with_flag("max-requests-inflight", "500"),
        KubeletConfiguration={"maxPods": 99},
        KubeProxyConfiguration={"configSyncPeriod": "10m"},
    )
    assert "setting_differs" in findings(report(tmp_path, changed, **NEW), "warning")
    play("upgrade", changed, kubejoin_backup_dir=tmp_path, **NEW)
    for host in CONTROL_PLANES:
        flags = api_server_flags(host)
        assert ("--max-requests-inflight=500" in flags, "--event-ttl=2h" in flags) == (True, False)
    assert "--bind-address=198.51.100.212" in api_server_flags("cp2")
    assert {node["status"]["capacity"]["pods"] for node in api.get("nodes")["items"]} == {"99"}
    assert '"10m"' in api.get("configmap", "kube-proxy", "--namespace=kube-system")["data"]["config.conf"]
    assert play("upgrade", changed, **NEW).changed == set()
