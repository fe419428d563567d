//! Keeps, installs or replaces containerd.

use super::facts::{Program, SELINUX_MODE, unit_file};
use super::system::Family;
use super::{File, Planner, Release, cni, containerd_config as config, unsupported};
use crate::values::listed;
use crate::{Fault, Result};

pub(super) const UPSTREAM_FOLDER: &str = "/usr/local/bin";

/// The oldest containerd that runs the pods of a Kubernetes release.
fn oldest_for(kubernetes: &Release) -> Release {
    Release::new(match kubernetes.minor() {
        ..=34 => [1, 6, 15],
        35..=37 => [1, 7, 0],
        // The kubelet asks the runtime for its cgroup driver.
        _ => [2, 0, 0],
    })
}

impl Planner<'_> {
    pub(super) fn containerd(&mut self) -> Result<()> {
        let runtime = &self.facts.containerd;
        if runtime.unit.is_masked() {
            return Err(unsupported("containerd's service is masked", "Run `systemctl unmask containerd`."));
        }
        let oldest = oldest_for(&self.request.kube_version);
        let is_fit =
            |program: &Program| program.release.as_ref().is_some_and(|it| it.numbers >= oldest.numbers);
        let in_use = runtime.programs.first();
        if let Some(old) = in_use.filter(|program| !is_fit(program)) {
            self.refuse_to_replace(old, &oldest)?;
        }
        let (program, brings_unit) = match runtime.programs.iter().find(|program| is_fit(program)) {
            Some(program) => {
                self.runc()?;
                (program.clone(), false)
            }
            None => self.install_containerd(&oldest)?,
        };
        let is_in_use = runtime.unit.exists() && in_use.is_some_and(|used| used.path == program.path);
        if !is_in_use && !brings_unit {
            let unit = include_str!("files/containerd.service").replace("{program}", &program.path);
            self.plan.file(unit_file("containerd"), unit);
        }
        let is_reconfigured = self.configure_containerd(&program)?;
        let has_new_proxy = self.runtime_proxy("containerd", "");
        self.runtime_service("containerd", runtime, !is_in_use || is_reconfigured || has_new_proxy);
        Ok(())
    }

    /// What else depends on this containerd.
    fn other_users(&self) -> Option<String> {
        let busy: Vec<_> = self.facts.busy_namespaces.iter().filter(|name| *name != "k8s.io").collect();
        if self.facts.commands.contains("dockerd") {
            return Some("Docker uses it".to_owned());
        }
        (!busy.is_empty()).then(|| format!("it runs containers in the namespace {}", listed(busy)))
    }

    fn refuse_to_replace(&self, old: &Program, oldest: &Release) -> Result<()> {
        let is_wanted_as_package = self
            .request
            .containerd_package
            .as_ref()
            .map(|package| format!("it is to come from the package {package}"));
        let has_own_flags = (self.facts.containerd.unit.command().len() > 1)
            .then(|| "its service has options that a new one would lack".to_owned());
        let Some(obstacle) = self.other_users().or(is_wanted_as_package).or(has_own_flags) else {
            return Ok(());
        };
        let found = old.release.as_ref().map_or("of an unknown release".to_owned(), ToString::to_string);
        Err(unsupported(
            format!(
                "{} is {found}, and Kubernetes {} needs {oldest} or later. It is not replaced, because {obstacle}",
                old.path, self.request.kube_version
            ),
            "Upgrade containerd in the way that it was installed, or remove it.",
        ))
    }

    /// Returns the program as it will be, and whether a unit comes with it.
    fn install_containerd(&mut self, oldest: &Release) -> Result<(Program, bool)> {
        let request = self.request;
        let archive = self.containerd_archive(UPSTREAM_FOLDER);
        let in_use = self.facts.containerd.programs.first();
        let packaged = self.system.packaged_containerd;
        let package_will_do = in_use.is_none() && packaged.is_some_and(|numbers| numbers >= oldest.numbers);
        let package = match &request.containerd_package {
            Some(package) => Some(package.0.as_str()),
            None => (!self.is_offered(&archive) && package_will_do).then_some("containerd"),
        };
        if let Some(package) = package {
            if package == "containerd" && packaged.is_some() && !package_will_do && self.system.is_frozen {
                return Err(unsupported(
                    format!(
                        "Kubernetes {} needs containerd {oldest} or later, and the package of {} is older",
                        request.kube_version, self.system.name
                    ),
                    "Unset kubejoin_containerd_package to get upstream's release.",
                ));
            }
            self.plan.package(package);
            let release = Some(packaged.map_or(oldest.clone(), Release::new));
            return Ok((
                Program { path: "/usr/bin/containerd".to_owned(), release, ..Program::default() },
                true,
            ));
        }
        if !self.system.is_supported || self.facts.read_only_folders.contains(UPSTREAM_FOLDER) {
            return Err(self.cannot_install(&format!("containerd {oldest} or later")));
        }
        if request.containerd_version.numbers < oldest.numbers {
            return Err(Fault::invalid_argument(format!(
                "option `containerd_version`: Kubernetes {} needs {oldest} or later",
                request.kube_version
            )));
        }
        if self.system.family == Family::RedHat && self.facts.files.contains_key(SELINUX_MODE) {
            self.plan.package("container-selinux");
        }
        // runc comes first, since a later run takes containerd as the sign that both are there.
        self.download(self.runc_program())?;
        self.download(archive)?;
        let program = Program {
            path: format!("{UPSTREAM_FOLDER}/containerd"),
            release: Some(request.containerd_version.clone()),
            // It will read the same file, but the old one's defaults may be its packager's.
            settings: self
                .facts
                .files
                .get(config::path(&self.facts.containerd.unit))
                .cloned()
                .unwrap_or_default(),
            is_packaged: false,
        };
        Ok((program, false))
    }

    fn cannot_install(&self, what: &str) -> Fault {
        if self.system.is_supported {
            let problem = format!("this host lacks {what}, and {UPSTREAM_FOLDER} is read-only");
            return unsupported(problem, "Install that yourself.");
        }
        self.system.refusal(what)
    }

    /// For a containerd that was unpacked by hand. A package brings its own.
    fn runc(&mut self) -> Result<()> {
        let names_another = |program: &Program| !config::strings(&program.settings, "BinaryName").is_empty();
        if self.facts.commands.contains("runc") || self.facts.containerd.programs.iter().any(names_another) {
            return Ok(());
        }
        if self.facts.read_only_folders.contains(UPSTREAM_FOLDER) {
            return Err(self.cannot_install("runc"));
        }
        self.download(self.runc_program())
    }

    /// Returns whether the configuration is written.
    fn configure_containerd(&mut self, program: &Program) -> Result<bool> {
        let path = config::path(&self.facts.containerd.unit);
        let current = self.facts.files.get(path).map_or("", String::as_str);
        let options = &self.request.containerd_cri_options;
        let (read, wanted) = (cni::folders_in(&program.settings), config::cni_folders(options));
        if config::suits_kubelet(&program.settings) && (read == wanted || !config::is_outdated(current)) {
            if !read.iter().any(|folder| folder == cni::USUAL_FOLDER) && read != wanted {
                self.plan.warnings.push(format!(
                    "containerd looks for CNI plugins only in {}, but network add-ons put theirs in {}. Name that \
                     folder in {path}, or this one in the add-on.",
                    listed(&read),
                    cni::USUAL_FOLDER
                ));
            }
            self.cni_plugins(&read)?;
            return Ok(false);
        }
        if let Some(users) =
            self.other_users().filter(|_| !config::is_ours(current) && !config::is_stock(current))
        {
            return Err(unsupported(
                format!(
                    "containerd lacks the CRI or systemd cgroups. {path} is not replaced, because it has settings of \
                     its own and {users}"
                ),
                "In that file, take cri out of disabled_plugins, and set SystemdCgroup = true in runc's options.",
            ));
        }
        self.cni_plugins(&wanted)?;
        let sandbox_image = self.facts.images.lines().find(|image| image.contains("/pause:"));
        if sandbox_image.is_none() && self.plan.downloads.is_empty() && !options.contains_key("sandbox_image")
        {
            self.plan.warnings.push(
                "`kubeadm config images list` named no sandbox image, so containerd uses its own default."
                    .to_owned(),
            );
        }
        self.plan.need("containerd's configuration");
        let content = config::render(program.release.as_ref(), sandbox_image, options)?;
        self.plan.add_file(File {
            path: path.to_owned(),
            has_login: config::has_login(&content) || config::has_login(current),
            content,
            validate: Some(format!("{} --config %s config dump", program.path)),
        });
        Ok(true)
    }
}
