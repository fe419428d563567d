//! The plan for a whole inventory. Hosts named `cpN` are control planes at 198.51.100.1N; the rest are workers.

mod addresses;
mod distributions;
mod etcd;
mod founding;
mod joining;
mod model;
mod notes;
mod ownership;
mod properties;
mod resetting;
mod stages;

use std::num::NonZeroUsize;

use join_core::Result;
use join_core::distro::{Distribution, Role};
use join_core::plan::schedule::Intent;
use join_core::plan::{Plan, Request, Surveyed, plan};
use serde_json::{Value, json};

use crate::support::{from_json, hash, parsed, with};

const UNREACHABLE: Value = Value::Null;
const OURS: char = 'a';
const THEIRS: char = 'b';

/// Each host with what `kube_node_info` returned for it, and the operator's settings.
#[derive(Clone, Debug)]
struct Run {
    distribution: Distribution,
    hosts: Vec<(&'static str, Value)>,
    variables: Value,
    limit: Option<Vec<&'static str>>,
    ca: Option<char>,
    allow_init: bool,
    rejoin: Vec<&'static str>,
    remove: Vec<&'static str>,
    version: Option<&'static str>,
    /// For some hosts, the `node_name`, `version` and worker's `addresses` that are theirs alone.
    own: Value,
    intent: Intent,
}

fn run(hosts: impl Into<Vec<(&'static str, Value)>>) -> Run {
    let (hosts, variables) = (hosts.into(), json!({}));
    Run {
        distribution: Distribution::Kubeadm,
        hosts,
        variables,
        limit: None,
        ca: None,
        allow_init: true,
        rejoin: vec![],
        remove: vec![],
        version: Some("1.34.3"),
        own: json!({}),
        intent: Intent::default(),
    }
}

impl Run {
    fn limit(self, names: &[&'static str]) -> Self {
        Self { limit: Some(names.to_vec()), ..self }
    }

    fn rejoin(self, names: &[&'static str]) -> Self {
        Self { rejoin: names.to_vec(), ..self }
    }

    fn remove(self, names: &[&'static str]) -> Self {
        Self { remove: names.to_vec(), ..self }
    }

    fn try_plan(&self) -> Result<Plan> {
        let surveyed = |(name, info): &(&str, Value)| Surveyed {
            name: name.to_string(),
            role: if name.starts_with("cp") { Role::ControlPlane } else { Role::Worker },
            info: from_json(info.clone()),
            failure: None,
            node_name: from_json(self.own[name]["node_name"].clone()),
            kubernetes_version: from_json(self.own[name]["version"].clone()),
            bind_addresses: Default::default(),
            addresses: from_json::<Option<_>>(self.own[name]["addresses"].clone()).unwrap_or_default(),
        };
        let hosts: Vec<_> = self.hosts.iter().map(surveyed).collect();
        let control_planes = hosts.iter().filter(|host| host.role == Role::ControlPlane);
        let listed: Vec<_> =
            control_planes.map(|host| json!({"name": host.name, "ip": ip(&host.name)})).collect();
        let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
        plan(&Request {
            profile: self.distribution.profile(),
            hosts: &hosts,
            inventory: &from_json(with(json!({"control_planes": listed}), self.variables.clone())),
            settings: &from_json(self.variables.clone()),
            limit: self.limit.as_ref().map(|names| names.iter().copied().collect()),
            ca_cert_hash: self.ca.map(|ca| parsed(&hash(ca))).as_slice(),
            kubernetes_version: self.version.map(parsed),
            default_version: Some(parsed("1.34.3")),
            allow_init: self.allow_init,
            rejoin: &owned(&self.rejoin),
            remove_etcd_members: &owned(&self.remove),
            batch_size: NonZeroUsize::new(2).unwrap(),
            intent: Some(self.intent),
        })
    }

    fn plan(&self) -> Plan {
        self.try_plan().unwrap()
    }

    /// All that a run warns of.
    fn warnings(&self) -> String {
        let plan = self.plan();
        plan.warnings.iter().cloned().chain(plan.note_warnings()).collect()
    }

    /// Each host's action in the inventory's order. A refusal shows as `!` and its reason.
    fn actions(&self) -> String {
        let verdicts = json!(self.plan().hosts);
        let word = |(name, _): &(&str, Value)| match verdicts[name]["action"].as_str().unwrap() {
            "refuse" => format!("!{}", verdicts[name]["reason"].as_str().unwrap()),
            action => action.to_owned(),
        };
        self.hosts.iter().map(word).collect::<Vec<_>>().join(" ")
    }
}

fn ip(name: &str) -> String {
    format!("198.51.100.1{}", &name[2..])
}

fn url(name: &str) -> String {
    format!("https://{}:6443", ip(name))
}

fn report(url: &str, usable: bool) -> Value {
    json!({"url": url, "usable": usable})
}

fn absent() -> Value {
    json!({"state": "absent"})
}

fn worker(state: &str) -> Value {
    json!({"state": state, "role": "worker", "ca_cert_hash": [hash(OURS)]})
}

/// A control plane whose API server is down.
fn control_plane(state: &str) -> Value {
    with(worker(state), json!({"role": "control_plane"}))
}

fn live(name: &str) -> Value {
    with(control_plane("member"), json!({"api_server": report(&url(name), true)}))
}

fn theirs(info: Value) -> Value {
    with(info, json!({"ca_cert_hash": [hash(THEIRS)]}))
}

fn unfinished(operation: &str, info: Value) -> Value {
    with(info, json!({"unfinished": operation}))
}

/// A live control plane that lists these etcd members, each `up`, `down` or a `learner`. That of `cpN` has the ID `eN`.
fn with_etcd(name: &str, members: &[(&str, &str)]) -> Value {
    let member = |(name, condition): &(&str, &str)| {
        json!({
            "id": format!("e{}", &name[2..]),
            "name": name,
            "peer_urls": [format!("https://{}:2380", ip(name))],
            "client_urls": [],
            "learner": *condition == "learner",
            "healthy": *condition != "down",
        })
    };
    with(
        live(name),
        json!({"etcd": "stacked", "etcd_members": members.iter().map(member).collect::<Value>()}),
    )
}
