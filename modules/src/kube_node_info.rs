use std::path::Path;
use std::thread;

use ansible_module::{Doc, Module, NoFragment, Task};
use join_core::distro::{Distribution, Role};
use join_core::endpoint::distinct;
use join_core::health::{self, Check};
use join_core::kubeadm::layout;
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::membership::{self, EtcdLayout, NodeInfo, NodeStatus, State};
use join_core::pki::Pin;
use join_core::selection::{CandidateReport, PATIENCE, Trials};
use join_core::{Address, Endpoint, Fault, FilePath, Result, Timeout};
use join_host::etcd::{self, Etcd};
use join_host::kubeconfig::KubeconfigFile;
use join_host::node::NodeFiles;
use join_host::{Client, Deadline, race, system};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::endpoints;

pub struct KubeNodeInfo;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The host's distribution. This module supports `kubeadm`, and reports a node of the others as `foreign`.
    distribution: Option<Distribution>,
    /// The kubelet's kubeconfig. By default kubelet.conf in `data_dir`.
    kubeconfig: Option<FilePath>,
    /// kubeadm's folder. By default the folder of `kubeconfig`, or else /etc/kubernetes.
    data_dir: Option<FilePath>,
    /// The servers to ask besides the kubeconfig's own.
    #[serde(default)]
    servers: Vec<Address>,
    /// The pins of the cluster that the host should belong to.
    #[serde(default)]
    ca_cert_hash: Vec<Pin>,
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
            "The module does not fail on a state. Only `absent` permits a join without the operator's consent.",
        ],
        examples: include_str!("examples/kube_node_info.yml"),
        writes: false,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = NodeInfo;

    fn run(options: Options, _: NoFragment, _: &mut Task) -> anyhow::Result<NodeInfo> {
        let profile = Distribution::node_profile(options.distribution)?;
        let beside_kubeconfig = options.kubeconfig.as_deref().and_then(Path::parent);
        let data_dir =
            options.data_dir.as_deref().or(beside_kubeconfig).unwrap_or(Path::new(profile.data_dir));
        let kubeconfig = options
            .kubeconfig
            .as_deref()
            .map_or_else(|| data_dir.join(layout::KUBELET_KUBECONFIG), Path::to_owned);
        let servers = Trials::<()>::new(endpoints(&options.servers, profile.api_port))?.servers;
        let survey = Survey {
            data_dir,
            servers: &servers,
            pins: &options.ca_cert_hash,
            deadline: options.timeout.into(),
        };
        Ok(match NodeFiles::read(profile, data_dir, &kubeconfig) {
            Ok(files) => survey.judge(&files),
            Err(fault) => NodeInfo::default().with_state(State::Unknown, fault.msg),
        })
    }
}

struct Survey<'a> {
    data_dir: &'a Path,
    servers: &'a [Endpoint],
    pins: &'a [Pin],
    deadline: Deadline,
}

impl Survey<'_> {
    fn judge(&self, files: &NodeFiles) -> NodeInfo {
        if let (None, Some((distribution, path))) = (&files.kubelet, &files.foreign_trace) {
            return NodeInfo::default()
                .with_state(State::Foreign, format!("{} shows a {distribution} node", path.display()));
        }
        let Some(trace) = &files.trace else {
            let blank = NodeInfo { cluster_seen_at: self.any_api_server(), ..NodeInfo::default() };
            return blank.with_state(State::Absent, "it shows no trace of a cluster");
        };
        let kubelet = files.kubelet.as_ref();
        let info = NodeInfo {
            role: Some(if files.is_control_plane { Role::ControlPlane } else { Role::Worker }),
            node_name: kubelet.and_then(|kubelet| membership::node_name(&kubelet.subject().ok()??)),
            server: kubelet.map(|kubelet| kubelet.config.server_as_written.clone()),
            ca_cert_hash: files.ca.iter().flat_map(|ca| ca.pins.clone()).collect(),
            unfinished: files.unfinished,
            restart_pending: files.restart_pending,
            kubeconfigs: files.kubeconfigs.iter().map(|path| path.display().to_string()).collect(),
            ..NodeInfo::default()
        };
        if let Some(Err(fault)) =
            files.ca.as_ref().filter(|_| !self.pins.is_empty()).map(|ca| ca.expect_pinned(self.pins))
        {
            return info.with_state(State::Foreign, fault.msg);
        }
        match kubelet.map(|kubelet| (kubelet, kubelet.awaits_certificate())) {
            None => info.with_state(
                State::Partial,
                format!("{} exists, but the kubelet has no credential", trace.display()),
            ),
            Some((_, Ok(true))) => {
                info.with_state(State::Partial, "the kubelet was never issued a certificate")
            }
            Some((kubelet, _)) => self
                .ask_cluster(info.clone(), kubelet)
                .unwrap_or_else(|fault| info.with_state(State::Unknown, fault.msg)),
        }
    }

    /// A blank host has no CA, so it sends nothing and trusts nothing. It only notes that something is there.
    fn any_api_server(&self) -> Option<Endpoint> {
        let trials = race::first_usable(self.servers.to_vec(), self.deadline, |server, deadline| {
            let outcome = Client::unverified().probe(server, Check::READY_OR_GUARDED, deadline).map(drop);
            outcome.or_else(|fault| if health::shows_api_server(&fault) { Ok(()) } else { Err(fault) })
        });
        Some(trials.ok()?.winner().ok()?.0.clone())
    }

    fn ask_cluster(&self, info: NodeInfo, kubelet: &KubeconfigFile) -> Result<NodeInfo> {
        let client = kubelet.client()?;
        let unnamed =
            || Fault::invalid_argument("the kubelet's credential is no certificate for system:node:<name>");
        let name = info.node_name.clone().ok_or_else(unnamed)?;
        let own_api_server = system::own_api_server(self.data_dir);
        let servers = distinct(
            [&kubelet.config.server].into_iter().chain(&own_api_server).chain(self.servers).cloned(),
        );
        thread::scope(|scope| {
            let control_plane =
                own_api_server.as_ref().map(|own| scope.spawn(|| self.control_plane(&client, own)));
            let (asker, node) = (client.clone(), name.clone());
            let trials = race::first_usable(servers, self.deadline, move |server, deadline| {
                NodeStatus::from_answer(&asker.get(server, &NodeStatus::path(&node), deadline)?, &node)
            })?;
            let info = info.with_answers(&name, &trials);
            Ok(match control_plane.map(race::joined) {
                Some(view) => NodeInfo { control_plane: view, ..info },
                None => info,
            })
        })
    }

    /// Everything is asked at once, so that dead addresses cost their wait only once.
    fn control_plane(&self, client: &Client, own: &Endpoint) -> membership::ControlPlaneInfo {
        let report = |server: &Endpoint, deadline| {
            CandidateReport::of(server.clone(), Some(&client.probe(server, Check::READY, deadline)))
        };
        let recorded_endpoint = || {
            let config_map =
                client.get(own, &SharedConfig::KubeadmConfig.path(), self.deadline).ok()?.success().ok()?;
            Some(report(
                &SharedConfig::KubeadmConfig.endpoint(&config_map).ok()??,
                self.deadline.within(PATIENCE),
            ))
        };
        thread::scope(|scope| {
            let api_server = scope.spawn(|| report(own, self.deadline));
            let recorded = scope.spawn(recorded_endpoint);
            let members = scope
                .spawn(|| Etcd::local(self.data_dir)?.map(|etcd| etcd.members(self.deadline)).transpose());
            let candidates =
                race::each(self.servers, |server| report(server, self.deadline.within(PATIENCE)));
            let (etcd, etcd_members, etcd_not_checked) = match race::joined(members) {
                Ok(None) => (EtcdLayout::External, None, Some("etcd is external".to_owned())),
                Ok(members) => (EtcdLayout::Stacked, members, None),
                Err::<_, Fault>(fault) => (EtcdLayout::Stacked, None, Some(fault.msg)),
            };
            membership::ControlPlaneInfo {
                api_server: Some(race::joined(api_server)),
                control_plane_endpoint: race::joined(recorded),
                candidates,
                etcd: Some(etcd),
                etcd_members,
                etcd_not_checked,
                etcd_uncertified_sources: etcd::uncertified_sources(self.data_dir, self.servers)
                    .unwrap_or_default(),
            }
        })
    }
}
