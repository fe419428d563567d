//! When a wait is over.

use std::time::Duration;

use join_core::Fault;
use join_core::Reason::{self, NotReady, Refused, Timeout, Unauthorized, WrongCa, WrongName};
use join_core::waiting::{Progress, Require};

const PASS: Option<Reason> = None;

/// A target that was asked every five seconds, and failed for these reasons.
fn after(outcomes: &[Option<Reason>]) -> Progress {
    let mut progress = Progress::default();
    for (outcome, second) in outcomes.iter().zip((0..).step_by(5)) {
        progress.record(
            outcome.map_or(Ok(200), |reason| Err(Fault::new(reason, ""))),
            Duration::from_secs(second),
        );
    }
    progress
}

#[test]
fn successes_count_only_in_a_row_and_the_last_cause_is_reported() {
    for (outcomes, shortfall) in [
        (&[Some(Refused), PASS, PASS][..], None),
        (&[PASS, Some(Refused), PASS], Some(NotReady)),
        (&[PASS, PASS, Some(Refused), Some(Unauthorized)], Some(Unauthorized)),
        (&[], Some(Timeout)),
    ] {
        assert_eq!(after(outcomes).shortfall(2).map(|fault| fault.reason), shortfall, "{outcomes:?}");
        assert_eq!(Require::All.is_met(&[after(outcomes)], 2), shortfall.is_none());
    }
}

#[test]
fn only_ten_seconds_of_the_same_wrong_certificate_end_a_wait_early() {
    for (outcomes, hopeless) in [
        (&[Some(WrongCa); 3][..], true),
        (&[Some(WrongName); 3], true),
        (&[Some(Refused), Some(WrongCa), Some(WrongCa)], false),
        (&[Some(WrongCa), Some(WrongName), Some(WrongCa)], false),
        (&[Some(WrongCa), PASS, Some(WrongCa), Some(WrongCa)], false),
        (&[Some(Unauthorized); 9], false),
    ] {
        assert_eq!(after(outcomes).is_hopeless(), hopeless, "{outcomes:?}");
    }
}

#[test]
fn one_target_decides_success_under_any_and_failure_under_all() {
    let mixed = [after(&[PASS]), after(&[Some(WrongCa); 3])];
    assert!(Require::Any.is_met(&mixed, 1) && !Require::Any.is_hopeless(&mixed));
    assert!(!Require::All.is_met(&mixed, 1) && Require::All.is_hopeless(&mixed));
}
