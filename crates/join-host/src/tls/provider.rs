//! ring's algorithms, and the further ones that Kubernetes takes.

use std::sync::{Arc, LazyLock};

use join_core::pki::signatures::{self, Algorithm};
use rustls::SignatureScheme;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};

use super::nist_p521;

pub static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but it is small and starts at once"
    )]
    let mut provider = rustls::crypto::ring::default_provider();
    provider.kx_groups.push(&nist_p521::Group);
    let mapping = provider.signature_verification_algorithms.mapping.iter().map(|&(scheme, built_in)| {
        let further = match scheme {
            SignatureScheme::ECDSA_NISTP256_SHA256 => Some(signatures::ECDSA_P521_SHA256),
            SignatureScheme::ECDSA_NISTP384_SHA384 => Some(signatures::ECDSA_P521_SHA384),
            _ => None,
        };
        (scheme, &*Vec::from_iter(built_in.iter().copied().chain(further)).leak())
    });
    // TLS 1.3 uses only the first of a scheme's algorithms. In TLS 1.2, a scheme does not fix the curve.
    static SHA512: [Algorithm; 3] =
        [signatures::ECDSA_P521_SHA512, signatures::ECDSA_P384_SHA512, signatures::ECDSA_P256_SHA512];
    let mapping = Vec::from_iter(mapping.chain([(SignatureScheme::ECDSA_NISTP521_SHA512, &SHA512[..])]));
    provider.signature_verification_algorithms =
        WebPkiSupportedAlgorithms { all: signatures::ALL, mapping: mapping.leak() };
    Arc::new(provider)
});
