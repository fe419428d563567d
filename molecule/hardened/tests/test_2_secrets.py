"""The four playbooks run at -vvvv --diff with a log file, through failure and success, and no secret shows.

kubeadm makes its own tokens and keys, so they are read while they exist. The proxy password is planted.
"""

import os
import re
from functools import partial
from pathlib import Path

import pytest
from support.leaks import SCRATCH_FOLDERS, Search
from support.scenario import lab, on

HOSTS = ["cp1", "cp2", "w1"]
KEY_FOLDERS = "/etc/kubernetes", "/var/lib/kubelet/pki"
PROXY_PASSWORD = "planted-proxy-password"
PROXY = f"https_proxy=http://operator:{PROXY_PASSWORD}@198.51.100.10:3128\n"
NO_PROXY = "no_proxy=198.51.100.0/24,203.0.113.0/24\n"
JOIN_SECRET = re.compile(r'"(?:tlsBootstrapToken": "\w{6}\.|certificateKey": ")(\w+)"')


@pytest.fixture(scope="module")
def search(tmp_path_factory):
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

    search = Search(HOSTS, tmp_path_factory.mktemp("secrets"))
    play = partial(
        search.play,
        inventories=["inventory.yml", "worker.yml"],
        short_lived_file="/run/kubejoin-join/join.yaml",
    )
    play("check")
    # kubeadm's own checks fail on w1, after it has its credentials. cp2 takes its last step again.
    on("w1", "systemd-run", "--unit=squatter", "python3", "-m", "http.server", "10250")
    assert play("scale", failing={"w1"}).says("Port-10250")
    on("w1", "systemctl", "stop", "squatter")
    play("cluster")
    on("w1", "sed", "-i", "s/100.11:/100.14:/", "/etc/kubernetes/kubelet.conf")
    assert play("repair").changed == {"w1"}
    return search


@pytest.fixture(scope="module")
def secrets(search):
    of_joins = set(JOIN_SECRET.findall("".join(search.short_lived_files)))
    assert len(of_joins) == 4, "three tokens and a certificate key"
    return {PROXY_PASSWORD, *of_joins}


def test_none_is_in_the_output_the_log_the_process_lists_or_the_journals(search, secrets):
    assert search.sightings(secrets | search.private_keys(*KEY_FOLDERS), landmark="kubejoin") == []


def test_none_is_left_in_a_file(search, secrets):
    assert search.files_with(secrets, f"/etc {SCRATCH_FOLDERS}") == {
        (host, "/etc/environment") for host in HOSTS
    }
    assert search.files_with(search.private_keys(*KEY_FOLDERS)) == set()
