//! What a join command and a JoinConfiguration both say, held to kubeadm's own validation.

use crate::kubeadm::bootstrap_token::BootstrapToken;
use crate::kubeadm::shared_certificates::CertificateKey;
use crate::pki::CaHash;
use crate::{Fault, Result};

#[derive(Debug, Default)]
pub struct KubeadmJoin {
    pub hashes: Vec<CaHash>,
    pub skips_ca_verification: bool,
    /// The token for discovery. It is `None` also if a variable stands in its place.
    pub token: Option<BootstrapToken>,
    pub names_token: bool,
    pub certificate_key: Option<CertificateKey>,
}

impl KubeadmJoin {
    /// What kubeadm would miss. The server of such a join can be replaced all the same.
    pub fn expect_complete(&self) -> Result<()> {
        let missing = if !self.names_token {
            "bootstrap token (--token, or discovery.bootstrapToken.token)"
        } else if self.hashes.is_empty() && !self.skips_ca_verification {
            "CA pin (--discovery-token-ca-cert-hash, or discovery.bootstrapToken.caCertHashes)"
        } else {
            return Ok(());
        };
        Err(Fault::invalid_token(format!("it has no {missing}, so kubeadm would refuse it"))
            .with_hint("Pass every line that `kubeadm token create --print-join-command` prints."))
    }
}

/// Whether a shell or a template has yet to fill this value in.
pub(super) fn is_variable(text: &str) -> bool {
    text.contains(['$', '`']) || text.contains("{{")
}

pub(super) fn token(text: &str) -> Result<Option<BootstrapToken>> {
    match BootstrapToken::parse(text) {
        None if !is_variable(text) => Err(Fault::invalid_token(format!(
            "a bootstrap token is 6 characters, a dot and 16 characters, all from a-z and 0-9, and this is not ({} characters)",
            text.chars().count()
        ))),
        token => Ok(token),
    }
}

pub(super) fn certificate_key(text: &str) -> Result<Option<CertificateKey>> {
    (!text.is_empty() && !is_variable(text)).then(|| text.parse()).transpose()
}
