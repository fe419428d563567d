//! Where a recovery starts from, and whether it may.

use super::cluster::{Cluster, Status, answered};
use super::{Request, Surveyed, diagnosis, leaving, renewal};
use crate::distro::Family;
use crate::membership::{EtcdLayout, HostEtcd, NodeInfo, State};
use crate::pending::{self, Work};
use crate::values::listed;
use crate::{Note, Reason};

pub(super) struct Recovery<'a> {
    pub source: &'a Surveyed,
    /// How far an interrupted run has come with the same data.
    pub reached: Option<Work>,
    /// Whether the source gets its files from a backup too.
    pub rebuilds: bool,
    /// The control planes that hold the old data, or have been stopped and not yet reset.
    pub others: Vec<&'a Surveyed>,
    pub warnings: Vec<String>,
}

impl<'a> Recovery<'a> {
    pub fn assess(request: &'a Request<'a>, cluster: &Cluster<'a>) -> Result<Self, Note> {
        let snapshot = request.snapshot();
        expect_one_stacked_cluster(request, cluster)?;
        let named = request.settings.kubejoin_recover_from.as_deref().map(|name| {
            let known = request.control_planes().map(|host| host.name.clone());
            let host = request
                .host_called(name)
                .filter(|host| request.control_planes().any(|it| it.name == host.name));
            host.ok_or_else(|| leaving::no_such_name("kubejoin_recover_from", name, known))
        });
        let named = named.transpose()?;
        let eligible = request
            .control_planes()
            .filter(|host| !cluster.is_leaving(host) && named.is_none_or(|named| named.name == host.name));
        let begun = answered(eligible)
            .filter_map(|(host, info)| Some((host, progress(info, snapshot)?)))
            .max_by_key(|(_, work)| *work);
        if begun.is_none() && diagnosis::has_quorum(request) {
            expect_roll_back(request)?;
        }
        if begun.is_none() {
            expect_first_restore(request, cluster)?;
        }
        let source = match named.or(begun.map(|(host, _)| host)) {
            Some(source) => source,
            None => unnamed_source(request, cluster)?,
        };
        let reached = begun.map(|(_, work)| work);
        let info = expect_usable(source, request, cluster)?;
        let rebuilds = info.state == State::Absent
            || [Work::Rebuild, Work::Rebuilt].iter().any(|work| info.pending.contains_key(work));
        if reached.is_none() {
            expect_data(source, info, rebuilds, request)?;
            expect_control_planes(request, cluster)?;
        }
        cluster.leavers.iter().try_for_each(|leaver| leaving::check_host(leaver, request, cluster))?;
        expect_fenced(source, request)?;
        let is_old = |host: &Surveyed, info: &NodeInfo| match reached {
            Some(Work::Rebuilt | Work::Recovered) => {
                info.pending.contains_key(&Work::Stopped)
                    || cluster.is_split_off(host)
                    || (cluster.is_leaving(host) && !host.is_blank())
            }
            _ => !host.is_blank() || !info.pending.is_empty(),
        };
        let others = answered(request.hosts.iter())
            .filter(|(host, info)| host.is_control_plane() && host.name != source.name && is_old(host, info));
        let others: Vec<_> = others.map(|(host, _)| host).collect();
        if let Some((host, info)) =
            answered(others.iter().copied()).find(|(_, info)| cluster.is_foreign(info))
        {
            let msg = format!("{} belongs to another cluster ({})", host.name, info.msg);
            return Err(Reason::Foreign.because(msg).with_hint("Take it out of the inventory."));
        }
        others.iter().try_for_each(|host| leaving::expect_stoppable(host, request))?;
        let warnings = newer_data(source, info, request).filter(|_| reached.is_none() && snapshot.is_empty());
        Ok(Self { source, reached, rebuilds, others, warnings: Vec::from_iter(warnings) })
    }
}

/// A recovery from other data does not count, nor one whose cluster has grown since and lost its quorum again.
fn progress(info: &NodeInfo, snapshot: &str) -> Option<Work> {
    let (work, _) = pending::recovery(&info.pending).filter(|(_, from)| *from == snapshot)?;
    let has_grown = info.etcd_database.as_ref().is_some_and(|data| data.voters() > 1);
    (work != Work::Recovered || !has_grown || info.has_etcd_leader()).then_some(work)
}

/// A cluster that is growing again loses its quorum with any one member. The same command must not undo its writes.
fn expect_first_restore(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<(), Note> {
    let snapshot = request.snapshot();
    let is_cut_off = |(host, info): &(&Surveyed, &NodeInfo)| {
        let is_restored = pending::recovery(&info.pending) == Some((Work::Recovered, snapshot));
        is_restored && !snapshot.is_empty() && !info.has_etcd_leader() && !cluster.is_leaving(host)
    };
    let Some((host, _)) = answered(request.control_planes()).find(is_cut_off) else { return Ok(()) };
    Err(Reason::EtcdQuorum
        .because(format!(
            "that snapshot is restored on {} already, whose etcd has lost its quorum since",
            host.name
        ))
        .with_hint(format!(
            "Bring the other control planes up, and run again. If they are gone for good, run {}",
            request.recovery_command(host, "")
        )))
}

/// With no survivor, only the snapshot knows the old members.
fn expect_control_planes(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<(), Note> {
    let members: Vec<_> =
        diagnosis::survivors(request).into_iter().flat_map(|(_, data)| &data.members).collect();
    let is_one = |name: &&str| match request.host_called(name) {
        Some(host) => cluster.is_leaving(host),
        None => members.is_empty() || members.iter().any(|member| member.is_among(&[name.to_string()])),
    };
    let known = request
        .names(Surveyed::is_control_plane)
        .into_iter()
        .chain(members.iter().map(|member| member.label().to_owned()));
    request.to_remove().find(|name| !is_one(name)).map_or(Ok(()), |name| {
        Err(leaving::no_such_name("kubejoin_remove", name, known).with_hint(
            "For a recovery it names control planes. Take a worker out with remove.yml afterwards.",
        ))
    })
}

fn expect_one_stacked_cluster(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<(), Note> {
    if let Status::Ambiguous(conflict) = &cluster.status
        && conflict.reason != Reason::SplitCluster
    {
        return Err(conflict.clone());
    }
    let is_external = |info: &NodeInfo| {
        matches!(info.host_etcd, Some(HostEtcd::Service | HostEtcd::ServiceOnPki))
            || (info.control_plane.etcd == Some(EtcdLayout::External)
                && info.pending.is_empty()
                && info.unfinished.is_none())
    };
    let is_elsewhere =
        |info: &NodeInfo| is_external(info) || info.control_plane.etcd == Some(EtcdLayout::Sqlite);
    if let Some((host, info)) = answered(request.control_planes()).find(|(_, info)| is_elsewhere(info)) {
        request.expect_snapshots(&info.control_plane)?;
        return Err(Reason::ManagedElsewhere
            .because(format!("the etcd of {} is no static pod of kubeadm's, so kubejoin does not touch it", host.name))
            .with_hint("Restore it with `etcdutl snapshot restore`, as docs/recovery.md shows, and then run repair.yml."));
    }
    match request.covers_all() {
        true => Ok(()),
        false => Err(Reason::NotInLimit
            .because("a recovery concerns every host, and --limit leaves some out")
            .with_hint("Run with no --limit.")),
    }
}

fn expect_roll_back(request: &Request<'_>) -> Result<(), Note> {
    let hint = match (request.snapshot().is_empty(), request.settings.kubejoin_roll_back) {
        (false, true) => return Ok(()),
        (false, false) => {
            "To give up all that was written since the snapshot, run again with -e kubejoin_roll_back=true."
        }
        (true, _) => {
            "Take a dead control plane out with remove.yml, or run check.yml to see what else is wrong."
        }
    };
    Err(Reason::HasQuorum.because("etcd has a quorum, so there is nothing to recover from").with_hint(hint))
}

/// Any control plane will do for a snapshot. Which survivor's data counts is the operator's choice.
fn unnamed_source<'a>(request: &'a Request<'a>, cluster: &Cluster<'a>) -> Result<&'a Surveyed, Note> {
    let newest = diagnosis::survivors(request).first().map(|(host, _)| *host);
    let any =
        newest.or_else(|| request.control_planes().find(|host| host.is_blank() && !cluster.is_leaving(host)));
    let hint = match (any, newest) {
        (Some(host), _) if !request.snapshot().is_empty() => return Ok(host),
        (_, Some(newest)) => {
            format!("The newest data is on {}. Run {}", newest.name, request.recovery_command(newest, ""))
        }
        (Some(blank), None) => {
            format!("No control plane has data. Run {}", request.recovery_command(blank, "FILE"))
        }
        (None, None) => {
            "Bring up a control plane that has its data, or a blank host for a backup.".to_owned()
        }
    };
    Err(Reason::InvalidArgument
        .because("kubejoin_recover_from names no control plane to start from")
        .with_hint(hint))
}

fn expect_usable<'a>(
    source: &'a Surveyed,
    request: &Request<'_>,
    cluster: &Cluster<'_>,
) -> Result<&'a NodeInfo, Note> {
    let name = &source.name;
    let refusal = match &source.info {
        _ if cluster.is_leaving(source) => Reason::InvalidArgument
            .because(format!("{name} is in both kubejoin_recover_from and kubejoin_remove"))
            .with_hint("Take it out of one."),
        None => Reason::Unreachable
            .because(format!("{name} could not be asked"))
            .with_hint("Check SSH and become for it."),
        Some(info) if cluster.is_foreign(info) => Reason::Foreign
            .because(format!("{name} belongs to another cluster ({})", info.msg))
            .with_hint("Start from another host."),
        // The new revision follows its clock.
        Some(info) => match renewal::wrong_clock(source, request) {
            Some(note) => note,
            None => return renewal::due(source, request, cluster).map(|_| info),
        },
    };
    Err(refusal)
}

fn expect_data(
    source: &Surveyed,
    info: &NodeInfo,
    rebuilds: bool,
    request: &Request<'_>,
) -> Result<(), Note> {
    let is_kubeadm = request.profile.family == Family::Kubeadm;
    let has_files = info.host_etcd == Some(HostEtcd::StaticPod)
        || (!is_kubeadm && info.service.is_some() && info.admin_kubeconfig.is_some())
        || info.pending.keys().any(|work| matches!(work, Work::Stopped | Work::Restore));
    let (lacking, hint) = match request.snapshot().is_empty() {
        true if info.etcd_database.is_none() || rebuilds => {
            ("no etcd data", "Start from another control plane, or set kubejoin_snapshot to a backup.")
        }
        _ if !rebuilds
            && (!has_files
                || (is_kubeadm
                    && info.node_name.is_none()
                    && !info.pending.contains_key(&Work::RenewKubelet))) =>
        {
            (
                "only some of a control plane's files",
                "Start from a complete control plane, or from a blank host with a backup.",
            )
        }
        _ => return Ok(()),
    };
    Err(Reason::InvalidSnapshot.because(format!("{} has {lacking}", source.name)).with_hint(hint))
}

fn expect_fenced(source: &Surveyed, request: &Request<'_>) -> Result<(), Note> {
    let unfenced = diagnosis::unfenced(request);
    if unfenced.is_empty() {
        return Ok(());
    }
    Err(Reason::Unfenced
        .because(format!(
            "{} cannot be stopped, and could return with the old data and form a second cluster",
            listed(&unfenced)
        ))
        .with_hint(format!(
            "Make sure that each stays off or is wiped. Then run {}",
            request.recovery_command(source, request.snapshot())
        )))
}

fn newer_data(source: &Surveyed, info: &NodeInfo, request: &Request<'_>) -> Option<String> {
    let own = info.etcd_database.as_ref()?.revision;
    let all =
        answered(request.hosts.iter()).filter_map(|(host, info)| Some((host, info.etcd_database.as_ref()?)));
    let (newest, data) = all.max_by_key(|(_, data)| data.revision).filter(|(_, data)| data.revision > own)?;
    Some(format!(
        "{} has newer data than {}: revision {} against {own}. It is set aside, and those writes are lost to the cluster",
        newest.name, source.name, data.revision
    ))
}
