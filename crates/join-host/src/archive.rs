//! A backup as a tar file, which is written and read as a stream.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use join_core::Result;
use join_core::kubeadm::backup::{self, CHECKSUMS, HEADER, Header, invalid};
use tar::{Archive, Builder, EntryType};

use crate::snapshot::{self, Summing};
use crate::{files, kept, system};

pub struct Writer {
    path: PathBuf,
    builder: Builder<BufWriter<File>>,
    checksums: String,
}

impl Writer {
    pub fn create(path: &Path) -> Result<Self> {
        let file = files::create_private(path)?;
        Ok(Self {
            path: path.to_owned(),
            builder: Builder::new(BufWriter::new(file)),
            checksums: String::new(),
        })
    }

    pub fn add_text(&mut self, name: &str, text: &str) -> Result<()> {
        let path = self.path.clone();
        self.add_stream(name, |entry| {
            entry.write_all(text.as_bytes()).map_err(|error| files::failed("write", &path, &error))
        })
    }

    pub fn add_stream(&mut self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(system::now().unsigned_abs());
        let failed = |error| files::failed("write", &self.path, &error);
        let mut entry = Summing::new(self.builder.append_writer(&mut header, name).map_err(failed)?);
        write(&mut entry)?;
        self.checksums += &format!("{}  {name}\n", entry.sum());
        entry.inner.finish().map_err(failed)
    }

    /// A file of this host, or a folder without what is in it, that is to be restored at `place`.
    pub fn add_file(&mut self, file: &Path, place: &Path) -> Result<()> {
        let name = Path::new(backup::FILES).join(place.strip_prefix("/").unwrap_or(place));
        let mut add = || -> io::Result<()> {
            if file.is_file() {
                self.checksums += &format!("{}  {}\n", snapshot::sum(File::open(file)?)?, name.display());
            }
            self.builder.append_path_with_name(file, &name)
        };
        add().map_err(|error| files::failed("back up", file, &error))
    }

    /// Returns the archive's length and its SHA-256.
    pub fn finish(mut self) -> Result<(u64, String)> {
        self.add_text(CHECKSUMS, &self.checksums.clone())?;
        let finish = || -> io::Result<_> {
            self.builder.into_inner()?.flush()?;
            Ok((fs::metadata(&self.path)?.len(), snapshot::sum(File::open(&self.path)?)?))
        };
        finish().map_err(|error| files::failed("write", &self.path, &error))
    }
}

pub fn is_backup(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    File::open(path).and_then(|file| file.read_exact_at(&mut start, 0)).is_ok() && start == HEADER.as_bytes()
}

/// Unpacks a backup into an empty folder, and holds every file against its checksum.
pub fn unpack(path: &Path, folder: &Path) -> Result<Header> {
    let mut archive = Archive::new(File::open(path).map_err(|error| files::failed("read", path, &error))?);
    archive.set_preserve_ownerships(true);
    let damaged = |error: io::Error| match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => files::failed("write", folder, &error),
        // The error may quote what is in the place of a name.
        _ => invalid("the backup is damaged or cut short"),
    };
    let mut header = None;
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        if !matches!(
            entry.header().entry_type(),
            EntryType::Regular | EntryType::Directory | EntryType::GNUSparse
        ) {
            return Err(invalid("the backup holds a link or a device, which kubejoin never writes"));
        }
        entry.unpack_in(folder).map_err(damaged)?;
        // A later format may differ in anything after this.
        header = header.map_or_else(
            || files::parse(&folder.join(HEADER), Header::parse).map(Some),
            |found| Ok(Some(found)),
        )?;
    }
    let mut stated = String::new();
    File::open(folder.join(CHECKSUMS))
        .and_then(|mut file| file.read_to_string(&mut stated))
        .map_err(damaged)?;
    let mut found = Vec::new();
    for file in kept::files_in(folder)?.into_iter().filter(|file| *file != folder.join(CHECKSUMS)) {
        let name = file.strip_prefix(folder).unwrap_or(&file).display().to_string();
        let line = format!("{}  {name}", File::open(&file).and_then(snapshot::sum).map_err(damaged)?);
        if !stated.lines().any(|stated| stated == line) {
            return Err(invalid(format!("the backup is damaged: the checksum of {name:?} does not match")));
        }
        found.push(line);
    }
    header
        .filter(|_| found.len() == stated.lines().count())
        .ok_or_else(|| invalid("the backup lacks some of its files"))
}
