"""What `make release` wrote. That target names this file; `make test` does not collect it."""

import os
import subprocess
import sys

from support.program import ROOT, execute

from tests.collection.controller import play, task
from tests.collection.installs import install, tarball

DIST = ROOT / "dist"
ARM = DIST / "kubejoin-aarch64"
# Those that start no real Kubernetes, and between them use TLS, YAML, gzip and files.
MODULE_TESTS = ("join_token_rewrite", "kube_discovery_address", "kubeconfig_server", "wait_apiserver")


def test_checksums_cover_every_file():
    checked = subprocess.check_output(["sha256sum", "--check", "SHA256SUMS"], cwd=DIST, text=True)
    assert sorted(checked.splitlines()) == sorted(
        f"{name}: OK" for name in (tarball().name, "kubejoin-x86_64", ARM.name)
    )


def test_the_arm_build_is_within_the_budget():
    assert ARM.stat().st_size <= 6_000_000


def test_the_arm_build_is_of_the_same_source():
    for words in (["--help"], ["wait_apiserver", "--stub"]):
        assert execute("qemu-aarch64", ARM, *words).stdout == execute(DIST / "kubejoin", *words).stdout != ""


def test_the_arm_build_passes_the_module_tests(tmp_path):
    emulated = tmp_path / "kubejoin"
    emulated.write_text(f'#!/bin/sh\nexec qemu-aarch64 "{ARM}" "$@"\n')
    emulated.chmod(0o755)
    files = [f"tests/modules/test_{name}.py" for name in MODULE_TESTS]
    # In a network of their own, since they count their ports from the same number.
    subprocess.run(
        [ROOT / "scripts/isolated", sys.executable, "-m", "pytest", "--quiet", *files],
        cwd=ROOT,
        env={**os.environ, "KUBEJOIN_BINARY": str(emulated)},
        check=True,
    )


def test_an_arm_host_gets_the_arm_build(controller, new_host):
    install(controller, tarball())
    host = new_host()
    variables = host.add_user("arm") | host.pretend_to_be("Linux aarch64")
    # The upload is the point. Running it would need a kernel-wide binfmt_misc rule.
    info = task("info", "kube_node_info", environment={"PATH": "{{ path }}"})
    controller.run({"all": {"hosts": {"arm": variables}}}, [play([info])])
    (kept,) = host.path("/home/arm/.cache/kubejoin").iterdir()
    assert kept.read_bytes() == ARM.read_bytes()
