//! Why a cluster that exists has no live control plane, or has two sets of them, and the command that helps.

use super::cluster::answered;
use super::{Request, Surveyed, renewal};
use crate::compact::sort_by_rank;
use crate::distro::{Family, Role};
use crate::endpoint::distinct;
use crate::etcd::Database;
use crate::membership::{HostEtcd, NodeInfo, Operation, State};
use crate::pending::{self, Work};
use crate::values::{listed, shell_word};
use crate::{Note, Reason};

impl Request<'_> {
    /// As the operator would type it.
    pub(super) fn command(&self, playbook: &str, variables: &[(&str, &str)]) -> String {
        let inventories =
            self.settings.inventory_sources.iter().map(|source| format!(" -i {}", shell_word(source)));
        let given = variables.iter().filter(|(_, value)| !value.is_empty());
        let variables = given.map(|(name, value)| match value.contains(char::is_whitespace) {
            // Ansible splits the short form at spaces.
            true => format!(" -e {}", shell_word(&serde_json::json!({*name: value}).to_string())),
            false => format!(" -e {}", shell_word(&format!("{name}={value}"))),
        });
        format!(
            "ansible-playbook{} kubejoin.cluster.{playbook}{}",
            String::from_iter(inventories),
            String::from_iter(variables)
        )
    }

    /// It names the control planes that are not there to be stopped.
    pub(super) fn recovery_command(&self, from: &Surveyed, snapshot: &str) -> String {
        let gone = distinct(self.to_remove().map(str::to_owned).chain(unfenced(self))).join(",");
        let variables = [
            ("kubejoin_recover_from", from.name.as_str()),
            ("kubejoin_snapshot", snapshot),
            ("kubejoin_remove", &gone),
        ];
        self.command("recover", &variables)
    }
}

/// The control planes that have data, the newest first.
pub(super) fn survivors<'a>(request: &'a Request<'a>) -> Vec<(&'a Surveyed, &'a Database)> {
    let staying = request.hosts.iter().filter(|host| !request.is_named_for_removal(host));
    let mut all: Vec<_> =
        answered(staying).filter_map(|(host, info)| Some((host, info.etcd_database.as_ref()?))).collect();
    sort_by_rank(&mut all, |(_, data)| u64::MAX - data.revision);
    all
}

/// What could return with the old data, and that the operator has not named: hosts, and members that belong to none.
pub(super) fn unfenced(request: &Request<'_>) -> Vec<String> {
    let is_silent = |host: &Surveyed| {
        host.role == Role::ControlPlane && host.info.is_none() && !request.is_named_for_removal(host)
    };
    let known = request.known_control_planes();
    let members = survivors(request).into_iter().take(1).flat_map(|(_, data)| &data.members);
    let strays = members.filter(|member| !member.is_among(&known)).map(|member| member.label().to_owned());
    request.names(is_silent).into_iter().chain(strays).collect()
}

pub(super) fn has_quorum(request: &Request<'_>) -> bool {
    // /readyz may repeat its last result, which is old where no kubelet probes the API server.
    let is_probed = |info: &NodeInfo| {
        request.profile.family == Family::Kubeadm || info.control_plane.etcd_health.is_none()
    };
    answered(request.control_planes())
        .any(|(_, info)| info.has_etcd_leader() || (is_probed(info) && !info.is_api_server_down()))
}

/// Whether too little of etcd's data is at hand for a quorum, whatever else were mended.
pub(super) fn has_lost_majority(request: &Request<'_>) -> bool {
    let survivors = survivors(request);
    survivors.first().is_some_and(|(_, data)| 2 * survivors.len() <= data.voters()) && !has_quorum(request)
}

/// `None` if the hosts show no more than that no control plane is live.
pub(super) fn leaderless(request: &Request<'_>) -> Option<Note> {
    let mut control_planes = answered(request.control_planes());
    (control_planes.find_map(|(host, info)| {
        interrupted(host, info, request).filter(|_| !info.pending.contains_key(&Work::Remove))
    }))
    .or_else(|| lost_quorum(request).filter(|_| has_lost_majority(request)))
    .or_else(|| request.control_planes().find_map(|host| renewal::expired_control_plane(host, request)))
    .or_else(|| lost_quorum(request))
    .or_else(|| lost_control_planes(request))
    .or_else(|| lost_during_a_join(request))
}

/// What another playbook has begun on this host, and must finish.
pub(super) fn interrupted(host: &Surveyed, info: &NodeInfo, request: &Request<'_>) -> Option<Note> {
    let work = info.pending.keys().find(|work| work.is_exclusive())?;
    let begun = answered(request.control_planes())
        .find_map(|(from, info)| Some((from, pending::recovery(&info.pending)?.1)));
    let (what, command) = match (work, begun) {
        (Work::Remove, _) => {
            ("the removal of", request.command("remove", &[("kubejoin_remove", &host.name)]))
        }
        (_, Some((from, snapshot))) => ("a recovery on", request.recovery_command(from, snapshot)),
        (_, None) => ("a recovery on", "recover.yml again".to_owned()),
    };
    Some(
        Reason::Unfinished
            .because(format!("{what} {} was interrupted", host.name))
            .with_hint(format!("To finish it, run {command}")),
    )
}

fn lost_quorum(request: &Request<'_>) -> Option<Note> {
    let is_founding =
        |host: &Surveyed| host.info.as_ref().is_some_and(|info| info.unfinished == Some(Operation::Init));
    let survivors = survivors(request);
    let (newest, data) = survivors.first().filter(|(host, _)| !is_founding(host) && !has_quorum(request))?;
    let voters = data.voters();
    // With a majority of the data at hand, a cause that can be mended is likelier than a loss.
    let advice = match !has_lost_majority(request) {
        true => {
            "Bring a control plane up: see why etcd does not run, or why its members do not reach each other. If that fails"
        }
        false => "Bring a control plane up that has its data. If the others are gone for good",
    };
    let names = listed(survivors.iter().map(|(host, _)| &host.name));
    Some(
        Reason::NoLeader
            .because(format!("no control plane is a live member: etcd has lost its quorum. It has {voters} voting members, and data is left on {names}"))
            .with_hint(format!("{advice}, run {}", request.recovery_command(newest, ""))),
    )
}

fn lost_control_planes(request: &Request<'_>) -> Option<Note> {
    let (witness, _) = answered(request.hosts.iter())
        .find(|(_, info)| info.state == State::Unknown && info.node_name.is_some())?;
    let blank = request.control_planes().find(|host| host.is_blank())?;
    let has_no_data = |info: &NodeInfo| {
        info.state == State::Absent
            || (info.unfinished == Some(Operation::Join) && info.etcd_database.is_none())
    };
    request.control_planes().all(|host| host.info.as_ref().is_none_or(has_no_data)).then(|| {
        Reason::NoLeader
            .because(format!(
                "no control plane is a live member, and no new cluster is founded because {} is not blank. No host that answered has etcd's data, so its quorum is lost",
                witness.name
            ))
            .with_hint(format!("Bring a control plane up. To restore a backup, run {}", request.recovery_command(blank, "FILE")))
    })
}

/// The last control plane was lost while others joined, and those have its keys but none of its data.
fn lost_during_a_join(request: &Request<'_>) -> Option<Note> {
    let is_joining = |host: &Surveyed| {
        host.info.as_ref().is_some_and(|info| {
            info.state == State::Partial
                && info.unfinished == Some(Operation::Join)
                && info.etcd_database.is_none()
        })
    };
    let blank = request.control_planes().find(|host| host.is_blank())?;
    let joining = request.names(is_joining);
    let is_all = request.hosts.iter().all(|host| {
        is_joining(host) || (host.is_blank() && host.info.iter().all(|info| info.cluster_seen_at.is_none()))
    });
    let reset =
        request.command("remove", &[("kubejoin_remove", &joining.join(",")), ("kubejoin_destroy", "true")]);
    (is_all && request.control_planes().any(is_joining)).then(|| {
        Reason::NoLeader
            .because(format!(
                "no control plane is a live member, and no new cluster is founded because {} began to join one. No host has etcd's data, so its quorum is lost",
                listed(&joining)
            ))
            .with_hint(format!(
                "To give that join up, run {reset} and then cluster.yml for a new cluster, or recover.yml with a backup for {}.",
                blank.name
            ))
    })
}

/// The control planes that run on data from before a recovery.
pub(super) struct Split<'a> {
    pub old: Vec<&'a Surveyed>,
    /// Whether they have a quorum of their own, and so serve other answers.
    pub serves: bool,
    pub note: Note,
}

pub(super) fn split<'a>(request: &'a Request<'a>) -> Option<Split<'a>> {
    let is_kubeadm = request.profile.family == Family::Kubeadm;
    let runs_etcd = |info: &NodeInfo| {
        (info.host_etcd == Some(HostEtcd::StaticPod) || !is_kubeadm)
            && info.unfinished.is_none()
            && !info.pending.contains_key(&Work::Stopped)
    };
    let mut running = survivors(request);
    running.retain(|(host, data)| !data.members.is_empty() && host.info.as_ref().is_some_and(runs_etcd));
    let has_leader = |host: &Surveyed| host.info.as_ref().is_some_and(NodeInfo::has_etcd_leader);
    // The restores of the others do not raise the revision, so the old data may have the higher one.
    sort_by_rank(&mut running, |(host, _)| !is_kubeadm && !has_leader(host));
    let ((newest, data), others) = running.split_first()?;
    let ca = |host: &'a Surveyed| host.info.as_ref().map(|info| &info.ca_cert_hash);
    // `--force-new-cluster` keeps a member's ID, and drops the others from its list.
    let is_dropped = |host: &Surveyed, from: &Database| {
        let health = host.info.as_ref().and_then(|info| info.control_plane.etcd_health.as_ref());
        health.is_some_and(|health| health.has_leader() && !from.has_member(&health.member))
    };
    let is_apart = |host: &Surveyed, own: &Database| {
        !own.shares_a_member_with(data)
            || is_dropped(host, data)
            || (!is_kubeadm && has_leader(host) && is_dropped(newest, own))
    };
    let old: Vec<_> = (others.iter())
        .filter(|(host, own)| ca(host) == ca(newest) && is_apart(host, own))
        .map(|(host, _)| *host)
        .collect();
    // In the inventory's order: that of the revisions changes from run to run.
    let names = request.names(|host| old.iter().any(|old| old.name == host.name));
    let note = Reason::SplitCluster
        .because(format!(
            "the etcd on {} is another cluster than that on {}{}",
            listed(&names),
            newest.name,
            if is_kubeadm { ", which has the higher revision" } else { "" }
        ))
        .with_hint(format!(
            "If the data on {} is the one to keep, run {}",
            newest.name,
            request.command("remove", &[("kubejoin_remove", &names.join(","))])
        ));
    (!old.is_empty()).then(|| Split { serves: old.iter().any(|host| has_leader(host)), old, note })
}
