use std::collections::BTreeMap;

use ansible_module::{Doc, Module, NoFragment, Task};
use join_core::discovery::Source;
use join_core::distro::{Distribution, KUBEADM, Role};
use join_core::inventory::{Inventory, InventoryHost, unread};
use join_core::preflight::report::{Report, Subject};
use join_core::{Fault, Result};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub struct KubeClusterReport;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Every host of the cluster, in order. A playbook fills it from the two groups.
    #[serde(default)]
    #[schemars(!default)]
    hosts: Vec<HostOption>,
    /// The group from which a playbook takes the control planes. By default `kube_control_plane`, or else `kube-master`.
    #[serde(rename = "control_plane_group")]
    _control_plane_group: Option<String>,
    /// The group from which a playbook takes the workers. By default `kube_node`, or else `kube-node`.
    #[serde(rename = "worker_group")]
    _worker_group: Option<String>,
    /// The result of `kube_cluster_plan`. Without it, the report rests on the inventory alone.
    plan: Option<Map<String, Value>>,
    /// The cluster's distribution, which decides the port of each join. By default `kubeadm`.
    distribution: Option<Distribution>,
    /// What comes first when there is a shared endpoint, as in `kube_discovery_address`.
    #[serde(default)]
    prefer: Source,
    /// As in `kube_cluster_plan`.
    #[serde(default)]
    variables: BTreeMap<String, bool>,
    /// As in `kube_cluster_plan`.
    #[serde(default)]
    other_groups: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HostOption {
    /// `worker` or `control_plane`.
    role: Role,
    /// Its name and addresses.
    host: InventoryHost,
    /// The cluster's variables as this host sees them.
    inventory: Option<Inventory>,
    /// Its `kube_discovery_address` result. A playbook takes it from `kubejoin_discovery`.
    discovery: Option<Map<String, Value>>,
    /// Its `join_preflight` result. A playbook takes it from `kubejoin_preflight`.
    preflight: Option<Map<String, Value>>,
    /// The result of `wait_node` with `state: vacant` for its name. A playbook takes it from `kubejoin_vacancy`.
    vacancy: Option<Map<String, Value>>,
    /// The result of a task at which a run would stop before it changes the host. A playbook takes it from `kubejoin_refusal`.
    refusal: Option<Map<String, Value>>,
    /// Its `kube_port_check` results. A playbook takes them from `kubejoin_ports`.
    #[serde(default)]
    ports: Vec<Map<String, Value>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The report as data.
    report: Report,
    /// The report as text: an aligned table, the findings with their remedies, and the verdict.
    lines: Vec<String>,
}

impl Module for KubeClusterReport {
    const DOC: Doc = Doc {
        name: "kube_cluster_report",
        summary: "Tabulate what a run would do with an inventory, and what stands in its way",
        description: &[
            "Finds layouts that cannot work: a bind address shared by control planes, a control plane on loopback, \
             and an address that several hosts have. With `plan`, it adds the plan's refusals and notes, and the \
             findings of each host.",
            "The module runs on the controller and dials nothing. It does not fail on a finding: see `report.ok`.",
        ],
        examples: include_str!("examples/kube_cluster_report.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, _: &mut Task) -> anyhow::Result<Output> {
        let subjects = options.hosts.into_iter().map(HostOption::into_subject).collect::<Result<Vec<_>>>()?;
        let plan = options.plan.map(|plan| read(plan, "option `plan`")).transpose()?;
        let profile = options.distribution.map_or(&KUBEADM, Distribution::profile);
        let notes = unread::review(profile, &options.variables, &options.other_groups);
        let report = Report::new(&subjects, plan.as_ref(), profile, options.prefer, notes)?;
        Ok(Output { lines: report.lines(), report })
    }
}

impl HostOption {
    fn into_subject(self) -> Result<Subject> {
        let unnamed = || Fault::invalid_argument("option `hosts`: every `host` needs a `name`");
        let name = self.host.name.as_deref().ok_or_else(unnamed)?;
        let result = |given: Option<_>| read(given.unwrap_or_default(), &format!("a result of {name}"));
        Ok(Subject {
            discovery: result(self.discovery)?,
            preflight: result(self.preflight)?,
            vacancy: result(self.vacancy)?,
            refusal: result(self.refusal)?,
            ports: self.ports.into_iter().map(|ports| result(Some(ports))).collect::<Result<_>>()?,
            role: self.role,
            host: self.host,
            inventory: self.inventory.unwrap_or_default(),
        })
    }
}

fn read<T: DeserializeOwned>(result: Map<String, Value>, subject: &str) -> Result<T> {
    T::deserialize(&result).map_err(|error| {
        Fault::invalid_argument(format!("{subject} is not what its module returns: {error}"))
    })
}
