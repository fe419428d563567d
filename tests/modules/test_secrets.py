"""No module shows a secret, in success or failure, or gives one to a server that fails verification."""

import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from support import pki, planted
from support.planted import MARKER, PROXY, TOKEN, Host, answers, dialling_calls, module_of
from support.program import BINARY, CHECK, DIFF, call, execute
from support.servers import dead_url

# The keys in which a module hands a secret over, under `contains_secret`.
HANDED_OVER = (
    "token",
    "agent_token",
    "certificate_key",
    "settings",
    "download_environment",
    "runtime_environment",
)
BRIEF = {"timeout": 1}


@pytest.fixture
def host(tmp_path, servers, ca):
    return Host(tmp_path, ca, servers.https(answers(ca)))


def run(host, name, /, **options):
    """Return the result of one of the host's calls, having searched it for secrets."""
    env = {**PROXY, "HOME": str(host.folder), "TMPDIR": str(host.folder)}
    result = call(module_of(name), env=env, **(host.calls[name] | DIFF | options))
    hidden = HANDED_OVER if result.get("contains_secret") else ()
    shown = json.dumps({key: value for key, value in result.items() if key not in hidden})
    assert not host.shows_secret(shown), (name, list(options), shown)
    return result


def run_dialling(host, **options):
    names = dialling_calls(host)
    with ThreadPoolExecutor(8) as pool:
        return dict(
            zip(names, pool.map(lambda name: run(host, name, **CHECK, **options), names), strict=True)
        )


def test_the_search_covers_every_module_and_finds_every_secret(host):
    assert set(map(module_of, host.calls)) == set(execute(BINARY, "--list").stdout.split())
    key_only = pki.kubeconfig(host.url, host.ca, pki.embedded(host.client))
    for text in (TOKEN, pki.encoded(f"node:{MARKER}"), key_only, host.client.key_pem, host.k0s_token):
        assert host.shows_secret(json.dumps(text))


@pytest.mark.parametrize("mode", [{}, CHECK], ids=["real", "check"])
def test_success(host, mode):
    for name in host.calls:
        host.reset()
        before = host.files()
        result = run(host, name, **mode)
        assert not result.get("failed"), (name, result)
        for path in host.files().keys() - before.keys():
            # A backup is as private as its original.
            is_backup = path.name.endswith("~")
            is_asked_for = path == host.calls[name].get("dest")
            assert is_backup or is_asked_for or path.name in json.dumps(result["files"]), (name, path)
            assert stat.S_IMODE(path.stat().st_mode) == (0o640 if is_backup else 0o600), (name, path)


@pytest.mark.parametrize("name", ["kubeadm_config", "join_config: k0s"])
def test_a_file_that_gains_a_secret_is_closed_to_others(host, name):
    before = host.files()
    for path in before:
        path.chmod(0o644)
    run(host, name)
    (written,) = (path for path, content in before.items() if path.read_bytes() != content)
    assert stat.S_IMODE(written.stat().st_mode) == 0o640


def test_a_sound_server_is_seen_to_get_credentials(tmp_path, servers, ca):
    server = servers.https(answers(ca))
    run_dialling(Host(tmp_path, ca, server), timeout=60)
    kinds = {request.headers.get("authorization", "").partition(" ")[0] for request in server.requests}
    assert kinds == {"", "Basic", "Bearer"}
    assert any(request.certificate for request in server.requests)


@pytest.mark.parametrize("fault", ["wrong_ca", "own_ca_beside", "wrong_name", "expired", "not_yet_valid"])
def test_an_impostor_gets_no_credential(tmp_path, servers, ca, fault):
    other = pki.authority()
    identity = {
        "wrong_name": ca.issue_server(["api.example.com"]),
        "expired": ca.issue_server(days=(-2, -1)),
        "not_yet_valid": ca.issue_server(days=(1, 2)),
    }.get(fault, other.issue_server())
    # The cluster's CA is public, so anybody can offer it.
    bundle = other.pem + ca.pem if fault == "own_ca_beside" else None
    server = servers.https(answers(ca, bundle), identity=identity)
    assert_none_succeeds(run_dialling(Host(tmp_path, ca, server), **BRIEF))
    assert server.requests
    assert not any(request.has_credential for request in server.requests)


def test_a_redirect_carries_no_credential_away(tmp_path, servers, ca):
    elsewhere = servers.https(answers(ca))
    server = servers.https(lambda request: (307, "", {"Location": elsewhere.url + request.path}))
    assert_none_succeeds(run_dialling(Host(tmp_path, ca, server), **BRIEF))
    assert (bool(server.requests), elsewhere.connections) == (True, 0)


@pytest.mark.parametrize("reason", ["refused", "not_tls", "not_ready"])
def test_a_server_that_fails(tmp_path, servers, ca, reason):
    assert_none_succeeds(run_dialling(Host(tmp_path, ca, servers.broken(reason)), **BRIEF))


def assert_none_succeeds(results):
    for name, result in results.items():
        assert result.get("failed") or result.get("state") == "unknown", (name, result)


def test_a_proxys_password(host):
    result = run(host, "join_preflight: k3s", server=planted.STALE)
    assert "proxy.example.com" in json.dumps(result["findings"])


DAMAGE = {
    "cut short": lambda text: text[: len(text) * 9 // 10],
    "quote": lambda text: text.replace(MARKER, f'"{MARKER}'),
    "alias": lambda text: text.replace(TOKEN, MARKER).replace(MARKER, f"*{MARKER}"),
    "tag": lambda text: text.replace(TOKEN, MARKER).replace(MARKER, f"!!int {MARKER}"),
    "twice": lambda text: f"{text}\n{text}",
    "bare": lambda _: TOKEN,
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_secrets(host, damage):
    for path, content in host.files().items():
        if host.shows_secret(content.decode()):
            path.write_text(damage(content.decode()))
    for options in host.calls.values():
        options.update({key: damage(options[key]) for key in HANDED_OVER if key in options})
    run_dialling(host, **BRIEF)
    for name in host.calls.keys() - dialling_calls(host):
        run(host, name, **CHECK)


def test_a_secret_in_the_wrong_option(tmp_path, ca, monkeypatch):
    monkeypatch.chdir(tmp_path)
    host = Host(tmp_path, ca, dead_url())
    secrets = [host.k3s_token, host.command, host.kubeconfig, f"https://admin:{MARKER}@127.0.0.1"]
    for module, name in {module_of(name): name for name in host.calls}.items():
        options = yaml.safe_load(execute(BINARY, module, "--help").stdout.partition("\n# Examples")[0])[
            "options"
        ]
        quick = {"timeout": 0.01} if "timeout" in options else {}
        for option in options:
            for secret in secrets:
                run(host, name, **(CHECK | quick | {option: secret}))
