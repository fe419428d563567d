//! The operating system, and its packages.

use super::{Download, Planner, unsupported};
use crate::values::listed;
use crate::{Fault, Result};

const SUPPORTED: &str = "Debian 12 or 13, Ubuntu 22.04 to 26.04, or RHEL 9 or 10 or a relative";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Family {
    Debian,
    RedHat,
    Other,
}

pub(super) struct System {
    pub name: String,
    pub family: Family,
    pub is_supported: bool,
    /// Whether its glibc is older than the 2.35 that containerd's usual build needs.
    pub needs_static_build: bool,
    /// A release that its own containerd package has reached, if it has one.
    pub packaged_containerd: Option<[u32; 3]>,
    /// Whether that package stays at its release. Ubuntu's moves on.
    pub is_frozen: bool,
}

impl System {
    pub fn of(os_release: &str) -> Self {
        let os_release = os_release.trim_start_matches('\u{feff}');
        let field = |name: &str| {
            let value = os_release.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix('='));
            value.unwrap_or_default().trim_matches(['"', '\''])
        };
        let id = field("ID");
        let is_like = |name: &str| id == name || field("ID_LIKE").split_whitespace().any(|like| like == name);
        let mut numbers = field("VERSION_ID").split('.').map(|part| part.parse::<u32>().unwrap_or(0));
        let version = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        let packaged_containerd = match (id, version.0) {
            ("debian", 12) => Some([1, 6, 20]),
            ("debian", 13) => Some([1, 7, 24]),
            ("ubuntu", _) if ((22, 4)..=(26, 4)).contains(&version) => Some([1, 7, 0]),
            _ => None,
        };
        let is_enterprise = (is_like("rhel") || id == "ol") && matches!(version.0, 9 | 10);
        let family = if is_like("debian") || is_like("ubuntu") {
            Family::Debian
        } else if is_like("rhel") || is_like("fedora") {
            Family::RedHat
        } else {
            Family::Other
        };
        let name = [field("PRETTY_NAME"), id].into_iter().find(|name| !name.is_empty());
        Self {
            name: name.unwrap_or("an unknown system").to_owned(),
            family,
            is_supported: is_enterprise || packaged_containerd.is_some(),
            needs_static_build: is_enterprise && version.0 == 9,
            packaged_containerd,
            is_frozen: id == "debian",
        }
    }

    fn package_of(&self, command: &'static str) -> &'static str {
        match (command, self.family) {
            ("conntrack", Family::RedHat) => "conntrack-tools",
            ("ip", Family::RedHat) => "iproute",
            ("ip", _) => "iproute2",
            ("iptables", Family::RedHat) => "iptables-nft",
            ("sysctl", Family::RedHat) => "procps-ng",
            ("sysctl", _) => "procps",
            _ => command,
        }
    }

    pub fn refusal(&self, lacking: &str) -> Fault {
        let from_packages = match self.family {
            Family::Other => "",
            _ => " With kubejoin_containerd_package set, this system's own packages are installed.",
        };
        unsupported(
            format!("{} is not a supported system, and this host lacks {lacking}", self.name),
            format!("Install that yourself, or use {SUPPORTED}.{from_packages}"),
        )
    }
}

impl Planner<'_> {
    /// Whoever names containerd's package vouches for the system's packages.
    pub(super) fn may_install_packages(&self) -> bool {
        self.system.is_supported
            || (self.request.containerd_package.is_some() && self.system.family != Family::Other)
    }

    /// Comes last, since the other steps decide which commands are needed.
    pub(super) fn packages(&mut self) -> Result<()> {
        let downloads = &self.plan.downloads;
        let unpacks = downloads.iter().any(Download::is_archive);
        let commands = [
            // kubeadm stopped asking for it in 1.32.
            ("conntrack", self.may_install_packages() || self.request.kube_version.minor() < 32),
            ("ip", true),
            ("iptables", true),
            ("sysctl", self.plan.commands.iter().any(|words| words[0] == "sysctl")),
            ("curl", downloads.iter().any(|download| download.url.is_some())),
            ("tar", unpacks),
            ("gzip", unpacks),
        ];
        for (command, is_needed) in commands {
            if is_needed && !self.facts.commands.contains(command) {
                self.plan.package(self.system.package_of(command));
            }
        }
        if self.plan.packages.is_empty() {
            return Ok(());
        }
        let names = listed(&self.plan.packages);
        if !self.may_install_packages() {
            return Err(self.system.refusal(&names));
        }
        self.plan.need(format!("packages ({names})"));
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let install = |command: &str| [words(command), self.plan.packages.clone()].concat();
        self.plan.package_commands = match self.system.family {
            // A fresh image has no package lists. needrestart would restart services that are not ours.
            Family::Debian => vec![
                words("apt-get update"),
                install(
                    "env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
                     apt-get install --yes --no-remove -o Dpkg::Options::=--force-confold",
                ),
            ],
            _ => vec![install("dnf install --assumeyes")],
        };
        Ok(())
    }
}
