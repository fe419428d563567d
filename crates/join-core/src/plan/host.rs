//! The decision for one host. Only an `absent` one joins without the operator's consent.

use std::collections::HashMap;

use super::cluster::{Cluster, Status};
use super::verdict::{Action, Cause, Grounds, Verdict};
use super::{Request, Surveyed};
use crate::distro::Role;
use crate::membership::{NodeInfo, Operation, State};

/// The hosts that have or want each Node name.
pub(super) struct NodeNames<'a>(HashMap<String, Vec<&'a str>>);

impl<'a> NodeNames<'a> {
    pub fn of(hosts: &'a [Surveyed]) -> Self {
        let mut claims: HashMap<_, Vec<_>> = HashMap::new();
        hosts.iter().for_each(|host| claims.entry(Self::name(host)).or_default().push(host.name.as_str()));
        Self(claims)
    }

    fn name(host: &Surveyed) -> String {
        let member = host.info.as_ref().filter(|info| info.state == State::Member);
        let name = member.and_then(|info| info.node_name.as_ref()).or(host.node_name.as_ref());
        name.unwrap_or(&host.name).trim().to_ascii_lowercase()
    }

    /// Hosts of one wave would each find the name free, and then share one Node.
    fn clash(&self, host: &Surveyed) -> Option<Grounds> {
        let name = Self::name(host);
        let rival = self.0.get(&name)?.iter().find(|other| **other != host.name)?;
        Some(
            Cause::NameTaken
                .because(format!("{rival} has or would get the same Node name, {name}"))
                .with_hint("Give each host a kube_override_hostname of its own."),
        )
    }
}

pub(super) fn decide(
    host: &Surveyed,
    request: &Request<'_>,
    cluster: &Cluster<'_>,
    names: &NodeNames<'_>,
) -> Verdict {
    let (action, grounds) =
        action(host, request, cluster, names).unwrap_or_else(|refusal| (Action::Refuse, refusal));
    let own_member = cluster.etcd.member_of(host).filter(|_| action == Action::Rejoin);
    Verdict {
        role: host.role,
        state: host.info.as_ref().map(|info| info.state),
        action,
        grounds,
        etcd_member: own_member.map(|member| member.id.clone()),
    }
}

/// An error is a refusal.
fn action(
    host: &Surveyed,
    request: &Request<'_>,
    cluster: &Cluster<'_>,
    names: &NodeNames<'_>,
) -> Result<(Action, Grounds), Grounds> {
    if !request.includes(host) {
        return Ok((Action::Skip, Cause::NotInLimit.because("it is left out of this run")));
    }
    let Some(info) = &host.info else {
        let detail =
            host.failure.as_ref().map(|failure| format!(" ({})", failure.trim())).unwrap_or_default();
        return Err(Cause::Unreachable
            .because(format!("it could not be asked{detail}"))
            .with_hint("Check SSH and become for it."));
    };
    match &cluster.status {
        Status::Ambiguous(conflict) => return Err(conflict.clone()),
        Status::Founding(action) if cluster.leader.is_some_and(|leader| leader.name == host.name) => {
            let grounds = match action {
                Action::Init => Cause::Absent.because("no host shows a trace of a cluster"),
                _ => Cause::Unfinished.because("its init did not finish"),
            };
            return Ok((*action, grounds));
        }
        _ if cluster.is_foreign(info) => {
            let ca = info.ca_cert_hash.first().map_or(info.msg.clone(), |pin| format!("its CA is {pin}"));
            return Err(Cause::Foreign
                .because(format!("it belongs to another cluster ({ca})"))
                .with_hint("Take it out of the inventory, or out of that cluster by hand."));
        }
        _ => {}
    }
    let (action, grounds) = by_state(host, info, request, cluster)?;
    match &cluster.status {
        _ if action == Action::Keep => {}
        Status::Leaderless(obstacle) => return Err(obstacle.clone()),
        _ if action == Action::ResumeJoin => {}
        _ => {
            let mut obstacle = names.clash(host).or_else(|| cluster.version_skew(request));
            if host.role == Role::ControlPlane {
                obstacle = obstacle
                    .or_else(|| cluster.etcd.obstacle_for(host, action == Action::Rejoin))
                    .or_else(|| cluster.member_unfit_for(host, request));
            }
            obstacle.map_or(Ok(()), Err)?;
        }
    }
    Ok((action, grounds))
}

fn by_state(
    host: &Surveyed,
    info: &NodeInfo,
    request: &Request<'_>,
    cluster: &Cluster<'_>,
) -> Result<(Action, Grounds), Grounds> {
    let interrupted = info.unfinished == Some(Operation::Join);
    let is_control_plane = info.role == Some(Role::ControlPlane);
    let is_learner = cluster.etcd.member_of(host).is_some_and(|member| member.learner);
    let broken = match info.state {
        State::Absent => return Ok((Action::Join, Cause::Absent.because(&info.msg))),
        State::Member
            if is_learner || (interrupted && is_control_plane && cluster.etcd.lacks_voter(host)) =>
        {
            Cause::Unfinished.because("its join stopped before it had a vote in etcd")
        }
        State::Member if interrupted && is_control_plane && info.ready_api_server().is_none() => {
            Cause::Unfinished.because("its join stopped before its API server was ready")
        }
        State::Member if interrupted => {
            return Ok((
                Action::ResumeJoin,
                Cause::Unfinished.because("its join was interrupted near the end"),
            ));
        }
        // With no Node to lose, this is all that shows that a control plane was removed.
        State::Member
            if is_control_plane
                && info.node_name.is_none()
                && info.ready == Some(false)
                && cluster.etcd.has_left(host) =>
        {
            Cause::Orphaned.because("its API server is down, and it is no longer a member of etcd")
        }
        State::Member => return Ok((Action::Keep, Cause::Member.because(&info.msg))),
        State::Partial => Cause::Partial.because(&info.msg),
        State::Orphaned => Cause::Orphaned.because(&info.msg),
        State::Unknown if info.credential_rejected || info.unfinished.is_some() => {
            Cause::Unknown.because(&info.msg)
        }
        // Consent that was left in an inventory must not reset a node that was only cut off for a moment.
        State::Unknown | State::Foreign => {
            let hint = "It may be a working node, so it is left alone. Restore its way to a control plane.";
            return Err(Cause::Unknown.because(&info.msg).with_hint(hint));
        }
    };
    if is_control_plane && host.role == Role::Worker {
        // Its etcd member would be left behind, with a vote and no data.
        return Err(broken.with_hint(
            "It has a control plane's files. List it as one, or take it out of etcd and reset it.",
        ));
    }
    if !request.allows_reset(host) {
        return Err(broken.with_hint(format!(
            "To reset it and start over, run again with -e kubejoin_rejoin={}.",
            host.name
        )));
    }
    Ok((Action::Rejoin, broken))
}
