"""Pasted join commands, held against a real kubeadm, and the further checks of a control plane's join."""

import json

import pytest
from support import pki
from support.cluster import PUBLIC_CONFIG_MAPS, SYSTEM, eventually, programs
from support.discovery import (
    NO_PROXY,
    NODE_GROUP,
    RBAC,
    SECRET,
    allow_discovery,
    create_token,
    findings,
    not_checked,
    preflight,
)
from support.program import assert_has, call, execute, fail, reasons, succeed
from support.servers import authority_of, dead_url

TOKEN = f"abcdef.{SECRET}"
PIN = f"sha256:{'a' * 64}"
HASH = f"--discovery-token-ca-cert-hash {PIN}"
SOUND = f"--token {TOKEN} {HASH}"
# What follows the server, and the word that a refusal names.
ARGUMENTS = [
    (SOUND, None),
    (f"--discovery-token={TOKEN} \\\n  --discovery-token-unsafe-skip-ca-verification -v5", None),
    (f'{SOUND} --node-name $(echo a) --ignore-preflight-errors="Swap, NumCPU" 2>&1', None),
    (f"{SOUND} --certificate-key unused --cri-socket '' < /dev/null\ntrue done", None),
    (f"--token {TOKEN} .{HASH}", "`.--discovery-token-ca-cert-hash`"),
    (f"--token {TOKEN} \\ {HASH}", "`--discovery-token-ca-cert-hash`"),
    (f"--token {TOKEN} {HASH[1:]}", "`-discovery-token-ca-cert-hash`"),
    (f"--token {TOKEN}{HASH}", "`--token`"),
    (f"--token {TOKEN[:-1]} {HASH}", "`--token`"),
    (f"--token abcdef. {SECRET} {HASH}", "`--token`"),
    (f"--token {TOKEN} {TOKEN} {HASH}", "after `--token`"),
    (f"{SOUND} --tls-bootstrap-token {TOKEN.upper()}", "`--tls-bootstrap-token`"),
    (f"--token {TOKEN}", "--discovery-token-ca-cert-hash"),
    (HASH, "--token"),
    (f"{SOUND} --experimental-control-plane", "`--experimental-control-plane`"),
    (f"{SOUND} --control-plane true", "after `--control-plane`"),
    (f"{SOUND} --control-plane=yes", "`--control-plane`"),
    (f"{SOUND} --control-plane --certificate-key {'a' * 63}", "`--certificate-key`"),
    (f"{SOUND} --control-plane --apiserver-advertise-address cp2", "`--apiserver-advertise-address`"),
    (f"{SOUND} --discovery-file /dev/null", "`--discovery-file`"),
    (f"{SOUND} --node-name", "`--node-name`"),
]


@pytest.mark.parametrize(("arguments", "named"), ARGUMENTS, ids=range(len(ARGUMENTS)))
def test_a_command_is_refused_where_kubeadm_refuses_it(tmp_path, arguments, named):
    server = authority_of(dead_url())
    phases = "preflight,control-plane-prepare,kubelet-start,control-plane-join,wait-control-plane"
    command = f"set -e\n{programs() / 'kubeadm'} join --dry-run --skip-phases={phases} {server} {arguments}"
    kubeadm = execute("sh", "-c", command, env=NO_PROXY | {"KUBEADM_JOIN_DRYRUN_DIR": str(tmp_path)})
    # A command that passes has no phase left to run, or gets as far as the discovery.
    said = kubeadm.stdout + kubeadm.stderr
    assert (kubeadm.returncode == 0 or "identity of the API Server" in said) == (named is None), said
    result = preflight(token=f"kubeadm join {server} {arguments}")
    assert result["reason"] == ("invalid_token" if named else "refused")
    assert (named or "") in result["findings"][0]["msg"]


def test_every_flag_of_kubeadm_is_known():
    words = execute(programs() / "kubeadm", "join", "--help").stdout.split("\nFlags:")[1].splitlines()
    flags = [line.split(", --")[0].split()[0] for line in words if line.lstrip().startswith("-")]
    assert len(flags) > 15
    for flag in set(flags) - {"-h"}:
        result = call("join_token_rewrite", token=f"kubeadm join a:1 {flag}=1", servers="b", mode="always")
        assert "no such flag" not in result.get("msg", ""), flag


def test_a_rewrite_refuses_a_damaged_join_and_warns_of_an_incomplete_one():
    options = {"servers": "lb", "mode": "always"}
    discovery = {"bootstrapToken": {"apiServerEndpoint": "a:1", "token": TOKEN[:-1], "caCertHashes": [PIN]}}
    configuration = json.dumps({"kind": "JoinConfiguration", "discovery": discovery})
    for token in (
        f"kubeadm join a:1 --token {TOKEN} .{HASH}",
        f"kubeadm join https://a:1 {SOUND}",
        configuration,
    ):
        fail("join_token_rewrite", "invalid_token", token=token, **options)
    result = succeed("join_token_rewrite", token="kubeadm join a:1 --token $TOKEN", **options)
    assert "no CA pin" in result["warnings"][0]


def test_one_pin_and_the_signature_vouch_for_both_cas_of_a_rotation(cluster):
    allow_discovery(cluster)
    token, new = create_token(cluster, "rotate"), pki.authority()
    both = pki.encoded(cluster.ca.pem + new.pem)
    document = pki.kubeconfig(cluster.url, new).replace(pki.encoded(new.pem), both)
    cluster.put(PUBLIC_CONFIG_MAPS, "cluster-info", data={"kubeconfig": document})
    eventually(lambda: cluster.signature("rotate"))
    arguments = [authority_of(cluster.url), "--token", token, "--discovery-token-ca-cert-hash", new.pin]
    command = " ".join(["kubeadm join", *arguments])
    assert_has(succeed("join_token_rewrite", token=command, timeout=60), verified=True, rewritten=False)
    assert_has(preflight(token=command), verified=True, failed=None)
    unsigned = fail("join_token_rewrite", "no_server", token=command.replace(SECRET, "f" * 16), timeout=60)
    assert reasons(unsigned["candidates"]) == ["wrong_ca"]


@pytest.fixture
def control_plane(cluster):
    """Return the command of a control plane's join, less its certificate key, and that key."""
    allow_discovery(cluster)
    rbac = f"{RBAC}/namespaces/kube-system"
    rule = {
        "apiGroups": [""],
        "resources": ["configmaps"],
        "resourceNames": ["kubeadm-config"],
        "verbs": ["get"],
    }
    cluster.put(f"{rbac}/roles", "joins", rules=[rule])
    joiners = [{"kind": "Group", "name": NODE_GROUP}]
    cluster.put(f"{rbac}/rolebindings", "joins", roleRef={"kind": "Role", "name": "joins"}, subjects=joiners)
    granted = succeed("join_credentials", data_dir=cluster.folder, role="control_plane")
    command = (
        f"kubeadm join {authority_of(cluster.url)} --token {granted['token']} --control-plane "
        f"--discovery-token-ca-cert-hash {cluster.ca.pin}"
    )
    eventually(lambda: cluster.signature(granted["token_id"]))
    eventually(
        lambda: (
            "certificate_key"
            in preflight(token=command, certificate_key=granted["certificate_key"])["passed"]
        )
    )
    return command, granted["certificate_key"]


def test_a_certificate_key_that_has_expired_or_was_replaced(cluster, control_plane):
    command, key = control_plane
    assert {"certificate_key", "control_plane_endpoint"} < set(
        preflight(token=f"{command} --certificate-key {key}")["passed"]
    )
    assert not_checked(preflight(token=command)) == ["certificate_key", "node_name"]
    expired = {"certificate_key_expired": "error"}
    assert findings(preflight(token=f"{command} --certificate-key {'0' * 64}")) == expired
    cluster.api("DELETE", f"{SYSTEM}/secrets/kubeadm-certs")
    result = preflight(token=f"{command} --certificate-key {key}")
    assert (findings(result), key in json.dumps(result)) == (expired, False)


def test_a_cluster_with_no_control_plane_endpoint_takes_only_workers(cluster, control_plane):
    command, _ = control_plane
    data = {"ClusterConfiguration": "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"}
    cluster.put(f"{SYSTEM}/configmaps", "kubeadm-config", data=data)
    assert findings(preflight(token=command)) == {"no_control_plane_endpoint": "error"}
    assert findings(preflight(token=command.replace("--control-plane", ""))) == {}
    assert "control_plane_endpoint" in not_checked(preflight(server=cluster.url, role="control_plane"))
