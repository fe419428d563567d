//! What Kubespray would get wrong whatever variables it is given.

use std::net::IpAddr;

use super::{Layout, is_among};
use crate::inventory::InventoryHost;
use crate::values::listed;
use crate::{Note, Reason};

pub(super) fn find(layout: &Layout<'_>) -> Vec<Note> {
    let mut found = Vec::new();
    // A removal configures nothing, and is the remedy for some of the others.
    if !layout.settings.leaving.is_empty() {
        return removal(layout).into_iter().collect();
    }
    for look in [bind_addresses, balancers, kube_vip, cluster, own_host] {
        look(layout, &mut found);
    }
    if layout.settings.upgrade {
        found.extend(upgrade_misses(layout));
    }
    found
}

pub(super) fn upgrade_misses(layout: &Layout<'_>) -> impl Iterator<Item = Note> {
    layout.bound.iter().filter(|(host, _)| layout.is_off_node_address(host)).map(|(host, server)| {
        let msg = format!(
            "{} listens on {}, and Kubespray's upgrade would wait for it at its node's address.",
            name(host),
            server.host
        );
        let hint = "Only a fork can change that wait, in the control-plane role's check-api.yml.";
        Reason::UpgradeCheckMisses.because(msg).with_hint(hint)
    })
}

/// Kubespray compares peer URLs as text, and resets the host whether or not one matched.
fn removal(layout: &Layout<'_>) -> Option<Note> {
    let settings = layout.settings;
    let host =
        layout.own().filter(|host| is_among(host, &settings.leaving) && settings.etcd_hosts.is_empty())?;
    let miss = |problem: String, hint: &str| {
        let msg = format!("The etcd member of {} would keep its vote: {problem}.", name(host));
        Some(Reason::RemovalMissesMember.because(msg).with_hint(hint))
    };
    if !is_among(host, &settings.etcd_group) {
        let problem = "Kubespray removes members only for hosts in the group `etcd`";
        return miss(problem.to_owned(), "Put the control planes in that group.");
    }
    // kubeadm registers a member at the API server's advertise address.
    let listens = host.specific_bind().or(layout.inventory.node_ip(host)).map(|ip| ip.to_string());
    let expected = settings.kube_apiserver_address.clone().or(listens).map(peer_url);
    let registered = settings.member_peer_urls.first().cloned().or(expected);
    let access = layout.main_access_address(host).map(|address| address.to_string());
    let sought =
        settings.etcd_peer_url.clone().or(settings.etcd_access_address.clone().or(access).map(peer_url));
    match registered.zip(sought) {
        None => miss("its address is not known".to_owned(), "Set `ip` for that host."),
        Some((registered, sought)) if registered != sought => miss(
            format!("it is taken to be at {registered}, and Kubespray would look for {sought}"),
            "Set etcd_peer_url for that host to the URL that `etcdctl member list` shows.",
        ),
        Some(_) => None,
    }
}

fn peer_url(address: String) -> String {
    if address.contains(':') {
        format!("https://[{address}]:2380")
    } else {
        format!("https://{address}:2380")
    }
}

fn kube_vip(layout: &Layout<'_>, found: &mut Vec<Note>) {
    if layout.settings.kube_vip_enabled && !layout.bound.is_empty() {
        let names: Vec<_> = layout.bound.iter().map(|(host, _)| name(host).to_owned()).collect();
        let msg = format!(
            "kube-vip needs the API server at loopback and at the VIP, and a bind address rules out both on {}.",
            listed(&names)
        );
        let hint =
            "Bind the API servers to `::`, or turn kube_vip_enabled off and use a balancer on other hosts.";
        found.push(Reason::KubeVipMisses.because(msg).with_hint(hint));
    }
}

fn name(host: &InventoryHost) -> &str {
    host.name.as_deref().unwrap_or("a control plane")
}

fn bind_addresses(layout: &Layout<'_>, found: &mut Vec<Note>) {
    for (index, (host, server)) in layout.bound.iter().enumerate() {
        let listens = format!("{} listens on {}", name(host), server.host);
        let twin = layout.bound[..index].iter().find(|(_, earlier)| earlier.host == server.host);
        let problem = match twin {
            _ if server.host.is_loopback() => Some("where no other host can reach it".to_owned()),
            Some((twin, _)) => Some(format!("and so does {}", name(twin))),
            None if host.specific_bind().is_some_and(|ip| ip.is_ipv4() != layout.inventory.uses_ipv4()) => {
                Some("which is not of the cluster's first IP family".to_owned())
            }
            None => None,
        };
        if let Some(problem) = problem {
            let msg = format!("{listens}, {problem}.");
            let hint = "Give each control plane a kube_apiserver_bind_address of its own, of the family of its node's address.";
            found.push(Reason::BindAddressUnusable.because(msg).with_hint(hint));
            continue;
        }
        if layout.has_local_proxy() && layout.is_missed(host) && !layout.moves_access_address(host) {
            let msg = format!("{listens}, and the local proxy would dial its access address.");
            let hint = "Bind it to its `ip`, or set `ip` to that address and drop `access_ip`, or use loadbalancer_apiserver.";
            found.push(Reason::LocalProxyMisses.because(msg).with_hint(hint));
        }
    }
}

fn balancers(layout: &Layout<'_>, found: &mut Vec<Note>) {
    let inventory = layout.inventory;
    if let Some(balancer) = &inventory.loadbalancer_apiserver {
        let named = inventory.apiserver_loadbalancer_domain_name.as_ref();
        let host = named.or(balancer.address.as_ref()).map(|address| &address.host);
        if (named.is_none() && layout.has_local_proxy()) || host.is_some_and(|host| host.is_loopback()) {
            let msg = "Kubespray would have control planes join through their own loopback address.";
            let hint = "Set apiserver_loadbalancer_domain_name to a name for the balancer, or turn the local proxy off.";
            found.push(Reason::BalancerOnLoopback.because(msg).with_hint(hint));
        } else if let Some(IpAddr::V6(ip)) = host.and_then(|host| host.ip()) {
            let msg = format!(
                "Kubespray would write the balancer {ip} without brackets, which names another host."
            );
            let hint = "Set apiserver_loadbalancer_domain_name to a name for the balancer.";
            found.push(Reason::BalancerIpv6.because(msg).with_hint(hint));
        }
    }
    let api_port = inventory.port_of(&InventoryHost::default());
    let proxy_port = layout.settings.loadbalancer_apiserver_port.map(u16::from);
    if let Some(port) = proxy_port.filter(|port| *port != api_port && layout.relies_on_local_proxy()) {
        let msg = format!(
            "The local proxy listens on port {port}, and Kubespray would point kube-proxy at {api_port}."
        );
        let hint = "Set loadbalancer_apiserver_port to kube_apiserver_port.";
        found.push(Reason::LocalProxyPort.because(msg).with_hint(hint));
    }
}

fn cluster(layout: &Layout<'_>, found: &mut Vec<Note>) {
    let (inventory, settings) = (layout.inventory, layout.settings);
    let api_port = inventory.port_of(&InventoryHost::default());
    if layout.control_planes.iter().any(|host| inventory.port_of(host) != api_port) {
        let msg = "kube_apiserver_port differs between hosts, and each host would dial every API server at its own.";
        let hint = "Set kube_apiserver_port once, for the group `all`.";
        found.push(Reason::MixedPorts.because(msg).with_hint(hint));
    }
    if let Some(founder) = layout.founder().filter(|_| !settings.joined.is_empty()) {
        let msg = format!(
            "{} is first and blank, so Kubespray would found a second cluster beside that of {}.",
            name(founder),
            listed(&settings.joined)
        );
        let hint = "List a member first in kube_control_plane.";
        found.push(Reason::SecondCluster.because(msg).with_hint(hint));
    }
}

fn own_host(layout: &Layout<'_>, found: &mut Vec<Note>) {
    let (Some(host), settings) = (layout.own(), layout.settings) else { return };
    for flag in settings
        .apiserver_flags
        .iter()
        .filter(|flag| ["bind-address", "advertise-address"].contains(&flag.trim()))
    {
        let msg = format!(
            "kube_kubeadm_apiserver_extra_args holds {flag}, which every control plane would inherit from the first."
        );
        let hint = "Remove it, and set kube_apiserver_bind_address on each control plane.";
        found.push(Reason::SharedFlag.because(msg).with_hint(hint));
    }
    let components = [settings.kube_controller_manager_bind_address, settings.kube_scheduler_bind_address];
    for ip in
        components.into_iter().flatten().filter_map(|address| address.specific()).filter(IpAddr::is_ipv6)
    {
        let msg = format!("Kubespray's health check on {} would write {ip} without brackets.", name(host));
        let hint = "Bind the controller manager and the scheduler to `::` or to an IPv4 address.";
        found.push(Reason::ComponentIpv6.because(msg).with_hint(hint));
    }
    let is_newcomer = is_among(host, &settings.blank) && !settings.joined.is_empty();
    let is_apart = layout.is_off_node_address(host)
        && layout.control_planes.iter().any(|peer| !layout.is_off_node_address(peer));
    if is_newcomer && is_apart && settings.etcd_hosts.is_empty() {
        let msg = format!(
            "etcd on {} may dial its peers from an address that its certificate will not name.",
            name(host)
        );
        let hint = "Bind it to its `ip`, or add its addresses to etcd's peerCertSANs in the ConfigMap kubeadm-config.";
        found.push(Reason::EtcdPeerNames.because(msg).with_hint(hint));
    }
    for manifest in &settings.inherited_manifests {
        let msg = format!(
            "{} on {} names another host's address, and Kubespray would not rewrite it.",
            manifest.display(),
            name(host)
        );
        let hint = "Mend it with kube_bind_address and `manifests_dir`, or remove the node and add it again.";
        found.push(Reason::InheritedAddress.because(msg).with_hint(hint));
    }
}
