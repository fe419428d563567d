//! The jobs of a run, in their order. Each file has the rules of one, and adds its stages.

mod certificates;
mod check;
mod finish;
mod found;
mod join;
mod listen;
mod mend;
mod proxy;
mod records;

use super::schedule::Builder;

pub(super) fn all(run: &mut Builder<'_>) {
    run.proxied = proxy::servers(run);
    check::new_hosts(run);
    listen::check_addresses(run);
    found::cluster(run);
    join::prepare(run);
    records::remove_members(run);
    certificates::add_names(run);
    listen::move_components(run);
    records::prepare_endpoint(run);
    join::hosts(run);
    let repairs = mend::members(run);
    let moved = records::move_kube_proxy(run, repairs);
    proxy::retire(run, moved);
    proxy::warn_of_the_rest(run);
    finish::hand_over(run);
}

pub(super) fn only_checks(run: &mut Builder<'_>) {
    check::new_hosts(run);
    check::joins(run);
}
