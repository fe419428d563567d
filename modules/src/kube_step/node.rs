//! The steps that are the same on a node of every distribution.

use ansible_module::Task;
use join_core::distro::Family;
use join_core::health::Check;
use join_core::kubeadm::layout;
use join_core::membership::ready_condition;
use join_core::plan::step::Destination;
use join_core::repoint::PINNED;
use join_core::selection::{Mode, PATIENCE};
use join_core::{Fault, Reason};
use join_host::api::Api;
use join_host::installation::Installation;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Deadline, drain, poll, programs, system};
use serde_json::{Value, json};

use super::run::{Run, merged};
use crate::k3s_server_address::K3sServerAddress;
use crate::kubeconfig_server::KubeconfigServer;
use crate::support::data_dir;
use crate::wait_node::WaitNode;

pub const RESTART_NOTICE: &str = "The next run of kubejoin restarts the kubelet and removes this file.\n";

pub fn confirm(run: &mut Run<'_>) -> anyhow::Result<()> {
    await_node(run, json!({"state": "registered"}))?;
    let node = run.installation()?;
    let leftovers: &[_] = match node.profile.family {
        Family::Kubeadm => &[layout::BOOTSTRAP_KUBECONFIG, layout::KEPT, layout::KUBEADM_UNFINISHED_MARK],
        _ => &[layout::UNFINISHED_MARK],
    };
    run.host.remove(leftovers.iter().map(|name| node.path(name)))?;
    run.conclude();
    Ok(())
}

pub fn await_ready(run: &mut Run<'_>, allow_missing_network: bool) -> anyhow::Result<()> {
    let allow_missing_network = allow_missing_network && !run.host.memory.gets_network;
    let noted = run.host.memory.heartbeat.as_ref();
    let has_renewed =
        noted.is_some_and(|noted| last_heartbeat(run).is_some_and(|now| !now.is_empty() && now != *noted));
    let heartbeat = run.host.memory.restarted && !has_renewed;
    await_node(run, json!({"allow_missing_network": allow_missing_network, "heartbeat": heartbeat}))
}

/// Empty for a new node, which may have no lease yet. Only a shortcut: without a reading, the wait takes two of its own.
fn last_heartbeat(run: &Run<'_>) -> Option<String> {
    let (node, name) = (run.installation().ok()?, run.name_in_api().ok()?);
    let kubeconfig = node.path(node.profile.layout.kubelet_kubeconfig);
    let api = Api::connect(&kubeconfig, &[], Deadline::after(PATIENCE)).ok()?;
    drain::last_heartbeat(&api, &name).ok().map(Option::unwrap_or_default)
}

pub fn await_node(run: &mut Run<'_>, goal: Value) -> anyhow::Result<()> {
    if run.host.memory.lacks_kubelet {
        return Ok(());
    }
    let node = run.installation()?;
    let kubeconfig = node.path(node.profile.layout.kubelet_kubeconfig);
    let options = json!({"name": run.node_name(), "kubeconfig": kubeconfig, "timeout": super::embedded::start_timeout(run)});
    run.call::<WaitNode>(merged([options, goal])).map(drop)
}

/// Waits until the cluster shows that this kubelet runs the manifest that `is_current`, by its pod's metadata.
pub fn await_static_pod(
    run: &Run<'_>,
    name: &str,
    is_current: impl Fn(&Value) -> bool,
) -> anyhow::Result<()> {
    let (kubeconfig, deadline) = (data_dir(None).join(layout::KUBELET_KUBECONFIG), run.wait_timeout().into());
    let node = run.name_in_api()?;
    Ok(poll::until(deadline, || {
        let api = Api::connect(&kubeconfig, &run.cluster.servers, deadline)?;
        let pod = api.get(&format!("/api/v1/namespaces/kube-system/pods/{name}-{node}"))?.unwrap_or_default();
        if is_current(&pod["metadata"]) && ready_condition(&pod)["status"] == "True" {
            return Ok(());
        }
        let waiting = &pod["status"]["containerStatuses"][0]["state"]["waiting"];
        let why = waiting["message"]
            .as_str()
            .or(waiting["reason"].as_str())
            .unwrap_or("the kubelet has not reported it");
        Err(Fault::new(Reason::NotReady, format!("the static pod {name} does not run: {why}"))
            .with_hint("Check that this host can pull its image, and that its port is free."))
    })?)
}

/// A kubelet that has reached no API server since it started deletes no pod, and so never starts the one that replaces
/// it. Started again, it knows only the new manifests.
pub fn replace_static_pods(
    run: &mut Run<'_>,
    what: &str,
    replace: impl FnOnce() -> join_core::Result<()>,
) -> anyhow::Result<()> {
    let is_in_touch = KubeconfigFile::read(&data_dir(None).join(layout::KUBELET_KUBECONFIG))
        .and_then(|file| file.client()?.probe(&file.config.server, Check::READY, Deadline::after(PATIENCE)))
        .is_ok();
    run.host.act(what, replace)?;
    if is_in_touch {
        return Ok(());
    }
    super::renew::let_kubelet_start(run)?;
    restart(run)
}

pub fn repoint(run: &mut Run<'_>, mode: Mode, to: &Destination) -> anyhow::Result<()> {
    let node = run.installation()?;
    let (endpoint, servers) = run.cluster.members_servers();
    let choices = match to {
        Destination::Endpoint => json!({"endpoint": endpoint, "servers": servers}),
        Destination::OffProxy => json!({"servers": endpoint}),
        Destination::Proxy(proxy) => json!({"endpoint": proxy, "servers": servers}),
        Destination::Own => json!({"endpoint": system::own_api_server(&node.data_dir), "servers": servers}),
    };
    let options = merged([choices, json!({"mode": mode, "timeout": run.probe_timeout()})]);
    let kubelets = node.profile.layout.kubelet_kubeconfig;
    let mark = node.path(layout::RESTART_MARK);

    let mut rehearsal = Task::rehearsal();
    edit(&node, kubelets, &options, &mut rehearsal)?;
    let mut restarts = rehearsal.changes() > 0 || mark.exists();
    if restarts && !run.is_kubeadm() && node.service.name.is_none() {
        let msg =
            format!("its server is gone, but none of {}'s usual systemd units runs it", node.profile.name);
        Err(Fault::new(Reason::HostError, msg).with_hint("Change its server and restart it by hand."))?;
    }
    // A run that dies after the edit would otherwise leave the kubelet on its old server for good.
    if restarts {
        run.host.mark(&mark, RESTART_NOTICE)?;
    }
    let before = run.host.task.changes();
    let mut is_pinned = edit(&node, kubelets, &options, run.host.task)?;
    // A server may have died since the rehearsal.
    if !restarts && run.host.task.changes() > before {
        restarts = true;
        run.host.mark(&mark, RESTART_NOTICE)?;
    }
    for name in layout::REPOINTABLE.into_iter().filter(|name| *name != kubelets && node.path(name).exists()) {
        is_pinned |= run.is_kubeadm() && edit(&node, name, &options, run.host.task)?;
    }
    run.host.output.left = is_pinned.then(|| PINNED.to_owned());
    if restarts {
        restart(run)?;
        run.host.remove([mark])?;
        run.host.memory.restarted = true;
        // A kubelet renews its lease as it starts, and then only after ten seconds.
        run.host.memory.heartbeat = last_heartbeat(run);
    }
    if run.host.task.changes() > 0 && !run.node.action.is_new() {
        run.host.did("mended");
    }
    Ok(())
}

/// Returns whether the file is left pinned to one control plane.
fn edit(node: &Installation, kubeconfig: &str, options: &Value, task: &mut Task) -> anyhow::Result<bool> {
    let with = |more| merged([options.clone(), more]);
    Ok(match node.profile.family {
        Family::Supervised => {
            task.call::<K3sServerAddress>(with(json!({"distribution": node.profile.distribution})))?.pinned
        }
        _ => task.call::<KubeconfigServer>(with(json!({"path": node.path(kubeconfig)})))?.pinned,
    })
}

/// Its pods go on running.
pub fn restart(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (unit, deadline) = (run.unit(), run.wait_timeout().into());
    run.host.memory.heartbeat = None;
    if !run.is_kubeadm() {
        run.host.command(&["systemctl", "daemon-reload"])?;
    }
    run.host.act(&format!("restart {unit}"), || {
        programs::run(&["systemctl", "restart", "--no-block", &unit])?;
        poll::until(deadline, || {
            let state = programs::run(&["systemctl", "show", "--property=ActiveState,Job", &unit])?;
            let is_up = state.lines().all(|line| matches!(line, "ActiveState=active" | "Job=" | "Job=0"));
            is_up.then_some(()).ok_or_else(|| {
                Fault::new(Reason::Timeout, format!("{unit} has not come up again"))
                    .with_hint(format!("See `journalctl -u {unit}` on this host."))
            })
        })
    })
}
