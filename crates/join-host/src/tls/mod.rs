//! TLS that trusts only the cluster's CA, and remembers why it turned a server down.

mod nist_p521;
mod provider;

use std::sync::{Arc, OnceLock};

use join_core::pki::{self, CaBundle, chain, signatures};
use join_core::values::listed;
use join_core::{Fault, Host, Reason, Result, Secret};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

use self::provider::PROVIDER;
use crate::client::stage::{Stage, Tracker};

#[derive(Clone, Debug)]
pub struct Trust {
    ca: Arc<CaBundle>,
    /// The name to expect in place of the dialled one.
    server_name: Option<ServerName<'static>>,
}

impl Trust {
    pub fn new(ca: &CaBundle, server_name: Option<&Host>) -> Result<Self> {
        if RootCertStore::empty().add_parsable_certificates(ca.certificates.iter().cloned()).0 == 0 {
            return Err(Fault::invalid_argument("the CA certificate cannot be used"));
        }
        let server_name = server_name.map(|name| ServerName::try_from(name.to_string())).transpose();
        Ok(Self {
            ca: Arc::new(ca.clone()),
            server_name: server_name
                .map_err(|_| Fault::invalid_argument("tls-server-name is no valid name"))?,
        })
    }

    fn verify(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        dialled: &ServerName<'_>,
        now: UnixTime,
    ) -> Result<()> {
        let unusable =
            |error| Fault::new(Reason::WrongCa, format!("its certificate cannot be verified: {error}"));
        let parsed = ParsedCertificate::try_from(leaf).map_err(unusable)?;
        // Go checks a CA's own dates, and takes a certificate that is itself in the bundle. rustls does neither.
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            self.ca.certificates.iter().filter(|der| chain::is_current(der, now)).cloned(),
        );
        if self.ca.certificates.contains(leaf) {
            chain::expect_current(leaf, "its certificate", now)?;
        } else if let Err(error) =
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, signatures::ALL)
        {
            if !is_unsupported(&error) {
                chain::expect_unbroken(leaf, intermediates, &self.ca, now)?;
            }
            return Err(unusable(error)
                .with_hint("Reissue it as kubeadm would: no CA, for server use, and signed with SHA-2."));
        }
        let name = self.server_name.as_ref().unwrap_or(dialled);
        verify_server_name(&parsed, name).or_else(|_| {
            let names = pki::summarise(leaf)?.names;
            let msg = format!("its certificate does not name {}, only: {}", name.to_str(), listed(&names));
            Err(Fault::new(Reason::WrongName, msg).with_detail("names", names))
        })
    }
}

fn is_unsupported(error: &Error) -> bool {
    matches!(error, Error::InvalidCertificate(CertificateError::UnsupportedSignatureAlgorithmContext { .. }))
}

/// A client certificate and its RSA or EC key.
pub fn identity(certificate: &Secret, key: &Secret) -> Result<Arc<CertifiedKey>> {
    let chain = pki::certificates(certificate.expose()).map_err(|fault| fault.about("client certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(pki::unindent(key.expose()).as_bytes()).ok();
    let load = |key: PrivateKeyDer<'static>| {
        PROVIDER.key_provider.load_private_key(key.clone_key()).ok().or_else(|| nist_p521::client_key(&key))
    };
    let key = key.and_then(load).ok_or_else(|| {
        Fault::invalid_argument("the client key is no unencrypted RSA or EC key in PEM")
            .with_hint("Use RSA of 2048 to 4096 bits, P-256, P-384, P-521 or Ed25519.")
    })?;
    let identity = CertifiedKey::new(chain, key);
    match identity.keys_match() {
        Err(Error::InconsistentKeys(rustls::InconsistentKeys::KeyMismatch)) => {
            Err(Fault::invalid_argument("the client key does not belong to the client certificate"))
        }
        _ => Ok(Arc::new(identity)),
    }
}

/// Judges the server of one connection. With no trust, it accepts any.
#[derive(Debug)]
pub struct Verifier {
    trust: Option<Trust>,
    rejection: OnceLock<Fault>,
    tracker: Tracker,
}

impl Verifier {
    pub fn new(trust: Option<Trust>, tracker: Tracker) -> Arc<Self> {
        Arc::new(Self { trust, rejection: OnceLock::new(), tracker })
    }

    pub fn rejection(&self) -> Option<Fault> {
        self.rejection.get().cloned()
    }

    pub fn client_config(self: Arc<Self>, identity: Option<Arc<CertifiedKey>>) -> Result<ClientConfig> {
        let builder =
            ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions();
        let builder =
            builder.map_err(|error| Fault::new(Reason::HostError, format!("cannot set up TLS: {error}")))?;
        let builder = builder.dangerous().with_custom_certificate_verifier(self);
        Ok(match identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        dialled: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        trust
            .verify(certificate, intermediates, dialled, now)
            .map(|()| ServerCertVerified::assertion())
            .map_err(|fault| {
                self.rejection.get_or_init(|| fault);
                CertificateError::UnknownIssuer.into()
            })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.tracker.reach(Stage::Answer);
        if self.trust.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.tracker.reach(Stage::Answer);
        if self.trust.is_none() {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        // rustls asks this for its first message, which it writes once the port has accepted.
        self.tracker.reach(Stage::Handshake);
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
