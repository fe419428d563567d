"""Kubeconfigs with a proxy, a credential plugin, or a key that is given twice."""

import json

import pytest
from support import pki
from support.discovery import preflight
from support.program import assert_has, fail, snapshot, succeed
from support.servers import authority_of, dead_url

PLUGIN = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "/bin/false"}}


@pytest.fixture
def write(tmp_path, ca):
    def write(server, user=None, further=""):
        text = pki.kubeconfig(server, ca, user or {"token": "any"})
        (tmp_path / "config").write_text(text.replace("    server:", f"{further}    server:"))
        return tmp_path / "config"

    return write


@pytest.mark.parametrize("module", ["kubeconfig_server", "join_token_rewrite"])
def test_a_server_behind_a_proxy_is_not_judged_dead(servers, write, tmp_path, module):
    proxy = servers.tcp(lambda *_: None)
    setting = f"    proxy-url: http://user:hunter2@{authority_of(proxy)}\n"
    path = write(dead_url(), further=setting)
    before = snapshot(tmp_path)
    result = fail(module, "proxied", path=path, servers=servers.https(), timeout=60)
    assert "`proxy-url`" in result["msg"]
    assert "hunter2" not in json.dumps(result)
    assert (snapshot(tmp_path), proxy.connections) == (before, 0)
    direct = servers.https()
    result = succeed(module, path=write(direct, further=setting), servers=servers.https(), timeout=60)
    assert_has(result, changed=False, server=direct.url)


def test_the_other_modules_name_the_proxy(write):
    dead = dead_url()
    options = {"kubeconfig": write(dead, further=f"    proxy-url: {dead_url()}\n"), "timeout": 1}
    for module, own in {
        "wait_apiserver": {},
        "wait_node": {"name": "a"},
        "kube_cluster_endpoint": {"endpoint": dead},
    }.items():
        assert "`proxy-url`" in fail(module, "refused", **options, **own)["msg"]
    assert "`proxy-url`" in preflight(**options)["warnings"][0]


def test_a_plugin_is_named_where_a_credential_is_needed_and_harmless_elsewhere(servers, write):
    server = servers.https((401, "Unauthorized"))
    path = write(server, PLUGIN)
    assert not succeed("kubeconfig_server", path=path, servers=servers.https(), timeout=60)["changed"]
    assert "plugin" in preflight(kubeconfig=path)["warnings"][0]
    assert "plugin" in succeed("kube_node_info", kubeconfig=path)["msg"]
    needy = {
        "wait_node": {"name": "a"},
        "kube_cluster_endpoint": {"endpoint": server},
        "join_credentials": {},
    }
    for module, own in needy.items():
        assert "`exec`" in fail(module, "unauthorized", kubeconfig=path, **own)["msg"]


def test_a_key_that_is_given_twice_is_named_with_its_lines(servers, write):
    path = write(dead_url(), further=f"    server: {dead_url()}\n")
    result = fail("kubeconfig_server", "invalid_argument", path=path, servers=servers.https())
    assert "`server` is given twice, in lines 5 and 6" in result["msg"]
    path.write_text(write(dead_url()).read_text() * 2)
    assert "`apiVersion` is given twice" in fail("wait_apiserver", "invalid_argument", kubeconfig=path)["msg"]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("    server", "\tserver", "tab"),
        ("apiVersion", "```yaml\napiVersion", "fence"),
        ("kind: ", "kind:\xa0", "no-break"),
    ],
)
def test_what_pasting_has_left_is_named(write, old, new, named):
    path = write(dead_url())
    path.write_text(path.read_text().replace(old, new))
    assert named in fail("wait_apiserver", "invalid_argument", kubeconfig=path)["msg"]
