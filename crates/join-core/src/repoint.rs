//! Which server a kubeconfig should name.

use std::fmt::Display;
use std::net::IpAddr;

use crate::endpoint::distinct;
use crate::selection::{Mode, Trials};
use crate::{Endpoint, Result};

/// What the end of a run says of a host with a pinned kubeconfig.
pub const PINNED: &str = "pinned to one control plane until the endpoint answers";

pub fn pin_warning(path: impl Display, server: &Endpoint, endpoint: &Endpoint) -> String {
    format!("{path} is pinned to the control plane {server}, until a run finds {endpoint} usable.")
}

pub struct Repoint<'a> {
    pub current: &'a Endpoint,
    /// Where the kubeconfig belongs whenever that works.
    pub endpoint: Option<&'a Endpoint>,
    /// The replacements. Beside an `endpoint`, these are the single control planes.
    pub servers: &'a [Endpoint],
    pub mode: Mode,
    pub is_local: fn(IpAddr) -> bool,
}

impl Repoint<'_> {
    /// The servers in order of preference. The first that works is the answer.
    pub fn candidates(&self) -> Vec<Endpoint> {
        let current = Some(self.current);
        let front = match (self.endpoint, self.mode) {
            (None, Mode::Always) => [None, None],
            (None, Mode::IfUnreachable) => [current, None],
            (endpoint, _) if self.is_deliberate(self.current) => [current, endpoint],
            // A working server that is no single control plane is some other balancer.
            (endpoint, Mode::IfUnreachable) if !self.servers.contains(self.current) => [current, endpoint],
            (endpoint, _) => [endpoint, current],
        };
        distinct(front.into_iter().flatten().chain(self.servers).cloned())
    }

    /// The first candidate that works. The current one does not lose its place for answering 429.
    pub fn choose<'t>(&self, trials: &'t Trials<u16>) -> Result<&'t Endpoint> {
        let mut passed_over = trials.servers.iter().take(trials.first_usable().unwrap_or_default());
        let is_busy = matches!(trials.outcome(self.current), Some(Err(fault)) if fault.is_throttled());
        match passed_over.find(|server| is_busy && *server == self.current) {
            Some(current) => Ok(current),
            None => Ok(trials.winner()?.0),
        }
    }

    /// Whether `server` ties the kubeconfig to one control plane in place of the endpoint.
    pub fn is_pinned_at(&self, server: &Endpoint) -> bool {
        self.endpoint.is_some_and(|endpoint| endpoint != server)
            && self.servers.contains(server)
            && !self.is_deliberate(server)
    }

    /// A local proxy, or a control plane's own API server.
    fn is_deliberate(&self, server: &Endpoint) -> bool {
        server.host.is_loopback() || server.host.ip().is_some_and(self.is_local)
    }
}
