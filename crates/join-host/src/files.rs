//! Bounded reads, and writes that leave a file whole: the old one or the new one.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use join_core::pki::CaBundle;
use join_core::{Fault, FilePath, Reason, Result, Secret};
use rustix::fs::{XattrFlags, fsetxattr, getxattr};

const MAX_BYTES: u64 = 4 << 20;
/// The SELinux label and the access control list.
const KEPT_ATTRIBUTES: [&str; 2] = ["security.selinux", "system.posix_acl_access"];

pub fn read(path: &Path) -> Result<String> {
    read_if_present(path)?.ok_or_else(|| Fault::invalid_argument("no such file").about(path.display()))
}

pub fn read_if_present(path: &Path) -> Result<Option<String>> {
    let problem = |reason, what: &str| Err(Fault::new(reason, what).about(path.display()));
    match metadata(path)? {
        None => return Ok(None),
        // Opening a pipe would block, and a device may never end.
        Some(metadata) if !metadata.is_file() => {
            return problem(Reason::InvalidArgument, "not a regular file");
        }
        Some(metadata) if metadata.len() > MAX_BYTES => {
            return problem(Reason::TooLarge, "larger than 4 MiB");
        }
        Some(_) => {}
    }
    let mut text = String::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text)) {
        Ok(_) => Ok(Some(text)),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            problem(Reason::InvalidArgument, "not UTF-8 text")
        }
        Err(error) => Err(failed("read", path, &error)),
    }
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

/// Replaces a file, keeping its owner, mode, label and any symlink to it. A new file is private.
pub fn write(path: &Path, content: &str) -> Result<()> {
    let target = path.canonicalize().or_else(|_| std::path::absolute(path));
    target
        .and_then(|target| replace(&target, content, &target))
        .map_err(|error| failed("write", path, &error))
}

/// Writes `new` in place of `old`, unless someone else has changed the file since that was read.
/// Returns the backup's path.
pub fn exchange(path: &Path, old: &str, new: &str, backup: bool) -> Result<Option<PathBuf>> {
    if read(path)? != old {
        let fault = Fault::new(Reason::HostError, "it changed meanwhile").with_hint("Run the task again.");
        return Err(fault.about(path.display()));
    }
    let backup = backup.then(|| back_up(path, old)).transpose()?;
    write(path, new).map(|()| backup)
}

/// Copies a file's old content beside it, as private as the file itself.
pub fn back_up(path: &Path, content: &str) -> Result<PathBuf> {
    let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    let backup = PathBuf::from(format!("{}.{}.{seconds}~", path.display(), std::process::id()));
    let written = std::path::absolute(&backup).and_then(|target| replace(&target, content, path));
    written.map_err(|error| failed("back up", path, &error))?;
    Ok(backup)
}

/// Writes `target` with the ownership and permissions of `model`, if that exists.
fn replace(target: &Path, content: &str, model: &Path) -> io::Result<()> {
    let folder = target.parent().unwrap_or(target);
    fs::create_dir_all(folder)?;
    // The kubelet ignores names that start with a dot, so not even a crash leaves it a second manifest.
    let mut draft = tempfile::Builder::new().prefix(".kubejoin-").tempfile_in(folder)?;
    draft.write_all(content.as_bytes())?;
    if let Ok(old) = fs::metadata(model) {
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid()))?;
        draft.as_file().set_permissions(Permissions::from_mode(old.mode()))?;
        for name in KEPT_ATTRIBUTES {
            let mut value = [0; 4096];
            if let Ok(length) = getxattr(model, name, &mut value) {
                match fsetxattr(draft.as_file(), name, &value[..length], XattrFlags::empty()) {
                    // A file system that is mounted with one label shows it but does not store it.
                    Ok(()) | Err(rustix::io::Errno::NOTSUP) => {}
                    Err(error) => return Err(error.into()),
                }
            }
        }
    }
    draft.as_file().sync_all()?;
    draft.persist(target)?;
    File::open(folder)?.sync_all()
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

fn failed(verb: &str, path: &Path, error: &io::Error) -> Fault {
    Fault::new(Reason::HostError, format!("cannot {verb} {}: {error}", path.display()))
}
