"""Writes each fuzz target's first inputs, which come from the tests' samples."""

import hashlib
import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RULES = ROOT / "crates/join-core/tests/rules"
PLACEHOLDERS = {"TOKEN": "abcdef.notarealsecret00", "HASH": "sha256:" + "a" * 64, "HOST": "198.51.100.1"}
STRING = re.compile(r'r#"(.*?)"#|"((?:[^"\\]|\\.)*)"', re.DOTALL)
ESCAPE = re.compile(r"\\(\n\s*|u\{\w+\}|.)")


def unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code.startswith("u{"):
        return chr(int(code[2:-1], 16))
    return "" if code.startswith("\n") else {"n": "\n", "r": "\r", "t": "\t"}.get(code, code)


def samples(*topics: str, server: str = "https://198.51.100.1:6443") -> list[str]:
    """Return the string literals of these Rust tests, with their placeholders filled."""
    source = "".join((RULES / f"{topic}.rs").read_text() for topic in topics).replace("'\"'", "")
    for name, value in {**PLACEHOLDERS, "SERVER": server, "OLD": server}.items():
        source = source.replace(name, value)
    return [raw or ESCAPE.sub(unescape, plain) for raw, plain in STRING.findall(source)]


def arguments(case: dict) -> str:
    inventory = case["inventory"]
    hosts = [
        {"name": name, **inventory["host_vars"].get(name, {})}
        for name in inventory["groups"].get("kube_control_plane", [])
    ]
    common = {"node": case["host"], "token": PLACEHOLDERS["TOKEN"], "timeout": "5", "_ansible_diff": "no"}
    return json.dumps({**inventory["all_vars"], "control_planes": hosts, **common})


def seeds() -> dict[str, list[str]]:
    tokens = json.loads((ROOT / "tests/cases/tokens.json").read_text())
    fields = [str(value) for case in tokens["k0s"] + tokens["k3s"] for value in case.values()]
    inventories = json.loads((ROOT / "tests/cases/discovery.json").read_text())
    units = [f"[Service]\n{text}" for text in samples("distro") if "=" in text]
    return {
        "addresses": [*samples("endpoint", "values"), *PLACEHOLDERS.values()],
        "tokens": fields + samples("token", "rewrites", server="198.51.100.1:6443") + samples("kubeconfig"),
        "documents": samples("yaml", "kubeconfig", "rewrites", "distro", "etcd") + units,
        "arguments": [*map(arguments, inventories), *samples("preflight", "etcd", "waiting")],
    }


if __name__ == "__main__":
    for target, texts in seeds().items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for text in texts:
            (folder / hashlib.sha256(text.encode()).hexdigest()).write_text(text)
