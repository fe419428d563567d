//! The files that show what a run has begun on this host.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use join_core::compact::Gather;
use join_core::distro::{Family, Profile};
use join_core::kubeadm::layout;
use join_core::pending::{Pending, Work};
use join_core::{Fault, Reason, Result};

use crate::{Deadline, files, poll};

const LOCK: &str = "/run/kubejoin.lock";

/// The folder that the marks are under. `k0s reset` deletes the data folder.
pub fn root<'a>(profile: &Profile, data_dir: &'a Path) -> &'a Path {
    if profile.family == Family::Kubeadm { data_dir } else { Path::new("/var/lib") }
}

pub fn path(root: &Path, work: Work) -> PathBuf {
    root.join(layout::PENDING).join(work.file_name())
}

pub fn read(root: &Path) -> Result<Pending> {
    let paths = files::list(&root.join(layout::PENDING))?;
    let known =
        paths.iter().filter_map(|path| Some((Work::from_file_name(path.file_name()?.to_str()?)?, path)));
    let read = |(work, path): (Work, &PathBuf)| {
        Ok((work, files::read_if_present(path)?.unwrap_or_default().trim().to_owned()))
    };
    Ok(known.map(read).collect::<Result<Vec<_>>>()?.into_iter().gather())
}

pub fn is_locked() -> bool {
    File::open(LOCK).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// A step goes on when its playbook is killed, so that of the next run waits for it. The lock ends with the file.
pub fn lock(deadline: Deadline) -> Result<File> {
    let file = fs::File::create(LOCK).map_err(|error| files::failed("write", Path::new(LOCK), &error))?;
    poll::until(deadline, || file.try_lock()).map_err(|_| {
        Fault::new(Reason::Timeout, "a step of another run is still at work on this host")
            .with_hint("Run again once it has ended.")
    })?;
    Ok(file)
}
