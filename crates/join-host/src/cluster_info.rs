//! The first steps of kubeadm's token discovery, which need no credential.

use join_core::health::Check;
use join_core::kubeadm::bootstrap_token::BootstrapToken;
use join_core::kubeadm::shared_config::{ClusterInfo, SharedConfig};
use join_core::pki::CaHash;
use join_core::{Endpoint, Fault, Reason, Result};

use crate::{Client, Deadline};

/// Reads cluster-info, holds its CA against the hashes, and then has the server prove that it is
/// of that CA and ready. With no hashes, kubeadm takes the CA on trust and verifies nothing.
/// As in kubeadm, one hash and the token's signature together vouch for the whole bundle of a CA in rotation.
pub fn discover(
    server: &Endpoint,
    hashes: &[CaHash],
    token: Option<&BootstrapToken>,
    deadline: Deadline,
) -> Result<ClusterInfo> {
    let answer = Client::unverified().get(server, &SharedConfig::ClusterInfo.path(), deadline)?;
    let info = ClusterInfo::read(&answer, token).or_else(|fault| {
        // The readiness checks explain a sick server better than the failed read does.
        Client::unverified().probe(server, Check::READY_OR_GUARDED, deadline)?;
        let reason = if fault.reason == Reason::Unauthorized { fault.reason } else { Reason::NotReady };
        Err(Fault::new(reason, format!("token discovery cannot read cluster-info: {fault}")))
    })?;
    let mut vouched = None;
    if !hashes.is_empty() {
        info.ca.expect_one_of(hashes)?;
        vouched = Some(if info.signed == Some(true) { info.ca.clone() } else { info.ca.narrowed_to(hashes) });
    }
    let is_narrowed = vouched.as_ref().is_some_and(|vouched| vouched.hashes.len() < info.ca.hashes.len());
    Client::anonymous(vouched.as_ref())?.probe(server, Check::READY_OR_GUARDED, deadline).map_err(|fault| {
        match fault.reason {
            Reason::WrongCa if is_narrowed => fault.with_hint(
                "cluster-info has further CAs, which count only if the token has signed it. Create a new token.",
            ),
            _ => fault,
        }
    })?;
    Ok(info)
}
