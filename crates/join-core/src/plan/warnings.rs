//! What stops no run, but the operator should know.

use super::cluster::{Cluster, answered};
use super::verdict::{Action, Verdict};
use super::{Request, Surveyed};
use crate::distro::Role;
use crate::membership::{NodeInfo, State};

pub(super) fn about(
    verdicts: &[(&Surveyed, Verdict)],
    request: &Request<'_>,
    cluster: &Cluster<'_>,
) -> Vec<String> {
    let members = || answered(request.hosts.iter()).filter(|(_, info)| info.state == State::Member);
    let adds_a_worker =
        verdicts.iter().any(|(host, verdict)| host.role == Role::Worker && verdict.action == Action::Join);
    let local_proxy = cluster
        .leaders_view()
        .and_then(|view| view.kube_proxy_server.as_ref())
        .filter(|server| adds_a_worker && server.host.is_loopback())
        .map(|server| {
            format!(
                "kube-proxy reaches the API through a local proxy at {server}, which kubejoin does not install. \
                 Services fail on a new worker until it has one. On Kubespray, use kubejoin.cluster.kubespray."
            )
        });
    let strangers = cluster.etcd.strangers(request).map(|name| {
        format!("`remove_etcd_members` names {name}, which is neither a member of etcd nor a control plane.")
    });
    let roles = members().filter_map(other_role);
    roles.chain(members().filter_map(dead_api_server)).chain(local_proxy).chain(strangers).collect()
}

fn other_role((host, info): (&Surveyed, &NodeInfo)) -> Option<String> {
    let (name, listed, actual) = (&host.name, host.role, info.role?);
    (actual != listed)
        .then(|| format!("{name} is listed as a {listed} but joined as a {actual}. It keeps that role."))
}

fn dead_api_server((host, info): (&Surveyed, &NodeInfo)) -> Option<String> {
    let own = info.control_plane.api_server.as_ref().filter(|own| own.usable == Some(false))?;
    Some(format!("The API server of {} is not ready ({}).", host.name, own.msg.as_deref()?))
}
