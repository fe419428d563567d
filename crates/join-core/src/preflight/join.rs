//! The join that is to be checked, put together from whatever the operator has at hand.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::distro::{Distribution, Family, KUBEADM, Profile, Role, supervised};
use crate::health::{Answer, Check};
use crate::kubeadm::bootstrap_token::BootstrapToken;
use crate::kubeadm::shared_certificates::CertificateKey;
use crate::kubeconfig::Material;
use crate::pki::{CaBundle, CaHash};
use crate::token::supervisor::SupervisorToken;
use crate::token::{JoinToken, KubeadmJoin, Probe};
use crate::{Address, Endpoint, Fault, Reason, Result, Secret};

pub const READYZ: &str = "/readyz";
/// Without a token it answers 401. With one, it would hand out the cluster's private keys.
const JOIN_API_PATH: &str = "/v1beta1/ca";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Discovery {
    #[default]
    Token,
    File,
}

/// What a joining host talks to first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// An API server, which publishes cluster-info.
    ClusterInfo(Discovery),
    ApiServer,
    JoinApi,
    Supervisor,
}

impl Gate {
    /// The first request, which needs no credential.
    pub fn greeting_path(self) -> &'static str {
        match self {
            Self::ClusterInfo(_) | Self::ApiServer => READYZ,
            Self::JoinApi => JOIN_API_PATH,
            Self::Supervisor => supervised::CA_PATH,
        }
    }

    /// Whether the greeting was answered by something that does not take this kind of join.
    pub fn is_other_service(self, greeting: &Answer) -> bool {
        match self {
            _ if greeting.status >= 500 || greeting.status == 429 => false,
            Self::ClusterInfo(_) | Self::ApiServer => matches!(greeting.status, 300..=400 | 404),
            Self::JoinApi => greeting.is_from_api_server() || !matches!(greeting.status, 200 | 401 | 404),
            Self::Supervisor => CaBundle::from_pem(&greeting.body).is_err(),
        }
    }

    /// Fails on a server that a join would pass over for another.
    pub fn expect_open(self, greeting: &Answer) -> Result<()> {
        match greeting.status {
            429 | 500.. => Check::ok_at(self.greeting_path()).judge(greeting).map(drop),
            _ if self.is_other_service(greeting) => {
                Err(Fault::new(Reason::WrongPort, "it is another service"))
            }
            _ => Ok(()),
        }
    }
}

#[derive(Debug)]
pub enum Pass {
    Bootstrap(BootstrapToken),
    Bearer(Secret),
    Supervisor(SupervisorToken),
}

pub struct Given<'a> {
    pub distribution: Option<Distribution>,
    pub role: Option<Role>,
    pub server: Option<&'a Address>,
    /// The server of a kubeconfig, which counts when nothing else names one.
    pub last_resort: Option<&'a Endpoint>,
    pub token: Option<&'a Secret>,
    pub discovery: Discovery,
    pub cas: Vec<CaBundle>,
    pub hashes: Vec<CaHash>,
    pub node_name: Option<String>,
    pub certificate_key: Option<CertificateKey>,
}

pub struct Join {
    pub profile: &'static Profile,
    pub role: Option<Role>,
    pub server: Endpoint,
    pub gate: Gate,
    pub pass: Option<Pass>,
    /// Every CA that the operator or the token has named. They should all be one.
    pub cas: Vec<CaBundle>,
    pub hashes: Vec<CaHash>,
    pub node_name: Option<String>,
    pub certificate_key: Option<CertificateKey>,
    /// What is wrong with the token. It is then never sent, and the rest of the path is still walked.
    pub token_fault: Option<Fault>,
}

impl Join {
    /// Fails only if there is no server to walk to.
    pub fn new(mut given: Given<'_>) -> Result<Self> {
        let (token, pass, token_fault) =
            match given.token.map(|text| read_token(text, &mut given)).transpose() {
                Ok(Some((token, pass))) => {
                    let misfit = token.as_ref().and_then(|token| {
                        let is_complete =
                            || token.kubeadm_join().map_or(Ok(()), KubeadmJoin::expect_complete);
                        token.expect(given.distribution, given.role).and_then(|()| is_complete()).err()
                    });
                    (token, pass, misfit)
                }
                Ok(None) => (None, None, None),
                Err(fault) => (None, None, Some(fault)),
            };
        let token_fault = token_fault.map(|fault| fault.about("option `token`"));
        let detected = given.distribution.or(token.as_ref().map(JoinToken::distribution));
        let profile = detected.map_or(&KUBEADM, Distribution::profile);
        // A k0s token leads to the port of its own role, whichever role is wanted.
        let token_role = token.as_ref().and_then(|token| token.role);
        let role =
            if profile.family == Family::K0s { token_role.or(given.role) } else { given.role.or(token_role) };
        let usual_port = profile.join_port(role.unwrap_or(Role::Worker));
        let server = match (given.server, &token, given.last_resort) {
            (Some(server), token, _) => {
                server.or_port(token.as_ref().map_or(usual_port, |token| token.server.port))
            }
            (None, Some(token), _) => token.server.clone(),
            (None, None, Some(server)) => profile.join_endpoint(role.unwrap_or(Role::Worker), server),
            (None, None, None) => {
                let missing = "option `server` is required, unless `token` or `kubeconfig` names one";
                return Err(token_fault.unwrap_or_else(|| Fault::invalid_argument(missing)));
            }
        };
        let gate = match (profile.family, role) {
            (Family::Kubeadm, _) => Gate::ClusterInfo(given.discovery),
            (Family::K0s, Some(Role::ControlPlane)) => Gate::JoinApi,
            (Family::K0s, _) => Gate::ApiServer,
            (Family::Supervised, _) => Gate::Supervisor,
        };
        let Given { cas, hashes, node_name, certificate_key, .. } = given;
        Ok(Self { profile, role, server, gate, pass, cas, hashes, node_name, certificate_key, token_fault })
    }

    /// The request that shows whether the server is ready and takes a credential.
    pub fn readiness_path(&self) -> &'static str {
        match self.gate {
            Gate::Supervisor => supervised::readiness(self.profile, |_| true).path,
            _ => READYZ,
        }
    }

    /// Whether the Kubernetes API is served at `server`.
    pub fn reaches_api(&self) -> bool {
        self.usual_port() == self.profile.api_port
    }

    /// The API server that a node of RKE2 dials beside this supervisor. Behind a forwarded port that is unknown.
    pub fn api_server_beside(&self, server: &Endpoint) -> Option<Endpoint> {
        let is_apart =
            self.gate == Gate::Supervisor && !self.reaches_api() && server.port == self.usual_port();
        is_apart.then(|| Endpoint::new(server.host.clone(), self.profile.api_port))
    }

    pub fn adds_kubeadm_control_plane(&self) -> bool {
        self.profile.family == Family::Kubeadm && self.role == Some(Role::ControlPlane)
    }

    pub fn usual_port(&self) -> u16 {
        self.profile.join_port(self.role.unwrap_or(Role::Worker))
    }

    /// An agent dials through its own balancer on loopback, and expects that name in a certificate.
    pub fn dials_through_loopback(&self) -> bool {
        self.gate == Gate::Supervisor && self.role == Some(Role::Worker)
    }
}

/// Also adds to `given` what the token says about the CA and the way of discovery.
fn read_token(text: &Secret, given: &mut Given<'_>) -> Result<(Option<JoinToken>, Option<Pass>)> {
    let source = text.expose().trim_start_matches('\u{feff}');
    let is_kubeadm = given.distribution.is_none_or(|it| it.profile().family == Family::Kubeadm);
    if let Some(bare) = BootstrapToken::parse(source).filter(|_| is_kubeadm) {
        return Ok((None, Some(Pass::Bootstrap(bare))));
    }
    let token = JoinToken::parse_for(source, given.distribution, given.server).map_err(|fault| {
        // Too short for anything but a bootstrap token, so that is what was meant.
        let is_bare = is_kubeadm && source.trim().len() < 32 && source.contains('.') && !source.contains('#');
        BootstrapToken::id_of(text).err().filter(|_| is_bare).unwrap_or(fault)
    })?;
    let pass = match token.probe() {
        Probe::ClusterInfo { hashes } => {
            if given.hashes.is_empty() {
                given.hashes = hashes.to_vec();
            }
            let join = token.kubeadm_join();
            given.certificate_key =
                given.certificate_key.take().or(join.and_then(|join| join.certificate_key.clone()));
            join.and_then(|join| join.token.clone()).map(Pass::Bootstrap)
        }
        Probe::Supervisor { token, .. } => Some(Pass::Supervisor(token.clone())),
        Probe::Direct { kubeconfig, authenticate, .. } => {
            given.discovery = Discovery::File;
            given.cas.extend(kubeconfig.embedded_ca().ok());
            match &kubeconfig.user.token {
                Some(Material::Embedded(secret)) if authenticate => Some(Pass::Bearer(secret.clone())),
                _ => None,
            }
        }
    };
    Ok((Some(token), pass))
}
