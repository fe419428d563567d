//! What etcd's members mean for a joining control plane.

use super::*;

/// Two live control planes, with `cp1` as given and its etcd member in that condition.
fn first_is(info: Value, condition: &str) -> Run {
    let members = [("cp1", condition), ("cp2", "up"), ("cp3", "up")];
    run([("cp1", info), ("cp2", with_etcd("cp2", &members)), ("cp3", live("cp3")), ("w1", absent())])
}

#[test]
fn a_wiped_first_control_plane_waits_for_consent_to_remove_its_member() {
    let wiped = first_is(absent(), "down");
    assert_eq!(wiped.actions(), "!etcd_member_stale keep keep join");
    assert!(wiped.plan().etcd_removals.is_empty());
    assert!(wiped.plan().hosts["cp1"].note.hint.contains("kubejoin_remove_etcd_members=cp1"));
    for run in [wiped.clone().remove(&["cp1"]), wiped.clone().remove(&["e1"]), wiped.rejoin(&["cp1"])] {
        assert_eq!(run.actions(), "join keep keep join");
        assert_eq!(run.plan().etcd_removals, ["e1"]);
    }
}

#[test]
fn a_member_that_never_started_is_matched_by_its_address() {
    let mut run = first_is(absent(), "down");
    run.hosts[1].1["etcd_members"][0]["name"] = json!("");
    assert!(run.plan().hosts["cp1"].note.hint.contains("kubejoin_remove_etcd_members=e1"));
    assert!(run.clone().remove(&[""]).plan().etcd_removals.is_empty());
    assert_eq!(run.remove(&["cp1"]).plan().etcd_removals, ["e1"]);
}

#[test]
fn a_member_that_is_alive_or_may_come_back_is_never_removed() {
    for (info, condition, action) in [
        (absent(), "up", "!etcd_member_alive"),
        (UNREACHABLE, "down", "!unreachable"),
        (control_plane("member"), "down", "keep"),
        (control_plane("unknown"), "down", "!unknown"),
    ] {
        let run = first_is(info, condition).remove(&["cp1"]).rejoin(&["cp1"]);
        assert_eq!(run.actions(), format!("{action} keep keep join"));
        assert!(run.plan().etcd_removals.is_empty(), "{run:?}");
    }
}

#[test]
fn a_dead_member_blocks_new_control_planes_but_not_workers() {
    let leader = with_etcd("cp1", &[("cp1", "up"), ("cp2", "up"), ("cp9", "down")]);
    let mut run = run([("cp1", leader), ("cp2", live("cp2")), ("cp3", absent()), ("w1", absent())]);
    assert_eq!(run.actions(), "keep keep !etcd_member_stale join");
    assert!(run.plan().warnings.concat().contains("cp9"));
    assert_eq!(run.clone().remove(&["cp9"]).actions(), "keep keep join join");
    run.hosts.push(("cp9", UNREACHABLE));
    assert_eq!(run.actions(), "keep keep !etcd_unhealthy join !unreachable");
}

#[test]
fn an_interrupted_join_is_resumed_or_leaves_etcd_before_its_reset() {
    for (info, condition, action, resumed) in [
        (live("cp1"), "up", "resume_join", true),
        (live("cp1"), "learner", "!unfinished", false),
        (live("cp1"), "down", "!unfinished", false),
        (control_plane("member"), "up", "!unfinished", false),
        (control_plane("partial"), "up", "!partial", false),
    ] {
        let run = first_is(unfinished("join", info), condition);
        assert_eq!(run.actions(), format!("{action} keep keep join"));
        let verdict = &run.rejoin(&["cp1"]).plan().hosts["cp1"];
        let expected = if resumed { json!(["resume_join", null]) } else { json!(["rejoin", "e1"]) };
        assert_eq!(json!([verdict.action, verdict.etcd_member]), expected);
    }
}

#[test]
fn external_etcd_is_reported_as_not_checked_and_blocks_nothing() {
    let leader = with(live("cp2"), json!({"etcd": "external", "etcd_not_checked": "etcd is external"}));
    let run = run([("cp1", absent()), ("cp2", leader)]);
    assert_eq!(run.actions(), "join keep");
    assert_eq!(run.plan().etcd_not_checked.unwrap(), "etcd is external");
}

#[test]
fn unreadable_stacked_etcd_blocks_control_planes_unless_another_leader_can_read_it() {
    let blind = with(live("cp1"), json!({"etcd": "stacked", "etcd_not_checked": "no answer"}));
    let mut run = run([("cp1", blind), ("cp2", absent()), ("w1", absent())]);
    assert_eq!(run.actions(), "keep !etcd_unhealthy join");
    run.hosts.push(("cp3", with_etcd("cp3", &[("cp1", "up"), ("cp3", "up")])));
    assert_eq!(run.actions(), "keep join join keep");
    assert_eq!(run.plan().leader.unwrap(), "cp3");
}

#[test]
fn a_control_plane_that_would_turn_a_member_away_is_refused() {
    let sources = json!({"etcd_uncertified_sources": {ip("cp3"): "203.0.113.11"}});
    let run = run([
        ("cp1", with(with_etcd("cp1", &[("cp1", "up")]), sources)),
        ("cp2", absent()),
        ("cp3", absent()),
    ]);
    assert_eq!(run.actions(), "keep join !etcd_peer_address");
    assert!(run.plan().hosts["cp3"].note.msg.contains("cp1 would reach this host's etcd from 203.0.113.11"));
}
