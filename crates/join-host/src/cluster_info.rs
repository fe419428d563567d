//! The first steps of kubeadm's token discovery, which need no credential.

use join_core::health::Check;
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::kubeconfig::Kubeconfig;
use join_core::pki::{CaBundle, Pin};
use join_core::{Endpoint, Fault, Reason, Result};

use crate::{Client, Deadline};

pub struct ClusterInfo {
    /// Where kubeadm goes next.
    pub server: Endpoint,
    pub ca: CaBundle,
}

/// Reads cluster-info, holds its CA against the pins, and then has the server prove that it is
/// of that CA and ready. With no pins, kubeadm takes the CA on trust and verifies nothing.
pub fn discover(server: &Endpoint, pins: &[Pin], deadline: Deadline) -> Result<ClusterInfo> {
    let answer = Client::unverified().get(server, &SharedConfig::ClusterInfo.path(), deadline)?;
    let read = || {
        let kubeconfig = Kubeconfig::parse(SharedConfig::ClusterInfo.document(&answer.success()?)?)?;
        Ok(ClusterInfo { ca: kubeconfig.embedded_ca()?, server: kubeconfig.server })
    };
    let info = read().or_else(|fault: Fault| {
        // The readiness checks explain a sick server better than the failed read does.
        Client::unverified().probe(server, Check::READY_OR_GUARDED, deadline)?;
        let reason = if fault.reason == Reason::Unauthorized { fault.reason } else { Reason::NotReady };
        Err(Fault::new(reason, format!("token discovery cannot read cluster-info: {fault}")))
    })?;
    if !pins.is_empty() {
        info.ca.expect_pinned(pins)?;
    }
    let pinned = (!pins.is_empty()).then(|| info.ca.only_pinned(pins));
    Client::anonymous(pinned.as_ref())?.probe(server, Check::READY_OR_GUARDED, deadline)?;
    Ok(info)
}
