"""What every k3s or RKE2 server does for the cluster's Nodes."""

from dataclasses import dataclass
from typing import Any

from lab.standins import host, kube
from lab.standins.components import ControlPlane
from lab.standins.host import Refusal
from lab.standins.k3s_config import Config

# A deleted Node lingers until the servers have cleaned up after it. (rke2: pkg/rke2/spc.go)
FINALIZER = "wrangler.cattle.io/node"
ROLE_LABEL = "node-role.kubernetes.io/"


@dataclass
class NodeKeeper:
    config: Config
    plane: ControlPlane
    own_member: str

    def tend(self) -> None:
        for node in self.plane.api.json("/api/v1/nodes")["items"]:
            metadata = node["metadata"]
            try:
                if changes := self._changes(metadata):
                    patch = {"metadata": {"resourceVersion": metadata["resourceVersion"], **changes}}
                    self.plane.api.json(f"/api/v1/nodes/{metadata['name']}", patch, "PATCH")
            except Refusal as error:
                host.log(f"Node {metadata['name']}: {error}")

    def _changes(self, node: dict[str, Any]) -> dict[str, object]:
        program, finalizers = self.config.program, node.get("finalizers", [])
        annotations = node.get("annotations", {})
        named, remove, removed = (
            f"etcd.{program}.cattle.io/{key}" for key in ("node-name", "remove", "removed-node-name")
        )
        member = annotations.get(named)
        if "deletionTimestamp" in node:
            self._remove_member(member)
            password = f"{kube.SECRETS}/{node['name']}.node-password.{program}"
            self.plane.api.unless(404, password, method="DELETE")
            return {"finalizers": [each for each in finalizers if each != FINALIZER]}
        if annotations.get(remove) == "true" and member and annotations.get(removed) != member:
            if removed in annotations:  # It has joined again, under a new name.
                return {"annotations": {remove: None, removed: None}}
            self._remove_member(member)
            return {"annotations": {removed: member}}
        changes: dict[str, object] = (
            {} if FINALIZER in finalizers else {"finalizers": [*finalizers, FINALIZER]}
        )
        if node["name"] == self.config.node_name:
            labels = {
                ROLE_LABEL + role: "true" for role in ("control-plane", *["etcd"] * bool(self.own_member))
            }
            if (member or "") != self.own_member or not labels.items() <= node.get("labels", {}).items():
                changes |= {"labels": labels, "annotations": {named: self.own_member or None}}
        return changes

    def _remove_member(self, name: str | None) -> None:
        for member in self.plane.etcd.call("list"):
            if name and member.get("name") == name:
                self.plane.etcd.call("remove", ID=member["ID"])
