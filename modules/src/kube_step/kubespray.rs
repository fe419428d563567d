//! What a host needs to join a cluster that Kubespray made, and to be taken over by Kubespray afterwards.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use join_core::compact::Gather;
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::layout;
use join_core::{Fault, Reason, Result};
use join_host::{files, kept};

use super::install;
use super::run::Run;
use crate::support::data_dir;

const UNIT: &str = "/etc/systemd/system/kubelet.service";
const DROP_IN: &str = "/etc/systemd/system/kubelet.service.d/10-kubeadm.conf";
const OURS: &str = "# Written by kubejoin";

/// kubeadm looks in `pki` wherever it is not told otherwise, so that is a link to the cluster's folder.
pub fn link_certificates(run: &mut Run<'_>) -> anyhow::Result<()> {
    let pki = data_dir(None).join(layout::PKI);
    let configured =
        run.cluster.inheritance.as_ref().and_then(|inherited| inherited.certificates_dir.clone());
    let Some(folder) = configured.filter(|folder| *folder != pki && !pki.is_symlink()) else { return Ok(()) };
    if !files::list(&pki)?.is_empty() {
        let msg = format!(
            "{} is not empty, and the cluster keeps its certificates in {}",
            pki.display(),
            folder.display()
        );
        Err(Fault::new(Reason::SettingDiffers, msg)
            .with_hint("Move the files there, and remove the empty folder."))?;
    }
    run.host.create_folders([data_dir(None), &folder])?;
    run.host.remove([pki.clone()])?;
    run.host.command(&["ln", "-s", &folder.to_string_lossy(), &pki.to_string_lossy()])
}

/// Kubespray replaces the kubelet's unit. A drop-in would stay, and outrank its settings.
pub fn fold_drop_in(run: &mut Run<'_>) -> anyhow::Result<()> {
    let ours =
        |path| Ok::<_, Fault>(files::read_if_present(Path::new(path))?.filter(|text| text.starts_with(OURS)));
    let (Some(unit), Some(drop_in)) = (ours(UNIT)?, ours(DROP_IN)?) else { return Ok(()) };
    if !unit.ends_with(&drop_in) {
        install::write(&mut run.host, Path::new(UNIT), &format!("{unit}\n{drop_in}"), false, true)?;
    }
    run.host.remove([DROP_IN.into()])?;
    run.host.command(&["systemctl", "daemon-reload"])
}

/// The files that Kubespray writes on each control plane for its components, from one that has them.
pub fn read_files(inherited: &Inheritance) -> Result<BTreeMap<PathBuf, String>> {
    let paths = inherited.to_copy().map(kept::files_in).collect::<Result<Vec<_>>>()?.concat();
    let read = paths.into_iter().map(|path| Ok((path.clone(), files::read(&path)?)));
    Ok(read.collect::<Result<Vec<_>>>()?.into_iter().gather())
}

/// A file that the host has already stays.
pub fn write_files(run: &mut Run<'_>) -> anyhow::Result<()> {
    for (path, content) in run.host.secrets.files.clone().into_iter().filter(|(path, _)| !path.exists()) {
        run.host.create_folders(path.parent())?;
        run.host.act(&format!("copy {} from a control plane", path.display()), || {
            files::exchange(&path, None, &content, files::Care::default()).map(drop)
        })?;
    }
    Ok(())
}
