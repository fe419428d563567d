//! Small facts about this host.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, UdpSocket};
use std::path::Path;
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use join_core::kubeadm::component::{Component, Listener};
use join_core::kubeadm::{bootstrap_token, layout};
use join_core::values::Version;
use join_core::{Endpoint, Fault, Reason, Result};
use ring::rand::{SecureRandom, SystemRandom};

use crate::files;

const DISCARD_PORT: u16 = 9;

/// Whether the address is one of this host's own.
pub fn is_local(ip: IpAddr) -> bool {
    // Nothing is sent. Binding alone would not do, since balancer hosts allow it for any address
    // (`ip_nonlocal_bind`), but a route from an address to itself exists only for an own one.
    UdpSocket::bind((ip, 0)).and_then(|socket| socket.connect((ip, DISCARD_PORT))).is_ok()
}

/// The address from which this host would dial another. Nothing is sent.
pub fn source_towards(peer: IpAddr) -> Option<IpAddr> {
    let any: IpAddr =
        if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect((peer, DISCARD_PORT)).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

/// This host's own API server, if it has one.
pub fn own_api_server(data_dir: &Path) -> Option<Endpoint> {
    let manifest = data_dir.join(layout::API_SERVER_MANIFEST);
    let listener = files::parse(&manifest, |source| Listener::from_manifest(Component::ApiServer, source));
    Some(listener.ok()?.endpoint(is_local))
}

pub fn kubeadm_version() -> Option<Version> {
    let output = Command::new("kubeadm").args(["version", "--output=short"]).output().ok()?;
    String::from_utf8(output.stdout).ok()?.parse().ok()
}

/// Seconds since 1970.
pub fn now() -> i64 {
    UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_secs().cast_signed())
}

pub fn timestamp() -> Result<String> {
    bootstrap_token::timestamp(SystemTime::now())
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    SystemRandom::new()
        .fill(&mut bytes)
        .map_err(|_| Fault::new(Reason::HostError, "the kernel gave no random bytes"))?;
    Ok(bytes)
}
