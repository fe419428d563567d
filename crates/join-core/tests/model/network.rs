//! Which API server an address leads to from a host, and whether that is of any use.

use std::net::IpAddr;

use join_core::{Endpoint, Host, Reason};

use crate::machine::Id;
use crate::world::World;

/// The load balancer that a cluster may begin with, and one that it may move to.
pub const VIPS: [IpAddr; 2] = [vip(100), vip(101)];

const fn vip(last: u8) -> IpAddr {
    IpAddr::V4(std::net::Ipv4Addr::new(198, 51, 100, last))
}

pub fn api_at(ip: IpAddr) -> Endpoint {
    Endpoint::new(Host::Ip(ip), 6443)
}

impl World {
    pub fn connects(&self, from: Id, to: Id) -> bool {
        self[to].is_on && (from == to || (self[from].reaches_peers && self[to].reaches_peers))
    }

    pub fn is_local(&self, id: Id, server: &Endpoint) -> bool {
        server.host.is_loopback()
            || server.host.ip().is_some_and(|ip| ip == self[id].ip || ip == self[id].second_ip)
    }

    /// Whether its API server is ready.
    pub fn serves(&self, id: Id) -> bool {
        let machine = &self[id];
        machine.running.has_leader
            && machine.running.api_server.is_some_and(|days_left| days_left >= 0)
            && machine.disk.data.as_ref().and_then(|data| data.seat()).is_some_and(|seat| !seat.is_learner)
    }

    /// The API server that takes the connection, ready or not.
    pub fn listener(&self, from: Id, server: &Endpoint) -> Option<Id> {
        let listens = |id: &Id| self[*id].running.api_server.is_some() && self.connects(from, *id);
        if server.host.is_loopback() {
            return match &self[from].disk.proxy {
                Some(proxy) => (proxy.servers.iter().filter_map(|server| self.listener(from, server)))
                    .min_by_key(|id| !self.serves(*id))
                    .filter(|_| self[from].running.has_proxy),
                None => Some(from).filter(listens).filter(|_| self[from].disk.bind.is_none()),
            };
        }
        let ip = server.host.ip()?;
        if VIPS.contains(&ip) {
            let is_up = self.vips_are_up && self.retired_vip != Some(ip) && self[from].reaches_peers;
            return self.ids().filter(listens).find(|id| is_up && self.serves(*id));
        }
        self.ids()
            .filter(listens)
            .find(|id| self.is_local(*id, server) && self[*id].disk.bind.is_none_or(|bind| bind == ip))
    }

    pub fn probe(&self, from: Id, server: &Endpoint) -> Result<Id, Reason> {
        let id = self.listener(from, server).ok_or(Reason::Timeout)?;
        if self.is_kubeadm() && !self[id].disk.names.contains(&server.host) {
            return Err(Reason::WrongName);
        }
        self.serves(id).then_some(id).ok_or(Reason::NotReady)
    }

    pub fn works(&self, from: Id, server: &Endpoint) -> bool {
        self.probe(from, server).is_ok()
    }

    pub fn first_working<'s>(
        &self,
        from: Id,
        servers: impl IntoIterator<Item = &'s Endpoint>,
    ) -> Option<Endpoint> {
        servers.into_iter().find(|server| self.works(from, server)).cloned()
    }

    /// As `Api::connect`: the host's own API server comes before the kubeconfig's.
    fn connect(&self, from: Id, named: &Endpoint, others: &[Endpoint]) -> Option<Id> {
        let own = self[from].own_api_server();
        own.iter().chain([named]).chain(others).find_map(|server| self.probe(from, server).ok())
    }

    pub fn as_admin(&self, from: Id, others: &[Endpoint]) -> Option<Id> {
        let disk = &self[from].disk;
        self.connect(from, disk.admin.as_ref().filter(|_| !disk.admin_has_expired())?, others)
    }

    pub fn as_kubelet(&self, from: Id, others: &[Endpoint]) -> Option<Id> {
        let conf = self[from].disk.kubelet.as_ref().filter(|conf| conf.days_left >= 0)?;
        self.connect(from, &conf.server, others).or_else(|| self.through_own_balancer(from))
    }

    /// A k3s agent learns of every server.
    fn through_own_balancer(&self, from: Id) -> Option<Id> {
        self.ids().find(|id| self.is_k3s() && self.serves(*id) && self.connects(from, *id))
    }

    /// The API server that the running kubelet reports to.
    pub fn kubelets_way(&self, id: Id) -> Option<Id> {
        let server =
            self[id].running.kubelet_server.as_ref().filter(|_| self[id].has_kubelet_certificate())?;
        self.probe(id, server).ok().or_else(|| self.through_own_balancer(id))
    }

    /// Whether the cluster behind that API server has the host's Node, and it is Ready.
    pub fn is_ready(&self, id: Id, server: Id) -> bool {
        self.store(server).nodes.contains_key(&id) && self.kubelets_way(id).is_some()
    }
}
