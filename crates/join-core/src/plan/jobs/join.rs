//! Joins hosts to a running cluster.

use super::{labels, mend, proxy};
use crate::distro::{Family, Role};
use crate::membership::Operation;
use crate::plan::schedule::{Builder, Need};
use crate::plan::step::{Op, Step};
use crate::plan::{Action, Surveyed, Verdict};

pub(super) fn prepare(run: &mut Builder<'_>) {
    let joiners = run.new_hosts().into_iter().filter(|(_, verdict)| !verdict.action.founds());
    let work = joiners.map(|(host, verdict)| (host, vec![preparation(verdict)]));
    run.stage("Prepare the joining hosts", work.collect());
}

pub(super) fn hosts(run: &mut Builder<'_>) -> Vec<Need> {
    let joiners = run.new_hosts().into_iter().filter(|(_, verdict)| !verdict.action.founds());
    let work = joiners.map(|(host, verdict)| (host, steps(run, host, verdict))).collect();
    run.rolling("Join", work, "Not joined, because {} failed and etcd is not grown after a failure.", false)
}

fn steps(run: &Builder<'_>, host: &Surveyed, verdict: &Verdict) -> Vec<Step> {
    let step = |title, op| Step::new(title, verdict.note.reason, op);
    let (leader, family) = (run.leader.name.as_str(), run.request.profile.family);
    let is_control_plane = verdict.role == Role::ControlPlane;
    let resumes = verdict.action == Action::ResumeJoin;
    // The path is tried before a reset, which would be for nothing if the join then failed.
    let mut steps = vec![
        step("Obtain the credentials", Op::Grant).on(leader),
        step("Find a control plane that is up, and try the way to it", Op::FindServer),
    ];
    steps.extend(late_member(run, host, verdict));
    steps.extend(reset(run, verdict));
    if !resumes {
        steps.push(step("Wait until no Ready Node has its name", Op::AwaitName).on(leader));
        steps.extend(labels::of_old_node(run, host));
        if is_control_plane {
            steps.push(step("Wait until every etcd member is healthy", Op::GuardEtcd).on(leader));
        }
    }
    steps.push(step("Write the configuration and run the preflight checks", Op::Begin));
    match family {
        Family::Kubeadm if resumes && is_control_plane => {
            steps.push(step("Label and taint its Node", Op::SetUp))
        }
        Family::Kubeadm if resumes => {}
        _ => steps.push(step("Join the cluster", Op::Start)),
    }
    steps.extend(is_control_plane.then(|| await_control_plane(verdict)));
    steps.extend(onto_proxy(run, host, verdict));
    steps.extend(labels::of_new_host(run, host));
    steps.push(confirmation(verdict));
    if family == Family::Kubeadm {
        steps.push(step("Remove the credentials from the host", Op::Forget).always());
    }
    // The tokens of k3s and RKE2 last.
    if family != Family::Supervised {
        steps.push(step("Revoke the credentials", Op::Revoke).on(leader).always());
    }
    // A join through one control plane leaves the kubelet on it.
    if (family == Family::Kubeadm || !is_control_plane) && run.addresses.proxy.is_none() {
        steps.push(mend::repointing(run, host, verdict.note.reason));
    }
    steps
}

/// The proxy needs a running kubelet, so a join goes straight to a control plane. It is complete only after this.
pub(super) fn onto_proxy(run: &Builder<'_>, host: &Surveyed, verdict: &Verdict) -> Vec<Step> {
    let repoint = run.addresses.proxy.as_ref().map(|_| mend::repointing(run, host, verdict.note.reason));
    proxy::upkeep(run, host).into_iter().chain(repoint).collect()
}

pub(super) fn preparation(verdict: &Verdict) -> Step {
    Step::new("Install what a node needs", verdict.note.reason, Op::Prepare)
}

/// The `kubeadm join` of a killed run goes on, and may get a vote in etcd after the survey. It has the Node's name.
fn late_member(run: &Builder<'_>, host: &Surveyed, verdict: &Verdict) -> Vec<Step> {
    let is_joining = host.info.as_ref().is_some_and(|info| info.unfinished == Some(Operation::Join));
    let is_stacked = run.is_kubeadm() && run.view().is_some_and(|view| view.etcd_members.is_some());
    let is_reset = verdict.action == Action::Rejoin && verdict.role == Role::ControlPlane;
    if !(is_joining && is_stacked && is_reset && verdict.etcd_member.is_none()) {
        return Vec::new();
    }
    let step = |title, op| Step::new(title, verdict.note.reason, op);
    let leave = Op::RemoveMember { id: host.node_name(), own: true };
    vec![
        step("Wait for a join that is still at work", Op::AwaitTurn),
        step("Remove its etcd member, if it has one by now", leave).on(&run.leader.name),
    ]
}

/// None without the operator's consent, which these two actions stand for.
pub(super) fn reset(run: &Builder<'_>, verdict: &Verdict) -> Vec<Step> {
    if !matches!(verdict.action, Action::Reinit | Action::Rejoin) {
        return Vec::new();
    }
    let step = |title, op| Step::new(title, verdict.note.reason, op);
    // A vote that stays behind with no data can cost the quorum.
    let leave =
        |id| step("Remove its old etcd member", Op::RemoveMember { id, own: true }).on(&run.leader.name);
    let retires = !run.is_kubeadm() && verdict.etcd_member.is_some();
    let mut steps =
        Vec::from_iter(retires.then(|| step("Stop its service, unless etcd needs its vote", Op::Retire)));
    steps.extend(verdict.etcd_member.clone().map(leave));
    let skips = verdict.reset_skips.unwrap_or_default().iter().map(ToString::to_string).collect();
    steps.push(step("Reset the host, as kubejoin_rejoin allows", Op::Reset { skips }));
    // A host keeps its programs for as long as it has a kubelet.conf.
    steps.extend(run.is_kubeadm().then(|| preparation(verdict)));
    steps
}

/// kubeadm can exit 0 while all the components crash.
pub(super) fn await_control_plane(verdict: &Verdict) -> Step {
    let op = Op::AwaitControlPlane { successes: 1 };
    Step::new("Wait until its control plane components are ready", verdict.note.reason, op)
}

pub(super) fn confirmation(verdict: &Verdict) -> Step {
    Step::new("Wait until its Node is registered", verdict.note.reason, Op::Confirm)
}
