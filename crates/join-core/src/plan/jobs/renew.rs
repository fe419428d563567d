//! Renews certificates: a control plane's with its own CA, and then a kubelet's through the API.

use crate::Reason;
use crate::plan::Surveyed;
use crate::plan::renewal::Due;
use crate::plan::schedule::{Builder, Work};
use crate::plan::step::{Op, Step};

const HELD: &str = "Left as it was, because the renewal on {} failed.";
const YEAR_DAYS: i64 = 365;

pub(super) fn certificates<'a>(run: &mut Builder<'a>, due: &[(&'a Surveyed, Due)]) {
    let step =
        |host: &Surveyed, title: &str, op| Step::new(title, run.plan.hosts[&host.name].note.reason, op);
    let is_down = run
        .request
        .control_planes()
        .all(|host| host.info.as_ref().is_none_or(|info| info.ready_api_server().is_none()));
    // An expired member looks unhealthy until it has its turn.
    let guards = due.iter().all(|(host, due)| {
        due.certificates.is_empty()
            || host
                .info
                .as_ref()
                .is_some_and(|info| !info.has_expired_certificate() && info.pending.is_empty())
    });
    let (mut renewals, mut waits, mut kubelets) = (Work::new(), Work::new(), Work::new());
    for (host, due) in due {
        if !due.certificates.is_empty() || (is_down && host.is_control_plane()) {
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
                renewals.push((*host, guards.then_some(guard).into_iter().chain([renew, wait]).collect()));
            }
        }
        if let Some(node) = &due.kubelet {
            let leader = &run.leader.name;
            let steps = vec![
                step(
                    host,
                    "Obtain a token, if the cluster still has its Node",
                    Op::GrantRenewal { node: node.clone() },
                )
                .on(leader),
                step(host, "Have its kubelet request a certificate", Op::RenewKubelet { node: node.clone() }),
                step(host, "Revoke the token", Op::Revoke).on(leader).always(),
            ];
            kubelets.push((*host, steps));
        }
    }
    if is_down {
        run.gate("Renew the certificates of the control planes", renewals, HELD);
        run.gate("Wait for the control planes", waits, HELD);
    } else {
        let renewed = run.rolling("Renew the certificates of", renewals, HELD, true);
        run.gates.extend(renewed);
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
