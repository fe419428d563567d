"""The host: its files, its addresses and the life of processes on it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml  # type: ignore[import-untyped, unused-ignore]

from lab.standins.release import KUBERNETES

T = TypeVar("T")
_children: dict[str, subprocess.Popen[bytes]] = {}
_spawning = threading.Lock()


class Refusal(Exception):
    """Something that the real program would not do either."""


def log(message: object) -> None:
    print(message, file=sys.stderr, flush=True)


def rooted(path: str) -> Path:
    return Path(os.environ.get("STANDIN_ROOT", "") + path)


def write(path: Path, text: str, mode: int = 0o600) -> Path:
    """Replace a file in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{threading.get_native_id()}")
    draft.touch(mode)
    draft.write_text(text)
    return draft.replace(path)


def from_yaml(text: str) -> dict[str, Any]:
    with suppress(yaml.YAMLError):
        document = yaml.safe_load(text) or {}
        if isinstance(document, dict):
            return document
    raise Refusal("expected a YAML mapping")


def to_yaml(document: object) -> str:
    return str(yaml.safe_dump(document))


def program(name: str) -> str:
    embedded = rooted(f"/opt/standin/{KUBERNETES}")
    if found := shutil.which(name, path=embedded) or shutil.which(name):
        return found
    raise Refusal(f"{name} is neither in {embedded} nor on PATH")


def output(name: str, *args: object, stdin: str = "") -> str:
    done = subprocess.run([program(name), *map(str, args)], input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise Refusal(f"{name} {args[0]} failed: {done.stderr.strip()}")
    return done.stdout


def addresses(*selector: str) -> list[str]:
    links = json.loads(output("ip", "-json", "address", "show", *selector, "scope", "global"))
    return [entry["local"] for link in links for entry in link["addr_info"] if entry]


def default_address() -> str:
    """Return the address on the default route, which is the wrong one on a lab node."""
    for family in "-4", "-6":
        for route in json.loads(output("ip", family, "-json", "route", "show", "default")):
            return addresses("dev", route["dev"])[0]
    raise Refusal("no address was given and there is no default route")


def retry(step: Callable[[], T], attempts: int = sys.maxsize) -> T:
    for _ in range(attempts - 1):
        try:
            return step()
        except (Refusal, OSError) as error:
            log(f"waiting: {error}")
            time.sleep(1)
    return step()


def repeat(step: Callable[[], object], pause: float = 2) -> None:
    """Run a step in the background for good, whether or not it fails."""

    def loop() -> None:
        while True:
            retry(step)
            time.sleep(pause)

    threading.Thread(target=loop, daemon=True).start()


def supervise(name: str, flags: dict[str, object]) -> None:
    """Keep a real program running."""
    command = [program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
    # Only this process may tell systemd that the unit is ready.
    environment = {key: value for key, value in os.environ.items() if key != "NOTIFY_SOCKET"}

    def once() -> None:
        with _spawning:
            child = _children[name] = subprocess.Popen(command, env=environment)
        log(f"{name} exited with {child.wait()}")

    repeat(once)


def ready_for_good() -> NoReturn:
    if target := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(b"READY=1", "\0" + target[1:] if target[0] == "@" else target)
    log("up and running")
    while True:
        signal.pause()


def leave() -> None:
    """End the program, from any thread."""
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def run_main(command: Callable[[list[str]], None]) -> None:
    """Run a command line, and stop the children afterwards: the units have KillMode=process."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        command(sys.argv[1:])
    except (Refusal, OSError) as error:
        sys.exit(f"Error: {error}")
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _spawning.acquire()
        for child in reversed(_children.values()):
            child.terminate()
            with suppress(subprocess.TimeoutExpired):
                child.wait(3)
            child.kill()
