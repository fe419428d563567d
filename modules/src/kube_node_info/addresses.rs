//! The addresses in a node's own files, which a plan holds against the cluster's.

use std::path::Path;

use join_core::Host;
use join_core::distro::Family;
use join_core::endpoint::distinct;
use join_core::health::Check;
use join_core::kubeadm::component::Component;
use join_core::kubeadm::{bind, layout, upgrade};
use join_core::membership::{NamedServer, NodeInfo};
use join_core::selection::PATIENCE;
use join_host::kubeconfig::KubeconfigFile;
use join_host::node::{self, NodeFiles};
use join_host::{client, files, race, system};

use super::Survey;
use crate::k3s_server_address;

impl Survey<'_> {
    pub(super) fn named_servers(&self, files: &NodeFiles) -> Vec<NamedServer> {
        let deadline = self.deadline.within(PATIENCE);
        if self.node.profile.family == Family::Supervised && !files.is_control_plane {
            return Vec::from_iter(k3s_server_address::named_server(self.node, deadline));
        }
        let named = |path: &Path| {
            let kubeconfig = KubeconfigFile::read(path).ok()?;
            let server = kubeconfig.config.server.clone();
            let client = kubeconfig.client_with(kubeconfig.credential().unwrap_or_default()).ok()?;
            let works = match client.probe(&server, Check::READY_OR_GUARDED, deadline) {
                Ok(_) => Some(true),
                Err(fault) if fault.is_throttled() => None,
                Err(fault) => kubeconfig.config.expect_fair_verdict(&fault).ok().map(|()| false),
            };
            let local = server.host.ip().is_some_and(system::is_local);
            let found = if let Host::Name(name) = &server.host {
                client::resolve(name, server.port, deadline).ok()
            } else {
                None
            };
            let resolves_to = distinct(found.iter().flatten().map(|address| address.ip()));
            Some(NamedServer { path: path.display().to_string(), server, resolves_to, local, works })
        };
        race::each(&files.kubeconfigs, |path| named(path)).into_iter().flatten().collect()
    }

    pub(super) fn with_manifests(&self, info: NodeInfo) -> NodeInfo {
        let manifest =
            |of: Component| files::read(&self.node.path(layout::MANIFESTS).join(of.manifest_file())).ok();
        let is_inherited = |of| bind::is_inherited(of, &manifest(of)?, system::is_local).ok();
        let advertised =
            manifest(Component::ApiServer).and_then(|source| bind::advertising(&source)?.1.parse().ok());
        let proxy = node::local_proxy(&self.node.path(layout::MANIFESTS)).ok().flatten();
        NodeInfo {
            local_proxy: proxy.and_then(|(_, pod, configuration)| pod.installed(&configuration)),
            serving_certificate: node::serving_certificate(&self.node.data_dir)
                .map(|(_, certificate)| certificate),
            component_versions: distinct(
                Component::ALL
                    .into_iter()
                    .filter_map(|of| Some(upgrade::version_of(of, &manifest(of)?)?.number())),
            ),
            inherits_bind_address: Component::ALL.into_iter().any(|of| is_inherited(of) == Some(true)),
            advertised_elsewhere: advertised.filter(|address| !system::is_local(*address)),
            ..info
        }
    }
}
