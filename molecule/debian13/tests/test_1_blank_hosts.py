"""cluster.yml on blank Debian 13 hosts behind a proxy, and then a reboot of them all."""

import re

import pytest
from support.leaks import Search
from support.scenario import Api, eventually, lab, on, play

from lab.balancer import PROXY_LOG, PROXY_PASSWORD, PROXY_PORT

HOSTS = ("cp1", "w1")
api = Api("cp1", "https://198.51.100.11:6443")


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    return Search(HOSTS, tmp_path_factory.mktemp("search"))


def identities():
    return [api.uid("node", host) for host in HOSTS], api.uid("pod", "first")


@pytest.mark.parametrize("host", HOSTS)
def test_a_host_starts_with_nothing_that_a_cloud_image_lacks(host):
    assert on(host, "cat", "/etc/debian_version").startswith("13.")
    programs = "busybox conntrack containerd iptables kubeadm kubelet nft runc"
    assert on(host, "sh", "-c", f"for name in {programs}; do command -v $name; done; true") == ""
    assert on(host, "find", "/opt", "/usr/lib", "-maxdepth", "1", "-name", "cni") == ""


def test_a_pod_with_a_network_starts_and_answers(search):
    assert search.play("cluster").changed == set(HOSTS)
    api.run_pod("first", "w1")
    assert api.answer_of("first") == "first"


def test_downloads_went_through_the_proxy_and_nothing_else_did():
    urls = re.findall(r"Request \(.*\): \w+ (\S+)", on("lb", "cat", PROXY_LOG))
    assert [url for url in urls if not url.startswith("http://downloads.invalid/")] == []
    for part in ("/kubeadm", "/containerd-", "/runc.", "/cni-plugins-", ".deb"):
        assert any(part in url for url in urls), part


@pytest.mark.parametrize("host", HOSTS)
def test_the_runtime_pulls_through_the_proxy(host):
    pid = on(host, "systemctl", "show", "containerd", "--property=MainPID", "--value").strip()
    variables = on(host, "cat", f"/proc/{pid}/environ").split("\0")
    assert f"HTTPS_PROXY=http://lab:{PROXY_PASSWORD}@198.51.100.10:{PROXY_PORT}" in variables


def test_the_proxys_password_is_in_no_output(search):
    assert search.sightings([PROXY_PASSWORD], landmark="kubejoin") == []
    assert search.files_with([PROXY_PASSWORD]) == set()


def test_the_proxy_is_in_no_static_pod_nor_in_kube_proxy():
    pods = api.kubectl("get", "pods", "--namespace=kube-system", "--output=yaml")
    manifests = on("cp1", "sh", "-c", "cat /etc/kubernetes/manifests/*")
    for text in (pods, manifests):
        assert "kube-apiserver" in text
        assert not re.search(rf"(?i)(https?|no)_proxy|:{PROXY_PORT}", text)


def test_the_cluster_comes_back_from_a_reboot_of_every_node():
    api.kubectl("create", "configmap", "kept", "--from-literal=written=before")
    before = identities()
    lab("reboot", *HOSTS)
    boots = {host: on(host, "cat", "/proc/sys/kernel/random/boot_id").strip() for host in HOSTS}

    def reported_boots():
        return {host: api.get("node", host)["status"]["nodeInfo"]["bootID"] for host in HOSTS}

    eventually(lambda: reported_boots() == boots and api.ready_nodes() == set(HOSTS))
    assert identities() == before
    assert api.get("configmap", "kept")["data"] == {"written": "before"}


@pytest.mark.parametrize("host", HOSTS)
def test_the_kernels_settings_came_back(host):
    settings = "net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"
    assert on(host, "sysctl", "--values", *settings).split() == ["1", "1"]


def test_the_old_pod_and_a_new_one_answer():
    api.run_pod("second", "w1")
    assert [api.answer_of(pod) for pod in ("first", "second")] == ["first", "second"]


def test_another_run_changes_nothing():
    assert play("cluster").changed == set()
