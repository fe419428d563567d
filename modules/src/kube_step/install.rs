//! Gives a host what `kube_host_plan` says that it lacks.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ansible_module::Diff;
use join_core::prepare::{self, Download, File, Plan};
use join_core::values::listed;
use join_core::{Fault, Reason, Result};
use join_host::files::{self, Care};
use join_host::{Deadline, poll, programs};
use serde_json::{Value, json};

use super::run::{Host, merged};
use crate::kube_host_plan::KubeHostPlan;

const FSTAB: &str = "/etc/fstab";
const STAGING: &str = "/var/cache/kubejoin-prepare";
/// A host that has just booted is often updating itself.
const LOCK_PATIENCE: Duration = Duration::from_secs(300);
/// Passwords reach commands as their input, and so no command line.
pub const WITH_ENVIRONMENT: [&str; 4] = ["sh", "-aec", ". /dev/stdin; exec \"$@\"", "sh"];

/// The options of `kube_host_plan` that come from variables.
pub fn options(host: &Host<'_>) -> Value {
    const SAME: [&str; 15] = [
        "kube_version",
        "bin_dir",
        "kube_image_repo",
        "github_url",
        "binaries_dir",
        "binaries_dir_files",
        "binaries_dir_checksums",
        "container_manager",
        "cri_socket",
        "containerd_version",
        "runc_version",
        "cni_version",
        "http_proxy",
        "https_proxy",
        "no_proxy",
    ];
    let mut renamed = host.options(&[
        ("additional_no_proxy", "additional_no_proxy"),
        ("release_url", "kubejoin_release_url"),
        ("checksums", "kubejoin_binary_checksums"),
        ("containerd_package", "kubejoin_containerd_package"),
        ("containerd_cri_options", "kubejoin_containerd_cri_options"),
        ("swap", "kubejoin_swap"),
        ("ipv6_forwarding", "kubejoin_ipv6_forwarding"),
        ("selinux_state", "preinstall_selinux_state"),
        ("kubeadm_overrides", "kubejoin_kubeadm_overrides"),
    ]);
    if renamed["ipv6_forwarding"].is_null() {
        let settings = &host.settings;
        renamed["ipv6_forwarding"] =
            json!(settings.ipv6_stack == Some(true) || settings.ipv4_stack == Some(false));
    }
    merged([host.options(&SAME.map(|name| (name, name))), renamed])
}

pub fn for_kubeadm(host: &mut Host<'_>, planned: Value) -> anyhow::Result<()> {
    let options = merged([options(host), planned]);
    let mut plan = host.task.call::<KubeHostPlan>(options.clone())?;
    let needs = listed(&plan.needs);
    if !(plan.packages.is_empty() && plan.downloads.is_empty()) {
        if asks_for(host, &plan.downloads) {
            return Ok(());
        }
        install(host, &plan)?;
        if !host.task.is_check_mode() {
            // Only now can kubeadm name its sandbox image, and containerd show its defaults.
            plan = host.task.call::<KubeHostPlan>(options)?;
            expect_installed(&plan)?;
        }
    }
    host.memory.cri_socket = plan.cri_socket.clone();
    apply(host, &plan, &needs)
}

/// Carries out all but the plan's packages and downloads. `needs` is what the summary says of it.
pub fn apply(host: &mut Host<'_>, plan: &Plan, needs: &str) -> anyhow::Result<()> {
    if !needs.is_empty() {
        configure(host, plan)?;
        host.output.told.push(format!("{}: {needs}", host.passive("set up")));
    }
    Ok(())
}

/// Copies one program from the controller, unless the host has that very file.
pub fn program(host: &mut Host<'_>, name: &str) -> anyhow::Result<()> {
    let folder = host.settings.bin_dir.as_deref().unwrap_or(Path::new("/usr/local/bin")).to_owned();
    program_into(host, name, &folder)
}

pub fn program_into(host: &mut Host<'_>, name: &str, folder: &Path) -> anyhow::Result<()> {
    let settings = &host.settings;
    if !settings.binaries_dir_files.iter().any(|file| file == name) {
        Err(Fault::new(Reason::MissingFile, format!("there is no {name} in kubejoin_binaries_dir"))
            .with_hint("Put it there, or unset that variable."))?;
    }
    let files = [format!("{name}.sha256")];
    let checksum = prepare::checksum_for(
        name,
        &files,
        &settings.kubejoin_binary_checksums,
        &settings.binaries_dir_checksums,
    )?;
    let dest = folder.join(name).display().to_string();
    if programs::run(&["sh", "-c", "test -x \"$0\" && sha256sum <\"$0\"", &dest])
        .is_ok_and(|line| line.starts_with(&checksum))
    {
        return Ok(());
    }
    let downloads = [Download { name: name.to_owned(), checksum, dest, ..Download::default() }];
    if asks_for(host, &downloads) { Ok(()) } else { fetch(host, &downloads[0], "") }
}

/// Whether the step has to be called again, with files from the controller.
pub fn asks_for(host: &mut Host<'_>, downloads: &[Download]) -> bool {
    if host.uploads.is_none() && !host.task.is_check_mode() {
        let copied = downloads.iter().filter(|download| download.url.is_none());
        host.output.wants = copied.map(|download| download.name.clone()).collect();
    }
    !host.output.wants.is_empty()
}

fn install(host: &mut Host<'_>, plan: &Plan) -> anyhow::Result<()> {
    for command in &plan.package_commands {
        let words: Vec<_> = WITH_ENVIRONMENT.into_iter().chain(command.iter().map(String::as_str)).collect();
        host.act(&command.join(" "), || {
            let attempt = || match programs::run_with_input(&words, &plan.download_environment) {
                Err(fault) if fault.to_string().contains("Could not get lock") => Err(fault),
                ended => Ok(ended),
            };
            poll::until(Deadline::after(LOCK_PATIENCE), attempt)?
                .map(drop)
                .map_err(|fault| fault.about(command.join(" ")))
        })?;
    }
    plan.downloads.iter().try_for_each(|download| fetch(host, download, &plan.download_environment))
}

pub fn fetch(host: &mut Host<'_>, download: &Download, environment: &str) -> anyhow::Result<()> {
    let Download { name, url, login, checksum, dest } = download;
    let folder = host.uploads.as_deref().filter(|_| url.is_none()).unwrap_or(Path::new(STAGING));
    let file = folder.join(name).display().to_string();
    let [url, login] = [url, login].map(|text| text.as_deref().unwrap_or_default());
    let words = [
        "sh",
        "-c",
        include_str!("install.sh"),
        "install.sh",
        "/dev/stdin",
        &file,
        url,
        login,
        checksum,
        dest,
    ];
    host.act(&format!("install {name}"), || programs::run_with_input(&words, environment).map(drop))
}

fn expect_installed(plan: &Plan) -> Result<()> {
    let lacking = listed(plan.packages.iter().chain(plan.downloads.iter().map(|download| &download.name)));
    lacking.is_empty().then_some(()).ok_or_else(|| {
        Fault::new(Reason::UnsupportedHost, format!("after the installation this host still lacks {lacking}"))
            .with_hint("Check that the files are for this CPU, and of the release that was asked for.")
    })
}

fn configure(host: &mut Host<'_>, plan: &Plan) -> anyhow::Result<()> {
    if plan.edits_fstab {
        // The lines around it may hold the password of a share, so there is no diff.
        host.act("comment swap out of /etc/fstab", || {
            let old = files::read(Path::new(FSTAB))?;
            let care = Care { backup: true, adds_secret: false };
            files::exchange(Path::new(FSTAB), Some(&old), &prepare::without_swap(&old), care).map(drop)
        })?;
    }
    host.create_folders(plan.folders.iter().map(Path::new))?;
    for file in &plan.files {
        if !host.task.is_check_mode() {
            validate(file)?;
        }
        write(host, Path::new(&file.path), &file.content, file.has_login, !file.has_login)?;
    }
    if let Some(path) = &plan.runtime_environment_file {
        let (path, content) = (Path::new(path), &plan.runtime_environment);
        // No copy of an old password is kept.
        host.act(&format!("write {}", path.display()), || {
            let care = Care { backup: false, adds_secret: true };
            files::exchange(path, files::read_if_present(path)?.as_deref(), content, care).map(drop)
        })?;
    }
    plan.commands
        .iter()
        .try_for_each(|words| host.command(&words.iter().map(String::as_str).collect::<Vec<_>>()))
}

/// Keeps a copy of a file that it replaces.
pub fn write(
    host: &mut Host<'_>,
    path: &Path,
    content: &str,
    is_private: bool,
    has_diff: bool,
) -> anyhow::Result<()> {
    let old = files::read_if_present(path)?;
    if old.as_deref() == Some(content) {
        return Ok(());
    }
    let (before, after) =
        if has_diff { (old.as_deref().unwrap_or_default(), content) } else { ("", "(not shown)") };
    host.task.change(Diff::new(path.display(), before, after), || {
        files::exchange(path, old.as_deref(), content, Care { backup: true, adds_secret: is_private })?;
        programs::run(&["chmod", if is_private { "600" } else { "644" }, &path.to_string_lossy()])
    })?;
    Ok(())
}

fn validate(file: &File) -> Result<()> {
    let Some(command) = &file.validate else { return Ok(()) };
    let draft = PathBuf::from(format!("{}.kubejoin-draft", file.path));
    let name = draft.to_string_lossy();
    files::exchange(&draft, files::read_if_present(&draft)?.as_deref(), &file.content, Care::default())?;
    let verdict = programs::run(
        &command.split(' ').map(|word| if word == "%s" { &name } else { word }).collect::<Vec<_>>(),
    );
    programs::run(&["rm", &name])?;
    verdict.map(drop).map_err(|fault| match file.has_login {
        // Its complaint may quote a password.
        true => Fault::new(Reason::UnsupportedHost, format!("`{command}` refuses the new {}", file.path)),
        false => fault,
    })
}
