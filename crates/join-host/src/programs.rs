//! Runs the host's own programs, and reads their logs.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use join_core::distro::{Family, Profile};
use join_core::values::Version;
use join_core::{Fault, Reason, Result, logs};

use crate::{files, static_pods};

/// How the name begins of a pod that only has its images pulled.
pub const PULLING_POD: &str = "kubejoin-pull-";
const POD_LOGS: &str = "/var/log/pods";
const OUTPUT_LINES: usize = 12;
const LOG_LINES: usize = 3;
/// Older errors are not about this run. A container that keeps failing is restarted at least every five minutes.
const RECENT: Duration = Duration::from_secs(600);

/// Returns what it printed.
pub fn run(words: &[impl AsRef<OsStr>]) -> Result<String> {
    run_with_input(words, "")
}

/// A fault holds the end of what it complained of, which the caller must redact.
pub fn run_with_input(words: &[impl AsRef<OsStr>], input: &str) -> Result<String> {
    let name =
        words.iter().map(|word| word.as_ref().to_string_lossy()).take_while(|word| !word.starts_with('-'));
    let name = name.take(4).collect::<Vec<_>>().join(" ");
    let failed = |why: String| {
        Fault::new(Reason::HostError, format!("`{name}` failed: {why}"))
            .with_hint("Remove the cause that it names, and run again.")
    };
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).env("LC_ALL", "C");
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let ended = child.and_then(|mut child| {
        // A program that ends before it has read its input tells why itself.
        let _ = child.stdin.take().map(|mut pipe| pipe.write_all(input.as_bytes()));
        child.wait_with_output()
    });
    let ended = ended.map_err(|error| failed(error.to_string()))?;
    if ended.status.success() {
        return Ok(String::from_utf8_lossy(&ended.stdout).into_owned());
    }
    let complaint = logs::tail(&String::from_utf8_lossy(&ended.stderr), OUTPUT_LINES).join(" | ");
    Err(failed(if complaint.is_empty() { ended.status.to_string() } else { complaint }))
}

/// The Kubernetes release of a program of k0s, k3s or RKE2.
pub fn release_of(profile: &Profile, program: &Path) -> Result<Version> {
    let asking = if profile.family == Family::K0s { "version" } else { "--version" };
    let printed = run(&[program.as_os_str(), asking.as_ref()])?;
    printed.split_whitespace().find_map(|word| word.parse().ok()).ok_or_else(|| {
        Fault::new(Reason::HostError, format!("{} does not tell its release", program.display()))
    })
}

pub fn find(name: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// The last errors of a systemd unit and of the control plane's static pods, each with its source.
pub fn logged_errors(unit: &str) -> Vec<String> {
    let since = format!("--since=-{}s", RECENT.as_secs());
    let journal = run(&["journalctl", "--unit", unit, &since, "--lines=300", "--output=cat", "--quiet"]);
    // The containers of such a pod are meant to fail.
    let journal: String = journal
        .unwrap_or_default()
        .split_inclusive('\n')
        .filter(|line| !line.contains(PULLING_POD))
        .collect();
    let own = logs::errors(&journal, LOG_LINES)
        .into_iter()
        .map(|line| format!("{unit}: {line}"))
        .collect::<Vec<_>>();
    own.into_iter().chain(static_pods::ALL.into_iter().flat_map(logged_errors_of)).collect()
}

/// The same for one static pod.
pub fn logged_errors_of(name: &str) -> Vec<String> {
    logged_errors_under(Path::new(POD_LOGS), name)
}

/// A container that has just been restarted has not logged its error yet, so the run before it stands in.
pub fn logged_errors_under(pods: &Path, name: &str) -> Vec<String> {
    let newest = newest_log(pods, name);
    let previous = newest.as_ref().and_then(|log| {
        let previous = log.with_file_name(format!("{}.log", restarts_before(log)?.checked_sub(1)?));
        (last_written(&previous)? > SystemTime::now() - RECENT).then_some(previous)
    });
    let errors = |log: PathBuf| {
        let end = run(&[OsStr::new("tail"), OsStr::new("--lines=300"), log.as_os_str()]).ok()?;
        let lines = logs::errors(&end, LOG_LINES);
        (!lines.is_empty()).then(|| lines.into_iter().map(|line| format!("{name}: {line}")).collect())
    };
    newest.and_then(errors).or_else(|| previous.and_then(errors)).unwrap_or_default()
}

/// How often a static pod that was made since then has been restarted.
pub fn restarts_since(name: &str, since: SystemTime) -> u32 {
    let count = |log: PathBuf| {
        last_written(&log).filter(|written| *written > since)?;
        restarts_before(&log)
    };
    newest_log(Path::new(POD_LOGS), name).and_then(count).unwrap_or(0)
}

/// The kubelet names a container's log by that number.
fn restarts_before(log: &Path) -> Option<u32> {
    log.file_stem()?.to_str()?.parse().ok()
}

fn newest_log(pods: &Path, container: &str) -> Option<PathBuf> {
    let pods = files::list(pods).ok()?;
    let is_its = |pod: &&PathBuf| pod.to_string_lossy().contains(&format!("/kube-system_{container}-"));
    let logs =
        pods.iter().filter(is_its).flat_map(|pod| files::list(&pod.join(container)).unwrap_or_default());
    logs.max_by_key(|log| last_written(log))
}

fn last_written(log: &Path) -> Option<SystemTime> {
    log.metadata().ok()?.modified().ok()
}
