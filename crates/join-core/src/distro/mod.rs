//! The distributions, and the roles that a host can have in them.

pub mod k0s;
mod k0s_flags;
pub mod networks;
pub mod node_config;
pub mod service;
pub mod skew;
pub mod supervised;
pub mod unit;

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kubeadm::layout;
use crate::values::text_option;
use crate::{Endpoint, Fault, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    Kubeadm,
    K0s,
    K3s,
    Rke2,
}

/// Distributions that join in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Kubeadm,
    K0s,
    /// Joined through a supervisor, with a token that holds no address.
    Supervised,
}

pub struct Profile {
    pub distribution: Distribution,
    pub family: Family,
    /// Also the name of its program.
    pub name: &'static str,
    pub api_port: u16,
    /// Where a worker joins, if not at the API server.
    pub worker_join_port: Option<u16>,
    /// The same for a control plane.
    pub control_plane_join_port: Option<u16>,
    pub data_dir: &'static str,
    /// Absolute paths that exist only where a node of this distribution has run.
    pub traces: &'static [&'static str],
    pub layout: &'static Layout,
    /// The systemd units that may run it, the workers' first.
    pub services: &'static [&'static str],
    pub config_file: Option<&'static str>,
    /// Files that tell where a node's own balancer listens or leads. Relative ones are in the data folder.
    pub balancer_files: &'static [&'static str],
}

/// A node's files, relative to its data folder.
pub struct Layout {
    pub kubelet_kubeconfig: &'static str,
    pub admin_kubeconfig: &'static str,
    /// Where the CA of the API servers may be.
    pub ca_certificates: &'static [&'static str],
    /// Any of these shows that a join began.
    pub node_traces: &'static [&'static str],
    /// Any of these makes the host a control plane, or the beginning of one.
    pub control_plane_traces: &'static [&'static str],
    /// Any of these tells the folder from another family's.
    pub hallmarks: &'static [&'static str],
    /// The etcd that the distribution's own program runs.
    pub embedded_etcd: Option<EmbeddedEtcd>,
}

pub struct EmbeddedEtcd {
    pub data: &'static str,
    pub peer_ca: &'static str,
    pub peer_certificate: &'static str,
    pub peer_key: &'static str,
    /// The database of a control plane that runs without etcd, and so can have no second one.
    pub sqlite_instead: &'static str,
}

pub const KUBEADM: Profile = Profile {
    distribution: Distribution::Kubeadm,
    family: Family::Kubeadm,
    name: "kubeadm",
    api_port: 6443,
    worker_join_port: None,
    control_plane_join_port: None,
    data_dir: "/etc/kubernetes",
    traces: &[layout::KUBELET_CONFIG, "/var/lib/kubelet/pki/kubelet-client-current.pem", layout::ETCD_DATA],
    layout: &Layout {
        kubelet_kubeconfig: layout::KUBELET_KUBECONFIG,
        admin_kubeconfig: layout::ADMIN_KUBECONFIG,
        ca_certificates: &[layout::CA_CERTIFICATE],
        node_traces: &layout::NODE_TRACES,
        control_plane_traces: &layout::CONTROL_PLANE_TRACES,
        hallmarks: &[layout::ADMIN_KUBECONFIG, layout::API_SERVER_MANIFEST, layout::ETCD_MANIFEST],
        embedded_etcd: None,
    },
    services: &[],
    config_file: None,
    balancer_files: &[],
};

impl Profile {
    /// The port that a host of this role joins on, where nothing names another.
    pub fn join_port(&self, role: Role) -> u16 {
        self.own_join_port(role).unwrap_or(self.api_port)
    }

    /// Where a host of this role joins the control plane, or the balancer, that has this API server.
    pub fn join_endpoint(&self, role: Role, api_server: &Endpoint) -> Endpoint {
        let beside = |port| Endpoint::new(api_server.host.clone(), port);
        self.own_join_port(role).map_or_else(|| api_server.clone(), beside)
    }

    fn own_join_port(&self, role: Role) -> Option<u16> {
        match role {
            Role::Worker => self.worker_join_port,
            Role::ControlPlane => self.control_plane_join_port,
        }
    }
}

pub const PROFILES: [&Profile; 4] = [&KUBEADM, &k0s::K0S, &supervised::K3S, &supervised::RKE2];

impl Distribution {
    pub fn profile(self) -> &'static Profile {
        PROFILES[self as usize]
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
        self.serialize(formatter)
    }
}
