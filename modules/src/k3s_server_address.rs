use std::path::{Path, PathBuf};

use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::distro::service::{Service, Setting, Source};
use join_core::distro::unit::UnitName;
use join_core::distro::{Distribution, Family, PROFILES, Profile, supervised};
use join_core::health::Check;
use join_core::membership::NamedServer;
use join_core::pki::CaBundle;
use join_core::repoint::Repoint;
use join_core::selection::{CandidateReport, Mode};
use join_core::{Address, Fault, FilePath, Reason, Result, Secret, Timeout};
use join_host::installation::Installation;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Credential, Deadline, files, race, service, supervisor, system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{endpoints, refuse_wildcards, server_diff};

pub struct K3sServerAddress;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The replacements, in order. One without a port takes the original's.
    #[serde(default)]
    servers: Vec<Address>,
    /// `if_unreachable` keeps the original server while it is usable. `always` takes the first usable replacement.
    #[serde(default)]
    mode: Mode,
    /// The cluster's shared endpoint, with `servers` as its single servers. A node that names one of those
    /// returns to the endpoint as soon as that works; with `mode: always`, so does any other.
    endpoint: Option<Address>,
    /// `k3s` or `rke2`. By default the one that has a server set on this host.
    distribution: Option<Distribution>,
    /// The systemd unit. By default the distribution's own, and of several the one that is enabled.
    service: Option<UnitName>,
    /// The node's data folder. By default the one that its service uses.
    data_dir: Option<FilePath>,
    /// The cluster's CA, as a path or PEM text. By default the one in `data_dir`.
    ca_cert: Option<Secret>,
    /// Where the node's file system is mounted, if it is not this host's own.
    root: Option<FilePath>,
    /// Whether to keep a copy of the old file beside it.
    #[serde(default)]
    backup: bool,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<10>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The server that the node names now.
    server: String,
    /// The server that it named before.
    original_server: String,
    /// `k3s` or `rke2`.
    distribution: Distribution,
    /// The file in which the server is set.
    path: String,
    /// `command_line`, `config` or `environment`.
    source: Source,
    /// The systemd unit to restart.
    service: Option<String>,
    /// Whether it names a single server in place of `endpoint`.
    pub pinned: bool,
    /// The copy of the old file.
    #[serde(skip_serializing_if = "Option::is_none")]
    backup_file: Option<String>,
    /// The servers that were tried, in order.
    candidates: Vec<CandidateReport>,
}

impl Module for K3sServerAddress {
    const DOC: Doc = Doc {
        name: "k3s_server_address",
        summary: "Point a k3s or RKE2 node at a live server of the same cluster",
        description: &[
            "Changes `server` in the one place that counts: the unit's command line, or else the last configuration \
             file or drop-in that sets it, or else the unit's environment. Comments, quoting, line ends, the owner, \
             the mode and symlinks survive, and the write is atomic.",
            "A server is usable if the node's own CA verifies it and its supervisor is ready. The token is never sent. \
             An address that lacks `https://`, which the node cannot use, gets it.",
            "A running node does not notice the change. Reload systemd and restart `service`.",
        ],
        examples: include_str!("examples/k3s_server_address.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        refuse_wildcards("servers", &options.servers)?;
        refuse_wildcards("endpoint", &options.endpoint)?;
        if options.servers.is_empty() && options.endpoint.is_none() {
            Err(Fault::invalid_argument("one of the options `servers` and `endpoint` is required"))?;
        }
        let root = options.root.as_deref().unwrap_or(Path::new("/"));
        let (service, setting) = find_server(&options, root)?;
        let (file, source) = setting.place();
        let path = file.path.display().to_string();
        let current = setting.endpoint(service.profile).context(path.clone())?;
        let endpoint = options.endpoint.as_ref().map(|endpoint| endpoint.or_port(current.port));
        let servers = endpoints(&options.servers, current.port);
        let rule = Repoint {
            current: &current,
            endpoint: endpoint.as_ref(),
            servers: &servers,
            mode: options.mode,
            is_local: system::is_local,
        };
        let data_dir = options
            .data_dir
            .as_deref()
            .map_or_else(|| service::under(root, &service.data_dir()), PathBuf::from);
        let ca = cluster_ca(&options, service.profile, &data_dir)?;
        let (credential, check) = readiness(service.profile, &data_dir);
        let trials =
            race::first_usable(rule.candidates(), options.timeout.into(), move |server, deadline| {
                supervisor::probe_as_agent(server, &ca, credential.clone(), check, deadline)
            })?;
        let server = rule.choose(&trials).context(path.clone())?;
        let mut backup = None;
        let stays = *server == current && setting.is_https();
        if !stays {
            let content = setting.replaced_by(server).context(path.clone())?;
            backup = task.change(server_diff(&path, &setting.value, server), || {
                let care = files::Care { backup: options.backup, adds_secret: false };
                files::exchange(&file.path, Some(&file.content), &content, care)
            })?;
        }
        let pinned = rule.is_pinned_at(server);
        if let (true, Some(endpoint)) = (pinned, &endpoint) {
            task.warn(format!(
                "{path} is pinned to the server {server}, until a run finds {endpoint} usable."
            ));
        }
        Ok(Output {
            server: if stays { setting.value.clone() } else { server.to_string() },
            original_server: setting.value.clone(),
            distribution: service.profile.distribution,
            path,
            source,
            service: service.name,
            pinned,
            backup_file: backup.flatten().map(|backup| backup.display().to_string()),
            candidates: trials.reports(),
        })
    }
}

/// The server that an agent names, and whether it works.
pub fn named_server(node: &Installation, deadline: Deadline) -> Option<NamedServer> {
    let setting = node.service.server()?;
    let server = setting.endpoint(node.profile).ok()?;
    let (credential, check) = readiness(node.profile, &node.data_dir);
    let works = if setting.is_https() {
        let outcome = supervisor::probe_as_agent(&server, &node.ca().ok()?, credential, check, deadline);
        CandidateReport::surveyed(server.clone(), &outcome).usable
    } else {
        Some(false)
    };
    Some(NamedServer {
        resolves_to: Vec::new(),
        path: setting.place().0.path.display().to_string(),
        local: server.host.ip().is_some_and(system::is_local),
        works,
        server,
    })
}

fn find_server(options: &Options, root: &Path) -> Result<(Service, Setting)> {
    if options.distribution.is_some_and(|given| given.profile().family != Family::Supervised) {
        return Err(Fault::invalid_argument("option `distribution`: expected k3s or rke2")
            .with_hint("For the others, use kubeconfig_server."));
    }
    let is_meant = |profile: &&Profile| {
        profile.family == Family::Supervised
            && options.distribution.is_none_or(|given| given == profile.distribution)
    };
    let unit = options.service.as_ref().map(|name| name.0.as_str());
    let mut found = Vec::new();
    for profile in PROFILES.into_iter().filter(is_meant) {
        let service = service::read(profile, root, unit)?;
        if let (Some(name), None) = (unit, &service.name) {
            return Err(Fault::invalid_argument(format!("option `service`: there is no unit {name}")));
        }
        found.extend(service.server().map(|setting| (service, setting)));
    }
    match (found.pop(), found.is_empty()) {
        (Some(only), true) => Ok(only),
        (Some(_), false) => {
            Err(Fault::invalid_argument("this may be k3s or RKE2: set option `distribution`"))
        }
        (None, _) => Err(Fault::new(
            Reason::NoAddress,
            "no unit, configuration file or environment file sets a server",
        )
        .with_hint(
            "The server that founded a cluster has none. If the unit has an unusual name, set `service`.",
        )),
    }
}

fn cluster_ca(options: &Options, profile: &Profile, data_dir: &Path) -> Result<CaBundle> {
    let ca =
        files::ca_bundle(options.ca_cert.as_ref())?.or_else(|| join_host::node::own_ca(profile, data_dir));
    ca.ok_or_else(|| {
        Fault::invalid_argument(format!("{} holds no CA, so no server can be verified", data_dir.display()))
            .with_hint("Set `data_dir`, or `ca_cert` if this host has never joined.")
    })
}

/// The kubelet's certificate gets a true answer. Without a valid one, a server can still be seen to be up.
fn readiness(profile: &Profile, data_dir: &Path) -> (Credential, Check) {
    match KubeconfigFile::read(&data_dir.join(profile.layout.kubelet_kubeconfig))
        .and_then(|file| file.credential())
    {
        Ok(credential) => {
            (credential, supervised::readiness(profile, |status| matches!(status, 200 | 401 | 403)))
        }
        Err(_) => (Credential::default(), supervised::IS_UP),
    }
}
