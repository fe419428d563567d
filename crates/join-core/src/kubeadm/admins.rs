//! The binding that gives admin.conf its rights, as kubeadm makes it.

use serde_json::{Value, json};

/// The group in admin.conf's certificate, and the binding's name.
pub const GROUP: &str = "kubeadm:cluster-admins";
pub const BINDINGS_PATH: &str = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";

pub fn binding() -> Value {
    let api_group = "rbac.authorization.k8s.io";
    json!({
        "metadata": {"name": GROUP},
        "roleRef": {"apiGroup": api_group, "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"apiGroup": api_group, "kind": "Group", "name": GROUP}],
    })
}
