"""Members of a real control plane. Each is this machine with its own /etc/kubernetes and Node."""

import shutil
import socketserver
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

from lab.binaries import DEFAULT_VERSION
from support import pki
from support.cluster import Cluster, static_pod
from support.discovery import NODES, allow_discovery, own_address
from support.overlay import shell_for
from support.servers import url_of

CONTROL_PLANES = 3
VALID_DAYS = (-1, 365)


def address_of(number: int) -> str:
    return f"2001:db8::{number + 1:x}"


class Simulation:
    """The hosts run their commands as children of this process, and not of Ansible."""

    def __init__(self, stack: ExitStack, cluster: Cluster, folder: Path) -> None:
        self._cluster, self._folder, self._hosts = cluster, folder, {}
        allow_discovery(cluster)
        addresses = [stack.enter_context(own_address(address_of(n))) for n in range(CONTROL_PLANES)]
        identity = cluster.ca.issue_server(addresses, days=VALID_DAYS)
        certificate, key = identity.write(folder / "api/apiserver")
        flags = {"tls-cert-file": certificate, "tls-private-key-file": key}
        # One API server answers at the addresses of all control planes.
        api_server = cluster.start_api_server("::", flags, addresses[0])
        stack.callback(api_server.kill)
        self._flags = api_server.flags
        cluster.record_endpoint(self._url(0))
        self.environment = {
            "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).with_name("connections")),
            "SIMULATION_SOCKET": str(folder / "socket"),
        }
        server = socketserver.ThreadingUnixStreamServer(str(folder / "socket"), _Command)
        server.socket.listen(128)
        threading.Thread(target=stack.enter_context(server).serve_forever).start()
        stack.callback(server.shutdown)

    def grow_to(self, size: int) -> dict:
        """Return the inventory."""
        for number in range(len(self._hosts), size):
            self._add(number)
        hosts = list(self._hosts.items())
        variables = {
            "ansible_connection": "simulated",
            "ansible_user": "root",
            "ipv4_stack": False,
            "kube_apiserver_port": self._flags["secure-port"],
            "kubejoin_cache_dir": str(self._folder / "cache"),
        }
        return {
            "all": {"vars": variables},
            "kube_control_plane": {"hosts": dict(hosts[:CONTROL_PLANES])},
            "kube_node": {"hosts": dict(hosts[CONTROL_PLANES:])},
        }

    def _url(self, number: int) -> str:
        return url_of(address_of(number), self._flags["secure-port"])

    def _add(self, number: int) -> None:
        name, address, ca = f"host{number}", address_of(number), self._cluster.ca
        kubelet = ca.issue(f"system:node:{name}", group="system:nodes", days=VALID_DAYS)
        files = {"kubelet.conf": pki.kubeconfig(self._url(0), ca, pki.embedded(kubelet))}
        labels = {"kubernetes.io/hostname": name}
        if number < CONTROL_PLANES:
            labels["node-role.kubernetes.io/control-plane"] = ""
            flags = self._flags | {"advertise-address": address}
            files["manifests/kube-apiserver.yaml"] = static_pod("kube-apiserver", flags)
            files["admin.conf"] = pki.kubeconfig(self._url(0), ca, pki.embedded(self._cluster.admin))
            shutil.copytree(self._cluster.folder / "pki", self._folder / name / "etc/kubernetes/pki")
        shell_for(self._folder / name, {f"etc/kubernetes/{path}": text for path, text in files.items()})
        status = {
            "conditions": [{"type": "Ready", "status": "True"}],
            "addresses": [{"type": "InternalIP", "address": address}],
            "nodeInfo": {"kubeletVersion": f"v{DEFAULT_VERSION}"},
        }
        self._cluster.api("POST", NODES, {"metadata": {"name": name, "labels": labels}, "status": status})
        self._hosts[name] = {"ip6": address}


class _Command(socketserver.StreamRequestHandler):
    """The other end of connections/simulated.py."""

    def handle(self) -> None:
        host, command, stdin = self.rfile.read().split(b"\0", 2)
        shell = Path(self.server.server_address).with_name(host.decode()) / "sh"
        ended = subprocess.run([shell, "-c", command], input=stdin, capture_output=True, check=False)
        self.wfile.write(b"\0".join([b"%d" % ended.returncode, ended.stdout, ended.stderr]))
