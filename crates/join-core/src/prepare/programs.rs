//! kubeadm, kubelet and kubectl, and the kubelet's service.

use super::facts::{KUBERNETES_PROGRAMS, Program, unit_file};
use super::plan::folder_of;
use super::{Planner, unsupported};
use crate::{Fault, Result};

impl Planner<'_> {
    pub(super) fn programs(&mut self) -> Result<()> {
        let request = self.request;
        if !request.bin_dir.0.starts_with('/') {
            return Err(Fault::invalid_argument("option `bin_dir`: expected an absolute path"));
        }
        for name in KUBERNETES_PROGRAMS {
            if let Some(program) = self.facts.programs.get(name)
                && self.keeps(name, program)?
            {
                continue;
            }
            if self.facts.read_only_folders.contains(&request.bin_dir.0) {
                return Err(unsupported(
                    format!("{name} cannot be installed in {}, which is read-only", request.bin_dir),
                    "Set bin_dir to a folder that can be written, such as /opt/bin.",
                ));
            }
            self.download(self.kubernetes_program(name))?;
        }
        Ok(())
    }

    fn keeps(&mut self, name: &str, program: &Program) -> Result<bool> {
        let wanted = &self.request.kube_version;
        // Replacing a member's programs would be an upgrade, which takes more than that.
        if self.is_member() || program.release.as_ref().is_some_and(|release| release.is_build_of(wanted)) {
            return Ok(true);
        }
        if folder_of(&program.path) == self.request.bin_dir.0 && !program.is_packaged {
            return Ok(false);
        }
        // A second copy would hide this one, also after its package is upgraded.
        let found = program.release.as_ref().map_or("of an unknown release".to_owned(), ToString::to_string);
        let difference = format!("{} is {found}, but Kubernetes {wanted} is to be installed", program.path);
        let is_same_minor = program.release.as_ref().is_some_and(|release| release.minor() == wanted.minor());
        if is_same_minor || name == "kubectl" {
            self.plan.warnings.push(format!("{difference}. It is used as it is."));
            return Ok(true);
        }
        Err(unsupported(
            difference,
            format!(
                "Install that release of {name} in the way that this one was, or remove it, or change kube_version."
            ),
        ))
    }

    pub(super) fn kubelet_service(&mut self) {
        let unit = &self.facts.kubelet;
        let in_bin_dir = format!("{}/kubelet", self.request.bin_dir);
        let program = self.facts.programs.get("kubelet").map_or(&in_bin_dir, |program| &program.path);
        let runs_program = unit.exists() && unit.command().first() == Some(&program.as_str());
        let is_written =
            if self.is_member() { unit.exists() } else { runs_program && unit.reads("kubeadm-flags.env") };
        if is_written && unit.is_enabled() && (self.is_member() || !unit.needs_reload()) {
            return;
        }
        self.plan.need("the kubelet's service");
        if !is_written {
            let path = unit_file("kubelet");
            let drop_in = include_str!("files/10-kubeadm.conf").replace("{program}", program);
            self.plan.file(format!("{path}.d/10-kubeadm.conf"), drop_in);
            if !runs_program {
                self.plan.file(path, include_str!("files/kubelet.service").replace("{program}", program));
            }
        }
        self.plan.run(["systemctl", "daemon-reload"]);
        // kubeadm starts it, once there is a configuration to start with.
        self.plan.run(["systemctl", "enable", "kubelet"]);
    }
}
