//! The steps that bring changed overrides to a running cluster.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use join_core::kubeadm::component::{Component, Manifest};
use join_core::kubeadm::reconfiguration::{Kind, lasting};
use join_core::kubeadm::shared_config;
use join_core::kubeadm::{layout, names, record, upgrade as rules};
use join_core::pending::Work;
use join_core::{Fault, Reason, Result, yaml};
use join_host::{Deadline, files, kept, pending, poll, programs, static_pods, system};
use serde_json::{Value, json};

use super::kubeadm::path;
use super::run::Run;
use super::{node, upgrade};
use crate::support::data_dir;
use crate::wait_apiserver::WaitApiserver;

/// The manifests that last worked, until the new ones do.
const PREVIOUS: &str = "kubejoin/previous-manifests";
const PREVIOUS_KUBELET: &str = "kubejoin/previous-kubelet.yaml";
/// A component that has ended so often will not start.
const CRASHES: u32 = 3;
const ONE_LOOK_SECONDS: u32 = 10;
const KUBELET_PATIENCE: Duration = Duration::from_secs(60);

fn overrides(run: &Run<'_>) -> Value {
    lasting(&run.variable("kubejoin_kubeadm_overrides"))
}

fn recorded(run: &Run<'_>) -> Result<Value> {
    Ok(record::overrides(
        &upgrade::connect(run, layout::ADMIN_KUBECONFIG)?.get(record::PATH)?.unwrap_or_default(),
    ))
}

/// The cluster's configuration as it is, and as it is to be.
pub fn updated(run: &Run<'_>) -> Result<(Value, Value)> {
    let current = upgrade::cluster_configuration(run)?;
    let updated = Kind::Cluster.updated(&current, &recorded(run)?, &overrides(run));
    Ok((current, updated))
}

pub fn control_plane(run: &mut Run<'_>) -> anyhow::Result<()> {
    // An interrupted run may have left manifests that do not work, and with them no API to ask.
    put_back(run)?;
    let was_begun = pending::read(data_dir(None))?.contains_key(&Work::Configure);
    let (current, updated) = updated(run)?;
    let source = files::read(&path(layout::API_SERVER_MANIFEST))?;
    let version = rules::version_of(Component::ApiServer, &source)
        .ok_or_else(|| Fault::invalid_argument("the API server's image has no release as its tag"))?;
    upgrade::keep_addresses(run, Some(&current).filter(|_| !was_begun), &version.number())?;
    let with_etcd = path(layout::ETCD_MANIFEST).exists() && (was_begun || current["etcd"] != updated["etcd"]);
    let changed = render(run, &updated, &source, &version.number(), with_etcd)?;
    let outcome = upgrade::keeping_kubelets_server(run, Work::Configure, !changed.is_empty(), |run| {
        replace(run, &changed)
    });
    // With no other control plane, its kubelet had no API for a while.
    let is_ready = node::await_ready(run, true);
    if outcome.is_err() && !was_begun && !path(PREVIOUS).exists() {
        run.host.end(Work::Configure)?;
    }
    outcome.and(is_ready)
}

fn replace(run: &mut Run<'_>, changed: &[(&str, String)]) -> anyhow::Result<()> {
    if changed.is_empty() {
        return Ok(());
    }
    let (since, names) = (SystemTime::now(), changed.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    node::replace_static_pods(run, &format!("replace the manifests of {}", names.join(", ")), || {
        names
            .iter()
            .try_for_each(|name| kept::copy(&static_pods::manifest(data_dir(None), name), &previous(name)))?;
        changed.iter().try_for_each(|(name, manifest)| static_pods::replace(data_dir(None), name, manifest))
    })?;
    if let Err(error) = await_components(run, Some((since, &names))).and_then(|()| await_probes(run, &names))
    {
        let said =
            names.iter().flat_map(|name| programs::logged_errors_of(name)).collect::<Vec<_>>().join(" | ");
        put_back(run)?;
        let why = if said.is_empty() { format!("{error:#}") } else { said };
        Err(Fault::new(
            Reason::NotReady,
            format!("the overrides are taken back on this host, since it does not start with them: {why}"),
        )
        .with_hint("Correct kubejoin_kubeadm_overrides, and run again."))?;
    }
    run.host.remove([path(PREVIOUS)])?;
    run.host.did("given the new overrides");
    Ok(())
}

/// The kubelet asks with no credential, and ends a component whose probes fail for some minutes.
fn await_probes(run: &Run<'_>, names: &[&str]) -> anyhow::Result<()> {
    for name in names {
        let labels = files::parse(&static_pods::manifest(data_dir(None), name), yaml::parse)?[0]["metadata"]
            ["labels"]
            .take();
        node::await_static_pod(run, name, |metadata| metadata["labels"] == labels)?;
    }
    Ok(())
}

/// For a control plane that an interrupted run has left with no API server, and its cluster with none to ask.
pub fn revive(run: &mut Run<'_>) -> anyhow::Result<()> {
    upgrade::restore_missing_manifests(run)?;
    put_back(run)?;
    await_components(run, None)
}

fn previous(name: &str) -> PathBuf {
    path(PREVIOUS).join(format!("{name}.yaml"))
}

fn put_back(run: &mut Run<'_>) -> anyhow::Result<()> {
    let names: Vec<_> = static_pods::ALL.into_iter().filter(|name| previous(name).exists()).collect();
    if !names.is_empty() {
        node::replace_static_pods(run, "put the previous manifests back", || {
            names.iter().try_for_each(|name| {
                static_pods::replace(data_dir(None), name, &files::read(&previous(name))?)
            })
        })?;
        await_components(run, None)?;
    }
    run.host.remove([path(PREVIOUS)])
}

/// The manifests that kubeadm makes of this configuration, as far as they differ from those that run.
fn render(
    run: &Run<'_>,
    cluster: &Value,
    api_server: &str,
    version: &str,
    with_etcd: bool,
) -> Result<Vec<(&'static str, String)>> {
    let own = system::own_api_server(data_dir(None)).zip(Manifest::own_advertise_address(api_server));
    let (own, first_address) =
        own.ok_or_else(|| Fault::invalid_argument("the API server's manifest lacks kubeadm's annotation"))?;
    let mut node = names::phase_configuration(
        cluster,
        run.node.member_name.as_deref().unwrap_or_default(),
        first_address,
    );
    node["localAPIEndpoint"]["bindPort"] = own.port.into();
    node["patches"] =
        json!(run.host.settings.kubeadm_patches_dir.as_ref().map(|folder| json!({"directory": **folder})));
    let mut cluster = cluster.clone();
    cluster["kubernetesVersion"] = format!("v{version}").into();
    let scratch = path("kubejoin/rendered");
    let (input, output) = (scratch.join("kubeadm.json"), scratch.join("manifests"));
    files::remove(&scratch)?;
    files::create_private_folder(&output)?;
    files::exchange(&input, None, &format!("---\n{node:#}\n---\n{cluster:#}\n"), files::Care::default())?;
    let (kubeadm, config, place) = (
        super::programs::kubeadm(version),
        format!("--config={}", input.display()),
        format!("KUBEADM_INIT_DRYRUN_DIR={}", output.display()),
    );
    // Every other command only warns of a key that it does not know.
    programs::run(&[&kubeadm, "config", "validate", &config])?;
    for [phase, part] in [["control-plane", "all"]].into_iter().chain(with_etcd.then_some(["etcd", "local"]))
    {
        programs::run(&["env", &place, &kubeadm, "init", "phase", phase, part, "--dry-run", &config])?;
    }
    let (rendered, mut changed) = (kept::files_in(&output)?, Vec::new());
    for name in static_pods::ALL {
        let Some(file) = rendered.iter().find(|file| file.ends_with(format!("{name}.yaml"))) else {
            continue;
        };
        let manifest = files::read(file)?;
        if !rules::runs_the_same(&manifest, &files::read(&static_pods::manifest(data_dir(None), name))?)? {
            changed.push((name, manifest));
        }
    }
    files::remove(&scratch).map(|()| changed)
}

/// With `new`, it gives up as soon as one of those pods keeps crashing.
pub fn await_components(run: &mut Run<'_>, new: Option<(SystemTime, &[&str])>) -> anyhow::Result<()> {
    let options = json!({"components": true, "kubeconfig": path(layout::KUBELET_KUBECONFIG), "successes": 20, "timeout": ONE_LOOK_SECONDS});
    let crashes = || {
        new.is_some_and(|(since, names)| {
            names.iter().any(|name| programs::restarts_since(name, since) >= CRASHES)
        })
    };
    poll::until(run.wait_timeout().into(), || match run.call::<WaitApiserver>(options.clone()) {
        Err(error) if !crashes() => Err(error),
        ended => Ok(ended.map(drop)),
    })?
}

/// The ConfigMaps come first: until the record has the overrides, the next run does all this again.
pub fn record(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (api, wished) = (run.admin()?, overrides(run));
    let recorded = recorded(run)?;
    for kind in Kind::ALL {
        run.edit(&api, &kind.path(), |config_map| {
            let Ok(current) = kind.document(config_map) else { return };
            let updated = kind.updated(&current, &recorded, &wished);
            if updated != current {
                config_map["data"][kind.key()] = format!("{updated:#}\n").into();
                if kind == Kind::KubeProxy {
                    shared_config::note_pending_restart(config_map);
                }
            }
        })?;
    }
    remember(run)
}

/// So that a later run can tell what to take out of the cluster's configuration.
pub fn remember(run: &mut Run<'_>) -> anyhow::Result<()> {
    let (api, wished) = (run.admin()?, overrides(run));
    if wished == recorded(run)? {
        Ok(())
    } else {
        run.edit_record(&api, |found| record::set_overrides(found, &wished))
    }
}

/// Its pods go on running. A trial edits this host's file, before the cluster has the overrides.
pub fn kubelet(run: &mut Run<'_>, is_trial: bool) -> anyhow::Result<()> {
    let (config, previous) = (Path::new(layout::KUBELET_CONFIG), path(PREVIOUS_KUBELET));
    if !previous.exists() {
        run.host.act("keep the kubelet's configuration", || kept::copy(config, &previous))?;
    }
    if is_trial {
        let updated = Kind::Kubelet.updated(
            &files::parse(&previous, yaml::parse)?[0],
            &recorded(run)?,
            &overrides(run),
        );
        run.host.begin(Work::ConfigureKubelet, "")?;
        run.host.mark(config, &format!("{updated:#}\n"))?;
    } else {
        upgrade::run_kubeadm(
            run,
            Work::ConfigureKubelet,
            &["kubeadm", "upgrade", "node", "phase", "kubelet-config"],
        )?;
    }
    let timeout = Deadline::from(run.wait_timeout()).within(KUBELET_PATIENCE).remaining().as_secs_f64();
    if let Err(error) = node::restart(run)
        .and_then(|()| node::await_node(run, json!({"heartbeat": true, "timeout": timeout})))
    {
        run.host.act("put the kubelet's configuration back", || kept::copy(&previous, config))?;
        node::restart(run)?;
        return Err(error.context(
            "the overrides are taken back on this host, since its kubelet does not work with them",
        ));
    }
    run.host.remove([previous])?;
    if is_trial {
        return Ok(());
    }
    run.host.end(Work::ConfigureKubelet)?;
    run.host.did("given the new overrides");
    Ok(())
}
