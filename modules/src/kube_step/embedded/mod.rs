//! The steps on a host of k0s, k3s or RKE2, each of which embeds all of Kubernetes in one service.

mod join;
mod reset;

use join_core::{Fault, Reason};
use join_host::programs;

pub use self::join::*;
pub use self::reset::{reset, retire};
use super::run::Run;

fn program(run: &Run<'_>) -> anyhow::Result<String> {
    let name = run.cluster.distribution.profile().name;
    let found = programs::find(name).ok_or_else(|| {
        Fault::new(Reason::MissingFile, format!("{name} is neither in bin_dir nor on the usual PATH")).with_hint(
            "Install it without starting it, or set kubejoin_binaries_dir to a folder on the controller that holds it.",
        )
    })?;
    Ok(found.display().to_string())
}
