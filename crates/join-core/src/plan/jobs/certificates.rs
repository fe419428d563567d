//! Adds the inventory's names to the API servers' certificates. None is ever dropped, since anything may still use it.

use crate::Reason;
use crate::distro::Role;
use crate::endpoint::distinct;
use crate::kubeadm::configuration::advertised;
use crate::kubeadm::names::Name;
use crate::plan::schedule::Builder;
use crate::plan::step::{Op, Step};
use crate::plan::{Action, Surveyed};
use crate::values::listed;

const HELD: &str = "Nothing has moved, because the certificate of {} could not be reissued.";

pub(super) fn add_names(run: &mut Builder<'_>) {
    if !run.is_kubeadm() || run.schedule.cluster.is_new {
        return;
    }
    let mut work = Vec::new();
    let mut for_later_joins = lacked_by_joiners(run);
    for (host, _) in run.hosts(|action| action == Action::Keep && run.addresses.may_change) {
        if let Some(step) = reissue(run, host, run.addresses.names_for(host, run.request)) {
            for_later_joins.extend(run.addresses.shared_names(run.request));
            work.push((host, vec![step]));
        }
    }
    let recorded = run.schedule.cluster.inheritance.as_ref().map(|inherited| &inherited.cert_sans);
    let names =
        distinct(for_later_joins.into_iter().filter(|name| recorded.is_some_and(|all| !name.is_among(all))));
    let record = (!names.is_empty()).then(|| {
        Step::new(
            format!("Add {} to certSANs in kubeadm-config", listed(&names)),
            Reason::WrongName,
            Op::RecordNames { names },
        )
    });
    run.gate("Record the names for new certificates", run.for_cluster(record), HELD);
    run.schedule.cluster.is_in_flux |= !work.is_empty();
    let reissued = run.rolling("Reissue the certificates of", work, HELD, true);
    run.gates.extend(reissued);
}

/// The step that adds those of these names which a control plane's certificate lacks.
pub(super) fn reissue(run: &mut Builder<'_>, host: &Surveyed, mut names: Vec<Name>) -> Option<Step> {
    let certificate = host.info.as_ref()?.serving_certificate.as_ref()?;
    names.retain(|name| !name.is_among(&certificate.names));
    if !names.is_empty() && !certificate.can_reissue {
        run.warnings.push(format!(
            "The API server's certificate on {} lacks {}, and the CA's key is not there. Have your CA reissue it.",
            host.name,
            listed(&names)
        ));
    }
    let title = format!("Add {} to its API server's certificate", listed(&names));
    (!names.is_empty() && certificate.can_reissue)
        .then(|| Step::new(title, Reason::WrongName, Op::Reissue { names }))
}

/// kubeadm certifies the address that a host advertises and the endpoint. It reads the rest from the cluster.
fn lacked_by_joiners(run: &Builder<'_>) -> Vec<Name> {
    let joiners = run.new_hosts().into_iter().filter(|(host, _)| host.role == Role::ControlPlane);
    let lacked = joiners.flat_map(|(host, _)| {
        let own = advertised(run.request.inventory, run.request.variables_of(host)).ok();
        let certified: Vec<_> =
            own.iter().chain(run.recorded_endpoint()).map(|server| server.host.to_string()).collect();
        run.addresses.names_for(host, run.request).into_iter().filter(move |name| !name.is_among(&certified))
    });
    lacked.collect()
}
