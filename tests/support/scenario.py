"""Drives the lab and the playbooks from a Molecule scenario's tests."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from lab import network, nodes
from lab.machine import LabError, run
from lab.topology import node_named

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 180
SERVE_ETC = "trap 'exit 0' TERM; /bin/busybox httpd -f -p 8080 -h /etc & wait"


def lab(*words):
    return run("env", "-C", ROOT, sys.executable, "-m", "lab", *words)


def on(node, *command, stdin=""):
    return nodes.run_in(node_named(node), *command, stdin=stdin)


def module(node, module_name, /, **arguments):
    """Run a module on a node, with no Ansible in between."""
    program = nodes.file_system(node_named(node)) / "usr/local/bin/kubejoin"
    if not program.exists():
        run("cp", ROOT / "bin" / f"kubejoin-{os.uname().machine}", program)
    return json.loads(on(node, "sh", "-c", f"kubejoin {module_name} || true", stdin=json.dumps(arguments)))


@contextmanager
def blocked(node, *addresses):
    """Silently drop what a node sends to these addresses, for the time of the block."""
    for address in addresses:
        network.block(node_named(node), address)
    try:
        yield
    finally:
        for address in addresses:
            network.unblock(node_named(node), address)


def server_in(node, path="/etc/kubernetes/kubelet.conf"):
    return yaml.safe_load(on(node, "cat", path))["clusters"][0]["cluster"]["server"]


def fingerprint(node, *folders):
    """The files in those folders, and when the kubelet started."""
    files = on(node, "find", *(folders or ["/etc/kubernetes"]), "-type", "f", "-printf", "%p %T@ %s\n")
    return sorted(files.splitlines()), started(node, "kubelet")


def started(node, service):
    """A value that changes whenever the service starts."""
    return on(node, "systemctl", "show", service, "-p", "InvocationID")


def eventually(look):
    """Return the first true answer."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            if answer := look():
                return answer
        except LabError as error:
            answer = error
        assert time.monotonic() < deadline, f"still {answer!r}"
        time.sleep(0.5)


@dataclass
class Api:
    """The cluster, as kubectl on one node sees it at one server."""

    node: str
    server: str
    kubeconfig: str = "/etc/kubernetes/admin.conf"

    def kubectl(self, *words, stdin=""):
        options = f"--kubeconfig={self.kubeconfig}", f"--server={self.server}", "--request-timeout=10s"
        return on(self.node, "kubectl", *options, *words, stdin=stdin)

    def get(self, *words):
        return json.loads(eventually(lambda: self.kubectl("get", "--output=json", *words)))

    def uid(self, *words):
        return self.get(*words)["metadata"]["uid"]

    def ready_nodes(self):
        return {
            node["metadata"]["name"]
            for node in self.get("nodes")["items"]
            if any(c["type"] == "Ready" and c["status"] == "True" for c in node["status"]["conditions"])
        }

    def await_heartbeats(self, node, count=2):
        """A Node's status can be stale. Its lease shows that the kubelet is in touch now."""
        seen = set()

        def has_beaten():
            seen.add(self.get("lease", node, "--namespace=kube-node-lease")["spec"]["renewTime"])
            return len(seen) > count

        eventually(has_beaten)

    def can_write(self):
        """Only an etcd with a quorum lets this through."""
        return eventually(
            lambda: self.kubectl("annotate", "ns", "default", "--overwrite", f"at={time.time()}")
        )

    def run_pod(self, name, node):
        images = on(node, "ctr", "--namespace=k8s.io", "images", "list", "--quiet").split()
        pause = next(image for image in images if "/pause:" in image)
        container = {"name": name, "image": pause, "command": ["/bin/busybox", "sh", "-c", SERVE_ETC]}
        spec = {"nodeName": node, "containers": [container]}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        eventually(lambda: self.kubectl("apply", "-f", "-", stdin=json.dumps(pod)))
        eventually(lambda: self.get("pod", name)["status"]["phase"] == "Running")

    def run_deployment(self, name, replicas, min_available, **spec):
        """Pods that keep apart where they can, under a PodDisruptionBudget."""
        labels = {"app": name}
        container = {"name": name, "image": "registry.invalid/k8s/pause:3.10"}
        spread = {
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": "ScheduleAnyway",
        }
        spread["labelSelector"] = selector = {"matchLabels": labels}
        pod = {"containers": [container], "topologySpreadConstraints": [spread], **spec}
        deployment = {
            "replicas": replicas,
            "selector": selector,
            "template": {"metadata": {"labels": labels}, "spec": pod},
        }
        for version, kind, content in (
            ("apps/v1", "Deployment", deployment),
            ("policy/v1", "PodDisruptionBudget", {"minAvailable": min_available, "selector": selector}),
        ):
            whole = {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": content}
            self.kubectl("apply", "-f", "-", stdin=json.dumps(whole))
        eventually(lambda: self.get("pdb", name)["status"].get("currentHealthy") == replicas)

    def answer_of(self, pod):
        """Ask a pod of `run_pod` for its host name, at its own address and from its node."""

        def ask():
            found = self.get("pod", pod)
            address = found["status"].get("podIP", "")
            url = f"http://{f'[{address}]' if ':' in address else address}:8080/hostname"
            return address and on(found["spec"]["nodeName"], "curl", "--fail", "--max-time", "2", url)

        return eventually(ask).strip()

    def container_of(self, pod):
        status = self.get("pod", pod)["status"]["containerStatuses"][0]
        return status["containerID"], status["restartCount"], list(status["state"])


@dataclass(repr=False)
class Play:
    """What ansible-playbook printed."""

    status: int
    output: str

    def _hosts_with(self, *counters):
        recap = re.findall(r"^(\S+) +: (ok=.*)$", self.output, re.MULTILINE)
        assert recap, self.output
        return {host for host, counts in recap if any(f"{name}=0" not in counts for name in counters)}

    @property
    def changed(self):
        return self._hosts_with("changed")

    @property
    def failed(self):
        return self._hosts_with("failed", "unreachable")

    def says(self, words):
        """Ansible wraps long lines."""
        return words in " ".join(self.output.split())


def start_play(playbook, inventories, *words, **variables):
    """Start ansible-playbook as the leader of a process group, with all that it prints in one pipe."""
    paths = [ROOT / "lab/inventory.yml", *inventories]
    return subprocess.Popen(
        [
            Path(sys.executable).with_name("ansible-playbook"),
            *(f"--inventory={path}" for path in paths),
            *(f"--extra-vars={name}={value}" for name, value in variables.items()),
            *words,
            f"playbooks/{playbook}.yml",
        ],
        cwd=ROOT,
        env={
            **os.environ,
            "ANSIBLE_CONFIG": "ansible.cfg",
            "ANSIBLE_FORCE_COLOR": "0",
            "ANSIBLE_NOCOLOR": "1",
            "PYTHONUNBUFFERED": "1",
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        process_group=0,
    )


def finish_play(process):
    output = process.stdout.read()
    print(output)
    return Play(process.wait(), output)


def play(playbook, *words, inventories=("inventory.yml",), failing=(), **variables):
    """Run a playbook on the scenario's inventories, and expect exactly the hosts `failing` to fail."""
    scenario = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"])
    result = finish_play(start_play(playbook, [scenario / name for name in inventories], *words, **variables))
    assert result.failed == set(failing)
    assert bool(result.status) == bool(failing)
    return result


def kill_all(pid):
    """Kill a process and its descendants. Ansible's workers have process groups of their own."""
    with suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
        for status in Path("/proc").glob("[0-9]*/status"):
            with suppress(OSError):
                if f"\nPPid:\t{pid}\n" in status.read_text():
                    kill_all(int(status.parent.name))
        os.kill(pid, signal.SIGKILL)


def killed_play(playbook, after, *words, delay=0, once=None, inventories=("inventory.yml",), **variables):
    """Kill a playbook so many seconds after it has printed those words. The step that it was in may go on.

    With `once`, a node and a path, it also waits until that file exists. A function is asked instead.
    """
    scenario = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"])
    process = start_play(playbook, [scenario / name for name in inventories], *words, **variables)
    lines = []
    reader = threading.Thread(target=lambda: lines.extend(process.stdout), daemon=True)
    reader.start()

    def has_come():
        if callable(once):
            return any(after in line for line in lines) and once()
        is_there = not once or any(nodes.file_system(node_named(once[0])).glob(once[1].lstrip("/")))
        return is_there and any(after in line for line in lines)

    while process.poll() is None and not has_come():
        time.sleep(0.02)
    time.sleep(delay)
    has_ended = process.poll() is not None
    if not has_ended:
        kill_all(process.pid)
    process.wait()
    reader.join(timeout=5)
    print("".join(lines))
    assert not has_ended, "the playbook ended first"


def refusal(playbook, *words, inventories=("inventory.yml",), **variables):
    """Run a playbook that must fail and change nothing."""
    scenario = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"])
    result = finish_play(start_play(playbook, [scenario / name for name in inventories], *words, **variables))
    assert (bool(result.status), result.changed) == (True, set())
    return result


def report(folder, *words, **variables):
    """What check.yml writes as JSON."""
    scenario, path = Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"]), folder / "report.json"
    inventories = [scenario / name for name in variables.pop("inventories", ["inventory.yml"])]
    run = finish_play(start_play("check", inventories, *words, kubejoin_check_json=path, **variables))
    written = json.loads(path.read_text())
    assert written["ok"] == (run.status == 0)
    return written


def findings(written, severity):
    """Each reason of that severity in a report, with the hosts that it concerns."""
    found = {}
    for finding in written["findings"]:
        if finding["severity"] == severity:
            found.setdefault(finding["reason"], set()).update(finding["hosts"])
    return found


def etcd_members(node):
    """Each member's name, with whether it is a healthy voter."""
    members = module(node, "kube_etcd_member")["members"]
    return {member["name"]: member["healthy"] and not member["learner"] for member in members}


def join_secrets(api):
    return [secret["metadata"]["name"] for secret in api.get("secrets", "--namespace=kube-system")["items"]]
