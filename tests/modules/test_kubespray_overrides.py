import pytest
from support.program import assert_has, fail, reasons, succeed

MODULE = "kubespray_overrides"
BIND = "kube_apiserver_bind_address"
BALANCER = {"address": "198.51.100.100", "port": 8443}


def control_planes(*binds, **first):
    hosts = [{"name": f"cp{n}", "ip": f"198.51.100.1{n}", BIND: bind} for n, bind in enumerate(binds, 1)]
    return [hosts[0] | first, *hosts[1:]]


ON_NODES = control_planes("198.51.100.11", "198.51.100.12")
APART = control_planes("198.51.100.211", "198.51.100.12")


def overrides(node, hosts, **options):
    return succeed(MODULE, node=node, control_planes=hosts, **options)


def flags(result):
    return {patch["target"]: patch["patch"][0]["value"] for patch in result["additions"]["kubeadm_patches"]}


def peers(result):
    return {(entry["host"], entry["name"]): entry["value"] for entry in result["peer_variables"]}


def test_an_inventory_with_no_bind_address_is_left_as_kubespray_reads_it():
    result = overrides("cp2", control_planes(None, None))
    assert_has(result, variables={}, additions={}, obstacles=[], repoint_kube_proxy=False)
    assert_has(result, defaults={"first_kube_control_plane_address": "198.51.100.11"})


@pytest.mark.parametrize("wildcard", ["0.0.0.0", " [::] ", "0:0:0:0:0:0:0:0"])
def test_every_wildcard_is_spelt_as_kubespray_knows_it(wildcard):
    result = overrides("cp2", control_planes(wildcard, wildcard))
    assert_has(result, variables={BIND: "::"}, additions={}, discovery_address="198.51.100.11:6443")


def test_a_flag_given_as_text_becomes_a_boolean():
    result = overrides("w1", ON_NODES, loadbalancer_apiserver_localhost="false")
    assert_has(result, variables={"loadbalancer_apiserver_localhost": False}, repoint_kube_proxy=False)


def test_a_host_on_the_wildcard_does_not_inherit_the_firsts_address():
    assert flags(overrides("cp2", control_planes("198.51.100.11", None))) == {
        "kube-apiserver": "--bind-address=::"
    }


def test_the_schedulers_patch_needs_the_version():
    options = {"node": "cp2", "control_planes": ON_NODES, "kube_scheduler_bind_address": "127.0.0.1"}
    assert "kube_version" in fail(MODULE, "invalid_argument", **options)["msg"]
    assert flags(succeed(MODULE, kube_version="1.34.3", **options)) == {
        "kube-apiserver": "--bind-address=198.51.100.12",
        "kube-scheduler": "--bind-address=127.0.0.1",
    }


def test_patches_for_an_unknown_release_come_with_a_warning():
    assert "1.38.0" in overrides("cp1", ON_NODES, kube_version="1.38.0")["warnings"][0]
    assert not overrides("cp1", ON_NODES, kube_version="1.37.4").get("warnings")
    assert not overrides("cp1", control_planes(None), kube_version="1.38.0").get("warnings")


def test_only_a_first_control_plane_off_its_node_address_gets_a_name_for_the_api():
    def name(node, hosts, **options):
        return overrides(node, hosts, **options)["defaults"].get("kubeadm_config_api_fqdn")

    assert name("cp1", APART) == "198.51.100.211"
    assert name("cp1", ON_NODES) is None
    assert name("cp2", control_planes("198.51.100.211", "198.51.100.212")) is None
    assert name("cp1", APART, loadbalancer_apiserver=BALANCER) is None


def test_a_balancer_stays_the_way_in():
    result = overrides("cp1", APART, loadbalancer_apiserver=BALANCER, etcd_hosts=["cp1"])
    assert_has(result, discovery_address="198.51.100.100:8443", obstacles=[], repoint_kube_proxy=False)
    assert "kube_apiserver_endpoint" not in result["defaults"]
    assert result["defaults"]["kube_apiserver_access_address"] == "198.51.100.211"


def test_ipv6_is_bracketed_only_where_a_port_follows():
    hosts = [{"name": "cp1", "ip6": "2001:db8::11", BIND: "2001:DB8::211"}]
    result = overrides("cp1", hosts, ipv4_stack=False)
    assert_has(result, discovery_address="[2001:db8::211]:6443", obstacles=[])
    assert_has(
        result["defaults"],
        kube_apiserver_address="2001:db8::211",
        kube_apiserver_endpoint="https://[2001:db8::211]:6443",
        kubeadm_config_api_fqdn="[2001:db8::211]",
    )
    assert peers(result)["cp1", "access_ip6"] == "2001:db8::211"


def test_the_access_address_follows_the_bind_address_unless_etcd_or_the_operator_holds_it():
    assert peers(overrides("w1", APART))["cp1", "main_access_ip"] == "198.51.100.211"
    held_by_etcd = peers(overrides("w1", APART, etcd_hosts=["cp1"]))
    assert held_by_etcd == {
        ("cp1", "main_access_ip"): "198.51.100.11",
        ("cp2", "main_access_ip"): "198.51.100.12",
    }
    behind_nat = overrides("w1", control_planes("198.51.100.11", access_ip="203.0.113.11"))
    assert (peers(behind_nat), behind_nat["obstacles"]) == ({("cp1", "main_access_ip"): "203.0.113.11"}, [])


def test_kubeadms_etcd_is_told_every_address_that_a_peer_may_dial_from():
    hosts = control_planes("198.51.100.211", "198.51.100.12", default_ipv4="203.0.113.11")
    names = overrides("cp1", hosts)["additions"]["etcd_cert_alt_ips"]
    assert set(names) == {"198.51.100.11", "198.51.100.211", "203.0.113.11", "198.51.100.12"}
    assert "etcd_cert_alt_ips" not in overrides("cp1", hosts, etcd_hosts=["cp1"])["additions"]


@pytest.mark.parametrize(
    ("reason", "hosts", "options"),
    [
        ("bind_address_unusable", control_planes("198.51.100.11", "198.51.100.11"), {}),
        ("bind_address_unusable", control_planes(None, "127.0.0.1"), {}),
        ("bind_address_unusable", control_planes(None, "2001:db8::12"), {}),
        ("local_proxy_misses", APART, {"etcd_hosts": ["cp1", "cp2"]}),
        ("local_proxy_misses", control_planes("198.51.100.211", access_ip="203.0.113.11"), {}),
        ("local_proxy_port", ON_NODES, {"loadbalancer_apiserver_port": "8443"}),
        ("upgrade_check_misses", APART, {"upgrade": True}),
        ("kube_vip_misses", ON_NODES, {"kube_vip_enabled": True}),
        ("kube_vip_misses", control_planes(None, "198.51.100.12"), {"kube_vip_enabled": "true"}),
        ("balancer_ipv6", ON_NODES, {"loadbalancer_apiserver": {"address": "2001:db8::100"}}),
        ("balancer_on_loopback", ON_NODES, {"loadbalancer_apiserver": {"address": "127.0.0.1"}}),
        (
            "balancer_on_loopback",
            ON_NODES,
            {"loadbalancer_apiserver": BALANCER, "loadbalancer_apiserver_localhost": True},
        ),
        ("mixed_ports", control_planes(None, None, kube_apiserver_port=8443), {}),
        ("second_cluster", ON_NODES, {"blank": ["cp1"], "joined": ["cp2"]}),
        ("shared_flag", ON_NODES, {"apiserver_flags": ["v", "advertise-address"]}),
        ("component_ipv6", ON_NODES, {"kube_controller_manager_bind_address": "::1"}),
        (
            "inherited_address",
            ON_NODES,
            {"inherited_manifests": ["/etc/kubernetes/manifests/kube-scheduler.yaml"]},
        ),
    ],
)
def test_obstacles(reason, hosts, options):
    assert reasons(overrides("cp1", hosts, **options)["obstacles"]) == [reason]


def test_a_newcomer_is_an_obstacle_only_if_its_etcd_would_dial_from_another_address():
    def found(hosts):
        return reasons(overrides("cp2", hosts, blank=["cp2"], joined=["cp1"])["obstacles"])

    assert found(control_planes("198.51.100.11", "198.51.100.212")) == ["etcd_peer_names"]
    assert found(control_planes("198.51.100.211", "198.51.100.212")) == []
    assert found(ON_NODES) == []


def test_kube_vip_is_no_obstacle_on_the_wildcard():
    assert overrides("cp1", control_planes(None, "0.0.0.0"), kube_vip_enabled=True)["obstacles"] == []


def test_creating_a_cluster_that_cannot_be_upgraded_comes_with_a_warning():
    created = overrides("cp1", APART, blank=["cp1", "cp2"])
    (warning,) = created["warnings"]
    assert "(upgrade_check_misses): cp1 listens on 198.51.100.211" in warning
    assert created["obstacles"] == []
    assert not overrides("cp1", ON_NODES, blank=["cp1", "cp2"]).get("warnings")
    assert not overrides("cp1", APART, blank=["cp2"], joined=["cp1"]).get("warnings")


BEHIND_NAT = control_planes("198.51.100.211", None, access_ip="203.0.113.11")


@pytest.mark.parametrize(
    ("misses", "hosts", "options"),
    [
        (False, ON_NODES, {}),
        (False, APART, {}),
        (False, [{"name": "cp1", "ip6": "2001:db8::11", BIND: "2001:db8::211"}], {"ipv4_stack": False}),
        (True, BEHIND_NAT, {}),
        (True, control_planes(None, access_ip="203.0.113.11"), {}),
        (False, BEHIND_NAT, {"etcd_hosts": ["cp1"]}),
        (False, BEHIND_NAT, {"leaving": ["cp2"]}),
        (False, BEHIND_NAT, {"etcd_peer_url": "https://198.51.100.211:2380"}),
        (False, BEHIND_NAT, {"etcd_access_address": "198.51.100.211"}),
        (True, APART, {"etcd_access_address": "198.51.100.11"}),
        (True, APART, {"kube_apiserver_address": "198.51.100.11"}),
        (True, APART, {"member_peer_urls": ["https://198.51.100.11:2380"]}),
        (False, BEHIND_NAT, {"member_peer_urls": ["https://203.0.113.11:2380"]}),
        (True, ON_NODES, {"etcd_group": ["cp2"]}),
        (True, [ON_NODES[1], {"name": "cp1"}], {}),
    ],
)
def test_a_removal_stops_only_where_the_etcd_member_would_stay(misses, hosts, options):
    result = overrides("cp1", hosts, **{"leaving": ["cp1"], "etcd_group": ["cp1", "cp2"]} | options)
    assert reasons(result["obstacles"]) == (["removal_misses_member"] if misses else [])


def test_a_removal_is_not_stopped_by_what_it_would_mend_and_leaves_kube_proxy_alone():
    manifests = ["/etc/kubernetes/manifests/kube-scheduler.yaml"]
    result = overrides("cp2", ON_NODES, leaving=["cp2"], etcd_group=["cp2"], inherited_manifests=manifests)
    assert_has(result, obstacles=[], repoint_kube_proxy=False)
