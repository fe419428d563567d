//! The decision for one host. Only an `absent` one joins without the operator's consent.

use std::collections::HashMap;

use super::cluster::{Cluster, Status};
use super::course::Course;
use super::twins::Twins;
use super::verdict::{Action, Verdict};
use super::{Request, Surveyed, diagnosis, renewal};
use crate::distro::{Family, Role};
use crate::membership::{EtcdLayout, HostEtcd, NodeInfo, Operation, State};
use crate::pending::Work;
use crate::values::Version;
use crate::{Note, Reason};

/// What a host must have to itself: its Node's name and its address.
pub(super) struct Claims<'a> {
    names: HashMap<String, Vec<&'a str>>,
    shared_addresses: HashMap<&'a str, &'a Note>,
}

impl<'a> Claims<'a> {
    pub fn of(hosts: &'a [Surveyed], twins: &'a [Twins<'a>]) -> Self {
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        hosts.iter().for_each(|host| names.entry(Self::name(host)).or_default().push(host.name.as_str()));
        let misleading = twins.iter().filter(|twins| twins.misleads_joins);
        let shared = misleading.flat_map(|twins| twins.names.iter().map(|name| (*name, &twins.note)));
        Self { names, shared_addresses: shared.collect() }
    }

    /// A host that joins again takes the name that it wishes for.
    fn name(host: &Surveyed) -> String {
        let is_member = host.info.as_ref().is_some_and(|info| info.state == State::Member);
        if is_member { host.node_name() } else { host.wished_name() }
    }

    fn shared_address(&self, host: &Surveyed) -> Option<Note> {
        self.shared_addresses.get(host.name.as_str()).map(|note| (*note).clone())
    }

    /// Hosts of one wave would each find the name free, and then share one Node.
    fn clash(&self, host: &Surveyed) -> Option<Note> {
        let name = Self::name(host);
        let rival = self.names.get(&name)?.iter().find(|other| **other != host.name)?;
        Some(
            Reason::NameTaken
                .because(format!("{rival} has or would get the same Node name, {name}"))
                .with_hint("Give each host a kube_override_hostname of its own."),
        )
    }
}

/// What the decision for each host rests on.
pub(super) struct Context<'a> {
    pub request: &'a Request<'a>,
    pub cluster: &'a Cluster<'a>,
    pub course: &'a Course<'a>,
    pub claims: Claims<'a>,
    /// Whether the cluster has a `controlPlaneEndpoint`, or gets one before the first join.
    pub has_endpoint: bool,
}

pub(super) fn decide(host: &Surveyed, context: &Context<'_>) -> Verdict {
    let Context { request, cluster, .. } = context;
    let (action, note) =
        action(host, context).unwrap_or_else(|refusal| (Action::Refuse, with_cause(refusal, cluster)));
    let days_left = |of_kubelet| {
        let certificates = host.info.iter().flat_map(|info| &info.certificates);
        certificates.filter(|it| it.is_kubelets() == of_kubelet).map(|it| it.days_left).min()
    };
    let own_member = cluster.etcd.member_of(host).filter(|_| action == Action::Rejoin);
    let is_kubeadm = request.profile.family == Family::Kubeadm;
    let is_new = action.is_new();
    let version = request.wished_version(host).filter(|_| is_kubeadm).or_else(|| cluster.version(request));
    // That phase empties /var/lib/etcd, whoever's it is.
    let skips: &[_] = match host_etcd(host) {
        Some(HostEtcd::StaticPod) => &[],
        Some(HostEtcd::Leftover) if etcd_layout(cluster) == Some(EtcdLayout::Stacked) => &[],
        _ => &["remove-etcd-member"],
    };
    Verdict {
        role: host.role,
        state: host.info.as_ref().map(|info| info.state),
        action,
        note,
        days_left: days_left(false),
        kubelet_days_left: days_left(true),
        etcd_member: own_member.map(|member| member.id.clone()),
        kubernetes_version: version.filter(|_| is_new).map(Version::number),
        reset_skips: (is_kubeadm && matches!(action, Action::Rejoin | Action::Reinit)).then_some(skips),
        as_peer: is_new.then(|| request.as_peer(host)).flatten(),
        other_control_planes: if is_kubeadm && host.is_control_plane() {
            cluster.addresses_beside(host, is_new, request)
        } else {
            Vec::new()
        },
    }
}

/// With no control plane, a host's own remedy would not help.
fn with_cause(refusal: Note, cluster: &Cluster<'_>) -> Note {
    match cluster.status.obstacle().filter(|_| cluster.is_diagnosed) {
        Some(cause)
            if matches!(refusal.reason, Reason::Unknown | Reason::Partial | Reason::Unreachable)
                || (refusal.reason, cause.reason) == (Reason::CertExpired, Reason::NoLeader) =>
        {
            Note { msg: format!("{}; {}", refusal.msg, cause.msg), hint: cause.hint.clone(), ..refusal }
        }
        _ => refusal,
    }
}

fn etcd_layout(cluster: &Cluster<'_>) -> Option<EtcdLayout> {
    cluster.leaders_view()?.etcd
}

fn host_etcd(host: &Surveyed) -> Option<HostEtcd> {
    host.info.as_ref()?.host_etcd
}

/// A reset empties kubeadm's folders, and the plan knows nothing of the quorum of an etcd that is not the cluster's own.
pub(super) fn etcd_in_the_way_of_reset(host: &Surveyed, cluster: &Cluster<'_>) -> Option<Note> {
    let is_external = etcd_layout(cluster) == Some(EtcdLayout::External);
    let harm = match host_etcd(host)? {
        HostEtcd::ServiceOnPki => "delete the certificates of the etcd service on this host",
        HostEtcd::StaticPod if is_external => "delete the static pod of an external etcd on this host",
        _ => return None,
    };
    Some(Reason::EtcdOnHost.because(format!("it needs a reset, which would {harm}")).with_hint(
        "Move those files out of /etc/kubernetes, or take this host out of etcd and reset it by hand.",
    ))
}

/// An error is a refusal.
fn action(host: &Surveyed, context: &Context<'_>) -> Result<(Action, Note), Note> {
    let Context { request, cluster, claims, .. } = context;
    if !request.includes(host) {
        return Ok((Action::Skip, Reason::NotInLimit.because("it is left out of this run")));
    }
    if let Some(decided) = context.course.action(host, cluster) {
        return Ok(decided);
    }
    let Some(info) = &host.info else {
        let detail =
            host.failure.as_ref().map(|failure| format!(" ({})", failure.trim())).unwrap_or_default();
        return Err(Reason::Unreachable
            .because(format!("it could not be asked{detail}"))
            .with_hint("Check SSH and become for it."));
    };
    match &cluster.status {
        Status::Ambiguous(conflict) => return Err(conflict.clone()),
        Status::Founding(action) if cluster.leader.is_some_and(|leader| leader.name == host.name) => {
            host.labels.as_ref().map_err(|fault| fault.note.clone())?;
            let obstacle = match action {
                Action::Init => claims.shared_address(host),
                Action::Reinit => etcd_in_the_way_of_reset(host, cluster),
                _ => None,
            };
            obstacle.map_or(Ok(()), Err)?;
            let note = match action {
                Action::Init => Reason::Absent.because("no host shows a trace of a cluster"),
                _ => Reason::Unfinished.because("its init did not finish"),
            };
            return Ok((*action, note));
        }
        _ if cluster.is_foreign(info) => {
            let ca = info.ca_cert_hash.first().map_or(info.msg.clone(), |hash| format!("its CA is {hash}"));
            return Err(Reason::Foreign
                .because(format!("it belongs to another cluster ({ca})"))
                .with_hint("Take it out of the inventory, or out of that cluster by hand."));
        }
        _ => {}
    }
    host.labels.as_ref().map_err(|fault| fault.note.clone())?;
    let split = cluster.split.as_ref().filter(|_| cluster.is_split_off(host)).map(|split| split.note.clone());
    split.or_else(|| diagnosis::interrupted(host, info, request)).map_or(Ok(()), Err)?;
    let (action, note) = by_state(host, info, request, cluster)?;
    match &cluster.status {
        _ if action == Action::Keep => {}
        Status::Leaderless(obstacle) => return Err(obstacle.clone()),
        _ if action == Action::ResumeJoin => {}
        _ => {
            let mut obstacle = (claims.clash(host)).or_else(|| claims.shared_address(host)).or_else(|| {
                cluster.version_skew(host, request).filter(|_| request.profile.family == Family::Kubeadm)
            });
            if host.role == Role::ControlPlane {
                obstacle = obstacle
                    .or_else(|| (!context.has_endpoint).then(no_endpoint))
                    .or_else(|| cluster.etcd.obstacle_for(host, action == Action::Rejoin))
                    .or_else(|| cluster.member_unfit_for(host, request));
            }
            obstacle.map_or(Ok(()), Err)?;
        }
    }
    Ok((action, note))
}

fn no_endpoint() -> Note {
    Reason::NoControlPlaneEndpoint
        .because("the cluster has no controlPlaneEndpoint, so kubeadm lets no further control plane join")
        .with_hint(
            "Set loadbalancer_apiserver_localhost or loadbalancer_apiserver, and run cluster.yml with no --limit.",
        )
}

fn by_state(
    host: &Surveyed,
    info: &NodeInfo,
    request: &Request<'_>,
    cluster: &Cluster<'_>,
) -> Result<(Action, Note), Note> {
    let interrupted = info.unfinished == Some(Operation::Join);
    let is_control_plane = info.role == Some(Role::ControlPlane);
    let is_learner = cluster.etcd.member_of(host).is_some_and(|member| member.learner);
    let kubelet = info.kubelet_certificate().filter(|it| it.has_expired());
    if info.state != State::Member {
        renewal::due(host, request, cluster)?;
        renewal::wrong_clock(host, request).filter(|_| info.credential_rejected).map_or(Ok(()), Err)?;
    }
    let renewed_node =
        info.pending.get(&Work::RenewKubelet).or(info.node_name.as_ref().filter(|_| kubelet.is_some()));
    let broken = match info.state {
        State::Unknown | State::Partial if info.unfinished.is_none() && renewed_node.is_some() => {
            if !renewed_node.is_some_and(|node| cluster.lacks_node(node)) {
                let interrupted = || {
                    Reason::Unfinished
                        .because("the renewal of its kubelet's certificate was interrupted")
                        .with_hint("Run repair.yml.")
                };
                return Err(kubelet.map_or_else(interrupted, |it| renewal::expiry_note(&[it], request)));
            }
            Reason::Orphaned
                .because("its kubelet has no valid certificate, and gets none because its Node was deleted")
        }
        State::Absent => return Ok((Action::Join, Reason::Absent.because(&info.msg))),
        State::Member
            if is_learner || (interrupted && is_control_plane && cluster.etcd.lacks_voter(host)) =>
        {
            Reason::Unfinished.because("its join stopped before it had a vote in etcd")
        }
        State::Member if interrupted && is_control_plane && info.is_api_server_down() => {
            Reason::Unfinished.because("its join stopped before its API server was ready")
        }
        State::Member if interrupted => {
            return Ok((
                Action::ResumeJoin,
                Reason::Unfinished.because("its join was interrupted near the end"),
            ));
        }
        // With no Node to lose, this is all that shows that a control plane was removed.
        State::Member
            if is_control_plane
                && info.node_name.is_none()
                && info.ready == Some(false)
                && cluster.etcd.has_left(host) =>
        {
            Reason::Orphaned.because("its API server is down, and it is no longer a member of etcd")
        }
        State::Member => return Ok((Action::Keep, Reason::Member.because(&info.msg))),
        State::Partial => Reason::Partial.because(&info.msg),
        State::Orphaned => Reason::Orphaned.because(&info.msg),
        State::Unknown if info.credential_rejected || info.unfinished.is_some() => {
            Reason::Unknown.because(&info.msg)
        }
        // Consent that was left in an inventory must not reset a node that was only cut off for a moment.
        State::Unknown | State::Foreign => {
            let hint = "It may be a working node, so it is left alone. Restore its way to a control plane.";
            return Err(Reason::Unknown.because(&info.msg).with_hint(hint));
        }
    };
    if is_control_plane && host.role == Role::Worker {
        // Its etcd member would be left behind, with a vote and no data.
        return Err(broken.with_hint(
            "It has a control plane's files. List it as one, or take it out of etcd and reset it.",
        ));
    }
    etcd_in_the_way_of_reset(host, cluster).map_or(Ok(()), Err)?;
    if !request.allows_reset(host) {
        return Err(broken.with_hint(format!(
            "To reset it and start over, run again with -e kubejoin_rejoin={}.",
            host.name
        )));
    }
    Ok((Action::Rejoin, broken))
}
