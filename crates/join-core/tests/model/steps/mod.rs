//! Each `Op` as `modules/src/kube_step` carries it out: the same guards, and the same effects in the same order.

mod address;
mod embedded;
mod join;
mod recover;
mod remove;
mod renew;
mod run;
mod upgrade;
mod watch;

use join_core::plan::Action;
use join_core::plan::step::Op;
use join_core::values::Version;

pub use self::run::{Halt, Memory, Run};
use crate::machine::Release;

type Outcome<T = ()> = Result<T, Halt>;

fn release(version: &str) -> Release {
    version.parse::<Version>().unwrap().minor
}

/// Those of `must_be_alone` that change a node.
pub fn holds_the_lock(op: &Op) -> bool {
    use Op::*;
    matches!(op, Start | StopApiServer | Retire | Wipe { .. } | Renew { .. } | RenewKubelet { .. } | Revive)
        || matches!(
            op,
            UpgradeControlPlane { .. } | UpgradeKubelet { .. } | Stop | Restore { .. } | FinishRebuild { .. }
        )
}

impl Run<'_> {
    pub fn take(&mut self, op: &Op) -> Outcome {
        let is_wait = matches!(op, Op::AwaitControlPlane { .. } | Op::AwaitReady { .. });
        if is_wait && self.node.action == Action::Keep && !self.memory.mended {
            return Ok(());
        }
        let embedded = if self.world.is_kubeadm() { None } else { self.take_embedded(op) };
        let outcome = embedded.unwrap_or_else(|| self.take_usual(op));
        if outcome.is_err() && self.node.action == Action::Restore && !self.world.fate.is_step_cut {
            self.world[self.at].disk.has_unpacked_backup = false;
        }
        self.memory.mended |= outcome.is_ok() && self.changes > 0;
        match outcome {
            // Only a step that has changed nothing can be begun again in place of a wait.
            Err(Halt::Waiting(what)) if self.changes > 0 => Err(Halt::Failed(what)),
            outcome => outcome,
        }
    }

    fn take_usual(&mut self, op: &Op) -> Outcome {
        match op {
            // What these look at or write is not in the model.
            Op::AwaitTurn
            | Op::Check
            | Op::HasAddresses { .. }
            | Op::Forget
            | Op::DiscardBackup
            | Op::CheckRestore { .. } => Ok(()),
            Op::CheckPorts { peer } => {
                let peer = self.world.called(&peer.name);
                self.expect(self.world.connects(self.at, peer), "the new host does not answer")
            }
            Op::Prepare => self.prepare(),
            Op::Grant => self.grant(),
            Op::Revoke => self.memory.token.map_or(Ok(()), |token| self.revoke(token)),
            Op::RevokeLeftover { id } => self.revoke(id.parse().unwrap()),
            Op::FindServer => self.find_server(),
            Op::Reset { skips } => self.reset(skips),
            Op::AwaitName => self.await_name(),
            Op::GuardEtcd => self.guard_etcd(),
            Op::Begin => self.begin_join(),
            Op::Start => self.start(),
            Op::AwaitControlPlane { .. } => self.await_components(),
            Op::AwaitEndpoint => self.await_endpoint(),
            Op::SetUp => self.set_up(),
            Op::Confirm => self.confirm(),
            Op::AwaitReady { .. } => self.await_ready(),
            Op::Repoint { mode, to } => self.repoint(*mode, to),
            Op::Proxy { proxy, servers, only_adds } => self.install_proxy(proxy, servers, *only_adds),
            Op::RemoveProxy { makes_room } => self.remove_proxy(*makes_room),
            Op::RecordNames { names } => self.record_names(names),
            Op::Reissue { names } => self.reissue(names),
            Op::Listen { addresses } => self.listen(addresses),
            Op::TryEndpoint => self.try_endpoint(),
            Op::RecordEndpoint { mode } => self.record_endpoint(*mode, None),
            Op::RestartKubeProxy { server, mode, .. } => {
                self.record_endpoint(*mode, server.as_ref())?;
                self.restart_kube_proxy()
            }
            Op::CheckDrain { node, .. } => self.find_node(node).map(drop),
            Op::Drain { node, owner, .. } => self.drain(node, owner),
            Op::Uncordon { node } => self.uncordon(node),
            Op::HandOver { id } => self.hand_over(id),
            Op::StopApiServer => self.stop_api_server(),
            Op::Retire => self.retire(),
            Op::RemoveMember { id, own } => self.remove_member(id, *own),
            Op::Wipe { has_etcd, keeps_data } => self.wipe(*has_etcd, *keeps_data),
            Op::DeleteNode { node, names, addresses } => self.delete_node(node.as_deref(), names, addresses),
            Op::Renew { certificates } => self.renew(certificates),
            Op::GrantRenewal { node } => self.grant_renewal(node),
            Op::RenewKubelet { node } => self.renew_kubelet(node),
            Op::Backup => self.back_up(),
            Op::Unpack { .. } => self.write(|disk| disk.has_unpacked_backup = true),
            Op::PrepareRestore { rebuilds, from_snapshot, highest } => {
                self.prepare_restore(*rebuilds, *from_snapshot, *highest)
            }
            Op::Stop => self.stop(),
            Op::Restore { snapshot, rebuilds, highest, is_anew } => {
                self.restore(snapshot, *rebuilds, *highest, *is_anew)
            }
            Op::FinishRebuild { snapshot } => self.finish_rebuild(snapshot),
            Op::ForgetControlPlanes { .. } => self.admin().and_then(|_| self.await_registered()),
            Op::MarkRestart => self.write(|disk| disk.restart_pending = true),
            Op::RestartKubelet => self.restart_marked_kubelet(),
            Op::CheckManifests { .. } => self.any_control_plane().map(drop),
            Op::Fetch { version } => self.fetch(release(version)),
            Op::PullImages => self.admin().map(drop),
            Op::Revive => self.restore_missing_manifests().and_then(|()| self.await_components()),
            Op::NoteKubeProxy { server } => {
                self.commit(|store| store.kube_proxy_before = Some(server.clone()))
            }
            Op::UpgradeControlPlane { version } => self.upgrade_control_plane(release(version)),
            Op::UpdateKubeProxy { server, .. } => self.update_kube_proxy(server.as_ref()),
            Op::UpgradeKubelet { version } => self.upgrade_kubelet(release(version)),
            Op::AwaitUpgraded { version } => self.await_upgraded(release(version)),
            Op::Mark { work } => self.note(*work),
            Op::Unmark { work } => self.end(*work),
            Op::Install
            | Op::ProbeJoin
            | Op::ProbeName
            | Op::Rebind
            | Op::ApplyNetwork
            | Op::SaveKubeconfig { .. }
            | Op::Label { .. }
            | Op::Configure
            | Op::RecordOverrides
            | Op::ConfigureKubelet { .. } => panic!("no inventory of the model asks for {op:?}"),
        }
    }
}
