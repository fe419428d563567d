//! Where the inventory wants a kubeadm cluster's API to be reached, and how that differs from today.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::cluster::{Cluster, Status, answered};
use super::schedule::RunMode;
use super::{Request, Surveyed, ownership};
use crate::distro::Family;
use crate::endpoint::{BindAddress, distinct};
use crate::kubeadm::component::Component;
use crate::kubeadm::local_proxy::{Kind, Proxy};
use crate::kubeadm::names::Name;
use crate::membership::{NodeInfo, State};
use crate::{Endpoint, Host};

/// The variables of the whole cluster that a plan reads, besides the inventory's addresses.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    /// Further names for the API servers' certificates.
    pub supplementary_addresses_in_ssl_keys: Vec<String>,
    /// The local proxy's kind. By default the members', or else `haproxy`.
    pub loadbalancer_apiserver_type: Option<Kind>,
    /// Its port. By default the members', or else the API port.
    pub loadbalancer_apiserver_port: Option<NonZeroU16>,
    /// What the inventory sets of that which only a new cluster takes, such as `dns_domain`. A playbook fills it.
    pub founding: BTreeMap<String, Value>,
    /// The hosts or Nodes to remove.
    pub kubejoin_remove: Vec<String>,
    /// Whether the last control plane may be among them.
    pub kubejoin_destroy: bool,
    /// Certificates with fewer days left are renewed.
    pub kubejoin_renew_days: u32,
    /// The control plane that a recovery starts from.
    pub kubejoin_recover_from: Option<String>,
    /// The file that it restores.
    pub kubejoin_snapshot: Option<String>,
    /// Whether it may do so although etcd has a quorum.
    pub kubejoin_roll_back: bool,
    /// How many workers an upgrade drains at a time: a number, or a share such as `20%`.
    pub kubejoin_max_unavailable: Option<String>,
    /// The run's inventories, for the commands that hints show.
    pub inventory_sources: Vec<String>,
}

#[derive(Default)]
pub(super) struct Addresses {
    /// Whether this run may change what all hosts share. One that adds hosts, or leaves some out, may not.
    pub may_change: bool,
    /// A host that may be a member and could not be asked or checked, or a Node that the inventory lacks.
    pub absentee: Option<String>,
    /// Whether the cluster has a control plane that the inventory lacks.
    pub has_stray_control_plane: bool,
    /// Whether a control plane can be spared while it restarts.
    pub may_move: bool,
    /// Whether kube-proxy has yet to depend on the proxies.
    pub is_turning_on: bool,
    /// The proxy that the nodes run, or are to run.
    pub proxy: Option<Proxy>,
    /// Whether the proxies are to go.
    pub retires_proxies: bool,
    pub moves: Vec<Move>,
    pub warnings: Vec<String>,
}

/// An API server that stops listening where it does.
pub(super) struct Move {
    pub from: Endpoint,
    pub to: Endpoint,
}

impl Addresses {
    pub fn assess(request: &Request<'_>, cluster: &Cluster<'_>) -> Self {
        let is_kubeadm = request.profile.family == Family::Kubeadm && request.intent.is_some();
        let may_change = is_kubeadm
            && matches!(request.mode(), RunMode::Cluster | RunMode::Repair | RunMode::Recover)
            && request.covers_all();
        let is_unchecked = |host: &&Surveyed| {
            !cluster.is_leaving(host) && host.info.as_ref().is_none_or(|info| info.state == State::Unknown)
        };
        let nodes = cluster.leaders_view().and_then(|view| view.nodes.as_deref()).unwrap_or_default();
        let mut strays = ownership::stray_nodes(nodes, request);
        strays.retain(|stray| !cluster.is_leaving_node(stray));
        let absentee = request.hosts.iter().find(is_unchecked).map(|host| host.name.as_str());
        let mut addresses = Self {
            may_change,
            absentee: absentee.or(strays.first().copied()).map(str::to_owned),
            has_stray_control_plane: nodes
                .iter()
                .any(|node| node.control_plane && strays.contains(&node.name.as_str())),
            may_move: may_change,
            ..Self::default()
        };
        let is_sound = addresses.absentee.is_none() && cluster.etcd.troubles().is_empty();
        if !is_sound && request.control_planes().any(|host| !addresses.rebound(host, request).is_empty()) {
            addresses.may_move = false;
            let warning = "No bind address changes until every node is in the inventory and answers, and etcd is healthy.";
            addresses.warnings.push(warning.to_owned());
        }
        if is_kubeadm {
            addresses.choose_proxy(request, cluster);
            addresses.moves =
                request.control_planes().filter_map(|host| addresses.move_of(host, request)).collect();
        }
        addresses
    }

    fn choose_proxy(&mut self, request: &Request<'_>, cluster: &Cluster<'_>) {
        let view = cluster.leaders_view();
        let kube_proxy = view.and_then(|view| view.kube_proxy_server.as_ref());
        let on_loopback = kube_proxy.filter(|server| server.host.is_loopback());
        let installed =
            answered(request.hosts.iter()).find_map(|(_, info)| Some(&info.local_proxy.as_ref()?.proxy));
        let members = installed.or(view.and_then(|view| view.local_proxy_pod.as_ref()));
        let is_in_use = on_loopback.is_some() || (kube_proxy.is_none() && members.is_some());
        let settings = request.settings;
        let kind =
            settings.loadbalancer_apiserver_type.or(members.map(|proxy| proxy.kind)).unwrap_or(Kind::Haproxy);
        let wished_port = settings.loadbalancer_apiserver_port.map(u16::from);
        // All nodes share kube-proxy's configuration, and so the port.
        let port =
            on_loopback.map(|server| server.port).or(installed.map(|proxy| proxy.port)).or(wished_port);
        let image = members.filter(|proxy| proxy.kind == kind).and_then(|proxy| proxy.image.clone());
        let proxy = Proxy { kind, image, port: port.unwrap_or(request.inventory.api_port()) };
        let is_new = matches!(cluster.status, Status::Founding(_));
        let may_switch = self.may_change && self.absentee.is_none();
        match request.inventory.loadbalancer_apiserver_localhost {
            Some(false) if may_switch => self.retires_proxies = members.is_some(),
            Some(true) if is_in_use || is_new || may_switch => {
                (self.proxy, self.is_turning_on) = (Some(proxy), !is_in_use)
            }
            Some(is_wanted)
                if view.is_some()
                    && request.mode().joins_or_repairs()
                    && (is_wanted || members.is_some()) =>
            {
                let why = self.absentee.as_ref().filter(|_| self.may_change);
                let why = why.map_or("a run of cluster.yml with no --limit".to_owned(), |node| {
                    format!("{node} to be in the inventory and answer, or its Node to be deleted")
                });
                let way = if is_wanted { "on" } else { "off" };
                self.warnings.push(format!("The local proxy is not turned {way} yet. That needs {why}."));
                self.proxy = (is_in_use && members.is_some()).then_some(proxy);
            }
            _ => self.proxy = (is_in_use && members.is_some()).then_some(proxy),
        }
    }

    /// The components of a member that are to listen elsewhere, each with its new address.
    pub fn rebound(&self, host: &Surveyed, request: &Request<'_>) -> Vec<(Component, BindAddress)> {
        let is_member = |info: &&NodeInfo| info.state == State::Member && info.unfinished.is_none();
        let Some(info) = host.info.as_ref().filter(is_member).filter(|_| self.may_move) else {
            return Vec::new();
        };
        let differs = |component: Component| {
            let wished = host.wished_bind_address(component, request)?;
            let actual = info.bind_address(component)?;
            (wished.specific() != actual.specific()).then_some((component, wished))
        };
        Component::ALL.into_iter().filter_map(differs).collect()
    }

    fn move_of(&self, host: &Surveyed, request: &Request<'_>) -> Option<Move> {
        let (_, wished) =
            self.rebound(host, request).into_iter().find(|(of, _)| *of == Component::ApiServer)?;
        let from = host.info.as_ref()?.control_plane.api_server.as_ref()?.url.clone();
        let to = Endpoint::new(Host::Ip(wished.specific()?), from.port);
        (from != to).then_some(Move { from, to })
    }

    /// Where a server will be once the control planes have moved.
    pub fn after_moves(&self, server: &Endpoint) -> Endpoint {
        self.moves.iter().find(|moved| moved.from == *server).map_or(server, |moved| &moved.to).clone()
    }

    /// The names that every API server's certificate needs.
    pub fn shared_names(&self, request: &Request<'_>) -> Vec<Name> {
        let inventory = request.inventory;
        let balancer =
            inventory.loadbalancer_apiserver.as_ref().and_then(|balancer| balancer.address.as_ref());
        let shared = inventory.shared_endpoint().ok().flatten().map(|endpoint| endpoint.host);
        let hosts = (shared.into_iter().chain(balancer.map(|address| address.host.clone())))
            .chain(self.proxy.as_ref().map(|proxy| proxy.url().host));
        let given =
            request.settings.supplementary_addresses_in_ssl_keys.iter().filter_map(|name| name.parse().ok());
        distinct(hosts.filter_map(|host| Name::of(&host)).chain(given))
    }

    /// Those, and the addresses at which others reach this control plane.
    pub fn names_for(&self, host: &Surveyed, request: &Request<'_>) -> Vec<Name> {
        let variables = request.variables_of(host);
        let access = [&variables.access_ip, &variables.access_ip6].into_iter().flatten().cloned();
        let own = request.reached_at(host).map(|server| server.host).into_iter().chain(access);
        distinct(self.shared_names(request).into_iter().chain(own.filter_map(|host| Name::of(&host))))
    }

    /// Whether this run puts that host's name in the certificates of the control planes that lack it.
    pub fn will_certify(&self, host: &Host, request: &Request<'_>) -> bool {
        let certificates =
            answered(request.control_planes()).filter_map(|(_, info)| info.serving_certificate.as_ref());
        let lacking: Vec<_> =
            certificates.filter(|it| Name::of(host).is_some_and(|name| !name.is_among(&it.names))).collect();
        self.may_change && !lacking.is_empty() && lacking.iter().all(|certificate| certificate.can_reissue)
    }
}
