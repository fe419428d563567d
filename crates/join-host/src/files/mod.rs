//! Bounded reads, and safe writes.

mod moving;
mod writing;

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use join_core::pki::CaBundle;
use join_core::{Fault, FilePath, Reason, Result, Secret};

pub use self::moving::{create_private, create_private_folder, remove, rename_if_present, replace_with};
pub use self::writing::{Care, exchange};

const MAX_BYTES: u64 = 4 << 20;

pub fn read(path: &Path) -> Result<String> {
    read_if_present(path)?.ok_or_else(|| Fault::invalid_argument("no such file").about(path.display()))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    let Some(metadata) = metadata(path)? else { return Ok(None) };
    // Opening a pipe would block, and a device may never end.
    if !metadata.is_file() {
        return Err(Fault::invalid_argument("not a regular file").about(path.display()));
    }
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| failed("read", path, &error))? as u64 > MAX_BYTES {
        return Err(too_large(path));
    }
    String::from_utf8(bytes).map(Some).map_err(|_| {
        Fault::invalid_argument("not UTF-8 text").with_hint("Save it as UTF-8.").about(path.display())
    })
}

/// Reads a file and parses it, naming the file in any fault.
pub fn parse<T>(path: &Path, parser: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    parser(&read(path)?).map_err(|fault| fault.about(path.display()))
}

/// "Cannot tell", as without permission, is an error and never "no".
pub fn exists(path: &Path) -> Result<bool> {
    Ok(metadata(path)?.is_some())
}

/// Those of `paths` that exist.
pub fn existing(paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<PathBuf>> {
    paths
        .into_iter()
        .filter_map(|path| exists(&path).map(|exists| exists.then_some(path)).transpose())
        .collect()
}

/// What is in a folder, by name. A missing folder is empty.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    if !exists(folder)? {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let sorted: BTreeSet<PathBuf> = paths.map_err(|error| failed("read", folder, &error))?;
    Ok(sorted.into_iter().collect())
}

/// The option `ca_cert`, which is PEM text or the path of a file.
pub fn ca_bundle(option: Option<&Secret>) -> Result<Option<CaBundle>> {
    let load = |given: &Secret| match given.expose() {
        pem if pem.contains("-----BEGIN") => CaBundle::from_pem(pem),
        path => parse(&path.trim().parse::<FilePath>()?, CaBundle::from_pem),
    };
    option.map(load).transpose().map_err(|fault| fault.about("option `ca_cert`"))
}

/// Whether `path`, which need not exist, is `folder` or lies below it.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let Ok(folder) = folder.canonicalize() else { return false };
    path.ancestors()
        .find_map(|ancestor| ancestor.canonicalize().ok())
        .is_some_and(|real| real.starts_with(folder))
}

fn metadata(path: &Path) -> Result<Option<Metadata>> {
    match fs::metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) if matches!(error.kind(), ErrorKind::NotADirectory) => {
            Err(Fault::invalid_argument("a part of the path is a file, not a folder").about(path.display()))
        }
        // A name this long is content that was passed as a path, and may be a secret.
        Err(error) if error.kind() == ErrorKind::InvalidFilename => {
            Err(Fault::invalid_argument("a path is too long"))
        }
        Err(error) => Err(failed("read", path, &error)),
    }
}

pub(crate) fn failed(verb: &str, path: &Path, error: &io::Error) -> Fault {
    Fault::new(Reason::HostError, format!("cannot {verb} {}: {error}", path.display()))
}

fn too_large(path: &Path) -> Fault {
    Fault::new(Reason::TooLarge, format!("larger than {} MiB", MAX_BYTES >> 20)).about(path.display())
}
