//! What differs from the inventory, and consent that has no effect, is named.

use super::*;

/// Each note's reason, followed by its hosts.
fn noted(run: &Run) -> Vec<String> {
    let words = |notice: &join_core::plan::Notice| {
        format!("{} {}", notice.note.reason, notice.hosts.join(" ")).trim().to_owned()
    };
    run.plan().notes.iter().map(words).collect()
}

fn member(facts: Value) -> Value {
    with(worker("member"), facts)
}

#[test]
fn members_that_are_not_ready_share_one_note_which_is_no_warning() {
    let down = |name| (name, member(json!({"ready": false, "node_name": name})));
    let run = run([("cp1", live("cp1")), down("w1"), down("w2")]);
    assert_eq!((noted(&run), run.warnings()), (vec!["node_not_ready w1 w2".to_owned()], String::new()));
}

#[test]
fn a_members_release_is_held_against_kube_version_if_that_is_set() {
    let run = run([("cp1", live("cp1")), ("w1", member(json!({"kubelet_version": "v1.34.1"})))]);
    for (version, differs) in
        [(None, false), (Some("v1.34.1"), false), (Some("1.34"), false), (Some("1.34.3"), true)]
    {
        let expected: &[&str] = if differs { &["version_skew w1"] } else { &[] };
        assert_eq!(noted(&Run { version, ..run.clone() }), expected, "{version:?}");
    }
}

#[test]
fn a_members_bind_address_is_held_against_the_inventorys() {
    for (wished, actual, differs) in [
        (None, "198.51.100.11", false),
        (Some("0.0.0.0"), "::", false),
        (Some("198.51.100.11"), "198.51.100.11", false),
        (Some("198.51.100.11"), "::", true),
        (Some("0.0.0.0"), "198.51.100.11", true),
    ] {
        let leader = with(live("cp1"), json!({"bind_addresses": {"kube_apiserver_bind_address": actual}}));
        let variables = json!({"control_planes": [{"name": "cp1", "kube_apiserver_bind_address": wished}]});
        let expected: &[&str] = if differs { &["setting_differs cp1"] } else { &[] };
        assert_eq!(noted(&Run { variables, ..run([("cp1", leader)]) }), expected, "{wished:?} {actual}");
    }
}

#[test]
fn a_node_is_called_missing_from_the_inventory_only_if_no_host_may_own_it() {
    let nodes = ["cp1", "renamed", "stray"]
        .map(|name| json!({"name": name, "control_plane": false, "addresses": []}));
    let leader = with(live("cp1"), json!({"nodes": nodes}));
    let mut run = run([("cp1", leader), ("w1", member(json!({"node_name": "renamed"}))), ("w2", absent())]);
    assert!(run.warnings().starts_with("the cluster has Nodes that the inventory lacks: stray."));
    run.hosts[1].1 = UNREACHABLE;
    assert_eq!(run.warnings(), "");
}

#[test]
fn consent_for_what_works_is_not_used_and_the_run_says_why() {
    let healthy = run([("cp1", with_etcd("cp1", &[("cp1", "up")])), ("w1", worker("member"))]);
    assert!(healthy.clone().remove(&["cp1"]).warnings().contains("stays because it is alive"));
    let consent = healthy.rejoin(&["w1"]);
    assert_eq!(noted(&consent), ["left_alone w1"]);
    assert!(consent.warnings().contains("because it is a complete member"));
}
