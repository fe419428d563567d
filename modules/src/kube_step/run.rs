//! What a step works with.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use ansible_module::{Diff, Module, Task};
use join_core::distro::{Distribution, Role};
use join_core::kubeadm::inheritance::Inheritance;
use join_core::kubeadm::record;
use join_core::pending::Work;
use join_core::plan::Action;
use join_core::plan::step::{ClusterBrief, Destination, NodeBrief, Op};
use join_core::{FilePath, Timeout};
use join_host::api::Api;
use join_host::installation::Installation;
use join_host::{files, pending, poll, programs};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Output;

/// The variables that steps read themselves. The others are handed to modules as they are.
#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    #[serde(default)]
    pub kubejoin_prepare: bool,
    #[serde(default = "Timeout::of::<240>")]
    pub kubejoin_wait_timeout: Timeout,
    pub kubejoin_network_manifest: Option<String>,
    pub kubejoin_worker_group: Option<String>,
    #[serde(default)]
    pub kubejoin_binary_checksums: Map<String, Value>,
    pub binaries_dir: Option<FilePath>,
    #[serde(default)]
    pub binaries_dir_files: Vec<String>,
    #[serde(default)]
    pub binaries_dir_checksums: BTreeMap<String, String>,
    pub bin_dir: Option<FilePath>,
    pub kubeadm_patches_dir: Option<FilePath>,
    #[serde(default)]
    pub kubeadm_init_phases_skip: Vec<String>,
    #[serde(default)]
    pub group_names: Vec<String>,
    pub docker_image_repo: Option<String>,
    pub haproxy_image_repo: Option<String>,
    pub haproxy_image_tag: Option<String>,
    pub nginx_image_repo: Option<String>,
    pub nginx_image_tag: Option<String>,
    pub ipv4_stack: Option<bool>,
    pub ipv6_stack: Option<bool>,
}

/// What one step of a host leaves for its next.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub cri_socket: Option<String>,
    /// The check found nothing to install or set, so its programs need not be started and asked again.
    pub is_prepared: bool,
    /// The server to join through, as a URL and as the summary names it.
    pub server: Option<String>,
    pub route: Option<String>,
    pub lacks_kubelet: bool,
    /// Whether the distribution installs a network plugin on this new node.
    pub gets_network: bool,
    /// Of a new k0s, k3s or RKE2 node.
    pub service: Option<String>,
    pub data_dir: Option<PathBuf>,
    pub restarted: bool,
    /// As read just after that restart. Any later one is the new kubelet's.
    pub heartbeat: Option<String>,
    /// Whether a step has changed this member, which is then waited for.
    pub mended: bool,
    /// Those of the Node whose kubelet is to get a certificate.
    pub node_addresses: Vec<IpAddr>,
    /// Those that an upgrade needs on this host.
    pub images: Vec<String>,
    /// What a backup says of its cluster, in place of what no leader can.
    pub kubernetes_version: Option<String>,
    pub inheritance: Option<Inheritance>,
}

/// From `join_credentials`. They last for one stage, in the controller's memory.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Secrets {
    pub token: Option<String>,
    pub token_id: Option<String>,
    pub certificate_key: Option<String>,
    pub agent_token: Option<String>,
    pub settings: Option<String>,
    pub ca_cert: Option<String>,
    /// The components' files, by their paths.
    pub files: BTreeMap<PathBuf, String>,
}

impl Secrets {
    pub fn all(&self) -> Vec<&str> {
        [&self.token, &self.certificate_key, &self.agent_token]
            .into_iter()
            .filter_map(Option::as_deref)
            .collect()
    }
}

/// What needs no plan.
pub struct Host<'a> {
    pub variables: Value,
    pub settings: Settings,
    pub memory: Memory,
    pub secrets: Secrets,
    pub uploads: Option<FilePath>,
    pub output: Output,
    /// The folder that its marks are under.
    pub marks: &'static Path,
    pub task: &'a mut Task,
}

pub struct Run<'a> {
    pub host: Host<'a>,
    pub node: NodeBrief,
    pub cluster: ClusterBrief,
    pub inventory: Value,
    pub addresses: Value,
}

impl Host<'_> {
    /// Options that take their values from variables: each pair is an option and its variable.
    pub fn options(&self, pairs: &[(&str, &str)]) -> Value {
        pairs.iter().map(|(option, variable)| (*option, self.variables[variable].clone())).collect()
    }

    /// A change that has no content to show.
    pub fn act(&mut self, what: &str, work: impl FnOnce() -> join_core::Result<()>) -> anyhow::Result<()> {
        Ok(self.task.change(Diff::new("actions", "", what), work).map(drop)?)
    }

    pub fn command(&mut self, words: &[&str]) -> anyhow::Result<()> {
        self.act(&words.join(" "), || programs::run(words).map(drop))
    }

    /// Whatever the umask, they are open to all for reading. Those that exist stay as they are.
    pub fn create_folders<'p>(&mut self, folders: impl IntoIterator<Item = &'p Path>) -> anyhow::Result<()> {
        for folder in folders.into_iter().filter(|folder| !folder.is_dir()).map(Path::to_string_lossy) {
            let words = ["sh", "-c", "umask 022 && mkdir -p \"$0\"", &folder];
            self.act(&format!("create {folder}"), || programs::run(&words).map(drop))?;
        }
        Ok(())
    }

    pub fn mark(&mut self, path: &Path, text: &str) -> anyhow::Result<()> {
        self.create_folders(path.parent())?;
        self.act(&format!("write {}", path.display()), || {
            files::exchange(path, files::read_if_present(path)?.as_deref(), text, files::Care::default())
                .map(drop)
        })
    }

    pub fn remove(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> anyhow::Result<()> {
        files::existing(paths)?
            .iter()
            .try_for_each(|path| self.command(&["rm", "-rf", &path.to_string_lossy()]))
    }

    pub fn begin(&mut self, work: Work, text: &str) -> anyhow::Result<()> {
        self.mark(&pending::path(self.marks, work), &format!("{text}\n"))
    }

    /// Keeps the text of a mark that is there.
    pub fn note(&mut self, work: Work) -> anyhow::Result<()> {
        if pending::path(self.marks, work).exists() { Ok(()) } else { self.begin(work, "") }
    }

    pub fn end(&mut self, work: Work) -> anyhow::Result<()> {
        self.remove([pending::path(self.marks, work)])
    }

    /// A participle as the summary says it: `joined`, or in check mode `would be joined`.
    pub fn passive(&self, participle: &str) -> String {
        format!("{}{participle}", if self.task.is_check_mode() { "would be " } else { "" })
    }

    pub fn did(&mut self, participle: &str) {
        self.output.done = Some(self.passive(participle));
    }

    pub fn tell(&mut self, subject: &str, participle: &str) {
        self.output.told.push(format!("{subject} {}", self.passive(participle)));
    }
}

impl Run<'_> {
    pub fn call<M: Module>(&mut self, options: Value) -> anyhow::Result<M::Output> {
        self.host.task.call::<M>(options)
    }

    pub fn variable(&self, name: &str) -> Value {
        self.host.variables[name].clone()
    }

    pub fn is_kubeadm(&self) -> bool {
        self.cluster.distribution == Distribution::Kubeadm
    }

    pub fn is_control_plane(&self) -> bool {
        self.node.role == Role::ControlPlane
    }

    pub fn is_schedulable(&self) -> bool {
        let settings = &self.host.settings;
        settings.kubejoin_worker_group.as_ref().is_some_and(|group| settings.group_names.contains(group))
    }

    pub fn node_name(&self) -> Value {
        self.node
            .member_name
            .as_ref()
            .map_or_else(|| self.variable("kube_override_hostname"), |name| json!(name))
    }

    /// That name as the kubelet registers it, for a path of the API.
    pub fn name_in_api(&self) -> join_core::Result<String> {
        join_core::kubeadm::configuration::node_name(self.node_name().as_str().unwrap_or_default().trim())
    }

    pub fn probe_timeout(&self) -> Value {
        self.variable("kubejoin_probe_timeout")
    }

    pub fn wait_timeout(&self) -> Timeout {
        self.host.settings.kubejoin_wait_timeout
    }

    /// That of the host that the step is for, as far as this run knows where it is.
    pub fn installation(&self) -> join_core::Result<Installation> {
        let surveyed = self.node.data_dir.as_deref().map(Path::new);
        Installation::find(
            Some(self.cluster.distribution),
            self.host.memory.data_dir.as_deref().or(surveyed),
            None,
        )
    }

    /// That of the control plane which takes a step for another host.
    pub fn leader(&self) -> join_core::Result<Installation> {
        Installation::find(Some(self.cluster.distribution), None, None)
    }

    /// The API, on a control plane. It may be restarting.
    pub fn admin(&self) -> join_core::Result<Api> {
        let (kubeconfig, deadline) = (self.leader()?.admin_kubeconfig(), self.wait_timeout().into());
        poll::until(deadline, || Api::connect(&kubeconfig, &[], deadline))
    }

    /// The diff shows no content, which may be secret.
    pub fn edit(&mut self, api: &Api, object: &str, edit: impl Fn(&mut Value)) -> anyhow::Result<()> {
        let Some(old) = api.get(object)? else { return Ok(()) };
        let mut new = old.clone();
        edit(&mut new);
        if new == old {
            Ok(())
        } else {
            self.host.act(&format!("update {object}"), || api.edit(object, edit).map(drop))
        }
    }

    pub fn edit_record(&mut self, api: &Api, edit: impl Fn(&mut Value)) -> anyhow::Result<()> {
        if api.get(record::PATH)?.is_none() {
            self.host.act(&format!("create {}", record::PATH), || {
                api.create(record::COLLECTION, &record::empty()).map(drop)
            })?;
        }
        self.edit(api, record::PATH, edit)
    }

    pub fn purge(&mut self, api: &Api, object: &str) -> anyhow::Result<()> {
        let Some(found) = api.get(object)? else { return Ok(()) };
        self.host.act(&format!("delete {object}"), || api.purge(object, &found["metadata"]["uid"]))
    }

    /// The unit that runs the kubelet.
    pub fn unit(&self) -> String {
        let found = || self.installation().ok()?.service.name;
        self.host.memory.service.clone().or_else(found).unwrap_or_else(|| "kubelet".to_owned())
    }

    /// Whether a step can be tried in check mode, where the steps before it have changed nothing.
    pub fn can_preview(&self, op: &Op) -> bool {
        match op {
            Op::Prepare if self.node.action == Action::Restore => false,
            Op::Check | Op::CheckPorts { .. } | Op::ProbeJoin | Op::ProbeName | Op::Install | Op::Prepare => {
                true
            }
            Op::RevokeLeftover { .. }
            | Op::CheckDrain { .. }
            | Op::Drain { .. }
            | Op::DeleteNode { .. }
            | Op::Backup => true,
            Op::CheckManifests { .. }
            | Op::Fetch { .. }
            | Op::RecordOverrides
            | Op::Label { is_new: false, .. } => true,
            Op::Begin => self.node.action.founds(),
            Op::RemoveMember { .. } | Op::RecordNames { .. } | Op::Reissue { .. } | Op::Listen { .. } => true,
            Op::Rebind | Op::Proxy { .. } | Op::RemoveProxy { .. } => !self.node.action.is_new(),
            Op::HasAddresses { .. } | Op::Grant | Op::ApplyNetwork => !self.cluster.is_new,
            _ if self.cluster.is_new || self.cluster.is_in_flux => false,
            Op::Repoint { to: Destination::Proxy(_), .. } | Op::RestartKubeProxy { server: Some(_), .. } => {
                false
            }
            Op::Repoint { .. } | Op::SaveKubeconfig { .. } => !self.node.action.is_new(),
            Op::FindServer | Op::TryEndpoint | Op::RecordEndpoint { .. } | Op::RestartKubeProxy { .. } => {
                true
            }
            _ => false,
        }
    }

    /// A member that was left as it was may be unwell for reasons of its own, which must hold no other host back.
    pub fn is_needless(&self, op: &Op) -> bool {
        let is_wait = matches!(op, Op::AwaitControlPlane { .. } | Op::AwaitReady { .. });
        is_wait && self.node.action == Action::Keep && !self.host.memory.mended
    }

    pub fn pretend(&mut self, op: &Op) -> anyhow::Result<()> {
        match op {
            Op::Reset { .. } | Op::Wipe { .. } => self.host.did("reset"),
            Op::Renew { .. } => self.host.did("given new certificates"),
            Op::RenewKubelet { .. } => self.host.did("given a new kubelet certificate"),
            Op::Configure | Op::ConfigureKubelet { .. } => self.host.did("given the new overrides"),
            Op::UpgradeControlPlane { version } | Op::UpgradeKubelet { version } => {
                self.host.did(&format!("upgraded to {version}"))
            }
            Op::Restore { .. } => self.host.did("restored"),
            Op::Confirm => self.conclude(),
            Op::Repoint { .. } if !self.node.action.is_new() => self.host.did("mended"),
            Op::RestartKubeProxy { .. } => self.host.tell("the endpoint and kube-proxy's server", "recorded"),
            _ => return Ok(()),
        }
        self.host.act(json!(op)["name"].as_str().unwrap_or_default(), || Ok(()))
    }

    /// Says that the host has become a member.
    pub fn conclude(&mut self) {
        match &self.host.memory.route {
            _ if self.node.action.founds() => {
                let verb = if self.host.task.is_check_mode() { "would found" } else { "founded" };
                self.host.output.done = Some(format!("{verb} the cluster"));
            }
            Some(route) => self.host.did(&format!("joined through {route}")),
            None => self.host.did("joined"),
        }
    }
}

/// The keys of all the mappings. A later one wins.
pub fn merged<const N: usize>(mappings: [Value; N]) -> Value {
    mappings.into_iter().flat_map(|mapping| mapping.as_object().cloned().unwrap_or_default()).collect()
}

/// A variable that is one value or a list of them, as a list.
pub fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        single => vec![single],
    }
}
