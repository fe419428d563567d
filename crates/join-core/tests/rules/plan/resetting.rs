//! `kubeadm reset` must harm no etcd that is not kubeadm's.

use super::*;

#[test]
fn a_reset_touches_only_an_etcd_that_is_the_clusters_own_static_pod() {
    for (layout, on_host, expected) in [
        ("stacked", json!("static_pod"), json!([])),
        ("stacked", Value::Null, json!(["remove-etcd-member"])),
        ("stacked", json!("leftover"), json!([])),
        ("external", json!("leftover"), json!(["remove-etcd-member"])),
        ("external", Value::Null, json!(["remove-etcd-member"])),
        ("external", json!("service"), json!(["remove-etcd-member"])),
        ("external", json!("service_on_pki"), Value::Null),
        ("external", json!("static_pod"), Value::Null),
    ] {
        let leader = with(with_etcd("cp1", &[("cp1", "up")]), json!({"etcd": layout}));
        let run =
            run([("cp1", leader), ("cp2", with(control_plane("orphaned"), json!({"host_etcd": on_host})))]);
        let is_safe = !expected.is_null();
        assert_eq!(run.plan().hosts["cp2"].note.hint.contains("kubejoin_rejoin"), is_safe, "{run:?}");
        let run = run.rejoin(&["cp2"]);
        assert_eq!(run.actions(), if is_safe { "keep rejoin" } else { "keep !etcd_on_host" }, "{run:?}");
        assert_eq!(json!(run.plan().hosts["cp2"].reset_skips), expected, "{run:?}");
    }
}

#[test]
fn a_join_that_may_still_be_at_work_leaves_no_vote_behind() {
    let joining = unfinished("join", control_plane("partial"));
    let run = run([("cp1", with_etcd("cp1", &[("cp1", "up")])), ("cp2", joining)]).rejoin(&["cp2"]);
    assert!(run.steps("cp2").contains("await_turn remove_member@cp1 reset"));
    assert!(json!(run.plan().schedule).to_string().contains(r#""id":"cp2""#));
}
