//! The other jobs on k0s, k3s and RKE2, where one service runs all of a node.

use join_core::plan::schedule::RunMode;

use super::*;

const ALL: [Distribution; 3] = [Distribution::K0s, Distribution::K3s, Distribution::Rke2];

/// The same hosts, with no manifests.
fn of(distribution: Distribution, mut run: Run) -> Run {
    for (_, info) in run.hosts.iter_mut().filter(|(_, info)| !info.is_null()) {
        let own = json!({"distribution": distribution, "service": "k3s", "admin_kubeconfig": "admin"});
        *info = with(info.take(), own);
        for key in ["host_etcd", "component_versions", "agreed_endpoint", "control_plane_endpoint"] {
            info.as_object_mut().unwrap().shift_remove(key);
        }
    }
    Run { distribution, ..run }
}

fn data(revision: u64, members: &[&str]) -> Value {
    let members: Vec<_> = members.iter().map(|name| (*name, "down")).collect();
    json!({"etcd_database": {"revision": revision, "members": with_etcd("cp1", &members)["etcd_members"]}})
}

fn expired(names: &[&str]) -> Value {
    let one =
        |name: &&str| json!({"name": name, "expires": "", "days_left": -1, "can_renew": *name != "kubelet"});
    json!({"certificates": names.iter().map(one).collect::<Value>()})
}

#[test]
fn a_control_plane_is_upgraded_by_one_restart_and_only_workers_are_drained() {
    for distribution in ALL {
        let run = of(distribution, running(["up"; 3])).mode(RunMode::Upgrade);
        let to = |version| Run { version: Some(version), ..run.clone() };
        assert_eq!(to("1.34.3").steps("cp2"), "fetch | guard_etcd upgrade_control_plane await_control_plane");
        assert_eq!(
            to("1.34.3").steps("w1"),
            "check_drain@cp1 | fetch | drain@cp1 upgrade_kubelet await_upgraded uncordon@cp1"
        );
        assert!(to("1.33.4").plan().stages.is_empty());
        assert_eq!(["1.32.9", "1.35.0"].map(|version| to(version).refusal()), ["version_skew"; 2]);
    }
}

#[test]
fn data_that_is_not_in_their_own_etcd_is_upgraded_with_a_warning_and_never_restored() {
    for layout in ["sqlite", "external"] {
        let run = of(Distribution::K3s, running(["up"; 3])).amend("cp1", json!({"etcd": layout}));
        assert_eq!(run.clone().mode(RunMode::Backup).refusal(), "managed_elsewhere");
        assert_eq!(run.clone().mode(RunMode::Recover).refusal(), "managed_elsewhere");
        let upgrade = Run { version: Some("1.34.3"), ..run.mode(RunMode::Upgrade) };
        assert!(
            upgrade.warnings().contains("no backup is taken") && !upgrade.steps("cp1").contains("backup")
        );
    }
}

#[test]
fn a_server_stops_before_its_member_is_removed() {
    for distribution in ALL {
        let run = of(distribution, running(["up"; 3]));
        let removal = run.clone().mode(RunMode::Remove).set(json!({"kubejoin_remove": ["cp3"]}));
        assert_eq!(
            removal.steps("cp3"),
            "drain@cp1 hand_over@cp1 stop_api_server remove_member@cp1 wipe delete_node@cp1"
        );
        let rejoin = Run { version: None, ..run.amend("cp3", json!({"state": "orphaned"})).rejoin(&["cp3"]) };
        assert!(rejoin.steps("cp3").contains("retire remove_member@cp1 reset"), "{}", rejoin.steps("cp3"));
    }
}

#[test]
fn the_controller_that_is_the_external_address_is_not_removed() {
    let run = of(Distribution::K0s, running(["up"; 3]))
        .amend("cp1", json!({"control_plane_endpoint": report(&url("cp3"), true)}))
        .mode(RunMode::Remove);
    let refusal = |name| run.clone().set(json!({"kubejoin_remove": [name]})).refusal();
    assert_eq!(["cp3", "cp2"].map(refusal), ["invalid_argument", ""]);
}

#[test]
fn only_a_worker_of_k0s_needs_a_token_for_its_certificate() {
    for (distribution, worker) in
        [(Distribution::K0s, "grant_renewal@cp1 renew_kubelet revoke@cp1!"), (Distribution::K3s, "renew")]
    {
        let run = of(distribution, running(["up"; 3]))
            .amend("cp2", expired(&["apiserver", "kubelet"]))
            .amend("w1", with(expired(&["kubelet"]), json!({"state": "unknown"})))
            .mode(RunMode::Repair);
        assert_eq!([run.steps("cp2"), run.steps("w1")], ["renew await_control_plane", worker]);
    }
}

#[test]
fn a_renewal_that_was_killed_with_the_certificates_moved_away_is_finished() {
    let run = of(Distribution::K3s, running(["up"; 3])).amend(
        "cp2",
        json!({"state": "partial", "node_name": null, "api_server": null, "pending": {"renew": "apiserver"}}),
    );
    assert_eq!(run.mode(RunMode::Repair).steps("cp2"), "renew await_control_plane");
}

#[test]
fn a_lost_quorum_is_named_and_a_controller_with_no_node_can_be_recovered_from() {
    for distribution in ALL {
        let stale = json!({"api_server": report(&url("cp2"), true), "etcd_health": {"voters": 3, "unhealthy": ["a", "b", "c"]}});
        let survivor = with(with(control_plane("unknown"), stale), data(7, &["cp1", "cp2", "cp3"]));
        let lost = of(distribution, run([("cp1", absent()), ("cp2", survivor), ("cp3", absent())]));
        assert!(lost.plan().hosts["cp1"].note.hint.ends_with("kubejoin_recover_from=cp2"));
        let recovery = lost.mode(RunMode::Recover).set(json!({"kubejoin_recover_from": "cp2"}));
        assert_eq!(
            recovery.steps("cp2"),
            "check_restore | restore await_control_plane forget_control_planes"
        );
    }
}

#[test]
fn a_server_that_returns_with_a_higher_revision_is_still_the_old_one() {
    let health = json!({"etcd_health": {"member": "e2", "voters": 1}, "nodes": []});
    let recovered = with(with(with_etcd("cp2", &[("cp2", "up")]), data(5, &["cp2"])), health);
    let returned = with(control_plane("unknown"), data(99, &["cp1", "cp3"]));
    let run = of(Distribution::K0s, run([("cp1", returned), ("cp2", recovered)]));
    assert_eq!(run.actions(), "!split_cluster keep");
    assert!(run.plan().hosts["cp1"].note.hint.ends_with("kubejoin_remove=cp1"));
}

#[test]
fn rke2_alone_cannot_go_from_two_servers_to_one() {
    let refusal = |distribution| {
        let run = of(distribution, running(["up"; 3])).mode(RunMode::Remove);
        run.set(json!({"kubejoin_remove": ["cp2", "cp3"]})).refusal()
    };
    assert_eq!(ALL.map(refusal), ["", "", "etcd_quorum"]);
}

#[test]
fn what_cannot_be_stopped_or_taken_out_of_etcd_is_refused_before_any_change() {
    let healthy = of(Distribution::K3s, running(["up"; 3]));
    let removal = healthy.clone().mode(RunMode::Remove).set(json!({"kubejoin_remove": ["cp3"]}));
    assert_eq!(removal.clone().amend("cp3", json!({"service": null})).refusal(), "unsupported_host");
    assert_eq!(removal.amend("cp1", json!({"nodes": []})).refusal(), "managed_elsewhere");
    let roll_back = healthy.mode(RunMode::Recover).set(
        json!({"kubejoin_recover_from": "cp1", "kubejoin_snapshot": "a.db", "kubejoin_roll_back": true}),
    );
    assert_eq!(roll_back.refusal(), "");
    assert_eq!(roll_back.amend("cp3", json!({"service": null})).refusal(), "unsupported_host");
}

#[test]
fn a_token_that_a_killed_run_has_left_stays_until_the_joins_are_over() {
    let mut run =
        of(Distribution::K0s, running(["up"; 3])).amend("cp1", json!({"join_tokens": {"aaaaaa": "w3"}}));
    run.hosts.push(("w3", absent()));
    assert_eq!(run.plan().stages.last().unwrap().title, "Revoke what an interrupted run has left");
    assert_eq!(run.steps("cp1"), "revoke_leftover");
}
