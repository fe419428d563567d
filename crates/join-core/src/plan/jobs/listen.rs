//! Moves a member's components to the bind addresses of the inventory.

use super::proxy;
use crate::Reason;
use crate::compact::Gather;
use crate::plan::Action;
use crate::plan::schedule::Builder;
use crate::plan::step::{Op, Step};
use crate::values::listed;

/// Before a certificate or a proxy hears of them.
pub(super) fn check_addresses(run: &mut Builder<'_>) {
    let work = run.hosts(|action| action == Action::Keep).into_iter().map(|(host, _)| {
        let rebound = run.addresses.rebound(host, run.request);
        let addresses: Vec<_> = rebound.iter().filter_map(|(_, address)| address.specific()).collect();
        let step = |addresses| {
            Step::new("Check that it has them", Reason::SettingDiffers, Op::HasAddresses { addresses })
        };
        (host, Vec::from_iter((!addresses.is_empty()).then(|| step(addresses))))
    });
    run.gate(
        "Check the new bind addresses",
        work.collect(),
        "Nothing has moved, because {} lacks its bind address.",
    );
}

pub(super) fn move_components(run: &mut Builder<'_>) {
    proxy::announce_moves(run);
    let mut work = Vec::new();
    for (host, _) in run.hosts(|action| action == Action::Keep) {
        let rebound = run.addresses.rebound(host, run.request);
        if rebound.is_empty() {
            continue;
        }
        let step = |title: &str, op| Step::new(title, Reason::SettingDiffers, op);
        let mut steps = vec![step("Wait until every etcd member is healthy", Op::GuardEtcd)];
        // An API server that listens everywhere needs the proxy's port.
        steps.extend(proxy::removal(host, true).filter(|_| proxy::would_collide(run, host)));
        let places = listed(
            rebound.iter().map(|(component, address)| format!("{} to {}", component.name(), address.0)),
        );
        let addresses =
            rebound.iter().map(|(component, address)| (component.bind_variable(), address.0)).gather();
        steps.push(step(&format!("Move {places}"), Op::Listen { addresses }));
        steps.push(step(
            "Wait until its control plane components stay ready",
            Op::AwaitControlPlane { successes: 10 },
        ));
        work.push((host, steps));
    }
    run.schedule.cluster.is_in_flux |= !work.is_empty();
    let moved = run.rolling("Move", work, "Left as it was, because {} failed to move.", true);
    run.gates.extend(moved);
}
