//! What `kube_node_info` would return on a machine.

use join_core::distro::{Distribution, Role};
use join_core::etcd::{Database, Health, Member};
use join_core::kubeadm::component::Component;
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::names::ServingCertificate;
use join_core::membership::{
    ControlPlaneInfo, EtcdLayout, HostEtcd, ListedNode, NamedServer, NodeInfo, State,
};
use join_core::pki::expiry::{Expiry, KUBELET};
use join_core::selection::CandidateReport;
use join_core::{Endpoint, drain, labels};
use serde_json::{Value, json};

use crate::machine::{CERTIFICATES, Id, Manifest, Release};
use crate::world::World;

pub fn version(release: Release) -> String {
    format!("1.{release}.3")
}

pub struct Survey<'a> {
    pub world: &'a World,
    pub id: Id,
    /// The inventory's shared endpoint and its control planes.
    pub servers: &'a [Endpoint],
}

impl Survey<'_> {
    pub fn run(&self) -> NodeInfo {
        let (world, disk) = (self.world, &self.world[self.id].disk);
        let info = NodeInfo {
            distribution: Some(world.distribution),
            pending: disk.pending.clone(),
            ..NodeInfo::default()
        };
        if !disk.shows_a_cluster() {
            // An API server with no etcd does not get as far as an answer.
            let answers = |id: Id| world[id].running.etcd.is_some();
            let seen =
                self.servers.iter().find(|server| world.listener(self.id, server).is_some_and(answers));
            return NodeInfo { state: State::Absent, cluster_seen_at: seen.cloned(), ..info };
        }
        let info = self.with_facts(info);
        if disk.kubelet.is_none() && (world.is_kubeadm() || disk.admin.is_none()) {
            return NodeInfo { state: State::Partial, ..info };
        }
        self.with_answers(self.with_addresses(info))
    }

    fn with_facts(&self, info: NodeInfo) -> NodeInfo {
        let (world, machine) = (self.world, &self.world[self.id]);
        let disk = &machine.disk;
        let expiry = |name: &str, days_left| Expiry {
            name: name.to_owned(),
            expires: String::new(),
            days_left,
            can_renew: disk.has_ca_key,
        };
        let own = CERTIFICATES.into_iter().zip(disk.days_left).filter(|_| disk.admin.is_some());
        let certificates = own.chain(disk.kubelet.as_ref().map(|conf| (KUBELET, conf.days_left)));
        let host_etcd = match disk.has_etcd_manifest() {
            true => Some(HostEtcd::StaticPod),
            false => disk.data.as_ref().map(|_| HostEtcd::Leftover),
        };
        let bind = machine
            .own_api_server()
            .filter(|_| world.is_kubeadm())
            .map(|_| disk.bind.unwrap_or([0; 4].into()));
        let database = disk.data.as_ref().map(|data| Database {
            revision: data.store.revision,
            members: world
                .listed_members(self.id)
                .into_iter()
                .map(|it| Member { healthy: false, ..it })
                .collect(),
            alarms: Vec::new(),
        });
        NodeInfo {
            ca_cert_hash: disk.ca.iter().map(|ca| format!("sha256:{ca:064x}").parse().unwrap()).collect(),
            role: Some(if disk.has_ca_key { Role::ControlPlane } else { Role::Worker }),
            service: (!world.is_kubeadm()).then(|| world.distribution.profile().name.to_owned()),
            node_name: disk.kubelet.as_ref().map(|_| machine.name.clone()),
            admin_kubeconfig: disk.has_ca_key.then(|| "admin.conf".to_owned()),
            host_etcd: host_etcd.filter(|_| world.is_kubeadm()),
            etcd_database: database,
            certificates: certificates.map(|(name, days_left)| expiry(name, days_left)).collect(),
            bind_addresses: bind.map(|ip| (Component::ApiServer.bind_variable(), ip)).into_iter().collect(),
            unfinished: disk.unfinished,
            restart_pending: disk.restart_pending,
            ..info
        }
    }

    fn with_addresses(&self, info: NodeInfo) -> NodeInfo {
        let (world, disk) = (self.world, &self.world[self.id].disk);
        let files = [
            ("kubelet.conf", disk.kubelet.as_ref().map(|conf| &conf.server)),
            ("admin.conf", disk.admin.as_ref()),
        ];
        let named = files.into_iter().filter(|_| world.is_kubeadm() || !disk.has_ca_key).filter_map(
            |(path, server)| {
                Some(NamedServer {
                    path: path.to_owned(),
                    server: server?.clone(),
                    resolves_to: Vec::new(),
                    local: world.is_local(self.id, server?),
                    works: Some(world.works(self.id, server?)),
                })
            },
        );
        let has_manifest = world.is_kubeadm() && disk.api_server == Manifest::InPlace;
        let has_others =
            world.is_kubeadm() && matches!(disk.api_server, Manifest::InPlace | Manifest::MovedAway);
        let [_, api_server, others] = disk.component_releases;
        let releases = has_manifest.then_some(api_server).into_iter().chain(has_others.then_some(others));
        let names = || disk.names.iter().map(ToString::to_string).collect();
        NodeInfo {
            named_servers: named.collect(),
            local_proxy: disk.proxy.clone(),
            serving_certificate: has_manifest
                .then(|| ServingCertificate { names: names(), can_reissue: true }),
            component_versions: releases.map(version).collect(),
            ..info
        }
    }

    fn with_answers(&self, info: NodeInfo) -> NodeInfo {
        let (world, id) = (self.world, self.id);
        let control_plane =
            world[id].own_api_server().map(|own| self.control_plane(&own)).unwrap_or_default();
        let info = NodeInfo { control_plane, state: State::Unknown, ..info };
        let Some(conf) = &world[id].disk.kubelet else {
            let state =
                if world.as_admin(id, self.servers).is_some() { State::Member } else { State::Unknown };
            return NodeInfo { state, ready: (state == State::Member).then(|| world.serves(id)), ..info };
        };
        let Some(server) = world.as_kubelet(id, self.servers) else {
            let is_heard = world.first_working(id, self.servers.iter().chain([&conf.server])).is_some();
            return NodeInfo { credential_rejected: conf.days_left < 0 && is_heard, ..info };
        };
        let Some(node) = world.store(server).nodes.get(&id) else {
            return NodeInfo { state: State::Orphaned, ..info };
        };
        let mut object = json!({"metadata": {"name": world[id].name}, "spec": {}});
        node.cordoned_by.iter().for_each(|owner| drain::cordon(&mut object, owner));
        NodeInfo {
            state: State::Member,
            ready: Some(world.is_ready(id, server)),
            kubelet_version: Some(version(node.release)),
            node: Some(labels::excerpt(&object)),
            ..info
        }
    }

    fn report(&self, server: &Endpoint) -> CandidateReport {
        let reason = self.world.probe(self.id, server).err();
        CandidateReport { usable: Some(reason.is_none()), reason, ..CandidateReport::untried(server.clone()) }
    }

    fn control_plane(&self, own: &Endpoint) -> ControlPlaneInfo {
        let (world, id) = (self.world, self.id);
        let view = ControlPlaneInfo {
            api_server: Some(self.report(own)),
            candidates: self.servers.iter().map(|server| self.report(server)).collect(),
            ..self.etcd()
        };
        if !world.works(id, own) {
            return view;
        }
        let store = world.store(id);
        let release =
            if world.is_kubeadm() { world[id].disk.component_releases[1] } else { world[id].running.release };
        let recorded = store.configured.as_ref().filter(|_| world.distribution != Distribution::K3s);
        let cert_sans = store.cert_sans.iter().map(ToString::to_string).collect();
        let is_configured = world.is_kubeadm() && recorded.is_some();
        let view = ControlPlaneInfo {
            kubernetes_version: Some(version(release)),
            control_plane_endpoint: recorded.map(|endpoint| self.report(endpoint)),
            lacks_endpoint: is_configured.then_some(false),
            inheritance: is_configured.then(|| Inheritance { cert_sans, ..Inheritance::default() }),
            kube_proxy_server: store.kube_proxy.as_ref().map(|it| it.configured.clone()),
            kube_proxy_restart_pending: store.kube_proxy.as_ref().is_some_and(|it| it.restart_pending),
            ..view
        };
        if world[id].disk.admin_has_expired() { view } else { self.with_admins_answers(view) }
    }

    fn with_admins_answers(&self, view: ControlPlaneInfo) -> ControlPlaneInfo {
        let (world, store) = (self.world, self.world.store(self.id));
        let nodes = store.nodes.iter().map(|(id, node)| ListedNode {
            name: world[*id].name.clone(),
            control_plane: node.is_control_plane,
            addresses: vec![world[*id].ip],
            ready: world.is_ready(*id, self.id),
            kubelet_version: Some(version(node.release)),
        });
        let is_agreed =
            world.is_kubeadm() && store.configured == store.published && !view.kube_proxy_restart_pending;
        let tokens = store.tokens.iter();
        ControlPlaneInfo {
            nodes: Some(nodes.collect()),
            agreed_endpoint: store.configured.clone().filter(|_| is_agreed),
            local_proxy_pod: store
                .nodes
                .keys()
                .find_map(|id| Some(world[*id].disk.proxy.as_ref()?.proxy.clone())),
            join_tokens: tokens.map(|(token, host)| (token.to_string(), world[*host].name.clone())).collect(),
            kube_proxy_server_before: store.kube_proxy_before.clone(),
            removed: store.removed.clone(),
            ..view
        }
    }

    fn etcd(&self) -> ControlPlaneInfo {
        let (world, disk) = (self.world, &self.world[self.id].disk);
        if disk.etcd != Manifest::InPlace {
            return ControlPlaneInfo { etcd: Some(EtcdLayout::External), ..ControlPlaneInfo::default() };
        }
        let members = world.members(self.id);
        let health = members.as_ref().zip(disk.data.as_ref()).map(|(members, data)| {
            let health = match world.is_kubeadm() {
                true => Health::of(members, &Value::Null, &[], None),
                false => Health::by_peers(members, None),
            };
            Health { member: format!("{:x}", data.member), ..health }
        });
        ControlPlaneInfo {
            etcd: Some(EtcdLayout::Stacked),
            etcd_members: members,
            etcd_health: health,
            ..ControlPlaneInfo::default()
        }
    }
}
