//! Leaves a host blank enough to join again.

use std::path::Path;

use join_core::distro::Family;

use super::{program, service};
use crate::kube_step::run::Run;

/// The host's identity and its copy of the cluster's data. Images, manifests, volumes and etcd's snapshots stay.
const RESET_SUPERVISED: &str = "cd \"$0\" && rm -rf agent/*.crt agent/*.key agent/*.kubeconfig \
    agent/etc/*-load-balancer.json agent/pod-manifests server/cred server/tls server/token server/*-token \
    server/db/etcd server/db/reset-flag server/db/state.db* kubejoin";

pub fn reset(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (node, program) = (run.installation()?, program(run)?);
    let data_dir = node.data_dir.to_string_lossy();
    service::stop(run)?;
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
