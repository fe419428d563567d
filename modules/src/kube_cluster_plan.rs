use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use ansible_module::{Doc, Module, Task};
use join_core::Fault;
use join_core::compact::Gather;
use join_core::distro::{Distribution, KUBEADM, Role};
use join_core::endpoint::BindAddress;
use join_core::inventory::{Inventory, unread};
use join_core::kubeadm::component::Component;
use join_core::labels::Wishes;
use join_core::pki::CaHash;
use join_core::plan::schedule::Intent;
use join_core::plan::{self, Plan, Request, Settings, Surveyed};
use join_core::values::Version;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

pub struct KubeClusterPlan;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Every host of the cluster, in order. A playbook fills it from the two groups.
    #[serde(default)]
    #[schemars(!default)]
    hosts: Vec<HostOption>,
    /// The cluster's distribution, which decides the ports in `joins`. By default `kubeadm`.
    distribution: Option<Distribution>,
    /// The group from which a playbook takes the workers. By default `kube_node`, or else `kube-node`.
    #[serde(rename = "worker_group")]
    _worker_group: Option<String>,
    /// The variable in which a playbook finds each host's `kube_node_info` result. By default `kubejoin_node_info`.
    #[serde(rename = "info_variable")]
    _info_variable: Option<String>,
    /// The hosts that this run may act on. A playbook fills it with the hosts of the play. By default all.
    limit: Option<Vec<String>>,
    /// The CA hashes of the cluster that is meant. They settle a conflict between CAs, and rule out an init.
    #[serde(default)]
    ca_cert_hash: Vec<CaHash>,
    /// The release that new hosts get. They are refused if the cluster runs another minor release. By default the cluster's.
    kubernetes_version: Option<Version>,
    /// The release of a new cluster, if neither that option nor its founder names one.
    default_version: Option<Version>,
    /// Whether a new cluster may be founded.
    #[serde(default = "yes")]
    allow_init: bool,
    /// The hosts that may be reset and joined again, if they are half joined, orphaned or locked out. A complete member never is.
    /// Such a host, or a blank one, also loses its former seat in etcd.
    #[serde(default)]
    rejoin: Vec<String>,
    /// The names or IDs of stale etcd members that may be removed.
    #[serde(default)]
    remove_etcd_members: Vec<String>,
    /// How many workers are joined or repaired at a time.
    #[serde(default = "usual_batch")]
    batch_size: NonZeroUsize,
    /// The names of the inventory's variables, each with whether its value is anything but false or empty. Those that
    /// look meant for the roles and have no effect are named. A playbook fills it if it is `true`.
    #[serde(default)]
    variables: BTreeMap<String, bool>,
    /// The same for the groups that have a host which is neither a control plane nor a worker.
    #[serde(default)]
    other_groups: Vec<String>,
    /// The cluster's variables for certificates, the local proxy, a removal, a recovery and an upgrade.
    settings: Option<Settings>,
    /// What the run is for. With it, the plan has `stages`.
    intent: Option<Intent>,
    /// Whether a playbook passes over variables that it cannot evaluate, as before facts are gathered.
    #[serde(default, rename = "before_facts")]
    _before_facts: bool,
    /// Whether the `notes` are warnings too.
    #[serde(default = "yes")]
    warn: bool,
}

fn yes() -> bool {
    true
}

fn usual_batch() -> NonZeroUsize {
    const { NonZeroUsize::new(20).unwrap() }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HostOption {
    /// Its inventory name.
    name: String,
    /// `worker` or `control_plane`.
    role: Role,
    /// The name that its Node is to have. By default `name`. A playbook fills it from `kube_override_hostname`.
    node_name: Option<String>,
    /// The release that it gets, in place of the option of that name. A playbook takes this, `node_name` and the bind
    /// addresses from the `wishes` in `info`.
    kubernetes_version: Option<Version>,
    /// Where its controller manager is to listen.
    kube_controller_manager_bind_address: Option<BindAddress>,
    /// Where its scheduler is to listen.
    kube_scheduler_bind_address: Option<BindAddress>,
    /// Its Node's labels, as for `kube_node_labels`.
    #[serde(default)]
    node_labels: Value,
    /// Its Node's taints.
    #[serde(default)]
    node_taints: Value,
    /// A worker's `ip` and its other addresses, under the keys of `control_planes`. Malformed ones count as unknown.
    addresses: Option<Map<String, Value>>,
    /// Its `kube_node_info` result. A failed, skipped or missing one counts as no answer.
    info: Option<Map<String, Value>>,
}

impl Module for KubeClusterPlan {
    const DOC: Doc = Doc {
        name: "kube_cluster_plan",
        summary: "Decide what to do with every host of an inventory",
        description: &[
            "The leader is a live member, whatever the inventory's order. A cluster is founded only if every host is \
             in the run, answered and is blank, and none of them found an API server.",
            "The module runs on the controller and dials nothing. It does not fail on a host that it refuses. \
             In a playbook, the inventory options are filled as for `kube_discovery_address`.",
        ],
        examples: include_str!("examples/kube_cluster_plan.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = Inventory;
    type Output = Plan;

    fn run(options: Options, mut inventory: Inventory, task: &mut Task) -> anyhow::Result<Plan> {
        let hosts =
            options.hosts.into_iter().map(HostOption::into_surveyed).collect::<Result<Vec<_>, _>>()?;
        let profile = options.distribution.map_or(&KUBEADM, Distribution::profile);
        inventory.keep_to_ports_of(profile);
        let mut plan = plan::plan(&Request {
            profile,
            hosts: &hosts,
            inventory: &inventory,
            settings: &options.settings.unwrap_or_default(),
            limit: options.limit.as_ref().map(|names| names.iter().map(String::as_str).collect()),
            ca_cert_hash: &options.ca_cert_hash,
            kubernetes_version: options.kubernetes_version,
            default_version: options.default_version,
            allow_init: options.allow_init,
            rejoin: &options.rejoin,
            remove_etcd_members: &options.remove_etcd_members,
            batch_size: options.batch_size,
            intent: options.intent,
            now: join_host::system::now(),
        })?;
        plan.notes.extend(unread::review(profile, &options.variables, &options.other_groups));
        plan.warnings.iter().for_each(|warning| task.warn(warning));
        plan.note_warnings().filter(|_| options.warn).for_each(|warning| task.warn(warning));
        Ok(plan)
    }
}

impl HostOption {
    fn into_surveyed(self) -> Result<Surveyed, Fault> {
        let failure = self.info.as_ref().and_then(|result| Some(result.get("msg")?.as_str()?.to_owned()));
        let answered = self.info.filter(|result| result.contains_key("state"));
        let info = answered.map(|result| Deserialize::deserialize(&result)).transpose().map_err(|error| {
            Fault::invalid_argument(format!(
                "option `hosts`: the info of {} is no kube_node_info result: {error}",
                self.name
            ))
        })?;
        let bind_addresses = [
            (Component::ControllerManager, self.kube_controller_manager_bind_address),
            (Component::Scheduler, self.kube_scheduler_bind_address),
        ];
        Ok(Surveyed {
            name: self.name,
            role: self.role,
            info,
            failure,
            labels: Wishes::parse(&self.node_labels, &self.node_taints),
            node_name: self.node_name,
            kubernetes_version: self.kubernetes_version,
            bind_addresses: bind_addresses
                .into_iter()
                .filter_map(|(component, address)| Some((component.bind_variable(), address?)))
                .gather(),
            // One worker's mistake must not stop the others. It is refused when its own join is checked.
            addresses: self
                .addresses
                .and_then(|given| Deserialize::deserialize(&given).ok())
                .unwrap_or_default(),
        })
    }
}
