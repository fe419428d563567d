//! Corrects what the cluster has on record: etcd's members, and the endpoint.

use super::mend;
use crate::plan::Action;
use crate::plan::schedule::{Builder, Need};
use crate::plan::step::{Destination, Op, Step};
use crate::selection::Mode;
use crate::{Endpoint, Reason};

const HELD: &str = "Left as it was, because {} failed to update the cluster.";

pub(super) fn remove_members(run: &mut Builder<'_>) {
    let removals = run.plan.etcd_removals.iter().map(|id| {
        let op = Op::RemoveMember { id: id.clone(), own: false };
        Step::new(format!("Remove the old etcd member {id}"), Reason::EtcdMemberStale, op)
    });
    run.gate("Update etcd's members", run.for_cluster(removals), HELD);
}

/// A run that was killed has not revoked its token. That of a host outside this run may be another run's, and in use.
pub(super) fn revoke_leftovers(run: &mut Builder<'_>) {
    let is_leaving =
        |node: &str| run.cluster.leavers.iter().any(|leaver| leaver.names().iter().any(|name| name == node));
    let is_ours = |node: &str| {
        is_leaving(node) || run.request.host_called(node).is_some_and(|host| run.request.includes(host))
    };
    let tokens = run.view().into_iter().flat_map(|view| &view.join_tokens).filter(|(_, node)| is_ours(node));
    let steps = tokens.map(|(id, node)| {
        Step::new(
            format!("Revoke the token of {node}"),
            Reason::Unfinished,
            Op::RevokeLeftover { id: id.clone() },
        )
    });
    run.stage("Revoke what an interrupted run has left", run.for_cluster(steps));
}

/// An endpoint that works is given up only once every member has reached the new one, and is recorded last. One
/// that is dead or missing is replaced at once, since joins need it.
pub(super) fn prepare_endpoint(run: &mut Builder<'_>) {
    let Some(endpoint) = run.plan.endpoint.as_ref().filter(|_| may_record(run)) else { return };
    let is_lost = run.view().and_then(|view| view.control_plane_endpoint.as_ref()).is_some_and(|recorded| {
        recorded.usable == Some(false)
            || run.cluster.is_leaving_address(&recorded.url)
            || run.addresses.after_moves(&recorded.url) != recorded.url
    });
    if !is_lost && (run.recorded_endpoint() != Some(endpoint) || run.addresses.retires_proxies) {
        let members = run.hosts(|action| action == Action::Keep).into_iter();
        let users = members.filter(|(host, _)| {
            host.info.as_ref().is_some_and(|info| info.node_name.is_some())
                && matches!(mend::destination(run, host), Destination::Endpoint | Destination::OffProxy)
        });
        let step = Step::new(format!("Reach {endpoint}"), Reason::SettingDiffers, Op::TryEndpoint);
        let work = users.map(|(host, _)| (host, vec![step.clone()])).collect();
        run.gate(
            "Try the new endpoint",
            work,
            "Nothing has moved, because {} cannot reach the new endpoint.",
        );
    }
    let record = (is_lost || run.recorded_endpoint().is_none()).then(|| {
        let op = Op::RecordEndpoint { mode: run.endpoint_mode() };
        Step::new(format!("Record {endpoint} in the cluster's ConfigMaps"), Reason::SettingDiffers, op)
    });
    run.gate("Record the endpoint", run.for_cluster(record), HELD);
}

/// kube-proxy looks healthy on a server that its host cannot reach, so it waits until every kubelet has moved.
/// Returns what a later stage needs to be sure that it has followed.
pub(super) fn move_kube_proxy(run: &mut Builder<'_>, mut needs: Vec<Need>) -> Vec<Need> {
    let view = run.view();
    let current = view.and_then(|view| view.kube_proxy_server.as_ref());
    let endpoint = run.schedule.cluster.endpoint.as_ref();
    let server = match &run.addresses.proxy {
        Some(proxy) => {
            Some(current.filter(|server| server.host.is_loopback()).cloned().unwrap_or(proxy.url()))
        }
        None => endpoint.filter(|_| run.addresses.retires_proxies).cloned(),
    };
    let is_due = match view {
        None => server.is_some(),
        Some(view) => {
            may_record(run)
                && (view.agreed_endpoint.as_ref() != endpoint
                    || current.is_some_and(|it| Some(it) != server.as_ref().or(endpoint)))
        }
    };
    if !is_due {
        tell_of_dead_server(run, current);
        return needs;
    }
    let step = kube_proxy_step(run, server, run.endpoint_mode());
    let place = run.schedule.stages.len();
    if let Some(stage) = run.stage("Update the ConfigMaps and kube-proxy", run.for_cluster([step])) {
        stage.needs.extend(needs.clone());
        stage.can_wait = true;
        needs.push(Need { stage: place, msg: HELD.to_owned() });
    }
    needs
}

pub(super) fn kube_proxy_step(run: &Builder<'_>, server: Option<Endpoint>, mode: Mode) -> Step {
    let batch_size = run.request.batch_size;
    let batches = 1 + run.request.hosts.len().div_ceil(batch_size.get());
    let op = Op::RestartKubeProxy { mode, server, batch_size, batches };
    Step::new("Record the endpoint, and restart kube-proxy if its server changes", Reason::SettingDiffers, op)
}

fn may_record(run: &Builder<'_>) -> bool {
    run.addresses.may_change && run.plan.endpoint_ready
}

fn tell_of_dead_server(run: &mut Builder<'_>, server: Option<&Endpoint>) {
    let Some(view) = run.view() else { return };
    let mut asked = view.candidates.iter().chain(&view.control_plane_endpoint);
    if let Some(dead) = asked.find(|report| Some(&report.url) == server && report.usable == Some(false)) {
        run.tell(format!(
            "not finished: kube-proxy still names {}, which does not answer. Bring that up, or run repair.yml on all \
             hosts with an endpoint that works",
            dead.url
        ));
    }
}
