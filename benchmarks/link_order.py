"""`make link-order`: prints modules/link-order.ld from a profile of a build that has kept its symbols."""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path

from support import pki
from support.servers import Servers

# Taken whole, to keep the list short: the outliner's fragments, small generic code, and the HTTPS client.
WHOLE = (
    "OUTLINED_FUNCTION_*",
    *("_ZN4core3ptr*", "_ZN4core3str*", "_ZN5alloc3vec*", "_ZN5alloc4sync*", "*hashbrown*", "*indexmap*"),
    *("*reqwest*", "*hyper*", "*http*", "*tokio*", "*futures_*", "*rustls*", "*webpki*", "_ZN4ring*"),
    *("_ZN3url*", "*idna*", "*x509_parser*", "*asn1_rs*", "*der_parser*"),
)
# What differs from build to build: a hash at the end or before each crate, and the number of a local copy.
VARYING = re.compile(r"17h[0-9a-f]{16}E.*|Cs[0-9A-Za-z]+_|(\.\d+)+$")
HEADER = """\
/* Written by `make link-order`. Linux maps 64 KB around each function that runs, so those of a call
   are put together. A name that no longer exists is ignored. */"""


def functions_of_a_call(program: str, algorithm: str, folder: Path) -> set[str]:
    ca, profile = pki.authority(algorithm=algorithm), folder / "profile"
    (folder / "ca.crt").write_text(ca.pem)
    callgrind = ["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
    with closing(Servers(ca, folder)) as servers:
        server = servers.https(identity=ca.issue_server(algorithm=algorithm))
        options = {"url": str(server), "ca_cert": str(folder / "ca.crt"), "_ansible_check_mode": False}
        subprocess.run(
            [*callgrind, f"--callgrind-out-file={profile}", program, "wait_apiserver"],
            input=json.dumps(options).encode(),
            stdout=subprocess.DEVNULL,
            check=True,
        )
    return set(re.findall(r"^fn=([\w$.]+)", profile.read_text(), re.MULTILINE))


def patterns(functions: set[str]) -> list[str]:
    others = [name for name in functions if not any(fnmatchcase(name, whole) for whole in WHOLE)]
    of_rust = [name for name in others if name.startswith(("_ZN", "_R"))]
    return [*WHOLE, *sorted({VARYING.sub("*", name).rstrip("*") + "*" for name in of_rust})]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        calls = [functions_of_a_call(sys.argv[1], algorithm, Path(folder)) for algorithm in ("rsa", "ec")]
    # A function's section is `.text.NAME` or `.text.unlikely.NAME`.
    lines = [f"*(.text*.{pattern})" for pattern in patterns(set().union(*calls))]
    print(HEADER, "SECTIONS { .text.call : {", *lines, "} } INSERT AFTER .text;", sep="\n")


if __name__ == "__main__":
    main()
