"""What real hosts do to a cached program. Each case is a user of one host, and an inventory host."""

import hashlib
import platform
from types import SimpleNamespace

import pytest
from support.program import RELEASE_BINARY, assert_has

from tests.collection.controller import play, task
from tests.collection.tasks import JOIN_COMMAND, REWRITE, SECRET, write_patches

PROGRAM = RELEASE_BINARY.read_bytes()
NAME = f"kubejoin-{platform.machine()}-{hashlib.sha256(PROGRAM).hexdigest()}"
SUDO = "USER ALL=(ALL) NOPASSWD: ALL"
PASSWORD = "correct-horse"

# Scripts that root runs between two playbooks. The first playbook has left $copy in $folder.
KEEP_TIME = "touch -d @1000000000 $copy"
# As large as the program and as old, so that only owners and modes can give it away.
PLANT = f"printf '#!/bin/sh\\ntouch /tmp/planted-$USER; exit\\n' | dd of=$copy conv=notrunc; {KEEP_TIME}"
REPLACED = {
    "emptied": ": >$copy",
    "halved": f"truncate -s 2000000 $copy; {KEEP_TIME}",
    "overwritten": "echo damage | dd of=$copy bs=1 seek=3000000 conv=notrunc",
    "rotten": f"dd if=/dev/zero of=$copy bs=4096 seek=1 count=500 conv=notrunc; {KEEP_TIME}",
    "unrunnable": "chmod 600 $copy",
    "others-file": f"{PLANT}; chown nobody $copy; chmod 755 $copy",
    "writable-file": f"{PLANT}; chmod 777 $copy",
    "linked-file": f"{PLANT}; mv $copy $home/elsewhere; ln -s $home/elsewhere $copy",
}
AVOIDED = {
    "writable-folder": f"{PLANT}; chmod 777 $folder",
    "others-folder": f"{PLANT}; chown nobody $folder; chmod 755 $folder",
    "linked-folder": f"{PLANT}; mv $folder $home/elsewhere; ln -s $home/elsewhere $folder",
    "noexec": "mount --bind $home $home; mount -o remount,bind,noexec $home",
    "read-only": "rm -r $folder; mount --bind $home $home; mount -o remount,bind,ro $home",
    "homeless": "rm -r $home",
}
OLD_VERSION = f"""
    mv $copy $folder/kubejoin-{platform.machine()}-0123; cd $folder
    touch kubejoin-riscv64-4567 .draft.young notes; touch -d yesterday .draft.old
    touch -d @1000000000 .draft.finished
"""
MISHAPS = {**REPLACED, **AVOIDED, "upgraded": OLD_VERSION, "untouched": ""}


@pytest.fixture(scope="module")
def host(new_host):
    return new_host()


@pytest.fixture(scope="module")
def wait(servers):
    return task("wait", "wait_apiserver", {"url": servers.https().url})


def holds_program(host, folder):
    return host.path(f"{folder}/{NAME}").read_bytes() == PROGRAM


def spare_folder(host, user):
    return f"/var/tmp/kubejoin-{host.shell(f'id -u {user}')}"


class TestMishaps:
    @pytest.fixture(scope="class")
    @staticmethod
    def run(host, new_controller, wait):
        controller = new_controller()
        inventory = {"all": {"hosts": {user: host.add_user(user) for user in MISHAPS}}}
        controller.run(inventory, [play([wait])])
        for user, script in MISHAPS.items():
            host.shell(
                f"home=/home/{user}; folder=$home/.cache/kubejoin; copy=$folder/{NAME}; ls $copy\n{script}"
            )
        return controller.run(inventory, [play([wait])])

    @pytest.mark.parametrize("user", REPLACED)
    def test_a_bad_copy_is_replaced(self, run, host, user):
        run.ok("wait", user)
        assert holds_program(host, f"/home/{user}/.cache/kubejoin")
        assert not host.path(f"/tmp/planted-{user}").exists()

    @pytest.mark.parametrize("user", AVOIDED)
    def test_a_bad_folder_is_avoided(self, run, host, user):
        run.ok("wait", user)
        assert holds_program(host, spare_folder(host, user))
        assert not host.path(f"/tmp/planted-{user}").exists()

    def test_old_versions_and_drafts_are_cleared_away(self, run, host):
        run.ok("wait", "upgraded")
        left = {file.name for file in host.path("/home/upgraded/.cache/kubejoin").iterdir()}
        assert left == {NAME, "kubejoin-riscv64-4567", ".draft.young", ".draft.finished", "notes"}

    def test_the_copy_is_private(self, run, host):
        folder = "/home/untouched/.cache/kubejoin"
        assert host.shell(f"stat -c %U:%a {folder} {folder}/*").split() == ["untouched:700"] * 2


class TestSettings:
    @pytest.fixture(scope="class")
    @staticmethod
    def run(host, new_controller, wait):
        settings = {
            "chosen": {"kubejoin_cache_dir": " /home/{{ ansible_user }}/it's a $place/ "},
            "shared": {"kubejoin_cache_dir": "/tmp"},
            "relative": {"kubejoin_cache_dir": "cache"},
            "full": {"kubejoin_cache_dir": "/mnt/full"},
            "uncached": {"kubejoin_cache": "False "},
            "undecided": {"kubejoin_cache": "perhaps"},
            "checking": {},
            "chatty": {},
            "busybox": {},
            "i686": {},
        }
        hosts = {user: host.add_user(user) | variables for user, variables in settings.items()}
        hosts["busybox"]["path"] = "/opt/busybox"
        hosts |= {f"fork{number}": host.login("crowded") for number in range(12)}
        hosts |= {f"uncached{number}": hosts["uncached"] for number in range(4)}
        host.add_user("crowded")
        host.shell("""
            mkdir /opt/busybox /mnt/full; /usr/bin/busybox --install -s /opt/busybox
            mount -t tmpfs -o size=1m,mode=700,uid=$(id -u full) tmpfs /mnt/full
            printf '#!/bin/sh\\nprintf "Hello {you}"; sh "$@"; s=$?; echo "{}"; exit $s' >/opt/chatty
            printf '#!/bin/sh\\nexec setarch linux32 sh "$@"' >/opt/i686
            for user in chatty i686; do chmod 755 /opt/$user; usermod --shell /opt/$user $user; done
        """)
        environment = {"PATH": "{{ path | default('/usr/bin') }}"}
        plays = [play([wait], "fork*"), play([wait], "all:!fork*", environment=environment)]
        return new_controller().run({"all": {"hosts": hosts}}, plays, "--check")

    def test_many_forks_arrive_at_once(self, run, host):
        assert all(run.ok("wait", f"fork{number}") for number in range(12))
        assert host.shell("ls -A /home/crowded/.cache/kubejoin") == NAME

    def test_check_mode_leaves_the_copy_too(self, run, host):
        assert not run.ok("wait", "checking")["changed"]
        assert holds_program(host, "/home/checking/.cache/kubejoin")

    def test_the_cache_can_be_turned_off(self, run, host):
        assert all(run.ok("wait", f"uncached{number}") for number in ("", *range(4)))
        assert host.shell("find /home /tmp /var/tmp -user uncached -newer /opt/i686 -mindepth 2") == ""

    def test_a_chosen_folder(self, run, host):
        run.ok("wait", "chosen")
        assert holds_program(host, "/home/chosen/it's a $place")

    @pytest.mark.parametrize("user", ["chatty", "busybox"])
    def test_other_shells(self, run, host, user):
        run.ok("wait", user)
        assert holds_program(host, f"/home/{user}/.cache/kubejoin")

    @pytest.mark.parametrize(
        ("user", "reason", "words"),
        [
            ("shared", "no_program", "private (mode 0700); the last one tried was /tmp"),
            ("full", "no_program", "No space left"),
            ("relative", "invalid_argument", "kubejoin_cache_dir"),
            ("undecided", "invalid_argument", "kubejoin_cache"),
            ("i686", "unsupported_cpu", f"runs only on Linux on {platform.machine()}"),
        ],
    )
    def test_a_refusal_names_its_cause(self, run, host, user, reason, words):
        assert_has(run.result("wait", user), outcome="failed", reason=reason)
        assert words in run.result("wait", user)["msg"].replace("aarch64 and ", "")
        assert host.shell(f"find /home /tmp /var/tmp /mnt -user {user} -type f -size +100k") == ""


class TestWaysIn:
    @pytest.fixture(scope="class")
    @staticmethod
    def seen(new_host, new_controller, ansible, tmp_path_factory):
        host, other = new_host(), new_host()
        # On a busy controller, ssh can outlive its output. Ansible then takes sudo's refusal for a timeout.
        slow_ssh = tmp_path_factory.mktemp("slow") / "ssh"
        slow_ssh.write_text('#!/bin/sh\nssh "$@" || { status=$?; exec >&-; sleep 2; exit $status; }\n')
        slow_ssh.chmod(0o755)
        terminal = "Defaults:USER requiretty\n"
        password = {"ansible_become_password": PASSWORD}
        hosts = {
            "requiretty": host.add_user("requiretty", terminal + SUDO),
            "password": host.add_user("password", f"{terminal}USER ALL=(ALL) ALL") | password,
            "slow": host.add_user("slow", terminal + SUDO) | {"ansible_ssh_executable": str(slow_ssh)},
            "su": host.add_user("su") | password | {"ansible_become_method": "su"},
            "unprivileged": host.add_user("unprivileged", SUDO) | {"ansible_become_user": "nobody"},
            "both": host.add_user("both", terminal + SUDO) | {"ansible_become_user": "daemon"},
            "refused": host.add_user("refused", "USER ALL=(ALL) ALL"),
        }
        host.shell(f"for user in root password; do echo $user:{PASSWORD}; done | chpasswd")
        delegate = other.add_user("delegate") | {"kubejoin_cache_dir": "/home/delegate/own"}
        becoming = [
            write_patches("become", "/tmp/{{ inventory_hostname }}"),
            task("secret", "join_token_rewrite", REWRITE),
        ]
        delegating = [
            write_patches("delegate", "/tmp/delegated", delegate_to="delegate"),
            write_patches("loop", "/tmp/loop-{{ item }}", delegate_to="{{ item }}", loop=["delegate", "su"]),
        ]
        inventory = {
            "all": {"hosts": {"delegate": delegate}, "vars": {"join_command": JOIN_COMMAND}},
            "becoming": {"hosts": hosts},
        }
        plays = [play(becoming, "becoming", become=True), play(delegating, "refused")]
        run = new_controller(ansible).run(inventory, plays, "-vvvv")
        return SimpleNamespace(run=run, host=host, other=other)

    def test_become(self, seen):
        owners = {
            "requiretty": "root",
            "password": "root",
            "slow": "root",
            "su": "root",
            "unprivileged": "nobody",
            "both": "daemon",
        }
        for user, owner in owners.items():
            assert seen.run.ok("become", user)["changed"]
            assert seen.host.shell(f"stat -c %U /tmp/{user}") == owner

    def test_a_refused_become_is_told(self, seen):
        assert "password" in seen.run.result("become", "refused")["msg"]

    def test_a_secret_is_neither_logged_nor_left_on_disk(self, seen):
        seen.run.ok("secret", "requiretty")
        assert SECRET not in seen.run.output
        assert seen.host.shell(f"grep -rl {SECRET} /home /root /tmp /var/tmp /var/log || true") == ""

    def test_delegation_uses_the_delegates_settings(self, seen):
        seen.run.ok("delegate")
        assert seen.other.shell("stat -c %U /tmp/delegated") == "delegate"
        assert holds_program(seen.other, "/home/delegate/own")

    def test_a_loop_over_delegates(self, seen):
        assert [item["changed"] for item in seen.run.ok("loop")["results"]] == [True, True]
        assert seen.other.shell("stat -c %U /tmp/loop-*") == "delegate"
        assert seen.host.shell("stat -c %U /tmp/loop-*") == "su"
