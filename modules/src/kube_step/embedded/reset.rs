//! Stops a host's service, and leaves the host blank enough to join again.

use std::path::{Path, PathBuf};

use join_core::distro::Family;
use join_core::etcd;
use join_host::installation::Installation;
use join_host::{Deadline, programs};

use super::program;
use crate::kube_step::run::Run;

/// The host's identity and its copy of the cluster's data. Images, manifests, volumes and etcd's snapshots stay.
const RESET_SUPERVISED: &str = "cd \"$0\" && rm -rf agent/*.crt agent/*.key agent/*.kubeconfig \
    agent/etc/*-load-balancer.json agent/pod-manifests server/cred server/tls server/token server/*-token \
    server/db/etcd server/db/reset-flag server/db/state.db* kubejoin";

/// With two members, the other cannot remove this one unless it votes.
pub fn retire(run: &mut Run<'_>) -> anyhow::Result<()> {
    let node = run.installation()?;
    let Some(unit) = &node.service.name else { return Ok(()) };
    let is_needed = || {
        let etcd = node.etcd().ok()??;
        let members = etcd.members(Deadline::from(run.wait_timeout())).ok()?;
        Some(etcd::needs_the_vote_of(&members, members.iter().find(|member| etcd.is_own(member))?))
    };
    if is_needed() != Some(true) {
        return stop(run, &node);
    }
    run.host.mark(&no_restart(unit), "[Service]\nRestart=no\n")?;
    run.host.command(&["systemctl", "disable", unit])?;
    run.host.command(&["systemctl", "daemon-reload"])
}

fn no_restart(unit: &str) -> PathBuf {
    format!("/run/systemd/system/{}.service.d/90-kubejoin.conf", unit.trim_end_matches(".service")).into()
}

/// Also across a reboot, and with the pods of k3s and RKE2.
pub(super) fn stop(run: &mut Run<'_>, node: &Installation) -> anyhow::Result<()> {
    if let Some(unit) = &node.service.name {
        run.host.command(&["systemctl", "disable", "--now", unit])?;
        run.host.remove([no_restart(unit)])?;
    }
    if node.profile.family == Family::Supervised {
        let words =
            ["sh", "-c", include_str!("stop-pods.sh"), "stop-pods.sh", &node.data_dir.to_string_lossy()];
        run.host.act("stop its pods", || programs::run(&words).map(drop))?;
    }
    Ok(())
}

pub fn reset(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (node, program) = (run.installation()?, program(run)?);
    let data_dir = node.data_dir.to_string_lossy();
    stop(run, &node)?;
    if node.profile.family == Family::K0s {
        let folder = format!("--data-dir={data_dir}");
        let flags = node.service.flags(&["config", "cri-socket", "kubelet-root-dir"]);
        let words = [&program, "reset", &folder].into_iter().chain(flags.iter().map(String::as_str));
        run.host.command(&words.collect::<Vec<_>>())?;
    } else {
        // The installer leaves this script, which also clears the pods' mounts and network.
        let kill_all = format!("{program}-killall.sh");
        if Path::new(&kill_all).exists() {
            let folder = format!("{}_DATA_DIR={data_dir}", node.profile.name.to_ascii_uppercase());
            run.host.command(&["env", &folder, &kill_all])?;
        }
        if node.data_dir.exists() {
            run.host.command(&["sh", "-c", RESET_SUPERVISED, &data_dir])?;
        }
    }
    run.host.did("reset");
    Ok(())
}
