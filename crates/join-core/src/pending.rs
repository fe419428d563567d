//! Work that a run has begun on a host. Each has a file there until it is done, so that the next run can finish it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each with the text of its file.
pub type Pending = BTreeMap<Work, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Remove,
    /// The text lists the certificates.
    Renew,
    /// The text is the Node's name, which the kubelet's files may no longer tell.
    RenewKubelet,
    /// This control plane's manifests may be ahead of the cluster's configuration.
    Configure,
    /// While kubeadm runs, the text of these three is the server that kubelet.conf named, and the one that it has meanwhile.
    ConfigureKubelet,
    Upgrade,
    UpgradeKubelet,
    /// Beside `Upgrade`, on the control plane that runs `kubeadm upgrade apply`.
    UpgradeCluster,
    /// A control plane that is stopped for a recovery from another.
    Stopped,
    /// The rest are the states of the control plane that a recovery starts from, in order. The text names the snapshot,
    /// if there is one. `Restore` is that of a member, and the next two are those of a blank host.
    Restore,
    Rebuild,
    Rebuilt,
    Recovered,
}

impl Work {
    pub const RECOVERY: [Self; 4] = [Self::Restore, Self::Rebuild, Self::Rebuilt, Self::Recovered];

    pub fn file_name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    pub fn from_file_name(name: &str) -> Option<Self> {
        Self::deserialize(&serde_json::json!(name)).ok()
    }

    /// Whether only the playbook that began it may touch the host.
    pub fn is_exclusive(self) -> bool {
        matches!(self, Self::Remove | Self::Stopped | Self::Restore | Self::Rebuild | Self::Rebuilt)
    }
}

/// How far a recovery from this host has come. A state's file is written before the previous one is removed.
pub fn recovery(pending: &Pending) -> Option<(Work, &str)> {
    Work::RECOVERY.into_iter().rev().find_map(|work| Some((work, pending.get(&work)?.as_str())))
}
