//! Founding and joining, with the phases of kubeadm.

use join_core::membership::Operation;
use join_core::plan::Action;
use join_core::{Endpoint, Host};

use super::{Halt, Outcome, Run};
use crate::etcd::{KubeProxy, Replica, Seat, Store};
use crate::machine::{Disk, KubeletConf, Manifest, Release, Running, YEAR};
use crate::network::api_at;
use crate::world::World;

/// From this release on, kubeadm points a control plane's kubelet at its own API server.
const KUBELET_IS_LOCAL: Release = 33;

impl Run<'_> {
    pub fn prepare(&mut self) -> Outcome {
        let release = self.hosts.release;
        if self.disk().kubelet.is_some() { Ok(()) } else { self.write(|disk| disk.release = release) }
    }

    pub fn grant(&mut self) -> Outcome {
        let (token, host) = (self.world.serial(), self.host);
        // The token of k3s is a file on every server.
        if !self.world.is_k3s() {
            let server = self.world.as_admin(self.at, &[]).ok_or(Halt::Failed("no API"))?;
            self.commit_through(server, |store| store.tokens.extend([(token, host)]))?;
        }
        self.memory.token = Some(token).filter(|_| self.world[self.at].answers_ssh());
        Ok(())
    }

    pub fn revoke(&mut self, token: u32) -> Outcome {
        let server = self.world.as_admin(self.at, &[]).ok_or(Halt::Failed("no API"))?;
        self.commit_through(server, |store| store.tokens.retain(|other, _| *other != token))
    }

    pub fn find_server(&mut self) -> Outcome {
        let servers = self.hosts.servers(self.world);
        let others = servers.iter().filter(|server| !self.world.is_local(self.at, server));
        self.memory.server = self.world.first_working(self.at, others);
        self.expect(self.memory.server.is_some(), "no control plane is up")
    }

    pub fn reset(&mut self, skips: &[String]) -> Outcome {
        self.watch_reset();
        self.kubeadm_reset(skips.is_empty())?;
        self.rename_or_remove(|disk| disk.pending.clear())
    }

    /// The mark of an unfinished join lies in `pki`, and goes with it.
    pub fn kubeadm_reset(&mut self, removes_data: bool) -> Outcome {
        if removes_data {
            self.rename_or_remove(|disk| disk.data = None)?;
        }
        self.act(|world, at| world[at].running = Running::default())?;
        self.rename_or_remove(|disk| {
            let Disk { pending, data, staged, release, restart_pending, .. } = std::mem::take(disk);
            *disk = Disk { pending, data, staged, release, restart_pending, ..Disk::default() };
        })
    }

    pub fn await_name(&mut self) -> Outcome {
        let host = self.host;
        self.wait_until("a free name", |world, at| {
            world.as_admin(at, &[]).is_some_and(|server| !world.is_ready(host, server))
        })
    }

    pub fn guard_etcd(&mut self) -> Outcome {
        if self.disk().etcd != Manifest::InPlace {
            return Ok(());
        }
        self.wait_until("healthy members", |world, at| {
            world.members(at).is_some_and(|members| members.iter().all(|member| member.is_healthy_voter()))
        })?;
        self.world.fate.struck_since_guard = false;
        Ok(())
    }

    pub fn begin_join(&mut self) -> Outcome {
        if self.node.action.resumes() {
            return Ok(());
        }
        let disk = self.disk();
        self.expect(disk.kubelet.is_none() && disk.data.is_none(), "kubeadm's preflight finds old files")?;
        let operation = if self.node.action.founds() { Operation::Init } else { Operation::Join };
        self.write(|disk| disk.unfinished = Some(operation))
    }

    pub fn start(&mut self) -> Outcome {
        if self.node.action.founds() || self.node.action == Action::Restore {
            return self.init_host();
        }
        let (server, token) = self.memory.server.clone().zip(self.memory.token).unwrap();
        let through = self.reach(&server)?;
        let (ca, store) = (self.world[through].disk.ca, self.world.store(through));
        let (endpoint, names) = (store.configured.clone(), store.cert_sans.clone());
        if self.is_control_plane() {
            let endpoint = endpoint.ok_or(Halt::Failed("the cluster has no configuration"))?;
            self.write_control_plane(ca, &endpoint, names)?;
            if !self.world.works(self.at, &endpoint) {
                self.write(|disk| disk.admin = Some(server.clone()))?;
            }
            let members = self.reach(&server).map(|through| self.world.members(through))?;
            self.expect(
                members.is_some_and(|all| all.iter().all(|it| it.healthy)),
                "kubeadm's check of etcd fails",
            )?;
        }
        let is_local = self.is_control_plane() && self.disk().release >= KUBELET_IS_LOCAL;
        let kubelets = if is_local { self.world[self.at].address() } else { server.clone() };
        self.write(|disk| (disk.ca, disk.bootstrap, disk.is_enabled) = (ca, Some((kubelets, token)), true))?;
        self.act(World::start_service)?;
        if is_local {
            self.join_etcd(&server)?;
        }
        self.wait_until("the kubelet's certificate", |world, at| world[at].has_kubelet_certificate())?;
        if self.is_control_plane() {
            if !is_local {
                self.join_etcd(&server)?;
            }
            self.mark_control_plane()?;
        }
        self.rename_or_remove(|disk| disk.bootstrap = None)
    }

    fn reach(&mut self, server: &Endpoint) -> Outcome<usize> {
        self.wait_for("the server of the join", |world, at| world.probe(at, server).ok())
    }

    fn write_control_plane(&mut self, ca: Option<u32>, endpoint: &Endpoint, mut names: Vec<Host>) -> Outcome {
        let bind = self.hosts.bind(self.world, self.at);
        names.extend([Host::Ip(bind.unwrap_or(self.world[self.at].ip)), endpoint.host.clone()]);
        self.write(|disk| {
            (disk.ca, disk.has_ca_key, disk.names, disk.days_left) = (ca, true, names, [YEAR; 3])
        })?;
        self.write(|disk| disk.admin = Some(endpoint.clone()))?;
        self.write(|disk| {
            (disk.api_server, disk.bind, disk.component_releases) =
                (Manifest::InPlace, bind, [disk.release; 3])
        })
    }

    /// As a learner, which is promoted once it has caught up.
    fn join_etcd(&mut self, server: &Endpoint) -> Outcome {
        let (host, member, through) = (self.at, self.world.serial(), self.reach(server)?);
        let seats = &self.world.store(through).seats;
        self.expect(
            seats.iter().all(|seat| seat.host != host && !seat.is_learner),
            "etcd takes no such learner",
        )?;
        self.commit_through(through, |store| store.seats.push(Seat { member, host, is_learner: true }))?;
        let replica = Replica { member, ..self.world[through].disk.data.clone().unwrap() };
        self.write(|disk| (disk.etcd, disk.data) = (Manifest::InPlace, Some(replica)))?;
        self.wait_until("the learner", |world, at| world[at].running.has_leader)?;
        self.commit_through(through, |store| {
            store
                .seats
                .iter_mut()
                .filter(|seat| seat.member == member)
                .for_each(|seat| seat.is_learner = false);
        })
    }

    /// The phases of `kubeadm init` that stay on the host. They keep the files that are there.
    fn init_host(&mut self) -> Outcome {
        let own = api_at(self.hosts.bind(self.world, self.at).unwrap_or(self.world[self.at].ip));
        let (mut endpoint, mut names) = (self.cluster.endpoint.clone(), self.founding_names());
        if let Some(data) = self.disk().data.as_ref().filter(|_| self.node.action == Action::Restore) {
            names.extend(
                data.store.cert_sans.iter().chain(data.store.configured.as_ref().map(|it| &it.host)).cloned(),
            );
            endpoint = Some(own.clone());
        }
        let endpoint = endpoint.unwrap();
        if self.disk().kubelet.is_none() {
            let ca = self.disk().ca.unwrap_or(self.world.serial());
            self.write_control_plane(Some(ca), &endpoint, names)?;
            let server = if self.disk().release >= KUBELET_IS_LOCAL { own } else { endpoint };
            self.write(|disk| disk.kubelet = Some(KubeletConf { server, days_left: YEAR }))?;
        }
        self.write(|disk| (disk.etcd, disk.is_enabled) = (Manifest::InPlace, true))?;
        if self.disk().data.is_some() {
            return self.act(World::start_service);
        }
        self.watch_founding();
        self.act(|world, at| {
            world[at].disk.data = Some(world.lone_replica(at, Store::default()));
            world.start_service(at);
        })
    }

    fn founding_names(&self) -> Vec<Host> {
        let singles = self.hosts.servers(self.world).into_iter().map(|server| server.host);
        singles.chain([Host::LOOPBACK]).collect()
    }

    pub fn await_components(&mut self) -> Outcome {
        self.wait_until("its components", World::serves)
    }

    pub fn await_endpoint(&mut self) -> Outcome {
        let endpoint = self.cluster.endpoint.as_ref().unwrap();
        self.wait_until("the endpoint", |world, at| world.works(at, endpoint))
    }

    pub fn set_up(&mut self) -> Outcome {
        if !self.node.action.founds() {
            return self.mark_control_plane();
        }
        let (endpoint, names, release) =
            (self.cluster.endpoint.clone().unwrap(), self.founding_names(), self.disk().release);
        let through = self.reach(&endpoint)?;
        self.commit_through(through, |store| {
            (store.configured, store.cert_sans, store.release) =
                (Some(endpoint.clone()), names.clone(), release);
        })?;
        self.mark_control_plane()?;
        self.commit_through(through, |store| store.published = Some(endpoint.clone()))?;
        let kube_proxy = KubeProxy { configured: endpoint.clone(), in_use: endpoint, restart_pending: false };
        self.commit_through(through, |store| store.kube_proxy = Some(kube_proxy.clone()))
    }

    /// kubeadm knows no server but that of admin.conf.
    pub fn mark_control_plane(&mut self) -> Outcome {
        let (host, server) = (self.at, self.disk().admin.clone().ok_or(Halt::Failed("no admin.conf"))?);
        let through = self.wait_for("its Node", |world, at| {
            world.probe(at, &server).ok().filter(|through| world.store(*through).nodes.contains_key(&at))
        })?;
        self.commit_through(through, |store| store.nodes.get_mut(&host).unwrap().is_control_plane = true)
    }

    pub fn confirm(&mut self) -> Outcome {
        self.await_registered()?;
        self.rename_or_remove(|disk| (disk.bootstrap, disk.unfinished) = (None, None))
    }

    pub fn await_registered(&mut self) -> Outcome {
        self.wait_until("its Node", |world, at| {
            !world.runs_kubelet(at)
                || world.as_kubelet(at, &[]).is_some_and(|server| world.store(server).nodes.contains_key(&at))
        })
    }

    pub fn await_ready(&mut self) -> Outcome {
        self.wait_until("a Ready Node", |world, at| {
            !world.runs_kubelet(at)
                || world.as_kubelet(at, &[]).is_some_and(|server| world.is_ready(at, server))
        })
    }
}
