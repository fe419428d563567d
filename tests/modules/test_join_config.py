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
    result, config = written(
        tmp_path,
        **K0S,
        settings="flags: [--enable-dynamic-config=true]",
        overrides={"flags": "--enable-dynamic-config=true"},
    )
    assert result["arguments"].count("--enable-dynamic-config=true") == 1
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


K0S_WORKER = K0S | {"role": "worker", "token": K0S_TOKENS["worker-ipv4"]}
INIT = JOIN | {"operation": "init"}


# k0s: pkg/config/cli.go has the flags of each role, and internal/pkg/flags/split.go lets the last value win.
@pytest.mark.parametrize(
    "flags",
    [
        ["--cri-socket=remote:/run/x.sock", "--kubelet-extra-args=--v=2 --max-pods=9"],
        [" --cri-socket remote:/run/x.sock", '--kubelet-extra-args="--v=2 --max-pods=9"', "--single"],
        ["--cri-socket", "remote:/run/x.sock", "--kubelet-extra-args '--v=2 --max-pods=9'"],
        [
            "--disable-components",
            "helm",
            "--cri-socket=remote:/run/x.sock",
            "--kubelet-extra-args --v=2 --max-pods=9",
        ],
    ],
)
def test_a_k0s_worker_takes_install_flags_but_for_those_of_controllers(tmp_path, flags):
    result = succeed(
        MODULE, root=tmp_path, **K0S_WORKER, overrides={"flags": flags}, cri_socket="/run/y.sock"
    )
    assert result["arguments"][3:] == [
        "--cri-socket=remote:/run/x.sock",
        "--token-file=/etc/k0s/k0stoken",
        "--kubelet-extra-args=--hostname-override=cp2 --node-ip=198.51.100.12 --v=2 --max-pods=9",
    ]


def test_a_data_folder_among_the_flags_is_the_nodes(tmp_path):
    result = succeed(MODULE, root=tmp_path, **K0S_WORKER, overrides={"flags": "--data-dir /srv/k0s"})
    assert result["kubelet_kubeconfig"] == "/srv/k0s/kubelet.conf"
    fail(MODULE, "invalid_argument", root=tmp_path, **K0S_WORKER, overrides={"flags": ["debug"]})


# k0s: docs/worker-node-config.md, pkg/component/worker/cri_runtime.go.
# rke2-docs: docs/reference/server_config.md.
def test_a_node_registers_with_its_runtime_its_taints_and_the_labels_that_a_kubelet_may_set(tmp_path):
    labels = {
        "disk": "ssd",
        "node-role.kubernetes.io/edge": "",
        "node.kubernetes.io/pool": "a",
        "x.k8s.io/y": "z",
    }
    options = {"labels": labels, "taints": "gpu=1:noschedule", "cri_socket": "/run/x.sock"}
    assert succeed(MODULE, root=tmp_path, **K0S_WORKER, **options)["arguments"][-3:] == [
        "--cri-socket=remote:unix:///run/x.sock",
        "--labels=disk=ssd,node.kubernetes.io/pool=a",
        "--taints=gpu=1:NoSchedule",
    ]
    _, config = written(tmp_path, **K3S, **options)
    assert config["node-label+"] == ["disk=ssd", "node.kubernetes.io/pool=a"]
    assert config["node-taint+"] == ["CriticalAddonsOnly=true:NoExecute", "gpu=1:NoSchedule"]
    assert config["container-runtime-endpoint"] == "unix:///run/x.sock"


NETWORKS = {
    "pod_subnet": "203.0.113.0/25",
    "service_subnet": "203.0.113.128/25",
    "dns_domain": " Example.Test ",
    "api_port": "7443",
}


# k0s: pkg/apis/k0s/v1beta1/{network,api}.go, pkg/component/controller/controllermanager.go.
def test_a_k0s_founder_gets_the_networks_and_the_port(tmp_path):
    _, config = written(tmp_path, **INIT, **NETWORKS, distribution="k0s", endpoint="lb:7443", node_prefix=27)
    assert config["spec"]["network"] == {
        "podCIDR": "203.0.113.0/25",
        "serviceCIDR": "203.0.113.128/25",
        "clusterDomain": "example.test",
    }
    assert_has(config["spec"]["api"], port=7443, externalAddress="lb")
    assert config["spec"]["controllerManager"] == {"extraArgs": {"node-cidr-mask-size": "27"}}


# rke2: pkg/cli/cmds/server.go drops https-listen-port.
@pytest.mark.parametrize(("distribution", "port"), [("k3s", 7443), ("rke2", None)])
def test_a_k3s_founder_gets_the_networks_and_the_port(tmp_path, distribution, port):
    _, config = written(tmp_path, **INIT, **NETWORKS, distribution=distribution)
    keys = ("cluster-cidr", "service-cidr", "cluster-domain", "https-listen-port")
    assert [config.get(key) for key in keys] == ["203.0.113.0/25", "203.0.113.128/25", "example.test", port]


def test_a_joiner_keeps_the_clusters_networks(tmp_path):
    _, config = written(tmp_path, **K3S, **NETWORKS, settings="cluster-domain: old.test")
    assert (config["cluster-domain"], config.get("cluster-cidr")) == ("old.test", None)


IPV6 = {"pod_subnet": "2001:db8:1::/56", "service_subnet": "2001:db8:2::/112"}


# k0s: docs/dual-stack.md. rke2-docs: docs/networking/basic_network_options.md.
def test_a_dual_stack_founder_keeps_the_distributions_networks_of_ipv4(tmp_path):
    options = INIT | IPV6 | {"dual_stack": True, "second_node_ip": "2001:db8::12"}
    _, config = written(tmp_path, **options, distribution="rke2")
    assert config["cluster-cidr"] == "10.42.0.0/16,2001:db8:1::/56"
    assert config["node-ip"] == "198.51.100.12,2001:db8::12"
    spec = written(tmp_path, **options, distribution="k0s")[1]["spec"]
    assert spec["network"] == {
        "podCIDR": "10.244.0.0/16",
        "serviceCIDR": "10.96.0.0/12",
        "dualStack": {
            "enabled": True,
            "IPv6podCIDR": "2001:db8:1::/56",
            "IPv6serviceCIDR": "2001:db8:2::/112",
        },
    }
    assert spec["controllerManager"]["extraArgs"] == {"node-cidr-mask-size-ipv6": "64"}


# k0s: docs/single-stack-ipv6.md.
def test_every_k0s_controller_on_ipv6_alone_gets_the_feature_gate(tmp_path):
    founder = INIT | IPV6 | {"distribution": "k0s", "root": tmp_path}
    joiner = K0S | {"root": tmp_path, "settings": "spec: {network: {podCIDR: '2001:db8:1::/56'}}"}
    for options in (founder, joiner):
        assert "--feature-gates=IPv6SingleStack=true" in succeed(MODULE, **options)["arguments"]
    fail(MODULE, "unsupported_host", **founder, kubernetes_version="1.33.4")


# k0s: pkg/apis/k0s/v1beta1/api.go, at each release's tag.
@pytest.mark.parametrize(
    ("older", "newer"),
    [("1.31.12", "1.31.13"), ("1.32.9", "1.32.10"), ("1.33.5", "1.33.6"), ("1.34.0", "1.34.1")],
)
def test_only_a_k0s_that_takes_it_gets_a_port_in_its_external_address(tmp_path, older, newer):
    options = INIT | {"distribution": "k0s", "endpoint": "lb:8443"}
    fail(MODULE, "unsupported_host", root=tmp_path, **options, kubernetes_version=older)
    assert succeed(MODULE, root=tmp_path, **options, kubernetes_version=older, api_port=8443)["changed"]
    _, config = written(tmp_path, **options, kubernetes_version=newer)
    assert config["spec"]["api"]["externalAddress"] == "lb:8443"
