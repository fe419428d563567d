//! Hosts with no `ip` whose default route has another host's address, as under Vagrant.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::distro::Role;
use crate::inventory::{Inventory, InventoryHost};
use crate::{Note, Reason};

pub struct Twins<'a> {
    pub names: Vec<&'a str>,
    /// Whether a control plane or its etcd would be dialled at that address, which leads back to the caller.
    pub misleads_joins: bool,
    pub note: Note,
}

pub fn find<'a>(
    hosts: impl Iterator<Item = (&'a str, Role, &'a InventoryHost)>,
    inventory: &Inventory,
) -> Vec<Twins<'a>> {
    let mut by_address: BTreeMap<IpAddr, Vec<_>> = BTreeMap::new();
    for host in hosts {
        if let Some(address) = inventory.node_ip(host.2).filter(|address| !address.is_loopback()) {
            by_address.entry(address).or_default().push(host);
        }
    }
    by_address.retain(|_, hosts| {
        hosts.len() > 1 && hosts.iter().any(|host| inventory.relies_on_default_route(host.2))
    });
    let variable = if inventory.uses_ipv4() { "ip" } else { "ip6" };
    let twins = by_address.into_iter().map(|(address, hosts)| Twins {
        names: hosts.iter().map(|host| host.0).collect(),
        misleads_joins: misleads_joins(address, &hosts, inventory),
        note: Reason::DuplicateAddress
            .because(format!(
                "with no `{variable}` set, {} hosts have the default-route address {address}",
                hosts.len()
            ))
            .with_hint(format!(
                "Set `{variable}` for each host, to the address at which the others reach it."
            )),
    });
    twins.collect()
}

fn misleads_joins(address: IpAddr, hosts: &[(&str, Role, &InventoryHost)], inventory: &Inventory) -> bool {
    let mut control_planes = hosts.iter().filter(|host| host.1 == Role::ControlPlane).map(|host| host.2);
    let advertising =
        control_planes.clone().filter(|host| host.specific_bind().is_none_or(|bind| bind == address));
    advertising.count() > 1
        || control_planes
            .any(|host| inventory.reached_at(host).is_some_and(|(at, _)| at.host.ip() == Some(address)))
}
