//! The tokens of k3s and RKE2: `K10<CA hash>::<credential>`, or the credential alone.

use std::borrow::Cow;

use ring::digest::{SHA256, digest};
use rustls_pki_types::CertificateDer;

use crate::kubeadm::bootstrap_token::BootstrapToken;
use crate::pki::{self, CaBundle};
use crate::values::hex;
use crate::{Fault, Reason, Result, Secret};

pub const PREFIX: &str = "K10";
/// Whatever user a token names, an agent logs in as this one.
pub const AGENT_USER: &str = "node";
pub const SERVER_USER: &str = "server";
/// A bundle comes from a server that is not verified yet, and every pair in it may cost a signature check.
const MAX_CERTIFICATES: usize = 32;

#[derive(Clone, Debug)]
pub struct SupervisorToken {
    ca_hash: Option<String>,
    names_agent_user: bool,
    pub proof: Proof,
}

#[derive(Clone, Debug)]
pub enum Proof {
    Password(Secret),
    Bootstrap(Secret),
}

impl SupervisorToken {
    pub fn parse(source: &str) -> Result<Self> {
        let text = &*unwrapped(super::bare(source));
        if text.is_empty() || text.contains(char::is_control) {
            return Err(Fault::invalid_token("a k3s or RKE2 token is one line of text")
                .with_hint("If it was wrapped, join its lines again."));
        }
        let full = text.strip_prefix(PREFIX);
        let (hash, credential) = full.map_or(("", text), |rest| rest.split_once("::").unwrap_or(("", rest)));
        // The programs compare the hash as text, so one in upper case would never match.
        let is_hash = hash.len() == 64 && hash.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        if !(hash.is_empty() || is_hash) {
            return Err(Fault::invalid_token("its CA hash is not 64 hexadecimal digits in lower case"));
        }
        let whole = Secret::from(credential.to_owned());
        let (user, proof) = match credential.split_once(':') {
            _ if BootstrapToken::parse(credential).is_some() => ("", Proof::Bootstrap(whole)),
            _ if full.is_none() => ("", Proof::Password(whole)),
            Some((user, password)) if !password.is_empty() => {
                (user, Proof::Password(password.to_owned().into()))
            }
            _ => return Err(Fault::invalid_token("it is cut short: no password follows the CA hash")),
        };
        Ok(Self { ca_hash: is_hash.then(|| hash.to_owned()), names_agent_user: user == AGENT_USER, proof })
    }

    /// Its password, if that is not `other`'s too.
    pub fn password_unlike(&self, other: &Self) -> Option<&Secret> {
        match (&self.proof, &other.proof) {
            (Proof::Password(own), Proof::Password(theirs)) if own.expose() != theirs.expose() => Some(own),
            _ => None,
        }
    }

    pub fn has_hash(&self) -> bool {
        self.ca_hash.is_some()
    }

    pub fn joins_only_workers(&self) -> bool {
        self.names_agent_user || matches!(self.proof, Proof::Bootstrap(_))
    }

    /// The certificates of a server's bundle that the hash vouches for. `None` if there is no hash.
    pub fn trusted(&self, bundle: &str) -> Result<Option<CaBundle>> {
        let Some(expected) = &self.ca_hash else { return Ok(None) };
        let (actual, certificates) = hashed(bundle)?;
        if actual != *expected {
            let msg = format!("its CA has the hash {actual}, but the token names {expected}");
            return Err(Fault::new(Reason::WrongCa, msg));
        }
        CaBundle::of(certificates).map(Some)
    }
}

/// A wrapped token in one piece. A password that somebody chose may hold spaces and have any length,
/// so only the forms that the programs generate are mended.
pub(super) fn unwrapped(text: &str) -> Cow<'_, str> {
    let joined: String = text.split_whitespace().collect();
    let is_generated = |credential: &str| match credential.split_once(':') {
        Some((_, password)) => password.len() == 32 && password.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => BootstrapToken::parse(credential).is_some(),
    };
    match joined.split_once("::") {
        Some((_, credential)) if text.starts_with(PREFIX) && is_generated(credential) => joined.into(),
        _ => text.into(),
    }
}

/// A chain is known by its root, and anything else by its very bytes. Anybody can add a CA of
/// their own to a chain without changing that hash, so only what descends from the root is returned.
fn hashed(bundle: &str) -> Result<(String, Vec<CertificateDer<'static>>)> {
    let all = pki::certificates(bundle)
        .map_err(|_| Fault::new(Reason::WrongCa, "it offers no CA certificate at /cacerts"))?;
    if all.len() > MAX_CERTIFICATES {
        return Err(Fault::new(Reason::TooLarge, format!("it offers more than {MAX_CERTIFICATES} CAs")));
    }
    let sha256 = |bytes: &[u8]| hex(digest(&SHA256, bytes).as_ref());
    let mut families =
        all[1..].iter().filter(|der| pki::claims_to_be_root(der)).map(|root| descendants(root, &all));
    Ok(match families.find(|family| family.contains(&all[0])) {
        Some(family) => (sha256(&family[0]), family),
        None => (sha256(bundle.as_bytes()), all),
    })
}

/// The root, followed by those of `all` that it has signed, directly or not.
fn descendants(
    root: &CertificateDer<'static>,
    all: &[CertificateDer<'static>],
) -> Vec<CertificateDer<'static>> {
    let mut family = vec![root.clone()];
    let mut next = 0;
    while let Some(issuer) = family.get(next) {
        let is_new_child =
            |der: &&CertificateDer<'static>| !family.contains(der) && pki::is_issued_by(der, issuer);
        let children: Vec<_> = all.iter().filter(is_new_child).cloned().collect();
        family.extend(children);
        next += 1;
    }
    family
}
