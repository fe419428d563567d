//! Observes what `join_core::prepare` judges. It changes nothing.

use std::collections::BTreeSet;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::{env, fs, thread};

use join_core::compact::Gather;
use join_core::prepare::facts::{self, Program, Runtime, Unit};
use join_core::prepare::{Facts, Release, Request, cni_folders, containerd_config, embedded};
use join_core::{Fault, Reason, Result};
use rustix::fs::StatVfsMountFlags;

use crate::service::{self, under};
use crate::{Deadline, files, race};

const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const RUNNING_CONTAINERS: &str = "/run/containerd/io.containerd.runtime.v2.task";

/// Looks at the file system that is mounted at `root`, and asks the programs in it.
pub fn observe(root: &Path, request: Arc<Request>, deadline: Deadline) -> Result<Facts> {
    let host = Host::new(root, &request);
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(host.facts(&request)).is_ok());
    receiver.recv_timeout(deadline.remaining()).unwrap_or_else(|_| {
        Err(Fault::new(
            Reason::Timeout,
            "systemctl, the runtime or a Kubernetes program did not answer in time",
        )
        .with_hint("See whether this host is overloaded, or `systemctl status` hangs."))
    })
}

/// The part of it that matters to k0s, k3s and RKE2, whose unit is `service`.
pub fn observe_for_embedded(root: &Path, request: &Request, service: &str) -> Result<Facts> {
    let host = Host::new(root, request);
    let is_on = |name: &str| {
        let unit = host.unit(name);
        unit.is_active() || unit.0.lines().any(|line| line == "UnitFileState=enabled")
    };
    let mut facts = Facts {
        services: named(embedded::SERVICES, is_on),
        selinux_policies: host.names_in(embedded::SELINUX_POLICIES)?,
        commands: named(["apparmor_parser"], |name| host.find(name).is_some()),
        ..host.kernel_facts()?
    };
    let proxy_files = facts::proxy_files(service);
    let own = [embedded::APPARMOR, embedded::UFW_CONFIG, embedded::NETWORK_MANAGER_FILE];
    for path in
        own.into_iter().chain(embedded::CGROUP_CONTROLLERS).chain(proxy_files.iter().map(String::as_str))
    {
        // A kernel may refuse to show what it has turned off.
        facts.files.extend(host.read(path).ok().flatten().map(|content| (path.to_owned(), content)));
    }
    Ok(facts)
}

struct Host {
    root: PathBuf,
    folders: Vec<String>,
}

impl Host {
    fn new(root: &Path, request: &Request) -> Self {
        let inherited = env::var("PATH").unwrap_or_default();
        let inherited = inherited.split(':').filter(|folder| folder.starts_with('/'));
        let folders = [request.bin_dir.0.as_str()].into_iter().chain(SYSTEM_FOLDERS).chain(inherited);
        Self { root: root.to_owned(), folders: folders.map(str::to_owned).collect() }
    }

    /// Swap, forwarding and SELinux.
    fn kernel_facts(&self) -> Result<Facts> {
        let mut facts = Facts {
            has_swap: self.read("/proc/swaps")?.is_some_and(|swaps| swaps.contains("\n/")),
            fstab: String::from_utf8_lossy(&fs::read(self.at("/etc/fstab")).unwrap_or_default()).into_owned(),
            swap_services: named(facts::SWAP_SERVICES, |name| service::is_enabled(&self.root, name)),
            ..Facts::default()
        };
        self.read_into(&mut facts, [facts::MODULES_FILE, facts::SYSCTL_FILE, facts::SYSCTL_IPV6_FILE])?;
        self.read_into(&mut facts, [facts::SELINUX_CONFIG, facts::SELINUX_MODE, facts::IPV6_FORWARDING])?;
        self.read_into(&mut facts, facts::FORWARDING)?;
        Ok(facts)
    }

    fn facts(&self, request: &Request) -> Result<Facts> {
        let uname = rustix::system::uname();
        let unloaded_modules = self.unloaded_modules()?;
        let mut dry_run = vec!["--dry-run", "--all"];
        dry_run.extend(unloaded_modules.iter().map(String::as_str));
        let mut facts = Facts {
            os_release: self
                .read("/etc/os-release")?
                .or(self.read("/usr/lib/os-release")?)
                .unwrap_or_default(),
            machine: uname.machine().to_string_lossy().into_owned(),
            kernel_release: uname.release().to_string_lossy().into_owned(),
            has_systemd: self.exists("/run/systemd/system")?,
            has_cgroup_v2: self.exists("/sys/fs/cgroup/cgroup.controllers")?,
            is_member: self.exists("/etc/kubernetes/kubelet.conf")?,
            can_load_modules: unloaded_modules.is_empty() || self.ask("modprobe", &dry_run).is_some(),
            commands: named(facts::COMMANDS, |name| self.find(name).is_some()),
            kubelet: self.unit("kubelet"),
            unloaded_modules: unloaded_modules.clone(),
            ..self.kernel_facts()?
        };

        let is_member = request.takes_for_member(facts.is_member);
        let programs = race::each(&facts::KUBERNETES_PROGRAMS, |name| {
            let path = self.find(name)?;
            let program =
                if is_member { Program { path, ..Program::default() } } else { self.program(name, path) };
            Some((name.to_string(), program))
        });
        facts.programs = programs.into_iter().flatten().gather();
        if !is_member {
            self.add_runtimes(&mut facts, request)?;
        }
        let folders = facts.plugins.keys().map(String::as_str).chain([&request.bin_dir.0, "/usr/local/bin"]);
        facts.read_only_folders = named(folders, |folder| self.is_read_only(folder));
        Ok(facts)
    }

    fn add_runtimes(&self, facts: &mut Facts, request: &Request) -> Result<()> {
        let unit = self.unit("containerd");
        let config = containerd_config::path(&unit).to_owned();
        // containerd fails on a file that is named and missing.
        let dump: &[&str] = if self.exists(&config)? {
            &["--config", &config, "config", "dump"]
        } else {
            &["config", "dump"]
        };
        facts.containerd = self.runtime("containerd", unit, dump, facts::CONTAINERD_SOCKET, Some(&config));
        facts.crio = self.runtime("crio", self.unit("crio"), &["config"], facts::CRIO_SOCKET, None);
        let proxy_files = ["containerd", "crio"].map(facts::proxy_files);
        self.read_into(facts, proxy_files.iter().flatten().chain([&config]).map(String::as_str))?;

        for namespace in self.names_in(RUNNING_CONTAINERS)? {
            if !self.names_in(&format!("{RUNNING_CONTAINERS}/{namespace}"))?.is_empty() {
                facts.busy_namespaces.push(namespace);
            }
        }
        let sockets = request.cri_socket.iter().map(|socket| socket.path.as_str());
        facts.sockets = named(sockets.chain([facts::CRI_DOCKERD_SOCKET]), |path| self.at(path).exists());
        for folder in cni_folders(request, facts) {
            facts.plugins.insert(folder.clone(), self.names_in(&folder)?);
        }
        // Given a version, kubeadm answers without asking the network.
        let version = format!("--kubernetes-version=v{}", request.kube_version);
        let repository = request.kube_image_repo.as_ref().map(|name| format!("--image-repository={name}"));
        let words: Vec<&str> =
            ["config", "images", "list", &version].into_iter().chain(repository.as_deref()).collect();
        facts.images = self.ask("kubeadm", &words).unwrap_or_default();
        Ok(())
    }

    fn program(&self, name: &str, path: String) -> Program {
        let words: &[&str] = match name {
            "kubeadm" => &["version", "--output=short"],
            "kubectl" => &["version", "--client"],
            _ => &["--version"],
        };
        let is_owned_by = |manager: &str, query: &str| self.ask(manager, &[query, &path]).is_some();
        Program {
            release: self.run(&path, words).as_deref().and_then(Release::printed_in),
            is_packaged: facts::KUBERNETES_PROGRAMS.contains(&name)
                && !path.starts_with("/usr/local/")
                && (is_owned_by("dpkg-query", "--search") || is_owned_by("rpm", "-qf")),
            path,
            ..Program::default()
        }
    }

    fn runtime(&self, name: &str, unit: Unit, dump: &[&str], socket: &str, config: Option<&str>) -> Runtime {
        let is_it = |path: &&&str| path.ends_with(&format!("/{name}")) && self.is_program(path);
        let mut paths: Vec<String> =
            unit.command().first().filter(is_it).map(ToString::to_string).into_iter().collect();
        paths.extend(self.find(name));
        paths.dedup();

        // The socket is made anew at every start.
        let written = |path: &str| fs::metadata(self.at(path)).and_then(|metadata| metadata.modified()).ok();
        let own_files = facts::proxy_files(name).into_iter().chain([facts::unit_file(name)]);
        let mut inputs = own_files.chain(paths.first().cloned()).chain(config.map(str::to_owned));
        let is_stale =
            written(socket).is_some_and(|started| inputs.any(|path| written(&path) > Some(started)));

        let programs = paths.into_iter().map(|path| Program {
            settings: self.run(&path, dump).unwrap_or_default(),
            ..self.program(name, path)
        });
        Runtime { programs: programs.collect(), unit, is_stale }
    }

    fn unloaded_modules(&self) -> Result<Vec<String>> {
        let file_systems = self.read("/proc/filesystems")?.unwrap_or_default();
        let modules = [
            ("overlay", file_systems.split_whitespace().any(|name| name == "overlay")),
            ("br_netfilter", self.exists("/proc/sys/net/bridge")?),
        ];
        Ok(modules.into_iter().filter(|(_, is_loaded)| !is_loaded).map(|(name, _)| name.to_owned()).collect())
    }

    fn unit(&self, name: &str) -> Unit {
        Unit(self.ask("systemctl", &["show", "--property", Unit::PROPERTIES, name]).unwrap_or_default())
    }

    fn is_read_only(&self, folder: &str) -> bool {
        let mount = self.at(folder).ancestors().find_map(|path| rustix::fs::statvfs(path).ok());
        mount.is_some_and(|mount| mount.f_flag.contains(StatVfsMountFlags::RDONLY))
    }

    fn at(&self, path: &str) -> PathBuf {
        under(&self.root, path)
    }

    fn exists(&self, path: &str) -> Result<bool> {
        files::exists(&self.at(path))
    }

    fn read(&self, path: &str) -> Result<Option<String>> {
        files::read_if_present(&self.at(path))
    }

    fn read_into<'a>(&self, facts: &mut Facts, paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
        for path in paths {
            facts.files.extend(self.read(path)?.map(|content| (path.to_owned(), content)));
        }
        Ok(())
    }

    fn names_in(&self, folder: &str) -> Result<BTreeSet<String>> {
        let paths = files::list(&self.at(folder))?;
        Ok(paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).gather())
    }

    fn is_program(&self, path: &str) -> bool {
        fs::metadata(self.at(path)).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    }

    fn find(&self, name: &str) -> Option<String> {
        self.folders.iter().map(|folder| format!("{folder}/{name}")).find(|path| self.is_program(path))
    }

    fn ask(&self, name: &str, words: &[&str]) -> Option<String> {
        self.run(&self.find(name)?, words)
    }

    /// What a program printed, if it succeeded.
    fn run(&self, path: &str, words: &[&str]) -> Option<String> {
        let output = Command::new(self.at(path)).args(words).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn named<'a, C: Default + Extend<String>>(
    names: impl IntoIterator<Item = &'a str>,
    test: impl Fn(&str) -> bool,
) -> C {
    names.into_iter().filter(|name| test(name)).map(str::to_owned).gather()
}
