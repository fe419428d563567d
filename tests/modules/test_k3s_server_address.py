import json
from pathlib import Path

import pytest
from support import pki
from support.program import CHECK, DIFF, assert_has, fail, reasons, snapshot, succeed
from support.servers import dead_url
from support.supervisor import SERVER_PASSWORD, supervisor

MODULE = "k3s_server_address"
UNIT = "etc/systemd/system/k3s-agent.service"
CONFIG = "etc/rancher/k3s/config.yaml"
OUTRANKED = "https://outranked.kubejoin.invalid"
PLAIN = f"[Service]\nEnvironmentFile=-/{UNIT}.env\nEnvironmentFile=-/etc/default/%N\nExecStart=/bin/k3s agent"

# The file that counts is the one with OLD in it.
LAYOUTS = {
    "config": {CONFIG: f"# Ours\r\nserver: 'OLD'  # here\r\ntoken: {SERVER_PASSWORD}\r\n"},
    "drop-in": {
        UNIT: PLAIN,
        f"{UNIT}.env": f"K3S_URL={OUTRANKED}",
        CONFIG: f"server: {OUTRANKED}",
        f"{CONFIG}.d/10.yaml": f"server: {OUTRANKED}",
        f"{CONFIG}.d/20.yml": "server: OLD\n",
        f"{CONFIG}.d/30.yaml.bak": f"server: {OUTRANKED}",
    },
    "moved config": {
        UNIT: f"{PLAIN} -c /srv/k3s.yaml",
        CONFIG: f"server: {OUTRANKED}",
        "srv/k3s.yaml": "server: OLD",
    },
    "environment": {UNIT: PLAIN, f"{UNIT}.env": f"K3S_TOKEN='{SERVER_PASSWORD}'\nK3S_URL='OLD'\n"},
    "later environment": {
        UNIT: PLAIN,
        f"{UNIT}.env": f"K3S_URL={OUTRANKED}",
        "etc/default/k3s-agent": "K3S_URL=OLD",
    },
    "command line": {
        UNIT: f"{PLAIN} \\\n\t'--token' '{SERVER_PASSWORD}' \\\n\t'--server' \\\n\t'OLD' \\\n\n",
        CONFIG: f"server: {OUTRANKED}",
    },
    "unit drop-in": {
        f"usr/lib/systemd/system/{Path(UNIT).name}": f"{PLAIN} -s {OUTRANKED}",
        f"{UNIT}.d/override.conf": "[Service]\nExecStart=\nExecStart=/bin/k3s agent -s OLD\n",
    },
}


def lay_out(root, ca, files, old, data_dir="var/lib/rancher/k3s"):
    client = pki.embedded(ca.issue("system:node:w1", group="system:nodes"))
    identity = {
        "server-ca.crt": ca.pem,
        "kubelet.kubeconfig": pki.kubeconfig("https://127.0.0.1:6444", ca, client),
    }
    for name, text in (files | {f"{data_dir}/agent/{name}": text for name, text in identity.items()}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes((text.replace("OLD", str(old)) if name in files else text).encode())
        (root / name).chmod(0o640)
    return next((root / name for name, text in files.items() if "OLD" in text), None)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_place_that_counts_changes(tmp_path, servers, ca, layout):
    # k3s: pkg/configfilearg/parser.go; rke2-docs: docs/install/configuration.md
    old, live = dead_url(), servers.https(supervisor(ca.pem))
    path = lay_out(tmp_path, ca, LAYOUTS[layout], old)
    before, options = snapshot(tmp_path), {"root": tmp_path, "servers": live}
    rehearsal = succeed(MODULE, **options, **CHECK, **DIFF)
    assert (rehearsal["changed"], snapshot(tmp_path)) == (True, before)
    assert SERVER_PASSWORD not in json.dumps(rehearsal)

    assert_has(succeed(MODULE, **options), changed=True, path=str(path), server=live.url, original_server=old)
    after = snapshot(tmp_path)
    assert after.pop(path)[1] == before.pop(path)[1].replace(old.encode(), live.url.encode())
    assert (after, path.stat().st_mode & 0o777) == (before, 0o640)
    assert not succeed(MODULE, **options)["changed"]
    assert not any("authorization" in request.headers for request in live.requests)


def test_rke2_with_both_units_and_a_data_folder_of_its_own(tmp_path, servers, ca):
    # rke2: bundle/lib/systemd/system
    units = "usr/local/lib/systemd/system"
    files = {
        f"{units}/rke2-{role}.service": f"[Service]\nExecStart=rke2 {role}" for role in ("agent", "server")
    }
    files["etc/systemd/system/multi-user.target.wants/rke2-server.service"] = ""
    files["etc/rancher/rke2/config.yaml"] = "server: OLD\ndata-dir: /srv/data\n"
    live = servers.https(supervisor(ca.pem, "rke2"), host="127.0.0.2")
    old = f"https://127.0.0.1:{live.port}"
    lay_out(tmp_path, ca, files, old, "srv/data")
    result = succeed(MODULE, root=tmp_path, servers="127.0.0.2", backup=True)
    assert_has(result, distribution="rke2", service="rke2-server", source="config", server=live.url)
    assert old in Path(result["backup_file"]).read_text()


def test_nothing_changes_unless_a_server_of_the_same_cluster_is_ready(tmp_path, servers, ca):
    lay_out(tmp_path, ca, LAYOUTS["config"], dead_url())
    before, stranger = snapshot(tmp_path), servers.foreign(supervisor(ca.pem))
    starting = servers.https(supervisor(ca.pem, ready=False))
    result = fail(MODULE, "no_server", root=tmp_path, servers=[stranger, starting])
    assert reasons(result["candidates"]) == ["refused", "wrong_ca", "not_ready"]
    assert (snapshot(tmp_path), stranger.requests) == (before, [])


@pytest.mark.parametrize(
    ("files", "options", "reason", "named"),
    [
        ({UNIT: PLAIN}, {}, "no_address", "sets a server"),
        ({CONFIG: f"token: [{SERVER_PASSWORD}"}, {}, "invalid_argument", "config.yaml"),
        ({CONFIG: "server: http://lb:api"}, {}, "invalid_argument", "config.yaml"),
        (
            {CONFIG: "server: OLD", "etc/rancher/rke2/config.yaml": "server: OLD"},
            {},
            "invalid_argument",
            "`distribution`",
        ),
        ({CONFIG: "server: OLD"}, {"distribution": "k0s"}, "invalid_argument", "`distribution`"),
        ({CONFIG: "server: OLD"}, {"service": "mistyped"}, "invalid_argument", "mistyped"),
        ({CONFIG: "server: OLD\ndata-dir: /blank"}, {}, "invalid_argument", "no CA"),
        ({CONFIG: "server: OLD"}, {"servers": []}, "invalid_argument", "`servers`"),
    ],
)
def test_refusals(tmp_path, ca, files, options, reason, named):
    lay_out(tmp_path, ca, files, dead_url())
    before = snapshot(tmp_path)
    result = fail(MODULE, reason, **{"root": tmp_path, "servers": dead_url(), **options})
    assert named in result["msg"]
    assert SERVER_PASSWORD not in json.dumps(result)
    assert snapshot(tmp_path) == before


def test_the_endpoint_comes_before_the_single_servers(tmp_path, servers, ca):
    single, endpoint = (servers.https(supervisor(ca.pem)) for _ in range(2))
    lay_out(tmp_path, ca, LAYOUTS["config"], dead_url())
    options = {"root": tmp_path, "servers": single, **CHECK}
    assert succeed(MODULE, **options, endpoint=endpoint)["server"] == endpoint.url
    assert succeed(MODULE, **options, endpoint=dead_url())["server"] == single.url


# github.com/k3s-io/k3s/issues/1964
@pytest.mark.parametrize("layout", ["config", "environment", "command line"])
@pytest.mark.parametrize("scheme", ["", "http://"])
def test_a_live_server_that_is_no_https_url_is_made_one(tmp_path, servers, ca, layout, scheme):
    live = str(servers.https(supervisor(ca.pem)))
    path = lay_out(tmp_path, ca, LAYOUTS[layout], live.replace("https://", scheme))
    results = [succeed(MODULE, root=tmp_path, servers=dead_url()) for _ in range(2)]
    assert [(result["changed"], result["server"]) for result in results] == [(True, live), (False, live)]
    assert live in path.read_text()
