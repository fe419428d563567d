//! Another release, with the phases of `kubeadm upgrade`.

use join_core::Endpoint;
use join_core::pending::Work;

use super::{Halt, Outcome, Run};
use crate::etcd::KubeProxy;
use crate::machine::{Disk, Harm, Id, Manifest, Release};
use crate::world::World;

impl Run<'_> {
    pub fn fetch(&mut self, release: Release) -> Outcome {
        self.write(|disk| disk.fetched = Some(release))?;
        let servers = &self.cluster.servers;
        self.wait_until("the cluster's images", |world, at| {
            !world.is_kubeadm() || world.as_kubelet(at, servers).is_some()
        })
    }

    pub fn restore_missing_manifests(&mut self) -> Outcome {
        if !self.has(Work::Upgrade)
            || ![self.disk().etcd, self.disk().api_server].contains(&Manifest::MovedAway)
        {
            return Ok(());
        }
        self.write(|disk| (disk.etcd, disk.api_server) = (Manifest::InPlace, Manifest::InPlace))
    }

    pub fn upgrade_control_plane(&mut self, release: Release) -> Outcome {
        self.restore_missing_manifests()?;
        if self.changes > 0 {
            self.await_components()?;
            self.await_ready()?;
        }
        let server = self.any_control_plane()?;
        let applies = self.world.store(server).release != release || self.has(Work::UpgradeCluster);
        if applies {
            self.begin(Work::UpgradeCluster, "")?;
        }
        self.keeping_kubelets_server(Work::Upgrade, |run| run.kubeadm_upgrade(release, applies))?;
        self.end(Work::UpgradeCluster)?;
        self.end(Work::Upgrade)
    }

    fn keeping_kubelets_server(&mut self, work: Work, change: impl FnOnce(&mut Self) -> Outcome) -> Outcome {
        let text = self.disk().pending.get(&work).cloned().unwrap_or_default();
        let noted: Vec<Endpoint> = text.split(' ').filter_map(|server| server.parse().ok()).collect();
        let (world, at) = (&*self.world, self.at);
        let current = self.disk().kubelet.as_ref().ok_or(Halt::Failed("no kubelet.conf"))?.server.clone();
        let is_passing =
            noted.contains(&current) || (self.is_control_plane() && current.host.ip() == Some(world[at].ip));
        let server = noted.first().filter(|_| is_passing).unwrap_or(&current).clone();
        let others = self.cluster.servers.iter().filter(|other| !world.is_local(at, other));
        let other =
            world.first_working(at, others).filter(|_| work == Work::Upgrade && world.is_local(at, &server));
        let meanwhile = other.unwrap_or(server.clone());
        self.begin(work, &format!("{server} {meanwhile}"))?;
        self.point_kubelet_at(meanwhile)?;
        let outcome = change(self);
        self.point_kubelet_at(server)?;
        self.begin(work, "").and(outcome)
    }

    fn point_kubelet_at(&mut self, server: Endpoint) -> Outcome {
        if self.disk().kubelet.as_ref().is_some_and(|conf| conf.server != server) {
            self.write(|disk| disk.restart_pending = true)?;
            self.write(|disk| disk.kubelet.as_mut().unwrap().server = server)?;
        }
        if self.disk().restart_pending { self.restart_marked_kubelet() } else { Ok(()) }
    }

    /// kubeadm knows one server: that of admin.conf, or on a worker that of kubelet.conf.
    fn kubeadms_server(&mut self) -> Outcome<Id> {
        let disk = self.disk();
        let server = disk.admin.clone().or(disk.kubelet.as_ref().map(|conf| conf.server.clone())).unwrap();
        self.wait_for("kubeadm's server", |world, at| world.probe(at, &server).ok())
    }

    fn kubeadm_upgrade(&mut self, release: Release, applies: bool) -> Outcome {
        let (server, world) = (self.kubeadms_server()?, &*self.world);
        let mut control_planes = world.store(server).nodes.iter().filter(|(_, node)| node.is_control_plane);
        self.expect(
            !applies || control_planes.all(|(id, _)| world.is_ready(*id, server)),
            "a control plane is not Ready",
        )?;
        if self.disk().component_releases[0] != release {
            let members = self.world.members(self.at);
            self.expect(
                members.is_some_and(|all| all.iter().all(|it| it.healthy)),
                "kubeadm's check of etcd fails",
            )?;
            self.swap_manifest(0, |disk| &mut disk.etcd, release)?;
        }
        if self.disk().component_releases[1] != release {
            self.swap_manifest(1, |disk| &mut disk.api_server, release)?;
        }
        self.write(|disk| disk.component_releases[2] = release)?;
        let server = self.kubeadms_server()?;
        if applies {
            self.commit_through(server, |store| store.release = release)?;
        }
        if !is_last(self.world, server, release) {
            return Ok(());
        }
        self.commit_through(server, |store| {
            let endpoint = store.configured.clone().unwrap();
            store.kube_proxy =
                Some(KubeProxy { configured: endpoint.clone(), in_use: endpoint, restart_pending: false });
        })
    }

    fn swap_manifest(
        &mut self,
        component: usize,
        manifest: fn(&mut Disk) -> &mut Manifest,
        release: Release,
    ) -> Outcome {
        self.watch_harm(Harm::ComponentRestart);
        self.write(|disk| *manifest(disk) = Manifest::MovedAway)?;
        self.rename_or_remove(|disk| {
            (*manifest(disk), disk.component_releases[component]) = (Manifest::InPlace, release)
        })?;
        self.await_components()
    }

    pub fn upgrade_kubelet(&mut self, release: Release) -> Outcome {
        self.keeping_kubelets_server(Work::UpgradeKubelet, |run| run.kubeadms_server().map(drop))?;
        self.expect(self.disk().fetched == Some(release), "the programs were not fetched")?;
        self.watch_new_kubelet(release);
        self.write(|disk| disk.release = release)?;
        self.restart_kubelet()
    }

    pub fn await_release(&mut self, release: Release) -> Outcome {
        self.wait_until("a Ready Node of that release", |world, at| {
            let server = world.kubelets_way(at).filter(|server| world.is_ready(at, *server));
            !world.runs_kubelet(at)
                || server.is_some_and(|server| world.store(server).nodes[&at].release == release)
        })
    }

    pub fn await_upgraded(&mut self, release: Release) -> Outcome {
        self.await_release(release)?;
        self.rename_or_remove(|disk| disk.fetched = None)?;
        self.end(Work::UpgradeKubelet)
    }
}

/// The add-ons are upgraded once every API server is.
fn is_last(world: &World, server: Id, release: Release) -> bool {
    world.store(server).seats.iter().all(|seat| world[seat.host].disk.component_releases[1] == release)
}
