//! Which distribution a host has, and where.

use std::path::{Path, PathBuf};

use join_core::distro::service::Service;
use join_core::distro::{Distribution, Family, KUBEADM, PROFILES, Profile};
use join_core::kubeadm::layout;
use join_core::pki::CaBundle;
use join_core::pki::expiry::Expiry;
use join_core::{Fault, Result};

use crate::etcd::{Etcd, LocalEtcd};
use crate::etcd_peers::Peers;
use crate::kubeconfig::KubeconfigFile;
use crate::{certificates, files, node, service};

pub struct Installation {
    pub profile: &'static Profile,
    pub data_dir: PathBuf,
    pub service: Service,
}

impl Installation {
    /// What is not given is detected. A blank host counts as kubeadm's.
    pub fn find(
        distribution: Option<Distribution>,
        data_dir: Option<&Path>,
        kubelet_kubeconfig: Option<&Path>,
    ) -> Result<Self> {
        let folder = data_dir.or_else(|| folder_of(kubelet_kubeconfig?));
        if let Some(profile) = distribution.map(Distribution::profile).or(folder.map(owner_of)) {
            let installed = Self::of(profile, folder)?;
            if folder.is_none() {
                installed.expect_certain()?;
            }
            return Ok(installed);
        }
        // What one distribution has left unreadable must not hide a node of the next.
        let mut unreadable = None;
        for profile in PROFILES {
            match Self::of(profile, None).and_then(|installed| Ok((installed.traces()?, installed))) {
                Ok((traces, installed)) if !traces.is_empty() => return Ok(installed),
                Ok(_) => {}
                Err(fault) if profile.family == Family::Kubeadm => return Err(fault),
                Err(fault) => unreadable = unreadable.or(Some(fault)),
            }
        }
        unreadable.map_or_else(|| Self::of(&KUBEADM, None), Err)
    }

    pub fn of(profile: &'static Profile, data_dir: Option<&Path>) -> Result<Self> {
        let service = service::read(profile, Path::new("/"), None)?;
        Ok(Self {
            profile,
            data_dir: data_dir.map_or_else(|| service.data_dir().into(), Path::to_owned),
            service,
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.data_dir.join(name)
    }

    /// A folder that was only guessed counts if it holds a credential, with which the cluster can be asked.
    fn expect_certain(&self) -> Result<()> {
        let Some(why) = self.service.doubt() else { return Ok(()) };
        let credentials = [self.path(self.profile.layout.kubelet_kubeconfig), self.admin_kubeconfig()];
        if self.data_dir.is_absolute() && !files::existing(credentials)?.is_empty() {
            return Ok(());
        }
        let unit = self.service.name.as_ref().map(|name| format!(" (the unit {name})")).unwrap_or_default();
        let msg = format!("cannot tell where {}{unit} keeps its data: {why}", self.profile.name);
        Err(Fault::invalid_argument(msg)
            .with_hint("Set `data_dir` to the node's folder. If the host runs no node, remove that service."))
    }

    /// The files in its folder that only a join leaves. It fails if the node may be in another folder.
    pub fn traces(&self) -> Result<Vec<PathBuf>> {
        self.expect_certain()?;
        let layout = self.profile.layout;
        files::existing(
            layout.node_traces.iter().chain(layout.control_plane_traces).map(|name| self.path(name)),
        )
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.path(self.profile.layout.admin_kubeconfig)
    }

    /// This and the next are for kubeadm and k0s, whose kubelets ask for their own certificates.
    pub fn bootstrap_kubeconfig(&self) -> PathBuf {
        self.path(if self.profile.family == Family::K0s {
            "kubelet-bootstrap.conf"
        } else {
            layout::BOOTSTRAP_KUBECONFIG
        })
    }

    pub fn kubelet_certificate(&self) -> PathBuf {
        if self.profile.family != Family::K0s {
            return layout::KUBELET_CERTIFICATE.into();
        }
        let named = self.service.flags(&["kubelet-root-dir"]).pop();
        let folder =
            named.as_deref().and_then(|flag| flag.split_once('=')).map_or("kubelet", |(_, folder)| folder);
        self.path(folder).join("pki/kubelet-client-current.pem")
    }

    pub fn kubelet_expiry(&self) -> Option<Expiry> {
        certificates::of_kubelet(
            &KubeconfigFile::read(&self.path(self.profile.layout.kubelet_kubeconfig)).ok()?,
        )
    }

    pub fn ca(&self) -> Result<CaBundle> {
        node::own_ca(self.profile, &self.data_dir).ok_or_else(|| {
            Fault::invalid_argument(format!("{} holds no readable CA", self.data_dir.display()))
                .with_hint("Run this as root on a control plane, with `data_dir` if that is unusual.")
        })
    }

    /// `None` on a host that runs no etcd of its distribution's.
    pub fn etcd(&self) -> Result<Option<Box<dyn LocalEtcd + '_>>> {
        Ok(match &self.profile.layout.embedded_etcd {
            None => Etcd::local(&self.data_dir)?.map(|etcd| Box::new(etcd) as _),
            Some(etcd) if files::exists(&self.path(etcd.data))? => Some(Box::new(Peers::new(self, etcd)?)),
            Some(_) => None,
        })
    }

    /// Where the etcd of k0s, k3s or RKE2 keeps its `member`.
    pub fn etcd_folder(&self) -> Option<PathBuf> {
        Some(self.path(self.profile.layout.embedded_etcd.as_ref()?.data).parent()?.to_owned())
    }

    pub fn uses_sqlite(&self) -> bool {
        self.profile.layout.embedded_etcd.as_ref().is_some_and(|etcd| self.path(etcd.sqlite_instead).exists())
    }
}

/// The data folder in which this is the kubelet's kubeconfig.
fn folder_of(kubeconfig: &Path) -> Option<&Path> {
    let usual = PROFILES.map(|profile| Path::new(profile.layout.kubelet_kubeconfig));
    let depth =
        usual.into_iter().find(|name| kubeconfig.ends_with(name)).map_or(1, |name| name.iter().count());
    kubeconfig.ancestors().nth(depth)
}

fn owner_of(folder: &Path) -> &'static Profile {
    let has_any =
        |names: &[&str]| names.iter().any(|name| !name.starts_with('/') && folder.join(name).exists());
    let fits = |profile: &&Profile| has_any(profile.layout.hallmarks);
    // k3s and RKE2 share a layout. Only a name or the file of the agent's balancer tells them apart.
    let is_named = |profile: &&Profile| {
        profile.family != Family::Kubeadm
            && (folder.ends_with(profile.name) || has_any(profile.balancer_files))
    };
    let fitting = PROFILES.into_iter().filter(fits).min_by_key(|profile| !is_named(profile));
    fitting.or_else(|| PROFILES.into_iter().find(is_named)).unwrap_or(&KUBEADM)
}
