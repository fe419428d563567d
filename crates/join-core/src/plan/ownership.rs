//! Which host a Node or a member of etcd belongs to. None of the three has to bear another's name.

use std::collections::{HashMap, HashSet};

use super::{Request, Surveyed};
use crate::Host;
use crate::compact::sort_by_rank;
use crate::distro::{Family, Role, supervised};
use crate::etcd::Member;
use crate::membership::ListedNode;

pub(super) enum Owner<'a> {
    Host(&'a Surveyed),
    /// It may be this host's, which has not shown otherwise.
    Perhaps(&'a Surveyed),
    /// Every host is known to be another machine.
    Nobody,
}

/// The owner of each member, in order.
pub(super) fn of_members<'a>(
    members: &[Member],
    nodes: &[ListedNode],
    request: &'a Request<'a>,
) -> Vec<Owner<'a>> {
    let names = Names::of(nodes);
    let mut claims: Vec<Vec<&Surveyed>> = members.iter().map(|_| Vec::new()).collect();
    let mut unplaced = Vec::new();
    for host in request.hosts.iter().filter(|host| may_hold_member(host)) {
        // An address that a Node shares with a blank host is too little to give a member up.
        let node = names.node_of(host, request).filter(|_| !host.is_blank());
        let fits: Vec<u8> = members.iter().map(|member| fit(member, host, node, request)).collect();
        match fits.iter().max().filter(|best| **best > 0) {
            Some(best) => {
                claims
                    .iter_mut()
                    .zip(&fits)
                    .filter(|(_, fit)| *fit == best)
                    .for_each(|(hosts, _)| hosts.push(host));
            }
            None if host.is_blank() || is_surely_a_worker(host, node, request) => {}
            None => unplaced.push(host),
        }
    }
    sort_by_rank(&mut unplaced, |host| !host.is_control_plane());
    // Of two hosts that fit, the one that may still work counts.
    let owner = |hosts: Vec<&'a Surveyed>| match hosts.into_iter().min_by_key(|host| host.is_blank()) {
        Some(host) => Owner::Host(host),
        None => unplaced.first().map_or(Owner::Nobody, |host| Owner::Perhaps(host)),
    };
    claims.into_iter().map(owner).collect()
}

/// The Nodes that belong to no host. None while a host that did not answer may own one of them.
pub(super) fn stray_nodes<'n>(nodes: &'n [ListedNode], request: &Request<'_>) -> Vec<&'n str> {
    let names = Names::of(nodes);
    let mut owned = HashSet::new();
    for host in request.hosts {
        match names.node_of(host, request) {
            None if host.info.is_none() => return Vec::new(),
            node => owned.extend(node.map(|node| node.name.as_str())),
        }
    }
    nodes.iter().map(|node| node.name.as_str()).filter(|name| !owned.contains(name)).collect()
}

/// The hosts that have a Node, each with it. An address counts only for a host that has not told its name, and for a
/// Node that no other host has.
pub(super) fn of_nodes<'a>(
    nodes: &'a [ListedNode],
    request: &'a Request<'a>,
) -> Vec<(&'a Surveyed, &'a ListedNode)> {
    let names = Names::of(nodes);
    let told = |host: &Surveyed| host.info.as_ref().is_some_and(|info| info.node_name.is_some());
    let found: Vec<_> =
        request.hosts.iter().filter_map(|host| Some((host, names.node_of(host, request)?))).collect();
    let strength = |host: &Surveyed, node: &ListedNode| match (host.node_name() == node.name, told(host)) {
        (false, true) => 0,
        (false, false) => 1,
        (true, told) => 2 + u8::from(told),
    };
    let mut claims: HashMap<&str, Vec<u8>> = HashMap::new();
    found.iter().for_each(|(host, node)| claims.entry(&node.name).or_default().push(strength(host, node)));
    let is_sole = |(host, node): &(&Surveyed, &ListedNode)| {
        let own = strength(host, node);
        own > 0 && claims[node.name.as_str()].iter().filter(|other| **other >= own).count() == 1
    };
    found.iter().copied().filter(is_sole).collect()
}

/// A host that is listed as a worker may have joined as a control plane, until it says otherwise.
fn may_hold_member(host: &Surveyed) -> bool {
    host.role == Role::ControlPlane || host.info.as_ref().is_none_or(|info| info.role != Some(Role::Worker))
}

fn is_surely_a_worker(host: &Surveyed, node: Option<&ListedNode>, request: &Request<'_>) -> bool {
    match (host.info.as_ref().and_then(|info| info.role), node) {
        (Some(role), _) => role == Role::Worker,
        (None, Some(node)) => !node.control_plane,
        (None, None) => {
            host.role == Role::Worker
                && !request.inventory.relies_on_default_route(request.variables_of(host))
        }
    }
}

/// A name counts for more than an address, which hosts can share through their default route.
fn fit(member: &Member, host: &Surveyed, node: Option<&ListedNode>, request: &Request<'_>) -> u8 {
    let is_supervised = request.profile.family == Family::Supervised;
    let shortened = supervised::node_of_member(&member.name).filter(|_| is_supervised);
    let is_called = |own: &str| {
        [Some(member.name.as_str()), shortened].iter().flatten().any(|name| name.eq_ignore_ascii_case(own))
    };
    let in_manifest = host.info.as_ref().and_then(|info| info.etcd_name.as_deref());
    let by_name = is_called(&host.node_name()) || in_manifest.is_some_and(is_called);
    let by_address = addresses(host, request).iter().any(|address| member.is_at(address));
    // Its Node may have been found by an address alone.
    let by_node = node.is_some_and(|node| is_called(&node.name));
    2 * u8::from(by_name) + u8::from(by_address || (by_node && !by_name))
}

pub(super) fn addresses(host: &Surveyed, request: &Request<'_>) -> Vec<Host> {
    let variables = request.variables_of(host);
    let mut addresses = variables.addresses();
    addresses.extend(request.inventory.node_ip(variables).map(Host::Ip));
    let own = host.info.as_ref().and_then(|info| info.control_plane.api_server.as_ref());
    addresses.extend(own.map(|own| own.url.host.clone()).filter(|own| !own.is_loopback()));
    addresses
}

/// Nodes by their names and addresses.
struct Names<'n>(HashMap<String, &'n ListedNode>);

impl<'n> Names<'n> {
    fn of(nodes: &'n [ListedNode]) -> Self {
        let keys = |node: &'n ListedNode| {
            let addresses = node.addresses.iter().map(ToString::to_string);
            addresses.chain([node.name.clone()]).map(move |key| (key, node))
        };
        Self(nodes.iter().flat_map(keys).collect())
    }

    fn node_of(&self, host: &Surveyed, request: &Request<'_>) -> Option<&'n ListedNode> {
        let by_address =
            || addresses(host, request).iter().find_map(|address| self.0.get(&address.to_string()));
        self.0.get(&host.node_name()).or_else(by_address).copied()
    }
}
