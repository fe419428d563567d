"""kube_node_info on hosts whose service hides the data folder. Each is a folder that becomes the root."""

import json
import re
import shutil

import pytest
from support import pki
from support.program import BINARY, ROOT, assert_has, execute, result_of
from support.supervisor import supervisor

UNITS = "etc/systemd/system"
CONFIG = "etc/rancher/k3s/config.yaml"
DATA = "var/lib/rancher/k3s"
AGENT = "ExecStart=/usr/local/bin/k3s agent"


def unit(settings, name="k3s-agent"):
    return {f"{UNITS}/{name}.service": f"[Service]\n{settings}\n"}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return shutil.copy(BINARY, tmp_path_factory.mktemp("program"))


@pytest.fixture
def host(tmp_path, program):
    """Return a function that adds files to the host and surveys it."""
    (tmp_path / "kubejoin").hardlink_to(program)

    def survey(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = ["unshare", f"--root={tmp_path}", "/kubejoin", "kube_node_info"]
        return result_of(execute(*command, stdin=json.dumps({"timeout": 60, **options})))

    return survey


@pytest.fixture
def kubelet(servers, ca):
    node = {"metadata": {"name": "agent"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}
    server = servers.https((200, json.dumps(node)))
    return pki.kubeconfig(server, ca, pki.embedded(ca.issue("system:node:agent")))


FOUND = {
    "a shell": unit("ExecStart=/bin/bash -c '/usr/local/bin/k3s agent'") | {CONFIG: "data-dir: /srv/node"},
    "a shell with flags": unit("ExecStart=/bin/sh -ec 'cd /; exec k3s agent -d \"/srv/node\" | tee -c'"),
    "env": unit("ExecStart=/usr/bin/env K3S_DATA_DIR=/srv/node k3s agent"),
    "a wrapper with flags": unit("ExecStart=/usr/bin/ionice -c 2 k3s agent")
    | {CONFIG: "data-dir: /srv/node"},
    "a script": unit("ExecStart=/bin/sh -c /opt/start") | {CONFIG: "data-dir: /srv/node"},
    "the installer's other name": unit(f"{AGENT} --data-dir /srv/node", "k3s-edge"),
    "any name": unit(f"{AGENT} --data-dir /srv/node", "kubernetes"),
    "a shared drop-in": unit(AGENT)
    | {f"{UNITS}/k3s-.service.d/a.conf": "[Service]\nEnvironment=K3S_DATA_DIR=/srv/node"},
    "rke2": unit("ExecStart=/bin/sh -c 'rke2 agent --data-dir=/srv/node'", "rke2-agent"),
    "k0s": unit("ExecStart=/bin/sh -c 'k0s worker --data-dir=/srv/node -d'", "k0sworker"),
}
HIDDEN = {
    "a script": unit("ExecStart=/opt/start"),
    "a script under the program's name": unit(AGENT) | {"usr/local/bin/k3s": "#!/usr/bin/env bash\n"},
    "a script in a unit of another name": unit("ExecStart=/opt/start", "k3s-edge-agent"),
    "a sourced file": unit("ExecStart=/bin/sh -c '. /etc/node; k3s agent'"),
    "an unset variable": unit(f"{AGENT} $ARGUMENTS"),
    "a specifier": unit(f"{AGENT} --data-dir /srv/%H"),
    "a relative folder": unit(f"WorkingDirectory=/srv\n{AGENT} --data-dir node"),
    "a pattern": unit(f"EnvironmentFile=/etc/node/*.env\n{AGENT}"),
    "a bind mount": unit(f"BindPaths=/srv/node:/var/lib/rancher/k3s\n{AGENT}"),
    "another user": unit(f"User=k3s\n{AGENT}"),
    "rootless": unit(f"{AGENT} --rootless"),
    "a missing configuration": unit(f"{AGENT} --config /mnt/k3s.yaml"),
    "a broken configuration": unit(AGENT) | {CONFIG: "data-dir: [/srv"},
    "a list": unit(AGENT) | {CONFIG: "data-dir: [/srv/node]"},
    "a second unit": unit(AGENT) | unit("ExecStart=k3s server -d /srv/node", "k3s"),
    "an init script": {"etc/init.d/k3s-agent": ""},
    "leftovers in the usual folder": unit("ExecStart=/opt/start")
    | {"var/lib/rancher/k3s/agent/server-ca.crt": ""},
    "rke2": unit("ExecStart=/opt/start", "rke2-server"),
    "k0s": unit("ExecStart=/opt/start", "k0sworker"),
}


def distribution_of(case):
    return case if case in ("k0s", "rke2") else "k3s"


@pytest.mark.parametrize("case", FOUND)
def test_a_node_behind_a_shell_or_a_wrapper_is_found(host, kubelet, case):
    name = "kubelet.conf" if case == "k0s" else "agent/kubelet.kubeconfig"
    files = FOUND[case] | {f"srv/node/{name}": kubelet}
    for given in (None, distribution_of(case)):
        result = host(files, distribution=given)
        assert_has(result, state="member", data_dir="/srv/node", distribution=distribution_of(case))
    assert host(files, distribution="kubeadm")["state"] == "foreign"


@pytest.mark.parametrize("case", HIDDEN)
def test_a_folder_that_cannot_be_told_is_unknown_and_never_absent(host, case):
    own = distribution_of(case)
    for options in (
        {},
        {"distribution": own},
        {"distribution": own, "data_dir": "/blank"},
        {"distribution": "kubeadm"},
    ):
        result = host(HIDDEN[case], **options)
        assert (result["state"], own in result["msg"]) == ("unknown", True), (options, result)


def test_a_hidden_folder_can_be_named(host, kubelet):
    files = HIDDEN["a script"] | {"srv/node/agent/kubelet.kubeconfig": kubelet}
    assert host(files, data_dir="/srv/node")["state"] == "member"


def test_the_files_that_k0s_wrote_are_understood(host, servers, ca):
    wrote, client = json.loads((ROOT / "tests/cases/k0s.json").read_text()), ca.issue("system:node:w1")
    server = servers.https((200, json.dumps({"metadata": {"name": "w1"}})))
    kubeconfig = re.sub(r"(?<=authority-data: ).*", pki.encoded(ca.pem), wrote["kubelet_conf"])
    worker = {
        f"{UNITS}/k0sworker.service": wrote["units"]["worker"],
        "var/lib/k0s/kubelet.conf": kubeconfig.replace("https://198.51.100.100:6443", server.url),
        "var/lib/k0s/kubelet/pki/kubelet-client-current.pem": client.pem + client.key_pem,
    }
    assert_has(host(worker), distribution="k0s", role="worker", state="member", node_name="w1")


def test_the_data_folder_is_read_from_the_unit_that_k0s_wrote(host, kubelet):
    written = json.loads((ROOT / "tests/cases/k0s.json").read_text())["units"]["controller"]
    files = {f"{UNITS}/k0scontroller.service": written, "srv/k0s/kubelet.conf": kubelet}
    assert_has(host(files), distribution="k0s", data_dir="/srv/k0s")


def test_k0s_has_d_for_debug(host, kubelet):
    files = unit("ExecStart=/usr/local/bin/k0s worker -d", "k0sworker") | {
        "var/lib/k0s/kubelet.conf": kubelet
    }
    assert_has(host(files), state="member", data_dir="/var/lib/k0s")


@pytest.mark.parametrize(
    "files",
    [
        unit(f"User=root\nEnvironmentFile=-/etc/default/%N\nEnvironment=MORE=\n{AGENT} $MORE"),
        unit("ExecStart=/usr/local/bin/rke2 agent", "rke2-agent")
        | unit("ExecStart=rke2 server", "rke2-server"),
        unit("ExecStart=/bin/sh -c 'k3s etcd-snapshot save'", "k3s-backup"),
        unit("After=k3s.service\nExecStart=/usr/bin/consul agent", "consul"),
    ],
    ids=range(4),
)
def test_a_plain_unit_on_a_blank_host_is_absent(host, files):
    assert host(files)["state"] == "absent"


def enabled(*names):
    return {f"{UNITS}/multi-user.target.wants/{name}.service": "" for name in names}


@pytest.mark.parametrize(
    ("program_name", "roles", "names"),
    [
        ("k3s", ("agent", "server"), ("k3s-agent", "k3s")),
        ("rke2", ("agent", "server"), ("rke2-agent", "rke2-server")),
        ("k0s", ("worker", "controller"), ("k0sworker", "k0scontroller")),
    ],
)
def test_two_enabled_units_are_named(host, program_name, roles, names):
    files = enabled(names[0])
    for role, name in zip(roles, names, strict=True):
        files |= unit(f"ExecStart=/usr/local/bin/{program_name} {role}", name)
    assert "service_flaws" not in host(files, distribution=program_name)
    (flaw,) = host(enabled(names[1]), distribution=program_name)["service_flaws"]
    assert f"{names[0]} and {names[1]} are both enabled" in flaw["msg"]


# github.com/k3s-io/k3s/issues/1964
@pytest.mark.parametrize("scheme", ["https://", "HTTPS://", "http://", ""])
def test_an_agents_server_works_only_as_an_https_url(host, kubelet, servers, ca, scheme):
    server = str(servers.https(supervisor(ca.pem)))
    files = unit(f"Environment=K3S_URL={server.replace('https://', scheme)}\n{AGENT}")
    files |= {f"{DATA}/agent/kubelet.kubeconfig": kubelet, f"{DATA}/agent/server-ca.crt": ca.pem}
    result, works = host(files), scheme.lower() == "https://"
    assert_has(result["named_servers"][0], server=server, works=works)
    assert ("service_flaws" not in result) == works


# k3s: pkg/agent/run.go
@pytest.mark.parametrize(("setting", "state"), [("true", "member"), ("'false'", "orphaned")])
def test_a_server_with_no_agent_needs_no_node(host, servers, ca, setting, state):
    missing = json.dumps({"kind": "Status", "reason": "NotFound", "code": 404})
    server = servers.https(lambda request: (404, missing) if "/nodes/" in request.path else (200, "{}"))
    files = {CONFIG: f"disable-agent: {setting}", f"{DATA}/server/token": ""}
    for name, user in [("agent/kubelet", "system:node:cp1"), ("server/cred/admin", "admin")]:
        files[f"{DATA}/{name}.kubeconfig"] = pki.kubeconfig(server, ca, pki.embedded(ca.issue(user)))
    assert host(files, distribution="k3s")["state"] == state
