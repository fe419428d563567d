//! The networks of a k0s, k3s or RKE2 cluster, as its configuration spells them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Distribution, Family, Profile, k0s};
use crate::kubeadm::network::Subnet;
use crate::yaml;

/// Each variable with its place and default in k0s.yaml, and then in config.yaml.
const SETTINGS: [(&str, [(&str, &str); 2]); 3] = [
    ("kube_pods_subnet", [("/spec/network/podCIDR", "10.244.0.0/16"), ("/cluster-cidr", "10.42.0.0/16")]),
    (
        "kube_service_addresses",
        [("/spec/network/serviceCIDR", "10.96.0.0/12"), ("/service-cidr", "10.43.0.0/16")],
    ),
    ("dns_domain", [("/spec/network/clusterDomain", "cluster.local"), ("/cluster-domain", "cluster.local")]),
];
const USUAL_IPV6_NODE_PREFIX: u8 = 64;

/// What a new cluster gets in place of its distribution's defaults.
pub struct Networks<'a> {
    pub pods: &'a [Subnet],
    pub services: &'a [Subnet],
    /// Whether an IPv6 network stands beside the default one of IPv4, and not in its place.
    pub is_dual_stack: bool,
    pub dns_domain: Option<&'a str>,
    /// Those of IPv4 and IPv6. Only k0s takes them.
    pub node_prefixes: [Option<u8>; 2],
}

impl Networks<'_> {
    /// Null stands for what is left to the distribution.
    pub(super) fn settings(&self, profile: &Profile) -> Value {
        let [pods, services] = [(self.pods, 0), (self.services, 1)].map(|(subnets, row)| {
            let of = |is_ipv6| subnets.iter().find(|it| it.is_ipv6() == is_ipv6).map(|it| it.0.to_string());
            let usual = || SETTINGS[row].1[column(profile)].1.to_owned();
            let is_needed = self.is_dual_stack && !subnets.is_empty();
            of(false).or(is_needed.then(usual)).into_iter().chain(of(true)).collect::<Vec<_>>()
        });
        if profile.family != Family::K0s {
            let joined = |subnets: Vec<String>| (!subnets.is_empty()).then(|| subnets.join(","));
            return json!({"cluster-cidr": joined(pods), "service-cidr": joined(services), "cluster-domain": self.dns_domain});
        }
        let mut spec = json!({});
        if !pods.is_empty() || !services.is_empty() || self.dns_domain.is_some() {
            spec["network"] = json!({"podCIDR": pods.first(), "serviceCIDR": services.first(), "clusterDomain": self.dns_domain});
        }
        // The controller manager cuts a network into at most 2^16 shares, and k0s's own share of IPv6 is a /117.
        let ipv6 = self.pods.iter().find(|it| it.is_ipv6());
        let wide =
            ipv6.filter(|it| it.0.prefix_len() < USUAL_IPV6_NODE_PREFIX).map(|_| USUAL_IPV6_NODE_PREFIX);
        let prefixes = [self.node_prefixes[0], self.node_prefixes[1].or(wide)];
        let masks: &[_] = if pods.len() > 1 {
            spec["network"]["dualStack"] =
                json!({"enabled": true, "IPv6podCIDR": pods.get(1), "IPv6serviceCIDR": services.get(1)});
            &[("-ipv4", prefixes[0]), ("-ipv6", prefixes[1])]
        } else {
            &[("", prefixes[usize::from(ipv6.is_some())])]
        };
        for (ending, prefix) in masks {
            if let Some(prefix) = prefix {
                spec["controllerManager"]["extraArgs"][format!("node-cidr-mask-size{ending}")] =
                    json!(prefix.to_string());
            }
        }
        json!({"spec": spec})
    }
}

/// The networks and the domain of a control plane with these shared settings, by their variables' names.
pub fn in_use(profile: &Profile, shared: &Value) -> BTreeMap<String, String> {
    let dual_stack = &shared["spec"]["network"]["dualStack"];
    let mut found = BTreeMap::new();
    for ((variable, places), second) in SETTINGS.into_iter().zip(["IPv6podCIDR", "IPv6serviceCIDR", ""]) {
        let (place, usual) = places[column(profile)];
        let mut parts = words(shared.pointer(place).unwrap_or(&Value::Null));
        if parts.is_empty() {
            parts.push(usual);
        }
        parts.extend(yaml::text(&dual_stack[second]).filter(|_| dual_stack["enabled"] == true));
        found.insert(variable.to_owned(), parts.join(","));
    }
    found
}

/// Whether a control plane with these shared settings installs a network plugin.
pub fn has_bundled_plugin(profile: &Profile, shared: &Value) -> bool {
    match profile.distribution {
        Distribution::K0s => {
            let disables =
                |flag: &str| flag.starts_with("--disable-components=") && flag.contains("network-provider");
            shared["spec"]["network"]["provider"] != "custom"
                && !yaml::items(&shared[k0s::FLAGS_KEY]).iter().filter_map(Value::as_str).any(disables)
        }
        Distribution::K3s => !words(&shared["flannel-backend"]).contains(&"none"),
        _ => {
            let plugin = words(&shared["cni"]).pop().unwrap_or("canal");
            plugin != "none" && !words(&shared["disable"]).contains(&format!("rke2-{plugin}").as_str())
        }
    }
}

fn column(profile: &Profile) -> usize {
    usize::from(profile.family != Family::K0s)
}

/// A setting that is a list, or text with commas.
fn words(setting: &Value) -> Vec<&str> {
    let texts = yaml::items(setting).iter().chain([setting]).filter_map(Value::as_str);
    texts.flat_map(|text| text.split(',')).map(str::trim).filter(|word| !word.is_empty()).collect()
}
