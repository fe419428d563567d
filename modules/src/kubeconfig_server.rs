use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::health::Check;
use join_core::repoint::{Repoint, pin_warning};
use join_core::selection::{CandidateReport, Mode};
use join_core::{Address, Fault, FilePath, Timeout};
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Credential, files, race, system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{endpoints, refuse_wildcards, server_diff};

pub struct KubeconfigServer;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The kubeconfig. The cluster of its current context is the one that changes.
    path: FilePath,
    /// The replacements, in order. One without a port takes the original's.
    #[serde(default)]
    servers: Vec<Address>,
    /// `if_unreachable` keeps the original server while it is usable. `always` takes the first usable replacement.
    #[serde(default)]
    mode: Mode,
    /// The cluster's shared endpoint, with `servers` as its single control planes. A kubeconfig that names one of
    /// those returns to the endpoint as soon as that works; with `mode: always`, so does any other.
    /// A working server on loopback, or at this host's own address, is deliberate and stays.
    endpoint: Option<Address>,
    /// Whether to keep a copy of the old file beside it.
    #[serde(default)]
    backup: bool,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<10>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The server that the file names now.
    pub server: String,
    /// The server that it named before.
    original_server: String,
    /// Whether it names a single control plane in place of `endpoint`.
    pub pinned: bool,
    /// The copy of the old file.
    #[serde(skip_serializing_if = "Option::is_none")]
    backup_file: Option<String>,
    /// The servers that were tried, in order.
    candidates: Vec<CandidateReport>,
}

impl Module for KubeconfigServer {
    const DOC: Doc = Doc {
        name: "kubeconfig_server",
        summary: "Point a stale kubeconfig at a live server of the same cluster",
        description: &[
            "A server is usable if the kubeconfig's own CA verifies it and it is ready, or answers 401 or 403, as it \
             does to an expired credential. Only the one value changes: comments, quoting, line ends, the owner, the mode and symlinks survive, and the write is atomic.",
            "No proxy is used. A server behind a `proxy-url` that does not answer directly is not judged dead: the module \
             fails with `proxied` and changes nothing.",
            "A running kubelet does not notice the change. Restart it.",
        ],
        examples: include_str!("examples/kubeconfig_server.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        refuse_wildcards("servers", &options.servers)?;
        refuse_wildcards("endpoint", &options.endpoint)?;
        let path = &options.path;
        let kubeconfig = KubeconfigFile::read(path).context("option `path`")?;
        let (current, original_server) =
            (&kubeconfig.config.server, kubeconfig.config.server_as_written.clone());
        let endpoint = options.endpoint.map(|endpoint| endpoint.or_port(current.port));
        let servers = endpoints(&options.servers, current.port);
        if servers.is_empty() && endpoint.is_none() {
            Err(Fault::invalid_argument("one of the options `servers` and `endpoint` is required"))?;
        }
        let rule = Repoint {
            current,
            endpoint: endpoint.as_ref(),
            servers: &servers,
            mode: options.mode,
            is_local: system::is_local,
        };
        // The credential gets a true answer where anonymous access is off. Without it, the server can still be judged.
        let client =
            kubeconfig.client_with(kubeconfig.credential().unwrap_or_else(|_| Credential::default()))?;
        let trials =
            race::first_usable(rule.candidates(), options.timeout.into(), move |server, deadline| {
                client.probe(server, Check::READY_OR_GUARDED, deadline)
            })?;
        kubeconfig.config.expect_fair_trial(&trials).with_context(|| path.display().to_string())?;
        let server = rule.choose(&trials).with_context(|| path.display().to_string())?;
        let mut output = Output {
            server: original_server.clone(),
            original_server,
            pinned: rule.is_pinned_at(server),
            backup_file: None,
            candidates: trials.reports(),
        };
        if !trials.servers.contains(current) {
            output.candidates.insert(0, CandidateReport::untried(current.clone()));
        }
        if server != current {
            let content =
                kubeconfig.config.with_server(server).with_context(|| path.display().to_string())?;
            let backup = task.change(server_diff(path.display(), &output.original_server, server), || {
                let care = files::Care { backup: options.backup, adds_secret: false };
                files::exchange(path, Some(kubeconfig.config.source()), &content, care)
            })?;
            output.backup_file = backup.flatten().map(|backup| backup.display().to_string());
            output.server = server.to_string();
        }
        if let (true, Some(endpoint)) = (output.pinned, &endpoint) {
            task.warn(pin_warning(path.display(), server, endpoint));
        }
        Ok(output)
    }
}
