//! The configuration with which a host of k0s, k3s or RKE2 founds or joins a cluster.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::service::{Service, Source};
use super::{Distribution, Family, Profile, Role, k0s};
use crate::endpoint::distinct;
use crate::{Endpoint, Fault, Host, Result, Secret, token, yaml};

/// It outranks config.yaml and the drop-ins that sort before it, and replaces none of them.
pub const DROP_IN: &str = "90-kubejoin.yaml";
const LISTS: [&str; 3] = ["disable", "node-taint", "tls-san"];
const CONTROL_PLANE_TAINT: &str = "CriticalAddonsOnly=true:NoExecute";

pub struct NodeConfig<'a> {
    pub profile: &'static Profile,
    pub role: Role,
    pub node_name: &'a str,
    pub node_ip: Option<IpAddr>,
    pub schedulable: bool,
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
        let configured =
            yaml::text(&self.overrides["data-dir"]).or(self.data_dir).or(installed.configured("data-dir"));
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
        let is_meant =
            self.join.as_ref().is_some_and(|join| setting.value.parse().ok().as_ref() == Some(&join.server));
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
            _ => self.overrides["disable-agent"] != true,
        }
    }

    fn k0s(&self, config_file: &str) -> Result<(Files, Vec<String>)> {
        let mut files = Vec::new();
        let role = if self.role == Role::Worker { "worker" } else { "controller" };
        let mut arguments = vec!["install".to_owned(), role.to_owned(), "--force".to_owned()];
        if self.role == Role::ControlPlane {
            let mut config = self.cluster_config();
            let flags =
                config.as_object_mut().and_then(|it| it.shift_remove(k0s::FLAGS_KEY)).unwrap_or_default();
            if let Some(place) =
                self.join.as_ref().and_then(|join| k0s::leftover_address(join.inherited, &config))
            {
                let place = place[1..].replace('/', ".");
                return Err(Fault::invalid_argument(format!(
                    "{place} holds another controller's own address"
                ))
                .with_hint("Give this host its own, in `overrides` (kubejoin_distribution_config)."));
            }
            files.push((config_file.to_owned(), to_yaml(&config)?));
            arguments.extend(yaml::items(&flags).iter().filter_map(Value::as_str).map(str::to_owned));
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
            let node_ip = self.node_ip.map(|ip| format!(" --node-ip={ip}")).unwrap_or_default();
            arguments.push(format!("--kubelet-extra-args=--hostname-override={}{node_ip}", self.node_name));
        }
        arguments.extend(self.data_dir.map(|folder| format!("--data-dir={folder}")));
        Ok((files, arguments))
    }

    fn cluster_config(&self) -> Value {
        let mut config = json!({"apiVersion": "k0s.k0sproject.io/v1beta1", "kind": "ClusterConfig", "metadata": {"name": "k0s"}});
        match (&self.join, &self.endpoint) {
            (Some(join), _) => merge(&mut config, join.inherited),
            (None, Some(endpoint)) => {
                // A port here would go into controllers' tokens too, so the usual one is left out.
                let is_usual = endpoint.port == self.profile.api_port;
                let address = if is_usual { endpoint.host.to_string() } else { endpoint.authority() };
                merge(&mut config, &json!({"spec": {"api": {"externalAddress": address}}}));
            }
            (None, None) => {}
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
        let storage = &config["spec"]["storage"];
        let runs_etcd = storage["type"] != "kine" && storage["etcd"]["externalCluster"].is_null();
        if runs_etcd && self.overrides["spec"]["storage"]["etcd"]["peerAddress"].is_null() {
            merge(&mut config, &json!({"spec": {"storage": {"etcd": {"peerAddress": self.node_ip}}}}));
        }
        config
    }

    fn supervised(&self, config_file: &str) -> Result<(Files, Vec<String>)> {
        let mut config = json!({});
        if self.role == Role::ControlPlane {
            merge(&mut config, self.join.as_ref().map_or(&Value::Null, |join| join.inherited));
            merge(&mut config, &json!({"tls-san": self.certified_names()}));
            if !self.schedulable {
                config["node-taint"] = json!([CONTROL_PLANE_TAINT]);
            }
            // RKE2 always runs etcd. A joiner says `false`, in case the host has a founder's configuration.
            if self.profile.distribution == Distribution::K3s {
                config["cluster-init"] =
                    json!(self.join.is_none() && self.overrides["datastore-endpoint"].is_null());
            }
        }
        merge(
            &mut config,
            &json!({"node-name": self.node_name, "node-ip": self.node_ip, "data-dir": self.data_dir}),
        );
        let mut overrides = self.overrides.clone();
        for key in LISTS.into_iter().filter(|key| self.overrides[key].is_string()) {
            overrides[key] = json!([self.overrides[key]]);
        }
        merge(&mut config, &overrides);
        if is_dual_stack(&config["cluster-cidr"])
            && !config["node-ip"].is_null()
            && !is_dual_stack(&config["node-ip"])
        {
            return Err(Fault::invalid_argument(
                "the cluster has both IP families, and this host's `node-ip` only one",
            )
            .with_hint("Set `node-ip` to both addresses, in `overrides` (kubejoin_distribution_config)."));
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
            "tls-san" | "node-taint" => (format!("{key}+"), value.clone()),
            _ => (key.clone(), value.clone()),
        };
        let config: Value = config.as_object().into_iter().flatten().map(appending).collect();
        let role = if self.role == Role::Worker { "agent" } else { "server" };
        Ok((vec![(format!("{config_file}.d/{DROP_IN}"), to_yaml(&config)?)], vec![role.to_owned()]))
    }

    fn certified_names(&self) -> Vec<String> {
        distinct(self.endpoint.iter().map(|endpoint| &endpoint.host).chain(&self.names).map(Host::to_string))
    }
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
