//! What a run does with one host, and why.

use std::net::IpAddr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Note;
use crate::distro::Role;
use crate::membership::State;
use crate::values::first_few;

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
    Renew,
    Remove,
    Restore,
}

impl Action {
    pub fn founds(self) -> bool {
        matches!(self, Self::Init | Self::ResumeInit | Self::Reinit)
    }

    /// Whether the host has yet to become a complete member.
    pub fn is_new(self) -> bool {
        self.founds() || matches!(self, Self::Join | Self::ResumeJoin | Self::Rejoin)
    }

    pub fn resumes(self) -> bool {
        matches!(self, Self::ResumeInit | Self::ResumeJoin)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Verdict {
    pub role: Role,
    pub state: Option<State>,
    #[serde(flatten)]
    pub note: Note,
    pub action: Action,
    /// With `rejoin`, the ID of the host's own etcd member, which must leave before the reset.
    pub etcd_member: Option<String>,
    /// For a host that founds or joins, the release that it gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// With `rejoin` and `reinit`, the phases that `kubeadm reset` must leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reset_skips: Option<&'static [&'static str]>,
    /// The days until the first of its certificates expires, the kubelet's aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub days_left: Option<i64>,
    /// The same for its kubelet's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubelet_days_left: Option<i64>,
    /// For a control plane, the addresses of the others.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_control_planes: Vec<IpAddr>,
    /// For a host that founds or joins, its entry among the `peers` of `kube_port_check`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub as_peer: Option<Peer>,
}

/// A host as others dial it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    #[serde(flatten)]
    pub note: Note,
    /// The hosts that it concerns. Empty if it concerns the cluster.
    pub hosts: Vec<String>,
}

impl Notice {
    /// As a warning.
    pub fn sentence(&self) -> String {
        let hosts = match self.hosts.as_slice() {
            [] => String::new(),
            hosts => format!("{}: ", first_few(hosts)),
        };
        format!("{hosts}{}", self.note)
    }
}

impl Note {
    pub(crate) fn on(self, hosts: &[&str]) -> Notice {
        Notice { note: self, hosts: hosts.iter().map(ToString::to_string).collect() }
    }
}
