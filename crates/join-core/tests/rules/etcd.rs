//! Reading etcd's members, and the quorum rule.

use join_core::etcd::{Health, Member, check_removal, needs_the_vote_of};
use serde_json::json;

use crate::support::reason;

/// One letter a member: `u` is up, `d` is down, `L` is a live learner and `l` a dead one.
fn members(letters: &str) -> Vec<Member> {
    let member = |(index, letter): (usize, char)| Member {
        id: index.to_string(),
        name: String::new(),
        peer_urls: vec![],
        client_urls: vec![],
        learner: "Ll".contains(letter),
        healthy: "uL".contains(letter),
    };
    letters.char_indices().map(member).collect()
}

#[test]
fn the_first_member_may_leave_only_with_a_quorum_before_and_after() {
    for (letters, usual, even_if_healthy) in [
        ("duu", "ok", "ok"),
        ("dduuu", "ok", "ok"),
        ("Lu", "ok", "ok"),
        ("lu", "ok", "ok"),
        ("uu", "etcd_member_alive", "ok"),
        ("uduu", "etcd_member_alive", "ok"),
        ("u", "etcd_quorum", "etcd_quorum"),
        ("du", "etcd_quorum", "etcd_quorum"),
        ("uud", "etcd_quorum", "etcd_quorum"),
        ("dduu", "etcd_quorum", "etcd_quorum"),
        ("uL", "etcd_quorum", "etcd_quorum"),
        ("duL", "etcd_quorum", "etcd_quorum"),
    ] {
        let members = members(letters);
        let outcomes = [false, true].map(|forced| reason(check_removal(&members, &members[0], forced)));
        assert_eq!(outcomes, [usual, even_if_healthy], "{letters}");
    }
}

#[test]
fn the_member_list_keeps_all_64_bits_and_members_that_never_started() {
    let listed = Member::list(&json!({"members": [
        {"ID": "18446744073709551614", "name": "cp1"},
        {"ID": "255", "peerURLs": ["https://[2001:db8::2]:2380"], "isLearner": true},
    ]}))
    .unwrap();
    assert_eq!(
        (listed[0].id.as_str(), listed[0].label(), listed[0].learner),
        ("fffffffffffffffe", "cp1", false)
    );
    assert_eq!((listed[1].label(), listed[1].learner), ("ff", true));
    assert!(listed[1].is_at(&"2001:db8::2".parse().unwrap()) && !listed[1].is_called(""));
    for answer in [json!({}), json!({"members": [{"ID": "1"}, {"name": "cp2"}]})] {
        assert_eq!(reason(Member::list(&answer)), "api_error");
    }
}

#[test]
fn only_the_member_itself_with_a_leader_is_healthy() {
    let member = &members("dd")[1];
    for (id, leader, healthy) in
        [("1", Some("7"), true), ("2", Some("7"), false), ("1", Some("0"), false), ("1", None, false)]
    {
        let status = json!({"header": {"member_id": id}, "leader": leader});
        assert_eq!(member.is_shown_healthy_by(&status), healthy, "{status}");
    }
}

#[test]
fn a_member_is_needed_only_if_the_others_are_no_quorum() {
    let is_needed = |letters| needs_the_vote_of(&members(letters), &members(letters)[0]);
    assert_eq!(
        ["uu", "uuud", "uuL", "uuu", "Lu", "duu"].map(is_needed),
        [true, true, true, false, false, false]
    );
}

#[test]
fn peers_that_answer_have_a_leader_only_as_a_majority() {
    let has_leader = |letters| Health::by_peers(&members(letters), None).has_leader();
    assert_eq!(["u", "uud", "udd", "ud", "udL"].map(has_leader), [true, true, false, false, false]);
}
