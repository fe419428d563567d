from support import pki
from support.cluster import client_context, eventually, request
from support.discovery import RBAC
from support.program import CHECK, succeed
from support.servers import dead_url

MODULE = "kube_admin_binding"
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


def test_admin_conf_gets_its_rights_while_the_endpoint_is_dead(cluster, tmp_path):
    (tmp_path / "manifests").symlink_to(cluster.folder / "manifests")
    kubeconfig = tmp_path / "super-admin.conf"
    kubeconfig.write_text(pki.kubeconfig(dead_url(), cluster.ca, pki.embedded(cluster.admin)))
    admin = cluster.ca.issue("kubernetes-admin", group="kubeadm:cluster-admins").write(tmp_path / "admin")

    def status():
        return request(client_context(cluster.ca, admin), "GET", cluster.url + LEASES)[0]

    assert succeed(MODULE, kubeconfig=kubeconfig, **CHECK)["changed"]
    assert status() == 403
    assert succeed(MODULE, kubeconfig=kubeconfig)["changed"]
    eventually(lambda: status() == 200)
    assert not succeed(MODULE, kubeconfig=kubeconfig)["changed"]
    cluster.api("DELETE", f"{RBAC}/clusterrolebindings/kubeadm:cluster-admins")
