//! The steps that take a member to another release.

use std::path::Path;
use std::thread;
use std::time::Duration;

use join_core::health::Check;
use join_core::kubeadm::component::{Component, Manifest};
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::reconfiguration::Kind;
use join_core::kubeadm::{bind, layout, upgrade};
use join_core::membership::NodeStatus;
use join_core::pending::Work;
use join_core::selection::PATIENCE;
use join_core::values::{Version, listed};
use join_core::{Endpoint, Fault, Reason, Result};
use join_host::api::Api;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Deadline, files, kept, pending, poll, static_pods, system};
use serde_json::{Value, json};

use super::kubeadm::path;
use super::run::Run;
use super::{configure, node, programs};
use crate::kube_bind_address::KubeBindAddress;
use crate::support::{FileEdit, data_dir};

/// The images are pulled, and kubeadm would also want those of add-ons that the cluster lacks. Its test Job needs a
/// schedulable node, and tells no more than the checks that the run has made.
const IGNORED: &str = "--ignore-preflight-errors=ImagePull,CreateJob";
/// These fail on a cluster that has no CoreDNS.
const IGNORED_WITHOUT_COREDNS: &str = ",CoreDNSUnsupportedPlugins,CoreDNSMigration";
const COREDNS: &str = "/api/v1/namespaces/kube-system/configmaps/coredns";
/// A new kubelet may replace the static pods' containers seconds after its Node is Ready, and nothing announces that.
const FIRST_SYNC: Duration = Duration::from_secs(10);

/// Through any control plane, since this one's may be down.
pub fn connect(run: &Run<'_>, kubeconfig: impl AsRef<Path>) -> Result<Api> {
    let deadline = run.wait_timeout().into();
    poll::until(deadline, || Api::connect(&data_dir(None).join(&kubeconfig), &run.cluster.servers, deadline))
}

pub fn cluster_configuration(run: &Run<'_>) -> Result<Value> {
    Kind::Cluster
        .document(&connect(run, layout::ADMIN_KUBECONFIG)?.get(&Kind::Cluster.path())?.unwrap_or_default())
}

pub fn check_manifests(run: &mut Run<'_>, with_overrides: bool) -> anyhow::Result<()> {
    let (cluster, updated) = configure::updated(run)?;
    let updated = if with_overrides { &updated } else { &cluster };
    for file in Inheritance::of(updated, |_| None).files.into_iter().filter(|_| with_overrides) {
        file.check(Some(file.path.as_path()).filter(|path| path.exists()), |path: &Path| {
            files::read(path).ok()
        })?;
    }
    // Its manifests are kubeadm's own, from a configuration that the cluster may not have yet.
    if pending::read(data_dir(None))?.contains_key(&Work::Configure) {
        return Ok(());
    }
    let patches =
        run.host.settings.kubeadm_patches_dir.as_deref().map(kept::files_in).transpose()?.unwrap_or_default();
    let patches: String = patches.iter().filter_map(|patch| files::read(patch).ok()).collect();
    let mut edits = Vec::new();
    for name in static_pods::ALL {
        let Some(source) = static_pods::source(data_dir(None), name)? else { continue };
        let unexplained = upgrade::hand_edits(name, &source, updated, &patches)?;
        edits.extend(
            upgrade::hand_edits(name, &source, &cluster, &patches)?
                .into_iter()
                .filter(|edit| unexplained.contains(edit)),
        );
    }
    if !edits.is_empty() {
        Err(Fault::new(Reason::SettingDiffers, format!("kubeadm would undo these, which the cluster's configuration does not have: {}", listed(edits)))
            .with_hint("Add them to kubejoin_kubeadm_overrides, to the ConfigMap kubeadm-config, or to a patch in kubeadm_patches_dir."))?;
    }
    Ok(())
}

/// Writes the patches with which kubeadm of that release keeps this host's addresses. With no `cluster` to hold the
/// manifests against, only the patches that exist are brought to that release.
pub fn keep_addresses(run: &mut Run<'_>, cluster: Option<&Value>, version: &str) -> anyhow::Result<()> {
    let Some(folder) = run.host.settings.kubeadm_patches_dir.clone() else { return Ok(()) };
    run.host.create_folders([&*folder])?;
    let mut options = json!({"patches_dir": *folder, "kubernetes_version": version});
    for component in Component::ALL {
        let source = files::read(&static_pods::manifest(data_dir(None), component.name()))?;
        let patched = files::read_if_present(&folder.join(bind::patch_file(component)))?
            .and_then(|patch| bind::address_in(&patch));
        let own = cluster
            .map(|cluster| upgrade::own_bind_address(component, &source, cluster))
            .transpose()?
            .flatten();
        options[component.bind_variable()] = json!(own.or(patched).map(|address| address.0));
        if let Some(ip) = cluster
            .filter(|_| component == Component::ApiServer)
            .and_then(|cluster| upgrade::own_advertise_address(&source, cluster))
        {
            let patch = FileEdit::plan(
                &folder.join(bind::ADVERTISE_PATCH),
                bind::advertise_patch(ip),
                str::to_owned,
            )?;
            patch.map_or(Ok(()), |patch| patch.apply(run.host.task))?;
        }
    }
    run.call::<KubeBindAddress>(options).map(drop)
}

pub fn run_kubeadm(run: &mut Run<'_>, work: Work, words: &[&str]) -> anyhow::Result<()> {
    let patches = run
        .host
        .settings
        .kubeadm_patches_dir
        .as_ref()
        .filter(|folder| folder.is_dir())
        .map(|folder| format!("--patches={}", folder.display()));
    let words: Vec<_> = words.iter().copied().chain(patches.as_deref()).collect();
    keeping_kubelets_server(run, work, work == Work::Upgrade, |run| {
        static_pods::hastening(data_dir(None), static_pods::API_SERVER, || run.host.command(&words))
    })
}

/// kubeadm may point kubelet.conf at the address that the host first had. The mark keeps the server that it named, and
/// the one that it has meanwhile, which is another control plane's if `change` restarts this one.
pub fn keeping_kubelets_server(
    run: &mut Run<'_>,
    work: Work,
    restarts: bool,
    change: impl FnOnce(&mut Run<'_>) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let noted = pending::read(data_dir(None))?.remove(&work).unwrap_or_default();
    let noted: Vec<Endpoint> = noted.split(' ').filter_map(|server| server.parse().ok()).collect();
    let current = KubeconfigFile::read(&path(layout::KUBELET_KUBECONFIG))?.config.server;
    let first_address = files::read(&path(layout::API_SERVER_MANIFEST))
        .ok()
        .and_then(|source| Manifest::own_advertise_address(&source));
    // Any other server is one that a later run has given it.
    let is_passing =
        noted.contains(&current) || (first_address.is_some() && current.host.ip() == first_address);
    let server = noted.first().filter(|_| is_passing).unwrap_or(&current).clone();
    let meanwhile = restarts.then(|| other_server(run, &server)).flatten().unwrap_or(server.clone());
    run.host.begin(work, &format!("{server} {meanwhile}"))?;
    point_kubelet_at(run, &meanwhile)?;
    let outcome = change(run);
    point_kubelet_at(run, &server)?;
    run.host.begin(work, "")?;
    outcome
}

/// On its own API server, the kubelet would wait most of a minute before it starts a new etcd, and its Node would stop
/// being Ready.
fn other_server(run: &Run<'_>, server: &Endpoint) -> Option<Endpoint> {
    let is_own =
        |server: &Endpoint| server.host.is_loopback() || server.host.ip().is_some_and(system::is_local);
    let client = KubeconfigFile::read(&path(layout::KUBELET_KUBECONFIG))
        .ok()?
        .client()
        .ok()
        .filter(|_| is_own(server))?;
    let works = |other: &&Endpoint| {
        !is_own(other) && client.probe(other, Check::READY, Deadline::after(PATIENCE)).is_ok()
    };
    run.cluster.servers.iter().find(works).cloned()
}

fn point_kubelet_at(run: &mut Run<'_>, server: &Endpoint) -> anyhow::Result<()> {
    let (file, mark) = (path(layout::KUBELET_KUBECONFIG), path(layout::RESTART_MARK));
    let config = KubeconfigFile::read(&file)?.config;
    if config.server != *server {
        run.host.mark(&mark, node::RESTART_NOTICE)?;
        run.host.mark(&file, &config.with_server(server)?)?;
    }
    if mark.exists() {
        node::restart(run)?;
    }
    run.host.remove([mark])
}

/// The first one upgrades the cluster's configuration too, and the last one the add-ons.
pub fn control_plane(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    restore_missing_manifests(run)?;
    if run.host.task.changes() > 0 {
        configure::await_components(run, None)?;
        node::await_ready(run, false)?;
    }
    let (cluster, begun) = (cluster_configuration(run)?, pending::read(data_dir(None))?);
    keep_addresses(run, Some(&cluster), version)?;
    let is_recorded = cluster["kubernetesVersion"].as_str().and_then(|text| text.parse::<Version>().ok())
        == Some(version.parse()?);
    let (kubeadm, tag) = (programs::kubeadm(version), format!("v{version}"));
    if is_recorded && !begun.contains_key(&Work::UpgradeCluster) {
        run_kubeadm(run, Work::Upgrade, &[&kubeadm, "upgrade", "node", IGNORED])?;
    } else {
        let has_coredns = connect(run, layout::ADMIN_KUBECONFIG)?.get(COREDNS)?.is_some();
        let ignored = [IGNORED, if has_coredns { "" } else { IGNORED_WITHOUT_COREDNS }].concat();
        run.host.begin(Work::UpgradeCluster, "")?;
        run_kubeadm(run, Work::Upgrade, &[&kubeadm, "upgrade", "apply", &tag, "--yes", &ignored])?;
    }
    [Work::UpgradeCluster, Work::Upgrade].into_iter().try_for_each(|work| run.host.end(work))?;
    run.host.did(&format!("upgraded to {version}"));
    Ok(())
}

/// kubeadm moves the old manifest away before it moves the new one in.
pub fn restore_missing_manifests(run: &mut Run<'_>) -> anyhow::Result<()> {
    if !pending::read(data_dir(None))?.contains_key(&Work::Upgrade) {
        return Ok(());
    }
    let backups = files::list(&path("tmp"))?;
    let newest = backups.iter().rfind(|folder| folder.to_string_lossy().contains("kubeadm-backup-manifests"));
    for copy in newest.map(|folder| files::list(folder)).transpose()?.unwrap_or_default() {
        let place = path(layout::MANIFESTS).join(copy.file_name().unwrap_or_default());
        if !place.exists() {
            run.host.act(&format!("restore {}", place.display()), || kept::copy(&copy, &place))?;
        }
    }
    Ok(())
}

pub fn kubelet(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    run_kubeadm(
        run,
        Work::UpgradeKubelet,
        &[&programs::kubeadm(version), "upgrade", "node", "phase", "kubelet-config"],
    )?;
    programs::install(run, version)?;
    run.host.command(&["systemctl", "daemon-reload"])?;
    node::restart(run)
}

pub fn await_release(run: &Run<'_>, version: &str) -> anyhow::Result<()> {
    let (name, wished) = (run.node.member_name.clone().unwrap_or_default(), version.parse::<Version>()?);
    let own = run.installation()?;
    let kubeconfig = own.path(own.profile.layout.kubelet_kubeconfig);
    Ok(poll::until(run.wait_timeout().into(), || {
        let node =
            NodeStatus::of(&connect(run, &kubeconfig)?.get(&NodeStatus::path(&name))?.unwrap_or_default());
        let runs = node.kubelet_version.unwrap_or_default();
        match (runs.parse().ok() == Some(wished), node.ready) {
            (true, true) => Ok(()),
            (true, false) => Err(Fault::new(
                Reason::NodeNotReady,
                format!("the Node {name} is not Ready: {}", node.message),
            )),
            (false, _) => Err(Fault::new(
                Reason::NodeNotReady,
                format!("the Node {name} still reports the kubelet {runs}"),
            )),
        }
    })?)
}

pub fn await_upgraded(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    await_release(run, version)?;
    if run.is_control_plane() {
        thread::sleep(FIRST_SYNC);
    }
    programs::discard(version)?;
    run.host.end(Work::UpgradeKubelet)?;
    run.host.did(&format!("upgraded to {version}"));
    Ok(())
}
