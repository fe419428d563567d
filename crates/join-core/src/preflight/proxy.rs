//! Whether a Go program would send an HTTPS request through a proxy.

use std::net::IpAddr;

use ipnet::IpNet;

use crate::distro::Distribution;
use crate::values::listed;
use crate::{Endpoint, Fault, Host, Reason, Result};

#[derive(Clone, Debug, Default)]
pub struct ProxySettings {
    /// The variable that names the proxy, and its value.
    proxy: Option<(&'static str, String)>,
    exemptions: String,
    /// The distributions whose agents are allowed to use the proxy.
    agents: Vec<Distribution>,
}

impl ProxySettings {
    /// Upper case wins unless it is empty. HTTP_PROXY and ALL_PROXY have no say over HTTPS.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first_set = |names: [&'static str; 2]| {
            names.into_iter().find_map(|name| Some((name, variable(name).filter(|value| !value.is_empty())?)))
        };
        let is_allowed = |distribution: &Distribution| {
            let name =
                format!("{}_AGENT_HTTP_PROXY_ALLOWED", distribution.profile().name.to_ascii_uppercase());
            variable(&name)
                .is_some_and(|value| ["1", "t", "T", "true", "True", "TRUE"].contains(&value.as_str()))
        };
        Self {
            agents: [Distribution::K3s, Distribution::Rke2].into_iter().filter(is_allowed).collect(),
            proxy: first_set(["HTTPS_PROXY", "https_proxy"]),
            exemptions: first_set(["NO_PROXY", "no_proxy"]).unwrap_or_default().1.to_lowercase(),
        }
    }

    /// An agent's balancer dials directly, unless a variable allows it the proxy.
    pub fn applies_to_agents_of(&self, distribution: Distribution) -> bool {
        self.agents.contains(&distribution)
    }

    pub fn expect_direct<'a>(&self, servers: impl IntoIterator<Item = &'a Endpoint>) -> Result<()> {
        let proxied: Vec<_> = servers.into_iter().filter(|server| !self.exempts(server)).collect();
        let Some((variable, proxy)) = self.proxy.as_ref().filter(|_| !proxied.is_empty()) else {
            return Ok(());
        };
        // What precedes an @ is a user and a password.
        let place = proxy.rsplit('@').next().unwrap_or_default().trim();
        let targets = listed(proxied.iter().map(|server| server.authority()));
        let msg = format!("{variable} would send the join to {targets} through the proxy {place}");
        Err(Fault::new(Reason::Proxied, msg).with_hint(format!(
            "Add {} to NO_PROXY, unless the proxy is meant to carry the join. Entries are separated by commas, \
             and an address range matches no host name.",
            listed(proxied.iter().map(|server| &server.host))
        )))
    }

    fn exempts(&self, server: &Endpoint) -> bool {
        let is_local = match &server.host {
            Host::Ip(ip) => ip.is_loopback(),
            Host::Name(name) => name == "localhost",
        };
        is_local || self.exemptions.split(',').any(|entry| matches(entry.trim(), server))
    }
}

fn matches(entry: &str, server: &Endpoint) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(range) = entry.parse::<IpNet>() {
        return server.host.ip().is_some_and(|ip| range.contains(&ip));
    }
    let (host, port) = split_port(entry);
    if !port.is_empty() && port != server.port.to_string() {
        return false;
    }
    match (&server.host, host.parse::<IpAddr>()) {
        (Host::Ip(ip), Ok(listed)) => *ip == listed.to_canonical(),
        (Host::Name(name), Err(_)) if !host.is_empty() => {
            match host.strip_prefix("*.").or(host.strip_prefix('.')) {
                Some(parent) => name.ends_with(&format!(".{parent}")),
                None => name == host || name.ends_with(&format!(".{host}")),
            }
        }
        _ => false,
    }
}

/// Brackets count only in front of a port, so `[::2]` alone matches nothing.
fn split_port(entry: &str) -> (&str, &str) {
    let bracketed = entry.strip_prefix('[').and_then(|rest| rest.split_once("]:"));
    bracketed.or(entry.split_once(':').filter(|(_, port)| !port.contains(':'))).unwrap_or((entry, ""))
}
