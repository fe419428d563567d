//! The steps that a live control plane takes, for the cluster or for another host.

use std::num::NonZeroUsize;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ansible_module::Task;
use join_core::distro::Family;
use join_core::etcd::Member;
use join_core::kubeadm::shared_config::{SharedConfig, is_restart_pending};
use join_core::kubeadm::{network, record};
use join_core::labels::Wishes;
use join_core::selection::Mode;
use join_core::values::listed;
use join_core::{Endpoint, Fault, Reason, yaml};
use join_host::api::Api;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Deadline, kube_proxy, poll, programs};
use serde_json::{Value, json};

use super::kubespray;
use super::run::{Run, merged};
use crate::join_credentials::JoinCredentials;
use crate::kube_cluster_endpoint::KubeClusterEndpoint;
use crate::kube_etcd_member::KubeEtcdMember;
use crate::kube_node_labels;
use crate::kubeconfig_server::KubeconfigServer;
use crate::wait_node::WaitNode;

/// A dead host's Node stays Ready for up to a minute.
const NAME_SECONDS: u32 = 90;
const ETCD_PATIENCE: Duration = Duration::from_secs(60);
const KUBE_PROXY_PATIENCE: Duration = Duration::from_secs(3600);
const KINDS_PATIENCE: Duration = Duration::from_secs(10);
/// The name under which the controller offers the manifest.
const MANIFEST: &str = "kubejoin_network_manifest";

pub fn grant(run: &mut Run<'_>) -> anyhow::Result<()> {
    let options = json!({"distribution": run.cluster.distribution, "role": run.node.role, "ttl": "30m", "for_node": run.node_name()});
    // Read first, so that a failure leaves no token behind.
    let inherited = run.cluster.inheritance.as_ref().filter(|_| run.is_control_plane());
    let files = inherited.map(kubespray::read_files).transpose()?.unwrap_or_default();
    run.host.output.secrets =
        Some(merged([json!(run.call::<JoinCredentials>(options)?), json!({"files": files})]));
    Ok(())
}

pub fn revoke(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.secrets.token_id.clone().map_or(Ok(()), |id| revoke_token(run, &id))
}

pub fn revoke_token(run: &mut Run<'_>, id: &str) -> anyhow::Result<()> {
    run.call::<JoinCredentials>(
        json!({"distribution": run.cluster.distribution, "state": "absent", "token": id}),
    )
    .map(drop)
}

pub fn await_name(run: &mut Run<'_>) -> anyhow::Result<()> {
    if run.host.memory.lacks_kubelet {
        return Ok(());
    }
    let (leader, name) = (run.leader()?, run.node_name());
    let kubeconfig = leader.admin_kubeconfig();
    run.call::<WaitNode>(
        json!({"name": name, "state": "vacant", "kubeconfig": kubeconfig, "timeout": NAME_SECONDS}),
    )?;
    // A password ties the name to the host that had it.
    if leader.profile.family == Family::Supervised {
        run.call::<JoinCredentials>(
            json!({"distribution": run.cluster.distribution, "state": "absent", "node_name": name}),
        )?;
    }
    Ok(())
}

pub fn guard_etcd(run: &mut Run<'_>) -> anyhow::Result<()> {
    let leader = run.leader()?;
    let Some(etcd) = leader.etcd()? else { return Ok(()) };
    let deadline = Deadline::from(run.wait_timeout()).within(ETCD_PATIENCE);
    Ok(poll::until(deadline, || {
        let members = etcd.members(deadline)?;
        let troubled = listed(members.iter().filter(|member| !member.is_healthy_voter()).map(Member::label));
        troubled.is_empty().then_some(()).ok_or_else(|| {
            Fault::new(
                Reason::EtcdUnhealthy,
                format!("no control plane is touched while these etcd members are not healthy: {troubled}"),
            )
            .with_hint("Run check.yml, which says what to do about each.")
        })
    })?)
}

pub fn remove_member(run: &mut Run<'_>, id: &str, own: bool) -> anyhow::Result<()> {
    let options = json!({"distribution": run.cluster.distribution, "remove": id, "even_if_healthy": own});
    if let Some(member) = run.call::<KubeEtcdMember>(options)?.removed {
        run.host.tell(&format!("the old etcd member {}", member.label()), "removed");
    }
    Ok(())
}

pub fn record_endpoint(run: &mut Run<'_>, mode: Mode) -> anyhow::Result<()> {
    record(run, json!({"mode": mode}))
}

pub fn restart_kube_proxy(
    run: &mut Run<'_>,
    server: Option<&Endpoint>,
    mode: Mode,
    batch_size: NonZeroUsize,
    batches: usize,
) -> anyhow::Result<()> {
    let timeout = (run.wait_timeout().duration().as_secs_f64() * batches as f64).min(24.0 * 3600.0);
    record(run, json!({"mode": mode, "kube_proxy_server": server}))?;
    let before = run.host.task.changes();
    record(
        run,
        json!({"mode": mode, "kube_proxy_server": server, "kube_proxy_batch_size": batch_size, "timeout": timeout}),
    )?;
    if run.host.task.changes() > before {
        run.host.tell(
            "kube-proxy",
            &server.map_or("restarted".to_owned(), |server| format!("restarted on {server}")),
        );
    }
    run.host.output.told.dedup();
    Ok(())
}

fn record(run: &mut Run<'_>, options: Value) -> anyhow::Result<()> {
    let recorded =
        run.call::<KubeClusterEndpoint>(merged([json!({"endpoint": run.cluster.endpoint}), options]))?;
    let moved = listed(recorded.updated.into_iter().filter(|name| *name != SharedConfig::KubeProxy.name()));
    if !moved.is_empty() {
        run.host.tell(&format!("the endpoint in {moved}"), &format!("moved to {}", recorded.endpoint));
    }
    Ok(())
}

pub fn update_kube_proxy(
    run: &mut Run<'_>,
    server: Option<&Endpoint>,
    batch_size: NonZeroUsize,
) -> anyhow::Result<()> {
    let (api, config) = (run.admin()?, SharedConfig::KubeProxy);
    run.edit(&api, &config.path(), |config_map| {
        let moved = server.filter(|server| {
            config.endpoint(config_map).is_ok_and(|current| current.as_ref() != Some(server))
        });
        if let Some(Ok(updated)) = moved.map(|server| config.with_endpoint(config_map, server, &[])) {
            *config_map = kube_proxy::without_progress(updated);
        }
    })?;
    if api.get(&config.path())?.as_ref().is_some_and(is_restart_pending) {
        let api = Api { deadline: Deadline::after(KUBE_PROXY_PATIENCE), ..api };
        run.host.act("restart kube-proxy", || kube_proxy::restart(&api, batch_size))?;
    }
    run.edit(&run.admin()?, record::PATH, |found| {
        drop(
            found
                .get_mut("data")
                .and_then(Value::as_object_mut)
                .map(|data| data.shift_remove(record::KUBE_PROXY_SERVER)),
        )
    })
}

pub fn note_kube_proxy(run: &mut Run<'_>, server: &Endpoint) -> anyhow::Result<()> {
    run.edit_record(&run.admin()?, |found| found["data"][record::KUBE_PROXY_SERVER] = json!(server))
}

pub fn label(run: &mut Run<'_>, node: &str, wishes: &Wishes, is_new: bool) -> anyhow::Result<()> {
    if run.host.memory.lacks_kubelet {
        return Ok(());
    }
    let kubeconfig = run.leader()?.admin_kubeconfig();
    run.call::<WaitNode>(
        json!({"name": node, "state": "registered", "kubeconfig": kubeconfig, "timeout": run.wait_timeout()}),
    )?;
    kube_node_labels::apply(&run.admin()?, node, wishes, is_new, run.host.task)?;
    if !is_new && run.host.task.changes() > 0 {
        run.host.did("given its labels and taints");
    }
    Ok(())
}

pub fn apply_network(run: &mut Run<'_>) -> anyhow::Result<()> {
    let given = run.host.settings.kubejoin_network_manifest.clone().unwrap_or_default();
    let manifest = match &run.host.uploads {
        _ if given.starts_with("http://") || given.starts_with("https://") => given,
        Some(uploads) => uploads.join(MANIFEST).display().to_string(),
        None => {
            run.host.output.wants.push(MANIFEST.to_owned());
            return Ok(());
        }
    };
    let admin = run.leader()?.admin_kubeconfig();
    let kubeconfig = format!("--kubeconfig={}", admin.display());
    // Applied on the client, an object is copied into an annotation, which is too small for some plugins' CRDs.
    let kubectl = |verb| {
        programs::run(&[
            "kubectl",
            verb,
            &kubeconfig,
            "--server-side",
            "--force-conflicts",
            "--filename",
            &manifest,
        ])
    };
    // It also fails on kinds that the manifest has yet to define. Applying it then shows any real error.
    if kubectl("diff").is_ok() {
        return Ok(());
    }
    // An object can come before the API serves the kind that the same manifest defines.
    run.host.act("apply the network plugin's manifest", || {
        poll::until(Deadline::after(KINDS_PATIENCE), || kubectl("apply").map(drop))
    })?;
    run.host.tell("the network plugin's manifest", "applied");
    if let Some(conflict) = flannel_conflict(&admin) {
        run.host.task.warn(network::conflict_note(&conflict).to_string());
    }
    Ok(())
}

fn flannel_conflict(admin: &Path) -> Option<String> {
    let api = Api::connect(admin, &[], Deadline::after(KINDS_PATIENCE)).ok()?;
    let flannel = api.get(network::FLANNEL_CONFIG).ok()??;
    let config_map = api.get(&SharedConfig::KubeadmConfig.path()).ok()??;
    network::flannel_conflict(
        &yaml::parse(SharedConfig::KubeadmConfig.document(&config_map).ok()?).ok()?[0],
        &flannel,
    )
}

pub fn fetch_kubeconfig(run: &mut Run<'_>, only_if_stale: bool) -> anyhow::Result<()> {
    let leader = run.leader()?;
    let path = match leader.profile.family {
        // The one in the data folder refers to its certificates by path.
        Family::Supervised => PathBuf::from(format!("/etc/rancher/{0}/{0}.yaml", leader.profile.name)),
        _ => leader.admin_kubeconfig(),
    };
    // It may name loopback, or this control plane alone.
    let endpoint = run.cluster.endpoint.iter().filter(|_| run.cluster.endpoint_ready);
    let servers: Vec<_> = endpoint.chain(&run.cluster.servers).collect();
    let options = json!({"path": path, "servers": servers, "mode": "always", "timeout": run.probe_timeout()});
    let server = Task::rehearsal().call::<KubeconfigServer>(options)?.server;
    run.host.output.file = Some(KubeconfigFile::read(&path)?.config.with_server(&server.parse()?)?);
    run.host.output.stale_without = only_if_stale.then_some(server);
    // A renewal and an upgrade give it a new certificate.
    run.host.output.stale_before = path.metadata().ok().map(|metadata| metadata.mtime());
    Ok(())
}
