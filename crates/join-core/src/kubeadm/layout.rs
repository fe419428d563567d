//! kubeadm's files, relative to its data folder.

pub const MANIFESTS: &str = "manifests";
pub const PKI: &str = "pki";
pub const CA_CERTIFICATE: &str = "pki/ca.crt";
pub const CA_KEY: &str = "pki/ca.key";
pub const API_SERVER_MANIFEST: &str = "manifests/kube-apiserver.yaml";
pub const ETCD_MANIFEST: &str = "manifests/etcd.yaml";
pub const ADMIN_KUBECONFIG: &str = "admin.conf";
pub const KUBELET_KUBECONFIG: &str = "kubelet.conf";
pub const BOOTSTRAP_KUBECONFIG: &str = "bootstrap-kubelet.conf";

/// The roles write `init` or `join` here before they start a node, and remove it once the node is verified.
pub const UNFINISHED_MARK: &str = "kubejoin/unfinished";
/// kubeadm's lies where `kubeadm reset` clears it, so that a node which is then made by hand is not taken for ours.
pub const KUBEADM_UNFINISHED_MARK: &str = "pki/kubejoin-unfinished";
/// The roles write this before they repoint a kubelet, and remove it once that is restarted.
pub const RESTART_MARK: &str = "kubejoin/restart-kubelet";

/// The kubeconfigs that may name the cluster's shared endpoint.
pub const REPOINTABLE: [&str; 3] = [KUBELET_KUBECONFIG, ADMIN_KUBECONFIG, "super-admin.conf"];

/// Any of these makes the host a control plane, or the beginning of one.
pub const CONTROL_PLANE_TRACES: [&str; 3] = [API_SERVER_MANIFEST, ETCD_MANIFEST, CA_KEY];

/// Any of these shows that a join began.
pub const NODE_TRACES: [&str; 5] =
    [KUBELET_KUBECONFIG, BOOTSTRAP_KUBECONFIG, ADMIN_KUBECONFIG, CA_CERTIFICATE, KUBEADM_UNFINISHED_MARK];
