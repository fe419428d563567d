use std::path::Path;
use std::sync::Arc;

use ansible_module::{Doc, Module, Task};
use join_core::prepare::{self, Plan, Request};
use join_core::{FilePath, Timeout};
use schemars::JsonSchema;
use serde::Deserialize;

pub struct KubeHostPlan;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// Where the host's file system is mounted. By default `/`.
    root: Option<FilePath>,
    /// Seconds in which the host's programs must have answered.
    #[serde(default = "Timeout::of::<120>")]
    timeout: Timeout,
}

impl Module for KubeHostPlan {
    const DOC: Doc = Doc {
        name: "kube_host_plan",
        summary: "Say what a host needs before kubeadm can make a node of it",
        description: &[
            "Looks at the system, the kernel, the container runtime, the CNI plugins and the Kubernetes programs. It \
             changes nothing and dials nothing. The role `kubejoin.cluster.prepare` carries the result out.",
            "A host that cannot be made ready fails with `unsupported_host`. A member's runtime, and the programs \
             that it has, are taken as they are. A result that holds a password is hidden from Ansible's output.",
        ],
        examples: include_str!("examples/kube_host_plan.yml"),
        writes: false,
    };
    type Options = Request;
    type Fragment = Options;
    type Output = Plan;

    fn run(request: Request, options: Options, task: &mut Task) -> anyhow::Result<Plan> {
        let request = Arc::new(request);
        let root = options.root.as_deref().unwrap_or(Path::new("/"));
        let facts = join_host::prepare::observe(root, request.clone(), options.timeout.into())?;
        let plan = prepare::plan(&request, &facts)?;
        plan.warnings.iter().for_each(|warning| task.warn(warning));
        if plan.has_secret {
            task.returns_secret();
        }
        Ok(plan)
    }
}
