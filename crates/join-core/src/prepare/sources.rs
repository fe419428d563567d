//! Upstream's files, and where a host gets each with its checksum.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::environment::Site;
use super::{Download, Planner, Release};
use crate::{Fault, Result};

pub(super) struct Artifact {
    /// For people.
    pub title: String,
    site: Site,
    folder: String,
    name: String,
    checksum_file: String,
    dest: String,
}

impl Planner<'_> {
    fn architecture(&self) -> &str {
        match self.facts.machine.as_str() {
            "x86_64" => "amd64",
            "aarch64" => "arm64",
            other => other,
        }
    }

    pub(super) fn kubernetes_program(&self, name: &str) -> Artifact {
        let release = &self.request.kube_version;
        Artifact {
            title: format!("{name} {release}"),
            site: Site::Kubernetes,
            folder: format!("v{release}/bin/linux/{}", self.architecture()),
            name: name.to_owned(),
            checksum_file: format!("{name}.sha256"),
            dest: format!("{}/{name}", self.request.bin_dir),
        }
    }

    pub(super) fn containerd_archive(&self, folder: &str) -> Artifact {
        let release = &self.request.containerd_version;
        let build = if self.system.needs_static_build { "containerd-static" } else { "containerd" };
        let name = format!("{build}-{release}-linux-{}.tar.gz", self.architecture());
        Artifact {
            title: format!("containerd {release}"),
            site: Site::GitHub,
            folder: release_folder("containerd/containerd", release),
            checksum_file: format!("{name}.sha256sum"),
            name,
            dest: format!("{folder}/"),
        }
    }

    pub(super) fn runc_program(&self) -> Artifact {
        let release = &self.request.runc_version;
        Artifact {
            title: format!("runc {release}"),
            site: Site::GitHub,
            folder: release_folder("opencontainers/runc", release),
            name: format!("runc.{}", self.architecture()),
            checksum_file: "runc.sha256sum".to_owned(),
            dest: "/usr/local/sbin/runc".to_owned(),
        }
    }

    pub(super) fn cni_archive(&self, folder: &str) -> Artifact {
        let release = &self.request.cni_version;
        let name = format!("cni-plugins-linux-{}-v{release}.tgz", self.architecture());
        Artifact {
            title: format!("CNI plugins {release} in {folder}"),
            site: Site::GitHub,
            folder: release_folder("containernetworking/plugins", release),
            checksum_file: format!("{name}.sha256"),
            name,
            dest: format!("{folder}/"),
        }
    }

    /// False when the user's own source, a folder or a mirror, has only Kubernetes.
    pub(super) fn is_offered(&self, artifact: &Artifact) -> bool {
        match self.request.binaries_dir {
            Some(_) => self.request.binaries_dir_files.contains(&artifact.name),
            None => Site::GitHub.is_mirrored(self.request) || !Site::Kubernetes.is_mirrored(self.request),
        }
    }

    pub(super) fn download(&mut self, artifact: Artifact) -> Result<()> {
        let given = given_checksum(&artifact.name, &self.request.checksums)?;
        let download = match &self.request.binaries_dir {
            Some(folder) => {
                let checksum = self.checksum_in_folder(&artifact).map_err(|it| it.about(folder.display()))?;
                Download { checksum, ..Download::default() }
            }
            None => {
                let (base, login) = artifact.site.address(self.request);
                let url = |name: &str| format!("{base}/{}/{name}", artifact.folder);
                Download {
                    url: Some(url(&artifact.name)),
                    login: login.map(|_| artifact.site.login_variable().to_owned()),
                    checksum: given.unwrap_or_else(|| url(&artifact.checksum_file)),
                    ..Download::default()
                }
            }
        };
        self.plan.need(artifact.title);
        self.plan.downloads.push(Download { name: artifact.name, dest: artifact.dest, ..download });
        Ok(())
    }

    fn checksum_in_folder(&self, artifact: &Artifact) -> Result<String> {
        let Artifact { name, checksum_file, title, .. } = artifact;
        if !self.is_offered(artifact) {
            let (base, _) = artifact.site.address(self.request);
            return Err(Fault::invalid_argument(format!("there is no {name}, and this host needs {title}"))
                .with_hint(format!(
                    "Put it and {checksum_file} in kubejoin_binaries_dir. Both are in {base}/{}/.",
                    artifact.folder
                )));
        }
        let files = [checksum_file.clone(), format!("{name}.sha256")];
        checksum_for(name, &files, &self.request.checksums, &self.request.binaries_dir_checksums)
    }
}

/// That of a file from the controller: the one that is `given`, or else the one in the first of its checksum `files`.
pub fn checksum_for(
    name: &str,
    files: &[String],
    given: &Map<String, Value>,
    texts: &BTreeMap<String, String>,
) -> Result<String> {
    let listed = || files.iter().find_map(|file| checksum_of(name, texts.get(file)?));
    given_checksum(name, given)?.or_else(listed).ok_or_else(|| {
        Fault::invalid_argument(format!("there is no SHA-256 checksum for {name}"))
            .with_hint(format!("Put it in {} beside it, or in kubejoin_binary_checksums.", files[0]))
    })
}

fn given_checksum(name: &str, given: &Map<String, Value>) -> Result<Option<String>> {
    let Some(value) = given.get(name) else { return Ok(None) };
    let text = value.as_str().unwrap_or_default().trim().to_ascii_lowercase();
    checksum(text.trim_start_matches("sha256:")).map(Some).ok_or_else(|| {
        Fault::invalid_argument(format!("option `checksums`: that of {name} is not 64 hexadecimal digits"))
    })
}

fn release_folder(project: &str, release: &Release) -> String {
    format!("{project}/releases/download/v{release}")
}

fn checksum(word: &str) -> Option<String> {
    (word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| word.to_ascii_lowercase())
}

/// The only checksum in a file, or the one on the line with that name. A signature around them is skipped.
fn checksum_of(name: &str, file: &str) -> Option<String> {
    let entries = file.split(['\r', '\n']).filter_map(|line| {
        // sha256sum puts the name last, and BSD's and OpenSSL's programs put it first, in brackets.
        let words = || line.split(|c: char| !c.is_ascii_alphanumeric() && !".-+_".contains(c));
        Some((words().find_map(checksum)?, words().any(|word| word == name)))
    });
    let entries: Vec<_> = entries.collect();
    let entry = entries.iter().find(|(_, is_named)| entries.len() == 1 || *is_named);
    entry.map(|(checksum, _)| checksum.clone())
}
