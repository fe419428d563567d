//! One HTTPS request on a connection of its own: direct, with no redirects, and bounded in time and size.
//! It is made again for as long as the server asks for that and the time allows.

pub(crate) mod stage;

use std::io::Read;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use join_core::health::{self, Answer, Check};
use join_core::kubeconfig::{self, Kubeconfig};
use join_core::pki::CaBundle;
use join_core::{Endpoint, Fault, Host, Reason, Result, Secret};
use reqwest::Method;
use reqwest::blocking::Response;
use reqwest::header::{CONTENT_TYPE, DATE, RETRY_AFTER};
use rustls::sign::CertifiedKey;
use serde_json::Value;

use self::stage::{Stage, Tracker};
use crate::tls::{self, Trust, Verifier};
use crate::{Deadline, transport_fault};

const MAX_PROBE_BYTES: u64 = 64 << 10;
const MAX_API_BYTES: u64 = 4 << 20;
/// Parsed, a value takes a hundred times the room of the shortest text for it.
const MAX_API_VALUES: usize = 100_000;

#[derive(Clone, Default)]
pub struct Credential {
    identity: Option<Arc<CertifiedKey>>,
    token: Option<Secret>,
    login: Option<(&'static str, Secret)>,
}

impl Credential {
    pub fn with_certificate(self, certificate: &Secret, key: &Secret) -> Result<Self> {
        Ok(Self { identity: Some(tls::identity(certificate, key)?), ..self })
    }

    pub fn with_token(self, token: &Secret) -> Result<Self> {
        let token = token.expose().trim_start_matches('\u{feff}').trim();
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Fault::invalid_token(
                "the bearer token holds a space, a line break or a non-ASCII character",
            ));
        }
        Ok(Self { token: Some(token.to_owned().into()), ..self })
    }

    pub fn with_password(self, user: &'static str, password: &Secret) -> Self {
        Self { login: Some((user, password.clone())), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.identity.is_none() && self.token.is_none() && self.login.is_none()
    }
}

/// A credential can only be given together with a CA, so none can reach an unverified server.
#[derive(Clone)]
pub struct Client {
    trust: Option<Trust>,
    credential: Credential,
    /// Whether its kubeconfig names a proxy, which is not used.
    bypasses_proxy: bool,
}

impl Client {
    pub fn unverified() -> Self {
        Self { trust: None, credential: Credential::default(), bypasses_proxy: false }
    }

    pub fn verified(ca: &CaBundle, server_name: Option<&Host>, credential: Credential) -> Result<Self> {
        Ok(Self { trust: Some(Trust::new(ca, server_name)?), credential, bypasses_proxy: false })
    }

    /// With no credential, and verified if there is a CA.
    pub fn anonymous(ca: Option<&CaBundle>) -> Result<Self> {
        ca.map_or(Ok(Self::unverified()), |ca| Self::verified(ca, None, Credential::default()))
    }

    /// A failure to get through will name the kubeconfig's `proxy-url`, if it has one.
    pub fn for_kubeconfig(self, kubeconfig: &Kubeconfig) -> Self {
        Self { bypasses_proxy: kubeconfig.uses_proxy, ..self }
    }

    pub fn verifies(&self) -> bool {
        self.trust.is_some()
    }

    /// The status, if the server passes the check. Only the start of a long answer is read.
    pub fn probe(&self, server: &Endpoint, check: Check, deadline: Deadline) -> Result<u16> {
        let request =
            Request { method: Method::GET, path: check.path, body: None, max_bytes: MAX_PROBE_BYTES };
        check.judge(&self.exchange(server, request, deadline)?)
    }

    pub fn get(&self, server: &Endpoint, path: &str, deadline: Deadline) -> Result<Answer> {
        self.send(server, Method::GET, path, None, deadline)
    }

    pub(crate) fn send(
        &self,
        server: &Endpoint,
        method: Method,
        path: &str,
        body: Option<&Value>,
        deadline: Deadline,
    ) -> Result<Answer> {
        let request = Request { method, path, body, max_bytes: MAX_API_BYTES + 1 };
        let answer = self.exchange(server, request, deadline)?;
        let values = answer.body.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{'));
        if answer.body.len() as u64 > MAX_API_BYTES || values.count() > MAX_API_VALUES {
            let limits = format!("{} MiB or {MAX_API_VALUES} values", MAX_API_BYTES >> 20);
            return Err(Fault::new(Reason::TooLarge, format!("its answer exceeds {limits}")));
        }
        Ok(answer)
    }

    /// The body of a successful answer, to be read as it comes and however long it is.
    pub(crate) fn stream(
        &self,
        server: &Endpoint,
        path: &str,
        body: &Value,
        deadline: Deadline,
    ) -> Result<Response> {
        let request = Request { method: Method::POST, path, body: Some(body), max_bytes: u64::MAX };
        let (response, _) = self.open(server, &request, &Tracker::current(), deadline)?;
        match response.status().as_u16() {
            200 => Ok(response),
            status => Err(Fault::new(Reason::ApiError, format!("HTTP {status}"))),
        }
    }

    fn exchange(&self, server: &Endpoint, request: Request<'_>, deadline: Deadline) -> Result<Answer> {
        let tracker = Tracker::current();
        let (mut answer, mut delay) =
            self.attempt(server, &request, &tracker, deadline).map_err(|fault| {
                if self.bypasses_proxy { kubeconfig::without_its_proxy(fault) } else { fault }
            })?;
        while let Some(pause) = delay.filter(|pause| *pause < deadline.remaining()) {
            tracker.reach(Stage::Deferred(answer.status));
            thread::sleep(pause);
            // Whoever gives up during this try must still learn that the server has answered.
            match self.attempt(server, &request, &Tracker::default(), deadline) {
                // The wait has used up the time, so the answer before it is the cause.
                Err(_) if deadline.has_passed() => break,
                outcome => (answer, delay) = outcome?,
            }
        }
        Ok(answer)
    }

    /// The answer, and the time after which it asks for another try.
    fn attempt(
        &self,
        server: &Endpoint,
        request: &Request<'_>,
        tracker: &Tracker,
        deadline: Deadline,
    ) -> Result<(Answer, Option<Duration>)> {
        let (response, verifier) = self.open(server, request, tracker, deadline)?;
        let status = response.status().as_u16();
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let date = header(DATE).map(str::to_owned);
        let delay = health::retry_delay(request.path, status, header(RETRY_AFTER));
        let mut body = Vec::new();
        response
            .take(request.max_bytes)
            .read_to_end(&mut body)
            .map_err(|error| explain(&error, &verifier, tracker))?;
        Ok((Answer { status, date, body: String::from_utf8_lossy(&body).into_owned() }, delay))
    }

    fn open(
        &self,
        server: &Endpoint,
        request: &Request<'_>,
        tracker: &Tracker,
        deadline: Deadline,
    ) -> Result<(Response, Arc<Verifier>)> {
        tracker.reach(Stage::Connection);
        let verifier = Verifier::new(self.trust.clone(), tracker.clone());
        let mut builder = reqwest::blocking::Client::builder()
            .tls_backend_preconfigured(verifier.clone().client_config(self.credential.identity.clone())?)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("kubejoin/", env!("CARGO_PKG_VERSION")));
        if let Host::Name(name) = &server.host {
            builder = builder.resolve_to_addrs(name, &resolve(name, server.port, deadline)?);
        }
        let http = builder
            .build()
            .map_err(|error| Fault::new(Reason::HostError, format!("cannot dial: {error}")))?;
        let mut outgoing = http
            .request(request.method.clone(), format!("{server}{}", request.path))
            .timeout(deadline.remaining());
        if let Some(token) = &self.credential.token {
            outgoing = outgoing.bearer_auth(token.expose());
        }
        if let Some((user, password)) = &self.credential.login {
            outgoing = outgoing.basic_auth(user, Some(password.expose()));
        }
        if let Some(body) = request.body {
            outgoing = outgoing.header(CONTENT_TYPE, "application/json").body(body.to_string());
        }
        Ok((outgoing.send().map_err(|error| explain(&error, &verifier, tracker))?, verifier))
    }
}

fn explain(error: &(dyn std::error::Error + 'static), verifier: &Verifier, tracker: &Tracker) -> Fault {
    verifier.rejection().unwrap_or_else(|| transport_fault::classify(error, tracker.stage()))
}

struct Request<'a> {
    method: Method,
    path: &'a str,
    body: Option<&'a Value>,
    max_bytes: u64,
}

/// The system's resolver cannot be cancelled, so it runs on a thread that can be left behind.
pub fn resolve(name: &str, port: u16, deadline: Deadline) -> Result<Vec<SocketAddr>> {
    let (sender, receiver) = mpsc::channel();
    let target = (name.to_owned(), port);
    thread::spawn(move || sender.send(target.to_socket_addrs().map(Vec::from_iter)));
    match receiver.recv_timeout(deadline.remaining()) {
        Ok(found) => {
            found.map_err(|error| Fault::new(Reason::Dns, format!("{name} does not resolve: {error}")))
        }
        Err(_) => Err(Fault::new(Reason::Dns, format!("no name server answered for {name} in time"))),
    }
}
