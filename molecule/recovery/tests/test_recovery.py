"""A backup, a lost quorum, control planes that return, and a restore onto blank hosts."""

import base64
import hashlib
import json
import subprocess
import tarfile

import pytest
from support.scenario import (
    Api,
    etcd_members,
    eventually,
    findings,
    fingerprint,
    join_secrets,
    killed_play,
    lab,
    module,
    on,
    play,
    refusal,
    report,
)

VIP = "https://198.51.100.100:6443"
CONTROL_PLANES = ("cp1", "cp2", "cp3")
api = Api("cp2", VIP)


def write(name):
    eventually(lambda: api.kubectl("create", "configmap", name))


def written():
    return {item["metadata"]["name"] for item in api.get("configmaps")["items"]} - {"kube-root-ca.crt"}


def revision():
    return int(
        json.loads(eventually(lambda: api.kubectl("get", "--raw=/api/v1/namespaces")))["metadata"][
            "resourceVersion"
        ]
    )


def workload():
    return api.uid("node", "w1"), api.uid("pod", "witness"), api.container_of("witness")


def assert_whole(before):
    assert etcd_members("cp2") == dict.fromkeys(CONTROL_PLANES, True)
    eventually(lambda: api.ready_nodes() == {*CONTROL_PLANES, "w1"})
    api.await_heartbeats("w1", 1)
    assert workload() == before
    assert [
        on(host, "sh", "-c", "ls /etc/kubernetes/kubejoin/pending 2>/dev/null || true")
        for host in CONTROL_PLANES
    ] == [""] * 3


@pytest.fixture(scope="module")
def before():
    api.run_pod("witness", "w1")
    write("before-the-backup")
    return workload()


@pytest.fixture(scope="module")
def backup(before, tmp_path_factory):
    folder = tmp_path_factory.mktemp("backups")
    killed_play(
        "backup",
        "(item=Back the cluster up)",
        once=("cp1", "/var/lib/kubejoin/backup.tar"),
        kubejoin_backup_dir=folder,
    )
    assert list(folder.iterdir()) == []
    run = play("backup", "-vvv", kubejoin_backup_dir=folder)
    assert len(run.output) < 500_000
    assert "PRIVATE KEY" not in run.output
    [file] = folder.iterdir()
    write("after-the-backup")
    return file


def test_a_backup_is_one_private_file_that_standard_tools_verify(backup, tmp_path):
    assert backup.stat().st_mode & 0o777 == 0o600
    subprocess.run(["tar", "-xf", backup, "-C", tmp_path], check=True)
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "kubejoin-backup.json").read_text())["format"] == 1
    pki = tmp_path / "files/etc/kubernetes/pki"
    keys = {str(key.relative_to(pki)) for key in pki.rglob("*.key")}
    assert keys == {"ca.key", "front-proxy-ca.key", "etcd/ca.key", "sa.key"}
    assert on("cp1", "ls", "/var/lib/kubejoin") == ""


def test_a_cluster_that_has_a_quorum_is_left_alone(backup):
    assert refusal("recover", kubejoin_recover_from="cp1").says("has_quorum")
    assert refusal("recover", kubejoin_snapshot=backup).says("-e kubejoin_roll_back=true")


def test_a_damaged_or_foreign_snapshot_is_refused_before_anything_stops(backup, tmp_path):
    running = [fingerprint(host, "/etc/kubernetes/manifests") for host in CONTROL_PLANES]
    whole = bytearray(backup.read_bytes())
    with tarfile.open(backup) as archive:
        snapshot = archive.extractfile("etcd.db").read()
        whole[archive.getmember("etcd.db").offset_data + len(snapshot) // 2] ^= 1
        ca = archive.extractfile("files/etc/kubernetes/pki/ca.crt").read().splitlines()
    body = snapshot[:-32]
    for line in ca[1:-1]:
        body = body.replace(line, line[::-1])
    ending_in_unused_pages = snapshot[:-32] + bytes(8192) + snapshot[-32:]
    cases = [
        ("is damaged", whole),
        ("cut short", snapshot[:-4096]),
        ("cut short", ending_in_unused_pages[:-4096]),
        ("another cluster", body + hashlib.sha256(body).digest()),
    ]
    for words, content in cases:
        (tmp_path / "bad").write_bytes(content)
        run = refusal("recover", kubejoin_snapshot=tmp_path / "bad", kubejoin_roll_back="true")
        assert run.says("invalid_snapshot")
        assert run.says(words)
    assert running == [fingerprint(host, "/etc/kubernetes/manifests") for host in CONTROL_PLANES]


def test_a_lost_quorum_is_named_with_the_command(backup):
    lab("kill", "cp1")
    lab("kill", "cp3")
    # An etcd that starts with no quorum answers no client.
    lab("reboot", "cp2")
    run = refusal("cluster")
    assert run.says("etcd has lost its quorum")
    assert run.says("kubejoin.cluster.recover -e kubejoin_recover_from=cp2 -e kubejoin_remove=cp1,cp3")
    assert not run.says("To found a cluster")
    assert refusal("recover", kubejoin_recover_from="cp2", kubejoin_remove="cp1").says(
        "unfenced: cp3 cannot be stopped"
    )


def test_a_killed_recovery_from_the_survivor_is_finished_and_loses_nothing(before):
    old = module("cp2", "kube_node_info", timeout=1)["etcd_database"]["revision"]
    recovery = {"kubejoin_recover_from": "cp2", "kubejoin_remove": "cp1,cp3"}
    killed_play(
        "recover", "(item=Restore etcd)", once=("cp2", "/var/lib/etcd/kubejoin-restored*"), **recovery
    )
    lab("reboot", "cp2")
    play("recover", **recovery)
    assert written() == {"before-the-backup", "after-the-backup"}
    assert revision() > old
    assert etcd_members("cp2") == {"cp2": True}
    assert {node["metadata"]["name"] for node in api.get("nodes")["items"]} == {"cp2", "w1"}
    assert workload() == before
    assert on("cp2", "sh", "-c", "ls /var/lib/kubejoin/etcd-*/member/snap/db | wc -l").strip() == "1"


def test_control_planes_that_return_are_recognised_and_taken_out(before, tmp_path):
    lab("reboot", "cp1", "cp3")
    Api("cp1", "https://198.51.100.11:6443").can_write()
    assert "split_cluster" in findings(report(tmp_path), "error")
    assert findings(report(tmp_path, inventories=["survivors.yml"]), "error") == {"split_cluster": set()}
    assert refusal("cluster").says("kubejoin.cluster.remove -e kubejoin_remove=cp1,cp3")
    assert play("remove", kubejoin_remove="cp1,cp3").says(
        "its old etcd data is kept in /var/lib/kubejoin/etcd-"
    )
    play("scale")
    assert_whole(before)
    assert report(tmp_path)["condition"]["tolerated_failures"] == 1


def test_a_plain_snapshot_rolls_a_running_cluster_back(before, tmp_path):
    assert module("cp3", "kube_etcd_snapshot", dest="/root/etcd.db")["revision"] > 0
    (tmp_path / "etcd.db").write_bytes(base64.b64decode(on("cp3", "base64", "/root/etcd.db")))
    write("after-the-snapshot")
    old = revision()
    roll_back = {"kubejoin_snapshot": tmp_path / "etcd.db", "kubejoin_roll_back": "true"}
    killed_play(
        "recover", "(item=Mark the Nodes of the old control planes as not ready)", delay=1, **roll_back
    )
    write("during-the-recovery")
    play("recover", **roll_back)
    assert written() == {"before-the-backup", "after-the-backup", "during-the-recovery"}
    assert revision() > old
    assert_whole(before)


def test_a_backup_brings_the_cluster_back_on_blank_hosts(before, backup):
    old, identity = revision(), api.uid("namespace", "kube-system")
    for host in CONTROL_PLANES:
        lab("wipe", host)
    assert refusal("cluster").says("-e kubejoin_recover_from=cp1 -e kubejoin_snapshot=FILE")
    restore = {"kubejoin_recover_from": "cp2", "kubejoin_snapshot": backup}
    killed_play("recover", "(item=Set its etcd data aside, and restore)", delay=1, **restore)
    play("recover", **restore)
    assert (written(), api.uid("namespace", "kube-system")) == ({"before-the-backup"}, identity)
    assert revision() > old
    assert_whole(before)
    assert join_secrets(api) == []
    assert on("cp2", "ls", "/var/lib/kubejoin") == ""
    assert play("cluster").changed == set()
