//! Layouts that cannot work, found from the inventory alone.

use std::collections::HashMap;

use super::report::Subject;
use crate::distro::Role;
use crate::endpoint::distinct;
use crate::inventory::{Inventory, InventoryHost};
use crate::{Host, Note, Reason};

/// Each flaw with the names of the hosts that it concerns.
pub(super) fn flaws<'a>(subjects: &'a [Subject], inventory: &Inventory) -> Vec<(Note, Vec<&'a str>)> {
    let control_planes = || subjects.iter().filter(|subject| subject.role == Role::ControlPlane);
    let mut flaws = Vec::new();
    for subject in control_planes() {
        flaws.extend(
            unreachable(subject, inventory, subjects.len() > 1).map(|flaw| (flaw, vec![subject.name()])),
        );
    }
    let shared_binds =
        shared(control_planes(), |subject| Vec::from_iter(subject.host.specific_bind().map(Host::Ip)));
    for (address, names) in &shared_binds {
        let msg = format!(
            "{} control planes would all listen on {address}, which only one host can have",
            names.len()
        );
        flaws.push((Reason::SharedBindAddress.because(msg), names.clone()));
    }
    for (address, names) in shared(subjects.iter(), own_addresses) {
        if !shared_binds.iter().any(|(bind, _)| *bind == address) {
            let msg = format!("{} hosts have the address {address}", names.len());
            flaws.push((Reason::DuplicateAddress.because(msg), names));
        }
    }
    flaws
}

fn unreachable(subject: &Subject, inventory: &Inventory, has_peers: bool) -> Option<Note> {
    match inventory.reached_at(&subject.host) {
        None if inventory.uses_ipv4() && subject.host.ip6.is_some() => Some(
            Reason::NoAddress
                .because("no IPv4 address is known for this control plane")
                .with_hint("Set `ip` for it, or set ipv4_stack to false for a cluster with IPv6 alone."),
        ),
        None => Some(Reason::NoAddress.because("no address is known for this control plane")),
        Some((endpoint, origin)) if has_peers && endpoint.host.is_loopback() => {
            let msg = format!("its {origin} is {}, where no other host can reach it", endpoint.host);
            Some(Reason::LoopbackAddress.because(msg))
        }
        Some(_) => None,
    }
}

/// A worker runs no API server, so a bind address that it inherits from a group means nothing.
fn own_addresses(subject: &Subject) -> Vec<Host> {
    match subject.role {
        Role::ControlPlane => subject.host.addresses(),
        Role::Worker => {
            InventoryHost { kube_apiserver_bind_address: None, ..subject.host.clone() }.addresses()
        }
    }
}

/// The addresses that several hosts have, in the order of their first mention. Every host has its own loopback.
fn shared<'a>(
    subjects: impl Iterator<Item = &'a Subject>,
    addresses: impl Fn(&Subject) -> Vec<Host>,
) -> Vec<(Host, Vec<&'a str>)> {
    let mut places = HashMap::new();
    let mut owners: Vec<(Host, Vec<&str>)> = Vec::new();
    for subject in subjects {
        for address in distinct(addresses(subject)) {
            let place = *places.entry(address.to_string()).or_insert(owners.len());
            if place == owners.len() {
                owners.push((address, Vec::new()));
            }
            owners[place].1.push(subject.name());
        }
    }
    owners.retain(|(address, names)| names.len() > 1 && !address.is_loopback() && !address.is_wildcard());
    owners
}
