//! The steps on a host of k0s, k3s or RKE2, each of which embeds all of Kubernetes in one service.

mod backup;
mod join;
mod prepare;
mod recover;
mod remove;
mod renew;
mod reset;
mod service;
mod upgrade;
mod variables;

use join_core::plan::step::Op;
use join_core::{Fault, Reason};
use join_host::programs;

pub use self::recover::{await_own_node, check_restore, free_own_name};
pub use self::remove::records_of;
pub use self::service::{retire, stop};
pub use self::variables::start_timeout;
use super::run::Run;

/// `None` for a step that is the same as with kubeadm.
pub fn carry_out(op: &Op, run: &mut Run<'_>) -> Option<anyhow::Result<()>> {
    Some(match op {
        Op::Check => join::check(run),
        Op::Install | Op::Prepare => prepare::host(run),
        Op::Grant => join::describe_cluster(run).and_then(|()| super::cluster::grant(run)),
        Op::FindServer => join::find_server(run),
        Op::Reset { .. } => reset::reset(run),
        Op::Begin => join::begin(run),
        Op::Start => join::start(run),
        Op::AwaitControlPlane { .. } => join::await_control_plane(run),
        Op::HandOver { id } => remove::check_quorum(run, id),
        Op::StopApiServer => remove::stop_control_plane(run),
        Op::Wipe { keeps_data, .. } => remove::wipe(run, *keeps_data),
        Op::Renew { certificates } => renew::certificates(run, certificates),
        Op::Backup => backup::create(run),
        Op::Restore { snapshot, rebuilds, is_anew, .. } => {
            recover::restore(run, snapshot, *rebuilds, *is_anew)
        }
        Op::Fetch { version } => upgrade::fetch(run, version),
        Op::Revive => service::start(run),
        Op::UpgradeControlPlane { version } => upgrade::control_plane(run, version),
        Op::UpgradeKubelet { version } => upgrade::worker(run, version),
        _ => return None,
    })
}

/// A member's is the one that its unit starts.
fn program(run: &Run<'_>) -> anyhow::Result<String> {
    let name = run.cluster.distribution.profile().name;
    let started = || Some(std::path::PathBuf::from(run.installation().ok()?.service.program()?));
    let own = started().filter(|path| !run.node.action.is_new() && path.is_absolute() && path.is_file());
    let found = own.or_else(|| programs::find(name)).ok_or_else(|| {
        Fault::new(Reason::MissingFile, format!("{name} is neither in bin_dir nor on the usual PATH")).with_hint(
            "Install it without starting it, or set kubejoin_binaries_dir to a folder on the controller that holds it.",
        )
    })?;
    Ok(found.display().to_string())
}
