//! The ConfigMap in which kubejoin keeps what nothing else in a cluster remembers.

use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use crate::values::hex;

pub const COLLECTION: &str = "/api/v1/namespaces/kube-system/configmaps";
pub const PATH: &str = "/api/v1/namespaces/kube-system/configmaps/kubejoin";
const REMOVED: &str = "removed";
const OVERRIDES: &str = "overrides";
/// kube-proxy's server, while an upgrade may have replaced it.
pub const KUBE_PROXY_SERVER: &str = "kube-proxy-server";
const MAX_REMOVED: usize = 1000;

pub fn empty() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "kubejoin"}})
}

/// It tells a finished removal from a mistyped name, and does not name the node.
pub fn fingerprint(name: &str) -> String {
    hex(&digest(&SHA256, name.to_ascii_lowercase().as_bytes()).as_ref()[..8])
}

pub fn removed(record: &Value) -> Vec<String> {
    record["data"][REMOVED].as_str().unwrap_or_default().lines().map(str::to_owned).collect()
}

pub fn add_removed(record: &mut Value, names: &[String]) {
    let all = crate::endpoint::distinct(
        removed(record).into_iter().chain(names.iter().map(|name| fingerprint(name))),
    );
    record["data"][REMOVED] = all[all.len().saturating_sub(MAX_REMOVED)..].join("\n").into();
}

/// Those that were last applied.
pub fn overrides(record: &Value) -> Value {
    record["data"][OVERRIDES].as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(json!({}))
}

pub fn set_overrides(record: &mut Value, overrides: &Value) {
    record["data"][OVERRIDES] = format!("{overrides:#}\n").into();
}
