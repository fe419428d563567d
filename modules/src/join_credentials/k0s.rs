//! k0s makes its own tokens, since only it knows the address that belongs in them.

use std::time::SystemTime;

use ansible_module::{Diff, Task};
use anyhow::Context;
use join_core::distro::{Distribution, Role};
use join_core::kubeadm::bootstrap_token::{self, BootstrapToken, SECRETS_PATH};
use join_core::token::JoinToken;
use join_core::{Result, Secret};
use join_host::installation::Installation;
use join_host::k0s::K0s;

use super::{Granted, Options, Output};

pub fn run(options: &Options, node: &Installation, task: &mut Task) -> anyhow::Result<Output> {
    let to_revoke = options.token.as_ref().map(id_of).transpose().context("option `token`")?;
    let ca = node.ca()?;
    let k0s = K0s { data_dir: &node.data_dir, deadline: options.timeout.into() };
    if let Some(id) = to_revoke {
        if k0s.has_token(&id)? {
            task.change(Diff::new("k0s tokens", &id, ""), || k0s.invalidate_token(&id))?;
        }
        return Ok(Output::new(options, node, ca, None));
    }
    task.returns_secret();
    let (role, lifetime) = (options.role.unwrap_or(Role::Worker), options.lifetime());
    let expires = bootstrap_token::timestamp(SystemTime::now() + lifetime.0)?;
    let diff = Diff::new("k0s tokens", "", &format!("{role} token"));
    let Some(text) = task.change(diff, || k0s.create_token(role, lifetime))? else {
        return Ok(Output::new(options, node, ca, None));
    };
    let token = JoinToken::parse(text.expose()).context("what `k0s token create` printed")?;
    token.expect(Some(Distribution::K0s), Some(role)).context("what `k0s token create` printed")?;
    if let Some((id, holder)) = token.id().zip(options.for_node.as_deref())
        && let Err(fault) = note_holder(options, node, id, holder)
    {
        task.warn(format!("If this run is killed, the token stays until it expires: {fault}"));
    }
    let granted = Granted {
        token: text.expose().trim().to_owned(),
        token_id: token.id().map(str::to_owned),
        expires: Some(expires),
        settings: options.settings(node),
        ..Granted::default()
    };
    Ok(Output { server: Some(token.server), ..Output::new(options, node, ca, Some(granted)) })
}

fn note_holder(options: &Options, node: &Installation, id: &str, holder: &str) -> Result<bool> {
    let secret = format!("{SECRETS_PATH}/{}", BootstrapToken::secret_name(id));
    options.connect(node)?.edit(&secret, |secret| BootstrapToken::note_holder(secret, holder))
}

/// k0s takes only the ID, and reports success for anything else.
fn id_of(token: &Secret) -> Result<String> {
    match JoinToken::parse(token.expose()).ok().and_then(|whole| whole.id().map(str::to_owned)) {
        Some(id) => Ok(id),
        None => BootstrapToken::id_of(token).map(str::to_owned),
    }
}
