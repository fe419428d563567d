//! Holds etcd's members against the inventory's hosts.

use super::ownership::{self, Owner};
use super::{Request, Surveyed};
use crate::etcd::Member;
use crate::membership::{EtcdLayout, NodeInfo, State};
use crate::{Note, Reason};

#[derive(Default)]
pub(super) struct EtcdReview<'a> {
    seats: Vec<Seat<'a>>,
    /// Why there are no members to review.
    pub not_checked: Option<String>,
    /// Whether there should have been some.
    unreadable: bool,
    uses_sqlite: bool,
}

struct Seat<'a> {
    member: &'a Member,
    owner: Owner<'a>,
    /// Whether the operator has asked for this member, which does no work, to go.
    to_remove: bool,
    /// Whether the operator has named it, to whatever effect.
    requested: bool,
}

impl<'a> EtcdReview<'a> {
    pub fn new(request: &'a Request<'a>, leader: &'a NodeInfo) -> Self {
        let view = &leader.control_plane;
        let members = view.etcd_members.as_deref().unwrap_or_default();
        let owners = ownership::of_members(members, view.nodes.as_deref().unwrap_or_default(), request);
        let seat = |(member, owner): (&'a Member, Owner<'a>)| {
            let host = if let Owner::Host(host) = owner { Some(host) } else { None };
            let named = |name: &String| member.is_called(name) || host.is_some_and(|host| host.name == *name);
            let requested = request.remove_etcd_members.iter().any(named);
            // A host that could not be asked may only be rebooting, and a member's etcd may only be restarting.
            let given_up = |host: &Surveyed| match &host.info {
                Some(info) if info.state == State::Absent => {
                    requested || (request.includes(host) && request.allows_reset(host))
                }
                Some(info) if matches!(info.state, State::Partial | State::Orphaned) => requested,
                _ => false,
            };
            let may_go = match owner {
                Owner::Host(host) => given_up(host),
                Owner::Perhaps(_) => false,
                Owner::Nobody => requested,
            };
            Seat { member, owner, to_remove: may_go && !member.healthy, requested }
        };
        Self {
            seats: members.iter().zip(owners).map(seat).collect(),
            not_checked: leader.control_plane.etcd_not_checked.clone(),
            uses_sqlite: leader.control_plane.etcd == Some(EtcdLayout::Sqlite),
            unreadable: leader.control_plane.etcd == Some(EtcdLayout::Stacked)
                && leader.control_plane.etcd_members.is_none(),
        }
    }

    pub fn removals(&self) -> Vec<String> {
        self.seats.iter().filter(|seat| seat.to_remove).map(|seat| seat.member.id.clone()).collect()
    }

    /// The names that the operator gave for removal and that mean nothing here.
    pub fn strangers<'r>(&self, request: &'r Request<'r>) -> impl Iterator<Item = &'r String> {
        request.remove_etcd_members.iter().filter(move |name| {
            !self.seats.is_empty()
                && !self.seats.iter().any(|seat| seat.member.is_called(name))
                && !request.control_planes().any(|host| host.name == **name)
        })
    }

    /// The members that the operator named for removal and that stay, each with the reason.
    pub fn spared(&self) -> impl Iterator<Item = Note> {
        self.seats.iter().filter(|seat| seat.requested && !seat.to_remove).map(|seat| {
            let why = match seat.owner {
                Owner::Host(host) | Owner::Perhaps(host) if !seat.member.healthy => {
                    format!("{} may bring it back", host.name)
                }
                _ => "it is alive".to_owned(),
            };
            Reason::LeftAlone
                .because(format!("etcd member {} is named in kubejoin_remove_etcd_members, and stays because {why}", seat.member.label()))
                .with_hint("Only a member that does not answer is removed, once its host is blank or out of the inventory.")
        })
    }

    pub fn member_of(&self, host: &Surveyed) -> Option<&'a Member> {
        self.seats.iter().find(|seat| seat.is_of(host)).map(|seat| seat.member)
    }

    /// Whether the members are known and the host has no working vote among them.
    pub fn lacks_voter(&self, host: &Surveyed) -> bool {
        !self.seats.is_empty() && !self.member_of(host).is_some_and(Member::is_healthy_voter)
    }

    /// Whether the members are known and the host is none of them.
    pub fn has_left(&self, host: &Surveyed) -> bool {
        !self.seats.is_empty() && self.member_of(host).is_none()
    }

    /// Why etcd cannot take this host. After a reset, its own member is gone.
    pub fn obstacle_for(&self, host: &Surveyed, after_reset: bool) -> Option<Note> {
        if self.uses_sqlite {
            let msg = "the cluster keeps its data in SQLite, which only one control plane can use";
            return Some(
                Reason::SingleControlPlane
                    .because(msg)
                    .with_hint("Move the cluster to etcd first, or list this host as a worker."),
            );
        }
        if let Err(obstacle) = self.expect_readable() {
            return Some(obstacle);
        }
        let staying =
            || self.seats.iter().filter(|seat| !(seat.to_remove || (after_reset && seat.is_of(host))));
        if let Some(own) = staying().find(|seat| seat.is_of(host) && seat.member.healthy) {
            let msg = format!(
                "this host is blank, yet etcd member {} is alive under its name or address",
                own.member.label()
            );
            return Some(
                Reason::EtcdMemberAlive
                    .because(msg)
                    .with_hint("Check which machine the inventory points at."),
            );
        }
        let troubled = staying().filter(|seat| !seat.member.is_healthy_voter());
        troubled.min_by_key(|seat| !seat.is_of(host)).map(Seat::trouble)
    }

    pub fn expect_readable(&self) -> Result<(), Note> {
        let why = self.not_checked.as_deref().unwrap_or_default();
        let note = Reason::EtcdUnhealthy.because(format!("etcd could not be checked: {why}"));
        if self.unreadable { Err(note.with_hint("Mend etcd first.")) } else { Ok(()) }
    }

    pub fn is_unclaimed(&self, member: &Member) -> bool {
        !self.seats.iter().any(|seat| seat.member.id == member.id && matches!(seat.owner, Owner::Host(_)))
    }

    pub fn troubles(&self) -> Vec<Note> {
        self.troubles_beside(&[])
    }

    pub fn troubles_beside(&self, members: &[&Member]) -> Vec<Note> {
        let troubled = self.seats.iter().filter(|seat| !seat.to_remove && !seat.member.is_healthy_voter());
        troubled
            .filter(|seat| members.iter().all(|member| member.id != seat.member.id))
            .map(Seat::trouble)
            .collect()
    }
}

impl Seat<'_> {
    fn is_of(&self, host: &Surveyed) -> bool {
        matches!(self.owner, Owner::Host(own) if own.name == host.name)
    }

    fn trouble(&self) -> Note {
        let label = self.member.label();
        let place = self.member.peer_urls.first().map(|url| format!(" at {url}")).unwrap_or_default();
        let stale = |why: &str| {
            Reason::EtcdMemberStale
                .because(format!("etcd member {label}{place} is stale: {why}"))
                .with_hint(format!("To remove it, run again with -e kubejoin_remove_etcd_members={label}."))
        };
        match self.owner {
            Owner::Nobody if !self.member.healthy => {
                stale("it does not answer and belongs to no host of the inventory")
            }
            Owner::Host(host) if !self.member.healthy && host.is_blank() => stale("its host is blank"),
            Owner::Perhaps(Surveyed { name, .. }) if !self.member.healthy => Reason::EtcdUnhealthy
                .because(format!("etcd member {label}{place} does not answer, and may be that of {name}"))
                .with_hint(format!(
                    "Bring {name} up and have it in the run, or take it out of the inventory if it is gone for good."
                )),
            _ => {
                let problem = if self.member.learner { "was never promoted" } else { "does not answer" };
                Reason::EtcdUnhealthy.because(format!("etcd member {label}{place} {problem}")).with_hint(
                    "Mend that host first, or take it out of the inventory if it is gone for good.",
                )
            }
        }
    }
}
