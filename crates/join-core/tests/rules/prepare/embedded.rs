//! Hosts of k0s, k3s and RKE2.

use join_core::distro::Distribution::{self, K0s, K3s, Rke2};
use join_core::prepare::embedded::{self, Node};

use super::*;

fn judged(distribution: Distribution, host: &Facts, options: Value) -> Result<Plan> {
    let node = Node { profile: distribution.profile(), service: "node", runs_kubelet: true };
    embedded::plan(&node, &from_json(with(json!({"kube_version": "1.34.3", "swap": "keep"}), options)), host)
}

fn warned(distribution: Distribution, host: &Facts) -> String {
    let plan = judged(distribution, host, json!({})).unwrap();
    assert_eq!((plan.files.len(), plan.commands.len()), (0, 0));
    plan.warnings.concat()
}

fn with_service(name: &str) -> Facts {
    Facts { services: [name.to_owned()].into(), ..blank(ROCKY_9) }
}

#[test]
fn a_plain_host_of_any_system_needs_nothing() {
    for distribution in [K0s, K3s, Rke2] {
        assert_eq!(warned(distribution, &Facts { has_swap: true, ..blank(FLATCAR) }), "");
    }
}

/// rke2-docs: docs/known_issues.md. k0s: docs/networking.md.
#[test]
fn a_firewall_is_left_alone_and_the_step_is_named() {
    assert!(warned(Rke2, &with_service("firewalld")).contains("`systemctl disable --now firewalld`"));
    assert!(warned(K0s, &with_service("firewalld")).contains("8132, 9443"));
    assert!(warned(K3s, &with_service("nm-cloud-setup.timer")).contains("`systemctl disable nm-cloud-setup"));
    let mut host = blank(DEBIAN_12);
    put(&mut host, embedded::UFW_CONFIG, "# ENABLED=yes\nENABLED=no\n");
    assert_eq!(warned(K3s, &host), "");
    put(&mut host, embedded::UFW_CONFIG, "ENABLED=yes\n");
    assert!(warned(K3s, &host).contains("8472 for UDP"));
}

/// rke2-docs: docs/known_issues.md.
#[test]
fn rke2_is_shielded_from_the_hosts_network_service() {
    let mut host = with_service("NetworkManager");
    assert_eq!(warned(K3s, &host), "");
    let plan = judged(Rke2, &host, json!({})).unwrap();
    assert!(file(&plan, embedded::NETWORK_MANAGER_FILE).unwrap().contains("interface-name:cali*;"));
    assert_eq!(commands(&plan), ["systemctl try-reload-or-restart NetworkManager"]);
    put(&mut host, embedded::NETWORK_MANAGER_FILE, "");
    assert_eq!(warned(Rke2, &host), "");
    assert_eq!(judged(Rke2, &with_service("wicked"), json!({})).unwrap().needs, ["IPv4 forwarding"]);
}

/// rke2-docs: docs/security/selinux.md. k0s: docs/selinux.md, docs/external-runtime-deps.md.
#[test]
fn a_security_module_that_lacks_its_package_is_named() {
    let mut host = blank(ROCKY_9);
    put(&mut host, facts::SELINUX_MODE, "1");
    assert_eq!(
        commands(&judged(K3s, &host, json!({"selinux_state": "permissive"})).unwrap()),
        ["setenforce 0"]
    );
    assert!(warned(K0s, &host).contains("dnf install container-selinux"));
    host.selinux_policies = ["container.pp.bz2", "k3s.pp"].map(String::from).into();
    assert_eq!(warned(K0s, &host) + &warned(K3s, &host), "");
    assert!(warned(Rke2, &host).contains("dnf install rke2-selinux"));
    put(&mut host, embedded::APPARMOR, "Y\n");
    assert!(warned(K0s, &host).contains("apparmor_parser"));
}

/// k0s: docs/external-runtime-deps.md.
#[test]
fn a_kernel_without_the_memory_cgroup_is_refused() {
    let [v2, v1] = embedded::CGROUP_CONTROLLERS;
    let cases = [
        (v2, "cpuset cpu io memory pids\n", "ok"),
        (v2, "cpuset cpu io pids\n", "unsupported_host"),
        (v1, "cpu\t2\t70\t1\nmemory\t4\t99\t1\n", "ok"),
        (v1, "cpu\t2\t70\t1\nmemory\t0\t1\t0\n", "unsupported_host"),
    ];
    for (path, text, expected) in cases {
        let mut host = blank(DEBIAN_12);
        put(&mut host, path, text);
        assert_eq!(reason(judged(K3s, &host, json!({}))), expected, "{text}");
    }
}

#[test]
fn swap_and_forwarding_follow_their_variables() {
    let mut host = Facts { has_swap: true, ..blank(DEBIAN_12) };
    put(&mut host, facts::IPV6_FORWARDING, "0");
    assert_eq!(reason(judged(K0s, &host, json!({"swap": "refuse"}))), "unsupported_host");
    let plan = judged(K0s, &host, json!({"swap": "disable", "ipv6_forwarding": true})).unwrap();
    assert_eq!(plan.needs, ["swap turned off", "IPv6 forwarding"]);
}

/// k0s: docs/environment-variables.md. rke2-docs: docs/advanced.md.
#[test]
fn the_proxy_is_the_runtimes_alone_except_with_rke2() {
    for (distribution, name) in
        [(K0s, "CONTAINERD_HTTPS_PROXY"), (K3s, "CONTAINERD_HTTPS_PROXY"), (Rke2, "HTTPS_PROXY")]
    {
        let plan =
            judged(distribution, &blank(DEBIAN_12), json!({"https_proxy": "proxy.test:3128"})).unwrap();
        assert!(plan.runtime_environment.contains(&format!("\n{name}='http://proxy.test:3128'\n")));
        assert_eq!(
            plan.runtime_environment_file.unwrap(),
            "/etc/systemd/system/node.service.d/kubejoin-proxy.env"
        );
    }
}
