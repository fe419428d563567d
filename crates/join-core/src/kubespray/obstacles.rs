//! What Kubespray would get wrong whatever variables it is given.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Layout, is_among};
use crate::inventory::InventoryHost;
use crate::values::listed;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Obstacle {
    /// Its stable name.
    pub reason: &'static str,
    /// What would go wrong.
    pub msg: String,
    /// What to do.
    pub hint: &'static str,
}

pub(super) fn find(layout: &Layout<'_>) -> Vec<Obstacle> {
    let mut found = Vec::new();
    let mut report = |reason, msg, hint| found.push(Obstacle { reason, msg, hint });
    for look in [bind_addresses, balancers, cluster, own_host] {
        look(layout, &mut report);
    }
    found
}

type Report<'a> = &'a mut dyn FnMut(&'static str, String, &'static str);

fn name(host: &InventoryHost) -> &str {
    host.name.as_deref().unwrap_or("a control plane")
}

fn bind_addresses(layout: &Layout<'_>, report: Report<'_>) {
    for (index, (host, server)) in layout.bound.iter().enumerate() {
        let listens = format!("{} listens on {}", name(host), server.host);
        let twin = layout.bound[..index].iter().find(|(_, earlier)| earlier.host == server.host);
        let problem = match twin {
            _ if server.host.is_loopback() => Some("where no other host can reach it".to_owned()),
            Some((twin, _)) => Some(format!("and so does {}", name(twin))),
            None if host.specific_bind().is_some_and(|ip| ip.is_ipv4() != layout.uses_ipv4()) => {
                Some("which is not of the cluster's first IP family".to_owned())
            }
            None => None,
        };
        if let Some(problem) = problem {
            report(
                "bind_address_unusable",
                format!("{listens}, {problem}."),
                "Give each control plane a kube_apiserver_bind_address of its own, of the family of its node's address.",
            );
            continue;
        }
        if layout.has_local_proxy() && layout.is_missed(host) && !layout.moves_access_address(host) {
            report(
                "local_proxy_misses",
                format!("{listens}, and the local proxy would dial its access address."),
                "Bind it to its `ip`, or set `ip` to that address and drop `access_ip`, or use loadbalancer_apiserver.",
            );
        }
        if layout.settings.upgrade && layout.is_off_node_address(host) {
            report(
                "upgrade_check_misses",
                format!("{listens}, and Kubespray's upgrade would wait for it at its node's address."),
                "Only a fork can change that wait, in the control-plane role's check-api.yml.",
            );
        }
    }
}

fn balancers(layout: &Layout<'_>, report: Report<'_>) {
    let inventory = layout.inventory;
    if let Some(balancer) = &inventory.loadbalancer_apiserver {
        let named = inventory.apiserver_loadbalancer_domain_name.as_ref();
        let host = named.or(balancer.address.as_ref()).map(|address| &address.host);
        if (named.is_none() && layout.has_local_proxy()) || host.is_some_and(|host| host.is_loopback()) {
            report(
                "balancer_on_loopback",
                "Kubespray would have control planes join through their own loopback address.".to_owned(),
                "Set apiserver_loadbalancer_domain_name to a name for the balancer, or turn the local proxy off.",
            );
        } else if let Some(IpAddr::V6(ip)) = host.and_then(|host| host.ip()) {
            report(
                "balancer_ipv6",
                format!(
                    "Kubespray would write the balancer {ip} without brackets, which names another host."
                ),
                "Set apiserver_loadbalancer_domain_name to a name for the balancer.",
            );
        }
    }
    let api_port = inventory.port_of(&InventoryHost::default());
    let proxy_port = layout.settings.loadbalancer_apiserver_port.map(u16::from);
    if let Some(port) = proxy_port.filter(|port| *port != api_port && layout.relies_on_local_proxy()) {
        report(
            "local_proxy_port",
            format!(
                "The local proxy listens on port {port}, and Kubespray would point kube-proxy at {api_port}."
            ),
            "Set loadbalancer_apiserver_port to kube_apiserver_port.",
        );
    }
}

fn cluster(layout: &Layout<'_>, report: Report<'_>) {
    let (inventory, settings) = (layout.inventory, layout.settings);
    let api_port = inventory.port_of(&InventoryHost::default());
    if layout.control_planes.iter().any(|host| inventory.port_of(host) != api_port) {
        report(
            "mixed_ports",
            "kube_apiserver_port differs between hosts, and each host would dial every API server at its own.".to_owned(),
            "Set kube_apiserver_port once, for the group `all`.",
        );
    }
    let founder = layout.control_planes.first().filter(|first| is_among(first, &settings.blank));
    if let Some(founder) = founder.filter(|_| !settings.joined.is_empty()) {
        report(
            "second_cluster",
            format!(
                "{} is first and blank, so Kubespray would found a second cluster beside that of {}.",
                name(founder),
                listed(&settings.joined)
            ),
            "List a member first in kube_control_plane.",
        );
    }
}

fn own_host(layout: &Layout<'_>, report: Report<'_>) {
    let (Some(host), settings) = (layout.own(), layout.settings) else { return };
    for flag in settings
        .apiserver_flags
        .iter()
        .filter(|flag| ["bind-address", "advertise-address"].contains(&flag.trim()))
    {
        report(
            "shared_flag",
            format!(
                "kube_kubeadm_apiserver_extra_args holds {flag}, which every control plane would inherit from the first."
            ),
            "Remove it, and set kube_apiserver_bind_address on each control plane.",
        );
    }
    let components = [settings.kube_controller_manager_bind_address, settings.kube_scheduler_bind_address];
    for ip in
        components.into_iter().flatten().filter_map(|address| address.specific()).filter(IpAddr::is_ipv6)
    {
        report(
            "component_ipv6",
            format!("Kubespray's health check on {} would write {ip} without brackets.", name(host)),
            "Bind the controller manager and the scheduler to `::` or to an IPv4 address.",
        );
    }
    let is_newcomer = is_among(host, &settings.blank) && !settings.joined.is_empty();
    let is_apart = layout.is_off_node_address(host)
        && layout.control_planes.iter().any(|peer| !layout.is_off_node_address(peer));
    if is_newcomer && is_apart && settings.etcd_hosts.is_empty() {
        report(
            "etcd_peer_names",
            format!(
                "etcd on {} may dial its peers from an address that its certificate will not name.",
                name(host)
            ),
            "Bind it to its `ip`, or add its addresses to etcd's peerCertSANs in the ConfigMap kubeadm-config.",
        );
    }
    for manifest in &settings.inherited_manifests {
        report(
            "inherited_address",
            format!(
                "{} on {} names another host's address, and Kubespray would not rewrite it.",
                manifest.display(),
                name(host)
            ),
            "Mend it with kube_bind_address and `manifests_dir`, or remove the node and add it again.",
        );
    }
}
