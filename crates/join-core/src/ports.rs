//! The ports that nodes need on each other, and what it means when one is closed.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::compact::sort_by_rank;
use crate::distro::{Family, Profile, Role};
use crate::kubeadm::configuration::node_name;
use crate::{Address, Endpoint, Fault, Reason, Result};

const ETCD_CLIENTS: u16 = 2379;
const ETCD_PEERS: u16 = 2380;
const KONNECTIVITY: u16 = 8132;
const KUBELET: u16 = 10250;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Peer {
    /// Its inventory name.
    name: String,
    /// Its address or host name.
    pub address: Address,
    /// `worker` or `control_plane`.
    role: Role,
    /// The port of its API server. By default the one in `address`, or else 6443.
    port: Option<NonZeroU16>,
    /// Whether it is known to be running. False leaves it out. Unset, it is judged only if one of its ports answers.
    up: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    EtcdPeers,
    EtcdClients,
    Join,
    ApiServer,
    Konnectivity,
    Kubelet,
}

pub struct Probe<'a> {
    peer: &'a Peer,
    purpose: Purpose,
    pub target: Endpoint,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Accepted, or reset because nothing listens yet.
    Open,
    Dropped,
    Rejected,
    /// Why it could not be tried.
    Unknown(String),
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ClosedPort {
    /// The peer's name.
    pub peer: String,
    /// The TCP port.
    pub port: u16,
    /// What was seen, and what depends on the port.
    pub msg: String,
    /// How to open it.
    pub hint: String,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Report {
    /// The ports that this host needs and cannot reach.
    pub closed: Vec<ClosedPort>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// What a host of this role has to dial, with etcd's ports first.
pub fn probes<'a>(profile: &Profile, role: Role, peers: &'a [Peer], has_etcd: bool) -> Vec<Probe<'a>> {
    let (is_k0s, join_port) = (profile.family == Family::K0s, profile.join_port(role));
    let mut probes = Vec::new();
    for peer in peers.iter().filter(|peer| peer.up != Some(false)) {
        let (from_control_plane, to_control_plane) =
            (role == Role::ControlPlane, peer.role == Role::ControlPlane);
        let shares_etcd = has_etcd && from_control_plane && to_control_plane;
        let api_port = peer.port.map(u16::from).or(peer.address.port).unwrap_or(profile.api_port);
        let ports = [
            (Purpose::EtcdPeers, ETCD_PEERS, shares_etcd),
            // k0s's etcd serves its clients on loopback.
            (Purpose::EtcdClients, ETCD_CLIENTS, shares_etcd && !is_k0s),
            (Purpose::Join, join_port, to_control_plane && join_port != profile.api_port),
            (Purpose::ApiServer, api_port, to_control_plane),
            (Purpose::Konnectivity, KONNECTIVITY, to_control_plane && is_k0s),
            (Purpose::Kubelet, KUBELET, from_control_plane && profile.family == Family::Kubeadm),
        ];
        probes.extend(ports.into_iter().filter(|(.., is_needed)| *is_needed).map(|(purpose, port, _)| {
            Probe { peer, purpose, target: Endpoint::new(peer.address.host.clone(), port) }
        }));
    }
    sort_by_rank(&mut probes, |probe| probe.purpose as u8);
    probes
}

/// Fails for a closed port of etcd, where a join would cost the quorum. The others are warnings.
pub fn judge(probes: &[Probe], answers: &[Answer]) -> Result<Report> {
    let outcomes = || probes.iter().zip(answers);
    let answers_at_all = |peer: &Peer| {
        outcomes().any(|(probe, answer)| std::ptr::eq(probe.peer, peer) && *answer == Answer::Open)
    };
    let mut report = Report::default();
    let mut fatal = None;
    let mut untried = Vec::new();
    for (probe, answer) in outcomes() {
        let seen = match answer {
            Answer::Open => continue,
            Answer::Unknown(why) => {
                untried.push(format!("{} ({why})", probe.target.authority()));
                continue;
            }
            _ if probe.peer.up.is_none() && !answers_at_all(probe.peer) => continue,
            Answer::Dropped => "gives no answer",
            Answer::Rejected => "is rejected",
        };
        let closed = probe.closed(seen);
        match probe.purpose {
            Purpose::EtcdPeers | Purpose::EtcdClients => {
                fatal.get_or_insert_with(|| {
                    Fault::new(Reason::PortClosed, &closed.msg).with_hint(&closed.hint)
                });
            }
            _ => report.warnings.push(format!("{}. {}", closed.msg, closed.hint)),
        }
        report.closed.push(closed);
    }
    if let Some(first) = untried.first() {
        report.warnings.push(format!("Not every port could be tried: {first}, of {} in all.", untried.len()));
    }
    match fatal {
        Some(fault) => Err(fault.with_detail("closed", report.closed)),
        None => Ok(report),
    }
}

impl Probe<'_> {
    fn closed(&self, seen: &str) -> ClosedPort {
        // A value in the wrong option may be a secret.
        let is_name = node_name(&self.peer.name.replace('_', "-")).is_ok();
        let peer = if is_name { self.peer.name.clone() } else { self.target.host.to_string() };
        let port = self.target.port;
        let (consequence, to_open) = match self.purpose {
            Purpose::EtcdPeers => ("etcd's members cannot reach each other", "2379-2380".to_owned()),
            Purpose::EtcdClients => ("no member can be added to etcd", "2379-2380".to_owned()),
            Purpose::ApiServer => ("this host cannot use that API server", port.to_string()),
            Purpose::Join => ("this host cannot join through it", port.to_string()),
            Purpose::Konnectivity => ("kubectl logs and exec fail for the pods here", port.to_string()),
            Purpose::Kubelet => ("kubectl logs and exec fail for the pods there", port.to_string()),
        };
        ClosedPort {
            msg: format!(
                "TCP port {port} of {peer} ({}) {seen} from this host, so {consequence}",
                self.target.host
            ),
            hint: format!(
                "On {peer}, run `firewall-cmd --permanent --add-port={to_open}/tcp && firewall-cmd --reload` or \
                 `ufw allow {}/tcp`. A security group on the way may close it too.",
                to_open.replace('-', ":")
            ),
            peer,
            port,
        }
    }
}
