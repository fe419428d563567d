//! A failed call, as a playbook sees it.

use serde_json::{Map, Value, json};

#[derive(Debug, thiserror::Error)]
#[error("{msg}")]
pub struct Failure {
    /// A stable word that playbooks can test.
    pub reason: String,
    /// What was seen.
    pub msg: String,
    /// What to do about it.
    pub hint: String,
    /// Further result keys.
    pub details: Box<Map<String, Value>>,
}

impl Failure {
    pub fn new(reason: &str, msg: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reason: reason.to_owned(), msg: msg.into(), hint: hint.into(), details: Box::default() }
    }

    pub fn invalid_argument(msg: impl Into<String>) -> Self {
        let hint = "Correct the task. `ansible-doc` lists the module's options, and so does its --help.";
        Self::new("invalid_argument", msg, hint)
    }

    pub(crate) fn too_large(msg: String) -> Self {
        Self::new("too_large", msg, "Check that this is the intended input. Real ones are far smaller.")
    }

    /// Puts the name of the mapping at fault first, since nobody knows a host by its place in a list.
    pub(crate) fn in_entry(self, name: Option<&Value>) -> Self {
        let is_plain = |name: &&str| {
            name.len() <= 253 && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match name.and_then(Value::as_str).filter(is_plain) {
            Some(name) => Self { msg: format!("{name}: {}", self.msg), ..self },
            None => self,
        }
    }

    pub fn into_result(self) -> Value {
        let mut result = json!({"changed": false, "failed": true, "reason": self.reason, "msg": self.msg, "hint": self.hint});
        for (key, value) in *self.details {
            result[key] = value;
        }
        result
    }
}
