"""A k0s cluster whose hosts have no IPv4 address."""

from support.scenario import Api, etcd_members, join_secrets, server_in

CP1 = "https://[2001:db8:1::11]:6443"
api = Api("cp2", "https://[2001:db8:1::12]:6443", "/var/lib/k0s/pki/admin.conf")


def test_both_joins_went_over_ipv6():
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}
    assert (api.ready_nodes(), server_in("w1", "/var/lib/k0s/kubelet.conf")) == ({"w1"}, CP1)
    assert join_secrets(api) == []


def test_the_node_and_the_services_have_the_inventorys_addresses():
    assert {"type": "InternalIP", "address": "2001:db8:1::21"} in api.get("node", "w1")["status"]["addresses"]
    assert api.get("service", "kubernetes")["spec"]["clusterIP"] == "2001:db8:3::1"
