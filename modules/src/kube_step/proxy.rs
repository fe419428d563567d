//! The steps for a node's local proxy.

use std::path::Path;

use anyhow::Context;
use join_core::kubeadm::layout;
use join_core::kubeadm::local_proxy::{self, FOLDER, Kind, Proxy, StaticPod};
use join_core::{Endpoint, Fault, Reason, yaml};
use join_host::kubeconfig::KubeconfigFile;
use join_host::{files, node};
use serde_json::json;

use super::node::await_static_pod;
use super::run::Run;
use crate::support::{FileEdit, data_dir};
use crate::wait_apiserver::WaitApiserver;

pub fn install(
    run: &mut Run<'_>,
    proxy: &Proxy,
    servers: &[Endpoint],
    only_adds: bool,
) -> anyhow::Result<()> {
    let (kind, manifests) = (proxy.kind, data_dir(None).join(layout::MANIFESTS));
    let (path, manifest, pod, configuration) = match node::local_proxy(&manifests)? {
        Some((path, pod, old)) => {
            // A proxy that works must not be given a list that leads nowhere.
            if !(run.host.task.is_check_mode() && run.cluster.is_in_flux) {
                let options = json!({"url": servers, "require": "any", "state": "reachable", "timeout": run.probe_timeout()});
                run.call::<WaitApiserver>(options).context("the proxy keeps its list")?;
            }
            let kept = if only_adds { pod.kind.servers(&old) } else { Vec::new() };
            let configuration = pod.kind.with_servers(&old, &[servers, &kept].concat())?;
            let place = format!("/0/metadata/annotations/{}", pod.kind.checksum_key());
            let manifest =
                yaml::replace(&files::read(&path)?, &place, &local_proxy::checksum(&configuration))?;
            (path, manifest, pod, configuration)
        }
        None => {
            let (path, configuration) = (manifests.join(kind.manifest_file()), proxy.configuration(servers));
            if path.exists() {
                Err(Fault::new(
                    Reason::SettingDiffers,
                    format!("{} is some other pod's manifest", path.display()),
                )
                .with_hint("Rename that file, or set loadbalancer_apiserver_type to the other kind."))?;
            }
            let manifest = proxy.manifest(&image(run, proxy), &configuration);
            let pod =
                StaticPod::of(serde_json::from_str(&manifest)?).ok_or_else(|| anyhow::anyhow!("no proxy"))?;
            run.host.create_folders([Path::new(FOLDER), &manifests])?;
            (path, manifest, pod, configuration)
        }
    };
    // The manifest comes last, since its checksum restarts the pod.
    if let Some(edit) = FileEdit::plan(&pod.configuration, configuration.clone(), str::to_owned)? {
        edit.apply(run.host.task)?;
    }
    // The proxy does not run as root.
    if pod.configuration.starts_with(FOLDER) && !run.host.task.is_check_mode() {
        join_host::programs::run(&["chmod", "644", &pod.configuration.to_string_lossy()])?;
    }
    FileEdit::plan(&path, manifest, str::to_owned)?.map_or(Ok(()), |edit| edit.apply(run.host.task))?;
    if run.host.task.changes() > 0 && !run.node.action.is_new() {
        run.host.did("given a local proxy to every control plane");
    }
    if run.host.task.is_check_mode() {
        return Ok(());
    }
    let (key, checksum) = (pod.kind.checksum_key(), local_proxy::checksum(&configuration));
    let name = pod.pod["metadata"]["name"].as_str().unwrap_or_default();
    await_static_pod(run, name, |metadata| metadata["annotations"][&key] == checksum.as_str())?;
    let kubeconfig = data_dir(None).join(layout::KUBELET_KUBECONFIG);
    let options = json!({"url": proxy.url(), "kubeconfig": kubeconfig, "timeout": run.wait_timeout()});
    run.call::<WaitApiserver>(options).map(drop)
}

pub fn remove(run: &mut Run<'_>, makes_room: bool) -> anyhow::Result<()> {
    let Some((manifest, ..)) = node::local_proxy(&data_dir(None).join(layout::MANIFESTS))? else {
        return Ok(());
    };
    let server = KubeconfigFile::read(&data_dir(None).join(layout::KUBELET_KUBECONFIG))?.config.server;
    if server.host.is_loopback() && !makes_room && !run.host.task.is_check_mode() {
        Err(Fault::new(Reason::SettingDiffers, "the local proxy stays, because the kubelet still uses it")
            .with_hint("Run again once this host reaches the endpoint."))?;
    }
    run.host.remove([manifest, FOLDER.into()])?;
    run.host.did("taken off its local proxy");
    Ok(())
}

/// Kubespray's variables, or else what the other nodes run, or else the official image.
fn image(run: &Run<'_>, proxy: &Proxy) -> String {
    let (settings, kind) = (&run.host.settings, proxy.kind);
    let (repository, tag) = match kind {
        Kind::Haproxy => (&settings.haproxy_image_repo, &settings.haproxy_image_tag),
        Kind::Nginx => (&settings.nginx_image_repo, &settings.nginx_image_tag),
    };
    if let (None, None, Some(image)) = (repository, tag, &proxy.image) {
        return image.clone();
    }
    let official =
        format!("{}/library/{}", settings.docker_image_repo.as_deref().unwrap_or("docker.io"), kind.name());
    format!("{}:{}", repository.as_ref().unwrap_or(&official), tag.as_deref().unwrap_or(kind.usual_tag()))
}
