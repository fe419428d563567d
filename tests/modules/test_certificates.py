"""Which certificates pass, held against a real kubectl, and what is said of those that do not."""

import contextlib
import json
from dataclasses import replace

import pytest
from support import pki
from support.cluster import Etcd, programs, static_pod
from support.discovery import NO_PROXY, preflight
from support.program import assert_has, call, execute, fail, succeed
from support.servers import dead_url
from support.supervisor import SERVER_PASSWORD

P521 = {"algorithm": "p521", "digest": "SHA512"}
PAST = (-9, -5)


def through(root, intermediate=None, **leaf):
    """Return the bundle and the server's identity of a CA with an intermediate."""
    between = pki.authority("issuing", issuer=root, **intermediate or {})
    return [root], replace(between.issue_server(**leaf), chain=(between,))


def direct(root, **leaf):
    return [root], root.issue_server(**leaf)


def renewed():
    old = pki.authority(days=PAST)
    return [old, pki.authority(key=old.key)], old.issue_server()


def itself():
    server = pki.authority().issue_server()
    return [server], server


def forged():
    return [pki.authority(**P521)], pki.authority(**P521).issue_server(digest="SHA512")


# Each has the reason that it earns, and what the message names.
CHAINS = {
    "P-521 CA": (lambda: direct(pki.authority(**P521)), None, ""),
    "P-521 CA with SHA-384": (lambda: direct(pki.authority(**P521), digest="SHA384"), None, ""),
    "P-521 throughout": (lambda: through(pki.authority(**P521), P521, **P521), None, ""),
    "P-256 with SHA-512": (lambda: direct(pki.authority(), digest="SHA512"), None, ""),
    "P-384 with SHA-512": (lambda: direct(pki.authority(algorithm="p384"), digest="SHA512"), None, ""),
    "RSA with SHA-512": (lambda: direct(pki.authority(algorithm="rsa"), digest="SHA512"), None, ""),
    "an old RSA CA": (lambda: direct(pki.authority(algorithm="rsa1024")), None, ""),
    "a renewed CA beside its former self": (renewed, None, ""),
    "the server's own certificate as the CA": (itself, None, ""),
    "another P-521 CA": (forged, "wrong_ca", "CN=kubernetes"),
    "an expired CA": (
        lambda: direct(pki.authority(days=PAST)),
        "cert_expired",
        "CA certificate CN=kubernetes",
    ),
    "a CA of tomorrow": (lambda: direct(pki.authority(days=(1, 2))), "cert_not_yet_valid", "CA certificate"),
    "an expired CA over an intermediate": (
        lambda: through(pki.authority(days=PAST)),
        "cert_expired",
        "CN=kubernetes",
    ),
    "an expired intermediate": (
        lambda: through(pki.authority(), {"days": PAST}),
        "cert_expired",
        "intermediate certificate CN=issuing",
    ),
}


def kubectl(path):
    return execute(programs() / "kubectl", f"--kubeconfig={path}", "get", "--raw=/readyz", env=NO_PROXY)


def kubeconfig(folder, server, bundle, user=None):
    (folder / "ca.crt").write_text("".join(ca.pem for ca in bundle))
    (folder / "config").write_text(pki.kubeconfig(server, folder / "ca.crt", user or {"token": "any"}))
    return folder / "config"


def verdict(path):
    """Return the one candidate of a module that asks once."""
    return call("kubeconfig_server", path=path, servers=dead_url(), timeout=60)["candidates"][0]


@pytest.mark.parametrize("case", CHAINS)
def test_a_chain_is_judged_as_kubectl_judges_it(servers, tmp_path, case):
    make, reason, named = CHAINS[case]
    bundle, identity = make()
    path = kubeconfig(tmp_path, servers.https(identity=identity), bundle)
    assert (kubectl(path).returncode == 0) == (reason is None)
    seen = verdict(path)
    assert (seen.get("reason"), named in seen.get("msg", "")) == (reason, True), seen


def test_an_expired_ca_verifies_nothing_and_its_own_date_is_given(servers):
    ca = pki.authority(days=PAST)
    result = preflight(server=servers.https(identity=ca.issue_server()), ca_cert=ca.pem)
    assert_has(result, reason="cert_expired", verified=False)
    end = ca.certificate.not_valid_after_utc
    assert f"{end:%b} {end.day:2} {end:%H:%M:%S %Y}" in result["msg"]
    assert "renew the CA" in result["hint"]


@pytest.mark.parametrize("tls12", [False, True])
def test_p521_serves_and_signs_in(servers, tmp_path, tls12):
    ca = pki.authority(**P521)
    server = servers.https(identity=ca.issue_server(**P521), client_ca=ca, tls12=tls12)
    path = kubeconfig(tmp_path, server, [ca], pki.embedded(ca.issue("admin", **P521)))
    assert succeed("wait_apiserver", kubeconfig=path)["verified"]
    assert server.requests[0].certificate


def test_a_p521_key_of_another_certificate_is_named(tmp_path, ca):
    user = pki.embedded(replace(ca.issue("admin", **P521), key=ca.issue("other", **P521).key))
    result = fail(
        "wait_apiserver", "invalid_argument", kubeconfig=kubeconfig(tmp_path, dead_url(), [ca], user)
    )
    assert "does not belong" in result["msg"]


def test_a_real_api_server_takes_a_kubelet_with_a_p521_key(cluster, tmp_path):
    cluster.put("/api/v1/nodes", "p521")
    user = pki.embedded(cluster.ca.issue("system:node:p521", group="system:nodes", **P521))
    path = kubeconfig(tmp_path, cluster.url, [cluster.ca], user)
    assert kubectl(path).returncode == 0
    assert succeed("kube_node_info", kubeconfig=path, timeout=60)["state"] == "member"


def test_a_real_etcd_with_p521_throughout(tmp_path):
    with contextlib.ExitStack() as stack:
        member = Etcd(stack, tmp_path, size=1, **P521).members["master-1"]
        (tmp_path / "manifests").mkdir()
        (tmp_path / "manifests/etcd.yaml").write_text(static_pod("etcd", member.flags))
        members = succeed("kube_etcd_member", data_dir=tmp_path, timeout=60)["members"]
    assert [(member["name"], member["healthy"]) for member in members] == [("master-1", True)]


def test_a_k3s_token_names_the_root_of_a_p521_chain(servers):
    root = pki.authority("root", **P521)
    between = pki.authority("server-ca", issuer=root, **P521)
    server = servers.https((200, between.pem + root.pem), identity=between.issue_server(digest="SHA512"))
    token = f"K10{root.certificate.fingerprint(pki.hashes.SHA256()).hex()}::server:{SERVER_PASSWORD}"
    assert_has(succeed("join_token_rewrite", token=token, server=server, timeout=60), verified=True)


def test_a_balancer_that_ends_tls_is_told_from_another_cluster(servers, ca, tmp_path):
    balancer = servers.https(identity=pki.authority("Example Edge CA").issue_server())
    walked = preflight(server=balancer, ca_cert=ca.pem)
    chosen = fail(
        "kubeconfig_server", "no_server", path=kubeconfig(tmp_path, balancer, [ca]), servers=dead_url()
    )
    for result in (walked, chosen):
        assert "wrong_ca" in json.dumps(result)
        assert "CN=Example Edge CA" in result["msg"]
        assert "balancer" in result["hint"]
        assert "another cluster" not in result["hint"]
    assert "another cluster" in preflight(server=servers.foreign(), ca_cert=ca.pem)["hint"]
