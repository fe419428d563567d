//! The step that puts a backup together on a control plane, for the controller to copy.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ansible_module::Diff;
use join_core::endpoint::distinct;
use join_core::kubeadm::backup::{self, Header};
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::layout;
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::{Result, yaml};
use join_host::api::Api;
use join_host::archive::Writer;
use join_host::etcd::Etcd;
use join_host::{Deadline, files, kept, static_pods, system};
use serde_json::json;

use super::kubeadm::path;
use super::run::Run;
use crate::support::data_dir;

const SNAPSHOT_PATIENCE: Duration = Duration::from_secs(3600);
const KUBELET_CONFIG: &str = "/api/v1/namespaces/kube-system/configmaps/kubelet-config";

fn archive() -> PathBuf {
    Path::new(layout::STORE).join("backup.tar")
}

/// For what a distribution's own command writes.
pub fn scratch() -> PathBuf {
    Path::new(layout::STORE).join("backup")
}

pub fn create(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (api, etcd) = (run.admin()?, Etcd::of_cluster(data_dir(None))?);
    let member = etcd.current_member(api.deadline)?;
    let document = SharedConfig::KubeadmConfig
        .document(&api.get(&SharedConfig::KubeadmConfig.path())?.unwrap_or_default())?
        .to_owned();
    let kubelet = api.get(KUBELET_CONFIG)?.unwrap_or_default()["data"]["kubelet"]
        .as_str()
        .unwrap_or_default()
        .to_owned();
    let cluster = yaml::parse(&document)?[0].take();
    let manifests: Vec<_> =
        static_pods::ALL.iter().filter_map(|name| static_pods::source(data_dir(None), name).ok()?).collect();
    let api_server = files::read(&path(layout::API_SERVER_MANIFEST))?;
    backup::encryption_warning(&cluster, &api_server)
        .into_iter()
        .for_each(|warning| run.host.task.warn(warning));
    if !path(layout::CA_KEY).exists() {
        run.host.task.warn("The CA's key is not on this host, so the backup lacks it. It can be restored on a control plane, but not on a blank host.");
    }
    let sources = backup::sources(
        &Inheritance::of(&cluster, |_| None),
        &manifests,
        run.host.settings.kubeadm_patches_dir.as_deref(),
    );
    offer(run, &api, &|writer| {
        writer.add_text(backup::CLUSTER_CONFIGURATION, &document)?;
        writer.add_text(backup::KUBELET_CONFIGURATION, &kubelet)?;
        shared_files(&sources)?.iter().try_for_each(|file| writer.add_file(file, file))?;
        writer.add_stream(backup::SNAPSHOT, |entry| {
            etcd.snapshot(&member, entry, Deadline::after(SNAPSHOT_PATIENCE))
        })
    })
}

/// Writes the archive, in which `fill` puts what comes between the header and the checksums.
pub fn offer(run: &mut Run<'_>, api: &Api, fill: &dyn Fn(&mut Writer) -> Result<()>) -> anyhow::Result<()> {
    let version = api.get("/version")?.unwrap_or_default();
    let header = Header {
        format: backup::FORMAT,
        created: system::timestamp()?,
        kubernetes_version: version["gitVersion"].as_str().unwrap_or_default().to_owned(),
        distribution: (!run.is_kubeadm()).then_some(run.cluster.distribution),
    };
    let written =
        run.host.task.change(Diff::new("backups", "", &backup::file_name(&header.created)), || {
            files::create_private_folder(Path::new(layout::STORE))?;
            let mut writer = Writer::create(&archive())?;
            writer.add_text(backup::HEADER, &format!("{:#}\n", json!(header)))?;
            fill(&mut writer)?;
            writer.finish()
        })?;
    match written {
        Some((size, sha256)) => {
            run.host.output.offers = Some(
                json!({"path": archive(), "size": size, "sha256": sha256, "name": backup::file_name(&header.created)}),
            )
        }
        None => run.host.tell("a backup", "saved"),
    }
    Ok(())
}

/// A folder outside /etc holds logs or sockets, so it only has to exist.
fn shared_files(sources: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let pki = path(layout::PKI).canonicalize().unwrap_or(path(layout::PKI));
    let mut all = Vec::new();
    for source in sources.iter().filter(|source| source.is_file() || source.is_dir()) {
        all.extend(if source.starts_with("/etc") { kept::files_in(source)? } else { vec![source.clone()] });
    }
    // Kubespray's `pki` is a link, and a host that is rebuilt gets that link first.
    let through_link =
        |file: PathBuf| file.strip_prefix(&pki).map_or(file.clone(), |rest| path(layout::PKI).join(rest));
    Ok(distinct(all.into_iter().map(through_link).filter(|file| !backup::is_of_one_host(file))))
}

pub fn discard() -> anyhow::Result<()> {
    Ok([scratch(), archive()].iter().try_for_each(|path| files::remove(path))?)
}
