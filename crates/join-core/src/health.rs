//! What an HTTP answer says about the server that gave it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::values::listed;
use crate::{Fault, Reason, Result};

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub body: String,
    /// The `Date` header.
    pub date: Option<String>,
}

impl Answer {
    /// The body as JSON, or null.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// The body of a successful answer from the Kubernetes or etcd API.
    pub fn success(&self) -> Result<Value> {
        let body = self.json();
        // A server that is not verified yet must not fill the log, or write to the terminal.
        let tame = |text: &str| text.chars().take(1000).collect::<String>().replace(char::is_control, " ");
        let explanation =
            body["message"].as_str().map(|text| format!(": {}", tame(text))).unwrap_or_default();
        match self.status {
            200..=299 if body.is_object() => Ok(body),
            200..=299 => Err(Fault::new(Reason::ApiError, "the answer is not the API's JSON")),
            401 | 403 => Err(Fault::new(Reason::Unauthorized, format!("HTTP {}{explanation}", self.status))
                .with_status(self.status)),
            status => {
                let fault = Fault::new(Reason::ApiError, format!("HTTP {status}{explanation}"));
                Err(if status == 429 { fault.with_status(status) } else { fault })
            }
        }
    }

    /// Whether the API itself says that the object does not exist. A proxy's 404 page does not.
    pub fn is_not_found(&self) -> bool {
        self.status == 404 && self.json()["reason"] == "NotFound"
    }

    /// Whether it is a refusal in the words of the Kubernetes API.
    pub fn is_from_api_server(&self) -> bool {
        self.json()["kind"] == "Status"
    }

    fn failed_checks(&self) -> Vec<String> {
        let is_name = |name: &&str| name.len() <= 100 && name.bytes().all(|byte| byte.is_ascii_graphic());
        let names = self.body.lines().filter_map(|line| line.trim().strip_prefix("[-]")?.split(' ').next());
        names.filter(is_name).take(64).map(str::to_owned).collect()
    }
}

/// How long to wait before a request is made again, if the answer's `Retry-After` asks for that.
/// A health check that fails with 5xx has its answer, whatever the header says.
pub fn retry_delay(path: &str, status: u16, retry_after: Option<&str>) -> Option<Duration> {
    let is_deferred = status == 429 || status >= 500 && path.starts_with("/api");
    // A date there would depend on two clocks.
    let seconds = retry_after.filter(|_| is_deferred)?.trim().parse().unwrap_or(1);
    Some(Duration::from_secs(seconds).max(Duration::from_millis(100)))
}

/// The states that a wait can ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    #[default]
    Ready,
    Live,
    Reachable,
}

/// A path to ask, and the answers that pass.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub path: &'static str,
    passes: fn(u16) -> bool,
    shuns_api_server: bool,
}

impl Check {
    pub const READY: Self = Self::ok_at("/readyz");
    /// For a probe with no credential: where anonymous access is off, a refusal is the best sign to be had.
    pub const READY_OR_GUARDED: Self = Self::new("/readyz", |status| matches!(status, 200 | 401 | 403));

    pub const fn new(path: &'static str, passes: fn(u16) -> bool) -> Self {
        Self { path, passes, shuns_api_server: false }
    }

    /// For a service that refuses a caller with the same status as an API server does.
    pub const fn unless_api_server(self) -> Self {
        Self { shuns_api_server: true, ..self }
    }

    pub const fn ok_at(path: &'static str) -> Self {
        Self::new(path, |status| status == 200)
    }

    pub fn for_state(state: State) -> Self {
        match state {
            State::Ready => Self::READY,
            State::Live => Self::ok_at("/livez"),
            State::Reachable => Self::new("/readyz", |_| true),
        }
    }

    /// The status, if the answer passes.
    pub fn judge(self, answer: &Answer) -> Result<u16> {
        if self.shuns_api_server && answer.is_from_api_server() {
            return Err(Fault::new(Reason::WrongPort, "an API server answers on that port"));
        }
        if (self.passes)(answer.status) {
            return Ok(answer.status);
        }
        let seen = format!("{} answered {}", self.path, answer.status);
        let failed = answer.failed_checks();
        let fault = match answer.status {
            401 | 403 => Fault::new(
                Reason::Unauthorized,
                format!("{seen}, which shows that it is up but not that it is ready"),
            ),
            _ if failed.is_empty() => Fault::not_ready(seen, failed),
            _ => Fault::not_ready(format!("{seen}; failing checks: {}", listed(&failed)), failed),
        };
        Err(fault.with_status(answer.status))
    }
}

/// Whether a fault from [`Check::READY_OR_GUARDED`] still shows an API server behind the address.
/// A balancer's own error page lists no checks.
pub fn shows_api_server(fault: &Fault) -> bool {
    fault.failed_checks.as_ref().is_some_and(|checks| !checks.is_empty())
        || fault.reason == Reason::Unauthorized
        || fault.is_throttled()
}
