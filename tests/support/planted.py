"""A host's files and a sound call of every module, with a marker in every secret."""

import base64
import gzip
import hashlib
import hmac
import json
import re

from support import pki
from support.cluster import static_pod
from support.servers import authority_of
from support.supervisor import full_token

MARKER = "plantedsecret007"
TOKEN = f"abcdef.{MARKER}"
CERTIFICATE_KEY = MARKER.encode().hex() * 2
# Nothing listens there, and no route leads there.
STALE = "https://198.51.100.1:6443"
PROXY = {"HTTPS_PROXY": f"http://user:{MARKER}@proxy.example.com:3128", "NO_PROXY": "", "no_proxy": ""}

K3S_DATA = "var/lib/rancher/k3s"
K3S_CONFIG = "etc/rancher/k3s/config.yaml"


def answers(ca, bundle=None):
    """Return one server's answers as API server, etcd and supervisor. It offers `bundle` as its CA."""

    def answer(request):
        url = f"https://{request.headers['host']}"
        info = pki.kubeconfig(url, ca).replace(pki.encoded(ca.pem), pki.encoded(bundle or ca.pem))
        # Whoever tampers with the bundle does not know the token.
        signature = _signature("" if bundle else info)
        pages = {
            "/cacerts": bundle or ca.pem,
            "/cluster-info": {"data": {"kubeconfig": info, "jws-kubeconfig-abcdef": signature}},
            "/nodes/w1": {"metadata": {"name": "w1"}},
            "/secrets": {"metadata": {"name": "new", "uid": "1"}},
            "/roles": {},
            "/rolebindings": {},
            "/kubeadm:cluster-admins": {},
            "/member/list": {"members": [{"ID": "1", "name": "w1", "clientURLs": [url]}]},
            "/maintenance/snapshot": {
                "result": {"blob": base64.b64encode(hashlib.sha256().digest()).decode()}
            },
            "/maintenance/status": {"header": {"member_id": "1"}, "leader": "1"},
        }
        page = next((page for end, page in pages.items() if request.path.endswith(end)), None)
        if page is None and request.path.startswith("/api/"):
            return 404, json.dumps({"reason": "NotFound"})
        return 200, json.dumps(page) if isinstance(page, dict) else page or "ok"

    return answer


def _signature(document):
    def encoded(data):
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    header = encoded(b'{"alg":"HS256","kid":"abcdef"}')
    signed = f"{header}.{encoded(document.encode())}".encode()
    return f"{header}..{encoded(hmac.digest(MARKER.encode(), signed, hashlib.sha256))}"


def packed(document):
    return base64.b64encode(gzip.compress(document.encode(), mtime=0)).decode()


class Host:
    """`calls` maps "module: variant" to options, by which every module that dials reaches `server`."""

    def __init__(self, folder, ca, server):
        self.folder, self.ca, self.url = folder, ca, str(server)
        self.client = ca.issue("system:node:w1", group="system:nodes")
        self.kubeconfig = self._kubeconfig(self.url)
        self.command = (
            f"kubeadm join {authority_of(self.url)} --token {TOKEN} --discovery-token-ca-cert-hash {ca.pin} "
            f"--control-plane --certificate-key {CERTIFICATE_KEY}"
        )
        self.k0s_token = packed(pki.kubeconfig(self.url, ca, {"token": TOKEN}, "kubelet-bootstrap"))
        self.k3s_token = full_token(ca, f"server:{MARKER}")
        self.calls = self._readers() | self._writers()
        self.reset()

    def reset(self):
        """Put the files back, and take away any others."""
        for path in self.files():
            path.unlink()
        for name, text in self._contents().items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o640)

    def files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def shows_secret(self, text):
        """Tell whether a secret is in the text, plainly or in base64."""
        key = self.client.key_pem
        plain = [MARKER, CERTIFICATE_KEY[:32], key.splitlines()[2][:24], self.k0s_token[100:130]]
        runs = (run[skip:] for run in re.findall(r"[A-Za-z0-9+/]{20,}", text) for skip in range(4))
        text += "".join(base64.b64decode(run[: len(run) // 4 * 4]).decode("latin-1") for run in runs)
        return any(secret.lower() in text.lower() for secret in plain)

    def _kubeconfig(self, server):
        return pki.kubeconfig(server, self.ca, {"token": TOKEN, **pki.embedded(self.client)})

    def _contents(self):
        etcd = {"advertise-client-urls": self.url, "trusted-ca-file": self.folder / "pki/etcd/ca.crt"}
        return {
            "admin.conf": self.kubeconfig,
            "kubelet.conf": self.kubeconfig,
            "stale.conf": self._kubeconfig(STALE),
            "join.yaml": f"apiServer:\n  extraArgs: {{oidc-client-secret: {MARKER}}}\n",
            "manifests/etcd.yaml": static_pod("etcd", etcd),
            "manifests/kube-scheduler.yaml": static_pod("kube-scheduler", {"password": MARKER}),
            "pki/ca.crt": self.ca.pem,
            "pki/sa.key": self.client.key_pem,
            "pki/etcd/ca.crt": self.ca.pem,
            "pki/etcd/healthcheck-client.crt": self.client.pem,
            "pki/etcd/healthcheck-client.key": self.client.key_pem,
            "etc/k0s/k0s.yaml": f"spec:\n  storage: {{kine: {{dataSource: 'mysql://k0s:{MARKER}@db'}}}}\n",
            K3S_CONFIG: f"server: {STALE}\ntoken: {self.k3s_token}\n",
            f"{K3S_DATA}/agent/kubelet.kubeconfig": self.kubeconfig,
            f"{K3S_DATA}/agent/server-ca.crt": self.ca.pem,
            f"{K3S_DATA}/server/token": self.k3s_token,
            "etc/os-release": "ID=debian\nVERSION_ID=13\n",
            "proc/filesystems": "nodev\toverlay\n",
            "proc/sys/net/bridge/bridge-nf-call-iptables": "1\n",
            "run/systemd/system/placeholder": "",
        }

    def _readers(self):
        admin, url = {"kubeconfig": self.folder / "admin.conf"}, self.url
        founder = {"name": "cp1", "ip": "198.51.100.1"}
        inventory = {"node": "cp1", "control_planes": [founder]}
        registered = {"state": "absent", "msg": "blank", "invocation": {"module_args": {"token": TOKEN}}}
        tokens = {
            "command": {"token": self.command},
            "kubeconfig": {"token": self.kubeconfig},
            "k0s": {"token": self.k0s_token},
            "k3s": {"token": self.k3s_token, "server": url},
        }
        return {
            "join_credentials": {"data_dir": self.folder, "role": "control_plane"},
            "join_credentials: revoke": {"data_dir": self.folder, "state": "absent", "token": TOKEN},
            "join_credentials: k3s": {"data_dir": self.folder / K3S_DATA, "distribution": "k3s"},
            **{f"join_preflight: {name}": options for name, options in tokens.items()},
            "join_preflight: operator": {**admin, "token": TOKEN, "node_name": "w2"},
            **{f"join_token_rewrite: {name}": options for name, options in tokens.items()},
            "kube_admin_binding": admin,
            "kube_cluster_endpoint": {**admin, "endpoint": url},
            "kube_cluster_plan": {
                **inventory,
                "hosts": [{"name": "cp1", "role": "control_plane", "info": registered}],
            },
            "kube_cluster_report": {
                "hosts": [
                    {
                        "role": "control_plane",
                        "host": founder,
                        "inventory": inventory,
                        "preflight": registered,
                    }
                ]
            },
            "kube_discovery_address": {"control_planes": url, "probe": True, "ca_cert": self.ca.pem},
            "kube_drain": {**admin, "name": "w1", "state": "schedulable"},
            "kube_etcd_snapshot": {"data_dir": self.folder, "dest": self.folder / "etcd.db"},
            "kube_node_labels": {**admin, "name": "w1"},
            "kube_etcd_member": {"data_dir": self.folder},
            "kube_host_plan": {
                **{"root": self.folder, "kube_version": "1.34.3", "https_proxy": PROXY["HTTPS_PROXY"]},
                "github_url": f"https://user:{MARKER}@mirror.example.com",
            },
            "kube_node_info": {"data_dir": self.folder},
            "kube_port_check": {"role": "worker"},
            "kube_step": {
                "op": {"name": "check"},
                "node": {"role": "worker", "action": "resume_join", "other_control_planes": []},
                "cluster": {
                    **{"distribution": "k3s", "is_new": False, "endpoint_ready": False},
                    **{"servers": [], "joins": {}, "peers": []},
                },
                "variables": {
                    **{"kube_override_hostname": "w1", "https_proxy": PROXY["HTTPS_PROXY"]},
                    **{"kubejoin_prepare": True, "binaries_dir": self.folder},
                },
                "secrets": {"token": TOKEN},
            },
            "kubespray_overrides": inventory,
            "wait_apiserver": admin,
            "wait_apiserver: token": {"url": url, "token": TOKEN, "ca_cert": self.ca.pem},
            "wait_node": {**admin, "name": "w1", "state": "registered"},
        }

    def _writers(self):
        repoint = {"path": self.folder / "stale.conf", "servers": self.url}
        node = {"operation": "join", "role": "worker", "node_name": "w1"}
        header = {"staticPodURLHeader": {"Authorization": [MARKER]}}
        return {
            "join_config: k0s": {
                **node,
                **{"distribution": "k0s", "operation": "init", "role": "control_plane", "root": self.folder},
                "overrides": {"spec": {"storage": {"kine": {"dataSource": f"mysql://new:{MARKER}@db"}}}},
            },
            "join_config: k3s": {
                **node,
                **{"distribution": "k3s", "role": "control_plane", "root": self.folder, "server": self.url},
                **{"token": self.k3s_token, "agent_token": MARKER, "settings": f"agent-token: {MARKER}"},
            },
            "join_token_rewrite: file": repoint,
            "k3s_server_address": {"root": self.folder, "servers": self.url},
            "kube_bind_address": {
                "manifests_dir": self.folder / "manifests",
                "kube_scheduler_bind_address": "198.51.100.1",
            },
            "kubeadm_config": {
                **node,
                **{"path": self.folder / "join.yaml", "server": self.url, "ca_cert": self.ca.pem},
                **{"token": TOKEN, "certificate_key": CERTIFICATE_KEY, "host": {"name": "w1"}},
                "overrides": {"JoinConfiguration": header},
            },
            "kubeconfig_server": {**repoint, "backup": True},
        }


def module_of(call):
    return call.partition(":")[0]


WRITING_CALLS = [
    *("join_config: k0s", "join_config: k3s", "join_token_rewrite: file", "k3s_server_address"),
    *("kube_bind_address", "kubeadm_config", "kubeconfig_server"),
]
OFFLINE_MODULES = {
    *("join_config", "kube_bind_address", "kubeadm_config"),
    *("kube_cluster_plan", "kube_cluster_report", "kube_host_plan", "kube_step", "kubespray_overrides"),
}


def dialling_calls(host):
    # kube_port_check sends nothing, and takes whatever accepts as open.
    offline = {"join_credentials: k3s", "kube_port_check"}
    return [call for call in host.calls if module_of(call) not in OFFLINE_MODULES and call not in offline]
