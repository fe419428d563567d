//! Corrects what the cluster has on record: etcd's members, and the endpoint.

use super::mend;
use crate::plan::Action;
use crate::plan::schedule::{Builder, Need};
use crate::plan::step::{Destination, Op, Step};
use crate::{Endpoint, Reason};

const HELD: &str = "Left as it was, because {} failed to update the cluster.";

pub(super) fn remove_members(run: &mut Builder<'_>) {
    let removals = run.plan.etcd_removals.iter().map(|id| {
        let op = Op::RemoveMember { id: id.clone(), own: false };
        Step::new(format!("Remove the old etcd member {id}"), Reason::EtcdMemberStale, op)
    });
    run.gate("Update etcd's members", run.for_cluster(removals), HELD);
}

/// An endpoint that works is given up only once every member has reached the new one, and is recorded last. One
/// that is dead or missing is replaced at once, since joins need it.
pub(super) fn prepare_endpoint(run: &mut Builder<'_>) {
    let Some(endpoint) = run.plan.endpoint.as_ref().filter(|_| may_record(run)) else { return };
    let is_lost = run.view().and_then(|view| view.control_plane_endpoint.as_ref()).is_some_and(|recorded| {
        recorded.usable != Some(true) || run.addresses.after_moves(&recorded.url) != recorded.url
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
    let batch_size = run.request.batch_size;
    let batches = 1 + run.request.hosts.len().div_ceil(batch_size.get());
    let op = Op::RestartKubeProxy { mode: run.endpoint_mode(), server, batch_size, batches };
    let step = Step::new(
        "Record the endpoint, and restart kube-proxy if its server changes",
        Reason::SettingDiffers,
        op,
    );
    let place = run.schedule.stages.len();
    if let Some(stage) = run.stage("Update the ConfigMaps and kube-proxy", run.for_cluster([step])) {
        stage.needs.extend(needs.clone());
        stage.can_wait = true;
        needs.push(Need { stage: place, msg: HELD.to_owned() });
    }
    needs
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
