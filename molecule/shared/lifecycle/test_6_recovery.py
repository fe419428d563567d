"""A backup, a lost quorum, and a restore onto blank hosts."""

import re
import tarfile

import pytest
from support.embedded import wipe
from support.lifecycle import CONTROL_PLANES, HOSTS, api, assert_whole, distribution, play, refusal
from support.scenario import eventually


def write(name):
    eventually(lambda: api.kubectl("create", "configmap", name))


def written():
    return {item["metadata"]["name"] for item in api.get("configmaps")["items"]} - {"kube-root-ca.crt"}


def identities():
    return api.uid("node", "w1"), api.uid("configmap", "before-the-backup")


@pytest.fixture(scope="module")
def before():
    write("before-the-backup")
    return identities()


@pytest.fixture(scope="module")
def backups(tmp_path_factory):
    return tmp_path_factory.mktemp("backups")


def test_a_backup_is_one_private_file_and_restarts_nothing(before, backups):
    starts = distribution.starts(*HOSTS)
    assert "PRIVATE KEY" not in play("backup", "-vvv", kubejoin_backup_dir=backups).output
    assert [file.stat().st_mode & 0o777 for file in backups.iterdir()] == [0o600]
    assert distribution.starts(*HOSTS) == starts
    write("after-the-backup")


def test_a_cluster_that_has_a_quorum_is_left_alone():
    assert refusal("recover", kubejoin_recover_from="cp2").says("has_quorum")


def test_a_lost_quorum_is_named_with_the_command_that_loses_nothing(before):
    wipe("cp1", "cp3")
    run = refusal("cluster")
    assert run.says("etcd has lost its quorum")
    words = re.search(r"kubejoin\.cluster\.recover((?: -e \w+=\w+(?:,\w+)*)+)", " ".join(run.output.split()))[
        1
    ]
    assert words.split() == ["-e", "kubejoin_recover_from=cp2"]
    play("recover", *words.split())
    assert_whole()
    assert (written(), identities()) == ({"before-the-backup", "after-the-backup"}, before)


def test_the_backup_brings_the_cluster_back_on_blank_hosts(before, backups):
    [backup] = backups.iterdir()
    wipe(*CONTROL_PLANES)
    play("recover", kubejoin_snapshot=backup)
    assert_whole()
    assert (written(), identities()) == ({"before-the-backup"}, before)


def test_a_plain_snapshot_rolls_the_cluster_back_with_consent(before, backups, tmp_path):
    with tarfile.open(next(backups.iterdir())) as backup:
        (tmp_path / "etcd.db").write_bytes(backup.extractfile("etcd.db").read())
    write("after-the-restore")
    play("recover", kubejoin_snapshot=tmp_path / "etcd.db", kubejoin_roll_back=True)
    assert_whole()
    assert (written(), identities()) == ({"before-the-backup"}, before)
