"""`async`, which runs the program under Ansible's own Python wrapper."""

from types import SimpleNamespace

import pytest
from support.program import assert_has
from support.servers import dead_url

from tests.collection.controller import play, task
from tests.collection.tasks import JOIN_COMMAND, REWRITE, SECRET, write_patches

POLLED = {"async": 600, "poll": 1}
DETACHED = {"async": 600, "poll": 0}


@pytest.fixture(scope="module")
def seen(new_host, new_controller, ansible, servers):
    host = new_host()
    admin = host.add_user("admin", "Defaults:USER requiretty\nUSER ALL=(ALL) NOPASSWD: ALL")
    admin |= {"ansible_pipelining": False}
    # Each check runs as a host of its own, so that their polls overlap.
    names = ("detached", "polled", "failure", "secret", "uncached")
    hosts = {name: host.add_user(name) for name in names} | {"become": admin}
    hosts["uncached"]["kubejoin_cache"] = False
    opened = host.path("/tmp/opened")
    gated = {"url": servers.https(lambda _: (200 if opened.exists() else 503, "")).url, "timeout": 600}
    wait = {"url": servers.https().url}
    status = {"jid": "{{ job.ansible_job_id }}"}
    tasks = {
        "detached": [
            task("start", "wait_apiserver", gated, register="job", **DETACHED),
            task("open", "ansible.builtin.raw", "touch /tmp/opened"),
            task(
                "finish",
                "ansible.builtin.async_status",
                status,
                register="end",
                until="end.finished",
                delay=1,
                retries=600,
            ),
        ],
        "polled": [task("computed", "kube_discovery_address", {"control_planes": "198.51.100.11"}, **POLLED)],
        "failure": [task("failure", "wait_apiserver", {"url": dead_url(), "timeout": 0.2}, **POLLED)],
        "secret": [
            task("secret", "join_token_rewrite", REWRITE, register="rewritten", **POLLED),
            task("use", "ansible.builtin.assert", {"that": "'198.51.100.12' in rewritten.token"}),
            task("detached secret", "join_token_rewrite", REWRITE, **DETACHED),
        ],
        "uncached": [task("uncached", "wait_apiserver", wait, **POLLED)],
        "become": [write_patches("become", "/etc/patches", become=True, **POLLED)],
    }
    blocks = [{"block": steps, "when": f"inventory_hostname == '{name}'"} for name, steps in tasks.items()]
    inventory = {"all": {"hosts": hosts, "vars": {"join_command": JOIN_COMMAND}}}
    run = new_controller(ansible).run(inventory, [play(blocks, strategy="free")], "-vvvv")
    return SimpleNamespace(run=run, host=host)


def test_the_play_goes_on_while_a_job_runs(seen):
    assert not seen.run.ok("start")["finished"]
    assert seen.run.ok("finish")["targets"][0]["status"] == 200


def test_a_polled_job_gives_the_modules_result(seen):
    assert_has(seen.run.ok("computed"), address="198.51.100.11:6443", changed=False)
    assert_has(seen.run.result("failure"), outcome="failed", reason="refused")


def test_become_with_requiretty(seen):
    assert seen.run.ok("become")["changed"]
    assert seen.host.shell("stat -c %U /etc/patches") == "root"


def test_a_job_without_a_cache_leaves_no_program(seen):
    assert seen.run.ok("uncached")["targets"][0]["status"] == 200
    assert seen.host.shell("find /home/uncached /var/tmp /tmp -user uncached -size +1M") == ""


def test_a_secret_stays_hidden(seen):
    seen.run.ok("use")
    assert SECRET not in seen.run.output
    assert "no_log" in seen.run.result("detached secret")["hint"]
