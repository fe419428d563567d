//! What the report reads of other modules' results, as Ansible hands them back.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::report::Entry;
use super::{Severity, Topic};
use crate::plan::schedule::{RunMode, Stage};
use crate::plan::{Action, Condition, Notice};
use crate::selection::CandidateReport;
use crate::{Endpoint, Note, Reason};

/// A result of `kube_cluster_plan`.
#[derive(Debug, Deserialize)]
pub struct PlanResult {
    pub(super) hosts: HashMap<String, Planned>,
    #[serde(default)]
    etcd_troubles: Vec<Note>,
    pub(super) leaderless: Option<Note>,
    pub(super) refusal: Option<Note>,
    pub(super) condition: Option<Condition>,
    #[serde(default)]
    pub(super) findings: Vec<Entry>,
    #[serde(default)]
    pub(super) mode: RunMode,
    #[serde(default)]
    pub(super) notes: Vec<Notice>,
    pub(super) kubernetes_version: Option<String>,
    pub(super) endpoint: Option<Endpoint>,
    #[serde(default)]
    pub(super) stages: Vec<Stage>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Planned {
    pub state: Option<String>,
    pub action: Action,
    pub days_left: Option<i64>,
    pub kubelet_days_left: Option<i64>,
    #[serde(flatten)]
    pub note: Note,
}

impl PlanResult {
    /// The troubles of etcd for which no host is refused.
    pub(super) fn warnings(&self) -> impl Iterator<Item = &Note> {
        let is_news = |trouble: &&Note| self.hosts.values().all(|planned| planned.note != **trouble);
        self.etcd_troubles.iter().filter(is_news)
    }
}

/// A result of any module. It may have failed, been skipped, or never reached its host.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TaskResult {
    /// Only a failure has one. `failed` cannot tell, since `failed_when` overwrites it.
    reason: Option<Value>,
    msg: String,
    hint: String,
    unreachable: bool,
    /// The server that was chosen.
    #[serde(alias = "server")]
    pub(super) url: Option<Endpoint>,
    pub(super) candidates: Vec<CandidateReport>,
    findings: Vec<Found>,
    /// Only `kube_port_check` has them.
    closed: Vec<Closed>,
    /// Only `wait_node` has it.
    registered: Option<bool>,
}

#[derive(Debug, Deserialize)]
struct Found {
    check: Topic,
    severity: Severity,
    #[serde(flatten)]
    note: Note,
}

#[derive(Debug, Deserialize)]
struct Closed {
    msg: String,
    hint: String,
}

impl TaskResult {
    pub(super) fn has_probed(&self) -> bool {
        self.url.is_some() || !self.notes().is_empty()
    }

    /// The checks that `join_preflight` could not make.
    pub(super) fn not_checked(&self) -> impl Iterator<Item = Topic> {
        self.findings.iter().filter(|found| found.severity == Severity::Info).map(|found| found.check)
    }

    pub(super) fn answers_for_node_name(&self) -> bool {
        self.registered.is_some() || self.reason == Some(json!(Reason::NameTaken))
    }

    /// The closed ports that stop no join.
    pub(super) fn closed_ports(&self) -> impl Iterator<Item = Note> {
        self.closed.iter().map(|Closed { msg, hint }| Reason::PortClosed.because(msg).with_hint(hint))
    }

    /// Its errors and warnings.
    pub(super) fn notes(&self) -> Vec<(Severity, Note)> {
        let (reason, hint) = match &self.reason {
            _ if !self.findings.is_empty() => {
                let found = self.findings.iter().filter(|found| found.severity != Severity::Info);
                return found.map(|found| (found.severity, found.note.clone())).collect();
            }
            _ if self.unreachable => (Reason::Unreachable, "Check SSH and become for it."),
            // Another collection's module may have reasons of its own.
            Some(word) => (Reason::deserialize(word).unwrap_or(Reason::HostError), self.hint.as_str()),
            None if self.msg.is_empty() => return Vec::new(),
            // Ansible's own failures, such as an undefined variable, have nothing but a message.
            None => (Reason::HostError, "Run the check again with -v, which shows the task that failed."),
        };
        vec![(Severity::Error, reason.because(&self.msg).with_hint(hint))]
    }
}
