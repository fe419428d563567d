//! Repairs members whose kubeconfigs name the wrong server, or whose components have another host's address.

use crate::Reason;
use crate::distro::Role;
use crate::membership::{NamedServer, NodeInfo};
use crate::plan::schedule::{Builder, Need, RunMode};
use crate::plan::step::{Op, Step};
use crate::plan::{Action, Verdict};
use crate::repoint::{self, Repoint};
use crate::selection::Mode;

pub(super) fn members(run: &mut Builder<'_>) -> Vec<Need> {
    let mode = if run.intent.mode == RunMode::Repair { run.endpoint_mode() } else { Mode::IfUnreachable };
    let mut work = Vec::new();
    for (host, verdict) in run.hosts(|action| action == Action::Keep) {
        let Some(info) = &host.info else { continue };
        let steps =
            if run.intent.mode == RunMode::Scale { Vec::new() } else { steps(run, verdict, info, mode) };
        if steps.is_empty() {
            tell_of_pins(run, &host.name, info);
        }
        work.push((host, steps));
    }
    run.rolling("Repair", work, "Left as it was, because the repair of {} failed.", true)
}

pub(super) fn repointing(reason: Reason, mode: Mode) -> Step {
    Step::new("Point it at the endpoint, or else at a control plane that is up", reason, Op::Repoint { mode })
}

fn steps(run: &Builder<'_>, verdict: &Verdict, info: &NodeInfo, mode: Mode) -> Vec<Step> {
    let mut steps = Vec::new();
    let misdirected = info.named_servers.iter().find_map(|named| misdirection(run, named, mode));
    let owes_restart = info.restart_pending && !info.named_servers.is_empty();
    steps.extend(
        misdirected.or(owes_restart.then_some(Reason::Unfinished)).map(|reason| repointing(reason, mode)),
    );
    // Last, since the API server cannot be tried while it restarts.
    if info.inherits_bind_address
        || info.advertised_elsewhere.is_some_and(|address| verdict.other_control_planes.contains(&address))
    {
        steps.push(Step::new("Give its components its own addresses", Reason::SharedBindAddress, Op::Rebind));
    }
    if let Some(reason) = steps.first().map(|step| step.reason) {
        if info.role == Some(Role::ControlPlane) {
            // A component that is about to be restarted still answers for a moment.
            let op = Op::AwaitControlPlane { successes: 10 };
            steps.push(Step::new("Wait until its control plane components stay ready", reason, op));
        }
        let op = Op::AwaitReady { allow_missing_network: true };
        steps.push(Step::new("Wait until its Node is Ready", reason, op));
    }
    steps
}

/// Why a file should name another server. The step tries them again from the host.
fn misdirection(run: &Builder<'_>, named: &NamedServer, mode: Mode) -> Option<Reason> {
    // Silence behind a proxy says nothing.
    if !named.works? {
        return Some(Reason::NoServer);
    }
    let rule = rule(run, named, mode);
    let prefers_endpoint = rule.endpoint.is_some() && rule.candidates().first() != Some(&named.server);
    (prefers_endpoint && run.plan.endpoint_ready).then_some(Reason::SettingDiffers)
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
