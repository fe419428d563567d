//! Brings changed overrides into the configuration that a running cluster keeps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::local_proxy::checksum;
use super::names;
use crate::{Fault, Reason, Result, yaml};

/// The overrides that a running cluster keeps. The other kinds are those of one init or join.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Kind {
    #[serde(rename = "ClusterConfiguration")]
    Cluster,
    #[serde(rename = "KubeletConfiguration")]
    Kubelet,
    #[serde(rename = "KubeProxyConfiguration")]
    KubeProxy,
}

/// What no control plane can change by itself.
const FIXED: [&str; 8] = [
    "/kubernetesVersion",
    "/controlPlaneEndpoint",
    "/certificatesDir",
    "/clusterName",
    "/networking",
    "/encryptionAlgorithm",
    "/etcd/external",
    "/etcd/local/dataDir",
];

/// How a host's overrides differ from the cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Drift {
    /// The kinds that would change.
    pub kinds: Vec<Kind>,
    /// The settings among them that cannot.
    pub fixed: Vec<String>,
    /// The `certSANs` that they have.
    pub names: Vec<String>,
    /// Whether the cluster's record of the overrides is another.
    pub is_unrecorded: bool,
    /// A digest of the overrides, to compare hosts by.
    pub digest: String,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Cluster, Self::Kubelet, Self::KubeProxy];

    pub fn name(self) -> &'static str {
        self.place().0
    }

    pub fn path(self) -> String {
        format!("/api/v1/namespaces/kube-system/configmaps/{}", self.place().1)
    }

    pub fn key(self) -> &'static str {
        self.place().2
    }

    fn place(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Cluster => ("ClusterConfiguration", "kubeadm-config", "ClusterConfiguration"),
            Self::Kubelet => ("KubeletConfiguration", "kubelet-config", "kubelet"),
            Self::KubeProxy => ("KubeProxyConfiguration", "kube-proxy", "config.conf"),
        }
    }

    pub fn document(self, config_map: &Value) -> Result<Value> {
        let missing = || Fault::new(Reason::ApiError, format!("the cluster has no {}", self.name()));
        Ok(yaml::parse(config_map["data"][self.key()].as_str().ok_or_else(missing)?)?[0].take())
    }

    /// The cluster's document, with what `recorded` had put there taken out and what is `wished` put in.
    pub fn updated(self, current: &Value, recorded: &Value, wished: &Value) -> Value {
        let mut updated = current.clone();
        update(&mut updated, &recorded[self.name()], &wished[self.name()]);
        updated
    }
}

/// The part of the overrides that is recorded in the cluster.
pub fn lasting(overrides: &Value) -> Value {
    let kinds = Kind::ALL.into_iter().map(|kind| (kind.name(), overrides[kind.name()].clone()));
    let mut lasting: Value =
        kinds.filter(|(_, settings)| settings.as_object().is_some_and(|map| !map.is_empty())).collect();
    lasting.sort_all_objects();
    lasting
}

impl Drift {
    /// `current` gives the cluster's document of a kind, if it has one.
    pub fn of(overrides: &Value, recorded: &Value, current: impl Fn(Kind) -> Option<Value>) -> Self {
        let wished = lasting(overrides);
        let names = names::in_configuration(&wished[Kind::Cluster.name()]);
        let mut drift = Self {
            names,
            is_unrecorded: wished != *recorded,
            digest: checksum(&wished.to_string()),
            ..Self::default()
        };
        for kind in Kind::ALL.into_iter().filter(|kind| wished[kind.name()] != recorded[kind.name()]) {
            let Some(current) = current(kind) else { continue };
            let updated = kind.updated(&current, recorded, &wished);
            drift.kinds.extend((updated != current).then_some(kind));
            let fixed = FIXED
                .into_iter()
                .filter(|place| kind == Kind::Cluster && updated.pointer(place) != current.pointer(place));
            drift.fixed.extend(fixed.map(|place| place[1..].replace('/', ".")));
        }
        drift
    }
}

/// Mappings merge. In a list, what others have added stays, and an entry with a `name` replaces those of that name.
fn update(current: &mut Value, old: &Value, new: &Value) {
    if old == new {
        return;
    }
    match if new.is_null() { old } else { new } {
        Value::Object(_) => {
            let mut map = current.as_object().cloned().unwrap_or_default();
            let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
            for key in crate::endpoint::distinct(keys) {
                let mut child = map.get(key).cloned().unwrap_or_default();
                update(&mut child, &old[key], &new[key]);
                match child {
                    Value::Null => map.shift_remove(key),
                    child => map.insert(key.clone(), child),
                };
            }
            *current = if map.is_empty() && !current.is_object() { Value::Null } else { map.into() };
        }
        Value::Array(_) => {
            let (old, wished) = (yaml::items(old), yaml::items(new));
            let is_replaced = |item: &Value| {
                item.get("name").is_some_and(|name| wished.iter().any(|wish| wish["name"] == *name))
            };
            let stays = |item: &&Value| {
                wished.contains(item) || !(old.contains(item) || is_replaced(item) || *new == json!([]))
            };
            let mut items: Vec<_> = yaml::items(current).iter().filter(stays).cloned().collect();
            items.extend(wished.iter().filter(|wish| !yaml::items(current).contains(wish)).cloned());
            if items != yaml::items(current) {
                *current = if items.is_empty() { Value::Null } else { items.into() };
            }
        }
        // kubeadm leaves a zero out when it stores a document.
        _ if current.is_null() && *new == "" => {}
        _ => *current = new.clone(),
    }
}
