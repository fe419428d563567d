import contextlib

import pytest
from support.cluster import Etcd, static_pod
from support.program import CHECK, DIFF, assert_has, fail, succeed

MODULE = "kube_etcd_member"
NAMES = ["master-1", "master-2", "master-3"]


@pytest.fixture
def etcd(tmp_path):
    """Three members, with `tmp_path` as the first one's /etc/kubernetes."""
    with contextlib.ExitStack() as stack:
        etcd = Etcd(stack, tmp_path, size=3)
        (tmp_path / "manifests").mkdir()
        (tmp_path / "manifests/etcd.yaml").write_text(static_pod("etcd", etcd.members["master-1"].flags))
        yield etcd


def kill_the_third(etcd):
    etcd.members["master-3"].kill()
    etcd.await_leader(NAMES[:2])


def test_lists_and_keeps_live_members(etcd, tmp_path):
    members = succeed(MODULE, data_dir=tmp_path)["members"]
    seen = {member["name"]: (member["client_urls"], member["healthy"]) for member in members}
    assert seen == {name: ([daemon.url], True) for name, daemon in etcd.members.items()}
    fail(MODULE, "etcd_member_alive", data_dir=tmp_path, remove="master-2")
    fail(MODULE, "invalid_argument", data_dir=tmp_path, remove="master-1", even_if_healthy=True)
    assert_has(succeed(MODULE, data_dir=tmp_path, remove="master-9"), changed=False, checked=True)
    assert etcd.member_names() == NAMES


def test_removes_a_dead_member(etcd, tmp_path):
    kill_the_third(etcd)
    options = {"data_dir": tmp_path, "remove": "master-3", "timeout": 90}
    assert succeed(MODULE, **options, **CHECK)["changed"]
    assert etcd.member_names() == NAMES

    result = succeed(MODULE, **options, **DIFF)
    assert (result["changed"], result["removed"]["name"]) == (True, "master-3")
    assert not result["removed"]["healthy"]
    assert "master-3" in result["diff"][0]["before"]
    assert sorted(member["name"] for member in result["members"]) == etcd.member_names() == NAMES[:2]
    assert not succeed(MODULE, **options)["changed"]


def test_never_goes_below_quorum(etcd, tmp_path):
    kill_the_third(etcd)
    fail(MODULE, "etcd_quorum", data_dir=tmp_path, remove="master-2", even_if_healthy=True)
    assert etcd.member_names() == NAMES
    etcd.members["master-2"].kill()
    fail(MODULE, "etcd_quorum", data_dir=tmp_path, remove="master-3")


def test_external_etcd(tmp_path):
    assert_has(succeed(MODULE, data_dir=tmp_path), changed=False, checked=False, members=[])
    fail(MODULE, "invalid_argument", data_dir=tmp_path, remove="master-3")
