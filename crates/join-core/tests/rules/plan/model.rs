//! Plans carried out on a model of a cluster, with a kill or a dead host between any two steps.

use std::collections::{BTreeMap, BTreeSet};

use join_core::etcd::{Member, check_removal};
use join_core::plan::Action;
use join_core::plan::step::Op;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::*;
use crate::support::seeded;

type Name = &'static str;
const NAMES: [Name; 5] = ["cp1", "cp2", "cp3", "w1", "w2"];

#[derive(Clone, Debug, Default)]
struct Machine {
    is_off: bool,
    mark: Option<&'static str>,
    /// Whether its kubelet has a credential and, on a control plane, etcd has data.
    has_started: bool,
    /// Whether its kubeadm died just after that, and before there was a Node.
    is_stuck: bool,
    names_dead_server: bool,
}

#[derive(Clone, Copy, Debug)]
enum Mishap {
    Kill,
    /// The next join stops halfway.
    Crash,
    PowerOff(Name),
    Wipe(Name),
    LoseServer(Name),
}

#[derive(Debug, Default)]
struct World {
    machines: BTreeMap<Name, Machine>,
    voters: BTreeSet<Name>,
    consent: Vec<Name>,
    crashes: bool,
}

impl World {
    fn works(&self, name: Name) -> bool {
        !self.machines[name].is_off && self.machines[name].has_started
    }

    fn has_quorum(&self) -> bool {
        2 * self.voters.iter().filter(|name| self.works(name)).count() > self.voters.len()
    }

    fn view_of_etcd(&self, from: Name) -> Value {
        let condition = |name: &Name| (*name, if self.works(name) { "up" } else { "down" });
        with_etcd(from, &self.voters.iter().map(condition).collect::<Vec<_>>())
    }

    fn survey(&self, name: Name) -> Value {
        let machine = &self.machines[name];
        let of_role = if name.starts_with("cp") { control_plane } else { worker };
        let info = match machine {
            Machine { is_off: true, .. } => return UNREACHABLE,
            Machine { has_started: false, mark: None, .. } => return absent(),
            Machine { has_started: false, .. } => with(of_role("partial"), json!({"ca_cert_hash": []})),
            Machine { is_stuck: true, .. } => of_role("partial"),
            _ if !self.has_quorum() => of_role("unknown"),
            _ if self.voters.contains(name) => self.view_of_etcd(name),
            _ => of_role("member"),
        };
        let named = json!({"path": "kubelet.conf", "server": url("cp1"), "local": false, "works": !machine.names_dead_server});
        with(info, json!({"unfinished": machine.mark, "node_name": name, "named_servers": [named]}))
    }

    fn plan(&self) -> Plan {
        run(NAMES.map(|name| (name, self.survey(name)))).rejoin(&self.consent).remove(&self.consent).plan()
    }

    /// Returns whether the step succeeds. The assertions are the product's promises.
    fn apply(&mut self, name: Name, action: Action, op: &Op) -> bool {
        let had_quorum = self.has_quorum();
        let mut machine = self.machines[name].clone();
        match op {
            Op::Check | Op::Prepare | Op::Forget => {}
            Op::Begin => machine.mark = Some(if action.founds() { "init" } else { "join" }),
            Op::Start if action.founds() => {
                let others =
                    self.machines.iter().filter(|(other, machine)| **other != name && machine.has_started);
                assert_eq!(others.count(), 0, "a second cluster");
                (machine.has_started, self.voters) = (true, [name].into());
            }
            Op::Reset { .. } => {
                assert!(self.consent.contains(&name), "a reset without consent");
                assert!(machine.mark.is_some() || !self.voters.contains(name), "a member was reset");
                machine = Machine::default();
            }
            _ if !had_quorum => return false,
            Op::Start => {
                (machine.has_started, machine.is_stuck) = (true, std::mem::take(&mut self.crashes));
                self.voters.extend(name.starts_with("cp").then_some(name));
            }
            Op::GuardEtcd => return self.voters.iter().all(|voter| self.works(voter)),
            Op::RemoveMember { id, own } => {
                let members: Vec<Member> = from_json(self.view_of_etcd("cp1")["etcd_members"].take());
                let Some(member) = members.iter().find(|member| member.id == *id) else { return true };
                assert!(self.consent.contains(&member.name.as_str()), "a removal without consent");
                if check_removal(&members, member, *own).is_err() {
                    return false;
                }
                self.voters.remove(member.name.as_str());
            }
            Op::Confirm if !machine.has_started || machine.is_stuck => return false,
            Op::Confirm => machine.mark = None,
            Op::Repoint { .. } => machine.names_dead_server = false,
            _ => {}
        }
        self.machines.insert(name, machine);
        assert!(self.has_quorum() || !had_quorum, "{op:?} on {name} has cost the quorum");
        true
    }

    /// Returns whether the run goes on.
    fn suffer(&mut self, mishap: Mishap) -> bool {
        match mishap {
            Mishap::Kill => return false,
            Mishap::Crash => self.crashes = true,
            Mishap::PowerOff(name) => self.machines.entry(name).or_default().is_off = true,
            Mishap::Wipe(name) => {
                self.machines.insert(name, Machine { is_off: true, ..Machine::default() });
            }
            Mishap::LoseServer(name) => self.machines.entry(name).or_default().names_dead_server = true,
        }
        true
    }

    /// As the role does. The mishap comes before the step with that number, or else after the last.
    fn run(&mut self, mishap: Option<(usize, Mishap)>) {
        let schedule = self.plan().schedule.unwrap();
        let (mut taken, mut failed_in, mut stopped) = (0, BTreeMap::new(), BTreeSet::new());
        for (place, stage) in schedule.stages.iter().enumerate() {
            for name in NAMES.into_iter().filter(|name| stage.hosts.iter().any(|host| host == name)) {
                let has_failed_by =
                    |stage: usize, host: &String| failed_in.get(host).is_some_and(|at| *at <= stage);
                let is_held = (stage.needs.iter()).any(|need| {
                    schedule.stages[need.stage].hosts.iter().any(|host| has_failed_by(need.stage, host))
                });
                stopped.extend(is_held.then_some(name));
                let host = &schedule.hosts[name];
                for step in &host.steps[&place] {
                    taken += 1;
                    if mishap.is_some_and(|(moment, mishap)| moment == taken && !self.suffer(mishap)) {
                        return;
                    }
                    let is_reachable = !self.machines[step.host.as_deref().unwrap_or(name)].is_off;
                    if stopped.contains(name) {
                        continue;
                    }
                    if !(is_reachable && self.apply(name, host.node.action, &step.op)) {
                        failed_in.insert(name.to_owned(), place);
                        stopped.insert(name);
                    }
                }
            }
        }
        mishap.filter(|(moment, _)| *moment > taken).map(|(_, mishap)| self.suffer(mishap));
    }

    fn power_on(&mut self) {
        self.machines.values_mut().for_each(|machine| machine.is_off = false);
    }
}

fn any_mishap() -> impl Strategy<Value = (usize, Mishap)> {
    let name = || select(NAMES.to_vec());
    let kinds = prop_oneof![
        3 => Just(Mishap::Kill),
        3 => Just(Mishap::Crash),
        3 => name().prop_map(Mishap::PowerOff),
        1 => name().prop_map(Mishap::Wipe),
        1 => name().prop_map(Mishap::LoseServer),
    ];
    (1..75_usize, kinds)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn whatever_interrupts_the_runs_the_promises_hold_and_more_runs_finish_the_work(
        runs in prop::collection::vec((any_mishap(), subsequence(NAMES.to_vec(), 0..=5), any::<bool>()), 1..5),
    ) {
        let mut world = World { machines: NAMES.map(|name| (name, Machine::default())).into(), ..World::default() };
        for (mishap, consent, hosts_return) in runs {
            world.consent = consent;
            world.run(Some(mishap));
            if hosts_return {
                world.power_on();
            }
        }
        world.power_on();
        // Only the loss of etcd's majority, with its data, is beyond a run.
        let is_lost = !world.has_quorum() && world.machines.values().any(|machine| machine.has_started);
        (world.consent, world.crashes) = (NAMES.to_vec(), false);
        (0..3).for_each(|_| world.run(None));
        if is_lost {
            prop_assert!(world.plan().leaderless.is_some());
        } else {
            let is_sound = |machine: &Machine| machine.has_started && machine.mark.is_none() && !machine.names_dead_server;
            prop_assert!(world.machines.values().all(is_sound), "{world:?} {:?}", world.plan().hosts);
            prop_assert_eq!(world.voters.len(), 3);
            prop_assert!(world.plan().stages.is_empty());
        }
    }
}
