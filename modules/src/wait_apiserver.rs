use std::num::NonZeroU32;
use std::time::Instant;

use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::distro::KUBEADM;
use join_core::health::{Check, State};
use join_core::kubeadm::component::{Component, Listener};
use join_core::kubeadm::layout;
use join_core::selection::MAX_CANDIDATES;
use join_core::waiting::{Progress, Require};
use join_core::{Address, Endpoint, Fault, FilePath, Reason, Secret, Timeout};
use join_host::kubeconfig::KubeconfigFile;
use join_host::poll::{self, Target};
use join_host::{Client, Credential, Deadline, files, system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{data_dir, endpoints};

pub struct WaitApiserver;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The API servers. By default the kubeconfig's server, unless `components` is set.
    #[serde(default)]
    url: Vec<Address>,
    /// Whether all targets must pass, or any one.
    #[serde(default)]
    require: Require,
    /// `ready` needs 200 from /readyz and `live` needs 200 from /livez. Any HTTP answer is `reachable`.
    #[serde(default)]
    state: State,
    /// The cluster's CA, as a path or PEM text. By default the kubeconfig's. With no CA, no credential is sent.
    ca_cert: Option<Secret>,
    /// A kubeconfig for the server, the CA and the credential.
    kubeconfig: Option<FilePath>,
    /// A bearer token, in place of the kubeconfig's credential.
    token: Option<Secret>,
    /// How many times in a row a target must pass.
    #[serde(default = "once")]
    successes: NonZeroU32,
    /// Whether to wait for this host's API server, controller manager and scheduler, each where it listens.
    #[serde(default)]
    components: bool,
    /// The folder of the components' static pod manifests. By default /etc/kubernetes/manifests.
    manifests_dir: Option<FilePath>,
    /// A kubeadm configuration file to read the components' addresses from, in place of the manifests.
    kubeadm_config: Option<FilePath>,
    /// The limit for the whole wait, in seconds.
    #[serde(default = "Timeout::of::<120>")]
    timeout: Timeout,
}

fn once() -> NonZeroU32 {
    NonZeroU32::MIN
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// How long the wait took, in seconds.
    elapsed: f64,
    /// How often the most-asked target was asked.
    attempts: u32,
    /// Whether the API servers that passed were verified against a CA.
    verified: bool,
    /// The last word of each target.
    targets: Vec<TargetReport>,
}

#[derive(Serialize, JsonSchema)]
struct TargetReport {
    /// The component's name, or `host:port`.
    name: String,
    /// Where it was asked.
    url: Endpoint,
    /// The HTTP status of its last answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    /// Why it did not pass.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    /// What was seen.
    #[serde(skip_serializing_if = "Option::is_none")]
    msg: Option<String>,
}

impl Module for WaitApiserver {
    const DOC: Doc = Doc {
        name: "wait_apiserver",
        summary: "Wait until API servers, or a host's control-plane components, are ready",
        description: &[
            "Polls ten times a second inside the process, and less often as a wait grows long or a server slow. At the deadline, `reason` is the last real cause, and \
             `not_ready` comes with `failed_checks`. 401 and 403 are never ready. Ten seconds of `wrong_ca` or \
             `wrong_name` end the wait early.",
            "The controller manager is asked /healthz and the scheduler /livez. They sign their own certificates, \
             so they are not verified and get no credential.",
        ],
        examples: include_str!("examples/wait_apiserver.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let (started, deadline) = (Instant::now(), Deadline::from(options.timeout));
        let targets = targets(&options, task)?;
        let (require, successes) = (options.require, options.successes.get());
        let mut progress = vec![Progress::default(); targets.len()];
        let outcomes = poll::watch(&targets, deadline);
        while !require.is_met(&progress, successes)
            && !require.is_hopeless(&progress)
            && !deadline.has_passed()
        {
            let Ok((index, outcome)) = outcomes.recv_timeout(deadline.remaining()) else { break };
            progress[index].record(outcome, started.elapsed());
        }
        let histories = || targets.iter().zip(&progress);
        let met = require.is_met(&progress, successes);
        let output = Output {
            elapsed: started.elapsed().as_millis() as f64 / 1000.0,
            attempts: progress.iter().map(|history| history.attempts).max().unwrap_or_default(),
            verified: histories()
                .any(|(target, history)| target.client.verifies() && history.shortfall(successes).is_none()),
            targets: histories()
                .map(|(target, history)| TargetReport::new(target, history, successes, met))
                .collect(),
        };
        // The target that ended the wait early is the one to report.
        let failing = histories()
            .filter_map(|(target, history)| Some((target, history, history.shortfall(successes)?)));
        match failing.min_by_key(|(_, history, _)| !history.is_hopeless()) {
            Some((target, _, fault)) if !met => Err(fault
                .about(format!("gave up on {} after {:.1} s", target.label(), output.elapsed))
                .with_details(output))?,
            _ => Ok(output),
        }
    }
}

impl TargetReport {
    fn new(target: &Target, history: &Progress, successes: u32, wait_succeeded: bool) -> Self {
        // With `require: any`, a target that was simply not waited for has no fault.
        let fault =
            history.shortfall(successes).filter(|_| !wait_succeeded || matches!(history.last, Some(Err(_))));
        let status = history.last.clone().and_then(|last| last.map_or_else(|fault| fault.status, Some));
        Self {
            name: target.component.map_or_else(|| target.server.authority(), str::to_owned),
            url: target.server.clone(),
            status,
            reason: fault.as_ref().map(|fault| fault.reason),
            msg: fault.map(|fault| fault.note.msg),
        }
    }
}

fn targets(options: &Options, task: &mut Task) -> anyhow::Result<Vec<Target>> {
    let kubeconfig =
        options.kubeconfig.as_deref().map(KubeconfigFile::read).transpose().context("option `kubeconfig`")?;
    let mut client = api_client(options, kubeconfig.as_ref(), task)?;
    if let Some(kubeconfig) = &kubeconfig {
        client = client.for_kubeconfig(&kubeconfig.config);
    }
    let mut servers: Vec<_> =
        endpoints(&options.url, KUBEADM.api_port).into_iter().map(Endpoint::without_health_path).collect();
    if servers.len() > MAX_CANDIDATES {
        Err(Fault::new(Reason::TooLarge, format!("option `url` has more than {MAX_CANDIDATES} entries")))?;
    }
    if servers.is_empty() && !options.components {
        let missing =
            || Fault::invalid_argument("one of the options `url`, `kubeconfig` and `components` is required");
        servers.push(kubeconfig.ok_or_else(missing)?.config.server);
    }
    let api_server = |server| Target {
        component: None,
        server,
        client: client.clone(),
        check: Check::for_state(options.state),
    };
    let mut targets: Vec<_> = servers.into_iter().map(api_server).collect();
    for component in Component::ALL.into_iter().filter(|_| options.components) {
        targets.push(Target {
            component: Some(component.name()),
            server: listener(component, options)?.endpoint(system::is_local),
            client: if component == Component::ApiServer { client.clone() } else { Client::unverified() },
            check: component.check(options.state),
        });
    }
    Ok(targets)
}

fn listener(component: Component, options: &Options) -> anyhow::Result<Listener> {
    let folder = match (&options.manifests_dir, &options.kubeadm_config) {
        (Some(_), Some(_)) => Err(Fault::invalid_argument(
            "the options `manifests_dir` and `kubeadm_config` exclude each other",
        ))?,
        (None, Some(path)) => {
            return files::parse(path, |source| Listener::from_configuration(component, source))
                .context("option `kubeadm_config`");
        }
        (Some(folder), None) => folder.to_path_buf(),
        (None, None) => data_dir(None).join(layout::MANIFESTS),
    };
    files::parse(&folder.join(component.manifest_file()), |source| Listener::from_manifest(component, source))
        .context("option `manifests_dir`")
}

fn api_client(
    options: &Options,
    kubeconfig: Option<&KubeconfigFile>,
    task: &mut Task,
) -> anyhow::Result<Client> {
    let credential = match (&options.token, kubeconfig) {
        (Some(token), _) => Credential::default().with_token(token).context("option `token`")?,
        (None, Some(kubeconfig)) => kubeconfig.credential()?,
        (None, None) => Credential::default(),
    };
    if credential.is_empty() && kubeconfig.is_some_and(|kubeconfig| kubeconfig.config.user.uses_plugin) {
        task.warn("The kubeconfig's credential plugin is not run, so the server is asked anonymously.");
    }
    let ca = match (files::ca_bundle(options.ca_cert.as_ref())?, kubeconfig) {
        (None, Some(kubeconfig)) => kubeconfig.ca()?,
        (given, _) => given,
    };
    let Some(ca) = ca else {
        if !credential.is_empty() {
            task.warn("With no CA the server cannot be verified, so no credential is sent. Set `ca_cert`.");
        }
        return Ok(Client::unverified());
    };
    Ok(Client::verified(
        &ca,
        kubeconfig.and_then(|kubeconfig| kubeconfig.config.tls_server_name.as_ref()),
        credential,
    )?)
}
