//! Stops and starts the one service of a node.

use std::path::PathBuf;

use join_core::distro::Family;
use join_core::{Fault, Reason, Result, etcd};
use join_host::installation::Installation;
use join_host::{Deadline, poll, programs, snapshot};

use crate::kube_step::remove::ELECTION_TIME;
use crate::kube_step::run::Run;

/// A node that something else starts cannot be stopped, so nothing may be done that counts on it.
pub(super) fn unit(node: &Installation) -> Result<&str> {
    node.service.name.as_deref().ok_or_else(|| {
        Fault::new(
            Reason::UnsupportedHost,
            format!("no systemd unit runs {} on this host", node.profile.name),
        )
        .with_hint("Use the distribution's own commands on it.")
    })
}

/// With two members, the other cannot remove this one unless it votes.
pub fn retire(run: &mut Run<'_>) -> anyhow::Result<()> {
    let node = run.installation()?;
    let Some(etcd) = node.etcd().transpose().filter(|_| runs_etcd(&node)) else { return stop(run) };
    let judged = etcd.and_then(|etcd| {
        let members = etcd.members(Deadline::from(run.wait_timeout()).within(ELECTION_TIME))?;
        let own = members.iter().find(|member| etcd.is_own(member));
        Ok(own.filter(|own| etcd::needs_the_vote_of(&members, own)).cloned())
    });
    match judged {
        Ok(None) => return stop(run),
        Ok(Some(own)) => etcd::expect_to_outlive_its_node(node.profile, &own)?,
        // In doubt it goes on voting.
        Err(_) => {}
    }
    let unit = unit(&node)?;
    run.host.mark(&no_restart(unit), "[Service]\nRestart=no\n")?;
    run.host.command(&["systemctl", "disable", unit])?;
    run.host.command(&["systemctl", "daemon-reload"])
}

fn no_restart(unit: &str) -> PathBuf {
    format!("/run/systemd/system/{unit}.service.d/90-kubejoin.conf").into()
}

/// Also across a reboot, and with the pods of k3s and RKE2.
pub fn stop(run: &mut Run<'_>) -> anyhow::Result<()> {
    let node = run.installation()?;
    if let Some(unit) = &node.service.name {
        run.host.command(&["systemctl", "disable", "--now", unit])?;
        run.host.remove([no_restart(unit)])?;
    }
    if node.profile.family == Family::Supervised {
        let data_dir = node.data_dir.to_string_lossy();
        let words = ["sh", "-c", include_str!("stop-pods.sh"), "stop-pods.sh", &data_dir];
        run.host.act("stop its pods", || programs::run(&words).map(drop))?;
    }
    Ok(poll::until(Deadline::after(ELECTION_TIME), || match runs_etcd(&node) {
        true => Err(Fault::new(Reason::HostError, "its etcd still runs, although its service is stopped")
            .with_hint("Stop it, with `crictl stopp` if it is a pod of your own runtime, and run again.")),
        false => Ok(()),
    })?)
}

fn runs_etcd(node: &Installation) -> bool {
    node.etcd_folder().is_some_and(|folder| snapshot::is_in_use(&snapshot::own_file(&folder)))
}

/// It does not wait, since a server is not up before a majority is.
pub(super) fn start(run: &mut Run<'_>) -> anyhow::Result<()> {
    let node = run.installation()?;
    run.host.memory.heartbeat = None;
    run.host.command(&["systemctl", "daemon-reload"])?;
    run.host.command(&["systemctl", "enable", unit(&node)?])?;
    run.host.command(&["systemctl", "start", "--no-block", unit(&node)?])
}

/// Its pods go on running, and what answers afterwards is the new process.
pub(super) fn pause(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.command(&["systemctl", "stop", unit(&run.installation()?)?])
}
