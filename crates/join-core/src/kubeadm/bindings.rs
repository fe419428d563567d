//! The ClusterRoleBindings that `kubeadm init` makes, for the cases in which it is too late or too old.

use serde_json::{Value, json};

pub const PATH: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
/// The group in admin.conf's certificate, and its binding's name.
pub const ADMINS: &str = "kubeadm:cluster-admins";

/// Gives admin.conf its rights.
pub fn admins() -> Value {
    binding(ADMINS, "cluster-admin", "Group", ADMINS)
}

/// Lets an API server reach kubelets, for logs and exec. From 1.33.12, 1.34.8, 1.35.5 and 1.36.1, kubeadm gives
/// its certificate no group and counts on this binding, which a join does not create.
pub fn kubelet_client() -> Value {
    binding(
        "kubeadm:apiserver-kubelet-client",
        "system:kubelet-api-admin",
        "User",
        "kube-apiserver-kubelet-client",
    )
}

fn binding(name: &str, role: &str, kind: &str, subject: &str) -> Value {
    let group = "rbac.authorization.k8s.io";
    json!({
        "metadata": {"name": name},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role},
        "subjects": [{"apiGroup": group, "kind": kind, "name": subject}],
    })
}
