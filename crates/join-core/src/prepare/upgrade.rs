//! Where a member gets the programs of another release.

use super::facts::KUBERNETES_PROGRAMS;
use super::system::System;
use super::{Download, Facts, Plan, Planner, Request};
use crate::Result;

pub struct Upgrade {
    /// The programs that are of another release and that no package owns, each with its path.
    pub loose: Vec<(&'static str, String)>,
    /// The paths of those that a package owns.
    pub packaged: Vec<String>,
    /// The loose ones, into the folder where they wait.
    pub downloads: Vec<Download>,
    /// As `download_environment` of [`Plan`].
    pub environment: String,
}

/// `facts` must be those of a blank host, since only then are the programs asked.
pub fn plan(request: &Request, facts: &Facts, folder: &str) -> Result<Upgrade> {
    let mut planner =
        Planner { request, facts, system: System::of(&facts.os_release), plan: Plan::default() };
    planner.cgroups()?;
    let (mut loose, mut packaged) = (Vec::new(), Vec::new());
    for name in KUBERNETES_PROGRAMS {
        let Some(program) = facts.programs.get(name) else { continue };
        if program.release.as_ref().is_some_and(|release| release.is_build_of(&request.kube_version)) {
            continue;
        }
        if program.is_packaged {
            planner.plan.package(name);
            packaged.push(program.path.clone());
        } else {
            planner.download(planner.kubernetes_program(name))?;
            loose.push((name, program.path.clone()));
        }
    }
    planner.download_environment();
    let waiting = |download: Download| Download { dest: format!("{folder}/{}", download.name), ..download };
    let downloads = planner.plan.downloads.into_iter().map(waiting).collect();
    Ok(Upgrade { loose, packaged, downloads, environment: planner.plan.download_environment })
}
