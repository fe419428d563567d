//! Brings etcd back as a new cluster of one member. The other control planes join it after a second survey.

use super::{remove, renew};
use crate::Reason;
use crate::membership::{NodeInfo, Operation};
use crate::pending::Work;
use crate::plan::cluster::answered;
use crate::plan::recovery::Recovery;
use crate::plan::schedule::{Builder, Need};
use crate::plan::step::{Op, Step};
use crate::plan::{Action, Surveyed, diagnosis};

const HELD: &str = "Left as it was, because a step of the recovery failed on {}.";

fn step(title: &str, op: Op) -> Step {
    Step::new(title, Reason::Requested, op)
}

pub(super) fn cluster<'a>(run: &mut Builder<'a>, recovery: &Recovery<'a>) {
    let Recovery { source, reached, rebuilds, others, .. } = recovery;
    recovery.warnings.iter().for_each(|warning| run.tell(warning.clone()));
    let snapshot = run.request.snapshot().to_owned();
    let survivors = diagnosis::survivors(run.request);
    let highest = survivors.first().map_or(0, |(_, data)| data.revision);
    let is_restored = matches!(reached, Some(Work::Rebuilt | Work::Recovered));
    let is_kubelet = |host: &Surveyed, info: &NodeInfo| {
        !host.is_control_plane()
            && info.node_name.is_some()
            && !run.cluster.is_foreign(info)
            && !info.has_expired_certificate()
    };
    let workers: Vec<_> = answered(run.request.hosts.iter())
        .filter(|(host, info)| is_kubelet(host, info) && !run.cluster.is_leaving(host))
        .collect();
    if !is_restored {
        let mut steps = Vec::new();
        if !snapshot.is_empty() {
            // Blank control planes cannot tell which cluster is meant, and its workers can.
            let of_workers = workers.iter().flat_map(|(_, info)| info.ca_cert_hash.clone()).take(1);
            let ca_cert_hash = if run.plan.ca_cert_hash.is_empty() {
                of_workers.collect()
            } else {
                run.plan.ca_cert_hash.clone()
            };
            let known = survivors.is_empty().then(|| run.request.known_control_planes());
            steps.push(step(
                "Copy the snapshot to it, and verify it",
                Op::Unpack { ca_cert_hash, rebuilds: *rebuilds, known },
            ));
        }
        steps.extend(rebuilds.then(|| step("Install what a node needs", Op::Prepare)));
        let op = Op::PrepareRestore { rebuilds: *rebuilds, from_snapshot: !snapshot.is_empty(), highest };
        steps.extend(run.is_kubeadm().then(|| step("Find etcd's program for a restore, and try it", op)));
        let op = Op::CheckRestore { rebuilds: *rebuilds };
        steps.extend((!run.is_kubeadm()).then(|| step("Check its program and its configuration", op)));
        run.gate("Prepare the restore, while nothing is stopped", vec![(source, steps)], HELD);
        // The mark comes first, so that a run which is killed after the restore still knows whose kubelet to restart.
        let marks = workers
            .iter()
            .map(|(host, _)| (*host, vec![step("Note that its kubelet is to restart", Op::MarkRestart)]));
        run.gate("Prepare the workers", marks.collect(), HELD);
    }
    let stop = others.iter().map(|host| (*host, vec![step("Stop its API server and its etcd", Op::Stop)]));
    run.gate("Stop the other control planes", stop.collect(), HELD);
    let op =
        Op::Restore { snapshot: snapshot.clone(), rebuilds: *rebuilds, highest, is_anew: reached.is_none() };
    // The others renew their certificates as they start, which the restore has them do.
    let own = source.info.as_ref().filter(|_| run.is_kubeadm());
    let expired =
        own.iter().flat_map(|info| &info.certificates).filter(|it| it.has_expired() && it.can_renew);
    let certificates: Vec<_> = expired.map(|it| it.name.clone()).collect();
    let mut steps = Vec::from_iter(
        (!certificates.is_empty()).then(|| step("Renew its certificates", Op::Renew { certificates })),
    );
    steps.push(step("Set its etcd data aside, and restore", op));
    steps.extend((*rebuilds && run.is_kubeadm()).then(|| step("Start the control plane", Op::Start)));
    steps.push(step(
        "Wait until its control plane components are ready",
        Op::AwaitControlPlane { successes: 3 },
    ));
    let is_locked_out = |info: &&NodeInfo| {
        info.kubelet_certificate().is_some_and(|it| it.has_expired())
            || info.pending.contains_key(&Work::RenewKubelet)
    };
    if let Some(info) = own.filter(is_locked_out) {
        steps.extend(renew::kubelet(
            run,
            source,
            info.pending.get(&Work::RenewKubelet).unwrap_or(&source.node_name()),
        ));
    }
    steps.extend(rebuilds.then(|| step("Label and taint its Node", Op::FinishRebuild { snapshot })));
    steps.push(step(
        "Mark the Nodes of the old control planes as not ready",
        Op::ForgetControlPlanes { keeps: rejoined(run, recovery) },
    ));
    steps.extend(end_of_join(run, source));
    run.gate("Restore etcd", vec![(source, steps)], HELD);
    let resets = others.iter().map(|host| (*host, vec![remove::reset(run, host, true)])).collect();
    run.gate("Reset the other control planes", resets, HELD);
    // A Node that the snapshot lacks registers again only when its kubelet starts.
    let restart = step("Restart its kubelet", Op::RestartKubelet);
    let restarts = workers
        .iter()
        .filter(|(_, info)| !is_restored || info.restart_pending)
        .map(|(host, _)| (*host, vec![restart.clone()]));
    run.rolling("Restart the kubelets of", restarts.collect(), HELD, false);
    run.plan_again();
}

/// A source that was still joining would never count as live, and no control plane is left to join it again.
fn end_of_join(run: &mut Builder<'_>, source: &Surveyed) -> Option<Step> {
    source.info.as_ref().filter(|info| info.unfinished == Some(Operation::Join))?;
    if run.is_kubeadm() {
        run.tell(format!(
            "the join of {} was interrupted, so its Node may lack a control plane's label and taint. Afterwards, run \
             `kubeadm init phase mark-control-plane --node-name {}` there",
            source.name,
            source.node_name()
        ));
    }
    Some(step("Note that its join is over", Op::Confirm))
}

/// The Nodes of the control planes that run on the recovered data.
fn rejoined(run: &Builder<'_>, recovery: &Recovery<'_>) -> Vec<String> {
    let is_old = |host: &Surveyed| {
        host.is_blank() || host.info.is_none() || recovery.others.iter().any(|other| other.name == host.name)
    };
    let staying =
        run.request.control_planes().filter(|host| host.name == recovery.source.name || !is_old(host));
    staying.map(Surveyed::node_name).collect()
}

/// While its mark stays, recover.yml goes on with a cluster that has a quorum.
pub(super) fn conclude(run: &mut Builder<'_>, joins: Vec<Need>) {
    let is_marked =
        |host: &Surveyed| host.info.as_ref().is_some_and(|info| info.pending.contains_key(&Work::Recovered));
    let is_complete =
        run.hosts(|action| action == Action::Refuse).iter().all(|(host, _)| !host.is_control_plane());
    let marked = run
        .hosts(|action| action == Action::Keep)
        .into_iter()
        .filter(|(host, _)| is_marked(host) && is_complete);
    let work = marked.map(|(host, _)| {
        (host, vec![step("Note that the recovery is over", Op::Unmark { work: Work::Recovered })])
    });
    if let Some(stage) = run.stage("Conclude the recovery", work.collect()) {
        stage.needs.extend(joins);
    }
}
