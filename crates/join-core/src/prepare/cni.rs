//! The reference CNI plugins, which the runtime and most network add-ons call and do not bring.

use super::containerd_config::{self, strings};
use super::{Facts, Planner, Request, unsupported};
use crate::Result;

/// Where network add-ons put their own plugins.
pub(super) const USUAL_FOLDER: &str = "/opt/cni/bin";
const DEBIAN_FOLDER: &str = "/usr/lib/cni";
const NEEDED: [&str; 4] = ["bridge", "host-local", "loopback", "portmap"];

/// The folders that a runtime with these settings searches.
pub(super) fn folders_in(settings: &str) -> Vec<String> {
    // containerd 2.1 shows its default list also when the single folder takes its place.
    let named = ["cni.bin_dir", "cni.bin_dirs", "plugin_dirs"].map(|key| strings(settings, key));
    let folders =
        named.into_iter().find(|folders| !folders.is_empty()).unwrap_or(vec![USUAL_FOLDER.to_owned()]);
    folders.iter().map(|folder| folder.trim_end_matches('/').to_owned()).collect()
}

/// Every folder whose content a plan may depend on.
pub fn candidate_folders(request: &Request, facts: &Facts) -> Vec<String> {
    let programs = facts.containerd.programs.iter().chain(&facts.crio.programs);
    let read = programs.flat_map(|program| folders_in(&program.settings));
    let wanted = containerd_config::cni_folders(&request.containerd_cri_options);
    read.chain(wanted).chain([USUAL_FOLDER, DEBIAN_FOLDER].map(String::from)).collect()
}

impl Planner<'_> {
    pub(super) fn cni_plugins(&mut self, folders: &[String]) -> Result<()> {
        let facts = self.facts;
        let holds =
            |folder: &str, plugin: &str| facts.plugins.get(folder).is_some_and(|it| it.contains(plugin));
        if NEEDED.iter().all(|plugin| folders.iter().any(|folder| holds(folder, plugin))) {
            return Ok(());
        }
        let Some(folder) = folders.iter().find(|folder| !facts.read_only_folders.contains(*folder)) else {
            return Err(unsupported(
                format!(
                    "the runtime reads CNI plugins from {}, which lacks them and is read-only",
                    folders.join(", ")
                ),
                format!("Make it read {USUAL_FOLDER}."),
            ));
        };
        let archive = self.cni_archive(folder);
        let is_on_host = NEEDED.iter().all(|plugin| holds(DEBIAN_FOLDER, plugin));
        let is_packaged = is_on_host || self.system.packaged_containerd.is_some();
        // Whoever takes containerd from a package may have no way to upstream's files.
        let prefers_package = self.request.containerd_package.is_some() || !self.is_offered(&archive);
        if !(prefers_package && is_packaged) {
            return self.download(archive);
        }
        if !is_on_host {
            self.plan.package("containernetworking-plugins");
        }
        if folder != DEBIAN_FOLDER {
            self.plan.need(format!("the packaged CNI plugins in {folder}"));
            self.plan.run(["mkdir", "-p", folder]);
            // Not links, through which an add-on would overwrite the package's files.
            self.plan.run([
                "cp",
                "--recursive",
                "--remove-destination",
                &format!("{DEBIAN_FOLDER}/."),
                folder,
            ]);
        }
        Ok(())
    }
}
