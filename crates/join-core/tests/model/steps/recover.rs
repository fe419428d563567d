//! Backups and restores.

use join_core::pending::{Work, recovery};

use super::{Halt, Outcome, Run};
use crate::etcd::Store;
use crate::machine::{Harm, Manifest};

const REVISION_BUMP: u64 = 1_000_000;

/// The marks before and after the data is swapped.
pub fn marks(rebuilds: bool) -> (Work, Work) {
    if rebuilds { (Work::Rebuild, Work::Rebuilt) } else { (Work::Restore, Work::Recovered) }
}

impl Run<'_> {
    pub fn back_up(&mut self) -> Outcome {
        self.admin()?;
        self.expect(self.world[self.at].running.has_leader, "its member is not current")?;
        self.write(|_| ())?;
        self.world.backup = Some(self.disk().clone());
        Ok(())
    }

    pub fn unpacked(&self) -> Outcome<Store> {
        let backup = self.world.backup.as_ref().filter(|_| self.disk().has_unpacked_backup);
        Ok(backup
            .and_then(|backup| backup.data.clone())
            .ok_or(Halt::Failed("no snapshot is unpacked"))?
            .store)
    }

    pub fn prepare_restore(&mut self, rebuilds: bool, from_snapshot: bool, highest: u64) -> Outcome {
        self.expect(rebuilds || self.disk().has_etcd_manifest(), "it has no manifest of etcd")?;
        self.expect(
            !rebuilds || self.disk().api_server != Manifest::InPlace,
            "kubeadm's preflight finds manifests",
        )?;
        if from_snapshot {
            self.stage(self.unpacked()?, highest)?;
        }
        self.rename_or_remove(|disk| disk.has_unpacked_backup &= rebuilds)
    }

    fn stage(&mut self, store: Store, highest: u64) -> Outcome {
        let revision = highest.max(store.revision) + REVISION_BUMP;
        let replica = self.world.lone_replica(self.at, Store { revision, ..store });
        self.rename_or_remove(|disk| disk.staged = None)?;
        self.write(|disk| disk.staged = Some(replica))
    }

    pub fn stop(&mut self) -> Outcome {
        self.note(Work::Stopped)?;
        Work::RECOVERY.into_iter().try_for_each(|work| self.end(work))?;
        if self.world.is_kubeadm() { self.stop_pods(true) } else { self.stop_service() }
    }

    /// Returns whether the data has yet to be swapped.
    pub fn begin_restore(&mut self, snapshot: &str, rebuilds: bool, is_anew: bool) -> Outcome<bool> {
        let reached = recovery(&self.disk().pending).map(|(work, _)| work).filter(|_| !is_anew);
        if reached.is_some_and(|work| work >= Work::Rebuilt) {
            return Ok(false);
        }
        self.watch_harm(Harm::Reset);
        self.begin(marks(rebuilds).0, snapshot)?;
        [Work::Recovered, Work::Rebuilt, Work::Stopped]
            .into_iter()
            .try_for_each(|work| self.end(work))
            .map(|()| true)
    }

    pub fn restore_keys(&mut self) -> Outcome {
        self.expect(self.disk().has_unpacked_backup, "no backup is unpacked")?;
        let ca = self.world.backup.as_ref().and_then(|backup| backup.ca);
        self.write(|disk| (disk.ca, disk.has_ca_key) = (ca, true))
    }

    pub fn restore(&mut self, snapshot: &str, rebuilds: bool, highest: u64, is_anew: bool) -> Outcome {
        let (before, after) = marks(rebuilds);
        if self.begin_restore(snapshot, rebuilds, is_anew)? {
            self.stop_pods(true)?;
            if let Some(own) = self.disk().data.clone().filter(|_| snapshot.is_empty()) {
                self.stage(own.store, highest)?;
            }
            self.expect(self.disk().staged.is_some(), "there is no data to restore")?;
            if rebuilds {
                self.restore_keys()?;
            }
            self.rename_or_remove(|disk| disk.data = None)?;
            self.begin(after, snapshot)?;
        }
        self.end(before)?;
        self.rename_or_remove(|disk| {
            (disk.data, disk.staged, disk.has_unpacked_backup) =
                (disk.data.take().or(disk.staged.take()), None, false);
        })?;
        self.rename_or_remove(|disk| {
            let stopped =
                [&mut disk.etcd, &mut disk.api_server].into_iter().filter(|it| **it == Manifest::Stopped);
            stopped.for_each(|manifest| *manifest = Manifest::InPlace);
        })?;
        if rebuilds { Ok(()) } else { self.let_kubelet_start().and_then(|()| self.restart_kubelet()) }
    }

    pub fn finish_rebuild(&mut self, snapshot: &str) -> Outcome {
        if self.world.is_kubeadm() {
            self.mark_control_plane()?;
        }
        self.begin(Work::Recovered, snapshot)?;
        self.end(Work::Rebuilt)
    }
}
