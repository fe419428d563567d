"""The budgets hold for the release build, whichever binary the other tests run."""

import json
import sys

import pytest
from support import pki
from support.program import RELEASE_BINARY, execute, result_of
from support.servers import dead_url

MAX_BINARY_BYTES = 6_000_000
MAX_MEMORY_BYTES = 10_000_000

# A process inherits its parent's peak at exec, so the one that is measured is forked from a small shell.
# The shell then leaves, and this script adopts the orphan in order to learn what it used.
MEASURE = """
import ctypes, os, subprocess, sys
PR_SET_CHILD_SUBREAPER = 36
ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
script = 'exec 3<&0; (read -r _ <&3; exec "$@") & exit'
with subprocess.Popen(["sh", "-c", script, "sh", *sys.argv[1:]], stdin=subprocess.PIPE) as shell:
    shell.wait()
print(os.wait3(0)[2].ru_maxrss * 1024, file=sys.stderr)
"""


def test_binary_size():
    assert RELEASE_BINARY.stat().st_size <= MAX_BINARY_BYTES


@pytest.mark.parametrize("variable", ["RUST_BACKTRACE", "RUST_LIB_BACKTRACE"])
def test_an_error_needs_no_unwind_tables(variable):
    options = json.dumps({"url": dead_url(), "timeout": 0.2})
    process = execute(RELEASE_BINARY, "wait_apiserver", stdin=options, env={variable: "1"})
    assert result_of(process)["reason"] == "refused"


@pytest.mark.parametrize(
    "module", ["wait_apiserver", "kube_discovery_address", "join_token_rewrite", "join_credentials"]
)
def test_peak_memory(module, cluster, tmp_path):
    masters = [dead_url(), dead_url(), cluster.url]
    options = {
        "wait_apiserver": {
            "components": True,
            "manifests_dir": cluster.folder / "manifests",
            "kubeconfig": cluster.kubeconfig,
            "successes": 5,
        },
        "kube_discovery_address": {"control_planes": masters, "probe": True, "ca_cert": cluster.ca_file},
        "join_token_rewrite": {"token": pki.kubeconfig(dead_url(), cluster.ca), "servers": masters},
        "join_credentials": {"data_dir": cluster.folder, "role": "control_plane"},
    }[module]
    arguments = tmp_path / "args"
    arguments.write_text(json.dumps(options | {"timeout": 60}, default=str))
    process = execute(sys.executable, "-c", MEASURE, RELEASE_BINARY, module, arguments)
    assert not json.loads(process.stdout).get("failed"), process.stdout
    assert 1_000_000 < int(process.stderr) <= MAX_MEMORY_BYTES
