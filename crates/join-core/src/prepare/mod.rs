//! What a host needs before kubeadm can make a node of it that runs pods, or why it cannot be one.

mod cni;
mod containerd;
pub mod containerd_config;
pub mod embedded;
mod environment;
pub mod facts;
mod kernel;
mod plan;
mod programs;
mod release;
mod request;
mod runtime;
mod sources;
mod system;
pub mod upgrade;

pub use self::cni::candidate_folders as cni_folders;
pub use self::facts::{Facts, proxy_files, without_swap};
pub use self::plan::{Download, File, Plan};
pub use self::release::Release;
pub use self::request::{Request, Socket};
pub use self::sources::checksum_for;
use self::system::System;
use crate::{Fault, Reason, Result};

/// A plan in the making, with what it is made from.
struct Planner<'a> {
    request: &'a Request,
    facts: &'a Facts,
    system: System,
    plan: Plan,
}

pub fn plan(request: &Request, facts: &Facts) -> Result<Plan> {
    if !facts.has_systemd {
        return Err(unsupported(
            "this host does not run systemd, which kubeadm needs to manage the kubelet",
            "Use a system with systemd, or k3s or k0s.",
        ));
    }
    let mut planner =
        Planner { request, facts, system: System::of(&facts.os_release), plan: Plan::default() };
    planner.kernel()?;
    planner.programs()?;
    planner.runtime()?;
    planner.kubelet_service();
    planner.packages()?;
    planner.download_environment();
    Ok(planner.plan)
}

impl Planner<'_> {
    fn is_member(&self) -> bool {
        self.request.takes_for_member(self.facts.is_member)
    }
}

fn unsupported(msg: impl Into<String>, hint: impl Into<String>) -> Fault {
    Fault::new(Reason::UnsupportedHost, msg).with_hint(hint)
}
