use std::time::Duration;

use ansible_module::{Diff, Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::drain::{self, Pod};
use join_core::kubeadm::configuration::node_name;
use join_core::membership::NodeStatus;
use join_core::{Fault, FilePath, Timeout};
use join_host::Deadline;
use join_host::api::Api;
use join_host::drain::{AFTERMATH, Drain, await_heartbeat};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{admin_kubeconfig, data_dir};

/// A kubelet renews its lease every ten seconds.
const SILENCE: Duration = Duration::from_secs(15);

pub struct KubeDrain;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Goal {
    #[default]
    Drained,
    Schedulable,
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The Node's name.
    name: String,
    /// `drained` cordons the Node and evicts its pods. `schedulable` uncordons it, if it was cordoned for the same `owner`.
    #[serde(default)]
    state: Goal,
    /// Whether pods that cannot be evicted are deleted, and pods with no controller are evicted.
    #[serde(default)]
    force: bool,
    /// A word that is recorded on a Node when it is cordoned.
    #[serde(default = "usual_owner")]
    owner: String,
    /// Whether the machine is thought to be gone. If its kubelet is then silent for 15 seconds, its pods are not waited
    /// for. Nor are those of a Node that is not Ready.
    #[serde(default)]
    dead: bool,
    /// An administrator's kubeconfig. By default /etc/kubernetes/admin.conf.
    kubeconfig: Option<FilePath>,
    /// The limit for the evictions, in seconds. With `force`, the pods that are then deleted get a minute more.
    #[serde(default = "Timeout::of::<300>")]
    timeout: Timeout,
}

fn usual_owner() -> String {
    KubeDrain::DOC.name.to_owned()
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Output {
    /// The pods that had to go, each with its namespace.
    evicted: Vec<String>,
}

impl Module for KubeDrain {
    const DOC: Doc = Doc {
        name: "kube_drain",
        summary: "Drain a node through the eviction API, or uncordon it",
        description: &[
            "Mirror pods and those of DaemonSets stay. Data in `emptyDir` volumes is lost, as with any eviction.",
            "A pod that no wait would get evicted fails with `drain_blocked` before the Node is cordoned: one whose \
             PodDisruptionBudget can allow no eviction, one with two budgets, and one with no controller. At the deadline \
             the Node is uncordoned, and the message names the pod and its budget.",
        ],
        examples: include_str!("examples/kube_drain.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let (name, deadline) =
            (node_name(&options.name).context("option `name`")?, Deadline::from(options.timeout));
        let api =
            Api::connect(&admin_kubeconfig(options.kubeconfig.as_ref(), data_dir(None)), &[], deadline)?;
        // The Node must be uncordoned also when the time is up.
        let api = Api { deadline: Deadline::after(deadline.remaining() + 2 * AFTERMATH), ..api };
        let path = NodeStatus::path(&name);
        let node = api
            .get(&path)?
            .ok_or_else(|| Fault::invalid_argument(format!("the cluster has no Node {name}")))?;
        let subject = format!("Node {name}");
        if options.state == Goal::Schedulable {
            if drain::is_cordoned_by(&node, &options.owner) {
                task.change(Diff::new(subject, "cordoned", "schedulable"), || {
                    api.edit(&path, |node| drain::uncordon(node, &options.owner))
                })?;
            }
            return Ok(Output::default());
        }
        let is_dead = options.dead
            && !(NodeStatus::of(&node).ready && await_heartbeat(&api, &name, Deadline::after(SILENCE))?);
        let drain = Drain { api: &api, node: &name, owner: &options.owner, force: options.force, is_dead };
        let pods = drain.check()?;
        let evicted: Vec<_> = pods.iter().filter(|pod| !pod.is_terminating).map(Pod::label).collect();
        if !drain::is_cordoned(&node) || !evicted.is_empty() {
            task.change(Diff::new(subject, &evicted.join("\n"), "cordoned"), || {
                drain.cordon().and_then(|()| drain.evict(deadline))
            })?;
        } else if !task.is_check_mode() {
            drain.evict(deadline)?;
        }
        Ok(Output { evicted })
    }
}
