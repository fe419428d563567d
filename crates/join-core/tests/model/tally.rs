//! Counts how the seeds have ended.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Formatter};

use crate::fault::Fault;
use crate::operator::{Effort, Remedy};
use crate::scenario::Operation;

pub struct Ending {
    pub seed: u64,
    pub operation: Operation,
    pub fault: Fault,
    pub strikes: usize,
    pub writes: usize,
    pub outcome: Result<Effort, String>,
}

#[derive(Default)]
pub struct Tally {
    /// With no remedy if a promise was broken.
    counts: BTreeMap<(Operation, Fault, Option<Remedy>), usize>,
    /// By what was broken, which a colon parts from the details.
    pub broken: BTreeMap<(Operation, String), Vec<u64>>,
    strikes: usize,
    writes: usize,
    most_runs: usize,
}

impl Tally {
    pub fn add(&mut self, Ending { seed, operation, fault, strikes, writes, outcome }: Ending) {
        *self
            .counts
            .entry((operation, fault, outcome.as_ref().ok().map(|effort| effort.remedy)))
            .or_default() += 1;
        (self.strikes, self.writes) = (self.strikes + strikes, self.writes + writes);
        match outcome {
            Ok(effort) => self.most_runs = self.most_runs.max(effort.calm_runs),
            Err(broken) => self
                .broken
                .entry((operation, broken.split(':').next().unwrap().to_owned()))
                .or_default()
                .push(seed),
        }
    }

    fn row(
        &self,
        out: &mut Formatter<'_>,
        title: &str,
        is_in: impl Fn(Operation, Fault) -> bool,
    ) -> fmt::Result {
        write!(out, "{title:<26}")?;
        for column in [Remedy::RunAgain, Remedy::Consent, Remedy::OtherCommand, Remedy::NoneLeft]
            .map(Some)
            .into_iter()
            .chain([None])
        {
            let cells = self
                .counts
                .iter()
                .filter(|((operation, fault, remedy), _)| is_in(*operation, *fault) && *remedy == column);
            write!(out, "{:>12}", cells.map(|(_, count)| count).sum::<usize>())?;
        }
        writeln!(out)
    }
}

impl Display for Tally {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "{:26}   run again     consent     command      backup      BROKEN", "")?;
        let pairs = BTreeSet::from_iter(self.counts.keys().map(|(operation, fault, _)| (*operation, *fault)));
        for pair in &pairs {
            self.row(out, &format!("{:?}, {:?}", pair.0, pair.1), |operation, fault| {
                (operation, fault) == *pair
            })?;
        }
        writeln!(out)?;
        for own in BTreeSet::from_iter(pairs.iter().map(|pair| pair.0)) {
            self.row(out, &format!("{own:?}"), |operation, _| operation == own)?;
        }
        writeln!(out)?;
        for own in BTreeSet::from_iter(pairs.iter().map(|pair| pair.1)) {
            self.row(out, &format!("{own:?}"), |_, fault| fault == own)?;
        }
        writeln!(out)?;
        self.row(out, "All", |_, _| true)?;
        let Self { strikes, writes, most_runs, .. } = self;
        writeln!(
            out,
            "{strikes} faults, {writes} acknowledged writes, at most {most_runs} undisturbed runs for a seed"
        )?;
        self.broken.iter().try_for_each(|((operation, broken), seeds)| {
            writeln!(
                out,
                "{operation:?}: {broken}, with {} seeds such as {:?}",
                seeds.len(),
                &seeds[..seeds.len().min(5)]
            )
        })
    }
}
