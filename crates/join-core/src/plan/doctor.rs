//! How a running cluster is, and what will go wrong with it if nothing is done.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cluster::{Cluster, answered};
use super::{Request, Surveyed, renewal};
use crate::distro::Role;
use crate::etcd::Health;
use crate::membership::{ControlPlaneInfo, EtcdLayout, NodeInfo};
use crate::pki::expiry::{Expiry, WARNING_DAYS, date};
use crate::preflight::Severity;
use crate::preflight::report::Entry;
use crate::values::{Version, listed};
use crate::{Note, Reason};

/// The last day of patch releases for each minor release, from kubernetes.io/releases. Earlier ones ended before.
const END_OF_LIFE: [(u32, &str); 7] = [
    (30, "2025-06-28"),
    (31, "2025-10-28"),
    (32, "2026-02-28"),
    (33, "2026-06-28"),
    (34, "2026-10-27"),
    (35, "2027-02-28"),
    (36, "2027-06-28"),
];
/// How many minor releases a kubelet may be behind the API servers.
pub(super) const KUBELET_SKEW: u32 = 3;
const FULL_PERCENT: u64 = 80;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Condition {
    /// How many API servers are ready.
    pub api_servers: usize,
    /// As `etcd_health` of `kube_node_info`.
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub etcd: Option<Health>,
    /// How many control planes or etcd members may fail, whichever they are, with the API still there for every node.
    pub tolerated_failures: usize,
}

impl Condition {
    pub(super) fn of(request: &Request<'_>, cluster: &Cluster<'_>) -> Option<Self> {
        let view = cluster.leaders_view()?;
        let api_servers =
            answered(request.control_planes()).filter(|(_, info)| info.ready_api_server().is_some()).count();
        let by_members =
            view.etcd_members.as_ref().map(|members| Health::of(members, &Default::default(), &[], None));
        let spare_votes =
            view.etcd_health.as_ref().or(by_members.as_ref()).map(|health| health.spare_votes().unwrap_or(0));
        let servers = cluster.servers(request);
        let is_pinned = |info: &NodeInfo| {
            info.named_servers.iter().any(|named| !named.local && servers.contains(&named.server))
        };
        let hangs_on_one = answered(request.hosts.iter())
            .any(|(host, info)| host.role == Role::Worker && is_pinned(info))
            || view.kube_proxy_server.as_ref().is_some_and(|server| servers.contains(server));
        let spare_servers = if hangs_on_one { 0 } else { api_servers.saturating_sub(1) };
        Some(Self {
            api_servers,
            etcd: view.etcd_health.clone(),
            tolerated_failures: spare_servers.min(spare_votes.unwrap_or(usize::MAX)),
        })
    }

    pub fn lines(&self) -> Vec<String> {
        let etcd = self.etcd.iter().map(|etcd| {
            let (healthy, alarms) = (etcd.voters.saturating_sub(etcd.unhealthy.len()), listed(&etcd.alarms));
            let alarms = if alarms.is_empty() { "none" } else { &alarms };
            format!(
                "etcd: {healthy} of {} members healthy, {} of {} MiB, alarms: {alarms}",
                etcd.voters,
                etcd.size.div_ceil(1 << 20),
                etcd.quota >> 20
            )
        });
        let failures = format!(
            "API servers ready: {}. Failures that the cluster can take: {}",
            self.api_servers, self.tolerated_failures
        );
        etcd.chain([failures]).collect()
    }
}

pub(super) fn findings(request: &Request<'_>, cluster: &Cluster<'_>) -> Vec<Entry> {
    let mut found: Vec<Entry> = Vec::new();
    let mut places = HashMap::new();
    let mut add = |severity, note: Note, host: Option<&Surveyed>| {
        let place = *places.entry(note.clone()).or_insert(found.len());
        if place == found.len() {
            found.push(Entry { severity, note, hosts: Vec::new() });
        }
        found[place].hosts.extend(host.map(|host| host.name.clone()));
    };
    let ours = || {
        answered(request.hosts.iter())
            .filter(|(host, info)| !cluster.is_foreign(info) && !cluster.is_leaving(host))
    };
    let api_servers: Vec<Version> = ours().filter_map(|(_, info)| info.api_server_version()).collect();
    for (host, info) in ours() {
        for (severity, note) in certificates(host, info, request) {
            add(severity, note, Some(host));
        }
        if let Some(note) = kubelet_skew(info, &api_servers) {
            add(Severity::Warning, note, Some(host));
        }
        if let Some(note) = returned(info) {
            add(Severity::Error, note, None);
        }
    }
    if let Some(view) = cluster.leaders_view() {
        let general = mixed_api_servers(&api_servers)
            .into_iter()
            .chain(end_of_life(&api_servers, request))
            .chain(budgets(view));
        general.for_each(|note| add(Severity::Warning, note, None));
        etcd(view).into_iter().for_each(|(severity, note)| add(severity, note, None));
    }
    found
}

fn certificates(host: &Surveyed, info: &NodeInfo, request: &Request<'_>) -> Vec<(Severity, Note)> {
    let is_late = |it: &&Expiry| it.days_left < WARNING_DAYS;
    let late: Vec<_> = info.certificates.iter().filter(is_late).collect();
    if let Some(note) = renewal::wrong_clock(host, request).filter(|_| !late.is_empty()) {
        return vec![(
            if info.has_expired_certificate() { Severity::Error } else { Severity::Warning },
            note,
        )];
    }
    let kinds = [(true, true), (true, false), (false, true), (false, false)];
    let of_kind = |(has_expired, is_ca)| {
        let alike: Vec<_> = late
            .iter()
            .copied()
            .filter(|it| it.has_expired() == has_expired && it.is_ca() == is_ca)
            .collect();
        let severity = if has_expired { Severity::Error } else { Severity::Warning };
        (!alike.is_empty()).then(|| (severity, renewal::expiry_note(&alike, request)))
    };
    kinds.into_iter().filter_map(of_kind).collect()
}

fn kubelet_skew(info: &NodeInfo, api_servers: &[Version]) -> Option<Note> {
    let kubelet: Version = info.kubelet_version.as_ref()?.parse().ok()?;
    let server = api_servers
        .iter()
        .find(|server| kubelet.minor > server.minor || kubelet.minor + KUBELET_SKEW < server.minor)?;
    let msg = format!(
        "its kubelet runs {}, which Kubernetes does not support with an API server of {}",
        kubelet.number(),
        server.number()
    );
    Some(Reason::VersionSkew.because(msg).with_hint(
        "A kubelet may be up to three minor releases older, and never newer. Upgrade what is behind.",
    ))
}

fn mixed_api_servers(versions: &[Version]) -> Option<Note> {
    let other = versions.iter().find(|version| **version != versions[0])?;
    let msg =
        format!("the API servers run different releases, {} and {}", versions[0].number(), other.number());
    Some(Reason::VersionSkew.because(msg).with_hint("Run upgrade.yml to finish the upgrade."))
}

fn end_of_life(versions: &[Version], request: &Request<'_>) -> Option<Note> {
    let minor = versions.iter().map(|version| version.minor).min()?;
    let (listed, end) = END_OF_LIFE.iter().find(|(listed, _)| minor <= *listed)?;
    let when = if minor == *listed { "on" } else { "before" };
    (date(request.now).as_str() > *end).then(|| {
        Reason::EndOfLife
            .because(format!(
                "Kubernetes 1.{minor} reached its end of life {when} {end}, and gets no more security fixes"
            ))
            .with_hint("Run upgrade.yml, one minor release at a time.")
    })
}

fn budgets(view: &ControlPlaneInfo) -> impl Iterator<Item = Note> {
    view.blocking_budgets.iter().map(|budget| {
        let (why, hint) = match budget.is_rigid {
            true => ("even with all its pods healthy", "Add a replica or loosen the budget."),
            false => ("while some of its pods are not ready", "See why they are not."),
        };
        Reason::DrainBlocked
            .because(format!("the PodDisruptionBudget {} allows no eviction, {why}", budget.name))
            .with_hint(hint)
    })
}

fn etcd(view: &ControlPlaneInfo) -> Vec<(Severity, Note)> {
    const FREE_SPACE: &str = "Compact and defragment it, or raise --quota-backend-bytes.";
    let Some(health) = &view.etcd_health else { return Vec::new() };
    let mut found = Vec::new();
    for alarm in &health.alarms {
        let remedy = if alarm == "NOSPACE" { FREE_SPACE } else { "Replace the member that raised it." };
        let note =
            Reason::EtcdUnhealthy.because(format!("etcd has raised the alarm {alarm}, and takes no writes"));
        found.push((Severity::Error, note.with_hint(format!("{remedy} Then run `etcdctl alarm disarm`."))));
    }
    let percent = (100 * health.size).checked_div(health.quota).unwrap_or(0);
    if percent >= FULL_PERCENT && health.alarms.is_empty() {
        found.push((
            Severity::Warning,
            Reason::EtcdUnhealthy
                .because(format!("etcd's database is at {percent}% of its quota"))
                .with_hint(FREE_SPACE),
        ));
    }
    // The members of a stacked etcd are held against the inventory.
    if view.etcd == Some(EtcdLayout::External) && !health.unhealthy.is_empty() {
        let note = Reason::EtcdUnhealthy.because(format!(
            "these members of the external etcd do not answer: {}",
            listed(&health.unhealthy)
        ));
        found.push((Severity::Warning, note.with_hint("Bring them up.")));
    }
    found
}

fn returned(info: &NodeInfo) -> Option<Note> {
    let old = &info.control_plane.returned_members;
    (!old.is_empty()).then(|| {
        Reason::SplitCluster
            .because(format!("etcd members from before a recovery run again: {}", listed(old)))
            .with_hint(
                "Turn those hosts off. Or list them in the inventory, and take them out with remove.yml.",
            )
    })
}
