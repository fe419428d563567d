//! The signatures that Go, and so Kubernetes, accepts on a certificate. ring alone knows too few.

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest::{self, SHA256, SHA384, SHA512};
use ring::signature::{self, RsaParameters, UnparsedPublicKey};
use rustls_pki_types::{AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id};
use webpki::ring as built_in;

pub type Algorithm = &'static dyn SignatureVerificationAlgorithm;

pub static ECDSA_P256_SHA512: Algorithm = &Ecdsa(Curve::P256, &SHA512, alg_id::ECDSA_SHA512);
pub static ECDSA_P384_SHA512: Algorithm = &Ecdsa(Curve::P384, &SHA512, alg_id::ECDSA_SHA512);
pub static ECDSA_P521_SHA256: Algorithm = &Ecdsa(Curve::P521, &SHA256, alg_id::ECDSA_SHA256);
pub static ECDSA_P521_SHA384: Algorithm = &Ecdsa(Curve::P521, &SHA384, alg_id::ECDSA_SHA384);
pub static ECDSA_P521_SHA512: Algorithm = &Ecdsa(Curve::P521, &SHA512, alg_id::ECDSA_SHA512);

pub static ALL: &[Algorithm] = &[
    built_in::ECDSA_P256_SHA256,
    built_in::ECDSA_P256_SHA384,
    ECDSA_P256_SHA512,
    built_in::ECDSA_P384_SHA256,
    built_in::ECDSA_P384_SHA384,
    ECDSA_P384_SHA512,
    ECDSA_P521_SHA256,
    ECDSA_P521_SHA384,
    ECDSA_P521_SHA512,
    built_in::ED25519,
    built_in::RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
    built_in::RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
    built_in::RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
    &Rsa(&signature::RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY, alg_id::RSA_PKCS1_SHA256),
    built_in::RSA_PKCS1_2048_8192_SHA384,
    &Rsa(&signature::RSA_PKCS1_1024_8192_SHA512_FOR_LEGACY_USE_ONLY, alg_id::RSA_PKCS1_SHA512),
    built_in::RSA_PKCS1_2048_8192_SHA256_ABSENT_PARAMS,
    built_in::RSA_PKCS1_2048_8192_SHA384_ABSENT_PARAMS,
    built_in::RSA_PKCS1_2048_8192_SHA512_ABSENT_PARAMS,
];

#[derive(Debug)]
enum Curve {
    P256,
    P384,
    P521,
}

#[derive(Debug)]
struct Ecdsa(Curve, &'static digest::Algorithm, AlgorithmIdentifier);

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        let digest = digest::digest(self.1, message);
        macro_rules! verify_on {
            ($curve:ident) => {
                $curve::ecdsa::VerifyingKey::from_sec1_bytes(key).and_then(|key| {
                    key.verify_prehash(digest.as_ref(), &$curve::ecdsa::Signature::from_der(signature)?)
                })
            };
        }
        let outcome = match self.0 {
            Curve::P256 => verify_on!(p256),
            Curve::P384 => verify_on!(p384),
            Curve::P521 => verify_on!(p521),
        };
        outcome.map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        match self.0 {
            Curve::P256 => alg_id::ECDSA_P256,
            Curve::P384 => alg_id::ECDSA_P384,
            Curve::P521 => alg_id::ECDSA_P521,
        }
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.2
    }
}

#[derive(Debug)]
struct Rsa(&'static RsaParameters, AlgorithmIdentifier);

impl SignatureVerificationAlgorithm for Rsa {
    fn verify_signature(&self, key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), InvalidSignature> {
        UnparsedPublicKey::new(self.0, key).verify(message, signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::RSA_ENCRYPTION
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.1
    }
}
