//! A k0s token is a kubeconfig, gzipped and then written in base64.

use std::io::Read;

use flate2::Compression;
use flate2::read::{GzEncoder, MultiGzDecoder};

use super::MAX_BYTES;
use crate::distro::Role;
use crate::health::Check;
use crate::kubeconfig::{Kubeconfig, Material};
use crate::{Fault, Reason, Result, Secret, base64};

/// gzip's magic number in base64.
pub const PREFIX: &str = "H4sI";

/// The join API has no health route, and with the token this one hands out the cluster's private keys.
/// Without it, the answer is 401, or 404 where the storage cannot be joined.
pub const JOIN_API_IS_UP: Check =
    Check::new("/v1beta1/ca", |status| matches!(status, 200 | 401 | 404)).unless_api_server();

pub fn decode(token: &str) -> Result<(Kubeconfig, Role)> {
    let damaged = |layer| {
        Fault::invalid_token(format!("the k0s token is cut short or damaged: it is not valid {layer}"))
    };
    let packed = base64::decode(token).ok_or_else(|| damaged("base64"))?;
    let mut document = String::new();
    let mut inflater = MultiGzDecoder::new(packed.as_slice()).take(MAX_BYTES as u64 + 1);
    let inflated = inflater.read_to_string(&mut document);
    if inflater.limit() == 0 {
        return Err(Fault::new(Reason::TooLarge, "the k0s token inflates to more than 1 MiB"));
    }
    inflated.map_err(|_| damaged("gzip"))?;
    let kubeconfig = Kubeconfig::parse(&document)?;
    kubeconfig.embedded_ca()?;
    if kubeconfig.user.refers_to_files() {
        return Err(Fault::invalid_token("the k0s token refers to files instead of holding its credential"));
    }
    let role = match kubeconfig.user.name.as_deref() {
        Some("kubelet-bootstrap") => Role::Worker,
        Some("controller-bootstrap") => Role::ControlPlane,
        _ => {
            return Err(Fault::invalid_token(
                "its user is neither kubelet-bootstrap nor controller-bootstrap",
            ));
        }
    };
    Ok((kubeconfig, role))
}

/// The bootstrap token inside it.
pub fn bearer(token: &str) -> Result<Secret> {
    match decode(token.trim())?.0.user.token {
        Some(Material::Embedded(bearer)) => Ok(bearer),
        _ => Err(Fault::invalid_token("the k0s token holds no bootstrap token")),
    }
}

pub fn encode(document: &str) -> Result<String> {
    let mut packed = Vec::new();
    let deflated = GzEncoder::new(document.as_bytes(), Compression::best()).read_to_end(&mut packed);
    deflated.map_err(|error| Fault::invalid_token(format!("cannot compress the token: {error}")))?;
    Ok(base64::encode(packed))
}
