//! The choice among candidates that were tried at once: the first in order that is usable.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::endpoint::distinct;
use crate::{Endpoint, Fault, Reason, Result};

/// How long a silent candidate may hold up a later, usable one. It outlasts one lost packet and
/// leaves room within the 3 s that users are promised.
pub const PATIENCE: Duration = Duration::from_millis(2500);
pub const MAX_CANDIDATES: usize = 100;

/// When an address that a token or a kubeconfig holds is replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    IfUnreachable,
    Always,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CandidateReport {
    /// Its URL.
    pub url: Endpoint,
    /// Whether it can be used. Absent if it was not tried, or not waited for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usable: Option<bool>,
    /// Why it cannot be used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// What was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub msg: Option<String>,
    /// With `not_ready`, the server's failing checks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_checks: Option<Vec<String>>,
}

impl CandidateReport {
    pub fn untried(url: Endpoint) -> Self {
        Self { url, usable: None, reason: None, msg: None, failed_checks: None }
    }

    /// A server that asks for patience is neither ready nor down, so no plan rests on it or gives it up.
    pub fn surveyed(url: Endpoint, outcome: &Result<u16>) -> Self {
        let report = Self::of(url, Some(outcome));
        Self { usable: report.usable.filter(|_| !outcome.as_ref().is_err_and(Fault::is_throttled)), ..report }
    }

    pub fn of<T>(url: Endpoint, outcome: Option<&Result<T>>) -> Self {
        let fault = outcome.and_then(|outcome| outcome.as_ref().err());
        Self {
            url,
            usable: outcome.map(Result::is_ok),
            reason: fault.map(|fault| fault.reason),
            msg: fault.map(|fault| fault.msg.clone()),
            failed_checks: fault.and_then(|fault| fault.failed_checks.clone()),
        }
    }
}

/// The outcome of each candidate so far. `None` is one that has not answered.
pub struct Trials<T> {
    pub servers: Vec<Endpoint>,
    pub outcomes: Vec<Option<Result<T>>>,
}

impl<T> Trials<T> {
    pub fn new(servers: Vec<Endpoint>) -> Result<Self> {
        if servers.len() > MAX_CANDIDATES {
            return Err(Fault::new(
                Reason::TooLarge,
                format!("there are more than {MAX_CANDIDATES} servers to try"),
            ));
        }
        Ok(Self { outcomes: servers.iter().map(|_| None).collect(), servers })
    }

    pub fn first_usable(&self) -> Option<usize> {
        self.outcomes.iter().position(|outcome| matches!(outcome, Some(Ok(_))))
    }

    /// The candidates that could still change the choice.
    pub fn awaited(&self) -> Vec<usize> {
        (0..self.first_usable().unwrap_or(self.outcomes.len()))
            .filter(|index| self.outcomes[*index].is_none())
            .collect()
    }

    pub fn outcome(&self, server: &Endpoint) -> Option<&Result<T>> {
        self.outcomes[self.servers.iter().position(|known| known == server)?].as_ref()
    }

    pub fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.outcomes.iter().flatten().filter_map(|outcome| outcome.as_ref().err())
    }

    pub fn reports(&self) -> Vec<CandidateReport> {
        let pairs = self.servers.iter().zip(&self.outcomes);
        pairs.map(|(server, outcome)| CandidateReport::of(server.clone(), outcome.as_ref())).collect()
    }

    /// The chosen server and what it answered, or `no_server` with every candidate's own error.
    pub fn winner(&self) -> Result<(&Endpoint, &T)> {
        let mut errors = Vec::new();
        for (server, outcome) in self.servers.iter().zip(&self.outcomes) {
            match outcome {
                Some(Ok(answer)) => return Ok((server, answer)),
                Some(Err(fault)) => errors.push(format!("{server}: {} ({})", fault.reason, fault.msg)),
                None => {}
            }
        }
        let fault = Fault::new(Reason::NoServer, format!("no server is usable: {}", errors.join("; ")));
        // A hint that says more than its reason does would otherwise be lost.
        let particular =
            self.faults().filter(|own| own.hint != own.reason.usual_hint()).map(|own| own.hint.clone());
        let hint = distinct([fault.hint.clone()].into_iter().chain(particular)).join(" ");
        Err(fault.with_hint(hint).with_detail("candidates", self.reports()))
    }
}
