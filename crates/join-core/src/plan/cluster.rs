//! What the hosts together say about the cluster: its identity and its leader.

use std::net::IpAddr;

use super::diagnosis::{self, Split};
use super::etcd_review::EtcdReview;
use super::leaving::Leaver;
use super::verdict::Action;
use super::{Request, Surveyed, founding};
use crate::distro::{Family, Role};
use crate::endpoint::distinct;
use crate::inventory::InventoryHost;
use crate::membership::{ControlPlaneInfo, NodeInfo, State};
use crate::pki::expiry::ADMIN;
use crate::pki::{CaHash, same_cluster};
use crate::values::{Version, listed};
use crate::{Endpoint, Host, Note, Reason, Result};

pub(super) struct Cluster<'a> {
    pub ca_cert_hash: Vec<CaHash>,
    pub leader: Option<&'a Surveyed>,
    pub status: Status,
    pub etcd: EtcdReview<'a>,
    pub leavers: Vec<Leaver<'a>>,
    pub split: Option<Split<'a>>,
    /// Whether the obstacle in `status` is the cause of whatever else is wrong with a host.
    pub is_diagnosed: bool,
}

pub(super) enum Status {
    Running,
    /// The leader has yet to found it, with this action.
    Founding(Action),
    /// No host can join, for this reason.
    Leaderless(Note),
    /// It is not clear which cluster is meant, so nothing may be touched.
    Ambiguous(Note),
}

impl Status {
    pub fn obstacle(&self) -> Option<&Note> {
        match self {
            Self::Leaderless(note) | Self::Ambiguous(note) => Some(note),
            Self::Running | Self::Founding(_) => None,
        }
    }
}

impl<'a> Cluster<'a> {
    pub fn assess(request: &'a Request<'a>) -> Result<Self> {
        let cluster = Self::find(request)?;
        Ok(Self { leavers: Leaver::all(request, &cluster), ..cluster })
    }

    fn find(request: &'a Request<'a>) -> Result<Self> {
        let mut cluster = Self {
            ca_cert_hash: Vec::new(),
            leader: None,
            status: Status::Running,
            etcd: EtcdReview::default(),
            leavers: Vec::new(),
            split: diagnosis::split(request),
            is_diagnosed: false,
        };
        match identity(request) {
            Ok(hashes) => cluster.ca_cert_hash = hashes,
            Err(conflict) => return Ok(Self { status: Status::Ambiguous(conflict), ..cluster }),
        }
        if let Some(split) = cluster.split.as_ref().filter(|split| split.serves) {
            return Ok(Self { status: Status::Ambiguous(split.note.clone()), ..cluster });
        }
        // A control plane whose etcd answers can check the others', so it is the better leader.
        let leader = cluster.live(request).min_by_key(|(_, info)| info.control_plane.etcd_members.is_none());
        if let Some((leader, info)) = leader {
            return Ok(Self { leader: Some(leader), etcd: EtcdReview::new(request, info), ..cluster });
        }
        Ok(match founding::choose(request, &cluster)? {
            Ok((founder, action)) => {
                let provided = founder.info.iter().filter(|_| founder.is_blank());
                cluster.ca_cert_hash.extend(provided.flat_map(|info| info.ca_cert_hash.clone()));
                Self { leader: Some(founder), status: Status::Founding(action), ..cluster }
            }
            Err(obstacle) => {
                let cause = diagnosis::leaderless(request);
                Self {
                    is_diagnosed: cause.is_some(),
                    status: Status::Leaderless(cause.unwrap_or(obstacle)),
                    ..cluster
                }
            }
        })
    }

    /// What the leader of a running cluster knows about it.
    pub fn leaders_view(&self) -> Option<&'a ControlPlaneInfo> {
        let leader = self.leader.filter(|_| matches!(self.status, Status::Running))?;
        Some(&leader.info.as_ref()?.control_plane)
    }

    pub fn expect_leader(&self) -> Result<&'a ControlPlaneInfo, Note> {
        self.leaders_view().ok_or_else(|| match &self.status {
            Status::Leaderless(note) if self.is_diagnosed => note.clone(),
            Status::Ambiguous(note) => note.clone(),
            _ => Reason::NoLeader
                .because("no control plane that stays is a live member")
                .with_hint("Bring a control plane up."),
        })
    }

    pub fn is_leaving(&self, host: &Surveyed) -> bool {
        self.leavers.iter().any(|leaver| leaver.is(host))
    }

    pub fn is_leaving_node(&self, name: &str) -> bool {
        self.leavers.iter().any(|leaver| leaver.node.is_some_and(|node| node.name == name))
    }

    pub fn is_leaving_address(&self, server: &Endpoint) -> bool {
        self.leavers
            .iter()
            .any(|leaver| leaver.addresses.contains(&server.host) || leaver.aliases.contains(&server.host))
    }

    pub fn is_split_off(&self, host: &Surveyed) -> bool {
        self.split.iter().flat_map(|split| &split.old).any(|old| old.name == host.name)
    }

    /// Whether the Nodes are known, and none has this name.
    pub fn lacks_node(&self, name: &str) -> bool {
        let nodes = self.leaders_view().and_then(|view| view.nodes.as_ref());
        nodes.is_some_and(|nodes| nodes.iter().all(|node| node.name != name))
    }

    pub fn is_foreign(&self, info: &NodeInfo) -> bool {
        let both_known = !info.ca_cert_hash.is_empty() && !self.ca_cert_hash.is_empty();
        info.state == State::Foreign || (both_known && !same_cluster(&info.ca_cert_hash, &self.ca_cert_hash))
    }

    pub fn servers(&self, request: &'a Request<'a>) -> Vec<Endpoint> {
        let live = self.live(request).filter_map(|(host, info)| {
            let own = info.ready_api_server()?;
            // A control plane that knows its API server only on loopback is reached where the inventory says.
            Some(request.reached_at(host).filter(|_| own.host.is_loopback()).unwrap_or_else(|| own.clone()))
        });
        let listed =
            request.inventory.control_planes.iter().filter_map(|host| request.inventory.reached_at(host));
        distinct(
            live.chain(listed.map(|(endpoint, _)| endpoint))
                .filter(|server| !self.is_leaving_address(server)),
        )
    }

    /// The release that the cluster runs, or that its founder gets.
    pub fn version(&self, request: &Request<'_>) -> Option<Version> {
        let leader = self.leader?;
        let running = || leader.info.as_ref()?.control_plane.kubernetes_version.as_ref()?.parse().ok();
        match self.status {
            Status::Founding(action) if request.profile.family == Family::Kubeadm => {
                let begun = || running().filter(|_| action == Action::ResumeInit);
                request.wished_version(leader).or_else(begun).or(request.default_version)
            }
            _ => running(),
        }
    }

    /// kubeadm joins only its own minor release, and a kubelet may not be newer than the API server.
    pub fn version_skew(&self, host: &Surveyed, request: &Request<'_>) -> Option<Note> {
        let own = self.version(request)?;
        let new = request.wished_version(host).filter(|new| new.minor != own.minor)?;
        let runs = if matches!(self.status, Status::Running) { "runs" } else { "is founded with" };
        Some(
            Reason::VersionSkew
                .because(format!("it would get Kubernetes {new}, and the cluster {runs} {own}"))
                .with_hint(format!(
                    "Set kube_version to {own}{}.",
                    if new > own && runs == "runs" { ", or run upgrade.yml first" } else { "" }
                )),
        )
    }

    /// Every address that is known to be a control plane's, but for those that the inventory gives this host.
    pub fn addresses_beside(&self, host: &Surveyed, is_new: bool, request: &'a Request<'a>) -> Vec<IpAddr> {
        let inventory = request.inventory;
        let of =
            |host: &InventoryHost| host.addresses().into_iter().chain(inventory.node_ip(host).map(Host::Ip));
        let view = self.leaders_view();
        let members = view.iter().flat_map(|view| view.etcd_members.iter().flatten());
        let nodes =
            view.iter().flat_map(|view| view.nodes.iter().flatten()).filter(|node| node.control_plane);
        // Its owner may be long gone. Only on a member can it be the host's own, behind NAT.
        let advertised =
            view.and_then(|view| view.inheritance.as_ref()?.advertise_address).filter(|_| is_new);
        let all = (inventory.control_planes.iter().flat_map(of))
            .chain(members.flat_map(|member| &member.peer_urls).map(|url| url.host.clone()))
            .chain(nodes.flat_map(|node| &node.addresses).copied().chain(advertised).map(Host::Ip));
        let shared = inventory.shared_endpoint().ok().flatten().map(|endpoint| endpoint.host);
        let own: Vec<_> = of(request.variables_of(host)).chain(shared).collect();
        distinct(all.filter(|address| !own.contains(address)).filter_map(|address| address.ip()))
    }

    /// A member that etcd on this new control plane would turn away. See [`crate::etcd::checked_peer_certificate`].
    pub fn member_unfit_for(&self, host: &Surveyed, request: &'a Request<'a>) -> Option<Note> {
        let endpoint = request.reached_at(host)?;
        let (member, source) = self.live(request).find_map(|(member, info)| {
            Some((member, info.control_plane.etcd_uncertified_sources.get(&endpoint.host.to_string())?))
        })?;
        let msg = format!(
            "{} would reach this host's etcd from {source}, which its etcd peer certificate does not name",
            member.name
        );
        Some(Reason::EtcdPeerAddress.because(msg).with_hint(
            "Give this host an address on the other control planes' network, or reissue that certificate.",
        ))
    }

    /// The control planes that are complete members and whose own API server is ready.
    fn live(&self, request: &'a Request<'a>) -> impl Iterator<Item = (&'a Surveyed, &'a NodeInfo)> {
        answered(request.control_planes()).filter(|(host, info)| {
            !request.is_named_for_removal(host)
                && !self.is_split_off(host)
                && !info.pending.keys().any(|work| work.is_exclusive())
                && !info.certificates.iter().any(|it| it.name == ADMIN && it.has_expired())
                && info.state == State::Member
                && info.unfinished.is_none()
                && info.ready_api_server().is_some()
                && !self.is_foreign(info)
        })
    }
}

/// The CA hashes of the cluster that the inventory means: the operator's, or the ones its control planes share.
fn identity(request: &Request<'_>) -> Result<Vec<CaHash>, Note> {
    if !request.ca_cert_hash.is_empty() {
        return Ok(request.ca_cert_hash.to_vec());
    }
    // A control plane that did not answer may side with a worker that disagrees.
    let all_answered = request.control_planes().all(|host| host.info.is_some());
    let witnesses = request.hosts.iter().filter(|host| host.role == Role::ControlPlane || !all_answered);
    let mut groups: Vec<(&[CaHash], Vec<&str>)> = Vec::new();
    let has_joined = |info: &NodeInfo| !matches!(info.state, State::Foreign | State::Absent);
    for (host, info) in
        answered(witnesses).filter(|(_, info)| has_joined(info) && !info.ca_cert_hash.is_empty())
    {
        match groups.iter_mut().find(|(hashes, _)| same_cluster(hashes, &info.ca_cert_hash)) {
            Some((_, names)) => names.push(&host.name),
            None => groups.push((&info.ca_cert_hash, vec![&host.name])),
        }
    }
    if groups.len() <= 1 {
        return Ok(groups.first().map(|(hashes, _)| hashes.to_vec()).unwrap_or_default());
    }
    let describe = |(hashes, names): &(&[CaHash], Vec<&str>)| {
        let more = if names.len() > 10 { " and more" } else { "" };
        format!("{} on {}{more}", hashes[0], listed(names.iter().take(10)))
    };
    let groups: Vec<_> = groups.iter().take(10).map(describe).collect();
    Err(Reason::ConflictingCas
        .because(format!("the hosts hold different CAs: {}", groups.join("; ")))
        .with_hint("Take the other cluster's hosts out of the inventory, or set kubejoin_ca_cert_hash to the right CA."))
}

pub(super) fn answered<'a>(
    hosts: impl Iterator<Item = &'a Surveyed>,
) -> impl Iterator<Item = (&'a Surveyed, &'a NodeInfo)> {
    hosts.filter_map(|host| Some((host, host.info.as_ref()?)))
}
