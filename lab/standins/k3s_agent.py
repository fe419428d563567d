"""A k3s or RKE2 agent: the real kubelet, with a certificate from the supervisor."""

import json
import secrets
from dataclasses import replace
from urllib.parse import urlsplit

from lab.standins import components, host, k3s_certificates, k3s_token, kube, pki, web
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
    api = front = Balancer(folder / f"etc/{program}-agent-load-balancer.json", url, config.loopback, 6444)
    if program == "rke2":
        api_url = "https://" + web.host_port(urlsplit(url).hostname or "", config.api_port)
        state = folder / f"etc/{program}-api-server-agent-load-balancer.json"
        api = Balancer(state, api_url, config.loopback, config.api_port)
    supervisor = host.retry(lambda: k3s_token.parse(config.secret("token")).connect(front.local, "node"))
    if pair.cert.exists():
        supervisor.pair = pair

    def learn() -> None:
        addresses = json.loads(supervisor.text(f"/v1-{program}/apiservers"))
        api.learn(addresses)
        if front is not api:
            front.learn([f"{address.rpartition(':')[0]}:{config.supervisor_port}" for address in addresses])

    host.retry(learn)
    fetch_credentials(config, supervisor, api.local)
    start_kubelet(config)
    supervisor.pair = pair
    host.repeat(learn, pause=5)


def fetch_credentials(config: Config, supervisor: web.Client, api_url: str) -> None:
    """Have every certificate signed anew, as at each start."""
    program, folder = config.program, config.data / "agent"
    password = host.rooted("/etc/rancher/node/password")
    if not password.exists():
        host.write(password, secrets.token_hex(16) + "\n")
    node = {
        f"{program}-Node-Name": config.node_name,
        f"{program}-Node-Password": password.read_text().strip(),
    }
    named = replace(supervisor, headers=supervisor.headers | node)

    def fetch(name: str, request: str | None = None) -> None:
        host.write(folder / name, host.retry(lambda: named.text(f"/v1-{program}/{name}", request)))

    for stem in k3s_certificates.of_agent(program):
        fetch(f"{stem}.crt", pki.signing_request(pki.ensure_key(folder / f"{stem}.key")))
    fetch("client-ca.crt")
    fetch("server-ca.crt")
    pair = pki.Pair(folder / "client-kubelet")
    conf = kube.kubeconfig(api_url, folder / "server-ca.crt", pair, "local", "user", embed=False)
    host.write(folder / "kubelet.kubeconfig", conf)


def start_kubelet(config: Config) -> None:
    folder, flags = config.data / "agent", config.flags
    kubelet: dict[str, object] = {
        "kubeconfig": folder / "kubelet.kubeconfig",
        "hostname-override": config.node_name,
        "node-ip": config.node_ip,
        "node-labels": ",".join(flags.items("node-label")),
        "tls-cert-file": folder / "serving-kubelet.crt",
        "tls-private-key-file": folder / "serving-kubelet.key",
    }
    if taints := flags.items("node-taint"):
        kubelet["register-with-taints"] = ",".join(taints)
    components.start_kubelet(folder / "etc", kubelet | settings(flags.values.get("kubelet-arg", [])))
