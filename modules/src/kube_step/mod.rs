mod address;
mod backup;
mod cluster;
mod configure;
mod embedded;
mod install;
mod kubeadm;
mod kubespray;
mod node;
mod probe;
mod programs;
mod proxy;
mod recover;
mod remove;
mod renew;
mod run;
mod upgrade;

use ansible_module::{Arguments, Doc, Failure, Module, NoFragment, Task};
use join_core::plan::Action;
use join_core::plan::step::Op;
use join_core::{Fault, FilePath, logs};
use join_host::pending;
use join_host::programs::logged_errors;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::run::{Host, Run};
use crate::support::cli::explain;
use crate::support::data_dir;

pub struct KubeStep;

type Mapping = Map<String, Value>;

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// The place of a stage in the run's plan. With `step`, a playbook fills the other options from that plan.
    #[serde(rename = "stage")]
    _stage: Option<String>,
    /// The place of a step among this host's steps in that stage.
    #[serde(rename = "step")]
    _step: Option<u32>,
    /// The operation, with its `name`.
    #[serde(default)]
    op: Mapping,
    /// What the plan knows of the host that the step is for.
    #[serde(default)]
    node: Mapping,
    /// What it knows of the cluster.
    #[serde(default)]
    cluster: Mapping,
    /// The roles' variables for that host.
    #[serde(default)]
    variables: Mapping,
    /// The inventory options of `kubeadm_config`.
    #[serde(default)]
    inventory: Mapping,
    /// The option `host` of `kubeadm_config`.
    #[serde(default)]
    host: Mapping,
    /// The result `memory` of the host's previous step.
    #[serde(default)]
    memory: Mapping,
    /// The same for `secrets`.
    #[serde(default)]
    secrets: Mapping,
    /// The folder that holds the files which the previous call asked for in `wants`.
    uploads: Option<FilePath>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Output {
    /// What the summary says has become of the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    done: Option<String>,
    /// What it says is left to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    left: Option<String>,
    /// Further lines for the summary.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    told: Vec<String>,
    /// The files from the controller that the step needs. It is called again once they are in `uploads`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    wants: Vec<String>,
    /// Where the step needs `kubejoin_snapshot`. It is called again once that is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    wants_snapshot_at: Option<String>,
    /// The `path`, `size` and `sha256` of a large file to save on the controller, and its `name` there.
    #[serde(skip_serializing_if = "Option::is_none")]
    offers: Option<Value>,
    /// Results for `kube_cluster_report`, by its options' names.
    #[serde(skip_serializing_if = "Map::is_empty")]
    report: Mapping,
    /// What later steps need to know. A playbook keeps it and the next two out of the result.
    memory: Value,
    /// The credentials of a join.
    #[serde(skip_serializing_if = "Option::is_none")]
    secrets: Option<Value>,
    /// The content of a file to save on the controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// If set, only a file that exists and lacks this text is replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    stale_without: Option<String>,
    /// Or one that was written before this time, in seconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    stale_before: Option<i64>,
}

impl Module for KubeStep {
    const DOC: Doc = Doc {
        name: "kube_step",
        summary: "Carry out one step of a plan",
        description: &[
            "The roles call it for each step that `kube_cluster_plan` has planned. Its options belong to that plan and \
             change with it, so call the other modules in a playbook of your own.",
            "A failure to start or repair a node comes with `log`, the last errors of the kubelet and the control plane \
             components. Tokens and the passwords in URLs are taken out.",
        ],
        examples: include_str!("../examples/kube_step.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let op: Op = planned(options.op, "op")?;
        let mut host = Host {
            settings: Arguments::of(options.variables.clone().into())?.pick()?,
            variables: options.variables.into(),
            memory: planned(options.memory, "memory")?,
            secrets: planned(options.secrets, "secrets")?,
            uploads: options.uploads,
            output: Output::default(),
            marks: data_dir(None),
            task,
        };
        let (outcome, unit) = if op == Op::Install {
            (install::for_kubeadm(&mut host, json!({})), None)
        } else {
            let (node, cluster) = (planned(options.node, "node")?, planned(options.cluster, "cluster")?);
            let mut run = Run {
                host,
                node,
                cluster,
                inventory: options.inventory.into(),
                addresses: options.host.into(),
            };
            run.host.marks = pending::root(run.cluster.distribution.profile(), run.host.marks);
            run.node.kubernetes_version =
                run.host.memory.kubernetes_version.clone().or(run.node.kubernetes_version);
            run.cluster.inheritance = run.host.memory.inheritance.clone().or(run.cluster.inheritance);
            let outcome = carry_out(&op, &mut run);
            if outcome.is_err() && run.node.action == Action::Restore && !run.host.task.is_check_mode() {
                recover::discard()?;
            }
            let unit = (outcome.is_err() && concerns_services(&op)).then(|| run.unit());
            host = run.host;
            (outcome, unit)
        };
        outcome.map_err(|error| failure(error, unit.as_deref(), &host.secrets.all()))?;
        if host.output.secrets.is_some() || host.output.file.is_some() {
            host.task.returns_secret();
        }
        host.memory.mended |= host.task.changes() > 0;
        Ok(Output { memory: json!(host.memory), ..host.output })
    }
}

fn carry_out(op: &Op, run: &mut Run<'_>) -> anyhow::Result<()> {
    if run.host.task.is_check_mode() && !run.can_preview(op) {
        return run.pretend(op);
    }
    if run.is_needless(op) {
        return Ok(());
    }
    let _turn = must_be_alone(op).then(|| pending::lock(run.wait_timeout().into())).transpose()?;
    if !run.is_kubeadm()
        && let Some(outcome) = embedded::carry_out(op, run)
    {
        return outcome;
    }
    match op {
        Op::AwaitTurn => Ok(()),
        Op::Check => kubeadm::check(run),
        Op::CheckPorts { peer } => probe::ports(run, "control_plane", json!([peer])),
        Op::ProbeJoin => probe::join(run),
        Op::ProbeName => probe::name(run),
        Op::Install | Op::Prepare => kubeadm::prepare(run),
        Op::RemoveMember { id, own } => cluster::remove_member(run, id, *own),
        Op::RecordEndpoint { mode } => cluster::record_endpoint(run, *mode),
        Op::Grant => cluster::grant(run),
        Op::FindServer => kubeadm::find_server(run),
        Op::Reset { skips } => kubeadm::reset(run, skips),
        Op::AwaitName => cluster::await_name(run),
        Op::GuardEtcd => cluster::guard_etcd(run),
        Op::Begin => kubeadm::begin(run),
        Op::Start => kubeadm::start(run),
        Op::AwaitControlPlane { successes } => kubeadm::await_control_plane(run, *successes),
        Op::AwaitEndpoint => kubeadm::await_endpoint(run),
        Op::SetUp => kubeadm::set_up(run),
        Op::Confirm => node::confirm(run),
        Op::Forget => kubeadm::forget(run),
        Op::Revoke => cluster::revoke(run),
        Op::RevokeLeftover { id } => cluster::revoke_token(run, id),
        Op::Repoint { mode, to } => node::repoint(run, *mode, to),
        Op::Proxy { proxy, servers, only_adds } => proxy::install(run, proxy, servers, *only_adds),
        Op::RemoveProxy { makes_room } => proxy::remove(run, *makes_room),
        Op::HasAddresses { addresses } => address::expect_local(addresses),
        Op::RecordNames { names } => address::record_names(run, names),
        Op::Reissue { names } => address::reissue(run, names),
        Op::Listen { addresses } => address::listen(run, addresses),
        Op::TryEndpoint => address::try_endpoint(run),
        Op::Rebind => kubeadm::rebind(run),
        Op::AwaitReady { allow_missing_network } => node::await_ready(run, *allow_missing_network),
        Op::RestartKubeProxy { server, mode, batch_size, batches } => {
            cluster::restart_kube_proxy(run, server.as_ref(), *mode, *batch_size, *batches)
        }
        Op::ApplyNetwork => cluster::apply_network(run),
        Op::SaveKubeconfig { only_if_stale } => cluster::fetch_kubeconfig(run, *only_if_stale),
        Op::CheckDrain { node, is_dead } => remove::check_drain(run, node, *is_dead),
        Op::Drain { node, is_dead, owner } => remove::drain(run, node, *is_dead, owner),
        Op::HandOver { id } => remove::hand_over(run, id),
        Op::StopApiServer => remove::stop_api_server(run),
        Op::Retire => embedded::retire(run),
        Op::Wipe { has_etcd, keeps_data } => remove::wipe(run, *has_etcd, *keeps_data),
        Op::DeleteNode { node, names, addresses } => {
            remove::delete_node(run, node.as_deref(), names, addresses)
        }
        Op::Renew { certificates } => renew::control_plane(run, certificates),
        Op::GrantRenewal { node } => renew::grant(run, node),
        Op::RenewKubelet { node } => renew::kubelet(run, node),
        Op::Backup => backup::create(run),
        Op::DiscardBackup => backup::discard(),
        Op::Unpack { ca_cert_hash, rebuilds, known } => {
            recover::unpack(run, ca_cert_hash, *rebuilds, known.as_deref())
        }
        Op::PrepareRestore { rebuilds, from_snapshot, highest } => {
            recover::prepare(run, *rebuilds, *from_snapshot, *highest)
        }
        Op::CheckRestore { rebuilds } => embedded::check_restore(run, *rebuilds),
        Op::Stop => recover::stop(run),
        Op::Restore { snapshot, rebuilds, highest, is_anew } => {
            recover::restore(run, snapshot, *rebuilds, *highest, *is_anew)
        }
        Op::FinishRebuild { snapshot } => recover::finish_rebuild(run, snapshot),
        Op::ForgetControlPlanes { keeps } => recover::forget_control_planes(run, keeps),
        Op::MarkRestart => recover::mark_restart(run),
        Op::RestartKubelet => recover::restart_kubelet(run),
        Op::Label { node, wishes, is_new } => cluster::label(run, node, wishes, *is_new),
        Op::CheckManifests { with_overrides } => upgrade::check_manifests(run, *with_overrides),
        Op::Fetch { version } => programs::fetch(run, version),
        Op::PullImages => programs::pull_images(run),
        Op::Configure => configure::control_plane(run),
        Op::RecordOverrides => configure::record(run),
        Op::ConfigureKubelet { is_trial } => configure::kubelet(run, *is_trial),
        Op::Revive => configure::revive(run),
        Op::NoteKubeProxy { server } => cluster::note_kube_proxy(run, server),
        Op::UpgradeControlPlane { version } => upgrade::control_plane(run, version),
        Op::UpgradeKubelet { version } => upgrade::kubelet(run, version),
        Op::AwaitUpgraded { version } => upgrade::await_upgraded(run, version),
        Op::Uncordon { node } => remove::uncordon(run, node),
        Op::UpdateKubeProxy { server, batch_size } => {
            cluster::update_kube_proxy(run, server.as_ref(), *batch_size)
        }
        Op::Mark { work } => run.host.note(*work),
        Op::Unmark { work } => run.host.end(*work),
    }
}

fn must_be_alone(op: &Op) -> bool {
    matches!(
        op,
        Op::AwaitTurn
            | Op::Start
            | Op::StopApiServer
            | Op::Retire
            | Op::Wipe { .. }
            | Op::Renew { .. }
            | Op::RenewKubelet { .. }
            | Op::Backup
            | Op::Fetch { .. }
            | Op::Configure
            | Op::Revive
            | Op::ConfigureKubelet { .. }
            | Op::UpgradeControlPlane { .. }
            | Op::UpgradeKubelet { .. }
            | Op::Unpack { .. }
            | Op::PrepareRestore { .. }
            | Op::Stop
            | Op::Restore { .. }
            | Op::FinishRebuild { .. }
    )
}

fn concerns_services(op: &Op) -> bool {
    matches!(
        op,
        Op::Start
            | Op::SetUp
            | Op::Proxy { .. }
            | Op::Listen { .. }
            | Op::Confirm
            | Op::ConfigureKubelet { .. }
            | Op::UpgradeControlPlane { .. }
            | Op::AwaitUpgraded { .. }
            | Op::RenewKubelet { .. }
            | Op::AwaitControlPlane { .. }
            | Op::AwaitReady { .. }
    )
}

/// Programs and logs may repeat what they were given.
fn failure(error: anyhow::Error, unit: Option<&str>, secrets: &[&str]) -> Failure {
    let mut failure = error.downcast::<Failure>().unwrap_or_else(explain);
    failure.msg = logs::redacted(&failure.msg, secrets);
    let log = unit.map(logged_errors).unwrap_or_default();
    if !log.is_empty() {
        let lines = log.iter().map(|line| logs::shortened(&logs::redacted(line, secrets)));
        failure.details.insert("log".to_owned(), lines.collect());
    }
    failure
}

/// serde's own message could quote a secret.
fn planned<T: DeserializeOwned>(given: Mapping, option: &str) -> Result<T, Fault> {
    T::deserialize(&given).map_err(|_| {
        Fault::invalid_argument(format!("option `{option}` is not what this release's plan gives"))
            .with_hint("Use the roles, or one of the other modules.")
    })
}
