//! Talks to a kubeadm cluster's etcd through its JSON gateway, so that the host needs no etcdctl.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::IpAddr;
use std::path::Path;

use join_core::compact::Gather;
use join_core::etcd::{Access, Health, Member, checked_peer_certificate, hexadecimal_id};
use join_core::kubeadm::layout;
use join_core::pki::{self, CaBundle};
use join_core::selection::PATIENCE;
use join_core::values::hex;
use join_core::{Endpoint, Fault, Reason, Result, base64};
use reqwest::Method;
use serde_json::{Value, json};

use crate::snapshot::Summing;
use crate::{Client, Credential, Deadline, files, poll, race, system};

/// A line of a snapshot holds 32 KiB.
const MAX_LINE_BYTES: u64 = 4 << 20;

/// The etcd of a control plane, as that host can reach it.
pub trait LocalEtcd {
    /// The members, each asked for its own health.
    fn members(&self, deadline: Deadline) -> Result<Vec<Member>>;

    fn is_own(&self, member: &Member) -> bool;

    fn remove(&self, member: &Member, deadline: Deadline) -> Result<()>;
}

pub struct Etcd {
    client: Client,
    /// This host's member, or all those of an external etcd.
    endpoints: Vec<Endpoint>,
    quota: Option<u64>,
}

/// Those of `peers` that this host's etcd would reach from an address which its certificate lacks.
pub fn uncertified_sources(data_dir: &Path, peers: &[Endpoint]) -> Result<BTreeMap<String, IpAddr>> {
    let Some(certificate) = files::parse(&data_dir.join(layout::ETCD_MANIFEST), checked_peer_certificate)?
    else {
        return Ok(BTreeMap::new());
    };
    let names = files::parse(&certificate, |pem| pki::summarise(&pki::certificates(pem)?[0]))?.names;
    let sources = peers
        .iter()
        .filter_map(|peer| Some((peer.host.to_string(), system::source_towards(peer.host.ip()?)?)));
    Ok(sources.filter(|(_, source)| !names.contains(&source.to_string())).gather())
}

impl Etcd {
    /// `None` on a host that runs no etcd of kubeadm's.
    pub fn local(data_dir: &Path) -> Result<Option<Self>> {
        let manifest = data_dir.join(layout::ETCD_MANIFEST);
        if !files::exists(&manifest)? {
            return Ok(None);
        }
        Self::with(files::parse(&manifest, Access::from_manifest)?).map(Some)
    }

    /// The one that this host's API server uses, stacked or external.
    pub fn of_cluster(data_dir: &Path) -> Result<Self> {
        let external = || {
            let access = files::parse(&data_dir.join(layout::API_SERVER_MANIFEST), Access::from_api_server)?;
            let settings = layout::ETCD_SETTINGS
                .iter()
                .find_map(|path| files::read(Path::new(path)).ok())
                .unwrap_or_default();
            let quota = settings.lines().find_map(|line| {
                line.strip_prefix("ETCD_QUOTA_BACKEND_BYTES=")?.trim().trim_matches('"').parse().ok()
            });
            Self::with(Access { quota, ..access })
        };
        Self::local(data_dir)?.map_or_else(external, Ok)
    }

    fn with(access: Access) -> Result<Self> {
        let (certificate, key) = (files::read(&access.certificate_file)?, files::read(&access.key_file)?);
        let credential = Credential::default().with_certificate(&certificate.into(), &key.into())?;
        let client = Client::verified(&files::parse(&access.ca_file, CaBundle::from_pem)?, None, credential)?;
        Ok(Self { client, endpoints: access.endpoints, quota: access.quota })
    }

    /// The members, each asked for its own health, and what they say together.
    pub fn examine(&self, deadline: Deadline) -> Result<(Vec<Member>, Health)> {
        let listing = self.ask("cluster/member/list", &json!({}), deadline)?;
        let asked = race::each(&Member::list(&listing)?, |member| {
            let status = member.client_urls.iter().find_map(|url| self.status(url, deadline).ok());
            (
                Member {
                    healthy: status.as_ref().is_some_and(|status| member.is_shown_healthy_by(status)),
                    ..member.clone()
                },
                status,
            )
        });
        let (members, statuses): (Vec<_>, Vec<_>) = asked.into_iter().unzip();
        let statuses: Vec<_> = statuses.into_iter().flatten().collect();
        let first =
            statuses.iter().find(|status| status["header"]["member_id"] == listing["header"]["member_id"]);
        let health = Health::of(&members, first.unwrap_or(&listing), &statuses, self.quota);
        Ok((members, health))
    }

    /// Whether a member of this cluster, or of one with the same CA, runs at that peer URL, with a quorum or without.
    pub fn has_peer_at(&self, peer: &Endpoint, deadline: Deadline) -> bool {
        self.client.get(peer, "/members", deadline.within(PATIENCE)).is_ok_and(|answer| answer.status == 200)
    }

    /// The ID of the leader.
    pub fn leader(&self, deadline: Deadline) -> Result<String> {
        Ok(hexadecimal_id(&self.ask("maintenance/status", &json!({}), deadline)?["leader"])
            .unwrap_or_default())
    }

    /// Only the leader takes that request.
    pub fn take_leadership(&self, leader: &Member, deadline: Deadline) -> Result<()> {
        let own =
            json!({"targetID": self.ask("maintenance/status", &json!({}), deadline)?["header"]["member_id"]});
        leader
            .client_urls
            .iter()
            .take(1)
            .try_for_each(|url| self.call(url, "maintenance/transfer-leadership", &own, deadline).map(drop))
    }

    /// A member that has a leader. One that is cut off gives a snapshot too, with stale data.
    pub fn current_member(&self, deadline: Deadline) -> Result<Endpoint> {
        let has_leader = |server: &Endpoint| match hexadecimal_id(&self.status(server, deadline)?["leader"])
            .filter(|id| id != "0")
        {
            Some(_) => Ok(server.clone()),
            None => Err(Fault::new(Reason::NoLeader, format!("etcd at {server} has no leader"))
                .with_hint("Run check.yml.")),
        };
        self.first(has_leader)
    }

    /// Writes what `etcdctl snapshot save` would. An error can follow the 200, so the checksum at the end decides.
    pub fn snapshot(&self, member: &Endpoint, file: &mut dyn Write, deadline: Deadline) -> Result<()> {
        let broken = |why: &dyn ToString| {
            Fault::new(
                Reason::ApiError,
                format!("the snapshot from etcd at {member} broke off: {}", why.to_string()),
            )
            .with_hint("Run again.")
        };
        let mut lines =
            BufReader::new(self.client.stream(member, "/v3/maintenance/snapshot", &json!({}), deadline)?);
        let (mut file, mut last, mut line) = (Summing::new(file), Vec::new(), Vec::new());
        let cannot_write = |error| files::failed("write", Path::new("the snapshot"), &error);
        while lines
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .map_err(|error| broken(&error))?
            > 0
        {
            let message: Value = serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
            let blob = message["result"]["blob"]
                .as_str()
                .and_then(base64::decode)
                .ok_or_else(|| broken(&"it sent no data"))?;
            file.write_all(&std::mem::replace(&mut last, blob)).map_err(cannot_write)?;
        }
        if hex(&last) != file.sum() {
            return Err(broken(&"its checksum does not match"));
        }
        file.write_all(&last).map_err(cannot_write)
    }

    fn status(&self, server: &Endpoint, deadline: Deadline) -> Result<Value> {
        self.call(server, "maintenance/status", &json!({}), deadline.within(PATIENCE))
    }

    fn list(&self, deadline: Deadline) -> Result<Vec<Member>> {
        Member::list(&self.ask("cluster/member/list", &json!({}), deadline)?)
    }

    /// A dead member of several must leave time for the next.
    fn ask(&self, method: &str, body: &Value, deadline: Deadline) -> Result<Value> {
        self.first(|server| {
            self.call(
                server,
                method,
                body,
                if self.endpoints.len() > 1 { deadline.within(PATIENCE) } else { deadline },
            )
        })
    }

    fn first<T>(&self, attempt: impl Fn(&Endpoint) -> Result<T>) -> Result<T> {
        let none = Err(Fault::invalid_argument("no address of etcd is known"));
        self.endpoints.iter().fold(none, |outcome, server| outcome.or_else(|_| attempt(server)))
    }

    fn try_remove(&self, member: &Member, deadline: Deadline) -> Result<()> {
        let id =
            u64::from_str_radix(&member.id, 16).map_err(|_| Fault::invalid_argument("not a member's ID"))?;
        match self.ask("cluster/member/remove", &json!({"ID": id.to_string()}), deadline) {
            // The answer can be lost with the member's leadership, although the removal went through.
            Err(fault) if self.list(deadline)?.iter().any(|other| other.id == member.id) => Err(fault),
            _ => Ok(()),
        }
    }

    fn call(&self, server: &Endpoint, method: &str, body: &Value, deadline: Deadline) -> Result<Value> {
        let answer = self.client.send(server, Method::POST, &format!("/v3/{method}"), Some(body), deadline);
        answer.and_then(|answer| answer.success()).map_err(|fault| fault.about(format!("etcd at {server}")))
    }
}

impl LocalEtcd for Etcd {
    fn members(&self, deadline: Deadline) -> Result<Vec<Member>> {
        Ok(self.examine(deadline)?.0)
    }

    fn is_own(&self, member: &Member) -> bool {
        member.client_urls.iter().any(|url| self.endpoints.contains(url))
    }

    fn remove(&self, member: &Member, deadline: Deadline) -> Result<()> {
        // etcd turns a change down until its members have been in touch for five seconds.
        poll::until(deadline, || self.try_remove(member, deadline))
    }
}
