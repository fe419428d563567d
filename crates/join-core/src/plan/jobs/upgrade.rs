//! Takes a cluster to another release, and to changed overrides. No kubelet is ever newer than an API server.

use super::{backup, certificates, finish};
use crate::kubeadm::reconfiguration::Kind;
use crate::pending::Work;
use crate::plan::cluster::answered;
use crate::plan::schedule::Builder;
use crate::plan::step::{Op, Step};
use crate::plan::upgrade::Upgrade;
use crate::plan::{Action, Surveyed};
use crate::{Endpoint, Reason, drain};

const HELD: &str = "Left as it was, because the upgrade stopped at {}.";

fn step(title: impl Into<String>, op: Op) -> Step {
    Step::new(title, Reason::Requested, op)
}

fn has(host: &Surveyed, work: Work) -> bool {
    host.info.as_ref().is_some_and(|info| info.pending.contains_key(&work))
}

fn is_in(hosts: &[&Surveyed], host: &Surveyed) -> bool {
    hosts.iter().any(|other| other.name == host.name)
}

fn members<'a>(run: &Builder<'a>) -> Vec<&'a Surveyed> {
    run.hosts(|action| action == Action::Keep).into_iter().map(|(host, _)| host).collect()
}

fn is_reconfigured(host: &Surveyed, upgrade: &Upgrade<'_>) -> bool {
    host.is_control_plane() && (upgrade.changes(Kind::Cluster) || has(host, Work::Configure))
}

pub(super) fn check(run: &mut Builder<'_>, upgrade: &Upgrade<'_>) {
    let work = members(run).into_iter().map(|host| {
        let mut steps = Vec::new();
        if run.is_kubeadm() && (is_in(&upgrade.control_planes, host) || is_reconfigured(host, upgrade)) {
            let op = Op::CheckManifests { with_overrides: upgrade.changes(Kind::Cluster) };
            steps.push(step("Check that kubeadm would keep its components' flags", op));
        }
        if is_in(&upgrade.nodes, host) {
            steps.push(
                step(
                    "Check that it can be drained",
                    Op::CheckDrain { node: host.node_name(), is_dead: false },
                )
                .on(&run.leader.name),
            );
        }
        (host, steps)
    });
    run.gate("Check the hosts", work.collect(), "Nothing has changed, because the check of {} failed.");
}

pub(super) fn cluster<'a>(run: &mut Builder<'a>, upgrade: &Upgrade<'a>) {
    upgrade.warnings.iter().for_each(|warning| run.tell(warning.clone()));
    check(run, upgrade);
    fetch(run, upgrade);
    if !upgrade.control_planes.is_empty() || upgrade.changes(Kind::Cluster) {
        match run.view().map_or(Ok(()), |view| run.request.expect_snapshots(view)) {
            Ok(()) => backup::cluster(run),
            Err(why) => run.tell(format!("no backup is taken: {}", why.msg)),
        }
    }
    configure_control_planes(run, upgrade);
    upgrade_control_planes(run, upgrade);
    upgrade_nodes(run, upgrade);
    // kubeadm has renewed the certificate that the controller's copy holds.
    let saving = run.for_cluster(finish::save_kubeconfig(run).filter(|_| !upgrade.control_planes.is_empty()));
    run.stage("Finish", saving);
}

fn fetch(run: &mut Builder<'_>, upgrade: &Upgrade<'_>) {
    let version = upgrade.target.number();
    let hosts = members(run)
        .into_iter()
        .filter(|host| is_in(&upgrade.control_planes, host) || is_in(&upgrade.nodes, host));
    let work = hosts.map(|host| {
        let programs = step(format!("Get the programs of {version}"), Op::Fetch { version: version.clone() });
        let images = run.is_kubeadm().then(|| step("Pull its images", Op::PullImages).on(&run.leader.name));
        (host, [programs].into_iter().chain(images).collect())
    });
    run.gate(
        "Get the programs and the images",
        work.collect(),
        "Nothing is upgraded, because {} could not get what it needs.",
    );
}

/// One that is down cannot be made worse, and may be what the others wait for.
fn guard(host: &Surveyed) -> Option<Step> {
    host.info
        .as_ref()
        .filter(|info| !info.is_api_server_down())
        .map(|_| step("Wait until every etcd member is healthy", Op::GuardEtcd))
}

fn stay_ready() -> Step {
    step("Wait until its control plane components stay ready", Op::AwaitControlPlane { successes: 10 })
}

/// A control plane that an interrupted run has left down comes first, whatever the inventory's order.
fn one_at_a_time(run: &mut Builder<'_>, verb: &str, work: Vec<(&Surveyed, Vec<Step>)>) {
    let (up, down) = work.into_iter().partition(|(host, _)| guard(host).is_some());
    for work in [down, up] {
        let needs = run.rolling(verb, work, HELD, true);
        run.gates.extend(needs);
    }
}

/// The cluster's own configuration changes only once every control plane runs with the new one.
fn configure_control_planes(run: &mut Builder<'_>, upgrade: &Upgrade<'_>) {
    let hosts: Vec<_> = members(run).into_iter().filter(|host| is_reconfigured(host, upgrade)).collect();
    let names: Vec<_> = upgrade.drift.names.iter().filter_map(|name| name.parse().ok()).collect();
    let work = hosts.iter().map(|host| {
        let configure = step("Apply the overrides, or take them back if it does not start", Op::Configure);
        (
            *host,
            guard(host)
                .into_iter()
                .chain([configure])
                .chain(certificates::reissue(run, host, names.clone()))
                .collect(),
        )
    });
    let work = work.collect();
    one_at_a_time(run, "Configure", work);
    let trial =
        step("Try the overrides on its kubelet, or take them back", Op::ConfigureKubelet { is_trial: true });
    run.gate(
        "Try the kubelets' overrides",
        Vec::from_iter(upgrade.changes(Kind::Kubelet).then(|| (run.leader, vec![trial]))),
        HELD,
    );
    // The mark comes first, since nothing else shows which kubelets have yet to follow the ConfigMap.
    let mark = step("Note that its kubelet is to be configured", Op::Mark { work: Work::ConfigureKubelet });
    let marks = members(run)
        .into_iter()
        .filter(|_| upgrade.changes(Kind::Kubelet))
        .map(|host| (host, vec![mark.clone()]));
    run.gate("Prepare the kubelets", marks.collect(), HELD);
    let record =
        upgrade.drift.is_unrecorded.then(|| step("Record the overrides in the cluster", Op::RecordOverrides));
    run.gate("Record the overrides", run.for_cluster(record), HELD);
    let unmark = step("Note that it is configured", Op::Unmark { work: Work::Configure });
    run.gate(
        "Conclude the configuration",
        hosts.into_iter().map(|host| (host, vec![unmark.clone()])).collect(),
        HELD,
    );
}

fn upgrade_control_planes(run: &mut Builder<'_>, upgrade: &Upgrade<'_>) {
    let version = upgrade.target.number();
    let work = upgrade.control_planes.iter().map(|host| {
        let kubeadm = step(
            format!("Upgrade its components to {version}"),
            Op::UpgradeControlPlane { version: version.clone() },
        );
        (*host, guard(host).into_iter().chain([kubeadm, stay_ready()]).collect())
    });
    // kubeadm points kube-proxy at the endpoint again.
    let (view, proxy) = (run.view(), local_proxy(run));
    let note = proxy
        .clone()
        .filter(|_| !upgrade.control_planes.is_empty())
        .map(|server| step("Note kube-proxy's server", Op::NoteKubeProxy { server }));
    run.gate("Prepare kube-proxy", run.for_cluster(note), HELD);
    one_at_a_time(run, "Upgrade", work.collect());
    let current = view.and_then(|view| view.kube_proxy_server.as_ref());
    let is_undone = view.is_some_and(|view| view.kube_proxy_server_before.is_some())
        || (proxy.is_some() && !upgrade.control_planes.is_empty());
    let owes_restart =
        upgrade.changes(Kind::KubeProxy) || view.is_some_and(|view| view.kube_proxy_restart_pending);
    let restart = (current.is_some() && (is_undone || owes_restart)).then(|| {
        step(
            "Restart kube-proxy if its configuration has changed",
            Op::UpdateKubeProxy { server: proxy, batch_size: run.request.batch_size },
        )
    });
    run.gate("Update kube-proxy", run.for_cluster(restart), HELD);
}

/// What an interrupted run has noted counts while the proxies are still there.
fn local_proxy(run: &Builder<'_>) -> Option<Endpoint> {
    let (view, has_proxies) =
        (run.view()?, answered(run.request.hosts.iter()).any(|(_, info)| info.local_proxy.is_some()));
    // With no worker, no node may need one.
    let is_wanted = run.request.inventory.loadbalancer_apiserver_localhost == Some(true);
    let is_in_use = has_proxies || view.local_proxy_pod.is_some() || is_wanted;
    let noted = view.kube_proxy_server_before.clone().filter(|_| is_in_use);
    view.kube_proxy_server.clone().filter(|server| server.host.is_loopback()).or(noted)
}

/// With no API server left, nothing can be planned until those manifests are put back.
pub(super) fn revive(run: &mut Builder<'_>, hosts: &[&Surveyed]) {
    let work = hosts.iter().map(|host| (*host, vec![step("Start its control plane again", Op::Revive)]));
    run.gate("Start what an interrupted run has stopped", work.collect(), HELD);
    run.plan_again();
}

fn upgrade_nodes(run: &mut Builder<'_>, upgrade: &Upgrade<'_>) {
    let (leader, version) = (run.leader.name.as_str(), upgrade.target.number());
    let work = members(run).into_iter().map(|host| {
        let (node, is_upgraded) = (host.node_name(), is_in(&upgrade.nodes, host));
        let mut steps = Vec::new();
        if upgrade.changes(Kind::Kubelet) || has(host, Work::ConfigureKubelet) {
            // Another release's kubelet reads the configuration when it is installed.
            let op = if is_upgraded {
                Op::Unmark { work: Work::ConfigureKubelet }
            } else {
                Op::ConfigureKubelet { is_trial: false }
            };
            steps.push(step("Give its kubelet the new configuration", op));
        }
        if is_upgraded {
            steps.extend(
                host.is_control_plane()
                    .then(|| step("Wait until every etcd member is healthy", Op::GuardEtcd)),
            );
            steps.extend([
                step(
                    "Drain it",
                    Op::Drain { node: node.clone(), is_dead: false, owner: drain::UPGRADE.to_owned() },
                )
                .on(leader),
                step(
                    format!("Install the kubelet of {version}"),
                    Op::UpgradeKubelet { version: version.clone() },
                ),
                step(
                    "Wait until its Node is Ready on that release",
                    Op::AwaitUpgraded { version: version.clone() },
                ),
            ]);
            steps.extend(host.is_control_plane().then(stay_ready));
            steps.push(step("Uncordon it, unless it was cordoned before", Op::Uncordon { node }).on(leader));
        }
        (host, steps)
    });
    let work = work.collect();
    let needs = run.rolling_by(upgrade.max_unavailable, "Upgrade the kubelets of", work, HELD, true);
    run.gates.extend(needs);
}
