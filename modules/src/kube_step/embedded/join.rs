//! Founds a cluster, or joins one.

use std::path::{Path, PathBuf};
use std::time::Duration;

use join_core::distro::{Distribution, k0s, networks};
use join_core::kubeadm::layout;
use join_core::membership::State;
use join_core::plan::Action;
use join_core::values::Version;
use join_core::{Fault, Reason};
use join_host::{Deadline, files, poll, programs};
use serde_json::{Value, json};

use super::variables::{self, start_timeout};
use super::{prepare, program};
use crate::join_config::{self, JoinConfig};
use crate::join_preflight::JoinPreflight;
use crate::join_token_rewrite::JoinTokenRewrite;
use crate::kube_node_info::KubeNodeInfo;
use crate::kube_step::run::{Run, merged};
use crate::kube_step::{install, probe};
use crate::wait_apiserver::WaitApiserver;

/// A new control plane takes joins a moment after its API server is ready.
const SETTLING_TIME: Duration = Duration::from_secs(15);

pub fn check(run: &mut Run<'_>) -> anyhow::Result<()> {
    let release =
        (!prepare::copies_program(run) && run.node.action.founds()).then(|| prepare::release(run)).flatten();
    let node =
        configure(run, json!({"operation": "check", "kubernetes_version": release.map(Version::number)}))?;
    run.host.memory.lacks_kubelet = !node.runs_kubelet;
    if node.runs_kubelet && variables::cri_socket(run) != variables::chosen(run, "cri_socket") {
        run.host.task.warn("cri_socket does not apply: this host has no such socket, so the bundled containerd runs its pods.");
    }
    if !node.runs_kubelet
        && ["node_labels", "node_taints"].iter().any(|name| !variables::chosen(run, name).is_null())
    {
        run.host
            .task
            .warn("node_labels and node_taints do not apply to a control plane that runs no kubelet.");
    }
    // The survey looked where the host's unit and configuration point.
    if matches!(run.node.action, Action::Init | Action::Join)
        && run.node.data_dir.as_ref() != Some(&node.data_dir)
    {
        let distribution = run.cluster.distribution;
        let options =
            json!({"distribution": distribution, "data_dir": node.data_dir, "timeout": run.probe_timeout()});
        let found = run.call::<KubeNodeInfo>(options)?;
        if found.state != State::Absent {
            Err(Fault::new(Reason::Partial, format!("{} is not blank: {}", node.data_dir, found.msg))
                .with_hint("Name another folder in kubejoin_data_dir, or empty this one."))?;
        }
    }
    prepare::check(run)?;
    if run.node.action.resumes() {
        return Ok(());
    }
    probe::ports(run, &run.node.role.to_string(), json!(run.cluster.peers))
}

/// On a control plane, notes for a new host's later steps what the plan cannot know of a cluster that this run founds.
pub fn describe_cluster(run: &mut Run<'_>) -> anyhow::Result<()> {
    let leader = run.leader()?;
    run.host.memory.gets_network =
        networks::has_bundled_plugin(leader.profile, &leader.service.shared_settings());
    if let Some(program) = leader.service.program().filter(|_| run.cluster.is_new) {
        let release = programs::release_of(leader.profile, Path::new(program));
        run.host.memory.kubernetes_version = release.ok().map(Version::number);
    }
    Ok(())
}

pub fn find_server(run: &mut Run<'_>) -> anyhow::Result<()> {
    if run.cluster.is_new {
        prepare::judge_release(run)?;
    }
    // In check mode k0s has made no token.
    let Some(token) = &run.host.secrets.token else { return Ok(()) };
    let addresses = run.cluster.join_addresses(run.node.role);
    let options = json!({
        "distribution": run.cluster.distribution,
        "role": run.node.role,
        "token": token,
        "server": addresses.candidates.first().filter(|_| run.cluster.distribution != Distribution::K0s),
        "servers": addresses.servers,
        "timeout": run.probe_timeout(),
    });
    let patience = Deadline::after(if run.cluster.is_new { SETTLING_TIME } else { Duration::ZERO });
    let route = poll::until(patience, || run.call::<JoinTokenRewrite>(options.clone()))?;
    let is_k0s_worker = run.cluster.distribution == Distribution::K0s && !run.is_control_plane();
    // Of a running cluster the plan says so.
    let external = run.cluster.shared_endpoint.as_ref().filter(|_| is_k0s_worker && run.cluster.is_new);
    if let Some(external) = external.filter(|it| route.server.parse().ok().as_ref() != Some(*it)) {
        run.host.task.warn(k0s::dead_external_address(external).to_string());
    }
    let others = (run.cluster.distribution == Distribution::Rke2).then_some(&options["servers"]);
    run.host.secrets.token = Some(route.token);
    run.host.output.secrets = Some(json!(run.host.secrets));
    (run.host.memory.server, run.host.memory.route) = (Some(route.server.clone()), Some(route.server));
    probe::with_token(run, json!({"servers": others}))
        .map_or(Ok(()), |options| run.call::<JoinPreflight>(options).map(drop))
}

pub fn begin(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (secrets, operation) = (&run.host.secrets, if run.node.action.founds() { "init" } else { "join" });
    let options = json!({
        "operation": operation,
        "server": run.host.memory.server,
        "token": secrets.token,
        "agent_token": secrets.agent_token,
        "settings": secrets.settings,
        "kubernetes_version": prepare::release(run).map(Version::number),
    });
    let node = configure(run, options)?;
    let data_dir = PathBuf::from(&node.data_dir);
    (run.host.memory.service, run.host.memory.data_dir) =
        (Some(node.service.to_owned()), Some(data_dir.clone()));
    if run.host.task.is_check_mode() {
        return Ok(());
    }
    install_service(run, &node)?;
    // An installer may have left the other role's unit enabled.
    for rival in node.rival_services {
        run.host.command(&["systemctl", "disable", rival])?;
    }
    run.host.mark(&data_dir.join(layout::UNFINISHED_MARK), &format!("{operation}\n"))
}

pub fn start(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (unit, node) = (run.unit(), run.installation()?);
    run.host.command(&["systemctl", "daemon-reload"])?;
    run.host.command(&["systemctl", "enable", &unit])?;
    // k3s and RKE2 tell systemd only of success, so waiting for that could take for ever.
    let verb = if run.node.action.resumes() { "start" } else { "restart" };
    run.host.command(&["systemctl", verb, "--no-block", &unit])?;
    let admin = run.is_control_plane().then(|| node.admin_kubeconfig());
    let kubelet = (!run.host.memory.lacks_kubelet).then(|| node.path(node.profile.layout.kubelet_kubeconfig));
    let deadline = start_timeout(run).into();
    for path in admin.into_iter().chain(kubelet) {
        poll::until(deadline, || {
            let is_written = files::read(&path).is_ok_and(|text| text.contains("server:"));
            is_written.then_some(()).ok_or_else(|| {
                Fault::new(Reason::Timeout, format!("{} was never written", path.display()))
                    .with_hint(format!("See `journalctl -u {unit}` on this host."))
            })
        })?;
    }
    Ok(())
}

/// A ready API server has its vote in etcd.
pub fn await_control_plane(run: &mut Run<'_>) -> anyhow::Result<()> {
    let kubeconfig = run.installation()?.admin_kubeconfig();
    run.call::<WaitApiserver>(json!({"kubeconfig": kubeconfig, "timeout": start_timeout(run)}))?;
    if run.node.action.founds() {
        let node = run.installation()?;
        run.host.memory.gets_network =
            networks::has_bundled_plugin(node.profile, &node.service.shared_settings());
    }
    // Only then can k0s make tokens.
    if run.cluster.distribution == Distribution::K0s && run.node.action.founds() {
        let program = program(run)?;
        poll::until(run.wait_timeout().into(), || programs::run(&[&program, "status"]))?;
    }
    Ok(())
}

pub(super) fn install_service(run: &mut Run<'_>, node: &join_config::Output) -> anyhow::Result<()> {
    let program = program(run)?;
    let is_loaded = || {
        programs::run(&["systemctl", "show", "--property=LoadState", node.service])
            .map(|state| !state.contains("not-found"))
    };
    match run.cluster.distribution {
        Distribution::K0s => run
            .host
            .command(&[&program].into_iter().chain(&node.arguments).map(String::as_str).collect::<Vec<_>>()),
        Distribution::Rke2 if is_loaded()? => Ok(()),
        // A unit that k3s's installer wrote is replaced, since its command line would outrank the configuration.
        distribution => {
            let unit = include_str!("k3s.service")
                .replace("{description}", &format!("{} {}", distribution.profile().name, node.arguments[0]))
                .replace("{command}", &format!("\"{program}\" {}", node.arguments.join(" ")));
            install::write(
                &mut run.host,
                Path::new(&format!("/etc/systemd/system/{}.service", node.service)),
                &unit,
                false,
                false,
            )
        }
    }
}

pub(super) fn configure(run: &mut Run<'_>, options: Value) -> anyhow::Result<join_config::Output> {
    run.call::<JoinConfig>(merged([variables::options(run)?, options]))
}
