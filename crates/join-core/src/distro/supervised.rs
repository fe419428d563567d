//! k3s, and RKE2, which is k3s with other names and ports.

use serde_json::Value;

use super::{Distribution, EmbeddedEtcd, Family, Layout, Profile};
use crate::health::Check;
use crate::kubeadm::layout::UNFINISHED_MARK;
use crate::{Endpoint, yaml};

pub const SERVER_TOKEN: &str = "server/token";
/// A link to the server token, unless agents have one of their own.
pub const AGENT_TOKEN: &str = "server/agent-token";
/// What a backup holds beside the snapshot. The CA shows which cluster it is of.
pub const SHARED_FILES: [&str; 3] = [SERVER_TOKEN, AGENT_TOKEN, "server/tls/server-ca.crt"];
const RKE2_SUPERVISOR_PORT: u16 = 9345;

const LAYOUT: Layout = Layout {
    kubelet_kubeconfig: "agent/kubelet.kubeconfig",
    admin_kubeconfig: "server/cred/admin.kubeconfig",
    ca_certificates: &["server/tls/server-ca.crt", "agent/server-ca.crt"],
    node_traces: &[
        "agent/kubelet.kubeconfig",
        "agent/client-kubelet.crt",
        "agent/server-ca.crt",
        UNFINISHED_MARK,
    ],
    control_plane_traces: &[SERVER_TOKEN, "server/tls/server-ca.key", "server/db/etcd", "server/db/state.db"],
    hallmarks: &[
        "agent/kubelet.kubeconfig",
        "agent/client-kubelet.crt",
        "agent/server-ca.crt",
        SERVER_TOKEN,
        "server/tls",
    ],
    embedded_etcd: Some(EmbeddedEtcd {
        data: "server/db/etcd/member",
        peer_ca: "server/tls/etcd/peer-ca.crt",
        peer_certificate: "server/tls/etcd/peer-server-client.crt",
        peer_key: "server/tls/etcd/peer-server-client.key",
        sqlite_instead: "server/db/state.db",
    }),
};

pub const K3S: Profile = Profile {
    distribution: Distribution::K3s,
    family: Family::Supervised,
    name: "k3s",
    api_port: 6443,
    worker_join_port: None,
    control_plane_join_port: None,
    data_dir: "/var/lib/rancher/k3s",
    traces: &["/var/lib/rancher/k3s/server/token", "/var/lib/rancher/k3s/agent/client-kubelet.crt"],
    layout: &LAYOUT,
    services: &["k3s-agent", "k3s-node", "k3s"],
    config_file: Some("/etc/rancher/k3s/config.yaml"),
    balancer_files: &["agent/etc/k3s-agent-load-balancer.json"],
};

pub const RKE2: Profile = Profile {
    distribution: Distribution::Rke2,
    name: "rke2",
    worker_join_port: Some(RKE2_SUPERVISOR_PORT),
    control_plane_join_port: Some(RKE2_SUPERVISOR_PORT),
    data_dir: "/var/lib/rancher/rke2",
    traces: &["/var/lib/rancher/rke2/server/token", "/var/lib/rancher/rke2/agent/client-kubelet.crt"],
    services: &["rke2-agent", "rke2-server"],
    config_file: Some("/etc/rancher/rke2/config.yaml"),
    balancer_files: &["agent/etc/rke2-api-server-agent-load-balancer.json"],
    ..K3S
};

/// What a new server takes over from a running one, because all servers of a cluster must agree on it.
pub const SHARED_SETTINGS: [&str; 29] = [
    "cluster-cidr",
    "cluster-dns",
    "cluster-domain",
    "cni",
    "datastore-cafile",
    "datastore-certfile",
    "datastore-endpoint",
    "datastore-keyfile",
    "default-local-storage-path",
    "disable",
    "disable-cloud-controller",
    "disable-helm-controller",
    "disable-kube-proxy",
    "disable-network-policy",
    "egress-selector-mode",
    "embedded-registry",
    "enable-servicelb",
    "flannel-backend",
    "flannel-external-ip",
    "flannel-ipv6-masq",
    "ingress-controller",
    "profile",
    "secrets-encryption",
    "secrets-encryption-provider",
    "service-cidr",
    "service-node-port-range",
    "supervisor-metrics",
    "system-default-registry",
    "tls-san",
];

/// Whether a setting is one that every host has its own of, or that a join provides.
pub fn is_hosts_own(key: &str) -> bool {
    let starts = ["node-", "token", "agent-token", "write-kubeconfig"];
    starts.iter().any(|start| key.starts_with(start))
        || ["advertise-address", "bind-address", "cluster-init", "config", "data-dir", "server"]
            .contains(&key)
}

/// Answered whether or not the server can take a join.
pub const IS_UP: Check = Check::ok_at("/ping");
pub const CA_PATH: &str = "/cacerts";

/// Their tokens look alike, and only the port tells the two apart.
pub fn by_port(port: Option<u16>) -> &'static Profile {
    if port == Some(RKE2_SUPERVISOR_PORT) { &RKE2 } else { &K3S }
}

/// Whether a supervisor can serve an agent. It takes an agent's password, token or certificate.
pub fn readiness(profile: &Profile, passes: fn(u16) -> bool) -> Check {
    Check::new(
        if profile.distribution == Distribution::Rke2 { "/v1-rke2/readyz" } else { "/v1-k3s/readyz" },
        passes,
    )
}

/// The servers that an agent's balancer has on file.
pub fn remembered_servers(state: &Value) -> Vec<Endpoint> {
    let addresses = [&state["ServerURL"]].into_iter().chain(yaml::items(&state["ServerAddresses"]));
    addresses.filter_map(|address| address.as_str()?.parse().ok()).collect()
}

/// The Secret that ties a node's name to the first host that joined under it.
pub fn node_password_secret(profile: &Profile, node: &str) -> String {
    format!("{node}.node-password.{}", profile.name)
}

/// A server's etcd member is named after its Node, with a random suffix.
pub fn node_of_member(member: &str) -> Option<&str> {
    member.rsplit_once('-').map(|(node, _)| node)
}

/// The etcd member that the servers remove when this Node is deleted.
pub fn member_of_node<'a>(profile: &Profile, node: &'a Value) -> Option<&'a str> {
    node["metadata"]["annotations"][format!("etcd.{}.cattle.io/node-name", profile.name)].as_str()
}
