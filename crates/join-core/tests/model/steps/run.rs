//! What a step works with. A fault may come before each of its effects.

use join_core::Endpoint;
use join_core::pending::Work;
use join_core::plan::step::{ClusterBrief, NodeBrief};

use super::Outcome;
use crate::command::{Command, Hosts};
use crate::etcd::Store;
use crate::machine::{Disk, Harm, Id, Manifest};
use crate::world::World;

pub enum Halt {
    Failed(&'static str),
    /// It fails unless another host of the stage brings this about.
    Waiting(&'static str),
}

/// What one step of a host leaves for its next.
#[derive(Clone, Default)]
pub struct Memory {
    pub token: Option<u32>,
    pub server: Option<Endpoint>,
    pub mended: bool,
    pub is_pinned: bool,
}

pub struct Run<'a> {
    pub world: &'a mut World,
    /// The host that the step is for, and the one that it runs on.
    pub host: Id,
    pub at: Id,
    pub node: &'a NodeBrief,
    pub cluster: &'a ClusterBrief,
    pub hosts: &'a Hosts,
    pub command: &'a Command,
    pub memory: &'a mut Memory,
    pub changes: usize,
    pub holds_lock: bool,
}

impl Run<'_> {
    pub fn disk(&self) -> &Disk {
        &self.world[self.at].disk
    }

    pub fn is_control_plane(&self) -> bool {
        self.world[self.host].is_control_plane()
    }

    pub fn expect(&self, holds: bool, otherwise: &'static str) -> Outcome {
        holds.then_some(()).ok_or(Halt::Failed(otherwise))
    }

    pub fn wait_for<T>(&mut self, what: &'static str, look: impl Fn(&World, Id) -> Option<T>) -> Outcome<T> {
        if look(self.world, self.at).is_none() {
            self.world.wait_a_while();
        }
        look(self.world, self.at).ok_or(Halt::Waiting(what))
    }

    pub fn wait_until(&mut self, what: &'static str, holds: impl Fn(&World, Id) -> bool) -> Outcome {
        self.wait_for(what, |world, at| holds(world, at).then_some(()))
    }

    /// An effect that may be refused at the last moment.
    pub fn attempt(&mut self, effect: impl FnOnce(&mut World, Id) -> Outcome) -> Outcome {
        self.world.pass_moment(self.at);
        self.expect(!self.world.fate.is_step_cut, "the step was cut off")?;
        let voters = self.voters_with_quorum();
        effect(self.world, self.at)?;
        self.changes += 1;
        self.world.effects += 1;
        self.world.fate.is_step_long = self.holds_lock;
        self.world.settle();
        self.watch_quorum(voters);
        Ok(())
    }

    /// An effect that needs no space on the disk.
    pub fn act(&mut self, effect: impl FnOnce(&mut World, Id)) -> Outcome {
        self.attempt(|world, at| {
            effect(world, at);
            Ok(())
        })
    }

    pub fn rename_or_remove(&mut self, edit: impl FnOnce(&mut Disk)) -> Outcome {
        self.act(|world, at| edit(&mut world[at].disk))
    }

    pub fn write(&mut self, edit: impl FnOnce(&mut Disk)) -> Outcome {
        self.attempt(|world, at| {
            world[at].has_space.then(|| edit(&mut world[at].disk)).ok_or(Halt::Failed("the disk is full"))
        })
    }

    pub fn begin(&mut self, work: Work, text: &str) -> Outcome {
        self.write(|disk| drop(disk.pending.insert(work, text.to_owned())))
    }

    pub fn note(&mut self, work: Work) -> Outcome {
        if self.has(work) { Ok(()) } else { self.begin(work, "") }
    }

    pub fn end(&mut self, work: Work) -> Outcome {
        if self.has(work) { self.rename_or_remove(|disk| drop(disk.pending.remove(&work))) } else { Ok(()) }
    }

    pub fn has(&self, work: Work) -> bool {
        self.disk().pending.contains_key(&work)
    }

    /// The API server that this control plane's admin.conf gets.
    pub fn admin(&mut self) -> Outcome<Id> {
        self.wait_for("the API", |world, at| world.as_admin(at, &[]))
    }

    pub fn any_control_plane(&mut self) -> Outcome<Id> {
        let servers = &self.cluster.servers;
        self.wait_for("any API server", |world, at| world.as_admin(at, servers))
    }

    pub fn commit(&mut self, edit: impl Fn(&mut Store)) -> Outcome {
        let server = self.admin()?;
        self.commit_through(server, edit)
    }

    pub fn commit_through(&mut self, server: Id, edit: impl Fn(&mut Store)) -> Outcome {
        self.attempt(|world, at| {
            let works = world.connects(at, server) && world.serves(server);
            works.then(|| world.replicate(server, edit)).ok_or(Halt::Failed("the API went away"))
        })
    }

    pub fn restart_kubelet(&mut self) -> Outcome {
        self.watch_harm(Harm::KubeletRestart);
        self.act(World::start_service)?;
        self.expect(self.world[self.at].running.service, "the kubelet does not start")
    }

    pub fn restart_marked_kubelet(&mut self) -> Outcome {
        self.restart_kubelet()?;
        self.rename_or_remove(|disk| disk.restart_pending = false)
    }

    /// Ends the processes. A kubelet that runs starts them again.
    pub fn restart_pods(&mut self, api_server: bool, etcd: bool) -> Outcome {
        self.watch_harm(Harm::ComponentRestart);
        if etcd {
            self.watch_restart_of_etcd();
        }
        self.act(|world, at| {
            let running = &mut world[at].running;
            running.api_server.take_if(|_| api_server);
            running.etcd.take_if(|_| etcd);
        })
    }

    pub fn stop_pods(&mut self, with_etcd: bool) -> Outcome {
        self.watch_harm(Harm::ComponentRestart);
        let stop = |manifest: &mut Manifest, process: &mut Option<i64>| {
            if *manifest == Manifest::InPlace {
                *manifest = Manifest::Stopped;
            }
            *process = None;
        };
        if with_etcd {
            self.act(|world, at| {
                let machine = &mut world[at];
                stop(&mut machine.disk.etcd, &mut machine.running.etcd);
            })?;
        }
        self.act(|world, at| {
            let machine = &mut world[at];
            stop(&mut machine.disk.api_server, &mut machine.running.api_server);
        })
    }
}
