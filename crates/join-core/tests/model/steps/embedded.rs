//! What k0s and k3s do otherwise, with all of a node in one service.

use join_core::etcd::needs_the_vote_of;
use join_core::membership::Operation;
use join_core::pending::Work;
use join_core::pki::expiry::KUBELET;
use join_core::plan::step::Op;

use super::recover::marks;
use super::{Halt, Outcome, Run, release};
use crate::etcd::Store;
use crate::machine::{Disk, Harm, Release, Running, YEAR};
use crate::network::api_at;
use crate::world::World;

impl Run<'_> {
    /// `None` for a step that is the same as with kubeadm.
    pub fn take_embedded(&mut self, op: &Op) -> Option<Outcome> {
        Some(match op {
            Op::Reset { .. } => {
                self.watch_reset();
                self.reset_service()
            }
            Op::Begin => self.configure_service(),
            Op::Start => self.start_first_time(),
            Op::StopApiServer => self.note(Work::Remove).and_then(|()| self.retire()),
            Op::Wipe { keeps_data, .. } => self.wipe_service(*keeps_data),
            Op::Renew { certificates } => self.renew_by_restart(certificates),
            Op::Restore { snapshot, rebuilds, is_anew, .. } => {
                self.restore_service(snapshot, *rebuilds, *is_anew)
            }
            Op::Revive => self.enable_service(),
            Op::UpgradeControlPlane { version } => self.upgrade_server(release(version)),
            Op::UpgradeKubelet { version } => self.replace_program(Work::UpgradeKubelet, release(version)),
            _ => return None,
        })
    }

    fn configure_service(&mut self) -> Outcome {
        let operation = if self.node.action.founds() { Operation::Init } else { Operation::Join };
        let bootstrap = self.memory.server.clone().zip(self.memory.token);
        self.write(|disk| (disk.unfinished, disk.bootstrap) = (Some(operation), bootstrap))
    }

    fn start_first_time(&mut self) -> Outcome {
        if self.node.action.founds() && self.disk().data.is_none() {
            self.watch_founding();
            let (ca, configured) = (self.world.serial(), self.hosts.vip.map(api_at));
            self.act(|world, at| {
                let replica = world.lone_replica(at, Store { configured, ..Store::default() });
                world.set_up_server(at, replica);
                (world[at].disk.ca, world[at].disk.is_enabled) = (Some(ca), true);
                world.start_service(at);
            })?;
        }
        self.enable_service()?;
        self.wait_until("its kubeconfig", |world, at| {
            world[at].disk.kubelet.is_some() || world[at].disk.admin.is_some()
        })
    }

    fn enable_service(&mut self) -> Outcome {
        self.write(|disk| disk.is_enabled = true)?;
        if self.world[self.at].running.service { Ok(()) } else { self.act(World::start_service) }
    }

    fn pause_service(&mut self) -> Outcome {
        self.watch_harm(if self.is_control_plane() { Harm::ComponentRestart } else { Harm::KubeletRestart });
        self.act(|world, at| world[at].running = Running::default())
    }

    pub fn stop_service(&mut self) -> Outcome {
        self.rename_or_remove(|disk| disk.is_enabled = false)?;
        self.pause_service()
    }

    pub fn retire(&mut self) -> Outcome {
        let (members, name) = (self.world.members(self.at).unwrap_or_default(), &self.world[self.at].name);
        let is_needed = members.iter().any(|own| own.name == *name && needs_the_vote_of(&members, own));
        self.world.fate.struck_since_guard = false;
        if is_needed { self.write(|disk| disk.is_enabled = false) } else { self.stop_service() }
    }

    fn reset_service(&mut self) -> Outcome {
        self.stop_service()?;
        self.rename_or_remove(|disk| {
            *disk =
                Disk { pending: std::mem::take(&mut disk.pending), release: disk.release, ..Disk::default() };
        })
    }

    fn wipe_service(&mut self, keeps_data: bool) -> Outcome {
        self.watch_wipe(keeps_data);
        self.begin(if self.has(Work::Stopped) { Work::Stopped } else { Work::Remove }, "")?;
        self.reset_service()?;
        self.rename_or_remove(|disk| disk.pending.clear())
    }

    fn renew_by_restart(&mut self, names: &[String]) -> Outcome {
        if names.is_empty() {
            return self.enable_service();
        }
        let with_kubelet = names.iter().any(|name| name == KUBELET);
        self.begin(Work::Renew, &names.join(","))?;
        self.pause_service()?;
        self.write(|disk| {
            disk.days_left = [YEAR; 3];
            disk.kubelet.iter_mut().for_each(|conf| conf.days_left = YEAR);
        })?;
        self.enable_service()?;
        self.end(Work::Renew)?;
        if with_kubelet { self.await_ready() } else { Ok(()) }
    }

    /// Their restores do not raise the revision.
    fn restore_service(&mut self, snapshot: &str, rebuilds: bool, is_anew: bool) -> Outcome {
        let (before, after) = marks(rebuilds);
        if self.begin_restore(snapshot, rebuilds, is_anew)? {
            self.stop_service()?;
            let own = self.disk().data.clone().filter(|_| snapshot.is_empty());
            let store = match &own {
                Some(own) => own.store.clone(),
                None => self.unpacked().map_err(|_| Halt::Failed("there is no data to restore"))?,
            };
            let mut replica = self.world.lone_replica(self.at, store);
            // `--cluster-reset` keeps the member's ID.
            if let Some(own) = own.filter(|_| self.world.is_k3s()) {
                (replica.member, replica.store.seats[0].member) = (own.member, own.member);
            }
            if rebuilds {
                self.restore_keys()?;
            }
            self.write(|_| ())?;
            self.act(|world, at| world.set_up_server(at, replica))?;
            self.begin(after, snapshot)?;
        }
        self.end(before)?;
        self.rename_or_remove(|disk| disk.has_unpacked_backup = false)?;
        self.enable_service()
    }

    fn upgrade_server(&mut self, release: Release) -> Outcome {
        self.replace_program(Work::Upgrade, release)?;
        self.await_components()?;
        self.await_release(release)?;
        self.end(Work::Upgrade)
    }

    fn replace_program(&mut self, work: Work, release: Release) -> Outcome {
        self.begin(work, "")?;
        if self.disk().fetched == Some(release) {
            self.write(|disk| disk.release = release)?;
        }
        self.pause_service()?;
        self.enable_service()
    }
}
