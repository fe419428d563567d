//! What the program needs besides its modules.

pub mod cli;
pub mod process;

use std::path::{Path, PathBuf};

use ansible_module::{Diff, Task};
use join_core::distro::KUBEADM;
use join_core::kubeadm::layout;
use join_core::{Address, Endpoint, Fault, FilePath, Result};
use join_host::files;

pub fn endpoints(addresses: &[Address], default_port: u16) -> Vec<Endpoint> {
    addresses.iter().map(|address| address.or_port(default_port)).collect()
}

/// Refuses an address that can only be listened on. Dialled, it would lead to this host.
pub fn refuse_wildcards<'a>(option: &str, addresses: impl IntoIterator<Item = &'a Address>) -> Result<()> {
    addresses.into_iter().find(|address| address.host.is_wildcard()).map_or(Ok(()), |wildcard| {
        let problem = format!("option `{option}`: {} is a wildcard, not a destination", wildcard.host);
        Err(Fault::invalid_argument(problem))
    })
}

pub fn data_dir(given: Option<&FilePath>) -> &Path {
    given.map_or(Path::new(KUBEADM.data_dir), |given| given)
}

/// The given kubeconfig, or else the administrator's in the data folder.
pub fn admin_kubeconfig(given: Option<&FilePath>, data_dir: &Path) -> PathBuf {
    given.map_or_else(|| data_dir.join(layout::ADMIN_KUBECONFIG), |given| given.to_path_buf())
}

/// A planned write, with what a diff may show of it.
pub struct FileEdit {
    pub path: PathBuf,
    pub content: String,
    pub shown_before: String,
    pub shown_after: String,
}

impl FileEdit {
    /// `None` if the file holds `content` already. `show` leaves out what is secret.
    pub fn plan(path: &Path, content: String, show: impl Fn(&str) -> String) -> Result<Option<Self>> {
        let old = files::read_if_present(path)?;
        Ok((old.as_ref() != Some(&content)).then(|| Self {
            path: path.to_owned(),
            shown_before: old.as_deref().map(&show).unwrap_or_default(),
            shown_after: show(&content),
            content,
        }))
    }

    pub fn apply(&self, task: &mut Task) -> Result<()> {
        self.apply_after(task, || Ok(()))
    }

    /// `prepare` runs only if the write does.
    pub fn apply_after(&self, task: &mut Task, prepare: impl FnOnce() -> Result<()>) -> Result<()> {
        let diff = Diff::new(self.path.display(), &self.shown_before, &self.shown_after);
        task.change(diff, || prepare().and_then(|()| files::write(&self.path, &self.content))).map(drop)
    }
}

/// The diff of a file or object in which only the server changes.
pub fn server_diff(subject: impl ToString, before: impl ToString, after: impl ToString) -> Diff {
    Diff::new(subject, &format!("server: {}", before.to_string()), &format!("server: {}", after.to_string()))
}
