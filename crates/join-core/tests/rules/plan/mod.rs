//! The plan for a whole inventory. Hosts named `cpN` are control planes at 198.51.100.1N; the rest are workers.

mod addresses;
mod distributions;
mod embedded;
mod etcd;
mod founding;
mod joining;
mod notes;
mod ownership;
mod properties;
mod recovery;
mod removal;
mod renewal;
mod resetting;
mod stages;
mod upgrade;

use std::num::NonZeroUsize;

use join_core::Result;
use join_core::distro::{Distribution, Role};
use join_core::labels::Wishes;
use join_core::plan::schedule::Intent;
use join_core::plan::{Plan, Request, Surveyed, plan};
use serde_json::{Value, json};

use crate::support::{from_json, hash, parsed, with};

const UNREACHABLE: Value = Value::Null;
/// 2026-04-01.
const NOW: i64 = 1_775_001_600;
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

    fn set(self, variables: Value) -> Self {
        Self { variables: with(self.variables.clone(), variables), ..self }
    }

    /// Changes what one host has told.
    fn amend(mut self, host: &str, facts: Value) -> Self {
        let (_, info) = self.hosts.iter_mut().find(|(name, _)| *name == host).unwrap();
        *info = with(info.take(), facts);
        self
    }

    /// The reason for which the whole run is refused, if it is.
    fn refusal(&self) -> String {
        let plan = self.plan();
        assert!(plan.refusal.is_none() || plan.stages.is_empty());
        plan.refusal.map(|note| note.reason.to_string()).unwrap_or_default()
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
            labels: Wishes::parse(&self.own[name]["labels"], &Value::Null),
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
            now: NOW,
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

/// Three control planes with etcd members in these conditions, and two workers, on 1.33.4. cp1 is the endpoint.
fn running(conditions: [&str; 3]) -> Run {
    let members: Vec<_> = ["cp1", "cp2", "cp3"].into_iter().zip(conditions).collect();
    let names = ["cp1", "cp2", "cp3", "w1", "w2"];
    let is_down = |name: &str| members.contains(&(name, "down"));
    let node = |name: &&str| json!({"name": name, "control_plane": name.starts_with("cp"), "addresses": [], "ready": !is_down(name), "kubelet_version": "v1.33.4"});
    let view = json!({
        "nodes": names.iter().map(node).collect::<Value>(),
        "control_plane_endpoint": report(&url("cp1"), true),
        "agreed_endpoint": url("cp1"),
        "kubernetes_version": "v1.33.4",
        "component_versions": ["1.33.4"],
        "host_etcd": "static_pod",
    });
    let info = |name: &str| {
        let of_role = if name.starts_with("cp") {
            with(with_etcd(name, &members), view.clone())
        } else {
            worker("member")
        };
        if is_down(name) {
            UNREACHABLE
        } else {
            with(of_role, json!({"node_name": name, "kubelet_version": "v1.33.4"}))
        }
    };
    Run { version: None, ..run(names.map(|name| (name, info(name)))) }
}
