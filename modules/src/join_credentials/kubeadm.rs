//! A bootstrap token, and for a control plane the cluster's certificates under a new key.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ansible_module::{Diff, Task};
use anyhow::Context;
use join_core::distro::{KUBEADM, Role};
use join_core::kubeadm::bootstrap_token::{self, BootstrapToken, SECRETS_PATH};
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::kubeadm::{bindings, layout, shared_certificates};
use join_core::pki::CaBundle;
use join_core::values::hex;
use join_core::{Fault, Reason, Result, Secret, yaml};
use join_host::api::Api;
use join_host::installation::Installation;
use join_host::{files, system};
use serde_json::{Map, Value};

use super::{Granted, Options, Output, delete, secret};

pub fn run(options: &Options, node: &Installation, task: &mut Task) -> anyhow::Result<Output> {
    let to_revoke =
        options.token.as_ref().map(BootstrapToken::id_of).transpose().context("option `token`")?;
    let api = options.connect(node)?;
    let granted = match to_revoke {
        Some(id) => revoke(&api, id, task).map(|()| None)?,
        None => {
            // Read first, so that a missing file leaves no token behind.
            let files = (options.role == Some(Role::ControlPlane))
                .then(|| certificates(&api, options))
                .transpose()?;
            task.returns_secret();
            let shared = if files.is_some() { "\nshared certificates" } else { "" };
            let diff = Diff::new("kube-system/secrets", "", &format!("bootstrap token{shared}"));
            let granted = task.change(diff, || mint(&api, options, files))?;
            if granted.as_ref().is_some_and(|granted| granted.certificate_key.is_some()) {
                admit_to_kubelets(&api, task);
            }
            granted
        }
    };
    Ok(Output { server: Some(api.server), ..Output::new(options, node, api.ca, granted) })
}

/// The join itself does not need this, so a kubeconfig that may not bind cluster roles still serves.
fn admit_to_kubelets(api: &Api, task: &mut Task) {
    let binding = bindings::kubelet_client();
    if let Err(fault) = api.create(bindings::PATH, &binding) {
        task.warn(format!(
            "Logs and exec may fail through a new control plane unless the ClusterRoleBinding {} exists: {fault}",
            binding["metadata"]["name"]
        ));
    }
}

fn mint(api: &Api, options: &Options, certificates: Option<Vec<(String, Secret)>>) -> Result<Granted> {
    let token = BootstrapToken::from_random(&system::random()?);
    let expires = bootstrap_token::timestamp(SystemTime::now() + options.lifetime().0)?;
    let stored = api.create(SECRETS_PATH, &token.to_secret(&expires, options.for_node.as_deref()))?;
    let stored = stored
        .ok_or_else(|| Fault::new(Reason::ApiError, "the new token's ID is taken").with_hint("Try again."))?;
    let certificate_key =
        certificates.map(|files| share(api, &files, &stored)).transpose().inspect_err(|_| {
            // Nobody will learn this token. If it cannot be deleted either, it expires.
            let _ = delete(api, &stored);
        })?;
    Ok(Granted {
        token: token.expose(),
        token_id: Some(token.id),
        expires: Some(expires),
        certificate_key,
        ..Granted::default()
    })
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

pub fn revoke(api: &Api, id: &str, task: &mut Task) -> Result<()> {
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
    files::parse(&pki_dir.join("ca.crt"), |pem| CaBundle::from_pem(pem)?.expect_one_of(&api.ca.hashes))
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
