//! Creates a cluster on its first control plane.

use super::{join, labels};
use crate::plan::Action;
use crate::plan::schedule::Builder;
use crate::plan::step::{Op, Step};

pub(super) fn cluster(run: &mut Builder<'_>) {
    let work = run.hosts(Action::founds).into_iter().map(|(host, verdict)| {
        let step = |title, op| Step::new(title, verdict.note.reason, op);
        let mut steps = vec![join::preparation(verdict)];
        steps.extend(join::reset(run, verdict));
        steps.extend([
            step("Write the configuration and run the preflight checks", Op::Begin),
            step("Start the first control plane", Op::Start),
            join::await_control_plane(verdict),
        ]);
        // kubeadm's init runs in two halves, so that a dead component or endpoint is named.
        if run.is_kubeadm() {
            steps.extend([
                step("Wait until the endpoint leads to it", Op::AwaitEndpoint),
                step("Upload the cluster's configuration and install the add-ons", Op::SetUp),
            ]);
        }
        steps.extend(join::onto_proxy(run, host, verdict));
        steps.extend(labels::of_new_host(run, host));
        steps.push(join::confirmation(verdict));
        (host, steps)
    });
    run.gate("Create the cluster", work.collect(), "Left as it was, because {} failed to found the cluster.");
}
