//! The `k0s` program on a controller.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use join_core::distro::Role;
use join_core::token::MAX_BYTES;
use join_core::values::Lifetime;
use join_core::{Fault, Host, Reason, Result, Secret};

use crate::Deadline;

pub struct K0s<'a> {
    pub data_dir: &'a Path,
    pub deadline: Deadline,
}

impl K0s<'_> {
    pub fn create_token(&self, role: Role, lifetime: Lifetime) -> Result<Secret> {
        let expiry = format!("--expiry={}s", lifetime.0.as_secs());
        self.run(&["token", "create", role_flag(role), &expiry]).map(Secret::from)
    }

    pub fn has_token(&self, id: &str) -> Result<bool> {
        let is_its_row =
            |row: &str| row.split(|c: char| !c.is_alphanumeric()).find(|cell| !cell.is_empty()) == Some(id);
        // k0s refuses to list without a role, although its help says otherwise.
        for role in [Role::Worker, Role::ControlPlane] {
            if self.run(&["token", "list", role_flag(role)])?.lines().any(is_its_row) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn invalidate_token(&self, id: &str) -> Result<()> {
        self.run(&["token", "invalidate", id]).map(drop)
    }

    pub fn leave_etcd(&self, peer: &Host) -> Result<()> {
        self.run(&["etcd", "leave", &format!("--peer-address={peer}")]).map(drop)
    }

    fn run(&self, words: &[&str]) -> Result<String> {
        let command = format!("`k0s {}`", words[..2].join(" "));
        let failed = |why: String| {
            Fault::new(Reason::HostError, format!("{command} failed: {why}"))
                .with_hint("Run this as root on a running controller, with k0s on PATH.")
        };
        let mut child = Command::new("k0s")
            .args(words)
            .arg(format!("--data-dir={}", self.data_dir.display()))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| failed(error.to_string()))?;
        let pipes = [drain(child.stdout.take()), drain(child.stderr.take())];
        let [Ok(output), Ok(errors)] = pipes.map(|pipe| pipe.recv_timeout(self.deadline.remaining())) else {
            // It may have ended by itself just now.
            let _ = child.kill();
            return Err(Fault::new(Reason::Timeout, format!("{command} did not finish in time"))
                .with_hint("Check that this controller's API server is ready."));
        };
        match child.wait().map_err(|error| failed(error.to_string()))? {
            status if status.success() => Ok(output),
            status => Err(failed(errors.trim().lines().last().map_or(status.to_string(), str::to_owned))),
        }
    }
}

fn role_flag(role: Role) -> &'static str {
    if role == Role::Worker { "--role=worker" } else { "--role=controller" }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        pipe.map(|pipe| pipe.take(MAX_BYTES as u64).read_to_end(&mut bytes));
        sender.send(String::from_utf8_lossy(&bytes).into_owned()).is_ok()
    });
    receiver
}
