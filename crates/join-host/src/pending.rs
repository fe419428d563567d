//! The files that show what a run has begun on this host.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use join_core::compact::Gather;
use join_core::kubeadm::layout;
use join_core::pending::{Pending, Work};
use join_core::{Fault, Reason, Result};

use crate::{Deadline, files, poll};

const LOCK: &str = "/run/kubejoin.lock";

pub fn path(data_dir: &Path, work: Work) -> PathBuf {
    data_dir.join(layout::PENDING).join(work.file_name())
}

pub fn read(data_dir: &Path) -> Result<Pending> {
    let paths = files::list(&data_dir.join(layout::PENDING))?;
    let known =
        paths.iter().filter_map(|path| Some((Work::from_file_name(path.file_name()?.to_str()?)?, path)));
    let read = |(work, path): (Work, &PathBuf)| {
        Ok((work, files::read_if_present(path)?.unwrap_or_default().trim().to_owned()))
    };
    Ok(known.map(read).collect::<Result<Vec<_>>>()?.into_iter().gather())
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
