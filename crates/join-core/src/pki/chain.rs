//! Why a server's certificate does not lead to the CA. A TLS library says that it does not, but not where.

use rustls_pki_types::{CertificateDer, UnixTime};

use super::{CaBundle, is_issued_by, parse, summarise};
use crate::{Fault, Reason, Result};

/// They come from a server that is not verified, and every pair may cost a signature check.
const MAX_INTERMEDIATES: usize = 6;
/// How the distributions name their CAs.
const CLUSTER_CA_NAMES: [&str; 3] = ["CN=kubernetes", "CN=k3s-server-ca", "CN=rke2-server-ca"];

pub fn is_current(der: &CertificateDer<'_>, now: UnixTime) -> bool {
    expect_current(der, "", now).is_ok()
}

/// `which` names the certificate in the fault.
pub fn expect_current(der: &CertificateDer<'_>, which: &str, now: UnixTime) -> Result<()> {
    let (certificate, now) = (parse(der)?, now.as_secs().cast_signed());
    let (start, end) = (certificate.validity().not_before, certificate.validity().not_after);
    if now > end.timestamp() {
        return Err(Fault::new(Reason::CertExpired, format!("{which} expired on {end}")));
    }
    if now < start.timestamp() {
        return Err(Fault::new(Reason::CertNotYetValid, format!("{which} is not valid before {start}")));
    }
    Ok(())
}

/// The first flaw on the way from `leaf` to the CA: a certificate that is out of date, or an issuer that is a stranger.
pub fn expect_unbroken(
    leaf: &CertificateDer<'_>,
    intermediates: &[CertificateDer<'_>],
    ca: &CaBundle,
    now: UnixTime,
) -> Result<()> {
    expect_current(leaf, "its certificate", now)?;
    let intermediates = &intermediates[..intermediates.len().min(MAX_INTERMEDIATES)];
    let (mut between, mut last) = (Vec::new(), leaf);
    let root = loop {
        if let Some(root) = issuer_among(&ca.certificates, last, now) {
            break root;
        }
        match issuer_among(intermediates, last, now).filter(|issuer| !between.contains(issuer)) {
            Some(issuer) => last = issuer,
            None => return Err(stranger(&summarise(leaf)?.issuer, &summarise(last)?.issuer, ca)),
        }
        between.push(last);
    };
    let issuers = between.into_iter().map(|der| ("the intermediate certificate", der));
    for (kind, der) in issuers.chain([("the CA certificate", root)]) {
        expect_current(der, &format!("{kind} {}", summarise(der)?.subject), now).map_err(|fault| match fault.reason {
            Reason::CertExpired => fault.with_hint(format!(
                "Check this host's clock, then renew {kind}. Renewing the server's own certificate does not help."
            )),
            _ => fault,
        })?;
    }
    Ok(())
}

/// Of a certificate and its renewal, the one that is valid now.
fn issuer_among<'a, 'b>(
    candidates: &'a [CertificateDer<'b>],
    der: &CertificateDer<'_>,
    now: UnixTime,
) -> Option<&'a CertificateDer<'b>> {
    candidates.iter().filter(|issuer| is_issued_by(der, issuer)).min_by_key(|issuer| !is_current(issuer, now))
}

fn stranger(issuer: &str, topmost_issuer: &str, ca: &CaBundle) -> Fault {
    let seen = format!("the CA does not vouch for its certificate, issued by {issuer}");
    let mut own_names = ca.certificates.iter().filter_map(|der| summarise(der).ok());
    let is_of_a_cluster = CLUSTER_CA_NAMES.iter().any(|name| issuer.starts_with(name));
    if is_of_a_cluster || own_names.any(|own| own.subject == topmost_issuer) {
        return Fault::new(Reason::WrongCa, seen);
    }
    Fault::new(Reason::WrongCa, seen).with_hint(format!(
        "A balancer or proxy probably ends TLS there with its own certificate, from {issuer}. Nodes need the API \
         server's own TLS, so make it pass TCP through. If there is none, the address or the CA is wrong."
    ))
}
