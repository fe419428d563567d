//! What is observed on a host, and where to look for it.

use std::collections::{BTreeMap, BTreeSet};

use super::Release;

pub const KUBERNETES_PROGRAMS: [&str; 3] = ["kubeadm", "kubelet", "kubectl"];
/// The commands whose presence matters.
pub const COMMANDS: [&str; 10] =
    ["conntrack", "curl", "dockerd", "gzip", "ip", "iptables", "modprobe", "runc", "sysctl", "tar"];
/// Services that turn swap on without a swap unit.
pub const SWAP_SERVICES: [&str; 4] = ["armbian-zram-config", "dphys-swapfile", "zram-config", "zramswap"];

pub const MODULES_FILE: &str = "/etc/modules-load.d/kubejoin.conf";
pub const SYSCTL_FILE: &str = "/etc/sysctl.d/99-kubejoin.conf";
pub const SYSCTL_IPV6_FILE: &str = "/etc/sysctl.d/99-kubejoin-ipv6.conf";
pub const SELINUX_CONFIG: &str = "/etc/selinux/config";
pub const SELINUX_MODE: &str = "/sys/fs/selinux/enforce";
pub const FORWARDING: [&str; 3] = [
    "/proc/sys/net/ipv4/ip_forward",
    "/proc/sys/net/bridge/bridge-nf-call-iptables",
    "/proc/sys/net/bridge/bridge-nf-call-ip6tables",
];
pub const IPV6_FORWARDING: &str = "/proc/sys/net/ipv6/conf/default/forwarding";

pub const CONTAINERD_SOCKET: &str = "/run/containerd/containerd.sock";
pub const CRIO_SOCKET: &str = "/var/run/crio/crio.sock";
pub const CRI_DOCKERD_SOCKET: &str = "/var/run/cri-dockerd.sock";

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub os_release: String,
    /// As `uname -m` and `uname -r` print them.
    pub machine: String,
    pub kernel_release: String,
    pub has_systemd: bool,
    pub has_cgroup_v2: bool,
    pub is_member: bool,
    pub has_swap: bool,
    pub fstab: String,
    /// Those of [`SWAP_SERVICES`] that start at boot.
    pub swap_services: Vec<String>,
    pub unloaded_modules: Vec<String>,
    pub can_load_modules: bool,
    /// The content of those of the files named here that exist.
    pub files: BTreeMap<String, String>,
    pub commands: BTreeSet<String>,
    /// The first of each name, looking in `bin_dir` first.
    pub programs: BTreeMap<String, Program>,
    /// Those of `bin_dir` and the folders for the runtime and the CNI plugins that cannot be written.
    pub read_only_folders: BTreeSet<String>,
    /// What `kubeadm config images list` printed.
    pub images: String,
    pub kubelet: Unit,
    pub containerd: Runtime,
    pub crio: Runtime,
    /// containerd's namespaces that have running containers.
    pub busy_namespaces: Vec<String>,
    /// The paths of the runtimes' sockets that exist.
    pub sockets: BTreeSet<String>,
    /// Those of [`super::embedded::SERVICES`] that run, or start at boot.
    pub services: BTreeSet<String>,
    /// The files of SELinux's policy packages.
    pub selinux_policies: BTreeSet<String>,
    /// The files in each folder that may hold CNI plugins.
    pub plugins: BTreeMap<String, BTreeSet<String>>,
}

/// `/etc/fstab` with the lines commented out that turn swap on.
pub fn without_swap(fstab: &str) -> String {
    fstab.split_inclusive('\n').flat_map(|line| [if turns_swap_on(line) { "# " } else { "" }, line]).collect()
}

fn turns_swap_on(line: &str) -> bool {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [device, _, "swap", ref rest @ ..] => {
            !device.starts_with('#') && !rest.first().is_some_and(|options| options.contains("noauto"))
        }
        _ => false,
    }
}

impl Facts {
    pub(super) fn has_swap_in_fstab(&self) -> bool {
        self.fstab.lines().any(turns_swap_on)
    }

    pub(super) fn is_on(&self, setting: &str) -> bool {
        self.files.get(setting).is_some_and(|value| value.trim() == "1")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub path: String,
    pub release: Option<Release>,
    pub is_packaged: bool,
    /// A runtime's own account of its configuration, with defaults and imports.
    pub settings: String,
}

#[derive(Clone, Debug, Default)]
pub struct Runtime {
    pub unit: Unit,
    /// The one that the unit runs, and then the first on the path.
    pub programs: Vec<Program>,
    /// Whether its program, unit or configuration was written after it started.
    pub is_stale: bool,
}

/// What `systemctl show` printed for a service.
#[derive(Clone, Debug, Default)]
pub struct Unit(pub String);

impl Unit {
    /// Never `Environment`, which may hold a password.
    pub const PROPERTIES: &str =
        "LoadState,ActiveState,UnitFileState,NeedDaemonReload,ExecStart,EnvironmentFiles";

    pub fn is_enabled(&self) -> bool {
        matches!(self.property("UnitFileState"), "enabled" | "static" | "generated" | "alias" | "indirect")
    }

    /// The words of the command that it runs.
    pub fn command(&self) -> Vec<&str> {
        let words = self.property("ExecStart").split(" ; ").find_map(|part| part.strip_prefix("argv[]="));
        words.unwrap_or_default().split_whitespace().collect()
    }

    pub(super) fn exists(&self) -> bool {
        self.property("LoadState") == "loaded"
    }

    pub(super) fn is_masked(&self) -> bool {
        self.property("LoadState") == "masked"
    }

    pub fn is_active(&self) -> bool {
        self.property("ActiveState") == "active"
    }

    pub(super) fn needs_reload(&self) -> bool {
        self.property("NeedDaemonReload") == "yes"
    }

    pub(super) fn reads(&self, environment_file: &str) -> bool {
        self.0.lines().any(|line| line.starts_with("EnvironmentFiles=") && line.contains(environment_file))
    }

    fn property(&self, name: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
    }
}

pub fn unit_file(service: &str) -> String {
    format!("/etc/systemd/system/{service}.service")
}

/// The drop-in that gives a runtime its proxy, and the file with the values, which only root may read.
pub fn proxy_files(service: &str) -> [String; 2] {
    ["conf", "env"].map(|extension| format!("{}.d/kubejoin-proxy.{extension}", unit_file(service)))
}
