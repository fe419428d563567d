//! What a seed draws: a cluster, and what is to be done to it.

use join_core::distro::{Distribution, Role};
use join_core::plan::schedule::RunMode;

use crate::command::{Command, Hosts};
use crate::dice::Dice;
use crate::machine::{Disk, Harm, Id, Machine, Release, YEAR};
use crate::network::VIPS;
use crate::playbook;
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Found,
    Grow,
    Remove,
    Readdress,
    Renew,
    Recover,
    Upgrade,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Entrance {
    FirstControlPlane,
    Vip,
    LocalProxy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    distribution: Distribution,
    control_planes: u8,
    workers: u8,
    entrance: Entrance,
    release: Release,
}

/// The cluster of each shape, as a run with no fault founds it.
pub type Founded = Vec<(Shape, World)>;

#[derive(Clone)]
pub struct Scenario {
    pub operation: Operation,
    pub world: World,
    pub hosts: Hosts,
    pub command: Command,
    /// The hosts whose Nodes the operator has been told to label.
    pub to_mark: Vec<Id>,
}

impl Shape {
    fn draw(dice: &mut Dice, operation: Operation) -> Self {
        use Distribution::{K0s, K3s, Kubeadm};
        let is_kubeadm = operation == Operation::Readdress || !dice.one_in(4);
        let entrances = [Entrance::FirstControlPlane, Entrance::Vip, Entrance::LocalProxy];
        Self {
            distribution: if is_kubeadm { Kubeadm } else { dice.pick(&[K0s, K3s]) },
            control_planes: dice.pick(&[1, 2, 3, 3, 3, 4, 5]),
            workers: dice.pick(&[0, 1, 2, 2, 3]).max(u8::from(operation == Operation::Remove)),
            entrance: dice.pick(&entrances[..if is_kubeadm { 3 } else { 2 }]),
            release: dice.pick(&[32, 33]),
        }
    }

    fn blank(self) -> (World, Hosts) {
        let of = |role, count| (1..=count).map(move |number| Machine::blank(role, number));
        let machines = of(Role::ControlPlane, self.control_planes).chain(of(Role::Worker, self.workers));
        let world = World::new(self.distribution, machines.collect());
        let hosts = Hosts {
            listed: world.ids().collect(),
            vip: (self.entrance == Entrance::Vip).then_some(VIPS[0]),
            local_proxy: (self.entrance == Entrance::LocalProxy).then_some(true),
            binds_second_ip: false,
            release: self.release,
            batch_size: 2,
        };
        (world, hosts)
    }

    fn found(self) -> World {
        let (mut world, hosts) = self.blank();
        for mode in [RunMode::Cluster, RunMode::Backup] {
            let has_failed = playbook::run(&mut world, &hosts, &Command::of(mode)).has_failed;
            world.promise(!has_failed, |_| format!("with no fault, a run fails: {mode:?} of {self:?}"));
        }
        world.machines.iter_mut().for_each(|machine| machine.may_suffer = Harm::Nothing);
        world.fate.moment = 0;
        world
    }
}

impl Scenario {
    pub fn draw(dice: &mut Dice, founded: &mut Founded, is_traced: bool) -> Self {
        use Operation::*;
        let operation = dice.pick(&[Found, Grow, Remove, Readdress, Renew, Recover, Upgrade]);
        let shape = Shape::draw(dice, operation);
        let (mut world, hosts) = shape.blank();
        if operation != Found {
            let place = founded.iter().position(|(other, _)| *other == shape).unwrap_or_else(|| {
                founded.push((shape, shape.found()));
                founded.len() - 1
            });
            world = founded[place].1.clone();
        }
        let hosts = Hosts { batch_size: dice.pick(&[1, 2, 5]), ..hosts };
        let mut scenario =
            Self { operation, world, hosts, command: Command::of(RunMode::Cluster), to_mark: Vec::new() };
        match operation {
            Found => {}
            Grow => scenario.grow(dice, shape),
            Remove => scenario.remove(dice),
            Readdress => scenario.readdress(dice, shape.entrance),
            Renew => scenario.renew(dice),
            Recover => scenario.recover(dice),
            Upgrade => scenario.upgrade(),
        }
        scenario.world.settle();
        (scenario.world.dice, scenario.world.is_traced) = (Dice(dice.below(usize::MAX) as u64), is_traced);
        scenario.world.trace(|| format!("{operation:?} on {shape:?}, with {:?}", scenario.hosts));
        scenario
    }

    fn control_planes(&self) -> Vec<Id> {
        self.hosts.control_planes(&self.world).collect()
    }

    fn allow(&mut self, to_control_planes: Harm, to_workers: Harm) {
        for machine in &mut self.world.machines {
            let harm = if machine.is_control_plane() { to_control_planes } else { to_workers };
            machine.may_suffer = machine.may_suffer.max(harm);
        }
    }

    fn grow(&mut self, dice: &mut Dice, shape: Shape) {
        let (control_planes, workers) = dice.pick(&[(0, 1), (0, 3), (1, 0), (1, 1), (2, 2)]);
        let of = |role, old: u8, new| (1..=new).map(move |number| Machine::blank(role, old + number));
        let new = of(Role::ControlPlane, shape.control_planes, control_planes).chain(of(
            Role::Worker,
            shape.workers,
            workers,
        ));
        self.world.machines.extend(new);
        self.world.backup = None;
        self.hosts.listed = self.world.ids().collect();
        self.hosts.listed.sort_by_key(|id| !self.world[*id].is_control_plane());
        self.command.mode = dice.pick(&[RunMode::Cluster, RunMode::Scale]);
    }

    /// One or two hosts, of which the first may be dead if etcd can bear that.
    fn remove(&mut self, dice: &mut Dice) {
        let control_planes = self.control_planes();
        let staying = dice.pick(&control_planes);
        let others: Vec<_> = self.world.ids().filter(|id| *id != staying).collect();
        let leavers = [dice.pick(&others), dice.pick(&others)];
        if dice.one_in(4) && (control_planes.len() > 2 || !control_planes.contains(&leavers[0])) {
            self.world[leavers[0]].power_off();
        }
        self.command.mode = RunMode::Remove;
        for &leaver in &leavers[..1 + dice.below(2)] {
            self.command.set("kubejoin_remove", &self.world[leaver].name);
            self.world[leaver].may_suffer = Harm::Reset;
            let address = self.world[leaver].address();
            let names_it = |disk: &Disk| disk.kubelet.as_ref().is_some_and(|conf| conf.server == address);
            for user in self.world.machines.iter_mut().filter(|machine| names_it(&machine.disk)) {
                user.may_suffer = user.may_suffer.max(Harm::KubeletRestart);
            }
        }
    }

    fn readdress(&mut self, dice: &mut Dice, entrance: Entrance) {
        self.allow(Harm::KubeletRestart, Harm::KubeletRestart);
        let old_vip = self.hosts.vip;
        match dice.below(3) {
            0 => self.bind_anew(),
            1 if entrance != Entrance::LocalProxy => {
                (self.hosts.vip, self.hosts.local_proxy) = (None, Some(true))
            }
            // With no worker, no node runs a proxy that could be turned off, and kube-proxy stays on loopback.
            _ if entrance == Entrance::LocalProxy
                && self.hosts.listed.len() == self.control_planes().len() =>
            {
                self.bind_anew();
            }
            _ => {
                (self.hosts.vip, self.hosts.local_proxy) =
                    (Some(VIPS[1]), self.hosts.local_proxy.map(|_| false))
            }
        }
        // The old load balancer may be gone before the move.
        self.world.retired_vip = old_vip.filter(|_| self.hosts.vip == Some(VIPS[1]) && dice.one_in(3));
    }

    fn bind_anew(&mut self) {
        self.hosts.binds_second_ip = true;
        self.allow(Harm::ComponentRestart, Harm::KubeletRestart);
    }

    /// Certificates are about to expire or have, on all hosts alike or on one before the others.
    fn renew(&mut self, dice: &mut Dice) {
        let soonest = if self.world.is_kubeadm() && dice.one_in(2) { -1 } else { 10 };
        let (first, of_others) =
            (dice.pick(&self.control_planes()), dice.pick(&[soonest, soonest, 10, YEAR]));
        let (with_kubelets, is_rebooted) = (dice.one_in(2), dice.one_in(2));
        for id in self.world.ids().filter(|id| *id == first || of_others < YEAR) {
            let (machine, days_left) = (&mut self.world[id], if id == first { soonest } else { of_others });
            if let Some(conf) = machine.disk.kubelet.as_mut().filter(|_| with_kubelets) {
                (conf.days_left, machine.may_suffer) = (days_left, Harm::KubeletRestart);
            }
            if machine.is_control_plane() {
                (machine.disk.days_left, machine.may_suffer) = ([days_left; 3], Harm::ComponentRestart);
                (machine.running.api_server, machine.running.etcd) = (Some(days_left), Some(days_left));
            }
            if is_rebooted {
                machine.power_off();
                self.world.power_on(id);
            }
        }
        // Any kubelet may be pointed away from a control plane that has expired.
        if soonest < 0 {
            self.allow(Harm::KubeletRestart, Harm::KubeletRestart);
        }
        self.command.mode = dice.pick(&[RunMode::Cluster, RunMode::Repair]);
        self.command.renew_days = if [soonest, of_others].contains(&10) { 30 } else { 0 };
    }

    /// A majority is lost, or all, or none and the cluster is rolled back. A survivor may have missed the last writes.
    fn recover(&mut self, dice: &mut Dice) {
        let mut lost = self.control_planes();
        let count = lost.len();
        let survivors = dice.pick(&[0, count / 2, count / 2, count]);
        let kept: Vec<_> = (0..survivors).map(|_| lost.remove(dice.below(lost.len()))).collect();
        if survivors == 2 && count > 2 {
            self.world[kept[0]].reaches_peers = false;
            self.world.settle();
        }
        (0..5).for_each(|_| self.world.write_next_key());
        for (place, &id) in lost.iter().enumerate() {
            self.world[id].power_off();
            if dice.one_in(2) || (survivors, place) == (0, 0) {
                (self.world[id].disk, self.world[id].is_on) = (Disk::default(), true);
            }
        }
        kept.iter().for_each(|id| self.world[*id].reaches_peers = true);
        self.command.mode = RunMode::Recover;
        self.command.snapshot = (survivors == 0 || survivors == count).then(|| "FILE".to_owned());
    }

    fn upgrade(&mut self) {
        self.allow(Harm::ComponentRestart, Harm::ComponentRestart);
        self.hosts.release += 1;
        self.command.mode = RunMode::Upgrade;
    }
}
