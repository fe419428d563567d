//! TLS that trusts only the cluster's CA, and remembers why it turned a server down.

use std::sync::{Arc, OnceLock};

use join_core::pki::{self, CaBundle};
use join_core::values::listed;
use join_core::{Fault, Host, Reason, Result, Secret};
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but aws-lc-rs would not fit the size budget"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

#[derive(Clone, Debug)]
pub struct Trust {
    verifier: Arc<WebPkiServerVerifier>,
    /// The name to expect in place of the dialled one.
    server_name: Option<ServerName<'static>>,
}

impl Trust {
    pub fn new(ca: &CaBundle, server_name: Option<&Host>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(ca.certificates.iter().cloned());
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider()).build();
        let server_name = server_name.map(|name| ServerName::try_from(name.to_string())).transpose();
        Ok(Self {
            verifier: verifier.map_err(|_| Fault::invalid_argument("the CA certificate cannot be used"))?,
            server_name: server_name
                .map_err(|_| Fault::invalid_argument("tls-server-name is no valid name"))?,
        })
    }
}

/// A client certificate and its RSA or EC key.
pub fn identity(certificate: &Secret, key: &Secret) -> Result<Arc<CertifiedKey>> {
    let chain = pki::certificates(certificate.expose()).map_err(|fault| fault.about("client certificate"))?;
    let key = PrivateKeyDer::from_pem_slice(pki::unindent(key.expose()).as_bytes()).ok();
    let key = key.and_then(|key| provider().key_provider.load_private_key(key).ok());
    let key =
        key.ok_or_else(|| Fault::invalid_argument("the client key is no unencrypted RSA or EC key in PEM"))?;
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
}

impl Verifier {
    pub fn new(trust: Option<Trust>) -> Arc<Self> {
        Arc::new(Self { trust, rejection: OnceLock::new() })
    }

    pub fn rejection(&self) -> Option<Fault> {
        self.rejection.get().cloned()
    }

    pub fn client_config(self: Arc<Self>, identity: Option<Arc<CertifiedKey>>) -> Result<ClientConfig> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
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
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let name = trust.server_name.as_ref().unwrap_or(dialled);
        trust.verifier.verify_server_cert(certificate, intermediates, name, ocsp, now).inspect_err(|error| {
            self.rejection.get_or_init(|| explain(error, certificate, name));
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(trust) = &self.trust else { return Ok(HandshakeSignatureValid::assertion()) };
        trust.verifier.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(trust) = &self.trust else { return Ok(HandshakeSignatureValid::assertion()) };
        trust.verifier.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        provider().signature_verification_algorithms.supported_schemes()
    }
}

fn explain(error: &Error, certificate: &CertificateDer<'_>, name: &ServerName<'_>) -> Fault {
    use CertificateError as Problem;
    let (Error::InvalidCertificate(problem), Ok(summary)) = (error, pki::summarise(certificate)) else {
        return Fault::new(Reason::WrongCa, format!("its certificate cannot be verified: {error}"));
    };
    match problem {
        Problem::Expired | Problem::ExpiredContext { .. } => {
            Fault::new(Reason::CertExpired, format!("its certificate expired on {}", summary.not_after))
        }
        Problem::NotValidYet | Problem::NotValidYetContext { .. } => Fault::new(
            Reason::CertNotYetValid,
            format!("its certificate is not valid before {}", summary.not_before),
        ),
        Problem::NotValidForName | Problem::NotValidForNameContext { .. } => {
            let msg =
                format!("its certificate does not name {}, only: {}", name.to_str(), listed(&summary.names));
            Fault::new(Reason::WrongName, msg).with_detail("names", summary.names)
        }
        _ => Fault::new(
            Reason::WrongCa,
            format!("the CA does not vouch for its certificate, issued by {}", summary.issuer),
        ),
    }
}
