"""Input past a limit is refused within a second of CPU time and 512 MB, and no peer outlasts `timeout`."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import pki
from support.oversized import ANSWERS, CAPPED, DOCUMENTS, ENDLESS, OPTIONS, UNITS, endless_server
from support.planted import K3S_CONFIG, Host, dialling_calls, module_of, packed
from support.program import CHECK, RELEASE_BINARY, execute, result_of
from support.servers import dead_url

# These peers go on for ever, so a call that ends at all was ended by its `timeout`.
BOUNDED = ["timeout", "30"]


def run(wrapper, module, options):
    return result_of(execute(*wrapper, RELEASE_BINARY, module, stdin=json.dumps(options, default=str)))


def assert_too_large(module, options):
    result = run(CAPPED, module, options)
    assert (result.get("reason"), result["changed"]) == ("too_large", False), (module, result)
    assert len(json.dumps(result)) < 2000


@pytest.mark.parametrize("make", OPTIONS.values(), ids=OPTIONS)
def test_options(make):
    assert_too_large(*make())


def test_arguments_that_nest_without_end():
    result = result_of(execute(*CAPPED, RELEASE_BINARY, "wait_node", stdin='{"name": ' + "[" * 900_000))
    assert "recursion limit" in result["msg"]


@pytest.mark.parametrize("make", DOCUMENTS.values(), ids=DOCUMENTS)
def test_every_reader_of_yaml(tmp_path, ca, make):
    host, text = Host(tmp_path, ca, dead_url()), make()
    for name in ("stale.conf", "manifests/kube-scheduler.yaml", K3S_CONFIG):
        (tmp_path / name).write_text(text)
    for name in ("kubeconfig_server", "join_token_rewrite: file", "kube_bind_address", "k3s_server_address"):
        assert_too_large(module_of(name), host.calls[name])
    assert_too_large("wait_apiserver", {"components": True, "kubeadm_config": tmp_path / "stale.conf"})
    assert_too_large("join_preflight", {"token": packed(text)})


@pytest.mark.parametrize("make", UNITS.values(), ids=UNITS)
def test_units(tmp_path, make):
    unit = tmp_path / "etc/systemd/system/k3s-agent.service"
    unit.parent.mkdir(parents=True)
    unit.write_text(f"[Service]\n{make()}\n")
    assert_too_large("k3s_server_address", {"root": tmp_path, "servers": dead_url()})


def test_a_file_that_could_not_be_read_again_is_not_written(tmp_path, ca):
    options = Host(tmp_path, ca, dead_url()).calls["join_config: k0s"]
    assert_too_large("join_config", options | {"overrides": {"spec": {"note": "x" * 4 * 2**20}}})


@pytest.mark.parametrize("make", ANSWERS.values(), ids=ANSWERS)
def test_answers(tmp_path, servers, ca, make):
    path = tmp_path / "admin.conf"
    path.write_text(pki.kubeconfig(servers.https((200, make())), ca))
    assert_too_large("join_credentials", {"kubeconfig": path, "state": "absent", "token": "abcdef"})


def run_dialling(host, wrapper):
    def run_briefly(name):
        return run([*BOUNDED, *wrapper], module_of(name), host.calls[name] | CHECK | {"timeout": 0.5})

    names = dialling_calls(host)
    with ThreadPoolExecutor(len(names)) as pool:
        return dict(zip(names, pool.map(run_briefly, names), strict=True))


@pytest.mark.parametrize("kind", ENDLESS)
def test_a_server_that_never_finishes(tmp_path, servers, ca, kind):
    server = endless_server(servers, tmp_path, kind)
    results = run_dialling(Host(tmp_path / "host", ca, server), [])
    assert server.connections
    for name, result in results.items():
        assert result.get("reason") != "internal_error", (name, result)
        # A probe reads the start of a body, and its 200 counts.
        assert kind == "endless body" or result.get("failed") or result["state"] == "unknown", (name, result)


def test_a_resolver_that_hangs(tmp_path, ca):
    settings = tmp_path / "resolv.conf"
    settings.write_text("nameserver 127.0.0.53\noptions timeout:30 attempts:5\n")
    wrapper = ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /etc/resolv.conf; exec "$@"', settings]
    with socket.socket(type=socket.SOCK_DGRAM) as resolver:
        resolver.bind(("127.0.0.53", 53))
        results = run_dialling(Host(tmp_path / "host", ca, "https://api.kubejoin.invalid:6443"), wrapper)
        assert b"kubejoin" in resolver.recv(512, socket.MSG_DONTWAIT)
    for name, result in results.items():
        assert result.get("failed") or result["state"] == "unknown", (name, result)
