//! Asks again and again, inside the process.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use join_core::health::Check;
use join_core::{Endpoint, Reason, Result};

use crate::client::stage::{Stage, Tracker};
use crate::{Client, Deadline};

const INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_secs(3);
/// Resting lengthens a wait by at most this part of it.
const WAIT_PER_REST: u32 = 50;
const API_INTERVAL: Duration = Duration::from_millis(250);
const PATIENT_ATTEMPT: Duration = Duration::from_secs(5);
const QUICK_ATTEMPT: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Target {
    pub component: Option<&'static str>,
    pub server: Endpoint,
    pub client: Client,
    pub check: Check,
}

impl Target {
    pub fn label(&self) -> String {
        self.component.map_or_else(|| self.server.to_string(), |name| format!("{name} at {}", self.server))
    }
}

/// Every outcome with its target's index. Polling ends when the receiver is dropped.
pub fn watch(targets: &[Target], deadline: Deadline) -> Receiver<(usize, Result<u16>)> {
    // Attempts are never cut short by the deadline, so a late one cannot hide the real cause behind `timeout`.
    let patience = PATIENT_ATTEMPT.min(deadline.remaining().mul_f32(0.9));
    let (sender, receiver) = mpsc::channel();
    let started = Instant::now();
    for (index, target) in targets.iter().cloned().enumerate() {
        let sender = sender.clone();
        thread::spawn(move || {
            loop {
                let began = Instant::now();
                let outcome = attempt(&target, patience);
                // A host that is slow to answer, or to start, needs the CPU time that polling takes.
                let slowness = if is_answer(&outcome) { began.elapsed() } else { Duration::ZERO };
                let rest = slowness.max(started.elapsed() / WAIT_PER_REST).clamp(INTERVAL, LONGEST_REST);
                if sender.send((index, outcome)).is_err() {
                    break;
                }
                thread::sleep(rest);
            }
        });
    }
    receiver
}

/// One patient attempt. While it hangs, quick ones notice a server that has come up meanwhile,
/// which TCP's own back-off would take seconds to do.
fn attempt(target: &Target, patience: Duration) -> Result<u16> {
    let probe =
        |target: &Target, limit| target.client.probe(&target.server, target.check, Deadline::after(limit));
    let (sender, patient) = mpsc::channel();
    let tracker = Tracker::default();
    let (copy, follower) = (target.clone(), tracker.clone());
    thread::spawn(move || {
        follower.follow_this_thread();
        sender.send(probe(&copy, patience)).is_ok()
    });
    let (mut pause, ends) = (QUICK_ATTEMPT, Deadline::after(patience));
    loop {
        if let Ok(outcome) = patient.recv_timeout(pause) {
            return outcome;
        }
        // A quick attempt at the very end would hold the patient one's outcome back, perhaps past the deadline.
        if matches!(tracker.stage(), Stage::Deferred(_)) || ends.remaining() < QUICK_ATTEMPT {
            pause = QUICK_ATTEMPT;
            continue;
        }
        let turn = Deadline::after(QUICK_ATTEMPT);
        let outcome = probe(target, QUICK_ATTEMPT);
        // Any other fault may come from the short limit.
        if is_answer(&outcome) {
            return outcome;
        }
        // A server that has accepted the connection would pay for each handshake that is given up.
        pause = if tracker.stage() == Stage::Connection {
            turn.remaining()
        } else {
            2 * pause.max(QUICK_ATTEMPT)
        };
    }
}

fn is_answer(outcome: &Result<u16>) -> bool {
    outcome.as_ref().err().is_none_or(|fault| matches!(fault.reason, Reason::NotReady | Reason::Unauthorized))
}

/// Repeats `look` until it succeeds. At the deadline, the last full look's fault is the answer.
pub fn until<T, E>(deadline: Deadline, mut look: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let mut last = look();
    while last.is_err() && deadline.remaining() > API_INTERVAL {
        thread::sleep(API_INTERVAL);
        let outcome = look();
        if outcome.is_ok() || !deadline.has_passed() {
            last = outcome;
        }
    }
    last
}

/// Repeats `look` while `work` goes on, until it has once returned true.
pub fn during<T>(work: impl FnOnce() -> T, mut look: impl FnMut() -> bool + Send) -> T {
    let (done, is_done) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(
            move || while is_done.recv_timeout(API_INTERVAL) == Err(RecvTimeoutError::Timeout) && !look() {},
        );
        let outcome = work();
        drop(done);
        outcome
    })
}
