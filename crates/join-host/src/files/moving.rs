//! Files and folders that are not read as text: large ones, and those that only change their place.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use join_core::Result;

use super::failed;

pub fn create_private_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| failed("create", path, &error))
}

/// In place of any that exists.
pub fn create_private(path: &Path) -> Result<File> {
    remove(path)?;
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)
        .map_err(|error| failed("write", path, &error))
}

/// Writes a private file, which takes its place only if `write` succeeds.
pub fn replace_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let cannot_write = |error| failed("write", path, &error);
    let folder = std::path::absolute(path).map_err(cannot_write)?.with_file_name("");
    let mut draft = BufWriter::new(
        tempfile::Builder::new().prefix(".kubejoin-").tempfile_in(folder).map_err(cannot_write)?,
    );
    write(&mut draft)?;
    let draft = draft.into_inner().map_err(|error| cannot_write(error.into_error()))?;
    draft.as_file().sync_all().map_err(cannot_write)?;
    draft.persist(path).map(drop).map_err(|error| cannot_write(error.error))
}

/// A file, a link or a folder with all that is in it, if it exists.
pub fn remove(path: &Path) -> Result<()> {
    let removed = if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    unless_missing(removed).map_err(|error| failed("remove", path, &error))
}

/// It is on the disk when this returns, since the next step may be a mark that says so.
pub fn rename_if_present(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().unwrap_or(to);
    let rename = || {
        from.symlink_metadata()?;
        fs::create_dir_all(folder)?;
        fs::rename(from, to)?;
        File::open(folder)?.sync_all()
    };
    unless_missing(rename()).map_err(|error| failed("move", from, &error))
}

fn unless_missing(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
