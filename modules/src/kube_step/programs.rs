//! Gets a member the programs and the images of another release. Until they are installed, the programs wait in a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ansible_module::Arguments;
use join_core::compact::sort_by_rank;
use join_core::kubeadm::reconfiguration::Kind;
use join_core::kubeadm::{layout, record};
use join_core::membership::NodeStatus;
use join_core::prepare::upgrade::{self, Upgrade};
use join_core::prepare::{Release, Request};
use join_core::values::Version;
use join_core::{Fault, Reason, Result, yaml};
use join_host::api::Api;
use join_host::{files, kept, poll, programs};
use serde_json::{Value, json};

use super::install;
use super::kubeadm::{self, path};
use super::run::{Run, merged};

const PODS: &str = "/api/v1/namespaces/kube-system/pods";
/// kubeadm upgrades an add-on only if the cluster has its ConfigMap.
const ADD_ONS: [&str; 2] = ["coredns", "kube-proxy"];

pub fn folder(version: &str) -> PathBuf {
    Path::new(layout::STORE).join("upgrade").join(version)
}

/// That of the release, wherever it is by now.
pub fn kubeadm(version: &str) -> String {
    let waiting = folder(version).join("kubeadm");
    if waiting.exists() { waiting.display().to_string() } else { "kubeadm".to_owned() }
}

fn plan(run: &Run<'_>, version: &str) -> anyhow::Result<Upgrade> {
    let own = json!({"kube_version": version, "as_blank": true});
    let request: Request =
        Arguments::of(merged([install::options(&run.host), kubeadm::cluster_options(run), own]))?.pick()?;
    let request = Arc::new(request);
    let facts = join_host::prepare::observe(Path::new("/"), request.clone(), run.wait_timeout().into())?;
    Ok(upgrade::plan(&request, &facts, &folder(version).to_string_lossy())?)
}

fn packages(run: &mut Run<'_>, action: &str, version: &str, plan: &Upgrade) -> anyhow::Result<()> {
    let folder = folder(version).display().to_string();
    let words = ["sh", "-c", include_str!("packages.sh"), "packages.sh", action, version, &folder];
    let words: Vec<_> = words.into_iter().chain(plan.packaged.iter().map(String::as_str)).collect();
    run.host.act(&format!("{action} the packages of {version}"), || {
        programs::run_with_input(&words, &plan.environment).map(drop)
    })
}

pub fn fetch(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    let mut plan = plan(run, version)?;
    plan.downloads.retain(|download| !Path::new(&download.dest).exists());
    if install::asks_for(&mut run.host, &plan.downloads) {
        return Ok(());
    }
    let own = folder(version);
    run.host.remove(files::list(&own.with_file_name(""))?.into_iter().filter(|other| *other != own))?;
    if !run.host.task.is_check_mode() {
        files::create_private_folder(&own)?;
    }
    plan.downloads
        .iter()
        .try_for_each(|download| install::fetch(&mut run.host, download, &plan.environment))?;
    if !plan.packaged.is_empty() {
        packages(run, "fetch", version, &plan)?;
    }
    if run.host.task.is_check_mode() {
        return Ok(());
    }
    plan.loose.iter().try_for_each(|(name, _)| expect_release(name, version))?;
    run.host.memory.images = images(run, version)?;
    Ok(())
}

/// A folder on the controller has no version in its files' names.
fn expect_release(name: &str, version: &str) -> Result<()> {
    let program = folder(version).join(name).display().to_string();
    let words: &[&str] = match name {
        "kubeadm" => &[&program, "version", "--output=short"],
        "kubectl" => &[&program, "version", "--client"],
        _ => &[&program, "--version"],
    };
    let found =
        programs::run(words).ok().as_deref().and_then(Release::printed_in).map(|release| release.to_string());
    if found.as_deref().and_then(|found| found.parse::<Version>().ok()) == Some(version.parse()?) {
        return Ok(());
    }
    files::remove(&folder(version))?;
    Err(Fault::invalid_argument(format!(
        "the {name} that was fetched is {}, not {version}",
        found.as_deref().unwrap_or("no program for this host")
    ))
    .with_hint("Put that release in kubejoin_binaries_dir, or on the mirror."))
}

fn images(run: &Run<'_>, version: &str) -> Result<Vec<String>> {
    let (kubeconfig, deadline) = (path(layout::KUBELET_KUBECONFIG), run.wait_timeout().into());
    let mut cluster = poll::until(deadline, || {
        let api = Api::connect(&kubeconfig, &run.cluster.servers, deadline)?;
        Kind::Cluster.document(&api.get(&Kind::Cluster.path())?.unwrap_or_default())
    })?;
    cluster["kubernetesVersion"] = format!("v{version}").into();
    let listed = programs::run_with_input(
        &[&kubeadm(version), "config", "images", "list", "--config=/dev/stdin"],
        &cluster.to_string(),
    )?;
    // The runtime keeps the sandbox image that it has.
    let is_needed = |image: &&str| {
        !is_called(image, "pause")
            && (run.is_control_plane() || ADD_ONS.iter().any(|name| is_called(image, name)))
    };
    Ok(listed.lines().filter(is_needed).map(str::to_owned).collect())
}

fn is_called(image: &str, name: &str) -> bool {
    image.contains(&format!("/{name}:"))
}

/// A pod that runs nothing has the kubelet pull them, with whatever runtime, mirrors and logins the node has.
pub fn pull_images(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (api, node) = (run.admin()?, run.node.member_name.clone().unwrap_or_default());
    let mut images = std::mem::take(&mut run.host.memory.images);
    for name in ADD_ONS {
        if api.get(&format!("{}/{name}", record::COLLECTION))?.is_none() {
            images.retain(|image| !is_called(image, name));
        }
    }
    // A kubelet that an interrupted run has left down pulls them when it is back.
    let is_ready = api.get(&NodeStatus::path(&node))?.is_some_and(|node| NodeStatus::of(&node).ready);
    if images.is_empty() || !is_ready {
        return Ok(());
    }
    let name = format!("{}{}", programs::PULLING_POD, record::fingerprint(&node));
    let container = |(image, number): (&String, u32)| json!({"name": format!("image-{number}"), "image": image, "command": ["/kubejoin-runs-nothing"]});
    let spec = json!({
        "nodeName": node,
        "hostNetwork": true,
        "restartPolicy": "Never",
        "automountServiceAccountToken": false,
        "tolerations": [{"operator": "Exists"}],
        "containers": images.iter().zip(1..).map(container).collect::<Value>(),
    });
    let object = format!("{PODS}/{name}");
    run.purge(&api, &object)?;
    run.host.act("pull the images", || {
        api.create(
            PODS,
            &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}),
        )
        .map(drop)
    })?;
    let pulled = poll::until(api.deadline, || {
        progress(&api.get(&object)?.unwrap_or_default()["status"], images.len())
    });
    run.purge(&run.admin()?, &object)?;
    Ok(pulled??)
}

/// The outer error is worth waiting on, and the inner one is not.
fn progress(status: &Value, count: usize) -> Result<Result<()>> {
    let failed = |why: &Value| {
        Fault::new(
            Reason::HostError,
            format!("its images were not pulled: {}", why.as_str().unwrap_or("the kubelet is still at it")),
        )
        .with_hint("Check this host's way to the registry, or raise kubejoin_wait_timeout.")
    };
    let containers = yaml::items(&status["containerStatuses"]);
    let is_pulled = |container: &Value| {
        yaml::text(&container["imageID"]).is_some()
            || container["state"]["terminated"]["reason"] == "StartError"
    };
    let mut waits = containers.iter().map(|container| &container["state"]["waiting"]);
    match waits.find(|wait| {
        matches!(wait["reason"].as_str(), Some("ErrImagePull" | "ImagePullBackOff" | "InvalidImageName"))
    }) {
        Some(wait) => Ok(Err(failed(&wait["message"]))),
        None if containers.len() == count && containers.iter().all(is_pulled) => Ok(Ok(())),
        None if status["reason"].is_string() => Ok(Err(failed(&status["message"]))),
        None => Err(failed(&Value::Null)),
    }
}

/// The kubelet comes last, since its release is what shows that a host is done.
pub fn install(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    let mut plan = plan(run, version)?;
    sort_by_rank(&mut plan.loose, |(name, _)| *name == "kubelet");
    for (name, place) in &plan.loose {
        let place = Path::new(place).canonicalize()?;
        run.host
            .act(&format!("install {name} {version}"), || kept::copy(&folder(version).join(name), &place))?;
    }
    if !plan.packaged.is_empty() || folder(version).join("holds").exists() {
        packages(run, "install", version, &plan)?;
    }
    Ok(())
}

pub fn discard(version: &str) -> Result<()> {
    files::remove(&folder(version).with_file_name(""))
}
