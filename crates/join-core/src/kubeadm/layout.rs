//! kubeadm's files, relative to its data folder.

pub const MANIFESTS: &str = "manifests";
pub const PKI: &str = "pki";
pub const CA_CERTIFICATE: &str = "pki/ca.crt";
pub const CA_KEY: &str = "pki/ca.key";
pub const API_SERVER_MANIFEST: &str = "manifests/kube-apiserver.yaml";
pub const ETCD_MANIFEST: &str = "manifests/etcd.yaml";
pub const ADMIN_KUBECONFIG: &str = "admin.conf";
pub const SUPER_ADMIN_KUBECONFIG: &str = "super-admin.conf";
pub const KUBELET_KUBECONFIG: &str = "kubelet.conf";
pub const BOOTSTRAP_KUBECONFIG: &str = "bootstrap-kubelet.conf";

/// The roles write `init` or `join` here before they start a node, and remove it once the node is verified.
pub const UNFINISHED_MARK: &str = "kubejoin/unfinished";
/// kubeadm's lies where `kubeadm reset` clears it, so that a node which is then made by hand is not taken for ours.
pub const KUBEADM_UNFINISHED_MARK: &str = "pki/kubejoin-unfinished";
/// The roles write this before they repoint a kubelet, and remove it once that is restarted.
pub const RESTART_MARK: &str = "kubejoin/restart-kubelet";

/// The roles keep copies of the operator's files here during a reset, under their full paths.
pub const KEPT: &str = "kubejoin/kept";

/// A file for each [`crate::pending::Work`].
pub const PENDING: &str = "kubejoin/pending";
/// The manifests of the static pods that a run has stopped.
pub const STOPPED: &str = "kubejoin/stopped";
/// After a recovery, the members that etcd had before, as JSON.
pub const OLD_MEMBERS: &str = "kubejoin/old-etcd-members.json";

/// What a join downloads, or the operator puts in place for kubeadm to use.
pub const SHARED_PKI: [&str; 8] = [
    CA_CERTIFICATE,
    CA_KEY,
    "pki/front-proxy-ca.crt",
    "pki/front-proxy-ca.key",
    "pki/etcd/ca.crt",
    "pki/etcd/ca.key",
    "pki/sa.key",
    "pki/sa.pub",
];
pub const API_SERVER_CERTIFICATE: &str = "pki/apiserver.crt";

/// These are absolute.
pub const KUBELET_CONFIG: &str = "/var/lib/kubelet/config.yaml";
pub const KUBELET_PODS: &str = "/var/lib/kubelet/pods";
pub const KUBELET_CERTIFICATE: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";
/// For what is too large for /etc: a backup on its way, and old etcd data.
pub const STORE: &str = "/var/lib/kubejoin";
pub const ETCD_FOLDER: &str = "/var/lib/etcd";
pub const ETCD_DATA: &str = "/var/lib/etcd/member";
pub const ETCD_DATABASE: &str = "/var/lib/etcd/member/snap/db";
pub const ETCD_UNITS: [&str; 3] = [
    "/etc/systemd/system/etcd.service",
    "/lib/systemd/system/etcd.service",
    "/usr/lib/systemd/system/etcd.service",
];
/// Where such a service is told of its certificates, besides its unit: by Kubespray, Debian, RHEL and etcd's manual.
pub const ETCD_SETTINGS: [&str; 4] =
    ["/etc/etcd.env", "/etc/default/etcd", "/etc/etcd", "/etc/systemd/system/etcd.service.d"];

/// The kubeconfigs that may name the cluster's shared endpoint.
pub const REPOINTABLE: [&str; 3] = [KUBELET_KUBECONFIG, ADMIN_KUBECONFIG, SUPER_ADMIN_KUBECONFIG];

/// Any of these makes the host a control plane, or the beginning of one.
pub const CONTROL_PLANE_TRACES: [&str; 3] = [API_SERVER_MANIFEST, ETCD_MANIFEST, CA_KEY];

/// Any of these shows that a join began.
pub const NODE_TRACES: [&str; 5] =
    [KUBELET_KUBECONFIG, BOOTSTRAP_KUBECONFIG, ADMIN_KUBECONFIG, CA_CERTIFICATE, KUBEADM_UNFINISHED_MARK];
