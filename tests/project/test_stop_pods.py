"""The stand-ins run no pods of their own, so this script meets shells that are named as shims."""

import os
import shutil
import signal
import subprocess

from support.program import ROOT

SCRIPT = ROOT / "modules/src/kube_step/embedded/stop-pods.sh"


def shim_in(data_dir):
    shim = data_dir / "data/v1/bin/containerd-shim-runc-v2"
    shim.parent.mkdir(parents=True)
    shutil.copy(shutil.which("sh"), shim)
    command = [shim, "-c", "sh -c 'sleep 600 & echo started; wait' & wait"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
    assert process.stdout.readline() == b"started\n"
    return process


def test_all_that_descends_from_its_shims_ends_and_nothing_else(tmp_path):
    ours, theirs = shim_in(tmp_path / "my rke2"), shim_in(tmp_path / "other")
    try:
        subprocess.run(["sh", SCRIPT, tmp_path / "my rke2"], check=True)
        # The pipe closes only once the grandchild is gone too.
        ours.communicate(timeout=30)
        assert (ours.returncode, theirs.poll()) == (-signal.SIGKILL, None)
    finally:
        os.killpg(theirs.pid, signal.SIGKILL)
        theirs.communicate()
