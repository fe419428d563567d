//! The endpoint that a running cluster should use.

use super::addresses::Addresses;
use super::cluster::Cluster;
use super::schedule::RunMode;
use super::{Request, Surveyed};
use crate::kubeadm::component::Component;
use crate::kubeadm::configuration::single_endpoint_warning;
use crate::membership::{ControlPlaneInfo, State};
use crate::selection::CandidateReport;
use crate::{Endpoint, Reason, Result};

#[derive(Default)]
pub(super) struct EndpointChoice {
    pub url: Option<Endpoint>,
    pub ready: bool,
    pub warning: Option<String>,
}

/// The inventory's shared endpoint; or else the one on record; or the leader in place of a control plane that is gone.
pub(super) fn choose<'a>(
    request: &'a Request<'a>,
    cluster: &Cluster<'a>,
    addresses: &Addresses,
) -> Result<EndpointChoice> {
    let (Some(leader), Some(view)) = (cluster.leader, cluster.leaders_view()) else {
        return Ok(EndpointChoice::default());
    };
    let is_control_plane = |url: &Endpoint| {
        cluster.servers(request).contains(url)
            || view.etcd_members.iter().flatten().any(|member| member.is_at(&url.host))
    };
    let shared = request.inventory.shared_endpoint()?;
    let (mut moved, mut remedy) = (String::new(), String::new());
    let report = match (&shared, &view.control_plane_endpoint) {
        (_, Some(recorded)) if cluster.is_leaving_address(&recorded.url) => {
            let usable = shared
                .as_ref()
                .and_then(|shared| asked(view, shared))
                .filter(|seen| seen.usable == Some(true));
            moved = format!("The control plane at {} is removed, so the endpoint moves. ", recorded.url);
            usable.or_else(|| successor(leader, view, request))
        }
        // A removal makes no other move, and an upgrade none.
        (_, recorded) if matches!(request.mode(), RunMode::Remove | RunMode::Upgrade) => recorded.clone(),
        (Some(_), Some(recorded)) if is_kubesprays_name(recorded, request) => Some(recorded.clone()),
        (Some(shared), Some(recorded))
            if addresses.may_change
                && addresses.absentee.is_some()
                && recorded.usable != Some(false)
                && recorded.url != *shared =>
        {
            let absentee = addresses.absentee.as_deref().unwrap_or_default();
            let warning =
                format!("The endpoint does not move to {shared} yet, since {absentee} cannot try it.");
            return Ok(EndpointChoice {
                url: Some(recorded.url.clone()),
                ready: recorded.usable == Some(true),
                warning: Some(warning),
            });
        }
        (Some(shared), _) => {
            let seen = asked(view, shared).unwrap_or_else(|| CandidateReport::untried(shared.clone()));
            // It leads to this cluster, and every member tries it once the certificates have its name.
            let will_work =
                seen.reason == Some(Reason::WrongName) && addresses.will_certify(&shared.host, request);
            Some(CandidateReport { usable: if will_work { Some(true) } else { seen.usable }, ..seen })
        }
        // Behind local proxies, kubeadm alone needs an endpoint.
        (None, None) if view.lacks_endpoint == Some(true) && addresses.proxy.is_some() => {
            successor(leader, view, request)
        }
        // Every host has its own local proxy, and the leader's says nothing about the others.
        (None, Some(recorded)) if recorded.url.host.is_loopback() => None,
        (None, Some(recorded)) if recorded.usable == Some(false) => match owner(&recorded.url, request) {
            Some(host) if listens_elsewhere(host, &recorded.url) => {
                host.info.as_ref().and_then(|info| info.control_plane.api_server.clone())
            }
            Some(host) if may_return(host) => {
                remedy = format!(" If {} is gone for good, take it out of the inventory.", host.name);
                Some(recorded.clone())
            }
            _ if is_control_plane(&recorded.url) => {
                moved = format!("The control plane at {} is gone, so the endpoint moves. ", recorded.url);
                successor(leader, view, request)
            }
            // It may be a balancer that the inventory does not name, and that will be back.
            _ => {
                " If it is gone for good, set kube_apiserver_endpoint.".clone_into(&mut remedy);
                Some(recorded.clone())
            }
        },
        (None, recorded) => recorded.clone(),
    };
    let Some(CandidateReport { url, usable, msg, .. }) = report else {
        return Ok(EndpointChoice::default());
    };
    let (url, ready) =
        (if shared.is_none() { addresses.after_moves(&url) } else { url }, usable == Some(true));
    let warning = if ready {
        (shared.is_none() && addresses.proxy.is_none() && is_control_plane(&url))
            .then(|| moved + &single_endpoint_warning(&url))
    } else {
        let seen = msg.as_deref().unwrap_or("it was not asked");
        Some(format!("The endpoint {url} is not usable ({seen}). Joins go through a control plane.{remedy}"))
    };
    Ok(EndpointChoice { url: Some(url), ready, warning })
}

/// Up to v2.29 Kubespray gives a balancer this name by a default, which no inventory shows.
fn is_kubesprays_name(recorded: &CandidateReport, request: &Request<'_>) -> bool {
    let inventory = request.inventory;
    recorded.url.host.to_string() == "lb-apiserver.kubernetes.local"
        && recorded.usable != Some(false)
        && inventory.loadbalancer_apiserver.is_some()
        && inventory.apiserver_loadbalancer_domain_name.is_none()
        && inventory.kubeadm_config_api_fqdn.is_none()
}

/// Whether its API server works, and is bound to another address.
fn listens_elsewhere(host: &Surveyed, old: &Endpoint) -> bool {
    host.info.as_ref().is_some_and(|info| {
        let bound =
            info.bind_addresses.get(&Component::ApiServer.bind_variable()).filter(|ip| !ip.is_unspecified());
        info.ready_api_server().is_some() && bound.is_some_and(|ip| old.host.ip() != Some(*ip))
    })
}

fn asked(view: &ControlPlaneInfo, url: &Endpoint) -> Option<CandidateReport> {
    view.candidates.iter().find(|candidate| candidate.url == *url).cloned()
}

fn owner<'a>(url: &Endpoint, request: &'a Request<'a>) -> Option<&'a Surveyed> {
    request
        .control_planes()
        .find(|host| request.listed(host).is_some_and(|listed| listed.addresses().contains(&url.host)))
        .or_else(|| request.control_planes().find(|host| request.reached_at(host).as_ref() == Some(url)))
}

/// A reboot must not move the endpoint, since that restarts every kube-proxy.
fn may_return(host: &Surveyed) -> bool {
    host.info.as_ref().is_none_or(|info| matches!(info.state, State::Member | State::Unknown))
}

/// The leader where other hosts reach it, or else where it listens.
fn successor(leader: &Surveyed, view: &ControlPlaneInfo, request: &Request<'_>) -> Option<CandidateReport> {
    let own = view.api_server.clone()?;
    Some(match request.reached_at(leader) {
        Some(url) if own.url.host.is_loopback() => CandidateReport { url, ..own },
        url => url.and_then(|url| asked(view, &url)).filter(|seen| seen.usable == Some(true)).unwrap_or(own),
    })
}
