//! etcd's members, each with its own copy of the cluster's objects and the client's keys.

use std::collections::BTreeMap;
use std::ops::Range;

use join_core::etcd::Member;
use join_core::{Endpoint, Host};

use crate::machine::{Id, Release};
use crate::world::World;

const PEER_PORT: u16 = 2380;

#[derive(Clone)]
pub struct Replica {
    /// A founding and a restore each make a new one.
    pub cluster: u32,
    pub member: u32,
    pub store: Store,
}

#[derive(Clone, Default)]
pub struct Store {
    pub revision: u64,
    pub seats: Vec<Seat>,
    pub keys: Vec<Range<u32>>,
    pub nodes: BTreeMap<Id, Node>,
    /// Each with the host that it was made for.
    pub tokens: BTreeMap<u32, Id>,
    /// The endpoints in kubeadm-config and cluster-info.
    pub configured: Option<Endpoint>,
    pub published: Option<Endpoint>,
    pub cert_sans: Vec<Host>,
    pub release: Release,
    pub kube_proxy: Option<KubeProxy>,
    pub kube_proxy_before: Option<Endpoint>,
    pub removed: Vec<String>,
}

#[derive(Clone)]
pub struct Seat {
    pub member: u32,
    pub host: Id,
    pub is_learner: bool,
}

#[derive(Clone, Default)]
pub struct Node {
    pub is_control_plane: bool,
    pub release: Release,
    pub cordoned_by: Option<String>,
}

#[derive(Clone)]
pub struct KubeProxy {
    pub configured: Endpoint,
    pub in_use: Endpoint,
    pub restart_pending: bool,
}

impl Store {
    pub fn has_key(&self, key: u32) -> bool {
        self.keys.iter().any(|keys| keys.contains(&key))
    }

    pub fn put(&mut self, key: u32) {
        match self.keys.last_mut().filter(|keys| keys.end == key) {
            Some(keys) => keys.end += 1,
            None => self.keys.push(key..key + 1),
        }
    }

    pub fn voters(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| !seat.is_learner)
    }
}

impl Replica {
    pub fn seat(&self) -> Option<&Seat> {
        self.store.seats.iter().find(|seat| seat.member == self.member)
    }
}

impl World {
    pub fn store(&self, id: Id) -> &Store {
        &self[id].disk.data.as_ref().unwrap().store
    }

    pub fn has_quorum(&self) -> bool {
        self.machines.iter().any(|machine| machine.running.has_leader)
    }

    fn live_replica(&self, id: Id) -> Option<&Replica> {
        self[id].disk.data.as_ref().filter(|_| self[id].running.etcd.is_some_and(|days_left| days_left >= 0))
    }

    /// The members of its cluster that this one hears from, with itself.
    fn peers(&self, id: Id) -> impl Iterator<Item = (Id, &Replica)> {
        let cluster = self.live_replica(id).map(|own| own.cluster);
        let heard = self.ids().filter(move |other| self.connects(id, *other));
        heard.filter_map(move |other| {
            Some((other, self.live_replica(other).filter(|it| Some(it.cluster) == cluster)?))
        })
    }

    /// The members that hear each other follow the newest of them, if they are a majority by that one's list.
    pub fn elect(&mut self) {
        let mut has_leader = vec![false; self.machines.len()];
        for id in self.ids() {
            if has_leader[id] || self.live_replica(id).is_none() {
                continue;
            }
            let (newest, replica) = self.peers(id).max_by_key(|(_, it)| it.store.revision).unwrap();
            let is_heard = |seat: &&Seat| {
                let peer = self.live_replica(seat.host).filter(|_| self.connects(id, seat.host));
                peer.is_some_and(|peer| (peer.cluster, peer.member) == (replica.cluster, seat.member))
            };
            if 2 * replica.store.voters().filter(is_heard).count() <= replica.store.voters().count() {
                continue;
            }
            let followers: Vec<_> =
                replica.store.seats.iter().filter(is_heard).map(|seat| seat.host).collect();
            for follower in followers {
                has_leader[follower] = true;
                if self.store(follower).revision < self.store(newest).revision {
                    self[follower].disk.data.as_mut().unwrap().store = self.store(newest).clone();
                }
            }
        }
        self.machines.iter_mut().zip(has_leader).for_each(|(machine, it)| machine.running.has_leader = it);
    }

    pub fn replicate(&mut self, through: Id, edit: impl Fn(&mut Store)) {
        assert!(self[through].running.has_leader);
        let followers: Vec<_> =
            self.peers(through).map(|(id, _)| id).filter(|id| self[*id].running.has_leader).collect();
        for id in followers {
            let store = &mut self[id].disk.data.as_mut().unwrap().store;
            edit(store);
            store.revision += 1;
        }
    }

    /// The only member of a new cluster.
    pub fn lone_replica(&mut self, host: Id, mut store: Store) -> Replica {
        let (cluster, member) = (self.serial(), self.serial());
        store.seats = vec![Seat { member, host, is_learner: false }];
        Replica { cluster, member, store }
    }

    /// As the file on that host lists them, with the health that it sees.
    pub fn listed_members(&self, from: Id) -> Vec<Member> {
        let member = |seat: &Seat| {
            let is_it = self.live_replica(seat.host).is_some_and(|replica| replica.member == seat.member);
            // Asked as a peer, a member answers with a leader or without.
            let is_led = self[seat.host].running.has_leader || !self.is_kubeadm();
            Member {
                id: format!("{:x}", seat.member),
                name: self[seat.host].name.clone(),
                peer_urls: vec![Endpoint::new(Host::Ip(self[seat.host].ip), PEER_PORT)],
                client_urls: Vec::new(),
                learner: seat.is_learner,
                healthy: is_it && is_led && self.connects(from, seat.host),
            }
        };
        self.store(from).seats.iter().map(member).collect()
    }

    /// A learner lists nothing, and a member that was removed ends.
    pub fn members(&self, from: Id) -> Option<Vec<Member>> {
        let own = self.live_replica(from)?;
        let is_current = self.peers(from).all(|(_, peer)| {
            peer.store.revision <= own.store.revision
                || peer.store.seats.iter().any(|seat| seat.member == own.member)
        });
        (is_current && !own.seat()?.is_learner).then(|| self.listed_members(from))
    }
}
