//! The real planner on a model of a cluster, under faults. docs/faults.md has the method.
//!
//! It is a binary of its own, so that `make chaos-model` optimises no other test.
#![cfg(test)]

mod client;
mod command;
mod dice;
mod etcd;
mod fault;
mod goal;
mod machine;
mod network;
mod operator;
mod playbook;
mod scenario;
mod steps;
mod survey;
mod tally;
mod world;

use std::ops::Range;

use self::dice::Dice;
use self::fault::Fault;
use self::operator::{Effort, Remedy};
use self::scenario::{Founded, Operation, Scenario};
use self::tally::{Ending, Tally};

const QUICK_SEEDS: Range<u64> = 0..400;

fn draw_fault(dice: &mut Dice, scenario: &Scenario) -> Fault {
    use Fault::*;
    let mut faults = vec![KilledPlaybook, KilledStep, PowerCut, Reboot, Partition, FullDisk];
    faults.extend(scenario.hosts.vip.map(|_| [DeadVip; 2]).into_iter().flatten());
    faults.extend(matches!(scenario.operation, Operation::Found | Operation::Grow).then_some(LostDisk));
    dice.pick(&faults)
}

fn play(scenario: &mut Scenario) -> Result<Effort, String> {
    let effort = scenario.see_through();
    scenario.world.broken.clone().map_or(Ok(()), Err)?;
    if effort.remedy != Remedy::NoneLeft {
        scenario.check_goal()?;
    }
    Ok(effort)
}

/// A rehearsal with no fault counts the moments at which one can come. One seed in three has a second fault.
fn try_seed(seed: u64, founded: &mut Founded, is_traced: bool) -> Ending {
    let mut dice = Dice(seed);
    let mut scenario = Scenario::draw(&mut dice, founded, is_traced);
    let (fault, second) = (draw_fault(&mut dice, &scenario), draw_fault(&mut dice, &scenario));
    let mut rehearsal = scenario.clone();
    let rehearsed = play(&mut rehearsal).map_err(|broken| format!("with no fault, {broken}"));
    let outcome = rehearsed.and_then(|_| {
        let moments = rehearsal.world.fate.moment;
        let first = 1 + dice.below(moments);
        scenario.world.trace(|| format!("\nAgain, with {fault:?} at moment {first} of {moments}"));
        scenario.world.fate.ahead.push((first, fault));
        scenario.world.fate.ahead.extend(dice.one_in(3).then(|| (first + 1 + dice.below(moments), second)));
        play(&mut scenario)
    });
    let Scenario { operation, world, .. } = scenario;
    world.trace(|| {
        outcome
            .as_ref()
            .map_or_else(|broken| format!("BROKEN: {broken}"), |_| "All promises hold.".to_owned())
    });
    Ending {
        seed,
        operation,
        fault,
        strikes: world.fate.struck,
        writes: world.acknowledged_writes(),
        outcome,
    }
}

fn try_seeds(seeds: impl IntoIterator<Item = u64>, is_traced: bool) {
    let (mut founded, mut tally) = (Founded::new(), Tally::default());
    seeds.into_iter().for_each(|seed| tally.add(try_seed(seed, &mut founded, is_traced)));
    println!("{tally}");
    assert!(tally.broken.is_empty(), "promises are broken. `make chaos-model SEEDS=N` shows how");
}

#[test]
fn whatever_the_fault_the_promises_hold_and_more_runs_finish_the_work() {
    try_seeds(QUICK_SEEDS, false);
}

#[test]
#[ignore = "takes minutes: make chaos-model"]
fn many_seeds() {
    let given = std::env::var("SEEDS").unwrap_or_default();
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is a range such as 0..100, or seeds");
    match given.split_once("..") {
        Some((first, end)) => try_seeds(number(first)..number(end), false),
        None => try_seeds(given.split_whitespace().map(number), true),
    }
}
