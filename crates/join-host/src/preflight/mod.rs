//! Walks the path that a join will take, with GET requests alone.

use std::thread;
use std::time::{Duration, SystemTime};

use join_core::distro::Role;
use join_core::endpoint::distinct;
use join_core::health::Check;
use join_core::kubeadm::bootstrap_token::SECRETS_PATH;
use join_core::kubeadm::shared_certificates::SECRET_NAME;
use join_core::kubeadm::shared_config::SharedConfig;
use join_core::membership::NodeStatus;
use join_core::pki::CaBundle;
use join_core::preflight::join::{Discovery, Gate, Join, Pass, READYZ};
use join_core::preflight::proxy::ProxySettings;
use join_core::preflight::seen::{Asked, Seen, Trust};
use join_core::selection::{PATIENCE, Trials};
use join_core::token::supervisor::{AGENT_USER, Proof, SERVER_USER};
use join_core::{Endpoint, Host, Reason, Result};

use crate::{Client, Credential, Deadline, race};

/// How long a token that the cluster does not know yet is asked about.
const TOKEN_PATIENCE: Duration = Duration::from_secs(3);
const TOKEN_INTERVAL: Duration = Duration::from_millis(200);
/// For each further step at a server that has said that it is not ready.
const AILING_PATIENCE: Duration = Duration::from_millis(500);

/// The credential of the operator's kubeconfig, and the way to that kubeconfig's own server.
pub struct Operator {
    pub credential: Credential,
    pub own: Option<(Client, Endpoint)>,
}

pub fn proxy_settings() -> ProxySettings {
    ProxySettings::read(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
}

/// Greets all the servers at once, with no credential, to find the first that would take the join.
pub fn try_servers(join: &Join, servers: Vec<Endpoint>, deadline: Deadline) -> Result<Trials<()>> {
    let (gate, dials_through_loopback) = (join.gate, join.dials_through_loopback());
    let client = Client::anonymous(join.cas.first())?;
    race::first_usable(servers, deadline, move |server, deadline| {
        match client.get(server, gate.greeting_path(), deadline) {
            // The walk looks for the name that such a host expects.
            Err(fault) if fault.reason == Reason::WrongName && dials_through_loopback => Ok(()),
            greeting => gate.expect_open(&greeting?),
        }
    })
}

/// Asks whether anything answers on the API port of the join's server, or else of one of `others`.
pub fn try_api_ports(join: &Join, others: &[Endpoint], deadline: Deadline) -> Option<Trials<()>> {
    let own = join.api_server_beside(&join.server)?;
    let servers =
        distinct([own].into_iter().chain(others.iter().filter_map(|it| join.api_server_beside(it))));
    let ask = |server: &Endpoint, deadline| Client::unverified().get(server, "/version", deadline).map(drop);
    race::first_usable(servers, deadline, ask).ok()
}

/// Fails only on a CA or a credential that cannot be loaded. What the network does is in the result.
pub fn walk(join: &Join, operator: Option<&Operator>, deadline: Deadline) -> Result<Seen> {
    let started = SystemTime::now();
    let greeting = Client::unverified().get(&join.server, join.gate.greeting_path(), deadline);
    let mut seen = Seen::new(greeting, started..=SystemTime::now());
    let mut walk = Walk { join, deadline, ailing: seen.is_ailing(), trusted: None };
    if seen.greeting.is_err() || seen.is_wrong_service(join) {
        return Ok(Seen { node: walk.node(operator)?, ..seen });
    }
    seen.cluster_info = walk.cluster_info();
    let trust = seen.trust(join);
    let second_hop =
        seen.second_hop(join).zip(trust.ca.as_ref()).filter(|_| !matches!(trust.vouched, Some(Err(_))));
    thread::scope(|scope| {
        // It may be silent, and must not use up the time of the other checks.
        let second_hop =
            second_hop.map(|(server, ca)| scope.spawn(move || ask_second_hop(join, &server, ca, deadline)));
        walk.verify(&trust, &mut seen)?;
        walk.present_token(&mut seen)?;
        if let Some(operator) = operator.filter(|_| join.reaches_api() && !seen.is_ailing()) {
            seen.as_operator = walk.ask_as(operator.credential.clone(), READYZ)?;
        }
        if join.adds_kubeadm_control_plane() {
            walk.read_for_control_plane(operator, &mut seen)?;
        }
        Ok(Seen { node: walk.node(operator)?, second_hop: second_hop.map(race::joined), ..seen })
    })
}

struct Walk<'a> {
    join: &'a Join,
    deadline: Deadline,
    ailing: bool,
    /// Set once the server is verified: the CA and the name by which each later connection is verified again.
    trusted: Option<(CaBundle, Option<Host>)>,
}

impl Walk<'_> {
    fn ask(&self, client: &Client, path: &str) -> Asked {
        let deadline = if self.ailing { self.deadline.within(AILING_PATIENCE) } else { self.deadline };
        Some(client.get(&self.join.server, path, deadline))
    }

    fn ask_as(&self, credential: Credential, path: &str) -> Result<Asked> {
        let Some((ca, name)) = &self.trusted else { return Ok(None) };
        Ok(self.ask(&Client::verified(ca, name.as_ref(), credential)?, path))
    }

    fn cluster_info(&self) -> Asked {
        let is_published = matches!(self.join.gate, Gate::ClusterInfo(_));
        is_published.then(|| self.ask(&Client::unverified(), &SharedConfig::ClusterInfo.path()))?
    }

    fn verify(&mut self, trust: &Trust, seen: &mut Seen) -> Result<()> {
        let Some(ca) = &trust.ca else { return Ok(()) };
        // Any answer will do, and this one needs no etcd.
        let greeting = self.join.gate.greeting_path();
        let path = if greeting == READYZ { "/version" } else { greeting };
        let handshake =
            |name| Client::verified(ca, name, Credential::default()).map(|client| self.ask(&client, path));
        seen.handshake = handshake(None)?;
        let is_misnamed = matches!(&seen.handshake, Some(Err(fault)) if fault.reason == Reason::WrongName);
        if is_misnamed && self.join.dials_through_loopback() {
            seen.named_as_loopback = matches!(handshake(Some(&Host::LOOPBACK))?, Some(Ok(_)));
        }
        if let Some(Ok(vouched)) = &trust.vouched
            && (seen.named_as_loopback || matches!(seen.handshake, Some(Ok(_))))
        {
            self.trusted = Some((vouched.clone(), seen.named_as_loopback.then_some(Host::LOOPBACK)));
        }
        Ok(())
    }

    fn present_token(&self, seen: &mut Seen) -> Result<()> {
        let Some(credential) = self.joiner()? else { return Ok(()) };
        let path = self.join.readiness_path();
        seen.as_joiner = self.ask_as(credential.clone(), path)?;
        if let Some(Pass::Supervisor(token)) = &self.join.pass
            && let Proof::Password(password) = &token.proof
            && self.join.role != Some(Role::Worker)
        {
            seen.as_server = self.ask_as(Credential::default().with_password(SERVER_USER, password), path)?;
        }
        let patience = self.deadline.within(TOKEN_PATIENCE);
        while seen.awaits_token(self.join) && patience.remaining() > 2 * TOKEN_INTERVAL {
            thread::sleep(TOKEN_INTERVAL);
            // A request that is lost takes nothing away from the answer before it.
            let is_answer = |asked: &Result<_>| asked.is_ok();
            seen.cluster_info = self.cluster_info().filter(is_answer).or(seen.cluster_info.take());
            seen.as_joiner =
                self.ask_as(credential.clone(), path)?.filter(is_answer).or(seen.as_joiner.take());
        }
        Ok(())
    }

    /// What `kubeadm join --control-plane` reads, by preference with the same credential.
    fn read_for_control_plane(&self, operator: Option<&Operator>, seen: &mut Seen) -> Result<()> {
        let Some(credential) = self.joiner()?.or(operator.map(|operator| operator.credential.clone())) else {
            return Ok(());
        };
        seen.kubeadm_config = self.ask_as(credential.clone(), &SharedConfig::KubeadmConfig.path())?;
        if self.join.certificate_key.is_some() {
            seen.kubeadm_certs = self.ask_as(credential, &format!("{SECRETS_PATH}/{SECRET_NAME}"))?;
        }
        Ok(())
    }

    /// kubeadm lets a bootstrap token read a Node, since `kubeadm join` makes the same check.
    fn node(&self, operator: Option<&Operator>) -> Result<Asked> {
        let Some(path) = self.join.node_name.as_deref().map(NodeStatus::path) else { return Ok(None) };
        let is_token_for_api = self.join.gate != Gate::Supervisor;
        let credential = match operator {
            Some(operator) => Some(operator.credential.clone()),
            None => self.joiner()?.filter(|_| is_token_for_api),
        };
        let here =
            credential.filter(|_| self.join.reaches_api()).map(|credential| self.ask_as(credential, &path));
        let elsewhere = || {
            let (client, server) =
                operator?.own.as_ref().filter(|(_, server)| *server != self.join.server)?;
            Some(client.get(server, &path, self.deadline.within(PATIENCE)))
        };
        Ok(here.transpose()?.flatten().or_else(elsewhere))
    }

    fn joiner(&self) -> Result<Option<Credential>> {
        let blank = Credential::default();
        let credential = |pass: &Pass| match pass {
            Pass::Bootstrap(token) => blank.with_token(&token.expose().into()),
            Pass::Bearer(token) => blank.with_token(token),
            Pass::Supervisor(token) => match &token.proof {
                Proof::Bootstrap(token) => blank.with_token(token),
                Proof::Password(password) => Ok(blank.with_password(AGENT_USER, password)),
            },
        };
        self.join.pass.as_ref().filter(|_| self.join.token_fault.is_none()).map(credential).transpose()
    }
}

/// A join by file discovery does not go there, so it is not held up for long by a dead VIP.
fn ask_second_hop(join: &Join, server: &Endpoint, ca: &CaBundle, deadline: Deadline) -> Result<u16> {
    let deadline =
        if join.gate == Gate::ClusterInfo(Discovery::File) { deadline.within(PATIENCE) } else { deadline };
    Client::anonymous(Some(ca))?.probe(server, Check::READY_OR_GUARDED, deadline)
}
