//! Carries a plan out as the role and `plugin_utils/steps.py` do.

use std::collections::VecDeque;

use join_core::Note;
use join_core::plan::schedule::{Schedule, Stage};
use join_core::plan::step::Step;

use crate::command::{Command, Hosts};
use crate::machine::Id;
use crate::steps::{Halt, Memory, Run, holds_the_lock};
use crate::world::World;

/// What the operator sees of a run.
#[derive(Default)]
pub struct Report {
    pub has_failed: bool,
    pub refusals: Vec<Note>,
    /// Whether the summary calls a host pinned, or something not finished.
    pub asks_for_repair: bool,
    /// They are printed with the plan, and so also by a run that is killed.
    pub warnings: Vec<String>,
}

/// What has become of a host in one plan.
#[derive(Clone, Default)]
struct Record {
    memory: Memory,
    failed_in: Option<usize>,
    held_in: Option<usize>,
}

/// A host that is taking its steps of a stage.
struct Turn<'a> {
    host: Id,
    steps: VecDeque<&'a Step>,
    has_begun: bool,
    is_stopped: bool,
    /// For what another host has yet to do.
    waits: bool,
}

struct Playbook<'a> {
    world: &'a mut World,
    hosts: &'a Hosts,
    command: &'a Command,
    schedule: &'a Schedule,
    records: Vec<Record>,
}

pub fn run(world: &mut World, hosts: &Hosts, command: &Command) -> Report {
    world.trace(|| format!("\nRUN {command:?}"));
    let mut report = Report::default();
    for is_second in [false, true] {
        let surveyed = match world.fate.early_survey.take() {
            Some((earlier, busy)) => hosts.survey(&earlier, Some(busy)),
            None => hosts.survey(world, None),
        };
        world.is_planned_as_down =
            surveyed.iter().flat_map(|host| &host.info).all(|it| it.ready_api_server().is_none());
        let plan = command.plan(world, hosts, &surveyed, is_second);
        for (name, it) in &plan.hosts {
            world.trace(|| format!("{name} is {:?}: {:?} ({})", it.state, it.action, it.note.reason));
        }
        report.warnings.extend(plan.warnings);
        let schedule = &plan.schedule.unwrap();
        let records = vec![Record::default(); world.machines.len()];
        let mut playbook = Playbook { world, hosts, command, schedule, records };
        let plans_again = playbook.run_stages();
        let records = playbook.records;
        if world.fate.is_playbook_killed {
            return Report { has_failed: true, warnings: report.warnings, ..Report::default() };
        }
        let summaries = || schedule.hosts.values().map(|host| &host.summary);
        report.refusals = summaries().filter_map(|summary| summary.refusal.clone()).collect();
        report.has_failed =
            !report.refusals.is_empty() || records.iter().any(|it| it.failed_in.or(it.held_in).is_some());
        report.asks_for_repair |= records.iter().any(|record| record.memory.is_pinned)
            || summaries()
                .any(|it| it.left.is_some() || it.told.iter().any(|line| line.starts_with("not finished")));
        if !plans_again {
            break;
        }
    }
    report
}

impl<'a> Playbook<'a> {
    /// Returns whether a second survey is due.
    fn run_stages(&mut self) -> bool {
        for (place, stage) in self.schedule.stages.iter().enumerate() {
            if self.world.fate.is_playbook_killed {
                break;
            }
            if stage.plans_again {
                return self.records.iter().all(|record| record.failed_in.is_none());
            }
            self.world.trace(|| format!("{}:", stage.title));
            self.run_stage(place, stage);
        }
        false
    }

    /// The hosts at work take their steps in any order.
    fn run_stage(&mut self, place: usize, stage: &'a Stage) {
        let schedule = self.schedule;
        let mut queue: Vec<_> = stage.hosts.iter().map(|name| (self.world.called(name), name)).collect();
        queue.sort_by_key(|(host, _)| std::cmp::Reverse(*host));
        // A host with a failed task has left the play.
        queue.retain(|(host, _)| self.records[*host].failed_in.or(self.records[*host].held_in).is_none());
        let mut turns: Vec<Turn<'a>> = Vec::new();
        while !(self.world.fate.is_playbook_killed || (queue.is_empty() && turns.is_empty())) {
            while let Some((host, name)) = queue.pop_if(|_| stage.at_once == 0 || turns.len() < stage.at_once)
            {
                let steps = schedule.hosts[name].steps[&place].iter().collect();
                self.records[host].memory.token = None;
                turns.push(Turn { host, steps, has_begun: false, is_stopped: false, waits: false });
            }
            let free: Vec<_> = (0..turns.len()).filter(|turn| !turns[*turn].waits).collect();
            let next = if free.is_empty() { 0 } else { self.world.dice.pick(&free) };
            if self.advance(&mut turns[next], place, free.len() > 1) {
                turns.retain(|turn| !turn.steps.is_empty());
                turns.iter_mut().for_each(|turn| turn.waits = false);
            }
        }
    }

    /// Returns whether the host's next step is over.
    fn advance(&mut self, turn: &mut Turn<'a>, place: usize, may_wait: bool) -> bool {
        let (host, step) = (turn.host, turn.steps[0]);
        if !std::mem::replace(&mut turn.has_begun, true) {
            self.world.fate.struck_since_guard = false;
            turn.is_stopped = self.holds_back(host, place);
            if turn.is_stopped {
                turn.steps.pop_front();
                return true;
            }
        }
        if !turn.is_stopped || step.always {
            let outcome = self.take(host, step);
            turn.waits = may_wait && matches!(outcome, Err(Halt::Waiting(_)));
            if turn.waits {
                return false;
            }
            if outcome.is_err() {
                self.records[host].failed_in.get_or_insert(place);
                turn.is_stopped = true;
            }
        }
        turn.steps.pop_front();
        true
    }

    fn holds_back(&mut self, host: Id, place: usize) -> bool {
        let stage = &self.schedule.stages[place];
        let has_stopped_by = |needed: usize, name: &String| {
            let record = &self.records[self.world.called(name)];
            record.failed_in.or(record.held_in).is_some_and(|at| at <= needed)
        };
        let is_unmet = (stage.needs.iter()).any(|need| {
            self.schedule.stages[need.stage].hosts.iter().any(|name| has_stopped_by(need.stage, name))
        });
        if is_unmet && !stage.can_wait {
            self.records[host].held_in = Some(place);
        }
        is_unmet || (stage.can_wait && self.records.iter().any(|record| record.memory.is_pinned))
    }

    fn take(&mut self, host: Id, step: &Step) -> Result<(), Halt> {
        let world = &mut *self.world;
        let at = step.host.as_ref().map_or(host, |name| world.called(name));
        world.fate.is_step_long = false;
        world.pass_moment(at);
        world.fate.is_step_cut = false;
        let outcome = if world.fate.is_playbook_killed || !world[at].answers_ssh() {
            Err(Halt::Failed("it was never begun"))
        } else {
            let mut run = Run {
                node: &self.schedule.hosts[&world[host].name].node,
                cluster: &self.schedule.cluster,
                hosts: self.hosts,
                command: self.command,
                memory: &mut self.records[host].memory,
                world,
                host,
                at,
                changes: 0,
                holds_lock: holds_the_lock(&step.op),
            };
            run.take(&step.op)
                .and_then(|()| run.expect(run.world[at].answers_ssh(), "the connection was lost"))
        };
        world.trace(|| {
            let end = match outcome {
                Ok(()) => String::new(),
                Err(Halt::Failed(why)) => format!(" FAILS: {why}"),
                Err(Halt::Waiting(what)) => format!(" WAITS IN VAIN for {what}"),
            };
            format!("  {} on {}: {}{end}", world[host].name, world[at].name, serde_json::json!(step.op))
        });
        outcome
    }
}
