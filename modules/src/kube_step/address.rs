//! The steps that give a running kubeadm cluster a new name or address.

use std::collections::BTreeMap;
use std::fs;
use std::net::IpAddr;
use std::os::unix::fs::symlink;
use std::path::Path;

use ansible_module::Diff;
use anyhow::Context;
use join_core::endpoint::{BindAddress, distinct};
use join_core::health::Check;
use join_core::kubeadm::component::Component;
use join_core::kubeadm::names::{self, Name};
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::kubeadm::{bind, layout};
use join_core::values::listed;
use join_core::{Endpoint, Fault, Host, Reason, Result, yaml};
use join_host::api::Api;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Client, files, node, poll, programs, system};
use serde_json::{Value, json};

use super::kubeadm::path;
use super::node::{RESTART_NOTICE, await_static_pod, restart};
use super::run::{Run, merged};
use crate::kube_bind_address::KubeBindAddress;
use crate::support::{FileEdit, data_dir};
use crate::wait_apiserver::WaitApiserver;

/// A load balancer needs a few checks to admit a server.
const BALANCER_SECONDS: u32 = 30;

fn cluster_configuration(run: &Run<'_>) -> Result<(Api, Value)> {
    let api = Api::connect(&path(layout::ADMIN_KUBECONFIG), &[], run.wait_timeout().into())?;
    let config_map = api.get(&SharedConfig::KubeadmConfig.path())?.unwrap_or_default();
    Ok((api, config_map))
}

pub fn record_names(run: &mut Run<'_>, wanted: &[Name]) -> anyhow::Result<()> {
    let (api, mut config_map) = cluster_configuration(run)?;
    let document = SharedConfig::KubeadmConfig.document(&config_map)?.to_owned();
    let recorded = names::in_configuration(&yaml::parse(&document)?[0]);
    let added: Vec<_> = wanted.iter().filter(|name| !name.is_among(&recorded)).cloned().collect();
    if !added.is_empty() {
        config_map["data"]["ClusterConfiguration"] = names::added_to(&document, &added)?.into();
        run.host.task.change(Diff::new("certSANs in kubeadm-config", "", &listed(&added)), || {
            let stored = api.replace(&SharedConfig::KubeadmConfig.path(), &config_map)?;
            stored.ok_or_else(|| {
                Fault::new(Reason::ApiError, "kubeadm-config changed meanwhile").with_hint("Run again.")
            })
        })?;
    }
    Ok(())
}

/// The API server loads the new pair by itself, so nothing restarts.
pub fn reissue(run: &mut Run<'_>, added: &[Name]) -> anyhow::Result<()> {
    let missing = || Fault::new(Reason::MissingFile, "the API server's manifest names no certificate");
    let (file, certificate) = node::serving_certificate(data_dir(None)).ok_or_else(missing)?;
    let own = system::own_api_server(data_dir(None)).ok_or_else(missing)?;
    let (api, config_map) = cluster_configuration(run)?;
    let cluster = yaml::parse(SharedConfig::KubeadmConfig.document(&config_map)?)?[0].take();
    let all = distinct(certificate.names.into_iter().chain(added.iter().map(Name::to_string)));
    let manifest = files::read(&path(layout::API_SERVER_MANIFEST))?;
    let advertised =
        bind::advertising(&manifest).and_then(|(_, address)| address.parse().ok()).or(own.host.ip());
    // Beside the pair, so that a rename puts each file in place.
    let scratch = file.with_file_name(".kubejoin-reissue");
    let node = run.node.member_name.clone().unwrap_or_default();
    let configuration = names::reissue_configuration(
        cluster,
        &scratch.to_string_lossy(),
        &node,
        advertised.ok_or_else(missing)?,
        &all,
    );
    let diff = Diff::new(file.display(), "", &listed(added));
    let issued = run.host.task.change(diff, || issue(&file, &scratch, &configuration))?;
    run.host.did(&format!("certified for {}", listed(added)));
    for name in added.iter().filter(|_| issued.is_some()) {
        let client = Client::verified(&api.ca, Some(&name.example()?), Default::default())?;
        poll::until(api.deadline, || client.probe(&own, Check::READY_OR_GUARDED, api.deadline))
            .with_context(|| format!("the API server does not serve a certificate for {name}"))?;
    }
    Ok(())
}

fn issue(certificate: &Path, scratch: &Path, configuration: &str) -> Result<()> {
    let failed =
        |error| Fault::new(Reason::HostError, format!("cannot replace {}: {error}", certificate.display()));
    let (folder, input) = (scratch.to_string_lossy(), scratch.join("kubeadm.yaml"));
    programs::run(&["rm", "-rf", &folder])?;
    files::exchange(&input, None, configuration, files::Care::default())?;
    for name in ["ca.crt", "ca.key"] {
        symlink(certificate.with_file_name(name), scratch.join(name)).map_err(failed)?;
    }
    programs::run(&["kubeadm", "init", "phase", "certs", "apiserver", "--config", &input.to_string_lossy()])?;
    // The certificate comes last: until it has the names, the next run does all this again.
    let pair = ["apiserver.key", "apiserver.crt"];
    pair.iter().try_for_each(|name| fs::File::open(scratch.join(name))?.sync_all()).map_err(failed)?;
    pair.iter()
        .try_for_each(|name| fs::rename(scratch.join(name), certificate.with_file_name(name)))
        .map_err(failed)?;
    programs::run(&["rm", "-rf", &folder]).map(drop)
}

pub fn try_endpoint(run: &mut Run<'_>) -> anyhow::Result<()> {
    let kubeconfig = path(layout::KUBELET_KUBECONFIG);
    // A balancer may lead to another control plane each time.
    let successes = 2 * run.cluster.servers.len().max(1);
    let options = json!({"url": run.cluster.endpoint, "kubeconfig": kubeconfig, "successes": successes, "timeout": run.probe_timeout()});
    run.call::<WaitApiserver>(options).map(drop)
}

pub fn expect_local(addresses: &[IpAddr]) -> anyhow::Result<()> {
    addresses.iter().find(|ip| !system::is_local(**ip)).map_or(Ok(()), |ip| {
        Err(Fault::new(Reason::NoAddress, format!("this host does not have the bind address {ip}")))?
    })
}

/// `addresses` are by their variables' names.
pub fn listen(run: &mut Run<'_>, addresses: &BTreeMap<String, IpAddr>) -> anyhow::Result<()> {
    let wished = |component: Component| addresses.get(&component.bind_variable()).map(|ip| BindAddress(*ip));
    let own = system::own_api_server(data_dir(None));
    let moved = wished(Component::ApiServer).and_then(BindAddress::specific).zip(own);
    let moved = moved.map(|(ip, own)| Endpoint::new(Host::Ip(ip), own.port));

    // The API server's manifest comes last: until it has changed, the next run does all this again.
    let mut edits = moved.as_ref().map(own_kubeconfigs).transpose()?.unwrap_or_default();
    let (repoints, revision) = (!edits.is_empty(), bind::revision(addresses));
    let mut restarted = Vec::new();
    for component in Component::ALL.into_iter().rev() {
        // The other two read their kubeconfigs only when they start.
        if wished(component).is_some() || moved.is_some() {
            let file = path(layout::MANIFESTS).join(component.manifest_file());
            let manifest = bind::moved(component, &files::read(&file)?, wished(component), &revision)?;
            edits.extend(FileEdit::plan(&file, manifest, |manifest| {
                bind::shown(component, manifest, component == Component::ApiServer)
            })?);
            restarted.push(component.name());
        }
    }
    // An upgrade makes the manifests anew, and keeps only what the patches say.
    let folder = run.host.settings.kubeadm_patches_dir.clone();
    run.host.create_folders(folder.as_deref())?;
    run.call::<KubeBindAddress>(merged([
        json!(addresses),
        json!({"patches_dir": run.variable("kubeadm_patches_dir")}),
    ]))?;
    if let Some((folder, ip)) = folder.zip(moved.as_ref().and_then(|server| server.host.ip())) {
        let patch =
            FileEdit::plan(&folder.join(bind::ADVERTISE_PATCH), bind::advertise_patch(ip), str::to_owned)?;
        edits.splice(..0, patch);
    }
    apply(run, &edits, repoints)?;
    run.host.did("moved to its bind addresses");
    if run.host.task.is_check_mode() {
        return Ok(());
    }
    restarted.into_iter().rev().try_for_each(|name| {
        await_static_pod(run, name, |metadata| metadata["labels"][bind::REVISION_LABEL] == revision.as_str())
    })?;
    // A load balancer that does not know the new addresses would lose its last server with the last move.
    let shared =
        run.cluster.shared_endpoint.clone().filter(|_| moved.is_some() && run.cluster.endpoint_ready);
    let options = json!({"url": shared, "state": "reachable", "successes": 10, "timeout": BALANCER_SECONDS});
    if let Some(Err(error)) = shared.map(|_| run.call::<WaitApiserver>(options)) {
        let undone: Vec<_> = edits.iter().filter_map(FileEdit::reversed).collect();
        apply(run, &undone, repoints)?;
        Err(Fault::new(
            Reason::NoServer,
            format!("the move is undone, because the endpoint stopped answering: {error:#}"),
        )
        .with_hint("Add the new addresses to the load balancer's servers, and run again."))?;
    }
    Ok(())
}

fn apply(run: &mut Run<'_>, edits: &[FileEdit], repoints: bool) -> anyhow::Result<()> {
    let mark = path(layout::RESTART_MARK);
    if repoints {
        run.host.mark(&mark, RESTART_NOTICE)?;
    }
    edits.iter().try_for_each(|edit| edit.apply(run.host.task))?;
    if mark.exists() {
        restart(run)?;
        run.host.remove([mark])?;
    }
    Ok(())
}

/// Those that name this host's API server at an address where it will no longer be.
fn own_kubeconfigs(server: &Endpoint) -> Result<Vec<FileEdit>> {
    let names = layout::REPOINTABLE.into_iter().chain(["controller-manager.conf", "scheduler.conf"]);
    let mut edits = Vec::new();
    for file in files::existing(names.map(path))? {
        let config = KubeconfigFile::read(&file)?.config;
        let named = &config.server;
        if named.port == server.port
            && (named.host.is_loopback() || named.host.ip().is_some_and(system::is_local))
        {
            let show = |text: &str| text.lines().filter(|line| line.trim().starts_with("server:")).collect();
            edits.extend(FileEdit::between(
                &file,
                Some(config.source().to_owned()),
                config.with_server(server)?,
                show,
            ));
        }
    }
    Ok(edits)
}
