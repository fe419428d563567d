//! A command line of `ansible-playbook` with its inventory, and the real planner's answer to it.

use std::net::IpAddr;
use std::num::NonZeroUsize;

use join_core::endpoint::BindAddress;
use join_core::inventory::{Balancer, Inventory, InventoryHost};
use join_core::labels::Wishes;
use join_core::plan::schedule::{Intent, RunMode};
use join_core::plan::{Plan, Request, Settings, Surveyed, plan};
use join_core::{Endpoint, Host};

use crate::machine::{Id, Release};
use crate::network::api_at;
use crate::survey::{Survey, version};
use crate::world::World;

#[derive(Clone, Debug, Default)]
pub struct Hosts {
    pub listed: Vec<Id>,
    pub vip: Option<IpAddr>,
    pub local_proxy: Option<bool>,
    pub binds_second_ip: bool,
    pub release: Release,
    pub batch_size: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    pub mode: RunMode,
    pub rejoin: Vec<String>,
    pub remove_etcd_members: Vec<String>,
    pub remove: Vec<String>,
    pub destroy: bool,
    pub recover_from: Option<String>,
    pub snapshot: Option<String>,
    pub roll_back: bool,
    pub renew_days: u32,
}

impl Hosts {
    pub fn control_planes<'a>(&'a self, world: &'a World) -> impl Iterator<Item = Id> + 'a {
        self.listed.iter().copied().filter(|id| world[*id].is_control_plane())
    }

    pub fn bind(&self, world: &World, id: Id) -> Option<IpAddr> {
        self.binds_second_ip.then_some(world[id].second_ip)
    }

    /// The shared endpoint, and then the control planes.
    pub fn servers(&self, world: &World) -> Vec<Endpoint> {
        let singles = self.control_planes(world).map(|id| self.bind(world, id).unwrap_or(world[id].ip));
        self.vip.into_iter().chain(singles).map(api_at).collect()
    }

    fn variables(&self, world: &World, id: Id) -> InventoryHost {
        InventoryHost {
            name: Some(world[id].name.clone()),
            ip: Some(Host::Ip(world[id].ip)),
            kube_apiserver_bind_address: self
                .bind(world, id)
                .filter(|_| world[id].is_control_plane())
                .map(BindAddress),
            ..InventoryHost::default()
        }
    }

    /// `busy` has a step of another run at work.
    pub fn survey(&self, world: &World, busy: Option<Id>) -> Vec<Surveyed> {
        let servers = self.servers(world);
        let surveyed = |&id: &Id| {
            let mut info = world[id].answers_ssh().then(|| Survey { world, id, servers: &servers }.run());
            info.iter_mut().for_each(|info| info.is_busy = busy == Some(id) && !info.pending.is_empty());
            Surveyed {
                name: world[id].name.clone(),
                role: world[id].role,
                info,
                failure: None,
                node_name: None,
                kubernetes_version: None,
                bind_addresses: Default::default(),
                addresses: self.variables(world, id),
                labels: Ok(Wishes::default()),
            }
        };
        self.listed.iter().map(surveyed).collect()
    }
}

impl Command {
    pub fn of(mode: RunMode) -> Self {
        Self { mode, ..Self::default() }
    }

    /// As `-e name=value`. A list grows.
    pub fn set(&mut self, name: &str, value: &str) {
        let add = |list: &mut Vec<String>| {
            list.retain(|old| value.split(',').all(|new| new != old));
            list.extend(value.split(',').map(str::to_owned));
            list.sort();
        };
        match name {
            "kubejoin_rejoin" => add(&mut self.rejoin),
            "kubejoin_remove_etcd_members" => add(&mut self.remove_etcd_members),
            "kubejoin_remove" => add(&mut self.remove),
            "kubejoin_destroy" => self.destroy = value.parse().unwrap(),
            "kubejoin_recover_from" => self.recover_from = Some(value.to_owned()),
            "kubejoin_snapshot" => self.snapshot = Some(value.to_owned()),
            "kubejoin_roll_back" => self.roll_back = value.parse().unwrap(),
            "kubejoin_renew_days" => self.renew_days = value.parse().unwrap(),
            _ => panic!("a hint names {name}, which the model does not know"),
        }
    }

    pub fn plan(&self, world: &World, hosts: &Hosts, surveyed: &[Surveyed], is_second: bool) -> Plan {
        let inventory = Inventory {
            control_planes: hosts.control_planes(world).map(|id| hosts.variables(world, id)).collect(),
            loadbalancer_apiserver: hosts
                .vip
                .map(|vip| Balancer { address: Some(vip.to_string().parse().unwrap()), port: None }),
            loadbalancer_apiserver_localhost: hosts.local_proxy,
            ..Inventory::default()
        };
        let settings = Settings {
            kubejoin_remove: self.remove.clone(),
            kubejoin_destroy: self.destroy,
            kubejoin_renew_days: self.renew_days,
            kubejoin_recover_from: self.recover_from.clone(),
            kubejoin_snapshot: self.snapshot.clone(),
            kubejoin_roll_back: self.roll_back,
            kubejoin_max_unavailable: Some(hosts.batch_size.to_string()),
            ..Settings::default()
        };
        let request = Request {
            profile: world.distribution.profile(),
            hosts: surveyed,
            inventory: &inventory,
            settings: &settings,
            limit: None,
            ca_cert_hash: &[],
            kubernetes_version: Some(version(hosts.release).parse().unwrap()),
            default_version: None,
            allow_init: true,
            rejoin: &self.rejoin,
            remove_etcd_members: &self.remove_etcd_members,
            batch_size: NonZeroUsize::new(hosts.batch_size).unwrap(),
            intent: Some(Intent { mode: self.mode, is_second, ..Intent::default() }),
            now: 0,
        };
        plan(&request).unwrap()
    }
}
