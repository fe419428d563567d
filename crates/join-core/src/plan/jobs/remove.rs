//! Takes nodes out of the cluster, and leaves their hosts blank.

use super::{finish, mend, proxy, records};
use crate::compact::sort_by_rank;
use crate::distro::Role;
use crate::membership::{HostEtcd, NodeInfo};
use crate::plan::leaving::Leaver;
use crate::plan::schedule::{Builder, Work};
use crate::plan::step::{Op, Step};
use crate::plan::{Action, Surveyed};
use crate::selection::Mode;
use crate::values::first_few;
use crate::{Reason, drain};

const HELD: &str = "Left as it was, because a step for {} failed.";

fn step(title: impl Into<String>, op: Op) -> Step {
    Step::new(title, Reason::Requested, op)
}

pub(super) fn check_drains(run: &mut Builder<'_>) {
    let check = |leaver: &Leaver<'_>| {
        let node = leaver.node?.name.clone();
        Some(step(
            format!("Check that {node} can be drained"),
            Op::CheckDrain { node, is_dead: leaver.is_dead() },
        ))
    };
    let work = run.for_cluster(run.cluster.leavers.iter().filter_map(check));
    run.gate("Check the drains", work, "Nothing was removed, because of the failure on {}.");
}

pub(super) fn nodes(run: &mut Builder<'_>) {
    check_drains(run);
    records::revoke_leftovers(run);
    move_away(run);
    take_out(run, true);
    let saving = run.for_cluster(
        finish::save_kubeconfig(run).filter(|_| run.cluster.leavers.iter().any(Leaver::is_control_plane)),
    );
    run.stage("Finish", saving);
}

/// No node that stays may depend on a control plane that goes.
fn move_away(run: &mut Builder<'_>) {
    let cluster = run.cluster;
    if cluster.leavers.iter().all(|leaver| leaver.addresses.is_empty()) {
        return;
    }
    let names_it =
        |info: &NodeInfo| info.named_servers.iter().any(|named| cluster.is_leaving_address(&named.server));
    let members = run.hosts(|action| action == Action::Keep);
    let users =
        || members.iter().map(|(host, _)| *host).filter(|host| host.info.as_ref().is_some_and(names_it));
    let view = run.view();
    let recorded = [run.recorded_endpoint(), view.and_then(|view| view.kube_proxy_server.as_ref())];
    let moves = recorded.into_iter().flatten().any(|server| cluster.is_leaving_address(server));
    if let Some(endpoint) = run.plan.endpoint.as_ref().filter(|_| moves && run.addresses.proxy.is_none()) {
        let work =
            users().map(|host| (host, vec![step(format!("Reach {endpoint}"), Op::TryEndpoint)])).collect();
        run.gate(
            "Try the new endpoint",
            work,
            "Nothing has moved, because {} cannot reach the new endpoint.",
        );
    }
    let work = members.iter().map(|(host, _)| {
        let mut steps = Vec::from_iter(
            proxy::upkeep(run, host)
                .filter(|_| host.info.as_ref().is_some_and(|info| info.local_proxy.is_some())),
        );
        if host.info.as_ref().is_some_and(|info| names_it(info) || info.restart_pending) {
            steps.push(step(
                "Point it at a control plane that stays",
                Op::Repoint { mode: Mode::Always, to: mend::destination(run, host) },
            ));
            steps.push(step("Wait until its Node is Ready", Op::AwaitReady { allow_missing_network: true }));
        }
        (*host, steps)
    });
    let moved = run.rolling("Repoint", work.collect(), HELD, true);
    run.gates.extend(moved);
    // An interrupted run may have recorded the endpoint, and not yet restarted kube-proxy.
    let is_half_done = run.is_kubeadm()
        && run.plan.endpoint_ready
        && run.recorded_endpoint().is_some()
        && view.is_some_and(|view| view.agreed_endpoint.is_none());
    let record = (moves || is_half_done).then(|| records::kube_proxy_step(run, None, Mode::Always));
    run.gate("Update the ConfigMaps and kube-proxy", run.for_cluster(record), HELD);
    let unasked = run.request.names(|host| host.info.is_none() && !cluster.is_leaving(host));
    if !unasked.is_empty() && (moves || run.addresses.proxy.is_some()) {
        run.tell(format!(
            "not finished: {} may still name the removed control plane. Run repair.yml once they answer",
            first_few(&unasked)
        ));
    }
}

/// Workers first. Then each control plane in a stage of its own, since the dead ones must go before the others.
pub(super) fn take_out(run: &mut Builder<'_>, drains: bool) {
    let (mut control_planes, workers): (Vec<_>, Vec<_>) =
        run.cluster.leavers.iter().partition(|leaver| leaver.is_control_plane());
    sort_by_rank(&mut control_planes, |leaver| leaver.member.is_some_and(|member| member.is_healthy_voter()));
    let mut work = Work::new();
    for leaver in workers {
        add(&mut work, run, leaver, drains);
    }
    let batch = run.request.batch_size.get();
    if let Some(stage) = run.gate(&format!("Remove the workers, {batch} at a time"), work, HELD) {
        stage.at_once = batch;
    }
    for leaver in control_planes {
        let mut work = Work::new();
        add(&mut work, run, leaver, drains);
        run.gate(&format!("Remove the control plane {}", leaver.name), work, HELD);
    }
}

fn add<'a>(work: &mut Work<'a>, run: &mut Builder<'a>, leaver: &Leaver<'a>, drains: bool) {
    let (leader, name) = (run.leader.name.as_str(), leaver.name);
    let host = leaver.to_reset();
    let mut steps = Vec::new();
    // The drain comes first, since this kubelet may depend on its own API server to end the pods.
    if let Some(node) = leaver.node.filter(|_| drains) {
        steps.push(
            step(
                format!("Drain {}", node.name),
                Op::Drain {
                    node: node.name.clone(),
                    owner: drain::REMOVAL.to_owned(),
                    is_dead: leaver.is_dead(),
                },
            )
            .on(leader),
        );
    }
    let id = leaver.member.map(|member| member.id.clone());
    steps.extend(
        id.clone().map(|id| {
            step("Check the quorum, and move etcd's leadership away", Op::HandOver { id }).on(leader)
        }),
    );
    // With no etcd it would go on taking requests from a load balancer.
    steps.extend(
        host.filter(|_| leaver.is_control_plane()).map(|_| step("Stop its API server", Op::StopApiServer)),
    );
    steps.extend(id.map(|id| step("Remove its etcd member", Op::RemoveMember { id, own: true }).on(leader)));
    // Before its Node is deleted, since a kubelet that starts registers again.
    steps.extend(host.map(|host| reset(run, host, leaver.member.is_none())));
    let op = Op::DeleteNode {
        node: leaver.node.map(|node| node.name.clone()).or(leaver
            .host
            .filter(|_| host.is_some())
            .map(Surveyed::node_name)
            .filter(|node| run.cluster.lacks_node(node))),
        names: leaver.names(),
        addresses: leaver.addresses.iter().map(ToString::to_string).collect(),
    };
    // With only a member to go by, the next run would not know the name once that is gone.
    let place = if leaver.host.is_none() && leaver.node.is_none() { 0 } else { steps.len() };
    steps.insert(place, step(format!("Delete the Node {name}, and what names it"), op).on(leader));
    let is_unasked = leaver.host.is_none_or(|host| host.info.is_none());
    if is_unasked && (leaver.node.is_some() || leaver.member.is_some()) {
        run.tell(format!("{name} is not reset, since no host of that name answered. Keep it off or wipe it: its kubelet would register again"));
    }
    let Some(owner) = leaver.host.or(run.for_cluster([]).first().map(|(owner, _)| *owner)) else { return };
    match work.iter_mut().find(|(host, _)| host.name == owner.name) {
        Some((_, own)) => own.extend(steps),
        None => work.push((owner, steps)),
    }
}

/// Data that is not that of a member which has just left may be the only copy, so it is set aside.
pub(super) fn reset(run: &mut Builder<'_>, host: &Surveyed, keeps_data: bool) -> Step {
    let host_etcd = host.info.as_ref().and_then(|info| info.host_etcd);
    if host_etcd == Some(HostEtcd::Service) {
        run.tell(format!(
            "the etcd service on {} is not touched, and stays a member of its cluster",
            host.name
        ));
    }
    step(
        "Reset the host",
        Op::Wipe {
            has_etcd: matches!(host_etcd, Some(HostEtcd::StaticPod | HostEtcd::Leftover)),
            keeps_data,
        },
    )
}

/// With no control plane left there is nothing to drain to, and no cluster to tell.
pub(super) fn cluster(run: &mut Builder<'_>) {
    for (role, title) in
        [(Role::Worker, "Reset the workers"), (Role::ControlPlane, "Reset the control planes")]
    {
        let hosts = run.cluster.leavers.iter().filter_map(Leaver::to_reset).filter(|host| host.role == role);
        let work = hosts.map(|host| (host, vec![reset(run, host, false)])).collect();
        run.gate(title, work, HELD);
    }
    let left =
        run.request.names(|host| !host.is_blank() && (host.info.is_none() || !run.cluster.is_leaving(host)));
    if !left.is_empty() {
        run.tell(format!("the cluster is gone, and these hosts are not reset: {}", first_few(&left)));
    }
}
