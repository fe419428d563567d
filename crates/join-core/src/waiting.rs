//! When a wait for several targets is over.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Fault, Reason, Result};

/// A wrong certificate seldom heals, but a VIP that is moving can show one for a moment.
const WRONG_CERTIFICATE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Require {
    #[default]
    All,
    Any,
}

/// The history of one target. Times count from the start of the wait.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub last: Option<Result<u16>>,
    pub attempts: u32,
    streak: u32,
    same_since: Duration,
    last_at: Duration,
}

impl Progress {
    pub fn record(&mut self, outcome: Result<u16>, at: Duration) {
        let reason = |outcome: &Result<u16>| outcome.as_ref().err().map(|fault| fault.reason);
        if self.last.as_ref().map(reason) != Some(reason(&outcome)) {
            self.same_since = at;
        }
        self.streak = if outcome.is_ok() { self.streak + 1 } else { 0 };
        self.attempts += 1;
        self.last_at = at;
        self.last = Some(outcome);
    }

    /// Why it has not yet passed `successes` times in a row.
    pub fn shortfall(&self, successes: u32) -> Option<Fault> {
        match &self.last {
            _ if self.streak >= successes => None,
            Some(Err(fault)) => Some(fault.clone()),
            Some(Ok(_)) => {
                let msg = format!("passed only {} of {successes} times in a row", self.streak);
                Some(Fault::not_ready(msg, Vec::new()))
            }
            None => Some(Fault::new(Reason::Timeout, "no answer")),
        }
    }

    pub fn is_hopeless(&self) -> bool {
        matches!(&self.last, Some(Err(fault)) if matches!(fault.reason, Reason::WrongCa | Reason::WrongName))
            && self.last_at - self.same_since >= WRONG_CERTIFICATE_LIMIT
    }
}

impl Require {
    pub fn is_met(self, targets: &[Progress], successes: u32) -> bool {
        let passed = |target: &Progress| target.streak >= successes;
        match self {
            Self::All => targets.iter().all(passed),
            Self::Any => targets.iter().any(passed),
        }
    }

    pub fn is_hopeless(self, targets: &[Progress]) -> bool {
        match self {
            Self::All => targets.iter().any(Progress::is_hopeless),
            Self::Any => targets.iter().all(Progress::is_hopeless),
        }
    }
}
