//! What an upgrade has to do on each host, and whether it may begin.

use std::num::NonZeroUsize;

use super::cluster::{Cluster, answered};
use super::doctor::KUBELET_SKEW;
use super::{Request, Surveyed, diagnosis, ownership, renewal};
use crate::distro::{Distribution, Family, Role};
use crate::drain;
use crate::kubeadm::reconfiguration::{Drift, Kind};
use crate::membership::{ControlPlaneInfo, NodeInfo, State};
use crate::pending::Work;
use crate::values::{Version, first_few, listed, quoted_if_harmless};
use crate::{Note, Reason};

/// Kubernetes 1.34 brings etcd 3.6, whose guide asks for this patch release of 3.5 first.
const ETCD_3_6: (u32, u32) = (34, 32);

pub(super) struct Upgrade<'a> {
    pub target: Version,
    /// Those whose components are to be upgraded.
    pub control_planes: Vec<&'a Surveyed>,
    /// Those whose kubelet is.
    pub nodes: Vec<&'a Surveyed>,
    pub max_unavailable: NonZeroUsize,
    /// How the overrides have changed, if this run can apply that.
    pub drift: Drift,
    pub warnings: Vec<String>,
}

impl<'a> Upgrade<'a> {
    pub fn assess(request: &'a Request<'a>, cluster: &Cluster<'a>) -> Result<Self, Note> {
        let view = cluster.expect_leader()?;
        let in_run =
            || answered(request.hosts.iter()).filter(|(host, _)| request.includes(host) && !host.is_blank());
        let target = target(request, cluster)?;
        expect_ours(view, target)?;
        // There the kubelet is upgraded by the restart that upgrades the API server.
        let is_one_service = |info: &NodeInfo| {
            request.profile.family != Family::Kubeadm && info.role == Some(Role::ControlPlane)
        };
        let is_behind = |info: &NodeInfo| {
            control_plane_versions(info).any(|version| version != target)
                || info.pending.contains_key(&Work::Upgrade)
        };
        let is_old = |info: &NodeInfo| {
            !is_one_service(info) && (kubelet_version(info) != Some(target) || is_interrupted(info))
        };
        let mut upgrade = Self {
            target,
            control_planes: in_run().filter(|(_, info)| is_behind(info)).map(|(host, _)| host).collect(),
            nodes: in_run().filter(|(_, info)| is_old(info)).map(|(host, _)| host).collect(),
            max_unavailable: max_unavailable(request)?,
            drift: Drift::default(),
            warnings: Vec::new(),
        };
        upgrade.check_skew(request, view)?;
        upgrade.find_drift(request, view)?;
        check_etcd(request, cluster, view)?;
        upgrade.check_nodes(request, cluster, view)?;
        upgrade.warn_of_etcd(view);
        Ok(upgrade)
    }

    fn check_skew(&self, request: &Request<'_>, view: &ControlPlaneInfo) -> Result<(), Note> {
        let target = self.target;
        let skew = |msg: String, hint: String| Err(Reason::VersionSkew.because(msg).with_hint(hint));
        let components: Vec<_> =
            answered(request.hosts.iter()).flat_map(|(_, info)| control_plane_versions(info)).collect();
        let nodes = || {
            view.nodes
                .iter()
                .flatten()
                .filter_map(|node| Some((node, node.kubelet_version.as_ref()?.parse::<Version>().ok()?)))
        };
        let newest =
            components.iter().copied().chain(nodes().map(|(_, version)| version)).max().unwrap_or(target);
        if newest > target {
            let msg = format!(
                "kube_version is {}, and the cluster already runs {}. Kubernetes cannot be downgraded",
                target.number(),
                newest.number()
            );
            return skew(
                msg,
                format!(
                    "Set kube_version to {} or later. To go back, restore an older backup on blank hosts with recover.yml.",
                    newest.number()
                ),
            );
        }
        let oldest = components.iter().copied().min().unwrap_or(target);
        if target.minor > oldest.minor + 1 {
            let path = (oldest.minor + 1..target.minor)
                .map(|minor| format!("1.{minor}"))
                .chain([target.number()])
                .collect::<Vec<_>>();
            let msg = format!(
                "the cluster runs {}, and {} skips no minor release on the way to {}",
                oldest.number(),
                request.profile.name,
                target.number()
            );
            return skew(
                msg,
                format!(
                    "Run upgrade.yml once for each of these, with its latest patch release: {}.",
                    listed(path)
                ),
            );
        }
        if let Some((node, version)) =
            nodes().find(|(_, version)| version.minor + KUBELET_SKEW < target.minor)
        {
            let msg = format!(
                "the kubelet of {} runs {}, too old for API servers of {}",
                node.name,
                version.number(),
                target.number()
            );
            return skew(msg, format!("Run upgrade.yml with kube_version={} first.", oldest.number()));
        }
        let is_left_behind = |host: &Surveyed| {
            !request.includes(host)
                && host.info.as_ref().is_some_and(|info| control_plane_versions(info).any(|it| it != target))
        };
        let left = request.names(is_left_behind);
        if !left.is_empty() {
            return skew(
                format!(
                    "--limit leaves out {}, and every control plane must be upgraded before any kubelet",
                    listed(left)
                ),
                "Have them in the run.".to_owned(),
            );
        }
        Ok(())
    }

    fn find_drift(&mut self, request: &Request<'_>, view: &ControlPlaneInfo) -> Result<(), Note> {
        let drifts = || {
            answered(request.control_planes())
                .filter(|(host, _)| request.includes(host))
                .filter_map(|(_, info)| info.control_plane.drift.as_ref())
        };
        let Some(drift) = view.drift.as_ref().filter(|_| drifts().any(|drift| drift.is_unrecorded)) else {
            return Ok(());
        };
        let obstacle = match () {
            () if !request.covers_all() => Some("that takes a run with no --limit"),
            () if drifts().any(|other| other.digest != drift.digest) => {
                Some("the control planes have different ones")
            }
            () => None,
        };
        if let Some(why) = obstacle {
            if let Some((host, _)) = answered(request.control_planes())
                .find(|(_, info)| info.pending.contains_key(&Work::Configure))
            {
                let msg = format!(
                    "applying kubejoin_kubeadm_overrides was interrupted on {}, and cannot go on: {why}",
                    host.name
                );
                return Err(Reason::Unfinished
                    .because(msg)
                    .with_hint("Run with no --limit, and with the same overrides for every control plane."));
            }
            self.warnings.extend(
                drifts()
                    .any(|drift| !drift.kinds.is_empty())
                    .then(|| format!("kubejoin_kubeadm_overrides are not applied: {why}")),
            );
            return Ok(());
        }
        if !drift.fixed.is_empty() {
            return Err(Reason::SettingDiffers
                .because(format!(
                    "kubejoin_kubeadm_overrides would change {}, which a running cluster cannot follow",
                    listed(&drift.fixed)
                ))
                .with_hint("Give it the value that the ConfigMap kubeadm-config has."));
        }
        self.drift = drift.clone();
        Ok(())
    }

    /// A host on which a run was interrupted may be unwell for that very reason.
    fn check_nodes(
        &mut self,
        request: &Request<'_>,
        cluster: &Cluster<'_>,
        view: &ControlPlaneInfo,
    ) -> Result<(), Note> {
        let not_ready = |msg: String| {
            Reason::NodeNotReady.because(msg).with_hint("Bring it back, or take it out with remove.yml.")
        };
        let mut excused = Vec::new();
        for host in request
            .hosts
            .iter()
            .filter(|host| (request.includes(host) || host.is_control_plane()) && !host.is_blank())
        {
            let name = &host.name;
            let info = host.info.as_ref().ok_or_else(|| not_ready(format!("{name} could not be asked")))?;
            let cause = diagnosis::interrupted(host, info, request)
                .or_else(|| renewal::expired_control_plane(host, request));
            cause.map_or(Ok(()), Err)?;
            if info.state != State::Member
                || info.unfinished.is_some()
                || cluster.is_foreign(info)
                || cluster.is_split_off(host)
            {
                return Err(not_ready(format!("{name} is no complete member ({})", info.msg)));
            }
            if is_interrupted(info)
                || is_changing_control_plane(info)
                || info.pending.contains_key(&Work::ConfigureKubelet)
            {
                excused.push(host.node_name());
            } else if host.is_control_plane() && info.ready_api_server().is_none() {
                return Err(not_ready(format!("the API server of {name} is not ready")));
            }
        }
        let nodes =
            view.nodes.as_deref().ok_or_else(|| Reason::ApiError.because("the Nodes could not be listed"))?;
        let unready: Vec<_> = nodes
            .iter()
            .filter(|node| !node.ready && !excused.contains(&node.name))
            .map(|node| node.name.clone())
            .collect();
        if !unready.is_empty() {
            return Err(not_ready(format!("these Nodes are not Ready: {}", first_few(&unready))));
        }
        let strays = ownership::stray_nodes(nodes, request);
        match nodes.iter().find(|node| node.control_plane && strays.contains(&node.name.as_str())) {
            Some(node) => Err(Reason::NotInInventory
                .because(format!("the inventory lacks the control plane {}", node.name))
                .with_hint("Add it.")),
            None => Ok(()),
        }
    }

    fn warn_of_etcd(&mut self, view: &ControlPlaneInfo) {
        let version = view.etcd_health.as_ref().map(|health| health.version.as_str()).unwrap_or_default();
        let patch = version.strip_prefix("3.5.").and_then(|patch| patch.parse::<u32>().ok());
        let follows_kubeadm = view.inheritance.as_ref().is_some_and(|it| !it.external_etcd && !it.pins_etcd);
        if self.target.minor == ETCD_3_6.0
            && !self.control_planes.is_empty()
            && follows_kubeadm
            && patch.is_some_and(|patch| patch < ETCD_3_6.1)
        {
            self.warnings.push(format!(
                "kubeadm takes etcd from {version} to 3.6, and etcd's guide advises 3.5.{} before that",
                ETCD_3_6.1
            ));
        }
    }

    pub fn changes(&self, kind: Kind) -> bool {
        self.drift.kinds.contains(&kind)
    }
}

/// The control planes that an interrupted run may have left with no API server.
pub(super) fn to_revive<'a>(request: &'a Request<'a>) -> Vec<&'a Surveyed> {
    let hosts = answered(request.control_planes())
        .filter(|(host, info)| request.includes(host) && is_changing_control_plane(info));
    hosts.map(|(host, _)| host).collect()
}

fn control_plane_versions(info: &NodeInfo) -> impl Iterator<Item = Version> {
    let has_manifests = info.distribution.is_none_or(|it| it == Distribution::Kubeadm);
    let running = info.api_server_version().filter(|_| !has_manifests);
    info.component_versions.iter().filter_map(|version| version.parse().ok()).chain(running)
}

fn kubelet_version(info: &NodeInfo) -> Option<Version> {
    info.kubelet_version.as_ref()?.parse().ok()
}

/// Between a drain and its uncordon.
fn is_interrupted(info: &NodeInfo) -> bool {
    info.pending.contains_key(&Work::UpgradeKubelet)
        || info.node.as_ref().is_some_and(|node| drain::is_cordoned_by(node, drain::UPGRADE))
}

fn is_changing_control_plane(info: &NodeInfo) -> bool {
    [Work::Upgrade, Work::Configure].iter().any(|work| info.pending.contains_key(work))
}

/// With no `kube_version`, what is behind catches up with the newest control plane.
fn target(request: &Request<'_>, cluster: &Cluster<'_>) -> Result<Version, Note> {
    let in_run = request.hosts.iter().filter(|host| request.includes(host));
    let wishes: Vec<_> = in_run.filter_map(|host| Some((host, request.wished_version(host)?))).collect();
    let invalid = |msg: String| {
        Reason::InvalidArgument.because(msg).with_hint("Give all hosts one kube_version, such as 1.34.3.")
    };
    let Some((first, target)) = wishes.first() else {
        let newest =
            answered(request.control_planes()).flat_map(|(_, info)| control_plane_versions(info)).max();
        return newest
            .or(cluster.version(request))
            .ok_or_else(|| invalid("the cluster's release is not known".to_owned()));
    };
    match wishes.iter().find(|(_, other)| other != target) {
        Some((other, _)) => Err(invalid(format!("{} and {} differ in kube_version", first.name, other.name))),
        None if target.patch.is_none() => {
            Err(invalid(format!("kube_version is {}, which names no patch release", target.number())))
        }
        None => Ok(*target),
    }
}

fn expect_ours(view: &ControlPlaneInfo, target: Version) -> Result<(), Note> {
    if view.inheritance.as_ref().is_some_and(|inherited| inherited.is_kubesprays()) {
        return Err(Reason::ManagedElsewhere
            .because("Kubespray made this cluster, and its kubelets and add-ons follow its own files")
            .with_hint(format!("In Kubespray's folder, run ansible-playbook -i INVENTORY --become upgrade-cluster.yml -e kube_version={}", target.number())));
    }
    Ok(())
}

fn check_etcd(request: &Request<'_>, cluster: &Cluster<'_>, view: &ControlPlaneInfo) -> Result<(), Note> {
    cluster.etcd.expect_readable()?;
    let interrupted = answered(request.control_planes())
        .filter(|(_, info)| is_changing_control_plane(info) && info.is_api_server_down());
    let excused: Vec<_> = interrupted.filter_map(|(host, _)| cluster.etcd.member_of(host)).take(1).collect();
    let of_members = cluster.etcd.troubles_beside(&excused).into_iter().next().map(|trouble| trouble.msg);
    let health = view.etcd_health.as_ref();
    let external = health
        .and_then(|health| health.unhealthy.first())
        .filter(|_| view.etcd_members.is_none())
        .map(|name| format!("etcd member {name} does not answer"));
    let alarm = health
        .and_then(|health| health.alarms.first())
        .map(|alarm| format!("etcd has raised the alarm {alarm}"));
    of_members.or(external).or(alarm).map_or(Ok(()), |msg| {
        Err(Reason::EtcdUnhealthy.because(msg).with_hint("Run check.yml, which says what to do."))
    })
}

/// A share is rounded down, but never to none.
fn max_unavailable(request: &Request<'_>) -> Result<NonZeroUsize, Note> {
    let given = request.settings.kubejoin_max_unavailable.as_deref().unwrap_or("1");
    let workers = request.hosts.iter().filter(|host| !host.is_control_plane()).count();
    let number = match given.strip_suffix('%') {
        Some(share) => share
            .trim()
            .parse()
            .ok()
            .filter(|share| (1..=100).contains(share))
            .map(|share: usize| (workers * share / 100).max(1)),
        None => given.parse().ok(),
    };
    number.and_then(NonZeroUsize::new).ok_or_else(|| {
        Reason::InvalidArgument
            .because(format!("kubejoin_max_unavailable is {}", quoted_if_harmless(given)))
            .with_hint("Give a number above 0, or a share of the workers such as 20%.")
    })
}
