//! Which container runtime a host is to use, and its service.

use super::facts::{CONTAINERD_SOCKET, CRI_DOCKERD_SOCKET, CRIO_SOCKET, Runtime};
use super::request::{ContainerManager, Socket};
use super::{Planner, cni, containerd_config, unsupported};
use crate::{Fault, Result};

/// CRI-O is released with Kubernetes, and serves a kubelet this many minor releases newer.
const CRIO_SKEW: u32 = 2;

impl Planner<'_> {
    pub(super) fn runtime(&mut self) -> Result<()> {
        let given = self.request.cri_socket.as_ref();
        self.plan.cri_socket = given.map(ToString::to_string);
        // A member's runtime carries pods, so it is taken as it is.
        if self.is_member() {
            return Ok(());
        }
        let manager = match given {
            Some(socket) => self.manager_of(socket)?,
            None => Some(self.request.container_manager.map_or_else(|| self.own_manager(), Ok)?),
        };
        let usual = manager.map_or("", socket_of);
        let socket = given.cloned().unwrap_or_else(|| Socket { path: usual.to_owned() });
        self.plan.cri_socket = Some(socket.to_string());
        match manager {
            Some(ContainerManager::Containerd) => self.containerd(),
            Some(ContainerManager::Crio) => self.crio(),
            _ if !self.facts.sockets.contains(&socket.path) => Err(unsupported(
                format!("no container runtime listens on {socket}"),
                "Install and start that runtime, or unset container_manager and cri_socket to get containerd.",
            )),
            _ => self.cni_plugins(&[cni::USUAL_FOLDER.to_owned()]),
        }
    }

    /// `None` for a socket that is not a known runtime's usual one.
    fn manager_of(&self, socket: &Socket) -> Result<Option<ContainerManager>> {
        let known = [ContainerManager::Containerd, ContainerManager::Crio, ContainerManager::Docker];
        let in_run = |path: &str| path.trim_start_matches("/var").to_owned();
        let manager = known.into_iter().find(|manager| in_run(socket_of(*manager)) == in_run(&socket.path));
        if manager.zip(self.request.container_manager).is_some_and(|(implied, named)| implied != named) {
            return Err(Fault::invalid_argument(format!(
                "option `cri_socket`: {socket} is not the socket of the runtime that `container_manager` names"
            )));
        }
        Ok(manager)
    }

    fn own_manager(&self) -> Result<ContainerManager> {
        let (containerd, crio) = (&self.facts.containerd, &self.facts.crio);
        let serves_cri = containerd.unit.is_active()
            && containerd
                .programs
                .first()
                .is_some_and(|program| containerd_config::has_cri(&program.settings));
        match (self.unfit_crio().is_none(), crio.unit.is_active(), serves_cri) {
            (true, true, true) => Err(unsupported(
                "both containerd and CRI-O are running on this host",
                "Set container_manager to containerd or crio.",
            )),
            (true, _, false) => Ok(ContainerManager::Crio),
            (false, _, false) if self.facts.sockets.contains(CRI_DOCKERD_SOCKET) => {
                Ok(ContainerManager::Docker)
            }
            _ => Ok(ContainerManager::Containerd),
        }
    }

    fn unfit_crio(&self) -> Option<String> {
        let (crio, wanted) = (&self.facts.crio, &self.request.kube_version);
        match crio
            .programs
            .first()
            .and_then(|program| program.release.as_ref())
            .filter(|_| crio.unit.exists())
        {
            None => Some("CRI-O is not installed on this host".to_owned()),
            Some(release) if release.minor().saturating_add(CRIO_SKEW) < wanted.minor() => {
                Some(format!("CRI-O {release} is too old for Kubernetes {wanted}"))
            }
            Some(_) => None,
        }
    }

    fn crio(&mut self) -> Result<()> {
        if let Some(problem) = self.unfit_crio() {
            let minor = self.request.kube_version.minor();
            return Err(unsupported(
                problem,
                format!(
                    "Install CRI-O 1.{minor}, or unset container_manager and cri_socket to get containerd."
                ),
            ));
        }
        let crio = &self.facts.crio;
        self.cni_plugins(&cni::folders_in(crio.programs.first().map_or("", |program| &program.settings)))?;
        let has_changed = self.runtime_proxy("crio", "");
        self.runtime_service("crio", crio, has_changed);
        Ok(())
    }

    pub(super) fn runtime_service(&mut self, service: &str, runtime: &Runtime, has_changed: bool) {
        let restarts = has_changed || runtime.is_stale || !runtime.unit.is_active();
        if restarts || !runtime.unit.is_enabled() {
            self.plan.need(format!("{service}'s service"));
            self.plan.run(["systemctl", "daemon-reload"]);
            self.plan.run(["systemctl", "enable", service]);
        }
        if restarts {
            self.plan.run(["systemctl", "restart", service]);
        }
    }
}

fn socket_of(manager: ContainerManager) -> &'static str {
    match manager {
        ContainerManager::Containerd => CONTAINERD_SOCKET,
        ContainerManager::Crio => CRIO_SOCKET,
        ContainerManager::Docker => CRI_DOCKERD_SOCKET,
    }
}
