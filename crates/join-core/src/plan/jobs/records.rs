//! Corrects what the cluster has on record: etcd's members, and the endpoint.

use crate::Reason;
use crate::plan::schedule::{Builder, Need};
use crate::plan::step::{Op, Step};

pub(super) fn update(run: &mut Builder<'_>) {
    let removals = run.plan.etcd_removals.iter().map(|id| {
        let op = Op::RemoveMember { id: id.clone(), own: false };
        Step::new(format!("Remove the old etcd member {id}"), Reason::EtcdMemberStale, op)
    });
    let record = endpoint_differs(run).then(|| {
        let op = Op::RecordEndpoint { mode: run.endpoint_mode() };
        Step::new("Record the endpoint in the cluster's ConfigMaps", Reason::SettingDiffers, op)
    });
    let work = run.for_cluster(removals.chain(record));
    run.gate(
        "Update the cluster's records",
        work,
        "Left as it was, because {} failed to update the cluster.",
    );
}

/// kube-proxy looks healthy on an endpoint that its host cannot reach, so it waits until every kubelet has moved.
pub(super) fn restart_kube_proxy(run: &mut Builder<'_>, repairs: Vec<Need>) {
    let step = endpoint_differs(run).then(|| {
        let batch_size = run.request.batch_size;
        let batches = 1 + run.request.hosts.len().div_ceil(batch_size.get());
        let op = Op::RestartKubeProxy { mode: run.endpoint_mode(), batch_size, batches };
        Step::new("Restart its pods in batches if its server has changed", Reason::SettingDiffers, op)
    });
    if let Some(stage) = run.stage("Restart kube-proxy", run.for_cluster(step)) {
        stage.needs.extend(repairs);
        stage.can_wait = true;
    }
}

fn endpoint_differs(run: &Builder<'_>) -> bool {
    let agreed = run.leader.info.as_ref().and_then(|info| info.control_plane.agreed_endpoint.as_ref());
    run.is_kubeadm() && run.tends_cluster() && run.plan.endpoint_ready && agreed != run.plan.endpoint.as_ref()
}
