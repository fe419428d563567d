"""What `kubeadm init` sets up for joins, and what the checks of a join share."""

import contextlib
import json
import os
import shutil
import subprocess

from support.cluster import PUBLIC_CONFIG_MAPS, SYSTEM, client_context, eventually, request
from support.program import call

NODES = "/api/v1/nodes"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
NODE_GROUP = "system:bootstrappers:kubeadm:default-node-token"
SECRET = "0123456789abcdef"
NO_PROXY = dict.fromkeys(["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"], "")


def allow_discovery(cluster):
    """Let anyone read cluster-info, and a bootstrap token a Node."""
    grants = [
        (RBAC + "/cluster", "ClusterRole", "nodes", {"kind": "Group", "name": NODE_GROUP}),
        (
            RBAC + "/namespaces/kube-public/",
            "Role",
            "configmaps",
            {"kind": "User", "name": "system:anonymous"},
        ),
    ]
    for prefix, kind, resource, subject in grants:
        cluster.put(
            f"{prefix}roles", "joins", rules=[{"apiGroups": [""], "resources": [resource], "verbs": ["get"]}]
        )
        cluster.put(
            f"{prefix}rolebindings", "joins", roleRef={"kind": kind, "name": "joins"}, subjects=[subject]
        )
    cluster.record_endpoint(cluster.url)
    url = f"{cluster.url}{PUBLIC_CONFIG_MAPS}/cluster-info"
    eventually(lambda: request(client_context(cluster.ca), "GET", url)[0] == 200)


def create_token(cluster, token_id, **overrides):
    data = {
        "token-id": token_id,
        "token-secret": SECRET,
        "usage-bootstrap-authentication": "true",
        "usage-bootstrap-signing": "true",
        "auth-extra-groups": NODE_GROUP,
        **overrides,
    }
    kind = "bootstrap.kubernetes.io/token"
    cluster.put(f"{SYSTEM}/secrets", f"bootstrap-token-{token_id}", type=kind, stringData=data)
    return f"{token_id}.{SECRET}"


def preflight(env=None, **options):
    """Return the result, after holding it to what every result of this module promises."""
    result = call("join_preflight", env=NO_PROXY | (env or {}), **{"timeout": 60, **options})
    assert SECRET not in json.dumps(result)
    assert result["changed"] is False
    assert all(finding["msg"] and finding["hint"] for finding in result["findings"])
    errors = [finding["reason"] for finding in result["findings"] if finding["severity"] == "error"]
    assert result.get("reason") == next(iter(errors), None)
    return result


def findings(result):
    """Return the severity of each error and warning, by its reason."""
    return {it["reason"]: it["severity"] for it in result["findings"] if it["severity"] != "info"}


def not_checked(result):
    return [
        it["check"] for it in result["findings"] if (it["reason"], it["severity"]) == ("not_checked", "info")
    ]


@contextlib.contextmanager
def own_address(address):
    """Put an address that is no loopback address on the namespace's only interface."""
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    subprocess.run([ip, "address", "add", address, "dev", "lo"], check=True)
    try:
        yield address
    finally:
        subprocess.run(
            [ip, "address", "delete", f"{address}/{128 if ':' in address else 32}", "dev", "lo"], check=True
        )
