import base64
import json
import re
import time
from datetime import datetime

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from support import pki
from support.cluster import SYSTEM, eventually
from support.program import CHECK, DIFF, assert_has, fail, succeed
from support.servers import dead_url

MODULE = "join_credentials"
SECRETS = f"{SYSTEM}/secrets"


def run(cluster, **options):
    return succeed(MODULE, data_dir=cluster.folder, timeout=60, **options)


def secrets(cluster):
    return {secret["metadata"]["name"]: secret.get("data") for secret in cluster.api("GET", SECRETS)["items"]}


def test_the_token_works_until_it_is_revoked(cluster):
    before = secrets(cluster)
    result = run(cluster, **DIFF)
    token = result["token"]
    assert re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", token)
    assert_has(result, changed=True, ca_cert_hash=[cluster.ca.pin], certificate_key=None)
    assert token[7:] not in json.dumps(result["diff"])
    user = eventually(lambda: cluster.user_of(token))
    assert "system:bootstrappers:kubeadm:default-node-token" in user["groups"]

    assert run(cluster, state="absent", token=token, **CHECK)["changed"]
    assert secrets(cluster) != before
    revoked = run(cluster, state="absent", token=token, **DIFF)
    assert revoked["changed"]
    assert token[7:] not in json.dumps(revoked)
    assert secrets(cluster) == before
    assert not run(cluster, state="absent", token=token)["changed"]


@pytest.mark.parametrize(
    ("ttl", "seconds"), [(None, 900), (90, 90), ("120", 120), ("30m", 1800), ("2h", 7200)]
)
def test_ttl(cluster, ttl, seconds):
    start = int(time.time())
    result = run(cluster, ttl=ttl)
    stored = base64.b64decode(
        secrets(cluster)[f"bootstrap-token-{result['token_id']}"]["expiration"]
    ).decode()
    assert stored == result["expires"]
    assert start <= datetime.strptime(stored, "%Y-%m-%dT%H:%M:%S%z").timestamp() - seconds <= time.time()


@pytest.mark.parametrize("role", ["worker", "control_plane"])
def test_check_mode_creates_nothing(cluster, role):
    before = secrets(cluster)
    assert_has(run(cluster, role=role, **CHECK), changed=True, token=None, ca_cert_hash=[cluster.ca.pin])
    assert secrets(cluster) == before


def test_a_control_plane_gets_the_certificates(cluster):
    earlier, result = (run(cluster, role="control_plane") for _ in range(2))
    run(cluster, state="absent", token=earlier["token"])
    cipher = AESGCM(bytes.fromhex(result["certificate_key"]))
    sealed = {name: base64.b64decode(data) for name, data in secrets(cluster)["kubeadm-certs"].items()}
    files = ["ca.crt", "ca.key", "front-proxy-ca.crt", "front-proxy-ca.key", "sa.pub", "sa.key"]
    assert {name: cipher.decrypt(data[:12], data[12:], None) for name, data in sealed.items()} == {
        file.replace("/", "-"): (cluster.folder / "pki" / file).read_bytes()
        for file in [*files, "etcd/ca.crt", "etcd/ca.key"]
    }
    run(cluster, state="absent", token=result["token_id"])
    assert "kubeadm-certs" not in secrets(cluster)


def test_another_clusters_keys_are_not_shared(cluster, tmp_path):
    pki.authority().write(tmp_path / "pki/ca")
    before = secrets(cluster)
    fail(MODULE, "wrong_ca", kubeconfig=cluster.kubeconfig, data_dir=tmp_path, role="control_plane")
    assert secrets(cluster) == before


def test_a_dead_endpoint(cluster, tmp_path):
    path = tmp_path / "admin.conf"
    path.write_text(cluster.kubeconfig.read_text().replace(cluster.url, dead_url()))
    fail(MODULE, "refused", kubeconfig=path)
    assert succeed(MODULE, kubeconfig=path, servers=cluster.url)["server"] == cluster.url


def test_a_user_without_rights(cluster, tmp_path):
    path = tmp_path / "admin.conf"
    path.write_text(pki.kubeconfig(cluster.url, cluster.ca, pki.embedded(cluster.ca.issue("nobody"))))
    fail(MODULE, "unauthorized", kubeconfig=path)


def test_an_oversized_answer(servers, ca, tmp_path):
    path = tmp_path / "admin.conf"
    path.write_text(pki.kubeconfig(servers.https((200, " " * 5 * 2**20)), ca))
    fail(MODULE, "too_large", kubeconfig=path, state="absent", token="abcdef")


def test_a_new_control_planes_api_server_may_reach_kubelets(cluster):
    def may_proxy():
        access = {"verb": "get", "resource": "nodes", "subresource": "proxy"}
        review = {"spec": {"user": "kube-apiserver-kubelet-client", "resourceAttributes": access}}
        return cluster.api("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
            "allowed"
        ]

    binding = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/kubeadm:apiserver-kubelet-client"
    cluster.api("DELETE", binding)
    eventually(lambda: not may_proxy())
    succeed("join_credentials", data_dir=cluster.folder)
    succeed("join_credentials", data_dir=cluster.folder, role="control_plane", **CHECK)
    assert cluster.api("GET", binding) is None
    succeed("join_credentials", data_dir=cluster.folder, role="control_plane")
    eventually(may_proxy)
