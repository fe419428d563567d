"""The paths of k0s, k3s and RKE2. The API servers are real; the join API and the supervisors are mocks."""

import base64
import gzip
import hashlib

import pytest
from support import pki
from support.discovery import NODES, SECRET, create_token, findings, not_checked, preflight
from support.program import assert_has, reasons
from support.servers import dead_url

OTHER_CA = pki.authority()
SERVER_PASSWORD = f"+a*b/c={SECRET}:x"
AGENT_PASSWORD = f"agent-{SECRET}"


def k0s_token(server, ca, user, token=f"abcdef.{SECRET}"):
    document = pki.kubeconfig(server, ca, {"token": token}, f"{user}-bootstrap")
    return base64.b64encode(gzip.compress(document.encode())).decode()


def join_api(servers):
    return servers.https(lambda request: (401 if request.path == "/v1beta1/ca" else 404, "Go away"))


def test_a_k0s_worker(cluster, guarded_url):
    token = k0s_token(guarded_url, cluster.ca, "kubelet", create_token(cluster, "worker"))
    result = preflight(token=token + "\n")
    assert_has(result, distribution="k0s", server=guarded_url, verified=True)
    assert (findings(result), not_checked(result)) == ({}, ["node_name"])


def test_a_k0s_worker_whose_token_was_revoked(cluster, guarded_url):
    result = preflight(token=k0s_token(guarded_url, cluster.ca, "kubelet"), timeout=2)
    assert findings(result) == {"token_unknown": "error"}


def test_a_k0s_controller_token_is_never_sent(servers, ca):
    server = join_api(servers)
    result = preflight(token=k0s_token(server, ca, "controller"), role="controller+worker", node_name="c2")
    assert (findings(result), not_checked(result)) == ({}, ["readiness", "token", "node_name"])
    assert result["verified"] is True
    assert not any(request.has_credential for request in server.requests)


def test_a_k0s_token_at_the_other_roles_port(servers, cluster, guarded_url):
    result = preflight(token=k0s_token(guarded_url, cluster.ca, "controller"))
    assert findings(result) == {"wrong_port": "error"}
    assert "9443" in result["msg"]
    server = join_api(servers)
    assert findings(preflight(token=k0s_token(server, servers.ca, "kubelet"))) == {"wrong_port": "error"}
    assert not any(request.has_credential for request in server.requests)


def test_a_k0s_token_of_the_other_role(servers, ca):
    result = preflight(token=k0s_token(join_api(servers), ca, "controller"), role="worker")
    assert findings(result) == {"wrong_role": "error"}
    assert all(role in result["msg"] for role in ("worker", "control_plane"))


def supervisor(servers, program="k3s", *, ready=True, **details):
    """Agents have a password of their own, and the servers' has no right to the readiness page."""

    def basic(user, password):
        return "Basic " + pki.encoded(f"{user}:{password}")

    def answer(request):
        if request.path == "/cacerts":
            return 200, servers.ca.pem
        assert request.path == f"/v1-{program}/readyz"
        admitted = 200 if ready else 503
        statuses = {
            basic("node", AGENT_PASSWORD): admitted,
            f"Bearer abcdef.{SECRET}": admitted,
            basic("server", SERVER_PASSWORD): 403,
        }
        return statuses.get(request.headers["authorization"], 401), ""

    return servers.https(answer, **details)


def ca_hash(ca):
    return hashlib.sha256(ca.pem.encode()).hexdigest()


@pytest.mark.parametrize(
    ("credential", "role", "found"),
    [
        (f"node:{AGENT_PASSWORD}", "agent", None),
        (f"server:{SERVER_PASSWORD}", "server", None),
        (f"abcdef.{SECRET}", "agent", None),
        (f"server:{SERVER_PASSWORD}", None, None),
        (f"node:stale-{SECRET}", "agent", "token_unknown"),
        (f"server:stale-{SECRET}", "server", "token_unknown"),
        (f"server:{SERVER_PASSWORD}", "agent", "token_unknown"),
        (f"server:{AGENT_PASSWORD}", "server", "wrong_role"),
        (f"abcdef.{SECRET}", "server", "wrong_role"),
    ],
    ids=range(9),
)
def test_a_supervisor_judges_the_token(servers, ca, credential, role, found):
    result = preflight(server=supervisor(servers), token=f"K10{ca_hash(ca)}::{credential}\n", role=role)
    assert findings(result) == ({found: "error"} if found else {})
    assert ("token" in result["passed"]) == (found is None)
    assert_has(result, distribution="k3s", verified=True)


def test_a_supervisor_that_is_not_ready(servers, ca):
    result = preflight(
        server=supervisor(servers, ready=False), token=f"K10{ca_hash(ca)}::node:{AGENT_PASSWORD}"
    )
    assert findings(result) == {"not_ready": "error"}


def test_a_hash_of_another_cluster_shows_both_and_sends_no_secret(servers, ca):
    server = supervisor(servers)
    result = preflight(server=server, token=f"K10{ca_hash(OTHER_CA)}::node:{AGENT_PASSWORD}")
    assert findings(result) == {"wrong_ca": "error"}
    assert ca_hash(ca) in result["msg"]
    assert ca_hash(OTHER_CA) in result["msg"]
    assert not any(request.has_credential for request in server.requests)


def test_a_bare_password_is_sent_only_with_a_ca(servers, ca):
    server = supervisor(servers)
    options = {"distribution": "k3s", "server": server, "token": AGENT_PASSWORD}
    assert not_checked(preflight(**options)) == ["ca", "readiness", "token", "node_name"]
    assert not any(request.has_credential for request in server.requests)
    assert not_checked(preflight(**options, ca_cert_hash=ca.pin)) == ["node_name"]


@pytest.mark.parametrize(("role", "severity"), [("agent", "warning"), ("server", "error")])
def test_only_an_agent_can_use_an_address_that_the_certificate_lacks(servers, ca, role, severity):
    server = supervisor(servers, host="127.0.0.4")
    result = preflight(server=server, token=f"K10{ca_hash(ca)}::server:{AGENT_PASSWORD}", role=role)
    assert findings(result) == {"wrong_name": severity}


def test_rke2_joins_on_9345_by_default(servers, ca):
    supervisor(servers, "rke2", port=9345)
    token = f"K10{ca_hash(ca)}::node:{AGENT_PASSWORD}"
    result = preflight(distribution="rke2", server="127.0.0.1", token=token)
    assert (result["server"], not_checked(result)) == ("https://127.0.0.1:9345", ["node_name"])


def test_the_path_through_the_first_usable_server_is_walked(servers, ca):
    others = [servers.broken("not_ready"), servers.foreign((401, "")), servers.https(), join_api(servers)]
    token = k0s_token(dead_url(), ca, "controller")
    result = preflight(token=token, servers=others[:2] + others[3:])
    assert_has(result, server=others[3].url, verified=True)
    assert reasons(result["candidates"]) == ["refused", "not_ready", "wrong_ca", None]
    assert findings(result) == {}

    result = preflight(distribution="k3s", server=others[2], servers=others[0], ca_cert=ca.pem)
    assert findings(result) == {"no_server": "error"}
    assert reasons(result["candidates"]) == ["wrong_port", "not_ready"]


def test_rke2_given_the_api_servers_port(cluster, guarded_url):
    options = {"distribution": "rke2", "token": f"K10{ca_hash(cluster.ca)}::node:{AGENT_PASSWORD}"}
    for server, found in [
        (cluster.url, {"wrong_port": "error"}),
        (guarded_url, {"wrong_port": "error"}),
        ("127.0.0.9:6443", {"refused": "error", "wrong_port": "warning"}),
    ]:
        result = preflight(server=server, **options)
        assert findings(result) == found
        assert "9345" in result["findings"][len(found) - 1]["hint"]


def test_rke2_asks_the_kubeconfigs_own_server_for_the_node(servers, cluster):
    cluster.put(NODES, "taken", status={"conditions": [{"type": "Ready", "status": "True"}]})
    servers.ca = cluster.ca
    server = supervisor(servers, "rke2")
    result = preflight(distribution="rke2", server=server, kubeconfig=cluster.kubeconfig, node_name="taken")
    assert findings(result) == {"name_taken": "error"}
    assert not any(request.has_credential for request in server.requests)


# github.com/k3s-io/k3s/pull/8982, and the release note there.
@pytest.mark.parametrize(
    ("role", "allowing", "is_proxied"),
    [
        ("agent", {}, False),
        ("agent", {"K3S_AGENT_HTTP_PROXY_ALLOWED": "false"}, False),
        ("agent", {"RKE2_AGENT_HTTP_PROXY_ALLOWED": "true"}, False),
        ("agent", {"K3S_AGENT_HTTP_PROXY_ALLOWED": "true"}, True),
        ("server", {}, True),
    ],
)
def test_an_agent_uses_the_proxy_only_if_it_is_allowed_to(role, allowing, is_proxied):
    env = {"HTTPS_PROXY": "http://proxy.kubejoin.invalid:3128"} | allowing
    result = preflight(env, distribution="k3s", role=role, server="198.51.100.11", timeout=2)
    assert ("proxied" in findings(result)) == is_proxied


# rke2-docs: docs/install/requirements.md.
@pytest.mark.parametrize("role", ["agent", "server"])
def test_a_node_of_rke2_needs_the_api_port_too(servers, ca, role):
    first, second = (f"127.0.93.{number + 2 * (role == 'agent')}" for number in (1, 2))
    supervisor(servers, "rke2", host=first, port=9345, identity=ca.issue_server([first]))
    options = {"distribution": "rke2", "role": role, "server": first, "servers": second, "ca_cert": ca.pem}
    result = preflight(**options)
    assert findings(result) == {"port_closed": "error"}
    assert f"{first}:6443" in result["msg"]
    servers.https((401, ""), host=second, port=6443)
    assert findings(preflight(**options)) == {"port_closed": "warning"}
    servers.https((401, ""), host=first, port=6443)
    assert findings(preflight(**options)) == {}
