//! Anything that tells a node where to join, read so that its server can be replaced.

mod join_command;
mod join_configuration;
mod k0s;
mod kubeadm_join;
pub mod supervisor;

use std::ops::Range;

pub use self::k0s::bearer as bearer_of_k0s;
pub use self::kubeadm_join::KubeadmJoin;
use self::supervisor::SupervisorToken;
use crate::distro::{Distribution, Family, Profile, Role, supervised};
use crate::health::Check;
use crate::kubeadm::bootstrap_token::BootstrapToken;
use crate::kubeconfig::{Kubeconfig, Material, User};
use crate::pki::CaHash;
use crate::{Address, Endpoint, Fault, Reason, Result, Secret, yaml};

/// Both for a token and for what it inflates to. Real ones have about 2 kB.
pub const MAX_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct JoinToken {
    source: Secret,
    form: Form,
    pub server: Endpoint,
    /// A discovery kubeconfig serves both roles, and so does a k3s or RKE2 server token.
    pub role: Option<Role>,
}

#[derive(Debug)]
enum Form {
    K0s(Kubeconfig),
    DiscoveryFile(Kubeconfig),
    JoinCommand { address: Range<usize>, join: KubeadmJoin },
    JoinConfiguration { address_place: String, join: KubeadmJoin },
    Supervisor(SupervisorToken, Distribution),
}

/// How to find out whether a server can take this join.
pub enum Probe<'a> {
    /// Verify it against the kubeconfig's CA, then make the check.
    Direct { kubeconfig: &'a Kubeconfig, check: Check, authenticate: bool },
    /// Learn the CA from its cluster-info and hold that against the hashes, as kubeadm does.
    ClusterInfo { hashes: &'a [CaHash] },
    /// Learn the CA from its supervisor and hold that against the token's hash.
    Supervisor { token: &'a SupervisorToken, profile: &'static Profile },
}

impl JoinToken {
    pub fn parse(source: &str) -> Result<Self> {
        if source.len() > MAX_BYTES {
            return Err(Fault::new(Reason::TooLarge, "the token exceeds 1 MiB"));
        }
        let (form, server, role) = recognise(source).map_err(|fault| match fault.reason {
            Reason::InvalidArgument => Fault::invalid_token(fault.note.msg),
            _ => fault,
        })?;
        Ok(Self { source: source.to_owned().into(), form, server, role })
    }

    /// Also reads the tokens that hold no address, and so come with `server`. A bare password can
    /// be any text, so it is taken for one only where `distribution` has such tokens.
    pub fn parse_for(
        source: &str,
        distribution: Option<Distribution>,
        server: Option<&Address>,
    ) -> Result<Self> {
        let text = bare(source);
        let supervised = distribution.map(Distribution::profile).filter(|it| it.family == Family::Supervised);
        match Self::parse(source) {
            Err(fault) if fault.reason == Reason::TooLarge => return Err(fault),
            Err(_) if text.starts_with(supervisor::PREFIX) => {}
            Err(_) if supervised.is_some() && !is_only_comments(text) => {}
            other => return other,
        }
        let token = SupervisorToken::parse(text)?;
        let server = server.ok_or_else(|| {
            Fault::invalid_argument("a k3s or RKE2 token holds no address, so option `server` is required")
        })?;
        let profile = supervised.unwrap_or_else(|| supervised::by_port(server.port));
        Ok(Self {
            source: source.to_owned().into(),
            server: server.or_port(profile.join_port(Role::Worker)),
            role: token.joins_only_workers().then_some(Role::Worker),
            form: Form::Supervisor(token, profile.distribution),
        })
    }

    /// Whether the server is part of the token's text.
    pub fn holds_server(&self) -> bool {
        !matches!(self.form, Form::Supervisor(..))
    }

    /// The ID by which a k0s token is revoked.
    pub fn id(&self) -> Option<&str> {
        match &self.form {
            Form::K0s(Kubeconfig { user: User { token: Some(Material::Embedded(token)), .. }, .. }) => {
                BootstrapToken::id_of(token).ok()
            }
            _ => None,
        }
    }

    /// `None` unless it is a join command or a JoinConfiguration.
    pub fn kubeadm_join(&self) -> Option<&KubeadmJoin> {
        match &self.form {
            Form::JoinCommand { join, .. } | Form::JoinConfiguration { join, .. } => Some(join),
            _ => None,
        }
    }

    pub fn distribution(&self) -> Distribution {
        match self.form {
            Form::K0s(_) => Distribution::K0s,
            Form::Supervisor(_, distribution) => distribution,
            _ => Distribution::Kubeadm,
        }
    }

    /// Refuses a token that is not what the caller takes it for.
    pub fn expect(&self, distribution: Option<Distribution>, role: Option<Role>) -> Result<()> {
        if let Some(expected) = distribution.filter(|expected| *expected != self.distribution()) {
            let (actual, expected) = (self.distribution().profile().name, expected.profile().name);
            return Err(Fault::invalid_token(format!(
                "it is for {actual}, but `distribution` is {expected}"
            )));
        }
        match (self.role, role) {
            (Some(actual), Some(expected)) if actual != expected => {
                Err(Fault::new(Reason::WrongRole, format!("it joins a {actual}, but `role` is {expected}")))
            }
            _ => Ok(()),
        }
    }

    /// Its server as a URL, spelt as the token spells it where that is a URL.
    pub fn server_url(&self) -> String {
        match &self.form {
            Form::K0s(kubeconfig) | Form::DiscoveryFile(kubeconfig) => kubeconfig.server_as_written.clone(),
            _ => self.server.to_string(),
        }
    }

    pub fn probe(&self) -> Probe<'_> {
        match &self.form {
            Form::K0s(kubeconfig) if self.role == Some(Role::ControlPlane) => {
                Probe::Direct { kubeconfig, check: k0s::JOIN_API_IS_UP, authenticate: false }
            }
            Form::K0s(kubeconfig) | Form::DiscoveryFile(kubeconfig) => {
                let authenticate = kubeconfig.user.token.is_some() || kubeconfig.user.certificate.is_some();
                let check = if authenticate { Check::READY } else { Check::READY_OR_GUARDED };
                Probe::Direct { kubeconfig, check, authenticate }
            }
            Form::JoinCommand { join, .. } | Form::JoinConfiguration { join, .. } => {
                Probe::ClusterInfo { hashes: &join.hashes }
            }
            Form::Supervisor(token, distribution) => {
                Probe::Supervisor { token, profile: distribution.profile() }
            }
        }
    }

    /// Whether the kubelet goes on using the token's server after the join.
    pub fn kubelet_keeps_server(&self) -> bool {
        match self.form {
            Form::K0s(_) => self.role == Some(Role::Worker),
            Form::DiscoveryFile(_) => true,
            _ => false,
        }
    }

    /// The whole source, with the white space around it, pointing at `server`.
    pub fn with_server(&self, server: &Endpoint) -> Result<String> {
        let source = self.source.expose();
        match &self.form {
            _ if *server == self.server => Ok(source.to_owned()),
            Form::Supervisor(..) => Ok(source.to_owned()),
            Form::K0s(kubeconfig) => {
                // k0s itself accepts line ends around a token, but no other white space.
                let line_end = &source[source.trim_end_matches(['\r', '\n']).len()..];
                Ok(k0s::encode(&kubeconfig.with_server(server)?)? + line_end)
            }
            Form::DiscoveryFile(kubeconfig) => kubeconfig.with_server(server),
            Form::JoinCommand { address, .. } => {
                Ok(format!("{}{}{}", &source[..address.start], server.authority(), &source[address.end..]))
            }
            Form::JoinConfiguration { address_place, .. } => {
                yaml::replace(source, address_place, &server.authority())
            }
        }
    }
}

/// A token as its distribution accepts it: less the white space around it, and in one piece again
/// if it was wrapped. k0s itself skips line ends, so those alone are left in.
pub fn trim(source: &str) -> String {
    let source = source.trim_start_matches('\u{feff}').trim_end();
    match bare(source) {
        text if text.starts_with(k0s::PREFIX) && text.contains(is_space) && k0s::decode(text).is_ok() => {
            text.split_whitespace().collect()
        }
        text if text.starts_with(supervisor::PREFIX) => supervisor::unwrapped(text).into_owned(),
        _ => trim_document(source).to_owned(),
    }
}

/// Less the white space around it. Pasted after a line break, a byte-order mark is no longer first.
fn bare(source: &str) -> &str {
    source
        .trim_start_matches(|character: char| character.is_whitespace() || character == '\u{feff}')
        .trim_end()
}

fn is_space(character: char) -> bool {
    character.is_whitespace() && !matches!(character, '\r' | '\n')
}

/// An indented YAML document keeps its indentation, without which its first line would no longer
/// line up with the rest.
fn trim_document(source: &str) -> &str {
    let trimmed = bare(source);
    if trimmed.len() == source.len() || yaml::parse(trimmed).ok() == yaml::parse(source).ok() {
        return trimmed;
    }
    let leading = &source[..source.len() - trimmed.len()];
    // Trimming must neither break a document nor make one out of other text.
    let is_mapping = |text| yaml::parse(text).is_ok_and(|documents| documents[0].is_object());
    if is_mapping(source) || (trimmed.contains('\n') && is_mapping(trimmed)) {
        return &source[leading.rfind('\n').map_or(0, |newline| newline + 1)..];
    }
    trimmed
}

fn is_only_comments(text: &str) -> bool {
    text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
}

fn recognise(source: &str) -> Result<(Form, Endpoint, Option<Role>)> {
    let text = bare(source);
    if text.is_empty() {
        return Err(Fault::invalid_token("it is empty"));
    }
    if is_only_comments(text) {
        return Err(Fault::invalid_token(
            "it holds only a comment, as a token file does once its token was used",
        )
        .with_hint(
            "If this host has not joined yet, create a new token. If the `#` is a shell's prompt, remove it.",
        ));
    }
    if text.starts_with(k0s::PREFIX) {
        let (kubeconfig, role) = k0s::decode(text)?;
        let server = kubeconfig.server.clone();
        return Ok((Form::K0s(kubeconfig), server, Some(role)));
    }
    if text.starts_with(supervisor::PREFIX) {
        return Err(Fault::invalid_token("it is a k3s or RKE2 token, which holds no address"));
    }
    let documents = match yaml::parse(source) {
        Err(fault) if fault.reason == Reason::TooLarge => return Err(fault),
        documents => documents,
    };
    if let Ok(documents) = &documents {
        if let Some((index, configuration)) = yaml::find_kind(documents, "JoinConfiguration") {
            return join_configuration::read(index, configuration);
        }
        if !documents[0]["clusters"].is_null() {
            let kubeconfig = Kubeconfig::parse(source)?;
            let server = kubeconfig.server.clone();
            return Ok((Form::DiscoveryFile(kubeconfig), server, None));
        }
    }
    join_command::read(source).unwrap_or_else(|| {
        let detail = documents.err().map(|fault| format!(" ({fault})")).unwrap_or_default();
        Err(Fault::invalid_token(format!(
            "it is no k0s token, kubeadm join command, JoinConfiguration or kubeconfig{detail}"
        ))
        .with_hint("Pass the whole token as it was issued. A bare k3s or RKE2 token needs `distribution`."))
    })
}
