//! Drains, and takes members and Nodes out.

use join_core::drain::UPGRADE;
use join_core::etcd::check_removal;
use join_core::kubeadm::record::fingerprint;
use join_core::pending::Work;

use super::{Halt, Outcome, Run};
use crate::machine::{Disk, Harm, Id, Manifest};

impl Run<'_> {
    pub fn find_node(&mut self, node: &str) -> Outcome<Id> {
        let (host, server) = (self.world.called(node), self.admin()?);
        self.expect(self.world.store(server).nodes.contains_key(&host), "there is no such Node")
            .map(|()| host)
    }

    pub fn drain(&mut self, node: &str, owner: &str) -> Outcome {
        let host = self.find_node(node)?;
        let is_subject = self.world[host].may_suffer >= Harm::ComponentRestart;
        self.world.promise(is_subject, |_| format!("a bystander is drained: {node}"));
        self.commit(|store| {
            store.nodes.get_mut(&host).unwrap().cordoned_by.get_or_insert(owner.to_owned());
        })
    }

    pub fn uncordon(&mut self, node: &str) -> Outcome {
        let host = self.find_node(node)?;
        self.commit(|store| {
            drop(store.nodes.get_mut(&host).unwrap().cordoned_by.take_if(|owner| owner == UPGRADE))
        })
    }

    /// Returns the member's host, unless it is gone already.
    fn check_removal(&mut self, id: &str, even_if_healthy: bool) -> Outcome<Option<Id>> {
        let members = self.world.members(self.at).ok_or(Halt::Failed("etcd does not answer"))?;
        let Some(leaving) = members.iter().find(|member| member.is_called(id)) else { return Ok(None) };
        self.expect(check_removal(&members, leaving, even_if_healthy).is_ok(), "etcd cannot do without it")?;
        self.world.fate.struck_since_guard = false;
        Ok(Some(self.world.called(&leaving.name)))
    }

    pub fn hand_over(&mut self, id: &str) -> Outcome {
        if self.disk().etcd == Manifest::InPlace { self.check_removal(id, true).map(drop) } else { Ok(()) }
    }

    pub fn stop_api_server(&mut self) -> Outcome {
        self.begin(Work::Remove, "")?;
        self.stop_pods(false)
    }

    pub fn remove_member(&mut self, id: &str, even_if_healthy: bool) -> Outcome {
        let Some(host) = self.check_removal(id, even_if_healthy)? else { return Ok(()) };
        self.expect(host != self.at, "it is this host's own member")?;
        self.watch_removal_of_member(host);
        self.attempt(|world, at| {
            let takes_node = world.is_k3s();
            world[at].running.has_leader.then_some(()).ok_or(Halt::Failed("etcd has no leader"))?;
            world.replicate(at, |store| {
                store.seats.retain(|seat| seat.host != host);
                store.nodes.retain(|node, _| !(takes_node && *node == host));
            });
            Ok(())
        })
    }

    pub fn wipe(&mut self, has_etcd: bool, keeps_data: bool) -> Outcome {
        let keeps_data = keeps_data || !self.disk().has_etcd_manifest();
        self.watch_wipe(keeps_data);
        if !self.has(Work::Stopped) {
            self.begin(Work::Remove, "")?;
        }
        self.stop_pods(true)?;
        if has_etcd {
            self.rename_or_remove(|disk| (disk.data, disk.staged) = (None, None))?;
        }
        self.rename_or_remove(|disk| (disk.proxy, disk.admin) = (None, None))?;
        self.kubeadm_reset(false)?;
        self.rename_or_remove(|disk| *disk = Disk { data: disk.data.take(), ..Disk::default() })
    }

    pub fn delete_node(&mut self, node: Option<&str>, names: &[String], addresses: &[String]) -> Outcome {
        let server = self.admin()?;
        let is_found =
            node.is_some_and(|node| self.world.store(server).nodes.contains_key(&self.world.called(node)));
        if is_found || self.memory.mended || !addresses.is_empty() {
            self.commit(|store| {
                store.cert_sans.retain(|name| !addresses.contains(&name.to_string()));
                store.removed.extend(names.iter().map(|name| fingerprint(name)));
            })?;
        }
        let Some(host) = node.map(|node| self.world.called(node)) else { return Ok(()) };
        self.watch_deletion_of_node(host);
        self.commit(|store| drop(store.nodes.remove(&host)))
    }
}
