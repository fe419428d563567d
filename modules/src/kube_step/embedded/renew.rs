//! Each of the three issues its certificates as it starts.

use join_core::distro::Family;
use join_core::pending::Work;
use join_core::pki::expiry::{ADMIN, KUBELET};
use join_core::{Fault, Reason};
use join_host::installation::Installation;
use join_host::{certificates, poll};

use super::{program, service, start_timeout};
use crate::kube_step::node;
use crate::kube_step::run::Run;

pub fn certificates(run: &mut Run<'_>, names: &[String]) -> anyhow::Result<()> {
    let own = run.installation()?;
    // Its own are valid. It is only started, for the others that have lost their quorum.
    if names.is_empty() {
        return service::start(run);
    }
    let with_kubelet = names.iter().any(|name| name == KUBELET);
    service::unit(&own)?;
    run.host.begin(Work::Renew, &names.join(","))?;
    service::pause(run)?;
    if own.profile.family == Family::Supervised && run.is_control_plane() {
        // A start alone renews only those that have 120 days left or fewer.
        let folder = format!("--data-dir={}", own.data_dir.display());
        run.host.command(&[&program(run)?, "certificate", "rotate", &folder])?;
    } else if with_kubelet {
        drop_kubelet_certificate(run, &own)?;
    }
    service::start(run)?;
    // A kubelet on a control plane gets its own only once there is a quorum.
    poll::until(start_timeout(run).into(), || {
        let mut issued = certificates::of_node(own.profile.family, &own.data_dir);
        issued.extend(own.kubelet_expiry());
        let is_valid = |name: &str| issued.iter().any(|it| it.name == name && !it.has_expired());
        let mut wanted = names.iter().map(String::as_str).chain(run.is_control_plane().then_some(ADMIN));
        wanted.find(|name| !is_valid(name)).map_or(Ok(()), |name| {
            Err(Fault::new(Reason::CertExpired, format!("{} has not renewed {name}", own.profile.name))
                .with_hint("See its journal. It renews no certificate that another CA has issued."))
        })
    })?;
    run.host.end(Work::Renew)?;
    run.host.did("given new certificates");
    run.host.memory.restarted = true;
    if with_kubelet { node::await_ready(run, true) } else { Ok(()) }
}

/// A k0s controller whose kubelet has none asks for one as the administrator. With an expired one, it ends.
pub(super) fn drop_kubelet_certificate(run: &mut Run<'_>, own: &Installation) -> anyhow::Result<()> {
    let files = [own.path(own.profile.layout.kubelet_kubeconfig), own.kubelet_certificate()];
    run.host.remove(files.into_iter().filter(|_| own.profile.family == Family::K0s))
}
