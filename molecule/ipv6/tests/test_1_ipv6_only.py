"""Two control planes, one with bind addresses, and a worker, none of which has an IPv4 address."""

from support.scenario import Api, etcd_members, on, play, server_in

ADDRESSES = {"cp1": "2001:db8:1::11", "cp2": "2001:db8:1::12", "w1": "2001:db8:1::21"}
ENDPOINT = "https://[2001:db8:1::11]:6443"
api = Api("cp1", ENDPOINT)


def test_every_node_is_ready_at_its_ipv6_address():
    assert api.ready_nodes() == set(ADDRESSES)
    assert etcd_members("cp1") == {"cp1": True, "cp2": True}
    for host, address in ADDRESSES.items():
        assert on(host, "ip", "-4", "-oneline", "address", "show", "scope", "global") == ""
        assert api.get("node", host)["status"]["addresses"][0]["address"] == address
    assert api.get("service", "kubernetes")["spec"]["clusterIP"] == "2001:db8:3::1"


def test_the_components_listen_at_the_bind_address():
    for port in 6443, 10257, 10259:
        sockets = on("cp2", "ss", "--listening", "--tcp", "--numeric", "--no-header", f"sport = {port}")
        assert [line.split()[3] for line in sockets.splitlines()] == [f"[2001:db8:1::12]:{port}"]


def test_a_stale_kubelet_conf_is_repointed():
    on("w1", "sed", "-i", "s/db8:1::11/db8:1::14/", "/etc/kubernetes/kubelet.conf")
    assert play("repair").changed == {"w1"}
    assert server_in("w1") == ENDPOINT
