//! What the program needs besides its modules.

pub mod cli;
pub mod process;

use std::path::{Path, PathBuf};

use ansible_module::{Diff, Task};
use join_core::distro::KUBEADM;
use join_core::kubeadm::layout;
use join_core::{Address, Endpoint, Fault, FilePath, Result};
use join_host::files::{self, Care};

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
    old: Option<String>,
    new: String,
    diff: Diff,
    care: Care,
}

impl FileEdit {
    /// `None` if the file holds `new` already. `show` leaves out what is secret.
    pub fn plan(path: &Path, new: String, show: impl Fn(&str) -> String) -> Result<Option<Self>> {
        Ok(Self::between(path, files::read_if_present(path)?, new, show))
    }

    /// For content that was derived from `old`, and so holds only while the file does.
    pub fn between(
        path: &Path,
        old: Option<String>,
        new: String,
        show: impl Fn(&str) -> String,
    ) -> Option<Self> {
        (old.as_ref() != Some(&new)).then(|| {
            let diff = Diff::new(path.display(), &old.as_deref().map(&show).unwrap_or_default(), &show(&new));
            Self { path: path.to_owned(), old, new, diff, care: Care::default() }
        })
    }

    /// What undoes it once it is applied. `None` for a new file.
    pub fn reversed(&self) -> Option<Self> {
        Self::between(&self.path, Some(self.new.clone()), self.old.clone()?, |_| String::new())
    }

    pub fn with_care(self, care: Care) -> Self {
        Self { care, ..self }
    }

    pub fn apply(&self, task: &mut Task) -> Result<()> {
        let write = || files::exchange(&self.path, self.old.as_deref(), &self.new, self.care);
        task.change(self.diff.clone(), write).map(drop)
    }
}

/// The diff of a file or object in which only the server changes.
pub fn server_diff(subject: impl ToString, before: impl ToString, after: impl ToString) -> Diff {
    Diff::new(subject, &format!("server: {}", before.to_string()), &format!("server: {}", after.to_string()))
}
