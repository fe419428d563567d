//! Writes that leave a file whole, the old one or the new one, and that undo nobody else's change.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use join_core::{Fault, Reason, Result};
use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};
use rustix::io::Errno;
use tempfile::NamedTempFile;

use super::{MAX_BYTES, failed, read_if_present, too_large};
use crate::Deadline;

/// The kubelet ignores names that start with a dot, so not even a crash leaves it a second manifest.
const DRAFT_PREFIX: &str = ".kubejoin-draft-";
const LABEL: &str = "security.selinux";
const ACCESS_LIST: &str = "system.posix_acl_access";
const EVERYBODY: u32 = 0o007;
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LOCK_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Default)]
pub struct Care {
    /// Whether to keep a copy of the old file beside it.
    pub backup: bool,
    /// Whether the write brings a secret into the file, which then stops being open to everybody.
    pub adds_secret: bool,
}

/// Writes `new` in place of `old`, which is `None` for a file that did not exist, unless someone else
/// has changed the file since that was read. The owner, the mode, the label, the access list and any
/// symlink survive, and a new file is private. Returns the backup's path.
pub fn exchange(path: &Path, old: Option<&str>, new: &str, care: Care) -> Result<Option<PathBuf>> {
    if new.len() as u64 > MAX_BYTES {
        return Err(too_large(path));
    }
    let cannot_write = |error| failed("write", path, &error);
    let target = resolve(path).map_err(cannot_write)?;
    let folder = Folder::lock(target.parent().unwrap_or(&target)).map_err(cannot_write)?;
    match read_if_present(&target)?.as_deref() {
        current if current == old => {}
        // Another run has just made the very same change.
        Some(current) if current == new => return Ok(None),
        _ => {
            let fault = Fault::new(Reason::HostError, "it changed meanwhile");
            return Err(fault.with_hint("Run the task again.").about(path.display()));
        }
    }
    let draft = folder.draft(new, &target, care.adds_secret).map_err(cannot_write)?;
    let backup = old.filter(|_| care.backup).map(|old| folder.back_up(old, &target)).transpose();
    let backup = backup.map_err(|error| failed("back up", path, &error))?;
    draft.persist(&target).map_err(|error| cannot_write(error.error))?;
    let flushed = folder.handle.sync_all();
    flushed.map_err(|error| failed("flush the new", path, &error).with_detail("changed", true))?;
    Ok(backup)
}

/// The file that `path` leads to, or the place of a new one.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match path.canonicalize() {
        Err(error) if error.kind() == ErrorKind::NotFound => match path.is_symlink() {
            true => Err(io::Error::other("it is a link to a file that does not exist")),
            false => std::path::absolute(path),
        },
        resolved => resolved,
    }
}

/// A folder in which no other run writes. A lock on the file would be lost with its replacement.
struct Folder<'a> {
    path: &'a Path,
    handle: File,
}

impl<'a> Folder<'a> {
    fn lock(path: &'a Path) -> io::Result<Self> {
        fs::create_dir_all(path)?;
        let (handle, patience) = (File::open(path)?, Deadline::after(LOCK_PATIENCE));
        while let Err(refusal) = handle.try_lock() {
            match refusal {
                TryLockError::Error(error) => return Err(error),
                _ if patience.has_passed() => {
                    return Err(io::Error::other("another process keeps its folder locked"));
                }
                _ => thread::sleep(LOCK_INTERVAL),
            }
        }
        let folder = Self { path, handle };
        folder.discard_drafts()?;
        Ok(folder)
    }

    /// A run that was killed leaves its draft, which may hold a secret.
    fn discard_drafts(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.path)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX) {
                // In a shared folder it may be another user's.
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(())
    }

    /// A file that is safely on disk, with the ownership and permissions of `model` if that exists.
    fn draft(&self, content: &str, model: &Path, adds_secret: bool) -> io::Result<NamedTempFile> {
        let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(self.path)?;
        if fs::exists(model)? {
            copy_permissions(model, draft.as_file(), adds_secret)?;
        }
        draft.as_file().write_all(content.as_bytes())?;
        draft.as_file().sync_all()?;
        Ok(draft)
    }

    fn back_up(&self, content: &str, original: &Path) -> io::Result<PathBuf> {
        let seconds = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let backup = PathBuf::from(format!("{}.{}.{seconds}~", original.display(), std::process::id()));
        self.draft(content, original, false)?.persist(&backup)?;
        Ok(backup)
    }
}

/// The mode comes last, so that the draft is never more open than its model.
fn copy_permissions(model: &Path, draft: &File, adds_secret: bool) -> io::Result<()> {
    let metadata = fs::metadata(model)?;
    fchown(draft, Some(metadata.uid()), Some(metadata.gid()))?;
    for name in [LABEL, ACCESS_LIST] {
        let mut value = [0; 4096];
        let copied = match getxattr(model, name, &mut value) {
            Ok(length) => fsetxattr(draft, name, &value[..length], XattrFlags::empty()),
            // The draft may have inherited a list from its folder.
            Err(Errno::NODATA) if name == ACCESS_LIST => fremovexattr(draft, name),
            Err(error) => Err(error),
        };
        // A file system that is mounted with one label shows it but does not store it.
        copied.or_else(
            |error| if matches!(error, Errno::NODATA | Errno::NOTSUP) { Ok(()) } else { Err(error) },
        )?;
    }
    let withheld = if adds_secret { EVERYBODY } else { 0 };
    draft.set_permissions(Permissions::from_mode(metadata.mode() & !withheld))
}
