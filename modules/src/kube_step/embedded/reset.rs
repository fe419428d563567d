//! Leaves a host blank enough to join again.

use std::path::Path;

use join_core::distro::Family;

use super::program;
use crate::kube_step::run::Run;

/// The host's identity and its copy of the cluster's data. Images, manifests, volumes and etcd's snapshots stay.
const RESET_SUPERVISED: &str = "cd \"$0\" && rm -rf agent/*.crt agent/*.key agent/*.kubeconfig \
    agent/etc/*-load-balancer.json agent/pod-manifests server/cred server/tls server/token server/*-token \
    server/db/etcd server/db/state.db* kubejoin";

pub fn reset(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (node, program) = (run.installation()?, program(run)?);
    let data_dir = node.data_dir.to_string_lossy();
    if let Some(unit) = &node.service.name {
        run.host.command(&["systemctl", "disable", "--now", unit])?;
    }
    if node.profile.family == Family::K0s {
        run.host.command(&[&program, "reset", &format!("--data-dir={data_dir}")])?;
    } else {
        // Pods outlive the service. The installer leaves this script to stop them.
        let kill_all = format!("{program}-killall.sh");
        if Path::new(&kill_all).exists() {
            run.host.command(&[&kill_all])?;
        }
        run.host.command(&["sh", "-c", RESET_SUPERVISED, &data_dir])?;
    }
    run.host.did("reset");
    Ok(())
}
