"""`etcd-snapshot save` and `server --cluster-reset`. (rke2-docs: docs/datastore/backup_restore.md)"""

import secrets
import socket
import tempfile
import time
import zipfile
from functools import partial
from pathlib import Path
from typing import Any

from lab.standins import etcd, host, k3s_bootstrap, k3s_member, k3s_token
from lab.standins.host import Refusal
from lab.standins.k3s_config import SUPERVISOR_PORTS, Config

SAVE = {"config", "debug", "data-dir", "node-name", "name", "etcd-server", "etcd-token", "etcd-s3"}
SAVE |= {"dir", "etcd-snapshot-dir", "snapshot-compress", "etcd-snapshot-compress"}
RESETTING = "http://127.0.0.1:2379"


def request(config: Config) -> None:
    """Ask the running server for a snapshot. `https-listen-port` does not move the default address."""
    flags = config.flags
    _expect_local(config)
    token = k3s_token.parse(flags.get("etcd-token") or (config.data / "server/token").read_text().strip())
    url = flags.get("etcd-server", f"https://127.0.0.1:{SUPERVISOR_PORTS[config.program]}")
    wish = {
        "name": flags.get("name", "on-demand"),
        "dir": flags.get(flags.one_of("dir", "etcd-snapshot-dir")),
        "compress": flags.on(flags.one_of("snapshot-compress", "etcd-snapshot-compress")),
    }
    host.log(f"Snapshot {token.connect(url, 'server').json('/db/snapshot', wish)['name']} saved.")


def save(config: Config, wish: dict[str, Any]) -> dict[str, str]:
    """The server's side."""
    folder = Path(wish["dir"] or config.flags.get("etcd-snapshot-dir", config.data / "server/db/snapshots"))
    # Only the default folder is made. (k3s issue 9316)
    if folder == config.data / "server/db/snapshots":
        folder.mkdir(0o700, exist_ok=True)
    if not folder.is_dir():
        raise Refusal(f"failed to get etcd-snapshot-dir: {folder} is no folder")
    file = folder / f"{wish['name']}-{config.node_name}-{int(time.time())}"
    k3s_member.client(config).save(file)
    if not wish["compress"]:
        return {"name": file.name}
    packed = host.write(Path(f"{file}.zip"), "")
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(file, file.name)
    file.unlink()
    return {"name": packed.name}


def reset(config: Config) -> None:
    """Make this server the only member of its etcd, with a snapshot's data if one is named."""
    data, snapshot = config.etcd_data, config.flags.get("cluster-reset-restore-path")
    _expect_resettable(config, snapshot)
    password = k3s_token.parse(config.server_token() or secrets.token_hex(16)).password
    if snapshot:
        _restore(config, Path(snapshot))
    # It comes before the token is tried, so a reset that failed leaves it too.
    config.reset_flag.touch()
    flags: dict[str, object] = {"name": k3s_member.name_in(data, config), "data-dir": data}
    flags |= {"listen-client-urls": RESETTING, "advertise-client-urls": RESETTING, "log-level": "error"}
    host.supervise("etcd", flags | {"listen-peer-urls": "http://127.0.0.1:2380", "force-new-cluster": "true"})
    etcdctl = partial(host.output, "etcdctl", f"--endpoints={RESETTING}")
    host.retry(lambda: etcdctl("endpoint", "health"), attempts=30)
    k3s_bootstrap.recall(etcdctl, config.tls, password)
    k3s_bootstrap.write_tokens(config, password)
    if snapshot:
        # A new host under the old name has another password. (k3s issue 3435)
        etcdctl("del", f"/registry/secrets/kube-system/{config.node_name}.node-password.{config.program}")
    host.log("Managed etcd cluster membership has been reset, restart without --cluster-reset flag now.")


def _expect_resettable(config: Config, snapshot: str) -> None:
    _expect_local(config)
    if config.flags.get("server"):  # k3s issue 8488
        raise Refusal("cannot perform cluster-reset while server URL is set")
    if config.reset_flag.exists():
        raise Refusal(f"the membership was reset before: start normally, or remove {config.reset_flag}")
    if not (Path(snapshot).is_file() if snapshot else etcd.has_data(config.etcd_data)):
        raise Refusal(f"{snapshot or config.etcd_data} does not exist")
    # The service's port is taken while it runs.
    socket.create_server(("", config.supervisor_port)).close()


def _expect_local(config: Config) -> None:
    if config.flags.on("etcd-s3"):
        raise Refusal("etcd-s3 is set, and the stand-in has no S3")


def _restore(config: Config, snapshot: Path) -> None:
    data = config.etcd_data
    k3s_member.set_aside(data)
    name = k3s_member.name_in(data, config)
    if config.program == "rke2":
        host.write(config.data / "force-restart", "")  # rke2: pkg/rke2/rke2_linux.go
    with tempfile.TemporaryDirectory() as scratch:
        if snapshot.suffix == ".zip":
            with zipfile.ZipFile(snapshot) as archive:
                snapshot = Path(archive.extract(archive.namelist()[0], scratch))
        etcd.restore(snapshot, data, name, config.node_ip)
    host.write(data / "name", name)
