import copy
import functools
import os

import pytest
import yaml
from support.cluster import programs
from support.program import CHECK, DIFF, call, execute, fail, snapshot, succeed

MODULE = "kube_bind_address"
VERSIONS = ["1.31.4", "1.32.3", "1.33.4", "1.34.3"]
INHERITED = "198.51.100.11"
ADVERTISED = "198.51.100.12"
OPTIONS = {
    "kube-apiserver": "kube_apiserver_bind_address",
    "kube-controller-manager": "kube_controller_manager_bind_address",
    "kube-scheduler": "kube_scheduler_bind_address",
}
OWN = dict(zip(OPTIONS, ["203.0.113.21", "2001:db8::22", "203.0.113.23"], strict=True))


def options_for(addresses):
    return {OPTIONS[name]: address for name, address in addresses.items()}


@pytest.fixture(scope="module")
def kubeadm(tmp_path_factory):
    """Return the manifests that the real kubeadm writes for a host that inherits a bind address."""

    @functools.cache
    def manifests(version, patches=None, flag="bind-address"):
        folder = tmp_path_factory.mktemp("kubeadm")
        inherited = {"extraArgs": [{"name": flag, "value": INHERITED}]}
        documents = [
            {
                "kind": "InitConfiguration",
                "localAPIEndpoint": {"advertiseAddress": ADVERTISED},
                "nodeRegistration": {"name": "master-2", "criSocket": f"unix://{folder}/none.sock"},
                **({"patches": {"directory": str(patches)}} if patches else {}),
            },
            {
                "kind": "ClusterConfiguration",
                "kubernetesVersion": version,
                "certificatesDir": str(folder / "pki"),
                **{key: copy.deepcopy(inherited) for key in ("apiServer", "controllerManager", "scheduler")},
            },
        ]
        config = folder / "kubeadm.yaml"
        config.write_text(yaml.safe_dump_all({"apiVersion": "kubeadm.k8s.io/v1beta4"} | d for d in documents))
        phase = ("init", "phase", "control-plane", "all", "--dry-run", "--config", config)
        process = execute(programs(version) / "kubeadm", *phase, env={"KUBEADM_INIT_DRYRUN_DIR": str(folder)})
        assert process.returncode == 0, process.stderr
        return {name: next(folder.rglob(f"{name}.yaml")).read_text() for name in OPTIONS}

    return manifests


@pytest.fixture
def manifests_dir(kubeadm, tmp_path):
    return write_manifests(tmp_path / "manifests", kubeadm(VERSIONS[-1]))


def write_manifests(folder, manifests):
    folder.mkdir()
    for name, text in manifests.items():
        (folder / f"{name}.yaml").write_text(text)
    return folder


def listens_and_probed_at(text):
    """Return the bind address that takes effect, and the host of each probe."""
    [container] = yaml.safe_load(text)["spec"]["containers"]
    flags = [word.partition("=")[2] for word in container["command"] if word.startswith("--bind-address=")]
    return flags[-1], {key: probe["httpGet"]["host"] for key, probe in container.items() if "Probe" in key}


def assert_moved(original, text, address):
    probes = listens_and_probed_at(original)[1]
    assert len(probes) >= 2
    assert listens_and_probed_at(text) == (address, dict.fromkeys(probes, address))


@pytest.mark.parametrize("version", VERSIONS)
def test_kubeadm_applies_the_patches(kubeadm, tmp_path, version):
    options = {"patches_dir": tmp_path / "patches", **options_for(OWN)}
    path = f"{programs(version)}{os.pathsep}{os.environ['PATH']}"
    result = succeed(MODULE, **options, env={"PATH": path})
    assert (result["changed"], result.get("warnings")) == (True, None)
    assert result["patches"] == sorted(map(str, options["patches_dir"].iterdir()))
    for name, text in kubeadm(version, options["patches_dir"]).items():
        assert_moved(kubeadm(version)[name], text, OWN[name])
    assert not succeed(MODULE, **options, kubernetes_version=f"v{version}")["changed"]


def test_a_wildcard_is_no_probe_host(kubeadm, tmp_path):
    wildcards = options_for(dict.fromkeys(OPTIONS, "0.0.0.0"))
    succeed(MODULE, patches_dir=tmp_path, kubernetes_version=VERSIONS[-1], **wildcards)
    for name, text in kubeadm(VERSIONS[-1], tmp_path).items():
        address, probes = listens_and_probed_at(text)
        expected = ADVERTISED if name == "kube-apiserver" else "127.0.0.1"
        assert (address, set(probes.values())) == ("0.0.0.0", {expected})


@pytest.mark.parametrize("version", VERSIONS)
def test_mends_in_place(kubeadm, tmp_path, version):
    folder = write_manifests(tmp_path / "manifests", kubeadm(version))
    files = set(folder.iterdir())
    assert succeed(MODULE, manifests_dir=folder, **options_for(OWN))["mended"] == sorted(map(str, files))
    for name, original in kubeadm(version).items():
        text = (folder / f"{name}.yaml").read_text()
        assert_moved(original, text, OWN[name])
        for old, new in zip(original.splitlines(True), text.splitlines(True), strict=True):
            assert old == new or old.strip().startswith(("- --bind-address=", "host: "))
    after = snapshot(folder)
    assert set(after) == files
    assert not succeed(MODULE, manifests_dir=folder, **options_for(OWN))["changed"]
    assert snapshot(folder) == after


def test_adds_a_missing_flag(manifests_dir):
    path = manifests_dir / "kube-apiserver.yaml"
    original = path.read_text()
    path.write_text(original.replace(f"    - --bind-address={INHERITED}\n", ""))
    succeed(MODULE, manifests_dir=manifests_dir, kube_apiserver_bind_address="2001:db8::21")
    assert_moved(original, path.read_text(), "2001:db8::21")


def test_a_component_with_no_address_is_left_alone(manifests_dir, tmp_path):
    before = snapshot(manifests_dir)
    folders = {"manifests_dir": manifests_dir, "patches_dir": tmp_path / "patches"}
    result = succeed(
        MODULE, **folders, kube_apiserver_bind_address=ADVERTISED, kube_scheduler_bind_address=""
    )
    assert len(result["patches"]) == 1
    changed = [path.stem for path, content in snapshot(manifests_dir).items() if content != before[path]]
    assert changed == ["kube-apiserver"]


def test_check_mode_and_diff(manifests_dir, tmp_path):
    before = snapshot(tmp_path)
    options = {"manifests_dir": manifests_dir, "patches_dir": tmp_path / "patches", **options_for(OWN)}
    predicted = succeed(MODULE, **options, kubernetes_version="1.34", **CHECK, **DIFF)
    assert snapshot(tmp_path) == before
    assert len(predicted["diff"]) == 6
    assert succeed(MODULE, **options, kubernetes_version="1.34", **DIFF) == predicted


def test_one_bad_manifest_stops_every_write(manifests_dir, tmp_path):
    (manifests_dir / "kube-scheduler.yaml").write_text("spec: [")
    before = snapshot(tmp_path)
    result = fail(MODULE, "invalid_argument", manifests_dir=manifests_dir, **options_for(OWN))
    assert "kube-scheduler.yaml" in result["msg"]
    assert snapshot(tmp_path) == before


def test_patches_stay_out_of_the_manifests_folder(manifests_dir, tmp_path):
    before = snapshot(tmp_path)
    folders = {"manifests_dir": manifests_dir, "patches_dir": manifests_dir / "patches"}
    result = fail(MODULE, "invalid_argument", **folders, kube_apiserver_bind_address=ADVERTISED)
    assert "patches_dir" in result["msg"]
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("version", [VERSIONS[0], VERSIONS[-1]])
def test_an_api_server_advertises_no_other_control_planes_address(kubeadm, tmp_path, version):
    written = kubeadm(version, flag="advertise-address")["kube-apiserver"]
    folder = write_manifests(tmp_path / "manifests", kubeadm(version) | {"kube-apiserver": written})
    waited = call("wait_apiserver", components=True, manifests_dir=folder, timeout=0.1)
    assert waited["targets"][0]["url"] == f"https://{ADVERTISED}:6443"

    # An address that is no control plane's may be a balancer's, and meant.
    assert not succeed(MODULE, manifests_dir=folder, other_control_planes="198.51.100.13")["changed"]
    result = succeed(MODULE, manifests_dir=folder, other_control_planes=INHERITED, **DIFF)
    assert f"--advertise-address: {ADVERTISED}" in result["diff"][0]["after"]
    assert (folder / "kube-apiserver.yaml").read_text() == written.replace(INHERITED, ADVERTISED)
    assert not succeed(MODULE, manifests_dir=folder, other_control_planes=INHERITED)["changed"]
