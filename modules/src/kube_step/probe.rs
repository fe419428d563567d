//! The steps that try a way, and change nothing.

use ansible_module::{Arguments, Entry, Module};
use join_core::distro::node_config;
use serde_json::{Value, json};

use super::kubeadm;
use super::run::{Run, merged};
use crate::join_preflight::JoinPreflight;
use crate::kube_discovery_address::KubeDiscoveryAddress;
use crate::kube_port_check::KubePortCheck;
use crate::support::cli::explain;
use crate::wait_node::WaitNode;

pub fn ports(run: &mut Run<'_>, role: &str, peers: Value) -> anyhow::Result<()> {
    let etcd = if run.is_kubeadm() {
        run.cluster.inheritance.as_ref().is_none_or(|inherited| !inherited.external_etcd)
    } else {
        !run.cluster.has_other_store && node_config::runs_etcd(&run.variable("kubejoin_distribution_config"))
    };
    let found = run.call::<KubePortCheck>(
        json!({"distribution": run.cluster.distribution, "role": role, "peers": peers, "etcd": etcd, "timeout": run.probe_timeout()}),
    )?;
    run.host.output.report.insert("ports".to_owned(), json!([found]));
    Ok(())
}

/// The options of `join_preflight` for the join that is about to begin. In check mode there may be no token.
pub fn with_token(run: &Run<'_>, more: Value) -> Option<Value> {
    let secrets = &run.host.secrets;
    let join = json!({"server": run.host.memory.server, "token": secrets.token.as_ref()?, "ca_cert": secrets.ca_cert});
    Some(merged([preflight_options(run), join, more]))
}

pub fn join(run: &mut Run<'_>) -> anyhow::Result<()> {
    let servers = if run.is_kubeadm() {
        let options = kubeadm::discovery_options(run, run.cluster.ca_cert.as_ref());
        let chosen = report::<KubeDiscoveryAddress>(run, "discovery", options)?.get("url").cloned();
        Vec::from_iter(chosen.filter(|_| run.node.action.is_new()))
    } else {
        // The others join on ports of their own, so there the preflight finds the address too.
        run.cluster.join_addresses(run.node.role).candidates.iter().map(|server| json!(server)).collect()
    };
    if let Some((first, others)) = servers.split_first() {
        let path =
            json!({"server": first, "servers": others, "discovery": "file", "ca_cert": run.cluster.ca_cert});
        report::<JoinPreflight>(run, "preflight", merged([preflight_options(run), path]))?;
    }
    Ok(())
}

pub fn name(run: &mut Run<'_>) -> anyhow::Result<()> {
    let kubeconfig = run.leader()?.admin_kubeconfig();
    let options = json!({"name": run.node_name(), "state": "vacant", "kubeconfig": kubeconfig, "timeout": run.probe_timeout()});
    report::<WaitNode>(run, "vacancy", options).map(drop)
}

fn preflight_options(run: &Run<'_>) -> Value {
    json!({"distribution": run.cluster.distribution, "role": run.node.role, "timeout": run.probe_timeout()})
}

/// Hands a module's result to the report, failed or not.
fn report<M: Module>(run: &mut Run<'_>, key: &str, options: Value) -> anyhow::Result<Value> {
    let result = Entry::of::<M>().call(Arguments::of(options)?, explain);
    run.host.output.report.insert(key.to_owned(), result.clone());
    Ok(result)
}
