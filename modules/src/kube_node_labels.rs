use ansible_module::{Diff, Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::kubeadm::configuration::node_name;
use join_core::labels::{self, Wishes};
use join_core::membership::NodeStatus;
use join_core::{Fault, FilePath, Reason, Timeout};
use join_host::api::Api;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::{admin_kubeconfig, data_dir};

pub struct KubeNodeLabels;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The Node's name.
    name: String,
    /// Its labels, as a mapping or as `key=value` entries.
    #[serde(default)]
    labels: Value,
    /// Its taints, as a list of `key=value:Effect` or `key:Effect`.
    #[serde(default)]
    taints: Value,
    /// An administrator's kubeconfig. By default /etc/kubernetes/admin.conf.
    kubeconfig: Option<FilePath>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<30>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The Node's name, as the cluster has it.
    name: String,
}

impl Module for KubeNodeLabels {
    const DOC: Doc = Doc {
        name: "kube_node_labels",
        summary: "Set a Node's labels and taints, and take off those that are no longer wished",
        description: &[
            "Annotations on the Node record what the module has set, and only that is ever taken off. The roles use the \
             same record for `node_labels` and `node_taints`, so use either them or this module for a Node.",
        ],
        examples: include_str!("examples/kube_node_labels.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let (name, wishes) = (
            node_name(&options.name).context("option `name`")?,
            Wishes::parse(&options.labels, &options.taints)?,
        );
        let api = Api::connect(
            &admin_kubeconfig(options.kubeconfig.as_ref(), data_dir(None)),
            &[],
            options.timeout.into(),
        )?;
        apply(&api, &name, &wishes, false, task)?;
        Ok(Output { name })
    }
}

pub fn apply(api: &Api, name: &str, wishes: &Wishes, is_new: bool, task: &mut Task) -> join_core::Result<()> {
    let path = NodeStatus::path(name);
    let old = api
        .get(&path)?
        .ok_or_else(|| Fault::new(Reason::NodeNotReady, format!("the cluster has no Node {name}")))?;
    let mut new = old.clone();
    wishes.apply(&mut new, is_new);
    if new != old {
        let diff = Diff::new(format!("Node {name}"), &labels::shown(&old), &labels::shown(&new));
        task.change(diff, || api.edit(&path, |node| wishes.apply(node, is_new)))?;
    }
    Ok(())
}
