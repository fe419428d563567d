//! What a host is told to do. The plan makes these, and the module `kube_step` carries them out.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::{Action, JoinAddresses, Peer};
use crate::distro::{Distribution, Role};
use crate::kubeadm::inheritance::Inheritance;
use crate::kubeadm::local_proxy::Proxy;
use crate::kubeadm::names::Name;
use crate::labels::Wishes;
use crate::pending::Work;
use crate::pki::CaHash;
use crate::selection::Mode;
use crate::{Endpoint, Reason};

/// It is printed, so it holds no settings and no secret.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub title: String,
    pub reason: Reason,
    /// Where it runs, if not on the host that it is for.
    pub host: Option<String>,
    /// Whether it also runs after a failure of the host that it is for.
    pub always: bool,
    /// The variable that names the file on the controller in which its result is saved.
    pub saves_to: Option<&'static str>,
    pub op: Op,
}

impl Step {
    pub(super) fn new(title: impl Into<String>, reason: Reason, op: Op) -> Self {
        Self { title: title.into(), reason, host: None, always: false, saves_to: None, op }
    }

    pub(super) fn on(self, host: &str) -> Self {
        Self { host: Some(host.to_owned()), ..self }
    }

    pub(super) fn always(self) -> Self {
        Self { always: true, ..self }
    }
}

/// Each can be run again. A mark and the work that it stands for are one operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Op {
    /// Ends once no step of another run is at work on the host.
    AwaitTurn,
    /// Looks for what would stop a new host, and changes nothing.
    Check,
    /// From a control plane, tries the ports of a new host.
    CheckPorts {
        peer: Peer,
    },
    /// Walks the path of a join with no token, for a report.
    ProbeJoin,
    /// From a control plane, asks whether the Node name is free, for a report.
    ProbeName,
    /// Installs what kubeadm needs. It is all that the role `prepare` does.
    Install,
    Prepare,
    /// `own` marks the member of the host that is about to be reset, which may still be alive.
    RemoveMember {
        id: String,
        own: bool,
    },
    RecordEndpoint {
        mode: Mode,
    },
    Grant,
    FindServer,
    Reset {
        skips: Vec<String>,
    },
    AwaitName,
    /// The plan ages, so etcd is asked again before it is grown.
    GuardEtcd,
    /// Writes the configuration, and marks the host as unfinished.
    Begin,
    Start,
    AwaitControlPlane {
        successes: u32,
    },
    AwaitEndpoint,
    /// What kubeadm does in the cluster once a control plane runs.
    SetUp,
    /// Removes the mark once the cluster has the Node.
    Confirm,
    Forget,
    Revoke,
    RevokeLeftover {
        id: String,
    },
    Repoint {
        mode: Mode,
        to: Destination,
    },
    Rebind,
    AwaitReady {
        allow_missing_network: bool,
    },
    /// Installs the local proxy, or gives the one that is there these servers.
    Proxy {
        proxy: Proxy,
        servers: Vec<Endpoint>,
        only_adds: bool,
    },
    /// With `makes_room`, this control plane's API server is about to take its port.
    RemoveProxy {
        makes_room: bool,
    },
    /// Adds names to the cluster's configuration, for control planes that join later.
    RecordNames {
        names: Vec<Name>,
    },
    Reissue {
        names: Vec<Name>,
    },
    HasAddresses {
        addresses: Vec<IpAddr>,
    },
    /// Moves components to other bind addresses, which go by their variables' names.
    Listen {
        addresses: BTreeMap<String, IpAddr>,
    },
    TryEndpoint,
    /// Records the endpoint too. `server` is kube-proxy's, where that is not the endpoint.
    RestartKubeProxy {
        server: Option<Endpoint>,
        mode: Mode,
        batch_size: NonZeroUsize,
        batches: usize,
    },
    ApplyNetwork,
    /// With `only_if_stale`, only a file that names another server is replaced.
    SaveKubeconfig {
        only_if_stale: bool,
    },
    /// `is_dead` if its pods are lost already.
    CheckDrain {
        node: String,
        is_dead: bool,
    },
    Drain {
        node: String,
        owner: String,
        is_dead: bool,
    },
    /// Checks again that etcd can do without this member, and takes the leadership from it.
    HandOver {
        id: String,
    },
    StopApiServer,
    /// Keeps k0s, k3s or RKE2 from starting again, as it would with a cluster of its own once its member is gone.
    Retire,
    /// Resets a host that is to stay blank. `has_etcd` unless the etcd on it is a service.
    Wipe {
        has_etcd: bool,
        keeps_data: bool,
    },
    DeleteNode {
        node: Option<String>,
        names: Vec<String>,
        addresses: Vec<String>,
    },
    Renew {
        certificates: Vec<String>,
    },
    /// Gives no token for a Node that does not exist.
    GrantRenewal {
        node: String,
    },
    RenewKubelet {
        node: String,
    },
    Backup,
    DiscardBackup,
    /// With `known`, every member in the snapshot must have one of those names or addresses.
    Unpack {
        ca_cert_hash: Vec<CaHash>,
        rebuilds: bool,
        known: Option<Vec<String>>,
    },
    /// `highest` is the highest revision that any host has.
    PrepareRestore {
        rebuilds: bool,
        from_snapshot: bool,
        highest: u64,
    },
    CheckRestore {
        rebuilds: bool,
    },
    /// Stops all of a control plane.
    Stop,
    /// With `is_anew`, the marks of an earlier recovery do not count.
    Restore {
        snapshot: String,
        rebuilds: bool,
        highest: u64,
        is_anew: bool,
    },
    FinishRebuild {
        snapshot: String,
    },
    /// For the Nodes of all control planes but these.
    ForgetControlPlanes {
        keeps: Vec<String>,
    },
    MarkRestart,
    RestartKubelet,
    Label {
        node: String,
        wishes: Wishes,
        is_new: bool,
    },
    /// With `with_overrides`, the files that those name must be there too.
    CheckManifests {
        with_overrides: bool,
    },
    Fetch {
        version: String,
    },
    PullImages,
    Configure,
    RecordOverrides,
    ConfigureKubelet {
        is_trial: bool,
    },
    Revive,
    NoteKubeProxy {
        server: Endpoint,
    },
    UpgradeControlPlane {
        version: String,
    },
    UpgradeKubelet {
        version: String,
    },
    AwaitUpgraded {
        version: String,
    },
    Uncordon {
        node: String,
    },
    /// Restarts kube-proxy if it is due, once it has `server`. The endpoint stays.
    UpdateKubeProxy {
        server: Option<Endpoint>,
        batch_size: NonZeroUsize,
    },
    Mark {
        work: Work,
    },
    Unmark {
        work: Work,
    },
}

/// Where a host's kubeconfigs belong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Endpoint,
    /// The endpoint, also from a local proxy that works.
    OffProxy,
    Proxy(Endpoint),
    /// This control plane's own API server.
    Own,
}

/// What the steps for one host know of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeBrief {
    pub role: Role,
    pub action: Action,
    /// The name in a member's certificate.
    pub member_name: Option<String>,
    pub kubernetes_version: Option<String>,
    /// The data folder that the survey looked at.
    pub data_dir: Option<String>,
    pub other_control_planes: Vec<IpAddr>,
}

/// What all steps know of the cluster.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterBrief {
    pub distribution: Distribution,
    /// Whether this run founds it.
    pub is_new: bool,
    /// Whether this run changes certificates or bind addresses, on which later steps rest.
    #[serde(default)]
    pub is_in_flux: bool,
    /// Whether its running control planes keep its data in something other than their own etcd.
    #[serde(default)]
    pub has_other_store: bool,
    pub endpoint: Option<Endpoint>,
    pub endpoint_ready: bool,
    pub shared_endpoint: Option<Endpoint>,
    pub servers: Vec<Endpoint>,
    pub joins: BTreeMap<String, JoinAddresses>,
    pub peers: Vec<Peer>,
    pub inheritance: Option<Inheritance>,
    pub ca_cert: Option<String>,
}

impl ClusterBrief {
    pub fn join_addresses(&self, role: Role) -> &JoinAddresses {
        &self.joins[&role.to_string()]
    }

    /// The endpoint that members' kubeconfigs belong on, and the control planes that stand in for it.
    pub fn members_servers(&self) -> (Option<&Endpoint>, &[Endpoint]) {
        let for_workers = self.join_addresses(Role::Worker);
        match self.distribution {
            Distribution::Kubeadm => (self.endpoint.as_ref(), &self.servers),
            _ => (for_workers.endpoint.as_ref(), &for_workers.servers),
        }
    }
}
