"""playbooks/check.yml through ansible-playbook. Online, the hosts are local, each with its own files."""

import contextlib
import json
import os
import shutil
import sys

import pytest
from support import pki
from support.cluster import SYSTEM, static_pod
from support.discovery import NO_PROXY, NODES, allow_discovery, own_address
from support.overlay import shell_for
from support.program import ROOT, assert_has, execute, snapshot
from support.servers import authority_of, new_port
from support.supervisor import full_token, supervisor

MASTER, VIP = "203.0.113.21", "203.0.113.100"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def run(folder, masters, workers, variables, *options, result_format="json"):
    """Return the exit status and the output, under Ansible's own settings."""
    groups = {"kube_control_plane": {"hosts": masters}, "kube_node": {"hosts": workers}}
    (folder / "inventory.json").write_text(json.dumps({"all": {"vars": variables, "children": groups}}))
    (folder / "ansible.cfg").write_text(f"[defaults]\ncallback_result_format = {result_format}\n")
    env = {
        "ANSIBLE_CONFIG": str(folder / "ansible.cfg"),
        "ANSIBLE_HOME": str(folder / "home"),
        "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".build/collections"),
        "LC_ALL": "C.UTF-8",
    }
    command = ["ansible-playbook", "--inventory", folder / "inventory.json", ROOT / "playbooks/check.yml"]
    process = execute(
        *command,
        "-e",
        f"kubejoin_check_json={os.path.relpath(folder)}/report.json",
        *options,
        env=NO_PROXY | env,
    )
    return process.returncode, process.stdout + process.stderr


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def found(report):
    """The tests' certificates last a day, and the release ages with the calendar."""
    entries = [
        entry for entry in report["findings"] if entry["reason"] not in ("cert_expiring", "end_of_life")
    ]
    return [(entry["severity"], entry["reason"], *entry["hosts"]) for entry in entries]


def assert_table(output, report):
    """Every host has a line of its own in the output, with its cells under their headings."""
    lines = output.splitlines()
    start = next(number for number, line in enumerate(lines) if "JOINS THROUGH" in line)
    columns = {"host": "HOST", "role": "ROLE", "address": "JOINS THROUGH", "why": "WHY"}
    for line, row in zip(lines[start + 1 :], report["hosts"], strict=False):
        for key, heading in columns.items():
            assert line[lines[start].index(heading) :].startswith(row[key] or "-"), line
    assert any(report["summary"] in line for line in lines[start + len(report["hosts"]) :])


@pytest.mark.parametrize("mistake", [{"ip": "198.51.100.012"}, {"kube_apiserver_port": "https"}])
def test_a_malformed_variable_is_reported_with_its_host(tmp_path, mistake):
    masters = {"cp1": {"ip": "198.51.100.11"}, "cp2": {"ip": "198.51.100.12"} | mistake}
    status, output = run(tmp_path, masters, {}, {"kubejoin_check_offline": True})
    assert status
    assert f"cp2: option `hosts[1].host.{next(iter(mistake))}`" in output


def test_offline_a_sound_inventory_passes_and_no_host_is_contacted(tmp_path, servers):
    ssh = servers.tcp(lambda *_: None)
    masters = {"cp1": {"ip": "198.51.100.11", "kube_apiserver_bind_address": "{{ ip }}"}}
    variables = {"ansible_host": "127.0.0.1", "ansible_port": ssh.port, "kubejoin_check_offline": "yes"}
    status, output = run(tmp_path, masters, {"w1": {}, "w2": {}}, variables, result_format="yaml")
    assert (status, ssh.connections) == (0, 0), output
    report = report_in(tmp_path)
    assert [row["address"] for row in report["hosts"]] == [None, "198.51.100.11:6443", "198.51.100.11:6443"]
    assert_table(output, report)


def test_offline_300_hosts_with_an_impossible_layout(tmp_path):
    masters = {f"cp{number}": {"ip": f"198.51.100.{number}"} for number in (1, 2, 3)}
    workers = {f"worker-{number}": {"ip6": f"2001:db8::{number % 296}"} for number in range(297)}
    variables = {"kube_apiserver_bind_address": "198.51.100.1"}
    status, output = run(tmp_path, masters, workers, variables, "-e", "kubejoin_check_offline=true")
    assert status == 2, output
    report = report_in(tmp_path)
    assert found(report) == [
        ("error", "duplicate_address", "worker-0", "worker-296"),
        ("error", "shared_bind_address", "cp1", "cp2", "cp3"),
    ]
    assert_table(output, report)
    assert output.count("Remedy:") == 2
    assert len(output.splitlines()) < 400


class Site:
    """A running cluster with the control plane cp1, and the hosts around it."""

    def __init__(self, cluster, api_server, folder, stack):
        self.cluster, self.api_server, self.folder, self._stack = cluster, api_server, folder, stack
        self.variables = {
            "ansible_connection": "local",
            "ansible_become": False,
            "ansible_python_interpreter": sys.executable,
            "kube_apiserver_port": api_server.flags["secure-port"],
            "kubejoin_cache_dir": str(folder / "cache"),
            "kubejoin_probe_timeout": 3,
            # This machine is no host that could be prepared.
            "kubejoin_prepare": False,
            "bin_dir": str(folder),
        }
        self.masters = {"cp1": self.host("cp1", MASTER)}
        files = self.files("cp1")
        shutil.copytree(cluster.folder / "pki", files / "pki")
        shutil.copytree(cluster.folder / "manifests", files / "manifests")
        (files / "manifests/kube-apiserver.yaml").write_text(static_pod("kube-apiserver", api_server.flags))
        (files / "admin.conf").write_text(
            pki.kubeconfig(api_server.url, cluster.ca, pki.embedded(cluster.admin))
        )
        kubelet = cluster.ca.issue("system:node:cp1", group="system:nodes")
        (files / "kubelet.conf").write_text(pki.kubeconfig(api_server.url, cluster.ca, pki.embedded(kubelet)))
        cluster.api("DELETE", NODES)
        cluster.put(NODES, "cp1", status=READY)
        cluster.record_endpoint(api_server.url)

    def files(self, name):
        return self.folder / "hosts" / name / "etc/kubernetes"

    def host(self, name, ip):
        """Return the variables of a blank host. Its shell lays its own /etc and /var/lib on top."""
        self.files(name).mkdir(parents=True)
        if ip != MASTER:
            self._stack.enter_context(own_address(ip))
        return {"ip": ip, "ansible_shell_executable": str(shell_for(self.folder / "hosts" / name))}

    def convert_to(self, distribution):
        """Give cp1 the files of a k0s, k3s or RKE2 control plane that runs no kubelet."""
        ca = self.cluster.ca
        admin = pki.kubeconfig(self.api_server.url, ca, pki.embedded(self.cluster.admin))
        server = f"rancher/{distribution}/server"
        k0s = {"k0s/pki/admin.conf": admin, "k0s/pki/ca.crt": ca.pem}
        supervised = {
            f"{server}/cred/admin.kubeconfig": admin,
            f"{server}/tls/server-ca.crt": ca.pem,
            f"{server}/token": full_token(ca),
        }
        shutil.rmtree(self.files("cp1"))
        for name, text in (k0s if distribution == "k0s" else supervised).items():
            path = self.folder / "hosts/cp1/var/lib" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.variables["kubejoin_distribution"] = distribution
        (self.folder / distribution).touch(0o755)

    def run(self, workers, **variables):
        """Also makes sure that neither the hosts nor the cluster's secrets have changed."""
        before = snapshot(self.folder / "hosts"), self.cluster.api("GET", f"{SYSTEM}/secrets")["items"]
        ended = run(self.folder, self.masters, workers, self.variables | variables)
        assert (
            snapshot(self.folder / "hosts"),
            self.cluster.api("GET", f"{SYSTEM}/secrets")["items"],
        ) == before
        return ended


@pytest.fixture(scope="module")
def api_server(cluster, tmp_path_factory):
    """A real one that is not on loopback, where the check would rightly refuse it."""
    allow_discovery(cluster)
    certificate, key = cluster.ca.issue_server([MASTER]).write(tmp_path_factory.mktemp("api") / "server")
    flags = {"tls-cert-file": certificate, "tls-private-key-file": key, "advertise-address": MASTER}
    with own_address(MASTER):
        daemon = cluster.start_api_server(MASTER, flags)
        yield daemon
        daemon.kill()


@pytest.fixture
def site(cluster, api_server, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Site(cluster, api_server, tmp_path, stack)


def test_a_dead_vip_is_a_warning_and_the_join_goes_through_a_control_plane(site):
    workers = {"w1": site.host("w1", "203.0.113.31")}
    status, output = site.run(workers, loadbalancer_apiserver={"address": VIP})
    assert status == 0, output
    report = report_in(site.folder)
    assert [(row["state"], row["action"]) for row in report["hosts"]] == [
        ("member", "keep"),
        ("absent", "join"),
    ]
    assert report["hosts"][1]["address"] == authority_of(site.api_server.url)
    assert found(report) == [("warning", "refused", "cp1", "w1"), ("info", "not_checked", "w1")]
    assert report["findings"][-1]["msg"] == "not checked: the token"
    assert "cert_expiring on cp1" in output
    assert_table(output, report)


def test_every_hosts_obstacle_is_in_one_report(site):
    workers = {
        name: site.host(name, f"203.0.113.{30 + n}") for n, name in enumerate(["half", "twin", "sound"])
    }
    workers["off"] = {
        "ip": "203.0.113.40",
        "ansible_connection": "ssh",
        "ansible_host": "127.0.0.1",
        "ansible_port": new_port(),
    }
    (site.files("half") / "bootstrap-kubelet.conf").touch()
    workers["twin"]["kube_override_hostname"] = "cp1"
    status, output = site.run(workers)
    assert status == 2, output
    report = report_in(site.folder)
    assert [entry for entry in found(report) if entry[0] != "info"] == [
        ("error", "name_taken", "twin"),
        ("error", "partial", "half"),
        ("error", "unreachable", "off"),
    ]
    assert "kubejoin_rejoin=half" in output
    assert_table(output, report)


@pytest.mark.parametrize("place", [0, 1])
def test_a_connection_variable_that_is_undefined_fails_only_its_host(site, place):
    workers = {name: site.host(name, f"203.0.113.{30 + n}") for n, name in enumerate(["w0", "w1"])}
    workers[f"w{place}"]["ansible_user"] = "{{ forgotten }}"
    # With one fork its failure comes after the answers of the hosts before it.
    status, output = run(site.folder, site.masters, workers, site.variables, "--forks=1")
    assert status == 2, output
    report = report_in(site.folder)
    assert [entry[2:] for entry in found(report) if entry[0] == "error"] == [(f"w{place}",)], output
    actions = {row["host"]: row["action"] for row in report["hosts"]}
    assert (actions["cp1"], actions[f"w{1 - place}"]) == ("keep", "join")
    assert "forgotten" in json.dumps(report)


def test_a_control_plane_outside_the_limit_that_is_down_ends_no_play(site):
    site.masters["off"] = {
        "ansible_connection": "ssh",
        "ansible_host": "127.0.0.1",
        "ansible_port": new_port(),
    }
    site.masters["new"] = site.host("new", "203.0.113.22") | {"ip": ""}
    workers = {"w1": site.host("w1", "203.0.113.31")}
    _, output = run(site.folder, site.masters, workers, site.variables, "--limit=w1")
    assert "Keep the routes of those that answered" in output
    assert [row["action"] for row in report_in(site.folder)["hosts"]] == ["skip", "skip", "skip", "join"]
    assert report_in(site.folder)["ok"], output


def test_what_a_run_would_refuse_on_blank_hosts_is_an_error(site):
    site.masters = {"cp1": site.host("new", "203.0.113.41")}
    workers = {"w1": site.host("w1", "203.0.113.31") | {"ip": "203.0.113.99"}}
    site.variables |= {"kubejoin_prepare": True, "kube_version": "1.34.3"}
    status, output = site.run(workers)
    assert status == 2, output
    assert [entry for entry in found(report_in(site.folder)) if entry[0] == "error"] == [
        ("error", "no_address", "w1"),
        ("error", "unsupported_host", "cp1"),
    ]


def test_what_differs_from_the_inventory_is_named(site):
    status = {"conditions": [{"type": "Ready", "status": "False"}], "nodeInfo": {"kubeletVersion": "v1.34.3"}}
    site.cluster.put(NODES, "cp1", status=status)
    site.cluster.put(NODES, "stray")
    site.masters["cp1"] |= {"kube_version": "1.33.4", "kube_apiserver_bind_address": "0.0.0.0"}
    variables = {"kubejoin_prepare": True, "kubejoin_rejoin": "cp1", "kube_encrypt_secret_data": True}
    status, output = site.run(
        {}, kubernetes_audit="false", kube_apiserver_endpoint=site.api_server.url, **variables
    )
    report = report_in(site.folder)
    assert (status, found(report)) == (
        0,
        [
            ("warning", "left_alone", "cp1"),
            ("warning", "no_effect"),
            ("warning", "node_not_ready", "cp1"),
            ("warning", "not_in_inventory"),
            ("warning", "setting_differs", "cp1"),
            ("warning", "version_skew", "cp1"),
        ],
    ), output
    assert output.count("kube_encrypt_secret_data") == 1
    assert f"Cluster: Kubernetes 1.34.3, endpoint {site.api_server.url}" in output


@pytest.mark.parametrize(("distribution", "port"), [("k0s", 9443), ("rke2", 9345)])
def test_a_balancer_that_lacks_the_join_port_is_passed_over(site, servers, distribution, port):
    """The API server is real. The balancer, k0s's join API and the supervisor are mocks."""
    ca = site.cluster.ca
    site.convert_to(distribution)
    identity = ca.issue_server([MASTER, VIP])
    gate = (401, "Go away") if distribution == "k0s" else supervisor(ca.pem, distribution)
    servers.https(gate, identity=identity, host=MASTER, port=port)
    if distribution == "rke2":
        servers.https(identity=identity, host=MASTER, port=6443)
    site.masters["cp2"] = site.host("cp2", "203.0.113.22")
    with own_address(VIP):
        servers.https(identity=identity, host=VIP, port=site.variables["kube_apiserver_port"])
        status, output = site.run({}, loadbalancer_apiserver={"address": VIP})
    assert status == 0, output
    report = report_in(site.folder)
    assert_has(report["hosts"][1], action="join", address=f"{MASTER}:{port}")
    assert report["hosts"][1]["why"] == "the ip of control plane cp1, as a fallback"
    # RKE2 takes no kube_apiserver_port, which this site needs for its real API server.
    idle = [("warning", "no_effect")] if distribution == "rke2" else []
    assert found(report) == [*idle, ("warning", "refused", "cp1", "cp2"), ("info", "not_checked", "cp2")]


def test_k3s_joins_through_a_supervisor_on_the_apis_port(site, servers):
    ca, port = site.cluster.ca, site.variables["kube_apiserver_port"]
    site.convert_to("k3s")
    workers = {"w1": site.host("w1", "203.0.113.31")}
    with own_address(VIP):
        servers.https(supervisor(ca.pem), identity=ca.issue_server([VIP]), host=VIP, port=port)
        status, output = site.run(workers, loadbalancer_apiserver={"address": VIP})
    assert status == 0, output
    report = report_in(site.folder)
    assert_has(report["hosts"][1], action="join", address=f"{VIP}:{port}", why="the shared endpoint")
    assert found(report) == [("info", "not_checked", "w1")]


@pytest.mark.parametrize("offline", [True, False])
def test_an_inventory_with_other_group_names_fails(tmp_path, offline):
    (tmp_path / "hosts").write_text("[masters]\ncp1\n")
    options = "--inventory", tmp_path / "hosts", "-e", f"kubejoin_check_offline={offline}"
    env = {"ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".build/collections"), "ANSIBLE_HOME": str(tmp_path)}
    process = execute(
        "ansible-playbook", *options, ROOT / "playbooks/check.yml", env=env | {"LC_ALL": "C.UTF-8"}
    )
    assert process.returncode == 2
    assert "no group kube_control_plane" in " ".join(process.stdout.split())


@pytest.mark.parametrize("offline", [True, False])
def test_an_inventory_with_empty_groups_fails(tmp_path, offline):
    status, output = run(tmp_path, {}, {}, {}, "-e", f"kubejoin_check_offline={offline}")
    assert status == 2
    assert "no control plane" in " ".join(output.split())
