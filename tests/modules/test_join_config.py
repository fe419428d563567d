import json

import pytest
import yaml
from support.program import CHECK, DIFF, ROOT, assert_has, fail, snapshot, succeed
from support.supervisor import BOOTSTRAP_TOKEN, SERVER_PASSWORD

MODULE = "join_config"
K0S_TOKENS = {
    case["name"]: case["token"] for case in json.loads((ROOT / "tests/cases/tokens.json").read_text())["k0s"]
}
JOIN = {"operation": "join", "role": "control_plane", "node_name": "CP2", "node_ip": "198.51.100.12"}
K3S = JOIN | {"distribution": "k3s", "token": SERVER_PASSWORD, "server": "198.51.100.11"}
K0S = JOIN | {"distribution": "k0s", "token": K0S_TOKENS["controller-ipv4"]}


def written(root, **options):
    result = succeed(MODULE, root=root, **options)
    return result, yaml.safe_load((root / result["files"][0].lstrip("/")).read_text())


@pytest.mark.parametrize("options", [K3S, K0S], ids=["k3s", "k0s"])
def test_it_writes_once_privately_and_shows_no_secret(tmp_path, options):
    rehearsal = succeed(MODULE, root=tmp_path, **options, **CHECK, **DIFF)
    assert rehearsal["changed"]
    assert options["token"] not in json.dumps(rehearsal)
    assert not succeed(MODULE, root=tmp_path, **options | {"operation": "check"})["changed"]
    assert snapshot(tmp_path) == {}
    assert [succeed(MODULE, root=tmp_path, **options)["changed"] for _ in range(2)] == [True, False]
    assert {path.stat().st_mode & 0o777 for path in tmp_path.rglob("*") if path.is_file()} == {0o600}


@pytest.mark.parametrize("password", ["0123", "no", "a: 'b' #c", "1_000", "+a*b/c="])
def test_a_k3s_server_inherits_and_its_passwords_stay_text(tmp_path, password):
    settings = "{cluster-cidr: 203.0.113.0/25, tls-san: lb, disable: traefik}"
    options = {"settings": settings, "agent_token": password, "overrides": {"disable": ["servicelb"]}}
    result, config = written(tmp_path, **K3S, **options, cert_sans="https://cp1:6443", schedulable=True)
    assert_has(result, service="k3s", arguments=["server"], node_name="cp2")
    assert config == {
        "cluster-cidr": "203.0.113.0/25",
        "tls-san+": ["lb", "cp1"],
        "disable": ["traefik", "servicelb"],
        "cluster-init": False,
        "node-name": "cp2",
        "node-ip": "198.51.100.12",
        "server": "https://198.51.100.11:6443",
        "token": SERVER_PASSWORD,
        "agent-token": password,
    }


@pytest.mark.parametrize(("distribution", "cluster_init"), [("k3s", True), ("rke2", None)])
def test_a_founder_names_no_server(tmp_path, distribution, cluster_init):
    _, config = written(tmp_path, **JOIN | {"operation": "init"}, distribution=distribution)
    assert (config.get("cluster-init"), config.get("server")) == (cluster_init, None)
    assert config["node-taint+"] == ["CriticalAddonsOnly=true:NoExecute"]


@pytest.mark.parametrize("node_ip", ["198.51.100.12", None])
def test_a_k0s_controller_inherits_all_but_the_leaders_address(tmp_path, node_ip):
    api = {"address": "198.51.100.11", "externalAddress": "lb", "sans": ["cp1"]}
    spec = {
        "api": api,
        "storage": {"etcd": {"peerAddress": "198.51.100.11"}},
        "network": {"provider": "calico"},
    }
    result, config = written(tmp_path, **K0S | {"node_ip": node_ip}, settings=yaml.safe_dump({"spec": spec}))
    assert (config["spec"]["api"].get("address"), config["spec"]["storage"]["etcd"].get("peerAddress")) == (
        node_ip,
    ) * 2
    assert (config["spec"]["api"]["externalAddress"], config["spec"]["network"]) == ("lb", spec["network"])
    assert "--token-file=/etc/k0s/k0stoken" in result["arguments"]
    assert not result["runs_kubelet"]


def test_a_k0s_configuration_that_is_replaced_is_kept(tmp_path):
    (tmp_path / "etc/k0s").mkdir(parents=True)
    (tmp_path / "etc/k0s/k0s.yaml").write_text("# The operator's\n")
    succeed(MODULE, root=tmp_path, **K0S)
    assert [path.read_text() for path in tmp_path.rglob("*~")] == ["# The operator's\n"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (K0S | {"token": None}, "invalid_argument"),
        (K0S | {"operation": "init"}, "invalid_argument"),
        (K0S | {"operation": "init", "token": None, "role": "worker"}, "invalid_argument"),
        (K0S | {"token": K0S_TOKENS["worker-ipv4"]}, "wrong_role"),
        (K0S | {"data_dir": "relative"}, "invalid_argument"),
        (K0S | {"node_name": "cp2 --other-flag"}, "invalid_argument"),
        (K3S | {"token": BOOTSTRAP_TOKEN}, "wrong_role"),
        (K3S | {"server": None}, "invalid_argument"),
        (K3S | {"settings": "a few words"}, "invalid_argument"),
        (K3S | {"distribution": "kubeadm", "operation": "check"}, "invalid_argument"),
    ],
)
def test_refusals(tmp_path, options, reason):
    fail(MODULE, reason, root=tmp_path, **options)
    assert snapshot(tmp_path) == {}


def place(root, name, text=""):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


def test_one_value_adds_to_a_list(tmp_path):
    options = {"settings": "disable: traefik", "overrides": {"disable": "servicelb", "tls-san": "x"}}
    _, config = written(tmp_path, **K3S, **options, endpoint="lb")
    assert (config["disable"], config["tls-san+"]) == (["traefik", "servicelb"], ["lb", "x"])


@pytest.mark.parametrize(
    ("name", "founds", "refused"),
    [
        ("config.yaml", False, False),
        ("config.yaml", True, True),
        ("config.yaml.d/50-own.yaml", False, False),
        ("config.yaml.d/90-kubejoin.yaml", True, False),
        ("config.yaml.d/cluster.yaml", False, True),
    ],
)
def test_a_server_that_would_outrank_the_drop_in_is_refused(tmp_path, name, founds, refused):
    place(tmp_path, f"etc/rancher/k3s/{name}", "server: https://gone:6443")
    options = K3S | ({"operation": "init", "token": None} if founds else {})
    if refused:
        assert name in fail(MODULE, "invalid_argument", root=tmp_path, **options)["msg"]
    else:
        assert succeed(MODULE, root=tmp_path, **options)["changed"]


def test_an_enabled_unit_of_the_other_role_is_named(tmp_path):
    place(tmp_path, "etc/systemd/system/multi-user.target.wants/k3s.service")
    results = [succeed(MODULE, root=tmp_path, **K3S | {"role": role}) for role in ("agent", "server")]
    assert [result["rival_services"] for result in results] == [["k3s"], []]


def test_a_server_of_a_dual_stack_cluster_needs_both_addresses(tmp_path):
    options = K3S | {"root": tmp_path, "settings": "cluster-cidr: 203.0.113.0/25,2001:db8::/56"}
    assert "both IP families" in fail(MODULE, "invalid_argument", **options)["msg"]
    assert succeed(MODULE, **options, overrides={"node-ip": "198.51.100.12,2001:db8::12"})["changed"]


def test_a_k0s_controller_takes_over_the_shared_flags(tmp_path):
    result, config = written(tmp_path, **K0S, settings="flags: [--enable-dynamic-config=true]")
    assert "--enable-dynamic-config=true" in result["arguments"]
    assert "flags" not in config


def keepalived(source, peer):
    instance = {"unicastSourceIP": source, "unicastPeers": [peer]}
    return {"network": {"controlPlaneLoadBalancing": {"keepalived": {"vrrpInstances": [instance]}}}}


def metrics(address, _):
    return {"storage": {"etcd": {"extraArgs": {"listen-metrics-urls": f"http://{address}:2381"}}}}


@pytest.mark.parametrize("part", [keepalived, metrics])
def test_a_k0s_controller_is_not_given_the_leaders_address(tmp_path, part):
    leader, own = "198.51.100.11", "198.51.100.12"
    settings = yaml.safe_dump({"spec": {"api": {"address": leader}} | part(leader, own)})
    options = K0S | {"root": tmp_path, "settings": settings}
    assert "another controller's" in fail(MODULE, "invalid_argument", **options)["msg"]
    assert succeed(MODULE, **options, overrides={"spec": part(own, leader)})["changed"]
