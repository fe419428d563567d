use std::net::IpAddr;
use std::path::Path;

use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::endpoint::BindAddress;
use join_core::kubeadm::component::Component;
use join_core::kubeadm::{bind, layout};
use join_core::values::Version;
use join_core::{Fault, FilePath, Host};
use join_host::{files, system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{FileEdit, data_dir};

pub struct KubeBindAddress;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The API server's address on this host. A component with no address is left alone.
    kube_apiserver_bind_address: Option<BindAddress>,
    /// The controller manager's address on this host.
    kube_controller_manager_bind_address: Option<BindAddress>,
    /// The scheduler's address on this host.
    kube_scheduler_bind_address: Option<BindAddress>,
    /// The folder to write kubeadm patches to. Name it as `patches.directory` in the kubeadm configuration.
    patches_dir: Option<FilePath>,
    /// The version of the kubeadm that will apply the patches. By default it is asked of the kubeadm on the path.
    kubernetes_version: Option<Version>,
    /// The folder of existing static pod manifests, to mend in place. The kubelet restarts what changes, so in
    /// /etc/kubernetes/manifests an address that this host does not have is refused.
    manifests_dir: Option<FilePath>,
    /// Whether to mend only manifests that name an address which this host does not have, and only with one that it has.
    #[serde(default)]
    only_inherited: bool,
    /// The other control planes' addresses. An API server in `manifests_dir` that advertises one of them gets its own back.
    #[serde(default)]
    other_control_planes: Vec<Host>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Output {
    /// The patch files for this host, new or not.
    patches: Vec<String>,
    /// The manifests that were mended.
    mended: Vec<String>,
}

impl Module for KubeBindAddress {
    const DOC: Doc = Doc {
        name: "kube_bind_address",
        summary: "Bind control-plane components, and their probes, to this host's own address",
        description: &[
            "A `bind-address` in kubeadm's ClusterConfiguration is inherited by every control plane that joins, whose \
             components then crash. This module writes kubeadm patches that move the flag and the probes of one host, \
             for Kubernetes 1.31 to 1.37, and mends manifests that exist already.",
            "All files are checked before the first is written. Only the addresses in a manifest change, and nothing \
             else is left in its folder.",
        ],
        examples: include_str!("examples/kube_bind_address.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        check_folders(&options)?;
        let addresses = [
            options.kube_apiserver_bind_address,
            options.kube_controller_manager_bind_address,
            options.kube_scheduler_bind_address,
        ];
        let mut output = Output::default();
        let mut edits = Vec::new();
        for (component, address) in Component::ALL.into_iter().zip(addresses) {
            if let (Some(folder), Some(address)) = (&options.patches_dir, address) {
                let path = folder.join(bind::patch_file(component));
                let version =
                    (component == Component::Scheduler).then(|| version(&options, task)).transpose()?;
                edits.extend(FileEdit::plan(&path, bind::patch(component, address, version), str::to_owned)?);
                output.patches.push(path.display().to_string());
            }
            if let Some(folder) = &options.manifests_dir {
                let mend = mend(component, address, &folder.join(component.manifest_file()), &options)?;
                output.mended.extend(mend.iter().map(|edit| edit.path.display().to_string()));
                edits.extend(mend);
            }
        }
        edits.iter().try_for_each(|edit| edit.apply(task))?;
        Ok(output)
    }
}

fn check_folders(options: &Options) -> anyhow::Result<()> {
    let usual_manifests = data_dir(None).join(layout::MANIFESTS);
    let mut manifests = options.manifests_dir.as_deref().into_iter().chain([usual_manifests.as_path()]);
    let problem = match (&options.patches_dir, &options.manifests_dir) {
        (None, None) => "one of the options `patches_dir` and `manifests_dir` is required".to_owned(),
        (_, Some(folder)) if !files::exists(folder)? => {
            format!("option `manifests_dir`: {} does not exist", folder.display())
        }
        (Some(patches), _) if manifests.any(|folder| files::is_within(patches, folder)) => {
            "option `patches_dir` lies in the manifests folder, where the kubelet would take patches for pods"
                .to_owned()
        }
        _ => return Ok(()),
    };
    Err(Fault::invalid_argument(problem))?
}

fn version(options: &Options, task: &mut Task) -> anyhow::Result<Version> {
    let version = options.kubernetes_version.or_else(system::kubeadm_version).ok_or_else(|| {
        Fault::invalid_argument("option `kubernetes_version` is required: the scheduler's probes depend on it, and no kubeadm is on the path")
    })?;
    if !bind::KNOWN_VERSIONS.contains(&version.minor) {
        task.warn(format!("The probes of Kubernetes {version} are not known. They are patched as for the nearest known release."));
    }
    Ok(version)
}

/// A manifest that does not exist yet needs no mending.
fn mend(
    component: Component,
    address: Option<BindAddress>,
    path: &Path,
    options: &Options,
) -> anyhow::Result<Option<FileEdit>> {
    let others = options.other_control_planes.iter().filter_map(Host::ip);
    let others: Vec<IpAddr> =
        others.filter(|ip| component == Component::ApiServer && !system::is_local(*ip)).collect();
    if address.is_none() && others.is_empty() {
        return Ok(None);
    }
    let Some(source) = files::read_if_present(path)? else { return Ok(None) };
    let subject = || path.display().to_string();
    let readvertised = bind::without_inherited_advertising(&source, &others).with_context(subject)?;
    let show = |manifest: &str| bind::shown(component, manifest, readvertised.is_some());
    let mut mended = readvertised.clone().unwrap_or_else(|| source.clone());
    let is_due = !options.only_inherited
        || bind::is_inherited(component, &source, system::is_local).with_context(subject)?;
    if let Some(address) = address.filter(|_| is_due) {
        // The kubelet would restart a working component on an address that it cannot bind.
        let runs_here =
            options.only_inherited || files::is_within(path, &data_dir(None).join(layout::MANIFESTS));
        if let Some(ip) = address.specific().filter(|ip| runs_here && !system::is_local(*ip)) {
            Err(Fault::invalid_argument(format!(
                "the bind address of {}, {ip}, is not this host's",
                component.name()
            )))?;
        }
        mended = bind::mend(component, &mended, address).with_context(subject)?;
    }
    Ok(FileEdit::between(path, Some(source), mended, show))
}
