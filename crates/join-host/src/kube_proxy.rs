//! Restarts kube-proxy in batches. A DaemonSet's own rollout would stall on a dead node's pod.

use std::num::NonZeroUsize;

use join_core::kubeadm::shared_config::{self, SharedConfig};
use join_core::membership::{NodeStatus, ready_condition};
use join_core::{Fault, Reason, Result};
use serde_json::Value;

use crate::api::Api;
use crate::poll;

const PODS_PATH: &str = "/api/v1/namespaces/kube-system/pods";

struct Pod {
    name: String,
    node: String,
    uid: Value,
    ready: bool,
}

pub fn restart(api: &Api, batch_size: NonZeroUsize) -> Result<()> {
    for batch in pods(api, "")?.chunks(batch_size.get()) {
        for pod in batch {
            api.delete(&format!("{PODS_PATH}/{}", pod.name), &pod.uid)?;
        }
        for pod in batch.iter().filter(|pod| !pod.node.is_empty()) {
            poll::until(api.deadline, || replaced(api, pod))?;
        }
    }
    let path = SharedConfig::KubeProxy.path();
    poll::until(api.deadline, || {
        let Some(config_map) = api.get(&path)? else { return Ok(()) };
        let stored = api.replace(&path, &shared_config::without_pending_restart(config_map))?;
        stored
            .map(drop)
            .ok_or_else(|| Fault::new(Reason::ApiError, "kube-proxy's configuration keeps changing"))
    })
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
        },
    )
}
