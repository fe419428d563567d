//! Which pods a drain evicts, and what keeps it from that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::membership::ready_condition;
use crate::{Note, Reason, yaml};

pub const BUDGETS_PATH: &str = "/apis/policy/v1/poddisruptionbudgets";
/// On a Node that kubejoin has cordoned, what for. Nothing else uncordons it.
const CORDONED: &str = "kubejoin.cluster/cordoned";
pub const UPGRADE: &str = "upgrade";
pub const REMOVAL: &str = "removal";
const FORCE: &str = "or run again with -e kubejoin_drain_force=true, which deletes it";

#[derive(Clone, Debug)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub uid: Value,
    pub is_terminating: bool,
    labels: Value,
    /// A mirror pod or a DaemonSet's, which would come straight back.
    belongs_to_node: bool,
    has_controller: bool,
    has_ended: bool,
    is_running: bool,
    is_ready: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Budget {
    /// Its namespace and name, with a slash between them.
    pub name: String,
    /// Whether it would allow no eviction even if all its pods were healthy.
    pub is_rigid: bool,
    #[serde(skip)]
    allows_none: bool,
    #[serde(skip)]
    lets_unhealthy_go: bool,
    #[serde(skip)]
    selector: Value,
}

impl Pod {
    pub fn of(pod: &Value) -> Self {
        let metadata = &pod["metadata"];
        let text = |key: &str| metadata[key].as_str().unwrap_or_default().to_owned();
        let controller =
            yaml::items(&metadata["ownerReferences"]).iter().find(|owner| owner["controller"] == true);
        let phase = pod["status"]["phase"].as_str();
        Self {
            namespace: text("namespace"),
            name: text("name"),
            uid: metadata["uid"].clone(),
            is_terminating: !metadata["deletionTimestamp"].is_null(),
            labels: metadata["labels"].clone(),
            belongs_to_node: !metadata["annotations"]["kubernetes.io/config.mirror"].is_null()
                || controller.is_some_and(|owner| owner["kind"] == "DaemonSet"),
            has_controller: controller.is_some(),
            has_ended: matches!(phase, Some("Succeeded" | "Failed")),
            is_running: phase == Some("Running"),
            is_ready: ready_condition(pod)["status"] == "True",
        }
    }

    pub fn must_go(&self) -> bool {
        !self.belongs_to_node
    }

    pub fn path(&self) -> String {
        format!("/api/v1/namespaces/{}/pods/{}", self.namespace, self.name)
    }

    pub fn label(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn eviction(&self) -> Value {
        json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": self.name, "namespace": self.namespace},
            "deleteOptions": {"preconditions": {"uid": self.uid}},
        })
    }

    fn budgets<'a>(&self, all: &'a [Budget]) -> Vec<&'a Budget> {
        // The API holds no other pod against a budget.
        all.iter().filter(|budget| self.is_running && !self.is_terminating && budget.covers(self)).collect()
    }

    /// Why no wait would get it evicted. A pod with no controller is lost already if its node `is_dead`.
    pub fn obstacle(&self, budgets: &[Budget], is_dead: bool) -> Option<Note> {
        let pod = self.label();
        let (msg, remedy) = match self.budgets(budgets)[..] {
            [one, other, ..] => (
                format!(
                    "the pod {pod} has two PodDisruptionBudgets, {} and {}, so the API evicts it never",
                    one.name, other.name
                ),
                "Leave it one",
            ),
            [budget] if budget.is_rigid && (self.is_ready || !budget.lets_unhealthy_go) => (
                format!("the PodDisruptionBudget {} allows no eviction of the pod {pod}", budget.name),
                "Add a replica or loosen the budget",
            ),
            _ if self.has_controller || self.has_ended || self.is_terminating || is_dead => return None,
            _ => {
                (format!("the pod {pod} has no controller, so nothing would replace it"), "Move it yourself")
            }
        };
        Some(Reason::DrainBlocked.because(msg).with_hint(format!("{remedy}, {FORCE}.")))
    }

    /// Why it is still there when the time is up. `refusal` is why its last eviction failed, if it did.
    pub fn lateness(&self, budgets: &[Budget], refusal: Option<&str>) -> Note {
        let (msg, hint) = match (self.budgets(budgets).first(), refusal) {
            (_, None) => (
                "has not ended".to_owned(),
                "Look at its finalizers and its kubelet, or raise kubejoin_drain_timeout.".to_owned(),
            ),
            (Some(budget), _) => (
                format!("is held by the PodDisruptionBudget {}", budget.name),
                format!("See why its other pods are not ready, {FORCE}."),
            ),
            (None, Some(why)) => (format!("was not evicted ({why})"), format!("Remove that cause, {FORCE}.")),
        };
        Reason::DrainBlocked.because(format!("the pod {} {msg}", self.label())).with_hint(hint)
    }
}

impl Budget {
    pub fn of(budget: &Value) -> Self {
        let text = |key: &str| budget["metadata"][key].as_str().unwrap_or_default();
        let count = |key: &str| budget["status"][key].as_u64().unwrap_or_default();
        let has_pods = count("expectedPods") > 0;
        Self {
            name: format!("{}/{}", text("namespace"), text("name")),
            is_rigid: has_pods && count("desiredHealthy") >= count("expectedPods"),
            allows_none: has_pods && count("disruptionsAllowed") == 0,
            lets_unhealthy_go: budget["spec"]["unhealthyPodEvictionPolicy"] == "AlwaysAllow",
            selector: budget["spec"]["selector"].clone(),
        }
    }

    pub fn blocks_now(&self) -> bool {
        self.allows_none
    }

    /// An empty selector covers the whole namespace, and a missing one nothing.
    fn covers(&self, pod: &Pod) -> bool {
        let is_met = |term: &Value| {
            let label = &pod.labels[term["key"].as_str().unwrap_or_default()];
            match term["operator"].as_str() {
                Some("In") => yaml::items(&term["values"]).contains(label),
                Some("NotIn") => !yaml::items(&term["values"]).contains(label),
                Some("Exists") => !label.is_null(),
                _ => label.is_null(),
            }
        };
        let mut labels = self.selector["matchLabels"].as_object().into_iter().flatten();
        self.name.split('/').next() == Some(&pod.namespace)
            && self.selector.is_object()
            && labels.all(|(key, value)| pod.labels[key] == *value)
            && yaml::items(&self.selector["matchExpressions"]).iter().all(is_met)
    }
}

pub fn is_cordoned(node: &Value) -> bool {
    node["spec"]["unschedulable"] == true
}

pub fn is_cordoned_by(node: &Value, owner: &str) -> bool {
    is_cordoned(node) && node["metadata"]["annotations"][CORDONED] == owner
}

pub fn cordon(node: &mut Value, owner: &str) {
    if !is_cordoned(node) {
        node["spec"]["unschedulable"] = true.into();
        node["metadata"]["annotations"][CORDONED] = owner.into();
    }
}

pub fn uncordon(node: &mut Value, owner: &str) {
    if is_cordoned_by(node, owner) {
        node["spec"]["unschedulable"] = false.into();
        node["metadata"]["annotations"].as_object_mut().map(|annotations| annotations.shift_remove(CORDONED));
    }
}
