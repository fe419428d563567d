//! k0s: its files and its ClusterConfig.

use serde_json::Value;

use super::{Distribution, EmbeddedEtcd, Family, Layout, Profile};
use crate::kubeadm::layout::UNFINISHED_MARK;
use crate::{Address, Endpoint, Note, Reason, yaml};

pub const K0S: Profile = Profile {
    distribution: Distribution::K0s,
    family: Family::K0s,
    name: "k0s",
    api_port: 6443,
    worker_join_port: None,
    control_plane_join_port: Some(9443),
    data_dir: "/var/lib/k0s",
    traces: &["/var/lib/k0s/kubelet.conf", "/var/lib/k0s/pki/ca.crt"],
    layout: &Layout {
        kubelet_kubeconfig: "kubelet.conf",
        admin_kubeconfig: "pki/admin.conf",
        ca_certificates: &["pki/ca.crt"],
        node_traces: &[
            "kubelet.conf",
            "kubelet-bootstrap.conf",
            "kubelet/pki/kubelet-client-current.pem",
            "pki/ca.crt",
            UNFINISHED_MARK,
        ],
        control_plane_traces: &["pki/admin.conf", "pki/ca.key", "etcd/member"],
        hallmarks: &["pki/admin.conf", "kubelet/pki", "kubelet-bootstrap.conf", "worker-profile.yaml"],
        embedded_etcd: Some(EmbeddedEtcd {
            data: "etcd/member",
            peer_ca: "pki/etcd/ca.crt",
            peer_certificate: "pki/etcd/peer.crt",
            peer_key: "pki/etcd/peer.key",
            sqlite_instead: "db/state.db",
        }),
    },
    services: &["k0sworker", "k0scontroller"],
    config_file: Some("/etc/k0s/k0s.yaml"),
    // The second is where k0s keeps its run folder when it is not root.
    balancer_files: &["/run/k0s/nllb/kubeconfig.yaml", "run/nllb/kubeconfig.yaml"],
};

/// Where k0sctl keeps it too.
pub const TOKEN_FILE: &str = "/etc/k0s/k0stoken";

/// What `k0s backup` calls etcd's snapshot.
pub const SNAPSHOT: &str = "etcd-snapshot.db";
/// What that archive holds, and a controller does not make for itself.
pub const SHARED_FILES: [&str; 13] = [
    "pki/ca.crt",
    "pki/ca.key",
    "pki/sa.key",
    "pki/sa.pub",
    "pki/front-proxy-ca.crt",
    "pki/front-proxy-ca.key",
    "pki/etcd/ca.crt",
    "pki/etcd/ca.key",
    "pki/etcd/jwt.key",
    "pki/etcd/jwt.pub",
    "manifests",
    "images",
    "helmhome",
];

/// The shared endpoint that tokens name, if the configuration has one.
pub fn external_endpoint(config: &Value) -> Option<Endpoint> {
    let api = &config["spec"]["api"];
    let port = api["port"].as_u64().and_then(|port| port.try_into().ok()).unwrap_or(K0S.api_port);
    Some(yaml::text(&api["externalAddress"])?.parse::<Address>().ok()?.or_port(port))
}

/// A join gets past it, and the node then lacks much.
pub fn dead_external_address(endpoint: &Endpoint) -> Note {
    let msg = format!(
        "k0s's externalAddress {} does not answer, and kube-proxy, the `kubernetes` Service and konnectivity \
         (kubectl logs and exec) still use it",
        endpoint.authority()
    );
    Reason::NoServer.because(msg).with_hint(
        "Bring it back, with port 8132 too. Or change it in k0s.yaml on every controller, and restart them one at a time.",
    )
}

/// Flags that all controllers must agree on. Shared settings carry them under [`FLAGS_KEY`].
pub const SHARED_FLAGS: [&str; 3] = ["disable-components", "enable-dynamic-config", "feature-gates"];
pub const FLAGS_KEY: &str = "flags";

/// The first place in which `config` still has an address of the controller that `inherited` came from.
pub fn leftover_address(inherited: &Value, config: &Value) -> Option<&'static str> {
    let own =
        ["/spec/api/address", "/spec/storage/etcd/peerAddress"].map(|at| inherited.pointer(at)?.as_str());
    let places =
        ["/spec/api/extraArgs", "/spec/storage/etcd/extraArgs", "/spec/network/controlPlaneLoadBalancing"];
    places.into_iter().find(|at| {
        config.pointer(at).is_some_and(|part| own.iter().flatten().any(|address| mentions(part, address)))
    })
}

fn mentions(value: &Value, address: &str) -> bool {
    match value {
        // The other controllers belong among the peers.
        Value::Object(entries) => {
            entries.iter().any(|(key, it)| key != "unicastPeers" && mentions(it, address))
        }
        Value::Array(items) => items.iter().any(|it| mentions(it, address)),
        Value::String(text) => {
            text.split(',').any(|part| part.parse::<Address>().is_ok_and(|it| it.host.to_string() == address))
                || text.contains(&format!("//{address}:"))
        }
        _ => false,
    }
}
