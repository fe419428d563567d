//! The promises that a step can break as it acts. They are judged by the machines and the command line, not the plan.

use join_core::pending::Work;
use join_core::plan::schedule::RunMode;

use super::Run;
use crate::machine::{Harm, Id};

impl Run<'_> {
    pub fn voters_with_quorum(&self) -> Option<usize> {
        let led = self.world.ids().find(|id| self.world[*id].running.has_leader)?;
        Some(self.world.store(led).voters().count())
    }

    /// `voters` had a quorum before the effect.
    pub fn watch_quorum(&mut self, voters: Option<usize>) {
        if let Some(voters) = voters.filter(|_| !self.world.has_quorum()) {
            self.judge_loss_of_quorum(voters);
        }
    }

    /// The moment between its end and its start.
    pub fn watch_restart_of_etcd(&mut self) {
        let Some(voters) = self.voters_with_quorum() else { return };
        let mut meanwhile = self.world.clone();
        meanwhile[self.at].running.etcd = None;
        meanwhile.elect();
        if !meanwhile.has_quorum() {
            self.judge_loss_of_quorum(voters);
        }
    }

    fn judge_loss_of_quorum(&mut self, voters: usize) {
        let Self { command, at, .. } = *self;
        let is_meant = command.destroy || self.is_replacing_etcd();
        // One or two members cannot restart and keep it, and the renewal of a cluster that was down restarts all.
        let must_restart = (voters <= 2 || self.world.is_planned_as_down)
            && self.world[at].may_suffer == Harm::ComponentRestart;
        let is_excused = is_meant || must_restart || self.world.fate.struck_since_guard;
        self.world.promise(is_excused, |world| format!("a step has cost the quorum: on {}", world[at].name));
    }

    /// A recovery stops the old cluster. The client's keys show whether it should have.
    fn is_replacing_etcd(&self) -> bool {
        let is_marked = Work::RECOVERY.into_iter().chain([Work::Stopped]).any(|work| self.has(work));
        self.command.mode == RunMode::Recover && is_marked
    }

    pub fn watch_harm(&mut self, harm: Harm) {
        let at = self.at;
        let is_allowed = harm <= self.world[at].may_suffer;
        self.world.promise(is_allowed, |world| format!("a bystander suffers a {harm:?}: {}", world[at].name));
    }

    fn expect_consent(&mut self, deed: &str, id: Id, lists: &[&[String]]) {
        let machine = &self.world[id];
        let is_given = lists.iter().any(|list| list.contains(&machine.name))
            || (self.command.mode == RunMode::Recover && machine.is_control_plane());
        self.world.promise(is_given, |world| format!("{deed} without consent: {}", world[id].name));
    }

    /// Consent to a rejoin holds for no complete member.
    pub fn watch_reset(&mut self) {
        let (command, at) = (self.command, self.at);
        self.watch_harm(Harm::Reset);
        self.expect_consent("a reset", at, &[&command.rejoin]);
        let server = self.world.kubelets_way(at).filter(|_| self.disk().unfinished.is_none());
        let works = server.is_some_and(|server| self.world.is_ready(at, server));
        self.world.promise(!works, |world| format!("a working node is reset: {}", world[at].name));
    }

    pub fn watch_wipe(&mut self, keeps_data: bool) {
        let (command, at) = (self.command, self.at);
        self.watch_harm(Harm::Reset);
        self.expect_consent("a reset", at, &[&command.remove]);
        let is_kept = keeps_data
            || command.mode != RunMode::Recover
            || self.disk().data.is_none()
            || command.remove.contains(&self.world[at].name);
        self.world.promise(is_kept, |world| format!("a recovery deletes etcd's data: on {}", world[at].name));
    }

    pub fn watch_removal_of_member(&mut self, host: Id) {
        let command = self.command;
        self.expect_consent(
            "a member is removed",
            host,
            &[&command.remove, &command.rejoin, &command.remove_etcd_members],
        );
    }

    pub fn watch_deletion_of_node(&mut self, host: Id) {
        let command = self.command;
        self.expect_consent("a Node is deleted", host, &[&command.remove]);
    }

    pub fn watch_founding(&mut self) {
        let at = self.at;
        let has_joined =
            |id: &Id| self.world[*id].disk.data.is_some() || self.world[*id].disk.kubelet.is_some();
        let is_first = !self.world.ids().filter(|id| *id != at).any(|id| has_joined(&id));
        self.world.promise(is_first, |world| format!("a second cluster is founded: on {}", world[at].name));
    }

    pub fn watch_new_kubelet(&mut self, release: u32) {
        let is_older = |id: &Id| {
            self.world[*id].disk.admin.is_some() && self.world[*id].disk.component_releases[1] < release
        };
        let older = self.world.ids().filter(|_| self.world.is_kubeadm()).find(is_older);
        self.world.promise(older.is_none(), |_| "a kubelet is newer than an API server".to_owned());
    }
}
