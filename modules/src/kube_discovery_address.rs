use ansible_module::{Doc, Module, Task};
use join_core::discovery::{self, Candidate, Source};
use join_core::health::Check;
use join_core::inventory::Inventory;
use join_core::selection::CandidateReport;
use join_core::values::listed;
use join_core::{Endpoint, Secret, Timeout};
use join_host::{Client, files, race};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub struct KubeDiscoveryAddress;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// What comes first when there is a shared endpoint. A bind address alone does not bypass a balancer.
    #[serde(default)]
    prefer: Source,
    /// Whether to try the candidates from the joining host, and take the first that is ready.
    #[serde(default)]
    probe: bool,
    /// The cluster's CA, as a path or PEM text. With it, a probe accepts only that cluster.
    ca_cert: Option<Secret>,
    /// The limit for the whole probe, in seconds.
    #[serde(default = "Timeout::of::<10>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The address to join through, as `host:port`.
    pub address: String,
    /// The same as a URL.
    pub url: Endpoint,
    /// Its host, without brackets.
    host: String,
    /// Its port.
    port: u16,
    /// `load_balancer` or `control_plane`.
    source: Source,
    /// The name of the control plane, if one was chosen.
    control_plane: Option<String>,
    /// Why this address, in one sentence.
    explanation: String,
    /// Whether a probe verified the server against `ca_cert`.
    verified: bool,
    /// Every address that was considered, in order.
    candidates: Vec<CandidateReport>,
}

impl Module for KubeDiscoveryAddress {
    const DOC: Doc = Doc {
        name: "kube_discovery_address",
        summary: "Choose the address through which a host joins a cluster",
        description: &[
            "The shared endpoint comes first, unless it is loopback, a wildcard or the joining host's own bind address. \
             Then come the control planes, each at its bind address if that is specific, or else at `access_ip`, `ip` \
             or its default-route address.",
            "In a playbook, the options that bear Kubespray's variable names are filled from `hostvars`, so a task \
             needs no arguments. Play variables and role defaults do not show there.",
            "Without `probe` the module runs on the controller and dials nothing.",
        ],
        examples: include_str!("examples/kube_discovery_address.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = Inventory;
    type Output = Output;

    fn run(options: Options, inventory: Inventory, _: &mut Task) -> anyhow::Result<Output> {
        let candidates = discovery::candidates(&inventory, options.prefer)?;
        let servers = join_core::endpoint::distinct(
            candidates.iter().filter_map(|candidate| candidate.endpoint.clone()),
        );
        if !options.probe || servers.is_empty() {
            let chosen = &candidates[0];
            let why = match (chosen.source, options.prefer) {
                (Source::LoadBalancer, _) => "which every host can use",
                (Source::ControlPlane, Source::ControlPlane) => "because a control plane is preferred",
                (Source::ControlPlane, Source::LoadBalancer) => {
                    "because there is no shared endpoint beyond this host"
                }
            };
            let reports = servers.into_iter().map(CandidateReport::untried).collect();
            return Ok(Output::new(chosen, chosen.unprobed()?, why, reports));
        }
        let client = Client::anonymous(files::ca_bundle(options.ca_cert.as_ref())?.as_ref())?;
        let verified = client.verifies();
        let trials = race::first_usable(servers, options.timeout.into(), move |server, deadline| {
            client.probe(server, Check::READY_OR_GUARDED, deadline)
        })?;
        let (server, status) = trials.winner()?;
        let chosen = candidates
            .iter()
            .find(|candidate| candidate.endpoint.as_ref() == Some(server))
            .unwrap_or(&candidates[0]);
        let reports = trials.reports();
        let passed_over = reports
            .iter()
            .map_while(|report| Some(format!("{} ({})", report.url.authority(), report.reason?)));
        let why = match (listed(passed_over), if *status == 200 { "is ready" } else { "is up" }) {
            (others, state) if others.is_empty() => format!("which {state}"),
            (others, state) => format!("which {state}, unlike {others}"),
        };
        Ok(Output { verified, ..Output::new(chosen, server, &why, reports) })
    }
}

impl Output {
    fn new(chosen: &Candidate, server: &Endpoint, why: &str, candidates: Vec<CandidateReport>) -> Self {
        Self {
            address: server.authority(),
            url: server.clone(),
            host: server.host.to_string(),
            port: server.port,
            source: chosen.source,
            control_plane: chosen.control_plane.clone(),
            explanation: format!("Join through {}, {}, {why}.", server.authority(), chosen.description),
            verified: false,
            candidates,
        }
    }
}
