mod k0s;
mod kubeadm;
mod supervised;

use std::path::{Path, PathBuf};
use std::time::Duration;

use ansible_module::{Doc, Module, NoFragment, Task};
use join_core::distro::{Distribution, Family, Role};
use join_core::kubeadm::bootstrap_token::SECRETS_PATH;
use join_core::pki::{CaBundle, CaHash};
use join_core::values::Lifetime;
use join_core::{Address, Endpoint, Fault, FilePath, Result, Secret, Timeout};
use join_host::api::Api;
use join_host::installation::Installation;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::endpoints;

const DEFAULT_LIFETIME: Lifetime = Lifetime(Duration::from_secs(15 * 60));

pub struct JoinCredentials;

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Presence {
    #[default]
    Present,
    Absent,
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// `present` creates new credentials on every call. `absent` revokes `token` and the certificates shared with it.
    #[serde(default)]
    state: Presence,
    /// `worker` or `control_plane`: the role of the host that is to join. By default `worker`.
    role: Option<Role>,
    /// The cluster's distribution. By default it is detected.
    distribution: Option<Distribution>,
    /// The distribution's data folder on this control plane. By default the one that its service uses, and for kubeadm
    /// /etc/kubernetes, with the certificates where the cluster's configuration says.
    data_dir: Option<FilePath>,
    /// An administrator's kubeconfig. By default the distribution's own in `data_dir`.
    kubeconfig: Option<FilePath>,
    /// API servers to use if neither this host's own nor the kubeconfig's is ready.
    #[serde(default)]
    servers: Vec<Address>,
    /// How long the credentials live: seconds, or a time such as `30m`. By default 15 minutes, and at most 24 hours.
    /// The tokens of k3s and RKE2 do not expire.
    ttl: Option<Lifetime>,
    /// With kubeadm and k0s, the Node that the token is for. A playbook that finds it left behind for one of its hosts revokes it.
    for_node: Option<String>,
    /// The token to revoke, or its ID.
    token: Option<Secret>,
    /// With `state: absent` on k3s or RKE2, a name whose node password is revoked, so that a new host can join under it.
    /// The Node stays, and a Ready one is refused.
    node_name: Option<String>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<30>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The cluster's distribution.
    distribution: Distribution,
    /// The API server that was used, or the one that a k0s token names.
    #[serde(skip_serializing_if = "Option::is_none")]
    server: Option<Endpoint>,
    /// The administrator's kubeconfig on this control plane.
    kubeconfig: String,
    /// The hashes of the cluster's CA.
    ca_cert_hash: Vec<CaHash>,
    /// The cluster's CA, as PEM text.
    ca_cert: String,
    #[serde(flatten)]
    granted: Option<Granted>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Granted {
    /// The token to join with. Check mode creates none.
    token: String,
    /// Its public half, which is enough to revoke it. The tokens of k3s and RKE2 have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    token_id: Option<String>,
    /// When it expires.
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<String>,
    /// For a kubeadm control plane, the key to the shared certificates.
    #[serde(skip_serializing_if = "Option::is_none")]
    certificate_key: Option<String>,
    /// For a k3s or RKE2 server, the agents' own password, if they have one. Every server must be given it.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent_token: Option<String>,
    /// For a k0s, k3s or RKE2 control plane, the settings to take over from this one, as YAML for `join_config`.
    #[serde(skip_serializing_if = "Option::is_none")]
    settings: Option<String>,
}

impl Module for JoinCredentials {
    const DOC: Doc = Doc {
        name: "join_credentials",
        summary: "Obtain or revoke the credentials for a join",
        description: &[
            "Run it on a control plane. With kubeadm it creates a bootstrap token and, for a control plane, shares the cluster's \
             certificates under a new key, as `kubeadm init phase upload-certs` does. No secret passes a command line.",
            "For a control plane it also creates the ClusterRoleBinding `kubeadm:apiserver-kubelet-client`, if that is \
             absent. The API servers of newer kubeadm releases need it for logs and exec.",
            "A cluster shares one set of certificates at a time, so a new certificate key ends the previous one. \
             The certificates go when their token expires or is revoked.",
            "With k0s it has the `k0s` program on PATH create or revoke the token. With k3s and RKE2 it reads the \
             cluster's lasting token and changes nothing; a worker gets the agent token where there is one.",
        ],
        examples: include_str!("../examples/join_credentials.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let names_something = options.token.is_some() || options.node_name.is_some();
        if names_something != matches!(options.state, Presence::Absent) {
            Err(Fault::invalid_argument("`state: absent` goes together with option `token` or `node_name`"))?;
        }
        let node = Installation::find(options.distribution, options.data_dir.as_deref(), None)?;
        match node.profile.family {
            Family::Supervised => supervised::run(&options, &node, task),
            _ if options.node_name.is_some() => {
                Err(Fault::invalid_argument("option `node_name`: only k3s and RKE2 have node passwords"))?
            }
            Family::Kubeadm => kubeadm::run(&options, &node, task),
            Family::K0s => k0s::run(&options, &node, task),
        }
    }
}

impl Options {
    fn lifetime(&self) -> Lifetime {
        self.ttl.unwrap_or(DEFAULT_LIFETIME)
    }

    fn admin_kubeconfig(&self, node: &Installation) -> PathBuf {
        self.kubeconfig.as_deref().map_or_else(|| node.admin_kubeconfig(), Path::to_owned)
    }

    fn connect(&self, node: &Installation) -> Result<Api> {
        let others = endpoints(&self.servers, node.profile.api_port);
        Api::connect(&self.admin_kubeconfig(node), &others, self.timeout.into())
    }

    /// Text, since it may hold a secret. The comment keeps older Ansible from turning it into a mapping.
    fn settings(&self, node: &Installation) -> Option<String> {
        (self.role == Some(Role::ControlPlane))
            .then(|| format!("# Shared settings\n{}", node.service.shared_settings()))
    }
}

impl Output {
    fn new(options: &Options, node: &Installation, ca: CaBundle, granted: Option<Granted>) -> Self {
        Self {
            distribution: node.profile.distribution,
            server: None,
            kubeconfig: options.admin_kubeconfig(node).display().to_string(),
            ca_cert: ca.to_pem(),
            ca_cert_hash: ca.hashes,
            granted,
        }
    }
}

fn secret(api: &Api, name: &str) -> Result<Option<Value>> {
    api.get(&format!("{SECRETS_PATH}/{name}"))
}

fn delete(api: &Api, secret: &Value) -> Result<()> {
    let metadata = &secret["metadata"];
    api.delete(
        &format!("{SECRETS_PATH}/{}", metadata["name"].as_str().unwrap_or("unnamed")),
        &metadata["uid"],
    )
}
