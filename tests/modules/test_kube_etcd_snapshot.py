import base64
import contextlib
import json
import os

import pytest
from support.cluster import Etcd, eventually, programs, request, static_pod
from support.program import CHECK, call, execute, fail, succeed

MODULE = "kube_etcd_snapshot"


@pytest.fixture
def etcd(tmp_path):
    with contextlib.ExitStack() as stack:
        etcd = Etcd(stack, tmp_path, size=3)
        (tmp_path / "manifests").mkdir()
        (tmp_path / "manifests/etcd.yaml").write_text(static_pod("etcd", etcd.members["master-1"].flags))
        yield etcd


def put(etcd, size):
    content = {
        "key": base64.b64encode(os.urandom(9)).decode(),
        "value": base64.b64encode(os.urandom(size)).decode(),
    }
    return int(
        request(etcd.context, "POST", f"{etcd.members['master-1'].url}/v3/kv/put", content)[1]["header"][
            "revision"
        ]
    )


def test_a_snapshot_past_the_limit_of_other_answers_is_one_that_etcd_restores(etcd, tmp_path):
    revision = [put(etcd, size) for size in [10] * 300 + [1_000_000] * 6][-1]
    dest = tmp_path / "etcd.db"
    assert succeed(MODULE, data_dir=tmp_path, dest=dest, **CHECK)["changed"]
    assert not dest.exists()
    assert succeed(MODULE, data_dir=tmp_path, dest=dest)["revision"] == revision
    assert (dest.stat().st_mode & 0o777, dest.stat().st_size > 6_000_000) == (0o600, True)
    etcdctl = programs("etcd") / "etcdctl"
    assert (
        json.loads(execute(etcdctl, "snapshot", "status", dest, "--write-out=json").stdout)["revision"]
        == revision
    )
    assert execute(etcdctl, "snapshot", "restore", dest, "--data-dir", tmp_path / "restored").returncode == 0


def test_a_member_with_no_leader_gives_no_snapshot_and_still_tells_its_revision(etcd, tmp_path):
    revision = put(etcd, 10)
    etcd.members["master-2"].kill()
    etcd.members["master-3"].kill()
    eventually(
        lambda: (
            call(MODULE, data_dir=tmp_path, dest=tmp_path / "etcd.db", **CHECK).get("reason") == "no_leader"
        )
    )
    etcd.members["master-1"].kill()
    data = succeed("kube_node_info", data_dir=tmp_path)["etcd_database"]
    assert (data["revision"], sorted(member["name"] for member in data["members"])) == (
        revision,
        sorted(etcd.members),
    )


def test_an_etcd_without_tls_is_refused_with_the_command_to_use(tmp_path):
    (tmp_path / "manifests").mkdir()
    manifest = static_pod("kube-apiserver", {"etcd-servers": "http://127.0.0.1:2379"})
    (tmp_path / "manifests/kube-apiserver.yaml").write_text(manifest)
    result = call(MODULE, data_dir=tmp_path, dest=tmp_path / "etcd.db")
    assert (result["failed"], result["reason"]) == (True, "not_tls")
    assert "etcdctl snapshot save" in result["hint"]
    assert not (tmp_path / "etcd.db").exists()


def test_an_external_etcd_is_reached_as_the_api_server_reaches_it(cluster, tmp_path):
    (tmp_path / "manifests").mkdir()
    flags = cluster.api_server.flags | {
        "etcd-servers": f"https://127.0.0.1:1,{cluster.api_server.flags['etcd-servers']}"
    }
    (tmp_path / "manifests/kube-apiserver.yaml").write_text(static_pod("kube-apiserver", flags))
    assert succeed(MODULE, data_dir=tmp_path, dest=tmp_path / "etcd.db")["revision"] > 1


@pytest.mark.parametrize("end", ["", '{"error": {"message": "lost"}}\n', '{"result": {"blob": "AAAA"}}\n'])
def test_a_stream_that_breaks_off_leaves_the_old_file(servers, ca, tmp_path, end):
    def answer(asked):
        return 200, '{"result": {"blob": "ZGF0YQ=="}}\n' + end if asked.path.endswith(
            "snapshot"
        ) else '{"leader": "1"}'

    ca.write(tmp_path / "ca")
    ca.issue("client").write(tmp_path / "healthcheck-client")
    flags = {"advertise-client-urls": servers.https(answer), "trusted-ca-file": tmp_path / "ca.crt"}
    for folder in ("manifests", "backups"):
        (tmp_path / folder).mkdir()
    (tmp_path / "manifests/etcd.yaml").write_text(static_pod("etcd", flags))
    (tmp_path / "backups/etcd.db").write_text("old")
    assert (
        "broke off" in fail(MODULE, "api_error", data_dir=tmp_path, dest=tmp_path / "backups/etcd.db")["msg"]
    )
    assert [file.read_text() for file in (tmp_path / "backups").iterdir()] == ["old"]


def test_an_alarm_is_read_from_the_file_of_an_etcd_that_serves_no_json(etcd, tmp_path):
    data_dir, member = tmp_path / "k3s", etcd.members["master-1"]
    (data_dir / "server/db").mkdir(parents=True)
    (data_dir / "server/db/etcd").symlink_to(tmp_path / "master-1")

    def alarms():
        return succeed("kube_node_info", distribution="k3s", data_dir=data_dir)["etcd_database"].get("alarms")

    put(etcd, 10)
    assert alarms() is None
    raised = {"action": "ACTIVATE", "memberID": "12345678901234567890", "alarm": "NOSPACE"}
    request(etcd.context, "POST", f"{member.url}/v3/maintenance/alarm", raised)
    eventually(lambda: alarms() == ["NOSPACE"])
