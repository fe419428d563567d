//! Asks the supervisor of k3s or RKE2 whether it can take a node.

use join_core::distro::{Profile, Role, supervised};
use join_core::health::Check;
use join_core::pki::CaBundle;
use join_core::token::supervisor::{AGENT_USER, Proof, SERVER_USER, SupervisorToken};
use join_core::{Endpoint, Fault, Host, Reason, Result};

use crate::{Client, Credential, Deadline};

/// The server's CA, if it matches the token's hash. `None` for a token with no hash. Nothing secret is sent.
pub fn trusted_ca(
    server: &Endpoint,
    token: &SupervisorToken,
    deadline: Deadline,
) -> Result<Option<CaBundle>> {
    let answer = Client::unverified().get(server, supervised::CA_PATH, deadline)?;
    if answer.status != 200 {
        let msg =
            format!("{} answered {}, so no supervisor is ready there", supervised::CA_PATH, answer.status);
        return Err(Fault::not_ready(msg, Vec::new()));
    }
    token.trusted(&answer.body)
}

/// Whether the server belongs to the token's cluster, is ready, and accepts the token for `role`.
/// A token with no hash is not sent, so then it only has to be up.
pub fn admits(
    server: &Endpoint,
    profile: &Profile,
    token: &SupervisorToken,
    role: Option<Role>,
    deadline: Deadline,
) -> Result<u16> {
    let Some(ca) = trusted_ca(server, token, deadline)? else {
        return Client::unverified().probe(server, supervised::IS_UP, deadline);
    };
    let ask = |credential, passes| {
        let check = supervised::readiness(profile, passes);
        match role {
            Some(Role::Worker) => probe_as_agent(server, &ca, credential, check, deadline),
            _ => Client::verified(&ca, None, credential)?.probe(server, check, deadline),
        }
    };
    let is_ready: fn(u16) -> bool = |status| status == 200;
    let outcome = match &token.proof {
        Proof::Bootstrap(secret) => ask(Credential::default().with_token(secret)?, is_ready),
        Proof::Password(password) => {
            match ask(Credential::default().with_password(AGENT_USER, password), is_ready) {
                // Where agents have a password of their own, the servers' is known but has no right to this page.
                Err(fault) if fault.reason == Reason::Unauthorized && role != Some(Role::Worker) => {
                    ask(Credential::default().with_password(SERVER_USER, password), |status| {
                        matches!(status, 200 | 403)
                    })
                }
                outcome => outcome,
            }
        }
    };
    outcome.map_err(|fault| match fault.reason {
        Reason::Unauthorized => fault.with_msg("it does not accept the token"),
        _ => fault,
    })
}

/// An agent dials through its own balancer on loopback, so a certificate need not name the server's address.
pub fn probe_as_agent(
    server: &Endpoint,
    ca: &CaBundle,
    credential: Credential,
    check: Check,
    deadline: Deadline,
) -> Result<u16> {
    let probe = |name| Client::verified(ca, name, credential.clone())?.probe(server, check, deadline);
    match probe(None) {
        Err(fault) if fault.reason == Reason::WrongName => probe(Some(&Host::LOOPBACK))
            .map_err(|other| if other.reason == fault.reason { fault } else { other }),
        outcome => outcome,
    }
}
