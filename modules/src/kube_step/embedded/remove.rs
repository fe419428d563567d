//! What a removal does otherwise than with kubeadm.

use std::path::PathBuf;

use join_core::distro::{Family, k0s, node_config, supervised};
use join_core::kubeadm::{layout, record};
use join_core::pending::Work;
use join_core::{Fault, etcd, prepare};
use join_host::api::Api;
use join_host::installation::Installation;
use join_host::{Deadline, files, pending, poll, system};

use super::{reset, service};
use crate::kube_step::remove::{ELECTION_TIME, set_etcd_aside};
use crate::kube_step::run::Run;

/// A member hands its leadership on when it is stopped.
pub fn check_quorum(run: &mut Run<'_>, id: &str) -> anyhow::Result<()> {
    let leader = run.leader()?;
    let Some(etcd) = leader.etcd()? else { return Ok(()) };
    let deadline = Deadline::from(run.wait_timeout());
    let leaving = poll::until(deadline.within(ELECTION_TIME), || {
        let members = etcd.members(deadline)?;
        let leaving = members.iter().find(|member| member.id == id);
        leaving.map_or(Ok(()), |leaving| etcd::check_removal(&members, leaving, true))?;
        Ok::<_, Fault>(leaving.cloned())
    })?;
    // The Node goes with the member, and a later run must still know its name.
    let node = leaving.as_ref().and_then(|member| supervised::node_of_member(&member.name));
    match node.filter(|_| leader.profile.family == Family::Supervised) {
        Some(node) => run.edit_record(&run.admin()?, |found| record::add_removed(found, &[node.to_owned()])),
        None => Ok(()),
    }
}

pub fn stop_control_plane(run: &mut Run<'_>) -> anyhow::Result<()> {
    run.host.note(Work::Remove)?;
    service::retire(run)
}

pub fn wipe(run: &mut Run<'_>, keeps_data: bool) -> anyhow::Result<()> {
    let begun = pending::read(run.host.marks)?;
    // A recovery that is run again resets what it has stopped, so that mark is enough.
    let work = if begun.contains_key(&Work::Stopped) { Work::Stopped } else { Work::Remove };
    // `k0s reset` removes the unit, which names the data folder, before it removes the folder.
    run.host.memory.data_dir = begun.get(&work).filter(|noted| !noted.is_empty()).map(PathBuf::from);
    let node = run.installation()?;
    run.host.begin(work, &node.data_dir.to_string_lossy())?;
    service::stop(run)?;
    if let Some(data) = node.etcd_folder().filter(|_| keeps_data) {
        set_etcd_aside(run, &data)?;
        keep_operators_files(run, &node)?;
    }
    reset::reset(run)?;
    let name = node.profile.name;
    let credentials: Vec<PathBuf> = match node.profile.family {
        Family::K0s => vec![k0s::TOKEN_FILE.into()],
        _ => [
            format!("{name}/config.yaml.d/{}", node_config::DROP_IN),
            format!("{name}/{name}.yaml"),
            "node/password".into(),
        ]
        .map(|file| format!("/etc/rancher/{file}").into())
        .into(),
    };
    let proxy = node.service.name.iter().flat_map(|unit| prepare::proxy_files(unit)).map(PathBuf::from);
    run.host.remove(credentials.into_iter().chain(proxy))?;
    begun.into_keys().filter(|other| *other != work).chain([work]).try_for_each(|work| run.host.end(work))
}

/// They may be on this controller alone, and `k0s reset` would delete them.
fn keep_operators_files(run: &mut Run<'_>, node: &Installation) -> anyhow::Result<()> {
    let place = format!("{}/k0s-{}", layout::STORE, system::timestamp()?.replace([':', '-'], ""));
    let is_controller = node.profile.family == Family::K0s && run.is_control_plane();
    let folders = files::existing(["manifests", "images"].map(|name| node.path(name)))?;
    for folder in folders.iter().filter(|_| is_controller) {
        files::create_private_folder(place.as_ref())?;
        run.host.command(&["cp", "-a", &folder.to_string_lossy(), &place])?;
    }
    Ok(())
}

/// The objects in which the distribution names a node. k0s has its kinds only if their components run.
pub fn records_of(run: &Run<'_>, api: &Api, node: &str, known_as: &[String]) -> Vec<String> {
    const OF_K0S: [&str; 3] = [
        "/apis/autopilot.k0sproject.io/v1beta2/controlnodes/",
        "/apis/etcd.k0sproject.io/v1beta1/etcdmembers/",
        "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/k0s-ctrl-",
    ];
    let profile = run.cluster.distribution.profile();
    match profile.family {
        Family::Kubeadm => Vec::new(),
        Family::K0s => (OF_K0S.iter())
            .flat_map(|kind| known_as.iter().map(move |name| format!("{kind}{name}")))
            .filter(|object| {
                api.get(object).map_or_else(|fault| fault.is_throttled(), |found| found.is_some())
            })
            .collect(),
        Family::Supervised => {
            vec![format!(
                "/api/v1/namespaces/kube-system/secrets/{}",
                supervised::node_password_secret(profile, node)
            )]
        }
    }
}
