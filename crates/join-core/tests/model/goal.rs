//! What holds once the operator is done.

use join_core::plan::schedule::RunMode;

use crate::command::Command;
use crate::etcd::Store;
use crate::machine::Id;
use crate::network::api_at;
use crate::playbook;
use crate::scenario::{Operation, Scenario};

type Verdict = Result<(), String>;

fn expect(holds: bool, otherwise: &str, host: &str) -> Verdict {
    holds.then_some(()).ok_or_else(|| format!("{otherwise}: {host}"))
}

impl Scenario {
    pub fn check_goal(&self) -> Verdict {
        let world = &self.world;
        let server = self.hosts.control_planes(world).next().unwrap();
        expect(world.serves(server), "an API server is not ready", &world[server].name)?;
        let store = world.store(server);
        if let Some(key) = world.first_missing_key(store) {
            return Err(format!("an acknowledged write is lost: {key}"));
        }
        world.ids().try_for_each(|id| match self.hosts.listed.contains(&id) {
            true => self.check_member(id, server).and_then(|()| self.check_addresses(id, store)),
            false => self.check_leaver(id, store),
        })?;
        if let Some(holder) = store.tokens.values().next() {
            return Err(format!("a join credential is left alive: {}", world[*holder].name));
        }
        self.check_further_run()
    }

    fn check_member(&self, id: Id, server: Id) -> Verdict {
        let (world, store, release) = (&self.world, self.world.store(server), self.hosts.release);
        let (machine, disk) = (&world[id], &world[id].disk);
        let expect = |holds, otherwise| expect(holds, otherwise, &machine.name);
        expect(disk.ca == world[server].disk.ca, "a host is not of the cluster")?;
        expect(disk.unfinished.is_none() && disk.pending.is_empty(), "a mark is left")?;
        expect(disk.is_enabled && machine.running.release == release, "a service is not as it should be")?;
        if world.runs_kubelet(id) {
            expect(world.is_ready(id, server), "a Node is not Ready")?;
            let node = &store.nodes[&id];
            expect(node.cordoned_by.is_none(), "a Node is left cordoned")?;
            expect(node.is_control_plane == machine.is_control_plane(), "a Node has the wrong role")?;
            expect(
                disk.kubelet.as_ref().is_some_and(|conf| conf.days_left > 30),
                "a kubelet's certificate is old",
            )?;
        }
        if machine.is_control_plane() {
            expect(world.serves(id), "an API server is not ready")?;
            let in_use = [machine.running.api_server, machine.running.etcd].into_iter().flatten();
            expect(in_use.chain(disk.days_left).all(|days_left| days_left > 30), "a certificate is old")?;
            expect(!world.is_kubeadm() || disk.component_releases == [release; 3], "a component is behind")?;
        }
        Ok(())
    }

    /// Nothing rests on an address that the inventory no longer has.
    fn check_addresses(&self, id: Id, store: &Store) -> Verdict {
        let (world, hosts, machine) = (&self.world, &self.hosts, &self.world[id]);
        let expect = |holds, otherwise| expect(holds, otherwise, &machine.name);
        if !world.is_kubeadm() {
            return Ok(());
        }
        let kube_proxy = store.kube_proxy.as_ref().ok_or("there is no kube-proxy")?;
        expect(
            kube_proxy.in_use == kube_proxy.configured && world.works(id, &kube_proxy.in_use),
            "kube-proxy has no server",
        )?;
        expect(
            !machine.is_control_plane() || machine.disk.bind == hosts.bind(world, id),
            "an API server has not moved",
        )?;
        let kubelet = machine.running.kubelet_server.as_ref().unwrap();
        if hosts.local_proxy == Some(true) {
            expect(kube_proxy.in_use.host.is_loopback(), "kube-proxy is not on the local proxy")?;
            expect(world.is_local(id, kubelet), "a kubelet is not on the local proxy")?;
        } else {
            expect(machine.disk.proxy.is_none(), "a local proxy is left")?;
        }
        if let Some(vip) = hosts.vip.map(api_at) {
            let recorded = [store.configured.as_ref(), store.published.as_ref(), Some(&kube_proxy.in_use)];
            expect(recorded == [Some(&vip); 3], "the endpoint is not on record")?;
            expect(*kubelet == vip || world.is_local(id, kubelet), "a kubelet is not on the endpoint")?;
        }
        Ok(())
    }

    fn check_leaver(&self, id: Id, store: &Store) -> Verdict {
        let machine = &self.world[id];
        let is_listed = store.nodes.contains_key(&id) || store.seats.iter().any(|seat| seat.host == id);
        expect(!is_listed, "a removed node is still in the cluster", &machine.name)?;
        let is_blank = !machine.disk.shows_a_cluster() && machine.disk.pending.is_empty();
        expect(is_blank || !machine.is_on, "a removed host is not blank", &machine.name)
    }

    fn check_further_run(&self) -> Verdict {
        let command = match self.operation {
            // It is refused once etcd has a quorum.
            Operation::Recover => Command::of(RunMode::Cluster),
            _ => self.command.clone(),
        };
        let mut world = self.world.clone();
        world.fate.ahead.clear();
        let report = playbook::run(&mut world, &self.hosts, &command);
        expect(!report.has_failed, "a further run fails", "")?;
        expect(world.effects == self.world.effects, "a further run changes something", "")
    }
}
