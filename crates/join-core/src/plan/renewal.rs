//! Which of a host's certificates are to be renewed, and what stands in the way of that.

use super::cluster::{Cluster, answered};
use super::{Request, Surveyed};
use crate::distro::Family;
use crate::endpoint::distinct;
use crate::membership::{NodeInfo, State};
use crate::pending::Work;
use crate::pki::expiry::{Expiry, KUBELET, WARNING_DAYS, date};
use crate::values::listed;
use crate::{Note, Reason};

/// In seconds. The survey of a large inventory ends well after its first hosts have told their time.
const CLOCK_TOLERANCE: i64 = 3600;
const ROTATE_CA: &str =
    "kubejoin replaces no CA. Follow \"Manual Rotation of CA Certificates\" in the Kubernetes documentation.";
const EXTERNAL_CA: &str = "The CA's key is not on the host. Have your CA sign the requests of `kubeadm certs generate-csr`, \
    put the certificates in place, and restart the components.";

#[derive(Default)]
pub(super) struct Due {
    /// A control plane's certificates, as kubeadm calls them.
    pub certificates: Vec<String>,
    /// The Node, if its kubelet needs a certificate.
    pub kubelet: Option<String>,
}

/// An error is why an expired certificate cannot be renewed.
pub(super) fn due(
    host: &Surveyed,
    request: &Request<'_>,
    cluster: &Cluster<'_>,
) -> Result<Option<Due>, Note> {
    let is_ours = |info: &&NodeInfo| {
        request.includes(host)
            && !cluster.is_foreign(info)
            && !cluster.is_split_off(host)
            && info.unfinished.is_none()
            && !info.pending.keys().any(|work| work.is_exclusive())
            && (matches!(info.state, State::Member | State::Unknown)
                || [Work::Renew, Work::RenewKubelet].iter().any(|work| info.pending.contains_key(work)))
    };
    let Some(info) = host.info.as_ref().filter(is_ours) else { return Ok(None) };
    let node = info.pending.get(&Work::RenewKubelet).or(info.node_name.as_ref());
    if node.is_some_and(|node| cluster.lacks_node(node)) {
        return Ok(None);
    }
    let days = i64::from(request.settings.kubejoin_renew_days);
    if let Some(obstacle) = obstacle(host, info, request) {
        return if info.certificates.iter().any(Expiry::has_expired) { Err(obstacle) } else { Ok(None) };
    }
    let leaves = || info.certificates.iter().filter(|it| it.can_renew && !it.is_ca() && !it.is_kubelets());
    // Those that were issued together expire together, and one restart serves them all.
    let horizon = if leaves().any(|it| it.days_left < days) { days.max(WARNING_DAYS) } else { i64::MIN };
    let begun = info.pending.get(&Work::Renew).into_iter().flat_map(|names| names.split(','));
    let begun = begun.filter(|_| host.is_control_plane());
    let names = leaves().filter(|it| it.days_left < horizon).map(|it| it.name.as_str()).chain(begun);
    let is_kubelet_due = info.pending.contains_key(&Work::RenewKubelet)
        || (info.pending.contains_key(&Work::Renew) && !host.is_control_plane())
        || (can_sign(request) && info.kubelet_certificate().is_some_and(|it| it.days_left < days));
    // Where one service runs both, its restart serves both.
    let is_one_restart = request.profile.family != Family::Kubeadm && host.is_control_plane();
    let names = names.chain((is_kubelet_due && is_one_restart).then_some(KUBELET));
    let due = Due {
        certificates: distinct(names.map(str::to_owned)),
        kubelet: (is_kubelet_due && !is_one_restart)
            .then(|| node.cloned().unwrap_or_else(|| host.node_name())),
    };
    Ok((!due.certificates.is_empty() || due.kubelet.is_some()).then_some(due))
}

fn can_sign(request: &Request<'_>) -> bool {
    let mut certificates = answered(request.control_planes()).flat_map(|(_, info)| &info.certificates);
    // The others cannot run without their CA's key.
    request.profile.family != Family::Kubeadm
        || certificates.any(|certificate| certificate.name == "apiserver" && certificate.can_renew)
}

fn obstacle(host: &Surveyed, info: &NodeInfo, request: &Request<'_>) -> Option<Note> {
    let is_stuck =
        |it: &&Expiry| it.has_expired() && if it.is_kubelets() { !can_sign(request) } else { !it.can_renew };
    let stuck = info.certificates.iter().filter(is_stuck).min_by_key(|it| !it.is_ca());
    let is_signer_up = answered(request.control_planes()).any(|(_, info)| !info.certificates.is_empty());
    wrong_clock(host, request).or_else(|| {
        let stuck = stuck?;
        let note = expiry_note(&[stuck], request);
        Some(if stuck.is_kubelets() && !is_signer_up {
            note.with_hint("Bring a control plane up, and run repair.yml.")
        } else {
            note
        })
    })
}

/// The controller is the second witness. A certificate that is issued by a wrong clock is valid for nobody else.
pub(super) fn wrong_clock(host: &Surveyed, request: &Request<'_>) -> Option<Note> {
    [host].into_iter().chain(request.control_planes()).find_map(|host| {
        let clock =
            host.info.as_ref()?.clock.filter(|clock| (clock - request.now).abs() > CLOCK_TOLERANCE)?;
        let (hours, way) =
            ((clock - request.now).abs() / 3600, if clock > request.now { "ahead of" } else { "behind" });
        let msg = format!(
            "the clock of {} says {}, which is {hours} h {way} the controller's",
            host.name,
            date(clock)
        );
        Some(Reason::ClockSkew.because(msg).with_hint(
            "Set the wrong clock right. Until then no certificate can be judged, and none is renewed.",
        ))
    })
}

/// Why a control plane does not work, if its certificates are the cause.
pub(super) fn expired_control_plane(host: &Surveyed, request: &Request<'_>) -> Option<Note> {
    let expired: Vec<_> = host.info.as_ref()?.certificates.iter().filter(|it| it.has_expired()).collect();
    let note = (!expired.is_empty()).then(|| expiry_note(&expired, request))?;
    Some(
        wrong_clock(host, request).unwrap_or(Note { msg: format!("on {}, {}", host.name, note.msg), ..note }),
    )
}

/// For certificates of one host that all have expired, or all are about to.
pub(super) fn expiry_note(certificates: &[&Expiry], request: &Request<'_>) -> Note {
    let has_expired = certificates.iter().any(|it| it.has_expired());
    let first = certificates.iter().map(|it| it.expires.as_str()).min().unwrap_or_default();
    let names = listed(certificates.iter().map(|it| &it.name));
    let msg = match (certificates.len(), has_expired) {
        (1, true) => format!("the certificate {names} expired on {first}"),
        (1, false) => format!("the certificate {names} expires on {first}"),
        (_, true) => format!("the certificates {names} have expired, the first on {first}"),
        (_, false) => format!("the certificates {names} expire, the first on {first}"),
    };
    let is_external = |it: &&Expiry| if it.is_kubelets() { !can_sign(request) } else { !it.can_renew };
    let days = if has_expired { String::new() } else { WARNING_DAYS.to_string() };
    let hint = if certificates.iter().any(|it| it.is_ca()) {
        ROTATE_CA.to_owned()
    } else if certificates.iter().any(is_external) {
        EXTERNAL_CA.to_owned()
    } else {
        format!("Run {}", request.command("repair", &[("kubejoin_renew_days", &days)]))
    };
    if has_expired { Reason::CertExpired } else { Reason::CertExpiring }.because(msg).with_hint(hint)
}
