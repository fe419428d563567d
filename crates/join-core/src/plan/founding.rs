//! Whether a cluster may be founded, when no control plane is a live member.

use super::cluster::{Cluster, answered};
use super::verdict::Action;
use super::{Request, Surveyed};
use crate::distro::Role;
use crate::membership::{NodeInfo, Operation, State};
use crate::{Note, Reason, Result};

/// Who founds the cluster and how, or what stands in the way.
pub(super) fn choose<'a>(
    request: &'a Request<'a>,
    cluster: &Cluster<'a>,
) -> Result<Result<(&'a Surveyed, Action), Note>> {
    let first = request.inventory.ordered_control_planes()?.first().and_then(|host| host.name.clone());
    let founder = request.control_planes().min_by_key(|host| Some(&host.name) != first.as_ref());
    let interrupted: Vec<_> = answered(request.control_planes())
        .filter(|(_, info)| info.unfinished == Some(Operation::Init) && !cluster.is_foreign(info))
        .collect();
    let is_founder = |host: &Surveyed| founder.is_some_and(|founder| founder.name == host.name);
    let refusal = |why: String| {
        Reason::NoLeader.because(format!(
            "no control plane is a live member, and no new cluster is founded because {why}"
        ))
    };
    if let Some((other, _)) = interrupted.iter().find(|(host, _)| !is_founder(host)) {
        return Ok(Err(refusal(format!("{} has begun to found one", other.name))
            .with_hint(format!("Set first_kube_control_plane to {} in the inventory.", other.name))));
    }
    let begun = interrupted.first().copied();
    Ok(match (founder, begun.map(|(_, info)| info.state), obstacle(request, None)) {
        (Some(founder), None, None) => match unusable_ca(founder, request) {
            None => Ok((founder, Action::Init)),
            Some(why) => Err(refusal(why).with_hint(format!(
                "To use that CA, put its ca.crt and ca.key in /etc/kubernetes/pki on {}. Otherwise remove it.",
                founder.name
            ))),
        },
        (Some(founder), Some(state), None) if state != State::Member => Ok((founder, Action::Reinit)),
        (Some(founder), Some(state), _) if state != State::Partial => match obstacle(request, begun) {
            None => Ok((founder, Action::ResumeInit)),
            Some(why) => Err(refusal(format!("{why}, so the init on {} is not resumed", founder.name))
                .with_hint(
                    "Run cluster.yml on all hosts, with the others blank. If that init was finished by hand, \
                 remove the file whose name ends in `unfinished` from that host's data folder.",
                )),
        },
        (.., obstacle) => Err(refusal(obstacle.unwrap_or_default()).with_hint(
            "Bring a control plane up. To found a cluster, run cluster.yml on blank hosts, with no --limit.",
        )),
    })
}

/// The founder would make a new CA, and a join would then overwrite the one that the operator provided.
fn unusable_ca(founder: &Surveyed, request: &Request<'_>) -> Option<String> {
    if founder.info.as_ref().is_some_and(|info| info.has_ca_key && !info.ca_cert_hash.is_empty()) {
        return None;
    }
    let (host, _) = answered(request.hosts.iter())
        .find(|(host, info)| host.is_blank() && !info.ca_cert_hash.is_empty())?;
    Some(format!("{} has a CA, and {} lacks its key", host.name, founder.name))
}

/// Anything that suggests that a cluster exists already, or that hides whether one does.
/// The beginnings of the init that is to be `resumed` do not count.
fn obstacle(request: &Request<'_>, resumed: Option<(&Surveyed, &NodeInfo)>) -> Option<String> {
    if !request.allows_init() {
        return Some("this run only adds to a cluster".to_owned());
    }
    if !request.ca_cert_hash.is_empty() {
        return Some("`ca_cert_hash` names an existing one".to_owned());
    }
    // A founder that serves may be what answers at the shared endpoint.
    let shared = request.inventory.shared_endpoint().ok().flatten();
    let is_founders = |server| {
        resumed.is_some_and(|(founder, info)| {
            request.reached_at(founder).as_ref() == Some(server)
                || (info.ready_api_server().is_some() && shared.as_ref() == Some(server))
        })
    };
    request.hosts.iter().find_map(|host| {
        let name = &host.name;
        let info = match &host.info {
            _ if !request.includes(host) => return Some(format!("{name} is left out of this run")),
            _ if resumed.is_some_and(|(founder, _)| founder.name == *name) => return None,
            None => return Some(format!("{name} did not answer")),
            Some(info) => info,
        };
        let never_worked = match host.role {
            Role::ControlPlane => info.unfinished == Some(Operation::Init) && info.state != State::Foreign,
            Role::Worker => info.state == State::Partial && info.role != Some(Role::ControlPlane),
        };
        match &info.cluster_seen_at {
            Some(server) if !is_founders(server) => Some(format!("{name} found an API server at {server}")),
            _ if info.state == State::Absent || (never_worked && request.allows_reset(host)) => None,
            _ => Some(format!("{name} is not blank ({})", info.msg)),
        }
    })
}
