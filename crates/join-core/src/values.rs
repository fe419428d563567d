//! Small option types that validate themselves.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use crate::kubeadm::bootstrap_token::BootstrapToken;
use crate::{Fault, Result};

/// Makes a type with `FromStr` an option that is given as text.
macro_rules! text_option {
    ($type:ty) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }
    };
}
pub(crate) use text_option;

/// Text that debug output hides and that cannot be serialised by accident.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "String")]
#[schemars(extend("writeOnly" = true))]
pub struct Secret(#[schemars(with = "String")] SecretString);

impl Secret {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text.into())
    }
}

/// A path that is safe to quote in messages: a file's content passed in its place is refused.
#[derive(Clone, Debug)]
pub struct FilePath(PathBuf);

impl std::str::FromStr for FilePath {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let looks_like_content = text.contains(char::is_control)
            || text.len() > 1024
            || text.starts_with('{')
            || text.contains("--token")
            || text.contains("://")
            || is_token(text);
        if looks_like_content {
            return Err(Fault::invalid_argument("expected the path of a file, not its content"));
        }
        Ok(Self(text.into()))
    }
}
text_option!(FilePath);

impl Deref for FilePath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

/// Whether the text has the form of a whole token, of any distribution.
pub(crate) fn is_token(text: &str) -> bool {
    let text = text.trim();
    (text.starts_with("K10") && text.contains("::"))
        || (text.starts_with("H4sI") && text.len() > 100)
        || BootstrapToken::parse(text).is_some()
}

const DAY: Duration = Duration::from_secs(24 * 3600);

/// A time limit in seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Timeout(f64);

impl Timeout {
    /// For `#[serde(default = "Timeout::of::<10>")]`.
    pub fn of<const SECONDS: u32>() -> Self {
        Self(SECONDS.into())
    }

    pub fn duration(self) -> Duration {
        Duration::from_secs_f64(self.0)
    }
}

impl TryFrom<f64> for Timeout {
    type Error = Fault;

    fn try_from(seconds: f64) -> Result<Self> {
        if seconds > 0.0 && seconds <= DAY.as_secs_f64() {
            return Ok(Self(seconds));
        }
        Err(Fault::invalid_argument("expected seconds, above 0 and at most 86400"))
    }
}

/// How long a credential lives: seconds, or Go's notation such as `1h30m`. Never forever.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime(pub Duration);

impl std::str::FromStr for Lifetime {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let seconds = |part: &str| {
            let unit = [('h', 3600), ('m', 60)].into_iter().find(|(suffix, _)| part.ends_with(*suffix));
            // Only a lone number may lack its unit: 1h30 is more likely meant as minutes than as seconds.
            let digits = part.strip_suffix(['h', 'm', 's']).or((part.len() == text.len()).then_some(part))?;
            let count: u32 = digits.trim().parse().ok()?;
            Some(u64::from(count) * unit.map_or(1, |(_, seconds)| seconds))
        };
        let total: Option<u64> =
            text.to_ascii_lowercase().split_inclusive(['h', 'm', 's']).map(seconds).sum();
        let lifetime =
            total.map(Duration::from_secs).filter(|lifetime| !lifetime.is_zero() && *lifetime <= DAY);
        lifetime
            .map(Self)
            .ok_or_else(|| Fault::invalid_argument("expected seconds or a time such as 15m, from 1s to 24h"))
    }
}
text_option!(Lifetime);

/// A Kubernetes release, with or without its `v` and patch number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub minor: u32,
    pub patch: Option<u32>,
}

impl std::str::FromStr for Version {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let release = text.trim().trim_start_matches(['v', 'V']).split(['-', '+']).next().unwrap_or_default();
        let numbers: Option<Vec<u32>> = release.split('.').map(|part| part.parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[1, minor]) => Ok(Self { minor, patch: None }),
            Some(&[1, minor, patch]) => Ok(Self { minor, patch: Some(patch) }),
            _ => Err(Fault::invalid_argument("expected a Kubernetes version such as 1.34.3")),
        }
    }
}
text_option!(Version);

impl Version {
    /// As `kube_version` has it: with no `v`, and with no patch number that was not given.
    pub fn number(self) -> String {
        format!("1.{}{}", self.minor, self.patch.map(|patch| format!(".{patch}")).unwrap_or_default())
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "v1.{}.{}", self.minor, self.patch.unwrap_or(0))
    }
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A refused value for a message, unless it may be a URL with a password or a token in the wrong option.
pub(crate) fn quoted_if_harmless(text: &str) -> String {
    let may_be_secret =
        text.len() > 80 || text.contains(['@', '?', '#', '=']) || text.contains("--") || is_token(text);
    if may_be_secret { "the value".to_owned() } else { format!("{text:?}") }
}

/// Text as one word of a shell command.
pub fn shell_word(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+:=,@".contains(&byte));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Items for a message, separated by commas.
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// As [`listed`], but a long list is cut short.
pub fn first_few(names: &[String]) -> String {
    const SHOWN: usize = 6;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", listed(shown), rest.len()),
        _ => listed(names),
    }
}
