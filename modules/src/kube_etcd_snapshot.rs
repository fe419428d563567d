use ansible_module::{Diff, Doc, Module, NoFragment, Task};
use join_core::{FilePath, Timeout};
use join_host::etcd::Etcd;
use join_host::{files, snapshot};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::data_dir;

pub struct KubeEtcdSnapshot;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The file to write, with mode 0600. One that exists is replaced.
    dest: FilePath,
    /// kubeadm's folder. By default /etc/kubernetes.
    data_dir: Option<FilePath>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<3600>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The revision of the last write in the snapshot. Null in check mode.
    revision: Option<u64>,
}

impl Module for KubeEtcdSnapshot {
    const DOC: Doc = Doc {
        name: "kube_etcd_snapshot",
        summary: "Save a snapshot of a kubeadm cluster's etcd on a control plane",
        description: &[
            "The file is that of `etcdctl snapshot save`, and the host needs no etcdctl. An external etcd is reached with \
             the API server's certificate. A member that has no leader may have stale data, so it fails with `no_leader`.",
            "The snapshot is streamed and verified, and a failure leaves no half file. It holds every Secret.",
        ],
        examples: include_str!("examples/kube_etcd_snapshot.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let (etcd, deadline) =
            (Etcd::of_cluster(data_dir(options.data_dir.as_ref()))?, options.timeout.into());
        let member = etcd.current_member(deadline)?;
        let saved = task.change(Diff::new(options.dest.display(), "", "a snapshot of etcd"), || {
            files::replace_with(&options.dest, |file| etcd.snapshot(&member, file, deadline))
        })?;
        Ok(Output {
            revision: saved.and_then(|()| snapshot::database(&options.dest)).map(|data| data.revision),
        })
    }
}
