//! Stops, starts and restarts the control plane's static pods, with any runtime and with the API down.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use join_core::kubeadm::component::{Manifest, with_label};
use join_core::kubeadm::layout;
use join_core::{Fault, Reason, Result};
use rustix::process::{Pid, Signal, kill_process};

use crate::{Deadline, files, poll, system};

pub const ETCD: &str = "etcd";
pub const API_SERVER: &str = "kube-apiserver";
pub const ALL: [&str; 4] = [ETCD, API_SERVER, "kube-controller-manager", "kube-scheduler"];

const RESTART_LABEL: &str = "kubejoin.cluster/restarted";
/// Requests end in this time. An API server would also wait a minute for its watches.
const GRACE: Duration = Duration::from_secs(5);
/// The kubelet may start a container again before it sees that the manifest is gone.
const QUIET: Duration = Duration::from_secs(1);

pub fn manifest(data_dir: &Path, name: &str) -> PathBuf {
    data_dir.join(layout::MANIFESTS).join(format!("{name}.yaml"))
}

fn stopped(data_dir: &Path, name: &str) -> PathBuf {
    data_dir.join(layout::STOPPED).join(format!("{name}.yaml"))
}

pub fn is_stopped(data_dir: &Path, name: &str) -> bool {
    stopped(data_dir, name).exists()
}

/// Its manifest, also while it is stopped.
pub fn source(data_dir: &Path, name: &str) -> Result<Option<String>> {
    files::read_if_present(&manifest(data_dir, name))?
        .map_or_else(|| files::read_if_present(&stopped(data_dir, name)), |found| Ok(Some(found)))
}

pub fn stop(data_dir: &Path, names: &[&str], deadline: Deadline) -> Result<()> {
    let mut manifests = Vec::new();
    for name in names {
        manifests.extend(source(data_dir, name)?.map(|source| Manifest::parse(&source, name)).transpose()?);
        files::rename_if_present(&manifest(data_dir, name), &stopped(data_dir, name))?;
    }
    let running = || manifests.iter().flat_map(processes).collect::<Vec<_>>();
    poll::until(deadline, || {
        end(&running());
        thread::sleep(QUIET);
        running().is_empty().then_some(()).ok_or_else(|| {
            Fault::new(Reason::HostError, "the control plane's processes do not end")
                .with_hint("Reboot this host, and run again.")
        })
    })
}

pub fn start(data_dir: &Path) -> Result<()> {
    ALL.iter()
        .try_for_each(|name| files::rename_if_present(&stopped(data_dir, name), &manifest(data_dir, name)))
}

/// A changed manifest makes a new pod, which does not wait out the old one's back-off. No kill leaves anything to undo.
pub fn restart(data_dir: &Path, names: &[&str]) -> Result<()> {
    for name in names {
        files::read_if_present(&manifest(data_dir, name))?
            .map_or(Ok(()), |source| replace(data_dir, name, &source))?;
    }
    Ok(())
}

/// The old pod's process has ended when this returns.
pub fn replace(data_dir: &Path, name: &str, new: &str) -> Result<()> {
    let path = manifest(data_dir, name);
    let source = files::read(&path)?;
    let old = processes(&Manifest::parse(&source, name)?);
    let labelled = with_label(new, RESTART_LABEL, &format!("at-{}", system::now()))?;
    files::exchange(&path, Some(&source), &labelled, files::Care::default())?;
    end(&old);
    Ok(())
}

/// While another program replaces a manifest, ends the old process as [`replace`] does.
pub fn hastening<T>(data_dir: &Path, name: &str, work: impl FnOnce() -> T) -> T {
    let path = manifest(data_dir, name);
    let source = files::read(&path).unwrap_or_default();
    let old = Manifest::parse(&source, name).map(|manifest| processes(&manifest)).unwrap_or_default();
    poll::during(work, || {
        let is_replaced = files::read(&path).is_ok_and(|now| now != source);
        if is_replaced {
            end(&old);
        }
        is_replaced
    })
}

/// A workload may run the same program, but not in the host's network and on the same files.
fn processes(manifest: &Manifest) -> Vec<Pid> {
    let (words, network) = (manifest.words(), fs::read_link("/proc/self/ns/net").ok());
    let of = |folder: PathBuf| {
        let pid = Pid::from_raw(folder.file_name()?.to_str()?.parse().ok()?)?;
        let line = fs::read_to_string(folder.join("cmdline")).ok()?;
        let is_it = line.split('\0').next() == words.first().copied()
            && line.split('\0').any(|word| word.contains("=/") && words.contains(&word))
            && fs::read_link(folder.join("ns/net")).ok() == network;
        is_it.then_some(pid)
    };
    files::list(Path::new("/proc")).unwrap_or_default().into_iter().filter_map(of).collect()
}

fn is_running(pid: Pid) -> bool {
    fs::read(format!("/proc/{}/cmdline", pid.as_raw_nonzero())).is_ok_and(|line| !line.is_empty())
}

fn end(pids: &[Pid]) {
    for signal in [Signal::TERM, Signal::KILL] {
        for pid in pids.iter().filter(|pid| is_running(**pid)) {
            // It may have ended by itself.
            let _ = kill_process(*pid, signal);
        }
        let _ = poll::until(Deadline::after(GRACE), || {
            if pids.iter().any(|pid| is_running(*pid)) { Err(()) } else { Ok(()) }
        });
    }
}
