"""Each install, outside the checkout, runs cluster.yml as far as a host without systemd allows."""

import hashlib
import json
import os
import platform
import shutil
import tarfile

import pytest
from support.program import RELEASE_BINARY, assert_has, execute

from tests.collection.controller import ROOT, play, task
from tests.collection.installs import install, repository, tarball, warm_cargo
from tests.collection.ssh_host import own_addresses
from tests.collection.tasks import JOIN_COMMAND, REWRITE, SECRET

CLUSTER = "kubejoin.cluster.cluster"
NOTICE = "Building kubejoin with cargo"
DISCOVER = task("discover", "kube_discovery_address", {"control_planes": "198.51.100.11"})
WORKERS = {"all": {"hosts": dict.fromkeys(f"w{number}" for number in range(5))}}


@pytest.fixture(scope="module")
def host(new_host):
    host = new_host()
    host.add_user("admin", "USER ALL=(ALL) NOPASSWD: ALL")
    return host


@pytest.fixture(scope="module")
def inventory(host):
    with own_addresses("198.51.100.11", "198.51.100.21"):
        yield {
            "all": {"vars": host.login("admin")},
            "kube_control_plane": {"hosts": {"cp1": {"ip": "198.51.100.11"}}},
            "kube_node": {"hosts": {"w1": {"ip": "198.51.100.21"}}},
        }


@pytest.fixture(scope="module")
def without_rust(tmp_path_factory):
    """A PATH that holds only what Ansible needs."""
    folder = tmp_path_factory.mktemp("path")
    for tool in ("sh", "ssh", "sftp", "scp"):
        (folder / tool).symlink_to(shutil.which(tool))
    return {"PATH": str(folder)}


def assert_plans_the_cluster(run):
    """The modules ran on the hosts and on the controller, and the roles reached the hosts' inspection."""
    plans = [event["result"] for event in run.events if "join_waves" in event["result"]]
    assert plans, run.output[-4000:]
    assert {name: entry["action"] for name, entry in plans[-1]["hosts"].items()} == {
        "cp1": "init",
        "w1": "join",
    }
    failures = [event["result"] for event in run.events if event["result"]["outcome"] != "ok"]
    assert "systemd" in failures[0]["results"][0]["msg"], run.output[-4000:]
    assert "worker: failed at the step" in run.output


class TestTarball:
    def test_holds_the_program_and_no_tools(self):
        with tarfile.open(tarball()) as archive:
            names = archive.getnames()
            packed = archive.extractfile(f"bin/{RELEASE_BINARY.name}").read()
        assert packed == RELEASE_BINARY.read_bytes()
        assert not {name.split("/")[0] for name in names} & {
            "target",
            "lab",
            "tests",
            "dist",
            ".venv",
            ".build",
        }
        assert not [name for name in names if "__pycache__" in name]

    def test_comes_with_plain_modules(self):
        modules = execute(ROOT / "dist/kubejoin", "--list").stdout.split()
        assert sorted(path.name for path in (ROOT / "dist/library").iterdir()) == sorted(modules)

    def test_runs_cluster_yml_without_rust(self, new_controller, ansible, inventory, without_rust):
        controller = new_controller(ansible)
        install(controller, tarball())
        assert_plans_the_cluster(controller.run(inventory, CLUSTER, "--check", env=without_rust))

    def test_each_host_gets_its_own_cpus_build(self, controller, host, servers):
        folder = install(controller, tarball()) / "bin"
        # This machine runs no other CPU's code, so the second build is the first with a tail.
        builds = {
            platform.machine(): RELEASE_BINARY.read_bytes(),
            "s390x": RELEASE_BINARY.read_bytes() + b"tail",
        }
        (folder / "kubejoin-s390x").write_bytes(builds["s390x"])
        (folder / "kubejoin-s390x.sha256").write_text(f"{hashlib.sha256(builds['s390x']).hexdigest()}  -\n")
        hosts = {cpu: host.add_user(cpu) | host.pretend_to_be(f"Linux {cpu}") for cpu in builds}
        hosts["mac"] = host.add_user("mac") | host.pretend_to_be(f"Darwin {platform.machine()}")
        wait = task(
            "wait", "wait_apiserver", {"url": servers.https().url}, environment={"PATH": "{{ path }}"}
        )
        run = controller.run({"all": {"hosts": hosts}}, [play([wait])])
        for cpu, content in builds.items():
            run.ok("wait", cpu)
            assert [
                file.read_bytes() == content for file in host.path(f"/home/{cpu}/.cache/kubejoin").iterdir()
            ] == [True]
        assert_has(run.result("wait", "mac"), reason="unsupported_cpu")
        assert "Darwin" in run.result("wait", "mac")["msg"]

    def test_runs_under_ansible_runner(self, new_controller, inventory):
        newest = os.environ.get("ANSIBLE_VERSIONS", "").split()[-1:] or pytest.skip(
            "`make` installs ansible-runner"
        )
        controller = new_controller(ROOT / f".build/ansible-{newest[0]}/bin")
        install(controller, tarball())
        controller.write("job/inventory/hosts.yml", inventory)
        controller.write("job/inventory/group_vars/all.yml", {"join_command": JOIN_COMMAND})
        secret = play([task("secret", "join_token_rewrite", REWRITE)], "w1")
        controller.write("job/project/site.yml", [secret, {"import_playbook": CLUSTER}])
        _, output = controller.command(
            "ansible-runner", "run", "job", "-p", "site.yml", "--cmdline=--check", "-vvv"
        )
        texts = [file.read_text() for file in controller.folder.glob("job/artifacts/*/job_events/*.json")]
        passed = [event["event_data"] for event in map(json.loads, texts) if event["event"] == "runner_on_ok"]
        assert "secret" in [data["task"] for data in passed], output[-4000:]
        assert "cp1" in [data["res"].get("leader") for data in passed]
        assert not [text for text in [output, *texts] if SECRET in text]


class TestGit:
    @pytest.fixture(scope="class")
    @staticmethod
    def url(tmp_path_factory):
        return repository(tmp_path_factory.mktemp("repository"))

    @pytest.fixture(scope="class")
    @staticmethod
    def built(new_controller, url):
        controller = new_controller()
        assert not (install(controller, url) / "bin").exists()
        run = controller.run(WORKERS, [play([DISCOVER])], env=warm_cargo(controller))
        shutil.rmtree(controller.folder / "target")
        return controller, run

    def test_forks_wait_for_one_build(self, built):
        _, run = built
        assert [run.ok("discover", name)["port"] for name in WORKERS["all"]["hosts"]] == [6443] * 5
        assert run.output.count(NOTICE) == 1

    def test_then_runs_cluster_yml_without_cargo(self, built, inventory, without_rust):
        run = built[0].run(inventory, CLUSTER, "--check", env=without_rust)
        assert_plans_the_cluster(run)
        assert NOTICE not in run.output

    def test_another_source_needs_another_build(self, built, controller, url, without_rust):
        folder = install(controller, url)
        env = without_rust | {"XDG_CACHE_HOME": built[0].environment()["XDG_CACHE_HOME"]}
        controller.run(WORKERS, [play([DISCOVER], "w1")], env=env).ok("discover")
        with (folder / "modules/src/main.rs").open("a") as file:
            print("// A newer commit.", file=file)
        result = controller.run(WORKERS, [play([DISCOVER], "w1")], env=env).result("discover")
        assert_has(result, outcome="failed", reason="no_program")
        assert "cargo is missing" in result["msg"]

    def test_a_failed_build_quotes_cargo(self, controller, url):
        (install(controller, url) / "Cargo.toml").write_text("[workspace")
        result = controller.run(WORKERS, [play([DISCOVER], "w1")]).result("discover")
        assert_has(result, outcome="failed", reason="no_program")
        assert "Cargo.toml" in result["msg"]

    def test_a_mac_is_sent_to_the_tarball(self, controller, url):
        install(controller, url)
        result = controller.run(WORKERS, [play([DISCOVER], "w1")], env=as_mac(controller)).result("discover")
        assert "Darwin" in result["msg"]
        assert "tarball" in result["hint"]


def as_mac(controller):
    """Return an environment in which Python and the shell say that this is an Intel Mac."""
    folder = controller.folder / "mac"
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(
        "import os\nos.uname = lambda real=os.uname(): os.uname_result(('Darwin', *real[1:]))\n"
    )
    (folder / "uname").write_text(f"#!/bin/sh\necho Darwin {platform.machine()}\n")
    (folder / "uname").chmod(0o755)
    return {"PYTHONPATH": str(folder), "PATH": f"{folder}:{controller.environment()['PATH']}"}


class TestControllerThatCannotRunTheProgram:
    def test_runs_cluster_yml(self, controller, inventory):
        install(controller, tarball())
        assert_plans_the_cluster(controller.run(inventory, CLUSTER, "--check", env=as_mac(controller)))

    def test_computes_on_a_host_that_is_up(self, new_controller, ansible, new_host):
        controller, host = new_controller(ansible), new_host()
        users = {user: host.add_user(user) for user in ("own", "spare")}
        dead = users["own"] | {"ansible_port": 1}
        inventory = {
            "kube_control_plane": {"hosts": {"cp1": dead, "cp2": users["spare"]}},
            "kube_node": {"hosts": {"w1": users["own"]}},
        }
        plays = [play([DISCOVER], name) for name in ("w1", "cp1", "localhost")]
        run = controller.run(inventory, plays, env=as_mac(controller))
        assert [run.ok("discover", name)["port"] for name in ("w1", "cp1", "localhost")] == [6443] * 3
        assert all(host.path(f"/home/{user}/.cache/kubejoin").exists() for user in users)

    def test_says_so_when_no_host_is_up(self, controller):
        dead = {"all": {"hosts": {"w1": {"ansible_host": "127.0.0.1", "ansible_port": 1}}}}
        result = controller.run(dead, [play([DISCOVER])], env=as_mac(controller)).result("discover")
        assert_has(result, outcome="failed", reason="no_program")
        assert "the controller cannot run kubejoin" in result["msg"]
