use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ansible_module::{Diff, Doc, Module, NoFragment, Task};
use anyhow::Context;
use join_core::distro::{Distribution, KUBEADM, Role};
use join_core::kubeadm::bootstrap_token::{self, BootstrapToken, SECRETS_PATH};
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::kubeadm::{layout, shared_certificates};
use join_core::pki::{CaBundle, Pin};
use join_core::values::{Lifetime, hex};
use join_core::{Address, Endpoint, Fault, FilePath, Reason, Result, Secret, Timeout, yaml};
use join_host::api::Api;
use join_host::{files, system};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::support::{admin_kubeconfig, data_dir, endpoints};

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
    /// The cluster's distribution. This module supports `kubeadm`.
    distribution: Option<Distribution>,
    /// kubeadm's folder on this control plane. By default /etc/kubernetes, with the certificates where the cluster's configuration says.
    data_dir: Option<FilePath>,
    /// An administrator's kubeconfig. By default admin.conf in `data_dir`.
    kubeconfig: Option<FilePath>,
    /// API servers to use if neither this host's own nor the kubeconfig's is ready.
    #[serde(default)]
    servers: Vec<Address>,
    /// How long the credentials live: seconds, or a time such as `30m`. By default 15 minutes, and at most 24 hours.
    ttl: Option<Lifetime>,
    /// The token to revoke, or its ID.
    token: Option<Secret>,
    /// The limit for the whole call, in seconds.
    #[serde(default = "Timeout::of::<30>")]
    timeout: Timeout,
}

#[derive(Serialize, JsonSchema)]
pub struct Output {
    /// The cluster's distribution.
    distribution: Distribution,
    /// The API server that was used.
    server: Endpoint,
    /// The pins of the cluster's CA.
    ca_cert_hash: Vec<Pin>,
    /// The cluster's CA, as PEM text.
    ca_cert: String,
    #[serde(flatten)]
    minted: Option<Minted>,
}

#[derive(Serialize, JsonSchema)]
struct Minted {
    /// The bootstrap token. Check mode creates none.
    token: String,
    /// Its public half, which is enough to revoke it.
    token_id: String,
    /// When it expires.
    expires: String,
    /// For a control plane, the key to the shared certificates.
    #[serde(skip_serializing_if = "Option::is_none")]
    certificate_key: Option<String>,
}

impl Module for JoinCredentials {
    const DOC: Doc = Doc {
        name: "join_credentials",
        summary: "Create or revoke the short-lived credentials for a join",
        description: &[
            "Run it on a control plane. It creates a bootstrap token and, for a control plane, shares the cluster's \
             certificates under a new key, as `kubeadm init phase upload-certs` does. No secret passes a command line.",
            "A cluster shares one set of certificates at a time, so a new certificate key ends the previous one. \
             The certificates go when their token expires or is revoked.",
        ],
        examples: include_str!("examples/join_credentials.yml"),
        writes: true,
    };
    type Options = Options;
    type Fragment = NoFragment;
    type Output = Output;

    fn run(options: Options, _: NoFragment, task: &mut Task) -> anyhow::Result<Output> {
        let profile = Distribution::node_profile(options.distribution)?;
        let to_revoke = match (options.state, &options.token) {
            (Presence::Present, None) => None,
            (Presence::Absent, Some(token)) => Some(BootstrapToken::id_of(token).context("option `token`")?),
            _ => Err(Fault::invalid_argument("option `token` and `state: absent` go together"))?,
        };
        let kubeconfig = admin_kubeconfig(options.kubeconfig.as_ref(), data_dir(options.data_dir.as_ref()));
        let api = Api::connect(
            &kubeconfig,
            &endpoints(&options.servers, profile.api_port),
            options.timeout.into(),
        )?;
        let minted = match to_revoke {
            Some(id) => revoke(&api, id, task).map(|()| None)?,
            None => {
                // Read first, so that a missing file leaves no token behind.
                let files = (options.role == Some(Role::ControlPlane))
                    .then(|| certificates(&api, &options))
                    .transpose()?;
                task.returns_secret();
                let shared = if files.is_some() { "\nshared certificates" } else { "" };
                let diff = Diff::new("kube-system/secrets", "", &format!("bootstrap token{shared}"));
                task.change(diff, || mint(&api, options.ttl.unwrap_or(DEFAULT_LIFETIME), files))?
            }
        };
        Ok(Output {
            distribution: profile.distribution,
            ca_cert: api.ca.to_pem(),
            ca_cert_hash: api.ca.pins,
            server: api.server,
            minted,
        })
    }
}

fn mint(api: &Api, lifetime: Lifetime, certificates: Option<Vec<(String, Secret)>>) -> Result<Minted> {
    let token = BootstrapToken::from_random(&system::random()?);
    let expires = bootstrap_token::timestamp(SystemTime::now() + lifetime.0)?;
    let stored = api.create(SECRETS_PATH, &token.to_secret(&expires))?;
    let stored = stored
        .ok_or_else(|| Fault::new(Reason::ApiError, "the new token's ID is taken").with_hint("Try again."))?;
    let certificate_key =
        certificates.map(|files| share(api, &files, &stored)).transpose().inspect_err(|_| {
            // Nobody will learn this token. If it cannot be deleted either, it expires.
            let _ = delete(api, &stored);
        })?;
    Ok(Minted { token: token.expose(), token_id: token.id, expires, certificate_key })
}

fn share(api: &Api, files: &[(String, Secret)], token_secret: &Value) -> Result<String> {
    let key = system::random()?;
    let mut data = Map::new();
    for (name, content) in files {
        data.insert(name.clone(), shared_certificates::seal(content.expose(), &key, system::random()?)?);
    }
    for (collection, rule) in shared_certificates::access_rules() {
        api.create(&collection, &rule)?;
    }
    if let Some(previous) = secret(api, shared_certificates::SECRET_NAME)? {
        delete(api, &previous)?;
    }
    let shared = api.create(SECRETS_PATH, &shared_certificates::secret(data, token_secret))?;
    shared
        .map(|_| hex(&key))
        .ok_or_else(|| Fault::new(Reason::ApiError, "something else is sharing certificates right now"))
}

fn revoke(api: &Api, id: &str, task: &mut Task) -> Result<()> {
    let name = BootstrapToken::secret_name(id);
    let shared = secret(api, shared_certificates::SECRET_NAME)?
        .filter(|shared| shared_certificates::is_owned_by(shared, &name));
    for (object, label) in [(shared, "shared certificates"), (secret(api, &name)?, "bootstrap token")] {
        if let Some(object) = object {
            task.change(Diff::new("kube-system/secrets", label, ""), || delete(api, &object))?;
        }
    }
    Ok(())
}

fn certificates(api: &Api, options: &Options) -> anyhow::Result<Vec<(String, Secret)>> {
    let configuration = match api.get(&SharedConfig::KubeadmConfig.path())? {
        Some(config_map) => yaml::parse(SharedConfig::KubeadmConfig.document(&config_map)?)?[0].clone(),
        None => Value::Null,
    };
    let pki_dir = match (&options.data_dir, yaml::text(&configuration["certificatesDir"])) {
        (None, Some(configured)) => PathBuf::from(configured),
        (given, _) => given.as_deref().unwrap_or(Path::new(KUBEADM.data_dir)).join(layout::PKI),
    };
    // Another cluster's keys must never be uploaded to this one.
    files::parse(&pki_dir.join("ca.crt"), |pem| CaBundle::from_pem(pem)?.expect_pinned(&api.ca.pins))
        .context("a control plane's credentials need this cluster's certificates")?;
    // With an external CA, some keys are not on disk.
    let read = |path: Option<PathBuf>| {
        Ok(path.map(|path| files::read_if_present(&path)).transpose()?.flatten().unwrap_or_default())
    };
    let sources = shared_certificates::sources(&configuration, &pki_dir).into_iter();
    Ok(sources
        .map(|(name, path)| read(path).map(|content: String| (name, content.into())))
        .collect::<Result<_>>()?)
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
