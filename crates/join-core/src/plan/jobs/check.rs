//! Looks for what would stop a join, before any host is changed.

use crate::distro::Role;
use crate::plan::Action;
use crate::plan::schedule::Builder;
use crate::plan::step::{Op, Step};

pub(super) fn new_hosts(run: &mut Builder<'_>) {
    let work = run.new_hosts().into_iter().map(|(host, verdict)| {
        let step = |title, op| Step::new(title, verdict.note.reason, op);
        let mut steps = vec![step("Check its name, addresses, files and ports", Op::Check)];
        // The API servers of the others reach a kubelet through its own tunnel.
        let is_dialled = run.is_kubeadm() || verdict.role == Role::ControlPlane;
        let has_yet_to_join = matches!(verdict.action, Action::Join | Action::Rejoin);
        if let Some(peer) = verdict.as_peer.clone().filter(|_| is_dialled && has_yet_to_join) {
            steps.push(
                step("Try its ports from a control plane", Op::CheckPorts { peer }).on(&run.leader.name),
            );
        }
        (host, steps)
    });
    run.stage("Check the new hosts", work.collect());
}

/// Members are tried too, since they would have to join again after a loss.
pub(super) fn joins(run: &mut Builder<'_>) {
    let is_tried =
        |action: Action| !run.schedule.cluster.is_new && (action == Action::Keep || action.is_new());
    let work = run.hosts(is_tried).into_iter().map(|(host, verdict)| {
        let step = |title, op| Step::new(title, verdict.note.reason, op);
        let mut steps = vec![step("Try the way to a control plane", Op::ProbeJoin)];
        if verdict.action == Action::Join {
            steps.push(step("Ask whether its Node name is free", Op::ProbeName).on(&run.leader.name));
        }
        (host, steps)
    });
    run.stage("Try the joins", work.collect());
}
