//! `kubeadm reset` also deletes what the operator put in kubeadm's folders: a CA, kube-vip's manifest, an audit
//! policy. Copies wait under their full paths until the host is a complete member.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, chown};
use std::path::{Path, PathBuf};

use join_core::kubeadm::component::Component;
use join_core::kubeadm::layout;
use join_core::{Fault, Reason, Result};

use crate::files;

/// The kubelet passes over a name with a dot in front.
const DRAFT: &str = ".draft";

pub fn save(data_dir: &Path, paths: &[PathBuf]) -> Result<()> {
    let (kept, manifests) = (data_dir.join(layout::KEPT), data_dir.join(layout::MANIFESTS));
    let mut kubeadms = Component::ALL.map(|component| manifests.join(component.manifest_file())).to_vec();
    kubeadms.push(data_dir.join(layout::ETCD_MANIFEST));
    let is_at_risk = |file: &PathBuf| {
        (file.starts_with(&manifests) || file.starts_with(data_dir.join(layout::PKI)))
            && !kubeadms.contains(file)
    };
    DirBuilder::new().recursive(true).mode(0o700).create(&kept).map_err(|error| failed(&kept, &error))?;
    for path in paths {
        for file in files_in(path)?.into_iter().filter(is_at_risk) {
            copy(&file, &kept.join(file.strip_prefix("/").unwrap_or(&file)))?;
        }
    }
    Ok(())
}

/// The copies whose originals are gone, each with its place.
pub fn missing(data_dir: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let kept = data_dir.join(layout::KEPT);
    let with_place = |copy: PathBuf| Some((Path::new("/").join(copy.strip_prefix(&kept).ok()?), copy));
    let all = files_in(&kept)?.into_iter().filter(|copy| !copy.ends_with(DRAFT)).filter_map(with_place);
    Ok(all.filter(|(place, _)| !place.exists()).map(|(place, copy)| (copy, place)).collect())
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let draft = to.with_file_name(DRAFT);
    let copy = || {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        fs::copy(from, &draft)?;
        let original = fs::metadata(from)?;
        chown(&draft, Some(original.uid()), Some(original.gid()))?;
        fs::File::open(&draft)?.sync_all()?;
        fs::rename(&draft, to)
    };
    copy().map_err(|error| failed(to, &error))
}

pub fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    Ok(entries_in(path)?.into_iter().filter(|entry| entry.is_file()).collect())
}

/// The files below a path, and the folders that are empty.
pub fn entries_in(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() || (path.is_dir() && files::list(path)?.is_empty()) {
        return Ok(vec![path.to_owned()]);
    }
    // A link to a folder may lead in a circle.
    let entries = files::list(path)?.into_iter().filter(|entry| entry.is_file() || !entry.is_symlink());
    Ok(entries.map(|entry| entries_in(&entry)).collect::<Result<Vec<_>>>()?.concat())
}

fn failed(path: &Path, error: &io::Error) -> Fault {
    Fault::new(Reason::HostError, format!("cannot write {}: {error}", path.display()))
}
