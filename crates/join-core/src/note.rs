//! What was seen and what to do about it, in a form that serves both playbooks and people.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// No field may hold a secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    /// A stable word.
    pub reason: Reason,
    /// What was seen.
    pub msg: String,
    /// What to do about it. Empty if there is nothing to do.
    pub hint: String,
}

impl Note {
    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.hint.is_empty() { "" } else { " " };
        write!(formatter, "{}.{gap}{}", self.msg, self.hint)
    }
}

/// The stable names of failures, findings and the plan's decisions. `docs/reasons.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Dns,
    Refused,
    Timeout,
    Closed,
    NotTls,
    WrongCa,
    WrongName,
    CertExpired,
    CertNotYetValid,
    Unauthorized,
    NotReady,
    NoServer,
    InvalidArgument,
    InvalidToken,
    WrongRole,
    NoAddress,
    TooLarge,
    HostError,
    ApiError,
    NameTaken,
    NodeNotReady,
    EtcdQuorum,
    EtcdMemberAlive,
    ClusterInfoUnreachable,
    AnonymousDenied,
    TokenUnknown,
    TokenBadSignature,
    ClockSkew,
    Proxied,
    WrongPort,
    NotChecked,
    SharedBindAddress,
    LoopbackAddress,
    DuplicateAddress,
    CertificateKeyExpired,
    NoControlPlaneEndpoint,
    UnsupportedHost,
    PortClosed,
    MissingFile,
    NoProgram,
    UnsupportedCpu,
    InternalError,
    // The plan's decisions and notices.
    HeldBack,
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
    EtcdUnhealthy,
    EtcdPeerAddress,
    SingleControlPlane,
    VersionSkew,
    EtcdOnHost,
    NotInInventory,
    SettingDiffers,
    LeftAlone,
    NoEffect,
    PodNetwork,
    Requested,
    LastControlPlane,
    DrainBlocked,
    CertExpiring,
    EndOfLife,
    HasQuorum,
    InvalidSnapshot,
    Unfenced,
    SplitCluster,
    ManagedElsewhere,
    // The obstacles of the Kubespray wrapper, which `docs/kubespray.md` explains.
    BindAddressUnusable,
    LocalProxyMisses,
    UpgradeCheckMisses,
    BalancerOnLoopback,
    BalancerIpv6,
    LocalProxyPort,
    MixedPorts,
    SecondCluster,
    SharedFlag,
    ComponentIpv6,
    EtcdPeerNames,
    InheritedAddress,
    KubeVipMisses,
    RemovalMissesMember,
}

impl Reason {
    /// With the reason's usual hint, if it has one.
    pub fn because(self, msg: impl Into<String>) -> Note {
        Note { reason: self, msg: msg.into(), hint: self.usual_hint().to_owned() }
    }

    pub(crate) fn usual_hint(self) -> &'static str {
        match self {
            Self::Dns => "Correct the name, or add it to this host's DNS or /etc/hosts.",
            Self::Refused => "Check the address and port, the route to them, and that the server is running.",
            Self::Timeout => {
                "Check that the host is up, that a VIP is held, and that no firewall drops the port."
            }
            Self::Closed => {
                "A balancer hangs up like this when it has no healthy backend. Check its backends."
            }
            Self::NotTls => "Something other than the expected server listens there. Check the port.",
            Self::WrongCa => "The address leads to another cluster, or the CA is not this cluster's.",
            Self::WrongName => {
                "Use one of the names listed, or reissue the server's certificate with this one."
            }
            Self::CertExpired => "Check this host's clock, then renew the server's certificate.",
            Self::CertNotYetValid => "This host's clock is probably behind. Synchronise it.",
            Self::Unauthorized => "Give a valid kubeconfig or token, together with the cluster's CA.",
            Self::NotReady => "The server is up but cannot serve. Its log says why.",
            Self::NoServer => {
                "Bring one of the candidates up, or name another. `candidates` has each one's reason."
            }
            Self::InvalidArgument => "Correct the option or file that the message names.",
            Self::InvalidToken => "Pass the whole token as it was issued, or create a new one.",
            Self::WrongRole => "Create a token for the role that this host is to have.",
            Self::NoAddress => {
                "Set `ip` or a reachable `kube_apiserver_bind_address` for that host, or gather its facts."
            }
            Self::TooLarge => "Check that this is the intended input. Real ones are far smaller.",
            Self::HostError => {
                "Check permissions (`become: true`), free space, and that the file system is writable."
            }
            Self::ApiError => "The server refused the request. Its log says more.",
            Self::NameTaken => "Give this host another name, or remove the machine that runs under this one.",
            Self::NodeNotReady => "See `journalctl -u kubelet` on that host.",
            Self::EtcdQuorum => "Bring more etcd members up first.",
            Self::EtcdMemberAlive => "Stop that member first if it is really meant to go.",
            Self::ClusterInfoUnreachable => {
                "Bring that address up, record a live one with kube_cluster_endpoint, or use file discovery."
            }
            Self::AnonymousDenied => "Use file discovery, with the token inside the discovery kubeconfig.",
            Self::TokenUnknown => "Create a new token on this cluster, just before the join.",
            Self::TokenBadSignature => "Pass the token exactly as it was issued, or create a new one.",
            Self::ClockSkew => "Synchronise both clocks, for example with chrony or systemd-timesyncd.",
            Self::Proxied => "Add the address to NO_PROXY, unless the proxy is meant to carry the join.",
            Self::WrongPort => "Use the port on which the cluster takes joins.",
            Self::NotChecked => "Resolve the other findings, and check again.",
            Self::SharedBindAddress => {
                "Set kube_apiserver_bind_address for each host to an address of its own, or to 0.0.0.0."
            }
            Self::LoopbackAddress => {
                "Give it an address that the other hosts can reach, or bind it to 0.0.0.0."
            }
            Self::DuplicateAddress => "Give each host its own address, and list each machine once.",
            Self::CertificateKeyExpired => {
                "Run `kubeadm init phase upload-certs --upload-certs` on a control plane, and use the new key."
            }
            Self::NoControlPlaneEndpoint => {
                "Set kube_apiserver_endpoint or loadbalancer_apiserver, and run cluster.yml or repair.yml."
            }
            Self::MissingFile => "Put the same file on every control plane, at that path.",
            Self::UnsupportedHost => "Change the host as the message says, or prepare it yourself.",
            Self::PortClosed => {
                "Open that port between the nodes, in the host's firewall and on the way to it."
            }
            Self::InvalidSnapshot => {
                "Give an intact backup or snapshot of this cluster, decrypted if it was encrypted."
            }
            // What to do depends on the case, and often nothing is to be done.
            _ => "",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}
