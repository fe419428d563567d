//! The members of a stacked etcd, and when one of them may be removed.

mod database;
mod health;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::database::Database;
pub use self::health::Health;
use crate::distro::{Distribution, Profile};
use crate::kubeadm::component::{Component, Manifest};
use crate::{Endpoint, Fault, Host, Reason, Result, yaml};

/// How the local etcd is reached, with the client certificate that kubeadm issues for its health checks.
pub struct Access {
    pub endpoints: Vec<Endpoint>,
    pub quota: Option<u64>,
    pub ca_file: PathBuf,
    pub certificate_file: PathBuf,
    pub key_file: PathBuf,
}

impl Access {
    pub fn from_manifest(source: &str) -> Result<Self> {
        let manifest = Manifest::parse(source, "etcd")?;
        let flag = |name: &str| {
            let first = manifest.flag(name).and_then(|flag| flag.value.split(',').next());
            first.ok_or_else(|| Fault::invalid_argument(format!("etcd has no --{name}")))
        };
        let ca_file = Path::new(flag("trusted-ca-file")?);
        Ok(Self {
            endpoints: vec![flag("advertise-client-urls")?.parse()?],
            quota: flag("quota-backend-bytes").ok().and_then(|bytes| bytes.parse().ok()),
            ca_file: ca_file.to_owned(),
            certificate_file: ca_file.with_file_name("healthcheck-client.crt"),
            key_file: ca_file.with_file_name("healthcheck-client.key"),
        })
    }

    /// An external etcd is reached as the API server reaches it.
    pub fn from_api_server(source: &str) -> Result<Self> {
        let manifest = Manifest::parse(source, Component::ApiServer.name())?;
        let flag = |name: &str| {
            let missing = || Fault::invalid_argument(format!("the API server has no --{name}"));
            manifest.flag(name).map(|flag| flag.value).ok_or_else(missing)
        };
        let servers = flag("etcd-servers")?;
        if servers.starts_with("http://") {
            return Err(Fault::new(Reason::NotTls, "the API server reaches its etcd without TLS").with_hint(
                "kubejoin asks etcd only over TLS. Back this one up with `etcdctl snapshot save`.",
            ));
        }
        Ok(Self {
            endpoints: servers.split(',').map(str::parse).collect::<Result<_>>()?,
            quota: None,
            ca_file: flag("etcd-cafile")?.into(),
            certificate_file: flag("etcd-certfile")?.into(),
            key_file: flag("etcd-keyfile")?.into(),
        })
    }
}

/// etcd turns a peer away unless the peer's certificate names the address that the connection comes from.
/// On a host with several networks, that need not be the advertise address, which is all that kubeadm puts in.
/// `None` if the operator has turned that check off.
pub fn checked_peer_certificate(source: &str) -> Result<Option<PathBuf>> {
    let manifest = Manifest::parse(source, "etcd")?;
    let certificate =
        manifest.flag("peer-cert-file").filter(|_| !source.contains("skip-client-san-verification"));
    Ok(certificate.map(|flag| flag.value.into()))
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    /// Its ID, in hexadecimal as etcdctl shows it.
    pub id: String,
    /// Its name. Empty if it has never started.
    pub name: String,
    /// Where other members reach it.
    pub peer_urls: Vec<Endpoint>,
    /// Where clients reach it.
    pub client_urls: Vec<Endpoint>,
    /// Whether it has yet to be promoted, and so has no vote.
    pub learner: bool,
    /// Whether this very member answered at its address and, with kubeadm, has a leader.
    pub healthy: bool,
}

impl Member {
    /// From etcd's member list. Health is not known yet.
    pub fn list(answer: &Value) -> Result<Vec<Self>> {
        let urls =
            |list: &Value| yaml::items(list).iter().filter_map(|url| url.as_str()?.parse().ok()).collect();
        let member = |entry: &Value| {
            Some(Self {
                id: hexadecimal_id(&entry["ID"])?,
                name: entry["name"].as_str().unwrap_or_default().to_owned(),
                peer_urls: urls(&entry["peerURLs"]),
                client_urls: urls(&entry["clientURLs"]),
                learner: entry["isLearner"] == true,
                healthy: false,
            })
        };
        let members: Option<Vec<Self>> = yaml::items(&answer["members"]).iter().map(member).collect();
        members
            .filter(|members| !members.is_empty())
            .ok_or_else(|| Fault::new(Reason::ApiError, "etcd listed no members"))
    }

    /// From the list that a member gives its peers, which spells IDs differently.
    pub fn list_for_peers(answer: &Value) -> Result<Vec<Self>> {
        let respelt = |entry: &Value| {
            let mut entry = Value::Object(entry.as_object()?.clone());
            entry["ID"] = entry["id"].as_u64()?.to_string().into();
            Some(entry)
        };
        let members: Option<Vec<_>> = yaml::items(answer).iter().map(respelt).collect();
        Self::list(&json!({"members": members}))
    }

    /// A rebuilt host can answer at a dead member's address, so the ID must match.
    pub fn is_shown_healthy_by(&self, status: &Value) -> bool {
        hexadecimal_id(&status["header"]["member_id"]).as_ref() == Some(&self.id)
            && hexadecimal_id(&status["leader"]).is_some_and(|leader| leader != "0")
    }

    pub fn is_called(&self, name_or_id: &str) -> bool {
        !name_or_id.is_empty()
            && (self.name.eq_ignore_ascii_case(name_or_id) || self.id.eq_ignore_ascii_case(name_or_id))
    }

    pub fn is_at(&self, host: &Host) -> bool {
        self.peer_urls.iter().any(|url| url.host == *host)
    }

    /// Whether it has one of these names or addresses.
    pub fn is_among(&self, known: &[String]) -> bool {
        known.iter().any(|name| self.is_called(name) || name.parse().is_ok_and(|host| self.is_at(&host)))
    }

    /// Its name, or its ID if it has none.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }

    pub fn is_healthy_voter(&self) -> bool {
        self.healthy && !self.learner
    }
}

/// Refuses a removal that etcd could not agree on, or that would leave it without a quorum.
pub fn check_removal(members: &[Member], leaving: &Member, even_if_healthy: bool) -> Result<()> {
    let staying: Vec<&Member> = members.iter().filter(|member| member.id != leaving.id).collect();
    for (when, members) in [("now", members.iter().collect()), ("afterwards", staying)] {
        let voters = members.iter().filter(|member| !member.learner).count();
        let healthy = members.iter().filter(|member| member.is_healthy_voter()).count();
        if healthy <= voters / 2 {
            let seen =
                format!("{when}, {healthy} of {voters} voting members are healthy, which is no quorum");
            return Err(Fault::new(Reason::EtcdQuorum, format!("cannot remove {}: {seen}", leaving.label())));
        }
    }
    if leaving.is_healthy_voter() && !even_if_healthy {
        return Err(Fault::new(
            Reason::EtcdMemberAlive,
            format!("etcd member {} is healthy", leaving.label()),
        )
        .with_hint("Check the name. To remove a running member, set `even_if_healthy`."));
    }
    Ok(())
}

/// Whether the others are no quorum without this member.
pub fn needs_the_vote_of(members: &[Member], own: &Member) -> bool {
    let voters = members.iter().filter(|member| !member.learner).count();
    let others = members.iter().filter(|member| member.is_healthy_voter() && member.id != own.id).count();
    own.is_healthy_voter() && others <= voters / 2
}

/// For a member whose vote its own removal needs. RKE2 takes its etcd down as soon as its Node is deleted.
pub fn expect_to_outlive_its_node(profile: &Profile, member: &Member) -> Result<()> {
    if profile.distribution != Distribution::Rke2 {
        return Ok(());
    }
    let msg = format!("RKE2 would stop the etcd member {} while its removal needs its vote", member.label());
    Err(Fault::new(Reason::EtcdQuorum, msg)
        .with_hint("Add a server first. To go down to one, turn the others off and run recover.yml."))
}

/// The gateway writes 64-bit numbers as decimal strings.
pub fn hexadecimal_id(decimal: &Value) -> Option<String> {
    Some(format!("{:x}", decimal.as_str()?.parse::<u64>().ok()?))
}
