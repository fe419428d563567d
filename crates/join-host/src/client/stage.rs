//! How far a request has come, so that whoever gives up on it can say where it hung.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, PoisonError};

use join_core::{Fault, Reason};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Connection,
    Handshake,
    Answer,
    /// The server has asked, with this status, to be tried again later.
    Deferred(u16),
}

#[derive(Clone, Debug, Default)]
pub struct Tracker(Arc<Mutex<Stage>>);

thread_local! {
    static CURRENT: RefCell<Tracker> = RefCell::default();
}

impl Tracker {
    /// The one that this thread's requests report to.
    pub fn current() -> Self {
        CURRENT.with_borrow(Self::clone)
    }

    /// Makes it that one.
    pub fn follow_this_thread(self) {
        CURRENT.set(self);
    }

    pub fn reach(&self, stage: Stage) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = stage;
    }

    pub fn stage(&self) -> Stage {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Stage {
    /// The fault of a request whose time ran out here.
    pub fn out_of_time(self) -> Fault {
        match self {
            Self::Connection => Fault::new(Reason::Timeout, "no answer in time"),
            Self::Handshake => Fault::new(
                Reason::Timeout,
                "the port accepted the connection, but the TLS handshake stalled",
            )
            .with_hint(
                "Large packets may be lost on the way: check the MTU of this host, and of any tunnel or VPN. \
                     A balancer whose backend is silent, or a server that hangs, looks the same.",
            ),
            Self::Answer => {
                Fault::new(Reason::Timeout, "the TLS handshake passed, but no answer came in time")
                    .with_hint("The server is overloaded, or waits for etcd. Its log says which.")
            }
            Self::Deferred(status) => {
                let msg = format!("it answered {status}, and asked to be tried again later");
                Fault::not_ready(msg, Vec::new()).with_status(status)
            }
        }
    }
}
