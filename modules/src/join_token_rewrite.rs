use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::distro::{Distribution, Role};
use join_core::endpoint::distinct;
use join_core::health::Check;
use join_core::kubeadm::shared_config::ClusterInfo;
use join_core::selection::{CandidateReport, Mode, PATIENCE, Trials};
use join_core::token::{self, JoinToken, KubeadmJoin, Probe};
use join_core::{Address, Endpoint, Fault, FilePath, Secret, Timeout};
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Client, Credential, Deadline, cluster_info, files, race, supervisor};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{endpoints, refuse_wildcards, server_diff};

pub struct JoinTokenRewrite;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A k0s, k3s or RKE2 token, a `kubeadm join` command, a JoinConfiguration or a discovery kubeconfig. Give this or `path`.
    token: Option<Secret>,
    /// A file that holds one of those. It is rewritten in place.
    path: Option<FilePath>,
    /// The replacements, in order. One without a port takes the original's.
    #[serde(default)]
    servers: Vec<Address>,
    /// `if_unreachable` keeps the original server while it is usable. `always` takes the first of `servers` and dials nothing.
    #[serde(default)]
    mode: Mode,
    /// `worker` or `control_plane`, or a distribution's own word for it. A token for the other role is refused.
    role: Option<Role>,
    /// A token for another distribution is refused. By default it is detected, and a `K10` token is
    /// k3s's unless the port is 9345. A bare k3s or RKE2 password needs this option.
    distribution: Option<Distribution>,
    /// For a k3s or RKE2 token, which holds no address, the one that would have been used.
    server: Option<Address>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<10>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The token to join with.
    pub token: String,
    /// The distribution that it is for.
    distribution: Distribution,
    /// `worker` or `control_plane`. For a token that serves both, it repeats the option.
    role: Option<Role>,
    /// The server to join through, as a URL.
    pub server: String,
    /// The server that it named before.
    original_server: String,
    /// Whether the two differ.
    rewritten: bool,
    /// Whether joining with it ties the kubelet to one control plane until its kubeconfig is repointed.
    pins_kubelet: bool,
    /// Whether the server was verified against the token's CA or its hash.
    verified: bool,
    /// The original and the replacements, in order.
    candidates: Vec<CandidateReport>,
}

struct Choice {
    server: Endpoint,
    verified: bool,
    candidates: Vec<CandidateReport>,
}

impl Module for JoinTokenRewrite {
    const DOC: Doc = Doc {
        name: "join_token_rewrite",
        summary: "Point a join token at a server that is up",
        description: &[
            "Tries the token's own server and the replacements at once, and writes the first usable one into the \
             token. Nothing else in it changes. If none is usable, each one's own error is reported.",
            "Servers are verified against the CA or the CA hashes in the token. A k0s controller token is never sent; \
             a k0s worker token is sent only to a verified server, which must accept it.",
            "A k3s or RKE2 token stays as it is, and only the result's `server` changes. It is sent only to a server \
             whose CA matches its hash, so one without a hash is never sent.",
            "After token discovery, kubeadm goes on to the server in cluster-info. The module warns if that one is dead.",
        ],
        examples: include_str!("examples/join_token_rewrite.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        task.returns_secret();
        let (source, subject) = match (&options.token, &options.path) {
            (Some(token), None) => (token.expose().to_owned(), "option `token`".to_owned()),
            (None, Some(path)) => (files::read(path).context("option `path`")?, path.display().to_string()),
            _ => Err(Fault::invalid_argument("give exactly one of the options `token` and `path`"))?,
        };
        let token = JoinToken::parse_for(&source, options.distribution, options.server.as_ref())
            .context(subject.clone())?;
        token.expect(options.distribution, options.role).context(subject.clone())?;
        if options.server.is_some() && token.holds_server() {
            task.warn(
                "Option `server` is ignored, because this token names its own. Replacements go in `servers`.",
            );
        }
        if let Some(Err(fault)) = token.kubeadm_join().map(KubeadmJoin::expect_complete) {
            task.warn(format!("{subject}: {}", fault.note));
        }
        refuse_wildcards("server", &options.server)?;
        refuse_wildcards("servers", &options.servers)?;
        let replacements = endpoints(&options.servers, token.server.port);
        let Choice { server, verified, candidates } = choose(&token, replacements, &options, task)?;
        let rewritten = server != token.server;
        let text = token.with_server(&server).context(subject)?;
        if let (true, Some(path)) = (rewritten && token.holds_server(), &options.path) {
            task.change(server_diff(path.display(), token.server_url(), &server), || {
                files::exchange(path, Some(&source), &text, files::Care::default())
            })?;
        }
        Ok(Output {
            token: token::trim(&text),
            distribution: token.distribution(),
            role: token.role.or(options.role),
            server: if rewritten { server.to_string() } else { token.server_url() },
            original_server: token.server_url(),
            rewritten,
            pins_kubelet: rewritten && token.kubelet_keeps_server(),
            verified,
            candidates,
        })
    }
}

fn choose(
    token: &JoinToken,
    replacements: Vec<Endpoint>,
    options: &Options,
    task: &mut Task,
) -> anyhow::Result<Choice> {
    let first = replacements.first().cloned();
    let servers = distinct([token.server.clone()].into_iter().chain(replacements));
    if options.mode == Mode::Always {
        let server = first
            .ok_or_else(|| Fault::invalid_argument("option `servers` is required with `mode: always`"))?;
        return Ok(Choice {
            server,
            verified: false,
            candidates: servers.into_iter().map(CandidateReport::untried).collect(),
        });
    }
    let deadline = options.timeout.into();
    match token.probe() {
        Probe::Direct { kubeconfig, check, authenticate } => {
            let kubeconfig = KubeconfigFile::new(kubeconfig.clone(), options.path.as_deref());
            let (client, check) = match (kubeconfig.ca()?, authenticate) {
                (None, _) => (Client::unverified(), Check::READY_OR_GUARDED),
                (Some(_), true) => (kubeconfig.client()?, check),
                (Some(_), false) => (kubeconfig.client_with(Credential::default())?, check),
            };
            let verified = client.verifies();
            let trials = race::first_usable(servers, deadline, move |server, deadline| {
                client.probe(server, check, deadline)
            })?;
            kubeconfig.config.expect_fair_trial(&trials)?;
            Ok(Choice { server: trials.winner()?.0.clone(), verified, candidates: trials.reports() })
        }
        Probe::Supervisor { token: secret, profile } => {
            let (verified, secret, role) = (secret.has_hash(), secret.clone(), token.role.or(options.role));
            let trials = race::first_usable(servers, deadline, move |server, deadline| {
                supervisor::admits(server, profile, &secret, role, deadline)
            })?;
            Ok(Choice { server: trials.winner()?.0.clone(), verified, candidates: trials.reports() })
        }
        Probe::ClusterInfo { hashes } => {
            let (verified, hashes) = (!hashes.is_empty(), hashes.to_vec());
            let signer = token.kubeadm_join().and_then(|join| join.token.clone());
            let trials = race::first_usable(servers, deadline, move |server, deadline| {
                cluster_info::discover(server, &hashes, signer.as_ref(), deadline)
            })?;
            warn_of_dead_second_hop(&trials, deadline, task)?;
            Ok(Choice { server: trials.winner()?.0.clone(), verified, candidates: trials.reports() })
        }
    }
}

fn warn_of_dead_second_hop(
    trials: &Trials<ClusterInfo>,
    deadline: Deadline,
    task: &mut Task,
) -> anyhow::Result<()> {
    let (chosen, info) = trials.winner()?;
    let fault = match trials.outcome(&info.server) {
        Some(known) => known.as_ref().err().cloned(),
        None => Client::anonymous(Some(&info.ca))?
            .probe(&info.server, Check::READY_OR_GUARDED, deadline.within(PATIENCE))
            .err(),
    };
    if let Some(fault) = fault {
        task.warn(format!(
            "After discovery at {chosen}, kubeadm goes on to the server in cluster-info, {}, which is not usable ({}: {fault}). \
             This join will fail. Use file discovery, with a discovery kubeconfig that names {chosen}.",
            info.server, fault.reason
        ));
    }
    Ok(())
}
