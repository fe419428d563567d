//! Installs the network plugin, waits for the new Nodes, and hands the kubeconfig over.

use crate::Reason;
use crate::plan::schedule::{Builder, RunMode};
use crate::plan::step::{Op, Step};

pub(super) fn hand_over(run: &mut Builder<'_>) {
    let is_cluster = run.intent.mode == RunMode::Cluster;
    let applies =
        is_cluster && run.intent.network_manifest && run.is_kubeadm() && run.request.includes(run.leader);
    let mut apply =
        applies.then(|| Step::new("Apply the network plugin's manifest", Reason::Member, Op::ApplyNetwork));
    let new_hosts = run.new_hosts();
    // In one stage, the hosts that wait could take all of Ansible's forks from the one that they wait for.
    if !new_hosts.is_empty() {
        let work = run.for_cluster(apply.take());
        run.gate(
            "Install the network plugin",
            work,
            "Not waited for, because {} failed to install the network plugin.",
        );
    }

    // Whether k0s, k3s or RKE2 brings its own plugin, the step knows. Their control planes may have no Node.
    let has_network = if run.is_kubeadm() {
        run.intent.network_manifest
            || (!run.schedule.cluster.is_new
                && run.leader.info.as_ref().is_some_and(|info| info.ready == Some(true)))
    } else {
        run.view().iter().flat_map(|view| view.nodes.iter().flatten()).any(|node| node.ready)
    };
    let wait = Op::AwaitReady { allow_missing_network: !has_network };
    let mut work: Vec<_> = (new_hosts.into_iter())
        .map(|(host, verdict)| {
            (host, vec![Step::new("Wait until its Node is Ready", verdict.note.reason, wait.clone())])
        })
        .collect();
    let save = save_kubeconfig(run);
    // Each control plane has a certificate of its own, so the file comes from the one that will lead the next run.
    let successor = (run.request.control_planes())
        .take_while(|host| host.name != run.leader.name)
        .find(|host| work.iter().any(|(new, _)| new.name == host.name));
    let saving = match successor {
        Some(host) => vec![(host, Vec::from_iter(save))],
        None => run.for_cluster(save),
    };
    for (owner, steps) in run.for_cluster(apply).into_iter().chain(saving) {
        match work.iter_mut().find(|(host, _)| host.name == owner.name) {
            Some((_, own)) => own.extend(steps),
            None => work.push((owner, steps)),
        }
    }
    run.stage("Finish", work);
}

/// Only cluster.yml creates the file. Other runs replace one that they have made useless.
pub(super) fn save_kubeconfig(run: &Builder<'_>) -> Option<Step> {
    let is_cluster = run.intent.mode == RunMode::Cluster;
    let op = Op::SaveKubeconfig { only_if_stale: !is_cluster };
    let step = Step::new("Save the administrator's kubeconfig", Reason::Member, op);
    let saves = run.intent.kubeconfig && run.intent.mode != RunMode::Scale;
    saves.then_some(Step { saves_to: Some("kubejoin_kubeconfig"), ..step })
}
