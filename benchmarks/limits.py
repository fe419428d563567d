"""`make bench-limits`: the cost of ten times the input, of a refusal, and of a server that never finishes."""

import contextlib
import json
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from support import oversized, pki, planted
from support.cluster import static_pod
from support.program import CHECK, RELEASE_BINARY
from support.servers import Servers, dead_url

Call = tuple[str, dict[str, Any]]

ROUNDS = 5
TIMEOUT = 2
CA = pki.authority()


def run(call: Call, wrapper: Sequence[str] = ()) -> tuple[dict[str, Any], float]:
    """Return the result, and the program's CPU time in milliseconds."""
    module, options = call
    arguments = json.dumps(options | CHECK, default=str).encode()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = subprocess.run([*wrapper, RELEASE_BINARY, module], input=arguments, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return json.loads(process.stdout), 1000 * seconds


def least_cpu(call: Call, reason: str | None = None, wrapper: Sequence[str] = ()) -> float:
    results, times = zip(*(run(call, wrapper) for _ in range(ROUNDS)), strict=True)
    if any(result.get("reason") != reason for result in results):
        raise SystemExit(f"{call[0]} answered {str(results[0])[:500]}")
    return float(min(times))


def hosts(size: int) -> list[dict[str, Any]]:
    return [{"name": f"host{number}", "ip6": f"2001:db8::{number + 1:x}"} for number in range(size)]


def inventory(size: int) -> dict[str, Any]:
    return {"control_planes": hosts(size), "ipv4_stack": False}


def role(number: int) -> str:
    return "control_plane" if number < 3 else "worker"


def plan(size: int, _: Path) -> Call:
    info = {"state": "absent", "msg": "it shows no trace of a cluster"}
    entries = [{"name": host["name"], "role": role(n), "info": info} for n, host in enumerate(hosts(size))]
    return "kube_cluster_plan", {**inventory(3), "hosts": entries, "limit": [it["name"] for it in entries]}


def report(size: int, folder: Path) -> Call:
    entries = [
        {"host": host, "role": role(n), "inventory": inventory(3)} for n, host in enumerate(hosts(size))
    ]
    return "kube_cluster_report", {"hosts": entries, "plan": run(plan(size, folder))[0]}


def kubeconfig(size: int) -> str:
    others = "".join(f"- {{name: c{n}, cluster: {{server: '{planted.STALE}'}}}}\n" for n in range(size))
    text: str = pki.kubeconfig(planted.STALE, CA, {"token": planted.TOKEN}, "kubelet-bootstrap")
    return text.replace("clusters:\n", f"clusters:\n{others}")


def rewrite(token: str) -> Call:
    return "join_token_rewrite", {"token": token, "servers": "198.51.100.2", "mode": "always"}


def manifest(size: int, folder: Path) -> Call:
    flags = {f"flag{number}": number for number in range(size)}
    (folder / "kube-scheduler.yaml").write_text(static_pod("kube-scheduler", flags))
    return "kube_bind_address", {"manifests_dir": folder, "kube_scheduler_bind_address": "198.51.100.1"}


def candidates(size: int, _: Path) -> Call:
    return "kube_discovery_address", {"control_planes": [dead_url() for _ in range(size)], "probe": True}


# What grows, the smaller size, the call, and the reason with which it ends.
GROWTH: list[tuple[str, int, Callable[[int, Path], Call], str | None]] = [
    ("Hosts in a plan", 500, plan, None),
    ("Hosts in a report", 500, report, None),
    ("Control planes to choose from", 500, lambda size, _: ("kube_discovery_address", inventory(size)), None),
    ("Clusters in a kubeconfig", 500, lambda size, _: rewrite(kubeconfig(size)), None),
    ("Clusters in a k0s token", 500, lambda size, _: rewrite(planted.packed(kubeconfig(size))), None),
    ("Flags in a join command", 5000, lambda size, _: rewrite("kubeadm join a:1" + " --v=1" * size), None),
    ("Flags in a manifest", 1000, manifest, None),
    ("Dead servers to try", 10, candidates, "no_server"),
]


def growth(folder: Path) -> None:
    print("| Input | Sizes | CPU, ms | Ratio |\n|---|--:|--:|--:|")
    for name, size, make, reason in GROWTH:
        small, large = (least_cpu(make(count, folder), reason) for count in (size, 10 * size))
        print(
            f"| {name} | {size}, {10 * size} | {small:.0f}, {large:.0f} | {large / small:.1f} |", flush=True
        )


def refusals(folder: Path) -> None:
    calls = {f"options: {name}": make() for name, make in oversized.OPTIONS.items()}
    for name, make in oversized.DOCUMENTS.items():
        (folder / name).write_text(make())
        calls[f"YAML: {name}"] = "wait_apiserver", {"kubeconfig": folder / name}
    times = {name: least_cpu(call, "too_large", oversized.CAPPED) for name, call in calls.items()}
    slowest = max(times, key=times.__getitem__)
    print(f"\nThe slowest of {len(times)} refusals ({slowest}) took {times[slowest]:.0f} ms of CPU.")


def endless_servers(folder: Path) -> None:
    times = []
    with contextlib.closing(Servers(CA, folder)) as servers:
        for kind in oversized.ENDLESS:
            server = oversized.endless_server(servers, folder, kind)
            started = time.monotonic()
            run(("join_preflight", {"server": server, "ca_cert": CA.pem, "timeout": TIMEOUT}))
            times.append(time.monotonic() - started)
    print(f"The longest call to {len(times)} endless servers took {max(times) / TIMEOUT:.2f} of its timeout.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (growth, refusals, endless_servers):
            measure(Path(scratch))
