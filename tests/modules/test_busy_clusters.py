"""Lists that take several pages, and servers that keep answering 429."""

import base64
import contextlib
import http.client
import json
import shutil
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from support import pki
from support.cluster import client_context, eventually, request, static_pod
from support.discovery import NODES
from support.program import assert_has, succeed
from support.servers import dead_url

NAMES = [f"paged-{number:03}" for number in range(120)]
BUSY = (429, "Too many requests", {"Retry-After": "1"})
SWAMPED = (429, "Too many requests", {"Retry-After": "3600"})
FLOW_CONTROL = "/apis/flowcontrol.apiserver.k8s.io/v1"


def worker(folder, server, ca, name="paged-000"):
    kubelet = ca.issue(f"system:node:{name}", group="system:nodes")
    (folder / "kubelet.conf").write_text(pki.kubeconfig(server, ca, pki.embedded(kubelet)))
    return folder


def control_plane(folder, server, cluster):
    (folder / "manifests").mkdir()
    flags = {"bind-address": server.host, "secure-port": server.port}
    (folder / "manifests/kube-apiserver.yaml").write_text(static_pod("kube-apiserver", flags))
    shutil.copy(cluster.kubeconfig, folder)
    return worker(folder, server, cluster.ca)


def survey(folder, timeout=60, **options):
    return succeed("kube_node_info", data_dir=folder, timeout=timeout, **options)


def cursor_of(asked):
    return parse_qs(urlsplit(asked.path).query).get("continue", [None])[0]


def is_node_list(asked):
    return urlsplit(asked.path).path == NODES


@pytest.fixture(scope="module")
def nodes(cluster):
    for name in NAMES:
        cluster.put(NODES, name)
    yield
    for name in NAMES:
        cluster.api("DELETE", f"{NODES}/{name}")


@pytest.fixture(scope="module")
def uncached(cluster):
    """An API server that reads every page from etcd."""
    daemon = cluster.start_api_server("127.0.0.1", {"watch-cache": "false"})
    yield daemon
    daemon.kill()


@pytest.fixture
def relay(cluster, servers, tmp_path_factory):
    """Starts a server in front of a real one. `meddle` sees each request first, and may answer it."""
    context = client_context(cluster.ca, cluster.admin.write(tmp_path_factory.mktemp("relay") / "admin"))

    def start(meddle, url=cluster.url):
        def answer(asked):
            if own := meddle(asked):
                return own
            status, body = request(context, "GET", url + asked.path)
            return status, json.dumps(body)

        return servers.https(answer, identity=cluster.ca.issue_server(), client_ca=cluster.ca)

    return start


def listed(result):
    return [node["name"] for node in result["nodes"] if node["name"].startswith("paged-")]


@pytest.mark.usefixtures("nodes")
def test_every_list_of_a_survey_is_paged_and_each_page_outlasts_a_429(tmp_path, cluster, relay):
    refused = set()

    def refuse_once(asked):
        if is_node_list(asked) and asked.path not in refused:
            refused.add(asked.path)
            return BUSY
        return None

    server = relay(refuse_once)
    assert listed(survey(control_plane(tmp_path, server, cluster), thorough=True)) == NAMES
    assert len(refused) >= 3
    for kind in ("nodes", "pods", "secrets", "poddisruptionbudgets"):
        paths = [urlsplit(asked.path) for asked in server.requests]
        queries = [parse_qs(path.query) for path in paths if path.path.endswith(f"/{kind}")]
        assert queries, kind
        assert all(0 < int(query["limit"][0]) <= 50 for query in queries)


@pytest.mark.usefixtures("nodes")
def test_a_worker_asks_only_for_its_own_node(tmp_path, cluster, relay):
    server = relay(lambda _: None)
    assert survey(worker(tmp_path, server, cluster.ca))["state"] == "member"
    assert sorted(asked.path for asked in server.requests) == [f"{NODES}/paged-000", "/readyz"]


@pytest.mark.usefixtures("nodes")
def test_a_list_begins_again_when_etcd_drops_its_revision(tmp_path, cluster, relay, uncached):
    cursors = []

    def compact_once(asked):
        cursors.extend([cursor_of(asked)] if is_node_list(asked) else [])
        if is_node_list(asked) and len(cursors) == 2:
            revision = cluster.put(NODES, NAMES[0])["metadata"]["resourceVersion"]
            url = f"{cluster.etcd.members['master-1'].url}/v3/kv/compaction"
            request(cluster.etcd.context, "POST", url, {"revision": revision, "physical": True})

    server = relay(compact_once, uncached.url)
    assert listed(survey(control_plane(tmp_path, server, cluster))) == NAMES
    assert cursors.count(None) == 2


@pytest.mark.usefixtures("nodes")
def test_a_list_that_always_expires_is_given_up_and_not_taken_for_whole(tmp_path, cluster, relay):
    server = relay(lambda asked: (410, "{}") if cursor_of(asked) else None)
    assert survey(control_plane(tmp_path, server, cluster)).get("nodes") is None
    assert sum(map(is_node_list, server.requests)) == 8


@pytest.mark.usefixtures("nodes")
def test_an_empty_page_does_not_end_a_list(tmp_path, cluster, relay):
    def page(asked):
        if "limit=" not in asked.path or cursor_of(asked):
            return None
        return 200, json.dumps({"items": [], "metadata": {"continue": start}})

    start = {"v": "meta.k8s.io/v1", "rv": -1, "start": "a"}
    start = base64.urlsafe_b64encode(json.dumps(start).encode()).decode().rstrip("=")
    server = relay(page)
    assert listed(survey(control_plane(tmp_path, server, cluster))) == NAMES
    assert any("/pods?" in asked.path and cursor_of(asked) for asked in server.requests)


@pytest.mark.usefixtures("nodes")
def test_a_node_that_the_api_server_throttles_is_not_orphaned(tmp_path, cluster):
    """Its priority level has one seat and no queue, and a request that is never finished holds that seat."""
    seats = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    everything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": True}
    subject = {"kind": "User", "user": {"name": "system:node:paged-001"}}
    rules = [{"subjects": [subject], "resourceRules": [everything]}]
    cluster.put(
        f"{FLOW_CONTROL}/prioritylevelconfigurations", "one", spec={"type": "Limited", "limited": seats}
    )
    schema = {"priorityLevelConfiguration": {"name": "one"}, "matchingPrecedence": 2, "rules": rules}
    cluster.put(f"{FLOW_CONTROL}/flowschemas", "one", spec=schema)
    worker(tmp_path, cluster.url, cluster.ca, "paged-001")
    kubelet = cluster.ca.issue("system:node:paged-001", group="system:nodes")
    context = client_context(cluster.ca, kubelet.write(tmp_path / "holder"))
    address, path = urlsplit(cluster.url), f"{NODES}/paged-001"
    with contextlib.ExitStack() as holders:

        def is_full():
            holder = http.client.HTTPSConnection(address.hostname, address.port, context=context)
            holders.callback(holder.close)
            holder.request("PUT", path, headers={"Content-Length": "9", "Content-Type": "application/json"})
            return request(context, "GET", cluster.url + path)[0] == 429

        eventually(is_full)
        throttled = survey(tmp_path, timeout=8)
        assert_has(throttled, state="unknown", server_reachable=True)
        assert "429" in throttled["msg"]
        threading.Timer(2, holders.close).start()
        assert survey(tmp_path)["state"] == "member"


def test_a_busy_server_is_not_down_and_its_node_is_not_missing(tmp_path, servers, ca):
    result = survey(worker(tmp_path, servers.https(SWAMPED), ca))
    assert_has(result, state="unknown", server_reachable=True, credential_rejected=False)
    assert "429" in result["msg"]
    assert result["named_servers"][0]["works"] is None


def test_a_busy_control_plane_is_neither_ready_nor_down(tmp_path, cluster, relay):
    server = relay(lambda _: SWAMPED)
    result = survey(control_plane(tmp_path, server, cluster), servers=[server, dead_url()])
    assert [report.get("usable") for report in (result["api_server"], *result["candidates"])] == [
        None,
        None,
        False,
    ]


def test_a_blank_host_takes_a_busy_server_for_a_cluster(tmp_path, servers):
    server = servers.https(SWAMPED)
    assert_has(survey(tmp_path, servers=server), state="absent", cluster_seen_at=server.url)


def test_a_kubeconfig_keeps_a_busy_server(tmp_path, servers, ca):
    busy = servers.https(SWAMPED)
    path = worker(tmp_path, busy, ca) / "kubelet.conf"
    result = succeed("kubeconfig_server", path=path, servers=servers.https(), timeout=60)
    assert_has(result, changed=False, server=busy.url)


def test_a_kubeconfig_keeps_a_busy_server_that_is_slow_at_the_next_try(tmp_path, servers, ca):
    released, answers = threading.Event(), iter([(429, "", {"Retry-After": "0"})])
    busy = servers.https(lambda _: next(answers, None) or (released.wait() and BUSY))
    path = worker(tmp_path, busy, ca) / "kubelet.conf"
    result = succeed("kubeconfig_server", path=path, servers=servers.https(), timeout=60)
    released.set()
    assert_has(result, changed=False, server=busy.url)


def test_kube_proxy_keeps_a_busy_server(cluster, relay):
    cluster.record_endpoint(relay(lambda _: SWAMPED).url)
    options = {"kubeconfig": cluster.kubeconfig, "endpoint": cluster.url, "mode": "if_unreachable"}
    assert "kube-proxy" in succeed("kube_cluster_endpoint", **options, timeout=60)["kept"]
