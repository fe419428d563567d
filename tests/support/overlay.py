"""A host that is this machine with other files in /etc and /var/lib."""


def shell_for(root, files=None):
    """Write the files below `root`, and return a shell that sees them in place."""
    for folder in ("etc", "var/lib"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name, text in (files or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    mount = f"for at in /etc /var/lib; do mount -t overlay overlay -o lowerdir={root}$at:$at $at; done"
    shell = root / "sh"
    shell.write_text(f"""#!/bin/sh\nexec unshare --mount sh -ec '{mount}; exec sh "$@"' sh "$@"\n""")
    shell.chmod(0o755)
    return shell
