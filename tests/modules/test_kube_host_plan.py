"""How facts are gathered, on a file system whose programs are scripts. The lab runs the real ones."""

import os

import pytest
from support.program import fail, snapshot, succeed

UNIT = "LoadState=loaded\nActiveState=active\nUnitFileState=enabled\nEnvironmentFiles=/x/kubeadm-flags.env"
PROGRAMS = {
    **dict.fromkeys(["conntrack", "curl", "gzip", "ip", "iptables", "runc", "sysctl", "tar"], ""),
    **dict.fromkeys(["kubeadm", "kubelet", "kubectl"], "echo v1.34.3"),
    "containerd": 'case $1 in --version) echo containerd 1.7.24;; *) echo "SystemdCgroup = true";; esac',
    "systemctl": f'echo "{UNIT}\nExecStart={{ path=x ; argv[]=/usr/bin/$4 ; pid=0 }}"',
}
SOCKET, CONFIG = "run/containerd/containerd.sock", "etc/containerd/config.toml"
FILES = {
    "etc/os-release": "ID=debian\nVERSION_ID=13\n",
    "proc/filesystems": "nodev\toverlay\n",
    "proc/swaps": "Filename\tType\n",
    **dict.fromkeys(["etc/modules-load.d/kubejoin.conf", "etc/sysctl.d/99-kubejoin.conf"], ""),
    **dict.fromkeys(["run/systemd/system/x", SOCKET, CONFIG], ""),
    **{f"opt/cni/bin/{name}": "" for name in ("bridge", "host-local", "loopback", "portmap")},
    **{f"proc/sys/net/bridge/bridge-nf-call-{name}": "1\n" for name in ("iptables", "ip6tables")},
    "proc/sys/net/ipv4/ip_forward": "1\n",
    **{f"usr/bin/{name}": f"#!/bin/sh\n{script}\n" for name, script in PROGRAMS.items()},
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    os.utime(path, (0, 0))


@pytest.fixture
def host(tmp_path):
    for name, text in FILES.items():
        write(tmp_path / name, text)
    return {"root": tmp_path, "kube_version": "1.34.3"}


def test_a_ready_host_needs_nothing_and_is_not_written_to(tmp_path, host):
    before = snapshot(tmp_path)
    result = succeed("kube_host_plan", **host)
    assert (result["needs"], result["changed"], snapshot(tmp_path)) == ([], False, before)


def test_a_configuration_that_is_newer_than_the_runtime_restarts_it(tmp_path, host):
    os.utime(tmp_path / CONFIG, (1, 1))
    assert succeed("kube_host_plan", **host)["commands"][-1] == ["systemctl", "restart", "containerd"]


def test_zram_counts_as_swap(tmp_path, host):
    write(tmp_path / "proc/swaps", "Filename\tType\n/dev/zram0\tpartition\n")
    assert "swap" in fail("kube_host_plan", "unsupported_host", **host)["msg"]


def test_only_running_containers_keep_an_old_runtime_in_place(tmp_path, host):
    write(tmp_path / "usr/bin/containerd", "#!/bin/sh\necho containerd 1.5.9\n")
    namespace = tmp_path / "run/containerd/io.containerd.runtime.v2.task/default"
    namespace.mkdir(parents=True)
    assert "containerd 2.3.4" in succeed("kube_host_plan", **host)["needs"]
    (namespace / "web").mkdir()
    assert "namespace default" in fail("kube_host_plan", "unsupported_host", **host)["msg"]


def test_a_program_that_hangs(tmp_path, host):
    write(tmp_path / "usr/bin/systemctl", "#!/bin/sh\nwhile kill -0 $PPID; do sleep 0.1; done\n")
    fail("kube_host_plan", "timeout", **host, timeout=0.2)
