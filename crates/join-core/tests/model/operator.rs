//! Runs the playbook until it succeeds, and does nothing else unless a message asks for it.

use join_core::Reason;
use join_core::pending::{Work, recovery};
use join_core::plan::schedule::RunMode;

use crate::command::Command;
use crate::machine::{Disk, Harm};
use crate::playbook::{self, Report};
use crate::scenario::Scenario;

/// Of the runs that no fault disturbs.
const MAX_RUNS: usize = 8;

/// The most that the operator had to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    RunAgain,
    Consent,
    OtherCommand,
    /// The fault destroyed the only complete control plane, and the runs refuse to go on without a backup.
    NoneLeft,
}

pub struct Effort {
    pub remedy: Remedy,
    pub calm_runs: usize,
}

impl Scenario {
    pub fn see_through(&mut self) -> Effort {
        let mut effort = Effort { remedy: Remedy::RunAgain, calm_runs: 0 };
        // The last comes first.
        let mut errands = vec![self.command.clone()];
        while let Some(mut command) = errands.pop().filter(|_| self.world.broken.is_none()) {
            let (report, is_calm) = self.run(&command);
            if self.follow_advice(&report, is_calm) {
                effort.remedy = effort.remedy.max(Remedy::OtherCommand);
            }
            effort.calm_runs += usize::from(is_calm);
            self.world.promise(effort.calm_runs <= MAX_RUNS, |_| {
                let reason =
                    report.refusals.first().map_or("a step".to_owned(), |note| note.reason.to_string());
                format!("the runs do not end, for {reason}: {command:?}")
            });
            if report.asks_for_repair && errands.iter().chain([&command]).all(|it| !repairs(it.mode)) {
                // A repair joins no host that a further fault leaves blank.
                let scale = Some(self.command.clone()).filter(|it| it.mode == RunMode::Scale);
                errands.splice(..0, scale.into_iter().chain([Command::of(RunMode::Repair)]));
                effort.remedy = effort.remedy.max(Remedy::OtherCommand);
            }
            if command.mode == RunMode::Recover && self.is_recovered(&report) {
                self.unlist(&command.remove);
                errands.extend((!is_calm || report.has_failed).then(|| Command::of(RunMode::Cluster)));
            } else if is_calm && !report.has_failed {
                self.unlist(if command.destroy { &[] } else { &command.remove });
            } else if is_calm && self.is_told_of_total_loss(&report) {
                return Effort { remedy: Remedy::NoneLeft, ..effort };
            } else {
                let (consents, detour) = follow_hints(&report, &mut command, is_calm);
                let remedy = if detour.is_some() { Remedy::OtherCommand } else { Remedy::Consent };
                // What a run asks for before any fault belongs to the operation.
                if self.world.fate.struck > 0 && (consents || detour.is_some()) {
                    effort.remedy = effort.remedy.max(remedy);
                }
                errands.extend([command].into_iter().chain(detour));
            }
        }
        effort
    }

    /// Also returns whether no fault touched the run.
    fn run(&mut self, command: &Command) -> (Report, bool) {
        let world = &mut self.world;
        if command.mode == RunMode::Recover {
            for machine in &mut world.machines {
                let harm = if machine.is_control_plane() { Harm::Reset } else { Harm::KubeletRestart };
                machine.may_suffer = machine.may_suffer.max(harm);
            }
            let is_begun = world.machines.iter().any(|machine| recovery(&machine.disk.pending).is_some());
            if command.snapshot.is_some() && !is_begun && (command.roll_back || !world.has_quorum()) {
                world.client.replaced_up_to = world.last_serial;
            }
        }
        let (was_calm, struck) = (!world.fate.is_disturbed(), world.fate.struck);
        let report = playbook::run(world, &self.hosts, command);
        report.refusals.iter().for_each(|note| world.trace(|| format!("REFUSED: {note}")));
        world.end_run();
        (report, was_calm && struck == world.fate.struck)
    }

    /// The two things that a message may ask to be done by hand. Returns whether one was.
    fn follow_advice(&mut self, report: &Report, is_calm: bool) -> bool {
        let world = &mut self.world;
        let unmarked =
            report.warnings.iter().find_map(|line| line.split_once("mark-control-plane --node-name "));
        self.to_mark.extend(unmarked.map(|(_, rest)| world.called(rest.split('`').next().unwrap())));
        let marked = self.to_mark.pop_if(|id| is_calm && !report.has_failed && world.serves(*id));
        if let Some(id) = marked {
            world.replicate(id, |store| store.nodes.get_mut(&id).unwrap().is_control_plane = true);
        }
        let needs_vote =
            is_calm && report.refusals.iter().any(|note| note.hint.contains("start its service"));
        for id in world.ids() {
            if needs_vote && world[id].is_on && world[id].disk.pending.contains_key(&Work::Remove) {
                world.start_service(id);
                world.settle();
            }
        }
        marked.is_some() || needs_vote
    }

    /// A run that was killed at its very end leaves nothing to recover from.
    fn is_recovered(&self, report: &Report) -> bool {
        let is_restored = self.world.client.replaced_up_to > 0 || self.command.snapshot.is_none();
        let is_needless = report.refusals.iter().any(|note| note.reason == Reason::HasQuorum);
        !report.has_failed || (is_needless && is_restored)
    }

    /// While a host holds the keys of the lost cluster, a hint must show the way on.
    fn is_told_of_total_loss(&self, report: &Report) -> bool {
        let mut disks = self.world.machines.iter().map(|machine| &machine.disk);
        // No recovery starts from a member whose kubelet never got its certificate.
        let is_useless =
            |disk: &Disk| disk.data.is_none() || (self.world.is_kubeadm() && disk.kubelet.is_none());
        let is_lost = self.world.backup.is_none() && disks.clone().all(is_useless);
        let is_plain = disks.all(|disk| !disk.has_ca_key && disk.kubelet.is_none());
        is_lost && report.refusals.iter().any(|note| is_plain || note.hint.contains("backup"))
    }

    fn unlist(&mut self, names: &[String]) {
        self.hosts.listed.retain(|id| !names.contains(&self.world[*id].name));
    }
}

fn repairs(mode: RunMode) -> bool {
    matches!(mode, RunMode::Cluster | RunMode::Repair)
}

/// Consent is given at once, and stays. Another playbook is run only once the hosts are as they will stay.
/// Returns whether there is new consent, and that playbook.
fn follow_hints(report: &Report, command: &mut Command, is_calm: bool) -> (bool, Option<Command>) {
    let (before, mut detour) = (command.clone(), None);
    for hint in report.refusals.iter().map(|note| &note.hint) {
        // With no source, the next run names the best.
        command.recover_from.take_if(|_| hint.starts_with("Start from another control plane"));
        let words: Vec<_> = hint.split(' ').map(|word| word.trim_end_matches('.')).collect();
        let playbook = words.iter().find_map(|word| word.strip_prefix("kubejoin.cluster."));
        let playbook = playbook.or(hint.contains("Run repair.yml").then_some("repair"));
        let target = match playbook.map(|name| serde_json::from_value::<RunMode>(name.into()).unwrap()) {
            Some(_) if !is_calm => continue,
            Some(mode) if mode != command.mode && detour.is_some() => continue,
            Some(mode) if mode != command.mode => detour.insert(Command::of(mode)),
            _ => &mut *command,
        };
        let variables =
            words.windows(2).filter(|pair| pair[0] == "-e").filter_map(|pair| pair[1].split_once('='));
        variables.for_each(|(name, value)| target.set(name, value.trim_matches('\'')));
    }
    (*command != before, detour)
}
