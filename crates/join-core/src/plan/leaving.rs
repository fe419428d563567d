//! What the names in `kubejoin_remove` stand for, and whether the cluster can do without them.

use std::net::IpAddr;

use super::cluster::Cluster;
use super::host::etcd_in_the_way_of_reset;
use super::schedule::RunMode;
use super::{Request, Surveyed, ownership};
use crate::Host;
use crate::compact::sort_by_rank;
use crate::distro::{Family, Role};
use crate::endpoint::distinct;
use crate::etcd::{Member, check_removal, expect_to_outlive_its_node, needs_the_vote_of};
use crate::kubeadm::record;
use crate::membership::{ListedNode, NodeInfo, State};
use crate::pending::Work;
use crate::values::{first_few, listed, quoted_if_harmless};
use crate::{Endpoint, Note, Reason};

/// A node with whatever is left of it.
pub(super) struct Leaver<'a> {
    /// As the operator gave it.
    pub name: &'a str,
    pub host: Option<&'a Surveyed>,
    pub node: Option<&'a ListedNode>,
    pub member: Option<&'a Member>,
    /// Those of a control plane that no other has.
    pub addresses: Vec<Host>,
    /// The DNS names by which some host that stays reaches only control planes that go.
    pub aliases: Vec<Host>,
}

impl<'a> Leaver<'a> {
    pub fn all(request: &'a Request<'a>, cluster: &Cluster<'a>) -> Vec<Self> {
        let view = cluster.leaders_view();
        let nodes = view.and_then(|view| view.nodes.as_deref()).unwrap_or_default();
        let members = view.and_then(|view| view.etcd_members.as_deref()).unwrap_or_default();
        let owners = ownership::of_nodes(nodes, request);
        let mut leavers: Vec<Self> = Vec::new();
        for name in request.to_remove() {
            let named_node = nodes.iter().find(|node| node.name.eq_ignore_ascii_case(name));
            let named_member = members.iter().find(|member| member.is_called(name));
            let has_member = |host: &&Surveyed| {
                cluster.etcd.member_of(host).zip(named_member).is_some_and(|(own, named)| own.id == named.id)
            };
            let host = (request.host_called(name))
                .or_else(|| Some(owners.iter().find(|(_, node)| node.name.eq_ignore_ascii_case(name))?.0))
                .or_else(|| request.hosts.iter().find(has_member));
            let (node, member) = match host {
                Some(host) => {
                    let node =
                        owners.iter().find(|(owner, _)| owner.name == host.name).map(|(_, node)| *node);
                    (node, cluster.etcd.member_of(host))
                }
                None => {
                    let is_at = |member: &Member, node: &ListedNode| {
                        node.addresses.iter().any(|ip| member.is_at(&Host::Ip(*ip)))
                    };
                    let is_free = |member: &&Member| cluster.etcd.is_unclaimed(member);
                    let by_address = || {
                        members
                            .iter()
                            .filter(is_free)
                            .find(|member| named_node.is_some_and(|node| is_at(member, node)))
                    };
                    (named_node, named_member.or_else(by_address))
                }
            };
            let mut leaver = Self { name, host, node, member, addresses: Vec::new(), aliases: Vec::new() };
            leaver.addresses = leaver.own_addresses(request);
            // A recovery drains nothing, so it takes no worker out.
            let counts = request.mode() == RunMode::Remove || leaver.is_control_plane();
            if counts && !leavers.iter().any(|other| other.is_same(&leaver)) {
                leavers.push(leaver);
            }
        }
        let stays = |host: &&Surveyed| !leavers.iter().any(|leaver| leaver.is(host));
        let in_use: Vec<_> = request
            .control_planes()
            .filter(stays)
            .flat_map(|host| ownership::addresses(host, request))
            .collect();
        let shared =
            request.inventory.loadbalancer_apiserver.as_ref().and_then(|it| Some(&it.address.as_ref()?.host));
        for leaver in &mut leavers {
            leaver.addresses.retain(|address| !in_use.contains(address) && Some(address) != shared);
        }
        let owner = |ip: &IpAddr| leavers.iter().position(|leaver| leaver.addresses.contains(&Host::Ip(*ip)));
        let staying = request.hosts.iter().filter(|host| !leavers.iter().any(|leaver| leaver.is(host)));
        let named = staying.flat_map(|host| &host.info).flat_map(|info| &info.named_servers);
        let lost = named.filter(|named| named.resolves_to.iter().all(|ip| owner(ip).is_some()));
        for (place, alias) in distinct(
            lost.filter_map(|named| Some((owner(named.resolves_to.first()?)?, named.server.host.clone()))),
        ) {
            leavers[place].aliases.push(alias);
        }
        leavers
    }

    fn own_addresses(&self, request: &Request<'_>) -> Vec<Host> {
        let of_host = self.host.into_iter().flat_map(|host| ownership::addresses(host, request));
        let of_node = self.node.into_iter().flat_map(|node| node.addresses.iter().copied().map(Host::Ip));
        let of_member =
            self.member.into_iter().flat_map(|member| member.peer_urls.iter().map(|url| url.host.clone()));
        let names = self.names().into_iter().filter_map(|name| name.parse().ok());
        let all = of_host.chain(of_node).chain(of_member).chain(names);
        distinct(all.filter(|address: &Host| self.is_control_plane() && !address.is_loopback()))
    }

    fn is_same(&self, other: &Self) -> bool {
        self.names().iter().any(|name| other.names().contains(name))
    }

    pub fn is(&self, host: &Surveyed) -> bool {
        self.host.is_some_and(|own| own.name == host.name)
    }

    pub fn names(&self) -> Vec<String> {
        let others = [
            self.host.map(|host| host.name.as_str()),
            self.node.map(|node| node.name.as_str()),
            self.member.map(Member::label),
        ];
        distinct(others.into_iter().flatten().chain([self.name]).map(str::to_ascii_lowercase))
    }

    pub fn is_control_plane(&self) -> bool {
        self.member.is_some()
            || self.node.is_some_and(|node| node.control_plane)
            || self.host.is_some_and(Surveyed::is_control_plane)
    }

    /// Its host, if that has something to be reset.
    pub fn to_reset(&self) -> Option<&'a Surveyed> {
        self.host.filter(|host| {
            host.info.as_ref().is_some_and(|info| info.state != State::Absent || !info.pending.is_empty())
        })
    }

    /// Whether it seems to be gone. A drain asks its kubelet before it believes that.
    pub fn is_dead(&self) -> bool {
        self.host
            .map_or(self.node.is_none_or(|node| !node.ready), |host| host.info.is_none() || host.is_blank())
    }
}

/// Whether no control plane would be left.
pub(super) fn takes_the_last(request: &Request<'_>, cluster: &Cluster<'_>) -> bool {
    let is_one = |host: &&Surveyed| !host.is_blank();
    let (leaving, staying): (Vec<_>, Vec<_>) =
        request.control_planes().filter(is_one).partition(|host| cluster.is_leaving(host));
    staying.is_empty()
        && (!leaving.is_empty() || request.control_planes().all(|host| cluster.is_leaving(host)))
}

/// Everything that can be known before the first change, for the whole list.
pub(super) fn check(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<(), Note> {
    if cluster.leavers.is_empty() {
        return Err(Reason::InvalidArgument
            .because("kubejoin_remove names no node")
            .with_hint("Run again with -e kubejoin_remove=NAME."));
    }
    cluster.leavers.iter().try_for_each(|leaver| check_host(leaver, request, cluster))?;
    if takes_the_last(request, cluster) {
        return check_last(request, cluster);
    }
    let is_live =
        |leaver: &Leaver<'_>| leaver.host.and_then(|host| host.info.as_ref()?.ready_api_server()).is_some();
    let was_retired = |leaver: &Leaver<'_>| {
        let info = leaver.host.and_then(|host| host.info.as_ref());
        info.is_some_and(|info| info.service.is_some() && info.pending.contains_key(&Work::Remove))
    };
    let view = cluster.expect_leader().map_err(|note| match note.reason {
        Reason::NoLeader if cluster.leavers.iter().any(is_live) => {
            Reason::EtcdQuorum.because("none of the control planes that would stay is a live member")
        }
        Reason::NoLeader if cluster.leavers.iter().any(was_retired) => Note { reason: Reason::EtcdQuorum, ..note }
            .with_hint("A control plane whose removal was interrupted is down. If etcd needs its vote, start its service and run again."),
        Reason::NoLeader if cluster.is_diagnosed => Note { reason: Reason::EtcdQuorum, ..note },
        _ => note,
    })?;
    if view.nodes.is_none() {
        return Err(Reason::ApiError.because("the Nodes could not be listed").with_hint("Run check.yml."));
    }
    let is_known = |leaver: &&Leaver<'_>| {
        leaver.host.is_some()
            || leaver.node.is_some()
            || leaver.member.is_some()
            || view.removed.contains(&record::fingerprint(leaver.name))
    };
    if let Some(unknown) = cluster.leavers.iter().find(|leaver| !is_known(leaver)) {
        let nodes = view.nodes.iter().flatten().map(|node| node.name.clone());
        return Err(no_such_name(
            "kubejoin_remove",
            unknown.name,
            request.names(|_| true).into_iter().chain(nodes),
        ));
    }
    check_quorum(request, cluster)?;
    check_endpoint(request, cluster)
}

pub(super) fn no_such_name(variable: &str, name: &str, known: impl IntoIterator<Item = String>) -> Note {
    const SHOWN: usize = 50;
    let known = distinct(known);
    let more = if known.len() > SHOWN { " and more" } else { "" };
    Reason::InvalidArgument
        .because(format!(
            "{variable} names {}, which is none of {}{more}",
            quoted_if_harmless(name),
            listed(known.iter().take(SHOWN))
        ))
        .with_hint("Correct the name.")
}

pub(super) fn check_host(
    leaver: &Leaver<'_>,
    request: &Request<'_>,
    cluster: &Cluster<'_>,
) -> Result<(), Note> {
    let Some(host) = leaver.host else { return Ok(()) };
    let name = &host.name;
    if !request.includes(host) {
        return Err(Reason::NotInLimit
            .because(format!("{name} is to be removed, and --limit leaves it out"))
            .with_hint("Run with no --limit."));
    }
    let Some(info) = &host.info else { return Ok(()) };
    if cluster.is_foreign(info)
        || (info.state == State::Unknown && info.ca_cert_hash.is_empty() && info.pending.is_empty())
    {
        return Err(Reason::Foreign
            .because(format!("{name} does not show that it belongs to this cluster ({})", info.msg))
            .with_hint("Check which machine the inventory points at. To remove only its Node, take it out of the inventory first."));
    }
    expect_stoppable(host, request)?;
    let is_bound_to_node = request.profile.family == Family::Supervised && leaver.member.is_some();
    if is_bound_to_node && leaver.node.is_none() && info.pending.is_empty() {
        return Err(Reason::ManagedElsewhere
            .because(format!(
                "{} removes an etcd member only with its Node, and {name} has none",
                request.profile.name
            ))
            .with_hint("Stop it, and remove its member with etcdctl. Then run again."));
    }
    if host.is_blank() && leaver.member.is_some_and(|member| member.healthy) {
        return Err(Reason::EtcdMemberAlive
            .because(format!("{name} is blank, yet an etcd member is alive under its name or address"))
            .with_hint("Check which machine the inventory points at."));
    }
    let obstacle = leaver.to_reset().and_then(|host| etcd_in_the_way_of_reset(host, cluster));
    obstacle.map_or(Ok(()), |note| Err(Note { msg: format!("{name}: {}", note.msg), ..note }))
}

/// A reset that was interrupted may have removed the unit.
pub(super) fn expect_stoppable(host: &Surveyed, request: &Request<'_>) -> Result<(), Note> {
    let may_run = |info: &NodeInfo| info.service.is_none() && info.pending.is_empty() && !host.is_blank();
    match request.profile.family != Family::Kubeadm && host.info.as_ref().is_some_and(may_run) {
        true => Err(Reason::UnsupportedHost
            .because(format!(
                "no systemd unit runs {} on {}, so it cannot be stopped",
                request.profile.name, host.name
            ))
            .with_hint("Stop and reset it by hand, and run again.")),
        false => Ok(()),
    }
}

fn check_last(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<(), Note> {
    if let Some(unknown) = cluster.leavers.iter().find(|leaver| leaver.host.is_none()) {
        return Err(no_such_name("kubejoin_remove", unknown.name, request.names(|_| true)));
    }
    let views =
        request.control_planes().filter_map(|host| host.info.as_ref()?.control_plane.nodes.as_deref());
    for nodes in views {
        let strays = ownership::stray_nodes(nodes, request);
        if let Some(node) =
            nodes.iter().find(|node| node.control_plane && strays.contains(&node.name.as_str()))
        {
            return Err(Reason::LastControlPlane
                .because(format!(
                    "no control plane of the inventory would be left, and the cluster also has {}",
                    node.name
                ))
                .with_hint("Add that one to the inventory, or remove it first."));
        }
    }
    let has_any = cluster
        .leavers
        .iter()
        .any(|leaver| leaver.is_control_plane() && leaver.host.is_some_and(|host| !host.is_blank()));
    if has_any && !request.settings.kubejoin_destroy {
        return Err(Reason::LastControlPlane
            .because("no control plane would be left, and the cluster's data would be deleted")
            .with_hint("Add another control plane first. To destroy the cluster, run again with -e kubejoin_destroy=true."));
    }
    Ok(())
}

/// Dead members go first, which can only help.
fn check_quorum(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<(), Note> {
    if !cluster.leavers.iter().any(Leaver::is_control_plane) {
        return Ok(());
    }
    cluster.etcd.expect_readable()?;
    let mut members = cluster.leaders_view().and_then(|view| view.etcd_members.clone()).unwrap_or_default();
    let mut leaving: Vec<_> = cluster.leavers.iter().filter_map(|leaver| leaver.member).collect();
    sort_by_rank(&mut leaving, |member| member.is_healthy_voter());
    let stays = |member: &&Member| leaving.iter().all(|other| other.id != member.id);
    let troubled: Vec<_> = members
        .iter()
        .filter(stays)
        .filter(|member| !member.is_healthy_voter())
        .map(|member| member.label().to_owned())
        .collect();
    for member in leaving {
        let hint = format!(
            "Bring {} up first, or add to kubejoin_remove what is gone for good.",
            first_few(&troubled)
        );
        check_removal(&members, member, true).map_err(|fault| fault.note.with_hint(hint))?;
        if needs_the_vote_of(&members, member) {
            expect_to_outlive_its_node(request.profile, member).map_err(|fault| fault.note)?;
        }
        members.retain(|other| other.id != member.id);
    }
    Ok(())
}

fn check_endpoint(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<(), Note> {
    let goes = |server: &Endpoint| cluster.is_leaving_address(server);
    if let Some(shared) = request.inventory.shared_endpoint().ok().flatten().filter(goes) {
        return Err(Reason::InvalidArgument
            .because(format!("the inventory's endpoint {shared} is a control plane that is to be removed"))
            .with_hint("Point that name at a control plane that stays. Or change the endpoint, and run cluster.yml first."));
    }
    let recorded = cluster.leaders_view().and_then(|view| view.control_plane_endpoint.as_ref());
    if let Some(recorded) = recorded.filter(|it| goes(&it.url) && request.profile.family != Family::Kubeadm) {
        return Err(Reason::InvalidArgument
            .because(format!(
                "the cluster's externalAddress {} is a control plane that is to be removed",
                recorded.url
            ))
            .with_hint("Change it in k0s.yaml on every controller, and restart them one at a time."));
    }
    let left_out = request.names(|host| host.role == Role::Worker && !request.includes(host));
    if recorded.is_some_and(|recorded| goes(&recorded.url)) && !request.covers_all() {
        let others = if left_out.is_empty() { "some hosts".to_owned() } else { first_few(&left_out) };
        return Err(Reason::NotInLimit
            .because(format!("the cluster's endpoint has to move, and --limit leaves out {others}"))
            .with_hint("Run with no --limit."));
    }
    Ok(())
}
