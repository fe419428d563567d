"""The names and defaults that a checkout offers. Given a release's checkout, this prints released.yml."""

import ast
import json
import re
import sys
from pathlib import Path

import yaml

HEADING = """\
# The public names of 376b02f, printed by public_names.py. None may go.
# `name=value` is a default, `name:word` a choice, and a bare option has no default.
"""


def walk(fields, children, parent=""):
    for name, field in fields.items():
        yield parent + name, field
        yield from walk(field.get(children, {}), children, f"{parent}{name}.")


def options(fields, children):
    for name, field in walk(fields, children):
        yield f"{name}={json.dumps(field['default'])}" if "default" in field else name
        yield from (f"{name}:{choice}" for choice in field.get("choices", []))


def required(fields):
    return [name for name, field in fields.items() if field.get("required")]


def module(stub):
    constants = {
        ast.unparse(statement.targets[0]): yaml.safe_load(ast.literal_eval(statement.value))
        for statement in ast.parse(stub.read_text()).body
        if isinstance(statement, ast.Assign)
    }
    fields = constants["DOCUMENTATION"]["options"]
    yield f"module {stub.stem} options", list(options(fields, "suboptions"))
    yield f"module {stub.stem} requires", required(fields)
    yield f"module {stub.stem} results", [name for name, _ in walk(constants["RETURN"], "contains")]


def role(folder):
    specification = yaml.safe_load((folder / "meta/argument_specs.yml").read_text())
    fields = specification["argument_specs"]["main"].get("options", {})
    # The specification lacks the defaults that depend on other variables.
    for name, value in yaml.safe_load((folder / "defaults/main.yml").read_text()).items():
        fields[name] = {**fields.get(name, {}), "default": value}
    yield f"role {folder.name} variables", list(options(fields, "options"))
    yield f"role {folder.name} requires", required(fields)


def reasons(root):
    pages = "".join((root / page).read_text() for page in ("docs/reasons.md", "docs/kubespray.md"))
    tables = re.findall(r"^\| Reason \|.*\n((?:\|.*\n)+)", pages, re.MULTILINE)
    return re.findall(r"^\| `(\w+)`", "".join(tables), re.MULTILINE)


def public_names(root):
    command_line = (root / "modules/src/support/cli.rs").read_text()
    return {
        "playbooks": sorted(path.name for path in root.glob("playbooks/*.yml")),
        "flags": sorted(set(re.findall(r'"(--?[A-Za-z]+)"', command_line))),
        "reasons": reasons(root),
        **dict(entry for stub in sorted(root.glob("plugins/modules/*.py")) for entry in module(stub)),
        **dict(entry for path in sorted(root.glob("roles/*/defaults")) for entry in role(path.parent)),
    }


if __name__ == "__main__":
    names = public_names(Path(sys.argv[1]))
    print(HEADING + yaml.safe_dump(names, default_flow_style=None, sort_keys=False, width=100), end="")
