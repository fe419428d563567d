"""The stand-ins for k3s and RKE2 against what upstream says of the originals: servers with no kubelet.

The tests run in order, each on what the one before has left.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from support.cluster import programs

from lab.standins.build import build
from lab.standins.equip import PROGRAMS

ADDRESS, SECOND_ADDRESS, RELEASE = "198.51.100.11", "198.51.100.12", "1.33.4"
PATIENCE_SECONDS = 120


class Host:
    def __init__(self, program, root, prefix=()):
        """`prefix` runs the server in another network namespace."""
        self.prefix = prefix
        self.name, self.program, self.root = program.name, program, root
        self.data, self.config = root / "var/lib/rancher" / self.name, root / "etc/rancher" / self.name
        self.environment = {**os.environ, "STANDIN_ROOT": str(root)}
        embedded = root / "opt/standin" / RELEASE
        embedded.mkdir(parents=True)
        for file in [*programs("etcd").glob("etcd*"), *(programs(RELEASE) / name for name in PROGRAMS)]:
            (embedded / file.name).symlink_to(file)
        self.configure()

    def configure(self, **settings):
        own = {"node_ip": ADDRESS, "node_name": "cp1", "disable_agent": True, "cluster_init": True}
        self.config.mkdir(parents=True, exist_ok=True)
        keys = {name.replace("_", "-"): value for name, value in (own | settings).items()}
        (self.config / "config.yaml").write_text(json.dumps(keys))

    def run(self, *words, fails=False, **variables):
        environment = self.environment | {f"{self.name.upper()}_{k}": v for k, v in variables.items()}
        done = subprocess.run([self.program, *words], env=environment, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stderr
        return done.stdout + done.stderr

    def kubectl(self, *words, stdin=None):
        command = [programs(RELEASE) / "kubectl", f"--kubeconfig={self.config / self.name}.yaml", *words]
        return subprocess.run(command, input=stdin, check=True, stdout=subprocess.PIPE, text=True).stdout

    def add_node(self, name):
        """Return once its server has named its etcd member."""
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}
        self.kubectl("apply", "--filename=-", stdin=json.dumps(node))
        wait(lambda: self.member_of(name))

    def member_of(self, node, key="node-name"):
        metadata = json.loads(self.kubectl("get", "node", node, "--output=json"))["metadata"]
        return metadata["annotations"].get(f"etcd.{self.name}.cattle.io/{key}")

    def members(self):
        tls = self.data / "server/tls/etcd"
        proof = f"--cacert={tls}/server-ca.crt", f"--cert={tls}/client.crt", f"--key={tls}/client.key"
        command = [programs("etcd") / "etcdctl", "member", "list", "--write-out=json", *proof]
        return sorted(member["name"] for member in json.loads(subprocess.check_output(command))["members"])

    def member(self):
        return (self.data / "server/db/etcd/name").read_text()  # rke2: pkg/rke2/rke2.go

    def certificates(self):
        return {str(file.relative_to(self.data)): file.read_text() for file in self.data.glob("**/*.crt")}

    @contextmanager
    def serving(self):
        log = self.root / "log"
        with log.open("w") as file:
            server = subprocess.Popen(
                [*self.prefix, self.program, "server"], env=self.environment, stderr=file
            )
        try:
            wait(lambda: "up and running" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            yield server
        finally:
            server.terminate()
            server.wait()


def wait(look):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not look():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture(scope="module", autouse=True)
def elsewhere():
    """Give this namespace an address, and return the words that run a command in a neighbouring one."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link"]))
    assert [link for link in links if "UP" in link["flags"]] == links[:1], "run these under scripts/isolated"
    command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        prefix = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"]
        subprocess.run(f"ip link add eth1 type veth peer name eth1 netns {holder.pid}".split(), check=True)
        for words, address in ([], ADDRESS), (prefix, SECOND_ADDRESS):
            batch = f"address add {address}/24 dev eth1\nlink set eth1 up\nlink set lo up\n"
            subprocess.run([*words, "ip", "-batch", "-"], input=batch, text=True, check=True)
        yield prefix


@pytest.fixture(scope="module", params=["k3s", "rke2"])
def host(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    build(folder, RELEASE)
    return Host(folder / request.param, folder / "root")


def test_the_version_has_two_lines(host):  # rke2: pkg/cli/cmds/root.go
    form = rf"{host.name} version v1\.33\.4\+(k3s1|rke2r1) \([0-9a-f]+\)\ngo version go[\d.]+\n"
    assert re.fullmatch(form, host.run("--version"))


def test_a_running_server_saves_snapshots_and_cannot_be_reset(host):
    folder = host.root / "snapshots"
    save = "etcd-snapshot", "save", "--name", "before", "--dir", folder
    with host.serving():
        assert json.loads(host.kubectl("get", "--raw=/version"))["gitVersion"] == f"v{RELEASE}"
        host.kubectl("create", "configmap", "before")
        assert "etcd-snapshot-dir" in host.run(*save, fails=True)  # k3s issue 9316
        folder.mkdir()
        host.run(*save)
        host.kubectl("create", "configmap", "after")
        host.run("etcd-snapshot", "save", "--etcd-snapshot-compress")
        assert "in use" in host.run("server", "--cluster-reset", fails=True)
    # rke2-docs: docs/datastore/backup_restore.md
    [named], [unnamed] = folder.iterdir(), (host.data / "server/db/snapshots").iterdir()
    assert re.fullmatch(r"before-cp1-\d{10} on-demand-cp1-\d{10}\.zip", f"{named.name} {unnamed.name}")
    assert "refused" in host.run(*save, fails=True)  # rke2: pkg/cli/cmds/etcd_snapshot.go


def test_a_reset_needs_no_server_and_a_start_before_the_next(host):
    host.configure(server=f"https://{ADDRESS}:1")
    assert "server URL is set" in host.run("server", "--cluster-reset", fails=True)  # k3s issue 8488
    # rke2-docs: docs/datastore/backup_restore.md, docs/install/configuration.md
    assert "has been reset" in host.run("server", "--cluster-reset", "--server=")
    assert "reset-flag" in host.run("server", "--cluster-reset", "--server=", fails=True)
    with host.serving():
        assert "after" in host.kubectl("get", "configmaps")
        host.add_node("cp1")
        assert [host.member_of("cp1")] == [host.member()] == host.members()
    assert not (host.data / "server/db/reset-flag").exists()
    host.configure()


def test_a_start_renews_what_is_due_and_all_that_was_rotated(host):
    # rke2-docs: docs/security/certificates.md
    tls = host.data / "server/tls"
    for stem, days in ("client-scheduler", 119), ("client-controller", 121):
        signer = "-CA", "client-ca.crt", "-CAkey", "client-ca.key"
        files = "-key", f"{stem}.key", "-out", f"{stem}.crt", "-subj", f"/CN={stem}"
        subprocess.run(["openssl", "req", *files, *signer, "-days", str(days)], cwd=tls, check=True)
    before = host.certificates()
    leaves = {name for name in before if "-ca." not in name}

    def renewed():
        with host.serving():
            return {name for name, text in before.items() if host.certificates()[name] != text}

    agents = {name for name in leaves if name.startswith("agent/")}
    assert (len(agents), renewed()) == (4, {*agents, "server/tls/client-scheduler.crt"})
    key = (tls / "client-admin.key").read_text()
    host.run("certificate", "rotate")
    assert renewed() == leaves
    [old] = host.data.glob("server/tls-*/client-admin.key")  # k3s issue 7081
    assert old.read_text() == key != (tls / "client-admin.key").read_text()


def test_a_snapshot_and_its_token_restore_a_blank_host(host):  # rke2-docs: docs/datastore/backup_restore.md
    [snapshot] = (host.root / "snapshots").iterdir()
    token, ca = ((host.data / "server" / name).read_text() for name in ("token", "tls/server-ca.key"))
    for folder in host.data, host.root / "etc/rancher/node":
        shutil.rmtree(folder)
    restore = "server", "--cluster-reset", f"--cluster-reset-restore-path={snapshot}"
    assert "different token" in host.run(*restore, fails=True, TOKEN="wrong")
    (host.data / "server/db/reset-flag").unlink()
    host.run(*restore, TOKEN=token.strip())
    assert len(list(host.data.glob("server/db/etcd-old-*/member"))) == 1
    assert [(host.data / "server" / name).read_text() for name in ("token", "tls/server-ca.key")] == [
        token,
        ca,
    ]
    # RKE2 has no such setting. (rke2: pkg/cli/cmds/server.go)
    host.configure(https_listen_port=7443)
    with host.serving():  # Under its old name, with a new node password. (k3s issue 3435)
        names = host.kubectl("get", "configmaps", "--output=name").split()
        assert ("configmap/before" in names, "configmap/after" in names) == (True, False)
        assert {"k3s": ":7443", "rke2": ":6443"}[host.name] in host.kubectl("config", "view")


@pytest.fixture
def second(host, elsewhere):
    host.configure()
    second = Host(host.program, host.root.with_name("second"), elsewhere)
    url = f"https://{ADDRESS}:{6443 if host.name == 'k3s' else 9345}"
    token = (host.data / "server/token").read_text().strip()
    second.configure(node_ip=SECOND_ADDRESS, node_name="cp2", cluster_init=False, server=url, token=token)
    return second


def test_a_second_server_leaves_and_returns(host, second):
    def await_whole():
        wait(lambda: host.member_of("cp2") == second.member())
        assert host.members() == [host.member(), second.member()]

    with host.serving():
        with second.serving() as server:
            host.add_node("cp2")
            await_whole()
            # k3s issues 4002 and 13498; rke2: pkg/rke2/spc.go
            host.kubectl("annotate", "node", "cp2", f"etcd.{host.name}.cattle.io/remove=true")
            wait((second.data / "server/db/etcd/tombstone").exists)
            wait(lambda: host.member_of("cp2", "removed-node-name") == second.member())
            assert host.members() == [host.member()]
            wait(lambda: host.name == "rke2" or server.poll() is not None)
        with second.serving():
            await_whole()
    # rke2-docs: docs/datastore/backup_restore.md
    host.run("server", "--cluster-reset")
    shutil.rmtree(second.data / "server/db")
    with host.serving(), second.serving():
        await_whole()
        host.kubectl("delete", "node", "cp2")  # rke2-docs: docs/advanced.md
        assert host.members() == [host.member()]
        assert "cp2.node-password" not in host.kubectl("get", "secrets", "--namespace=kube-system")
