"""What kubeadm_config makes of networks and inherited settings, held against the real kubeadm."""

import json

import pytest
import yaml
from support.cluster import programs
from support.discovery import own_address
from support.overlay import shell_for
from support.program import BINARY, execute, fail, result_of, succeed

MODULE = "kubeadm_config"
IP, IP6 = "198.51.100.11", "2001:db8:1::11"
HOST = {"name": "cp1", "ip": IP, "ip6": IP6}
INIT = {"operation": "init", "role": "control_plane", "host": HOST, "control_planes": [HOST]}
INIT["kubernetes_version"] = "1.34.3"
JOIN = INIT | {"operation": "join", "check_inheritance": True}
NETWORKS = {
    "pod_subnet": "203.0.113.0/25",
    "service_subnet": "203.0.113.128/25",
    "pod_subnet_ipv6": "2001:db8:2::/112",
    "service_subnet_ipv6": "2001:db8:3::/116",
    "node_prefix": "28",
    "node_prefix_ipv6": 120,
}
KEYS = "kind: EncryptionConfiguration\nresources:\n- providers: [{aescbc: {keys: [{secret: %s}]}}]\n"


@pytest.fixture(scope="module", autouse=True)
def _addresses():
    with own_address(IP):
        execute("ip", "address", "add", IP6, "dev", "lo", "nodad")
        yield
        execute("ip", "address", "delete", f"{IP6}/128", "dev", "lo")


@pytest.mark.parametrize(
    ("options", "pods", "node_ip"),
    [
        ({}, "203.0.113.0/25", IP),
        ({"ipv6_stack": "true"}, "203.0.113.0/25,2001:db8:2::/112", f"{IP},{IP6}"),
        ({"ipv4_stack": False, "ipv6_stack": True}, "2001:db8:2::/112", IP6),
        (
            {"ipv6_stack": True, "pod_subnet": "203.0.113.0/25, 2001:db8:4::/112"},
            "203.0.113.0/25,2001:db8:4::/112",
            f"{IP},{IP6}",
        ),
    ],
)
def test_the_families_in_use(tmp_path, options, pods, node_ip):
    path = tmp_path / "init.yaml"
    succeed(MODULE, path=path, cri_socket=f"unix://{tmp_path}/none", **INIT | NETWORKS | options)
    init, cluster, *_ = yaml.safe_load_all(path.read_text())
    assert cluster["networking"]["podSubnet"] == pods
    assert cluster["networking"]["serviceSubnet"].count(",") == pods.count(",")
    assert init["nodeRegistration"]["kubeletExtraArgs"] == [{"name": "node-ip", "value": node_ip}]
    judged = execute(programs() / "kubeadm", "config", "validate", "--config", path)
    assert judged.returncode == 0, judged.stderr


def test_a_dual_stack_host_with_one_address_is_warned_of():
    result = succeed(MODULE, **JOIN | {"host": {"name": "cp2", "ip": IP}, "ipv6_stack": True})
    assert "Set `ip` and `ip6`" in result["warnings"][0]


def api_server(volume, **flags):
    arguments = [{"name": name.replace("_", "-"), "value": str(value)} for name, value in flags.items()]
    settings = {"extraArgs": arguments, "extraVolumes": [{"name": "extra", "mountPath": "/in", **volume}]}
    return {"ClusterConfiguration": {"apiServer": settings}}


@pytest.mark.parametrize(
    ("path_type", "flags", "lacking"),
    [
        ("File", {}, "extra"),
        ("Directory", {}, "extra"),
        ("DirectoryOrCreate", {"audit_policy_file": "/in/policy.yaml"}, "extra/policy.yaml"),
        (None, {"authentication_config": "/in"}, "extra"),
        ("DirectoryOrCreate", {"audit_log_path": "/in/audit.log"}, None),
        (None, {"audit_log_path": "/in/audit.log"}, None),
        (None, {"kubelet_certificate_authority": "/etc/kubernetes/pki/ca.crt"}, None),
        (None, {"oidc_ca_file": "/etc/kubernetes/pki/oidc.crt"}, "/etc/kubernetes/pki/oidc.crt"),
    ],
)
def test_a_control_plane_needs_the_files_that_its_components_read(tmp_path, path_type, flags, lacking):
    overrides = api_server({"hostPath": str(tmp_path / "extra"), "pathType": path_type}, **flags)
    succeed(MODULE, overrides=overrides, **JOIN | {"role": "worker"})
    succeed(MODULE, overrides=overrides, **JOIN | {"check_inheritance": False})
    if lacking:
        assert (
            f"lacks {tmp_path / lacking}," in fail(MODULE, "missing_file", overrides=overrides, **JOIN)["msg"]
        )
    else:
        succeed(MODULE, overrides=overrides, **JOIN)


def test_every_control_plane_has_the_same_encryption_keys(tmp_path):
    keys = tmp_path / "keys.yaml"
    keys.write_text(KEYS % "Zmlyc3Q=")
    overrides = api_server({"hostPath": str(keys)}, encryption_provider_config="/in")
    founded = succeed(MODULE, overrides=overrides, **INIT)
    assert "Zmlyc3Q=" not in str(founded)
    keys.write_bytes(("# The same, from Windows.\n" + KEYS % "Zmlyc3Q=").replace("\n", "\r\n").encode())
    succeed(MODULE, inheritance=founded["inheritance"], **JOIN)
    keys.write_text(KEYS % "b3RoZXI=")
    assert "differs" in fail(MODULE, "missing_file", inheritance=founded["inheritance"], **JOIN)["msg"]


def test_a_copy_that_was_set_aside_for_a_reset_counts(tmp_path):
    overrides = api_server({}, audit_policy_file="/etc/kubernetes/pki/policy.yaml")
    shell = shell_for(tmp_path, {"etc/kubernetes/kubejoin/kept/etc/kubernetes/pki/policy.yaml": ""})
    arguments = json.dumps(JOIN | {"overrides": overrides})
    assert not result_of(execute(shell, "-c", f"{BINARY} {MODULE}", stdin=arguments)).get("failed")


def test_etcd_inherits_no_other_hosts_address():
    def listening_on(host):
        flags = [{"name": "listen-metrics-urls", "value": f"http://127.0.0.1:2381,http://{host}:2381"}]
        return JOIN | {"overrides": {"ClusterConfiguration": {"etcd": {"local": {"extraArgs": flags}}}}}

    succeed(MODULE, **listening_on("0.0.0.0"))
    succeed(MODULE, **listening_on(IP))
    assert "198.51.100.12" in fail(MODULE, "shared_bind_address", **listening_on("198.51.100.12"))["msg"]
