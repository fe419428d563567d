//! When a cluster is founded, and when it must not be.

use super::*;
use crate::support::reason;

fn blank() -> Run {
    run([("cp1", absent()), ("cp2", absent()), ("w1", absent())])
}

#[test]
fn blank_hosts_found_one_cluster_on_the_first_control_plane() {
    assert_eq!(blank().actions(), "init join join");
    assert_eq!(blank().plan().leader.unwrap(), "cp1");
    assert_eq!(blank().plan().join_waves, [["cp2"], ["w1"]]);
    assert_eq!(blank().limit(&["cp1", "cp2", "w1"]).actions(), "init join join");
}

#[test]
fn first_kube_control_plane_chooses_the_founder() {
    let chosen = Run { variables: json!({"first_kube_control_plane": "cp2"}), ..blank() };
    assert_eq!(chosen.actions(), "join init join");
}

#[test]
fn a_host_that_may_know_of_a_cluster_prevents_an_init() {
    let saw_a_server = with(absent(), json!({"cluster_seen_at": "https://203.0.113.1:6443"}));
    for (name, info, own_action) in [
        ("cp2", UNREACHABLE, "!unreachable"),
        ("w1", UNREACHABLE, "!unreachable"),
        ("cp2", control_plane("member"), "keep"),
        ("cp2", control_plane("unknown"), "!unknown"),
        ("cp2", control_plane("partial"), "!partial"),
        ("w1", worker("member"), "keep"),
        ("w1", worker("unknown"), "!unknown"),
        ("w1", worker("orphaned"), "!orphaned"),
        ("w1", worker("foreign"), "!foreign"),
        ("w1", saw_a_server.clone(), "!no_leader"),
        ("cp2", saw_a_server, "!no_leader"),
    ] {
        let run = run([("cp1", absent()), (name, info)]);
        assert_eq!(run.actions(), format!("!no_leader {own_action}"), "{run:?}");
        let plan = run.plan();
        assert!(plan.leader.is_none() && plan.join_waves.is_empty() && plan.repair_waves.is_empty());
        assert!(plan.hosts["cp1"].note.msg.contains(name), "the obstacle is named: {plan:?}");
    }
}

#[test]
fn consent_to_reset_a_host_with_a_credential_is_no_consent_to_init() {
    let expired = with(worker("unknown"), json!({"credential_rejected": true}));
    for (name, info) in [("w1", worker("orphaned")), ("w1", expired), ("cp2", control_plane("partial"))] {
        assert_eq!(run([("cp1", absent()), (name, info)]).rejoin(&[name]).actions(), "!no_leader !no_leader");
    }
}

#[test]
fn a_limit_a_known_ca_or_a_run_that_only_adds_prevents_an_init() {
    assert_eq!(blank().limit(&["cp1", "w1"]).actions(), "!no_leader skip !no_leader");
    assert_eq!(blank().limit(&["cp1", "cp2"]).actions(), "!no_leader !no_leader skip");
    assert_eq!(Run { ca: Some(OURS), ..blank() }.actions(), "!no_leader !no_leader !no_leader");
    assert_eq!(Run { allow_init: false, ..blank() }.actions(), "!no_leader !no_leader !no_leader");
}

#[test]
fn two_cas_stop_everything_until_the_operator_names_one() {
    let split = run([("cp1", theirs(live("cp1"))), ("cp2", live("cp2")), ("w1", absent())]);
    assert_eq!(split.actions(), "!conflicting_cas !conflicting_cas !conflicting_cas");
    assert_eq!(split.plan().leader, None);
    let settled = Run { ca: Some(OURS), ..split };
    assert_eq!(settled.actions(), "!foreign keep join");
    assert_eq!(settled.plan().leader.unwrap(), "cp2");
}

#[test]
fn a_worker_with_another_ca_counts_while_a_control_plane_is_silent() {
    let run = run([("cp1", theirs(live("cp1"))), ("cp2", UNREACHABLE), ("w1", worker("unknown"))]);
    assert_eq!(run.actions(), "!conflicting_cas !unreachable !conflicting_cas");
}

#[test]
fn a_ca_in_rotation_is_one_cluster() {
    let both = with(live("cp2"), json!({"ca_cert_hash": [hash(THEIRS), hash(OURS)]}));
    assert_eq!(run([("cp1", live("cp1")), ("cp2", both), ("w1", absent())]).actions(), "keep keep join");
}

#[test]
fn an_interrupted_init_is_resumed_if_it_can_be_and_reset_only_with_consent() {
    let stopped = |state| run([("cp1", unfinished("init", control_plane(state))), ("w1", absent())]);
    assert_eq!(stopped("member").actions(), "resume_init join");
    assert_eq!(stopped("unknown").actions(), "resume_init join");
    assert_eq!(stopped("partial").actions(), "!partial !no_leader");
    assert!(stopped("partial").plan().hosts["cp1"].note.hint.contains("kubejoin_rejoin=cp1"));
    assert_eq!(stopped("partial").rejoin(&["cp1"]).actions(), "reinit join");
    assert_eq!(stopped("unknown").limit(&["w1"]).actions(), "skip !no_leader");
}

#[test]
fn an_interrupted_init_is_not_started_over_once_a_worker_has_joined() {
    let run = run([("cp1", unfinished("init", live("cp1"))), ("w1", worker("member"))]).rejoin(&["cp1"]);
    assert_eq!(run.actions(), "keep keep");
    assert!(run.plan().leaderless.unwrap().hint.contains("finished by hand"));
}

#[test]
fn an_interrupted_init_is_resumed_only_where_no_other_cluster_may_be() {
    let saw = |server: &str| with(absent(), json!({"cluster_seen_at": server}));
    let (down, up, vip) = (control_plane("unknown"), live("cp1"), "https://203.0.113.1:6443");
    for (founder, other, resumes) in [
        (&down, saw(&url("cp1")), true),
        (&up, saw(vip), true),
        (&down, saw(vip), false),
        (&up, saw(&url("cp2")), false),
        (&down, UNREACHABLE, false),
        (&up, worker("unknown"), false),
    ] {
        let hosts = run([("cp1", unfinished("init", founder.clone())), ("cp2", absent()), ("w1", other)]);
        let run = Run { variables: json!({"kube_apiserver_endpoint": vip}), ..hosts };
        assert_eq!(run.actions() == "resume_init join join", resumes, "{run:?}");
        assert_eq!(run.plan().leader.is_some(), resumes, "{run:?}");
        assert_eq!(Run { ca: Some(OURS), ..run }.plan().leader, None);
    }
}

#[test]
fn an_inventory_that_makes_no_sense_is_refused() {
    for run in [
        run([("w1", absent())]),
        run([("cp1", absent()), ("cp1", absent())]),
        blank().rejoin(&["cp9"]),
        Run { variables: json!({"first_kube_control_plane": "w1"}), ..blank() },
    ] {
        assert_eq!(reason(run.try_plan()), "invalid_argument", "{run:?}");
    }
}

#[test]
fn an_init_that_another_host_began_is_neither_overtaken_nor_wiped() {
    let begun = |state| unfinished("init", control_plane(state));
    let both =
        run([("cp1", begun("partial")), ("cp2", unfinished("init", live("cp2")))]).rejoin(&["cp1", "cp2"]);
    assert_eq!(both.actions(), "!no_leader keep");
    let second = run([("cp1", absent()), ("cp2", begun("partial"))]).rejoin(&["cp2"]);
    assert!(second.plan().hosts["cp2"].note.hint.contains("first_kube_control_plane to cp2"));
    assert_eq!(
        Run { variables: json!({"first_kube_control_plane": "cp2"}), ..second }.actions(),
        "join reinit"
    );
}

#[test]
fn leftover_consent_does_not_wipe_a_founder_that_works() {
    let run = run([("cp1", unfinished("init", live("cp1"))), ("w1", absent())]).rejoin(&["cp1"]);
    assert_eq!(run.actions(), "resume_init join");
}

#[test]
fn a_ca_that_the_operator_provided_is_used_and_never_overwritten() {
    let provided = |key: bool| json!({"state": "absent", "ca_cert_hash": [hash(OURS)], "has_ca_key": key});
    for (founder, second, actions) in [
        (provided(true), absent(), "init join"),
        (provided(true), provided(false), "init join"),
        (provided(true), theirs(provided(true)), "init !foreign"),
        (provided(false), absent(), "!no_leader !no_leader"),
        (absent(), provided(true), "!no_leader !no_leader"),
        (live("cp1"), provided(true), "keep join"),
        (live("cp1"), theirs(provided(true)), "keep !foreign"),
    ] {
        let run = run([("cp1", founder), ("cp2", second)]);
        assert_eq!(run.actions(), actions, "{run:?}");
    }
}
