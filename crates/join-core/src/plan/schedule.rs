//! The stages of a run. In a stage, each host takes its own steps in order.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::addresses::Addresses;
use super::cluster::Cluster;
use super::step::{ClusterBrief, NodeBrief, Step};
use super::{Action, Plan, Request, Surveyed, Verdict};
use crate::compact::Gather;
use crate::distro::{Family, Role};
use crate::membership::ControlPlaneInfo;
use crate::selection::Mode;
use crate::{Endpoint, Note, pending};

/// What a run is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunMode {
    #[default]
    Cluster,
    Scale,
    Repair,
    Remove,
    Backup,
    Recover,
    Upgrade,
}

impl RunMode {
    pub fn joins_or_repairs(self) -> bool {
        matches!(self, Self::Cluster | Self::Scale | Self::Repair)
    }
}

/// What the operator asks of a run, besides the hosts of the inventory.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Intent {
    /// `cluster` founds, joins and repairs, `scale` only joins, and `repair` only repairs. The others do as they are called.
    pub mode: RunMode,
    /// Whether there is a network plugin's manifest to apply.
    pub network_manifest: bool,
    /// Whether the administrator's kubeconfig is to be saved on the controller.
    pub kubeconfig: bool,
    /// Whether the run only looks for what stands in the way of its `stages`.
    pub only_checks: bool,
    /// Whether this plan follows a stage that has `plans_again`.
    pub is_second: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    /// What it does.
    pub title: String,
    /// The hosts that have steps in it.
    pub hosts: Vec<String>,
    /// How many of them work at a time. 0 is all.
    pub at_once: usize,
    /// The stages none of whose hosts may have failed when a host begins this one.
    pub needs: Vec<Need>,
    /// Whether it is left for a later run, with no failure, if a need is unmet or a host has left something undone.
    pub can_wait: bool,
    /// Whether it is a second survey and plan, in place of steps. It is left out after any failure.
    #[serde(default)]
    pub plans_again: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Need {
    /// Its place among the stages.
    pub stage: usize,
    /// What a host that is held back is told, with `{}` for the hosts that failed.
    pub msg: String,
}

#[derive(Debug, Serialize)]
pub struct Schedule {
    pub stages: Vec<Stage>,
    pub only_checks: bool,
    pub is_second: bool,
    pub cluster: ClusterBrief,
    pub hosts: BTreeMap<String, HostSchedule>,
}

#[derive(Debug, Serialize)]
pub struct HostSchedule {
    pub node: NodeBrief,
    /// Whether its steps read the variables that describe a new host.
    pub is_new: bool,
    /// By the place of their stage.
    pub steps: BTreeMap<usize, Vec<Step>>,
    pub summary: Summary,
}

/// What the end of a run says of a host. Its steps add to it.
#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub subject: String,
    pub done: Vec<String>,
    pub left: Option<String>,
    /// Lines of their own.
    pub told: Vec<String>,
    /// Why the host fails at the end of the run.
    pub refusal: Option<Note>,
}

/// What the jobs read and add to.
pub(super) struct Builder<'a> {
    pub request: &'a Request<'a>,
    pub plan: &'a Plan,
    pub intent: Intent,
    pub leader: &'a Surveyed,
    pub cluster: &'a Cluster<'a>,
    pub addresses: &'a Addresses,
    /// The API servers that local proxies lead to.
    pub proxied: Vec<Endpoint>,
    pub schedule: &'a mut Schedule,
    pub warnings: &'a mut Vec<String>,
    /// What every further stage needs.
    pub gates: Vec<Need>,
}

/// The hosts of a stage, each with its steps.
pub(super) type Work<'a> = Vec<(&'a Surveyed, Vec<Step>)>;

impl Schedule {
    pub(super) fn without_stages(
        request: &Request<'_>,
        plan: &Plan,
        cluster: ClusterBrief,
        intent: Intent,
    ) -> Self {
        let of = |host: &Surveyed| {
            let verdict = &plan.hosts[&host.name];
            let info = host.info.as_ref();
            let is_member = !verdict.action.is_new();
            let node = NodeBrief {
                role: host.role,
                action: verdict.action,
                member_name: info.filter(|_| is_member).and_then(|info| {
                    info.node_name.as_ref().or(info.pending.get(&pending::Work::RenewKubelet)).cloned()
                }),
                kubernetes_version: verdict.kubernetes_version.clone(),
                data_dir: info.and_then(|info| info.data_dir.clone()),
                other_control_planes: verdict.other_control_planes.clone(),
            };
            let is_new = verdict.action.is_new()
                || verdict.action == Action::Restore
                || intent.mode == RunMode::Upgrade;
            let summary = Summary::of(host, verdict, plan, intent);
            (host.name.clone(), HostSchedule { node, is_new, steps: BTreeMap::new(), summary })
        };
        let in_run = || request.hosts.iter().filter(|host| request.includes(host));
        let mut hosts: BTreeMap<_, _> = in_run().map(of).gather();
        // It concerns the whole run, so one host says it.
        let speaker =
            in_run().min_by_key(|host| host.info.is_none()).and_then(|host| hosts.get_mut(&host.name));
        if let Some((speaker, refusal)) = speaker.zip(plan.refusal.clone()) {
            speaker.summary.refusal = Some(refusal);
        }
        Self {
            stages: Vec::new(),
            only_checks: intent.only_checks,
            is_second: intent.is_second,
            cluster,
            hosts,
        }
    }
}

impl Summary {
    fn of(host: &Surveyed, verdict: &Verdict, plan: &Plan, intent: Intent) -> Self {
        let is_ready = host.info.as_ref().is_none_or(|info| info.ready != Some(false));
        let state = match verdict.action {
            Action::Keep if is_ready => Some("a member".to_owned()),
            Action::Keep => Some("a member that was not Ready".to_owned()),
            Action::Refuse => Some(format!("refused ({}) and left as it was", verdict.note.reason)),
            Action::Skip => Some(format!("left as it was, and {}", verdict.note.msg)),
            Action::Renew | Action::Remove | Action::Restore => None,
            _ if intent.mode == RunMode::Repair => {
                Some("not a complete member yet, which cluster.yml or scale.yml can make it".to_owned())
            }
            _ => None,
        };
        let unchecked = plan.etcd_not_checked.iter().filter(|_| plan.leader.as_ref() == Some(&host.name));
        Self {
            subject: host.role.to_string().replace('_', " "),
            done: Vec::from_iter(state),
            left: None,
            told: unchecked.map(|why| format!("etcd's members were not checked: {why}")).collect(),
            // With no leader, nobody has looked after the members.
            refusal: (verdict.action == Action::Refuse)
                .then(|| verdict.note.clone())
                .or(plan.leaderless.clone()),
        }
    }
}

impl<'a> Builder<'a> {
    pub fn is_kubeadm(&self) -> bool {
        self.request.profile.family == Family::Kubeadm
    }

    /// The hosts with such an action, in the inventory's order.
    pub fn hosts(&self, is_wanted: impl Fn(Action) -> bool) -> Vec<(&'a Surveyed, &'a Verdict)> {
        let all = self.request.hosts.iter().map(|host| (host, &self.plan.hosts[&host.name]));
        all.filter(|(_, verdict)| is_wanted(verdict.action)).collect()
    }

    /// The hosts that this run founds the cluster on, or joins.
    pub fn new_hosts(&self) -> Vec<(&'a Surveyed, &'a Verdict)> {
        self.hosts(|action| action.is_new() && self.intent.mode != RunMode::Repair)
    }

    /// What the leader of a running cluster knows about it.
    pub fn view(&self) -> Option<&'a ControlPlaneInfo> {
        self.leader.info.as_ref().filter(|_| !self.schedule.cluster.is_new).map(|info| &info.control_plane)
    }

    pub fn recorded_endpoint(&self) -> Option<&'a Endpoint> {
        Some(&self.view()?.control_plane_endpoint.as_ref()?.url)
    }

    /// Says what is left to do, as a warning and in the summary.
    pub fn tell(&mut self, line: String) {
        for (owner, _) in self.for_cluster([]) {
            self.schedule
                .hosts
                .entry(owner.name.clone())
                .and_modify(|host| host.summary.told.push(line.clone()));
        }
        self.warnings.push(format!("{line}."));
    }

    /// Only an endpoint that the inventory names outranks another server that works.
    pub fn endpoint_mode(&self) -> Mode {
        if self.plan.shared_endpoint.is_some() { Mode::Always } else { Mode::IfUnreachable }
    }

    /// Steps for the cluster as a whole. The leader takes them, for another host if it is left out of the run.
    pub fn for_cluster(&self, steps: impl IntoIterator<Item = Step>) -> Work<'a> {
        let in_run = self.hosts(|_| true).into_iter().filter(|(host, _)| self.request.includes(host));
        let owner = in_run.min_by_key(|(host, verdict)| {
            (host.name != self.leader.name, verdict.action != Action::Keep, verdict.action == Action::Refuse)
        });
        let steps = steps.into_iter().map(|step| step.on(&self.leader.name));
        Vec::from_iter(owner.map(|(host, _)| (host, steps.collect())))
    }

    /// Adds a stage, unless no host has a step in it.
    pub fn stage(&mut self, title: &str, work: Work<'_>) -> Option<&mut Stage> {
        let place = self.schedule.stages.len();
        let mut hosts = Vec::new();
        for (host, steps) in work.into_iter().filter(|(_, steps)| !steps.is_empty()) {
            self.schedule.hosts.get_mut(&host.name)?.steps.insert(place, steps);
            hosts.push(host.name.clone());
        }
        if hosts.is_empty() {
            return None;
        }
        let needs = self.gates.clone();
        self.schedule.stages.push(Stage {
            title: title.to_owned(),
            hosts,
            at_once: 0,
            needs,
            can_wait: false,
            plans_again: false,
        });
        self.schedule.stages.last_mut()
    }

    /// A stage without which no later one begins.
    pub fn gate(&mut self, title: &str, work: Work<'_>, msg: &str) -> Option<&mut Stage> {
        let stage = self.schedule.stages.len();
        self.stage(title, work)?;
        self.gates.push(Need { stage, msg: msg.to_owned() });
        self.schedule.stages.last_mut()
    }

    /// What comes next depends on a cluster that does not answer yet.
    pub fn plan_again(&mut self) {
        let title = "Survey the hosts again, and plan the rest".to_owned();
        self.schedule.stages.push(Stage {
            title,
            hosts: Vec::new(),
            at_once: 0,
            needs: Vec::new(),
            can_wait: false,
            plans_again: true,
        });
    }

    /// Control planes one at a time, then workers in batches. After a failure no control plane begins, nor any
    /// worker if `halts_workers`. Returns what a later stage can ask for to be sure that all went well.
    pub fn rolling(&mut self, verb: &str, work: Work<'_>, msg: &str, halts_workers: bool) -> Vec<Need> {
        self.rolling_by(self.request.batch_size, verb, work, msg, halts_workers)
    }

    pub fn rolling_by(
        &mut self,
        batch: NonZeroUsize,
        verb: &str,
        work: Work<'_>,
        msg: &str,
        halts_workers: bool,
    ) -> Vec<Need> {
        let (control_planes, workers) = work.into_iter().partition(|(host, _)| host.is_control_plane());
        let batch = batch.get();
        let mut needs = Vec::new();
        for (role, work) in [(Role::ControlPlane, control_planes), (Role::Worker, workers)] {
            let (title, at_once) = match role {
                Role::ControlPlane => (format!("{verb} the control planes, one at a time"), 1),
                Role::Worker => (format!("{verb} the workers, {batch} at a time"), batch),
            };
            let place = self.schedule.stages.len();
            let Some(stage) = self.stage(&title, work) else { continue };
            needs.push(Need { stage: place, msg: msg.to_owned() });
            stage.at_once = at_once;
            if role == Role::ControlPlane || halts_workers {
                stage.needs.extend(needs.clone());
            }
        }
        needs
    }
}
