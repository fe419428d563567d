//! Turns the roles' variables into the options of `join_config`.

use std::path::Path;

use ansible_module::Arguments;
use join_core::distro::Distribution;
use join_core::inventory::Inventory;
use join_core::plan::Action;
use join_core::{Timeout, yaml};
use serde_json::{Value, json};

use crate::kube_step::run::{Run, items, merged};

/// A role's default is kubeadm's, and must not take the place of the distribution's own.
pub fn chosen(run: &Run<'_>, name: &str) -> Value {
    let is_default = yaml::items(&run.host.variables["defaulted"]).contains(&json!(name));
    let value = run.variable(name);
    if is_default || value.as_str().is_some_and(|text| text.trim().is_empty()) { Value::Null } else { value }
}

/// How long a node may take to come up. RKE2 pulls its images first, and gives its API server 15 minutes.
pub fn start_timeout(run: &Run<'_>) -> Timeout {
    let is_slow =
        run.cluster.distribution == Distribution::Rke2 && chosen(run, "kubejoin_wait_timeout").is_null();
    if is_slow { Timeout::of::<900>() } else { run.wait_timeout() }
}

/// The socket of a runtime that the host has. Without one the distribution runs its own.
pub fn cri_socket(run: &Run<'_>) -> Value {
    let socket = chosen(run, "cri_socket");
    let is_missing =
        socket.as_str().is_some_and(|url| !Path::new(url.trim().trim_start_matches("unix://")).exists());
    if is_missing { Value::Null } else { socket }
}

pub fn options(run: &Run<'_>) -> anyhow::Result<Value> {
    let passed_on = run.host.options(&[
        ("node_name", "kube_override_hostname"),
        ("data_dir", "kubejoin_data_dir"),
        ("overrides", "kubejoin_distribution_config"),
        ("labels", "node_labels"),
        ("taints", "node_taints"),
    ]);
    let inventory: Inventory =
        Arguments::of(merged([run.inventory.clone(), json!({"control_planes": [run.addresses]})]))?.pick()?;
    let host = &inventory.control_planes.first().cloned().unwrap_or_default();
    let (uses_ipv4, is_dual_stack) = (inventory.uses_ipv4(), inventory.is_dual_stack());
    let found = inventory.node_ips(host);
    // k0s would take its first interface. The others take the default route, unless the host's own files say otherwise.
    let is_needed = run.cluster.distribution == Distribution::K0s || !uses_ipv4 || is_dual_stack;
    let address = |name, is_ipv6| match chosen(run, name) {
        Value::Null => json!(found.iter().find(|ip| is_needed && ip.is_ipv6() == is_ipv6)),
        given => given,
    };
    let subnets = |name: &str| {
        let (usual, ipv6) = (chosen(run, name), run.variable(&format!("{name}_ipv6")));
        match (uses_ipv4, is_dual_stack) {
            (false, _) if usual.as_str().is_none_or(|it| it.contains('.')) => ipv6,
            (_, true) => [items(usual), items(ipv6)].concat().into(),
            _ => usual,
        }
    };
    let names =
        [json!(run.cluster.servers), run.variable("supplementary_addresses_in_ssl_keys")].map(items).concat();
    let planned = json!({
        "distribution": run.cluster.distribution,
        "role": run.node.role,
        "schedulable": run.is_schedulable(),
        "endpoint": run.cluster.shared_endpoint,
        "cert_sans": names,
        "node_ip": if uses_ipv4 { address("ip", false) } else { address("ip6", true) },
        "second_node_ip": is_dual_stack.then(|| address("ip6", true)),
        "api_port": inventory.port_of(host),
        "cri_socket": cri_socket(run),
    });
    let networks = json!({
        "node_prefix": run.variable("kube_network_node_prefix"),
        "node_prefix_ipv6": run.variable("kube_network_node_prefix_ipv6"),
        "dual_stack": is_dual_stack,
        "pod_subnet": subnets("kube_pods_subnet"),
        "service_subnet": subnets("kube_service_addresses"),
        "dns_domain": chosen(run, "dns_domain"),
    });
    // A restored cluster keeps its own.
    Ok(merged([passed_on, planned, json!((run.node.action != Action::Restore).then_some(networks))]))
}
