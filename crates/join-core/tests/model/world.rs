//! The machines together, and what they do by themselves between the effects of steps.

use std::net::IpAddr;
use std::ops::{Index, IndexMut, Range};

use join_core::distro::Distribution;

use crate::client::Client;
use crate::dice::Dice;
use crate::etcd::{Node, Replica, Seat, Store};
use crate::fault::Fate;
use crate::machine::{Disk, Harm, Id, KubeletConf, Machine, Manifest, Running, YEAR};

#[derive(Clone)]
pub struct World {
    pub distribution: Distribution,
    pub machines: Vec<Machine>,
    pub vips_are_up: bool,
    pub retired_vip: Option<IpAddr>,
    /// As the disk of the control plane that it was taken on.
    pub backup: Option<Disk>,
    pub client: Client,
    pub fate: Fate,
    pub dice: Dice,
    /// The first promise that was broken.
    pub broken: Option<String>,
    pub is_traced: bool,
    /// Whether the last survey found no API server ready.
    pub is_planned_as_down: bool,
    pub last_serial: u32,
    /// How many the steps have had.
    pub effects: usize,
}

impl Index<Id> for World {
    type Output = Machine;

    fn index(&self, id: Id) -> &Machine {
        &self.machines[id]
    }
}

impl IndexMut<Id> for World {
    fn index_mut(&mut self, id: Id) -> &mut Machine {
        &mut self.machines[id]
    }
}

impl World {
    pub fn new(distribution: Distribution, machines: Vec<Machine>) -> Self {
        Self {
            distribution,
            machines,
            vips_are_up: true,
            retired_vip: None,
            backup: None,
            client: Client::default(),
            fate: Fate::default(),
            dice: Dice(0),
            broken: None,
            is_traced: false,
            is_planned_as_down: false,
            last_serial: 0,
            effects: 0,
        }
    }

    pub fn ids(&self) -> Range<Id> {
        0..self.machines.len()
    }

    pub fn called(&self, name: &str) -> Id {
        self.machines.iter().position(|machine| machine.name == name).unwrap()
    }

    pub fn is_kubeadm(&self) -> bool {
        self.distribution == Distribution::Kubeadm
    }

    pub fn is_k3s(&self) -> bool {
        self.distribution == Distribution::K3s
    }

    pub fn runs_kubelet(&self, id: Id) -> bool {
        self.distribution != Distribution::K0s || !self[id].is_control_plane()
    }

    /// For a CA, a cluster, a member or a token.
    pub fn serial(&mut self) -> u32 {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn trace(&self, line: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{}", line());
        }
    }

    pub fn promise(&mut self, holds: bool, otherwise: impl FnOnce(&Self) -> String) {
        if !holds && self.broken.is_none() {
            let broken = otherwise(self);
            self.trace(|| format!("BROKEN: {broken}"));
            self.broken = Some(broken);
        }
    }

    /// A kubelet with no valid certificate ends at once, unless it has a token. The pods that run go on.
    pub fn start_service(&mut self, id: Id) {
        let (is_kubeadm, machine) = (self.is_kubeadm(), &mut self[id]);
        let service = !is_kubeadm || machine.has_kubelet_certificate() || machine.disk.bootstrap.is_some();
        machine.running = Running {
            service,
            release: machine.disk.release,
            kubelet_server: machine.disk.kubelet.as_ref().filter(|_| service).map(|conf| conf.server.clone()),
            bootstrap: machine.disk.bootstrap.clone().filter(|_| !machine.has_kubelet_certificate()),
            has_registered: false,
            ..machine.running
        };
    }

    pub fn power_on(&mut self, id: Id) {
        if !std::mem::replace(&mut self[id].is_on, true) && self[id].disk.is_enabled {
            self.start_service(id);
        }
    }

    pub fn settle(&mut self) {
        self.machines.iter_mut().for_each(follow_manifests);
        self.elect();
        for id in self.ids() {
            if self[id].running.service {
                self.bootstrap(id);
                self.report_node(id);
            }
        }
        let mut led = self.machines.iter().filter(|it| it.running.has_leader).flat_map(|it| &it.disk.data);
        let is_one = led.next().is_none_or(|first| led.all(|other| other.cluster == first.cluster));
        self.promise(is_one, |_| "two clusters have a quorum".to_owned());
    }

    fn bootstrap(&mut self, id: Id) {
        let Some((server, token)) = self[id].running.bootstrap.clone() else { return };
        let is_welcome = |through: &Id| self.is_k3s() || self.store(*through).tokens.contains_key(&token);
        let Some(through) = self.probe(id, &server).ok().filter(is_welcome) else { return };
        (self[id].disk.ca, self[id].running.bootstrap) = (self[through].disk.ca, None);
        if !self.is_kubeadm() && self[id].is_control_plane() {
            if self[id].disk.admin.is_none() {
                self.admit_server(id, through);
            }
        } else {
            self[id].running.kubelet_server = Some(server.clone());
            self[id].disk.kubelet = Some(KubeletConf { server, days_left: YEAR });
        }
    }

    /// k0s and k3s add the member themselves. etcd takes none at an address that it has.
    fn admit_server(&mut self, id: Id, through: Id) {
        if self.store(through).seats.iter().any(|seat| seat.host == id) {
            return;
        }
        let member = self.serial();
        self.replicate(through, |store| store.seats.push(Seat { member, host: id, is_learner: false }));
        let replica = Replica { member, ..self[through].disk.data.clone().unwrap() };
        self.set_up_server(id, replica);
        self.start_service(id);
        follow_manifests(&mut self[id]);
        self.elect();
    }

    /// What k0s and k3s write when a control plane first starts.
    pub fn set_up_server(&mut self, id: Id, data: Replica) {
        let (own, runs_kubelet) = (self[id].address(), self.runs_kubelet(id));
        let disk = &mut self[id].disk;
        disk.kubelet = runs_kubelet.then(|| KubeletConf { server: own.clone(), days_left: YEAR });
        (disk.admin, disk.has_ca_key, disk.days_left, disk.data) = (Some(own), true, [YEAR; 3], Some(data));
        (disk.api_server, disk.etcd) = (Manifest::InPlace, Manifest::InPlace);
    }

    fn report_node(&mut self, id: Id) {
        // A run may point a kubelet that a fault has cut off at a server that works.
        let named = self[id].running.kubelet_server.as_ref();
        if self.fate.is_disturbed() && named.is_some_and(|server| !self.works(id, server)) {
            self[id].may_suffer = self[id].may_suffer.max(Harm::KubeletRestart);
        }
        let Some(through) = self.kubelets_way(id) else { return };
        let (release, is_control_plane) =
            (self[id].running.release, self.is_k3s() && self[id].is_control_plane());
        let is_due = match self.store(through).nodes.get(&id) {
            Some(node) => node.release != release,
            None => !self[id].running.has_registered,
        };
        self[id].running.has_registered = true;
        if is_due {
            self.replicate(through, |store: &mut Store| {
                store.nodes.entry(id).or_insert(Node { is_control_plane, ..Node::default() }).release =
                    release;
            });
        }
    }
}

fn follow_manifests(machine: &mut Machine) {
    let Machine { disk, running, .. } = machine;
    if running.service {
        let follow =
            |process: Option<i64>, is_due: bool, days_left| process.or(Some(days_left)).filter(|_| is_due);
        running.api_server =
            follow(running.api_server, disk.api_server == Manifest::InPlace, disk.days_left[0]);
        running.etcd =
            follow(running.etcd, disk.etcd == Manifest::InPlace && disk.data.is_some(), disk.days_left[1]);
        running.has_proxy = disk.proxy.is_some();
    }
}
