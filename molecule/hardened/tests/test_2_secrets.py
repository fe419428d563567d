"""The four playbooks run at -vvvv --diff with a log file, through failure and success, and no secret shows.

kubeadm makes its own tokens and keys, so a watcher learns them while they exist.
Only the proxy's password is planted.
"""

import base64
import os
import re
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from support.scenario import lab, on, play

from lab import nodes
from lab.topology import node_named

HOSTS = ["cp1", "cp2", "w1"]
PROXY_PASSWORD = "planted-proxy-password"
PROXY = f"https_proxy=http://operator:{PROXY_PASSWORD}@198.51.100.10:3128\n"
NO_PROXY = "no_proxy=198.51.100.0/24,203.0.113.0/24\n"
JOIN_SECRET = re.compile(r'"(?:tlsBootstrapToken": "\w{6}\.|certificateKey": ")(\w+)"')


class Watcher(threading.Thread):
    """Collects the machine's command lines, which include the nodes', and the secrets of joins."""

    def __init__(self):
        super().__init__()
        self.done = threading.Event()
        self.command_lines, self.secrets = set(), set()
        self.roots = [nodes.file_system(node_named(host)) for host in HOSTS]

    def run(self):
        while not self.done.wait(0.02):
            for file in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    self.command_lines.add(file.read_text(errors="replace"))
            for root in self.roots:
                with suppress(OSError):
                    self.secrets.update(
                        JOIN_SECRET.findall((root / "run/kubejoin-join/join.yaml").read_text())
                    )


def private_keys():
    """A piece of each, as it reads in PEM, in a kubeconfig, and in a kubeconfig that Ansible has fetched."""
    pieces = set()
    for host in HOSTS:
        pem = on(host, "sh", "-c", "cat /etc/kubernetes/pki/*.key /var/lib/kubelet/pki/* 2>/dev/null || true")
        configs = on(host, "sh", "-c", "cat /etc/kubernetes/*.conf")
        for embedded in re.findall(r"client-key-data: (\S+)", configs):
            pem += base64.b64decode(embedded).decode()
            pieces.add(embedded[200:260])
            pieces.update(
                base64.b64encode(embedded[start : start + 60].encode()).decode() for start in (200, 201, 202)
            )
        pieces.update(re.findall(r"BEGIN \w* ?PRIVATE KEY-+\n.*\n(.{32})", pem))
    return pieces


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    log = tmp_path_factory.mktemp("secrets") / "ansible.log"
    Path(os.environ["MOLECULE_SCENARIO_DIRECTORY"], "artifacts/kubeconfig.cfg").write_text("outdated\n")
    lab("up", "w1")
    on("cp2", "tee", "/etc/kubernetes/pki/kubejoin-unfinished", stdin="join\n")
    for host in HOSTS:
        on(host, "tee", "/etc/environment", stdin=PROXY + NO_PROXY)
    drop_in = "/run/systemd/system/kubelet.service.d/proxy.conf"
    on(
        "w1",
        "install",
        "-D",
        "/dev/stdin",
        drop_in,
        stdin=f"[Service]\nEnvironment={PROXY}Environment={NO_PROXY}",
    )
    on("w1", "systemctl", "daemon-reload")
    outputs = []

    def loudly(playbook, **expected):
        run = play(playbook, "-vvvv", "--diff", inventories=["inventory.yml", "worker.yml"], **expected)
        outputs.append(run.output)
        return run

    watcher = Watcher()
    watcher.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANSIBLE_LOG_PATH", str(log))
        try:
            loudly("check")
            # kubeadm's own checks fail on w1, after it has its credentials. cp2 takes its last step again.
            on("w1", "systemd-run", "--unit=squatter", "python3", "-m", "http.server", "10250")
            assert loudly("scale", failing={"w1"}).says("Port-10250")
            on("w1", "systemctl", "stop", "squatter")
            loudly("cluster")
            on("w1", "sed", "-i", "s/100.11:/100.14:/", "/etc/kubernetes/kubelet.conf")
            assert loudly("repair").changed == {"w1"}
        finally:
            watcher.done.set()
            watcher.join()
    # Three tokens and a certificate key.
    assert len(watcher.secrets) == 4
    places = {"output": "".join(outputs), "log": log.read_text(), "processes": "".join(watcher.command_lines)}
    return watcher.secrets, places


def test_none_is_in_the_output_the_log_the_process_lists_or_the_journals(runs):
    join_secrets, places = runs
    places |= {host: on(host, "journalctl", "--all", "--output=cat") for host in HOSTS}
    assert all("kubeadm" in text for text in places.values())
    assert "COMMAND=" in places["w1"], "the journal holds sudo's log"
    secrets = {PROXY_PASSWORD, *join_secrets, *private_keys()}
    assert [(place, secret) for place, text in places.items() for secret in secrets if secret in text] == []


def test_none_is_left_in_a_file(runs):
    join_secrets, _ = runs
    search = "grep -rlsF -D skip -f /dev/stdin {} || true"
    for host in HOSTS:
        anywhere = "/etc /home /root /run/kubejoin* /tmp /var/tmp /var/log /var/cache"
        found = on(
            host, "sh", "-c", search.format(anywhere), stdin="\n".join({PROXY_PASSWORD, *join_secrets})
        )
        assert found == "/etc/environment\n"
        outside_kubernetes = anywhere.removeprefix("/etc ")
        assert on(host, "sh", "-c", search.format(outside_kubernetes), stdin="\n".join(private_keys())) == ""
