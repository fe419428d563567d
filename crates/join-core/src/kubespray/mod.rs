//! The variables that make an unmodified Kubespray use the addresses at which API servers listen.

mod obstacles;

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::discovery::{self, Source};
use crate::endpoint::{BindAddress, distinct};
use crate::inventory::{Inventory, InventoryHost};
use crate::kubeadm::component::Component;
use crate::kubeadm::{bind, configuration};
use crate::values::{Version, listed};
use crate::{Endpoint, FilePath, Host, Note, Result, yaml};

/// Kubespray takes any other spelling for a specific address, and starts a proxy on the API server's port.
const WILDCARD: &str = "::";

/// What decides besides the inventory's addresses.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// The version that Kubespray installs. The scheduler's patch depends on it.
    pub kube_version: Option<Version>,
    /// This host's address for the controller manager. Give it, if only as `::`, when any control plane has one.
    pub kube_controller_manager_bind_address: Option<BindAddress>,
    /// The same for the scheduler.
    pub kube_scheduler_bind_address: Option<BindAddress>,
    /// The port of the local proxy, if kube-proxy is deployed.
    pub loadbalancer_apiserver_port: Option<NonZeroU16>,
    /// The hosts on which Kubespray runs etcd itself. None where kubeadm runs it.
    pub etcd_hosts: Vec<String>,
    /// The names of the flags in `kube_kubeadm_apiserver_extra_args`.
    pub apiserver_flags: Vec<String>,
    /// The control planes that Kubespray takes for new: those with no /var/lib/kubelet/config.yaml.
    pub blank: Vec<String>,
    /// The control planes that have joined one.
    pub joined: Vec<String>,
    /// This host's manifests that name an address which it does not have.
    pub inherited_manifests: Vec<FilePath>,
    /// Whether the run is an upgrade.
    pub upgrade: bool,
    /// Whether Kubespray deploys kube-vip.
    pub kube_vip_enabled: bool,
    /// The control planes that could not be reached.
    pub silent: Vec<String>,
    /// The hosts that the run removes. If there are any, only what would spoil the removal is an obstacle.
    pub leaving: Vec<String>,
    /// The hosts of the group `etcd`, whoever runs etcd.
    pub etcd_group: Vec<String>,
    /// The peer URLs of the etcd member that bears this host's name, if a control plane could list it.
    pub member_peer_urls: Vec<String>,
    /// This host's variable of that name, if the inventory sets it. It matters only to a removal.
    pub kube_apiserver_address: Option<String>,
    /// Likewise this host's own, for a removal.
    pub etcd_access_address: Option<String>,
    /// Likewise this host's own, for a removal.
    pub etcd_peer_url: Option<String>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Overrides {
    /// The address to join through, as `host:port`.
    pub discovery_address: String,
    /// The variables to set on this host.
    pub variables: Map<String, Value>,
    /// The variables to set on it unless the inventory does.
    pub defaults: Map<String, Value>,
    /// The items to add to its list variables.
    pub additions: Map<String, Value>,
    /// The variables to set on control planes whether or not they are in the run, each with `host`, `name` and `value`.
    pub peer_variables: Vec<Value>,
    /// The specific bind addresses of all API servers.
    pub bind_addresses: Vec<String>,
    /// Whether Kubespray may leave kube-proxy on one control plane, although there is a local proxy.
    pub repoint_kube_proxy: bool,
    /// What no variable can mend, each with `reason`, `msg` and `hint`.
    pub obstacles: Vec<Note>,
}

/// For the host `inventory.node`.
pub fn overrides(inventory: &Inventory, settings: &Settings) -> Result<Overrides> {
    let layout = Layout::new(inventory, settings)?;
    let mut overrides = Overrides {
        discovery_address: configuration::founding_endpoint(inventory)?.authority(),
        bind_addresses: layout.bound.iter().map(|(_, server)| server.host.to_string()).collect(),
        repoint_kube_proxy: settings.leaving.is_empty()
            && !layout.bound.is_empty()
            && layout.relies_on_local_proxy(),
        obstacles: obstacles::find(&layout),
        ..Overrides::default()
    };
    if let Some(flag) = inventory.loadbalancer_apiserver_localhost {
        // Kubespray's templates take the text "false" for true.
        overrides.variables.insert("loadbalancer_apiserver_localhost".into(), flag.into());
    }
    if let Ok(first) = discovery::candidates(inventory, Source::ControlPlane)?[0].unprobed() {
        overrides.defaults.insert("first_kube_control_plane_address".into(), first.host.to_string().into());
    }
    overrides.set_access_addresses(&layout);
    if let Some(host) = layout.own() {
        overrides.set_addresses(&layout, host);
        overrides.add_names(&layout);
        overrides.add_patches(&layout, host)?;
    }
    Ok(overrides)
}

/// What the operator should know, although the run can go on.
pub fn warnings(inventory: &Inventory, settings: &Settings) -> Result<Vec<String>> {
    let layout = Layout::new(inventory, settings)?;
    let mut warnings = Vec::new();
    let silent = layout.control_planes.iter().filter(|host| is_among(host, &settings.silent));
    let silent = listed(silent.filter_map(|host| host.name.as_ref()));
    if !silent.is_empty() {
        warnings.push(format!(
            "No answer came from {silent}. The checks for a second cluster and for addresses go without it."
        ));
    }
    let creates = layout.founder().is_some() && settings.joined.is_empty() && settings.leaving.is_empty();
    if creates && !settings.upgrade {
        warnings.extend(obstacles::upgrade_misses(&layout).map(|obstacle| {
            format!(
                "The wrapper will not be able to upgrade this cluster ({}): {} Bind it to its `ip` before the cluster is created.",
                obstacle.reason, obstacle.msg
            )
        }));
    }
    Ok(warnings)
}

impl Overrides {
    /// The local proxy dials `main_access_ip`, which Kubespray computes only for hosts in the run.
    fn set_access_addresses(&mut self, layout: &Layout<'_>) {
        for host in &layout.control_planes {
            let mut set = |name: &str, address: &Host| {
                self.peer_variables
                    .push(json!({"host": host.name, "name": name, "value": address.to_string()}));
            };
            let moved = host.specific_bind().filter(|_| layout.moves_access_address(host)).map(Host::Ip);
            if let Some(address) = &moved {
                set(if layout.inventory.uses_ipv4() { "access_ip" } else { "access_ip6" }, address);
            }
            if let Some(address) = layout.main_access_address(host) {
                set("main_access_ip", &address);
            }
        }
    }

    fn set_addresses(&mut self, layout: &Layout<'_>, host: &InventoryHost) {
        if let Some(address) = host.kube_apiserver_bind_address {
            let spelt = address.specific().map_or(WILDCARD.to_owned(), |ip| ip.to_string());
            self.variables.insert("kube_apiserver_bind_address".into(), spelt.into());
        }
        let Some(ip) = host.specific_bind() else { return };
        let mut set = |name: &str, value: String| self.defaults.insert(name.into(), value.into());
        set("kube_apiserver_address", ip.to_string());
        if layout.is_missed(host) {
            set("kube_apiserver_access_address", ip.to_string());
        }
        if layout.inventory.loadbalancer_apiserver.is_some() {
            return;
        }
        // Kubespray replaces each `::` in an IPv6 address.
        set(
            "kube_apiserver_endpoint",
            Endpoint::new(Host::Ip(ip), layout.inventory.port_of(host)).to_string(),
        );
        // The only way to a controlPlaneEndpoint other than the node's address. A joiner would dial it.
        if layout.is_first(host) && layout.is_off_node_address(host) {
            set("kubeadm_config_api_fqdn", if ip.is_ipv6() { format!("[{ip}]") } else { ip.to_string() });
        }
    }

    fn add_names(&mut self, layout: &Layout<'_>) {
        if !self.bind_addresses.is_empty() {
            self.additions.insert("supplementary_addresses_in_ssl_keys".into(), json!(self.bind_addresses));
        }
        // kubeadm's etcd follows the advertise address, and turns away a peer that dials from an unnamed one.
        if layout.settings.etcd_hosts.is_empty()
            && layout.bound.iter().any(|(host, _)| layout.is_off_node_address(host))
        {
            let sources = layout.control_planes.iter().flat_map(|host| {
                let default_route =
                    if layout.inventory.uses_ipv4() { &host.default_ipv4 } else { &host.default_ipv6 };
                host.addresses().into_iter().chain(default_route.clone())
            });
            let sources = sources.filter(|host| !host.is_wildcard()).map(|host| host.to_string());
            self.additions.insert("etcd_cert_alt_ips".into(), json!(distinct(sources)));
        }
    }

    /// A host on the wildcard needs its patch too, or it inherits the first control plane's address.
    fn add_patches(&mut self, layout: &Layout<'_>, host: &InventoryHost) -> Result<()> {
        let api_server = host.kube_apiserver_bind_address.unwrap_or(WILDCARD.parse()?);
        let addresses = [
            (!layout.bound.is_empty()).then_some(api_server),
            layout.settings.kube_controller_manager_bind_address,
            layout.settings.kube_scheduler_bind_address,
        ];
        let mut patches = Vec::new();
        for (component, address) in Component::ALL.into_iter().zip(addresses) {
            let Some(address) = address else { continue };
            let patch = yaml::parse(&bind::patch(component, address, layout.settings.kube_version))?;
            patches.push(json!({"target": component.name(), "type": "json", "patch": patch[0]}));
        }
        if !patches.is_empty() {
            self.additions.insert("kubeadm_patches".into(), patches.into());
        }
        Ok(())
    }
}

/// The inventory as Kubespray will read it.
struct Layout<'a> {
    inventory: &'a Inventory,
    settings: &'a Settings,
    control_planes: Vec<&'a InventoryHost>,
    /// The control planes with a specific bind address.
    bound: Vec<(&'a InventoryHost, Endpoint)>,
}

impl<'a> Layout<'a> {
    fn new(inventory: &'a Inventory, settings: &'a Settings) -> Result<Self> {
        let control_planes = inventory.ordered_control_planes()?;
        let bound = control_planes.iter().filter_map(|host| {
            Some((*host, Endpoint::new(Host::Ip(host.specific_bind()?), inventory.port_of(host))))
        });
        Ok(Self { inventory, settings, bound: bound.collect(), control_planes })
    }

    fn own(&self) -> Option<&'a InventoryHost> {
        self.control_planes
            .iter()
            .copied()
            .find(|host| host.name.is_some() && host.name == self.inventory.node)
    }

    fn is_first(&self, host: &InventoryHost) -> bool {
        self.control_planes.first().is_some_and(|first| first.name == host.name)
    }

    /// The control plane on which Kubespray would run `kubeadm init`.
    fn founder(&self) -> Option<&'a InventoryHost> {
        self.control_planes.first().copied().filter(|first| is_among(first, &self.settings.blank))
    }

    fn has_local_proxy(&self) -> bool {
        self.inventory
            .loadbalancer_apiserver_localhost
            .unwrap_or(self.inventory.loadbalancer_apiserver.is_none())
    }

    fn relies_on_local_proxy(&self) -> bool {
        let inventory = self.inventory;
        self.has_local_proxy()
            && inventory.loadbalancer_apiserver.is_none()
            && inventory.kubeadm_config_api_fqdn.is_none()
    }

    fn access_address(&self, host: &'a InventoryHost) -> Option<&'a Host> {
        if self.inventory.uses_ipv4() { host.access_ip.as_ref() } else { host.access_ip6.as_ref() }
    }

    /// Kubespray's `main_access_ip`, once the wrapper has set its variables.
    fn main_access_address(&self, host: &'a InventoryHost) -> Option<Host> {
        if self.moves_access_address(host) {
            return host.specific_bind().map(Host::Ip);
        }
        self.access_address(host).cloned().or(self.inventory.node_ip(host).map(Host::Ip))
    }

    fn is_off_node_address(&self, host: &InventoryHost) -> bool {
        host.specific_bind().is_some_and(|ip| self.inventory.node_ip(host) != Some(ip))
    }

    /// Whether its access address, which may be NAT for the node's, leads to no API server.
    fn is_missed(&self, host: &InventoryHost) -> bool {
        self.is_off_node_address(host) && self.access_address(host).and_then(Host::ip) != host.specific_bind()
    }

    /// Kubespray's own etcd is reached at the access address too, and must not move.
    fn moves_access_address(&self, host: &InventoryHost) -> bool {
        self.is_missed(host)
            && self.access_address(host).is_none()
            && !is_among(host, &self.settings.etcd_hosts)
    }
}

fn is_among(host: &InventoryHost, names: &[String]) -> bool {
    host.name.as_ref().is_some_and(|name| names.contains(name))
}
