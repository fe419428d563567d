//! What a host's files say about its place in a cluster.

use std::path::{Path, PathBuf};

use join_core::Result;
use join_core::distro::{PROFILES, Profile};
use join_core::kubeadm::layout;
use join_core::membership::Operation;
use join_core::pki::CaBundle;

use crate::files;
use crate::kubeconfig::KubeconfigFile;

pub struct NodeFiles {
    /// The first file found that only a join leaves.
    pub trace: Option<PathBuf>,
    /// The same for another distribution, with its name.
    pub foreign_trace: Option<(&'static str, PathBuf)>,
    pub is_control_plane: bool,
    pub kubelet: Option<KubeconfigFile>,
    pub ca: Option<CaBundle>,
    pub unfinished: Option<Operation>,
    pub restart_pending: bool,
    pub kubeconfigs: Vec<PathBuf>,
}

impl NodeFiles {
    /// The fixed system paths count only for a node in its usual folder.
    pub fn read(profile: &Profile, data_dir: &Path, kubelet_kubeconfig: &Path) -> Result<Self> {
        let in_data_dir = |names: &[&str]| existing(names.iter().map(|name| data_dir.join(name)));
        let system_traces = |owner: &Profile| {
            existing(
                owner.traces.iter().filter(|_| data_dir == Path::new(profile.data_dir)).map(PathBuf::from),
            )
        };
        let mut foreign_trace = None;
        for other in PROFILES.into_iter().filter(|other| other.distribution != profile.distribution) {
            foreign_trace = foreign_trace.or(system_traces(other)?.pop().map(|path| (other.name, path)));
        }
        let own_kubeconfig = existing([kubelet_kubeconfig.to_owned()])?;
        let control_plane_traces = in_data_dir(&layout::CONTROL_PLANE_TRACES)?;
        let kubelet = own_kubeconfig.first().map(|path| KubeconfigFile::read(path)).transpose()?;
        let ca = kubelet.as_ref().map(KubeconfigFile::ca).transpose()?.flatten();
        let mark = files::read_if_present(&data_dir.join(layout::UNFINISHED_MARK))?;
        Ok(Self {
            is_control_plane: !control_plane_traces.is_empty(),
            trace: [
                own_kubeconfig,
                in_data_dir(&layout::NODE_TRACES)?,
                control_plane_traces,
                system_traces(profile)?,
            ]
            .concat()
            .into_iter()
            .next(),
            foreign_trace,
            ca: ca.or_else(|| leftover_ca(data_dir)),
            kubelet,
            unfinished: mark
                .map(|mark| if mark.trim() == "init" { Operation::Init } else { Operation::Join }),
            restart_pending: files::exists(&data_dir.join(layout::RESTART_MARK))?,
            kubeconfigs: in_data_dir(&layout::REPOINTABLE)?,
        })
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
    let from_file = files::parse(&data_dir.join(layout::CA_CERTIFICATE), CaBundle::from_pem).ok();
    from_file.or_else(|| {
        [layout::BOOTSTRAP_KUBECONFIG, layout::ADMIN_KUBECONFIG].into_iter().find_map(from_kubeconfig)
    })
}

fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<PathBuf>> {
    paths
        .into_iter()
        .filter_map(|path| files::exists(&path).map(|exists| exists.then_some(path)).transpose())
        .collect()
}
