"""Bad input gets its reason and a message that names the option or file. Nothing is written or leaked."""

import json
import os

import pytest
from support import pki
from support.program import fail, snapshot

SECRET = "0123456789abcdef"
TOKEN = f"abcdef.{SECRET}"
URL = "https://198.51.100.11:6443"
COMMAND = f"kubeadm join 198.51.100.11:6443 --token {TOKEN}"
RELEASE = {"kube_version": "1.34.3", "root": "folder"}
BIND = {"kube_apiserver_bind_address": "198.51.100.11"}

# For each module: the options, what the message must name, and the reason unless it is invalid_argument.
CASES = {
    "wait_apiserver": [
        ({}, "`url`"),
        ({"url": "198.51.100.11:0"}, "`url"),
        ({"url": "198.51.100.11:65536"}, "`url"),
        ({"url": "two words"}, "`url"),
        ({"url": "ftp://198.51.100.11"}, "`url"),
        ({"url": f"https://admin:{SECRET}@198.51.100.11"}, "`url"),
        ({"url": [f"198.51.100.11:{port}" for port in range(1, 500)]}, "`url`", "too_large"),
        ({"url": URL, "timeout": -1}, "`timeout`"),
        ({"url": URL, "timeout": "soon"}, "`timeout`"),
        ({"url": URL, "timeout": 1e300}, "`timeout`"),
        ({"url": URL, "successes": 0}, "`successes`"),
        ({"url": URL, "state": "up"}, "`state`"),
        ({"url": URL, "components": "maybe"}, "`components`"),
        ({"url": URL, "ca_cert": "missing"}, "missing"),
        ({"url": URL, "ca_cert": "garbage"}, "garbage"),
        ({"url": URL, "ca_cert": "-----BEGIN CERTIFICATE-----\nAAAA"}, "`ca_cert`"),
        ({"url": URL, "token": f"{TOKEN}\nmore"}, "`token`", "invalid_token"),
        ({"kubeconfig": "missing"}, "missing"),
        ({"kubeconfig": "garbage"}, "garbage"),
        ({"kubeconfig": "binary"}, "binary"),
        ({"kubeconfig": "folder"}, "folder"),
        ({"kubeconfig": "pipe"}, "pipe"),
        ({"kubeconfig": "huge"}, "huge", "too_large"),
        ({"kubeconfig": "mismatched"}, "mismatched"),
        ({"kubeconfig": f"users:\n- user:\n    token: {TOKEN}\n"}, "`kubeconfig`"),
        ({"components": True, "manifests_dir": "folder"}, "kube-apiserver.yaml"),
        ({"components": True, "kubeadm_config": "sound"}, "sound"),
    ],
    "kube_discovery_address": [
        ({}, "`control_planes`", "no_address"),
        ({"control_planes": [{"name": "master-1"}]}, "master-1", "no_address"),
        ({"control_planes": URL, "kube_apiserver_port": 70000}, "`kube_apiserver_port`"),
        ({"control_planes": URL, "prefer": "either"}, "`prefer`"),
        ({"control_planes": URL, "loadbalancer_apiserver": {"port": 8443}}, "loadbalancer_apiserver"),
    ],
    "join_token_rewrite": [
        ({"servers": URL}, "`token`"),
        ({"token": COMMAND, "path": "sound"}, "`path`"),
        ({"token": TOKEN}, "`token`", "invalid_token"),
        ({"token": COMMAND, "distribution": "k0s"}, "`distribution`", "invalid_token"),
        ({"token": COMMAND, "mode": "always"}, "`servers`"),
        ({"token": COMMAND, "role": "boss"}, "`role`"),
        ({"path": "sound", "servers": "0.0.0.0", "mode": "always"}, "`servers`"),
        ({"path": "missing"}, "missing"),
        ({"path": "huge"}, "huge", "too_large"),
    ],
    "kube_bind_address": [
        (BIND, "`patches_dir`"),
        ({"patches_dir": "new", "kube_apiserver_bind_address": "master"}, "`kube_apiserver_bind_address`"),
        ({"patches_dir": "new", **BIND, "kube_scheduler_bind_address": "::1"}, "`kubernetes_version`"),
        ({"patches_dir": "new", **BIND, "kubernetes_version": "latest"}, "`kubernetes_version`"),
        ({"patches_dir": "garbage", **BIND}, "garbage"),
        ({"manifests_dir": "missing", **BIND}, "missing"),
    ],
    "kubeconfig_server": [
        ({"servers": URL}, "`path`"),
        ({"path": "sound"}, "`servers`"),
        ({"path": "sound", "servers": "0.0.0.0"}, "`servers`"),
        ({"path": "sound", "endpoint": "::"}, "`endpoint`"),
        ({"path": "garbage", "servers": URL}, "garbage"),
        ({"path": "no-ca", "servers": URL, "mode": "always"}, "no-ca"),
    ],
    "join_credentials": [
        ({"data_dir": "folder"}, "admin.conf"),
        ({"kubeconfig": "no-ca"}, "no-ca"),
        ({"kubeconfig": "sound", "ttl": 0}, "`ttl`"),
        ({"kubeconfig": "sound", "ttl": "48h"}, "`ttl`"),
        ({"kubeconfig": "sound", "state": "absent"}, "`token`"),
        ({"kubeconfig": "sound", "state": "absent", "token": f"{TOKEN}!"}, "`token`", "invalid_token"),
    ],
    "kube_node_info": [
        ({"data_dir": "folder", "ca_cert_hash": "sha256:abc"}, "`ca_cert_hash"),
        ({"data_dir": "folder", "distribution": "other"}, "`distribution`"),
    ],
    "kube_host_plan": [
        ({}, "`kube_version`"),
        ({**RELEASE, "kube_version": "1.34"}, "`kube_version`"),
        ({**RELEASE, "containerd_version": "2.3.4/../x"}, "`containerd_version`"),
        ({**RELEASE, "bin_dir": "/opt/two words"}, "`bin_dir`"),
        ({**RELEASE, "containerd_package": "--allow-downgrades"}, "`containerd_package`"),
        ({**RELEASE, "container_manager": "podman"}, "`container_manager`"),
        ({**RELEASE, "cri_socket": "tcp://198.51.100.11:2375"}, "`cri_socket`"),
        ({**RELEASE, "github_url": "mirror.example.com"}, "`github_url`"),
        ({**RELEASE, "https_proxy": f"http://user:{SECRET}#1@proxy.example.com"}, "`https_proxy`"),
        ({**RELEASE, "https_proxy": f"http://user:1/{SECRET}@proxy.example.com"}, "`https_proxy`"),
        ({**RELEASE, "no_proxy": "a'b"}, "`no_proxy"),
    ],
    "kube_port_check": [
        ({}, "`role`"),
        ({"role": "worker", "peers": [{"name": "cp1", "role": "control_plane"}]}, "address"),
        ({"role": "worker", "peers": [{"name": "cp1", "role": "worker", "address": "::"}]}, "`peers`"),
    ],
    "kube_cluster_endpoint": [
        ({"kubeconfig": "sound"}, "`endpoint`"),
        ({"kubeconfig": "no-ca", "endpoint": URL}, "no-ca"),
    ],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, ca):
    folder = tmp_path_factory.mktemp("input")
    mismatched = pki.Identity(ca.issue("one").certificate, ca.issue("other").key)
    (folder / "sound").write_text(pki.kubeconfig(URL, ca, {"token": TOKEN}))
    (folder / "no-ca").write_text(pki.kubeconfig(URL, None, {"token": TOKEN}))
    (folder / "mismatched").write_text(pki.kubeconfig(URL, ca, pki.embedded(mismatched)))
    (folder / "garbage").write_text(f'token: "{TOKEN}\n: [')
    (folder / "binary").write_bytes(bytes(range(256)))
    (folder / "huge").write_bytes(b"#" * 5 * 2**20)
    (folder / "folder").mkdir()
    os.mkfifo(folder / "pipe")
    return folder


@pytest.mark.parametrize(
    ("module", "options", "named", "reason"),
    [
        pytest.param(module, options, named, reason or ["invalid_argument"], id=f"{module}-{number}")
        for module, cases in CASES.items()
        for number, (options, named, *reason) in enumerate(cases)
    ],
)
def test_bad_input(folder, monkeypatch, module, options, named, reason):
    monkeypatch.chdir(folder)
    before = snapshot(folder)
    result = fail(module, *reason, **options, env={"PATH": str(folder)})
    assert named in result["msg"]
    assert SECRET not in json.dumps(result)
    assert snapshot(folder) == before
