//! The configuration with which a host of k0s, k3s or RKE2 founds or joins a cluster.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::networks::Networks;
use super::service::{Service, Source, is_on};
use super::{Distribution, Family, Profile, Role, k0s, k0s_flags};
use crate::endpoint::distinct;
use crate::labels::Wishes;
use crate::prepare::Socket;
use crate::values::Version;
use crate::{Address, Endpoint, Fault, Host, Reason, Result, Secret, token, yaml};

/// It outranks config.yaml and the drop-ins that sort before it, and replaces none of them.
pub const DROP_IN: &str = "90-kubejoin.yaml";
const LISTS: [&str; 4] = ["disable", "node-label", "node-taint", "tls-san"];
const CONTROL_PLANE_TAINT: &str = "CriticalAddonsOnly=true:NoExecute";
const KUBELET_FLAG: &str = "--kubelet-extra-args";
const IPV6_GATE: &str = "IPv6SingleStack";

pub struct NodeConfig<'a> {
    pub profile: &'static Profile,
    pub role: Role,
    pub node_name: &'a str,
    pub node_ip: Option<IpAddr>,
    /// Its address in the other IP family.
    pub second_node_ip: Option<IpAddr>,
    pub schedulable: bool,
    pub wishes: &'a Wishes,
    pub cri_socket: Option<&'a Socket>,
    pub api_port: u16,
    pub networks: Networks<'a>,
    /// That of the host's program, if it is known.
    pub release: Option<Version>,
    pub data_dir: Option<&'a str>,
    pub endpoint: Option<Endpoint>,
    /// The names for a control plane's certificates.
    pub names: Vec<Host>,
    /// `None` for the host that founds the cluster.
    pub join: Option<Join<'a>>,
    pub overrides: &'a Value,
}

pub struct Join<'a> {
    pub server: Endpoint,
    pub token: &'a Secret,
    pub agent_token: Option<&'a Secret>,
    /// The settings of a running control plane.
    pub inherited: &'a Value,
}

/// Paths and contents, which may be secret.
type Files = Vec<(String, String)>;

pub struct Rendered {
    pub files: Files,
    pub service: &'static str,
    /// The program's arguments: for k0s those that install the service, and otherwise those that run it.
    pub arguments: Vec<String>,
}

impl NodeConfig<'_> {
    pub fn render(&self) -> Result<Rendered> {
        let (Some(config_file), [worker, .., control_plane]) =
            (self.profile.config_file, self.profile.services)
        else {
            return Err(Fault::invalid_argument("option `distribution`: for kubeadm, use kubeadm_config"));
        };
        let (files, arguments) = match self.profile.family {
            Family::K0s => self.k0s(config_file)?,
            _ => self.supervised(config_file)?,
        };
        Ok(Rendered {
            files,
            arguments,
            service: if self.role == Role::Worker { worker } else { control_plane },
        })
    }

    /// The folder that the node will use. Of `installed`, the configuration files stay and the unit does not.
    pub fn data_dir(&self, installed: &Service) -> String {
        let flags = k0s_flags::given(self.overrides, self.role).unwrap_or_default();
        let configured = (k0s_flags::value(&flags, "--data-dir").or(yaml::text(&self.overrides["data-dir"])))
            .or(self.data_dir)
            .or(installed.configured("data-dir"));
        configured.unwrap_or(self.profile.data_dir).to_owned()
    }

    /// Refuses a host whose own settings would send it to another server, or make a joiner of a founder.
    pub fn expect_no_other_server(&self, installed: &Service) -> Result<()> {
        let Some(setting) = installed.server().filter(|_| self.profile.family == Family::Supervised) else {
            return Ok(());
        };
        let (file, source) = setting.place();
        let name = file.path.file_name().unwrap_or_default();
        let is_drop_in = file.path.parent().and_then(|folder| folder.extension()).is_some_and(|it| it == "d");
        let counts = match source {
            // k3s's unit is written anew.
            Source::CommandLine => self.profile.distribution == Distribution::Rke2,
            Source::Config if is_drop_in && name >= DROP_IN => name != DROP_IN,
            Source::Config | Source::Environment => self.join.is_none(),
        };
        let is_meant = self.join.as_ref().is_some_and(|join| {
            setting.is_https() && setting.value.parse().ok().as_ref() == Some(&join.server)
        });
        if counts && !is_meant {
            let msg = format!("{} sets a server, which this host would go to instead", file.path.display());
            return Err(Fault::invalid_argument(msg).with_hint("Take `server` out of that file."));
        }
        Ok(())
    }

    pub fn runs_kubelet(&self) -> bool {
        match self.profile.family {
            _ if self.role == Role::Worker => true,
            Family::K0s => self.schedulable,
            _ => !is_on(&self.overrides["disable-agent"]),
        }
    }

    fn k0s(&self, config_file: &str) -> Result<(Files, Vec<String>)> {
        let mut files = Vec::new();
        let role = if self.role == Role::Worker { "worker" } else { "controller" };
        let mut arguments = vec!["install".to_owned(), role.to_owned(), "--force".to_owned()];
        if let Some(join) = self.join.as_ref().filter(|_| self.role == Role::ControlPlane) {
            arguments.extend(k0s_flags::given(join.inherited, self.role)?);
        }
        arguments.extend(k0s_flags::given(self.overrides, self.role)?);
        if self.role == Role::ControlPlane {
            let config = self.cluster_config();
            self.expect_usable(&config)?;
            if is_ipv6_alone(&config) && !arguments.iter().any(|flag| flag.contains(IPV6_GATE)) {
                arguments.push(format!("--feature-gates={IPV6_GATE}=true"));
            }
            files.push((config_file.to_owned(), to_yaml(&config)?));
            arguments.push(format!("--config={config_file}"));
            if self.schedulable {
                arguments.extend(["--enable-worker", "--no-taints"].map(str::to_owned));
            }
        }
        if let Some(join) = &self.join {
            files.push((k0s::TOKEN_FILE.to_owned(), format!("{}\n", token::trim(join.token.expose()))));
            arguments.push(format!("--token-file={}", k0s::TOKEN_FILE));
        }
        if self.runs_kubelet() {
            self.add_kubelet_flags(&mut arguments);
        }
        if k0s_flags::value(&arguments, "--data-dir").is_none() {
            arguments.extend(self.data_dir.map(|folder| format!("--data-dir={folder}")));
        }
        Ok((files, distinct(arguments)))
    }

    /// The operator's own flags win.
    fn add_kubelet_flags(&self, arguments: &mut Vec<String>) {
        let mut extra = format!("{KUBELET_FLAG}=--hostname-override={}", self.node_name);
        extra.extend(self.node_ips().map(|addresses| format!(" --node-ip={addresses}")));
        // k0s keeps only the last of these flags, and in it the last value of a name.
        extra.extend(k0s_flags::value(arguments, KUBELET_FLAG).map(|own| format!(" {own}")));
        arguments.retain(|flag| !flag.starts_with(KUBELET_FLAG));
        arguments.push(extra);
        if k0s_flags::value(arguments, "--cri-socket").is_none() {
            arguments.extend(self.cri_socket.map(|socket| format!("--cri-socket=remote:{socket}")));
        }
        for (name, items) in [("labels", self.wishes.own_labels()), ("taints", self.taints())] {
            arguments.extend((!items.is_empty()).then(|| format!("--{name}={}", items.join(","))));
        }
    }

    /// Refuses a k0s.yaml with which this controller would not start, or would take another's place.
    fn expect_usable(&self, config: &Value) -> Result<()> {
        if let Some(place) = self.join.as_ref().and_then(|join| k0s::leftover_address(join.inherited, config))
        {
            let place = place[1..].replace('/', ".");
            return Err(Fault::invalid_argument(format!("{place} holds another controller's own address"))
                .with_hint("Give this host its own, in `overrides` (kubejoin_distribution_config)."));
        }
        let Some(release) = self.release else { return Ok(()) };
        let too_old = |what: &str, hint: &str| {
            Err(Fault::new(Reason::UnsupportedHost, format!("k0s {release} {what}")).with_hint(hint))
        };
        let external = yaml::text(&config["spec"]["api"]["externalAddress"]);
        let has_port = external.and_then(|it| it.parse::<Address>().ok()).is_some_and(|it| it.port.is_some());
        if has_port && !takes_external_port(release) {
            return too_old(
                "takes no port in spec.api.externalAddress",
                "Set kube_apiserver_port to the balancer's port, or use k0s 1.31.13, 1.32.10, 1.33.6, 1.34.1 or later.",
            );
        }
        if is_ipv6_alone(config) && release.minor < 34 {
            return too_old("does not run on IPv6 alone", "Use k0s 1.34 or later, or both IP families.");
        }
        Ok(())
    }

    fn cluster_config(&self) -> Value {
        let mut config = json!({"apiVersion": "k0s.k0sproject.io/v1beta1", "kind": "ClusterConfig", "metadata": {"name": "k0s"}});
        merge(&mut config, &self.cluster_settings());
        if let Some(port) = self.unusual_api_port() {
            merge(&mut config, &json!({"spec": {"api": {"port": port}}}));
        }
        if let Some(endpoint) = self.endpoint.as_ref().filter(|_| self.join.is_none()) {
            // A port here would go into controllers' tokens too, so the API server's own is left out.
            let own = self.overrides["spec"]["api"]["port"].as_u64().unwrap_or(self.api_port.into());
            let address = if own == u64::from(endpoint.port) {
                endpoint.host.to_string()
            } else {
                endpoint.authority()
            };
            merge(&mut config, &json!({"spec": {"api": {"externalAddress": address}}}));
        }
        // Without `node_ip` these nulls drop the other controller's addresses, and k0s finds its own.
        merge(
            &mut config,
            &json!({"spec": {"api": {"address": self.node_ip, "sans": self.certified_names()}}}),
        );
        // Its instances are a list, to which an override could only add.
        if !self.overrides["spec"]["network"]["controlPlaneLoadBalancing"].is_null() {
            merge(&mut config, &json!({"spec": {"network": {"controlPlaneLoadBalancing": null}}}));
        }
        merge(&mut config, self.overrides);
        merge(&mut config, &json!({k0s::FLAGS_KEY: null}));
        if runs_etcd(&config) && self.overrides["spec"]["storage"]["etcd"]["peerAddress"].is_null() {
            merge(&mut config, &json!({"spec": {"storage": {"etcd": {"peerAddress": self.node_ip}}}}));
        }
        config
    }

    fn supervised(&self, config_file: &str) -> Result<(Files, Vec<String>)> {
        let mut config = json!({});
        if self.role == Role::ControlPlane {
            merge(&mut config, &self.cluster_settings());
            merge(&mut config, &json!({"tls-san": self.certified_names()}));
            if !self.schedulable
                && !self
                    .taints()
                    .iter()
                    .any(|it| it.starts_with("CriticalAddonsOnly") && it.ends_with(":NoExecute"))
            {
                config["node-taint"] = json!([CONTROL_PLANE_TAINT]);
            }
            // RKE2 always runs etcd. A joiner says `false`, in case the host has a founder's configuration.
            if self.profile.distribution == Distribution::K3s {
                merge(&mut config, &json!({"https-listen-port": self.unusual_api_port()}));
                config["cluster-init"] =
                    json!(self.join.is_none() && self.overrides["datastore-endpoint"].is_null());
            }
        }
        // A server's addresses must be of its cluster's families.
        let networks = self.overrides.get("cluster-cidr").unwrap_or(&config["cluster-cidr"]);
        let takes_both = self.role == Role::Worker || is_dual_stack(networks);
        let listed = |items: Vec<String>| (!items.is_empty()).then_some(items);
        let own = json!({
            "node-name": self.node_name,
            "node-ip": if takes_both { json!(self.node_ips()) } else { json!(self.node_ip) },
            "data-dir": self.data_dir,
            "node-label": listed(self.wishes.own_labels()),
            "container-runtime-endpoint": self.cri_socket.map(Socket::to_string),
        });
        merge(&mut config, &own);
        if let Some(taints) = listed(self.taints()) {
            merge(&mut config, &json!({"node-taint": taints}));
        }
        let mut overrides = self.overrides.clone();
        for key in LISTS.into_iter().filter(|key| self.overrides[key].is_string()) {
            overrides[key] = json!([self.overrides[key]]);
        }
        // A list of these would add to the variables' value, and not take its place.
        for key in ["cluster-cidr", "service-cidr"]
            .into_iter()
            .filter(|key| self.join.is_none() && overrides[key].is_array())
        {
            merge(&mut config, &json!({key: null}));
        }
        merge(&mut config, &overrides);
        if is_dual_stack(&config["cluster-cidr"])
            && !config["node-ip"].is_null()
            && !is_dual_stack(&config["node-ip"])
        {
            return Err(Fault::invalid_argument(
                "the cluster has both IP families, and this host's `node-ip` only one",
            )
            .with_hint("Set ipv6_stack and give the host `ip6`, or set `node-ip` to both addresses in `overrides` (kubejoin_distribution_config)."));
        }
        if let Some(join) = &self.join {
            config["server"] = json!(join.server);
            config["token"] = json!(token::trim(join.token.expose()));
            if let (Role::ControlPlane, Some(token)) = (self.role, join.agent_token) {
                config["agent-token"] = json!(token::trim(token.expose()));
            }
        }
        // A plain key would replace the host's own list.
        let appending = |(key, value): (&String, &Value)| match key.as_str() {
            "tls-san" | "node-label" | "node-taint" => (format!("{key}+"), value.clone()),
            _ => (key.clone(), value.clone()),
        };
        let config: Value = config.as_object().into_iter().flatten().map(appending).collect();
        let role = if self.role == Role::Worker { "agent" } else { "server" };
        Ok((vec![(format!("{config_file}.d/{DROP_IN}"), to_yaml(&config)?)], vec![role.to_owned()]))
    }

    /// Those of the running cluster, or of the one that this host founds.
    fn cluster_settings(&self) -> Value {
        self.join.as_ref().map_or_else(|| self.networks.settings(self.profile), |join| join.inherited.clone())
    }

    fn unusual_api_port(&self) -> Option<u16> {
        Some(self.api_port).filter(|port| *port != self.profile.api_port)
    }

    fn node_ips(&self) -> Option<String> {
        let first = self.node_ip?;
        Some(self.second_node_ip.map_or(first.to_string(), |second| format!("{first},{second}")))
    }

    fn taints(&self) -> Vec<String> {
        self.wishes.taints.iter().map(ToString::to_string).collect()
    }

    fn certified_names(&self) -> Vec<String> {
        distinct(self.endpoint.iter().map(|endpoint| &endpoint.host).chain(&self.names).map(Host::to_string))
    }
}

/// Whether a control plane with these settings runs an etcd of its own.
pub fn runs_etcd(config: &Value) -> bool {
    let storage = &config["spec"]["storage"];
    storage["type"] != "kine"
        && storage["etcd"]["externalCluster"].is_null()
        && config["datastore-endpoint"].is_null()
}

fn is_ipv6_alone(k0s_config: &Value) -> bool {
    yaml::text(&k0s_config["spec"]["network"]["podCIDR"]).is_some_and(|subnet| subnet.contains(':'))
}

fn takes_external_port(k0s: Version) -> bool {
    let first_patch = match k0s.minor {
        ..=30 => return false,
        31 => 13,
        32 => 10,
        33 => 6,
        34 => 1,
        _ => 0,
    };
    k0s.patch.is_none_or(|patch| patch >= first_patch)
}

/// Whether a list of addresses or networks, in any spelling, has both families.
fn is_dual_stack(addresses: &Value) -> bool {
    let text = addresses.to_string();
    text.contains(':') && text.contains('.')
}

/// Mappings merge, lists add up, and a null in a mapping removes its key.
pub fn merge(base: &mut Value, extra: &Value) {
    match extra {
        Value::Null => {}
        Value::Object(entries) => {
            if !base.is_object() {
                *base = json!({});
            }
            for (key, value) in entries {
                match base.as_object_mut() {
                    Some(mapping) if value.is_null() => drop(mapping.shift_remove(key)),
                    _ => merge(&mut base[key], value),
                }
            }
        }
        Value::Array(items) => {
            let earlier = match base.take() {
                Value::Null => Vec::new(),
                Value::Array(earlier) => earlier,
                single => vec![single],
            };
            *base = distinct(earlier.into_iter().chain(items.iter().cloned())).into();
        }
        _ => *base = extra.clone(),
    }
}

/// JSON is YAML, and leaves no reader a way to take a password such as `no` or `0123` for anything but text.
fn to_yaml(config: &Value) -> Result<String> {
    let Some(entries) = config.as_object() else { return Err(Fault::invalid_argument("expected a mapping")) };
    let is_plain = |key: &str| key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-+".contains(&byte));
    let line = |(key, value): (&String, &Value)| {
        let key = if is_plain(key) { key.clone() } else { json!(key).to_string() };
        format!("{key}: {}\n", format!("{value:#}").replace('\n', "\n  "))
    };
    Ok(entries.iter().map(line).collect())
}
