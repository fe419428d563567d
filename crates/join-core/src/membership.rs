//! Whether a host belongs to a cluster. "Could not ask" has a value of its own.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::distro::{Distribution, Role};
use crate::drain::Budget;
use crate::endpoint::BindAddress;
use crate::etcd::{Database, Health, Member};
use crate::health::Answer;
use crate::kubeadm::component::Component;
use crate::kubeadm::inheritance::Inheritance;
use crate::kubeadm::local_proxy::{Installed, Proxy};
use crate::kubeadm::names::ServingCertificate;
use crate::kubeadm::reconfiguration::Drift;
use crate::pending::Pending;
use crate::pki::expiry::Expiry;
use crate::pki::{CaBundle, CaHash};
use crate::selection::{CandidateReport, Trials};
use crate::values::{Version, listed};
use crate::{Endpoint, Fault, Note, Reason, Result, labels, yaml};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Absent,
    Partial,
    Member,
    Orphaned,
    Foreign,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Init,
    Join,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EtcdLayout {
    Stacked,
    External,
    Sqlite,
}

/// What runs the etcd on a kubeadm host, which decides what `kubeadm reset` would do to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HostEtcd {
    StaticPod,
    Service,
    ServiceOnPki,
    Leftover,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct NodeInfo {
    /// `absent`: no trace of a cluster. `partial`: a join began and did not finish. `member`: the cluster returned
    /// this host's Node to this host's own credential. `orphaned`: it accepts the credential and has no such Node.
    /// `foreign`: the host belongs to another cluster. `unknown`: no server gave an answer to its credential.
    pub state: State,
    /// What the state rests on.
    #[serde(default)]
    pub msg: String,
    /// The distribution that the host was judged as.
    pub distribution: Option<Distribution>,
    /// Its data folder.
    pub data_dir: Option<String>,
    /// For k0s, k3s and RKE2, the systemd unit that runs the node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service: Option<String>,
    /// What is wrong with how that service is set up, each as a `reason`, a `msg` and a `hint`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub service_flaws: Vec<Note>,
    /// The kubelet's kubeconfig, if there is one.
    pub kubelet_kubeconfig: Option<String>,
    /// On a control plane, the administrator's kubeconfig.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub admin_kubeconfig: Option<String>,
    /// The Node's name, from the client certificate. A control plane that runs no kubelet has none.
    pub node_name: Option<String>,
    /// `worker` or `control_plane`, by the files on the host.
    pub role: Option<Role>,
    /// Whether the Node is Ready, or on a control plane that runs no kubelet, its API server.
    pub ready: Option<bool>,
    /// The release of its kubelet, as its Node has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubelet_version: Option<String>,
    /// Its Node's labels and taints, whether that is cordoned, and kubejoin's annotations, in the form of a Node.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub node: Option<Value>,
    /// On a kubeadm control plane, the releases in its components' manifests.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub component_versions: Vec<String>,
    /// The server in the kubelet's kubeconfig.
    pub server: Option<String>,
    /// Whether that server answered, verified by the host's CA. Null if it is silent and behind a `proxy-url`.
    pub server_reachable: Option<bool>,
    /// The hashes of the host's CA. An `absent` host has one if the operator put it there for kubeadm to use.
    #[serde(default)]
    pub ca_cert_hash: Vec<CaHash>,
    /// On an `absent` host, whether that CA has its key beside it.
    #[serde(default)]
    pub has_ca_key: bool,
    /// Whether kubeadm has written the kubelet's configuration. Without it, Kubespray takes the host for new.
    #[serde(default)]
    pub kubelet_configured: bool,
    /// With kubeadm, the etcd on this host: a `static_pod`; a `service`; a `service_on_pki`, which keeps its
    /// certificates in kubeadm's folder; or `leftover` data that nothing uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_etcd: Option<HostEtcd>,
    /// The name of that static pod's member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_name: Option<String>,
    /// On a kubeadm control plane, the addresses of its own that the components listen on, by their variables' names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub bind_addresses: BTreeMap<String, IpAddr>,
    /// The option `wishes`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub wishes: Map<String, Value>,
    /// Whether a server of the host's own cluster turned its credential down, as after it has expired.
    #[serde(default)]
    pub credential_rejected: bool,
    /// `init` or `join`, if the roles began one here and did not see it through.
    pub unfinished: Option<Operation>,
    /// Whether the roles repointed its kubelet and were stopped before they restarted it.
    #[serde(default)]
    pub restart_pending: bool,
    /// The host's kubeconfigs that may name the cluster's endpoint.
    #[serde(default)]
    pub kubeconfigs: Vec<String>,
    /// The `server` that each of those, or a k3s or RKE2 agent's configuration, names at its `path`, and whether it `works`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named_servers: Vec<NamedServer>,
    /// Whether a static pod's manifest has a bind address that is not this host's.
    #[serde(default)]
    pub inherits_bind_address: bool,
    /// The address that its API server advertises, if that is not this host's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advertised_elsewhere: Option<IpAddr>,
    /// The static pod on this host that leads to every control plane: its `kind`, `image`, `port` and `servers`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_proxy: Option<Installed>,
    /// On a kubeadm control plane, the `names` in its API server's certificate, and whether it `can_reissue` that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub serving_certificate: Option<ServingCertificate>,
    /// The kubelet's client certificate, the CAs, and a control plane's certificates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub certificates: Vec<Expiry>,
    /// The host's clock, in seconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock: Option<i64>,
    /// What a removal, a renewal, a recovery or an upgrade has begun here and not finished.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    #[schemars(with = "Map<String, Value>")]
    pub pending: Pending,
    /// Whether a step of another run is at that work now, as after its playbook was killed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_busy: bool,
    /// What the file of its own etcd holds, whether or not that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_database: Option<Database>,
    /// On an `absent` host, one of `servers` at which some API server answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster_seen_at: Option<Endpoint>,
    #[serde(flatten)]
    pub control_plane: ControlPlaneInfo,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NamedServer {
    /// The file.
    pub path: String,
    /// The server that it names.
    pub server: Endpoint,
    /// The addresses that its DNS name has on this host.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resolves_to: Vec<IpAddr>,
    /// Whether that is one of this host's own addresses.
    pub local: bool,
    /// Whether it is usable. Null if it answers 429, or is silent and behind a `proxy-url`.
    pub works: Option<bool>,
}

/// What only a control plane can tell.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ControlPlaneInfo {
    /// On a control plane, its own API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_server: Option<CandidateReport>,
    /// On a control plane, the endpoint that the cluster has on record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_plane_endpoint: Option<CandidateReport>,
    /// On a kubeadm control plane, the endpoint that cluster-info and kubeadm-config agree on, unless kube-proxy is due
    /// for a restart.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agreed_endpoint: Option<Endpoint>,
    /// On a kubeadm control plane, the `kind` and the `image` of a local proxy that some node runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub local_proxy_pod: Option<Proxy>,
    /// On a control plane, the cluster's CA as PEM text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_cert: Option<String>,
    /// On a kubeadm control plane, whether the cluster's configuration was read and has no `controlPlaneEndpoint`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lacks_endpoint: Option<bool>,
    /// On a kubeadm control plane, what the cluster's configuration asks of every further one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inheritance: Option<Inheritance>,
    /// On a control plane of k0s, k3s or RKE2, its networks and its domain, by their variables' names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub networks: BTreeMap<String, String>,
    /// On a kubeadm control plane that finds Flannel set up for another network than the pods', what it found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_network_conflict: Option<String>,
    /// On a control plane whose administrator's kubeconfig works, the cluster's Nodes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<ListedNode>>,
    /// On a control plane, the release of its API server.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// On a kubeadm control plane, the server in kube-proxy's configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_proxy_server: Option<Endpoint>,
    /// On a control plane, whether each of `servers` is ready.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<CandidateReport>,
    /// On a control plane, `stacked`, `external`, or `sqlite` where it has that in place of etcd.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd: Option<EtcdLayout>,
    /// On a control plane with stacked etcd, its members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_members: Option<Vec<Member>>,
    /// On a control plane, the IDs of the tokens that were made for one Node, each with that Node.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub join_tokens: BTreeMap<String, String>,
    /// On a control plane, how its etcd is. With kubeadm, also an external one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_health: Option<Health>,
    /// With `thorough`, the etcd members from before a recovery that run again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub returned_members: Vec<String>,
    /// On a kubeadm control plane, how `kubeadm_overrides` differ from the cluster's configuration.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    pub drift: Option<Drift>,
    /// The server that kube-proxy had when an upgrade began, if that has not given it back yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kube_proxy_server_before: Option<Endpoint>,
    /// Whether kube-proxy's pods still run with an old configuration.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub kube_proxy_restart_pending: bool,
    /// With `thorough`, the PodDisruptionBudgets that allow no eviction.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocking_budgets: Vec<Budget>,
    /// On a control plane, a digest of each name that `remove.yml` has taken out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed: Vec<String>,
    /// On a control plane without `etcd_members`, why they were not checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub etcd_not_checked: Option<String>,
    /// On a control plane with stacked etcd, those of `servers` that it reaches from an address which its etcd peer
    /// certificate lacks, each with that address.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub etcd_uncertified_sources: BTreeMap<String, IpAddr>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedNode {
    /// Its name.
    pub name: String,
    /// Whether it is labelled as a control plane.
    pub control_plane: bool,
    /// Its IP addresses.
    pub addresses: Vec<IpAddr>,
    /// Whether it is Ready.
    #[serde(default)]
    pub ready: bool,
    /// The release of its kubelet.
    pub kubelet_version: Option<String>,
}

impl ListedNode {
    pub fn of(node: &Value) -> Self {
        let labels = &node["metadata"]["labels"];
        let has_role = |role| !labels[format!("node-role.kubernetes.io/{role}")].is_null();
        let addresses = yaml::items(&node["status"]["addresses"]).iter();
        Self {
            name: node["metadata"]["name"].as_str().unwrap_or_default().to_owned(),
            ready: ready_condition(node)["status"] == "True",
            kubelet_version: kubelet_version(node),
            control_plane: ["control-plane", "master", "etcd"].into_iter().any(has_role),
            addresses: addresses.filter_map(|entry| entry["address"].as_str()?.parse().ok()).collect(),
        }
    }
}

/// What a host's files show.
pub struct Evidence {
    /// The first file found that only a join leaves.
    pub trace: Option<PathBuf>,
    /// The same for another distribution, with its name.
    pub foreign_trace: Option<(&'static str, PathBuf)>,
    pub ca: Option<CaBundle>,
    /// Whether it has a kubeconfig of its own, with which the cluster can be asked.
    pub has_kubeconfig: bool,
    /// Whether the kubelet's kubeconfig names a certificate that does not exist.
    pub awaits_certificate: bool,
}

impl Evidence {
    /// The host's state and what that rests on, or `None` if only the cluster can tell.
    /// `meant` names the cluster that it should belong to, unless it is empty.
    pub fn judge(&self, meant: &[CaHash]) -> Option<(State, String)> {
        if let Some((distribution, path)) = &self.foreign_trace {
            return Some((State::Foreign, format!("{} shows a {distribution} node", path.display())));
        }
        let Some(trace) = &self.trace else {
            return Some((State::Absent, "it shows no trace of a cluster".to_owned()));
        };
        match self.ca.as_ref().filter(|_| !meant.is_empty()).map(|ca| ca.expect_one_of(meant)) {
            Some(Err(fault)) => Some((State::Foreign, fault.note.msg)),
            _ if !self.has_kubeconfig => Some((
                State::Partial,
                format!("{} exists, but the kubelet has no credential", trace.display()),
            )),
            _ if self.awaits_certificate => {
                Some((State::Partial, "the kubelet was never issued a certificate".to_owned()))
            }
            _ => None,
        }
    }
}

impl NodeInfo {
    /// Where a component listens, if that is an address of this host's.
    pub fn bind_address(&self, component: Component) -> Option<BindAddress> {
        self.bind_addresses.get(&component.bind_variable()).copied().map(BindAddress)
    }

    pub fn kubelet_certificate(&self) -> Option<&Expiry> {
        self.certificates.iter().find(|certificate| certificate.is_kubelets())
    }

    pub fn has_expired_certificate(&self) -> bool {
        self.certificates.iter().any(Expiry::has_expired)
    }

    pub fn has_etcd_leader(&self) -> bool {
        self.control_plane.etcd_health.as_ref().is_some_and(Health::has_leader)
    }

    pub fn api_server_version(&self) -> Option<Version> {
        self.control_plane.kubernetes_version.as_ref()?.parse().ok()
    }

    pub fn with_state(self, state: State, msg: impl Into<String>) -> Self {
        Self { state, msg: msg.into(), ..self }
    }

    /// Judges what the servers said about the Node `name`. The kubelet's own server is the first of them.
    pub fn with_answers(self, name: &str, trials: &Trials<Option<NodeStatus>>) -> Self {
        self.judged_by(trials, |info, server, node| match node {
            Some(node) => {
                let readiness = if node.ready { "Ready" } else { "not Ready" };
                let msg = format!("{server} has its Node {name}, which is {readiness}");
                let kubelet_version = node.kubelet_version.clone();
                Self { ready: Some(node.ready), kubelet_version, node: Some(node.excerpt.clone()), ..info }
                    .with_state(State::Member, msg)
            }
            None => info.with_state(
                State::Orphaned,
                format!("{server} accepts its credential but has no Node {name}"),
            ),
        })
    }

    /// The same for a control plane that runs no kubelet, whose own credential is the administrator's.
    pub fn with_acceptance(self, trials: &Trials<()>) -> Self {
        self.judged_by(trials, |info, server, ()| {
            let ready = Some(info.ready_api_server().is_some());
            Self { ready, ..info }
                .with_state(State::Member, format!("it runs no kubelet, and {server} accepts its credential"))
        })
    }

    fn judged_by<T>(self, trials: &Trials<T>, judge: impl Fn(Self, &Endpoint, &T) -> Self) -> Self {
        let own_answered = match trials.outcomes.first() {
            Some(Some(Err(fault))) => {
                fault.is_throttled() || matches!(fault.reason, Reason::Unauthorized | Reason::ApiError)
            }
            outcome => matches!(outcome, Some(Some(Ok(_)))),
        };
        let info = Self { server_reachable: Some(own_answered), ..self };
        match trials.winner() {
            Ok((server, answer)) => judge(info, server, answer),
            Err(silence) => {
                let credential_rejected = trials.faults().any(|fault| fault.status == Some(401));
                // An API server whose etcd is down or has no quorum lets requests hang. Only its checks say why.
                let own = info.control_plane.api_server.as_ref();
                let msg = match own.and_then(|own| own.failed_checks.as_deref()).unwrap_or_default() {
                    [] => silence.note.msg,
                    checks => format!("its API server fails the checks {}, and {silence}", listed(checks)),
                };
                Self { credential_rejected, ..info }.with_state(State::Unknown, msg)
            }
        }
    }

    /// One that answers 429 is not ready, but not down either.
    pub fn is_api_server_down(&self) -> bool {
        self.control_plane.api_server.as_ref().is_none_or(|own| own.usable == Some(false))
    }

    /// Its own API server, if that is ready.
    pub fn ready_api_server(&self) -> Option<&Endpoint> {
        self.control_plane.api_server.as_ref().filter(|own| own.usable == Some(true)).map(|own| &own.url)
    }
}

/// What a cluster says about a Node that it has.
#[derive(Clone, Debug)]
pub struct NodeStatus {
    pub ready: bool,
    /// The kubelet's own words.
    pub message: String,
    pub kubelet_version: Option<String>,
    pub excerpt: Value,
}

impl NodeStatus {
    pub fn path(name: &str) -> String {
        format!("/api/v1/nodes/{name}")
    }

    /// `None` only if the API itself says that there is no such Node.
    pub fn from_answer(answer: &Answer, name: &str) -> Result<Option<Self>> {
        if answer.is_not_found() {
            return Ok(None);
        }
        let node = answer.success()?;
        if node["metadata"]["name"] != name {
            return Err(Fault::new(Reason::ApiError, format!("the answer is not the Node {name}")));
        }
        Ok(Some(Self::of(&node)))
    }

    pub fn of(node: &Value) -> Self {
        let condition = ready_condition(node);
        let message =
            condition["message"].as_str().unwrap_or("the kubelet has reported no status").to_owned();
        Self {
            ready: condition["status"] == "True",
            message,
            kubelet_version: kubelet_version(node),
            excerpt: labels::excerpt(node),
        }
    }

    /// Whether nothing but a missing network plugin keeps it from being Ready.
    pub fn lacks_only_network(&self) -> bool {
        // The kubelet puts several errors in brackets.
        self.message.starts_with("container runtime network not ready")
    }
}

fn kubelet_version(node: &Value) -> Option<String> {
    yaml::text(&node["status"]["nodeInfo"]["kubeletVersion"]).map(str::to_owned)
}

/// The condition `Ready` of a Node or a Pod, or null.
pub fn ready_condition(object: &Value) -> &Value {
    let conditions = yaml::items(&object["status"]["conditions"]);
    conditions.iter().find(|condition| condition["type"] == "Ready").unwrap_or(&Value::Null)
}

/// A kubelet's certificate names its Node, which need not be the host's name.
pub fn node_name(common_name: &str) -> Option<String> {
    crate::kubeadm::configuration::node_name(common_name.strip_prefix("system:node:")?).ok()
}
