//! A lost quorum, recover.yml, and control planes that return.

use join_core::plan::schedule::RunMode;

use super::*;

fn database(revision: u64, members: &[&str]) -> Value {
    let members: Vec<_> = members.iter().map(|name| (*name, "down")).collect();
    json!({"etcd_database": {"revision": revision, "members": with_etcd("cp1", &members)["etcd_members"]}})
}

fn survivor(name: &str, revision: u64) -> Value {
    let files = json!({"host_etcd": "static_pod", "node_name": name});
    with(with(control_plane("unknown"), files), database(revision, &["cp1", "cp2", "cp3"]))
}

fn lost(cp1: Value, cp2: Value, cp3: Value) -> Run {
    run([
        ("cp1", cp1),
        ("cp2", cp2),
        ("cp3", cp3),
        ("w1", with(worker("unknown"), json!({"node_name": "w1"}))),
    ])
}

fn recovering(run: Run, variables: Value) -> Run {
    run.mode(RunMode::Recover).set(variables)
}

#[test]
fn every_refusal_names_the_lost_quorum_and_the_command() {
    let run =
        lost(UNREACHABLE, survivor("cp2", 7), absent()).set(json!({"inventory_sources": ["/my hosts"]}));
    let command = "ansible-playbook -i '/my hosts' kubejoin.cluster.recover -e kubejoin_recover_from=cp2 -e kubejoin_remove=cp1";
    assert_eq!(run.actions(), "!unreachable !unknown !no_leader !unknown");
    let others =
        [RunMode::Backup, RunMode::Upgrade].map(|mode| run.clone().mode(mode).plan().refusal.unwrap());
    for note in run.plan().hosts.into_values().map(|verdict| verdict.note).chain(others) {
        assert!(note.msg.contains("lost its quorum") && note.hint.ends_with(command), "{note}");
    }
}

#[test]
fn whatever_could_return_must_be_named() {
    let from = json!({"kubejoin_recover_from": "cp2"});
    let silent = recovering(lost(UNREACHABLE, survivor("cp2", 7), absent()), from.clone());
    assert_eq!(silent.refusal(), "unfenced");
    assert_eq!(silent.set(json!({"kubejoin_remove": ["cp1"]})).actions(), "remove restore skip skip");
    let unlisted = recovering(run([("cp2", survivor("cp2", 7))]), from);
    assert!(unlisted.plan().refusal.unwrap().hint.ends_with("kubejoin_remove=cp1,cp3"));
}

#[test]
fn all_stop_before_the_restore_and_none_is_reset_before_it_has_worked() {
    let run = recovering(
        lost(survivor("cp1", 7), survivor("cp2", 9), absent()),
        json!({"kubejoin_recover_from": "cp1"}),
    );
    assert_eq!(
        run.stages(),
        [
            "cp1 x0 []",
            "w1 x0 [0]",
            "cp2 x0 [0, 1]",
            "cp1 x0 [0, 1, 2]",
            "cp2 x0 [0, 1, 2, 3]",
            "w1 x2 [0, 1, 2, 3, 4]",
            " x0 []"
        ]
    );
    assert_eq!(run.steps("cp1"), "prepare_restore | restore await_control_plane forget_control_planes");
    assert_eq!(run.steps("cp2"), "stop | wipe");
    assert!(run.warnings().contains("cp2 has newer data than cp1"));
}

#[test]
fn nothing_is_restored_on_a_guess() {
    let hosts = || lost(survivor("cp1", 7), survivor("cp2", 9), absent());
    assert!(
        recovering(hosts(), json!({})).plan().refusal.unwrap().hint.contains("kubejoin_recover_from=cp2")
    );
    assert_eq!(recovering(hosts(), json!({"kubejoin_recover_from": "cp3"})).refusal(), "invalid_snapshot");
    assert_eq!(recovering(hosts(), json!({"kubejoin_recover_from": "w1"})).refusal(), "invalid_argument");
    let on_host = hosts().amend("cp2", json!({"host_etcd": "service"}));
    assert_eq!(recovering(on_host, json!({"kubejoin_recover_from": "cp1"})).refusal(), "managed_elsewhere");
    for variables in [
        json!({"kubejoin_recover_from": "cp1", "kubejoin_roll_back": true}),
        json!({"kubejoin_snapshot": "a.db"}),
    ] {
        assert_eq!(recovering(running(["up"; 3]), variables).refusal(), "has_quorum");
    }
}

#[test]
fn a_second_run_does_not_restore_the_same_data_again() {
    let recovered = with(
        with(with_etcd("cp1", &[("cp1", "up")]), database(99, &["cp1"])),
        json!({"pending": {"recovered": "a.db"}}),
    );
    let stopped = with(control_plane("unknown"), json!({"pending": {"stopped": ""}}));
    let hosts = lost(recovered, stopped, absent());
    assert!(hosts.plan().hosts["cp2"].note.hint.ends_with("-e kubejoin_snapshot=a.db"));
    let again = recovering(hosts, json!({"kubejoin_snapshot": "a.db"}));
    assert_eq!(again.steps("cp1"), "restore await_control_plane forget_control_planes");
    assert!(json!(again.plan().schedule).to_string().contains(r#""is_anew":false"#));
    assert_eq!(again.set(json!({"kubejoin_snapshot": "b.db"})).refusal(), "has_quorum");
}

#[test]
fn a_second_cluster_stops_every_run_but_its_removal() {
    let member = |name, revision, members: &[&str]| {
        let health =
            json!({"host_etcd": "static_pod", "etcd_health": {"member": "x", "voters": 1}, "nodes": []});
        with(with(with_etcd(name, &[(name, "up")]), database(revision, members)), health)
    };
    let split = run([("cp1", member("cp1", 5, &["cp1", "cp3"])), ("cp2", member("cp2", 99, &["cp2"]))]);
    assert_eq!(split.actions(), "!split_cluster !split_cluster");
    assert_eq!(split.clone().mode(RunMode::Backup).refusal(), "split_cluster");
    let removal = split.mode(RunMode::Remove).set(json!({"kubejoin_remove": ["cp1"]}));
    assert!(json!(removal.plan().schedule).to_string().contains(r#""keeps_data":true"#));
    for (first, third) in [(5, 6), (6, 5)] {
        let old = |name, revision| (name, member(name, revision, &["cp1", "cp3"]));
        let split = run([old("cp1", first), ("cp2", member("cp2", 99, &["cp2"])), old("cp3", third)]);
        assert!(split.plan().hosts["cp2"].note.hint.ends_with("kubejoin_remove=cp1,cp3"));
    }
}

#[test]
fn a_recovery_takes_out_no_worker_and_stops_no_quorum_that_has_come_back() {
    let naming = |names: &[&str]| json!({"kubejoin_recover_from": "cp1", "kubejoin_remove": names});
    for name in ["w1", "cp9"] {
        assert_eq!(
            recovering(lost(survivor("cp1", 7), absent(), absent()), naming(&[name])).refusal(),
            "invalid_argument"
        );
    }
    let back = |name| with(survivor(name, 9), json!({"etcd_health": {"voters": 3, "unhealthy": ["cp1"]}}));
    assert_eq!(
        recovering(lost(survivor("cp1", 7), back("cp2"), back("cp3")), naming(&["cp2", "cp3"])).refusal(),
        "has_quorum"
    );
}

#[test]
fn a_survivor_whose_certificates_have_expired_is_recovered_and_renewed() {
    let expired =
        |name| json!({"name": name, "expires": "", "days_left": -1, "can_renew": name != "kubelet"});
    let hosts = lost(
        with(survivor("cp1", 7), json!({"certificates": [expired("apiserver"), expired("kubelet")]})),
        absent(),
        absent(),
    );
    assert!(hosts.plan().hosts["cp1"].note.hint.ends_with("kubejoin_recover_from=cp1"));
    let steps = recovering(hosts, json!({"kubejoin_recover_from": "cp1"})).steps("cp1");
    assert_eq!(
        steps,
        "prepare_restore | renew restore await_control_plane grant_renewal renew_kubelet revoke! forget_control_planes"
    );
}

#[test]
fn a_kill_between_setting_the_data_aside_and_activating_the_new_is_finished() {
    let between = with(control_plane("unknown"), json!({"pending": {"restore": "", "recovered": ""}}));
    let run = recovering(lost(between, absent(), absent()), json!({"kubejoin_recover_from": "cp1"}));
    assert_eq!(run.steps("cp1"), "restore await_control_plane forget_control_planes");
}

#[test]
fn a_join_whose_cluster_is_lost_is_given_up_only_on_request() {
    let joining = unfinished("join", control_plane("partial"));
    let hosts = run([("cp1", absent()), ("cp2", joining), ("w1", absent())]);
    for verdict in hosts.plan().hosts.values() {
        assert!(
            verdict.note.hint.contains("remove -e kubejoin_remove=cp2 -e kubejoin_destroy=true"),
            "{}",
            verdict.note
        );
    }
    let removal = hosts.clone().mode(RunMode::Remove).set(json!({"kubejoin_remove": ["cp2"]}));
    assert_eq!(removal.refusal(), "last_control_plane");
    assert_eq!(removal.set(json!({"kubejoin_destroy": true})).steps("cp2"), "wipe");
    let elsewhere = hosts.amend("cp1", json!({"cluster_seen_at": url("cp9")}));
    assert!(!elsewhere.plan().hosts["cp1"].note.hint.contains("kubejoin_destroy"));
}

#[test]
fn a_quorum_that_is_lost_while_the_others_join_does_not_bring_the_snapshot_back() {
    let recovered = with(survivor("cp1", 99), json!({"pending": {"recovered": "a.db"}}));
    let run =
        recovering(lost(recovered, survivor("cp2", 99), absent()), json!({"kubejoin_snapshot": "a.db"}));
    assert_eq!(run.refusal(), "etcd_quorum");
    assert!(run.plan().refusal.unwrap().hint.ends_with("recover -e kubejoin_recover_from=cp1"));
    assert_eq!(run.set(json!({"kubejoin_snapshot": "b.db"})).refusal(), "");
}

#[test]
fn a_survivor_that_was_still_joining_becomes_a_complete_member() {
    let hosts = lost(absent(), unfinished("join", survivor("cp2", 7)), absent());
    let run = recovering(hosts, json!({"kubejoin_recover_from": "cp2"}));
    assert!(run.steps("cp2").ends_with("forget_control_planes confirm"));
    assert!(run.warnings().contains("mark-control-plane --node-name cp2"));
}

#[test]
fn a_joiner_with_no_data_does_not_hide_that_a_backup_is_needed() {
    let joining = unfinished("join", with(control_plane("unknown"), json!({"node_name": "cp2"})));
    let hint = lost(absent(), joining, absent()).plan().leaderless.unwrap().hint;
    assert!(hint.ends_with("recover -e kubejoin_recover_from=cp1 -e kubejoin_snapshot=FILE"), "{hint}");
}
