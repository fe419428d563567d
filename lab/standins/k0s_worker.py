"""A k0s worker: the real kubelet, which bootstraps itself from the token."""

import socket

from lab.standins import components, host, k0s_token
from lab.standins.flags import Flags, settings
from lab.standins.host import Refusal
from lab.standins.k0s_config import RUN, Layout


def runtime_endpoint(flags: Flags) -> str:
    kind, _, url = flags.get("cri-socket").partition(":")
    if kind != "remote" or not url:
        raise Refusal("the CRI socket must be given as remote:<url>")
    return url


def start(flags: Flags, on_controller: bool = False) -> None:
    """Start the kubelet, and return once it has its own kubeconfig."""
    layout = Layout(flags)
    conf, bootstrap = layout.data / "kubelet.conf", layout.data / "kubelet-bootstrap.conf"
    temporary = RUN / "kubelet-bootstrap-kubeconfig"
    root = layout.kubelet
    labels, taints = flags.items("labels"), flags.items("taints")
    if on_controller:
        labels.append("node.k0sproject.io/role=control-plane")
        if not (flags.on("no-taints") or flags.on("single")):
            taints.append("node-role.kubernetes.io/control-plane:NoSchedule")
    kubelet: dict[str, object] = {"kubeconfig": conf, "root-dir": root, "cert-dir": root / "pki"}
    kubelet |= {"hostname-override": socket.gethostname().lower(), "node-labels": ",".join(labels)}
    if flags.get("cri-socket"):
        kubelet["container-runtime-endpoint"] = runtime_endpoint(flags)
    if taints:
        kubelet["register-with-taints"] = ",".join(taints)

    if conf.exists():
        # k0s fetches its worker profile first, so a stale kubelet.conf keeps the kubelet from starting.
        probe = ("get", "--raw=/version", f"--kubeconfig={conf}", "--request-timeout=5s")
        host.retry(lambda: host.output("kubectl", *probe), attempts=10)
    elif bootstrap.exists():
        kubelet["bootstrap-kubeconfig"] = bootstrap
    elif text := layout.admin_conf.read_text() if on_controller else k0s_token.read(flags, "worker"):
        kubelet["bootstrap-kubeconfig"] = host.write(temporary, text)
    else:
        raise Refusal("there is no kubelet.conf, no bootstrap kubeconfig and no join token")
    components.start_kubelet(RUN, kubelet | settings(flags.get("kubelet-extra-args").split()))
    try:
        host.retry(conf.stat, attempts=120)
    finally:
        temporary.unlink(missing_ok=True)
