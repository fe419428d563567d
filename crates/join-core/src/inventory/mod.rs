//! The inventory variables that say where API servers are, under Kubespray's names.

mod inapplicable;
pub mod unread;

use std::net::IpAddr;
use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::distro::{Distribution, KUBEADM, Profile};
use crate::endpoint::BindAddress;
use crate::values::quoted_if_harmless;
use crate::{Address, Endpoint, Fault, Host, Result};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Inventory {
    /// The control planes, in order. Each is an address, or a mapping with `name` and the variables below.
    /// A playbook fills it from the group `control_plane_group`.
    pub control_planes: Vec<InventoryHost>,
    /// The group from which a playbook fills `control_planes`. By default `kube_control_plane`, or else `kube-master`.
    pub control_plane_group: Option<String>,
    /// The joining host's name. A playbook fills it with `inventory_hostname`.
    pub node: Option<String>,
    /// The API port of control planes that have none of their own. By default 6443.
    pub kube_apiserver_port: Option<NonZeroU16>,
    /// The joining host's own bind address.
    pub kube_apiserver_bind_address: Option<BindAddress>,
    /// The shared endpoint, where neither `kubeadm_config_api_fqdn` nor `loadbalancer_apiserver` is set.
    pub kube_apiserver_endpoint: Option<Address>,
    /// The balancer in front of the API servers.
    pub loadbalancer_apiserver: Option<Balancer>,
    /// Whether nodes reach the balancer through a proxy on localhost, which a join cannot rely on.
    pub loadbalancer_apiserver_localhost: Option<bool>,
    /// The balancer's name. It counts only together with `loadbalancer_apiserver`.
    pub apiserver_loadbalancer_domain_name: Option<Address>,
    /// The shared endpoint's host. It outranks the balancer's name and address.
    pub kubeadm_config_api_fqdn: Option<Address>,
    /// The name of the control plane to put first.
    pub first_kube_control_plane: Option<String>,
    /// Replaces the first control plane's address.
    pub first_kube_control_plane_address: Option<Address>,
    /// Set it to false to use the IPv6 variables of each host. By default true.
    pub ipv4_stack: Option<bool>,
    /// Set it to true for IPv6 beside IPv4. Hosts go on reaching each other over IPv4.
    pub ipv6_stack: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Balancer {
    /// Its address.
    pub address: Option<Address>,
    /// Its port. By default the API port.
    pub port: Option<NonZeroU16>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-shorthand" = "address"))]
pub struct InventoryHost {
    /// Its inventory name.
    pub name: Option<String>,
    /// Where it is reached, in place of the other variables.
    pub address: Option<Address>,
    /// The address of its node.
    pub ip: Option<Host>,
    /// The address at which other hosts reach it.
    pub access_ip: Option<Host>,
    /// The IPv6 twin of `ip`.
    pub ip6: Option<Host>,
    /// The IPv6 twin of `access_ip`.
    pub access_ip6: Option<Host>,
    /// Its IPv4 address on the default route.
    pub default_ipv4: Option<Host>,
    /// Its IPv6 address on the default route.
    pub default_ipv6: Option<Host>,
    /// The address that its API server listens on.
    pub kube_apiserver_bind_address: Option<BindAddress>,
    /// The port that its API server listens on.
    pub kube_apiserver_port: Option<NonZeroU16>,
}

impl InventoryHost {
    pub fn specific_bind(&self) -> Option<IpAddr> {
        self.kube_apiserver_bind_address?.specific()
    }

    /// Every address that the inventory gives for it, but for its default route, which many hosts can share.
    pub fn addresses(&self) -> Vec<Host> {
        let given = [&self.ip, &self.access_ip, &self.ip6, &self.access_ip6].into_iter().flatten().cloned();
        let explicit = self.address.iter().map(|address| address.host.clone());
        explicit.chain(self.specific_bind().map(Host::Ip)).chain(given).collect()
    }
}

impl Inventory {
    /// The control planes, with `first_kube_control_plane` in front.
    pub fn ordered_control_planes(&self) -> Result<Vec<&InventoryHost>> {
        let mut ordered: Vec<_> = self.control_planes.iter().collect();
        if let Some(index) = ordered.iter().position(|host| host.name.is_none() && host.address.is_none()) {
            return Err(Fault::invalid_argument(format!("option `control_planes[{index}]` needs a `name`")));
        }
        if let Some(first) = &self.first_kube_control_plane {
            let is_first = |host: &&InventoryHost| match (&host.name, &host.address) {
                (None, Some(address)) => first.parse().is_ok_and(|first: Address| first.host == address.host),
                (name, _) => name.as_ref() == Some(first),
            };
            let index = ordered.iter().position(is_first).ok_or_else(|| {
                Fault::invalid_argument(format!(
                    "option `first_kube_control_plane`: {} is no control plane",
                    quoted_if_harmless(first)
                ))
            })?;
            ordered[..=index].rotate_right(1);
        }
        Ok(ordered)
    }

    /// The endpoint that all hosts share, if one is configured and leads beyond the host that dials it.
    pub fn shared_endpoint(&self) -> Result<Option<Endpoint>> {
        let balancer = self.loadbalancer_apiserver.as_ref();
        let balancer_address = balancer.and_then(|balancer| balancer.address.as_ref());
        let balancer_name = balancer.and(self.apiserver_loadbalancer_domain_name.as_ref());
        let address = match (self.kubeadm_config_api_fqdn.as_ref().or(balancer_name), balancer) {
            (Some(name), _) => Some(name),
            (None, None) => self.kube_apiserver_endpoint.as_ref(),
            (None, Some(_)) if self.loadbalancer_apiserver_localhost == Some(true) => None,
            (None, Some(_)) => Some(balancer_address.ok_or_else(|| {
                Fault::invalid_argument(
                    "option `loadbalancer_apiserver` has no `address`, and no name is set for it",
                )
                .with_hint("Give it an `address`, set apiserver_loadbalancer_domain_name, or remove it.")
            })?),
        };
        let balancer_port = balancer.and_then(|balancer| balancer.port).map(u16::from);
        let port =
            balancer_port.or(balancer_address.and_then(|address| address.port)).unwrap_or(self.api_port());
        let endpoint = address.map(|address| address.or_port(port));
        Ok(endpoint.filter(|endpoint| !endpoint.host.is_loopback() && !endpoint.host.is_wildcard()))
    }

    /// Where other hosts reach a control plane's API server, and the variable that says so.
    pub fn reached_at(&self, host: &InventoryHost) -> Option<(Endpoint, &'static str)> {
        let port = self.port_of(host);
        if let Some(address) = &host.address {
            return Some((address.or_port(port), "given address")).filter(|_| !address.host.is_wildcard());
        }
        let bind = host.specific_bind().map(Host::Ip);
        let choices = if self.uses_ipv4() {
            [(&host.access_ip, "access_ip"), (&host.ip, "ip"), (&host.default_ipv4, "default-route address")]
        } else {
            [
                (&host.access_ip6, "access_ip6"),
                (&host.ip6, "ip6"),
                (&host.default_ipv6, "default-route address"),
            ]
        };
        [(&bind, "bind address")].into_iter().chain(choices).find_map(|(address, origin)| {
            let address = address.clone().filter(|address| !address.is_wildcard())?;
            Some((Endpoint::new(address, port), origin))
        })
    }

    /// The address that a host has on one of its own interfaces. An access address may be NAT.
    pub fn node_ip(&self, host: &InventoryHost) -> Option<IpAddr> {
        let choices =
            if self.uses_ipv4() { [&host.ip, &host.default_ipv4] } else { [&host.ip6, &host.default_ipv6] };
        choices.into_iter().flatten().find_map(Host::ip)
    }

    /// Those of its Node, one for each IP family in use.
    pub fn node_ips(&self, host: &InventoryHost) -> Vec<IpAddr> {
        let ipv6 = [&host.ip6, &host.default_ipv6].into_iter().flatten().find_map(Host::ip);
        self.node_ip(host).into_iter().chain(ipv6.filter(|_| self.is_dual_stack())).collect()
    }

    /// Whether an IP family in use has neither a variable nor a fact with its Node's address.
    pub fn lacks_node_ip(&self, host: &InventoryHost) -> bool {
        self.node_ips(host).len() < 1 + usize::from(self.is_dual_stack())
    }

    /// Whether its Node's address is whichever its default route has.
    pub fn relies_on_default_route(&self, host: &InventoryHost) -> bool {
        if self.uses_ipv4() { host.ip.is_none() } else { host.ip6.is_none() }
    }

    /// RKE2's API servers cannot be given another port.
    pub fn keep_to_ports_of(&mut self, profile: &Profile) {
        for host in self.control_planes.iter_mut().filter(|_| profile.distribution == Distribution::Rke2) {
            host.kube_apiserver_port = NonZeroU16::new(profile.api_port);
        }
    }

    pub fn port_of(&self, host: &InventoryHost) -> u16 {
        host.kube_apiserver_port.map_or(self.api_port(), u16::from)
    }

    pub fn api_port(&self) -> u16 {
        self.kube_apiserver_port.map_or(KUBEADM.api_port, u16::from)
    }

    pub fn uses_ipv4(&self) -> bool {
        self.ipv4_stack != Some(false)
    }

    pub fn is_dual_stack(&self) -> bool {
        self.uses_ipv4() && self.ipv6_stack == Some(true)
    }
}
