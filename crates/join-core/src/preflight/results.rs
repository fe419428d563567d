//! What the report reads of other modules' results, as Ansible hands them back.

use std::collections::HashMap;

use serde::Deserialize;

use super::Severity;
use crate::Endpoint;
use crate::plan::Action;
use crate::selection::CandidateReport;

/// A result of `kube_cluster_plan`.
#[derive(Debug, Deserialize)]
pub struct PlanResult {
    pub(super) hosts: HashMap<String, Planned>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Planned {
    pub state: Option<String>,
    pub action: Action,
    pub reason: String,
    pub msg: String,
    pub hint: String,
}

impl Planned {
    pub fn is(&self, actions: &[Action]) -> bool {
        actions.contains(&self.action)
    }
}

/// A result of any module. It may have failed, been skipped, or never reached its host.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TaskResult {
    /// Only a failure has one. `failed` cannot tell, since `failed_when` overwrites it.
    reason: Option<String>,
    msg: String,
    hint: String,
    unreachable: bool,
    pub(super) url: Option<Endpoint>,
    pub(super) candidates: Vec<CandidateReport>,
    findings: Vec<Remark>,
}

/// A finding from any source. Its reason may be a module's, the plan's or the action plugin's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
pub(super) struct Remark {
    pub severity: Severity,
    pub reason: String,
    pub msg: String,
    pub hint: String,
}

impl TaskResult {
    pub(super) fn remarks(&self) -> Vec<Remark> {
        let (reason, hint) = match &self.reason {
            _ if !self.findings.is_empty() => return self.findings.clone(),
            _ if self.unreachable => ("unreachable", "Check SSH and become for it."),
            Some(reason) => (reason.as_str(), self.hint.as_str()),
            None if self.msg.is_empty() => return Vec::new(),
            // Ansible's own failures, such as an undefined variable, have nothing but a message.
            None => ("host_error", "Run the check again with -v, which shows the task that failed."),
        };
        vec![Remark {
            severity: Severity::Error,
            reason: reason.into(),
            msg: self.msg.clone(),
            hint: hint.into(),
        }]
    }
}
