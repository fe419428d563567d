//! Every k3s or RKE2 server keeps the cluster's tokens on disk.

use ansible_module::{Diff, Task};
use anyhow::Context;
use join_core::distro::Role;
use join_core::distro::supervised::{AGENT_TOKEN, SERVER_TOKEN, node_password_secret};
use join_core::kubeadm::bootstrap_token::BootstrapToken;
use join_core::kubeadm::configuration::node_name;
use join_core::membership::NodeStatus;
use join_core::token::supervisor::{Proof, SupervisorToken};
use join_core::{Fault, Reason, Result, Secret};
use join_host::files;
use join_host::installation::Installation;

use super::{Granted, Options, Output, Presence, delete, kubeadm, secret};

pub fn run(options: &Options, node: &Installation, task: &mut Task) -> anyhow::Result<Output> {
    if matches!(options.state, Presence::Absent) {
        return revoke(options, node, task);
    }
    task.returns_secret();
    let server = read(node, SERVER_TOKEN)?.ok_or_else(|| {
        Fault::invalid_argument(format!("{} does not exist", node.path(SERVER_TOKEN).display()))
            .with_hint("Run this on a server, with `data_dir` if that is unusual.")
    })?;
    let agent = read(node, AGENT_TOKEN)?.unwrap_or_else(|| server.clone());
    let unshared = node.service.unshared_settings();
    if options.role == Some(Role::ControlPlane) && !unshared.is_empty() {
        task.warn(format!(
            "A new server does not take over these settings: {}. If it needs them, put them in kubejoin_distribution_config.",
            unshared.join(", ")
        ));
    }
    let granted = match options.role {
        Some(Role::ControlPlane) => Granted {
            // A server takes whatever it is given as the password, so the full form would make a new one.
            agent_token: agent.1.password_unlike(&server.1).map(|password| password.expose().to_owned()),
            token: server.0,
            settings: options.settings(node),
            ..Granted::default()
        },
        _ => Granted { token: agent.0, ..Granted::default() },
    };
    Ok(Output::new(options, node, node.ca()?, Some(granted)))
}

fn read(node: &Installation, name: &str) -> Result<Option<(String, SupervisorToken)>> {
    let path = node.path(name);
    let parse = |text: String| {
        let token = SupervisorToken::parse(&text).map_err(|fault| fault.about(path.display()))?;
        Ok((join_core::token::trim(&text), token))
    };
    files::read_if_present(&path)?.map(parse).transpose()
}

fn revoke(options: &Options, node: &Installation, task: &mut Task) -> anyhow::Result<Output> {
    let id = options.token.as_ref().map(bootstrap_id).transpose().context("option `token`")?;
    let name = options.node_name.as_deref().map(node_name).transpose().context("option `node_name`")?;
    let api = options.connect(node)?;
    if let Some(name) = name {
        if api.get(&NodeStatus::path(&name))?.is_some_and(|found| NodeStatus::of(&found).ready) {
            Err(Fault::new(
                Reason::NameTaken,
                format!("a Ready Node is called {name}, so its password stays"),
            ))?;
        }
        if let Some(password) = secret(&api, &node_password_secret(node.profile, &name))? {
            let diff = Diff::new("kube-system/secrets", &format!("node password of {name}"), "");
            task.change(diff, || delete(&api, &password))?;
        }
    }
    id.map_or(Ok(()), |id| kubeadm::revoke(&api, &id, task))?;
    Ok(Output { server: Some(api.server), ..Output::new(options, node, api.ca, None) })
}

fn bootstrap_id(token: &Secret) -> Result<String> {
    let (Proof::Bootstrap(bare) | Proof::Password(bare)) = SupervisorToken::parse(token.expose())?.proof;
    BootstrapToken::id_of(&bare).map(str::to_owned).map_err(|_| {
        Fault::invalid_token("only a bootstrap token can be revoked")
            .with_hint("The server token is replaced with `token rotate`, on a server.")
    })
}
