//! etcd's database as a file: a snapshot, or a member's own. None is ever held in memory.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use join_core::Result;
use join_core::etcd::Database;
use join_core::kubeadm::backup::invalid;
use join_core::kubeadm::component::Manifest;
use join_core::kubeadm::layout;
use join_core::pki::CaBundle;
use join_core::values::hex;
use memchr::memmem;
use ring::digest::{Context, SHA256, SHA256_OUTPUT_LEN};

use crate::{files, static_pods};

const CHUNK: usize = 1 << 20;
const SECTOR: u64 = 512;
/// How the API server stores a ConfigMap that it does not encrypt.
const PLAIN_CONFIG_MAP: &[u8] = b"\x0a\x02v1\x12\x09ConfigMap";
const ANY_NAMESPACE: &[u8] = b"/namespaces/kube-system";

/// Passes bytes on, and sums them up.
pub struct Summing<W> {
    pub inner: W,
    pub length: u64,
    context: Context,
}

impl<W: Write> Summing<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, length: 0, context: Context::new(&SHA256) }
    }

    pub fn sum(&self) -> String {
        hex(self.context.clone().finish().as_ref())
    }
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.context.update(&bytes[..written]);
        self.length += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

pub fn sum(mut content: impl Read) -> io::Result<String> {
    let mut summing = Summing::new(io::sink());
    io::copy(&mut content, &mut summing)?;
    Ok(summing.sum())
}

/// The folder of kubeadm's etcd on this host.
pub fn data_folder(data_dir: &Path) -> PathBuf {
    let manifest = static_pods::source(data_dir, static_pods::ETCD).ok().flatten();
    let named = manifest.and_then(|source| {
        Some(Manifest::parse(&source, static_pods::ETCD).ok()?.flag("data-dir")?.value.into())
    });
    named.unwrap_or(layout::ETCD_FOLDER.into())
}

pub fn own_file(data_folder: &Path) -> PathBuf {
    data_folder.join("member/snap/db")
}

/// A running etcd holds a lock on its database, whatever started it.
pub fn is_in_use(database: &Path) -> bool {
    File::open(database).is_ok_and(|file| file.try_lock_shared().is_err())
}

pub fn database(path: &Path) -> Option<Database> {
    let file = File::open(path).ok()?;
    Database::read(&|offset, length| {
        let mut bytes = vec![0; length];
        file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    })
}

/// Copies a file to where it goes, in pieces.
pub fn copy(from: &Path, to: &mut dyn Write) -> Result<()> {
    File::open(from)
        .and_then(|mut file| io::copy(&mut file, to))
        .map(drop)
        .map_err(|error| files::failed("copy", from, &error))
}

/// Makes a snapshot of the file of a member that is stopped.
pub fn of_own_file(own: &Path, snapshot: &Path) -> Result<()> {
    files::replace_with(snapshot, |file| {
        let mut summing = Summing::new(file);
        copy(own, &mut summing)?;
        summing
            .inner
            .write_all(summing.context.finish().as_ref())
            .map_err(|error| files::failed("write", snapshot, &error))
    })
}

/// A snapshot ends in the SHA-256 of the rest.
pub fn verify(path: &Path) -> Result<Database> {
    let unreadable = |error| files::failed("read", path, &error);
    let file = File::open(path).map_err(unreadable)?;
    let length = file.metadata().map_err(unreadable)?.len();
    let database = database(path)
        .ok_or_else(|| invalid("it is neither a backup nor an etcd snapshot, or it is cut short"))?;
    if length % SECTOR != SHA256_OUTPUT_LEN as u64 {
        return Err(invalid(
            "the snapshot does not end in a checksum, so it is cut short or a copy of a member's own file",
        ));
    }
    let (body, mut stated) = (length - SHA256_OUTPUT_LEN as u64, [0; SHA256_OUTPUT_LEN]);
    file.read_exact_at(&mut stated, body).map_err(unreadable)?;
    match sum(file.take(body)).map_err(unreadable)? == hex(&stated) {
        true => Ok(database),
        // A cut of whole pages leaves a length that looks right.
        false => Err(invalid("the snapshot is damaged or cut short: its checksum does not match")),
    }
}

/// Every cluster publishes its CA in ConfigMaps. `false` if those are encrypted, so that nothing can be told.
pub fn expect_of_cluster(path: &Path, ca: &CaBundle) -> Result<bool> {
    let pem = ca.to_pem();
    // The last whole line of a certificate is part of its signature.
    let blocks = pem.split("-----END").filter_map(|block| block.lines().rfind(|line| line.len() == 64));
    let needles: Vec<&[u8]> =
        [PLAIN_CONFIG_MAP, ANY_NAMESPACE].into_iter().chain(blocks.map(str::as_bytes)).collect();
    let found = search(path, &needles).map_err(|error| files::failed("read", path, &error))?;
    match (found[2..].contains(&true), found[0], found[1]) {
        (true, ..) => Ok(true),
        (false, false, true) => Ok(false),
        (false, true, _) => {
            Err(invalid("the snapshot is of another cluster: it does not hold this one's CA"))
        }
        (false, false, false) => Err(invalid("the snapshot holds no Kubernetes cluster")),
    }
}

fn search(path: &Path, needles: &[&[u8]]) -> io::Result<Vec<bool>> {
    let overlap = needles.iter().map(|needle| needle.len()).max().unwrap_or_default();
    let (file, mut window, mut found) = (File::open(path)?, Vec::new(), vec![false; needles.len()]);
    while (&file).take(CHUNK as u64).read_to_end(&mut window)? > 0 {
        for (needle, is_found) in needles.iter().zip(&mut found) {
            *is_found = *is_found || memmem::find(&window, needle).is_some();
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(found)
}
