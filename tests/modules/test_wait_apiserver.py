import itertools
import json
import threading
import time

import pytest
import yaml
from support import pki
from support.program import assert_has, call, fail, reasons, succeed
from support.servers import FAILED_CHECKS, NOT_READY, OK, PROMPT_REASONS, authority_of, dead_url, new_port

MODULE = "wait_apiserver"
TOKEN = "abcdef.0123456789abcdef"


def give_up(**options):
    """Return the failure of a short wait, or of a longer one if a busy machine got no answer in time."""
    for timeout in (0.4, 3, 20):
        result = call(MODULE, timeout=timeout, **options)
        assert result.get("failed"), result
        if "timeout" not in reasons(result["targets"]):
            break
    return result


def in_turn(*answers):
    """Give these answers in order, and then the last one for ever."""
    remaining = itertools.chain(answers, itertools.repeat(answers[-1]))
    return lambda _: next(remaining)


@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("form", [str, authority_of])
def test_ready(servers, ca, host, form):
    server = servers.https(host=host)
    result = succeed(MODULE, url=form(server), ca_cert=ca.pem)
    assert_has(result, changed=False, verified=True)
    assert result["attempts"] >= 1
    assert result["targets"] == [{"name": authority_of(server), "url": server.url, "status": 200}]


@pytest.mark.parametrize(("address", "host"), [("localhost", "127.0.0.1"), ("::1", "::1"), ("[::1]", "::1")])
def test_default_port(servers, ca, address, host):
    servers.https(host=host, port=6443)
    succeed(MODULE, url=address, ca_cert=ca.pem)


@pytest.mark.parametrize("reason", [*PROMPT_REASONS, "unauthorized"])
def test_reason(servers, ca, reason):
    url = servers.broken(reason)
    result = give_up(url=url, ca_cert=ca.pem, token=TOKEN)
    assert result["reason"] == reason
    assert_has(result["targets"][0], url=url, reason=reason)
    assert url in result["msg"]
    assert TOKEN not in json.dumps(result)
    assert result.get("failed_checks") == (FAILED_CHECKS if reason == "not_ready" else None)
    if reason == "wrong_name":
        assert result["names"] == ["api.example.com", "203.0.113.7"]
        assert all(name in result["msg"] for name in result["names"])


def test_timeout_bounds_a_silent_server(servers):
    assert 1 <= fail(MODULE, "timeout", url=servers.broken("timeout"), timeout="1")["elapsed"] < 30


def test_forbidden_is_not_ready(servers):
    assert give_up(url=servers.https((403, "")))["reason"] == "unauthorized"


def test_wrong_ca_ends_the_wait_early(servers, ca):
    result = fail(MODULE, "wrong_ca", url=servers.foreign(), ca_cert=ca.pem, timeout=100)
    assert 10 <= result["elapsed"] < 90


def test_polls_until_ready(servers):
    result = succeed(MODULE, url=servers.https(in_turn(NOT_READY, (401, ""), OK)))
    assert result["targets"][0]["status"] == 200


def test_a_slow_server_passes(servers):
    def answer(_):
        time.sleep(0.7)
        return OK

    succeed(MODULE, url=servers.https(answer), timeout=60)


def test_successes_count_in_a_row(servers):
    start = [OK] * 2 + [NOT_READY] * 3
    server = servers.https(in_turn(*start, OK))
    succeed(MODULE, url=server, successes="3")
    assert len(server.requests) >= len(start) + 3


def test_require(servers):
    urls = [dead_url(), servers.https()]
    assert succeed(MODULE, url=urls, require="any")["targets"][1]["status"] == 200
    assert reasons(give_up(url=urls)["targets"]) == ["refused", None]
    assert reasons(give_up(url=[dead_url(), servers.https(NOT_READY)], require="any")["targets"]) == [
        "refused",
        "not_ready",
    ]


def test_state(servers):
    starting = servers.https(lambda request: OK if request.path == "/livez" else NOT_READY)
    succeed(MODULE, url=starting, state="live")
    assert give_up(url=starting, state="ready")["reason"] == "not_ready"
    assert give_up(url=servers.https(NOT_READY), state="live")["reason"] == "not_ready"
    for status in (401, 404, 500):
        result = succeed(MODULE, url=servers.https((status, "")), state="reachable")
        assert result["targets"][0]["status"] == status


def test_any_answer_is_reachable_however_long(servers):
    succeed(MODULE, url=servers.https((200, "x" * 200_000)), state="reachable", timeout=60)


def test_follows_no_redirect(servers):
    target = servers.https()
    result = give_up(url=servers.https((302, "", {"Location": f"{target}/readyz"})))
    assert (result["reason"], target.connections) == ("not_ready", 0)


def test_ignores_proxy_variables(servers):
    proxy = servers.https()
    names = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]
    env = dict.fromkeys(names, f"http://{authority_of(proxy)}") | {"NO_PROXY": "", "no_proxy": ""}
    succeed(MODULE, url=servers.https(), env=env)
    assert proxy.connections == 0


@pytest.mark.parametrize("with_ca", [True, False])
def test_a_credential_needs_a_ca(servers, ca, tmp_path, with_ca):
    server, path = servers.https(), tmp_path / "config"
    user = pki.embedded(ca.issue("client")) | {"token": TOKEN}
    path.write_text(pki.kubeconfig(server, ca if with_ca else None, user))
    assert succeed(MODULE, kubeconfig=path)["verified"] is with_ca
    seen = server.requests[0]
    assert seen.headers.get("authorization") == (f"Bearer {TOKEN}" if with_ca else None)
    assert (seen.certificate is not None) is with_ca


def test_another_cluster_gets_no_request(servers, ca):
    server = servers.foreign()
    assert give_up(url=server, ca_cert=ca.pem, token=TOKEN)["reason"] == "wrong_ca"
    assert server.requests == []


def test_real_server_with_anonymous_access(cluster):
    assert succeed(MODULE, url=cluster.url, ca_cert=cluster.ca_file)["verified"]
    assert not succeed(MODULE, url=cluster.url)["verified"]


def test_real_server_without_anonymous_access(cluster, guarded_url):
    assert give_up(url=guarded_url, ca_cert=cluster.ca_file)["reason"] == "unauthorized"
    succeed(MODULE, url=guarded_url, ca_cert=cluster.ca_file, state="reachable")


@pytest.mark.parametrize("algorithm", ["rsa", "ec"])
@pytest.mark.parametrize("form", ["embedded", "referenced", "one file"])
def test_real_server_with_a_kubeconfig(cluster, guarded_url, tmp_path, algorithm, form):
    client = cluster.ca.issue("someone", algorithm=algorithm)
    client.write(tmp_path / "pki/client")
    both = tmp_path / "kubelet-client-current.pem"
    both.write_text(client.pem + client.key_pem)
    user = {
        "embedded": pki.embedded(client),
        "referenced": {"client-certificate": "pki/client.crt", "client-key": "pki/client.key"},
        "one file": {"client-certificate": str(both), "client-key": str(both)},
    }[form]
    path = tmp_path / "config"
    path.write_text(pki.kubeconfig(guarded_url, cluster.ca if form == "embedded" else cluster.ca_file, user))
    result = succeed(MODULE, kubeconfig=path)
    assert result["verified"]
    assert_has(result["targets"][0], url=guarded_url, status=200)


def assert_all_components_pass(cluster, **source):
    result = succeed(MODULE, components=True, kubeconfig=cluster.kubeconfig, **source)
    daemons = (cluster.api_server, cluster.controller_manager, cluster.scheduler)
    assert result["targets"] == [{"name": each.name, "url": each.url, "status": 200} for each in daemons]


def test_real_components_by_their_manifests(cluster):
    assert_all_components_pass(cluster, manifests_dir=cluster.folder / "manifests")


@pytest.mark.parametrize("version", ["v1beta3", "v1beta4"])
def test_real_components_by_a_kubeadm_configuration(cluster, tmp_path, version):
    def extra(daemon):
        flags = {name: str(value) for name, value in daemon.flags.items()}
        listed = [{"name": name, "value": value} for name, value in flags.items()]
        return {"extraArgs": flags if version == "v1beta3" else listed}

    local = {"advertiseAddress": "127.0.0.2", "bindPort": cluster.api_server.flags["secure-port"]}
    components = {
        "controllerManager": extra(cluster.controller_manager),
        "scheduler": extra(cluster.scheduler),
    }
    documents = [
        {"kind": "InitConfiguration", "localAPIEndpoint": local},
        {"kind": "ClusterConfiguration", **components},
    ]
    path = tmp_path / "kubeadm.yaml"
    path.write_text(yaml.safe_dump_all({"apiVersion": f"kubeadm.k8s.io/{version}"} | d for d in documents))
    assert_all_components_pass(cluster, kubeadm_config=path)


def test_components_get_their_own_paths_and_no_credential(servers, ca, tmp_path):
    def configure(*ports):
        keys = ("apiServer", "controllerManager", "scheduler")
        flags = {key: {"extraArgs": {"secure-port": port}} for key, port in zip(keys, ports, strict=True)}
        path.write_text(yaml.safe_dump({"kind": "ClusterConfiguration", **flags}))

    api, manager, scheduler = servers.https(), servers.foreign(), servers.foreign()
    path = tmp_path / "kubeadm.yaml"
    options = {"components": True, "kubeadm_config": path, "ca_cert": ca.pem, "token": TOKEN}
    configure(api.port, manager.port, scheduler.port)
    succeed(MODULE, **options)
    seen = [
        (server.requests[0].path, server.requests[0].has_credential) for server in (api, manager, scheduler)
    ]
    assert seen == [("/readyz", True), ("/healthz", False), ("/livez", False)]

    configure(api.port, manager.port, new_port())
    result = give_up(**options)
    assert result["reason"] == "refused"
    assert "kube-scheduler" in result["msg"]


@pytest.mark.parametrize("path", ["/healthz", "/readyz/", "/livez"])
def test_a_health_url_stands_for_its_server(servers, path):
    server = servers.https()
    assert succeed(MODULE, url=server.url + path)["targets"][0]["url"] == server.url


def test_a_server_that_is_slow_to_shake_hands_is_not_flooded(servers):
    release = threading.Event()
    server = servers.tcp(lambda *_: release.wait())
    fail(MODULE, "timeout", url=server, timeout=4)
    release.set()
    assert server.connections <= 8
