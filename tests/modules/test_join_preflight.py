"""kubeadm's path, against a real API server and token signer wherever the fault can be staged there."""

import json
import time
from email.utils import formatdate

import pytest
from support import pki
from support.cluster import eventually, programs
from support.discovery import (
    NO_PROXY,
    NODES,
    SECRET,
    allow_discovery,
    create_token,
    findings,
    not_checked,
    preflight,
)
from support.program import ROOT, assert_has, execute, fail
from support.servers import FAILED_CHECKS, NOT_READY, authority_of, dead_url

OTHER_CA = pki.authority()
UNKNOWN_TOKEN = f"zzzzzz.{SECRET}"
ALL_CHECKS = [
    *("input", "connection", "port", "ca", "certificate", "readiness"),
    *("cluster_info", "token", "second_hop", "node_name", "clock", "proxy"),
]


@pytest.fixture(scope="module")
def token(cluster):
    allow_discovery(cluster)
    return create_token(cluster, "signed")


@pytest.fixture
def join(cluster, token):
    """The options of a sound join."""
    record(cluster, cluster.url)
    return {"server": cluster.url, "token": token, "ca_cert_hash": cluster.ca.pin, "node_name": "newcomer"}


def record(cluster, url):
    cluster.record_endpoint(url)
    eventually(lambda: cluster.signature("signed"))


def test_a_sound_join_passes_every_check_and_changes_nothing(cluster, join):
    def versions():
        kinds = ("secrets", "configmaps", "nodes")
        items = [item for kind in kinds for item in cluster.api("GET", f"/api/v1/{kind}")["items"]]
        return [item["metadata"]["resourceVersion"] for item in items]

    before = versions()
    assert_has(preflight(**join), findings=[], passed=ALL_CHECKS, verified=True, distribution="kubeadm")
    assert versions() == before


@pytest.mark.parametrize("form", ["command", "configuration", "bare with CRLF"])
def test_the_token_comes_in_any_form(cluster, join, form):
    address, token, pin = authority_of(cluster.url), join["token"], cluster.ca.pin
    discovery = {"bootstrapToken": {"apiServerEndpoint": address, "token": token, "caCertHashes": [pin]}}
    options = {
        "command": {
            "token": f"kubeadm join {address} --token={token} \\\n\t--discovery-token-ca-cert-hash {pin}"
        },
        "configuration": {"token": json.dumps({"kind": "JoinConfiguration", "discovery": discovery})},
        "bare with CRLF": {**join, "token": f" {token}\r\n"},
    }[form]
    assert preflight(**options | {"node_name": "newcomer"})["passed"] == ALL_CHECKS


def test_what_is_not_given_is_listed_as_not_checked(cluster, join):
    result = preflight(server=cluster.url)
    assert findings(result) == {}
    assert not_checked(result) == ["ca", "token", "node_name"]
    assert result["verified"] is False


def test_all_findings_come_at_once(cluster, join):
    cluster.put(NODES, "taken", status={"conditions": [{"type": "Ready", "status": "True"}]})
    record(cluster, "https://198.51.100.100:6443")
    options = {"token": "signed.ffffffffffffffff", "node_name": "Taken", "kubeconfig": cluster.kubeconfig}
    result = preflight(**join | options, env={"https_proxy": "proxy.example.com:3128"})
    assert findings(result) == {
        "token_bad_signature": "error",
        "cluster_info_unreachable": "error",
        "name_taken": "error",
        "proxied": "warning",
    }


@pytest.mark.parametrize(("discovery", "severity"), [("token", "error"), ("file", "warning")])
def test_cluster_info_names_a_dead_server(cluster, join, discovery, severity):
    record(cluster, dead := dead_url())
    result = preflight(**join, discovery=discovery)
    assert findings(result) == {"cluster_info_unreachable": severity}
    assert dead in result["findings"][0]["msg"]


def test_a_real_kubeadm_does_go_on_to_that_dead_server(cluster, join, tmp_path):
    record(cluster, dead := dead_url())
    discovery = {
        "apiServerEndpoint": authority_of(cluster.url),
        "token": join["token"],
        "caCertHashes": [cluster.ca.pin],
    }
    configuration = {
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "JoinConfiguration",
        "discovery": {"bootstrapToken": discovery},
        "nodeRegistration": {"criSocket": f"unix://{tmp_path}/none", "ignorePreflightErrors": ["all"]},
        "timeouts": {"kubernetesAPICall": "1s"},
    }
    (path := tmp_path / "join.yaml").write_text(json.dumps(configuration))
    assert findings(preflight(token=path.read_text())) == {"cluster_info_unreachable": "error"}
    kubeadm = execute(programs() / "kubeadm", "join", "phase", "preflight", "--config", path, env=NO_PROXY)
    assert kubeadm.returncode == 1
    assert f"{dead}/api/v1/namespaces/kube-system/configmaps/kubeadm-config" in kubeadm.stderr


def test_a_silent_second_hop_leaves_time_for_the_other_checks(cluster, join, servers):
    record(cluster, servers.broken("timeout"))
    result = preflight(**join, discovery="file")
    assert_has(result["findings"][0], reason="cluster_info_unreachable", cause="timeout")
    assert {"token", "node_name"} < set(result["passed"])


@pytest.mark.parametrize(("discovery", "severity"), [("token", "error"), ("file", "warning")])
def test_anonymous_access_is_off(cluster, join, guarded_url, discovery, severity):
    result = preflight(**join | {"server": guarded_url}, ca_cert=cluster.ca.pem, discovery=discovery)
    assert findings(result) == {"anonymous_denied": severity}
    assert {"readiness", "token", "node_name"} < set(result["passed"])


def test_a_discovery_file_needs_no_other_option(cluster, join, guarded_url, tmp_path):
    document = pki.kubeconfig(guarded_url, cluster.ca, {"token": join["token"]})
    (tmp_path / "discovery").write_text(document)
    for options in ({"token": document}, {"kubeconfig": tmp_path / "discovery", "discovery": "file"}):
        result = preflight(**options, node_name="newcomer")
        assert findings(result) == {"anonymous_denied": "warning"}
        assert {"ca", "readiness", "node_name"} < set(result["passed"])


@pytest.mark.parametrize("discovery", ["token", "file"])
def test_an_expired_token(cluster, join, discovery):
    expired = create_token(cluster, "lapsed", expiration="2020-01-01T00:00:00Z")
    result = preflight(**join | {"token": expired}, discovery=discovery, timeout=2)
    assert findings(result) == {"token_unknown": "error"}
    assert "expired" in result["msg"]


def test_a_signature_that_comes_late_is_waited_for(cluster, join, servers):
    """The mock hides the real signature from the first request."""
    signed = cluster.api("GET", "/api/v1/namespaces/kube-public/configmaps/cluster-info")
    unsigned = [{"data": {"kubeconfig": signed["data"]["kubeconfig"]}}]

    def answer(request):
        if "cluster-info" not in request.path:
            return 200, "ok"
        return 200, json.dumps(unsigned.pop() if unsigned else signed)

    result = preflight(**join | {"server": servers.https(answer, identity=cluster.ca.issue_server())})
    assert (unsigned, findings(result)) == ([], {})
    assert "token" in result["passed"]


def test_a_token_that_is_never_signed_serves_only_file_discovery(cluster, join):
    join["token"] = create_token(cluster, "nosign", **{"usage-bootstrap-signing": "false"})
    assert "token" in preflight(**join, discovery="file")["passed"]
    result = preflight(**join, timeout=2)
    assert findings(result) == {"token_unknown": "error"}
    assert "kube-controller-manager" in result["hint"]


@pytest.mark.parametrize(("status", "severity"), [("True", "error"), ("Unknown", "warning")])
def test_the_token_is_enough_to_find_a_taken_name(cluster, join, status, severity):
    cluster.put(NODES, "taken", status={"conditions": [{"type": "Ready", "status": status}]})
    assert findings(preflight(**join | {"node_name": "taken"})) == {"name_taken": severity}


def test_a_credential_that_may_not_read_nodes_proves_no_name_free(cluster, join):
    join["token"] = create_token(cluster, "nobody", **{"auth-extra-groups": "system:bootstrappers:none"})
    assert not_checked(preflight(**join, discovery="file")) == ["node_name"]


def test_a_kubeconfig_asks_for_the_node_while_the_server_is_dead(cluster, join):
    cluster.put(NODES, "taken", status={"conditions": [{"type": "Ready", "status": "True"}]})
    result = preflight(server=dead_url(), kubeconfig=cluster.kubeconfig, node_name="taken")
    assert findings(result) == {"refused": "error", "name_taken": "error"}


def test_the_address_is_not_among_the_certificates_names(cluster, join):
    result = preflight(**join | {"server": cluster.url.replace("127.0.0.2", "127.0.0.4")})
    assert findings(result) == {"wrong_name": "error"}
    assert result["names"] == list(pki.LOOPBACK_NAMES)


@pytest.mark.parametrize(
    "anchor", [{"ca_cert_hash": OTHER_CA.pin}, {"ca_cert_hash": "", "ca_cert": OTHER_CA.pem}]
)
def test_another_clusters_ca(cluster, join, anchor):
    result = preflight(**join | anchor)
    assert findings(result) == {"wrong_ca": "error"}
    assert cluster.ca.pin in result["msg"]
    assert OTHER_CA.pin in result["msg"]


def test_etcd_is_down(cluster, join):
    with cluster.without_etcd():
        result = preflight(**join)
    assert findings(result) == {"not_ready": "error"}
    assert any(name.startswith("etcd") for name in result["failed_checks"])


def mock_api(servers, offered, *, identity=None, headers=()):
    """An API server whose cluster-info names itself and offers these CAs."""

    def answer(request):
        bundle = pki.encoded("".join(ca.pem for ca in offered))
        cluster = {"server": server.url, "certificate-authority-data": bundle}
        document = json.dumps({"clusters": [{"name": "", "cluster": cluster}]})
        body = json.dumps({"data": {"kubeconfig": document}}) if "cluster-info" in request.path else "ok"
        return 200, body, headers

    server = servers.https(answer, identity=identity)
    return server


@pytest.mark.parametrize(
    "case", ["no CA", "another CA", "a copied CA", "a CA beside the pinned one", "wrong name"]
)
def test_no_credential_reaches_an_unverified_server(servers, ca, tmp_path, case):
    stranger = OTHER_CA.issue_server()
    offered, identity, anchor = {
        "no CA": ([ca], None, ""),
        "another CA": ([OTHER_CA], stranger, ca.pin),
        "a copied CA": ([ca], stranger, ca.pin),
        "a CA beside the pinned one": ([ca, OTHER_CA], stranger, ca.pin),
        "wrong name": ([ca], ca.issue_server(["api.example.com"]), ca.pin),
    }[case]
    server = mock_api(servers, offered, identity=identity)
    (tmp_path / "config").write_text(pki.kubeconfig(server, None, {"token": SECRET}))
    options = {"token": UNKNOWN_TOKEN, "kubeconfig": tmp_path / "config", "node_name": "newcomer"}
    result = preflight(server=server, ca_cert_hash=anchor, discovery="file", **options)
    assert server.requests
    assert not any(request.has_credential for request in server.requests)
    assert "token" not in result["passed"]
    assert result["verified"] is False


@pytest.mark.parametrize("reason", ["dns", "refused", "closed", "not_tls", "timeout"])
def test_no_answer_names_its_stage_and_passes_nothing_else(servers, ca, reason):
    options = {"token": UNKNOWN_TOKEN, "ca_cert": ca.pem, "timeout": 1 if reason == "timeout" else 60}
    result = preflight(server=servers.broken(reason), **options)
    assert findings(result) == {reason: "error"}
    assert result["passed"] == ["input", "proxy"]


@pytest.mark.parametrize("reason", ["wrong_ca", "wrong_name", "cert_expired", "cert_not_yet_valid"])
def test_a_bad_certificate_does_not_hide_a_server_that_is_not_ready(servers, ca, reason):
    result = preflight(server=servers.broken(reason, NOT_READY), ca_cert=ca.pem)
    assert findings(result) == {reason: "error", "not_ready": "error"}
    assert result["findings"][1]["failed_checks"] == FAILED_CHECKS


def test_a_web_server_is_the_wrong_port(servers):
    assert findings(preflight(server=servers.https((404, "")))) == {"wrong_port": "error"}


def test_a_host_that_is_an_hour_behind(servers, ca, monkeypatch):
    """To such a host, the server's Date is an hour ahead and its new certificate is not valid yet."""
    later = formatdate(time.time() + 3600, usegmt=True)
    monkeypatch.setattr("http.server.BaseHTTPRequestHandler.date_time_string", lambda _: later)
    server = mock_api(servers, [ca], identity=ca.issue_server(days=(1 / 24, 1)))
    result = preflight(server=server, ca_cert_hash=ca.pin)
    assert findings(result) == {"cert_not_yet_valid": "error", "clock_skew": "warning"}
    assert result["findings"][1]["offset"] == pytest.approx(-3600, abs=120)
    assert "behind" in result["warnings"][0]


def test_a_proxy_is_reported_and_neither_used_nor_given_away(servers):
    proxy = servers.tcp(lambda *_: None)
    env = {"https_proxy": f"http://user:{SECRET}@{authority_of(proxy)}", "no_proxy": ""}
    result = preflight(server="198.51.100.11", env=env)
    assert findings(result) == {"refused": "error", "proxied": "warning"}
    assert proxy.connections == 0
    assert "proxy" in preflight(server="198.51.100.11", env=env | {"no_proxy": "198.51.100.0/24"})["passed"]


def test_the_proxy_cases_are_what_a_real_kubernetes_client_does(servers):
    def is_proxied(case):
        proxy = servers.tcp(lambda _, connection: connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n"))
        env = NO_PROXY | {"https_proxy": authority_of(proxy), "no_proxy": case["no_proxy"]}
        client = [programs() / "kubectl", "--kubeconfig=/dev/null", "--token=none"]
        execute(*client, f"--server=https://{case['server']}", "get", "--raw=/readyz", env=env)
        return proxy.connections > 0

    cases = json.loads((ROOT / "tests/cases/proxy.json").read_text())
    assert [case for case in cases if is_proxied(case) != case["proxied"]] == []


def test_a_used_token_file_is_not_called_corrupt():
    assert "its token was used" in preflight(token="# used by k0sctl\n")["msg"]


@pytest.mark.parametrize("text", ["abcdef.too-short", "# used by k0sctl\n", "H4sIAAAA"])
def test_a_bad_token_is_one_finding_among_the_others(text):
    assert findings(preflight(server=dead_url(), token=text)) == {
        "invalid_token": "error",
        "refused": "error",
    }
    assert findings(preflight(token=text)) == {"invalid_token": "error"}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({}, "`server`"),
        ({"server": "0.0.0.0"}, "wildcard"),
        ({"server": "127.0.0.1", "node_name": "a/../b"}, "`node_name`"),
        ({"server": "127.0.0.1", "discovery": "dns"}, "`discovery`"),
        ({"kubeconfig": "/no/such/file"}, "`kubeconfig`"),
    ],
)
def test_bad_input(options, named):
    assert named in fail("join_preflight", "invalid_argument", **options)["msg"]
