use std::time::Duration;

use ansible_module::{Diff, Doc, Module, NoFragment, Task};
use join_core::distro::Distribution;
use join_core::etcd::{self, Member};
use join_core::{Fault, FilePath, Reason, Timeout};
use join_host::installation::Installation;
use join_host::{Deadline, poll};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const ELECTION_TIME: Duration = Duration::from_secs(5);

pub struct KubeEtcdMember;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The name or ID of a member to remove. Without it, the members are only listed.
    remove: Option<String>,
    /// Whether a member that is alive and votes may be removed.
    #[serde(default)]
    even_if_healthy: bool,
    /// The cluster's distribution. By default it is detected.
    distribution: Option<Distribution>,
    /// The distribution's data folder. By default the one that its service uses.
    data_dir: Option<FilePath>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<30>")]
    timeout: Timeout,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Output {
    /// False on a host that runs no etcd of its distribution's, as with external etcd.
    checked: bool,
    /// The members that remain.
    members: Vec<Member>,
    /// The member that was removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<Member>,
}

impl Module for KubeEtcdMember {
    const DOC: Doc = Doc {
        name: "kube_etcd_member",
        summary: "List the members of a control plane's etcd, or remove one",
        description: &[
            "Run it on a healthy control plane. With kubeadm it uses etcd's own JSON gateway and kubeadm's health-check \
             certificate, so the host needs no etcdctl.",
            "With k0s, k3s and RKE2 it asks the members as their peer. It removes one as the distribution does: \
             with `k0s etcd leave`, or by deleting the server's Node.",
            "A removal is refused unless the healthy voters are a majority both before and after it, and a host \
             never removes its own member.",
        ],
        examples: include_str!("examples/kube_etcd_member.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let deadline = Deadline::from(options.timeout);
        let node = Installation::find(options.distribution, options.data_dir.as_deref(), None)?;
        let (etcd, wanted) = match (node.etcd()?, &options.remove) {
            (Some(etcd), wanted) => (etcd, wanted.as_deref().unwrap_or_default()),
            (None, None) => return Ok(Output::default()),
            (None, Some(_)) => Err(Fault::invalid_argument("option `remove`: this host runs no etcd"))?,
        };
        // Right after a leader has died, no member counts as healthy until the election is over.
        let settled = poll::until(deadline.within(ELECTION_TIME), || {
            let all = etcd.members(deadline)?;
            let has_leader = all.iter().any(|member| member.healthy);
            has_leader.then_some(all).ok_or_else(|| Fault::new(Reason::EtcdQuorum, "no leader"))
        });
        let all = settled.or_else(|_| etcd.members(deadline))?;
        let (mut leaving, members): (Vec<_>, Vec<_>) =
            all.iter().cloned().partition(|member| member.is_called(wanted));
        if leaving.len() > 1 {
            Err(Fault::invalid_argument(format!(
                "option `remove`: several members are called {wanted}; give an ID"
            )))?;
        }
        let removed = leaving.pop();
        if let Some(member) = &removed {
            etcd::check_removal(&all, member, options.even_if_healthy)?;
            if etcd.is_own(member) {
                Err(Fault::invalid_argument("option `remove` names this host's own member")
                    .with_hint("Run it on another control plane."))?;
            }
            let diff = Diff::new("etcd members", &format!("{} {}", member.id, member.name), "");
            task.change(diff, || etcd.remove(member, deadline))?;
        }
        Ok(Output { checked: true, members, removed })
    }
}
