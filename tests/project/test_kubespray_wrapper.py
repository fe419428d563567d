"""The wrapper around a stand-in for Kubespray, which only reports the variables that reach its plays."""

import json
import shutil
import sys
import time
from pathlib import Path

import pytest
import yaml
from support.overlay import shell_for
from support.program import ROOT, execute

WRAPPER = "kubejoin.cluster.kubespray"
DISCOVERY = "--extra-vars=kubeadm_discovery_address={{kubejoin_discovery_address}}"
BIND = {"cp1": "198.51.100.211", "cp2": "198.51.100.12"}
OWN_PATCH = {"target": "etcd", "patch": {"metadata": {"labels": {"owner": "platform"}}}}
REPORTED = (
    "kubeadm_discovery_address",
    "kubeadm_patches",
    "supplementary_addresses_in_ssl_keys",
    "kube_apiserver_address",
    "kubeadm_config_api_fqdn",
    "additional_no_proxy",
)


def report(suffix):
    values = ", ".join(f"'{name}': {name} | default(none)" for name in REPORTED)
    upstreams = "groups.kube_control_plane | map('extract', hostvars, 'main_access_ip') | list"
    content = f"{{{{ {{{values}, 'upstreams': {upstreams}}} | to_json }}}}"
    return {
        "copy": {"content": content, "dest": f"{{{{ inventory_dir }}}}/{{{{ inventory_hostname }}}}.{suffix}"}
    }


def play(suffix):
    overwrite = {"set_fact": {"kubeadm_discovery_address": "the joiner itself"}}
    tasks = [overwrite, report(suffix)]
    return [{"hosts": "all", "gather_facts": False, "roles": ["kubespray_defaults"], "tasks": tasks}]


FILES = {
    "playbooks/cluster.yml": play("cluster"),
    "playbooks/scale.yml": play("scale"),
    "playbooks/remove_node.yml": [
        play("removal")[0] | {"hosts": "{{ node }}", "vars": {"ansible_connection": "local"}}
    ],
    "roles/dynamic_groups/tasks/main.yml": [{"group_by": {"key": "k8s_cluster"}}],
    "roles/kubernetes/kubeadm/tasks/main.yml": [report("kube-proxy")],
    "roles/kubespray_defaults/defaults/main.yml": {
        "kube_version": "1.34.3",
        "kube_config_dir": "{{ inventory_dir }}/absent",
        "kube_override_hostname": "{{ inventory_hostname }}",
        "dns_domain": "example.com",
        "kube_proxy_deployed": True,
        "etcd_deployment_type": "host",
        "proxy_disable_env": {},
    },
    "inventory/hosts.yml": {
        "kube_control_plane": {"hosts": {"cp1": {"ip": "198.51.100.11"}, "cp2": {"ip": "198.51.100.12"}}},
        "etcd": {"children": {"kube_control_plane": {}}},
        "kube_node": {"hosts": {"w1": {}}},
        "all": {"vars": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}},
    },
    # It cannot be evaluated until Kubespray's defaults are read.
    "inventory/group_vars/all.yml": {"supplementary_addresses_in_ssl_keys": ["api.{{ dns_domain }}"]},
    # As in Kubespray's sample, the inventory does not define this group.
    "inventory/group_vars/k8s_cluster.yml": {
        "kube_apiserver_bind_address": f"{{{{ {BIND}.get(inventory_hostname, '::') }}}}",
        "kubeadm_patches": [OWN_PATCH],
        "etcd_deployment_type": "kubeadm",
        "https_proxy": "http://proxy.invalid:3128",
        "additional_no_proxy": "example.com",
    },
}


@pytest.fixture
def checkout(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(yaml.safe_dump(content))
    (tmp_path / "ansible.cfg").write_text("[defaults]\nroles_path = roles\n[connection]\npipelining = true\n")
    return tmp_path


def run(checkout, *words):
    """Run in a network namespace whose only interface has the control planes' addresses."""
    addresses = f"for ip in 198.51.100.11 {' '.join(BIND.values())}; do ip address add $ip dev lo; done"
    return execute(
        *(ROOT / "scripts/isolated", "sh", "-ec", f'PATH=$PATH:/usr/sbin; {addresses}; exec "$@"', "sh"),
        *(Path(sys.executable).with_name("ansible-playbook"), "-i", checkout / "inventory/hosts.yml", *words),
        env={
            "ANSIBLE_CONFIG": str(checkout / "ansible.cfg"),
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".build/collections"),
            "HOME": str(checkout),
        },
    )


def reports(checkout, suffix):
    return {path.stem: json.loads(path.read_text()) for path in checkout.glob(f"inventory/*.{suffix}")}


def set_host(checkout, host, **variables):
    (checkout / "inventory/host_vars").mkdir(exist_ok=True)
    (checkout / f"inventory/host_vars/{host}.yml").write_text(yaml.safe_dump(variables))


def put_behind_ssh(checkout, host, command, **variables):
    """Give Ansible Kubespray's patience, and `host` an ssh that logs each call and then runs `command`."""
    (checkout / "ansible.cfg").write_text(
        "[defaults]\nroles_path = roles\ntimeout = 300\n[connection]\npipelining = true\n"
        "[ssh_connection]\nretries = 3\n"
        "ssh_args = -F /dev/null -o ConnectionAttempts=100 -o Compression=yes\n"
    )
    ssh, log = checkout / "ssh", checkout / "ssh.log"
    ssh.write_text(f'#!/bin/sh\ndate +%s >>{log}\nssh -G "$@" >{checkout}/ssh.options\nexec {command}\n')
    ssh.chmod(0o755)
    connection = {
        "ansible_connection": "ssh",
        "ansible_host": "127.0.0.1",
        "ansible_ssh_executable": str(ssh),
    }
    set_host(checkout, host, **connection, **variables)
    return log


def test_kubespray_gets_each_hosts_variables_beside_the_operators(checkout):
    ended = run(checkout, WRAPPER, DISCOVERY)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    seen = reports(checkout, "cluster")
    for host in ("cp1", "cp2", "w1"):
        assert seen[host]["kubeadm_discovery_address"] == "198.51.100.211:6443"
        assert seen[host]["upstreams"] == list(BIND.values())
        assert seen[host]["additional_no_proxy"].split(",") == ["example.com", *BIND.values()]
    for host, address in BIND.items():
        own, added = seen[host]["kubeadm_patches"]
        assert (own, added["patch"][0]["value"]) == (OWN_PATCH, f"--bind-address={address}")
        assert seen[host]["supplementary_addresses_in_ssl_keys"] == ["api.example.com", *BIND.values()]
        assert seen[host]["kube_apiserver_address"] == address
    assert seen["w1"]["kubeadm_patches"] == [OWN_PATCH]

    # With this name defined, Kubespray repoints neither a worker's kubelet nor kube-proxy.
    names = {host: values["kubeadm_config_api_fqdn"] for host, values in seen.items()}
    assert names == {"cp1": BIND["cp1"], "cp2": None, "w1": None}
    assert reports(checkout, "kube-proxy")["cp1"]["kubeadm_config_api_fqdn"] is None


def test_scale_under_limit_knows_the_control_planes(checkout):
    ended = run(checkout, WRAPPER, DISCOVERY, "--limit=w1", "-e", "kubejoin_kubespray_playbook=scale.yml")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    seen = reports(checkout, "scale")
    assert list(seen) == ["w1"]
    assert seen["w1"]["kubeadm_discovery_address"] == "198.51.100.211:6443"
    assert seen["w1"]["upstreams"] == list(BIND.values())


def test_extra_variables_that_defeat_it_stop_the_run(checkout):
    ended = run(checkout, WRAPPER, "--limit=w1", "-e", "additional_no_proxy=example.org")
    assert "Add -e 'kubeadm_discovery_address={{kubejoin_discovery_address}}' to the command" in ended.stdout
    assert "Move additional_no_proxy from the extra variables" in ended.stdout
    assert (ended.returncode, reports(checkout, "cluster")) == (2, {})


def test_an_obstacle_stops_the_run_unless_it_is_accepted(checkout):
    variables = {
        "etcd_deployment_type": "host",
        "loadbalancer_apiserver_port": 8443,
        "kubejoin_kubespray_accept": ["local_proxy_port"],
    }
    ended = run(checkout, WRAPPER, DISCOVERY, "--limit=w1", "-e", json.dumps(variables))
    assert "local_proxy_misses: cp1 listens on 198.51.100.211" in ended.stdout
    assert "local_proxy_port:" not in ended.stdout
    assert (ended.returncode, reports(checkout, "cluster")) == (2, {})


def test_a_first_control_plane_that_has_kept_only_its_etcd_founds_no_second_cluster(checkout):
    hosts = {
        "cp1": ["var/lib/etcd/member/wal"],
        "cp2": ["var/lib/kubelet/config.yaml", "etc/kubernetes/kubelet.conf"],
    }
    (checkout / "inventory/host_vars").mkdir()
    for host, files in hosts.items():
        shell = shell_for(checkout / host, dict.fromkeys(files, ""))
        (checkout / f"inventory/host_vars/{host}.yml").write_text(f"ansible_shell_executable: {shell}\n")
    ended = run(checkout, WRAPPER, DISCOVERY, "--limit=cp1", "-e", "kube_config_dir=/etc/kubernetes")
    assert "second_cluster: cp1 is first and blank" in ended.stdout
    assert (ended.returncode, reports(checkout, "cluster")) == (2, {})


def test_a_release_that_lacks_a_role_it_needs_is_refused(checkout):
    shutil.rmtree(checkout / "roles/dynamic_groups")
    ended = run(checkout, WRAPPER, DISCOVERY)
    assert "is no checkout of Kubespray v2.29 or later" in " ".join(ended.stdout.split())
    assert (ended.returncode, reports(checkout, "cluster")) == (2, {})


REMOVE = "--extra-vars=kubejoin_kubespray_playbook=remove_node.yml"


def test_a_dead_control_plane_can_be_removed_with_the_corrected_addresses(checkout):
    log = put_behind_ssh(
        checkout, "cp2", 'ssh "$@"', ansible_ssh_args="-F /dev/null -o ServerAliveInterval=7"
    )
    ended = run(checkout, WRAPPER, DISCOVERY, REMOVE, "-e", "node=cp2,w1")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert reports(checkout, "removal")["w1"]["upstreams"] == list(BIND.values())
    assert reports(checkout, "kube-proxy") == {}
    assert len(log.read_text().split()) == 1
    assert "serveraliveinterval 7" in (checkout / "ssh.options").read_text()


def test_a_removal_that_would_leave_a_voter_or_names_no_host_is_stopped(checkout):
    set_host(checkout, "cp2", access_ip="203.0.113.12")
    for node, said in (("cp2", "removal_misses_member: The etcd member of cp2"), ("cp9", "-e node=NAME")):
        ended = run(checkout, WRAPPER, DISCOVERY, REMOVE, "-e", f"node={node}")
        assert said in ended.stdout
        assert (ended.returncode, reports(checkout, "removal")) == (2, {})


def test_kube_vip_stops_the_run_and_a_new_cluster_is_warned_of_its_upgrade(checkout):
    ended = run(checkout, WRAPPER, DISCOVERY, "--limit=w1", "-e", "kube_vip_enabled=true")
    assert "kube_vip_misses: " in ended.stdout
    assert "will not be able to upgrade this cluster" in " ".join(ended.stderr.split())
    assert (ended.returncode, reports(checkout, "cluster")) == (2, {})


@pytest.mark.parametrize("command", ['ssh "$@"', "sleep 60"], ids=["refuses", "hangs"])
def test_a_dead_control_plane_is_dialled_once_and_briefly(checkout, command):
    log = put_behind_ssh(checkout, "cp2", command)
    ended = run(checkout, WRAPPER, DISCOVERY, "--limit=w1", "-e", "kubejoin_kubespray_playbook=scale.yml")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    (dialled,) = log.read_text().split()
    assert time.time() - int(dialled) < 55
    options = set((checkout / "ssh.options").read_text().splitlines())
    assert {"connectionattempts 1", "connecttimeout 15", "compression yes"} <= options
    assert "No answer came from cp2" in ended.stderr
    assert list(reports(checkout, "scale")) == ["w1"]
