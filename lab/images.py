"""The container images that kubeadm needs, assembled without a registry or a container engine."""

import hashlib
import io
import json
import os
import re
import tarfile
from collections.abc import Mapping
from pathlib import Path

from lab import binaries, cache, rootfs
from lab.machine import run

# .invalid never resolves, so no image name can lead outside.
REPOSITORY = "registry.invalid/k8s"
# kubeadm wants the first up to 1.33 and the second from 1.34.
PAUSE_TAGS = ("3.10", "3.10.1")
PAUSE_SCRIPT = "trap 'exit 0' TERM INT; /bin/busybox sleep 2147483647 & wait"
# What Go programs built with cgo may load.
C_LIBRARIES = ("libc.so.6", "libdl.so.2", "libpthread.so.0", "libresolv.so.2")
MEDIA_TYPE = "application/vnd.oci.image"

Descriptor = dict[str, object]


def archive(version: str) -> Path:
    """Return the tar file of all images for a Kubernetes version, for `ctr images import`."""
    root, kubernetes, etcd = (
        rootfs.debian(),
        binaries.kubernetes(version),
        binaries.etcd(),
    )

    nginx = binaries.nginx()

    def build(folder: Path) -> None:
        with tarfile.open(folder / "images.tar", "w") as tar:
            layout = _Layout(tar)
            shell = layout.add_layer({"bin/busybox": root / "bin/busybox"})
            for tag in PAUSE_TAGS:
                layout.add_image(f"pause:{tag}", [shell], "/bin/busybox", "sh", "-c", PAUSE_SCRIPT)
            base = layout.add_layer(_nft_and_libraries(root))
            for name in binaries.COMPONENTS:
                program = layout.add_layer({f"usr/local/bin/{name}": kubernetes / name})
                layout.add_image(f"{name}:v{version}", [base, program])
            programs = layout.add_layer(
                {f"usr/local/bin/{name}": etcd / name for name in binaries.ETCD_PROGRAMS}
            )
            layout.add_image(f"etcd:{binaries.ETCD_IMAGE_TAG}", [base, programs])
            _add_proxies(layout, root, nginx)
            layout.finish()

    inputs: list[str | Path] = [root.name, kubernetes.name, etcd.name, nginx.name, Path(__file__)]
    return cache.cached(f"images-{version}", inputs, build) / "images.tar"


def _nft_and_libraries(root: Path) -> dict[str, Path]:
    """Map paths in an image to the files of nft, which kube-proxy runs, and the C library."""
    files = _with_libraries(root, "/usr/sbin/nft")
    folder = next(Path(path).parent for path in files if path.endswith("/libc.so.6"))
    return files | {str(folder / name): _resolved(root, folder / name) for name in C_LIBRARIES}


def _add_proxies(layout: "_Layout", root: Path, nginx: Path) -> None:
    """Add Debian's haproxy and nginx, which read their configuration where the official images do."""
    program = "/usr/sbin/haproxy"
    layer = layout.add_layer(_with_libraries(root, program))
    layout.add_image("haproxy:lab", [layer], program, "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg")

    program, stream = "/usr/sbin/nginx", "usr/lib/nginx/modules/ngx_stream_module.so"
    files = _with_libraries(nginx, program) | {stream: nginx / stream}
    files |= {name: root / name for name in ("etc/passwd", "etc/group")}
    # A layer holds only files, and nginx needs these folders.
    files |= {f"{folder}/.keep": Path(os.devnull) for folder in ("run", "var/lib/nginx", "var/log/nginx")}
    layout.add_image(
        "nginx:lab", [layout.add_layer(files)], program, "-g", f"load_module /{stream}; daemon off;"
    )


def _with_libraries(root: Path, program: str) -> dict[str, Path]:
    loader = next(root.glob("lib/*/ld-linux*")).relative_to(root)
    paths = [program, *re.findall(r"/\S+", run("chroot", root, f"/{loader}", "--list", program))]
    return {path[1:]: _resolved(root, Path(path[1:])) for path in paths}


def _resolved(root: Path, path: Path) -> Path:
    """Follow links inside the root: an absolute one would lead to the machine's files."""
    while (root / path).is_symlink():
        path = Path(os.path.normpath(Path("/", path).parent / (root / path).readlink())).relative_to("/")
    return root / path


class _Layout:
    """Writes a tar file in the OCI image layout."""

    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self._manifests: list[Descriptor] = []

    def add_layer(self, files: Mapping[str, Path]) -> Descriptor:
        content = io.BytesIO()
        with tarfile.open(fileobj=content, mode="w") as layer:
            for name, source in files.items():
                _add_file(layer, name, source.read_bytes())
        return self._add_blob("layer.v1.tar", content.getvalue())

    def add_image(self, name: str, layers: list[Descriptor], *entrypoint: str) -> None:
        config = {
            "architecture": binaries.ARCHITECTURE,
            "os": "linux",
            "config": {
                "Env": ["PATH=/usr/local/bin:/usr/sbin:/bin"],
                "Entrypoint": entrypoint,
            },
            # Layers are not compressed, so their digests are their diff IDs too.
            "rootfs": {
                "type": "layers",
                "diff_ids": [layer["digest"] for layer in layers],
            },
        }
        manifest = {
            "schemaVersion": 2,
            "config": self._add_blob("config.v1+json", json.dumps(config).encode()),
            "layers": layers,
        }
        descriptor = self._add_blob("manifest.v1+json", json.dumps(manifest).encode())
        annotations = {"io.containerd.image.name": f"{REPOSITORY}/{name}"}
        self._manifests.append({**descriptor, "annotations": annotations})

    def finish(self) -> None:
        index = {"schemaVersion": 2, "manifests": self._manifests}
        _add_file(self._tar, "index.json", json.dumps(index).encode())
        _add_file(self._tar, "oci-layout", b'{"imageLayoutVersion": "1.0.0"}')

    def _add_blob(self, kind: str, content: bytes) -> Descriptor:
        digest = hashlib.sha256(content).hexdigest()
        _add_file(self._tar, f"blobs/sha256/{digest}", content)
        media_type = f"{MEDIA_TYPE}.{kind}"
        return {
            "mediaType": media_type,
            "digest": f"sha256:{digest}",
            "size": len(content),
        }


def _add_file(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    entry.mode = 0o755
    tar.addfile(entry, io.BytesIO(content))
