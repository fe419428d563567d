use ansible_module::{Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::kubeadm::configuration::node_name;
use join_core::membership::NodeStatus;
use join_core::{Fault, FilePath, Reason, Timeout};
use join_host::api::Api;
use join_host::drain::await_heartbeat;
use join_host::{Deadline, poll};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::{admin_kubeconfig, data_dir};

pub struct WaitNode;

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Goal {
    #[default]
    Ready,
    Registered,
    Vacant,
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The Node's name.
    name: String,
    /// `ready`; `registered`, Ready or not; or `vacant`, when no Ready Node has the name, so that a host can join under it.
    #[serde(default)]
    state: Goal,
    /// Whether a Node that lacks only a network plugin counts as ready, with a warning.
    #[serde(default)]
    allow_missing_network: bool,
    /// Whether the kubelet must first renew its lease, which takes up to ten seconds. Use it after a restart, since
    /// a Node stays Ready for a while after its kubelet has died.
    #[serde(default)]
    heartbeat: bool,
    /// A kubeconfig that may read the Node, such as its kubelet's. By default /etc/kubernetes/admin.conf.
    kubeconfig: Option<FilePath>,
    /// The limit for the whole wait, in seconds.
    #[serde(default = "Timeout::of::<120>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// Whether the Node exists.
    registered: bool,
    /// Whether it is Ready.
    ready: bool,
}

impl Module for WaitNode {
    const DOC: Doc = Doc {
        name: "wait_node",
        summary: "Wait until a Node is Ready, or until its name is free",
        description: &[
            "`kubeadm join` returns before the Node exists, and refuses a name that a Ready Node has. A dead host's \
             Node stays Ready for up to a minute. At the deadline the message holds the kubelet's own words.",
        ],
        examples: include_str!("examples/wait_node.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let deadline = Deadline::from(options.timeout);
        let name = node_name(&options.name).context("option `name`")?;
        let kubeconfig = admin_kubeconfig(options.kubeconfig.as_ref(), data_dir(None));
        // A missing or broken file will not mend itself, but an API server that is restarting will.
        join_host::kubeconfig::KubeconfigFile::read(&kubeconfig)?.client()?;
        let api = poll::until(deadline, || Api::connect(&kubeconfig, &[], deadline))?;
        if options.heartbeat && !await_heartbeat(&api, &name, deadline)? {
            Err(Fault::new(Reason::NodeNotReady, format!("the kubelet of {name} does not renew its lease")))?;
        }
        let node = poll::until(deadline, || {
            let node = api.get(&NodeStatus::path(&name))?.as_ref().map(NodeStatus::of);
            match (options.state, &node) {
                (Goal::Vacant, Some(node)) if node.ready => {
                    Err(Fault::new(Reason::NameTaken, format!("a Ready Node is already called {name}")))
                }
                (Goal::Ready | Goal::Registered, None) => {
                    Err(Fault::new(Reason::NodeNotReady, format!("the Node {name} has not registered")))
                }
                (Goal::Ready, Some(node))
                    if !(node.ready || (options.allow_missing_network && node.lacks_only_network())) =>
                {
                    Err(Fault::new(
                        Reason::NodeNotReady,
                        format!("the Node {name} is not Ready: {}", node.message),
                    ))
                }
                _ => Ok(node),
            }
        })?;
        let ready = node.as_ref().is_some_and(|node| node.ready);
        if matches!(options.state, Goal::Ready) && !ready {
            task.warn("Nodes have joined, and will be Ready once a network plugin is installed.");
        }
        Ok(Output { registered: node.is_some(), ready })
    }
}
