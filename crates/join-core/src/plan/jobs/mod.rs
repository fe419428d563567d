//! The jobs of a run, in their order. Each file has the rules of one, and adds its stages.

mod check;
mod finish;
mod found;
mod join;
mod mend;
mod records;

use super::schedule::Builder;

pub(super) fn all(run: &mut Builder<'_>) {
    check::new_hosts(run);
    found::cluster(run);
    join::prepare(run);
    records::update(run);
    join::hosts(run);
    let repairs = mend::members(run);
    records::restart_kube_proxy(run, repairs);
    finish::hand_over(run);
}

pub(super) fn only_checks(run: &mut Builder<'_>) {
    check::new_hosts(run);
    check::joins(run);
}
