//! Tries several servers at once. Threads that lose are left behind, and end with the process.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use join_core::selection::{PATIENCE, Trials};
use join_core::{Endpoint, Result};

use crate::Deadline;
use crate::client::stage::Tracker;

/// An attempt reports its own failure at the deadline, and needs a moment to do so.
const REPORTING_TIME: Duration = Duration::from_millis(100);

/// Returns as soon as it is clear which server is the first usable one.
pub fn first_usable<T: Send + 'static>(
    servers: Vec<Endpoint>,
    deadline: Deadline,
    attempt: impl Fn(&Endpoint, Deadline) -> Result<T> + Send + Sync + 'static,
) -> Result<Trials<T>> {
    let mut trials = Trials::new(servers)?;
    let patience = deadline.within(PATIENCE);
    let attempt = Arc::new(attempt);
    let (sender, receiver) = mpsc::channel();
    let trackers: Vec<_> = trials.servers.iter().map(|_| Tracker::default()).collect();
    for (index, server) in trials.servers.iter().cloned().enumerate() {
        let (sender, attempt, tracker) = (sender.clone(), attempt.clone(), trackers[index].clone());
        thread::spawn(move || {
            tracker.follow_this_thread();
            sender.send((index, attempt(&server, deadline))).is_ok()
        });
    }
    while !trials.awaited().is_empty() {
        let wait = match trials.first_usable() {
            Some(_) => patience.remaining(),
            None => deadline.remaining() + REPORTING_TIME,
        };
        let Ok((index, outcome)) = receiver.recv_timeout(wait) else { break };
        trials.outcomes[index] = Some(outcome);
    }
    for index in trials.awaited() {
        trials.outcomes[index] = Some(Err(trackers[index].stage().out_of_time()));
    }
    Ok(trials)
}

/// Does `work` for every item at once, and waits for all of them.
pub fn each<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(joined).collect()
    })
}

pub fn joined<T>(thread: thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
