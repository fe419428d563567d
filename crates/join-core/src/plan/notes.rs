//! What stops no run, but the operator should know.

use std::collections::HashMap;

use super::cluster::Cluster;
use super::schedule::RunMode;
use super::twins::Twins;
use super::verdict::{Action, Notice, Verdict};
use super::{Request, Surveyed, ownership};
use crate::distro::{Family, Role, k0s};
use crate::endpoint::BindAddress;
use crate::kubeadm::component::Component;
use crate::kubeadm::names::Name;
use crate::kubeadm::network;
use crate::membership::{NodeInfo, State};
use crate::values::{Version, listed, quoted_if_harmless};
use crate::{Note, Reason};

const NODES_SHOWN: usize = 10;

pub(super) fn about(
    verdicts: &[(&Surveyed, Verdict)],
    twins: &[Twins<'_>],
    request: &Request<'_>,
    cluster: &Cluster<'_>,
) -> Vec<Notice> {
    let mut notes = about_members(verdicts, request);
    let is_refusal = |twins: &Twins<'_>| {
        twins.misleads_joins && verdicts.iter().any(|(_, verdict)| verdict.note.msg == twins.note.msg)
    };
    notes.extend(
        twins.iter().filter(|twins| !is_refusal(twins)).map(|twins| twins.note.clone().on(&twins.names)),
    );
    let strangers = cluster.etcd.strangers(request).map(|name| {
        Reason::LeftAlone
            .because(format!(
                "`remove_etcd_members` names {name}, which is neither a member of etcd nor a control plane"
            ))
            .with_hint("Check the name, or take it out if that member is gone already.")
    });
    let pod_network = cluster
        .leaders_view()
        .and_then(|view| view.pod_network_conflict.as_deref())
        .map(network::conflict_note);
    let general = strangers
        .chain(cluster.etcd.spared())
        .chain(stray_nodes(request, cluster))
        .chain(pod_network)
        .chain(dead_external_address(request, cluster))
        .chain(unapplied_overrides(request, cluster))
        .chain(unused_settings(request, cluster));
    notes.extend(general.map(|note| note.on(&[])));
    notes
}

pub(super) fn local_proxy(verdicts: &[(&Surveyed, Verdict)], cluster: &Cluster<'_>) -> Option<String> {
    let adds_a_worker =
        verdicts.iter().any(|(host, verdict)| host.role == Role::Worker && verdict.action == Action::Join);
    let server = cluster.leaders_view()?.kube_proxy_server.as_ref();
    server.filter(|server| adds_a_worker && server.host.is_loopback()).map(|server| {
        format!(
            "kube-proxy reaches the API through a local proxy at {server}, and no node runs one as a static pod. \
             Services fail on a new worker until it has one. Set loadbalancer_apiserver_localhost to have it installed."
        )
    })
}

/// What several members share is said once.
fn about_members(verdicts: &[(&Surveyed, Verdict)], request: &Request<'_>) -> Vec<Notice> {
    let mut notes: Vec<Notice> = Vec::new();
    let mut places = HashMap::new();
    for (host, verdict) in verdicts {
        let is_kept = matches!(verdict.action, Action::Keep | Action::Skip);
        let Some(info) = host.info.as_ref().filter(|info| is_kept && info.state == State::Member) else {
            continue;
        };
        let looks = [
            other_role,
            dead_api_server,
            not_ready,
            other_version,
            other_bind_addresses,
            other_proxy,
            unused_consent,
            unused_labels,
        ];
        for note in
            looks.into_iter().filter_map(|look| look(host, info, request)).chain(info.service_flaws.clone())
        {
            let place = *places.entry(note.msg.clone()).or_insert_with(|| {
                notes.push(note.on(&[]));
                notes.len() - 1
            });
            notes[place].hosts.push(host.name.clone());
        }
    }
    notes
}

fn other_role(host: &Surveyed, info: &NodeInfo, _: &Request<'_>) -> Option<Note> {
    let (name, listed, actual) = (&host.name, host.role, info.role?);
    (actual != listed).then(|| {
        Reason::SettingDiffers
            .because(format!("{name} is listed as a {listed} but joined as a {actual}"))
            .with_hint("It keeps that role. Move it to the other group.")
    })
}

fn dead_api_server(host: &Surveyed, info: &NodeInfo, _: &Request<'_>) -> Option<Note> {
    let own = info.control_plane.api_server.as_ref().filter(|own| own.usable == Some(false))?;
    let msg = format!("the API server of {} is not ready ({})", host.name, own.msg.as_deref()?);
    Some(Reason::NotReady.because(msg).with_hint("Its log says why."))
}

fn not_ready(_: &Surveyed, info: &NodeInfo, _: &Request<'_>) -> Option<Note> {
    (info.ready == Some(false) && info.node_name.is_some()).then(|| {
        Reason::NodeNotReady
            .because("its Node is not Ready")
            .with_hint("`kubectl describe node` says why. Without a network plugin, no Node is Ready.")
    })
}

fn other_version(host: &Surveyed, info: &NodeInfo, request: &Request<'_>) -> Option<Note> {
    let actual: Version = info.kubelet_version.as_ref()?.parse().ok()?;
    let differs =
        |wished: &Version| wished.minor != actual.minor || wished.patch.is_some_and(|_| *wished != actual);
    let wished = request
        .wished_version(host)
        .filter(|wished| request.mode() != RunMode::Upgrade && differs(wished))?;
    Some(
        Reason::VersionSkew
            .because(format!("kube_version is {}, and its kubelet runs {}", wished.number(), actual.number()))
            .with_hint(
                "Only upgrade.yml upgrades a member. With kube_version unset, new hosts follow the cluster.",
            ),
    )
}

fn other_bind_addresses(host: &Surveyed, info: &NodeInfo, request: &Request<'_>) -> Option<Note> {
    let api_server = request.variables_of(host).kube_apiserver_bind_address;
    let api_server = api_server.map(|address| (Component::ApiServer.bind_variable(), address));
    let differences =
        api_server.into_iter().chain(host.bind_addresses.clone()).filter_map(|(variable, wished)| {
            let actual = BindAddress(*info.bind_addresses.get(&variable)?);
            let place = actual.specific().map_or("every address".to_owned(), |ip| ip.to_string());
            (actual.specific() != wished.specific())
                .then(|| format!("{variable} is {}, and it listens on {place}", wished.0))
        });
    let differences: Vec<_> = differences.collect();
    (!differences.is_empty()).then(|| {
        Reason::SettingDiffers.because(differences.join("; ")).with_hint(
            "cluster.yml and repair.yml move it, in a run over all hosts. If that is not meant, correct the variable.",
        )
    })
}

fn other_proxy(_: &Surveyed, info: &NodeInfo, request: &Request<'_>) -> Option<Note> {
    let (proxy, settings) = (&info.local_proxy.as_ref()?.proxy, request.settings);
    let differs = settings.loadbalancer_apiserver_type.is_some_and(|kind| kind != proxy.kind)
        || settings.loadbalancer_apiserver_port.is_some_and(|port| port.get() != proxy.port);
    differs.then(|| {
        let msg = format!("its local proxy is {} on port {}, unlike the inventory's", proxy.kind.name(), proxy.port);
        Reason::SettingDiffers.because(msg).with_hint(
            "To change it, run cluster.yml with loadbalancer_apiserver_localhost set to false, and then to true.",
        )
    })
}

/// The cluster's own configuration wins.
fn unused_settings(request: &Request<'_>, cluster: &Cluster<'_>) -> Vec<Note> {
    let actual = cluster
        .leaders_view()
        .map(|view| view.inheritance.as_ref().map_or(&view.networks, |it| &it.settings));
    let differences = request.settings.founding.iter().filter_map(|(variable, wished)| {
        let (wished, actual) = (wished.as_str()?, actual?.get(variable)?);
        let is_met =
            wished.split(',').all(|part| actual.split(',').any(|it| it.eq_ignore_ascii_case(part.trim())));
        (!is_met && !wished.trim().is_empty()).then(|| {
            Reason::SettingDiffers
                .because(format!(
                    "{variable} is {}, and the cluster has {actual}",
                    quoted_if_harmless(wished.trim())
                ))
                .with_hint("Only a new cluster takes that variable, so the cluster's own value stays.")
        })
    });
    let names = request.settings.supplementary_addresses_in_ssl_keys.iter();
    let unusable = names.filter_map(|name| name.parse::<Name>().err()).map(|fault| {
        Reason::NoEffect
            .because(format!(
                "supplementary_addresses_in_ssl_keys has a name that no certificate can: {fault}"
            ))
            .with_hint("Correct it.")
    });
    differences.chain(unusable).collect()
}

fn unapplied_overrides(request: &Request<'_>, cluster: &Cluster<'_>) -> Option<Note> {
    let is_asked =
        request.mode().joins_or_repairs() && cluster.leader.is_some_and(|leader| request.includes(leader));
    let drift = cluster.leaders_view()?.drift.as_ref().filter(|drift| is_asked && !drift.kinds.is_empty())?;
    let kinds = listed(drift.kinds.iter().map(|kind| kind.name()));
    Some(
        Reason::SettingDiffers
            .because(format!("kubejoin_kubeadm_overrides differ from the cluster's {kinds}"))
            .with_hint("upgrade.yml applies them."),
    )
}

fn unused_consent(host: &Surveyed, _: &NodeInfo, request: &Request<'_>) -> Option<Note> {
    request.allows_reset(host).then(|| {
        Reason::LeftAlone
            .because("it is named in kubejoin_rejoin, and is not reset because it is a complete member")
            .with_hint(
                "Take it out of that variable. To have it join anew, run remove.yml and then scale.yml.",
            )
    })
}

fn unused_labels(host: &Surveyed, info: &NodeInfo, _: &Request<'_>) -> Option<Note> {
    (info.node_name.is_none() && host.labels.as_ref().is_ok_and(|wishes| !wishes.is_empty())).then(|| {
        Reason::NoEffect
            .because("node_labels and node_taints do not apply to a control plane that runs no kubelet")
            .with_hint("Set them for the workers' group.")
    })
}

fn dead_external_address(request: &Request<'_>, cluster: &Cluster<'_>) -> Option<Note> {
    let recorded = cluster.leaders_view()?.control_plane_endpoint.as_ref()?;
    (request.profile.family == Family::K0s && recorded.usable == Some(false))
        .then(|| k0s::dead_external_address(&recorded.url))
}

fn stray_nodes(request: &Request<'_>, cluster: &Cluster<'_>) -> Option<Note> {
    let mut strays = ownership::stray_nodes(cluster.leaders_view()?.nodes.as_ref()?, request);
    strays.retain(|stray| !cluster.is_leaving_node(stray));
    let more = strays.len().checked_sub(NODES_SHOWN).filter(|more| *more > 0);
    let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
    (!strays.is_empty()).then(|| {
        Reason::NotInInventory
            .because(format!(
                "the cluster has Nodes that the inventory lacks: {}{more}",
                listed(strays.iter().take(NODES_SHOWN))
            ))
            .with_hint("They are left alone. Add them to the inventory, or take them out with remove.yml.")
    })
}
