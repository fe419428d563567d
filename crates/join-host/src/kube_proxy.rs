//! Restarts kube-proxy in batches. A DaemonSet's own rollout would stall on a dead node's pod.
//!
//! Nodes take their turn by name. Each batch is noted in the cluster before it begins, so the next
//! call sees that batch through and goes on behind it.

use std::num::NonZeroUsize;

use join_core::kubeadm::shared_config::{self, SharedConfig};
use join_core::membership::{NodeStatus, ready_condition};
use join_core::{Fault, Reason, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::Api;
use crate::poll;

const PODS_PATH: &str = "/api/v1/namespaces/kube-system/pods";
const CURRENT_BATCH: &str = "kubejoin.cluster/restarting";
/// A larger batch might not fit an annotation.
const MAX_BATCH: usize = 400;

#[derive(Clone, Serialize, Deserialize)]
struct Pod {
    name: String,
    node: String,
    uid: Value,
    #[serde(skip)]
    ready: bool,
    #[serde(skip)]
    leaving: bool,
}

/// A fault says whether anything was changed before it.
pub fn restart(api: &Api, batch_size: NonZeroUsize) -> Result<()> {
    let mut restart = Restart { api, changed: false, waiting: 0 };
    restart.run(batch_size.get().min(MAX_BATCH)).map_err(|fault| {
        let hint = format!("{} Run the task again, and the restart goes on where it stopped.", fault.hint);
        fault
            .about(format!("kube-proxy's restart stopped with {} pods still to go", restart.waiting))
            .with_hint(hint)
            .with_detail("changed", restart.changed)
            .with_detail("kube_proxy_restart_pending", true)
    })
}

/// After another change to the configuration, every pod is due again.
pub fn without_progress(mut config_map: Value) -> Value {
    if let Some(annotations) = config_map.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut)
    {
        annotations.remove(CURRENT_BATCH);
    }
    config_map
}

struct Restart<'a> {
    api: &'a Api,
    changed: bool,
    waiting: usize,
}

impl Restart<'_> {
    fn run(&mut self, batch_size: usize) -> Result<()> {
        let config_map = self.api.get(&SharedConfig::KubeProxy.path())?.unwrap_or_default();
        let noted = config_map["metadata"]["annotations"][CURRENT_BATCH].as_str().unwrap_or_default();
        let begun: Vec<Pod> = serde_json::from_str(noted).unwrap_or_default();
        let mut due = pods(self.api, "")?;
        let is_left = |old: &Pod| due.iter().any(|pod| pod.uid == old.uid && !pod.leaving);
        let undeleted: Vec<_> = begun.iter().filter(|old| is_left(old)).cloned().collect();
        due.retain(|pod| begun.last().is_none_or(|last| pod.node > last.node));
        due.sort_by(|one, other| one.node.cmp(&other.node));
        self.waiting = begun.len() + due.len();
        self.replace(&undeleted, &begun)?;
        let nodes: Vec<_> = due.chunk_by(|one, other| one.node == other.node).collect();
        for batch in nodes.chunks(batch_size).map(<[_]>::concat) {
            self.edit(|mut config_map| {
                config_map["metadata"]["annotations"][CURRENT_BATCH] = json!(batch).to_string().into();
                config_map
            })?;
            self.replace(&batch, &batch)?;
        }
        self.edit(|config_map| shared_config::without_pending_restart(without_progress(config_map)))
    }

    fn replace(&mut self, to_delete: &[Pod], to_await: &[Pod]) -> Result<()> {
        for pod in to_delete {
            self.api.delete(&format!("{PODS_PATH}/{}", pod.name), &pod.uid)?;
            self.changed = true;
        }
        for pod in to_await {
            if !pod.node.is_empty() {
                poll::until(self.api.deadline, || replaced(self.api, pod))?;
            }
            self.waiting -= 1;
        }
        Ok(())
    }

    fn edit(&mut self, edit: impl Fn(Value) -> Value) -> Result<()> {
        let path = SharedConfig::KubeProxy.path();
        poll::until(self.api.deadline, || {
            let Some(config_map) = self.api.get(&path)? else { return Ok(()) };
            let stored = self.api.replace(&path, &edit(config_map))?;
            stored.map(drop).ok_or_else(|| Fault::new(Reason::ApiError, "its configuration keeps changing"))
        })?;
        self.changed = true;
        Ok(())
    }
}

/// A node that is not Ready is not waited for. It gets its new pod when it returns.
fn replaced(api: &Api, old: &Pod) -> Result<()> {
    let successors = pods(api, &format!("spec.nodeName={}", old.node))?;
    if successors.iter().any(|pod| pod.uid != old.uid && pod.ready) {
        return Ok(());
    }
    match api.get(&NodeStatus::path(&old.node))?.as_ref().map(NodeStatus::of) {
        Some(node) if node.ready => {
            Err(Fault::new(Reason::NodeNotReady, format!("kube-proxy has not come back on {}", old.node)))
        }
        _ => Ok(()),
    }
}

fn pods(api: &Api, field_selector: &str) -> Result<Vec<Pod>> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    api.list(
        PODS_PATH,
        &[("labelSelector", "k8s-app=kube-proxy"), ("fieldSelector", field_selector)],
        |pod| Pod {
            name: text(&pod["metadata"]["name"]),
            node: text(&pod["spec"]["nodeName"]),
            uid: pod["metadata"]["uid"].clone(),
            ready: ready_condition(pod)["status"] == "True",
            leaving: !pod["metadata"]["deletionTimestamp"].is_null(),
        },
    )
}
