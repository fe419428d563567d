"""Three control planes and a worker behind haproxy and a VIP."""

from support.scenario import Api, etcd_members, server_in

VIP = "https://198.51.100.100:6443"
api = Api("cp1", VIP)


def test_every_node_is_ready_and_uses_the_vip():
    assert api.ready_nodes() == {"cp1", "cp2", "cp3", "w1"}
    assert etcd_members("cp1") == {"cp1": True, "cp2": True, "cp3": True}
    assert {server_in(host) for host in ("cp1", "cp2", "cp3", "w1")} == {VIP}


def test_a_bind_address_is_advertised_and_the_node_keeps_its_ip():
    assert "198.51.100.12" in {
        entry["addresses"][0] for entry in api.get("endpointslice", "kubernetes")["endpoints"]
    }
    assert api.get("node", "cp2")["status"]["addresses"][0]["address"] == "198.51.100.212"


def test_the_network_manifest_is_applied():
    assert api.get("configmap", "network-plugin", "--namespace=kube-system")["data"] == {"backend": "bridge"}
