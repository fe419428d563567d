//! The jobs of a run, in their order. Each file has the rules of one, and adds its stages.

mod backup;
mod certificates;
mod check;
mod finish;
mod found;
mod join;
mod labels;
mod listen;
mod mend;
mod proxy;
mod records;
mod recover;
mod remove;
mod renew;
mod upgrade;

use super::cluster::answered;
use super::course::Course;
use super::schedule::Builder;
use super::step::{Op, Step};
use crate::Reason;

pub(super) fn all<'a>(run: &mut Builder<'a>, course: &Course<'a>) {
    run.proxied = proxy::servers(run);
    if !matches!(course, Course::Refused(_)) {
        await_earlier_run(run);
    }
    match course {
        Course::Usual => usual(run),
        Course::Renew(due) => renew::certificates(run, due),
        Course::Recover(recovery) => recover::cluster(run, recovery),
        Course::Remove => remove::nodes(run),
        Course::Destroy => remove::cluster(run),
        Course::Backup => backup::cluster(run),
        Course::Upgrade(upgrade) => upgrade::cluster(run, upgrade),
        Course::Revive(hosts) => upgrade::revive(run, hosts),
        Course::Refused(_) => {}
    }
}

/// The step of a killed run may yet restart etcd or an API server, under any step of this one.
fn await_earlier_run(run: &mut Builder<'_>) {
    let wait = Step::new("Wait for the step that is still at work", Reason::Unfinished, Op::AwaitTurn);
    let busy = answered(run.request.control_planes())
        .filter(|(host, info)| info.is_busy && run.request.includes(host));
    let work = busy.map(|(host, _)| (host, vec![wait.clone()])).collect();
    run.gate(
        "Wait for an earlier run",
        work,
        "Left as it was, because an earlier run is still at work on {}.",
    );
}

fn usual(run: &mut Builder<'_>) {
    // Only after a recovery does this run have nodes to remove, and they run no pods.
    remove::take_out(run, false);
    if run.is_kubeadm() {
        records::revoke_leftovers(run);
    }
    check::new_hosts(run);
    listen::check_addresses(run);
    found::cluster(run);
    join::prepare(run);
    records::remove_members(run);
    certificates::add_names(run);
    listen::move_components(run);
    records::prepare_endpoint(run);
    let joins = join::hosts(run);
    let repairs = mend::members(run);
    let moved = records::move_kube_proxy(run, repairs);
    proxy::retire(run, moved);
    proxy::warn_of_the_rest(run);
    labels::members(run);
    finish::hand_over(run);
    // The service that a killed run has started joins with the token of that run.
    if !run.is_kubeadm() {
        records::revoke_leftovers(run);
    }
    recover::conclude(run, joins);
}

pub(super) fn only_checks<'a>(run: &mut Builder<'a>, course: &Course<'a>) {
    match course {
        Course::Usual | Course::Renew(_) if run.cluster.leader.is_some() => {
            check::new_hosts(run);
            check::joins(run);
        }
        Course::Remove => remove::check_drains(run),
        Course::Upgrade(upgrade) => upgrade::check(run, upgrade),
        _ => {}
    }
}
