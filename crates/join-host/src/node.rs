//! What a host's files say about its place in a cluster.

use std::path::{Path, PathBuf};

use join_core::distro::{Family, KUBEADM, PROFILES, Profile, supervised};
use join_core::kubeadm::component::Manifest;
use join_core::kubeadm::layout;
use join_core::kubeadm::local_proxy::{Kind, StaticPod};
use join_core::kubeadm::names::ServingCertificate;
use join_core::kubeconfig::Kubeconfig;
use join_core::membership::{Evidence, HostEtcd, Operation};
use join_core::pki::{self, CaBundle};
use join_core::{Endpoint, Fault, Result, yaml};

use crate::installation::Installation;
use crate::kubeconfig::KubeconfigFile;
use crate::{files, snapshot, static_pods};

pub struct NodeFiles {
    pub evidence: Evidence,
    pub is_control_plane: bool,
    pub kubelet: Option<KubeconfigFile>,
    /// On a control plane that its distribution's own program runs, the administrator's kubeconfig.
    pub admin: Option<KubeconfigFile>,
    /// Where the node's own balancer listens or leads.
    pub balanced: Vec<Endpoint>,
    pub host_etcd: Option<HostEtcd>,
    pub unfinished: Option<Operation>,
    pub restart_pending: bool,
    pub kubeconfigs: Vec<PathBuf>,
}

impl NodeFiles {
    pub fn read(node: &Installation, kubelet_kubeconfig: &Path) -> Result<Self> {
        let (profile, data_dir) = (node.profile, node.data_dir.as_path());
        let is_kubeadm = profile.family == Family::Kubeadm;
        let in_data_dir = |names: &[&str]| files::existing(names.iter().map(|name| data_dir.join(name)));
        // kubeadm's folder is fixed, so any other is a copy, about which this host's own paths say nothing.
        let is_this_host = !is_kubeadm || data_dir == Path::new(profile.data_dir);
        let own_kubeconfig = files::existing([kubelet_kubeconfig.to_owned()])?;
        let is_provided = |path: &PathBuf| is_kubeadm && is_provided_ca(path, data_dir);
        let mut control_plane_traces = in_data_dir(profile.layout.control_plane_traces)?;
        control_plane_traces.retain(|path| !is_provided(path));
        let is_control_plane = !control_plane_traces.is_empty();
        // A server with `disable-agent` is given a kubelet's credential, and never has a Node.
        let lacks_node =
            profile.family == Family::Supervised && is_control_plane && !node.service.runs_kubelet();
        let kubelet = own_kubeconfig
            .first()
            .filter(|_| !lacks_node)
            .map(|path| KubeconfigFile::read(path))
            .transpose()?;
        let admin = in_data_dir(&[profile.layout.admin_kubeconfig])?.pop().filter(|_| !is_kubeadm);
        let admin = admin.map(|path| KubeconfigFile::read(&path)).transpose()?;
        let ca = kubelet.as_ref().or(admin.as_ref()).map(KubeconfigFile::ca).transpose()?.flatten();
        let mark = if is_kubeadm { layout::KUBEADM_UNFINISHED_MARK } else { layout::UNFINISHED_MARK };
        let mark = files::read_if_present(&data_dir.join(mark))?;
        let mut traces =
            [own_kubeconfig.clone(), in_data_dir(profile.layout.node_traces)?, control_plane_traces].concat();
        // A kubelet that something else set up may keep nothing but the CA in kubeadm's folder.
        if !(is_this_host && files::exists(Path::new(layout::KUBELET_PODS))?) {
            traces.retain(|path| !is_provided(path));
        }
        let mut trace = traces.into_iter().next();
        let host_etcd = if is_kubeadm { host_etcd(data_dir, is_this_host)? } else { None };
        if trace.is_none() && is_this_host {
            // The data of an etcd that runs as a service is no work of kubeadm's.
            let is_services = |path: &PathBuf| {
                matches!(host_etcd, Some(HostEtcd::Service | HostEtcd::ServiceOnPki))
                    && path == Path::new(layout::ETCD_DATA)
            };
            trace =
                traces_on_host(profile)?.into_iter().find(|path| !is_provided(path) && !is_services(path));
            if let Some(elsewhere) = trace.as_ref().filter(|_| !is_kubeadm) {
                let msg =
                    format!("{} is blank, but {} shows a node", data_dir.display(), elsewhere.display());
                return Err(Fault::invalid_argument(msg));
            }
        }
        let mut foreign_trace = None;
        let may_be_foreign = is_this_host && kubelet.is_none() && admin.is_none();
        for other in
            PROFILES.into_iter().filter(|other| may_be_foreign && other.distribution != profile.distribution)
        {
            foreign_trace = foreign_trace.or(traces_on_host(other)?.pop().map(|path| (other.name, path)));
        }
        Ok(Self {
            is_control_plane,
            evidence: Evidence {
                trace,
                foreign_trace,
                ca: ca.or_else(|| own_ca(profile, data_dir)).or_else(|| leftover_ca(data_dir)),
                has_kubeconfig: kubelet.is_some() || admin.is_some(),
                awaits_certificate: kubelet.as_ref().is_some_and(KubeconfigFile::awaits_certificate),
            },
            host_etcd,
            kubelet,
            admin,
            balanced: profile.balancer_files.iter().flat_map(|name| balanced(&data_dir.join(name))).collect(),
            unfinished: mark
                .map(|mark| if mark.trim() == "init" { Operation::Init } else { Operation::Join }),
            restart_pending: files::exists(&data_dir.join(layout::RESTART_MARK))?,
            kubeconfigs: match profile.family {
                Family::Kubeadm => in_data_dir(&layout::REPOINTABLE)?,
                Family::K0s if !is_control_plane => own_kubeconfig,
                // These are written anew at every start, and name this host itself.
                _ => Vec::new(),
            },
        })
    }
}

/// kubeadm adopts a CA that it finds. It is the operator's as long as kubeadm has issued nothing with it.
fn is_provided_ca(path: &Path, data_dir: &Path) -> bool {
    [layout::CA_CERTIFICATE, layout::CA_KEY].iter().any(|name| path == data_dir.join(name))
        && own_ca(&KUBEADM, data_dir).is_some()
        && matches!(files::exists(&data_dir.join(layout::API_SERVER_CERTIFICATE)), Ok(false))
}

fn host_etcd(data_dir: &Path, is_this_host: bool) -> Result<Option<HostEtcd>> {
    if files::exists(&data_dir.join(layout::ETCD_MANIFEST))?
        || static_pods::is_stopped(data_dir, static_pods::ETCD)
    {
        return Ok(Some(HostEtcd::StaticPod));
    }
    if !is_this_host {
        return Ok(None);
    }
    let mut settings = files::existing(layout::ETCD_UNITS.map(PathBuf::from))?;
    if settings.is_empty() {
        let is_in_use = snapshot::is_in_use(Path::new(layout::ETCD_DATABASE));
        return Ok((files::exists(Path::new(layout::ETCD_DATA))? && !is_in_use).then_some(HostEtcd::Leftover));
    }
    for place in layout::ETCD_SETTINGS.map(PathBuf::from) {
        settings.extend(if place.is_dir() { files::list(&place)? } else { vec![place] });
    }
    let pki = data_dir.join(layout::PKI).display().to_string();
    let uses_pki = settings.iter().any(|path| files::read(path).is_ok_and(|text| text.contains(&pki)));
    Ok(Some(if uses_pki { HostEtcd::ServiceOnPki } else { HostEtcd::Service }))
}

/// What a distribution has left on this host, at its usual paths or in the folder that its service names.
fn traces_on_host(profile: &'static Profile) -> Result<Vec<PathBuf>> {
    let mut traces = files::existing(profile.traces.iter().map(PathBuf::from))?;
    traces.extend(Installation::of(profile, None)?.traces()?);
    Ok(traces)
}

/// These are only further servers to ask, so a file that cannot be read gives none.
fn balanced(path: &Path) -> Vec<Endpoint> {
    let text = files::read(path).unwrap_or_default();
    match Kubeconfig::parse(&text) {
        Ok(kubeconfig) => vec![kubeconfig.server],
        Err(_) => supervised::remembered_servers(&serde_json::from_str(&text).unwrap_or_default()),
    }
}

/// The CA that a node keeps in a file of its own.
pub fn own_ca(profile: &Profile, data_dir: &Path) -> Option<CaBundle> {
    profile
        .layout
        .ca_certificates
        .iter()
        .find_map(|name| files::parse(&data_dir.join(name), CaBundle::from_pem).ok())
}

/// The CA of a join that got no further than writing it down.
fn leftover_ca(data_dir: &Path) -> Option<CaBundle> {
    let from_kubeconfig =
        |name| KubeconfigFile::read(&data_dir.join(name)).and_then(|file| file.required_ca()).ok();
    [layout::BOOTSTRAP_KUBECONFIG, layout::ADMIN_KUBECONFIG].into_iter().find_map(from_kubeconfig)
}

/// A local proxy's manifest, its pod, and its configuration.
pub fn local_proxy(manifests: &Path) -> Result<Option<(PathBuf, StaticPod, String)>> {
    for path in files::existing(Kind::ALL.map(|kind| manifests.join(kind.manifest_file())))? {
        if let Some(pod) = StaticPod::of(files::parse(&path, yaml::parse)?[0].take()) {
            let configuration = files::read(&pod.configuration)?;
            return Ok(Some((path, pod, configuration)));
        }
    }
    Ok(None)
}

/// The certificate that this host's API server presents, and its file.
pub fn serving_certificate(data_dir: &Path) -> Option<(PathBuf, ServingCertificate)> {
    let manifest = files::parse(&data_dir.join(layout::API_SERVER_MANIFEST), |source| {
        Manifest::parse(source, "kube-apiserver")
    });
    let file = PathBuf::from(manifest.ok()?.flag("tls-cert-file")?.value);
    let names = files::parse(&file, |pem| pki::summarise(&pki::certificates(pem)?[0])).ok()?.names;
    let can_reissue = file.ends_with("apiserver.crt") && file.with_file_name("ca.key").exists();
    Some((file, ServingCertificate { names, can_reissue }))
}
