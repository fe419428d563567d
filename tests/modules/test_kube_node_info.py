import json
import re
import shutil

import pytest
from support import pki
from support.cluster import SYSTEM, client_context, request
from support.overlay import shell_for
from support.program import BINARY, assert_has, execute, result_of, snapshot, succeed
from support.servers import dead_url

MODULE = "kube_node_info"
NODES = "/api/v1/nodes"


def survey(folder, **options):
    before = snapshot(folder)
    result = succeed(MODULE, data_dir=folder, timeout=60, **options)
    assert (result["changed"], snapshot(folder)) == (False, before)
    return result


def join(folder, server, ca, name="worker-1", **details):
    """Write a kubelet's kubeconfig and certificate, as a join leaves them."""
    client = ca.issue(f"system:node:{name}", group="system:nodes", **details)
    both = folder / "kubelet-client-current.pem"
    both.write_text(client.pem + client.key_pem)
    user = {"client-certificate": str(both), "client-key": str(both)}
    (folder / "kubelet.conf").write_text(pki.kubeconfig(server, ca, user))
    return folder


@pytest.fixture
def node(cluster):
    cluster.put(NODES, "worker-1", status={"conditions": [{"type": "Ready", "status": "True"}]})


def test_absent(tmp_path):
    (tmp_path / "manifests").mkdir()
    assert_has(survey(tmp_path), state="absent", node_name=None, ca_cert_hash=[])
    assert survey(tmp_path / "missing", servers=dead_url())["state"] == "absent"


def test_an_absent_host_notes_a_cluster(tmp_path, cluster):
    result = survey(tmp_path, servers=[dead_url(), cluster.url])
    assert_has(result, state="absent", cluster_seen_at=cluster.url)


@pytest.mark.parametrize("trace", ["bootstrap-kubelet.conf", "pki/ca.crt", "manifests/etcd.yaml"])
def test_partial(tmp_path, trace):
    (tmp_path / trace).parent.mkdir(exist_ok=True)
    (tmp_path / trace).touch()
    assert survey(tmp_path)["state"] == "partial"


def test_partial_before_the_first_certificate(tmp_path, ca):
    (join(tmp_path, dead_url(), ca) / "kubelet-client-current.pem").unlink()
    assert_has(survey(tmp_path), state="partial", ca_cert_hash=[ca.pin])


@pytest.mark.parametrize("status", ["True", "False", "Unknown"])
def test_member(tmp_path, cluster, status):
    cluster.put(NODES, "worker-1", status={"conditions": [{"type": "Ready", "status": status}]})
    result = survey(join(tmp_path, cluster.url, cluster.ca), ca_cert_hash=cluster.ca.pin)
    assert_has(result, state="member", node_name="worker-1", role="worker", ready=status == "True")
    assert_has(result, server=cluster.url, server_reachable=True, ca_cert_hash=[cluster.ca.pin])


@pytest.mark.usefixtures("node")
def test_a_kubelet_that_may_not_list_nodes_is_a_member(tmp_path, cluster):
    both = str(join(tmp_path, cluster.url, cluster.ca) / "kubelet-client-current.pem")
    assert request(client_context(cluster.ca, (both, both)), "GET", cluster.url + NODES)[0] == 403
    assert survey(tmp_path)["state"] == "member"


def test_orphaned(tmp_path, cluster):
    result = survey(join(tmp_path, cluster.url, cluster.ca, "deleted"))
    assert_has(result, state="orphaned", node_name="deleted", server_reachable=True)


def test_foreign(tmp_path, servers, ca):
    server = servers.https()
    result = survey(join(tmp_path, dead_url(), ca), ca_cert_hash=pki.authority().pin, servers=server)
    assert_has(result, state="foreign", ca_cert_hash=[ca.pin])
    assert server.connections == 0


@pytest.mark.usefixtures("node")
def test_a_stale_own_server(tmp_path, cluster):
    stale = dead_url()
    join(tmp_path, stale, cluster.ca)
    assert_has(survey(tmp_path), state="unknown", server=stale, server_reachable=False)
    assert_has(survey(tmp_path, servers=cluster.url), state="member", server=stale, server_reachable=False)


@pytest.mark.usefixtures("node")
def test_a_server_behind_a_proxy_is_not_called_unreachable(tmp_path, cluster):
    path = join(tmp_path, dead_url(), cluster.ca) / "kubelet.conf"
    path.write_text(
        re.sub(r"(?m)^( +)server:", r"\1proxy-url: http://proxy.invalid\n\1server:", path.read_text())
    )
    assert_has(survey(tmp_path, servers=cluster.url), state="member", server_reachable=None)


@pytest.mark.usefixtures("node")
def test_an_expired_credential_is_unknown(tmp_path, cluster):
    result = survey(join(tmp_path, cluster.url, cluster.ca, days=(-2, -1)))
    assert_has(result, state="unknown", credential_rejected=True, server_reachable=True)


@pytest.mark.parametrize(
    "answer", [(200, {"metadata": {"name": "worker-1"}}), (404, {"kind": "Status", "reason": "NotFound"})]
)
def test_a_server_of_another_ca_does_not_count(tmp_path, servers, ca, answer):
    foreign = servers.foreign((answer[0], json.dumps(answer[1])))
    assert_has(survey(join(tmp_path, foreign, ca)), state="unknown", server_reachable=False)
    assert foreign.requests == []


@pytest.mark.parametrize("answer", [(404, "no such page"), (200, "ok"), (403, ""), (503, "")])
def test_an_answer_that_is_not_about_the_node_is_unknown(tmp_path, servers, ca, answer):
    assert survey(join(tmp_path, servers.https(answer), ca))["state"] == "unknown"


@pytest.mark.parametrize("text", ["", "clusters: ["])
def test_a_damaged_kubeconfig_is_not_absent(tmp_path, text):
    (tmp_path / "kubelet.conf").write_text(text)
    assert survey(tmp_path)["state"] == "unknown"


@pytest.mark.usefixtures("node")
def test_a_control_plane_asks_its_own_server_and_etcd(tmp_path, cluster):
    shutil.copytree(cluster.folder / "manifests", tmp_path / "manifests")
    result = survey(join(tmp_path, dead_url(), cluster.ca))
    assert_has(result, state="member", role="control_plane", etcd="stacked")
    assert [(member["name"], member["healthy"]) for member in result["etcd_members"]] == [("master-1", True)]

    (tmp_path / "manifests/etcd.yaml").unlink()
    assert_has(survey(tmp_path), state="member", etcd="external", etcd_members=None)


def test_a_control_plane_whose_etcd_is_down_names_it(tmp_path, cluster):
    shutil.copytree(cluster.folder / "manifests", tmp_path / "manifests")
    join(tmp_path, cluster.url, cluster.ca)
    with cluster.without_etcd():
        result = succeed(MODULE, data_dir=tmp_path)
    assert result["state"] == "unknown"
    assert result["msg"].startswith("its API server fails the checks etcd")


def test_a_ca_that_the_operator_provided_is_no_trace_of_a_join(tmp_path, ca):
    _, key = ca.write(tmp_path / "pki/ca")
    assert_has(survey(tmp_path), state="absent", ca_cert_hash=[ca.pin], has_ca_key=True)
    ca.issue_server().write(tmp_path / "pki/apiserver")
    assert_has(survey(tmp_path), state="partial", role="control_plane")
    (tmp_path / "pki/apiserver.crt").unlink()
    key.unlink()
    assert_has(survey(tmp_path), state="absent", has_ca_key=False)


@pytest.mark.parametrize(
    ("files", "state", "etcd"),
    [
        ({}, "partial", "leftover"),
        (
            {"etc/systemd/system/etcd.service": "", "etc/etcd.env": "ETCD_CERT_FILE=/etc/ssl/etcd/a"},
            "absent",
            "service",
        ),
        (
            {"etc/systemd/system/etcd.service": "", "etc/etcd/etcd.conf": "CERT=/etc/kubernetes/pki/etcd/a"},
            "absent",
            "service_on_pki",
        ),
        ({"etc/systemd/system/etcd.service": "", "var/lib/kubelet/config.yaml": ""}, "partial", "service"),
    ],
)
def test_the_data_of_an_etcd_service_is_no_trace_of_a_join(tmp_path, files, state, etcd):
    result = survey_host(tmp_path, {"var/lib/etcd/member/wal": "", **files})
    assert_has(result, state=state, host_etcd=etcd, kubelet_configured="var/lib/kubelet/config.yaml" in files)


def test_a_kubelet_that_keeps_only_the_ca_in_kubeadms_folder_is_not_absent(tmp_path, ca):
    files = {"etc/kubernetes/pki/ca.crt": ca.pem, "var/lib/kubelet/pods/one/etc-hosts": ""}
    assert survey_host(tmp_path, files)["state"] == "partial"


def test_data_that_an_etcd_has_open_is_not_left_over(tmp_path, cluster):
    (tmp_path / "var/lib").mkdir(parents=True)
    (tmp_path / "var/lib/etcd").symlink_to(cluster.folder / "master-1")
    assert_has(survey_host(tmp_path, {}), state="partial", host_etcd=None)


def survey_host(root, files):
    return result_of(execute(shell_for(root, files), "-c", f"{BINARY} {MODULE}", stdin="{}"))


@pytest.mark.usefixtures("node")
@pytest.mark.parametrize(("network", "conflicts"), [("10.244.0.0/16", True), ("203.0.113.0/24", False)])
def test_a_control_plane_reads_the_clusters_configuration(tmp_path, cluster, network, conflicts):
    shutil.copytree(cluster.folder / "manifests", tmp_path / "manifests")
    shutil.copy(cluster.kubeconfig, tmp_path)
    kubelet = cluster.ca.issue("system:node:worker-1", group="system:masters")
    (tmp_path / "kubelet.conf").write_text(pki.kubeconfig(cluster.url, cluster.ca, pki.embedded(kubelet)))
    configuration = "kind: ClusterConfiguration\nnetworking: {podSubnet: 203.0.113.0/25}\n"
    cluster.put(f"{SYSTEM}/configmaps", "kubeadm-config", data={"ClusterConfiguration": configuration})
    if not cluster.api("GET", "/api/v1/namespaces/kube-flannel"):
        cluster.put("/api/v1/namespaces", "kube-flannel")
    settings = {"net-conf.json": json.dumps({"Network": network})}
    cluster.put("/api/v1/namespaces/kube-flannel/configmaps", "kube-flannel-cfg", data=settings)
    result = survey(tmp_path)
    assert (result["lacks_endpoint"], "pod_network_conflict" in result) == (True, conflicts)
    assert "worker-1" in [node["name"] for node in result["nodes"]]
    assert result["bind_addresses"]["kube_controller_manager_bind_address"] == "127.0.0.3"
