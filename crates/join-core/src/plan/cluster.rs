//! What the hosts together say about the cluster: its identity, its leader and its endpoint.

use super::etcd_review::EtcdReview;
use super::verdict::{Action, Cause, Grounds};
use super::{Request, Surveyed};
use crate::distro::Role;
use crate::endpoint::distinct;
use crate::kubeadm::configuration::single_endpoint_warning;
use crate::membership::{NodeInfo, Operation, State};
use crate::pki::{Pin, same_cluster};
use crate::selection::CandidateReport;
use crate::values::listed;
use crate::{Endpoint, Result};

pub(super) struct Cluster<'a> {
    pub ca_cert_hash: Vec<Pin>,
    pub leader: Option<&'a Surveyed>,
    pub status: Status,
    pub etcd: EtcdReview<'a>,
}

pub(super) enum Status {
    Running,
    /// The leader has yet to found it, with this action.
    Founding(Action),
    /// No host can join, on these grounds.
    Leaderless(Grounds),
    /// It is not clear which cluster is meant, so nothing may be touched.
    Ambiguous(Grounds),
}

#[derive(Default)]
pub(super) struct EndpointChoice {
    pub url: Option<Endpoint>,
    pub ready: bool,
    pub warning: Option<String>,
}

impl<'a> Cluster<'a> {
    pub fn assess(request: &'a Request<'a>) -> Result<Self> {
        let mut cluster = Self {
            ca_cert_hash: Vec::new(),
            leader: None,
            status: Status::Running,
            etcd: EtcdReview::default(),
        };
        match identity(request) {
            Ok(pins) => cluster.ca_cert_hash = pins,
            Err(conflict) => return Ok(Self { status: Status::Ambiguous(conflict), ..cluster }),
        }
        // A control plane whose etcd answers can check the others', so it is the better leader.
        let leader = cluster.live(request).min_by_key(|(_, info)| info.control_plane.etcd_members.is_none());
        if let Some((leader, info)) = leader {
            return Ok(Self { leader: Some(leader), etcd: EtcdReview::new(request, info), ..cluster });
        }
        Ok(match cluster.founding(request)? {
            Ok((founder, action)) => {
                Self { leader: Some(founder), status: Status::Founding(action), ..cluster }
            }
            Err(obstacle) => Self { status: Status::Leaderless(obstacle), ..cluster },
        })
    }

    pub fn is_foreign(&self, info: &NodeInfo) -> bool {
        let both_known = !info.ca_cert_hash.is_empty() && !self.ca_cert_hash.is_empty();
        info.state == State::Foreign || (both_known && !same_cluster(&info.ca_cert_hash, &self.ca_cert_hash))
    }

    pub fn servers(&self, request: &'a Request<'a>) -> Vec<Endpoint> {
        let live = self.live(request).filter_map(|(host, info)| {
            let own = info.ready_api_server()?;
            // A control plane that knows its API server only on loopback is reached where the inventory says.
            let listed = request.listed(host).filter(|_| own.host.is_loopback());
            Some(
                listed
                    .and_then(|listed| request.inventory.reached_at(listed))
                    .map_or(own.clone(), |(at, _)| at),
            )
        });
        let listed =
            request.inventory.control_planes.iter().filter_map(|host| request.inventory.reached_at(host));
        distinct(live.chain(listed.map(|(endpoint, _)| endpoint)))
    }

    /// The inventory's shared endpoint; or else the one on record; or the leader in place of a dead control plane.
    pub fn endpoint(&self, request: &'a Request<'a>) -> Result<EndpointChoice> {
        let (Status::Running, Some(leader)) =
            (&self.status, self.leader.and_then(|leader| Some(&leader.info.as_ref()?.control_plane)))
        else {
            return Ok(EndpointChoice::default());
        };
        let is_control_plane = |url: &Endpoint| {
            self.servers(request).contains(url)
                || leader.etcd_members.iter().flatten().any(|member| member.is_at(&url.host))
        };
        let shared = request.inventory.shared_endpoint()?;
        let report = match (&shared, &leader.control_plane_endpoint) {
            (Some(shared), _) => {
                let asked = leader.candidates.iter().find(|candidate| candidate.url == *shared);
                Some(asked.cloned().unwrap_or_else(|| CandidateReport::untried(shared.clone())))
            }
            // Every host has its own local proxy, and the leader's says nothing about the others.
            (None, Some(recorded)) if recorded.url.host.is_loopback() => None,
            (None, Some(recorded)) if recorded.usable != Some(true) && is_control_plane(&recorded.url) => {
                let first_live = self.servers(request).into_iter().next();
                leader.api_server.clone().zip(first_live).map(|(own, url)| {
                    if own.url.host.is_loopback() { CandidateReport { url, ..own } } else { own }
                })
            }
            // It may be a balancer that the inventory does not name, and that will be back.
            (None, recorded) => recorded.clone(),
        };
        let Some(CandidateReport { url, usable, msg, .. }) = report else {
            return Ok(EndpointChoice::default());
        };
        let ready = usable == Some(true);
        let warning = if !ready {
            let seen = msg.as_deref().unwrap_or("it was not asked");
            let remedy =
                if shared.is_some() { "" } else { " If it is gone for good, set kube_apiserver_endpoint." };
            Some(format!(
                "The endpoint {url} is not usable ({seen}). Joins go through a control plane.{remedy}"
            ))
        } else {
            (shared.is_none() && is_control_plane(&url)).then(|| single_endpoint_warning(&url))
        };
        Ok(EndpointChoice { url: Some(url), ready, warning })
    }

    /// A member that etcd on this new control plane would turn away. See [`crate::etcd::Peering`].
    pub fn member_unfit_for(&self, host: &Surveyed, request: &'a Request<'a>) -> Option<Grounds> {
        let (endpoint, _) = request.inventory.reached_at(request.listed(host)?)?;
        let (member, source) = self.live(request).find_map(|(member, info)| {
            Some((member, info.control_plane.etcd_uncertified_sources.get(&endpoint.host.to_string())?))
        })?;
        let msg = format!(
            "{} would reach this host's etcd from {source}, which its etcd peer certificate does not name",
            member.name
        );
        Some(Cause::EtcdPeerAddress.because(msg).with_hint(
            "Give this host an address on the other control planes' network, or reissue that certificate.",
        ))
    }

    /// The control planes that are complete members and whose own API server is ready.
    fn live(&self, request: &'a Request<'a>) -> impl Iterator<Item = (&'a Surveyed, &'a NodeInfo)> {
        answered(request.control_planes()).filter(|(_, info)| {
            info.state == State::Member
                && info.unfinished.is_none()
                && info.ready_api_server().is_some()
                && !self.is_foreign(info)
        })
    }

    /// Who founds the cluster and how, or what stands in the way.
    fn founding(&self, request: &'a Request<'a>) -> Result<Result<(&'a Surveyed, Action), Grounds>> {
        let first = request.inventory.ordered_control_planes()?.first().and_then(|host| host.name.clone());
        let founder = request.control_planes().min_by_key(|host| Some(&host.name) != first.as_ref());
        let interrupted: Vec<_> = answered(request.control_planes())
            .filter(|(_, info)| info.unfinished == Some(Operation::Init) && !self.is_foreign(info))
            .collect();
        let is_founder = |host: &Surveyed| founder.is_some_and(|founder| founder.name == host.name);
        let refusal = |why: String| {
            Cause::NoLeader.because(format!(
                "no control plane is a live member, and no new cluster is founded because {why}"
            ))
        };
        if let Some((other, _)) = interrupted.iter().find(|(host, _)| !is_founder(host)) {
            return Ok(Err(refusal(format!("{} has begun to found one", other.name))
                .with_hint(format!("Set first_kube_control_plane to {} in the inventory.", other.name))));
        }
        let state = interrupted.first().map(|(_, info)| info.state);
        Ok(match (founder, state, obstacle_to_founding(request)) {
            (Some(founder), None, None) => Ok((founder, Action::Init)),
            (Some(founder), Some(state), None) if state != State::Member => Ok((founder, Action::Reinit)),
            (Some(founder), Some(state), _)
                if state != State::Partial && request.allow_init && request.includes(founder) =>
            {
                Ok((founder, Action::ResumeInit))
            }
            (.., obstacle) => Err(refusal(obstacle.unwrap_or_default()).with_hint(
                "Bring a control plane up. To found a cluster, run cluster.yml on blank hosts, with no --limit.",
            )),
        })
    }
}

/// Anything that suggests that a cluster exists already, or that hides whether one does.
fn obstacle_to_founding(request: &Request<'_>) -> Option<String> {
    if !request.allow_init {
        return Some("this run only adds to a cluster".to_owned());
    }
    if !request.ca_cert_hash.is_empty() {
        return Some("`ca_cert_hash` names an existing one".to_owned());
    }
    request.hosts.iter().find_map(|host| {
        let name = &host.name;
        let info = match &host.info {
            _ if !request.includes(host) => return Some(format!("{name} is left out of this run")),
            None => return Some(format!("{name} did not answer")),
            Some(info) => info,
        };
        let never_worked = match host.role {
            Role::ControlPlane => info.unfinished == Some(Operation::Init) && info.state != State::Foreign,
            Role::Worker => info.state == State::Partial && info.role != Some(Role::ControlPlane),
        };
        match &info.cluster_seen_at {
            Some(server) => Some(format!("{name} found an API server at {server}")),
            None if info.state == State::Absent || (never_worked && request.allows_reset(host)) => None,
            None => Some(format!("{name} is not blank ({})", info.msg)),
        }
    })
}

/// The pins of the cluster that the inventory means: the operator's, or the ones its control planes share.
fn identity(request: &Request<'_>) -> Result<Vec<Pin>, Grounds> {
    if !request.ca_cert_hash.is_empty() {
        return Ok(request.ca_cert_hash.to_vec());
    }
    // A control plane that did not answer may side with a worker that disagrees.
    let all_answered = request.control_planes().all(|host| host.info.is_some());
    let witnesses = request.hosts.iter().filter(|host| host.role == Role::ControlPlane || !all_answered);
    let mut groups: Vec<(&[Pin], Vec<&str>)> = Vec::new();
    for (host, info) in
        answered(witnesses).filter(|(_, info)| info.state != State::Foreign && !info.ca_cert_hash.is_empty())
    {
        match groups.iter_mut().find(|(pins, _)| same_cluster(pins, &info.ca_cert_hash)) {
            Some((_, names)) => names.push(&host.name),
            None => groups.push((&info.ca_cert_hash, vec![&host.name])),
        }
    }
    if groups.len() <= 1 {
        return Ok(groups.first().map(|(pins, _)| pins.to_vec()).unwrap_or_default());
    }
    let describe = |(pins, names): &(&[Pin], Vec<&str>)| {
        let more = if names.len() > 10 { " and more" } else { "" };
        format!("{} on {}{more}", pins[0], listed(names.iter().take(10)))
    };
    let groups: Vec<_> = groups.iter().take(10).map(describe).collect();
    Err(Cause::ConflictingCas
        .because(format!("the hosts hold different CAs: {}", groups.join("; ")))
        .with_hint("Take the other cluster's hosts out of the inventory, or set kubejoin_ca_cert_hash to the right CA."))
}

fn answered<'a>(
    hosts: impl Iterator<Item = &'a Surveyed>,
) -> impl Iterator<Item = (&'a Surveyed, &'a NodeInfo)> {
    hosts.filter_map(|host| Some((host, host.info.as_ref()?)))
}
