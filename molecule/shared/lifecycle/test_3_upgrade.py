"""upgrade.yml, by one minor release."""

import json
import os

import pytest
from support.lifecycle import (
    CONTROL_PLANES,
    HOSTS,
    NEW,
    OLD,
    PROGRAMS,
    api,
    assert_whole,
    distribution,
    killed_play,
    node_uids,
    play,
    refusal,
)
from support.scenario import Api, eventually

pytestmark = pytest.mark.skipif(
    distribution.name == "k0s" and bool(os.environ.get("LAB_K0S")), reason="the real k0s comes in one release"
)


def served_by(host):
    own = Api(host, "https://127.0.0.1:6443", distribution.admin_conf)
    return json.loads(eventually(lambda: own.kubectl("get", "--raw=/version")))["gitVersion"]


def running():
    kubelets = [node["status"]["nodeInfo"]["kubeletVersion"] for node in api.get("nodes")["items"]]
    return {version[1:].partition("+")[0] for version in [*kubelets, *map(served_by, CONTROL_PLANES)]}


def test_a_program_of_another_release_is_refused_before_any_change(tmp_path):
    starts = distribution.starts(*HOSTS)
    run = refusal(
        "upgrade", kube_version=NEW, kubejoin_binaries_dir=PROGRAMS[OLD], kubejoin_backup_dir=tmp_path
    )
    assert run.says("version_skew")
    assert (distribution.starts(*HOSTS), list(tmp_path.iterdir())) == (starts, [])
    assert running() | set(map(distribution.release, HOSTS)) == {OLD}


def test_a_killed_upgrade_is_finished_and_then_nothing_is_left_to_do(tmp_path):
    api.run_deployment("web", 1, 0)
    uids, starts = node_uids(), distribution.starts(*CONTROL_PLANES)
    upgrade = {"kube_version": NEW, "kubejoin_binaries_dir": PROGRAMS[NEW], "kubejoin_backup_dir": tmp_path}
    killed_play("upgrade", "TASK", once=lambda: distribution.starts(*CONTROL_PLANES) != starts, **upgrade)
    assert (distribution.release("w1"), len(list(tmp_path.iterdir()))) == (OLD, 1)
    play("upgrade", **upgrade)
    assert running() | set(map(distribution.release, HOSTS)) == {NEW}
    assert_whole()
    assert node_uids() == uids
    eventually(lambda: api.get("deployment", "web")["status"].get("readyReplicas") == 1)
    starts = distribution.starts(*HOSTS)
    assert (play("upgrade", **upgrade).changed, distribution.starts(*HOSTS)) == (set(), starts)
    api.kubectl("delete", "deployment,pdb", "web")
