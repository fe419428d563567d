//! What a run does with one host, and why.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::distro::Role;
use crate::membership::State;
use crate::values::listed;

const NAMES_SHOWN: usize = 6;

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
    DuplicateAddress,
    NoControlPlaneEndpoint,
    EtcdOnHost,
    NodeNotReady,
    NotReady,
    NotInInventory,
    SettingDiffers,
    LeftAlone,
    NoEffect,
    PodNetwork,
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
    /// For a host that founds or joins, the release that it gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// With `rejoin` and `reinit`, the phases that `kubeadm reset` must leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reset_skips: Option<&'static [&'static str]>,
    /// For a control plane, the addresses of the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_control_planes: Vec<IpAddr>,
    /// For a host that founds or joins, its entry among the `peers` of `kube_port_check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_peer: Option<Peer>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Grounds {
    pub reason: Cause,
    pub msg: String,
    /// What the operator can do. Empty unless the host is refused.
    pub hint: String,
}

/// A host as others dial it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Peer {
    pub name: String,
    pub address: IpAddr,
    pub role: Role,
    /// The port of its API server.
    pub port: u16,
    /// Whether it has just answered.
    pub up: bool,
}

/// What stops no run, but the operator should know.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Note {
    #[serde(flatten)]
    pub grounds: Grounds,
    /// The hosts that it concerns. Empty if it concerns the cluster.
    pub hosts: Vec<String>,
}

impl Note {
    /// As a warning.
    pub fn sentence(&self) -> String {
        let Grounds { msg, hint, .. } = &self.grounds;
        let hosts = match self.hosts.as_slice() {
            [] => String::new(),
            few if few.len() <= NAMES_SHOWN => format!("{}: ", listed(few)),
            many => format!("{} and {} more: ", listed(&many[..NAMES_SHOWN]), many.len() - NAMES_SHOWN),
        };
        format!("{hosts}{msg}. {hint}")
    }
}

impl Cause {
    pub(crate) fn because(self, msg: impl Into<String>) -> Grounds {
        Grounds { reason: self, msg: msg.into(), hint: String::new() }
    }
}

impl Grounds {
    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    pub(crate) fn on(self, hosts: &[&str]) -> Note {
        Note { grounds: self, hosts: hosts.iter().map(ToString::to_string).collect() }
    }
}
