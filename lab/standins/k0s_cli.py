"""The `k0s` command line."""

import fcntl
import json
import os
from pathlib import Path
from typing import Any

from lab.standins import (
    etcd,
    host,
    k0s_backup,
    k0s_config,
    k0s_controller,
    k0s_reset,
    k0s_service,
    k0s_token,
    k0s_worker,
    kube,
)
from lab.standins.flags import Flags, seconds
from lab.standins.host import Refusal
from lab.standins.k0s_config import RUN, Layout
from lab.standins.release import KUBERNETES

VERSION = f"v{KUBERNETES}+k0s.0"
STATUS = RUN / "standin-status.json"
COMMON = {"data-dir", "debug"}
WORKER = COMMON | {"token-file", "kubelet-extra-args", "kubelet-root-dir", "labels", "taints", "cri-socket"}
CONTROLLER = WORKER | {"config", "enable-worker", "no-taints", "single"}
CONTROLLER |= {"disable-components", "enable-dynamic-config", "feature-gates"}
ROLES = {"worker": WORKER, "controller": CONTROLLER}


def main() -> None:
    host.run_main(_dispatch)


def _dispatch(args: list[str]) -> None:
    # It is --debug here, and --data-dir only in k3s.
    match ["--debug" if arg == "-d" else arg for arg in args]:
        case ["version"]:
            print(VERSION)
        case [role, *rest] if role in ROLES:
            _run(role, Flags(rest, ROLES[role], most_words=1))
        case ["install", role, *rest] if role in ROLES:
            flags = Flags(rest, ROLES[role] | k0s_service.OWN_FLAGS)
            if role == "controller":
                k0s_config.load(flags)
            k0s_service.install(role, flags)
        case ["start" | "stop" as verb]:
            k0s_service.control(verb)
        case ["reset", *rest]:
            if _running():
                raise Refusal("k0s seems to be running, so stop it before the reset")
            k0s_reset.reset(Flags(rest, COMMON | {"config", "cri-socket", "kubelet-root-dir"}))
        case ["status", *rest]:
            _print_status(Flags(rest, {"debug", "out"}).get("out"))
        case ["backup", *rest]:
            flags = Flags(rest, COMMON | {"save-path"})
            if _status()["Role"] != "controller":
                raise Refusal("a backup must be run on the controller")
            k0s_backup.save(_layout(flags), _config_path(), flags.get("save-path"))
        case ["restore", *rest] if (flags := Flags(rest, COMMON | {"config-out"}, most_words=1)).words:
            if _running():
                raise Refusal("k0s seems to be running, so stop it before the restore")
            k0s_backup.restore(Layout(flags), flags.words[0], flags.get("config-out"))
        case ["token", "create", *rest]:
            _create_token(Flags(rest, COMMON | {"role", "expiry"}))
        case ["token", "list", *rest]:
            _list_tokens(Flags(rest, COMMON | {"role"}))
        case ["token", "invalidate", *rest] if (flags := Flags(rest, COMMON, len(rest))).words:
            for name in flags.words:
                # It takes IDs. Like k0s, it reports success for anything else too.
                _layout(flags).api().unless(
                    404, f"{kube.SECRETS}/bootstrap-token-{name[:64]}", method="DELETE"
                )
                print(f"token {name} deleted successfully")
        case ["etcd", "member-list", *rest]:
            members = _layout(Flags(rest, COMMON)).etcd.call("list")
            print(json.dumps({"members": {each.get("name", ""): each["peerURLs"][0] for each in members}}))
        case ["etcd", "leave", *rest]:
            _leave(Flags(rest, COMMON | {"peer-address"}))
        case ["kubectl" | "kc", *_]:
            _kubectl(args[1:])
        case _:
            raise Refusal(f"unknown or incomplete command: {' '.join(args[:2])}")


def _run(role: str, flags: Flags) -> None:
    k0s_token.check_sources(flags)
    workloads = role == "worker" or flags.on("enable-worker") or flags.on("single")
    spec = k0s_config.load(flags) if role == "controller" else {}
    RUN.mkdir(parents=True, exist_ok=True)
    with STATUS.open("a") as file:
        try:
            # `k0s status` may hold the lock for a moment.
            host.retry(lambda: fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB), attempts=2)
        except BlockingIOError:
            raise Refusal("k0s is already running") from None
        file.truncate(0)
        if role == "controller":
            k0s_controller.start(flags, spec)
        else:
            k0s_worker.start(flags)
        status = {"Version": VERSION, "Pid": os.getpid(), "Role": role, "Workloads": workloads}
        status |= {"SingleNode": flags.on("single"), "ClusterConfig": {"spec": spec}}
        paths = {"DataDir": str(Layout(flags).data), "StartupConfigPath": str(k0s_config.path_of(flags))}
        print(json.dumps(status | {"K0sVars": paths}), file=file, flush=True)
        if role == "controller" and workloads:
            k0s_worker.start(flags, on_controller=True)
        host.ready_for_good()


def _running() -> dict[str, Any]:
    """Return what the running process wrote about itself. It holds a lock on the file."""
    if STATUS.exists():
        with STATUS.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return dict(json.loads(file.read() or "{}"))
    return {}


def _status() -> dict[str, Any]:
    if status := _running():
        return status
    raise Refusal("k0s is not running")


def _print_status(form: str) -> None:
    status = _status()
    lines = {"Version": status["Version"], "Process ID": status["Pid"], "Role": status["Role"]}
    lines |= {key: json.dumps(status[key]) for key in ("Workloads", "SingleNode")}
    plain = "\n".join(f"{key}: {value}" for key, value in lines.items())
    print({"json": json.dumps(status), "yaml": host.to_yaml(status)}.get(form, plain))


def _config_path() -> Path:
    """Commands read the running controller's file anew, and so see changes that it has not."""
    return Path(_status()["K0sVars"]["StartupConfigPath"])


def _kubectl(args: list[str]) -> None:
    at = next((index for index, arg in enumerate(args) if arg.startswith("--data-dir")), len(args))
    end = at + (2 if "--data-dir" in args else 1)
    kube.kubectl(_layout(Flags(args[at:end], COMMON)).admin_conf, args[:at] + args[end:])


def _layout(flags: Flags) -> Layout:
    """Prefer the running process's data folder to the flag, as k0s does."""
    status = _running()
    return Layout(Flags(["--data-dir", status["K0sVars"]["DataDir"]], COMMON) if status else flags)


def _token_role(role: str) -> str:
    if role not in ROLES:
        raise Refusal(f"the role must be worker or controller, not {role!r}")
    return role


def _create_token(flags: Flags) -> None:
    role, lifetime = _token_role(flags.get("role", "worker")), seconds(flags.get("expiry", "0s"))
    status, layout = _status(), _layout(flags)
    if status["SingleNode"] or status["Role"] != "controller":
        raise Refusal("only a controller that is not a single node makes tokens")
    url = k0s_config.join_url(k0s_config.read(_config_path())["api"], role)
    print(k0s_token.create(layout.api(), layout.ca.cert, url, role, lifetime))


def _list_tokens(flags: Flags) -> None:
    wanted = _token_role(flags.get("role", ""))
    tokens = kube.list_tokens(_layout(flags).api())
    rows = [
        f"{token['token-id']}   {wanted}   {token.get('expiration', '')}"
        for token in tokens
        if k0s_token.USAGES[wanted] in token
    ]
    if rows:
        print(f"ID       {'ROLE':{len(wanted)}}   EXPIRES AT", *rows, sep="\n")
    elif not tokens:
        print("No k0s join tokens found")


def _leave(flags: Flags) -> None:
    """Without an address, a controller removes its own member."""
    address = flags.get("peer-address") or k0s_config.read(_config_path())["storage"]["etcd"]["peerAddress"]
    cluster = _layout(flags).etcd
    for member in cluster.call("list"):
        if etcd.peer_url(address) in member["peerURLs"]:
            cluster.call("remove", ID=member["ID"])
            return
    raise Refusal(f"no etcd member has the peer address {address}")
