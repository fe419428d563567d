import os
from pathlib import Path

import pytest
from support import pki
from support.program import CHECK, DIFF, assert_has, fail, reasons, snapshot, succeed
from support.servers import dead_url

MODULE = "kubeconfig_server"
TEMPLATE = """\
# Formerly at {old}, naïvely.
apiVersion: v1
kind: Config
current-context:   here
clusters:
- name: other
  cluster: {{server: "{old}"}}
- name: ours
  cluster:
    certificate-authority-data: {ca}
    server: SERVER   # the VIP

contexts:
- {{name: here, context: {{cluster: ours, user: node}}}}
users:
- name: node
  user:
    client-certificate-data: {certificate}
    client-key-data: {key}
"""
STYLES = {
    "plain": lambda text: text,
    "double quotes": lambda text: text.replace("SERVER", '"SERVER"'),
    "single quotes": lambda text: text.replace("SERVER", "'SERVER'"),
    "next line": lambda text: text.replace(" SERVER", "\n      SERVER"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "BOM": lambda text: f"\ufeff{text}",
    "no last line end": str.rstrip,
}


@pytest.fixture
def stale(tmp_path, ca):
    path = tmp_path / "kubelet.conf"
    path.write_text(pki.kubeconfig(dead_url(), ca, pki.embedded(ca.issue("node"))))
    return path


def repoint(path, servers, **options):
    return succeed(MODULE, path=path, servers=servers, timeout=60, **options)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("host", ["127.0.0.2", "::1"])
def test_only_the_value_changes(tmp_path, servers, ca, style, host):
    old, new, client = dead_url(), servers.https(host=host).url, ca.issue("node")
    secrets = {"ca": ca.pem, "certificate": client.pem, "key": client.key_pem}
    text = STYLES[style](TEMPLATE.format(old=old, **{k: pki.encoded(pem) for k, pem in secrets.items()}))
    path = tmp_path / "config"
    path.write_bytes(text.replace("SERVER", old).encode())
    assert_has(repoint(path, new), changed=True, server=new, original_server=old, backup_file=None)
    after = snapshot(tmp_path)
    assert path.read_bytes() == text.replace("SERVER", new).encode()
    assert_has(repoint(path, new), changed=False, server=new, original_server=new)
    assert snapshot(tmp_path) == after
    assert list(after) == [path]


def test_mode_and_symlink_survive_an_atomic_write(tmp_path, stale, servers):
    link, server = tmp_path / "link", servers.https()
    link.symlink_to(stale.name)
    stale.chmod(0o640)
    old = stale.read_text()
    with stale.open() as reader:
        repoint(link, server)
        assert reader.read() == old
    assert (link.readlink(), stale.stat().st_mode & 0o7777) == (Path(stale.name), 0o640)
    assert server.url in stale.read_text()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")
def test_owner_survives(stale, servers):
    os.chown(stale, 1234, 4321)
    backup = Path(repoint(stale, servers.https(), backup=True)["backup_file"])
    assert {(path.stat().st_uid, path.stat().st_gid) for path in (stale, backup)} == {(1234, 4321)}


def test_backup(stale, servers):
    stale.chmod(0o600)
    old, server = stale.read_text(), servers.https()
    backup = Path(repoint(stale, server, backup="yes")["backup_file"])
    assert (backup.read_text(), backup.stat().st_mode & 0o777) == (old, 0o600)
    assert "backup_file" not in repoint(stale, server, backup="yes")


def test_check_mode_and_diff(tmp_path, stale, servers):
    before, server = snapshot(tmp_path), servers.https()
    result = repoint(stale, server, backup=True, **CHECK, **DIFF)
    assert result["changed"]
    [diff] = result["diff"]
    assert_has(diff, before=f"server: {result['original_server']}\n", after=f"server: {server}\n")
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("mode", ["if_unreachable", "always"])
def test_another_cluster_is_refused(tmp_path, stale, servers, mode):
    before, server = snapshot(tmp_path), servers.foreign()
    result = fail(MODULE, "no_server", path=stale, servers=server, mode=mode, backup=True, timeout=60)
    assert reasons(result["candidates"])[-1] == "wrong_ca"
    assert (snapshot(tmp_path), server.requests) == (before, [])


@pytest.mark.parametrize(
    ("option", "mode", "moves"),
    [
        ("servers", "if_unreachable", False),
        ("servers", "always", True),
        ("endpoint", "if_unreachable", False),
        ("endpoint", "always", False),
    ],
)
def test_a_working_loopback_server(tmp_path, servers, ca, option, mode, moves):
    old, new, path = servers.https(), servers.https(host="127.0.0.2"), tmp_path / "config"
    path.write_text(pki.kubeconfig(old, ca))
    result = succeed(MODULE, path=path, mode=mode, timeout=60, **{option: new})
    assert_has(result, changed=moves, server=(new if moves else old).url, pinned=False)


def test_a_missing_port_is_the_originals(tmp_path, servers, ca):
    server, path = servers.https(host="127.0.0.2"), tmp_path / "config"
    path.write_text(pki.kubeconfig(f"https://198.51.100.100:{server.port}", ca))
    assert repoint(path, "127.0.0.2")["server"] == server.url


def test_real_server(tmp_path, cluster, guarded_url):
    path = tmp_path / "config"
    path.write_text(cluster.kubeconfig.read_text().replace(cluster.url, dead_url()))
    assert repoint(path, guarded_url)["server"] == guarded_url
    succeed("wait_apiserver", kubeconfig=path)
