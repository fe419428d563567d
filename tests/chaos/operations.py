"""What a run is for. In this order, each finds the cluster that the one before has left."""

import subprocess
from typing import ClassVar

from chaos.cluster import (
    CONTROL_PLANES,
    FOUNDERS,
    HERE,
    HOSTS,
    NEW,
    OLD,
    SMALL,
    WHOLE,
    WORKERS,
    credentials,
)
from support.expiry import expire_all
from support.scenario import Api, eventually, lab, module, server_in

JOINING = [
    ("Obtain the credentials", 1),
    *[("Wait until every etcd member is healthy", 1)] * 2,
    ("Write the configuration and run the preflight checks", 2),
    ("Join the cluster", 1),
    ("Revoke the credentials", 1),
]


class Operation:
    """`needs` are the hosts of the cluster before it. The kubelets of `bystanders` must not restart."""

    playbook, inventories = "cluster", WHOLE
    needs, hosts, bystanders = HOSTS, HOSTS, ()
    # Those that may get another kubelet certificate.
    renewed = ()
    longest_delay = 1
    server = "https://198.51.100.100:6443"
    moments: ClassVar[list]

    def __init__(self, chance, folder):
        self.chance, self.folder, self.api = chance, folder, Api("cp1", self.server)

    def bring_about(self, backup):
        """Make the day that calls for the playbook, and return its variables."""
        return {}

    def check(self):
        """What the playbook was run for, beyond a healthy cluster."""


class Found(Operation):
    inventories, needs, hosts = SMALL, (), FOUNDERS
    longest_delay = 4
    moments: ClassVar = [
        ("Write the configuration and run the preflight checks", 1),
        ("Start the first control plane", 1),
        ("Wait until the endpoint leads to it", 1),
        *JOINING,
    ]

    def bring_about(self, backup):
        return {"kube_version": OLD}


class Grow(Operation):
    playbook, needs, bystanders = "scale", FOUNDERS, FOUNDERS
    longest_delay = 3
    moments: ClassVar = [moment for moment in JOINING if moment[1] == 1]


class Remove(Operation):
    playbook, bystanders, renewed = "remove", ("cp1", "cp2", *WORKERS), ("cp3",)
    moments: ClassVar = [("Drain cp3", 1), ("Stop its API server", 1), ("Remove its etcd member", 1)]

    def bring_about(self, backup):
        return {"kubejoin_remove": "cp3"}

    def check(self):
        assert "cp3" not in credentials(HOSTS)


class Backup(Operation):
    playbook, bystanders, longest_delay = "backup", HOSTS, 0.1
    moments: ClassVar = [("Back the cluster up", 1)]

    def bring_about(self, backup):
        return {"kubejoin_backup_dir": self.folder / "during"}

    def check(self):
        files = list(self.folder.glob("during/*"))
        assert files
        for file in files:
            assert subprocess.run(["tar", "-tf", file, "SHA256SUMS"], check=False).returncode == 0


class Renew(Operation):
    playbook, bystanders, renewed = "repair", ("w2",), (*CONTROL_PLANES, "w1")
    moments: ClassVar = [
        ("Renew its certificates, and restart what uses them", 1),
        ("Obtain a token, if the cluster still has its Node", 1),
        ("Obtain a token, if the cluster still has its Node", 3),
    ]

    def bring_about(self, backup):
        expire_all(self.renewed)
        lab("reboot", *self.renewed)
        return {}


def shows_a_quorum(host):
    """etcd and the API server take some seconds to notice its loss, and until then a recovery is refused."""
    info = module(host, "kube_node_info", timeout=3)
    health, api_server = info["etcd_health"], info["api_server"]
    return api_server["usable"] or len(health["unhealthy"]) < health["voters"]


class Recover(Operation):
    playbook, renewed = "recover", CONTROL_PLANES
    moments: ClassVar = [
        ("Note that its kubelet is to restart", 1),
        ("Set its etcd data aside, and restore", 1),
        ("Wait until every etcd member is healthy", 1),
    ]

    def bring_about(self, backup):
        from_backup = self.chance.random() < 0.5
        for host in CONTROL_PLANES if from_backup else ("cp1", "cp3"):
            lab("wipe", host)
        if not from_backup:
            eventually(lambda: not shows_a_quorum("cp2"))
        return {"kubejoin_recover_from": "cp2"} | ({"kubejoin_snapshot": backup} if from_backup else {})


class Upgrade(Operation):
    playbook, longest_delay = "upgrade", 8
    moments: ClassVar = [
        ("Get the programs of", 1),
        *(("Wait until every etcd member is healthy", turn) for turn in (1, 2, 3)),
        *(("Drain it", turn) for turn in (1, 3)),
    ]

    def bring_about(self, backup):
        return {"kube_version": NEW, "kubejoin_backup_dir": self.folder / "during"}

    def check(self):
        found = self.api.get("nodes")["items"]
        assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in found} == {f"v{NEW}"}
        assert not any(node["spec"].get("unschedulable") for node in found)


class Readdress(Operation):
    inventories, server = (*WHOLE, HERE / "readdressed.yml"), "https://198.51.100.10:6443"
    moments: ClassVar = [
        ("Add 198.51.100.10 to certSANs", 1),
        ("Add 198.51.100.10 to its API server's certificate", 1),
        ("Reach https://", 1),
        *(("Point it at the endpoint", turn) for turn in (1, 2)),
    ]

    def check(self):
        assert {server_in(host) for host in WORKERS} == {self.server}
        for name, namespace in (("kube-proxy", "kube-system"), ("cluster-info", "kube-public")):
            assert self.server in eventually(
                lambda name=name, namespace=namespace: self.api.kubectl(
                    "get", "configmap", name, f"--namespace={namespace}", "--output=json"
                )
            )


OPERATIONS = [Found, Grow, Remove, Backup, Renew, Recover, Upgrade, Readdress]
