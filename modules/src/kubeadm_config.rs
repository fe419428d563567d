use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ansible_module::{Doc, Module, Task};
use anyhow::Context;
use join_core::distro::{KUBEADM, Role};
use join_core::endpoint::distinct;
use join_core::inventory::{Inventory, InventoryHost};
use join_core::kubeadm::bootstrap_token::BootstrapToken;
use join_core::kubeadm::configuration::{self, Cluster, CriSocket, JoinSecrets, Node};
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::layout;
use join_core::kubeadm::network::{self, Subnet};
use join_core::kubeconfig::Kubeconfig;
use join_core::labels::Taint;
use join_core::membership::Operation;
use join_core::values::Version;
use join_core::{Address, Endpoint, Fault, FilePath, Host, Reason, Secret};
use join_host::{files, system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::{FileEdit, data_dir};

pub struct KubeadmConfig;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The kubeadm command that the configuration is for.
    operation: Operation,
    /// The file to write. For a join, a discovery kubeconfig is written beside it. With no path, the host is only checked.
    path: Option<FilePath>,
    /// `worker` or `control_plane`.
    role: Role,
    /// This host's variables, in the form of an entry of `control_planes`. A playbook fills it.
    #[serde(default)]
    #[schemars(!default)]
    host: InventoryHost,
    /// The Node's name. By default `node`, in lower case.
    node_name: Option<String>,
    /// Whether a control plane is left untainted, so that it also runs ordinary pods.
    #[serde(default)]
    schedulable: bool,
    /// The taints that the Node registers with, as for `kube_node_labels`.
    #[serde(default)]
    taints: Value,
    /// Further addresses that this host must have, such as the other components' bind addresses.
    #[serde(default)]
    local_addresses: Vec<Host>,
    /// The container runtime's socket. By default kubeadm finds it.
    cri_socket: Option<CriSocket>,
    /// The folder of kubeadm patches.
    patches_dir: Option<FilePath>,
    /// Further settings, under the kind that they belong to, such as `ClusterConfiguration` or `KubeletConfiguration`.
    /// kubeadm's kinds are v1beta4. Mappings merge and lists add up.
    #[serde(default)]
    overrides: BTreeMap<String, Value>,
    /// Whether to refuse a control plane that lacks a file or an address which the cluster's configuration names.
    #[serde(default)]
    check_inheritance: bool,
    /// What that configuration asks for, as `kube_node_info` or this module returns it. By default it is read from `overrides`.
    inheritance: Option<Inheritance>,
    /// For `init`, the version to run. By default that of the kubeadm on the path.
    kubernetes_version: Option<Version>,
    /// For `init`, the cluster's name.
    cluster_name: Option<String>,
    /// For `init`, the cluster's DNS domain.
    dns_domain: Option<String>,
    /// For `init`, where the control plane's images come from.
    image_repository: Option<String>,
    /// For `init`, the pods' network, or one for each IP family.
    #[serde(default)]
    pod_subnet: Vec<Subnet>,
    /// For `init`, the Services' network, or one for each IP family.
    #[serde(default)]
    service_subnet: Vec<Subnet>,
    /// For `init`, the pods' IPv6 network. With `ipv6_stack` it is added, and without `ipv4_stack` it stands alone.
    #[serde(default)]
    pod_subnet_ipv6: Vec<Subnet>,
    /// The same for the Services.
    #[serde(default)]
    service_subnet_ipv6: Vec<Subnet>,
    /// For `init`, the prefix length of each Node's IPv4 pod network. By default the controller manager's, 24.
    node_prefix: Option<u8>,
    /// The same for IPv6, where the default is 64.
    node_prefix_ipv6: Option<u8>,
    /// For `init`, names for the API certificate besides the inventory's addresses.
    #[serde(default)]
    cert_sans: Vec<String>,
    /// For `join`, the server to join through.
    server: Option<Address>,
    /// For `join`, the cluster's CA, as a path or PEM text.
    ca_cert: Option<Secret>,
    /// For `join`, a bootstrap token.
    token: Option<Secret>,
    /// For the `join` of a control plane, the key to the shared certificates.
    certificate_key: Option<Secret>,
}

impl Options {
    fn cluster_overrides(&self) -> &Value {
        self.overrides.get("ClusterConfiguration").unwrap_or(&Value::Null)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The Node's name.
    pub node_name: String,
    /// For a control plane, the address that it advertises.
    pub api_server: Option<Endpoint>,
    /// For `init`, the new cluster's endpoint.
    endpoint: Option<Endpoint>,
    /// For a control plane that reaches others from an address which it does not advertise, a configuration for
    /// `kubeadm init phase certs etcd-peer`. Without that certificate, the other members of etcd would turn it away.
    etcd_peer_config: Option<String>,
    /// What the cluster's configuration asks of every control plane.
    pub inheritance: Inheritance,
    /// The files that the configuration consists of. Those of a join hold secrets, so remove them afterwards.
    files: Vec<String>,
}

impl Module for KubeadmConfig {
    const DOC: Doc = Doc {
        name: "kubeadm_config",
        summary: "Write this host's configuration for kubeadm init or kubeadm join",
        description: &[
            "A specific bind address is also the advertise address, and every control plane's address is among the \
             certificate's names. An address that the host does not have is refused.",
            "A join uses file discovery, which names the CA and stays on `server` even if the cluster's endpoint is dead.",
            "In a playbook, the inventory options are filled as for `kube_discovery_address`.",
        ],
        examples: include_str!("examples/kubeadm_config.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = Inventory;
    type Output = Output;

    fn run(options: Options, inventory: Inventory, task: &mut Task) -> anyhow::Result<Output> {
        let inheritance = inheritance(&options)?;
        let node = node(&options, &inventory, inheritance.external_etcd)?;
        if inventory.is_dual_stack() && node.node_ips.len() < 2 {
            task.warn(format!(
                "ipv6_stack is set, but {} lacks an address in one IP family. Set `ip` and `ip6`.",
                node.name
            ));
        }
        let mut edits = Vec::new();
        let mut files = Vec::new();
        let (mut endpoint, mut etcd_peer_config) = (None, None);
        let documents = match (options.operation, &options.path) {
            (Operation::Init, _) => {
                endpoint = Some(configuration::founding_endpoint(&inventory)?);
                configuration::init(&node, &cluster(&options, &inventory)?, &inventory)?
            }
            (Operation::Join, Some(path)) => {
                let discovery_file = std::path::absolute(path.with_extension("discovery.conf"))?;
                let (token, kubeconfig) = discovery(&options)?;
                edits.extend(FileEdit::plan(
                    &discovery_file,
                    format!("{kubeconfig:#}\n"),
                    configuration::redacted,
                )?);
                let discovery_file = discovery_file.display().to_string();
                let secrets = JoinSecrets {
                    discovery_file: &discovery_file,
                    token,
                    certificate_key: options.certificate_key.as_ref(),
                };
                let documents = configuration::join(&node, &secrets);
                files.push(discovery_file);
                if let Some(documents) = configuration::etcd_peer_certificate(&node) {
                    let file = path.with_extension("etcd-peer.yaml");
                    edits.extend(FileEdit::plan(
                        &file,
                        configuration::render(documents, &options.overrides)?,
                        configuration::redacted,
                    )?);
                    etcd_peer_config = Some(file.display().to_string());
                    files.extend(etcd_peer_config.clone());
                }
                documents
            }
            (Operation::Join, None) => Vec::new(),
        };
        let content = configuration::render(documents, &options.overrides)?;
        if let Some(path) = &options.path {
            edits.extend(FileEdit::plan(path, content, configuration::redacted)?);
            files.push(path.display().to_string());
        }
        let care = files::Care { backup: false, adds_secret: true };
        edits.into_iter().try_for_each(|edit| edit.with_care(care).apply(task))?;
        let has_proxies = inventory.loadbalancer_apiserver_localhost == Some(true);
        if let (Some(single), None, false) = (&endpoint, inventory.shared_endpoint()?, has_proxies) {
            task.warn(configuration::single_endpoint_warning(single));
        }
        Ok(Output {
            node_name: node.name,
            api_server: node.api_server,
            endpoint,
            etcd_peer_config,
            inheritance,
            files,
        })
    }
}

fn inheritance(options: &Options) -> anyhow::Result<Inheritance> {
    let read = |path: &Path| files::read(path).ok();
    let inheritance =
        options.inheritance.clone().unwrap_or_else(|| Inheritance::of(options.cluster_overrides(), read));
    if options.check_inheritance && options.role == Role::ControlPlane {
        for file in &inheritance.files {
            let kept =
                data_dir(None).join(layout::KEPT).join(file.path.strip_prefix("/").unwrap_or(&file.path));
            let found = files::existing([file.path.clone(), kept])?;
            file.check(found.first().map(PathBuf::as_path), read)?;
        }
        let patches = options.patches_dir.as_deref().map(files::list).transpose()?.unwrap_or_default();
        let names = patches.iter().filter_map(|patch| patch.file_name()?.to_str());
        if options.operation == Operation::Join && !names.into_iter().any(|name| name.starts_with("etcd")) {
            inheritance.check_etcd(system::is_local)?;
        }
    }
    Ok(inheritance)
}

fn node(options: &Options, inventory: &Inventory, has_external_etcd: bool) -> anyhow::Result<Node> {
    if options.operation == Operation::Init && options.role != Role::ControlPlane {
        Err(Fault::invalid_argument("option `role` must be control_plane for an init"))?;
    }
    let name = options.node_name.as_ref().or(inventory.node.as_ref()).or(options.host.name.as_ref());
    let api_server = (options.role == Role::ControlPlane)
        .then(|| configuration::advertised(inventory, &options.host))
        .transpose()?;
    let node = Node {
        name: configuration::node_name(required(name, "node_name")?)?,
        role: options.role,
        node_ips: inventory.node_ips(&options.host),
        etcd_sources: api_server
            .as_ref()
            .filter(|_| !has_external_etcd)
            .map(|own| etcd_sources(own, inventory))
            .unwrap_or_default(),
        api_server,
        schedulable: options.schedulable,
        taints: Taint::parse_all(&options.taints)?,
        cri_socket: options.cri_socket.clone(),
        patches_dir: options.patches_dir.as_ref().map(|folder| folder.display().to_string()),
        has_ca: data_dir(None).join(layout::CA_CERTIFICATE).exists(),
    };
    let named = node
        .api_server
        .iter()
        .map(|own| &own.host)
        .chain(&options.local_addresses)
        .filter(|host| !host.is_wildcard());
    if let Some(ip) =
        named.filter_map(Host::ip).chain(node.node_ips.clone()).find(|ip| !system::is_local(*ip))
    {
        Err(Fault::new(Reason::NoAddress, format!("this host does not have the address {ip}"))
            .with_hint("`ip` and the bind addresses must be the host's own. An address behind NAT belongs in `access_ip`."))?;
    }
    Ok(node)
}

fn etcd_sources(own: &Endpoint, inventory: &Inventory) -> Vec<IpAddr> {
    let peers = inventory
        .control_planes
        .iter()
        .filter_map(|host| configuration::advertised(inventory, host).ok()?.host.ip());
    distinct(peers.filter_map(system::source_towards).filter(|source| own.host.ip() != Some(*source)))
}

fn cluster(options: &Options, inventory: &Inventory) -> anyhow::Result<Cluster> {
    let complete = options.kubernetes_version.filter(|version| version.patch.is_some());
    let version = complete.or_else(|| options.kubernetes_version.is_none().then(system::kubeadm_version)?);
    Ok(Cluster {
        version: version.ok_or_else(|| {
            Fault::invalid_argument("option `kubernetes_version` needs a full version such as 1.34.3")
        })?,
        name: options.cluster_name.clone(),
        dns_domain: options.dns_domain.clone(),
        image_repository: options.image_repository.clone(),
        pod_subnets: network::in_use(inventory, &options.pod_subnet, &options.pod_subnet_ipv6),
        service_subnets: network::in_use(inventory, &options.service_subnet, &options.service_subnet_ipv6),
        node_prefixes: [options.node_prefix, options.node_prefix_ipv6]
            .map(|prefix| prefix.filter(|_| !configuration::sets_node_prefix(options.cluster_overrides()))),
        extra_names: options.cert_sans.clone(),
    })
}

fn discovery(options: &Options) -> anyhow::Result<(&Secret, Value)> {
    let token = required(options.token.as_ref(), "token")?;
    BootstrapToken::id_of(token).context("option `token`")?;
    let server = required(options.server.as_ref(), "server")?.or_port(KUBEADM.api_port);
    let ca = required(files::ca_bundle(options.ca_cert.as_ref())?, "ca_cert")?;
    Ok((token, Kubeconfig::for_bootstrap(&server, &ca, token)))
}

fn required<T>(value: Option<T>, option: &str) -> Result<T, Fault> {
    value.ok_or_else(|| Fault::invalid_argument(format!("option `{option}` is required")))
}
