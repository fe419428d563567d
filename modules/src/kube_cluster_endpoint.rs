use std::num::NonZeroUsize;

use ansible_module::{Diff, Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::distro::KUBEADM;
use join_core::health::Check;
use join_core::kubeadm::bootstrap_token::{BootstrapToken, SECRETS_PATH, SELECTOR};
use join_core::kubeadm::shared_config::{self, SharedConfig};
use join_core::kubeconfig::Kubeconfig;
use join_core::selection::{Mode, PATIENCE};
use join_core::{Address, Endpoint, Fault, FilePath, Reason, Result, Timeout};
use join_host::api::Api;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Client, Deadline, kube_proxy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::{admin_kubeconfig, data_dir, refuse_wildcards, server_diff};

/// Controllers write to cluster-info too, so an update may have to be made again.
const MAX_CONFLICTS: usize = 5;

pub struct KubeClusterEndpoint;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The endpoint that the cluster should have on record.
    endpoint: Address,
    /// An administrator's kubeconfig. By default /etc/kubernetes/admin.conf. Its own server may be dead.
    kubeconfig: Option<FilePath>,
    /// `always` replaces every other server but a working one on loopback. `if_unreachable` keeps any that works.
    #[serde(default = "always")]
    mode: Mode,
    /// The server for kube-proxy, such as a local proxy, in place of whatever it has. It too must be ready.
    kube_proxy_server: Option<Address>,
    /// If set, kube-proxy's pods are restarted this many at a time, whenever a change to their configuration is
    /// outstanding from this call or an earlier one. A restart that runs out of time goes on at the next call.
    kube_proxy_batch_size: Option<NonZeroUsize>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<120>")]
    timeout: Timeout,
}

fn always() -> Mode {
    Mode::Always
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The endpoint, as a URL.
    pub endpoint: Endpoint,
    /// Which of `cluster-info`, `kubeadm-config` and `kube-proxy` changed.
    pub updated: Vec<&'static str>,
    /// Which of them keep another server, which works.
    kept: Vec<&'static str>,
    /// Whether kube-proxy's pods still run with their old configuration.
    kube_proxy_restart_pending: bool,
}

impl Module for KubeClusterEndpoint {
    const DOC: Doc = Doc {
        name: "kube_cluster_endpoint",
        summary: "Record a new endpoint in cluster-info, kubeadm-config and kube-proxy's configuration",
        description: &[
            "The endpoint must be ready, and verified by the cluster's CA and by name. cluster-info is signed anew in \
             the same update, so existing tokens go on working. A working loopback server, such as Kubespray's local \
             proxy, is deliberate and stays.",
        ],
        examples: include_str!("examples/kube_cluster_endpoint.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let deadline = Deadline::from(options.timeout);
        let endpoint = options.endpoint.or_port(KUBEADM.api_port);
        refuse_wildcards("endpoint", [&options.endpoint])?;
        let path = admin_kubeconfig(options.kubeconfig.as_ref(), data_dir(None));
        let kubeconfig = KubeconfigFile::read(&path)?;
        // Nodes will dial it under its own name, so the kubeconfig's tls-server-name must not vouch for it.
        let strict = Client::verified(&kubeconfig.required_ca()?, None, kubeconfig.required_credential()?)?
            .for_kubeconfig(&kubeconfig.config);
        strict
            .probe(&endpoint, Check::READY, deadline.within(4 * PATIENCE))
            .with_context(|| format!("option `endpoint`: {endpoint}"))?;
        let for_kube_proxy =
            options.kube_proxy_server.as_ref().map(|server| server.or_port(KUBEADM.api_port));
        if let Some(server) = &for_kube_proxy {
            strict
                .probe(server, Check::READY, deadline.within(4 * PATIENCE))
                .with_context(|| format!("option `kube_proxy_server`: {server}"))?;
        }
        let api = Api { client: strict, server: endpoint.clone(), ca: kubeconfig.required_ca()?, deadline };

        let mut output =
            Output { endpoint, updated: Vec::new(), kept: Vec::new(), kube_proxy_restart_pending: false };
        let may_stay = |server: &Endpoint| server.host.is_loopback() || options.mode == Mode::IfUnreachable;
        let mut stale = Vec::new();
        for config in SharedConfig::ALL {
            let Some(config_map) = api.get(&config.path())? else { continue };
            output.kube_proxy_restart_pending |= shared_config::is_restart_pending(&config_map);
            let own = for_kube_proxy.as_ref().filter(|_| config == SharedConfig::KubeProxy);
            let wanted = own.unwrap_or(&api.server);
            match config.endpoint(&config_map).context(config.name())? {
                Some(current) if current == *wanted => {}
                Some(current)
                    if own.is_none()
                        && may_stay(&current)
                        && works(&api, &current, config.document(&config_map)?).context(config.name())? =>
                {
                    output.kept.push(config.name())
                }
                // Every edit is tried before the first is made.
                current => stale.push(
                    config
                        .with_endpoint(&config_map, wanted, &[])
                        .map(|_| (config, current, wanted))
                        .context(config.name())?,
                ),
            }
        }
        for (config, current, wanted) in stale {
            let before = current.map_or("(none)".to_owned(), |current| current.to_string());
            task.change(server_diff(config.name(), before, wanted), || update(&api, config, wanted))?;
            output.updated.push(config.name());
            output.kube_proxy_restart_pending |= config == SharedConfig::KubeProxy;
        }
        if let (true, Some(batch_size)) = (output.kube_proxy_restart_pending, options.kube_proxy_batch_size) {
            task.change(Diff::new("kube-proxy pods", "running", "restarted"), || {
                kube_proxy::restart(&api, batch_size)
            })?;
            output.kube_proxy_restart_pending = false;
        }
        Ok(output)
    }
}

/// `document` is where the server is named.
fn works(api: &Api, server: &Endpoint, document: &str) -> Result<bool> {
    let outcome = api.client.probe(server, Check::READY, api.deadline.within(PATIENCE));
    if let (Err(fault), Ok(kubeconfig)) = (&outcome, Kubeconfig::parse(document)) {
        kubeconfig.expect_fair_verdict(fault)?;
    }
    Ok(outcome.err().is_none_or(|fault| fault.is_throttled()))
}

fn update(api: &Api, config: SharedConfig, server: &Endpoint) -> Result<()> {
    for _ in 0..MAX_CONFLICTS {
        let config_map = kube_proxy::without_progress(api.get(&config.path())?.unwrap_or(Value::Null));
        let tokens = match config {
            SharedConfig::ClusterInfo => api.list(SECRETS_PATH, &[SELECTOR], BootstrapToken::from_secret)?,
            _ => Vec::new(),
        };
        let tokens: Vec<_> = tokens.into_iter().flatten().collect();
        if api.replace(&config.path(), &config.with_endpoint(&config_map, server, &tokens)?)?.is_some() {
            return Ok(());
        }
    }
    Err(Fault::new(Reason::ApiError, format!("{} keeps changing", config.name()))
        .with_hint("Run the task again."))
}
