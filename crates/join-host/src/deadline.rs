//! The moment by which a call must be over.

use std::time::{Duration, Instant};

use join_core::Timeout;

#[derive(Clone, Copy, Debug)]
pub struct Deadline(Instant);

impl Deadline {
    pub fn after(duration: Duration) -> Self {
        Self(Instant::now() + duration)
    }

    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }

    /// This deadline, or `limit` from now if that comes sooner.
    pub fn within(self, limit: Duration) -> Self {
        Self::after(self.remaining().min(limit))
    }
}

impl From<Timeout> for Deadline {
    fn from(timeout: Timeout) -> Self {
        Self::after(timeout.duration())
    }
}
