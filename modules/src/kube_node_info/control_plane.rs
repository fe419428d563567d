//! What a control plane can tell about the cluster.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::thread;

use join_core::compact::Gather;
use join_core::distro::{Family, KUBEADM, k0s, networks};
use join_core::drain::{BUDGETS_PATH, Budget};
use join_core::health::Check;
use join_core::kubeadm::bootstrap_token::{BootstrapToken, SECRETS_PATH, SELECTOR};
use join_core::kubeadm::component::{Component, Listener};
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::local_proxy::{POD_SELECTOR, Proxy, StaticPod};
use join_core::kubeadm::reconfiguration::{Drift, Kind};
use join_core::kubeadm::shared_config::{SharedConfig, is_restart_pending};
use join_core::kubeadm::{layout, network, record};
use join_core::membership::{ControlPlaneInfo, ListedNode};
use join_core::selection::{CandidateReport, PATIENCE};
use join_core::{Address, Endpoint, yaml};
use join_host::api::Api;
use join_host::kubeconfig::KubeconfigFile;
use join_host::{Client, etcd, files, race, system};
use serde_json::Value;

use super::Survey;

/// A new cluster has no configuration to read yet, so its founder tells.
pub(super) fn add_intended(view: &mut ControlPlaneInfo, cluster: &Value) {
    let endpoint = yaml::text(&cluster["controlPlaneEndpoint"]).and_then(|text| text.parse::<Address>().ok());
    view.control_plane_endpoint =
        endpoint.map(|address| CandidateReport::untried(address.or_port(KUBEADM.api_port)));
    view.inheritance = Some(Inheritance::of(cluster, |path| files::read(path).ok()));
}

impl Survey<'_> {
    /// Everything is asked at once, so that dead addresses cost their wait only once.
    pub(super) fn control_plane(&self, client: &Client, own: &Endpoint) -> ControlPlaneInfo {
        thread::scope(|scope| {
            let api_server = scope.spawn(|| {
                CandidateReport::surveyed(own.clone(), &client.probe(own, Check::READY, self.deadline))
            });
            let configured = scope.spawn(|| self.configuration(client, own));
            let version = scope.spawn(|| self.read(client, own, "/version"));
            let kube_proxy = scope.spawn(|| self.kube_proxy_config(client, own));
            let agreed = scope.spawn(|| self.agreed_endpoint(own));
            let local_proxy = scope.spawn(|| self.local_proxy_pod(own));
            let nodes = scope.spawn(|| self.as_admin(own)?.list("/api/v1/nodes", &[], ListedNode::of).ok());
            let tokens = scope
                .spawn(|| self.as_admin(own)?.list(SECRETS_PATH, &[SELECTOR], BootstrapToken::holder).ok());
            let etcd = scope.spawn(|| self.etcd());
            let budgets = scope.spawn(|| {
                self.as_admin(own).filter(|_| self.is_thorough)?.list(BUDGETS_PATH, &[], Budget::of).ok()
            });
            let record = scope.spawn(|| self.as_admin(own)?.get(record::PATH).ok()?);
            let candidates = race::each(self.servers, |server| self.report(client, server));
            let (etcd, record, kube_proxy) =
                (race::joined(etcd), race::joined(record), race::joined(kube_proxy));
            ControlPlaneInfo {
                api_server: Some(race::joined(api_server)),
                kubernetes_version: race::joined(version)
                    .and_then(|version| Some(version["gitVersion"].as_str()?.to_owned())),
                kube_proxy_restart_pending: kube_proxy.as_ref().is_some_and(is_restart_pending),
                kube_proxy_server: kube_proxy
                    .and_then(|config_map| SharedConfig::KubeProxy.endpoint(&config_map).ok()?),
                nodes: race::joined(nodes),
                local_proxy_pod: race::joined(local_proxy),
                agreed_endpoint: race::joined(agreed),
                candidates,
                join_tokens: race::joined(tokens).into_iter().flatten().flatten().gather(),
                etcd: etcd.etcd,
                etcd_members: etcd.etcd_members,
                etcd_not_checked: etcd.etcd_not_checked,
                etcd_health: etcd.etcd_health,
                returned_members: etcd.returned_members,
                blocking_budgets: race::joined(budgets)
                    .into_iter()
                    .flatten()
                    .filter(Budget::blocks_now)
                    .collect(),
                kube_proxy_server_before: record
                    .as_ref()
                    .and_then(|record| record["data"][record::KUBE_PROXY_SERVER].as_str()?.parse().ok()),
                drift: self.drift(own, record.as_ref().unwrap_or(&Value::Null)),
                removed: record.as_ref().map(record::removed).unwrap_or_default(),
                etcd_uncertified_sources: etcd::uncertified_sources(&self.node.data_dir, self.servers)
                    .unwrap_or_default(),
                ..race::joined(configured).unwrap_or_default()
            }
        })
    }

    /// Those of another host are left out, since a run mends them.
    pub(super) fn bind_addresses(&self) -> BTreeMap<String, IpAddr> {
        let of = |component: Component| {
            let manifest = self.node.path(layout::MANIFESTS).join(component.manifest_file());
            let listener =
                files::parse(&manifest, |source| Listener::from_manifest(component, source)).ok()?;
            let address = listener.bind_address();
            address.specific().is_none_or(system::is_local).then(|| (component.bind_variable(), address.0))
        };
        Component::ALL.into_iter().filter_map(of).gather()
    }

    /// The part of the answer that comes from the cluster's own configuration.
    fn configuration(&self, client: &Client, own: &Endpoint) -> Option<ControlPlaneInfo> {
        let recorded = |endpoint: Option<Endpoint>| ControlPlaneInfo {
            control_plane_endpoint: endpoint.map(|endpoint| self.report(client, &endpoint)),
            ..ControlPlaneInfo::default()
        };
        if self.node.profile.family != Family::Kubeadm {
            let shared = self.node.service.shared_settings();
            let networks = networks::in_use(self.node.profile, &shared);
            return Some(ControlPlaneInfo { networks, ..recorded(k0s::external_endpoint(&shared)) });
        }
        let config = SharedConfig::KubeadmConfig;
        let config_map = self.shared(config, client, own)?;
        let cluster = &yaml::parse(config.document(&config_map).ok()?).ok()?[0];
        let endpoint = config.endpoint(&config_map).ok()?;
        let lacks_endpoint = Some(endpoint.is_none());
        let recorded = recorded(endpoint);
        let flannel = self.as_admin(own).and_then(|api| api.get(network::FLANNEL_CONFIG).ok()?);
        Some(ControlPlaneInfo {
            lacks_endpoint,
            inheritance: Some(Inheritance::of(cluster, |path| files::read(path).ok())),
            pod_network_conflict: flannel.and_then(|flannel| network::flannel_conflict(cluster, &flannel)),
            ..recorded
        })
    }

    /// A kubelet may read it only while it runs one of kube-proxy's pods.
    fn kube_proxy_config(&self, client: &Client, own: &Endpoint) -> Option<Value> {
        let config = SharedConfig::KubeProxy;
        self.shared(config, client, own).or_else(|| self.as_kubeadm_admin(own)?.get(&config.path()).ok()?)
    }

    fn drift(&self, own: &Endpoint, record: &Value) -> Option<Drift> {
        let api = self.as_kubeadm_admin(own)?;
        let current = |kind: Kind| kind.document(&api.get(&kind.path()).ok()??).ok();
        Some(Drift::of(&self.overrides.clone().into(), &record::overrides(record), current))
    }

    fn as_kubeadm_admin(&self, own: &Endpoint) -> Option<Api> {
        (self.node.profile.family == Family::Kubeadm).then(|| self.as_admin(own))?
    }

    fn agreed_endpoint(&self, own: &Endpoint) -> Option<Endpoint> {
        let api = self.as_kubeadm_admin(own)?;
        let mut named = Vec::new();
        for config in SharedConfig::ALL {
            let Some(config_map) = api.get(&config.path()).ok()? else { continue };
            match config {
                SharedConfig::KubeProxy if is_restart_pending(&config_map) => return None,
                SharedConfig::KubeProxy => {}
                _ => named.push(config.endpoint(&config_map).ok()??),
            }
        }
        named.pop().filter(|last| named.iter().all(|other| other == last))
    }

    /// Its port is not in the pod, so it is the API server's until kube-proxy's configuration says otherwise.
    fn local_proxy_pod(&self, own: &Endpoint) -> Option<Proxy> {
        let api = self.as_kubeadm_admin(own)?;
        let pod = api.sample("/api/v1/namespaces/kube-system/pods", &[("labelSelector", POD_SELECTOR)]);
        Some(StaticPod::of(pod.ok()??)?.proxy(own.port))
    }

    fn report(&self, client: &Client, server: &Endpoint) -> CandidateReport {
        let outcome = client.probe(server, Check::READY, self.deadline.within(PATIENCE));
        CandidateReport::surveyed(server.clone(), &outcome)
    }

    /// A kubelet may read no Node but its own.
    fn as_admin(&self, own: &Endpoint) -> Option<Api> {
        let admin = KubeconfigFile::read(&self.node.admin_kubeconfig()).ok()?;
        let (client, ca) = (admin.client().ok()?, admin.required_ca().ok()?);
        Some(Api { client, server: own.clone(), ca, deadline: self.deadline })
    }

    fn shared(&self, config: SharedConfig, client: &Client, own: &Endpoint) -> Option<Value> {
        (self.node.profile.family == Family::Kubeadm).then(|| self.read(client, own, &config.path()))?
    }

    fn read(&self, client: &Client, own: &Endpoint, path: &str) -> Option<Value> {
        client.get(own, path, self.deadline).ok()?.success().ok()
    }
}
