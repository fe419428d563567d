//! cgroups, swap, modules, network settings and SELinux.

use serde_json::Value;

use super::facts::{self, FORWARDING, IPV6_FORWARDING, SELINUX_CONFIG, SELINUX_MODE};
use super::request::{SelinuxState, Swap};
use super::system::Family;
use super::{Planner, unsupported};
use crate::Result;
use crate::values::listed;

const FIRST_MINOR_WITHOUT_CGROUP_V1: u32 = 35;

impl Planner<'_> {
    pub(super) fn kernel(&mut self) -> Result<()> {
        self.cgroups()?;
        self.swap()?;
        self.modules()?;
        self.forwarding()?;
        self.selinux();
        Ok(())
    }

    pub(super) fn cgroups(&self) -> Result<()> {
        let release = &self.request.kube_version;
        if self.facts.has_cgroup_v2 || self.is_member() || release.minor() < FIRST_MINOR_WITHOUT_CGROUP_V1 {
            return Ok(());
        }
        let settings = |kind: &str| self.request.kubeadm_overrides.get(kind).unwrap_or(&Value::Null);
        let skips_check = |kind: &str| {
            let ignored = settings(kind)["nodeRegistration"]["ignorePreflightErrors"].as_array();
            let mut names = ignored.into_iter().flatten().filter_map(Value::as_str);
            names.any(|name| {
                name.eq_ignore_ascii_case("SystemVerification") || name.eq_ignore_ascii_case("all")
            })
        };
        if settings("KubeletConfiguration")["failCgroupV1"] == false
            && skips_check("InitConfiguration")
            && skips_check("JoinConfiguration")
        {
            return Ok(());
        }
        Err(unsupported(
            format!("this host uses cgroup v1, on which the kubelet of Kubernetes {release} does not start"),
            "Boot it with systemd.unified_cgroup_hierarchy=1. Or, in kubejoin_kubeadm_overrides, set failCgroupV1: \
             false in KubeletConfiguration, and list SystemVerification in nodeRegistration.ignorePreflightErrors \
             of both InitConfiguration and JoinConfiguration.",
        ))
    }

    pub(super) fn swap(&mut self) -> Result<()> {
        let is_in_fstab = self.facts.has_swap_in_fstab();
        match self.request.swap {
            Swap::Refuse if self.facts.has_swap && !self.is_member() => Err(unsupported(
                "this host has swap turned on, so the kubelet would not start",
                "Set kubejoin_swap to 'disable' to turn it off for good, or to 'keep' if the kubelet is configured \
                 with failSwapOn: false.",
            )),
            Swap::Refuse if is_in_fstab && !self.is_member() => {
                self.plan.warnings.push(
                    "Swap is off, but /etc/fstab turns it on at the next boot, and the kubelet would then not start. \
                     Set kubejoin_swap to 'disable' to turn it off for good."
                        .to_owned(),
                );
                Ok(())
            }
            Swap::Disable if self.facts.has_swap || is_in_fstab => {
                self.plan.need("swap turned off");
                self.plan.edits_fstab = is_in_fstab;
                // systemd also finds swap that is not in fstab: zram, and partitions by their type.
                let services = self.facts.swap_services.iter().map(String::as_str);
                self.plan.run(["systemctl", "mask", "swap.target"].into_iter().chain(services));
                // Last, so that a run that stops earlier still finds swap on, and finishes.
                self.plan.run(["swapoff", "--all"]);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn modules(&mut self) -> Result<()> {
        let facts = self.facts;
        if !facts.files.contains_key(facts::MODULES_FILE) {
            self.plan.file(facts::MODULES_FILE, include_str!("files/modules.conf"));
        } else if facts.unloaded_modules.is_empty() {
            return Ok(());
        }
        self.plan.need("kernel modules");
        if facts.unloaded_modules.is_empty() {
            return Ok(());
        }
        if !facts.can_load_modules {
            if self.system.family != Family::RedHat || !facts.commands.contains("modprobe") {
                return Err(unsupported(
                    format!(
                        "the kernel {} cannot load {}",
                        facts.kernel_release,
                        listed(&facts.unloaded_modules)
                    ),
                    "Install the running kernel's modules, or reboot if it was upgraded. In a container, load them \
                     on the machine.",
                ));
            }
            let kernel = if facts.kernel_release.contains("uek") { "kernel-uek" } else { "kernel" };
            // The bare name would bring the newest kernel's.
            self.plan.package(format!("{kernel}-modules-extra-{}", facts.kernel_release));
        }
        self.plan
            .run(["modprobe", "--all"].into_iter().chain(facts.unloaded_modules.iter().map(String::as_str)));
        Ok(())
    }

    fn forwarding(&mut self) -> Result<()> {
        self.settings("IPv4 forwarding", &FORWARDING, facts::SYSCTL_FILE, include_str!("files/sysctl.conf"));
        self.ipv6_forwarding()
    }

    pub(super) fn ipv6_forwarding(&mut self) -> Result<()> {
        if !self.request.ipv6_forwarding {
            return Ok(());
        }
        if !self.facts.files.contains_key(IPV6_FORWARDING) {
            return Err(unsupported(
                "the cluster uses IPv6, which is turned off in this host's kernel",
                "Boot it without ipv6.disable=1.",
            ));
        }
        let content = include_str!("files/sysctl-ipv6.conf");
        self.settings("IPv6 forwarding", &[IPV6_FORWARDING], facts::SYSCTL_IPV6_FILE, content);
        Ok(())
    }

    pub(super) fn settings(&mut self, name: &str, settings: &[&str], path: &str, content: &str) {
        if !self.facts.files.contains_key(path) || !settings.iter().all(|setting| self.facts.is_on(setting)) {
            self.plan.need(name);
            self.plan.file(path, content);
            self.plan.run(["sysctl", "-p", path]);
        }
    }

    pub(super) fn selinux(&mut self) {
        if self.is_member() || !self.facts.is_on(SELINUX_MODE) {
            return;
        }
        match self.request.selinux_state {
            Some(SelinuxState::Enforcing) => {}
            None => self.plan.warnings.push(
                "SELinux is enforcing, which some network add-ons do not support. Set preinstall_selinux_state to \
                 permissive, as kubeadm's documentation advises, or to enforcing to keep it."
                    .to_owned(),
            ),
            Some(SelinuxState::Permissive | SelinuxState::Disabled) => {
                self.plan.need("SELinux made permissive");
                if let Some(config) = self.facts.files.get(SELINUX_CONFIG) {
                    let lines = config.lines().flat_map(|line| {
                        [if line.trim_start().starts_with("SELINUX=") { "SELINUX=permissive" } else { line }, "\n"]
                    });
                    self.plan.file(SELINUX_CONFIG, lines.collect::<String>());
                }
                self.plan.run(["setenforce", "0"]);
            }
        }
    }
}
