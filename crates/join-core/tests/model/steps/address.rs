//! Kubeconfigs, local proxies, certificates' names, bind addresses, and the endpoint on record.

use std::collections::BTreeMap;
use std::net::IpAddr;

use join_core::endpoint::{BindAddress, distinct};
use join_core::kubeadm::component::Component;
use join_core::kubeadm::local_proxy::{Installed, Proxy};
use join_core::kubeadm::names::Name;
use join_core::plan::step::Destination;
use join_core::repoint::Repoint;
use join_core::selection::Mode;
use join_core::{Endpoint, Host};

use super::{Halt, Outcome, Run};
use crate::etcd::Store;
use crate::network::api_at;

fn as_hosts(names: &[Name]) -> Vec<Host> {
    names.iter().map(|name| name.to_string().parse().unwrap()).collect()
}

impl Run<'_> {
    pub fn repoint(&mut self, mode: Mode, to: &Destination) -> Outcome {
        let current = self.disk().kubelet.as_ref().ok_or(Halt::Failed("no kubelet.conf"))?.server.clone();
        self.memory.is_pinned = false;
        let server = self.choose(&current, mode, to)?;
        let restarts = server != current || self.disk().restart_pending;
        if restarts {
            self.write(|disk| disk.restart_pending = true)?;
            self.write(|disk| disk.kubelet.as_mut().unwrap().server = server)?;
        }
        if let Some(current) = self.disk().admin.clone().filter(|_| self.world.is_kubeadm()) {
            let server = self.choose(&current, mode, to)?;
            if server != current {
                self.write(|disk| disk.admin = Some(server))?;
            }
        }
        if restarts { self.restart_marked_kubelet() } else { Ok(()) }
    }

    /// By the product's own rule.
    fn choose(&mut self, current: &Endpoint, mode: Mode, to: &Destination) -> Outcome<Endpoint> {
        let (own, (endpoint, servers)) =
            (self.world[self.at].own_api_server(), self.cluster.members_servers());
        let (endpoint, servers) = match to {
            Destination::Endpoint => (endpoint, servers),
            Destination::OffProxy => (None, endpoint.map(std::slice::from_ref).unwrap_or_default()),
            Destination::Proxy(proxy) => (Some(proxy), servers),
            Destination::Own => (own.as_ref(), servers),
        };
        let rule = |at: &Endpoint| {
            let is_local: fn(_) -> bool = if self.world.is_local(self.at, at) { |_| true } else { |_| false };
            Repoint { current, endpoint, servers, mode, is_local }
        };
        let server = self
            .world
            .first_working(self.at, &rule(current).candidates())
            .ok_or(Halt::Failed("no server is usable"))?;
        self.memory.is_pinned |= rule(&server).is_pinned_at(&server);
        Ok(server)
    }

    pub fn install_proxy(&mut self, proxy: &Proxy, servers: &[Endpoint], only_adds: bool) -> Outcome {
        let old = self.disk().proxy.as_ref().map(|old| old.servers.clone());
        if old.is_some() {
            self.wait_until("a server of the new list", |world, at| {
                servers.iter().any(|it| world.listener(at, it).is_some())
            })?;
        }
        let servers = distinct(servers.iter().cloned().chain(old.filter(|_| only_adds).unwrap_or_default()));
        self.write(|disk| disk.proxy = Some(Installed { proxy: proxy.clone(), servers }))?;
        self.wait_until("the proxy's pod", |world, at| world.kubelets_way(at).is_some())?;
        self.wait_until("the proxy", |world, at| world.works(at, &proxy.url()))
    }

    pub fn remove_proxy(&mut self, makes_room: bool) -> Outcome {
        let is_in_use = self.disk().kubelet.as_ref().is_some_and(|conf| conf.server.host.is_loopback());
        self.expect(self.disk().proxy.is_none() || makes_room || !is_in_use, "the kubelet uses the proxy")?;
        self.rename_or_remove(|disk| disk.proxy = None)
    }

    pub fn record_names(&mut self, names: &[Name]) -> Outcome {
        self.commit(|store| store.cert_sans.extend(as_hosts(names)))
    }

    pub fn reissue(&mut self, names: &[Name]) -> Outcome {
        self.admin()?;
        self.write(|disk| disk.names.extend(as_hosts(names)))?;
        self.await_components()
    }

    pub fn listen(&mut self, addresses: &BTreeMap<String, IpAddr>) -> Outcome {
        let bind = BindAddress(addresses[&Component::ApiServer.bind_variable()]).specific();
        let (moved, disk) = (api_at(bind.unwrap()), self.disk());
        let is_own = |server: &Endpoint| self.world.is_local(self.at, server) && *server != moved;
        let (kubelets, admins) = (
            disk.kubelet.as_ref().is_some_and(|conf| is_own(&conf.server)),
            disk.admin.as_ref().is_some_and(is_own),
        );
        // The kubeconfigs of the other two components always move.
        self.write(|disk| disk.restart_pending = true)?;
        if kubelets {
            self.write(|disk| disk.kubelet.as_mut().unwrap().server = moved.clone())?;
        }
        if admins {
            self.write(|disk| disk.admin = Some(moved))?;
        }
        self.write(|disk| disk.bind = bind)?;
        self.restart_pods(true, false)?;
        self.restart_marked_kubelet()?;
        self.wait_until("its new pods", |world, at| world.serves(at) && world.kubelets_way(at).is_some())
    }

    pub fn try_endpoint(&mut self) -> Outcome {
        self.expect(
            self.world.works(self.at, self.cluster.endpoint.as_ref().unwrap()),
            "the endpoint does not answer",
        )
    }

    /// As `kube_cluster_endpoint`.
    pub fn record_endpoint(&mut self, mode: Mode, for_kube_proxy: Option<&Endpoint>) -> Outcome {
        let (endpoint, world, at) = (self.cluster.endpoint.as_ref().unwrap(), &*self.world, self.at);
        let through = world.probe(at, endpoint).map_err(|_| Halt::Failed("the endpoint is not ready"))?;
        self.expect(
            for_kube_proxy.is_none_or(|server| world.works(at, server)),
            "kube-proxy's server is not ready",
        )?;
        let may_stay =
            |it: &Endpoint| (it.host.is_loopback() || mode == Mode::IfUnreachable) && world.works(at, it);
        let is_stale = |current: &Endpoint| current != endpoint && !may_stay(current);
        let store = world.store(through);
        let [published, configured] =
            [&store.published, &store.configured].map(|it| it.as_ref().is_some_and(is_stale));
        let kube_proxy = (store.kube_proxy.as_ref()).is_some_and(|it| {
            for_kube_proxy.map_or(is_stale(&it.configured), |server| *server != it.configured)
        });
        if published {
            self.commit_through(through, |store| store.published = Some(endpoint.clone()))?;
        }
        if configured {
            self.commit_through(through, |store| store.configured = Some(endpoint.clone()))?;
        }
        if kube_proxy {
            self.commit_through(through, |store| {
                configure_kube_proxy(store, for_kube_proxy.unwrap_or(endpoint))
            })?;
        }
        Ok(())
    }

    pub fn restart_kube_proxy(&mut self) -> Outcome {
        let server = self.admin()?;
        if !self.world.store(server).kube_proxy.as_ref().is_some_and(|it| it.restart_pending) {
            return Ok(());
        }
        self.commit(|store| {
            store
                .kube_proxy
                .iter_mut()
                .for_each(|it| (it.in_use, it.restart_pending) = (it.configured.clone(), false));
        })
    }

    pub fn update_kube_proxy(&mut self, server: Option<&Endpoint>) -> Outcome {
        if let Some(server) = server {
            self.commit(|store| configure_kube_proxy(store, server))?;
        }
        self.restart_kube_proxy()?;
        self.commit(|store| store.kube_proxy_before = None)
    }
}

fn configure_kube_proxy(store: &mut Store, server: &Endpoint) {
    if let Some(kube_proxy) = store.kube_proxy.as_mut().filter(|it| it.configured != *server) {
        (kube_proxy.configured, kube_proxy.restart_pending) = (server.clone(), true);
    }
}
