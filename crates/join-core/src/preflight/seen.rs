//! What a walk along the path of a join has seen, and what follows from it for the next step.

use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::join::{Discovery, Gate, Join, Pass};
use crate::health::Answer;
use crate::kubeadm::shared_config::ClusterInfo;
use crate::pki::{CaBundle, same_cluster};
use crate::selection::Trials;
use crate::values::listed;
use crate::{Endpoint, Fault, Reason, Result};

/// `None` is a request that was not made.
pub type Asked = Option<Result<Answer>>;

pub struct Seen {
    /// Unverified and anonymous, like `cluster_info`.
    pub greeting: Result<Answer>,
    /// When the greeting was under way, by this host's clock.
    pub greeted: RangeInclusive<SystemTime>,
    pub cluster_info: Asked,
    /// Anonymous, and verified against [`Trust::ca`].
    pub handshake: Asked,
    /// Whether the certificate lacks the server's name, but has the one that this host will expect.
    pub named_as_loopback: bool,
    /// Readiness, asked with the token.
    pub as_joiner: Asked,
    /// The same with the token as a supervisor's server password.
    pub as_server: Asked,
    /// The same with the kubeconfig's credential.
    pub as_operator: Asked,
    pub second_hop: Option<Result<u16>>,
    /// The API port beside the server's join port, and then beside its replacements'.
    pub api_ports: Option<Trials<()>>,
    pub node: Asked,
    /// For a control plane of kubeadm's, the ConfigMap of that name.
    pub kubeadm_config: Asked,
    /// The same for the Secret that the certificate key opens.
    pub kubeadm_certs: Asked,
}

pub struct Trust {
    /// The vouched CA, or else any at hand, so that a certificate's names and dates are checked in any case.
    pub ca: Option<CaBundle>,
    /// The certificates that the operator vouches for. Only a server that they verify gets a credential.
    /// `None` if there is nothing to go by.
    pub vouched: Option<Result<CaBundle>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Admission {
    Accepted,
    Rejected,
    /// A supervisor takes it from agents only.
    OnlyAsWorker,
}

impl Seen {
    pub fn new(greeting: Result<Answer>, greeted: RangeInclusive<SystemTime>) -> Self {
        Self {
            greeting,
            greeted,
            cluster_info: None,
            handshake: None,
            named_as_loopback: false,
            as_joiner: None,
            as_server: None,
            as_operator: None,
            second_hop: None,
            api_ports: None,
            node: None,
            kubeadm_config: None,
            kubeadm_certs: None,
        }
    }

    /// Whether the server has said that it cannot serve. Its other answers may then never come.
    pub fn is_ailing(&self) -> bool {
        self.greeting.as_ref().is_ok_and(|answer| answer.status >= 500)
    }

    /// Whether something answers that is not what takes this kind of join.
    pub fn is_wrong_service(&self, join: &Join) -> bool {
        self.greeting.as_ref().is_ok_and(|answer| join.gate.is_other_service(answer))
    }

    /// Where token discovery goes next, unless that is the same server.
    pub fn second_hop(&self, join: &Join) -> Option<Endpoint> {
        Some(self.read_cluster_info(join)?.ok()?.server).filter(|server| *server != join.server)
    }

    pub fn trust(&self, join: &Join) -> Trust {
        let bundle = self.greeting.as_ref().ok().filter(|_| join.gate == Gate::Supervisor);
        let info = self.read_cluster_info(join).and_then(Result::ok);
        let is_signed = info.as_ref().is_some_and(|info| info.signed == Some(true));
        let offered =
            bundle.and_then(|answer| CaBundle::from_pem(&answer.body).ok()).or(info.map(|info| info.ca));
        let by_token = match (&join.pass, bundle.filter(|_| offered.is_some())) {
            (Some(Pass::Supervisor(token)), Some(answer)) => token.trusted(&answer.body),
            // As in kubeadm, a hash and the signature together vouch for the whole bundle of a CA in rotation.
            _ => Ok(offered.clone().filter(|_| is_signed && !join.hashes.is_empty())),
        };
        let vouched = by_token.and_then(|by_token| vouched(join, offered.as_ref(), by_token)).transpose();
        let ca = vouched.clone().and_then(Result::ok).or(offered).or(join.cas.first().cloned());
        Trust { ca, vouched }
    }

    /// Whether the token is not known yet in a way that a moment may mend: a new one reaches
    /// the API server's cache and cluster-info a little later.
    pub fn awaits_token(&self, join: &Join) -> bool {
        let signed = self.read_cluster_info(join).and_then(Result::ok).map(|info| info.signed);
        let needs_signature =
            join.gate == Gate::ClusterInfo(Discovery::Token) && matches!(join.pass, Some(Pass::Bootstrap(_)));
        let is_hopeless = self.is_ailing()
            || signed == Some(Some(false))
            || join.gate == Gate::Supervisor
            || matches!(self.trust(join).vouched, Some(Err(_)));
        let lacks_signature = needs_signature && signed == Some(None);
        !is_hopeless && (lacks_signature || self.admission(join) == Some(Admission::Rejected))
    }

    /// What the server made of the token, if it was asked and answered.
    pub(super) fn admission(&self, join: &Join) -> Option<Admission> {
        let status = |asked: &Asked| Some(asked.as_ref()?.as_ref().ok()?.status);
        // An API server answers 403 only to someone whom it knows. A supervisor answers so to strangers too.
        let as_joiner = status(&self.as_joiner)?;
        let admitted = as_joiner != 401 && !(as_joiner == 403 && join.gate == Gate::Supervisor);
        Some(match (admitted, status(&self.as_server)) {
            (true, Some(401)) if join.role.is_some() => Admission::OnlyAsWorker,
            (true, _) => Admission::Accepted,
            (false, Some(as_server)) if as_server != 401 && as_joiner == 401 => Admission::Accepted,
            (false, _) => Admission::Rejected,
        })
    }

    pub(super) fn read_cluster_info(&self, join: &Join) -> Option<Result<ClusterInfo>> {
        let token = if let Some(Pass::Bootstrap(token)) = &join.pass { Some(token) } else { None };
        Some(self.cluster_info.clone()?.and_then(|answer| ClusterInfo::read(&answer, token)))
    }
}

/// Everything that names the CA must agree with everything else, and with what the server offers.
fn vouched(join: &Join, offered: Option<&CaBundle>, by_token: Option<CaBundle>) -> Result<Option<CaBundle>> {
    let named =
        join.cas.iter().map(|ca| &ca.hashes).chain([&join.hashes]).filter(|hashes| !hashes.is_empty());
    if let Some(offered) = offered {
        named.clone().try_for_each(|hashes| offered.expect_one_of(hashes))?;
    }
    if let Some(first) = join.cas.first() {
        return match named.clone().find(|hashes| !same_cluster(&first.hashes, hashes)) {
            Some(other) => {
                let msg =
                    format!("two CAs are given for it: {} and {}", listed(&first.hashes), listed(other));
                Err(Fault::new(Reason::WrongCa, msg))
            }
            None => Ok(Some(first.clone())),
        };
    }
    // Anybody can put a CA of their own beside a known one.
    let vouched =
        offered.filter(|_| !join.hashes.is_empty()).map(|offered| offered.narrowed_to(&join.hashes));
    Ok(by_token.or(vouched))
}
