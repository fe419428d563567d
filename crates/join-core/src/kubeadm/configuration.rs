//! Renders the configuration with which kubeadm founds a cluster or joins one.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde_json::{Value, json};

use super::component::extra_arguments;
use super::network::Subnet;
use crate::discovery::{self, Source};
use crate::distro::Role;
use crate::endpoint::distinct;
use crate::inventory::{Inventory, InventoryHost};
use crate::labels::Taint;
use crate::values::{Version, listed, quoted_if_harmless, text_option};
use crate::{Endpoint, Fault, FilePath, Host, Reason, Result, Secret, yaml};

const KUBEADM_API: &str = "kubeadm.k8s.io/v1beta4";
const NODE_PREFIX_FLAG: &str = "node-cidr-mask-size";
const KINDS: [(&str, &str); 5] = [
    ("InitConfiguration", KUBEADM_API),
    ("JoinConfiguration", KUBEADM_API),
    ("ClusterConfiguration", KUBEADM_API),
    ("KubeletConfiguration", "kubelet.config.k8s.io/v1beta1"),
    ("KubeProxyConfiguration", "kubeproxy.config.k8s.io/v1alpha1"),
];

/// A container runtime's socket, as it was written. On Linux kubeadm takes no scheme but `unix`.
#[derive(Clone, Debug)]
pub struct CriSocket(String);

impl std::str::FromStr for CriSocket {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("unix://").unwrap_or(text).parse::<FilePath>() {
            Ok(_) => Ok(Self(text.to_owned())),
            Err(_) => Err(Fault::invalid_argument(
                "expected a socket such as unix:///run/containerd/containerd.sock",
            )),
        }
    }
}
text_option!(CriSocket);

/// The settings that belong to one host.
pub struct Node {
    pub name: String,
    pub role: Role,
    /// One for each IP family.
    pub node_ips: Vec<IpAddr>,
    /// For a control plane: its bind address if that is specific, or else its node's address.
    pub api_server: Option<Endpoint>,
    /// For a control plane: the other addresses from which it reaches its peers. See [`crate::etcd::checked_peer_certificate`].
    pub etcd_sources: Vec<IpAddr>,
    pub schedulable: bool,
    pub taints: Vec<Taint>,
    pub cri_socket: Option<CriSocket>,
    pub patches_dir: Option<String>,
    /// Whether the operator has put the cluster's CA on the host.
    pub has_ca: bool,
}

pub struct Cluster {
    pub version: Version,
    pub name: Option<String>,
    pub dns_domain: Option<String>,
    pub image_repository: Option<String>,
    pub pod_subnets: Vec<Subnet>,
    pub service_subnets: Vec<Subnet>,
    /// The length of each Node's share of the pods' network, for IPv4 and for IPv6.
    pub node_prefixes: [Option<u8>; 2],
    pub extra_names: Vec<String>,
}

pub struct JoinSecrets<'a> {
    pub discovery_file: &'a str,
    pub token: &'a Secret,
    pub certificate_key: Option<&'a Secret>,
}

/// A host's name as Kubernetes wants it for a Node.
pub fn node_name(given: &str) -> Result<String> {
    let name = given.to_ascii_lowercase();
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    if name.len() <= 253 && name.split('.').all(is_label) {
        return Ok(name);
    }
    Err(Fault::invalid_argument(format!("{} cannot name a Node", quoted_if_harmless(given)))
        .with_hint("Use letters, digits, hyphens and dots. In an inventory, set kube_override_hostname."))
}

/// The address that a control plane advertises, and its port.
pub fn advertised(inventory: &Inventory, host: &InventoryHost) -> Result<Endpoint> {
    match host.specific_bind().or(inventory.node_ip(host)) {
        Some(ip) if !ip.is_loopback() && !ip.is_unspecified() => {
            Ok(Endpoint::new(Host::Ip(ip), inventory.port_of(host)))
        }
        Some(ip) => Err(Fault::new(Reason::NoAddress, format!("a control plane cannot advertise {ip}"))),
        None => Err(Fault::new(Reason::NoAddress, "this control plane has no address to advertise")),
    }
}

/// What a new cluster records as its endpoint: the shared one, or else its first control plane.
pub fn founding_endpoint(inventory: &Inventory) -> Result<Endpoint> {
    discovery::candidates(inventory, Source::LoadBalancer)?[0].unprobed().cloned()
}

pub fn single_endpoint_warning(endpoint: &Endpoint) -> String {
    format!(
        "The cluster's endpoint is the single control plane {endpoint}, so it is not highly available. \
         Set loadbalancer_apiserver_localhost or loadbalancer_apiserver to change that."
    )
}

pub fn init(node: &Node, cluster: &Cluster, inventory: &Inventory) -> Result<Vec<Value>> {
    refuse_overlap(cluster, inventory)?;
    let endpoint = founding_endpoint(inventory)?;
    let subnets = |subnets: &[Subnet]| {
        (!subnets.is_empty()).then(|| listed(subnets.iter().map(|net| net.0)).replace(' ', ""))
    };
    let mut founder = node.document("InitConfiguration");
    founder["localAPIEndpoint"] = node.local_endpoint();
    // kubeadm insists on a first token, and would let it live for a day.
    founder["bootstrapTokens"] = json!([{"ttl": "1s"}]);
    // Bind addresses stay out of this document, which every later control plane inherits.
    let shared = json!({
        "kind": "ClusterConfiguration",
        "kubernetesVersion": cluster.version.to_string(),
        "clusterName": cluster.name,
        "imageRepository": cluster.image_repository,
        "controlPlaneEndpoint": endpoint.authority(),
        "apiServer": {"certSANs": certificate_names(&endpoint, cluster, inventory)},
        "controllerManager": node_prefix_flags(cluster),
        "etcd": node.etcd_names(),
        "networking": {
            "dnsDomain": cluster.dns_domain,
            "podSubnet": subnets(&cluster.pod_subnets),
            "serviceSubnet": subnets(&cluster.service_subnets),
        },
    });
    Ok(vec![
        founder,
        shared,
        json!({"kind": "KubeletConfiguration"}),
        json!({"kind": "KubeProxyConfiguration"}),
    ])
}

/// Discovery is by file. The file names the CA, works where anonymous access is off, and keeps the
/// join on the server that was found ready, where a token would go on to the one in cluster-info.
pub fn join(node: &Node, secrets: &JoinSecrets<'_>) -> Vec<Value> {
    let mut joiner = node.document("JoinConfiguration");
    joiner["discovery"] = json!({"file": {"kubeConfigPath": secrets.discovery_file}, "tlsBootstrapToken": secrets.token.expose().trim()});
    if node.role == Role::ControlPlane {
        let key = secrets.certificate_key.map(|key| key.expose().trim());
        joiner["controlPlane"] = json!({"localAPIEndpoint": node.local_endpoint(), "certificateKey": key});
    } else if node.has_ca {
        joiner["nodeRegistration"]["ignorePreflightErrors"] =
            json!(["FileAvailable--etc-kubernetes-pki-ca.crt"]);
    }
    vec![joiner]
}

/// For `kubeadm init phase certs etcd-peer`, since a join takes the certificate's names from the cluster.
pub fn etcd_peer_certificate(node: &Node) -> Option<Vec<Value>> {
    let mut own = node.document("InitConfiguration");
    own["localAPIEndpoint"] = node.local_endpoint();
    Some(vec![own, json!({"kind": "ClusterConfiguration", "etcd": node.etcd_names()?})])
}

/// The documents as one file, each with the operator's settings for its kind merged in.
pub fn render(documents: Vec<Value>, overrides: &BTreeMap<String, Value>) -> Result<String> {
    let is_known = |kind: &String| KINDS.iter().any(|(known, _)| known == kind);
    if let Some((kind, _)) =
        overrides.iter().find(|(kind, settings)| !is_known(kind) || !settings.is_object())
    {
        let kinds = listed(KINDS.map(|(kind, _)| kind));
        return Err(Fault::invalid_argument(format!(
            "option `overrides.{kind}`: expected a mapping under one of {kinds}"
        )));
    }
    let mut file = String::new();
    for document in documents {
        let Some((kind, api_version)) = KINDS.into_iter().find(|(kind, _)| document["kind"] == *kind) else {
            continue;
        };
        let mut merged = json!({"apiVersion": api_version});
        for layer in [&document].into_iter().chain(overrides.get(kind)) {
            merge(&mut merged, layer);
        }
        // JSON, because kubeadm reads YAML 1.1, where a node named `no` would be a boolean.
        file += &format!("---\n{merged:#}\n");
    }
    Ok(file)
}

/// The file for a diff. Overrides, and the file that was there before, may hold a secret under any
/// key, so text shows only under those that are known to hold none.
pub fn redacted(file: &str) -> String {
    const PUBLIC: &str = "apiVersion kind name criSocket directory advertiseAddress ttl kubernetesVersion \
        clusterName imageRepository controlPlaneEndpoint certSANs peerCertSANs dnsDomain podSubnet serviceSubnet \
        kubeConfigPath server cluster user current-context";
    fn redact(key: &str, value: &mut Value) {
        match value {
            Value::Object(map) => map.iter_mut().for_each(|(key, value)| redact(key, value)),
            Value::Array(items) => items.iter_mut().for_each(|item| redact(key, item)),
            Value::String(_) if PUBLIC.split(' ').any(|public| public == key) => {}
            Value::Number(_) if key == "bindPort" => {}
            Value::String(_) | Value::Number(_) => *value = json!("(hidden)"),
            Value::Null | Value::Bool(_) => {}
        }
    }
    let mut documents = yaml::parse(file).unwrap_or_default();
    redact("", &mut documents);
    yaml::items(&documents).iter().map(|document| format!("{document:#}\n")).collect()
}

impl Node {
    fn document(&self, kind: &str) -> Value {
        let is_control_plane = self.role == Role::ControlPlane;
        let is_untainted = self.schedulable && is_control_plane;
        // A list takes the place of a control plane's usual taint.
        let usual = Taint::control_plane();
        let keeps_usual = is_control_plane
            && !is_untainted
            && !self.taints.is_empty()
            && !self.taints.iter().any(|taint| taint.takes_the_place_of(&usual));
        let taints: Vec<_> = keeps_usual.then_some(&usual).into_iter().chain(&self.taints).collect();
        // kubeadm would taint a control plane only some time after it has registered.
        let flags = [
            ("node-ip", listed(&self.node_ips)),
            ("register-with-taints", listed(taints.iter().filter(|_| is_control_plane))),
        ];
        let flags: Vec<_> = flags
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| json!({"name": name, "value": value.replace(' ', "")}))
            .collect();
        json!({
            "kind": kind,
            "nodeRegistration": {
                "name": self.name,
                "criSocket": self.cri_socket.as_ref().map(|socket| &socket.0),
                "taints": (is_untainted || !taints.is_empty()).then_some(&taints),
                "kubeletExtraArgs": (!flags.is_empty()).then_some(flags),
            },
            "patches": self.patches_dir.as_ref().map(|directory| json!({"directory": directory})),
        })
    }

    fn etcd_names(&self) -> Option<Value> {
        (!self.etcd_sources.is_empty()).then(|| json!({"local": {"peerCertSANs": self.etcd_sources}}))
    }

    fn local_endpoint(&self) -> Value {
        json!(
            self.api_server
                .as_ref()
                .map(|own| json!({"advertiseAddress": own.host.to_string(), "bindPort": own.port}))
        )
    }
}

/// Every control plane's certificate carries all of them, so that any can stand in for another.
fn certificate_names(endpoint: &Endpoint, cluster: &Cluster, inventory: &Inventory) -> Vec<String> {
    let balancer = inventory.loadbalancer_apiserver.as_ref().and_then(|balancer| balancer.address.as_ref());
    let named = [balancer, inventory.apiserver_loadbalancer_domain_name.as_ref()].into_iter().flatten();
    let control_planes = inventory.control_planes.iter().flat_map(|host| {
        host.addresses().into_iter().chain(inventory.reached_at(host).map(|(endpoint, _)| endpoint.host))
    });
    let hosts = [endpoint.host.clone()]
        .into_iter()
        .chain(named.map(|address| address.host.clone()))
        .chain(control_planes);
    let names = hosts.filter(|host| !host.is_wildcard()).map(|host| host.to_string());
    distinct(
        names.chain(["localhost", "127.0.0.1", "::1"].map(String::from)).chain(cluster.extra_names.clone()),
    )
}

/// The controller manager does not start if it is told the same in two ways.
pub fn sets_node_prefix(cluster: &Value) -> bool {
    let flags = extra_arguments(&cluster["controllerManager"]);
    flags.iter().any(|(flag, _)| flag.starts_with(NODE_PREFIX_FLAG))
}

fn node_prefix_flags(cluster: &Cluster) -> Option<Value> {
    let flags = cluster.pod_subnets.iter().filter_map(|subnet| {
        let name = format!("{NODE_PREFIX_FLAG}-{}", if subnet.is_ipv6() { "ipv6" } else { "ipv4" });
        Some(
            json!({"name": name, "value": cluster.node_prefixes[usize::from(subnet.is_ipv6())]?.to_string()}),
        )
    });
    let flags: Vec<_> = flags.collect();
    (!flags.is_empty()).then(|| json!({"extraArgs": flags}))
}

fn refuse_overlap(cluster: &Cluster, inventory: &Inventory) -> Result<()> {
    let addresses =
        inventory.control_planes.iter().filter_map(|host| advertised(inventory, host).ok()?.host.ip());
    let addresses: Vec<IpAddr> = addresses.collect();
    for (option, subnets) in
        [("pod_subnet", &cluster.pod_subnets), ("service_subnet", &cluster.service_subnets)]
    {
        for Subnet(subnet) in subnets {
            if let Some(ip) = addresses.iter().find(|ip| subnet.contains(*ip)) {
                return Err(Fault::invalid_argument(format!(
                    "option `{option}`: {subnet} holds the control plane {ip}"
                )));
            }
        }
    }
    Ok(())
}

/// Mappings merge, lists add up, null says nothing, and an empty list or anything else replaces.
fn merge(base: &mut Value, layer: &Value) {
    match (base, layer) {
        (base, Value::Object(entries)) => {
            if !base.is_object() {
                *base = json!({});
            }
            entries
                .iter()
                .filter(|(_, value)| !value.is_null())
                .for_each(|(key, value)| merge(&mut base[key], value));
        }
        (Value::Array(base), Value::Array(items)) if !items.is_empty() => base.extend(items.iter().cloned()),
        (base, value) => *base = value.clone(),
    }
}
