"""Kubespray's own roles on real nodes, without the wrapper and with it. A class's tests run in order."""

import re
import shutil

import pytest
import yaml
from support.program import snapshot
from support.scenario import ROOT, Api, eventually, lab, on, server_in

from tests.kubespray.kubespray_lab import HERE, WRAPPER, Kubespray, boot

EXAMPLE = ROOT / "examples/kubespray/inventory.yml"
BIND = {"cp1": "198.51.100.11", "cp2": "198.51.100.212", "cp3": "198.51.100.13"}
NEWCOMER = f"--inventory={HERE / 'newcomer.yml'}", "--limit=w2"
PORTS = {"kube-apiserver": 6443, "kube-controller-manager": 10257, "kube-scheduler": 10259}


@pytest.fixture(scope="class")
def kubespray(checkout, tmp_path_factory):
    before = snapshot(checkout)
    lab("down")
    groups = yaml.safe_load(EXAMPLE.read_text())
    boot(*groups["kube_control_plane"]["hosts"], *groups["kube_node"]["hosts"])
    yield Kubespray(checkout, EXAMPLE, tmp_path_factory.mktemp("kubespray"))
    assert snapshot(checkout) == before


def last_task(play):
    return re.findall(r"^TASK \[(.*)\]", play.output, re.MULTILINE)[-1]


def kubeconfig_in(api, config_map, namespace, key):
    document = api.get("configmap", config_map, f"--namespace={namespace}")["data"][key]
    return yaml.safe_load(document)["clusters"][0]["cluster"]["server"]


def assert_on_local_proxy(api, worker):
    assert server_in(worker) == "https://localhost:6443"
    assert kubeconfig_in(api, "kube-proxy", "kube-system", "kubeconfig.conf") == "https://127.0.0.1:6443"

    def dialled_by(program):
        sockets = on(worker, "ss", "--tcp", "--numeric", "--processes", "dport = 6443").splitlines()
        return {line.split()[4] for line in sockets if f'"{program}"' in line}

    for program in ("kubelet", "kube-proxy"):
        eventually(lambda program=program: dialled_by(program) == {"127.0.0.1:6443"})


class TestWithTheWrapper:
    api = Api("cp3", f"https://{BIND['cp3']}:6443")

    def test_every_host_joins(self, kubespray):
        assert kubespray.play(*WRAPPER).status == 0
        eventually(lambda: self.api.ready_nodes() == {*BIND, "w1"})

    def test_each_component_listens_and_is_probed_at_its_own_hosts_address(self, kubespray):
        for host, address in BIND.items():
            for component, port in PORTS.items():
                sockets = on(host, "ss", "--listening", "--tcp", "--numeric", "-p", f"sport = {port}")
                own = [line.split()[3] for line in sockets.splitlines() if '"kube-' in line]
                assert own == [f"{address}:{port}"]
                pod = self.api.get("pod", f"{component}-{host}", "--namespace=kube-system")
                probes = [
                    value for key, value in pod["spec"]["containers"][0].items() if key.endswith("Probe")
                ]
                assert {probe["httpGet"]["host"] for probe in probes} == {address}

    def test_the_operators_patch_is_applied_too(self, kubespray):
        pods = self.api.get("pods", "--namespace=kube-system", "--selector=example.com/owner=platform")
        assert [pod["spec"]["nodeName"] for pod in pods["items"]] == list(BIND)

    def test_bind_addresses_are_advertised_and_in_every_certificate(self, kubespray):
        endpoints = self.api.get("endpointslice", "kubernetes")["endpoints"]
        assert {endpoint["addresses"][0] for endpoint in endpoints} == set(BIND.values())
        for host in BIND:
            names = on(host, "openssl", "x509", "-noout", "-text", "-in", "/etc/kubernetes/ssl/apiserver.crt")
            assert {f"Address:{address}" for address in BIND.values()} <= set(names.replace(",", " ").split())

    def test_the_worker_uses_a_local_proxy_that_knows_every_api_server(self, kubespray):
        assert_on_local_proxy(self.api, "w1")
        configuration = on("w1", "cat", "/etc/haproxy/haproxy.cfg")
        for host, address in BIND.items():
            assert f"server {host} {address}:6443 " in configuration

    def test_the_worker_role_alone_fails_under_limit_with_no_cached_facts(self, kubespray):
        boot("w2")
        shutil.rmtree(kubespray.scratch / "facts")
        play = kubespray.play("scale.yml", *NEWCOMER, "--tags=kubeadm")
        assert play.failed == {"w2"}
        assert last_task(play) == "kubernetes/kubeadm : Set kubeadm_discovery_address"

    def test_the_wrapper_adds_that_worker(self, kubespray):
        shutil.rmtree(kubespray.scratch / "facts")
        assert kubespray.play(*WRAPPER, *NEWCOMER, "-e", "kubejoin_kubespray_playbook=scale.yml").status == 0
        eventually(lambda: "w2" in self.api.ready_nodes())
        assert_on_local_proxy(self.api, "w2")

    def test_workers_outlive_the_control_plane_that_they_joined_through(self, kubespray):
        lab("kill", "cp1")
        self.api.can_write()
        for worker in ("w1", "w2"):
            self.api.await_heartbeats(worker)

    def test_a_blank_first_control_plane_founds_no_second_cluster(self, kubespray):
        lab("up", "cp1")
        play = kubespray.play(*WRAPPER)
        assert play.status != 0
        assert play.says("second_cluster: cp1 is first and blank")
        assert "Check Ansible version" not in play.output


class TestWithoutTheWrapper:
    def test_joining_control_planes_wait_for_themselves(self, kubespray):
        play = kubespray.play("cluster.yml", ANSIBLE_ACTION_PLUGINS=str(HERE / "impatient"))
        assert play.failed == {"cp2", "cp3"}
        assert last_task(play) == "kubernetes/control-plane : Wait for k8s apiserver"
        for host in play.failed:
            assert play.says(f"Timeout when waiting for {BIND[host]}:6443")
        assert [node["metadata"]["name"] for node in self.nodes()] == ["cp1"]

    def nodes(self):
        return Api("cp1", f"https://{BIND['cp1']}:6443").get("nodes")["items"]
