//! The steps on a kubeadm host.

use std::path::{Path, PathBuf};

use ansible_module::Task;
use join_core::health::Check;
use join_core::kubeadm::{bind, layout};
use join_core::plan::Action;
use join_core::selection::PATIENCE;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Deadline, kept, poll, programs, system};
use serde_json::{Value, json};

use super::run::{Run, items, merged};
use super::{install, kubespray, probe};
use crate::join_preflight::JoinPreflight;
use crate::kube_admin_binding::KubeAdminBinding;
use crate::kube_bind_address::KubeBindAddress;
use crate::kube_discovery_address::KubeDiscoveryAddress;
use crate::kube_host_plan::KubeHostPlan;
use crate::kubeadm_config::{self, KubeadmConfig};
use crate::kubeconfig_server::KubeconfigServer;
use crate::support::data_dir;
use crate::wait_apiserver::WaitApiserver;

pub const STATE_DIR: &str = "/etc/kubernetes/kubejoin";
pub const INIT_CONFIG: &str = "/etc/kubernetes/kubejoin/init.yaml";
/// In memory, so that no secret outlives a power cut.
const SECRETS_DIR: &str = "/run/kubejoin-join";
const JOIN_CONFIG: &str = "/run/kubejoin-join/join.yaml";
const ETCD_PEER_CONFIG: &str = "/run/kubejoin-join/join.etcd-peer.yaml";

pub const HOST_PHASES: &str = "certs,kubeconfig,etcd,control-plane,kubelet-start";
const CLUSTER_PHASES: &str = "upload-config,mark-control-plane,bootstrap-token,kubelet-finalize,addon";
const UNUSED_PHASES: &str = "wait-control-plane,upload-certs,show-join-command";

/// Each with what an inherited address gives way to where the inventory names none: kubeadm's default.
const BIND_ADDRESSES: [(&str, &str); 3] = [
    ("kube_apiserver_bind_address", "0.0.0.0"),
    ("kube_controller_manager_bind_address", "127.0.0.1"),
    ("kube_scheduler_bind_address", "127.0.0.1"),
];

pub fn path(name: &str) -> PathBuf {
    data_dir(None).join(name)
}

pub fn check(run: &mut Run<'_>) -> anyhow::Result<()> {
    // The files that it lacks will come with its credentials.
    configure(run, json!({"check_inheritance": !is_kubesprays(run)}))?;
    if run.host.settings.kubejoin_prepare {
        let as_blank = matches!(run.node.action, Action::Reinit | Action::Rejoin);
        let options =
            merged([install::options(&run.host), cluster_options(run), json!({"as_blank": as_blank})]);
        let plan = run.call::<KubeHostPlan>(options)?;
        if !as_blank && plan.needs.is_empty() {
            (run.host.memory.is_prepared, run.host.memory.cri_socket) = (true, plan.cri_socket);
        }
    }
    if run.node.action.resumes() {
        return Ok(());
    }
    probe::ports(run, &run.node.role.to_string(), json!(run.cluster.peers))
}

pub fn prepare(run: &mut Run<'_>) -> anyhow::Result<()> {
    kubespray::link_certificates(run)?;
    let lost = if run.is_control_plane() { kept::missing(data_dir(None))? } else { Vec::new() };
    for (copy, place) in lost {
        run.host.act(&format!("restore {}", place.display()), || kept::copy(&copy, &place))?;
    }
    if run.host.settings.kubejoin_prepare {
        if !run.host.memory.is_prepared {
            let options = cluster_options(run);
            install::for_kubeadm(&mut run.host, options)?;
        }
        if !run.host.output.wants.is_empty() {
            return Ok(());
        }
        if is_kubesprays(run) {
            kubespray::fold_drop_in(run)?;
        }
    }
    // A kubelet that starts without this folder notices a new manifest only after 20 seconds.
    run.host.create_folders([path(layout::MANIFESTS).as_path()])?;
    let patches = run.host.settings.kubeadm_patches_dir.as_deref().map(Path::to_owned);
    for folder in patches.iter().cloned().chain([STATE_DIR.into(), path(layout::PKI)]) {
        run.host.create_folders([folder.as_path()])?;
        // Whoever may write there decides what runs as root.
        let words = ["chmod", "-c", "go-w", &folder.to_string_lossy()];
        if !run.host.task.is_check_mode() && !programs::run(&words)?.is_empty() {
            run.host.act(&words.join(" "), || Ok(()))?;
        }
    }
    if run.is_control_plane() {
        let addresses = run.host.options(&BIND_ADDRESSES.map(|(name, _)| (name, name)));
        // A real run asks the kubeadm that will apply the patches.
        let version = version(run).filter(|_| run.host.task.is_check_mode());
        run.call::<KubeBindAddress>(merged([
            addresses,
            json!({"patches_dir": patches, "kubernetes_version": version}),
        ]))?;
    }
    Ok(())
}

pub fn discovery_options(run: &Run<'_>, ca_cert: Option<&String>) -> Value {
    let options = json!({
        "prefer": run.variable("kubejoin_prefer"),
        "probe": true,
        "ca_cert": ca_cert,
        "timeout": run.probe_timeout(),
    });
    merged([run.inventory.clone(), options])
}

pub fn find_server(run: &mut Run<'_>) -> anyhow::Result<()> {
    let found =
        run.call::<KubeDiscoveryAddress>(discovery_options(run, run.host.secrets.ca_cert.as_ref()))?;
    (run.host.memory.server, run.host.memory.route) = (Some(found.url.to_string()), Some(found.address));
    probe::with_token(run, json!({"discovery": "file"}))
        .map_or(Ok(()), |options| run.call::<JoinPreflight>(options).map(drop))
}

pub fn reset(run: &mut Run<'_>, skips: &[String]) -> anyhow::Result<()> {
    if run.is_control_plane() {
        let needed = Task::rehearsal()
            .call::<KubeadmConfig>(merged([configuration(run), json!({"check_inheritance": false})]))?
            .inheritance
            .files;
        let own: Vec<_> = needed.into_iter().map(|file| file.path).chain([path(layout::MANIFESTS)]).collect();
        run.host.act("set the operator's files aside", || kept::save(data_dir(None), &own))?;
    }
    run_reset(run, skips)?;
    run.host.remove([path(layout::PENDING), path(layout::STOPPED)])?;
    run.host.did("reset");
    Ok(())
}

pub fn run_reset(run: &mut Run<'_>, skips: &[String]) -> anyhow::Result<()> {
    let (skips, socket) = (format!("--skip-phases={}", skips.join(",")), cri_socket(run));
    let mut words = vec!["kubeadm", "reset", "--force", &skips];
    words.extend(socket.as_str().into_iter().flat_map(|socket| ["--cri-socket", socket.trim()]));
    run.host.command(&words)?;
    run.host.remove(
        run.host.settings.kubeadm_patches_dir.as_ref().map(|folder| folder.join(bind::ADVERTISE_PATCH)),
    )
}

/// A host that fails kubeadm's checks is still blank, and needs no consent to try again.
pub fn begin(run: &mut Run<'_>) -> anyhow::Result<()> {
    let mark = path(layout::KUBEADM_UNFINISHED_MARK);
    if !run.node.action.founds() {
        let secrets = &run.host.secrets;
        let join = json!({
            "path": JOIN_CONFIG,
            "server": run.host.memory.server,
            "ca_cert": secrets.ca_cert,
            "token": secrets.token,
            "certificate_key": secrets.certificate_key,
        });
        // A run that was killed may have left files that this join does not need.
        forget(run)?;
        kubespray::write_files(run)?;
        configure(run, join)?;
        if !run.node.action.resumes() {
            run.host.command(&["kubeadm", "join", "phase", "preflight", "--config", JOIN_CONFIG])?;
            run.host.mark(&mark, "join\n")?;
        }
        return Ok(());
    }
    configure(run, json!({"path": INIT_CONFIG}))?;
    if run.node.action.resumes() {
        return Ok(());
    }
    if path(layout::CA_KEY).exists() {
        run.host.act("set the operator's CA aside", || kept::save(data_dir(None), &[path(layout::PKI)]))?;
    }
    preflight_init(run)?;
    run.host.mark(&mark, "init\n")
}

/// `kubeadm init phase preflight` would insist on the images of add-ons that are skipped.
pub fn preflight_init(run: &mut Run<'_>) -> anyhow::Result<()> {
    init_without(run, &[HOST_PHASES, CLUSTER_PHASES])
}

pub fn start(run: &mut Run<'_>) -> anyhow::Result<()> {
    if runs_init(run) {
        return init_without(run, &["preflight", CLUSTER_PHASES]);
    }
    let join = ["kubeadm", "join", "--config", JOIN_CONFIG, "--skip-phases=preflight,control-plane-prepare"];
    if !run.is_control_plane() {
        return run.host.command(&join);
    }
    prepare_control_plane(run)?;
    poll::during(|| run.host.command(&join), || end_kubelets_back_off().unwrap_or(false))
}

fn prepare_control_plane(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.command(&[
        "kubeadm",
        "join",
        "phase",
        "control-plane-prepare",
        "all",
        "--config",
        JOIN_CONFIG,
    ])?;
    let peer = ["crt", "key"].map(|kind| path(layout::PKI).join(format!("etcd/peer.{kind}")));
    // The certificate must name every address from which this host reaches its peers.
    if Path::new(ETCD_PEER_CONFIG).exists() && peer[0].exists() {
        run.host.remove(peer)?;
        run.host.command(&[
            "kubeadm",
            "init",
            "phase",
            "certs",
            "etcd-peer",
            "--config",
            ETCD_PEER_CONFIG,
        ])?;
    }
    // kubeadm goes on with admin.conf, which may name an endpoint that is dead.
    let admin = path(layout::ADMIN_KUBECONFIG);
    let options = json!({"path": admin, "servers": run.host.memory.server, "timeout": run.probe_timeout()});
    run.call::<KubeconfigServer>(options)?;
    mend_manifests(run)
}

/// From 1.33, a joining control plane's kubelet registers through the API server that it has yet to start. By the time
/// that is ready, it waits many seconds between tries. Started again it tries at once, and its pods go on running.
fn end_kubelets_back_off() -> join_core::Result<bool> {
    let server = KubeconfigFile::read(&path(layout::BOOTSTRAP_KUBECONFIG))?.config.server;
    if system::own_api_server(data_dir(None)).as_ref() == Some(&server) {
        let admin = KubeconfigFile::read(&path(layout::ADMIN_KUBECONFIG))?.client()?;
        admin.probe(&server, Check::READY, Deadline::after(PATIENCE))?;
        programs::run(&["systemctl", "restart", "kubelet"])?;
        return Ok(true);
    }
    Ok(false)
}

pub fn await_control_plane(run: &mut Run<'_>, successes: u32) -> anyhow::Result<()> {
    let kubeconfig = match run.node.action {
        // A new cluster has yet to give admin.conf its rights.
        action if action.founds() => layout::SUPER_ADMIN_KUBECONFIG,
        Action::Keep => layout::KUBELET_KUBECONFIG,
        _ => layout::ADMIN_KUBECONFIG,
    };
    let timeout = run.wait_timeout();
    let options = json!({"components": true, "kubeconfig": path(kubeconfig), "successes": successes, "timeout": timeout});
    run.call::<WaitApiserver>(options).map(drop)
}

pub fn await_endpoint(run: &mut Run<'_>) -> anyhow::Result<()> {
    // Without its rights in admin.conf, kube-vip cannot raise the endpoint.
    if run.cluster.shared_endpoint.is_some() {
        run.call::<KubeAdminBinding>(json!({}))?;
    }
    let kubeconfig = path(layout::SUPER_ADMIN_KUBECONFIG);
    let options =
        json!({"url": run.cluster.endpoint, "kubeconfig": kubeconfig, "timeout": run.wait_timeout()});
    run.call::<WaitApiserver>(options).map(drop)
}

pub fn set_up(run: &mut Run<'_>) -> anyhow::Result<()> {
    if !run.node.action.founds() {
        let phase =
            ["kubeadm", "join", "phase", "control-plane-join", "mark-control-plane", "--config", JOIN_CONFIG];
        return run.host.command(&phase);
    }
    init_without(run, &["preflight", HOST_PHASES])?;
    await_control_plane(run, 1)?;
    super::configure::remember(run)
}

pub fn forget(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.remove([SECRETS_DIR.into()])
}

pub fn rebind(run: &mut Run<'_>) -> anyhow::Result<()> {
    mend_manifests(run)?;
    if run.host.task.changes() > 0 {
        run.host.did("mended");
    }
    Ok(())
}

fn mend_manifests(run: &mut Run<'_>) -> anyhow::Result<()> {
    let addresses =
        BIND_ADDRESSES.map(|(name, usual)| (name, given(run.variable(name)).unwrap_or(json!(usual))));
    let options = json!({
        "manifests_dir": path(layout::MANIFESTS),
        "only_inherited": true,
        "other_control_planes": run.node.other_control_planes,
    });
    run.call::<KubeBindAddress>(merged([Value::from_iter(addresses), options])).map(drop)
}

pub fn init_without(run: &mut Run<'_>, phases: &[&str]) -> anyhow::Result<()> {
    let unwanted =
        run.host.settings.kubeadm_init_phases_skip.iter().flat_map(|phases| phases.split([',', ' ']));
    let skipped =
        phases.iter().copied().chain([UNUSED_PHASES]).chain(unwanted).filter(|phase| !phase.is_empty());
    let skipped = skipped.collect::<Vec<_>>().join(",");
    run.host.command(&[
        "kubeadm",
        "init",
        "--config",
        INIT_CONFIG,
        "--skip-token-print",
        "--skip-phases",
        &skipped,
    ])
}

/// With no `path` in `file`, the host is only checked.
fn configure(run: &mut Run<'_>, file: Value) -> anyhow::Result<kubeadm_config::Output> {
    run.call::<KubeadmConfig>(merged([configuration(run), file]))
}

pub fn configuration(run: &Run<'_>) -> Value {
    let passed_on = run.host.options(&[
        ("node_name", "kube_override_hostname"),
        ("patches_dir", "kubeadm_patches_dir"),
        ("overrides", "kubejoin_kubeadm_overrides"),
        ("taints", "node_taints"),
        ("cluster_name", "cluster_name"),
        ("dns_domain", "dns_domain"),
        ("image_repository", "kube_image_repo"),
        ("pod_subnet", "kube_pods_subnet"),
        ("pod_subnet_ipv6", "kube_pods_subnet_ipv6"),
        ("service_subnet", "kube_service_addresses"),
        ("service_subnet_ipv6", "kube_service_addresses_ipv6"),
        ("node_prefix", "kube_network_node_prefix"),
        ("node_prefix_ipv6", "kube_network_node_prefix_ipv6"),
        ("cert_sans", "supplementary_addresses_in_ssl_keys"),
    ]);
    let founds = runs_init(run);
    let bound =
        BIND_ADDRESSES[1..].iter().filter(|_| run.is_control_plane()).map(|(name, _)| run.variable(name));
    let inheritance = run.cluster.inheritance.as_ref().filter(|_| !founds);
    let planned = json!({
        "operation": if founds { "init" } else { "join" },
        "role": run.node.role,
        "host": run.addresses,
        "schedulable": run.is_schedulable(),
        "local_addresses": bound.collect::<Value>(),
        "cri_socket": cri_socket(run),
        "check_inheritance": true,
        "inheritance": inheritance,
        "kubernetes_version": version(run),
    });
    merged([run.inventory.clone(), passed_on, planned])
}

/// What the plan adds to the options of `kube_host_plan`.
pub fn cluster_options(run: &Run<'_>) -> Value {
    let cluster = &run.cluster;
    let servers = cluster.servers.iter().chain(&cluster.endpoint).chain(&cluster.shared_endpoint);
    let subnets = [
        "kube_pods_subnet",
        "kube_service_addresses",
        "kube_pods_subnet_ipv6",
        "kube_service_addresses_ipv6",
    ];
    let domain = run.variable("dns_domain").as_str().map(|domain| format!(".{}", domain.trim()));
    let direct = (servers.map(|server| json!(server.host.to_string())))
        .chain(cluster.peers.iter().map(|peer| json!(peer.address)))
        .chain(subnets.into_iter().flat_map(|name| items(run.variable(name))))
        .chain([json!(".svc"), json!(domain)]);
    // A running cluster's own settings count, where the variables have only their defaults.
    let own = |name: &str| cluster.inheritance.as_ref()?.settings.get(name).filter(|_| !cluster.is_new);
    let domain = own("dns_domain").map(|domain| format!(".{domain}"));
    let direct =
        direct.chain([json!(own("kube_pods_subnet")), json!(own("kube_service_addresses")), json!(domain)]);
    json!({
        "kube_version": version(run),
        "kube_image_repo": given(run.variable("kube_image_repo")).unwrap_or(json!(own("kube_image_repo"))),
        "direct": direct.collect::<Value>(),
    })
}

/// As it was written, with any suffix. `None` where kubejoin installs nothing, so that the host's kubeadm tells.
fn version(run: &Run<'_>) -> Option<Value> {
    let version = given(run.variable("kube_version")).unwrap_or(json!(run.node.kubernetes_version));
    run.host.settings.kubejoin_prepare.then_some(version)
}

pub fn cri_socket(run: &Run<'_>) -> Value {
    given(run.variable("cri_socket")).unwrap_or(json!(run.host.memory.cri_socket))
}

/// A blank host that gets a backup is set up as for a new cluster, around the restored data.
fn runs_init(run: &Run<'_>) -> bool {
    run.node.action.founds() || run.node.action == Action::Restore
}

fn is_kubesprays(run: &Run<'_>) -> bool {
    run.cluster.inheritance.as_ref().is_some_and(|inherited| inherited.is_kubesprays())
}

fn given(value: Value) -> Option<Value> {
    Some(value).filter(|value| !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty()))
}
