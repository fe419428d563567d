//! What a run does with one host, and why.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::distro::Role;
use crate::membership::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Init,
    ResumeInit,
    Reinit,
    Join,
    ResumeJoin,
    Rejoin,
    Keep,
    Skip,
    Refuse,
}

/// The stable reasons for an action. `docs/reasons.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Absent,
    Partial,
    Member,
    Orphaned,
    Foreign,
    Unknown,
    Unfinished,
    Unreachable,
    NotInLimit,
    NoLeader,
    ConflictingCas,
    EtcdMemberStale,
    EtcdMemberAlive,
    EtcdUnhealthy,
    EtcdPeerAddress,
    SingleControlPlane,
    VersionSkew,
    NameTaken,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verdict {
    pub role: Role,
    pub state: Option<State>,
    #[serde(flatten)]
    pub grounds: Grounds,
    pub action: Action,
    /// With `rejoin`, the ID of the host's own etcd member, which must leave before the reset.
    pub etcd_member: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Grounds {
    pub reason: Cause,
    pub msg: String,
    /// What the operator can do. Empty unless the host is refused.
    pub hint: String,
}

impl Cause {
    pub(super) fn because(self, msg: impl Into<String>) -> Grounds {
        Grounds { reason: self, msg: msg.into(), hint: String::new() }
    }
}

impl Grounds {
    pub(super) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}
