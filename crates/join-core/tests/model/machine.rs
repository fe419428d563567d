//! A host: what is on its disk, and what runs on it.

use std::net::IpAddr;

use join_core::distro::Role;
use join_core::kubeadm::local_proxy::Installed;
use join_core::membership::Operation;
use join_core::pending::Pending;
use join_core::{Endpoint, Host};

use crate::etcd::Replica;
use crate::network::api_at;

/// A machine's place in the world.
pub type Id = usize;
/// A minor release of Kubernetes.
pub type Release = u32;

pub const YEAR: i64 = 365;
/// One for each user of a control plane's certificates, in the order of [`Disk::days_left`].
pub const CERTIFICATES: [&str; 3] = ["apiserver", "etcd-peer", "admin.conf"];

#[derive(Clone)]
pub struct Machine {
    pub name: String,
    pub role: Role,
    pub ip: IpAddr,
    /// For a bind address.
    pub second_ip: IpAddr,
    pub is_on: bool,
    pub reaches_peers: bool,
    pub takes_ssh: bool,
    pub has_space: bool,
    pub disk: Disk,
    pub running: Running,
    pub may_suffer: Harm,
}

/// What a step does to a working node, from the least to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Nothing,
    KubeletRestart,
    ComponentRestart,
    Reset,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Manifest {
    #[default]
    Absent,
    InPlace,
    /// In kubejoin's folder for stopped pods.
    Stopped,
    /// In kubeadm's backup folder, in the middle of an upgrade.
    MovedAway,
}

#[derive(Clone, Default)]
pub struct Disk {
    pub ca: Option<u32>,
    pub has_ca_key: bool,
    pub unfinished: Option<Operation>,
    pub pending: Pending,
    pub restart_pending: bool,
    pub is_enabled: bool,
    pub kubelet: Option<KubeletConf>,
    /// During a renewal.
    pub old_kubelet: Option<KubeletConf>,
    /// A server and a token.
    pub bootstrap: Option<(Endpoint, u32)>,
    /// The server in admin.conf.
    pub admin: Option<Endpoint>,
    pub days_left: [i64; 3],
    /// Those in the API server's certificate.
    pub names: Vec<Host>,
    pub api_server: Manifest,
    pub etcd: Manifest,
    pub bind: Option<IpAddr>,
    pub proxy: Option<Installed>,
    pub data: Option<Replica>,
    /// Restored beside the data.
    pub staged: Option<Replica>,
    pub has_unpacked_backup: bool,
    /// That of the programs.
    pub release: Release,
    pub fetched: Option<Release>,
    /// Those in the manifests of etcd, the API server, and the other two components.
    pub component_releases: [Release; 3],
}

#[derive(Clone)]
pub struct KubeletConf {
    pub server: Endpoint,
    pub days_left: i64,
}

/// A process reads its files when it starts.
#[derive(Clone, Default)]
pub struct Running {
    /// The kubelet, or the one service of k0s or k3s.
    pub service: bool,
    pub release: Release,
    pub kubelet_server: Option<Endpoint>,
    pub bootstrap: Option<(Endpoint, u32)>,
    /// A kubelet creates its Node only once after its start.
    pub has_registered: bool,
    /// With the days that are left of the certificate that it has loaded.
    pub api_server: Option<i64>,
    pub etcd: Option<i64>,
    pub has_leader: bool,
    pub has_proxy: bool,
}

impl Machine {
    pub fn blank(role: Role, number: u8) -> Self {
        let (prefix, last) =
            if role == Role::ControlPlane { ("cp", 10 + number) } else { ("w", 20 + number) };
        Self {
            name: format!("{prefix}{number}"),
            role,
            ip: [198, 51, 100, last].into(),
            second_ip: [203, 0, 113, last].into(),
            is_on: true,
            reaches_peers: true,
            takes_ssh: true,
            has_space: true,
            disk: Disk::default(),
            running: Running::default(),
            may_suffer: Harm::Reset,
        }
    }

    pub fn is_control_plane(&self) -> bool {
        self.role == Role::ControlPlane
    }

    pub fn answers_ssh(&self) -> bool {
        self.is_on && self.takes_ssh
    }

    /// Where others reach its API server.
    pub fn address(&self) -> Endpoint {
        api_at(self.disk.bind.unwrap_or(self.ip))
    }

    /// As its manifest tells.
    pub fn own_api_server(&self) -> Option<Endpoint> {
        (self.disk.api_server == Manifest::InPlace).then(|| self.address())
    }

    pub fn has_kubelet_certificate(&self) -> bool {
        self.disk.kubelet.as_ref().is_some_and(|conf| conf.days_left >= 0)
    }

    pub fn power_off(&mut self) {
        (self.is_on, self.running) = (false, Running::default());
    }
}

impl Disk {
    pub fn shows_a_cluster(&self) -> bool {
        self.ca.is_some() || self.unfinished.is_some() || self.bootstrap.is_some() || self.data.is_some()
    }

    pub fn admin_has_expired(&self) -> bool {
        self.days_left[2] < 0
    }

    pub fn has_etcd_manifest(&self) -> bool {
        matches!(self.etcd, Manifest::InPlace | Manifest::Stopped)
    }
}
