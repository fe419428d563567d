//! The steps that make a host ready, in the order of the fields.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Plan {
    /// What the host lacks, in short phrases. Empty when it is ready.
    pub needs: Vec<String>,
    /// The socket to give kubeadm. Null for a member, unless `cri_socket` was given.
    pub cri_socket: Option<String>,
    /// The packages to install.
    pub packages: Vec<String>,
    /// The commands that install them, each as a list of words.
    pub package_commands: Vec<Vec<String>>,
    /// The programs and archives to install. Plan again after these and the packages, since the later steps depend on them.
    pub downloads: Vec<Download>,
    /// Shell assignments for `package_commands` and `downloads`: the proxy, and the logins of mirrors.
    pub download_environment: String,
    /// Whether swap is to be commented out of `/etc/fstab`.
    pub edits_fstab: bool,
    /// The folders to create for `files`.
    pub folders: Vec<String>,
    /// The files to write.
    pub files: Vec<File>,
    /// A file for `runtime_environment` that only root may read, or null if there is none to write.
    pub runtime_environment_file: Option<String>,
    /// The runtime's proxy settings.
    pub runtime_environment: String,
    /// The commands that load modules, apply settings and start services, each as a list of words.
    pub commands: Vec<Vec<String>>,
    /// Whether an environment or a file holds a password.
    #[serde(skip)]
    pub has_secret: bool,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Download {
    /// Upstream's name for the file.
    pub name: String,
    /// Where to download it. Null when it comes from `binaries_dir`.
    pub url: Option<String>,
    /// The variable of `download_environment` with the login for that URL, or null.
    pub login: Option<String>,
    /// Its SHA-256 checksum, or the URL of the file that holds it.
    pub checksum: String,
    /// A program's path on the host. For an archive, the folder that gets its programs, with a slash at the end.
    pub dest: String,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct File {
    /// Its path on the host.
    pub path: String,
    /// Its text.
    pub content: String,
    /// A command that must accept the file first, with `%s` for its path, or null.
    pub validate: Option<String>,
    /// Whether it, or the file that it replaces, holds a password.
    pub has_login: bool,
}

impl Download {
    pub(super) fn is_archive(&self) -> bool {
        self.dest.ends_with('/')
    }
}

impl Plan {
    pub(super) fn need(&mut self, what: impl Into<String>) {
        self.needs.push(what.into());
    }

    pub(super) fn package(&mut self, name: impl Into<String>) {
        push_once(&mut self.packages, name.into());
    }

    pub(super) fn file(&mut self, path: impl Into<String>, content: impl Into<String>) {
        self.add_file(File { path: path.into(), content: content.into(), validate: None, has_login: false });
    }

    pub(super) fn add_file(&mut self, file: File) {
        self.has_secret |= file.has_login;
        push_once(&mut self.folders, folder_of(&file.path).to_owned());
        self.files.push(file);
    }

    pub(super) fn run<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) {
        push_once(&mut self.commands, words.into_iter().map(str::to_owned).collect());
    }
}

pub(super) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn push_once<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}
