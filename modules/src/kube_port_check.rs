use ansible_module::{Doc, Module, NoFragment, Task};
use join_core::Timeout;
use join_core::distro::{Distribution, KUBEADM, Role};
use join_core::ports::{self, Peer, Report};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::refuse_wildcards;

pub struct KubePortCheck;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The cluster's distribution. By default `kubeadm`.
    distribution: Option<Distribution>,
    /// This host's role: `worker` or `control_plane`.
    role: Role,
    /// The other nodes.
    #[serde(default)]
    peers: Vec<Peer>,
    /// Whether etcd runs on the control planes.
    #[serde(default = "yes")]
    etcd: bool,
    /// Seconds after which a silent port counts as closed.
    #[serde(default = "Timeout::of::<5>")]
    timeout: Timeout,
}

fn yes() -> bool {
    true
}

impl Module for KubePortCheck {
    const DOC: Doc = Doc {
        name: "kube_port_check",
        summary: "Name the ports that a firewall closes between this host and other nodes",
        description: &[
            "Dials every control plane's API port. From a control plane it also dials every kubelet's 10250, and \
             2379 and 2380 of the other control planes. Nothing has to listen yet: a port is open if it accepts or \
             resets the connection, and closed if it is silent or rejected with ICMP.",
            "With k0s, k3s and RKE2 no kubelet is dialled. RKE2 adds 9345. k0s adds 8132 and, between controllers, 9443, \
             and needs no 2379.",
            "A closed port of etcd fails with `port_closed`, since a join would then cost etcd its quorum. The \
             others are warnings. Run it on both sides to check both directions.",
        ],
        examples: include_str!("examples/kube_port_check.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Report;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Report> {
        refuse_wildcards("peers", options.peers.iter().map(|peer| &peer.address))?;
        let probes = ports::probes(
            options.distribution.map_or(&KUBEADM, Distribution::profile),
            options.role,
            &options.peers,
            options.etcd,
        );
        let targets = probes.iter().map(|probe| probe.target.clone()).collect();
        let report = ports::judge(&probes, &join_host::ports::dial_all(targets, options.timeout.into()))?;
        report.warnings.iter().for_each(|warning| task.warn(warning));
        Ok(report)
    }
}
