//! Restores a snapshot with etcd's own program, and sets old data aside.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use join_core::kubeadm::layout;
use join_core::values::hex;
use join_core::{Fault, Reason, Result};

use crate::{files, programs, system};

/// etcdutl came with 3.5, and 3.6 took the restore out of etcdctl. Older images hold only the latter.
const PROGRAMS: [&str; 2] = ["etcdutl", "etcdctl"];
const CONTAINER: &str = "kubejoin-restore";

/// The words that run the program.
pub struct Restorer(Vec<String>);

/// The only member of the restored cluster.
pub struct Seat {
    pub name: String,
    pub peer_url: String,
}

impl Restorer {
    /// That in etcd's `image`, which fits its release, or else the host's own. It sees `folders`.
    pub fn find(image: &str, socket: Option<&str>, folders: &[&Path]) -> Result<Self> {
        let address =
            socket.map(|socket| format!("--address={}", socket.trim().trim_start_matches("unix://")));
        let ctr: Vec<_> =
            ["ctr".to_owned(), "--namespace=k8s.io".to_owned()].into_iter().chain(address).collect();
        // A run that lost its power leaves the container behind.
        let _ = programs::run(&[&ctr[..], &["containers", "delete", CONTAINER].map(String::from)].concat());
        let mounts = folders
            .iter()
            .map(|folder| format!("--mount=type=bind,src={0},dst={0},options=rbind:rw", folder.display()));
        let in_image: Vec<_> = (ctr.into_iter().chain(["run", "--rm", "--net-host"].map(String::from)))
            .chain(mounts)
            .chain([image, CONTAINER].map(String::from))
            .collect();
        let mut candidates = [in_image, Vec::new()]
            .into_iter()
            .flat_map(|lead| PROGRAMS.map(|name| Self([&lead[..], &[name.to_owned()]].concat())));
        let can_restore =
            |restorer: &Self| restorer.run(&["--help"]).is_ok_and(|help| help.contains("--bump-revision"));
        candidates.find(can_restore).ok_or_else(|| {
            Fault::new(Reason::UnsupportedHost, format!("neither the image {image}, through ctr, nor this host has an etcdutl that can raise the revision"))
                .with_hint("Put the etcdutl of your etcd's release, 3.5.10 or later, in bin_dir on this host.")
        })
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let words =
            self.0.iter().map(String::as_str).chain(["snapshot", "restore"]).chain(arguments.iter().copied());
        programs::run(&words.collect::<Vec<_>>())
    }

    /// Writes a new cluster beside the data, for [`activate`]. A member's own file has no checksum.
    pub fn stage(
        &self,
        file: &Path,
        has_checksum: bool,
        seat: &Seat,
        bump: u64,
        data_folder: &Path,
    ) -> Result<()> {
        discard_staged(data_folder)?;
        let draft = draft(data_folder);
        let flags = [
            format!("--data-dir={}", draft.display()),
            format!("--name={}", seat.name),
            format!("--initial-advertise-peer-urls={}", seat.peer_url),
            format!("--initial-cluster={}={}", seat.name, seat.peer_url),
            // The cluster's ID comes from it, and no old member may find its own there.
            format!("--initial-cluster-token=kubejoin-{}", hex(&system::random::<8>()?)),
            format!("--bump-revision={bump}"),
            "--mark-compacted".to_owned(),
            format!("--skip-hash-check={}", !has_checksum),
            file.display().to_string(),
        ];
        self.run(&flags.each_ref().map(String::as_str))?;
        stage(&draft, data_folder)
    }
}

/// Takes a folder with a restored `member`, on the same file system, for [`activate`].
pub fn stage(draft: &Path, data_folder: &Path) -> Result<()> {
    programs::run(&["sync".as_ref(), "--file-system".as_ref(), draft.as_os_str()])?;
    files::rename_if_present(draft, &staged(data_folder))
}

/// Where a restore is written before it is staged.
pub fn draft(data_folder: &Path) -> PathBuf {
    staged(data_folder).with_extension("draft")
}

fn staged(data_folder: &Path) -> PathBuf {
    data_folder.join("kubejoin-restored")
}

pub fn is_staged(data_folder: &Path) -> bool {
    staged(data_folder).join("member").exists()
}

pub fn has_data(data_folder: &Path) -> bool {
    data_folder.join("member").exists()
}

pub fn discard_staged(data_folder: &Path) -> Result<()> {
    [draft(data_folder), staged(data_folder), data_folder.join("member.discarded")]
        .iter()
        .try_for_each(|path| files::remove(path))
}

/// The folder itself may be a mount point, so it is `member` that is swapped.
pub fn activate(data_folder: &Path) -> Result<()> {
    if !has_data(data_folder) {
        files::rename_if_present(&staged(data_folder).join("member"), &data_folder.join("member"))?;
    }
    discard_staged(data_folder)
}

/// Deletes it in such a way that no half of it is ever taken for a member's data.
pub fn discard(data_folder: &Path) -> Result<()> {
    let discarded = data_folder.join("member.discarded");
    files::remove(&discarded)?;
    files::rename_if_present(&data_folder.join("member"), &discarded)?;
    files::remove(&discarded)
}

/// Out of its folder, which a join wants empty and a reset empties. Returns where it is, if there was any.
pub fn set_aside(data_folder: &Path) -> Result<Option<PathBuf>> {
    if !has_data(data_folder) {
        return Ok(None);
    }
    let member = data_folder.join("member");
    let place =
        Path::new(layout::STORE).join(format!("etcd-{}", system::timestamp()?.replace([':', '-'], "")));
    files::create_private_folder(&place)?;
    match fs::rename(&member, place.join("member")) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let draft = Path::new(layout::STORE).join("etcd.draft");
            files::remove(&draft)?;
            programs::run(&[
                "sh".as_ref(),
                "-c".as_ref(),
                "cp -a \"$0\" \"$1\" && sync --file-system \"$1\"".as_ref(),
                member.as_os_str(),
                draft.as_os_str(),
            ])?;
            files::rename_if_present(&draft, &place.join("member"))?;
            discard(data_folder)?;
        }
        renamed => renamed.map_err(|error| files::failed("move", &member, &error))?,
    }
    Ok(Some(place))
}
