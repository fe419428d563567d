//! What kubeadm's shared configuration asks of every control plane. kubeadm checks none of it, so a host that
//! lacks it would find out only after it has become a member of etcd.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ring::digest::{SHA256, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::component::{Component, extra_argument, extra_arguments};
use super::{layout, names};
use crate::compact::Gather;
use crate::distro::KUBEADM;
use crate::values::hex;
use crate::{Fault, Reason, Result, yaml};

const KUBESPRAY_PKI: &str = "/etc/kubernetes/ssl";
const SETTINGS: [(&str, &str); 5] = [
    ("cluster_name", "/clusterName"),
    ("dns_domain", "/networking/dnsDomain"),
    ("kube_pods_subnet", "/networking/podSubnet"),
    ("kube_service_addresses", "/networking/serviceSubnet"),
    ("kube_image_repo", "/imageRepository"),
];
pub(super) const ENCRYPTION_FLAG: &str = "encryption-provider-config";
/// The ends of the names of flags whose file is read, not written.
const INPUT_FLAGS: [&str; 3] = ["-file", "config", "certificate-authority"];
const ETCD_ADDRESS_FLAGS: [&str; 5] = [
    "listen-client-urls",
    "listen-metrics-urls",
    "listen-peer-urls",
    "advertise-client-urls",
    "initial-advertise-peer-urls",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Inheritance {
    /// The paths that the components need on the host.
    pub files: Vec<NeededFile>,
    /// The specific addresses in etcd's `extraArgs`, which only one host can have.
    pub etcd_addresses: Vec<IpAddr>,
    /// The address that every API server would advertise.
    pub advertise_address: Option<IpAddr>,
    /// Whether etcd is external, so that control planes run none.
    pub external_etcd: bool,
    /// Whether the tag of etcd's image is set, so that an upgrade leaves it.
    pub pins_etcd: bool,
    /// The further names of a new API server's certificate.
    pub cert_sans: Vec<String>,
    /// The folder of the certificates.
    pub certificates_dir: Option<PathBuf>,
    /// The components' volumes in /etc/kubernetes.
    pub volumes: Vec<PathBuf>,
    /// The cluster's name, domain, networks and image repository, by their variables' names.
    pub settings: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NeededFile {
    /// Its path on the host.
    pub path: PathBuf,
    /// The flag or volume that names it.
    pub named_by: String,
    /// For the encryption configuration, which must be the same everywhere, the SHA-256 of what it says.
    pub digest: Option<String>,
}

impl Inheritance {
    /// `read` gives a file of a host that has the right ones.
    pub fn of(cluster: &Value, read: impl Fn(&Path) -> Option<String>) -> Self {
        let etcd = extra_arguments(&cluster["etcd"]["local"]).into_iter();
        let urls = etcd.filter(|(flag, _)| ETCD_ADDRESS_FLAGS.contains(flag)).map(|(_, urls)| urls);
        let urls: Vec<_> = urls.collect();
        let hosts = urls.iter().flat_map(|urls| urls.split(',')).filter_map(|url| {
            url::Url::parse(url.trim()).ok()?.host_str()?.trim_matches(['[', ']']).parse::<IpAddr>().ok()
        });
        Self {
            files: Component::ALL.into_iter().flat_map(|of| needed_files(of, cluster, &read)).collect(),
            advertise_address: extra_argument(cluster, Component::ApiServer, "advertise-address")
                .and_then(|address| address.parse().ok()),
            cert_sans: names::in_configuration(cluster),
            certificates_dir: yaml::text(&cluster["certificatesDir"]).map(PathBuf::from),
            volumes: (Component::ALL.iter())
                .flat_map(|of| yaml::items(&cluster[of.configuration_key()]["extraVolumes"]))
                .filter_map(|volume| yaml::text(&volume["hostPath"]).map(PathBuf::from))
                .filter(|path| {
                    path.starts_with(KUBEADM.data_dir) && !comes_from_kubeadm(path, Path::new(KUBESPRAY_PKI))
                })
                .collect(),
            settings: (SETTINGS.iter())
                .filter_map(|(variable, place)| {
                    Some((variable.to_string(), yaml::text(cluster.pointer(place)?)?.to_owned()))
                })
                .gather(),
            pins_etcd: yaml::text(&cluster["etcd"]["local"]["imageTag"]).is_some(),
            external_etcd: !cluster["etcd"]["external"].is_null(),
            etcd_addresses: hosts.filter(|ip| !ip.is_loopback() && !ip.is_unspecified()).collect(),
        }
    }

    pub fn is_kubesprays(&self) -> bool {
        self.certificates_dir.as_deref() == Some(Path::new(KUBESPRAY_PKI))
    }

    /// What a new control plane gets from another. Kubespray writes the same files on each, and anybody else may not.
    pub fn to_copy(&self) -> impl Iterator<Item = &Path> {
        let all = self.files.iter().map(|file| &file.path).chain(&self.volumes);
        all.map(PathBuf::as_path).filter(|path| self.is_kubesprays() && path.starts_with(KUBEADM.data_dir))
    }

    /// For a host that joins.
    pub fn check_etcd(&self, is_local: impl Fn(IpAddr) -> bool) -> Result<()> {
        self.etcd_addresses.iter().find(|ip| !is_local(**ip)).map_or(Ok(()), |ip| {
            let msg =
                format!("etcd would inherit the address {ip}, which is not this host's, from the cluster");
            Err(Fault::new(Reason::SharedBindAddress, msg).with_hint(
                "Take it out of etcd.local.extraArgs, in the ConfigMap kubeadm-config and in \
                 kubejoin_kubeadm_overrides. Use 0.0.0.0 there, or a patch for each host.",
            ))
        })
    }
}

impl NeededFile {
    /// `found` is where the host has it.
    pub fn check(&self, found: Option<&Path>, read: impl Fn(&Path) -> Option<String>) -> Result<()> {
        let (path, named_by) = (self.path.display(), &self.named_by);
        let problem = match &self.digest {
            _ if found.is_none() => format!("this host lacks {path}, which {named_by} names"),
            Some(wanted) if found.and_then(read).map(|text| meaning(&text)).as_ref() != Some(wanted) => {
                format!(
                    "{path} differs from the other control planes', so they could not read each other's Secrets"
                )
            }
            _ => return Ok(()),
        };
        Err(Fault::new(Reason::MissingFile, problem))
    }
}

fn needed_files(
    component: Component,
    cluster: &Value,
    read: &impl Fn(&Path) -> Option<String>,
) -> Vec<NeededFile> {
    let settings = &cluster[component.configuration_key()];
    let volumes = yaml::items(&settings["extraVolumes"]);
    let path_at = |volume: &Value, key| yaml::text(&volume[key]).map(PathBuf::from);
    let pki = path_at(cluster, "certificatesDir").unwrap_or(Path::new(KUBEADM.data_dir).join(layout::PKI));
    let mounts =
        volumes.iter().filter_map(|volume| path_at(volume, "mountPath").zip(path_at(volume, "hostPath")));
    let mounts: Vec<_> = mounts.chain([(pki.clone(), pki.clone())]).collect();
    let on_host = |inside: &Path| {
        let covering =
            mounts.iter().filter_map(|(mount, host)| Some((host, inside.strip_prefix(mount).ok()?)));
        let (host, rest) = covering.min_by_key(|(_, rest)| rest.iter().count())?;
        Some(host.iter().chain(rest).collect::<PathBuf>())
    };
    let inputs = extra_arguments(settings).into_iter().filter_map(|(flag, value)| {
        let is_input = flag != "log-file" && INPUT_FLAGS.iter().any(|end| flag.ends_with(end));
        let path = on_host(Path::new(&value)).filter(|path| is_input && !comes_from_kubeadm(path, &pki))?;
        let digest = (flag == ENCRYPTION_FLAG).then(|| read(&path)).flatten().map(|text| meaning(&text));
        Some(NeededFile { path, named_by: format!("--{flag} of {}", component.name()), digest })
    });
    // With no type, the runtime makes a folder, which is right for a log.
    let must_exist =
        |volume: &&Value| yaml::text(&volume["pathType"]).is_some_and(|kind| !kind.ends_with("OrCreate"));
    let typed = volumes.iter().filter(must_exist).filter_map(|volume| {
        let path = path_at(volume, "hostPath").filter(|path| !comes_from_kubeadm(path, &pki))?;
        Some(NeededFile { path, named_by: format!("extraVolumes of {}", component.name()), digest: None })
    });
    inputs.chain(typed).collect()
}

fn comes_from_kubeadm(path: &Path, pki: &Path) -> bool {
    const STEMS: [&str; 5] = [
        "apiserver",
        "apiserver-etcd-client",
        "apiserver-kubelet-client",
        "front-proxy-client",
        "etcd/healthcheck-client",
    ];
    let Ok(name) = path.strip_prefix(pki) else {
        return pki.starts_with(path)
            || path.parent() == Some(Path::new(KUBEADM.data_dir))
                && path.extension().is_some_and(|end| end == "conf");
    };
    name.as_os_str().is_empty()
        || name == Path::new("etcd")
        || layout::SHARED_PKI.iter().any(|shared| Path::new(layout::PKI).join(name) == Path::new(shared))
        || STEMS.iter().any(|stem| name.with_extension("") == Path::new(stem))
}

/// The same for files that differ only in comments, line ends or the order of keys.
fn meaning(text: &str) -> String {
    let canonical = yaml::parse(text).map_or_else(
        |_| text.to_owned(),
        |mut documents| {
            documents.sort_all_objects();
            documents.to_string()
        },
    );
    hex(digest(&SHA256, canonical.as_bytes()).as_ref())
}
