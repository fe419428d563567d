//! What the hosts together say about the cluster: its identity, its leader and its endpoint.

use super::etcd_review::EtcdReview;
use super::verdict::{Action, Cause, Grounds};
use super::{Request, Surveyed};
use crate::distro::Role;
use crate::endpoint::distinct;
use crate::membership::{NodeInfo, Operation, State};
use crate::pki::{Pin, same_cluster};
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
    pub warnings: Vec<String>,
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
        let live = self.live(request).filter_map(|(_, info)| info.ready_api_server().cloned());
        let listed =
            request.inventory.control_planes.iter().filter_map(|host| request.inventory.reached_at(host));
        distinct(live.chain(listed.map(|(endpoint, _)| endpoint)))
    }

    /// The inventory's shared endpoint; or else the one on record while it works; or else the leader.
    pub fn endpoint(&self, request: &'a Request<'a>) -> Result<EndpointChoice> {
        let (Status::Running, Some(leader)) =
            (&self.status, self.leader.and_then(|leader| leader.info.as_ref()))
        else {
            return Ok(EndpointChoice::default());
        };
        let mut warnings = Vec::new();
        let report =
            match (request.inventory.shared_endpoint()?, &leader.control_plane.control_plane_endpoint) {
                (Some(shared), _) => {
                    let report =
                        leader.control_plane.candidates.iter().find(|candidate| candidate.url == shared);
                    let ready = report.is_some_and(|report| report.usable == Some(true));
                    if !ready {
                        let seen =
                            report.and_then(|report| report.msg.as_deref()).unwrap_or("it was not asked");
                        warnings.push(format!(
                            "The endpoint {shared} is not usable ({seen}). Joins go through a control plane."
                        ));
                    }
                    return Ok(EndpointChoice { url: Some(shared), ready, warnings });
                }
                (None, Some(recorded)) if recorded.usable == Some(true) => Some(recorded),
                (None, Some(_)) => leader.control_plane.api_server.as_ref(),
                (None, None) => None,
            };
        let url = report.map(|report| report.url.clone());
        if let Some(single) = url.as_ref().filter(|url| self.servers(request).contains(url)) {
            warnings.push(crate::kubeadm::configuration::single_endpoint_warning(single));
        }
        Ok(EndpointChoice { ready: url.is_some(), url, warnings })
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
        let interrupted = answered(request.control_planes())
            .find(|(_, info)| info.unfinished == Some(Operation::Init) && !self.is_foreign(info));
        let first = request.inventory.ordered_control_planes()?.first().and_then(|host| host.name.clone());
        let founder = request.control_planes().min_by_key(|host| Some(&host.name) != first.as_ref());
        let obstacle = obstacle_to_founding(request);
        Ok(match (interrupted, founder, obstacle) {
            (Some((host, _)), Some(founder), None) if host.name == founder.name => Ok((host, Action::Reinit)),
            (Some((host, info)), ..)
                if info.state != State::Partial && request.allow_init && request.includes(host) =>
            {
                Ok((host, Action::ResumeInit))
            }
            (None, Some(founder), None) => Ok((founder, Action::Init)),
            (.., obstacle) => {
                let why = obstacle.unwrap_or_else(|| "another host has begun to found one".to_owned());
                Err(Cause::NoLeader
                    .because(format!("no control plane is a live member, and no new cluster is founded because {why}"))
                    .with_hint("Bring a control plane up. To found a cluster, run cluster.yml on blank hosts, with no --limit."))
            }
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
