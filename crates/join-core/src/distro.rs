//! The distributions, and the roles that a host can have in them.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::values::text_option;
use crate::{Fault, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    Kubeadm,
    K0s,
    K3s,
    Rke2,
}

pub struct Profile {
    pub distribution: Distribution,
    pub name: &'static str,
    pub api_port: u16,
    pub data_dir: &'static str,
    /// Absolute paths that exist only where a node of this distribution has run.
    pub traces: &'static [&'static str],
}

pub const KUBEADM: Profile = Profile {
    distribution: Distribution::Kubeadm,
    name: "kubeadm",
    api_port: 6443,
    data_dir: "/etc/kubernetes",
    traces: &[
        "/var/lib/kubelet/config.yaml",
        "/var/lib/kubelet/pki/kubelet-client-current.pem",
        "/var/lib/etcd/member",
    ],
};

const K0S: Profile = Profile {
    distribution: Distribution::K0s,
    name: "k0s",
    api_port: 6443,
    data_dir: "/var/lib/k0s",
    traces: &["/var/lib/k0s/kubelet.conf", "/var/lib/k0s/pki/ca.crt"],
};

const K3S: Profile = Profile {
    distribution: Distribution::K3s,
    name: "k3s",
    api_port: 6443,
    data_dir: "/var/lib/rancher/k3s",
    traces: &["/var/lib/rancher/k3s/server/token", "/var/lib/rancher/k3s/agent/client-kubelet.crt"],
};

const RKE2: Profile = Profile {
    distribution: Distribution::Rke2,
    name: "rke2",
    api_port: 6443,
    data_dir: "/var/lib/rancher/rke2",
    traces: &["/var/lib/rancher/rke2/server/token", "/var/lib/rancher/rke2/agent/client-kubelet.crt"],
};

pub const PROFILES: [&Profile; 4] = [&KUBEADM, &K0S, &K3S, &RKE2];

impl Distribution {
    pub fn profile(self) -> &'static Profile {
        PROFILES[self as usize]
    }

    /// The profile for a module that works on a node's own files, which are known for kubeadm alone.
    pub fn node_profile(given: Option<Self>) -> Result<&'static Profile> {
        match given {
            None | Some(Self::Kubeadm) => Ok(&KUBEADM),
            Some(other) => Err(Fault::invalid_argument(format!(
                "option `distribution`: this module supports kubeadm, not {}",
                other.profile().name
            ))),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Worker,
    ControlPlane,
}

impl FromStr for Role {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().replace('-', "_").as_str() {
            "worker" | "agent" => Ok(Self::Worker),
            "control_plane" | "server" | "controller" | "controller+worker" => Ok(Self::ControlPlane),
            _ => Err(Fault::invalid_argument(
                "expected worker or control_plane (or agent, server, controller, controller+worker)",
            )),
        }
    }
}
text_option!(Role);

impl fmt::Display for Role {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Worker => "worker",
            Self::ControlPlane => "control_plane",
        })
    }
}
