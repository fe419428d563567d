//! remove.yml: what it refuses, and the order of what it does.

use join_core::kubeadm::record::fingerprint;
use join_core::plan::schedule::RunMode;

use super::*;

fn removing(names: &[&str], conditions: [&str; 3]) -> Run {
    running(conditions).mode(RunMode::Remove).set(json!({"kubejoin_remove": names}))
}

#[test]
fn a_worker_is_drained_and_reset_before_its_node_goes() {
    let run = removing(&["W1"], ["up"; 3]);
    assert_eq!(run.actions(), "keep keep keep remove keep");
    assert_eq!(run.steps("w1"), "drain@cp1 wipe delete_node@cp1");
    assert_eq!((run.steps("cp1").as_str(), run.steps("w2").as_str()), ("check_drain", ""));
}

#[test]
fn the_endpoint_moves_before_its_control_plane_goes() {
    let naming = json!({"named_servers": [{"path": "kubelet.conf", "server": url("cp1"), "local": false, "works": true}]});
    let run = removing(&["cp1"], ["up"; 3]).amend("w1", naming);
    assert_eq!(run.plan().endpoint.unwrap().to_string(), url("cp2"));
    assert_eq!(run.steps("w1"), "try_endpoint | repoint await_ready");
    assert_eq!(
        run.steps("cp1"),
        "drain@cp2 hand_over@cp2 stop_api_server remove_member@cp2 wipe delete_node@cp2"
    );
    assert_eq!(run.stages().last().unwrap(), "cp1 x0 [0, 1, 2, 3]");
    assert_eq!(run.clone().limit(&["cp1", "cp2"]).refusal(), "not_in_limit");
    assert_eq!(run.set(json!({"kube_apiserver_endpoint": url("cp1")})).refusal(), "invalid_argument");
}

#[test]
fn the_quorum_is_judged_for_the_whole_list_with_the_dead_first() {
    let third_dead = ["up", "up", "down"];
    assert_eq!(removing(&["cp2"], third_dead).refusal(), "etcd_quorum");
    assert_eq!(removing(&["w1", "cp1", "cp2"], third_dead).refusal(), "etcd_quorum");
    let both = removing(&["cp2", "cp3"], third_dead);
    assert_eq!(both.stages()[1..], ["cp3 x0 [0]", "cp2 x0 [0, 1]"]);
    assert_eq!(both.steps("cp3"), "drain@cp1 hand_over@cp1 remove_member@cp1 delete_node@cp1");
}

#[test]
fn the_last_control_plane_goes_only_with_consent_and_after_the_workers() {
    let all = removing(&["cp1", "cp2", "cp3", "w1"], ["up"; 3]);
    assert_eq!(all.refusal(), "last_control_plane");
    assert_eq!(all.set(json!({"kubejoin_destroy": true})).stages(), ["w1 x0 []", "cp1 cp2 cp3 x0 [0]"]);
}

#[test]
fn a_name_that_matches_nothing_is_a_mistake_unless_it_was_removed() {
    let run = removing(&["w9"], ["up"; 3]);
    assert!(run.plan().refusal.unwrap().msg.contains("none of cp1, cp2, cp3, w1, w2"));
    assert_eq!(run.amend("cp1", json!({"removed": [fingerprint("w9")]})).refusal(), "");
    assert_eq!(removing(&[], ["up"; 3]).refusal(), "invalid_argument");
}

#[test]
fn the_variable_removes_nothing_in_another_playbook() {
    assert!(removing(&["w1"], ["up"; 3]).mode(RunMode::Cluster).plan().stages.is_empty());
}

#[test]
fn no_host_of_another_cluster_and_no_etcd_service_is_reset() {
    assert_eq!(removing(&["w1"], ["up"; 3]).amend("w1", theirs(json!({}))).refusal(), "foreign");
    let on_pki = json!({"host_etcd": "service_on_pki"});
    assert_eq!(removing(&["w1"], ["up"; 3]).amend("w1", on_pki).refusal(), "etcd_on_host");
    let beside = removing(&["w1"], ["up"; 3]).amend("w1", json!({"host_etcd": "service"}));
    assert!(beside.warnings().contains("the etcd service on w1 is not touched"));
    assert!(json!(beside.plan().schedule).to_string().contains(r#""has_etcd":false"#));
}

#[test]
fn an_endpoint_whose_name_leads_only_to_the_removed_control_plane_moves() {
    const NAME: &str = "https://api.example.com:6443";
    let endpoint = |resolves_to: &[&str]| {
        let named = json!({"path": "kubelet.conf", "server": NAME, "local": false, "works": true, "resolves_to": resolves_to});
        let run =
            removing(&["cp1"], ["up"; 3]).amend("cp2", json!({"control_plane_endpoint": report(NAME, true)}));
        run.amend("w1", json!({"named_servers": [named]})).plan().endpoint.unwrap().to_string()
    };
    assert_eq!(endpoint(&["198.51.100.11"]), url("cp2"));
    assert_eq!(endpoint(&["198.51.100.11", "198.51.100.12"]), NAME);
}

#[test]
fn a_token_that_a_killed_run_has_left_is_revoked_with_its_node() {
    let tokens = json!({"join_tokens": {"aaaaaa": "w2", "bbbbbb": "another-runs"}});
    let mut run = removing(&["w2"], ["up"; 3]).amend("cp1", tokens);
    run.hosts.retain(|(name, _)| *name != "w2");
    assert!(run.steps("cp1").starts_with("check_drain | revoke_leftover | drain"), "{}", run.steps("cp1"));
}
