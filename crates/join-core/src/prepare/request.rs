//! What the user asks of a host.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Release;
use super::environment::{Exemptions, Mirror, Proxy};
use crate::values::{is_token, text_option};
use crate::{Fault, FilePath, Result};

#[derive(Deserialize, JsonSchema)]
pub struct Request {
    /// The Kubernetes release to install.
    pub kube_version: Release,
    /// The folder for kubeadm, kubelet and kubectl.
    #[serde(default = "usual_bin_dir")]
    pub bin_dir: Word,
    /// The repository of the sandbox image. By default kubeadm's own.
    pub kube_image_repo: Option<Word>,
    /// Judge a member as it will be once it has been reset.
    #[serde(default)]
    pub(super) as_blank: bool,

    /// Where the Kubernetes programs are downloaded. By default `https://dl.k8s.io/release`.
    pub(super) release_url: Option<Mirror>,
    /// Where containerd, runc and the CNI plugins are downloaded. By default `https://github.com`.
    pub(super) github_url: Option<Mirror>,
    /// A folder on the controller that takes the place of both URLs.
    pub(super) binaries_dir: Option<FilePath>,
    /// The names of the files in `binaries_dir`.
    #[serde(default)]
    pub(super) binaries_dir_files: Vec<String>,
    /// The text of the checksum files in `binaries_dir`, by their names.
    #[serde(default)]
    pub(super) binaries_dir_checksums: BTreeMap<String, String>,
    /// SHA-256 checksums by file name. They take the place of the checksum files.
    #[serde(default)]
    pub(super) checksums: Map<String, Value>,

    /// The container runtime. By default the one that `cri_socket` names, or else the host's own, or else containerd.
    pub(super) container_manager: Option<ContainerManager>,
    /// The runtime's socket.
    pub cri_socket: Option<Socket>,
    /// The release of containerd for a host that needs one.
    #[serde(default = "release::<2, 3, 4>")]
    pub(super) containerd_version: Release,
    /// The release of runc that goes with it.
    #[serde(default = "release::<1, 4, 3>")]
    pub(super) runc_version: Release,
    /// The release of the CNI plugins for a host that needs them.
    #[serde(default = "release::<1, 9, 1>")]
    pub(super) cni_version: Release,
    /// A package to install where containerd is missing, instead of upstream's release.
    pub(super) containerd_package: Option<Word>,
    /// More settings for the CRI section of a containerd configuration that has to be written.
    #[serde(default)]
    pub(super) containerd_cri_options: Map<String, Value>,

    /// What to do when swap is on.
    #[serde(default)]
    pub(super) swap: Swap,
    /// Whether to turn IPv6 forwarding on.
    #[serde(default)]
    pub(super) ipv6_forwarding: bool,
    /// `permissive` and `disabled` both make an enforcing SELinux permissive. By default it is left as it is.
    pub(super) selinux_state: Option<SelinuxState>,
    /// As `overrides` of `kubeadm_config`. They decide whether cgroup v1 is allowed.
    #[serde(default)]
    pub(super) kubeadm_overrides: Map<String, Value>,

    /// The proxy for `http` URLs.
    pub(super) http_proxy: Option<Proxy>,
    /// The proxy for `https` URLs.
    pub(super) https_proxy: Option<Proxy>,
    /// Names, addresses and subnets that are reached without the proxy.
    #[serde(default)]
    pub(super) no_proxy: Vec<Exemptions>,
    /// More of them.
    #[serde(default)]
    pub(super) additional_no_proxy: Vec<Exemptions>,
    /// The cluster's own names, addresses and subnets, which never go through the proxy.
    #[serde(default)]
    pub(super) direct: Vec<Exemptions>,
}

impl Request {
    pub fn takes_for_member(&self, is_member: bool) -> bool {
        is_member && !self.as_blank
    }
}

fn usual_bin_dir() -> Word {
    Word("/usr/local/bin".to_owned())
}

fn release<const MAJOR: u32, const MINOR: u32, const PATCH: u32>() -> Release {
    Release::new([MAJOR, MINOR, PATCH])
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ContainerManager {
    Containerd,
    Crio,
    Docker,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Swap {
    #[default]
    Refuse,
    Disable,
    Keep,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum SelinuxState {
    Enforcing,
    Permissive,
    Disabled,
}

/// A folder, a package or a repository. It stays one plain word in a unit and on a command line.
#[derive(Clone, Debug, Serialize)]
pub struct Word(pub String);

impl FromStr for Word {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-+:=~*".contains(&byte));
        if !is_plain || text.starts_with('-') || text.contains("://") || is_token(text) {
            return Err(Fault::invalid_argument(
                "expected one word of letters, digits and / . _ - + : = ~ *",
            ));
        }
        Ok(Self(text.trim_end_matches('/').to_owned()))
    }
}
text_option!(Word);

impl fmt::Display for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// A runtime's socket. It prints as a URL.
#[derive(Clone, Debug)]
pub struct Socket {
    pub path: String,
}

impl FromStr for Socket {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("unix://").unwrap_or(text).parse() {
            Ok(Word(path)) if path.starts_with('/') => Ok(Self { path }),
            _ => Err(Fault::invalid_argument(
                "expected a socket such as unix:///run/containerd/containerd.sock",
            )),
        }
    }
}
text_option!(Socket);

impl fmt::Display for Socket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "unix://{}", self.path)
    }
}
