//! The etcd inside k0s, k3s and RKE2, asked on its peer port. k0s serves clients only on loopback and
//! k3s only over gRPC, but every member lists the cluster to its peers.

use join_core::distro::{EmbeddedEtcd, Family, supervised};
use join_core::etcd::{Member, expect_to_outlive_its_node, needs_the_vote_of};
use join_core::membership::NodeStatus;
use join_core::pki::{self, CaBundle};
use join_core::selection::PATIENCE;
use join_core::{Endpoint, Fault, Host, Reason, Result};

use crate::api::Api;
use crate::etcd::LocalEtcd;
use crate::installation::Installation;
use crate::k0s::K0s;
use crate::{Client, Credential, Deadline, files, poll, race, system};

const PEER_PORT: u16 = 2380;

pub struct Peers<'a> {
    node: &'a Installation,
    client: Client,
    /// Where this host's member may listen: the addresses in its certificate that are the host's own.
    own: Vec<Endpoint>,
}

impl<'a> Peers<'a> {
    pub fn new(node: &'a Installation, etcd: &EmbeddedEtcd) -> Result<Self> {
        let certificate = files::read(&node.path(etcd.peer_certificate))?;
        let names = pki::summarise(&pki::certificates(&certificate)?[0])?.names;
        let own = names.iter().filter_map(|name| name.parse().ok()).filter(|ip| system::is_local(*ip));
        let key = files::read(&node.path(etcd.peer_key))?;
        let credential = Credential::default().with_certificate(&certificate.into(), &key.into())?;
        let ca = files::parse(&node.path(etcd.peer_ca), CaBundle::from_pem)?;
        Ok(Self {
            node,
            client: Client::verified(&ca, None, credential)?,
            own: own.map(|ip| Endpoint::new(Host::Ip(ip), PEER_PORT)).collect(),
        })
    }

    fn listed(&self, deadline: Deadline) -> Result<Vec<Member>> {
        let client = self.client.clone();
        let trials = race::first_usable(self.own.clone(), deadline, move |peer, deadline| {
            listed_by(&client, peer, deadline)
        })?;
        Ok(trials.winner().map_err(|fault| fault.about("this host's etcd"))?.1.clone())
    }

    /// The servers remove the member of a Node that is deleted.
    fn delete_node(&self, member: &Member, deadline: Deadline) -> Result<()> {
        let api = Api::connect(&self.node.admin_kubeconfig(), &[], deadline)?;
        let path = supervised::node_of_member(&member.name).map(NodeStatus::path);
        match path.as_ref().map(|path| api.get(path)).transpose()?.flatten().zip(path) {
            Some((node, _)) if supervised::member_of_node(self.node.profile, &node) != Some(&member.name) => {
                let msg = format!(
                    "the Node of that name is no longer etcd member {}'s, so it stays",
                    member.label()
                );
                Err(Fault::new(Reason::NameTaken, msg).with_hint("Remove the member with etcdctl."))
            }
            Some((node, path)) => api.delete(&path, &node["metadata"]["uid"]),
            None => Err(Fault::new(
                Reason::ApiError,
                format!("etcd member {} has no Node to delete", member.label()),
            )
            .with_hint(
                "Servers drop a learner that is stuck for five minutes. Remove a voter with etcdctl.",
            )),
        }
    }
}

impl LocalEtcd for Peers<'_> {
    fn members(&self, deadline: Deadline) -> Result<Vec<Member>> {
        Ok(race::each(&self.listed(deadline)?, |member| {
            // A rebuilt host can answer at a dead member's address, so it must list that very member.
            let knows_itself = |peer| {
                let listed = listed_by(&self.client, peer, deadline.within(PATIENCE));
                listed.is_ok_and(|listed| listed.iter().any(|other| other.id == member.id))
            };
            Member { healthy: member.peer_urls.iter().any(knows_itself), ..member.clone() }
        }))
    }

    fn is_own(&self, member: &Member) -> bool {
        member.peer_urls.iter().any(|peer| self.own.contains(peer))
    }

    fn remove(&self, member: &Member, deadline: Deadline) -> Result<()> {
        let is_gone = || match self.listed(deadline)?.iter().any(|other| other.id == member.id) {
            true => Err(Fault::new(Reason::Timeout, format!("etcd still has the member {}", member.label()))),
            false => Ok(()),
        };
        if let (Family::K0s, Some(peer)) = (self.node.profile.family, member.peer_urls.first()) {
            let k0s = K0s { data_dir: &self.node.data_dir, deadline };
            // etcd turns a change down until its members have been in touch for five seconds.
            poll::until(deadline, || is_gone().or_else(|_| k0s.leave_etcd(&peer.host)))?;
        } else {
            if needs_the_vote_of(&self.members(deadline)?, member) {
                expect_to_outlive_its_node(self.node.profile, member)?;
            }
            self.delete_node(member, deadline)?;
        }
        poll::until(deadline, is_gone)
    }
}

fn listed_by(client: &Client, peer: &Endpoint, deadline: Deadline) -> Result<Vec<Member>> {
    Member::list_for_peers(&client.get(peer, "/members", deadline)?.json())
}
