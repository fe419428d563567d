//! Drains a node through the eviction API.

use std::time::Duration;

use join_core::drain::{self, BUDGETS_PATH, Budget, Pod};
use join_core::membership::NodeStatus;
use join_core::{Fault, Result, yaml};

use crate::api::Api;
use crate::{Deadline, poll};

/// The API answers a refused eviction with `Retry-After: 10`, and a budget may allow it sooner.
const ONE_CALL: Duration = Duration::from_secs(8);
/// For pods that are deleted once the time is up, and for volumes to be detached.
pub const AFTERMATH: Duration = Duration::from_secs(60);

pub struct Drain<'a> {
    pub api: &'a Api,
    pub node: &'a str,
    /// What it is cordoned for.
    pub owner: &'a str,
    /// Whether pods that cannot be evicted are deleted.
    pub force: bool,
    /// Whether its pods are known to be lost, although the Node may still be Ready.
    pub is_dead: bool,
}

impl Drain<'_> {
    /// The pods that have to go. It fails at one that no wait would get evicted.
    pub fn check(&self) -> Result<Vec<Pod>> {
        let (pods, budgets) = (self.pods()?, self.budgets()?);
        let is_dead = self.is_dead || !self.is_ready()?;
        match pods.iter().filter(|_| !self.force).find_map(|pod| pod.obstacle(&budgets, is_dead)) {
            Some(obstacle) => Err(Fault::from(obstacle).about(format!("{} cannot be drained", self.node))),
            None => Ok(pods),
        }
    }

    pub fn cordon(&self) -> Result<()> {
        self.api.edit(&NodeStatus::path(self.node), |node| drain::cordon(node, self.owner)).map(drop)
    }

    /// A failure leaves the Node as schedulable as it was.
    pub fn evict(&self, deadline: Deadline) -> Result<()> {
        // A pod that tolerates the cordon may come back, and must not be evicted for ever.
        let emptied = self.pods().and_then(|pods| {
            let late = poll::until(deadline, || self.round(&pods, false));
            late.or_else(|fault| {
                if self.force {
                    poll::until(Deadline::after(AFTERMATH), || self.round(&pods, true))
                } else {
                    Err(fault)
                }
            })
        });
        if let Err(fault) = emptied {
            self.api.edit(&NodeStatus::path(self.node), |node| drain::uncordon(node, self.owner))?;
            return Err(fault
                .about(format!("{} was not drained in time", self.node))
                .with_detail("changed", true));
        }
        // A DaemonSet's volumes stay, so this ends in no failure.
        let _ = poll::until(deadline.within(AFTERMATH), || {
            let node = self.api.get(&NodeStatus::path(self.node)).map_err(drop)?.unwrap_or_default();
            let is_detaching =
                |volume: &_| !yaml::items(&node["status"]["volumesInUse"]).contains(&volume_name(volume));
            let waits = NodeStatus::of(&node).ready
                && yaml::items(&node["status"]["volumesAttached"]).iter().any(is_detaching);
            if waits { Err(()) } else { Ok(()) }
        });
        Ok(())
    }

    /// It succeeds once none of `due` is left. On a node that is not Ready, a pod never ends.
    fn round(&self, due: &[Pod], deletes: bool) -> Result<()> {
        let mut left = self.pods()?;
        let can_end = !self.is_dead && self.is_ready()?;
        left.retain(|pod| due.iter().any(|old| old.uid == pod.uid) && (can_end || !pod.is_terminating));
        let budgets = if left.is_empty() { Vec::new() } else { self.budgets()? };
        let mut notes = Vec::new();
        for pod in &left {
            let refusal = match pod.is_terminating {
                true => None,
                false if self.force && (deletes || pod.obstacle(&budgets, true).is_some()) => {
                    self.api.delete(&pod.path(), &pod.uid).err()
                }
                false => self
                    .api
                    .within(ONE_CALL)
                    .create(&format!("{}/eviction", pod.path()), &pod.eviction())
                    .err(),
            };
            notes.push((
                refusal.is_none(),
                pod.lateness(&budgets, refusal.as_ref().map(|fault| fault.msg.as_str())),
            ));
        }
        notes.into_iter().min_by_key(|(is_going, _)| *is_going).map_or(Ok(()), |(_, note)| Err(note.into()))
    }

    fn is_ready(&self) -> Result<bool> {
        Ok(self.api.get(&NodeStatus::path(self.node))?.is_some_and(|node| NodeStatus::of(&node).ready))
    }

    fn pods(&self) -> Result<Vec<Pod>> {
        Ok(pods_on(self.api, self.node)?.into_iter().filter(Pod::must_go).collect())
    }

    fn budgets(&self) -> Result<Vec<Budget>> {
        self.api.list(BUDGETS_PATH, &[], Budget::of)
    }
}

fn volume_name(volume: &serde_json::Value) -> serde_json::Value {
    volume["name"].clone()
}

/// When a kubelet last renewed its lease, by its own clock.
pub fn last_heartbeat(api: &Api, node: &str) -> Result<Option<String>> {
    let lease = api.get(&format!("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}"))?;
    Ok(lease.and_then(|lease| lease["spec"]["renewTime"].as_str().map(str::to_owned)))
}

/// Whether a kubelet renews its lease in that time. Two readings are compared, so no clock has to be right.
pub fn await_heartbeat(api: &Api, node: &str, patience: Deadline) -> Result<bool> {
    let renewed = || last_heartbeat(api, node);
    let first = poll::until(patience, renewed)?;
    let seen = poll::until(patience, || if renewed().map_err(Some)? == first { Err(None) } else { Ok(()) });
    seen.map(|()| true).or_else(|fault| fault.map_or(Ok(false), Err))
}

pub fn pods_on(api: &Api, node: &str) -> Result<Vec<Pod>> {
    api.list("/api/v1/pods", &[("fieldSelector", &format!("spec.nodeName={node}"))], Pod::of)
}
