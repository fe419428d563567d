use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::distro::networks::Networks;
use join_core::distro::node_config::{Join, NodeConfig};
use join_core::distro::{Distribution, Role};
use join_core::endpoint::BindAddress;
use join_core::kubeadm::configuration::node_name as node_name_of;
use join_core::kubeadm::network::Subnet;
use join_core::labels::Wishes;
use join_core::prepare::Socket;
use join_core::token::JoinToken;
use join_core::values::Version;
use join_core::{Address, Fault, FilePath, Secret, yaml};
use join_host::files::Care;
use join_host::{service, system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::support::{FileEdit, refuse_wildcards};

pub struct JoinConfig;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Init,
    Join,
    Check,
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// `k0s`, `k3s` or `rke2`.
    distribution: Distribution,
    /// `init` founds a cluster and `join` joins one. `check` only judges the options, and writes nothing.
    operation: Operation,
    /// `worker` or `control_plane`.
    role: Role,
    /// The Node's name.
    node_name: String,
    /// The host's address in the cluster. By default k3s and RKE2 take the one on the default route, and k0s its first interface's.
    node_ip: Option<BindAddress>,
    /// In a dual-stack cluster, its address in the other IP family.
    second_node_ip: Option<BindAddress>,
    /// The labels that its Node registers with, as for `kube_node_labels`. Those that a kubelet may not set are left out.
    #[serde(default)]
    labels: Value,
    /// The taints that its Node registers with.
    #[serde(default)]
    taints: Value,
    /// The socket of a container runtime to use in place of the distribution's own.
    cri_socket: Option<Socket>,
    /// The port of a k0s or k3s control plane's API server. By default 6443.
    api_port: Option<NonZeroU16>,
    /// A new cluster's pod network, or one for each IP family. By default the distribution's own.
    #[serde(default)]
    pod_subnet: Vec<Subnet>,
    /// The same for Services.
    #[serde(default)]
    service_subnet: Vec<Subnet>,
    /// Whether IPv6 networks in those two stand beside the distribution's own of IPv4.
    #[serde(default)]
    dual_stack: bool,
    /// A new cluster's DNS domain.
    dns_domain: Option<String>,
    /// The prefix length of each node's share of a new k0s cluster's IPv4 pod network.
    node_prefix: Option<u8>,
    /// The same for IPv6. By default 64, if the network is wider than that.
    node_prefix_ipv6: Option<u8>,
    /// The release of the host's program. With it, settings that k0s of that release lacks are refused.
    kubernetes_version: Option<Version>,
    /// Whether a control plane also runs ordinary pods.
    #[serde(default)]
    schedulable: bool,
    /// The data folder. By default the distribution's own.
    data_dir: Option<FilePath>,
    /// The cluster's shared endpoint.
    endpoint: Option<Address>,
    /// Further names for a control plane's certificates.
    #[serde(default)]
    cert_sans: Vec<Address>,
    /// For a join, the token.
    token: Option<Secret>,
    /// For a join of k3s or RKE2, the server to go through.
    server: Option<Address>,
    /// For a join of a k3s or RKE2 server, `agent_token` from `join_credentials`.
    agent_token: Option<Secret>,
    /// For a join of a control plane, `settings` from `join_credentials`.
    settings: Option<Secret>,
    /// Further settings, as the distribution's configuration file spells them. Mappings merge and lists add up.
    /// For k0s, the key `flags` lists further flags of `k0s install`.
    #[serde(default)]
    overrides: Map<String, Value>,
    /// Where the node's file system is mounted, if it is not this host's own.
    root: Option<FilePath>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The Node's name, as Kubernetes spells it.
    node_name: String,
    /// Whether the host gets a Node. A k0s controller that is not `schedulable` has none.
    pub runs_kubelet: bool,
    /// The systemd unit that runs the node.
    pub service: &'static str,
    /// The distribution's other units that are enabled here, and would start beside it at the next boot.
    pub rival_services: Vec<&'static str>,
    /// The program's arguments: for k0s those that install the service, and otherwise those that run it.
    pub arguments: Vec<String>,
    /// The files that make up the configuration.
    files: Vec<String>,
    /// The data folder.
    pub data_dir: String,
    /// Where the kubelet's kubeconfig will be.
    kubelet_kubeconfig: String,
    /// Where a control plane's own kubeconfig will be.
    admin_kubeconfig: String,
}

impl Module for JoinConfig {
    const DOC: Doc = Doc {
        name: "join_config",
        summary: "Write the configuration of a new k0s, k3s or RKE2 node",
        description: &[
            "For k0s it writes a controller's k0s.yaml and the token file, and keeps a copy of a k0s.yaml that it \
             replaces. For k3s and RKE2 it writes one drop-in, and leaves the host's other configuration as it is.",
            "A joining control plane takes over the cluster's settings, but never another host's address. \
             The files may hold secrets, so a diff only names them.",
        ],
        examples: include_str!("examples/join_config.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        refuse_wildcards("endpoint", &options.endpoint)?;
        refuse_wildcards("server", &options.server)?;
        let profile = options.distribution.profile();
        let api_port = options.api_port.map_or(profile.api_port, u16::from);
        let root = options.root.as_deref().unwrap_or(Path::new("/"));
        let node_name = node_name_of(&options.node_name).context("option `node_name`")?;
        let node_ip = options.node_ip.and_then(BindAddress::specific);
        let second_node_ip = options.second_node_ip.and_then(BindAddress::specific);
        if let Some(ip) = node_ip
            .into_iter()
            .chain(second_node_ip)
            .find(|ip| options.root.is_none() && !system::is_local(*ip))
        {
            Err(Fault::invalid_argument(format!(
                "option `node_ip`: this host does not have the address {ip}"
            )))?;
        }
        let given_dir = options.data_dir.as_deref().map(Path::to_string_lossy);
        if given_dir.as_ref().is_some_and(|folder| !folder.starts_with('/')) {
            Err(Fault::invalid_argument("option `data_dir`: expected an absolute path"))?;
        }
        let settings =
            yaml::parse(options.settings.as_ref().map_or("", Secret::expose)).context("option `settings`")?;
        if !(settings[0].is_object() || settings[0].is_null()) {
            Err(Fault::invalid_argument("option `settings`: expected a mapping"))?;
        }
        let overrides = Value::Object(options.overrides.clone());
        let dns_domain = options
            .dns_domain
            .as_deref()
            .map(|it| node_name_of(it.trim_matches('.')))
            .transpose()
            .context("option `dns_domain`")?;
        let config = NodeConfig {
            profile,
            role: options.role,
            node_name: &node_name,
            node_ip,
            second_node_ip,
            wishes: &Wishes::parse(&options.labels, &options.taints)?,
            cri_socket: options.cri_socket.as_ref(),
            api_port,
            networks: Networks {
                pods: &options.pod_subnet,
                services: &options.service_subnet,
                is_dual_stack: options.dual_stack,
                dns_domain: dns_domain.as_deref(),
                node_prefixes: [options.node_prefix, options.node_prefix_ipv6],
            },
            release: options.kubernetes_version,
            schedulable: options.schedulable,
            data_dir: given_dir.as_deref(),
            endpoint: options.endpoint.as_ref().map(|endpoint| endpoint.or_port(api_port)),
            names: options.cert_sans.iter().map(|address| address.host.clone()).collect(),
            join: join(&options, &settings[0])?,
            overrides: &overrides,
        };
        let rendered = config.render()?;
        let installed = service::read(profile, root, None)?;
        if !matches!(options.operation, Operation::Check) {
            config.expect_no_other_server(&installed)?;
        }
        let data_dir = PathBuf::from(config.data_dir(&installed));
        let in_data_dir = |name| data_dir.join(name).display().to_string();
        for (name, content) in
            rendered.files.iter().filter(|_| !matches!(options.operation, Operation::Check))
        {
            let path = service::under(root, name);
            let Some(edit) = FileEdit::plan(&path, content.clone(), |text| format!("{} bytes", text.len()))?
            else {
                continue;
            };
            edit.with_care(Care { backup: profile.config_file == Some(name), adds_secret: true })
                .apply(task)?;
        }
        Ok(Output {
            runs_kubelet: config.runs_kubelet()
                && !(options.role == Role::ControlPlane && installed.is_on("disable-agent")),
            service: rendered.service,
            rival_services: profile
                .services
                .iter()
                .copied()
                .filter(|name| *name != rendered.service && service::is_enabled(root, name))
                .collect(),
            arguments: rendered.arguments,
            files: rendered.files.into_iter().map(|(name, _)| name).collect(),
            data_dir: data_dir.display().to_string(),
            kubelet_kubeconfig: in_data_dir(profile.layout.kubelet_kubeconfig),
            admin_kubeconfig: in_data_dir(profile.layout.admin_kubeconfig),
            node_name,
        })
    }
}

/// A control plane that starts with no token founds a cluster, so the operation must never be a guess.
fn join<'a>(options: &'a Options, inherited: &'a Value) -> anyhow::Result<Option<Join<'a>>> {
    let token = match (options.operation, &options.token, options.role) {
        (Operation::Join, Some(token), _) => token,
        (Operation::Join, None, _) => Err(Fault::invalid_argument("a join needs option `token`"))?,
        (Operation::Check, ..) | (Operation::Init, None, Role::ControlPlane) => return Ok(None),
        (Operation::Init, ..) => {
            Err(Fault::invalid_argument("an init is for a control plane, and takes no `token`"))?
        }
    };
    let distribution = Some(options.distribution);
    let parsed = JoinToken::parse_for(token.expose(), distribution, options.server.as_ref())
        .context("option `token`")?;
    parsed.expect(distribution, Some(options.role)).context("option `token`")?;
    Ok(Some(Join { server: parsed.server, token, agent_token: options.agent_token.as_ref(), inherited }))
}
