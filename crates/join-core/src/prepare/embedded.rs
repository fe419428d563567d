//! What a host needs for k0s, k3s or RKE2, which bring their own runtime and load their own modules.

use super::facts::{self, FORWARDING, SELINUX_MODE};
use super::request::SelinuxState;
use super::{Facts, Plan, Planner, Request, System, unsupported};
use crate::Result;
use crate::distro::{Distribution, Profile};

pub const CGROUP_CONTROLLERS: [&str; 2] = ["/sys/fs/cgroup/cgroup.controllers", "/proc/cgroups"];
pub const APPARMOR: &str = "/sys/module/apparmor/parameters/enabled";
pub const UFW_CONFIG: &str = "/etc/ufw/ufw.conf";
pub const NETWORK_MANAGER_FILE: &str = "/etc/NetworkManager/conf.d/kubejoin-rke2.conf";
pub const SELINUX_POLICIES: &str = "/usr/share/selinux/packages";
/// The services that can get in the way of a pod network.
pub const SERVICES: [&str; 5] =
    ["firewalld", "NetworkManager", "nm-cloud-setup", "nm-cloud-setup.timer", "wicked"];

/// The node that the host is to become.
pub struct Node<'a> {
    pub profile: &'static Profile,
    pub service: &'a str,
    pub runs_kubelet: bool,
}

pub fn plan(node: &Node<'_>, request: &Request, facts: &Facts) -> Result<Plan> {
    let mut planner =
        Planner { request, facts, system: System::of(&facts.os_release), plan: Plan::default() };
    planner.firewall(node.profile);
    // RKE2 pulls its runtime's image itself, and keeps its cluster's networks from the proxy.
    let is_rke2 = node.profile.distribution == Distribution::Rke2;
    if node.runs_kubelet || is_rke2 {
        planner.runtime_proxy(node.service, if is_rke2 { "" } else { "CONTAINERD_" });
    }
    if node.runs_kubelet {
        planner.memory_cgroup()?;
        planner.swap()?;
        planner.ipv6_forwarding()?;
        planner.security_modules(node.profile);
        planner.network_services(node.profile);
    }
    Ok(planner.plan)
}

impl Planner<'_> {
    fn runs(&self, service: &str) -> bool {
        self.facts.services.contains(service)
    }

    fn memory_cgroup(&self) -> Result<()> {
        let [v2, v1] = CGROUP_CONTROLLERS.map(|path| self.facts.files.get(path));
        let is_off = match (v2, v1) {
            (Some(names), _) => !names.split_whitespace().any(|name| name == "memory"),
            (_, Some(table)) => !table.lines().any(|row| row.starts_with("memory\t") && row.ends_with('1')),
            _ => false,
        };
        if !is_off {
            return Ok(());
        }
        Err(unsupported(
            "this host's kernel has the memory cgroup turned off, so the kubelet would not start",
            "Boot it with cgroup_memory=1 cgroup_enable=memory. On a Raspberry Pi they go in /boot/firmware/cmdline.txt.",
        ))
    }

    /// Its rules are the operator's, so they are never changed.
    fn firewall(&mut self, profile: &Profile) {
        let ports = match profile.distribution {
            Distribution::K0s => "6443, 8132, 9443, 2380, 10250 and 179 for TCP",
            Distribution::K3s => "6443, 2379-2380 and 10250 for TCP and 8472 for UDP",
            _ => "6443, 9345, 2379-2381 and 10250 for TCP and 8472 for UDP",
        };
        let opening = |firewall: &str, trust: &str, port: &str| {
            format!(
                "{firewall} is on, and may drop the pods' traffic. Unless that is done, run `{trust}` for the networks of \
                 pods and Services, and `{port}` for {ports}."
            )
        };
        let has_ufw = self
            .facts
            .files
            .get(UFW_CONFIG)
            .is_some_and(|text| text.lines().any(|it| it.trim() == "ENABLED=yes"));
        self.plan
            .warnings
            .extend(has_ufw.then(|| opening("ufw", "ufw allow from NETWORK", "ufw allow PORT/PROTOCOL")));
        if self.runs("firewalld") {
            self.plan.warnings.push(match profile.distribution {
                Distribution::Rke2 => {
                    "firewalld is on, which conflicts with RKE2's default network plugin. Run \
                     `systemctl disable --now firewalld`."
                        .to_owned()
                }
                _ => {
                    opening(
                        "firewalld",
                        "firewall-cmd --permanent --zone=trusted --add-source=NETWORK",
                        "firewall-cmd --permanent --add-port=PORT/PROTOCOL",
                    ) + " Then run `firewall-cmd --reload`."
                }
            });
        }
    }

    fn security_modules(&mut self, profile: &Profile) {
        let policy = if profile.distribution == Distribution::K0s { "container" } else { profile.name };
        let has_policy =
            self.facts.selinux_policies.iter().any(|file| file.starts_with(&format!("{policy}.pp")));
        match self.request.selinux_state {
            Some(SelinuxState::Permissive | SelinuxState::Disabled) => self.selinux(),
            _ if has_policy || !self.facts.is_on(SELINUX_MODE) => {}
            _ => self.plan.warnings.push(format!(
                "SELinux is enforcing, and this host lacks the policy that {} needs. Run `dnf install {policy}-selinux`{}, \
                 or set preinstall_selinux_state to permissive.",
                profile.name,
                if policy == profile.name { " with the repository at rpm.rancher.io" } else { "" }
            )),
        }
        let has_apparmor = self.facts.files.get(APPARMOR).is_some_and(|state| state.starts_with('Y'));
        if has_apparmor && !self.facts.commands.contains("apparmor_parser") {
            self.plan.warnings.push(
                "AppArmor is on, and containerd starts no container without apparmor_parser. Install the package \
                 apparmor, or on SUSE apparmor-parser."
                    .to_owned(),
            );
        }
    }

    fn network_services(&mut self, profile: &Profile) {
        if profile.distribution != Distribution::K0s
            && (self.runs("nm-cloud-setup") || self.runs("nm-cloud-setup.timer"))
        {
            self.plan.warnings.push(
                "nm-cloud-setup adds routes that cut pods off. Run `systemctl disable nm-cloud-setup.service \
                 nm-cloud-setup.timer`, and reboot."
                    .to_owned(),
            );
        }
        if profile.distribution != Distribution::Rke2 {
            return;
        }
        if self.runs("NetworkManager") && !self.facts.files.contains_key(NETWORK_MANAGER_FILE) {
            self.plan.need("NetworkManager kept from the pods' interfaces");
            self.plan.file(NETWORK_MANAGER_FILE, include_str!("files/network-manager.conf"));
            self.plan.run(["systemctl", "try-reload-or-restart", "NetworkManager"]);
        }
        // It turns forwarding off again unless a file asks for it.
        if self.runs("wicked") {
            self.settings(
                "IPv4 forwarding",
                &FORWARDING[..1],
                facts::SYSCTL_FILE,
                "net.ipv4.conf.all.forwarding = 1\n",
            );
        }
    }
}
