//! Talks to a stacked etcd through its JSON gateway, so that the host needs no etcdctl.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::Path;

use join_core::etcd::{Access, Member, checked_peer_certificate};
use join_core::kubeadm::layout;
use join_core::pki::{self, CaBundle};
use join_core::selection::PATIENCE;
use join_core::{Endpoint, Fault, Result};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{Client, Credential, Deadline, files, poll, race, system};

/// The etcd of a control plane, as that host can reach it.
pub trait LocalEtcd {
    /// The members, each asked for its own health.
    fn members(&self, deadline: Deadline) -> Result<Vec<Member>>;

    fn is_own(&self, member: &Member) -> bool;

    fn remove(&self, member: &Member, deadline: Deadline) -> Result<()>;
}

pub struct Etcd {
    client: Client,
    endpoint: Endpoint,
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
    Ok(sources.filter(|(_, source)| !names.contains(&source.to_string())).collect())
}

impl Etcd {
    /// `None` on a host that runs no etcd of kubeadm's.
    pub fn local(data_dir: &Path) -> Result<Option<Self>> {
        let manifest = data_dir.join(layout::ETCD_MANIFEST);
        if !files::exists(&manifest)? {
            return Ok(None);
        }
        let access = files::parse(&manifest, Access::from_manifest)?;
        let (certificate, key) = (files::read(&access.certificate_file)?, files::read(&access.key_file)?);
        let credential = Credential::default().with_certificate(&certificate.into(), &key.into())?;
        let client = Client::verified(&files::parse(&access.ca_file, CaBundle::from_pem)?, None, credential)?;
        Ok(Some(Self { client, endpoint: access.endpoint }))
    }

    fn list(&self, deadline: Deadline) -> Result<Vec<Member>> {
        Member::list(&self.call(&self.endpoint, "cluster/member/list", &json!({}), deadline)?)
    }

    fn try_remove(&self, member: &Member, deadline: Deadline) -> Result<()> {
        let id =
            u64::from_str_radix(&member.id, 16).map_err(|_| Fault::invalid_argument("not a member's ID"))?;
        match self.call(&self.endpoint, "cluster/member/remove", &json!({"ID": id.to_string()}), deadline) {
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
        Ok(race::each(&self.list(deadline)?, |member| {
            let status = |url| self.call(url, "maintenance/status", &json!({}), deadline.within(PATIENCE));
            let healthy = member
                .client_urls
                .iter()
                .any(|url| status(url).is_ok_and(|status| member.is_shown_healthy_by(&status)));
            Member { healthy, ..member.clone() }
        }))
    }

    fn is_own(&self, member: &Member) -> bool {
        member.client_urls.contains(&self.endpoint)
    }

    fn remove(&self, member: &Member, deadline: Deadline) -> Result<()> {
        // etcd turns a change down until its members have been in touch for five seconds.
        poll::until(deadline, || self.try_remove(member, deadline))
    }
}
