use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::distro::{Distribution, Role};
use join_core::endpoint::distinct;
use join_core::kubeadm::configuration::node_name;
use join_core::pki::CaHash;
use join_core::preflight::join::{Discovery, Given, Join};
use join_core::preflight::{Finding, Severity, Topic, verdict};
use join_core::selection::CandidateReport;
use join_core::{Address, Endpoint, Fault, FilePath, Result, Secret, Timeout};
use join_host::files;
use join_host::kubeconfig::KubeconfigFile;
use join_host::preflight::{self, Operator};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{endpoints, refuse_wildcards};

pub struct JoinPreflight;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The cluster's distribution. By default the token's, or else `kubeadm`.
    distribution: Option<Distribution>,
    /// The address to join through. By default the token's, or else the kubeconfig's.
    server: Option<Address>,
    /// Replacements for it, in order, as in `join_token_rewrite`. The path through the first usable server is walked.
    #[serde(default)]
    servers: Vec<Address>,
    /// A bootstrap token, or anything that `join_token_rewrite` takes.
    token: Option<Secret>,
    /// The cluster's CA, as a path or PEM text.
    ca_cert: Option<Secret>,
    /// The hashes of the cluster's CA. By default those of a join command or a JoinConfiguration.
    #[serde(default)]
    ca_cert_hash: Vec<CaHash>,
    /// `worker` or `control_plane`, or a distribution's own word for it. By default the token's.
    role: Option<Role>,
    /// For a control plane of kubeadm's, the key to the uploaded certificates. By default the token's.
    certificate_key: Option<Secret>,
    /// The name that this host's Node is to have.
    node_name: Option<String>,
    /// How kubeadm will find the cluster. `file` needs neither cluster-info nor the server named there.
    #[serde(default)]
    discovery: Discovery,
    /// A kubeconfig of the cluster, such as a discovery file. It gives the CA, and its credential asks for the Node.
    kubeconfig: Option<FilePath>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<10>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// Everything that was found, gravest first. A failure has them too.
    findings: Vec<Finding>,
    /// The checks that passed.
    passed: Vec<Topic>,
    /// The server that was asked, as a URL.
    server: Endpoint,
    /// With `servers`, every address that was considered, in order.
    candidates: Vec<CandidateReport>,
    /// The distribution whose path was walked.
    distribution: Distribution,
    /// Whether the server was verified against the cluster's CA.
    verified: bool,
}

impl Module for JoinPreflight {
    const DOC: Doc = Doc {
        name: "join_preflight",
        summary: "Walk the path of a join, and report everything that would stop it",
        description: &[
            "Run it on the joining host, with the join's environment. It checks the name, the port, TLS, the CA, the \
             certificate's names, readiness, the token, the Node name, the clock and the proxy variables; for kubeadm \
             also cluster-info, the token's signature in it and the server that it names, and for its control \
             planes the cluster's `controlPlaneEndpoint` and the certificate key; for RKE2 also port 6443.",
            "It fails on a finding of severity `error`, with the first one's `reason`. A check that lacks what it \
             needs is listed as `not_checked`.",
            "Nothing is changed. A credential is sent only to a server that the cluster's CA verifies, and a k0s \
             controller token is never sent.",
        ],
        examples: include_str!("examples/join_preflight.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let deadline = options.timeout.into();
        refuse_wildcards("server", &options.server)?;
        refuse_wildcards("servers", &options.servers)?;
        let kubeconfig = options
            .kubeconfig
            .as_deref()
            .map(KubeconfigFile::read)
            .transpose()
            .context("option `kubeconfig`")?;
        let kubeconfig_ca = kubeconfig.as_ref().map(KubeconfigFile::ca).transpose()?.flatten();
        let operator = kubeconfig.as_ref().map(operator).transpose()?.flatten();
        if let Some(config) = kubeconfig.as_ref().map(|kubeconfig| &kubeconfig.config) {
            if config.user.uses_plugin && operator.is_none() {
                task.warn(
                    "The kubeconfig's credential plugin is not run, so only its server and its CA are used.",
                );
            }
            if config.uses_proxy {
                task.warn("The kubeconfig's `proxy-url` is not used. The path is walked directly.");
            }
        }
        let join = Join::new(Given {
            distribution: options.distribution,
            role: options.role,
            server: options.server.as_ref(),
            last_resort: kubeconfig.as_ref().map(|kubeconfig| &kubeconfig.config.server),
            token: options.token.as_ref(),
            discovery: options.discovery,
            cas: files::ca_bundle(options.ca_cert.as_ref())?.into_iter().chain(kubeconfig_ca).collect(),
            hashes: options.ca_cert_hash,
            certificate_key: options
                .certificate_key
                .map(|key| key.expose().parse())
                .transpose()
                .context("option `certificate_key`")?,
            node_name: options
                .node_name
                .as_deref()
                .map(node_name)
                .transpose()
                .context("option `node_name`")?,
        });
        let mut join = join.map_err(|fault| sole_finding(Topic::Input, fault))?;
        let mut candidates = Vec::new();
        let others = endpoints(&options.servers, join.server.port);
        if !others.is_empty() {
            let servers = distinct([join.server.clone()].into_iter().chain(others.clone()));
            let trials = preflight::try_servers(&join, servers, deadline)?;
            join.server = trials.winner().map_err(|fault| sole_finding(Topic::Connection, fault))?.0.clone();
            candidates = trials.reports();
        }
        let mut seen = preflight::walk(&join, operator.as_ref(), deadline)?;
        if seen.greeting.is_ok() {
            seen.api_ports = preflight::try_api_ports(&join, &others, deadline);
        }
        let verdict::Verdict { findings, passed, verified } =
            verdict::judge(&join, &seen, &preflight::proxy_settings());
        for finding in findings.iter().filter(|finding| finding.severity == Severity::Warning) {
            task.warn(format!("{}: {}", finding.fault.reason, finding.fault.note));
        }
        let output = Output {
            findings,
            passed,
            server: join.server,
            candidates,
            distribution: join.profile.distribution,
            verified,
        };
        output.failure().map_or(Ok(output), |fault| Err(fault.into()))
    }
}

impl Output {
    fn failure(&self) -> Option<Fault> {
        let errors = self.findings.iter().filter(|finding| finding.severity == Severity::Error);
        let messages: Vec<_> = errors.clone().map(|finding| finding.fault.msg.as_str()).collect();
        let first = errors.clone().next()?.fault.clone();
        Some(first.with_msg(format!("the join would fail: {}", messages.join("; "))).with_details(self))
    }
}

/// A failure that leaves no path to walk.
fn sole_finding(check: Topic, fault: Fault) -> Fault {
    fault.clone().with_detail("findings", [Finding { check, severity: Severity::Error, fault }])
}

/// `None` for a kubeconfig with no credential.
fn operator(kubeconfig: &KubeconfigFile) -> Result<Option<Operator>> {
    let credential = kubeconfig.credential()?;
    let client = kubeconfig.ca()?.map(|_| kubeconfig.client_with(credential.clone())).transpose()?;
    let own = client.map(|client| (client, kubeconfig.config.server.clone()));
    Ok((!credential.is_empty()).then_some(Operator { credential, own }))
}
