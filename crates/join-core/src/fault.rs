//! What went wrong: a note, and the result keys that go with it.

use std::fmt;
use std::ops::Deref;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::{Note, Reason};

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// It serialises as the keys of a failed result. No field may hold a secret.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{}", note.msg)]
pub struct Fault {
    #[serde(flatten)]
    pub note: Note,
    /// The HTTP status, if a server answered with a refusal or failed its health check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// With `not_ready`, the checks that the server lists as failing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_checks: Option<Vec<String>>,
    /// Further keys. They are only reported: what a decision needs is a field.
    #[serde(flatten)]
    details: Box<Map<String, Value>>,
}

impl Fault {
    pub fn new(reason: Reason, msg: impl Into<String>) -> Self {
        reason.because(msg).into()
    }

    pub fn invalid_argument(msg: impl Into<String>) -> Self {
        Self::new(Reason::InvalidArgument, msg)
    }

    pub fn invalid_token(msg: impl Into<String>) -> Self {
        Self::new(Reason::InvalidToken, msg)
    }

    pub fn not_ready(msg: impl Into<String>, failed_checks: Vec<String>) -> Self {
        Self { failed_checks: Some(failed_checks), ..Self::new(Reason::NotReady, msg) }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status: Some(status), ..self }
    }

    /// Whether the server still answered 429 when the time was up. It is busy, and not down.
    pub fn is_throttled(&self) -> bool {
        self.status == Some(429)
    }

    pub fn with_msg(self, msg: impl Into<String>) -> Self {
        Self { note: Note { msg: msg.into(), ..self.note }, ..self }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { note: self.note.with_hint(hint), ..self }
    }

    pub fn with_detail(self, key: &str, value: impl Serialize) -> Self {
        self.with_details(json!({key: value}))
    }

    /// Adds every key of a result.
    pub fn with_details(mut self, result: impl Serialize) -> Self {
        self.details.extend(json!(result).as_object().cloned().unwrap_or_default());
        self
    }

    /// Names the option, file or server that the message is about.
    pub fn about(self, subject: impl fmt::Display) -> Self {
        let msg = format!("{subject}: {self}");
        self.with_msg(msg)
    }
}

impl From<Note> for Fault {
    fn from(note: Note) -> Self {
        Self { note, status: None, failed_checks: None, details: Box::default() }
    }
}

impl Deref for Fault {
    type Target = Note;

    fn deref(&self) -> &Note {
        &self.note
    }
}
