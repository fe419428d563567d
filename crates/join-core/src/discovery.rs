//! The addresses through which a host can join, best first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::inventory::{Inventory, InventoryHost};
use crate::{Endpoint, Fault, Host, Reason, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    LoadBalancer,
    ControlPlane,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub source: Source,
    /// The control plane's name.
    pub control_plane: Option<String>,
    /// `None` for a control plane whose address the inventory does not give.
    pub endpoint: Option<Endpoint>,
    /// What it is, as a noun phrase.
    pub description: String,
    is_joiner: bool,
    /// Whether the inventory gives this other host the joining control plane's own address.
    leads_to_joiner: bool,
}

/// Never empty. Only the first control plane, which founds the cluster, is offered its own address.
pub fn candidates(inventory: &Inventory, prefer: Source) -> Result<Vec<Candidate>> {
    let mut candidates = control_planes(inventory)?;
    let shared =
        inventory.shared_endpoint()?.filter(|endpoint| Some(&endpoint.host) != own_bind(inventory).as_ref());
    if let Some(endpoint) = shared {
        let position = if prefer == Source::LoadBalancer { 0 } else { candidates.len() };
        let candidate = Candidate {
            source: Source::LoadBalancer,
            control_plane: None,
            endpoint: Some(endpoint),
            description: "the shared endpoint".to_owned(),
            is_joiner: false,
            leads_to_joiner: false,
        };
        candidates.insert(position, candidate);
    }
    if candidates.is_empty() {
        return Err(Fault::new(
            Reason::NoAddress,
            "option `control_planes` is empty and there is no shared endpoint",
        )
        .with_hint(
            "Put hosts in the group kube_control_plane, or set `control_plane_group` or `control_planes`.",
        ));
    }
    Ok(candidates)
}

impl Candidate {
    /// Its address, if that can be relied on without trying it.
    pub fn unprobed(&self) -> Result<&Endpoint> {
        let problem = match &self.endpoint {
            Some(endpoint) if self.leads_to_joiner && !endpoint.host.is_loopback() => {
                format!("is {}, which is the joining host's own address too", endpoint.host)
            }
            Some(endpoint) if self.is_joiner || !endpoint.host.is_loopback() => return Ok(endpoint),
            Some(endpoint) => format!("is on loopback ({}), where no other host can reach it", endpoint.host),
            None => "has no address: no bind address, access address, node address or default-route fact"
                .to_owned(),
        };
        Err(Fault::new(Reason::NoAddress, format!("{} {problem}", self.description)))
    }
}

fn control_planes(inventory: &Inventory) -> Result<Vec<Candidate>> {
    let mut ordered = inventory.ordered_control_planes()?;
    let nameless = InventoryHost::default();
    if ordered.is_empty() && inventory.first_kube_control_plane_address.is_some() {
        ordered.push(&nameless);
    }
    let own_bind = own_bind(inventory);
    let joiner = ordered.iter().skip(1).find(|host| host.name.is_some() && host.name == inventory.node);
    // Its `ip` is surely its own. A bind address that both have may well be the other's.
    let own_listener = joiner.and_then(|joiner| {
        Some(Endpoint::new(Host::Ip(inventory.node_ip(joiner)?), inventory.port_of(joiner)))
    });
    let mut candidates = Vec::new();
    for (index, host) in ordered.into_iter().enumerate() {
        let mut reached = inventory.reached_at(host);
        if let (0, Some(address)) = (index, &inventory.first_kube_control_plane_address) {
            let port = reached.map_or(inventory.port_of(host), |(endpoint, _)| endpoint.port);
            reached = Some((address.or_port(port), "first_kube_control_plane_address"))
                .filter(|_| !address.host.is_wildcard());
        }
        let is_joiner = match (&host.name, &reached) {
            (Some(name), _) => inventory.node.as_ref() == Some(name),
            (None, Some((endpoint, _))) => {
                let node = inventory.node.as_ref().and_then(|node| node.parse().ok());
                [&own_bind, &node].into_iter().flatten().any(|own| *own == endpoint.host)
            }
            (None, None) => false,
        };
        if is_joiner && index > 0 {
            continue;
        }
        let name = host.name.clone().unwrap_or_else(|| format!("number {}", index + 1));
        candidates.push(Candidate {
            source: Source::ControlPlane,
            control_plane: host.name.clone(),
            description: match &reached {
                Some((_, origin)) => format!("the {origin} of control plane {name}"),
                None => format!("control plane {name}"),
            },
            leads_to_joiner: reached.as_ref().is_some_and(|(at, _)| Some(at) == own_listener.as_ref()),
            endpoint: reached.map(|(endpoint, _)| endpoint),
            is_joiner,
        });
    }
    Ok(candidates)
}

fn own_bind(inventory: &Inventory) -> Option<Host> {
    let listed =
        inventory.control_planes.iter().find(|host| host.name.is_some() && host.name == inventory.node);
    let bind =
        inventory.kube_apiserver_bind_address.or(listed.and_then(|host| host.kube_apiserver_bind_address));
    bind?.specific().map(Host::Ip)
}
