"""A run is killed, and then every node loses power."""

from support.scenario import Api, etcd_members, eventually, join_secrets, killed_play, lab, on, play, started

MARK = "/var/lib/k0s/kubejoin/unfinished"
api = Api("cp2", "https://[2001:db8:1::12]:6443", "/var/lib/k0s/pki/admin.conf")


def test_a_join_that_was_killed_once_the_kubelet_had_its_credential_is_completed():
    on("w1", "sh", "-c", "k0s stop && k0s reset")
    api.kubectl("delete", "node", "w1")
    killed_play("scale", "PLAY", "--limit=w1", once=("w1", "/var/lib/k0s/kubelet.conf"))
    assert on("w1", "cat", MARK) == "join\n"
    assert len(join_secrets(api)) == 1
    before = api.uid("node", "w1"), started("w1", "k0sworker")
    assert play("scale", "--limit=w1").says("worker: joined")
    assert (on("w1", "ls", "/var/lib/k0s/kubejoin"), api.ready_nodes()) == ("", {"w1"})
    assert (api.uid("node", "w1"), started("w1", "k0sworker")) == before
    assert join_secrets(api) == []


def test_the_cluster_comes_back_from_a_reboot_with_new_certificates():
    def certificates():
        return {on("cp2", "cat", f"/var/lib/k0s/pki/{name}.crt") for name in ("admin", "server", "etcd/peer")}

    node, old = api.uid("node", "w1"), certificates()
    lab("reboot", "cp1", "cp2", "w1")
    for host in ("cp1", "cp2", "w1"):
        eventually(lambda host=host: on(host, "k0s", "status"))
    api.await_heartbeats("w1", 1)
    assert (etcd_members("cp2"), api.uid("node", "w1")) == ({"cp1": True, "cp2": True}, node)
    assert certificates() & old == set()
    # The saved kubeconfig would get the new certificate.
    assert play("cluster", kubejoin_kubeconfig="").changed == set()
