//! The steps of a recovery. Whatever can refuse it comes before anything stops.

use std::path::{Path, PathBuf};

use join_core::distro::{KUBEADM, Profile};
use join_core::drain::Pod;
use join_core::etcd::Member;
use join_core::kubeadm::backup::{self, invalid};
use join_core::kubeadm::component::{Component, Manifest};
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::{layout, upgrade};
use join_core::membership::{ListedNode, NodeStatus};
use join_core::pending::{self as work, Work};
use join_core::pki::{CaBundle, CaHash};
use join_core::values::{Version, listed};
use join_core::{Endpoint, Fault, Reason, Result, yaml};
use join_host::etcd_data::{self, Restorer, Seat};
use join_host::{archive, drain, files, kept, pending, programs, snapshot, static_pods, system};
use serde_json::{Value, json};

use super::embedded;
use super::kubeadm::{self, INIT_CONFIG, path};
use super::node::{self, RESTART_NOTICE};
use super::remove::set_etcd_aside;
use super::renew;
use super::run::{Run, merged};
use crate::kubeadm_config::KubeadmConfig;
use crate::support::data_dir;

const PEER_PORT: u16 = 2380;

/// It holds the backup, keys and all, until the restore or a failure.
pub fn workshop() -> PathBuf {
    Path::new(layout::STORE).join("restore")
}

pub fn unpacked(name: &str) -> PathBuf {
    workshop().join("unpacked").join(name)
}

/// A file of a control plane, as the backup has it.
pub fn backed_up(profile: &Profile, name: &str) -> PathBuf {
    unpacked(backup::FILES).join(profile.data_dir.trim_start_matches('/')).join(name)
}

pub fn discard() -> Result<()> {
    files::remove(&workshop())
}

pub fn unpack(
    run: &mut Run<'_>,
    meant: &[CaHash],
    rebuilds: bool,
    known: Option<&[String]>,
) -> anyhow::Result<()> {
    let (upload, snapshot) = (workshop().join("upload"), unpacked(backup::SNAPSHOT));
    if run.host.uploads.is_none() {
        discard()?;
        files::create_private_folder(&unpacked(""))?;
        run.host.output.wants_snapshot_at = Some(upload.display().to_string());
        return Ok(());
    }
    let header = match archive::is_backup(&upload) {
        true => Some(archive::unpack(&upload, &unpacked(""))?),
        false => files::rename_if_present(&upload, &snapshot).map(|()| None)?,
    };
    files::remove(&upload)?;
    let data = snapshot::verify(&snapshot)?;
    let profile = run.cluster.distribution.profile();
    let ca = match (&header, rebuilds) {
        (Some(header), _) => {
            header.expect_of(profile.distribution)?;
            files::parse(&backed_up(profile, profile.layout.ca_certificates[0]), CaBundle::from_pem)?
        }
        (None, false) => run.installation()?.ca()?,
        (None, true) => Err(invalid("a plain snapshot holds no keys, and this host is blank")
            .with_hint("Give a file of backup.yml, or start from a control plane that has its files."))?,
    };
    if let Some(fault) = ca.expect_one_of(meant).err().filter(|_| !meant.is_empty()) {
        Err(invalid(format!("the backup is of another cluster: {fault}")))?;
    }
    if !snapshot::expect_of_cluster(&snapshot, &ca)? && header.is_none() {
        run.host
            .task
            .warn("The snapshot's ConfigMaps are encrypted, so it cannot be told which cluster it is of.");
    }
    let strays: Vec<_> = data
        .members
        .iter()
        .filter(|member| known.is_some_and(|known| !member.is_among(known)))
        .map(Member::label)
        .collect();
    if !strays.is_empty() {
        Err(Fault::new(
            Reason::Unfenced,
            format!(
                "the backup's control planes {} are not in the inventory, and could return with the old data",
                listed(&strays)
            ),
        )
        .with_hint(format!(
            "Make sure that each stays off or is wiped. Then add {} to kubejoin_remove.",
            strays.join(",")
        )))?;
    }
    match header {
        Some(header) if !run.is_kubeadm() => {
            run.host.memory.kubernetes_version = Some(header.kubernetes_version.parse::<Version>()?.number());
            Ok(())
        }
        Some(header) if rebuilds => adopt(run, &header.kubernetes_version),
        Some(header) => Ok(expect_same_release(header.kubernetes_version.parse()?)?),
        None => Ok(()),
    }
}

/// The restored configuration would say one release, and this host's manifests another.
fn expect_same_release(backed_up: Version) -> Result<()> {
    let manifest = static_pods::source(data_dir(None), static_pods::API_SERVER)?;
    let own = manifest.and_then(|source| upgrade::version_of(Component::ApiServer, &source));
    own.filter(|own| own.minor != backed_up.minor).map_or(Ok(()), |own| {
        Err(Fault::new(
            Reason::VersionSkew,
            format!("the backup is of Kubernetes {backed_up}, and this control plane runs {own}"),
        )
        .with_hint("Restore it on a blank host, which gets the backup's release."))
    })
}

/// A blank host becomes what the backup's control plane was.
fn adopt(run: &mut Run<'_>, version: &str) -> anyhow::Result<()> {
    let inheritance = Inheritance::of(&cluster_configuration()?, |_| None);
    if inheritance.external_etcd {
        Err(Fault::new(Reason::ManagedElsewhere, "the backup is of a cluster with an external etcd")
            .with_hint("Restore its etcd.db with `etcdutl snapshot restore`, as docs/recovery.md shows."))?;
    }
    if !backed_up(&KUBEADM, layout::CA_KEY).exists() {
        Err(invalid("the backup lacks the CA's key")
            .with_hint("Start from a control plane that has its certificates."))?;
    }
    let version: Version = version.parse()?;
    let wished = yaml::text(&run.variable("kube_version")).map(str::parse::<Version>).transpose()?;
    if let Some(wished) = wished.filter(|wished| wished.minor != version.minor) {
        Err(Fault::new(
            Reason::VersionSkew,
            format!("the backup is of Kubernetes {version}, and kube_version is {}", wished.number()),
        )
        .with_hint(format!("Set kube_version to {}, and upgrade afterwards.", version.number())))?;
    }
    (run.host.memory.kubernetes_version, run.host.memory.inheritance) =
        (Some(version.number()), Some(inheritance));
    Ok(())
}

fn cluster_configuration() -> Result<Value> {
    Ok(files::parse(&unpacked(backup::CLUSTER_CONFIGURATION), yaml::parse)?[0].take())
}

/// Where this host's etcd keeps its data, once it has a manifest or a configuration for one.
fn data_folder(rebuilds: bool) -> Result<PathBuf> {
    if !rebuilds {
        return Ok(snapshot::data_folder(data_dir(None)));
    }
    let documents = files::parse(Path::new(INIT_CONFIG), yaml::parse)?;
    Ok(backup::etcd_data_dir(
        yaml::find_kind(&documents, "ClusterConfiguration").map_or(&Value::Null, |(_, cluster)| cluster),
    ))
}

pub fn prepare(run: &mut Run<'_>, rebuilds: bool, from_snapshot: bool, highest: u64) -> anyhow::Result<()> {
    let (image, seat) = if rebuilds { configure(run)? } else { own_etcd()? };
    let data = data_folder(rebuilds)?;
    let restorer = restorer(run, &image, &data)?;
    if from_snapshot {
        let file = unpacked(backup::SNAPSHOT);
        run.host.act("restore the snapshot beside the data", || {
            stage(&restorer, &file, true, &seat, highest, &data)
        })?;
        files::remove(&file)?;
    }
    // Only a blank host needs the rest, and that only if all the steps until the restore succeed.
    Ok(if rebuilds { Ok(()) } else { discard() }?)
}

fn restorer(run: &Run<'_>, image: &str, data: &Path) -> Result<Restorer> {
    let folders = [data, Path::new(layout::STORE)];
    folders.iter().try_for_each(|folder| files::create_private_folder(folder))?;
    Restorer::find(image, kubeadm::cri_socket(run).as_str(), &folders)
}

fn stage(
    restorer: &Restorer,
    file: &Path,
    has_checksum: bool,
    seat: &Seat,
    highest: u64,
    data: &Path,
) -> Result<()> {
    let old = snapshot::database(file)
        .ok_or_else(|| invalid(format!("{} is no database of etcd's", file.display())))?;
    restorer.stage(file, has_checksum, seat, old.bump(highest, system::now()), data)?;
    let members = snapshot::database(&snapshot::own_file(data)).unwrap_or(old).members;
    let record = path(layout::OLD_MEMBERS);
    files::exchange(
        &record,
        files::read_if_present(&record)?.as_deref(),
        &json!(members).to_string(),
        files::Care::default(),
    )
    .map(drop)
}

fn own_etcd() -> Result<(String, Seat)> {
    let missing = || {
        Fault::new(
            Reason::MissingFile,
            "this host has no manifest of etcd with an image, a name and a peer URL",
        )
    };
    let manifest = Manifest::parse(
        &static_pods::source(data_dir(None), static_pods::ETCD)?.ok_or_else(missing)?,
        static_pods::ETCD,
    )?;
    let flag = |name| manifest.flag(name).map(|flag| flag.value.to_owned()).ok_or_else(missing);
    let image = yaml::text(&manifest.container["image"]).ok_or_else(missing)?.to_owned();
    Ok((image, Seat { name: flag("name")?, peer_url: flag("initial-advertise-peer-urls")? }))
}

/// Writes kubeadm's configuration for a blank host, and has its preflight checks pull the images.
fn configure(run: &mut Run<'_>) -> anyhow::Result<(String, Seat)> {
    let options =
        merged([kubeadm::configuration(run), json!({"path": INIT_CONFIG, "check_inheritance": false})]);
    let configured = run.call::<KubeadmConfig>(options)?;
    let (name, own) =
        (configured.node_name, configured.api_server.ok_or_else(|| anyhow::anyhow!("no control plane"))?);
    let documents = [
        Path::new(INIT_CONFIG),
        &unpacked(backup::CLUSTER_CONFIGURATION),
        &unpacked(backup::KUBELET_CONFIGURATION),
    ]
    .map(files::read);
    let [fresh, cluster, kubelet] = documents;
    run.host
        .mark(Path::new(INIT_CONFIG), &backup::init_configuration(&fresh?, &cluster?, &kubelet?, &own)?)?;
    kubeadm::preflight_init(run)?;
    let images = programs::run(&["kubeadm", "config", "images", "list", "--config", INIT_CONFIG])?;
    let image = images.lines().find(|image| image.contains("/etcd:")).unwrap_or_default().to_owned();
    Ok((image, Seat { name, peer_url: Endpoint::new(own.host, PEER_PORT).to_string() }))
}

pub fn stop(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.note(Work::Stopped)?;
    Work::RECOVERY.into_iter().try_for_each(|work| run.host.end(work))?;
    if run.is_kubeadm() { stop_all(run) } else { embedded::stop(run) }
}

fn stop_all(run: &mut Run<'_>) -> anyhow::Result<()> {
    let deadline = run.wait_timeout().into();
    run.host.act("stop the control plane", || static_pods::stop(data_dir(None), &static_pods::ALL, deadline))
}

/// Each mark says which of the two sets of data is in `member`, so no kill has the new one restored over.
pub fn restore(
    run: &mut Run<'_>,
    snapshot: &str,
    rebuilds: bool,
    highest: u64,
    is_anew: bool,
) -> anyhow::Result<()> {
    let (before, after) =
        if rebuilds { (Work::Rebuild, Work::Rebuilt) } else { (Work::Restore, Work::Recovered) };
    let data = data_folder(rebuilds)?;
    let reached = work::recovery(&pending::read(data_dir(None))?).map(|(work, _)| work).filter(|_| !is_anew);
    if reached.is_none_or(|work| work < Work::Rebuilt) {
        run.host.begin(before, snapshot)?;
        [Work::Recovered, Work::Rebuilt, Work::Stopped]
            .into_iter()
            .try_for_each(|work| run.host.end(work))?;
        stop_all(run)?;
        if snapshot.is_empty() && etcd_data::has_data(&data) {
            let (image, seat) = own_etcd()?;
            let restorer = restorer(run, &image, &data)?;
            run.host.act("restore this member's data", || {
                stage(&restorer, &snapshot::own_file(&data), false, &seat, highest, &data)
            })?;
        }
        if !etcd_data::is_staged(&data) {
            Err(invalid("there is no data to restore").with_hint("Run again, with kubejoin_snapshot."))?;
        }
        if rebuilds {
            restore_files(run)?;
        }
        set_etcd_aside(run, &data)?;
        run.host.begin(after, snapshot)?;
    }
    run.host.end(before)?;
    run.host.act("start the control plane", || {
        etcd_data::activate(&data)?;
        discard()?;
        static_pods::start(data_dir(None))
    })?;
    if !rebuilds {
        // It may have been stopped, or be waiting for an API server that is gone.
        renew::let_kubelet_start(run)?;
        node::restart(run)?;
    }
    tell_restored(run, snapshot);
    Ok(())
}

pub fn tell_restored(run: &mut Run<'_>, snapshot: &str) {
    run.host.did(if snapshot.is_empty() {
        "recovered from its own data"
    } else {
        "restored from the snapshot"
    });
}

/// A file that the host has already stays, but for the cluster's keys.
fn restore_files(run: &mut Run<'_>) -> anyhow::Result<()> {
    let root = unpacked(backup::FILES);
    for copy in kept::entries_in(&root)? {
        let place = Path::new("/").join(copy.strip_prefix(&root)?);
        if copy.is_dir() {
            run.host.create_folders([place.as_path()])?;
        } else if !place.exists() || place.starts_with(path(layout::PKI)) {
            run.host.act(&format!("restore {}", place.display()), || kept::copy(&copy, &place))?;
        }
    }
    Ok(())
}

pub fn finish_rebuild(run: &mut Run<'_>, snapshot: &str) -> anyhow::Result<()> {
    // The cluster has its configuration, its tokens and its add-ons.
    let skipped = ["preflight", kubeadm::HOST_PHASES, "upload-config/kubeadm,bootstrap-token,addon"];
    if run.is_kubeadm() { kubeadm::init_without(run, &skipped) } else { embedded::free_own_name(run) }?;
    run.host.begin(Work::Recovered, snapshot)?;
    run.host.end(Work::Rebuilt)
}

/// The restored data shows them as running. kubeadm would dial their etcd, and refuse a join under their names.
pub fn forget_control_planes(run: &mut Run<'_>, keeps: &[String]) -> anyhow::Result<()> {
    let api = run.admin()?;
    let nodes = api.list("/api/v1/nodes", &[], ListedNode::of)?;
    for node in nodes.iter().filter(|node| node.control_plane && !keeps.contains(&node.name)) {
        let is_mirror =
            |pod: &&Pod| static_pods::ALL.iter().any(|name| pod.name == format!("{name}-{}", node.name));
        drain::pods_on(&api, &node.name)?
            .iter()
            .filter(is_mirror)
            .try_for_each(|pod| run.purge(&api, &pod.path()))?;
        run.edit(&api, &format!("{}/status", NodeStatus::path(&node.name)), |node| {
            let conditions = node["status"]["conditions"].as_array_mut().into_iter().flatten();
            conditions
                .filter(|it| it["type"] == "Ready" && it["status"] == "True")
                .for_each(|ready| ready["status"] = "Unknown".into());
        })?;
    }
    if run.is_kubeadm() {
        node::await_node(run, json!({"state": "registered"}))
    } else {
        embedded::await_own_node(run)
    }
}

pub fn mark_restart(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.mark(&run.installation()?.path(layout::RESTART_MARK), RESTART_NOTICE)
}

pub fn restart_kubelet(run: &mut Run<'_>) -> anyhow::Result<()> {
    node::restart(run)?;
    run.host.remove([run.installation()?.path(layout::RESTART_MARK)])
}
