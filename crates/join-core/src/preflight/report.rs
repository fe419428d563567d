//! What a run would do with every host of an inventory, and what stands in its way.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::results::{PlanResult, Planned, TaskResult};
use super::{Severity, Topic, layout, table};
use crate::discovery::{self, Candidate, Source};
use crate::distro::{Profile, Role};
use crate::endpoint::distinct;
use crate::inventory::{Inventory, InventoryHost};
use crate::kubeadm::configuration::founding_endpoint;
use crate::plan::schedule::Stage;
use crate::plan::{Action, Condition, Notice, twins};
use crate::values::{first_few, listed};
use crate::{Endpoint, Fault, Note, Reason, Result};

/// One host, with the results of the tasks that ran for it.
pub struct Subject {
    pub role: Role,
    pub host: InventoryHost,
    /// The cluster's variables as this host sees them, without the control planes.
    pub inventory: Inventory,
    pub discovery: TaskResult,
    pub preflight: TaskResult,
    pub vacancy: TaskResult,
    /// The failure of one of the checks that a run makes before it changes a host.
    pub refusal: TaskResult,
    pub ports: Vec<TaskResult>,
}

impl Subject {
    pub(super) fn name(&self) -> &str {
        self.host.name.as_deref().unwrap_or_default()
    }

    /// The result that chose its server.
    fn probe(&self) -> Option<&TaskResult> {
        [&self.discovery, &self.preflight].into_iter().find(|result| result.has_probed())
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Report {
    /// Whether no finding is an error.
    pub ok: bool,
    /// Whether the report rests on the inventory alone.
    pub offline: bool,
    /// The verdict, in one sentence.
    pub summary: String,
    /// The release that the cluster runs, or that a new one gets, if that is known.
    pub kubernetes_version: Option<String>,
    /// The endpoint that the cluster uses, or that a new one gets, if that is known.
    pub endpoint: Option<Endpoint>,
    /// How a running cluster is.
    pub condition: Option<Condition>,
    /// The rows of the table, in the inventory's order.
    pub hosts: Vec<Row>,
    /// The stages of a run, as `kube_cluster_plan` gives them.
    pub stages: Vec<Stage>,
    /// The findings, gravest first. One that several hosts share is listed once.
    pub findings: Vec<Entry>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Row {
    /// Its inventory name.
    pub host: String,
    /// `worker` or `control_plane`.
    pub role: Role,
    /// Its state, if it was asked.
    pub state: Option<String>,
    /// What a run would do. Offline, what it would do with blank hosts.
    pub action: Action,
    /// The `host:port` that it would join through.
    pub address: Option<String>,
    /// Why that address, or why none.
    pub why: String,
    /// The days until the first of its certificates expires, the kubelet's aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days_left: Option<i64>,
    /// The same for its kubelet's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubelet_days_left: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Entry {
    /// `error`, `warning` or `info`.
    pub severity: Severity,
    #[serde(flatten)]
    pub note: Note,
    /// The hosts that it concerns. Empty if it concerns the cluster.
    pub hosts: Vec<String>,
}

impl Report {
    /// With no plan, the report is made offline.
    pub fn new(
        subjects: &[Subject],
        plan: Option<&PlanResult>,
        profile: &Profile,
        prefer: Source,
        notes: Vec<Notice>,
    ) -> Result<Self> {
        let control_planes = subjects.iter().filter(|subject| subject.role == Role::ControlPlane);
        let first = control_planes.clone().next().ok_or_else(|| {
            Fault::invalid_argument("option `hosts` has no control plane")
                .with_hint("Put at least one host in the group kube_control_plane.")
        })?;
        let control_planes = control_planes.map(|subject| subject.host.clone()).collect();
        let inventory = Inventory { control_planes, ..first.inventory.clone() };
        let mut findings = Findings::default();
        for (flaw, names) in layout::flaws(subjects, &inventory) {
            let is_left_out = |name: &&str| {
                plan.is_none_or(|plan| {
                    plan.hosts.get(*name).is_some_and(|planned| planned.action == Action::Skip)
                })
            };
            if flaw.reason == Reason::NoAddress && names.iter().all(is_left_out) {
                let note = Reason::NotChecked
                    .because("the inventory gives this control plane no address")
                    .with_hint("A run asks the host, and takes the address of its default route.");
                findings.add(&names, Severity::Info, note);
            } else {
                findings.add(&names, Severity::Error, flaw);
            }
        }
        let layout_is_flawed = !findings.entries.is_empty();
        // A plan has judged them already.
        let addressed = subjects.iter().filter(|_| plan.is_none());
        for twins in
            twins::find(addressed.map(|subject| (subject.name(), subject.role, &subject.host)), &inventory)
        {
            let severity = if twins.misleads_joins { Severity::Error } else { Severity::Warning };
            findings.add(&twins.names, severity, twins.note);
        }
        let joins = plan.is_none_or(|plan| plan.mode.joins_or_repairs());
        let review = Review {
            founder: inventory.ordered_control_planes()?[0].name.as_deref(),
            control_planes: &inventory.control_planes,
            layout_is_flawed,
            is_new_cluster: plan
                .is_some_and(|plan| plan.hosts.values().any(|planned| planned.action.founds())),
            is_offline: plan.is_none(),
            joins,
            profile,
            prefer,
        };
        let mut hosts = Vec::new();
        for subject in subjects {
            let unplanned = || Fault::invalid_argument(format!("option `plan` lacks {}", subject.name()));
            let planned =
                plan.map(|plan| plan.hosts.get(subject.name()).ok_or_else(unplanned)).transpose()?;
            let (row, mut notes) = review.host(subject, planned);
            // With no leader, a run fails on the members too.
            let leaderless =
                plan.and_then(|plan| plan.leaderless.as_ref()).filter(|_| row.action == Action::Keep);
            notes.extend(leaderless.map(|note| (Severity::Error, note.clone())));
            hosts.push(row);
            notes.into_iter().for_each(|(severity, note)| findings.add(&[subject.name()], severity, note));
        }
        for trouble in plan.into_iter().flat_map(PlanResult::warnings) {
            findings.add::<&str>(&[], Severity::Warning, trouble.clone());
        }
        for notice in plan.iter().flat_map(|plan| &plan.notes).chain(&notes) {
            findings.add(&notice.hosts, Severity::Warning, notice.note.clone());
        }
        if let Some(refusal) = plan.and_then(|plan| plan.refusal.clone()) {
            findings.add::<&str>(&[], Severity::Error, refusal);
        }
        let stops_a_run = findings.entries.iter().any(|entry| entry.severity == Severity::Error);
        let failing = failing_hosts(&findings.entries);
        for entry in plan.iter().flat_map(|plan| &plan.findings) {
            findings.add(&entry.hosts, entry.severity, entry.note.clone());
        }
        let mut findings = findings.entries;
        findings.iter_mut().for_each(|entry| entry.hosts = distinct(std::mem::take(&mut entry.hosts)));
        findings.sort_by_cached_key(|entry| (entry.severity, entry.note.reason.to_string()));
        let ok = findings.iter().all(|entry| entry.severity != Severity::Error);
        let verdict = match failing {
            0 if stops_a_run => "A run would be refused.".to_owned(),
            0 if !ok => "The cluster needs repair.".to_owned(),
            0 if plan.is_none() => "The inventory is sound. No host was asked.".to_owned(),
            0 if joins => "No join would fail.".to_owned(),
            0 => "Nothing stands in the way of a run.".to_owned(),
            count => format!("A run would fail on {}.", counted(count, "host")),
        };
        let summary = summary(hosts.len(), &findings, &verdict);
        let kubernetes_version = plan.and_then(|plan| plan.kubernetes_version.clone());
        let endpoint = match plan {
            Some(plan) if !review.is_new_cluster => plan.endpoint.clone(),
            _ => founding_endpoint(&inventory).ok(),
        };
        let stages = plan.map(|plan| plan.stages.clone()).unwrap_or_default();
        Ok(Self {
            ok,
            offline: plan.is_none(),
            summary,
            kubernetes_version,
            endpoint,
            condition: plan.and_then(|plan| plan.condition.clone()),
            hosts,
            stages,
            findings,
        })
    }

    /// The table, the findings and the verdict.
    pub fn lines(&self) -> Vec<String> {
        let version = self.kubernetes_version.iter().map(|version| format!("Kubernetes {version}"));
        let heading =
            listed(version.chain(self.endpoint.iter().map(|endpoint| format!("endpoint {endpoint}"))));
        let mut lines =
            if heading.is_empty() { Vec::new() } else { vec![format!("Cluster: {heading}"), String::new()] };
        if let Some(condition) = &self.condition {
            lines.splice(lines.len().min(1)..lines.len().min(1), condition.lines());
        }
        lines.extend(table::render(&self.hosts, &self.findings, self.offline));
        if !self.stages.is_empty() {
            lines.extend([String::new(), "A run has these stages:".to_owned()]);
            let line = |(stage, number): (&Stage, u32)| {
                let gap = if stage.hosts.is_empty() { "" } else { ": " };
                format!("{number}. {}{gap}{}", stage.title, first_few(&stage.hosts))
            };
            lines.extend(self.stages.iter().zip(1..).map(line));
        }
        lines.extend([String::new(), self.summary.clone()]);
        lines
    }
}

struct Review<'a> {
    /// Who would found a cluster on blank hosts.
    founder: Option<&'a str>,
    control_planes: &'a [InventoryHost],
    layout_is_flawed: bool,
    is_new_cluster: bool,
    is_offline: bool,
    /// Whether the run is one that is about joins.
    joins: bool,
    profile: &'a Profile,
    prefer: Source,
}

impl Review<'_> {
    fn host(&self, subject: &Subject, planned: Option<&Planned>) -> (Row, Vec<(Severity, Note)>) {
        let founds = planned.map_or(self.founder == Some(subject.name()), |planned| planned.action.founds());
        let mut notes = Vec::new();
        let (address, why) = match planned {
            _ if founds => (None, "it founds the cluster".to_owned()),
            Some(planned) if matches!(planned.action, Action::Skip | Action::Renew) => {
                (None, planned.note.msg.clone())
            }
            Some(planned) if planned.action == Action::Refuse => {
                notes.push((Severity::Error, planned.note.clone()));
                (None, format!("see {} below", planned.note.reason))
            }
            Some(planned) if !self.joins => (None, planned.note.msg.clone()),
            _ => self.way_in(subject, &mut notes),
        };
        notes.extend(
            [&subject.refusal, &subject.discovery, &subject.preflight, &subject.vacancy]
                .into_iter()
                .flat_map(TaskResult::notes),
        );
        // A host that is cut off has every port closed, which says nothing more.
        if notes.iter().all(|(severity, _)| *severity != Severity::Error) {
            let closed = subject.ports.iter().flat_map(TaskResult::closed_ports);
            notes.extend(closed.map(|note| (Severity::Warning, note)));
        }
        match planned {
            _ if !self.joins => {}
            // A member has no join ahead of it that could fail.
            Some(planned) if planned.action == Action::Keep => {
                notes.iter_mut().for_each(|(severity, _)| *severity = Severity::Warning.max(*severity));
            }
            Some(planned) if self.is_new_cluster && planned.action.is_new() && !founds => {
                let note = Reason::NotChecked.because("the join was not tried, since no cluster runs yet");
                notes.push((Severity::Info, note.with_hint("A run checks it just before the join.")));
            }
            _ => notes.extend(not_checked(subject)),
        }
        let if_blank = if founds { Action::Init } else { Action::Join };
        let row = Row {
            host: subject.name().to_owned(),
            role: subject.role,
            state: planned.and_then(|planned| planned.state.clone()),
            action: planned.map_or(if_blank, |planned| planned.action),
            address: address.map(|server| server.authority()),
            why,
            days_left: planned.and_then(|planned| planned.days_left),
            kubelet_days_left: planned.and_then(|planned| planned.kubelet_days_left),
        };
        (row, notes)
    }

    /// The server that a probe chose, or else the one that the inventory gives, and why.
    fn way_in(&self, subject: &Subject, notes: &mut Vec<(Severity, Note)>) -> (Option<Endpoint>, String) {
        let inventory = Inventory {
            control_planes: self.control_planes.to_vec(),
            node: subject.host.name.clone(),
            ..subject.inventory.clone()
        };
        let chosen = discovery::candidates(&inventory, self.prefer).and_then(|mut candidates| {
            for server in candidates.iter_mut().filter_map(|candidate| candidate.endpoint.as_mut()) {
                *server = self.profile.join_endpoint(subject.role, server);
            }
            Ok(match subject.probe() {
                None => (Some(candidates[0].unprobed()?.clone()), candidates[0].description.clone()),
                Some(probe) if probe.url.is_none() => (None, "no address is usable".to_owned()),
                Some(probe) => (probe.url.clone(), probed(subject, probe, &candidates, notes)),
            })
        });
        chosen.unwrap_or_else(|fault| {
            // The control plane's own finding says it once, and not again for every host.
            if !(self.layout_is_flawed && fault.reason == Reason::NoAddress) {
                notes.push((Severity::Error, fault.note));
            }
            let why = if self.is_offline {
                "the inventory names no usable address"
            } else {
                "no address is usable"
            };
            (None, why.to_owned())
        })
    }
}

/// Describes the candidate that a probe chose, and warns of those that it passed over.
fn probed(
    subject: &Subject,
    probe: &TaskResult,
    candidates: &[Candidate],
    notes: &mut Vec<(Severity, Note)>,
) -> String {
    let at = |url| candidates.iter().find(|candidate| candidate.endpoint.as_ref() == Some(url));
    let described =
        |url| at(url).map_or("an address that the cluster names", |candidate| &candidate.description);
    let mut fallback = "";
    for report in &probe.candidates {
        let (Some(reason), Some(msg)) = (report.reason, &report.msg) else { break };
        // Nothing listens on a control plane before it has joined.
        if at(&report.url).is_none_or(|candidate| candidate.control_plane != subject.host.name) {
            let msg =
                format!("{}, {}, is passed over: {msg}", report.url.authority(), described(&report.url));
            notes.push((Severity::Warning, reason.because(msg)));
            fallback = ", as a fallback";
        }
    }
    probe.url.iter().flat_map(|url| [described(url), fallback]).collect()
}

/// One note for all, since `join_preflight`'s own would ask for options that no operator sets here.
fn not_checked(subject: &Subject) -> Option<(Severity, Note)> {
    let is_open = |topic: &Topic| match topic {
        Topic::NodeName => !subject.vacancy.answers_for_node_name(),
        // The plan has judged the one, and a run makes the other with the token.
        Topic::ControlPlaneEndpoint | Topic::CertificateKey => false,
        _ => true,
    };
    let open = listed(subject.preflight.not_checked().filter(is_open));
    let note = Reason::NotChecked
        .because(format!("not checked: {open}"))
        .with_hint("This check has no token. A run has one, and checks again just before the join.");
    (!open.is_empty()).then_some((Severity::Info, note))
}

#[derive(Default)]
struct Findings {
    entries: Vec<Entry>,
    places: HashMap<(Severity, Note), usize>,
}

impl Findings {
    fn add<Name: ToString>(&mut self, hosts: &[Name], severity: Severity, note: Note) {
        let place = *self.places.entry((severity, note.clone())).or_insert_with(|| {
            self.entries.push(Entry { severity, note, hosts: Vec::new() });
            self.entries.len() - 1
        });
        self.entries[place].hosts.extend(hosts.iter().map(Name::to_string));
    }
}

fn failing_hosts(findings: &[Entry]) -> usize {
    let errors = findings.iter().filter(|entry| entry.severity == Severity::Error);
    errors.flat_map(|entry| &entry.hosts).collect::<HashSet<_>>().len()
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn summary(hosts: usize, findings: &[Entry], verdict: &str) -> String {
    let with = |severity| findings.iter().filter(move |entry| entry.severity == severity);
    let (errors, warnings) = (with(Severity::Error).count(), with(Severity::Warning).count());
    format!(
        "{}, {}, {}. {verdict}",
        counted(hosts, "host"),
        counted(errors, "error"),
        counted(warnings, "warning")
    )
}
