"""kube_node_info and join_credentials on the files of k0s, k3s and RKE2."""

import json
import os
import sys

import pytest
from support import pki
from support.program import CHECK, ROOT, assert_has, call, execute, fail, snapshot, succeed
from support.servers import dead_url
from support.supervisor import AGENT_PASSWORD, SERVER_PASSWORD, full_token

K0S_TOKENS = json.loads((ROOT / "tests/cases/tokens.json").read_text())["k0s"]
K0S_WORKER = K0S_TOKENS[0]
K0S_WROTE = json.loads((ROOT / "tests/cases/k0s.json").read_text())


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def survey(folder, **options):
    return succeed("kube_node_info", data_dir=folder, timeout=60, **options)


@pytest.fixture
def stale_kubelet(cluster):
    cluster.put("/api/v1/nodes", "embedded-1")
    client = cluster.ca.issue("system:node:embedded-1", group="system:nodes")
    return pki.kubeconfig(dead_url(), cluster.ca, pki.embedded(client))


def test_a_k0s_worker_is_found_through_its_own_balancer(tmp_path, cluster, guarded_url, stale_kubelet):
    write(tmp_path, {"kubelet.conf": stale_kubelet, "worker-profile.yaml": ""})
    assert_has(survey(tmp_path), distribution="k0s", state="unknown")
    write(tmp_path, {"run/nllb/kubeconfig.yaml": pki.kubeconfig(guarded_url, cluster.ca)})
    result = survey(tmp_path)
    assert_has(result, state="member", server_reachable=False, kubeconfigs=[str(tmp_path / "kubelet.conf")])


@pytest.mark.parametrize(("distribution", "balancer"), [("k3s", "k3s"), ("rke2", "rke2-api-server")])
def test_a_stopped_agent_is_found_at_the_servers_it_remembers(
    tmp_path, guarded_url, stale_kubelet, distribution, balancer
):
    write(tmp_path, {"agent/kubelet.kubeconfig": stale_kubelet})
    assert survey(tmp_path)["state"] == "unknown"
    by_file = succeed("kube_node_info", kubeconfig=tmp_path / "agent/kubelet.kubeconfig", servers=guarded_url)
    assert_has(by_file, state="member", data_dir=str(tmp_path))
    state = {"ServerURL": dead_url(), "ServerAddresses": [guarded_url.removeprefix("https://")]}
    write(tmp_path, {f"agent/etc/{balancer}-agent-load-balancer.json": json.dumps(state)})
    assert_has(survey(tmp_path), distribution=distribution, state="member", role="worker", kubeconfigs=[])


@pytest.mark.parametrize(
    ("admin", "database"),
    [("pki/admin.conf", "db/state.db"), ("server/cred/admin.kubeconfig", "server/db/state.db")],
)
def test_a_control_plane_with_no_kubelet(tmp_path, cluster, guarded_url, admin, database):
    user = pki.embedded(cluster.ca.issue("admin", group="system:masters"))
    write(tmp_path, {admin: pki.kubeconfig(guarded_url, cluster.ca, user), database: "", "server/tls/x": ""})
    options = {"distribution": "k0s" if admin.startswith("pki") else "k3s"}
    assert_has(survey(tmp_path, **options), state="member", role="control_plane", ready=True, etcd="sqlite")
    write(tmp_path, {admin: pki.kubeconfig(dead_url(), cluster.ca, user)})
    assert survey(tmp_path, **options)["state"] == "unknown"
    assert_has(survey(tmp_path, servers=guarded_url, **options), state="member", ready=False)
    assert survey(tmp_path, ca_cert_hash=pki.authority().pin, **options)["state"] == "foreign"


@pytest.mark.parametrize(
    ("distribution", "name", "state"),
    [
        ("k0s", "images/bundle.tar", "absent"),
        ("k0s", "kubelet-bootstrap.conf", "partial"),
        ("k0s", "pki/ca.key", "partial"),
        ("k3s", "server/manifests/addon.yaml", "absent"),
        ("k3s", "server/token", "partial"),
        ("rke2", "agent/images/bundle.tar", "absent"),
        ("rke2", "agent/client-kubelet.crt", "partial"),
    ],
)
def test_only_what_a_join_leaves_counts_as_a_trace(tmp_path, distribution, name, state):
    assert survey(write(tmp_path, {name: ""}), distribution=distribution)["state"] == state


@pytest.mark.parametrize("separate", [True, False])
def test_a_servers_tokens_are_read(tmp_path, ca, separate):
    # k3s: pkg/server/handlers/token.go
    server = full_token(ca)
    agent = full_token(ca, f"node:{AGENT_PASSWORD}") if separate else server
    files = {"token": f"{server}\n", "agent-token": f"{agent}\n", "tls/server-ca.crt": ca.pem}
    before = snapshot(write(tmp_path / "server", files))
    assert_has(
        succeed("join_credentials", data_dir=tmp_path), changed=False, token=agent, ca_cert_hash=[ca.pin]
    )
    result = succeed("join_credentials", data_dir=tmp_path, role="server", **CHECK)
    assert_has(result, token=server, agent_token=AGENT_PASSWORD if separate else None, contains_secret=True)
    refusal = fail("join_credentials", "invalid_token", data_dir=tmp_path, state="absent", token=server)
    assert SERVER_PASSWORD not in json.dumps(refusal)
    assert snapshot(tmp_path / "server") == before


@pytest.mark.parametrize("ready", ["True", "Unknown"])
def test_a_node_password_is_revoked_unless_its_node_is_ready(cluster, ready):
    # rke2-docs: docs/advanced.md
    name = f"agent-{ready.lower()}"
    cluster.put("/api/v1/nodes", name, status={"conditions": [{"type": "Ready", "status": ready}]})
    cluster.put("/api/v1/namespaces/kube-system/secrets", f"{name}.node-password.rke2")
    options = {"distribution": "rke2", "kubeconfig": cluster.kubeconfig, "state": "absent", "node_name": name}
    if ready == "True":
        fail("join_credentials", "name_taken", **options)
    else:
        calls = [succeed("join_credentials", **options, **mode)["changed"] for mode in (CHECK, {}, {})]
        assert calls == [True, True, False]


@pytest.fixture
def k0s(tmp_path, ca):
    """Return a function that puts a script on PATH as k0s, and gives the options for a call."""

    def install(script):
        write(
            tmp_path,
            {"pki/ca.crt": ca.pem, "bin/k0s": f'#!/bin/sh\necho "$@" >>{tmp_path}/calls\n{script}\n'},
        )
        (tmp_path / "bin/k0s").chmod(0o755)
        return {"distribution": "k0s", "data_dir": tmp_path, "env": {"PATH": f"{tmp_path}/bin:{os.defpath}"}}

    return install


def test_k0s_makes_the_token_but_not_in_check_mode(k0s, tmp_path):
    options = k0s(f"echo {K0S_WORKER['token']}")
    assert_has(succeed("join_credentials", **options, **CHECK), changed=True, token=None)
    assert_has(
        succeed("join_credentials", **options, ttl="5m"),
        token=K0S_WORKER["token"],
        token_id=K0S_WORKER["token_id"],
    )
    assert (
        tmp_path / "calls"
    ).read_text() == f"token create --role=worker --expiry=300s --data-dir={tmp_path}\n"


@pytest.mark.parametrize("case", K0S_TOKENS[:2], ids=lambda case: case["role"])
def test_k0s_is_asked_for_each_role_and_given_only_the_id_to_revoke(k0s, tmp_path, case):
    write(tmp_path, {f"list --role={role}": table for role, table in K0S_WROTE["token_list"].items()})
    options = k0s(f'[ "$2" = invalidate ] || cat "{tmp_path}/$2 $3"') | {"state": "absent"}
    assert not succeed("join_credentials", **options, token="other1")["changed"]
    assert succeed("join_credentials", **options, token=case["token"])["changed"]
    calls = (tmp_path / "calls").read_text()
    assert calls.endswith(f"token invalidate {case['token_id']} --data-dir={tmp_path}\n")


def test_the_stand_in_for_k0s_lists_no_tokens_without_a_role():
    main = "from lab.standins.k0s_cli import main; main()"
    process = execute(sys.executable, "-c", main, "token", "list", env={"PYTHONPATH": str(ROOT)})
    assert (process.returncode, "role" in process.stderr) == (1, True)


@pytest.mark.parametrize(
    ("script", "reason", "said"),
    [
        ("echo 'Error: not running' >&2; exit 1", "host_error", "not running"),
        ("echo nonsense", "invalid_token", "`k0s token create`"),
        ("exec sleep 60", "timeout", "`k0s token create`"),
    ],
)
def test_a_failure_of_k0s_is_reported(k0s, script, reason, said):
    result = call("join_credentials", **k0s(script), timeout=1 if reason == "timeout" else 60)
    assert (result["reason"], said in result["msg"]) == (reason, True)
