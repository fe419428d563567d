"""What `k0s` answers. `make test-k0s` holds the real program to this table, and `make test` the stand-in."""

import re
import shutil

import pytest
from support.scenario import Api, eventually, on

from lab import nodes
from lab.topology import node_named

WORKS, FAILS = True, False
ARCHIVE = "/root/backup.tar.gz"
RESTORE = "k0s restore --data-dir=/srv/restored"
UNIT = "/etc/systemd/system/k0sworker.service"
LEAVES = (
    "admin apiserver-etcd-client apiserver-kubelet-client ccm etcd/peer etcd/server front-proxy-client "
    "k0s-api konnectivity scheduler server"
)

# A shell command, its outcome, and a pattern for what it prints. Each row may build on those before it.
ON_A_CONTROLLER = [
    ("k0s version", WORKS, r"\Av1\.34\.3\+k0s\.\d+$"),
    ("k0s status", WORKS, r"^Role: controller\nWorkloads: false$"),
    ("k0s status -o json", WORKS, r'"DataDir": "/srv/k0s"'),
    ("k0s status --data-dir=/srv/k0s", FAILS, "unknown flag"),
    ("k0s start", FAILS, "already running"),
    ("k0s reset", FAILS, "seems to be running"),
    ("k0s token list", FAILS, "role"),
    ("k0s token list --role=worker", WORKS, "No k0s join tokens found"),
    ("k0s token create --role=agent", FAILS, "role"),
    ("k0s token create --expiry=1d", FAILS, "duration"),
    (
        "k0s token create --role=controller --expiry=600s --data-dir=/nowhere "
        "| base64 -d | gunzip | grep server:",
        WORKS,
        r"server: https://198\.51\.100\.100:9443$",
    ),
    ("k0s token list --role=worker", WORKS, r"\A\Z"),
    ("k0s token list --role=controller", WORKS, r"\AID +ROLE +EXPIRES AT\n\w{6} +controller +\d{4}-.*Z$"),
    ("k0s token invalidate", FAILS, "Error"),
    ("k0s token invalidate absent", WORKS, "token absent deleted successfully"),
    ("k0s token invalidate $(k0s token list --role=controller | tail -n 1 | cut -c -6)", WORKS, "deleted"),
    ("k0s token list --role=controller", WORKS, "No k0s join tokens found"),
    ("k0s etcd member-list", WORKS, r'"cp2": ?"https://198\.51\.100\.12:2380"'),
    ("k0s etcd leave --peer-address=198.51.100.14", FAILS, r"198\.51\.100\.14"),
    ("k0s etcd leave 198.51.100.14", FAILS, "Error"),
    ("k0s kubectl --data-dir=/srv/k0s get controlnode cp1 --output=name", WORKS, "k0sproject.io/cp1$"),
    ("k0s kubectl get nodes -l node-role.kubernetes.io/control-plane=true -o name", WORKS, r"\Anode/cp2\n\Z"),
    (
        f"cd /srv/k0s/pki && for leaf in {LEAVES}; do ls $leaf.crt $leaf.key || exit; done",
        WORKS,
        "server.key",
    ),
    ("cd /srv/k0s && ls etcd/member/snap/db pki/etcd/ca.key pki/sa.pub pki/scheduler.conf", WORKS, "snap/db"),
    ("openssl x509 -noout -issuer -in /srv/k0s/pki/server.crt", WORKS, "CN ?= ?kubernetes-ca$"),
    ("openssl x509 -noout -issuer -in /srv/k0s/pki/apiserver-etcd-client.crt", WORKS, "CN ?= ?etcd-ca$"),
    ("grep server: /srv/k0s/pki/admin.conf", WORKS, "https://localhost:6443$"),
    ("curl -sk -w %{http_code} https://localhost:9443/v1beta1/ca", WORKS, "401$"),
    ("curl -sk -w %{http_code} https://localhost:9443/readyz", WORKS, "404$"),
    ("curl -sk -w %{http_code} https://localhost:6443/readyz", WORKS, "401$"),
    ("k0s backup", FAILS, "save-path directory"),
    ("k0s backup --save-path=/nowhere", FAILS, "save-path directory"),
    (
        "mkdir -m 700 /srv/saved && k0s backup --save-path=/srv/saved && stat -c '%a %n' /srv/saved/*",
        WORKS,
        r"^644 /srv/saved/k0s_backup_[-\d]+T[_\d]+Z\.tar\.gz$",
    ),
    (
        f"k0s backup --save-path - >{ARCHIVE} && tar -tf {ARCHIVE} | cut -d / -f 1 | sort -u | xargs",
        WORKS,
        "^etcd-snapshot.db (helmhome )?k0s.yaml manifests pki$",
    ),
    (f"{RESTORE} {ARCHIVE}", FAILS, "seems to be running"),
]
ON_A_WORKER = [
    ("k0s status", WORKS, r"^Role: worker\nWorkloads: true$"),
    ("k0s token create", FAILS, "Error"),
    ("k0s backup --save-path=/root", FAILS, "must be run on the controller"),
    ("k0s kubectl get nodes", FAILS, "."),
    ("k0s install worker", FAILS, "Init already exists"),
    ("k0s install worker --force --start", FAILS, "unknown flag"),
    ("k0s install worker --force --disable-components=helm", FAILS, "unknown flag"),
    (
        f"cp {UNIT} /root/unit && k0s install worker --force --labels=a=1 --labels=b=2 "
        "--taints=c=3:NoSchedule --cri-socket=remote:unix:///run/cri.sock --kubelet-root-dir=/srv/kubelet "
        f"'--kubelet-extra-args=--v=1 --max-pods=9' && cat {UNIT}",
        WORKS,
        r"k0s worker --cri-socket=remote:unix:///run/cri.sock --kubelet-extra-args=--v=1\\x20--max-pods=9 "
        "--kubelet-root-dir=/srv/kubelet --labels=a=1,b=2 --taints=c=3:NoSchedule$",
    ),
    (f"mv /root/unit {UNIT} && systemctl daemon-reload && k0s stop", WORKS, r"\A\Z"),
    ("k0s stop", FAILS, "already stopped"),
    ("k0s status", FAILS, "Error"),
    ("k0s backup --save-path=/root", FAILS, "Error"),
    (f"{RESTORE} /nowhere", FAILS, "does not exist"),
    (f"{RESTORE} /etc/hosts", FAILS, "failed to unpack"),
    (f"tar -czC /etc hosts | {RESTORE} -", FAILS, "k0s.yaml"),
    (f"{RESTORE} - <{ARCHIVE}", WORKS, r"peerAddress.*198\.51\.100\.11"),
    ("cd /srv/restored && ls etcd/member/snap/db pki/ca.key manifests", WORKS, "snap/db"),
    (f"{RESTORE} --config-out=/srv/k0s.yaml {ARCHIVE}", FAILS, "not empty"),
    (f"rm -r /srv/restored && {RESTORE} --config-out=/nowhere/k0s.yaml {ARCHIVE}", FAILS, "/nowhere"),
    (
        f"rm -r /srv/restored && {RESTORE} --config-out=/srv/k0s.yaml {ARCHIVE} && ls /srv",
        WORKS,
        "^k0s.yaml$",
    ),
    (f"rm -r /srv/restored {ARCHIVE} && k0s start", WORKS, r"\A\Z"),
]
api = Api("cp1", "https://198.51.100.11:6443", "/srv/k0s/pki/admin.conf")


def surprises(node, table):
    found = []
    for command, works, pattern in table:
        printed, _, status = on(node, "sh", "-c", f'({command}) 2>&1; printf "\\n$?"').rpartition("\n")
        if (status == "0") != works or not re.search(pattern, printed, re.MULTILINE):
            found.append(f"`{command}` exited with {status}: {printed[-600:]}")
    return found


@pytest.fixture
def archive_on_the_worker():
    source, target = (nodes.file_system(node_named(name)) / ARCHIVE.lstrip("/") for name in ("cp1", "w1"))
    shutil.move(source, target)


def test_a_controller():
    eventually(
        lambda: "node-role.kubernetes.io/control-plane" in api.get("node", "cp2")["metadata"]["labels"]
    )
    assert not (found := surprises("cp1", ON_A_CONTROLLER)), "\n".join(found)


def test_a_worker(archive_on_the_worker):
    assert not (found := surprises("w1", ON_A_WORKER)), "\n".join(found)
    eventually(lambda: on("w1", "k0s", "status"))
