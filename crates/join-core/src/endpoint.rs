//! Hosts and ports, parsed once and then compared as values, never as text.

use std::collections::HashSet;
use std::fmt;
use std::hash::Hash;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::values::{quoted_if_harmless, text_option};
use crate::{Fault, Result};

const HTTPS_PORT: u16 = 443;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Host {
    Ip(IpAddr),
    /// In lower case.
    Name(String),
}

impl Host {
    pub const LOOPBACK: Self = Self::Ip(IpAddr::V4(Ipv4Addr::LOCALHOST));

    pub fn is_loopback(&self) -> bool {
        match self {
            Self::Ip(ip) => ip.is_loopback(),
            Self::Name(name) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        }
    }

    pub fn is_wildcard(&self) -> bool {
        matches!(self, Self::Ip(ip) if ip.is_unspecified())
    }

    pub fn ip(&self) -> Option<IpAddr> {
        match self {
            Self::Ip(ip) => Some(*ip),
            Self::Name(_) => None,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let bracketed = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let ip = match bracketed {
            Some(inner) => Some(IpAddr::V6(inner.parse::<Ipv6Addr>().ok()?)),
            None => text.parse().ok(),
        };
        if let Some(ip) = ip {
            return Some(Self::Ip(ip.to_canonical()));
        }
        let name = text.to_ascii_lowercase();
        let is_label = |label: &str| {
            (1..=63).contains(&label.len())
                && !label.starts_with('-')
                && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let well_formed =
            name.len() <= 254 && name.strip_suffix('.').unwrap_or(&name).split('.').all(is_label);
        // `url` reads 010.0.0.1 and 0x7f.1 as IPv4 addresses. They are no names either, so they are refused.
        (well_formed && matches!(url::Host::parse(&name), Ok(url::Host::Domain(_))))
            .then_some(Self::Name(name))
    }
}

impl FromStr for Host {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text.trim()).ok_or_else(|| malformed(text, "is neither an IP address nor a host name"))
    }
}
text_option!(Host);

/// Without brackets.
impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(ip) => ip.fmt(formatter),
            Self::Name(name) => name.fmt(formatter),
        }
    }
}

/// An address that a server listens on: an IP address, or a wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BindAddress(pub IpAddr);

impl BindAddress {
    pub fn specific(self) -> Option<IpAddr> {
        Some(self.0).filter(|ip| !ip.is_unspecified())
    }
}

impl FromStr for BindAddress {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let ip = Host::parse(text.trim()).and_then(|host| host.ip());
        ip.map(Self).ok_or_else(|| malformed(text, "is not an IP address"))
    }
}
text_option!(BindAddress);

/// A host, `host:port` or an https URL, as a user wrote it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: Host,
    pub port: Option<u16>,
    prefix: String,
}

impl Address {
    pub fn or_port(&self, default: u16) -> Endpoint {
        Endpoint { host: self.host.clone(), port: self.port.unwrap_or(default), prefix: self.prefix.clone() }
    }
}

impl FromStr for Address {
    type Err = Fault;

    fn from_str(original: &str) -> Result<Self> {
        let text = original.trim();
        let (authority, path) = match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("https") => {
                rest.split_at(rest.find('/').unwrap_or(rest.len()))
            }
            Some(_) => return Err(malformed(original, "is not an https URL")),
            None => (text.trim_end_matches('/'), ""),
        };
        if !path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_.~%:".contains(&byte)) {
            return Err(malformed(original, "has a query, a fragment or an odd character in its path"));
        }
        // The whole text is tried first, because the last group of a bare IPv6 address is no port.
        let (host, port) = match (Host::parse(authority), authority.rsplit_once(':')) {
            (Some(host), _) => (Some(host), None),
            (None, Some((host, port))) if !host.contains(':') || host.ends_with(']') => {
                (Host::parse(host), Some(port))
            }
            _ => (None, None),
        };
        let host = host.ok_or_else(|| malformed(original, "is not a host, host:port or an https URL"))?;
        let number = |port: &str| {
            let number = port.parse::<NonZeroU16>().ok().filter(|_| !port.starts_with('+'));
            number.map(u16::from).ok_or_else(|| malformed(original, "has no port from 1 to 65535"))
        };
        let port = port.map(number).transpose()?;
        Ok(Self { host, port, prefix: path.trim_end_matches('/').to_owned() })
    }
}
text_option!(Address);

/// A server that can be dialled. It prints as a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub host: Host,
    pub port: u16,
    /// A path in front of every request, as some proxies need.
    prefix: String,
}

impl Endpoint {
    pub fn new(host: Host, port: u16) -> Self {
        Self { host, port, prefix: String::new() }
    }

    /// The server of a health URL, as people have it in their `uri` tasks.
    pub fn without_health_path(mut self) -> Self {
        let kept = ["/healthz", "/readyz", "/livez"].iter().find_map(|path| self.prefix.strip_suffix(path));
        self.prefix.truncate(kept.map_or(self.prefix.len(), str::len));
        self
    }

    /// `host:port`, with brackets around an IPv6 address.
    pub fn authority(&self) -> String {
        match self.host {
            Host::Ip(IpAddr::V6(ip)) => format!("[{ip}]:{}", self.port),
            _ => format!("{}:{}", self.host, self.port),
        }
    }
}

/// Reads a server as Go clients do: no port means 443.
impl FromStr for Endpoint {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        Ok(text.parse::<Address>()?.or_port(HTTPS_PORT))
    }
}
text_option!(Endpoint);

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "https://{}{}", self.authority(), self.prefix)
    }
}

impl Serialize for Endpoint {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Keeps the first of each value, in order.
pub fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

fn malformed(text: &str, problem: &str) -> Fault {
    Fault::invalid_argument(format!("{} {problem}", quoted_if_harmless(text)))
}
