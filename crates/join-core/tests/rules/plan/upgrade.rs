//! upgrade.yml, and labels.

use join_core::plan::schedule::RunMode;

use super::*;

fn upgrading(version: &'static str) -> Run {
    Run { version: Some(version), ..running(["up"; 3]).mode(RunMode::Upgrade) }
}

#[test]
fn all_api_servers_are_upgraded_before_any_kubelet() {
    let run = upgrading("1.34.3");
    assert_eq!(
        run.steps("cp2"),
        "check_manifests check_drain@cp1 | fetch pull_images@cp1 | guard_etcd upgrade_control_plane await_control_plane \
         | guard_etcd drain@cp1 upgrade_kubelet await_upgraded await_control_plane uncordon@cp1"
    );
    assert_eq!(
        run.stages()[2..],
        [
            "cp1 x0 [0, 1]",
            "cp1 cp2 cp3 x1 [0, 1, 2, 3]",
            "cp1 cp2 cp3 x1 [0, 1, 2, 3, 4]",
            "w1 w2 x1 [0, 1, 2, 3, 4, 5]"
        ]
    );
    assert!(upgrading("1.33.4").plan().stages.is_empty());
}

#[test]
fn a_share_of_the_workers_is_rounded_down_but_never_to_none() {
    let at_once = |given: &str| {
        upgrading("1.34.3")
            .set(json!({"kubejoin_max_unavailable": given}))
            .plan()
            .stages
            .last()
            .map(|stage| stage.at_once)
    };
    assert_eq!(
        ["2", "100%", "99 %", "1%", "0", "0%", "many"].map(at_once),
        [Some(2), Some(2), Some(1), Some(1), None, None, None]
    );
}

#[test]
fn each_obstacle_has_its_reason() {
    assert_eq!(
        ["1.33.3", "1.32.9", "1.35.0", "1.34"].map(|version| upgrading(version).refusal()),
        ["version_skew", "version_skew", "version_skew", "invalid_argument"]
    );
    assert!(upgrading("1.36.2").plan().refusal.unwrap().hint.ends_with("1.34, 1.35, 1.36.2."));
    let run = || upgrading("1.34.3");
    assert_eq!(run().limit(&["w1"]).refusal(), "version_skew");
    assert_eq!(run().amend("w1", json!({"state": "unknown"})).refusal(), "node_not_ready");
    assert_eq!(
        run()
            .amend("cp1", json!({"nodes": [{"name": "w9", "control_plane": false, "addresses": []}]}))
            .refusal(),
        "node_not_ready"
    );
    assert_eq!(running(["up", "up", "down"]).mode(RunMode::Upgrade).refusal(), "etcd_unhealthy");
    let kubesprays = run().amend("cp1", json!({"inheritance": {"certificates_dir": "/etc/kubernetes/ssl"}}));
    assert_eq!(kubesprays.refusal(), "managed_elsewhere");
    assert!(kubesprays.plan().refusal.unwrap().hint.ends_with("upgrade-cluster.yml -e kube_version=1.34.3"));
}

#[test]
fn a_second_run_uncordons_what_the_first_has_left_cordoned() {
    let node = |annotations| json!({"node": {"metadata": {"annotations": annotations}, "spec": {"unschedulable": true}}});
    assert!(
        upgrading("1.33.4")
            .amend("w1", node(json!({"kubejoin.cluster/cordoned": "upgrade"})))
            .steps("w1")
            .ends_with("uncordon@cp1")
    );
    assert_eq!(
        upgrading("1.33.4").amend("w1", node(json!({"kubejoin.cluster/cordoned": "kube_drain"}))).steps("w1"),
        ""
    );
}

#[test]
fn overrides_are_recorded_only_after_every_control_plane_runs_with_them() {
    let drift = |more| json!({"drift": with(json!({"kinds": ["ClusterConfiguration"], "is_unrecorded": true}), more)});
    let run = upgrading("1.33.4").amend("cp1", drift(json!({})));
    assert_eq!(
        run.steps("cp1"),
        "check_manifests | backup discard_backup! | guard_etcd configure | record_overrides | unmark"
    );
    assert_eq!(run.steps("w1"), "");
    assert_eq!(
        run.clone().amend("cp1", drift(json!({"fixed": ["networking"]}))).refusal(),
        "setting_differs"
    );
    assert!(
        run.amend("cp2", drift(json!({"digest": "other"})))
            .warnings()
            .contains("the control planes have different ones")
    );
}

#[test]
fn labels_are_set_before_a_join_is_complete_and_a_bad_one_refuses_its_host_alone() {
    let wishing = |labels| Run {
        own: json!({"w1": {"labels": labels}}),
        ..run([("cp1", live("cp1")), ("w1", absent()), ("w2", absent())])
    };
    let run = Run { version: None, ..wishing(json!({"rack": 7})) };
    assert!(run.steps("w1").contains("start label@cp1 confirm") && !run.steps("w2").contains("label"));
    assert_eq!(wishing(json!({"no key": 7})).actions(), "keep !invalid_argument join");
}

#[test]
fn a_single_control_plane_that_a_run_has_left_down_is_started_first() {
    let down = with(control_plane("unknown"), json!({"pending": {"configure": ""}}));
    assert_eq!(run([("cp1", down)]).mode(RunMode::Upgrade).steps("cp1"), "revive");
}

#[test]
fn kube_proxy_gets_its_local_proxy_back_only_if_it_had_it() {
    let proxy = "https://127.0.0.1:6443";
    let steps = |version, view| {
        upgrading(version)
            .amend("cp1", with(json!({"local_proxy_pod": {"kind": "haproxy", "port": 6443}}), view))
            .steps("cp1")
    };
    assert!(steps("1.34.3", json!({"kube_proxy_server": proxy})).contains(
        "| note_kube_proxy | guard_etcd upgrade_control_plane await_control_plane | update_kube_proxy |"
    ));
    assert_eq!(
        steps("1.33.4", json!({"kube_proxy_server": url("cp1"), "kube_proxy_server_before": proxy})),
        "update_kube_proxy"
    );
    assert!(!steps("1.34.3", json!({"kube_proxy_server": url("cp1")})).contains("kube_proxy"));
}

#[test]
fn no_step_begins_while_that_of_a_killed_run_is_at_work() {
    let run = upgrading("1.34.3").amend("cp2", json!({"pending": {"upgrade": ""}, "is_busy": true}));
    assert!(run.steps("cp2").starts_with("await_turn | "));
    assert_eq!(run.stages()[..2], ["cp2 x0 []", "cp1 cp2 cp3 w1 w2 x0 [0]"]);
}

#[test]
fn a_control_plane_that_was_left_down_is_started_for_the_nodes_that_name_it() {
    let nodes = json!({"nodes": [{"name": "w1", "control_plane": false, "addresses": [], "ready": false}]});
    let run = upgrading("1.34.3").amend("cp2", nodes);
    let down = run.amend("cp1", json!({"api_server": null}));
    assert_eq!(down.refusal(), "node_not_ready");
    let interrupted = down.amend("cp1", json!({"pending": {"upgrade": ""}}));
    assert_eq!((interrupted.steps("cp1"), interrupted.stages().len()), ("revive".into(), 2));
    let busy = interrupted.amend("cp1", json!({"api_server": {"url": url("cp1")}}));
    assert_eq!(busy.refusal(), "node_not_ready");
}

#[test]
fn kube_proxy_returns_to_loopback_also_where_no_node_needs_a_proxy() {
    let view = json!({"kube_proxy_server": url("cp1"), "kube_proxy_server_before": "https://127.0.0.1:6443"});
    let run = upgrading("1.33.4").amend("cp1", view).set(json!({"loadbalancer_apiserver_localhost": true}));
    assert!(json!(run.plan().schedule).to_string().contains(r#""server":"https://127.0.0.1:6443""#));
}
