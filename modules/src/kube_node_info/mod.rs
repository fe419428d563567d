mod addresses;
mod control_plane;
mod etcd;

use std::path::Path;
use std::thread;

use ansible_module::{Doc, Module, NoFragment, Task};
use join_core::distro::{Distribution, KUBEADM, Role};
use join_core::endpoint::distinct;
use join_core::health::{self, Check};
use join_core::kubeadm::layout;
use join_core::membership::{self, NodeInfo, NodeStatus, Operation, State};
use join_core::pki::expiry::Expiry;
use join_core::pki::{CaBundle, CaHash};
use join_core::selection::{MAX_CANDIDATES, Trials};
use join_core::{Address, Endpoint, Fault, FilePath, Result, Timeout};
use join_host::installation::Installation;
use join_host::kubeconfig::KubeconfigFile;
use join_host::node::NodeFiles;
use join_host::{Client, Deadline, certificates, files, pending, race, system};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::endpoints;

/// Every cluster has this object, and shows it to no anonymous caller.
const ADMINS_ONLY: &str = "/api/v1/namespaces/kube-system";

pub struct KubeNodeInfo;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The host's distribution. A node of another is `foreign`. By default it is detected.
    distribution: Option<Distribution>,
    /// The kubelet's kubeconfig. By default the distribution's own in `data_dir`.
    kubeconfig: Option<FilePath>,
    /// The distribution's data folder. By default the one that holds `kubeconfig`, or else the one that its service uses.
    data_dir: Option<FilePath>,
    /// The servers to ask besides the kubeconfig's own.
    #[serde(default)]
    servers: Vec<Address>,
    /// The CA hashes of the cluster that the host should belong to.
    #[serde(default)]
    ca_cert_hash: Vec<CaHash>,
    /// This host's `node_name`, `kubernetes_version`, labels, taints and bind addresses, for `kube_cluster_plan`. They are returned as
    /// they are. A task sees play variables, which the plan cannot read from other hosts.
    #[serde(default)]
    wishes: Map<String, Value>,
    /// As `overrides` of `kubeadm_config`. A host that may yet create a cluster tells what they ask of its control planes.
    #[serde(default)]
    kubeadm_overrides: Map<String, Value>,
    /// Whether a control plane also looks for what only a check, a removal or an upgrade needs to know.
    #[serde(default)]
    thorough: bool,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<10>")]
    timeout: Timeout,
}

impl Module for KubeNodeInfo {
    const DOC: Doc = Doc {
        name: "kube_node_info",
        summary: "Find out whether this host is a member of a cluster",
        description: &[
            "Asks for the host's own Node with the host's own credential, at its own server and at `servers`. An answer \
             counts only from a server that the host's CA verifies. If none answers, or the host's files cannot be \
             read, the state is `unknown`, never \"not joined\".",
            "A k0s, k3s or RKE2 node is also asked for wherever its own balancer listens or leads. A control plane \
             of theirs that runs no kubelet is a member if the cluster accepts its administrator's certificate.",
            "The module does not fail on a state. Only `absent` permits a join without the operator's consent.",
        ],
        examples: include_str!("../examples/kube_node_info.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = NodeInfo;

    fn run(options: Options, _: NoFragment, _: &mut Task) -> anyhow::Result<NodeInfo> {
        let deadline = options.timeout.into();
        let unknown = |fault: Fault| NodeInfo::default().with_state(State::Unknown, fault.note.msg);
        let wishes = options.wishes;
        let kubelet_configured = files::exists(Path::new(layout::KUBELET_CONFIG)).unwrap_or(true);
        let port = options.distribution.map_or(&KUBEADM, Distribution::profile).api_port;
        let servers = Trials::<()>::new(endpoints(&options.servers, port))?.servers;
        let found = Installation::find(
            options.distribution,
            options.data_dir.as_deref(),
            options.kubeconfig.as_deref(),
        );
        let node = match found {
            Ok(node) => node,
            Err(fault) => return Ok(NodeInfo { wishes, kubelet_configured, ..unknown(fault) }),
        };
        let kubeconfig = options
            .kubeconfig
            .as_deref()
            .map_or_else(|| node.path(node.profile.layout.kubelet_kubeconfig), Path::to_owned);
        let survey = Survey {
            node: &node,
            kubeconfig: &kubeconfig,
            servers: &servers,
            hashes: &options.ca_cert_hash,
            is_thorough: options.thorough,
            overrides: &options.kubeadm_overrides,
            deadline,
        };
        let mut info = NodeFiles::read(&node, &kubeconfig).map_or_else(unknown, |files| survey.run(&files));
        let may_found = info.state == State::Absent || info.unfinished == Some(Operation::Init);
        if let Some(cluster) = options.kubeadm_overrides.get("ClusterConfiguration").filter(|_| may_found) {
            control_plane::add_intended(&mut info.control_plane, cluster);
        }
        let pending = pending::read(pending::root(node.profile, &node.data_dir)).unwrap_or_default();
        Ok(NodeInfo {
            distribution: Some(node.profile.distribution),
            data_dir: Some(node.data_dir.display().to_string()),
            service: node.service.name.clone(),
            service_flaws: node.service.flaws(),
            kubelet_configured,
            wishes,
            clock: Some(system::now()),
            is_busy: !pending.is_empty() && pending::is_locked(),
            pending,
            ..info
        })
    }
}

struct Survey<'a> {
    node: &'a Installation,
    kubeconfig: &'a Path,
    servers: &'a [Endpoint],
    hashes: &'a [CaHash],
    is_thorough: bool,
    overrides: &'a Map<String, Value>,
    deadline: Deadline,
}

impl Survey<'_> {
    fn run(&self, files: &NodeFiles) -> NodeInfo {
        let info = self.facts(files);
        match files.evidence.judge(self.hashes) {
            Some((state, msg)) => info.with_state(state, msg),
            None => thread::scope(|scope| {
                let named = scope.spawn(|| self.named_servers(files));
                let mut info = (self.answers(info.clone(), files))
                    .unwrap_or_else(|fault| info.with_state(State::Unknown, fault.note.msg));
                let ca = files.evidence.ca.as_ref().filter(|_| files.is_control_plane);
                info.control_plane.ca_cert = ca.map(CaBundle::to_pem);
                self.with_manifests(NodeInfo { named_servers: race::joined(named), ..info })
            }),
        }
    }

    /// What is known without asking its cluster.
    fn facts(&self, files: &NodeFiles) -> NodeInfo {
        if files.evidence.foreign_trace.is_some() {
            return NodeInfo::default();
        }
        let ca_cert_hash = files.evidence.ca.iter().flat_map(|ca| ca.hashes.clone()).collect();
        let common = NodeInfo { ca_cert_hash, host_etcd: files.host_etcd, ..NodeInfo::default() };
        if files.evidence.trace.is_none() {
            let has_ca_key = self.node.path(layout::CA_KEY).exists();
            return NodeInfo { cluster_seen_at: self.any_api_server(), has_ca_key, ..common };
        }
        let kubelet = files.kubelet.as_ref();
        NodeInfo {
            role: Some(if files.is_control_plane { Role::ControlPlane } else { Role::Worker }),
            node_name: kubelet.and_then(|kubelet| membership::node_name(&kubelet.subject().ok()??)),
            server: kubelet.or(files.admin.as_ref()).map(|own| own.config.server_as_written.clone()),
            kubelet_kubeconfig: kubelet.map(|_| self.kubeconfig.display().to_string()),
            admin_kubeconfig: files
                .is_control_plane
                .then(|| self.node.admin_kubeconfig().display().to_string()),
            etcd_name: self.etcd_name(),
            etcd_database: self.etcd_database(files.host_etcd),
            certificates: self.certificates(files),
            bind_addresses: self.bind_addresses(),
            unfinished: files.unfinished,
            restart_pending: files.restart_pending,
            kubeconfigs: files.kubeconfigs.iter().map(|path| path.display().to_string()).collect(),
            ..common
        }
    }

    fn certificates(&self, files: &NodeFiles) -> Vec<Expiry> {
        let mut all = certificates::of_node(self.node.profile.family, &self.node.data_dir);
        // A copy of admin.conf on a worker is the operator's own business.
        all.retain(|certificate| files.is_control_plane || certificate.is_ca());
        all.extend(files.kubelet.as_ref().and_then(certificates::of_kubelet));
        all
    }

    /// A blank host has no CA, so it sends nothing and trusts nothing. It only notes that something is there.
    fn any_api_server(&self) -> Option<Endpoint> {
        let trials = race::first_usable(self.servers.to_vec(), self.deadline, |server, deadline| {
            let outcome = Client::unverified().probe(server, Check::READY_OR_GUARDED, deadline).map(drop);
            outcome.or_else(|fault| if health::shows_api_server(&fault) { Ok(()) } else { Err(fault) })
        });
        Some(trials.ok()?.winner().ok()?.0.clone())
    }

    fn answers(&self, info: NodeInfo, files: &NodeFiles) -> Result<NodeInfo> {
        let own = files.kubelet.as_ref().or(files.admin.as_ref());
        let own = own.ok_or_else(|| Fault::invalid_argument("it has no credential"))?;
        let client = own.client()?;
        if files.kubelet.is_some() && info.node_name.is_none() {
            return Err(Fault::invalid_argument(
                "the kubelet's credential is no certificate for system:node:<name>",
            ));
        }
        let own_api_server = match &files.admin {
            Some(admin) => Some(admin.config.server.clone()),
            None => system::own_api_server(&self.node.data_dir),
        };
        let others = own_api_server.iter().chain(self.servers).chain(&files.balanced);
        let servers: Vec<_> = distinct([&own.config.server].into_iter().chain(others).cloned())
            .into_iter()
            .take(MAX_CANDIDATES)
            .collect();
        // With an expired certificate, the kubelet would be told nothing of an API server that works.
        let has_expired = info.kubelet_certificate().is_some_and(Expiry::has_expired);
        let admin =
            has_expired.then(|| KubeconfigFile::read(&self.node.admin_kubeconfig()).ok()?.client().ok());
        let viewer = admin.flatten().unwrap_or(client.clone());
        thread::scope(|scope| {
            let view = own_api_server.as_ref().map(|own| scope.spawn(|| self.control_plane(&viewer, own)));
            let with_view =
                |info| NodeInfo { control_plane: view.map(race::joined).unwrap_or_default(), ..info };
            let asker = client.clone();
            let Some(name) = info.node_name.clone() else {
                let trials = race::first_usable(servers, self.deadline, move |server, deadline| {
                    asker.get(server, ADMINS_ONLY, deadline)?.success().map(drop)
                })?;
                return Ok(with_view(info).with_acceptance(&trials));
            };
            let path = NodeStatus::path(&name);
            let node = name.clone();
            let trials = race::first_usable(servers, self.deadline, move |server, deadline| {
                NodeStatus::from_answer(&asker.get(server, &path, deadline)?, &node)
            })?;
            let info = with_view(info).with_answers(&name, &trials);
            // Probes go direct, so silence says nothing of a server that the kubelet reaches through a proxy.
            let server_reachable = info.server_reachable.filter(|reached| *reached || !own.config.uses_proxy);
            Ok(NodeInfo { server_reachable, ..info })
        })
    }
}
