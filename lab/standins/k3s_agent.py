"""A k3s or RKE2 agent: the real kubelet, with a certificate from the supervisor."""

import json
import secrets
from dataclasses import replace
from urllib.parse import urlsplit

from lab.standins import components, host, k3s_token, kube, pki, web
from lab.standins.flags import settings
from lab.standins.host import Refusal
from lab.standins.k3s_balancer import Balancer
from lab.standins.k3s_config import Config


def start(config: Config) -> None:
    """Join through the loopback balancers. Like a real agent, this retries a refusal for ever."""
    program, folder, url = config.program, config.data / "agent", config.flags.get("server")
    pair = pki.Pair(folder / "client-kubelet")
    if not config.secret("token") and not pair.cert.exists():
        raise Refusal("--token is required")
    if not url.startswith("https://"):
        raise Refusal("--server is required, as an https URL")
    api = front = Balancer(folder / f"etc/{program}-agent-load-balancer.json", url, 6444)
    if config.supervisor_port != 6443:
        api_url = "https://" + web.host_port(urlsplit(url).hostname or "", 6443)
        api = Balancer(folder / f"etc/{program}-api-server-agent-load-balancer.json", api_url, 6443)
    supervisor = host.retry(lambda: k3s_token.parse(config.secret("token")).connect(front.local, "node"))
    if pair.cert.exists():
        supervisor.pair = pair

    def learn() -> None:
        addresses = json.loads(supervisor.text(f"/v1-{program}/apiservers"))
        front.learn([f"{address.rpartition(':')[0]}:{config.supervisor_port}" for address in addresses])
        api.learn(addresses)

    host.retry(learn)
    start_kubelet(config, supervisor, api.local)
    supervisor.pair = pair
    host.repeat(learn, pause=5)


def start_kubelet(config: Config, supervisor: web.Client, api_url: str) -> None:
    program, folder, flags = config.program, config.data / "agent", config.flags
    password = host.rooted("/etc/rancher/node/password")
    if not password.exists():
        host.write(password, secrets.token_hex(16) + "\n")
    node = {
        f"{program}-Node-Name": config.node_name,
        f"{program}-Node-Password": password.read_text().strip(),
    }
    named = replace(supervisor, headers=supervisor.headers | node)
    pair = pki.Pair(folder / "client-kubelet")
    request = pki.signing_request(pki.ensure_key(pair.key))
    host.write(pair.cert, host.retry(lambda: named.text(f"/v1-{program}/client-kubelet.crt", request)))
    ca = host.write(folder / "server-ca.crt", supervisor.ca or "")
    conf = kube.kubeconfig(api_url, ca, pair, "local", "user", embed=False)
    kubelet: dict[str, object] = {
        "kubeconfig": host.write(folder / "kubelet.kubeconfig", conf),
        "hostname-override": config.node_name,
        "node-ip": config.node_ip,
        "node-labels": ",".join(flags.items("node-label")),
    }
    if taints := flags.items("node-taint"):
        kubelet["register-with-taints"] = ",".join(taints)
    components.start_kubelet(folder / "etc", kubelet | settings(flags.values.get("kubelet-arg", [])))
