use std::path::Path;

use ansible_module::{Diff, Doc, Module, NoFragment, Task};
use join_core::kubeadm::{bindings, layout};
use join_core::{Endpoint, FilePath, Timeout};
use join_host::api::Api;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::data_dir;

pub struct KubeAdminBinding;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A kubeconfig that needs no binding. By default /etc/kubernetes/super-admin.conf. Its own server may be dead.
    kubeconfig: Option<FilePath>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<30>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The server that was asked.
    server: Endpoint,
}

impl Module for KubeAdminBinding {
    const DOC: Doc = Doc {
        name: "kube_admin_binding",
        summary: "Give admin.conf its rights on a new cluster, through this host's own API server",
        description: &[
            "kubeadm creates the ClusterRoleBinding `kubeadm:cluster-admins` through the cluster's endpoint. kube-vip \
             raises that endpoint only once admin.conf may take a Lease, so each would wait for the other.",
            "Run it on the first control plane, once its API server is ready.",
        ],
        examples: include_str!("examples/kube_admin_binding.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let usual = || data_dir(None).join(layout::SUPER_ADMIN_KUBECONFIG);
        let path = options.kubeconfig.as_deref().map_or_else(usual, Path::to_owned);
        let api = Api::connect(&path, &[], options.timeout.into())?;
        if api.get(&format!("{}/{}", bindings::PATH, bindings::ADMINS))?.is_none() {
            let diff = Diff::new("clusterrolebindings", "", bindings::ADMINS);
            task.change(diff, || api.create(bindings::PATH, &bindings::admins()))?;
        }
        Ok(Output { server: api.server })
    }
}
