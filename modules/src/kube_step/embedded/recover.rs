//! Has the distribution restore its etcd. Its service is disabled meanwhile, so a restore can simply be done again.

use std::path::Path;

use join_core::distro::{Family, k0s, node_config, supervised};
use join_core::kubeadm::backup::{self, invalid};
use join_core::pending::{self as work, Work};
use join_core::token::supervisor::SupervisorToken;
use join_core::values::{Version, shell_word};
use join_core::{Fault, Reason, Result, yaml};
use join_host::installation::Installation;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{etcd_data, files, kept, pending, poll, programs, snapshot};
use serde_json::json;

use super::{join, program, remove, renew, service, start_timeout};
use crate::join_config;
use crate::kube_step::install::WITH_ENVIRONMENT;
use crate::kube_step::node;
use crate::kube_step::recover::{backed_up, discard, tell_restored, unpacked, workshop};
use crate::kube_step::remove::set_etcd_aside;
use crate::kube_step::run::Run;

/// Those of a unit that say which node it is, and how that runs its etcd.
const OWN_FLAGS: [&str; 10] = [
    "advertise-address",
    "bind-address",
    "c",
    "config",
    "container-runtime-endpoint",
    "flannel-iface",
    "i",
    "node-ip",
    "node-name",
    "private-registry",
];

pub fn check_restore(run: &mut Run<'_>, rebuilds: bool) -> anyhow::Result<()> {
    let profile = run.cluster.distribution.profile();
    let own = programs::release_of(profile, Path::new(&program(run)?))?;
    let backed_up = run.host.memory.kubernetes_version.as_deref().map(str::parse::<Version>).transpose()?;
    if let Some(backed_up) = backed_up.filter(|it| it.minor != own.minor) {
        let msg =
            format!("the backup is of Kubernetes {backed_up}, and this host's {} of {own}", profile.name);
        Err(Fault::new(Reason::VersionSkew, msg)
            .with_hint("Restore it on a blank host, with that release in kubejoin_binaries_dir."))?;
    }
    if rebuilds {
        configure(run, "check")?;
    } else {
        let own = run.installation()?;
        service::unit(&own)?;
        super::backup::expect_k0s_config(&own)?;
    }
    Ok(())
}

/// A blank host is set up as a founder is, with what the backup's control planes agreed on.
fn configure(run: &mut Run<'_>, operation: &str) -> anyhow::Result<join_config::Output> {
    let profile = run.cluster.distribution.profile();
    let mut settings = files::parse(&unpacked(backup::SETTINGS), yaml::parse)?[0].take();
    if profile.family == Family::K0s {
        node_config::merge(
            &mut settings,
            &json!({"spec": {"api": {"address": null}, "storage": {"etcd": {"peerAddress": null}}}}),
        );
    } else {
        let [server, agent] = [supervised::SERVER_TOKEN, supervised::AGENT_TOKEN]
            .map(|name| files::parse(&backed_up(profile, name), SupervisorToken::parse));
        let (server, agent) = (server?, agent.ok());
        let password = agent.as_ref().and_then(|agent| agent.password_unlike(&server)).map(|it| it.expose());
        node_config::merge(&mut settings, &json!({"agent-token": password}));
    }
    node_config::merge(&mut settings, &run.variable("kubejoin_distribution_config"));
    join::configure(run, json!({"operation": operation, "overrides": settings}))
}

pub fn restore(run: &mut Run<'_>, snapshot: &str, rebuilds: bool, is_anew: bool) -> anyhow::Result<()> {
    let (before, after) =
        if rebuilds { (Work::Rebuild, Work::Rebuilt) } else { (Work::Restore, Work::Recovered) };
    let reached = work::recovery(&pending::read(run.host.marks)?).map(|(work, _)| work).filter(|_| !is_anew);
    if reached.is_none_or(|work| work < Work::Rebuilt) {
        run.host.begin(before, snapshot)?;
        [Work::Recovered, Work::Rebuilt, Work::Stopped]
            .into_iter()
            .try_for_each(|work| run.host.end(work))?;
        let configured = rebuilds.then(|| configure(run, "init")).transpose()?;
        run.host.memory.data_dir = configured.as_ref().map(|it| it.data_dir.clone().into());
        service::stop(run)?;
        let (mut own, file) =
            (run.installation()?, (!snapshot.is_empty()).then(|| unpacked(backup::SNAPSHOT)));
        if let Some(configured) = &configured {
            own.service = join_host::service::read(own.profile, Path::new("/"), Some(configured.service))?;
        }
        if own.profile.family == Family::K0s {
            restore_k0s(run, &own, file.as_deref(), rebuilds)?;
        } else {
            reset_cluster(run, &own, file.as_deref())?;
        }
        configured.map_or(Ok(()), |configured| join::install_service(run, &configured))?;
        if own.kubelet_expiry().is_some_and(|it| it.has_expired()) {
            renew::drop_kubelet_certificate(run, &own)?;
        }
        run.host.begin(after, snapshot)?;
    }
    run.host.end(before)?;
    discard()?;
    service::start(run)?;
    await_file(run, &run.installation()?.admin_kubeconfig())?;
    tell_restored(run, snapshot);
    Ok(())
}

/// k0s restores only into a blank folder, and only from an archive of its own kind.
fn restore_k0s(
    run: &mut Run<'_>,
    own: &Installation,
    file: Option<&Path>,
    rebuilds: bool,
) -> anyhow::Result<()> {
    let (data, program) = (own.etcd_folder().unwrap_or_default(), program(run)?);
    // A run that was killed in the middle of the swap has left only the restored data.
    if file.is_some() || etcd_data::has_data(&data) {
        run.host.act("restore etcd's data beside the old", || stage_k0s(&program, own, file, &data))?;
    }
    if !etcd_data::is_staged(&data) {
        Err(invalid("there is no data to restore").with_hint("Run again, with kubejoin_snapshot."))?;
    }
    if rebuilds {
        let root = backed_up(own.profile, "");
        for copy in kept::files_in(&root)? {
            let place = own.data_dir.join(copy.strip_prefix(&root)?);
            run.host.act(&format!("restore {}", place.display()), || kept::copy(&copy, &place))?;
        }
    }
    set_etcd_aside(run, &data)?;
    run.host.act("put the restored data in place", || etcd_data::activate(&data))
}

fn stage_k0s(program: &str, own: &Installation, file: Option<&Path>, data: &Path) -> Result<()> {
    const SCRIPT: &str = "cd \"$1\" && cp \"$2\" k0s.yaml && tar -czf k0s.tar.gz k0s.yaml \"$3\" && rm \"$3\" && \
        TMPDIR=\"$1\" \"$0\" restore --data-dir=\"$4\" --config-out=k0s.yaml k0s.tar.gz";
    let (folder, draft) = (workshop().join("k0s"), etcd_data::draft(data));
    etcd_data::discard_staged(data)?;
    // The data folder is open to the components' users.
    programs::run(&["sh", "-c", "umask 022 && mkdir -p \"$0\"", &own.data_dir.to_string_lossy()])?;
    [&folder, data].iter().try_for_each(|folder| files::create_private_folder(folder))?;
    match file {
        Some(file) => files::rename_if_present(file, &folder.join(k0s::SNAPSHOT))?,
        None => snapshot::of_own_file(&snapshot::own_file(data), &folder.join(k0s::SNAPSHOT))?,
    }
    // The member's address comes from it.
    let config = own.service.config_file().unwrap_or_default();
    let (folder, draft_name) = (folder.to_string_lossy(), draft.to_string_lossy());
    programs::run(&["sh", "-c", SCRIPT, program, &folder, &config, k0s::SNAPSHOT, &draft_name])?;
    etcd_data::stage(&draft.join("etcd"), data)
}

/// With a snapshot, k3s and RKE2 set the old data aside themselves. Without one they keep it, and drop the other members.
fn reset_cluster(run: &mut Run<'_>, own: &Installation, file: Option<&Path>) -> anyhow::Result<()> {
    let saved = backed_up(own.profile, supervised::SERVER_TOKEN);
    let token = files::read(&if saved.exists() { saved } else { own.path(supervised::SERVER_TOKEN) })?;
    let variable = format!("{}_TOKEN={}\n", own.profile.name.to_ascii_uppercase(), shell_word(token.trim()));
    let environment = own.service.environment() + &variable;
    run.host.secrets.token = Some(token.trim().to_owned());
    // A server that has `server` set refuses the reset.
    let mut words = vec![program(run)?, "server".into(), "--cluster-reset".into(), "--server=".into()];
    // With S3 configured, the path would be looked up in the bucket.
    words.extend([format!("--data-dir={}", own.data_dir.display()), "--etcd-s3=false".into()]);
    words.extend(file.map(|file| format!("--cluster-reset-restore-path={}", file.display())));
    let is_plain = |name: &&str| !name.starts_with("datastore-");
    let named = supervised::SHARED_SETTINGS.into_iter().filter(is_plain).chain(OWN_FLAGS);
    words.extend(own.service.flags(&named.collect::<Vec<_>>()));
    let limit = start_timeout(run).duration().as_secs().max(1).to_string();
    let all: Vec<_> = WITH_ENVIRONMENT
        .into_iter()
        .chain(["timeout", &limit])
        .chain(words.iter().map(String::as_str))
        .collect();
    run.host.remove([own.path("server/db/reset-flag")])?;
    run.host.act(&words.join(" "), || programs::run_with_input(&all, &environment).map(drop))
}

/// The restored data ties its name to the host that had it.
pub fn free_own_name(run: &mut Run<'_>) -> anyhow::Result<()> {
    if run.cluster.distribution.profile().family != Family::Supervised {
        return Ok(());
    }
    let (api, name) = (run.admin()?, run.name_in_api()?);
    remove::records_of(run, &api, &name, &[]).iter().try_for_each(|object| run.purge(&api, object))
}

pub fn await_own_node(run: &mut Run<'_>) -> anyhow::Result<()> {
    let own = run.installation()?;
    if own.service.runs_kubelet() {
        await_file(run, &own.path(own.profile.layout.kubelet_kubeconfig))?;
        node::await_node(run, json!({"state": "registered"}))?;
    }
    Ok(())
}

fn await_file(run: &Run<'_>, kubeconfig: &Path) -> Result<()> {
    poll::until(start_timeout(run).into(), || KubeconfigFile::read(kubeconfig)?.client().map(drop))
}
