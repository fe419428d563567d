import base64
import hmac
import json

import pytest
from support.cluster import eventually
from support.program import CHECK, DIFF, assert_has, fail, succeed
from support.servers import NOT_READY, authority_of, dead_url

MODULE = "kube_cluster_endpoint"
OLD = "198.51.100.100:8443"
ALL = ["cluster-info", "kubeadm-config", "kube-proxy"]


def move(cluster, endpoint, **options):
    return succeed(MODULE, kubeconfig=cluster.kubeconfig, endpoint=endpoint, **options)


def signed(token, document):
    """Return the detached signature that kubeadm's token discovery expects."""

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    token_id, secret = token.split(".")
    header = encode(json.dumps({"alg": "HS256", "kid": token_id}, separators=(",", ":")).encode())
    tag = hmac.digest(secret.encode(), f"{header}.{encode(document.encode())}".encode(), "sha256")
    return f"{header}..{encode(tag)}"


def test_moves_all_three(cluster):
    before = cluster.record_endpoint(f"https://{OLD}")
    predicted = move(cluster, cluster.url, **CHECK, **DIFF)
    assert cluster.recorded() == before

    result = move(cluster, cluster.url, **DIFF)
    assert result == predicted
    assert_has(result, changed=True, updated=ALL, kube_proxy_restart_pending=True)
    assert cluster.recorded() == {name: before[name].replace(OLD, authority_of(cluster.url)) for name in ALL}
    assert_has(move(cluster, cluster.url), changed=False, updated=[], kube_proxy_restart_pending=True)
    assert_has(move(cluster, cluster.url, kube_proxy_batch_size=1), kube_proxy_restart_pending=False)
    assert not move(cluster, cluster.url, kube_proxy_batch_size=1)["changed"]


def test_cluster_info_stays_validly_signed(cluster):
    before = cluster.record_endpoint(f"https://{OLD}")
    token = succeed("join_credentials", kubeconfig=cluster.kubeconfig)["token"]
    # The real controller's signature vouches for `signed`.
    assert eventually(lambda: cluster.signature(token[:6])) == signed(token, before["cluster-info"])
    with cluster.controller_manager.paused():
        move(cluster, cluster.url)
        assert cluster.signature(token[:6]) == signed(token, cluster.recorded()["cluster-info"])


def test_ipv6(cluster, guarded_url):
    cluster.record_endpoint(f"https://{OLD}")
    assert move(cluster, guarded_url)["updated"] == ALL
    assert not move(cluster, guarded_url)["changed"]


def test_only_a_working_loopback_server_stays(cluster):
    before = cluster.record_endpoint(cluster.url.replace("127.0.0.2", "localhost"))
    assert_has(move(cluster, cluster.url), changed=False, kept=ALL)
    assert cluster.recorded() == before
    cluster.record_endpoint(dead_url())
    assert_has(move(cluster, cluster.url), updated=ALL, kept=[])


def test_if_unreachable_keeps_any_server_that_works(cluster, guarded_url):
    cluster.record_endpoint(cluster.url)
    assert_has(move(cluster, guarded_url, mode="if_unreachable"), changed=False, kept=ALL)
    cluster.record_endpoint(dead_url())
    assert move(cluster, guarded_url, mode="if_unreachable")["updated"] == ALL


@pytest.mark.parametrize("reason", ["refused", "not_ready", "wrong_name", "wrong_ca"])
def test_refuses_a_bad_endpoint(cluster, servers, reason):
    endpoint = {
        "refused": dead_url(),
        "not_ready": servers.https(NOT_READY, identity=cluster.ca.issue_server(), client_ca=cluster.ca),
        "wrong_name": cluster.url.replace("127.0.0.2", "127.0.0.4"),
        "wrong_ca": servers.foreign(),
    }[reason]
    before = cluster.record_endpoint(f"https://{OLD}")
    assert "`endpoint`" in fail(MODULE, reason, kubeconfig=cluster.kubeconfig, endpoint=endpoint)["msg"]
    assert cluster.recorded() == before
