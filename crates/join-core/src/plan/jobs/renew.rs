//! Renews certificates: a control plane's with its own CA, and then a kubelet's through the API.

use crate::Reason;
use crate::distro::Family;
use crate::membership::NodeInfo;
use crate::pki::expiry::KUBELET;
use crate::plan::Surveyed;
use crate::plan::renewal::Due;
use crate::plan::schedule::{Builder, Work};
use crate::plan::step::{Op, Step};

const HELD: &str = "Left as it was, because the renewal on {} failed.";
const YEAR_DAYS: i64 = 365;

pub(super) fn certificates<'a>(run: &mut Builder<'a>, due: &[(&'a Surveyed, Due)]) {
    let step =
        |host: &Surveyed, title: &str, op| Step::new(title, run.plan.hosts[&host.name].note.reason, op);
    let is_down =
        run.request.control_planes().all(|host| host.info.as_ref().is_none_or(NodeInfo::is_api_server_down));
    // Old connections may keep a quorum that no restarted member could join.
    let has_expired_etcd = |host: &&Surveyed| {
        host.info
            .iter()
            .flat_map(|info| &info.certificates)
            .any(|it| it.has_expired() && ["etcd-peer", "etcd-server"].contains(&it.name.as_str()))
    };
    let is_down = is_down
        || 2 * run.request.control_planes().filter(has_expired_etcd).count()
            >= run.request.control_planes().count();
    // Such a member looks unhealthy until it has its turn. It goes first, since the others' restarts need its vote.
    let is_unwell = |host: &Surveyed| {
        host.info.as_ref().is_none_or(|info| {
            let is_stopped =
                info.is_api_server_down() && (info.has_expired_certificate() || !info.pending.is_empty());
            is_stopped || info.certificates.iter().any(|it| it.has_expired() && !it.is_kubelets())
        })
    };
    let restarts_any = due.iter().any(|(_, due)| !due.certificates.is_empty());
    let (mut renewals, mut waits, mut kubelets) = (Work::new(), Work::new(), Work::new());
    for (host, due) in due {
        let must_start = host.is_control_plane() && (is_down || (restarts_any && is_unwell(host)));
        if !due.certificates.is_empty() || must_start {
            let guard = step(host, "Wait until every etcd member is healthy", Op::GuardEtcd);
            let renew = step(
                host,
                "Renew its certificates, and restart what uses them",
                Op::Renew { certificates: due.certificates.clone() },
            );
            let wait = step(
                host,
                "Wait until its control plane components stay ready",
                Op::AwaitControlPlane { successes: 10 },
            );
            // No API server is ready before a majority of etcd has its certificates.
            if is_down {
                renewals.push((*host, vec![renew]));
                waits.push((*host, vec![wait]));
            } else {
                let guard = (!is_unwell(host)).then_some(guard);
                renewals.push((*host, guard.into_iter().chain([renew, wait]).collect()));
            }
        }
        if let Some(node) = &due.kubelet {
            kubelets.push((*host, kubelet(run, host, node)));
        }
    }
    if is_down {
        run.gate("Renew the certificates of the control planes", renewals, HELD);
        run.gate("Wait for the control planes", waits, HELD);
    } else {
        let (unwell, well): (Work, Work) = renewals.into_iter().partition(|(host, _)| is_unwell(host));
        // One whose renewal was interrupted may vote again, and still have an expired certificate.
        let (serving, stopped) =
            unwell.into_iter().partition(|(host, _)| host.info.iter().any(|info| !info.is_api_server_down()));
        for work in [stopped, serving, well] {
            let renewed = run.rolling("Renew the certificates of", work, HELD, true);
            run.gates.extend(renewed);
        }
    }
    run.rolling("Renew the kubelet's certificate on", kubelets, HELD, false);
    let mut cas = run.leader.info.iter().flat_map(|info| &info.certificates).filter(|it| it.is_ca());
    if let Some(ca) = cas.find(|ca| ca.days_left < YEAR_DAYS) {
        let note = Reason::CertExpiring
            .because(format!("the CA {} expires on {}, and what it signs ends with it", ca.name, ca.expires));
        run.tell(format!("{}. Rotate it before then, as the Kubernetes documentation shows", note.msg));
    }
    run.plan_again();
}

pub(super) fn kubelet(run: &Builder<'_>, host: &Surveyed, node: &str) -> Vec<Step> {
    let step = |title, op| Step::new(title, run.plan.hosts[&host.name].note.reason, op);
    // An agent asks for its certificates at every start.
    if run.request.profile.family == Family::Supervised {
        return vec![step(
            "Restart it, for new certificates",
            Op::Renew { certificates: vec![KUBELET.to_owned()] },
        )];
    }
    vec![
        step("Obtain a token, if the cluster still has its Node", Op::GrantRenewal { node: node.to_owned() })
            .on(&run.leader.name),
        step("Have its kubelet request a certificate", Op::RenewKubelet { node: node.to_owned() }),
        step("Revoke the token", Op::Revoke).on(&run.leader.name).always(),
    ]
}
