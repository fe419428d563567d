//! Whether the program on a new host of k0s, k3s or RKE2 suits its cluster.

use super::{Profile, Role};
use crate::values::Version;
use crate::{Fault, Reason, Result};

/// Refuses what Kubernetes' skew policy forbids, and returns a warning for any other difference.
pub fn judge(
    profile: &Profile,
    role: Role,
    own: Version,
    cluster: Option<Version>,
    wished: Option<Version>,
) -> Result<Option<String>> {
    let differs = |other: &Version| other.minor != own.minor || (other.patch.is_some() && *other != own);
    let seen = |whose: &str, other: Version| {
        format!(
            "the {} of this host is of Kubernetes {}, and {whose} {}",
            profile.name,
            own.number(),
            other.number()
        )
    };
    let hint = |other: Version| {
        format!("Install {} {}, or put it in kubejoin_binaries_dir.", profile.name, other.number())
    };
    if let Some(cluster) = cluster {
        let (behind, ahead) = if role == Role::Worker { (3, 0) } else { (1, 1) };
        if own.minor + behind < cluster.minor || own.minor > cluster.minor + ahead {
            return Err(
                Fault::new(Reason::VersionSkew, seen("the cluster runs", cluster)).with_hint(hint(cluster))
            );
        }
    }
    let others = [("the cluster runs", cluster), ("kube_version is", wished)];
    let other = others.into_iter().find_map(|(whose, other)| Some((whose, other.filter(differs)?)));
    Ok(other.map(|(whose, other)| {
        Reason::VersionSkew.because(seen(whose, other)).with_hint(hint(other)).to_string()
    }))
}
