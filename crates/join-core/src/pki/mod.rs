//! Certificate authorities, kubeadm's hashes of them, and what a certificate says about itself.

pub mod chain;
pub mod expiry;
pub mod signatures;

use std::collections::BTreeSet;
use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use ring::digest::{SHA256, digest};
use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;
use serde::Serialize;
use x509_parser::prelude::{FromDer, GeneralName, ParsedExtension, X509Certificate, X509Name, X509Version};

use crate::compact::Gather;
use crate::values::{hex, listed, text_option};
use crate::{Fault, Reason, Result};

/// `sha256:` and the digest of a CA's public key, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct CaHash(String);

impl FromStr for CaHash {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let hash = text.trim().to_ascii_lowercase();
        match hash.strip_prefix("sha256:") {
            Some(digits) if digits.len() == 64 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Ok(Self(hash))
            }
            _ => Err(Fault::invalid_argument("a CA hash is sha256: followed by 64 hexadecimal digits")),
        }
    }
}
text_option!(CaHash);

impl fmt::Display for CaHash {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Whether two sets of hashes name the same cluster. One in common is enough, as during a CA rotation.
pub fn same_cluster(these: &[CaHash], those: &[CaHash]) -> bool {
    let those: BTreeSet<_> = those.iter().gather();
    these.iter().any(|hash| those.contains(hash))
}

#[derive(Clone, Debug)]
pub struct CaBundle {
    pub certificates: Vec<CertificateDer<'static>>,
    pub hashes: Vec<CaHash>,
}

impl CaBundle {
    pub fn from_pem(pem: &str) -> Result<Self> {
        Self::of(certificates(pem)?)
    }

    pub fn of(certificates: Vec<CertificateDer<'static>>) -> Result<Self> {
        let hash = |der| {
            Ok(CaHash(format!("sha256:{}", hex(digest(&SHA256, parse(der)?.public_key().raw).as_ref()))))
        };
        let hashes = certificates.iter().map(hash).collect::<Result<_>>()?;
        Ok(Self { certificates, hashes })
    }

    pub fn expect_one_of(&self, hashes: &[CaHash]) -> Result<()> {
        if same_cluster(&self.hashes, hashes) {
            return Ok(());
        }
        Err(Fault::new(
            Reason::WrongCa,
            format!("its CA is {}, not {}", listed(&self.hashes), listed(hashes)),
        ))
    }

    /// What the hashes vouch for. Anybody can put a CA of their own beside a known one.
    pub fn narrowed_to(&self, hashes: &[CaHash]) -> Self {
        let vouched: BTreeSet<_> = hashes.iter().gather();
        let pairs = self.certificates.iter().cloned().zip(self.hashes.iter().cloned());
        let (certificates, hashes) = pairs.filter(|(_, hash)| vouched.contains(hash)).unzip();
        Self { certificates, hashes }
    }

    /// The certificates alone, whatever else their file held.
    pub fn to_pem(&self) -> String {
        let block = |der: &CertificateDer<'_>| {
            let encoded = crate::base64::encode(der);
            let lines: Vec<_> = encoded.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
            format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"))
        };
        self.certificates.iter().map(block).collect()
    }
}

/// The certificates in PEM text, which may be indented. There is at least one.
pub fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(unindent(pem).as_bytes()).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .ok_or_else(|| Fault::invalid_argument("no PEM certificate found"))
}

/// PEM text as its parser wants it, however it was indented or saved.
pub fn unindent(pem: &str) -> String {
    pem.trim_start_matches('\u{feff}').lines().flat_map(|line| [line.trim(), "\n"]).collect()
}

pub struct CertificateSummary {
    pub common_name: Option<String>,
    pub subject: String,
    pub issuer: String,
    /// The DNS names and IP addresses that it is valid for.
    pub names: Vec<String>,
    pub not_before: String,
    pub not_after: String,
}

pub fn summarise(der: &CertificateDer<'_>) -> Result<CertificateSummary> {
    let certificate = parse(der)?;
    let name = |name: &GeneralName<'_>| match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(|ip| ip.to_string())
        }
        _ => None,
    };
    let alternatives = certificate.subject_alternative_name().ok().flatten();
    let common_name = certificate.subject().iter_common_name().find_map(|name| name.as_str().ok());
    Ok(CertificateSummary {
        common_name: common_name.map(str::to_owned),
        subject: printable(certificate.subject()),
        issuer: printable(certificate.issuer()),
        names: alternatives.iter().flat_map(|found| &found.value.general_names).filter_map(name).collect(),
        not_before: certificate.validity().not_before.to_string(),
        not_after: certificate.validity().not_after.to_string(),
    })
}

/// Whether `issuer` is a CA that has signed `der`.
pub fn is_issued_by(der: &CertificateDer<'_>, issuer: &CertificateDer<'_>) -> bool {
    let (Ok(certificate), Ok(issuer)) = (parse(der), parse(issuer)) else { return false };
    let oid = certificate.signature_algorithm.algorithm.as_bytes();
    let verifies = |algorithm: &signatures::Algorithm| {
        let (key, signature) =
            (&issuer.public_key().subject_public_key.data, &certificate.signature_value.data);
        // The identifier begins with the tag and the length of its OID.
        algorithm.signature_alg_id()[2..].starts_with(oid)
            && algorithm.verify_signature(key, certificate.tbs_certificate.as_ref(), signature).is_ok()
    };
    // A certificate of version 1 has no extension in which to call itself a CA.
    (issuer.is_ca() || issuer.version() == X509Version::V1 && issuer.subject() == issuer.issuer())
        && certificate.issuer().as_raw() == issuer.subject().as_raw()
        && signatures::ALL.iter().any(verifies)
}

/// A server that is not verified must not fill the log, or write to the terminal.
fn printable(name: &X509Name<'_>) -> String {
    name.to_string().chars().filter(|character| !character.is_control()).take(300).collect()
}

/// Whether it names no key but its own as its issuer's.
pub fn claims_to_be_root(der: &CertificateDer<'_>) -> bool {
    let Ok(certificate) = parse(der) else { return false };
    let (mut own, mut issuers) = (None, None);
    for extension in certificate.extensions() {
        match extension.parsed_extension() {
            ParsedExtension::SubjectKeyIdentifier(key) => own = Some(key),
            ParsedExtension::AuthorityKeyIdentifier(authority) => issuers = authority.key_identifier.as_ref(),
            _ => {}
        }
    }
    issuers.is_none() || issuers == own
}

fn parse<'a>(der: &'a CertificateDer<'_>) -> Result<X509Certificate<'a>> {
    let parsed = X509Certificate::from_der(der).map(|(_, certificate)| certificate);
    parsed.map_err(|_| Fault::invalid_argument("a certificate is damaged"))
}
