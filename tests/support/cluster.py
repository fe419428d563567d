"""A real etcd and a real control plane, as plain processes on loopback."""

import contextlib
import http.client
import json
import signal
import ssl
import subprocess
import time
from urllib.parse import urlsplit

import pytest
import yaml

from lab import binaries
from lab.machine import LabError
from support import pki
from support.program import PATIENCE, succeed
from support.servers import authority_of, new_port, url_of

SYSTEM = "/api/v1/namespaces/kube-system"
PUBLIC_CONFIG_MAPS = "/api/v1/namespaces/kube-public/configmaps"
SHARED_CONFIGS = {
    "cluster-info": (PUBLIC_CONFIG_MAPS, "kubeconfig"),
    "kubeadm-config": (f"{SYSTEM}/configmaps", "ClusterConfiguration"),
    "kube-proxy": (f"{SYSTEM}/configmaps", "kubeconfig.conf"),
}


def programs(version=binaries.DEFAULT_VERSION):
    """Return the cached folder of a Kubernetes version, or of `etcd`."""
    try:
        return binaries.etcd() if version == "etcd" else binaries.kubernetes(version)
    except LabError as error:
        advice = f"run `python -m lab binaries {version}` first, with the network: {error}"
    (pytest.fail if binaries.is_root() else pytest.skip)(advice)


def eventually(look):
    """Return the first true value that `look` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := look()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.1)
    return value


def static_pod(name, flags):
    container = {"name": name, "command": [name, *_arguments(flags)]}
    return yaml.safe_dump({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}})


def request(context, method, url, body=None, token=None):
    """Return the status and the body, parsed if it is JSON. With no answer, the status is None."""
    parts = urlsplit(url)
    headers = {"Content-Type": "application/json", **({"Authorization": f"Bearer {token}"} if token else {})}
    connection = http.client.HTTPSConnection(parts.hostname, parts.port, context=context, timeout=PATIENCE)
    try:
        target = f"{parts.path}?{parts.query}".rstrip("?")
        connection.request(method, target, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        text = response.read().decode()
    except (OSError, http.client.HTTPException):
        return None, None
    finally:
        connection.close()
    return response.status, json.loads(text) if text.startswith("{") else text


def client_context(ca, files=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=ca.pem)
    if files:
        context.load_cert_chain(*files)
    return context


class Daemon:
    """A process that is killed when `stack` closes."""

    def __init__(self, stack, program, flags, url, log):
        self.name, self.flags, self.url, self._log = program.name, flags, url, log
        with log.open("w") as output:
            self._process = subprocess.Popen([program, *_arguments(flags)], stdout=output, stderr=output)
        stack.callback(self.kill)

    def kill(self):
        self._process.kill()
        self._process.wait()

    @contextlib.contextmanager
    def paused(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def await_ok(self, context, path):
        def is_ok():
            assert self._process.poll() is None, self._log.read_text()[-2000:]
            return request(context, "GET", self.url + path)[0] == 200

        eventually(is_ok)


class Etcd:
    """Members named master-1 and so on, with certificates laid out as kubeadm does."""

    def __init__(self, stack, folder, size, **keys):
        ca = pki.authority("etcd-ca", **keys)
        self.ca_file, _ = ca.write(folder / "pki/etcd/ca")
        self.client_files = ca.issue("client", **keys).write(folder / "pki/etcd/healthcheck-client")
        self.context = client_context(ca, self.client_files)
        certificate, key = ca.issue_server(**keys).write(folder / "pki/etcd/server")
        tls = {"cert-file": certificate, "key-file": key, "trusted-ca-file": self.ca_file}
        tls["client-cert-auth"] = "true"
        peers = {f"master-{number + 1}": url_of("127.0.0.1", new_port()) for number in range(size)}
        self.members = {}
        for name, peer in peers.items():
            url = url_of("127.0.0.1", new_port())
            flags = {
                "name": name,
                "data-dir": folder / name,
                "listen-client-urls": url,
                "advertise-client-urls": url,
                "listen-peer-urls": peer,
                "initial-advertise-peer-urls": peer,
                "initial-cluster": ",".join(map("=".join, peers.items())),
                "unsafe-no-fsync": "true",
                # Long enough that a busy machine does not cause an election.
                "election-timeout": 3000 if size > 1 else 1000,
                **tls,
                **{f"peer-{flag}": value for flag, value in tls.items()},
            }
            self.members[name] = Daemon(stack, programs("etcd") / "etcd", flags, url, folder / f"{name}.log")
        self.await_leader(self.members)

    def await_leader(self, names):
        for name in names:
            self.members[name].await_ok(self.context, "/health")

    def member_names(self):
        url = f"{self.members['master-1'].url}/v3/cluster/member/list"
        return sorted(member["name"] for member in request(self.context, "POST", url, {})[1]["members"])


class Cluster:
    """A control plane whose `folder` looks like /etc/kubernetes, each component on its own address."""

    def __init__(self, stack, folder):
        self._stack, self.folder = stack, folder
        self.ca = pki.authority(algorithm="rsa")
        self.ca_file, _ = self.ca.write(folder / "pki/ca")
        self._server_files = self.ca.issue_server(algorithm="rsa").write(folder / "pki/apiserver")
        pki.authority("front-proxy-ca").write(folder / "pki/front-proxy-ca")
        self._signing_files = self.ca.issue("sa", algorithm="rsa").write(folder / "pki/sa")
        self._signing_files[0].rename(folder / "pki/sa.pub")
        self.admin = self.ca.issue("admin", group="system:masters")
        self._context = client_context(self.ca, self.admin.write(folder / "admin"))
        self.etcd = Etcd(stack, folder, size=1)

        # It listens everywhere, so 127.0.0.4 is an address that its certificate does not name.
        self.api_server = self.start_api_server("0.0.0.0", {}, "127.0.0.2")
        self.url = self.api_server.url
        self.kubeconfig = folder / "admin.conf"
        self.kubeconfig.write_text(pki.kubeconfig(self.url, self.ca, pki.embedded(self.admin)))
        signer = {"controllers": "bootstrapsigner"}
        self.controller_manager = self._start_client("kube-controller-manager", "127.0.0.3", signer)
        self.scheduler = self._start_client("kube-scheduler", "::1", {"secure-port": new_port()})
        eventually(lambda: self.api("GET", "/api/v1/namespaces/kube-public") and self.api("GET", SYSTEM))
        (folder / "manifests").mkdir()
        for daemon in (self.api_server, self.controller_manager, self.scheduler, *self.etcd.members.values()):
            (folder / f"manifests/{daemon.name}.yaml").write_text(static_pod(daemon.name, daemon.flags))

    def start_api_server(self, address, extra_flags, reached_at=None):
        port = new_port()
        flags = {
            "bind-address": address,
            "secure-port": port,
            "advertise-address": "127.0.0.2",
            "endpoint-reconciler-type": "none",
            "etcd-servers": self.etcd.members["master-1"].url,
            "etcd-cafile": self.etcd.ca_file,
            "etcd-certfile": self.etcd.client_files[0],
            "etcd-keyfile": self.etcd.client_files[1],
            "client-ca-file": self.ca_file,
            "tls-cert-file": self._server_files[0],
            "tls-private-key-file": self._server_files[1],
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-account-key-file": self._signing_files[1],
            "service-account-signing-key-file": self._signing_files[1],
            "service-cluster-ip-range": "10.96.0.0/24",
            "authorization-mode": "Node,RBAC",
            "enable-bootstrap-token-auth": "true",
            **extra_flags,
        }
        daemon = self._start("kube-apiserver", flags, reached_at or address, port)
        daemon.await_ok(self._context, "/readyz")
        return daemon

    @contextlib.contextmanager
    def without_etcd(self):
        """Pause etcd for the block. The API server is unready when it begins, and ready again after it."""
        with self.etcd.members["master-1"].paused():
            # The API server repeats its last word on etcd when it is asked often.
            eventually(lambda: request(client_context(self.ca), "GET", f"{self.url}/readyz")[0] == 500)
            yield
        succeed("wait_apiserver", url=self.url, successes=3)

    def api(self, method, path, body=None):
        """Make a call as the administrator, and return the object, or None if there is none."""
        status, answer = request(self._context, method, self.url + path, body)
        assert status in (200, 201, 404), answer
        return None if status == 404 else answer

    def put(self, collection, name, **content):
        """Create an object, in place of any of that name."""
        self.api("DELETE", f"{collection}/{name}")
        return self.api("POST", collection, {"metadata": {"name": name}, **content})

    def record_endpoint(self, url):
        """Write the three ConfigMaps as kubeadm does, and return their documents."""
        documents = {
            "cluster-info": pki.kubeconfig(url, self.ca),
            "kubeadm-config": (
                "apiVersion: kubeadm.k8s.io/v1beta4\n"
                f"controlPlaneEndpoint: {authority_of(url)}\nkind: ClusterConfiguration\n"
            ),
            "kube-proxy": pki.kubeconfig(url, "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt"),
        }
        for name, (collection, key) in SHARED_CONFIGS.items():
            self.put(collection, name, data={key: documents[name]})
        return documents

    def recorded(self):
        """Return the documents in those ConfigMaps."""
        return {
            name: self.api("GET", f"{collection}/{name}")["data"][key]
            for name, (collection, key) in SHARED_CONFIGS.items()
        }

    def signature(self, token_id):
        """Return a token's signature on cluster-info, or None."""
        return self.api("GET", f"{PUBLIC_CONFIG_MAPS}/cluster-info")["data"].get(f"jws-kubeconfig-{token_id}")

    def user_of(self, token):
        """Return whom the API server takes a bearer token for, or None."""
        url = f"{self.url}/apis/authentication.k8s.io/v1/selfsubjectreviews"
        status, answer = request(client_context(self.ca), "POST", url, {}, token)
        assert status in (201, 401), answer
        return answer["status"]["userInfo"] if status == 201 else None

    def _start_client(self, name, address, extra_flags):
        flags = {"bind-address": address, "kubeconfig": self.kubeconfig, "leader-elect": "false"}
        return self._start(name, flags | extra_flags, address, extra_flags.get("secure-port", 10257))

    def _start(self, name, flags, host, port):
        log = self.folder / f"{name}-{port}.log"
        return Daemon(self._stack, programs() / name, flags, url_of(host, port), log)


def _arguments(flags):
    return [f"--{name}={value}" for name, value in flags.items()]
