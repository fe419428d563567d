//! The steps that take a node out of its cluster.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ansible_module::{Diff, Task};
use join_core::compact::sort_by_rank;
use join_core::kubeadm::component::Component;
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::kubeadm::{backup, bind, layout, local_proxy, names, record};
use join_core::membership::NodeStatus;
use join_core::pending::Work;
use join_core::plan::Action;
use join_core::{Fault, Reason, Result, etcd, yaml};
use join_host::api::Api;
use join_host::etcd::{Etcd, LocalEtcd};
use join_host::{
    Deadline, drain, etcd_data, files, kept, node, pending, poll, programs, snapshot, static_pods,
};
use serde_json::{Value, json};

use super::embedded;
use super::kubeadm::{self, path};
use super::run::{Run, merged};
use crate::kube_drain::KubeDrain;
use crate::support::data_dir;

pub const ELECTION_TIME: Duration = Duration::from_secs(15);
/// An API server's entry there outlives it by 15 seconds.
const ENDPOINTS_PATIENCE: Duration = Duration::from_secs(30);
const API_ENDPOINTS: &str = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes";
const API_SERVER_LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
/// With the address of the old pod network, these would stop the next one.
const INTERFACES: [&str; 3] = ["cni0", "flannel.1", "kube-ipvs0"];

/// The module makes one attempt, so this waits for an API server that is restarting.
fn drain_options(run: &Run<'_>, node: &str, is_dead: bool) -> Result<Value> {
    run.admin()?;
    let given = run.host.options(&[("force", "kubejoin_drain_force"), ("timeout", "kubejoin_drain_timeout")]);
    Ok(merged([
        given,
        json!({"name": node, "dead": is_dead, "kubeconfig": run.leader()?.admin_kubeconfig()}),
    ]))
}

/// An API server or etcd may restart just now, so only an answer about the node itself is final.
fn call_patiently(task: &mut Task, options: &Value, deadline: Deadline) -> anyhow::Result<()> {
    let is_final = |fault: &Fault| matches!(fault.reason, Reason::DrainBlocked | Reason::InvalidArgument);
    poll::until(deadline, || match task.call::<KubeDrain>(options.clone()) {
        Err(error) if !error.downcast_ref().is_none_or(is_final) => Err(error),
        outcome => Ok(outcome.map(drop)),
    })?
}

pub fn check_drain(run: &mut Run<'_>, node: &str, is_dead: bool) -> anyhow::Result<()> {
    call_patiently(&mut Task::rehearsal(), &drain_options(run, node, is_dead)?, run.wait_timeout().into())
}

pub fn drain(run: &mut Run<'_>, node: &str, is_dead: bool, owner: &str) -> anyhow::Result<()> {
    run.call::<KubeDrain>(merged([drain_options(run, node, is_dead)?, json!({"owner": owner})])).map(drop)
}

pub fn uncordon(run: &mut Run<'_>, node: &str) -> anyhow::Result<()> {
    let goal = json!({"state": "schedulable", "owner": join_core::drain::UPGRADE});
    let (options, deadline) = (merged([drain_options(run, node, false)?, goal]), run.wait_timeout().into());
    call_patiently(run.host.task, &options, deadline)
}

/// A leader that is removed leaves the cluster with none for a moment.
pub fn hand_over(run: &mut Run<'_>, id: &str) -> anyhow::Result<()> {
    let Some(etcd) = Etcd::local(data_dir(None))? else { return Ok(()) };
    let deadline = Deadline::from(run.wait_timeout());
    let leading = poll::until(deadline.within(ELECTION_TIME), || {
        let members = etcd.members(deadline)?;
        let Some(leaving) = members.iter().find(|member| member.id == id) else { return Ok(None) };
        etcd::check_removal(&members, leaving, true)?;
        Ok::<_, Fault>((etcd.leader(deadline)? == id).then(|| leaving.clone()))
    })?;
    match leading {
        Some(leader) => {
            run.host.act("move etcd's leadership to this host", || etcd.take_leadership(&leader, deadline))
        }
        None => Ok(()),
    }
}

pub fn stop_api_server(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.begin(Work::Remove, "")?;
    let deadline = run.wait_timeout().into();
    run.host.act("stop the API server", || {
        static_pods::stop(data_dir(None), &[static_pods::API_SERVER], deadline)
    })
}

pub fn wipe(run: &mut Run<'_>, has_etcd: bool, keeps_data: bool) -> anyhow::Result<()> {
    // A recovery that is run again resets what it has stopped, so that mark is enough.
    if !pending::read(data_dir(None))?.contains_key(&Work::Stopped) {
        run.host.begin(Work::Remove, "")?;
    }
    let (deadline, data) = (run.wait_timeout().into(), snapshot::data_folder(data_dir(None)));
    // With no manifest, nothing says whose data it is.
    let keeps_data = keeps_data || static_pods::source(data_dir(None), static_pods::ETCD)?.is_none();
    run.host
        .act("stop the control plane", || static_pods::stop(data_dir(None), &static_pods::ALL, deadline))?;
    if has_etcd && keeps_data {
        set_etcd_aside(run, &data)?;
    }
    if has_etcd {
        run.host.act("delete etcd's data", || {
            etcd_data::discard(&data).and_then(|()| etcd_data::discard_staged(&data))
        })?;
    }
    let proxy = node::local_proxy(&path(layout::MANIFESTS)).ok().flatten().map(|(manifest, ..)| manifest);
    // With admin.conf, kubeadm would wait for an API that may be gone.
    run.host.remove(proxy.into_iter().chain([local_proxy::FOLDER.into(), path(layout::ADMIN_KUBECONFIG)]))?;
    if run.is_control_plane() {
        let is_operators = |file: &PathBuf| {
            !backup::is_of_one_host(file) && layout::SHARED_PKI.iter().all(|name| path(name) != *file)
        };
        let own: Vec<_> = kept::files_in(&path(layout::PKI))?
            .into_iter()
            .filter(is_operators)
            .chain([path(layout::MANIFESTS)])
            .collect();
        run.host.act("set the operator's files aside", || kept::save(data_dir(None), &own))?;
    }
    // That phase would empty /var/lib/etcd, whoever's it is.
    kubeadm::run_reset(run, &["remove-etcd-member".to_owned()])?;
    clear_network(run)?;
    let patches = run
        .host
        .settings
        .kubeadm_patches_dir
        .iter()
        .flat_map(|folder| Component::ALL.map(|of| folder.join(bind::patch_file(of))));
    let state = files::list(Path::new(kubeadm::STATE_DIR))?;
    let is_kept = |folder: &PathBuf| {
        *folder == path(layout::KEPT) && kept::files_in(folder).is_ok_and(|files| !files.is_empty())
    };
    let mut leftovers: Vec<_> = patches.chain(state.into_iter().filter(|entry| !is_kept(entry))).collect();
    sort_by_rank(&mut leftovers, |leftover| *leftover == path(layout::PENDING));
    run.host.remove(leftovers)?;
    run.host.did("reset");
    Ok(())
}

pub fn set_etcd_aside(run: &mut Run<'_>, data: &Path) -> anyhow::Result<()> {
    if etcd_data::has_data(data) {
        let place =
            run.host.task.change(Diff::new(data.display(), "member", ""), || etcd_data::set_aside(data))?;
        run.host
            .output
            .told
            .extend(place.flatten().map(|place| format!("its old etcd data is kept in {}", place.display())));
    }
    Ok(())
}

/// What is left of other plugins, and of iptables, goes with a reboot.
fn clear_network(run: &mut Run<'_>) -> anyhow::Result<()> {
    for name in INTERFACES.into_iter().filter(|name| programs::run(&["ip", "link", "show", name]).is_ok()) {
        run.host.command(&["ip", "link", "delete", name])?;
    }
    for family in ["ip", "ip6"]
        .into_iter()
        .filter(|family| programs::run(&["nft", "list", "table", family, "kube-proxy"]).is_ok())
    {
        run.host.command(&["nft", "delete", "table", family, "kube-proxy"])?;
    }
    Ok(())
}

/// The Node goes last but for its pods, since it is what the next run would find the rest by.
pub fn delete_node(
    run: &mut Run<'_>,
    node: Option<&str>,
    known_as: &[String],
    addresses: &[String],
) -> anyhow::Result<()> {
    let api = run.admin()?;
    let unnamed = |config_map: &mut Value| {
        let edited = SharedConfig::KubeadmConfig
            .document(config_map)
            .and_then(|document| names::removed_from(document, addresses));
        edited.into_iter().for_each(|document| config_map["data"]["ClusterConfiguration"] = document.into());
    };
    run.edit(&api, &SharedConfig::KubeadmConfig.path(), unnamed)?;
    let found = node.map(|node| api.get(&NodeStatus::path(node))).transpose()?.flatten();
    if found.is_some() || run.host.memory.mended || !addresses.is_empty() {
        run.edit_record(&api, |record| record::add_removed(record, known_as))?;
    }
    if let Some(node) = node {
        let selector = format!("kubernetes.io/hostname={node}");
        let leases = api.list(API_SERVER_LEASES, &[("labelSelector", &selector)], |lease| {
            format!("{API_SERVER_LEASES}/{}", lease["metadata"]["name"].as_str().unwrap_or("-"))
        });
        // A name that is too long for a label is in none.
        let mut doomed =
            leases.or_else(|fault| if fault.is_throttled() { Err(fault) } else { Ok(Vec::new()) })?;
        doomed.extend(embedded::records_of(run, &api, node, known_as));
        doomed.extend([
            NodeStatus::path(node),
            format!("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/{node}"),
            format!("/apis/storage.k8s.io/v1/csinodes/{node}"),
        ]);
        doomed.iter().try_for_each(|object| run.purge(&api, object))?;
        // The controller manager would leave them for a minute, as Running.
        drain::pods_on(&api, node)?.iter().try_for_each(|pod| run.purge(&api, &pod.path()))?;
    }
    if !run.host.task.is_check_mode() {
        let waits =
            [node.map_or(Ok(()), |node| await_finalizers(&api, node)), await_endpoints(&api, addresses)];
        waits
            .into_iter()
            .filter_map(Result::err)
            .for_each(|fault| run.host.task.warn(fault.note.to_string()));
    }
    let name = node.or(known_as.first().map(String::as_str)).unwrap_or_default();
    // A k0s controller may have no Node, and that of a k3s server goes with its member.
    let was_there = found.is_some() || (!run.is_kubeadm() && run.host.memory.mended);
    match (was_there, run.node.action == Action::Remove) {
        (true, true) => run.host.did("removed from the cluster"),
        (true, false) => run.host.tell(&format!("the Node {name}"), "removed"),
        (false, true) => run.host.output.done = Some("not in the cluster".to_owned()),
        (false, false) => run.host.output.told.push(format!("{name} is not in the cluster")),
    }
    Ok(())
}

/// k3s and RKE2 keep a deleted Node until a server has cleaned up after it.
fn await_finalizers(api: &Api, node: &str) -> Result<()> {
    poll::until(api.deadline.within(ENDPOINTS_PATIENCE), || {
        api.get(&NodeStatus::path(node))?.map_or(Ok(()), |found| {
            let msg = format!(
                "the Node {node} is still there, with the finalizers {}",
                found["metadata"]["finalizers"]
            );
            Err(Fault::new(Reason::LeftAlone, msg)
                .with_hint("See that their controllers run, and that its kubelet does not."))
        })
    })
}

fn await_endpoints(api: &Api, addresses: &[String]) -> Result<()> {
    poll::until(api.deadline.within(ENDPOINTS_PATIENCE), || {
        let slice = api.get(API_ENDPOINTS)?.unwrap_or_default();
        let mut listed = yaml::items(&slice["endpoints"])
            .iter()
            .flat_map(|endpoint| yaml::items(&endpoint["addresses"]))
            .filter_map(Value::as_str);
        listed.find(|address| addresses.iter().any(|gone| gone == address)).map_or(Ok(()), |address| {
            Err(Fault::new(Reason::LeftAlone, format!("the Service kubernetes still leads to {address}"))
                .with_hint("Turn that host off."))
        })
    })
}
