//! What goes wrong, when, and for how long. A moment passes before each step and before each of its effects.

use crate::machine::{Disk, Harm, Id};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The step at work goes on, as over SSH. The next survey may come before it ends.
    KilledPlaybook,
    /// That step dies too.
    KilledStep,
    PowerCut,
    Reboot,
    /// From the other hosts, and maybe from the controller.
    Partition,
    DeadVip,
    FullDisk,
    /// The host comes back blank.
    LostDisk,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Span {
    /// It is also over once a step waits.
    Moments(usize),
    Runs(usize),
}

#[derive(Clone, Copy)]
struct Strike {
    fault: Fault,
    victim: Id,
    left: Span,
}

#[derive(Clone, Default)]
pub struct Fate {
    pub moment: usize,
    /// Each with its moment.
    pub ahead: Vec<(usize, Fault)>,
    pub struck: usize,
    in_effect: Vec<Strike>,
    pub is_playbook_killed: bool,
    pub is_step_cut: bool,
    /// Whether the step at work has begun, and can outlast the start of another playbook.
    pub is_step_long: bool,
    /// No guard can see a fault that comes after it.
    pub struck_since_guard: bool,
    /// The machines as the next survey finds them, with the one on which a step is still at work.
    pub early_survey: Option<(Box<World>, Id)>,
}

impl Fate {
    pub fn is_disturbed(&self) -> bool {
        !self.in_effect.is_empty() || self.early_survey.is_some()
    }
}

impl World {
    /// `busy` is the host on which a step runs.
    pub fn pass_moment(&mut self, busy: Id) {
        self.fate.moment += 1;
        self.write_next_key();
        self.heal(|left| match left {
            Span::Moments(left) => left.checked_sub(1).map(Span::Moments),
            runs => Some(runs),
        });
        if let Some(place) = self.fate.ahead.iter().position(|(moment, _)| *moment <= self.fate.moment) {
            let (_, fault) = self.fate.ahead.remove(place);
            self.strike(fault, busy);
        }
    }

    pub fn wait_a_while(&mut self) {
        self.heal(|left| matches!(left, Span::Runs(_)).then_some(left));
    }

    pub fn end_run(&mut self) {
        self.fate.is_playbook_killed = false;
        self.heal(|left| match left {
            Span::Runs(left) if left > 1 => Some(Span::Runs(left - 1)),
            _ => None,
        });
    }

    fn strike(&mut self, fault: Fault, busy: Id) {
        let is_spared = |id: &Id| !self[*id].is_on || self.fate.in_effect.iter().any(|it| it.victim == *id);
        let exposed: Vec<_> = self.ids().filter(|id| !is_spared(id)).collect();
        if exposed.is_empty() {
            return;
        }
        let victim =
            if exposed.contains(&busy) && self.dice.one_in(2) { busy } else { self.dice.pick(&exposed) };
        let (moments, runs) = (Span::Moments(self.dice.below(20)), Span::Runs(1 + self.dice.below(2)));
        let left = match fault {
            Fault::KilledPlaybook | Fault::KilledStep => Span::Runs(1),
            Fault::Reboot => moments,
            Fault::PowerCut | Fault::FullDisk | Fault::LostDisk => runs,
            Fault::Partition | Fault::DeadVip => self.dice.pick(&[moments, runs, runs]),
        };
        match fault {
            Fault::KilledPlaybook => {
                self.fate.is_playbook_killed = true;
                self.fate.early_survey =
                    (self.fate.is_step_long && self.dice.one_in(2)).then(|| (Box::new(self.clone()), busy));
            }
            Fault::KilledStep => (self.fate.is_playbook_killed, self.fate.is_step_cut) = (true, true),
            Fault::PowerCut | Fault::Reboot => self[victim].power_off(),
            Fault::Partition => {
                (self[victim].reaches_peers, self[victim].takes_ssh) = (false, self.dice.one_in(2))
            }
            Fault::DeadVip => self.vips_are_up = false,
            Fault::FullDisk => self[victim].has_space = false,
            Fault::LostDisk => {
                self[victim].power_off();
                (self[victim].disk, self[victim].may_suffer) = (Disk::default(), Harm::Reset);
                self.give_up_lost_keys();
            }
        }
        self.trace(|| format!("FAULT: {fault:?}, {}, for {left:?}", self[victim].name));
        self.fate.is_step_cut |= !self[busy].is_on;
        self.fate.struck += 1;
        self.fate.struck_since_guard = true;
        self.fate.in_effect.push(Strike { fault, victim, left });
        self.settle();
    }

    /// Ends the faults of which nothing is left.
    fn heal(&mut self, shorten: impl Fn(Span) -> Option<Span>) {
        for strike @ Strike { fault, victim, left } in std::mem::take(&mut self.fate.in_effect) {
            if let Some(left) = shorten(left) {
                self.fate.in_effect.push(Strike { left, ..strike });
                continue;
            }
            match fault {
                Fault::KilledPlaybook | Fault::KilledStep => {}
                Fault::PowerCut | Fault::Reboot | Fault::LostDisk => self.power_on(victim),
                Fault::Partition => (self[victim].reaches_peers, self[victim].takes_ssh) = (true, true),
                Fault::DeadVip => self.vips_are_up = true,
                Fault::FullDisk => self[victim].has_space = true,
            }
            self.trace(|| format!("OVER: {fault:?}"));
            self.settle();
        }
    }
}
