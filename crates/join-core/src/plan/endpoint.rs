//! The endpoint that a running cluster should use.

use super::cluster::Cluster;
use super::{Request, Surveyed};
use crate::kubeadm::configuration::single_endpoint_warning;
use crate::membership::{ControlPlaneInfo, State};
use crate::selection::CandidateReport;
use crate::{Endpoint, Result};

#[derive(Default)]
pub(super) struct EndpointChoice {
    pub url: Option<Endpoint>,
    pub ready: bool,
    pub warning: Option<String>,
}

/// The inventory's shared endpoint; or else the one on record; or the leader in place of a control plane that is gone.
pub(super) fn choose<'a>(request: &'a Request<'a>, cluster: &Cluster<'a>) -> Result<EndpointChoice> {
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
        (Some(shared), _) => {
            Some(asked(view, shared).unwrap_or_else(|| CandidateReport::untried(shared.clone())))
        }
        // Every host has its own local proxy, and the leader's says nothing about the others.
        (None, Some(recorded)) if recorded.url.host.is_loopback() => None,
        (None, Some(recorded)) if recorded.usable != Some(true) => match owner(&recorded.url, request) {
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
    let ready = usable == Some(true);
    let warning = if ready {
        (shared.is_none() && is_control_plane(&url)).then(|| moved + &single_endpoint_warning(&url))
    } else {
        let seen = msg.as_deref().unwrap_or("it was not asked");
        Some(format!("The endpoint {url} is not usable ({seen}). Joins go through a control plane.{remedy}"))
    };
    Ok(EndpointChoice { url: Some(url), ready, warning })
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
