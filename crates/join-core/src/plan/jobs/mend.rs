//! Repairs members whose kubeconfigs name the wrong server, or whose components have another host's address.

use super::proxy;
use crate::Reason;
use crate::distro::Role;
use crate::membership::{NamedServer, NodeInfo};
use crate::plan::schedule::{Builder, Need, RunMode};
use crate::plan::step::{Destination, Op, Step};
use crate::plan::{Action, Surveyed};
use crate::repoint::{self, Repoint};
use crate::selection::Mode;

pub(super) fn members(run: &mut Builder<'_>) -> Vec<Need> {
    let mut work = Vec::new();
    for (host, _) in run.hosts(|action| action == Action::Keep) {
        let Some(info) = &host.info else { continue };
        let steps = match run.intent.mode {
            RunMode::Scale => Vec::from_iter(proxy::upkeep(run, host)),
            _ => steps(run, host, info),
        };
        if !steps.iter().any(|step| matches!(step.op, Op::Repoint { .. })) {
            tell_of_pins(run, &host.name, info);
        }
        work.push((host, steps));
    }
    run.rolling("Repair", work, "Left as it was, because the repair of {} failed.", true)
}

pub(super) fn destination(run: &Builder<'_>, host: &Surveyed) -> Destination {
    let uses_proxy = host.info.as_ref().is_some_and(|info| {
        info.local_proxy.is_some() && info.named_servers.iter().any(|named| named.server.host.is_loopback())
    });
    match &run.addresses.proxy {
        Some(_) if host.is_control_plane() => Destination::Own,
        Some(proxy) => Destination::Proxy(proxy.url()),
        None if run.addresses.retires_proxies && run.plan.endpoint_ready && uses_proxy => {
            Destination::OffProxy
        }
        None => Destination::Endpoint,
    }
}

pub(super) fn repointing(run: &Builder<'_>, host: &Surveyed, reason: Reason) -> Step {
    let to = destination(run, host);
    let title = match to {
        Destination::Own => "Point it at its own API server",
        Destination::Proxy(_) => "Point it at its local proxy",
        Destination::OffProxy => "Point it at the endpoint",
        Destination::Endpoint => "Point it at the endpoint, or else at a control plane that is up",
    };
    Step::new(title, reason, Op::Repoint { mode: mode(run, host), to })
}

/// Another balancer that works may be meant, so only repair.yml moves a host off it, unless it is the old endpoint.
fn mode(run: &Builder<'_>, host: &Surveyed) -> Mode {
    let old = run
        .recorded_endpoint()
        .filter(|old| run.addresses.may_change && Some(*old) != run.plan.endpoint.as_ref());
    let named = host.info.iter().flat_map(|info| &info.named_servers);
    let is_on_old = old.is_some_and(|old| {
        run.plan.hosts[&host.name].action.is_new() || named.clone().any(|named| named.server == *old)
    });
    match destination(run, host) {
        Destination::Endpoint if run.intent.mode == RunMode::Repair || is_on_old => run.endpoint_mode(),
        Destination::Endpoint => Mode::IfUnreachable,
        _ => Mode::Always,
    }
}

fn steps(run: &Builder<'_>, host: &Surveyed, info: &NodeInfo) -> Vec<Step> {
    let upkeep = proxy::upkeep(run, host);
    let mut steps = Vec::from_iter(upkeep.as_ref().and_then(|_| reconnection(host, info)));
    steps.extend(upkeep);
    let misdirected = info.named_servers.iter().find_map(|named| misdirection(run, host, named));
    let owes_restart = info.restart_pending && !info.named_servers.is_empty();
    let reason = misdirected.or(owes_restart.then_some(Reason::Unfinished));
    steps.extend(reason.map(|reason| repointing(run, host, reason)));
    // Last, since the API server cannot be tried while it restarts.
    let others = &run.plan.hosts[&host.name].other_control_planes;
    if info.inherits_bind_address
        || info.advertised_elsewhere.is_some_and(|address| others.contains(&address))
    {
        steps.push(Step::new("Give its components its own addresses", Reason::SharedBindAddress, Op::Rebind));
    }
    // The proxy's step waits for what it has changed.
    if let Some(reason) =
        steps.iter().find(|step| !matches!(step.op, Op::Proxy { .. })).map(|step| step.reason)
    {
        if info.role == Some(Role::ControlPlane) {
            // A component that is about to be restarted still answers for a moment.
            let op = Op::AwaitControlPlane { successes: 10 };
            steps.push(Step::new("Wait until its control plane components stay ready", reason, op));
        }
        steps.push(Step::new(
            "Wait until its Node is Ready",
            reason,
            Op::AwaitReady { allow_missing_network: true },
        ));
    }
    steps
}

/// The proxy's step waits until the kubelet has reported its pod, which one that is cut off from the API never does.
fn reconnection(host: &Surveyed, info: &NodeInfo) -> Option<Step> {
    let kubelets = info.named_servers.first().filter(|named| !named.server.host.is_loopback())?;
    let to = if host.is_control_plane() { Destination::Own } else { Destination::Endpoint };
    let op = Op::Repoint { mode: Mode::IfUnreachable, to };
    (info.restart_pending || kubelets.works == Some(false))
        .then(|| Step::new("Give its kubelet a server that works", Reason::NoServer, op))
}

/// Why a file should name another server. The step tries them again from the host.
fn misdirection(run: &Builder<'_>, host: &Surveyed, named: &NamedServer) -> Option<Reason> {
    // A 429, or silence behind an HTTP proxy, says nothing.
    if run.addresses.after_moves(&named.server) != named.server || !named.works? {
        return Some(Reason::NoServer);
    }
    let is_on_host = named.local || named.server.host.is_loopback();
    let should_move = match destination(run, host) {
        Destination::Own | Destination::Proxy(_) => !is_on_host,
        Destination::OffProxy => named.server.host.is_loopback(),
        Destination::Endpoint => {
            let rule = rule(run, named, mode(run, host));
            run.plan.endpoint_ready
                && rule.endpoint.is_some()
                && rule.candidates().first() != Some(&named.server)
        }
    };
    should_move.then_some(Reason::SettingDiffers)
}

fn tell_of_pins(run: &mut Builder<'_>, host: &str, info: &NodeInfo) {
    for named in info.named_servers.iter().filter(|named| named.works == Some(true)) {
        let rule = rule(run, named, Mode::IfUnreachable);
        let Some(endpoint) = rule.endpoint.filter(|_| rule.is_pinned_at(&named.server)) else { continue };
        let warning = repoint::pin_warning(&named.path, &named.server, endpoint);
        if !run.warnings.contains(&warning) {
            run.warnings.push(warning);
        }
        if let Some(scheduled) = run.schedule.hosts.get_mut(host) {
            scheduled.summary.left = Some(repoint::PINNED.to_owned());
        }
    }
}

fn rule<'a>(run: &'a Builder<'_>, named: &'a NamedServer, mode: Mode) -> Repoint<'a> {
    let (endpoint, servers) = run.schedule.cluster.members_servers();
    let is_local: fn(_) -> bool = if named.local { |_| true } else { |_| false };
    Repoint { current: &named.server, endpoint, servers, mode, is_local }
}
