import base64
import gzip
import json

import pytest
import yaml
from support import pki
from support.cluster import eventually
from support.program import CHECK, DIFF, ROOT, assert_has, call, fail, reasons, snapshot, succeed
from support.servers import NOT_READY, PROMPT_REASONS, authority_of, dead_url

MODULE = "join_token_rewrite"
K0S_CASES = json.loads((ROOT / "tests/cases/tokens.json").read_text())["k0s"]
SECRET = "0123456789abcdef"
TOKEN = f"abcdef.{SECRET}"
OLD = "198.51.100.100:8443"
CA = pki.authority()


def pack(document):
    return base64.b64encode(gzip.compress(document.encode(), mtime=0)).decode()


def unpack(token):
    return gzip.decompress(base64.b64decode(token, validate=True)).decode()


def k0s_token(server, ca, user):
    return pack(pki.kubeconfig(server, ca, {"token": TOKEN}, f"{user}-bootstrap"))


def command(address, ca):
    return f"kubeadm join {address} --token {TOKEN} \\\n\t--discovery-token-ca-cert-hash {ca.pin}"


def configuration(address, ca, version="v1beta4"):
    return f"""\
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
---
apiVersion: kubeadm.k8s.io/{version}
kind: JoinConfiguration
discovery:
  bootstrapToken:
    apiServerEndpoint: "{address}"  # the VIP
    token: {TOKEN}
    caCertHashes: [{ca.pin}]"""


def discovery_file(address, ca):
    return pki.kubeconfig(f"https://{address}", ca, {"token": TOKEN}).strip()


def cluster_info(server, ca):
    """An answer that serves for cluster-info and for the health checks alike."""
    return 200, json.dumps({"data": {"kubeconfig": pki.kubeconfig(server, ca)}})


def api_server(servers, second_hop=None):
    """A server whose cluster-info names `second_hop`, or else itself."""
    server = servers.https(lambda _: cluster_info(second_hop or server, servers.ca))
    return server


KUBEADM_FORMS = {
    "command": (command(OLD, CA), "worker", False),
    "control-plane command": (f"{command(OLD, CA)} --control-plane", "control_plane", False),
    "address last": (f"sudo /usr/bin/kubeadm join --token {TOKEN} --v=5 {OLD}", "worker", False),
    "v1beta3": (configuration(OLD, CA, "v1beta3"), "worker", False),
    "v1beta4": (configuration(OLD, CA), "worker", False),
    "control-plane v1beta4": (f"{configuration(OLD, CA)}\ncontrolPlane: {{}}", "control_plane", False),
    "discovery file": (discovery_file(OLD, CA), None, True),
}


@pytest.mark.parametrize("case", K0S_CASES, ids=lambda case: case["name"])
@pytest.mark.parametrize(
    ("given", "expected"),
    [("203.0.113.5", "203.0.113.5:{}"), ("2001:db8::5", "[2001:db8::5]:{}"), ("https://lb:7443/", "lb:7443")],
)
def test_k0s(case, given, expected):
    server = "https://" + expected.format(case["port"] or 443)
    is_worker = case["role"] == "worker"
    result = succeed(MODULE, token=case["token"], servers=given, mode="always", role=case["role"])
    assert unpack(result["token"]) == case["kubeconfig"].replace(case["server"], server)
    assert_has(result, server=server, original_server=case["server"], rewritten=True, changed=False)
    assert_has(result, distribution="k0s", role="worker" if is_worker else "control_plane")
    assert result["pins_kubelet"] is is_worker


@pytest.mark.parametrize("case", K0S_CASES, ids=lambda case: case["name"])
def test_k0s_token_that_needs_no_change(case):
    result = succeed(MODULE, token=f" {case['token']}\r\n", servers=case["server"], mode="always")
    assert_has(result, token=case["token"], rewritten=False, pins_kubelet=False)


@pytest.mark.parametrize("form", KUBEADM_FORMS)
@pytest.mark.parametrize(
    ("given", "new"), [("master", "master:8443"), ("[2001:db8::5]:1", "[2001:db8::5]:1")]
)
def test_kubeadm(form, given, new):
    text, role, pins_kubelet = KUBEADM_FORMS[form]
    result = succeed(MODULE, token=f"{text}\n", servers=[given], mode="always")
    assert_has(result, token=text.replace(OLD, new), distribution="kubeadm", role=role)
    assert_has(result, server=f"https://{new}", original_server=f"https://{OLD}", pins_kubelet=pins_kubelet)


def test_a_plain_yaml_value_is_quoted_for_ipv6():
    text = configuration(OLD, CA).replace(f'"{OLD}"', OLD)
    result = succeed(MODULE, token=text, servers="2001:db8::5", mode="always")
    assert result["token"].replace("'", '"') == configuration("[2001:db8::5]:8443", CA)


def test_a_json_token_that_ansible_has_parsed():
    parsed = yaml.safe_load(discovery_file(OLD, CA))
    result = succeed(MODULE, token=parsed, servers="master", mode="always")
    assert json.loads(result["token"]) == yaml.safe_load(discovery_file("master:8443", CA))


@pytest.mark.parametrize("form", [*KUBEADM_FORMS, "k0s"])
def test_path(tmp_path, form):
    is_k0s = form == "k0s"
    text = k0s_token(f"https://{OLD}", CA, "kubelet") if is_k0s else KUBEADM_FORMS[form][0]
    path = tmp_path / "token"
    path.write_text(f"{text}\n")
    path.chmod(0o640)
    options = {"path": path, "servers": "203.0.113.5", "mode": "always", **DIFF}
    before = snapshot(tmp_path)
    predicted = succeed(MODULE, **options, **CHECK)
    assert snapshot(tmp_path) == before

    result = succeed(MODULE, **options)
    assert result == predicted
    assert result["changed"]
    assert (path.read_text(), path.stat().st_mode & 0o777) == (f"{result['token']}\n", 0o640)
    [diff] = result["diff"]
    assert_has(diff, before=f"server: https://{OLD}\n", after="server: https://203.0.113.5:8443\n")

    after = snapshot(tmp_path)
    assert not succeed(MODULE, **options)["changed"]
    assert snapshot(tmp_path) == after
    assert list(after) == [path]


def test_always_dials_nothing(servers, ca):
    old, new = servers.https(), servers.https()
    result = succeed(MODULE, token=k0s_token(old, ca, "kubelet"), servers=new, mode="always")
    assert (result["server"], old.connections, new.connections) == (new.url, 0, 0)


MAKERS = {
    "command": command,
    "configuration": configuration,
    "discovery file": discovery_file,
    "k0s worker": lambda address, ca: k0s_token(f"https://{address}", ca, "kubelet"),
    "k0s controller": lambda address, ca: k0s_token(f"https://{address}", ca, "controller"),
}


@pytest.mark.parametrize("form", MAKERS)
def test_a_working_original_stays(servers, ca, form):
    token = MAKERS[form](authority_of(api_server(servers)), ca)
    result = succeed(MODULE, token=token, servers=api_server(servers), timeout=60)
    assert_has(result, token=token, rewritten=False, pins_kubelet=False, verified=True, warnings=None)


@pytest.mark.parametrize("form", MAKERS)
def test_falls_back_within_the_cluster(servers, ca, form):
    foreign = servers.foreign(cluster_info(OLD, CA))
    dead, live = dead_url(), api_server(servers)
    result = succeed(MODULE, token=MAKERS[form](authority_of(dead), ca), servers=[foreign, live], timeout=60)
    assert_has(result, server=live.url, original_server=dead, rewritten=True, warnings=None)
    assert reasons(result["candidates"]) == ["refused", "wrong_ca", None]
    assert not any(request.has_credential for request in foreign.requests)


@pytest.mark.parametrize("form", MAKERS)
def test_each_fallback_has_its_own_error(servers, ca, form):
    urls = [servers.broken(reason, cluster_info(OLD, ca)) for reason in PROMPT_REASONS]
    token = MAKERS[form](authority_of(urls[0]), ca)
    result = fail(MODULE, "no_server", token=token, servers=urls[1:], timeout=60)
    assert [candidate["url"] for candidate in result["candidates"]] == urls
    assert reasons(result["candidates"]) == PROMPT_REASONS
    assert SECRET not in json.dumps(result)


@pytest.mark.parametrize("status", [401, 404])
def test_the_k0s_join_api_never_gets_the_token(servers, ca, status):
    sick, live = servers.https(NOT_READY), servers.https((status, ""))
    result = succeed(MODULE, token=k0s_token(sick, ca, "controller"), servers=live, timeout=60)
    assert_has(result, server=live.url, verified=True, pins_kubelet=False)
    assert [request.has_credential for request in sick.requests + live.requests] == [False, False]


@pytest.mark.parametrize("make", [command, configuration])
@pytest.mark.parametrize("is_original", [True, False])
def test_warns_of_a_dead_second_hop(servers, ca, make, is_original):
    original = dead_url()
    second_hop = original if is_original else dead_url()
    live = api_server(servers, second_hop)
    result = succeed(MODULE, token=make(authority_of(original), ca), servers=live, timeout=60)
    [warning] = result["warnings"]
    assert second_hop in warning
    assert "file discovery" in warning
    assert SECRET not in warning


@pytest.mark.parametrize(
    ("token", "role"),
    [
        (K0S_CASES[0]["token"], "controller"),
        (K0S_CASES[0]["token"], "controller+worker"),
        (K0S_CASES[1]["token"], "agent"),
        (KUBEADM_FORMS["command"][0], "control_plane"),
        (KUBEADM_FORMS["control-plane v1beta4"][0], "worker"),
    ],
    ids=range(5),
)
def test_wrong_role(token, role):
    assert "`role`" in fail(MODULE, "wrong_role", token=token, role=role, servers="lb", mode="always")["msg"]


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        ("invalid_token", ""),
        ("invalid_token", TOKEN),
        ("invalid_token", "# used\n"),
        ("invalid_token", K0S_CASES[0]["token"][:-40]),
        ("invalid_token", pack(f"token: {TOKEN}")),
        ("invalid_token", f"kubeadm join --token {TOKEN}"),
        ("invalid_token", f"kubeadm join {OLD} --discovery-token-ca-cert-hash {TOKEN}"),
        ("invalid_token", configuration(OLD, CA).replace(TOKEN, f'"{TOKEN}')),
        ("too_large", pack(" " * 2**21)),
    ],
    ids=range(9),
)
def test_bad_token(tmp_path, reason, text):
    path = tmp_path / "token"
    path.write_text(text)
    before = snapshot(tmp_path)
    result = fail(MODULE, reason, path=path, servers="lb", mode="always")
    assert str(path) in result["msg"]
    assert SECRET not in json.dumps(result)
    assert snapshot(tmp_path) == before


def test_token_discovery_at_real_servers(cluster, guarded_url):
    rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-public"
    rule = {"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}
    anyone = {"kind": "User", "name": "system:anonymous"}
    cluster.put(f"{rbac}/roles", "discovery", rules=[rule])
    cluster.put(
        f"{rbac}/rolebindings", "discovery", roleRef={"kind": "Role", "name": "discovery"}, subjects=[anyone]
    )
    cluster.record_endpoint(f"https://{OLD}")
    options = {"servers": [guarded_url, cluster.url], "timeout": 60}

    # The new rule takes a moment to come into force.
    eventually(lambda: not call(MODULE, token=command(OLD, cluster.ca), **options).get("failed"))
    result = succeed(MODULE, token=command(OLD, cluster.ca), **options)
    assert_has(result, token=command(authority_of(cluster.url), cluster.ca), verified=True)
    assert reasons(result["candidates"]) == ["refused", "unauthorized", None]
    assert OLD in result["warnings"][0]
    result = fail(MODULE, "no_server", token=command(OLD, CA), **options)
    assert result["candidates"][-1]["reason"] == "wrong_ca"


def test_a_k0s_controller_is_not_sent_to_an_api_server(servers, cluster, guarded_url):
    """k0s makes such a token when `externalAddress` has a port."""
    join_api = servers.https(lambda _: (401, "Go away"), identity=cluster.ca.issue_server())
    result = succeed(MODULE, token=k0s_token(guarded_url, cluster.ca, "controller"), servers=join_api)
    assert (result["server"], reasons(result["candidates"])) == (join_api.url, ["wrong_port", None])


@pytest.mark.parametrize("distribution", [None, "k0s", "k3s"])
def test_a_used_token_file_is_reported_as_that(tmp_path, distribution):
    (tmp_path / "token").write_bytes(b"# overwritten after the join\r\n")
    result = fail(MODULE, "invalid_token", path=tmp_path / "token", servers="lb", distribution=distribution)
    assert "only a comment" in result["msg"]
