//! Gives Nodes the labels and taints of the inventory.

use crate::Reason;
use crate::plan::schedule::{Builder, RunMode};
use crate::plan::step::{Op, Step};
use crate::plan::{Action, Surveyed};

fn step(run: &Builder<'_>, host: &Surveyed, is_new: bool) -> Option<Step> {
    let node = if is_new { host.wished_name() } else { host.node_name() };
    let op = Op::Label { node, wishes: host.labels.clone().ok()?, is_new };
    Some(Step::new("Set its labels and taints", Reason::SettingDiffers, op).on(&run.leader.name))
}

/// A kubelet may not give itself a role.
pub(super) fn of_new_host(run: &Builder<'_>, host: &Surveyed) -> Option<Step> {
    step(run, host, true).filter(|_| host.labels.as_ref().is_ok_and(|wishes| !wishes.is_empty()))
}

/// A kubelet brings its taints only to a Node that it creates.
pub(super) fn of_old_node(run: &Builder<'_>, host: &Surveyed) -> Option<Step> {
    let nodes = run.view()?.nodes.as_ref()?;
    of_new_host(run, host).filter(|_| nodes.iter().any(|node| node.name == host.wished_name()))
}

pub(super) fn members(run: &mut Builder<'_>) {
    let mut work = Vec::new();
    for (host, _) in run.hosts(|action| action == Action::Keep && run.intent.mode != RunMode::Scale) {
        let Some(node) = host.info.as_ref().and_then(|info| info.node.as_ref()) else { continue };
        if host.labels.as_ref().is_ok_and(|wishes| !wishes.are_met_by(node)) {
            work.push((host, Vec::from_iter(step(run, host, false))));
        }
    }
    run.stage("Label and taint the Nodes", work);
}
