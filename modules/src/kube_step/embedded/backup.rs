//! Has the distribution take its own snapshot, and packs that with what a blank host would lack.

use std::path::{Path, PathBuf};

use join_core::distro::{Family, k0s, supervised};
use join_core::kubeadm::backup::{SETTINGS, SNAPSHOT, invalid};
use join_core::values::listed;
use join_core::{Fault, Reason, Result};
use join_host::archive::Writer;
use join_host::installation::Installation;
use join_host::{files, kept, programs, snapshot};

use super::program;
use crate::kube_step::backup::{offer, scratch};
use crate::kube_step::run::Run;

pub fn create(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (api, node, program) = (run.admin()?, run.leader()?, program(run)?);
    let is_k0s = node.profile.family == Family::K0s;
    expect_k0s_config(&node)?;
    let unshared = if is_k0s { Vec::new() } else { node.service.unshared_settings() };
    if !unshared.is_empty() {
        run.host.task.warn(format!(
            "The backup lacks these settings: {}. For a restore on a blank host, put them in kubejoin_distribution_config.",
            listed(unshared)
        ));
    }
    offer(run, &api, &|writer| {
        files::remove(&scratch())?;
        files::create_private_folder(&scratch())?;
        writer.add_text(SETTINGS, &format!("{:#}\n", node.service.shared_settings()))?;
        let taken =
            if is_k0s { of_k0s(&program, &node, writer) } else { of_supervised(&program, &node, writer) }?;
        snapshot::verify(&taken)?;
        writer.add_stream(SNAPSHOT, |entry| snapshot::copy(&taken, entry))?;
        files::remove(&scratch())
    })
}

/// k0s runs without one, but neither backs up nor restores.
pub(super) fn expect_k0s_config(node: &Installation) -> Result<()> {
    let file = node.service.config_file().unwrap_or_default();
    match node.profile.family == Family::K0s && !files::exists(Path::new(&file))? {
        true => {
            Err(Fault::new(Reason::MissingFile, format!("k0s needs {file} for this, and it does not exist"))
                .with_hint("Save what `k0s config create` prints there, and run again."))
        }
        false => Ok(()),
    }
}

fn of_k0s(program: &str, node: &Installation, writer: &mut Writer) -> Result<PathBuf> {
    let (folder, data_dir) =
        (scratch().display().to_string(), format!("--data-dir={}", node.data_dir.display()));
    // k0s writes two copies to its temporary folder, which may be in memory.
    programs::run(&[
        "env",
        &format!("TMPDIR={folder}"),
        program,
        "backup",
        &format!("--save-path={folder}"),
        &data_dir,
    ])?;
    let packed = only_file()?;
    programs::run(&[
        "tar",
        "--extract",
        "--gzip",
        "--file",
        &packed.to_string_lossy(),
        "--directory",
        &folder,
    ])?;
    files::remove(&packed)?;
    add(writer, node, &scratch(), &k0s::SHARED_FILES)?;
    Ok(scratch().join(k0s::SNAPSHOT))
}

/// The keys are in the snapshot, and the token decrypts them.
fn of_supervised(program: &str, node: &Installation, writer: &mut Writer) -> Result<PathBuf> {
    let folders = [
        format!("--etcd-snapshot-dir={}", scratch().display()),
        format!("--data-dir={}", node.data_dir.display()),
    ];
    // A restore takes a compressed one only by its name.
    let save = [
        program,
        "etcd-snapshot",
        "save",
        "--name=kubejoin",
        "--etcd-snapshot-compress=false",
        "--etcd-s3=false",
    ];
    // It dials the usual port, whatever the configuration says.
    let port = node.service.listen_port().map(|port| format!("--etcd-server=https://127.0.0.1:{port}"));
    let flags = folders.iter().chain(&port).map(String::as_str);
    programs::run(&save.into_iter().chain(flags).collect::<Vec<_>>())?;
    add(writer, node, &node.data_dir, &supervised::SHARED_FILES)?;
    only_file()
}

fn only_file() -> Result<PathBuf> {
    files::list(&scratch())?
        .into_iter()
        .find(|path| path.is_file())
        .ok_or_else(|| invalid("no snapshot was written"))
}

/// They go in under the usual data folder, whichever this host has.
fn add(writer: &mut Writer, node: &Installation, root: &Path, names: &[&str]) -> Result<()> {
    for name in names {
        for file in kept::files_in(&root.join(name))? {
            writer.add_file(
                &file,
                &Path::new(node.profile.data_dir).join(file.strip_prefix(root).unwrap_or(&file)),
            )?;
        }
    }
    Ok(())
}
