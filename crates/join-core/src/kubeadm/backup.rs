//! What a backup holds, and how a blank host is given it. `docs/backup.md` describes the format.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::component::{Component, Manifest, extra_argument};
use super::inheritance::{ENCRYPTION_FLAG, Inheritance};
use super::local_proxy::Kind;
use super::{layout, names};
use crate::distro::{Distribution, KUBEADM};
use crate::endpoint::distinct;
use crate::pki::expiry::KNOWN;
use crate::{Endpoint, Fault, Reason, Result, yaml};

pub const FORMAT: u32 = 1;
/// The entries of the archive, in order. Files from the host come before the snapshot, under their paths.
pub const HEADER: &str = "kubejoin-backup.json";
pub const CLUSTER_CONFIGURATION: &str = "ClusterConfiguration.yaml";
pub const KUBELET_CONFIGURATION: &str = "KubeletConfiguration.yaml";
/// For k0s, k3s and RKE2, what all control planes agree on, in place of those two.
pub const SETTINGS: &str = "settings.json";
pub const FILES: &str = "files";
pub const SNAPSHOT: &str = "etcd.db";
pub const CHECKSUMS: &str = "SHA256SUMS";

/// kubeadm mounts the system's own CAs, which every host has.
const SYSTEM_FOLDERS: [&str; 3] = ["/etc/ssl/certs", "/etc/pki", "/etc/ca-certificates"];

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub created: String,
    pub kubernetes_version: String,
    /// `None` is kubeadm.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub distribution: Option<Distribution>,
}

impl Header {
    pub fn parse(text: &str) -> Result<Self> {
        let header: Value = serde_json::from_str(text).unwrap_or_default();
        if let Some(format) = header["format"].as_u64().filter(|format| *format > FORMAT.into()) {
            return Err(invalid(format!("the backup has format {format}, and this release reads {FORMAT}"))
                .with_hint("Restore it with the release of kubejoin that made it, or a later one."));
        }
        Self::deserialize(&header).map_err(|_| invalid(format!("the backup's {HEADER} is damaged")))
    }

    pub fn expect_of(&self, wanted: Distribution) -> Result<()> {
        match self.distribution.unwrap_or(Distribution::Kubeadm) {
            found if found == wanted => Ok(()),
            found => Err(invalid(format!(
                "the backup is of {}, not of {}",
                found.profile().name,
                wanted.profile().name
            ))),
        }
    }
}

pub fn invalid(msg: impl Into<String>) -> Fault {
    Fault::new(Reason::InvalidSnapshot, msg)
}

/// Ansible passes over this ending in an inventory folder, where it would try to parse any other.
pub fn file_name(created: &str) -> String {
    format!("kubejoin-{}.tar.bak", created.replace([':', '-'], ""))
}

/// The files and folders of a control plane that a blank host would lack.
pub fn sources(inherited: &Inheritance, manifests: &[String], patches: Option<&Path>) -> Vec<PathBuf> {
    let pods = manifests.iter().filter_map(|manifest| yaml::parse(manifest).ok());
    let mounted = pods.flat_map(|pod| {
        let volumes = yaml::items(&pod[0]["spec"]["volumes"]).iter();
        volumes
            .filter_map(|volume| yaml::text(&volume["hostPath"]["path"]).map(PathBuf::from))
            .collect::<Vec<_>>()
    });
    let is_settings = |path: &PathBuf| {
        path.starts_with("/etc")
            && !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
            && path != Path::new("/etc")
    };
    let own = [layout::PKI, layout::MANIFESTS].map(|name| Path::new(KUBEADM.data_dir).join(name));
    let named = inherited.files.iter().map(|file| file.path.clone()).chain(patches.map(Path::to_owned));
    distinct(own.into_iter().chain(mounted.filter(is_settings)).chain(named))
}

/// Whether a file is made anew for each host, and so is left out.
pub fn is_of_one_host(file: &Path) -> bool {
    let data_dir = Path::new(KUBEADM.data_dir);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let leaves = KNOWN.iter().filter(|known| known.signer.is_some()).map(|known| data_dir.join(known.file));
    let manifests = (Component::ALL.map(Component::manifest_file).into_iter())
        .chain(Kind::ALL.map(|kind| kind.manifest_file().to_string()))
        .map(|name| data_dir.join(layout::MANIFESTS).join(name));
    let mut all = (leaves.flat_map(|leaf| [leaf.with_extension("key"), leaf]))
        .chain(manifests)
        .chain([layout::ETCD_MANIFEST, layout::KUBELET_KUBECONFIG].map(|name| data_dir.join(name)));
    name.starts_with('.')
        || name.contains("kubejoin")
        || file.starts_with(data_dir.join("kubejoin"))
        || all.any(|own| own == file)
}

/// A blank host gets its manifests from the cluster's configuration, and with that flag missing could read no Secret.
pub fn encryption_warning(cluster: &Value, manifest: &str) -> Option<String> {
    let has_flag =
        Manifest::parse(manifest, Component::ApiServer.name()).ok()?.flag(ENCRYPTION_FLAG).is_some();
    (has_flag && extra_argument(cluster, Component::ApiServer, ENCRYPTION_FLAG).is_none()).then(|| {
        format!(
            "The API server has --{ENCRYPTION_FLAG}, and the ConfigMap kubeadm-config does not. Unless a kubeadm patch \
             sets it, add it there, or a blank host that gets this backup cannot read Secrets."
        )
    })
}

/// The configuration for `kubeadm init` on a blank host: `fresh`, which is that of a new cluster there, with the
/// backup's documents. Its endpoint is the host's `own` API server, since nothing else may be up.
pub fn init_configuration(fresh: &str, cluster: &str, kubelet: &str, own: &Endpoint) -> Result<String> {
    let fresh = yaml::parse(fresh)?;
    let of_kind =
        |kind| yaml::find_kind(&fresh, kind).map(|(_, document)| document.clone()).unwrap_or_default();
    let (mut node, intended) = (of_kind("InitConfiguration"), of_kind("ClusterConfiguration"));
    let mut cluster = yaml::parse(cluster)?[0].take();
    let old_endpoint =
        yaml::text(&cluster["controlPlaneEndpoint"]).and_then(|text| text.parse::<crate::Address>().ok());
    let names = (names::in_configuration(&cluster).into_iter())
        .chain(old_endpoint.map(|endpoint| endpoint.host.to_string()))
        .chain(names::in_configuration(&intended));
    cluster["apiServer"]["certSANs"] = json!(distinct(names));
    cluster["controlPlaneEndpoint"] = own.authority().into();
    let extend =
        |list: &mut Value, more: &[Value]| *list = yaml::items(list).iter().chain(more).cloned().collect();
    extend(
        &mut cluster["etcd"]["local"]["peerCertSANs"],
        yaml::items(&intended["etcd"]["local"]["peerCertSANs"]),
    );
    let data_check = format!("DirAvailable-{}", etcd_data_dir(&cluster).display()).replace('/', "-");
    extend(&mut node["nodeRegistration"]["ignorePreflightErrors"], &[data_check.into()]);
    Ok(format!("---\n{node:#}\n---\n{cluster:#}\n---\n{:#}\n", yaml::parse(kubelet)?[0]))
}

pub fn etcd_data_dir(cluster: &Value) -> PathBuf {
    yaml::text(&cluster["etcd"]["local"]["dataDir"]).unwrap_or(layout::ETCD_FOLDER).into()
}
