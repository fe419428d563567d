//! The certificates of control planes and kubelets.

use join_core::pending::Work;

use super::{Halt, Outcome, Run};
use crate::machine::{CERTIFICATES, YEAR};

/// No cluster has it.
const WORTHLESS_TOKEN: u32 = 0;

impl Run<'_> {
    pub fn renew(&mut self, names: &[String]) -> Outcome {
        let begun = self.disk().pending.get(&Work::Renew).cloned().unwrap_or_default();
        let is_due =
            |name: &str| names.iter().any(|due| due == name) || begun.split(',').any(|due| due == name);
        let due: Vec<_> = CERTIFICATES.into_iter().filter(|name| is_due(name)).collect();
        self.begin(Work::Renew, &due.join(","))?;
        for place in (0..CERTIFICATES.len()).filter(|place| is_due(CERTIFICATES[*place])) {
            self.write(|disk| disk.days_left[place] = YEAR)?;
        }
        let conf = self.disk().kubelet.as_ref();
        let is_in_touch =
            conf.is_some_and(|conf| conf.days_left >= 0 && self.world.works(self.at, &conf.server));
        let [api_server, etcd, _] = CERTIFICATES.map(is_due);
        if api_server || etcd {
            self.restart_pods(api_server, etcd)?;
        }
        if !is_in_touch {
            self.let_kubelet_start()?;
            self.restart_kubelet()?;
        }
        self.end(Work::Renew)
    }

    pub fn let_kubelet_start(&mut self) -> Outcome {
        let machine = &self.world[self.at];
        let own = machine.own_api_server().filter(|_| !machine.has_kubelet_certificate());
        let Some((server, node)) = own.zip(self.node.member_name.as_ref()) else { return Ok(()) };
        self.begin(Work::RenewKubelet, node)?;
        self.write(|disk| disk.bootstrap = Some((server, WORTHLESS_TOKEN)))
    }

    pub fn grant_renewal(&mut self, node: &str) -> Outcome {
        let (host, server) = (self.world.called(node), self.admin()?);
        if self.world.store(server).nodes.contains_key(&host) { self.grant() } else { Ok(()) }
    }

    pub fn renew_kubelet(&mut self, node: &str) -> Outcome {
        let Some(token) = self.memory.token else {
            return self.rename_or_remove(|disk| disk.bootstrap = None);
        };
        let named =
            self.disk().old_kubelet.as_ref().or(self.disk().kubelet.as_ref()).map(|conf| conf.server.clone());
        let servers = named.iter().chain(&self.cluster.endpoint).chain(&self.cluster.servers);
        let server = self.world.first_working(self.at, servers).ok_or(Halt::Failed("no server is usable"))?;
        self.begin(Work::RenewKubelet, node)?;
        self.rename_or_remove(|disk| disk.bootstrap = None)?;
        self.write(|disk| disk.bootstrap = Some((server, token)))?;
        self.rename_or_remove(|disk| {
            let current = disk.kubelet.take();
            disk.old_kubelet = disk.old_kubelet.take().or(current);
        })?;
        self.restart_kubelet()?;
        let issued = self.wait_until("a certificate", |world, at| world[at].has_kubelet_certificate());
        if issued.is_err() {
            self.rename_or_remove(|disk| disk.kubelet = disk.old_kubelet.take())?;
            self.restart_kubelet()?;
        }
        self.rename_or_remove(|disk| (disk.bootstrap, disk.old_kubelet) = (None, None))?;
        self.end(Work::RenewKubelet)?;
        issued.and_then(|()| self.await_ready())
    }
}
