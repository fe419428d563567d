//! Turns what was seen into findings. Each check passes, finds something, or says why it was not made.

use super::join::{Discovery, Gate, Join, Pass};
use super::proxy::ProxySettings;
use super::seen::{Admission, Asked, Seen};
use super::{Finding, Severity, Topic, clock};
use crate::compact::sort_by_rank;
use crate::distro::Role;
use crate::health::{Answer, Check};
use crate::kubeadm::shared_config::SharedConfig;
use crate::membership::NodeStatus;
use crate::{Fault, Reason};

pub struct Verdict {
    /// Gravest first.
    pub findings: Vec<Finding>,
    pub passed: Vec<Topic>,
    /// Whether the server is proven to be of the CA that the operator named.
    pub verified: bool,
}

/// A check that did not pass.
type Outcome = Result<(), (Severity, Fault)>;

pub fn judge(join: &Join, seen: &Seen, proxy: &ProxySettings) -> Verdict {
    let judge = Judge { join, seen };
    let mut outcomes = vec![
        (Topic::Input, join.token_fault.clone().map_or(Ok(()), error)),
        (Topic::Connection, seen.greeting.as_ref().map(drop).or_else(|fault| judge.error_at_server(fault))),
        (Topic::Port, judge.port()),
        (Topic::Ca, judge.ca()),
        (Topic::Certificate, judge.certificate()),
        (Topic::Readiness, judge.readiness()),
        (Topic::Token, judge.token()),
        (Topic::NodeName, judge.node_name()),
        (Topic::Clock, judge.clock()),
        (Topic::Proxy, judge.proxy(proxy)),
    ];
    if matches!(join.gate, Gate::ClusterInfo(_)) {
        outcomes.extend([(Topic::ClusterInfo, judge.cluster_info()), (Topic::SecondHop, judge.second_hop())]);
    }
    if join.adds_kubeadm_control_plane() {
        outcomes.extend([
            (Topic::ControlPlaneEndpoint, judge.control_plane_endpoint()),
            (Topic::CertificateKey, judge.certificate_key()),
        ]);
    }
    sort_by_rank(&mut outcomes, |(topic, _)| *topic as u8);
    let (mut findings, mut passed) = (Vec::new(), Vec::new());
    for (check, outcome) in outcomes {
        match outcome {
            Ok(()) => passed.push(check),
            Err((severity @ Severity::Info, why)) => {
                findings.push(Finding {
                    check,
                    severity,
                    fault: why.about(format!("{check} was not checked")),
                });
            }
            Err((severity, fault)) => findings.push(Finding { check, severity, fault }),
        }
    }
    sort_by_rank(&mut findings, |finding| finding.severity as u8);
    let verified =
        passed.contains(&Topic::Ca) && (passed.contains(&Topic::Certificate) || seen.named_as_loopback);
    Verdict { findings, passed, verified }
}

struct Judge<'a> {
    join: &'a Join,
    seen: &'a Seen,
}

impl Judge<'_> {
    fn port(&self) -> Outcome {
        let (Join { profile, server, .. }, usual) = (self.join, self.join.usual_port());
        let joiner = if self.join.role == Some(Role::ControlPlane) { "a control plane" } else { "a worker" };
        let rule = format!("{joiner} joins {} on port {usual}", profile.name);
        let remedy = match server.port == usual {
            true => "Check the address. If it is a balancer, check the port that it forwards to.".to_owned(),
            false => format!("Use port {usual}, or the port that leads there."),
        };
        let other_ports = [profile.api_port, profile.join_port(Role::ControlPlane)];
        let (severity, seen) = match &self.seen.greeting {
            Ok(answer) if self.seen.is_wrong_service(self.join) => {
                let path = self.join.gate.greeting_path();
                (Severity::Error, format!("{server} is another service ({path} answered {})", answer.status))
            }
            Ok(_) => return self.api_port(),
            // A balancer may use any port, so without an answer this is only a likely cause.
            Err(_) if server.port != usual && other_ports.contains(&server.port) => {
                (Severity::Warning, format!("{server} is on the usual port of another service"))
            }
            Err(_) => return self.answer().map(drop),
        };
        Err((severity, Fault::new(Reason::WrongPort, format!("{seen}; {rule}")).with_hint(remedy)))
    }

    /// A node goes on to the other servers that it learns of, so one that answers will do.
    fn api_port(&self) -> Outcome {
        let Some(trials) = &self.seen.api_ports else { return Ok(()) };
        let Some(Some(Err(fault))) = trials.outcomes.first() else { return Ok(()) };
        let (name, port) = (self.join.profile.name, self.join.profile.api_port);
        let msg = format!(
            "a node of {name} dials {} as well, which is not usable ({fault})",
            trials.servers[0].authority()
        );
        let fault = Fault::new(Reason::PortClosed, msg)
            .with_hint(format!("Open port {port} on the servers. A balancer must forward it too."));
        if trials.winner().is_ok() { warning(fault) } else { error(fault) }
    }

    fn ca(&self) -> Outcome {
        self.answer()?;
        match (self.seen.trust(self.join).vouched, &self.seen.handshake) {
            (Some(Err(fault)), _) => self.error_at_server(&fault),
            (Some(Ok(_)), Some(Err(fault))) if fault.reason == Reason::WrongCa => self.error_at_server(fault),
            // The names are looked at only once the chain has passed.
            (Some(Ok(_)), Some(Err(fault))) if fault.reason != Reason::WrongName => {
                blocked("see the certificate")
            }
            (Some(Ok(_)), _) => Ok(()),
            (None, _) if self.join.hashes.is_empty() => lacks("nothing names the cluster's CA", NAME_THE_CA),
            (None, _) => lacks("the server shows no CA to hold against the hashes", "Set `ca_cert`."),
        }
    }

    fn certificate(&self) -> Outcome {
        self.answer()?;
        match &self.seen.handshake {
            None => lacks("there is no CA to verify it with", NAME_THE_CA),
            Some(Ok(_)) => Ok(()),
            Some(Err(fault)) if self.seen.named_as_loopback => {
                warning(fault.clone().about(format!("{}, which only workers can join", self.join.server)))
            }
            Some(Err(fault))
                if fault.reason == Reason::WrongCa && self.seen.trust(self.join).vouched.is_some() =>
            {
                blocked("it is of another CA")
            }
            Some(Err(fault)) => self.lost(fault),
        }
    }

    fn readiness(&self) -> Outcome {
        let greeting = self.answer()?;
        let is_about_readiness =
            self.seen.is_ailing() || self.join.gate.greeting_path() == self.join.readiness_path();
        let anonymous = Some((self.join.gate.greeting_path(), greeting)).filter(|_| is_about_readiness);
        let known = [&self.seen.as_joiner, &self.seen.as_operator].into_iter().filter_map(answered);
        let mut answers =
            anonymous.into_iter().chain(known.map(|answer| (self.join.readiness_path(), answer)));
        match answers.find(|(_, answer)| !matches!(answer.status, 401 | 403)) {
            Some((path, answer)) => {
                Check::ok_at(path).judge(answer).map(drop).or_else(|fault| self.error_at_server(&fault))
            }
            None if self.join.gate == Gate::JoinApi => {
                lacks("the join API does not report it", "Ask the API server with wait_apiserver.")
            }
            None => {
                lacks("the server tells only those whom it knows", "Set a valid `token`, and name the CA.")
            }
        }
    }

    fn cluster_info(&self) -> Outcome {
        self.answer()?;
        let Some(Err(fault)) = self.seen.read_cluster_info(self.join) else { return Ok(()) };
        let server = &self.join.server;
        match fault.reason {
            Reason::Unauthorized => self.matters_to_token_discovery(Fault::new(
                Reason::AnonymousDenied,
                format!("{server} does not let anonymous users read cluster-info"),
            )),
            _ if self.seen.is_ailing() => blocked("the server is not ready"),
            _ => self.matters_to_token_discovery(
                Fault::new(
                    Reason::ClusterInfoUnreachable,
                    format!("{server} gives no usable cluster-info: {fault}"),
                )
                .with_hint(
                    "Run `kubeadm init phase bootstrap-token` on a control plane, or use file discovery.",
                ),
            ),
        }
    }

    fn second_hop(&self) -> Outcome {
        self.answer()?;
        let Some(Ok(info)) = self.seen.read_cluster_info(self.join) else {
            return blocked("cluster-info could not be read");
        };
        match &self.seen.second_hop {
            Some(Err(fault)) => {
                let msg = format!(
                    "cluster-info names {}, which is not usable ({}: {fault})",
                    info.server, fault.reason
                );
                let fault =
                    Fault::new(Reason::ClusterInfoUnreachable, msg).with_detail("cause", fault.reason);
                self.matters_to_token_discovery(fault)
            }
            None if info.server != self.join.server => blocked("the server is of another CA"),
            _ => Ok(()),
        }
    }

    fn token(&self) -> Outcome {
        let pass = match &self.join.pass {
            _ if self.join.token_fault.is_some() => return blocked("it cannot be used"),
            None if self.join.gate == Gate::JoinApi => {
                return lacks(
                    "the join API would answer it with the cluster's keys",
                    "Create it just before the join.",
                );
            }
            None => return lacks("none was given", "Set `token`."),
            Some(pass) => pass,
        };
        self.answer()?;
        if matches!(self.seen.trust(self.join).vouched, Some(Err(_))) {
            return blocked("the server is of another CA");
        }
        let (server, admission) = (&self.join.server, self.seen.admission(self.join));
        let name = if let Pass::Bootstrap(token) = pass {
            format!("token {}", token.id)
        } else {
            "the token".into()
        };
        let signed = self.seen.read_cluster_info(self.join).and_then(Result::ok).map(|info| info.signed);
        let needs_signature = self.join.gate == Gate::ClusterInfo(Discovery::Token);
        let unknown = |seen: String| Fault::new(Reason::TokenUnknown, seen);
        match (signed, admission) {
            (Some(Some(false)), _) => {
                let msg = format!("cluster-info's signature for {name} was not made with this secret");
                let severity = self.severity_unless_file(admission == Some(Admission::Accepted));
                Err((severity, Fault::new(Reason::TokenBadSignature, msg)))
            }
            (_, Some(Admission::Rejected)) => error(unknown(format!(
                "{server} does not accept {name}: it has expired, or is unknown there"
            ))),
            (_, Some(Admission::OnlyAsWorker)) => error(Fault::new(
                Reason::WrongRole,
                format!("{server} accepts {name} from a worker, but `role` is {}", Role::ControlPlane),
            )),
            (Some(None), Some(Admission::Accepted)) if needs_signature => error(
                unknown(format!("{name} is valid, but cluster-info has no signature for it")).with_hint(
                    "Check that kube-controller-manager runs, and that the token may be used for signing.",
                ),
            ),
            (Some(None), None) if needs_signature => error(unknown(format!(
                "cluster-info has no signature for {name}: it has expired, or is unknown there"
            ))),
            (Some(Some(true)), _) | (_, Some(Admission::Accepted)) => Ok(()),
            (_, None) => self.unanswered(&self.seen.as_joiner),
        }
    }

    fn control_plane_endpoint(&self) -> Outcome {
        let config_map = self.read(&self.seen.kubeadm_config)?.success();
        match config_map.and_then(|config_map| SharedConfig::KubeadmConfig.endpoint(&config_map)) {
            Ok(Some(_)) => Ok(()),
            Ok(None) => error(
                Fault::new(
                    Reason::NoControlPlaneEndpoint,
                    "the cluster has no controlPlaneEndpoint, and kubeadm adds no control plane without one",
                )
                .with_hint("Record one with kube_cluster_endpoint, or set kube_apiserver_endpoint and run repair.yml."),
            ),
            Err(fault) => blocked(&format!("kubeadm-config cannot be read ({fault})")),
        }
    }

    fn certificate_key(&self) -> Outcome {
        let Some(key) = &self.join.certificate_key else {
            return lacks(
                "none was given",
                "Set `certificate_key`, unless the cluster's CAs are copied to this host.",
            );
        };
        let answer = self.read(&self.seen.kubeadm_certs)?;
        let useless = |why: &str| error(Fault::new(Reason::CertificateKeyExpired, why));
        // A refusal says something only to a credential that may read what a join reads.
        let is_joiner = answered(&self.seen.kubeadm_config).is_some_and(|answer| answer.status == 200);
        match answer.success() {
            Ok(secret) if key.opens(&secret) => Ok(()),
            Ok(_) => useless(
                "the certificate key does not open kubeadm-certs: each upload replaces the key before it",
            ),
            Err(_) if answer.is_not_found() && is_joiner => {
                useless("the certificate key has expired: the cluster no longer has the Secret kubeadm-certs")
            }
            // The right to read the Secret comes with the first upload.
            Err(_) if answer.status == 403 && is_joiner => useless(
                "the certificate key is of no use: the cluster's certificates were never uploaded for a join",
            ),
            Err(fault) => blocked(&format!("kubeadm-certs cannot be read ({fault})")),
        }
    }

    /// The answer to a request that needs a credential.
    fn read<'a>(&self, asked: &'a Asked) -> Result<&'a Answer, (Severity, Fault)> {
        self.answer()?;
        match asked {
            Some(answer) => answer.as_ref().or_else(|fault| blocked(&fault.msg)),
            None => {
                lacks("no credential could be used to ask for it", "Set a valid `token`, and name the CA.")
            }
        }
    }

    fn node_name(&self) -> Outcome {
        let Some(name) = &self.join.node_name else { return lacks("none was given", "Set `node_name`.") };
        let need = "Set `kubeconfig` to one that may read Nodes.";
        let Some(answer) = &self.seen.node else {
            self.answer()?;
            return lacks("no credential could be used to ask for it", need);
        };
        match answer.as_ref().map_err(Fault::clone).and_then(|answer| NodeStatus::from_answer(answer, name)) {
            Ok(None) => Ok(()),
            Ok(Some(node)) if node.ready => {
                error(Fault::new(Reason::NameTaken, format!("a Ready Node is already called {name}")))
            }
            Ok(Some(_)) => warning(
                Fault::new(Reason::NameTaken, format!("a Node that is not Ready is already called {name}"))
                    .with_hint("If this host replaces that one, go on. Otherwise give it another name."),
            ),
            Err(fault) if fault.reason == Reason::Unauthorized => {
                lacks("the credential may not read Nodes", need)
            }
            Err(fault) => blocked(&fault.msg),
        }
    }

    fn clock(&self) -> Outcome {
        let date =
            self.seen.greeting.as_ref().or_else(|_| blocked("the server does not answer"))?.date.as_ref();
        match date.and_then(|date| clock::compare(date, &self.seen.greeted)) {
            Some(outcome) => outcome.or_else(warning),
            None => lacks("the server's answer has no date", "Compare the clocks by hand."),
        }
    }

    fn proxy(&self, settings: &ProxySettings) -> Outcome {
        if self.join.dials_through_loopback()
            && !settings.applies_to_agents_of(self.join.profile.distribution)
        {
            return Ok(());
        }
        let is_followed = self.join.gate == Gate::ClusterInfo(Discovery::Token);
        let second_hop = self.seen.second_hop(self.join).filter(|_| is_followed);
        settings.expect_direct([&self.join.server].into_iter().chain(&second_hop)).or_else(warning)
    }

    /// The greeting of the right service, which nearly every check needs.
    fn answer(&self) -> Result<&Answer, (Severity, Fault)> {
        match &self.seen.greeting {
            Err(_) => blocked("the server does not answer"),
            Ok(_) if self.seen.is_wrong_service(self.join) => blocked("the server is another service"),
            Ok(answer) => Ok(answer),
        }
    }

    fn unanswered(&self, asked: &Asked) -> Outcome {
        match asked {
            Some(Err(fault)) => blocked(&fault.msg),
            _ if self.seen.trust(self.join).vouched.is_some() => blocked("the server could not be verified"),
            _ => lacks("it is sent only to a verified server", NAME_THE_CA),
        }
    }

    /// A later request failed. After the server has said that it is not ready, silence is no news.
    fn lost(&self, fault: &Fault) -> Outcome {
        match fault.reason {
            Reason::Timeout if self.seen.is_ailing() => blocked("the server is not ready"),
            _ => self.error_at_server(fault),
        }
    }

    fn matters_to_token_discovery(&self, fault: Fault) -> Outcome {
        match self.severity_unless_file(true) {
            Severity::Warning if fault.reason == Reason::ClusterInfoUnreachable => warning(fault.with_hint(
                "File discovery does not depend on it. A plain `kubeadm join` with a token would fail.",
            )),
            severity => Err((severity, fault)),
        }
    }

    /// An error, unless file discovery gets round it.
    fn severity_unless_file(&self, can_get_round: bool) -> Severity {
        let is_file = self.join.gate == Gate::ClusterInfo(Discovery::File);
        if is_file && can_get_round { Severity::Warning } else { Severity::Error }
    }

    fn error_at_server(&self, fault: &Fault) -> Outcome {
        error(fault.clone().about(&self.join.server))
    }
}

const NAME_THE_CA: &str = "Set `ca_cert` or `ca_cert_hash`, or use a token that holds the CA or its hash.";

fn answered(asked: &Asked) -> Option<&Answer> {
    asked.as_ref()?.as_ref().ok()
}

fn error(fault: Fault) -> Outcome {
    Err((Severity::Error, fault))
}

fn warning(fault: Fault) -> Outcome {
    Err((Severity::Warning, fault))
}

/// Another finding stands in the way.
fn blocked<T>(why: &str) -> Result<T, (Severity, Fault)> {
    Err((Severity::Info, Fault::new(Reason::NotChecked, why)))
}

fn lacks<T>(why: &str, remedy: &str) -> Result<T, (Severity, Fault)> {
    Err((Severity::Info, Fault::new(Reason::NotChecked, why).with_hint(remedy)))
}
