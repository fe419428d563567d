//! What a running module reports besides its own result keys.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Arguments, Module};

/// One change, for diff mode. It must hold no secret.
#[derive(Clone, Serialize)]
pub struct Diff {
    before_header: String,
    after_header: String,
    before: String,
    after: String,
}

impl Diff {
    pub fn new(subject: impl ToString, before: &str, after: &str) -> Self {
        let lines = |text: &str| text.lines().flat_map(|line| [line, "\n"]).collect();
        let subject = subject.to_string();
        Self {
            before_header: subject.clone(),
            after_header: subject,
            before: lines(before),
            after: lines(after),
        }
    }
}

pub struct Task {
    check_mode: bool,
    diff_mode: bool,
    changes: Vec<Diff>,
    warnings: Vec<String>,
    returns_secret: bool,
}

impl Task {
    pub(crate) fn new(check_mode: bool, diff_mode: bool) -> Self {
        Self { check_mode, diff_mode, changes: Vec::new(), warnings: Vec::new(), returns_secret: false }
    }

    /// Every write goes through here, so `changed`, the diff and check mode cannot disagree.
    /// Returns `None` in check mode, where `apply` does not run.
    pub fn change<T, E>(&mut self, diff: Diff, apply: impl FnOnce() -> Result<T, E>) -> Result<Option<T>, E> {
        let applied = if self.check_mode { None } else { Some(apply()?) };
        self.changes.push(diff);
        Ok(applied)
    }

    /// Runs another module as a part of this one.
    pub fn call<M: Module>(&mut self, options: Value) -> anyhow::Result<M::Output> {
        crate::module::call::<M>(Arguments::of(options)?, self)
    }

    /// A task in check mode, whose changes and warnings are its own.
    pub fn rehearsal() -> Self {
        Self::new(true, false)
    }

    pub fn is_check_mode(&self) -> bool {
        self.check_mode
    }

    /// How many have been made so far, or in check mode withheld.
    pub fn changes(&self) -> usize {
        self.changes.len()
    }

    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Asks the action plugin to keep a successful result out of Ansible's output.
    pub fn returns_secret(&mut self) {
        self.returns_secret = true;
    }

    /// Adds the common keys to a result. A failure also owns up to the changes made before it, and
    /// may itself say that it came after the change.
    pub(crate) fn complete(self, mut result: Value) -> Value {
        result["changed"] = json!(!self.changes.is_empty() || result["changed"] == true);
        if self.returns_secret && result["failed"] != true {
            result["contains_secret"] = json!(true);
        }
        if !self.warnings.is_empty() {
            result["warnings"] = json!(self.warnings);
        }
        if self.diff_mode && !self.changes.is_empty() {
            result["diff"] = json!(self.changes);
        }
        result
    }
}
