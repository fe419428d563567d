//! Which of the jobs a run is, by its mode and by what the hosts need first.

use super::cluster::{Cluster, Status, answered};
use super::recovery::Recovery;
use super::renewal::{self, Due};
use super::schedule::RunMode;
use super::upgrade::{self, Upgrade};
use super::verdict::Action;
use super::{Request, Surveyed, diagnosis, leaving};
use crate::distro::Family;
use crate::membership::{ControlPlaneInfo, EtcdLayout, NodeInfo, State};
use crate::pending::Work;
use crate::{Note, Reason};

pub(super) enum Course<'a> {
    /// Founds, joins and repairs.
    Usual,
    /// This and a recovery are followed by a second survey, and then by the usual.
    Renew(Vec<(&'a Surveyed, Due)>),
    Recover(Recovery<'a>),
    Remove,
    Destroy,
    Backup,
    Upgrade(Upgrade<'a>),
    /// What comes before an upgrade that was interrupted, and has left Nodes with no API server.
    Revive(Vec<&'a Surveyed>),
    /// Nothing is touched.
    Refused(Note),
}

impl<'a> Course<'a> {
    pub fn choose(request: &'a Request<'a>, cluster: &Cluster<'a>) -> Self {
        Self::try_choose(request, cluster).unwrap_or_else(Self::Refused)
    }

    fn try_choose(request: &'a Request<'a>, cluster: &Cluster<'a>) -> Result<Self, Note> {
        let Some(intent) = request.intent else { return Ok(Self::Usual) };
        let conflict = if let Status::Ambiguous(conflict) = &cluster.status { Some(conflict) } else { None };
        match intent.mode {
            RunMode::Cluster | RunMode::Repair
                if !intent.is_second && conflict.is_none() && !diagnosis::has_lost_majority(request) =>
            {
                let due = request
                    .hosts
                    .iter()
                    .filter_map(|host| Some((host, renewal::due(host, request, cluster).ok()??)));
                let due: Vec<_> = due.collect();
                let can_serve =
                    cluster.leader.is_some() || due.iter().any(|(host, _)| host.is_control_plane());
                Ok(if due.is_empty() || !can_serve { Self::Usual } else { Self::Renew(due) })
            }
            RunMode::Cluster | RunMode::Repair | RunMode::Scale => Ok(Self::Usual),
            RunMode::Recover if intent.is_second => cluster.expect_leader().map(|_| Self::Usual),
            RunMode::Recover => Recovery::assess(request, cluster).map(Self::Recover),
            RunMode::Upgrade => match upgrade::to_revive(request) {
                hosts
                    if !hosts.is_empty()
                        && cluster.leader.is_none()
                        && conflict.is_none()
                        && !intent.is_second =>
                {
                    Ok(Self::Revive(hosts))
                }
                mut hosts => {
                    // The kubelets that name such a control plane are not Ready until it is back.
                    hosts.retain(|host| host.info.iter().all(NodeInfo::is_api_server_down));
                    let may_revive = !hosts.is_empty() && !intent.is_second;
                    match Upgrade::assess(request, cluster) {
                        Err(note) if may_revive && note.reason == Reason::NodeNotReady => {
                            Ok(Self::Revive(hosts))
                        }
                        assessed => assessed.map(Self::Upgrade),
                    }
                }
            },
            RunMode::Backup => {
                cluster.expect_leader().and_then(|view| request.expect_snapshots(view)).map(|()| Self::Backup)
            }
            RunMode::Remove => {
                conflict.cloned().map_or_else(|| leaving::check(request, cluster), Err)?;
                Ok(if leaving::takes_the_last(request, cluster) { Self::Destroy } else { Self::Remove })
            }
        }
    }

    /// The control plane that takes the steps for others. It need not be live yet.
    pub fn leader(&self, request: &'a Request<'a>, cluster: &Cluster<'a>) -> Option<&'a Surveyed> {
        match self {
            Self::Renew(due) => cluster.leader.or_else(|| {
                let is_up = answered(request.control_planes())
                    .find(|(_, info)| info.ready_api_server().is_some() && !cluster.is_foreign(info));
                is_up
                    .map(|(host, _)| host)
                    .or_else(|| due.iter().map(|(host, _)| *host).find(|host| host.is_control_plane()))
            }),
            Self::Recover(recovery) => Some(recovery.source),
            Self::Revive(hosts) => hosts.first().copied(),
            Self::Destroy => request.control_planes().next(),
            Self::Refused(_) => None,
            _ => cluster.leader,
        }
    }

    /// `None` leaves a host of the run to the usual rules.
    pub fn action(&self, host: &Surveyed, cluster: &Cluster<'_>) -> Option<(Action, Note)> {
        let is = |other: &Surveyed| other.name == host.name;
        Some(match self {
            Self::Refused(_) => bystander(host),
            _ if cluster.is_leaving(host) => {
                (Action::Remove, Reason::Requested.because("it is named in kubejoin_remove"))
            }
            Self::Usual => return None,
            Self::Renew(due) if due.iter().any(|(due, _)| is(due)) => {
                let info = host.info.as_ref()?;
                let is_begun =
                    [Work::Renew, Work::RenewKubelet].iter().any(|work| info.pending.contains_key(work));
                let note = match info.certificates.iter().any(|it| it.has_expired()) {
                    true => Reason::CertExpired.because("certificates of it have expired"),
                    false if is_begun => {
                        Reason::Unfinished.because("a renewal of its certificates was interrupted")
                    }
                    false => Reason::CertExpiring
                        .because("certificates of it have fewer than kubejoin_renew_days left"),
                };
                (Action::Renew, note.with_hint(""))
            }
            Self::Renew(_)
                if cluster.leader.is_none()
                    && host.info.as_ref().is_some_and(|info| !info.has_expired_certificate()) =>
            {
                (
                    Action::Skip,
                    Reason::LeftAlone
                        .because("it is asked again once the control planes have their certificates"),
                )
            }
            Self::Renew(_) => return None,
            Self::Recover(recovery) if is(recovery.source) => {
                (Action::Restore, Reason::Requested.because("the recovery starts from it"))
            }
            Self::Recover(recovery) if recovery.others.iter().any(|other| is(other)) => (
                Action::Rejoin,
                Reason::Requested.because("its etcd data is set aside, and it joins the recovered cluster"),
            ),
            Self::Recover(_) | Self::Revive(_)
                if host.info.is_some() && bystander(host).0 == Action::Skip =>
            {
                (Action::Skip, Reason::LeftAlone.because("it is asked again once the cluster is back"))
            }
            _ => bystander(host),
        })
    }
}

impl Request<'_> {
    /// k0s, k3s and RKE2 take snapshots only of the etcd that they run.
    pub(super) fn expect_snapshots(&self, view: &ControlPlaneInfo) -> Result<(), Note> {
        let (store, hint) = match view.etcd {
            _ if self.profile.family == Family::Kubeadm => return Ok(()),
            Some(EtcdLayout::Sqlite) => {
                ("SQLite", "Stop the service and copy its data folder, or move the cluster to etcd.")
            }
            Some(EtcdLayout::External) => {
                ("an external database", "Use that database's own tools, and keep the cluster's keys too.")
            }
            _ => return Ok(()),
        };
        let msg =
            format!("the cluster keeps its data in {store}, which kubejoin neither backs up nor restores");
        Err(Reason::ManagedElsewhere.because(msg).with_hint(hint))
    }
}

fn bystander(host: &Surveyed) -> (Action, Note) {
    match &host.info {
        Some(info) if info.state == State::Member && info.unfinished.is_none() => {
            (Action::Keep, Reason::Member.because(&info.msg))
        }
        Some(info) if info.state == State::Absent => (Action::Skip, Reason::Absent.because("it is blank")),
        Some(_) => (Action::Skip, Reason::LeftAlone.because("it is not known to be a complete member")),
        None => (Action::Skip, Reason::Unreachable.because("it could not be asked")),
    }
}
