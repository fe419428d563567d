"""The usual ways to a host, on every version of ansible-core, at the highest verbosity."""

import shutil
from types import SimpleNamespace

import pytest
from support.program import RELEASE_BINARY, assert_has
from support.servers import dead_url

from tests.collection.controller import play, task
from tests.collection.tasks import JOIN_COMMAND, REWRITE, SECRET, write_patches

PASSWORD = "correct-horse"


@pytest.fixture(scope="module")
def seen(new_host, new_controller, ansible, servers):
    host, controller = new_host(), new_controller(ansible)
    users = {
        "admin": host.add_user("admin", "USER ALL=(ALL) NOPASSWD: ALL"),
        "careful": host.add_user("careful", "USER ALL=(ALL) ALL") | {"ansible_become_password": PASSWORD},
    }
    host.shell(f"echo careful:{PASSWORD} | chpasswd; rm /usr/bin/python3*")
    host.shell(f"echo '{JOIN_COMMAND}' >/root/join")
    (controller.folder / "library").mkdir()
    shutil.copy(RELEASE_BINARY, controller.folder / "library/wait_apiserver")
    wait = {"url": servers.https().url, "ca_cert": servers.ca.pem}
    dead = dead_url()
    probed = {"token": f"{{{{ join_command | replace('198.51.100.100:6443', '{dead[8:]}') }}}}"}
    in_file = {**REWRITE, "token": None, "path": "/root/join"}
    used = ["'198.51.100.12:6443' in rewritten.token", "join_command.split()[4] in rewritten.token"]
    tasks = [
        task("python", "ansible.builtin.ping"),
        task("first", "wait_apiserver", wait),
        task("second", "wait_apiserver", wait),
        {"name": "plain", "wait_apiserver": wait},
        write_patches("no become", "/etc/refused"),
        write_patches("check", "/etc/checked", become=True, check_mode=True),
        write_patches("become", "/etc/patches", become=True),
        write_patches("again", "/etc/patches", become=True),
        task("secret", "join_token_rewrite", REWRITE, register="rewritten"),
        task("use", "ansible.builtin.assert", {"that": used}),
        task(
            "loop",
            "join_token_rewrite",
            {**REWRITE, "servers": "{{ item }}"},
            loop=["a.example", "b.example"],
        ),
        task("until", "join_token_rewrite", REWRITE, until="false", retries=1, delay=0),
        task("file", "join_token_rewrite", in_file, become=True, diff=True),
        task("failure", "join_token_rewrite", {**probed, "servers": dead_url()}, become=True),
    ]
    plays = [play(tasks, "admin"), play([write_patches("password", "/etc/others", become=True)], "careful")]
    log = controller.folder / "ansible.log"
    inventory = {"all": {"hosts": users, "vars": {"join_command": JOIN_COMMAND}}}
    run = controller.run(inventory, plays, "-vvvv", env={"ANSIBLE_LOG_PATH": str(log)})
    return SimpleNamespace(run=run, host=host, log=log.read_text(), dead=dead)


def test_a_host_without_python(seen):
    assert seen.run.result("python")["outcome"] == "failed"
    assert_has(seen.run.ok("first"), verified=True, changed=False)


def test_a_later_task_is_one_ssh_call(seen):
    assert seen.run.ok("second")["verified"]
    assert seen.run.output_of("second").count("SSH: EXEC") == 1


def test_the_program_as_a_plain_module(seen):
    assert seen.run.ok("plain")["verified"]
    assert "library/wait_apiserver" in seen.run.output_of("plain")


def test_become(seen):
    assert "/etc/refused" in seen.run.result("no become")["msg"]
    assert [seen.run.ok(name)["changed"] for name in ("become", "again", "password")] == [True, False, True]
    assert seen.host.shell("stat -c %U /etc/patches/* /etc/others/* | uniq") == "root"


def test_check_mode(seen):
    assert seen.run.ok("check")["changed"]
    assert not seen.host.path("/etc/checked").exists()


def test_a_secret_reaches_the_playbook_and_no_log(seen):
    for name in ("secret", "use", "loop", "file"):
        seen.run.ok(name)
    assert seen.run.result("until")["outcome"] == "failed"
    sudo_log = seen.host.path("/var/log/sudo.log").read_text()
    assert "join_token_rewrite" in sudo_log
    for text in (seen.run.output, seen.log, sudo_log):
        assert [line for line in text.splitlines() if SECRET in line] == []


def test_a_secret_result_still_shows_its_diff(seen):
    assert "198.51.100.12:6443" in seen.run.output_of("file")
    assert "198.51.100.12:6443" in seen.host.path("/root/join").read_text()


def test_a_failure_stays_readable(seen):
    assert_has(seen.run.result("failure"), outcome="failed", reason="no_server")
    assert seen.dead in seen.run.output_of("failure")
