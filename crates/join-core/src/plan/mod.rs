//! One decision for a whole inventory, from what each host said about itself.

mod addresses;
mod cluster;
mod course;
mod diagnosis;
mod doctor;
mod endpoint;
mod etcd_review;
mod founding;
mod host;
mod jobs;
mod leaving;
mod notes;
mod ownership;
mod recovery;
mod renewal;
pub mod schedule;
pub mod step;
pub mod twins;
mod upgrade;
mod verdict;

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::addresses::Addresses;
pub use self::addresses::Settings;
use self::cluster::{Cluster, Status};
use self::course::Course;
pub use self::doctor::Condition;
use self::schedule::{Builder, Intent, RunMode, Schedule, Stage};
use self::step::ClusterBrief;
pub use self::verdict::{Action, Notice, Peer, Verdict};
use crate::compact::Gather;
use crate::distro::{Profile, Role};
use crate::endpoint::{BindAddress, distinct};
use crate::inventory::{Inventory, InventoryHost};
use crate::kubeadm::component::Component;
use crate::kubeadm::configuration::founding_endpoint;
use crate::kubeadm::inheritance::Inheritance;
use crate::labels::Wishes;
use crate::membership::{EtcdLayout, NodeInfo, State};
use crate::pki::CaHash;
use crate::preflight::report::Entry;
use crate::values::{Version, quoted_if_harmless};
use crate::{Endpoint, Fault, Note, Reason, Result};

pub struct Surveyed {
    pub name: String,
    pub role: Role,
    /// `None` if the host was not asked or did not answer.
    pub info: Option<NodeInfo>,
    /// Why the question failed, if that is known.
    pub failure: Option<String>,
    /// The name that its Node is to have, if that is not `name`.
    pub node_name: Option<String>,
    /// The release that it is to get, if that is its own.
    pub kubernetes_version: Option<Version>,
    /// The addresses that its controller manager and scheduler are to listen on, by their variables' names.
    pub bind_addresses: BTreeMap<String, BindAddress>,
    /// A worker's addresses. Those of control planes are in the inventory.
    pub addresses: InventoryHost,
    /// Its `node_labels` and `node_taints`, or what is wrong with them.
    pub labels: Result<Wishes>,
}

impl Surveyed {
    fn is_blank(&self) -> bool {
        self.info.as_ref().is_some_and(|info| info.state == State::Absent)
    }

    /// Whether it is listed as one, or has joined as one whatever it is listed as.
    fn is_control_plane(&self) -> bool {
        self.role == Role::ControlPlane
            || self.info.as_ref().is_some_and(|info| info.role == Some(Role::ControlPlane))
    }

    fn wished_bind_address(&self, component: Component, request: &Request<'_>) -> Option<BindAddress> {
        match component {
            Component::ApiServer => request.variables_of(self).kube_apiserver_bind_address,
            _ => self.bind_addresses.get(&component.bind_variable()).copied(),
        }
    }

    fn wished_name(&self) -> String {
        self.node_name.as_ref().unwrap_or(&self.name).trim().to_ascii_lowercase()
    }

    /// The name in its certificate, if it has one.
    fn node_name(&self) -> String {
        self.info.as_ref().and_then(|info| info.node_name.clone()).unwrap_or_else(|| self.wished_name())
    }
}

pub struct Request<'a> {
    pub profile: &'static Profile,
    pub hosts: &'a [Surveyed],
    pub inventory: &'a Inventory,
    pub settings: &'a Settings,
    /// The hosts that this run may act on. `None` means all.
    pub limit: Option<HashSet<&'a str>>,
    pub ca_cert_hash: &'a [CaHash],
    /// The release that new hosts get, unless they have their own. `None` follows the cluster.
    pub kubernetes_version: Option<Version>,
    /// That of a new cluster whose founder has none.
    pub default_version: Option<Version>,
    pub allow_init: bool,
    /// The hosts that the operator allows to be reset.
    pub rejoin: &'a [String],
    /// The dead etcd members that the operator allows to be removed.
    pub remove_etcd_members: &'a [String],
    pub batch_size: NonZeroUsize,
    /// Without it, the plan has no stages.
    pub intent: Option<Intent>,
    /// The controller's clock, in seconds since 1970.
    pub now: i64,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Plan {
    /// The live control plane that serves the joins, or the one that founds the cluster.
    pub leader: Option<String>,
    /// If there is none, why, as a `reason`, a `msg` and a `hint`.
    pub leaderless: Option<Note>,
    /// Why a removal, a backup, a recovery or an upgrade does not begin, in the same form.
    pub refusal: Option<Note>,
    /// For each host, its `role`, `state` and `action`, with the `reason`, `msg` and `hint` for that action.
    ///
    /// The actions are `init`, `join`, `keep`, `skip` and `refuse`; `resume_init` and `resume_join`, which complete
    /// an interrupted run; and `reinit` and `rejoin`, which reset the host first and need `rejoin`. With `intent`
    /// there are also `renew`, `remove` and `restore`.
    pub hosts: BTreeMap<String, Verdict>,
    /// The hosts to join, in groups: each control plane alone, then the workers in batches.
    pub join_waves: Vec<Vec<String>>,
    /// The members to keep in repair, in groups of the same kind.
    pub repair_waves: Vec<Vec<String>>,
    /// The IDs of the etcd members to remove before any join.
    pub etcd_removals: Vec<String>,
    /// Each other member of etcd that is no healthy voter, as a `reason`, a `msg` and a `hint`.
    pub etcd_troubles: Vec<Note>,
    /// Why etcd's members were not checked, if they were not.
    pub etcd_not_checked: Option<String>,
    /// The endpoint that the running cluster should use.
    pub endpoint: Option<Endpoint>,
    /// Whether the leader found it ready.
    pub endpoint_ready: bool,
    /// The single control planes, live ones first.
    pub servers: Vec<Endpoint>,
    /// The inventory's shared endpoint and its control planes: the `servers` for `kube_node_info`.
    pub candidates: Vec<Endpoint>,
    /// For `worker` and `control_plane`, the `endpoint`, `servers` and `candidates` on the port that this role joins on.
    pub joins: BTreeMap<String, JoinAddresses>,
    /// The inventory's shared endpoint, whether or not the cluster runs.
    pub shared_endpoint: Option<Endpoint>,
    /// The hashes of the cluster's CA.
    pub ca_cert_hash: Vec<CaHash>,
    /// The release that the cluster runs, or that a new one gets.
    pub kubernetes_version: Option<String>,
    /// The control planes that the cluster has or gets, as the `peers` of `kube_port_check`.
    pub peers: Vec<Peer>,
    /// Whether the run may act on every host, and so on what they all share.
    pub whole_cluster: bool,
    /// What the configuration of a running kubeadm cluster asks of a further control plane, for `kubeadm_config`.
    pub inheritance: Option<Inheritance>,
    /// What stops no run but should be known, each as a `reason`, a `msg`, a `hint` and the `hosts` that it concerns.
    pub notes: Vec<Notice>,
    /// How a running cluster is.
    pub condition: Option<Condition>,
    /// What is wrong with it or soon will be, as in the report of `kube_cluster_report`.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    pub findings: Vec<Entry>,
    /// With `intent`, its mode.
    pub mode: RunMode,
    /// The hosts whose address is that of their default route, which no gathered fact tells yet.
    pub lacking_facts: Vec<String>,
    /// The control planes that `limit` leaves out. They are asked all the same.
    pub outside_limit: Vec<String>,
    /// With `intent`, the stages of the run in order, each with its `title` and its `hosts`.
    pub stages: Vec<Stage>,
    /// With `intent`, each host's steps, for `kube_step`. In a playbook it is kept for that module, and not returned.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<serde_json::Map<String, serde_json::Value>>")]
    pub schedule: Option<Schedule>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JoinAddresses {
    pub endpoint: Option<Endpoint>,
    pub servers: Vec<Endpoint>,
    pub candidates: Vec<Endpoint>,
}

impl Request<'_> {
    fn includes(&self, host: &Surveyed) -> bool {
        self.limit.as_ref().is_none_or(|limit| limit.contains(host.name.as_str()))
    }

    fn covers_all(&self) -> bool {
        self.hosts.iter().all(|host| self.includes(host))
    }

    fn allows_reset(&self, host: &Surveyed) -> bool {
        match self.mode() {
            RunMode::Repair => false,
            RunMode::Recover if host.role == Role::ControlPlane => true,
            _ => self.rejoin.contains(&host.name),
        }
    }

    /// The variable may stay in an inventory, so it counts only for the playbooks that are about it.
    fn to_remove(&self) -> impl Iterator<Item = &str> {
        let counts = matches!(self.mode(), RunMode::Remove | RunMode::Recover);
        self.settings.kubejoin_remove.iter().filter(move |_| counts).map(String::as_str)
    }

    fn is_named_for_removal(&self, host: &Surveyed) -> bool {
        self.to_remove().any(|name| self.host_called(name).is_some_and(|named| named.name == host.name))
    }

    /// By its inventory name, or else by that of its Node.
    fn host_called(&self, name: &str) -> Option<&Surveyed> {
        (self.hosts.iter().find(|host| host.name == name))
            .or_else(|| self.hosts.iter().find(|host| host.name.eq_ignore_ascii_case(name)))
            .or_else(|| self.hosts.iter().find(|host| host.node_name().eq_ignore_ascii_case(name)))
    }

    /// The names and addresses that an old etcd member may have, since the inventory or the operator accounts for it.
    fn known_control_planes(&self) -> Vec<String> {
        let of = |host: &Surveyed| {
            let addresses = ownership::addresses(host, self).into_iter().map(|address| address.to_string());
            addresses
                .chain([host.name.clone(), host.node_name()])
                .chain(host.info.as_ref().and_then(|info| info.etcd_name.clone()))
        };
        let hosts = self.hosts.iter().filter(|host| host.is_control_plane());
        hosts.flat_map(of).chain(self.to_remove().map(str::to_owned)).collect()
    }

    /// Empty if there is none.
    fn snapshot(&self) -> &str {
        self.settings.kubejoin_snapshot.as_deref().unwrap_or_default()
    }

    fn allows_init(&self) -> bool {
        self.allow_init && self.mode() == RunMode::Cluster
    }

    fn mode(&self) -> RunMode {
        self.intent.unwrap_or_default().mode
    }

    fn names(&self, is_wanted: impl Fn(&Surveyed) -> bool) -> Vec<String> {
        self.hosts.iter().filter(|host| is_wanted(host)).map(|host| host.name.clone()).collect()
    }

    fn control_planes(&self) -> impl Iterator<Item = &Surveyed> {
        self.hosts.iter().filter(|host| host.role == Role::ControlPlane)
    }

    /// A control plane's variables.
    fn listed(&self, host: &Surveyed) -> Option<&InventoryHost> {
        self.inventory.control_planes.iter().find(|listed| listed.name.as_ref() == Some(&host.name))
    }

    fn variables_of<'s>(&'s self, host: &'s Surveyed) -> &'s InventoryHost {
        (host.role == Role::ControlPlane).then(|| self.listed(host)).flatten().unwrap_or(&host.addresses)
    }

    fn as_peer(&self, host: &Surveyed) -> Option<Peer> {
        let variables = self.variables_of(host);
        Some(Peer {
            name: host.name.clone(),
            address: variables.specific_bind().or(self.inventory.node_ip(variables))?,
            role: host.role,
            port: self.inventory.port_of(variables),
            up: host.info.is_some(),
        })
    }

    fn wished_version(&self, host: &Surveyed) -> Option<Version> {
        host.kubernetes_version.or(self.kubernetes_version)
    }

    fn reached_at(&self, host: &Surveyed) -> Option<Endpoint> {
        Some(self.inventory.reached_at(self.listed(host)?)?.0)
    }

    fn validate(&self) -> Result<()> {
        let mut names = HashSet::new();
        if let Some(repeated) = self.hosts.iter().find(|host| !names.insert(&host.name)) {
            return Err(Fault::invalid_argument(format!("option `hosts` lists {} twice", repeated.name)));
        }
        if let Some(stranger) = self.rejoin.iter().find(|name| !names.contains(name)) {
            return Err(Fault::invalid_argument(format!(
                "option `rejoin`: {} is not one of the hosts",
                quoted_if_harmless(stranger)
            )));
        }
        match self.control_planes().next() {
            Some(_) => Ok(()),
            None => Err(Fault::invalid_argument("option `hosts` has no control plane")
                .with_hint("Put at least one host in the group kube_control_plane.")),
        }
    }
}

impl Plan {
    /// The notes as warnings. A Node that is not Ready is none: it may have joined a moment ago.
    pub fn note_warnings(&self) -> impl Iterator<Item = String> {
        let is_renewed =
            |entry: &Entry| entry.hosts.iter().all(|host| self.hosts[host].action == Action::Renew);
        let expiring = self
            .findings
            .iter()
            .filter(move |entry| entry.note.reason == Reason::CertExpiring && !is_renewed(entry));
        let expiring =
            expiring.map(|entry| Notice { note: entry.note.clone(), hosts: entry.hosts.clone() }.sentence());
        self.notes
            .iter()
            .filter(|notice| notice.note.reason != Reason::NodeNotReady)
            .map(Notice::sentence)
            .chain(expiring)
    }
}

pub fn plan(request: &Request<'_>) -> Result<Plan> {
    request.validate()?;
    let cluster = Cluster::assess(request)?;
    let course = Course::choose(request, &cluster);
    let addresses = Addresses::assess(request, &cluster);
    let endpoint = endpoint::choose(request, &cluster, &addresses)?;
    let whole_cluster = request.covers_all();
    let addressed =
        request.hosts.iter().map(|host| (host.name.as_str(), host.role, request.variables_of(host)));
    let twins = twins::find(addressed, request.inventory);
    let context = host::Context {
        request,
        cluster: &cluster,
        course: &course,
        claims: host::Claims::of(request.hosts, &twins),
        has_endpoint: cluster.leaders_view().is_none_or(|view| view.lacks_endpoint != Some(true))
            || (endpoint.ready && whole_cluster && request.allows_init()),
    };
    let verdicts: Vec<_> = request.hosts.iter().map(|host| (host, host::decide(host, &context))).collect();
    let waves = |actions: &[Action]| {
        let named = |control_planes| {
            let chosen = verdicts.iter().filter(|(host, verdict)| {
                host.is_control_plane() == control_planes && actions.contains(&verdict.action)
            });
            chosen.map(|(host, _)| host.name.clone()).collect::<Vec<_>>()
        };
        let (control_planes, workers) = (named(true), named(false));
        control_planes
            .chunks(1)
            .chain(workers.chunks(request.batch_size.get()))
            .map(<[String]>::to_vec)
            .collect()
    };
    let servers = cluster.servers(request);
    let mut warnings =
        Vec::from_iter(endpoint.warning.filter(|_| matches!(course, Course::Usual | Course::Remove)));
    let leaving: Vec<_> = cluster.leavers.iter().filter_map(|leaver| leaver.member).collect();
    let etcd_troubles = cluster.etcd.troubles_beside(&leaving);
    warnings.extend(etcd_troubles.iter().map(Note::to_string));
    warnings.extend(notes::local_proxy(&verdicts, &cluster).filter(|_| addresses.proxy.is_none()));
    warnings.extend(addresses.warnings.clone());
    let shared_endpoint = request.inventory.shared_endpoint()?;
    let joins = [Role::Worker, Role::ControlPlane].map(|role| {
        let at = |server| request.profile.join_endpoint(role, server);
        let endpoint = endpoint.url.as_ref().or(shared_endpoint.as_ref()).map(at);
        let servers: Vec<_> = servers.iter().map(at).collect();
        let candidates = endpoint.iter().chain(&servers).cloned().collect();
        (role.to_string(), JoinAddresses { endpoint, servers, candidates })
    });
    let mut plan = Plan {
        joins: joins.into_iter().gather(),
        leader: cluster.leader.map(|leader| leader.name.clone()),
        leaderless: cluster.status.obstacle().filter(|_| matches!(course, Course::Usual)).cloned(),
        refusal: if let Course::Refused(note) = &course { Some(note.clone()) } else { None },
        condition: Condition::of(request, &cluster),
        findings: doctor::findings(request, &cluster),
        mode: request.mode(),
        join_waves: waves(&[Action::Join, Action::Rejoin, Action::ResumeJoin]),
        repair_waves: if cluster.leader.is_some() { waves(&[Action::Keep]) } else { Vec::new() },
        etcd_removals: cluster.etcd.removals(),
        etcd_troubles,
        etcd_not_checked: cluster.etcd.not_checked.clone(),
        endpoint: endpoint.url,
        endpoint_ready: endpoint.ready,
        candidates: shared_endpoint.iter().chain(&servers).cloned().collect(),
        shared_endpoint,
        servers,
        notes: notes::about(&verdicts, &twins, request, &cluster),
        kubernetes_version: cluster.version(request).map(Version::number),
        peers: (verdicts.iter())
            .filter(|(host, verdict)| host.role == Role::ControlPlane && verdict.action != Action::Refuse)
            .filter_map(|(host, _)| request.as_peer(host))
            .collect(),
        whole_cluster,
        inheritance: cluster.leaders_view().and_then(|view| view.inheritance.clone()),
        hosts: verdicts.into_iter().map(|(host, verdict)| (host.name.clone(), verdict)).gather(),
        ca_cert_hash: cluster.ca_cert_hash.clone(),
        lacking_facts: request.names(|host| {
            (host.role == Role::ControlPlane || request.includes(host))
                && request.inventory.lacks_node_ip(request.variables_of(host))
        }),
        outside_limit: request.names(|host| host.role == Role::ControlPlane && !request.includes(host)),
        stages: Vec::new(),
        schedule: None,
        warnings,
    };
    if let Some(intent) = request.intent {
        add_stages(&mut plan, request, &cluster, &course, &addresses, intent);
    }
    Ok(plan)
}

/// A check shows the stages of the real run, and carries out its own.
fn add_stages<'a>(
    plan: &mut Plan,
    request: &'a Request<'a>,
    cluster: &Cluster<'a>,
    course: &Course<'a>,
    addresses: &Addresses,
    intent: Intent,
) {
    let mut warnings = Vec::new();
    let mut schedule_of = |jobs: for<'b> fn(&mut Builder<'b>, &Course<'b>)| {
        let mut schedule =
            Schedule::without_stages(request, plan, brief(plan, request, cluster, addresses), intent);
        if let Some(leader) = course.leader(request, cluster) {
            let (schedule, warnings, proxied, gates) = (&mut schedule, &mut warnings, Vec::new(), Vec::new());
            jobs(
                &mut Builder {
                    request,
                    plan,
                    intent,
                    leader,
                    cluster,
                    addresses,
                    schedule,
                    warnings,
                    proxied,
                    gates,
                },
                course,
            );
        }
        schedule
    };
    let real = schedule_of(jobs::all);
    let stages = real.stages.clone();
    let schedule = if intent.only_checks { schedule_of(jobs::only_checks) } else { real };
    (plan.stages, plan.schedule) = (stages, Some(schedule));
    plan.warnings.extend(warnings);
}

fn brief(plan: &Plan, request: &Request<'_>, cluster: &Cluster<'_>, addresses: &Addresses) -> ClusterBrief {
    let is_new = matches!(cluster.status, Status::Founding(_));
    let leader = cluster.leader.and_then(|leader| Some(&leader.info.as_ref()?.control_plane));
    let configured = || Some(leader?.control_plane_endpoint.as_ref()?.url.clone());
    let founding =
        || plan.shared_endpoint.clone().or_else(configured).or(founding_endpoint(request.inventory).ok());
    ClusterBrief {
        distribution: request.profile.distribution,
        is_new,
        is_in_flux: false,
        has_other_store: leader.and_then(|view| view.etcd).is_some_and(|etcd| etcd != EtcdLayout::Stacked),
        endpoint: if is_new { founding() } else { plan.endpoint.clone() },
        endpoint_ready: plan.endpoint_ready || (is_new && plan.shared_endpoint.is_some()),
        shared_endpoint: plan.shared_endpoint.clone(),
        servers: distinct(plan.servers.iter().map(|server| addresses.after_moves(server))),
        joins: plan.joins.clone(),
        peers: plan.peers.clone(),
        inheritance: leader.and_then(|view| view.inheritance.clone()),
        ca_cert: leader.and_then(|view| view.ca_cert.clone()),
    }
}
