//! What went wrong, in a form that serves both playbooks and people.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Note, Reason};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// No field may hold a secret.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{msg}")]
pub struct Fault {
    pub reason: Reason,
    pub msg: String,
    pub hint: String,
    /// Result keys that accompany the reason, such as `failed_checks`.
    pub details: Box<Map<String, Value>>,
}

impl Fault {
    pub fn new(reason: Reason, msg: impl Into<String>) -> Self {
        let Note { reason, msg, hint } = reason.because(msg);
        Self { reason, msg, hint, details: Box::default() }
    }

    pub fn invalid_argument(msg: impl Into<String>) -> Self {
        Self::new(Reason::InvalidArgument, msg)
    }

    pub fn invalid_token(msg: impl Into<String>) -> Self {
        Self::new(Reason::InvalidToken, msg)
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub fn with_detail(mut self, key: &str, value: impl Serialize) -> Self {
        self.details.insert(key.to_owned(), json!(value));
        self
    }

    /// Names the option, file or server that the message is about.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        Self { msg: format!("{subject}: {}", self.msg), ..self }
    }
}
