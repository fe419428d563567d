"""The role's install script, with real curl and tar."""

import base64
import hashlib
import io
import tarfile

import pytest
from support.program import ROOT, execute
from support.servers import dead_url

SCRIPT = ROOT / "modules/src/kube_step/install.sh"
PROGRAM = "#!/bin/sh\n"
CHECKSUM = hashlib.sha256(PROGRAM.encode()).hexdigest()
SIGNED = f"-----BEGIN PGP SIGNED MESSAGE-----\n\n{'0' * 64}  runc.386\n{CHECKSUM}  runc.amd64\n"
PASSWORD = "not-for-the-log"


@pytest.fixture
def install(tmp_path, ca):
    (tmp_path / "ca.crt").write_text(ca.pem)

    def run(url, checksum, dest, environment=""):
        (tmp_path / "environment").write_text(f"CURL_CA_BUNDLE={tmp_path}/ca.crt\n{environment}")
        login = "github_login" if "github_login" in environment else ""
        return execute("sh", SCRIPT, tmp_path / "environment", tmp_path / "file", url, login, checksum, dest)

    return run


def mirror(servers, program=PROGRAM):
    return servers.https(lambda request: (200, SIGNED if request.path.endswith("sum") else program))


def test_a_program_comes_from_a_mirror_with_a_login(tmp_path, servers, install):
    server, dest = mirror(servers), tmp_path / "sbin/runc"
    process = install(f"{server}/runc.amd64", f"{server}/runc.sha256sum", dest, "github_login='user:a%40b'")
    assert process.returncode == 0, process.stderr
    assert (list(dest.parent.iterdir()), dest.read_text(), dest.stat().st_mode & 0o777) == (
        [dest],
        PROGRAM,
        0o755,
    )
    login = base64.b64encode(b"user:a@b").decode()
    assert {request.headers["authorization"] for request in server.requests} == {f"Basic {login}"}


@pytest.mark.parametrize("checksum", [CHECKSUM, "{}/runc.sha256sum"])
def test_a_wrong_file_replaces_nothing(tmp_path, servers, install, checksum):
    server, dest = mirror(servers, "other"), tmp_path / "runc"
    dest.write_text("old")
    process = install(f"{server}/runc.amd64", checksum.format(server), dest)
    assert (process.returncode, dest.read_text(), (tmp_path / "file").exists()) == (1, "old", False)
    assert "does not match" in process.stderr


def test_only_the_programs_of_an_archive_are_installed(tmp_path, install):
    with tarfile.open(tmp_path / "file", "w:gz") as archive:
        for name, mode in {"bin/containerd": 0o755, "./loopback": 0o755, "./LICENSE": 0o644}.items():
            entry = tarfile.TarInfo(name)
            entry.mode = mode
            archive.addfile(entry, io.BytesIO())
    checksum = hashlib.sha256((tmp_path / "file").read_bytes()).hexdigest()
    assert install("", checksum, f"{tmp_path}/bin/").returncode == 0
    assert sorted(path.name for path in (tmp_path / "bin").iterdir()) == ["containerd", "loopback"]


def test_a_dead_proxy_is_named_without_its_password(tmp_path, servers, install):
    server, proxy = mirror(servers), dead_url().replace("https://", f"http://user:{PASSWORD}@")
    process = install(
        f"{server}/runc.amd64", CHECKSUM, tmp_path / "runc", f"https_proxy='{proxy}'\nno_proxy=''"
    )
    assert (process.returncode, server.connections) == (1, 0)
    assert "Cannot download" in process.stderr
    assert PASSWORD not in process.stdout + process.stderr
