//! An upgrade is another program and a restart. Until it is installed, the program waits in a folder.

use std::path::{Path, PathBuf};

use join_core::pending::Work;
use join_core::values::Version;
use join_core::{Fault, Reason};
use join_host::api::Api;
use join_host::{files, kept, poll, programs};

use super::{program, service, start_timeout};
use crate::kube_step::programs::{discard, folder};
use crate::kube_step::run::Run;
use crate::kube_step::{install, upgrade};

fn waiting(run: &Run<'_>, version: &str) -> PathBuf {
    folder(version).join(run.cluster.distribution.profile().name)
}

/// A program of that release that the operator has installed, with no restart, is used as it is.
pub fn fetch(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    let (own, installed, wished) = (run.installation()?, program(run)?, version.parse::<Version>()?);
    let name = own.profile.name;
    service::unit(&own)?;
    let found = programs::release_of(own.profile, Path::new(&installed))?;
    if found == wished {
        return Ok(());
    }
    let is_packaged = [["rpm", "-qf", &installed], ["dpkg-query", "-S", &installed]]
        .iter()
        .any(|words| programs::run(words).is_ok());
    if is_packaged {
        Err(Fault::new(
            Reason::ManagedElsewhere,
            format!("a package owns {installed}, which is of {found}"),
        )
        .with_hint(format!(
            "Install the package of {wished} on every host, with no restart, and run again."
        )))?;
    }
    if run.host.settings.binaries_dir.is_none() {
        Err(Fault::new(Reason::MissingFile, format!("this host's {name} is of {found}")).with_hint(
            format!("Set kubejoin_binaries_dir to a folder on the controller with the {name} of {wished}."),
        ))?;
    }
    install::program_into(&mut run.host, name, &folder(version))?;
    if run.host.task.is_check_mode() || !run.host.output.wants.is_empty() {
        return Ok(());
    }
    let fetched = programs::release_of(own.profile, &waiting(run, version));
    if fetched.as_ref().ok() != Some(&wished) {
        discard(version)?;
        Err(Fault::new(
            Reason::VersionSkew,
            format!("the {name} in kubejoin_binaries_dir is of {}, not {wished}", fetched?),
        )
        .with_hint("Put that release there, or change kube_version."))?;
    }
    Ok(())
}

pub fn control_plane(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    replace(run, Work::Upgrade, version)?;
    let (own, wished, deadline) =
        (run.installation()?, version.parse::<Version>()?, start_timeout(run).into());
    // RKE2's old static pod answers until the new one has its image.
    poll::until(deadline, || {
        let answer =
            Api::connect(&own.admin_kubeconfig(), &[], deadline)?.get("/version")?.unwrap_or_default();
        match answer["gitVersion"].as_str().unwrap_or_default().parse::<Version>()? {
            runs if runs == wished => Ok(()),
            runs => Err(Fault::new(Reason::NotReady, format!("its API server still runs {runs}"))),
        }
    })?;
    if own.service.runs_kubelet() {
        upgrade::await_release(run, version)?;
    }
    discard(version)?;
    run.host.end(Work::Upgrade)?;
    run.host.did(&format!("upgraded to {version}"));
    Ok(())
}

pub fn worker(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    replace(run, Work::UpgradeKubelet, version)
}

fn replace(run: &mut Run<'_>, work: Work, version: &str) -> anyhow::Result<()> {
    let (new, installed) = (waiting(run, version), program(run)?);
    run.host.begin(work, "")?;
    if files::exists(&new)? {
        // Links such as `kubectl` lead to it, and it may be one itself.
        let place = Path::new(&installed).canonicalize()?;
        run.host.act(&format!("install {installed}"), || kept::copy(&new, &place))?;
        if Path::new("/sys/fs/selinux/enforce").exists() {
            run.host.command(&["restorecon", &place.to_string_lossy()])?;
        }
    }
    service::pause(run)?;
    service::start(run)
}
