"""Command lines, read as Go's flag libraries read them."""

import re
from collections.abc import Collection

from lab.standins.host import Refusal

SHORT = {"c": "config", "d": "data-dir", "e": "env", "o": "out", "s": "server", "t": "token"}
SWITCHES = {
    "cluster-init",
    "cluster-reset",
    "debug",
    "disable-agent",
    "enable-dynamic-config",
    "enable-worker",
    "etcd-s3",
    "etcd-snapshot-compress",
    "force",
    "no-taints",
    "single",
    "snapshot-compress",
}
TRUTH = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)
UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Flags:
    """Every value of every known flag, in order, and the words that are not flags."""

    def __init__(self, args: list[str], known: Collection[str], most_words: int = 0) -> None:
        self.values: dict[str, list[str]] = {}
        self.words: list[str] = []
        rest = iter(args)
        for arg in rest:
            if arg == "-" or not arg.startswith("-"):
                self.words.append(arg)
                continue
            given, equals, inline = arg.partition("=")
            name = given[2:] if given.startswith("--") else SHORT.get(given[1:], "")
            if name not in known:
                raise Refusal(f"unknown flag: {given}")
            value = inline if equals else "true" if name in SWITCHES else next(rest, None)
            if value is None or (name in SWITCHES and value.lower() not in TRUTH):
                raise Refusal(f"{given} lacks a valid value")
            self.values.setdefault(name, []).append(value)
        if len(self.words) > most_words:
            raise Refusal(f"expected at most {most_words} arguments, got {len(self.words)}")

    def get(self, name: str, default: object = "") -> str:
        return self.values.get(name, [""])[-1] or str(default)

    def on(self, name: str) -> bool:
        return TRUTH[self.get(name, "false").lower()]

    def one_of(self, name: str, alias: str) -> str:
        """Return the name under which a flag with two names was given."""
        if name in self.values and alias in self.values:
            raise Refusal(f"cannot use two forms of the same flag: {name} {alias}")
        return alias if alias in self.values else name

    def items(self, name: str) -> list[str]:
        return [item for value in self.values.get(name, []) for item in value.split(",") if item]


def settings(pairs: list[str]) -> dict[str, object]:
    """Read the `name=value` pairs that are meant for another program."""
    return {name.lstrip("-"): value or "true" for name, _, value in (pair.partition("=") for pair in pairs)}


def seconds(duration: str) -> float:
    part = r"(\d+(?:\.\d+)?)(ms|s|m|h)"
    if not re.fullmatch(f"0|({part})+", duration):
        raise Refusal(f"{duration!r} is not a duration such as 1h30m")
    return sum(float(number) * UNITS[unit] for number, unit in re.findall(part, duration))
