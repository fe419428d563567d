//! Certificates, and what else the doctor finds.

use join_core::plan::schedule::RunMode;

use super::*;

fn certificates(days: &[(&str, i64)]) -> Value {
    let one = |(name, days): &(&str, i64)| json!({"name": name, "expires": "2026-12-01", "days_left": days, "can_renew": !["ca", "kubelet"].contains(name)});
    json!({"certificates": days.iter().map(one).collect::<Value>(), "clock": NOW})
}

fn locked_out() -> Value {
    with(certificates(&[("kubelet", -1)]), json!({"state": "unknown", "credential_rejected": true}))
}

fn sound() -> Run {
    running(["up"; 3]).amend("cp1", certificates(&[("apiserver", 300), ("ca", 3000)]))
}

fn found(run: &Run) -> Vec<String> {
    run.plan()
        .findings
        .iter()
        .map(|entry| format!("{} {} {}", entry.severity, entry.note.reason, entry.hosts.join(" ")))
        .collect()
}

#[test]
fn an_expired_kubelet_is_renewed_and_not_reset() {
    let run = sound().amend("w1", locked_out()).rejoin(&["w1"]);
    assert_eq!(run.steps("w1"), "grant_renewal@cp1 renew_kubelet revoke@cp1!");
    assert_eq!(run.mode(RunMode::Scale).actions(), "keep keep keep !cert_expired keep");
}

#[test]
fn a_host_whose_node_was_deleted_gets_no_certificate() {
    let run = sound().amend("w1", with(locked_out(), json!({"node_name": "deleted"})));
    assert_eq!(run.actions(), "keep keep keep !orphaned keep");
    assert_eq!(run.rejoin(&["w1"]).actions(), "keep keep keep rejoin keep");
}

#[test]
fn a_wrong_clock_is_ruled_out_first() {
    let ahead = json!({"clock": NOW + 400 * 86_400});
    let run = sound().amend("w1", with(locked_out(), ahead.clone()));
    assert_eq!(run.actions(), "keep keep keep !clock_skew keep");
    assert_eq!(found(&run), ["error clock_skew w1"]);
    let rejected = json!({"state": "unknown", "credential_rejected": true});
    assert_eq!(
        sound().amend("cp2", ahead).amend("w1", rejected).rejoin(&["w1"]).actions(),
        "keep keep keep !clock_skew keep"
    );
}

#[test]
fn a_running_cluster_renews_one_control_plane_at_a_time_and_a_dead_one_all_at_once() {
    let soon = certificates(&[("apiserver", 9), ("etcd-peer", 12), ("admin.conf", 200)]);
    let run = sound().amend("cp2", soon.clone()).amend("cp3", soon);
    assert!(run.plan().stages.is_empty() && run.warnings().contains("kubejoin_renew_days=30"));
    let run = run.set(json!({"kubejoin_renew_days": 10}));
    assert_eq!(
        (run.stages(), run.steps("cp2")),
        (vec!["cp2 cp3 x1 [0]".into(), " x0 []".into()], "guard_etcd renew await_control_plane".into())
    );
    assert!(json!(run.plan().schedule).to_string().contains(r#"["apiserver","etcd-peer"]"#));
    let dead = with(control_plane("unknown"), certificates(&[("apiserver", -1)]));
    assert_eq!(
        super::run([("cp1", dead.clone()), ("cp2", dead)]).stages(),
        ["cp1 cp2 x0 []", "cp1 cp2 x0 [0]", " x0 []"]
    );
}

#[test]
fn an_external_ca_and_an_expired_one_are_explained() {
    let hint = |certificate: Value| {
        let run = run([("cp1", with(control_plane("unknown"), json!({"certificates": [certificate]})))]);
        assert_eq!(run.actions(), "!cert_expired");
        run.plan().hosts["cp1"].note.hint.clone()
    };
    assert!(hint(json!({"name": "apiserver", "expires": "", "days_left": -1})).contains("generate-csr"));
    assert!(hint(json!({"name": "ca", "expires": "", "days_left": -1})).contains("Rotation of CA"));
}

#[test]
fn the_doctor_finds_skew_alarms_a_full_etcd_and_the_end_of_life() {
    let etcd = |health| found(&sound().amend("cp1", json!({"etcd_health": health})));
    assert_eq!(etcd(json!({"alarms": ["NOSPACE"]})), ["error etcd_unhealthy "]);
    assert_eq!(etcd(json!({"size": 80, "quota": 100})), ["warning etcd_unhealthy "]);
    assert!(etcd(json!({"size": 79, "quota": 100})).is_empty());
    assert_eq!(
        found(&sound().amend("w2", json!({"kubelet_version": "v1.34.0"}))),
        ["warning version_skew w2"]
    );
    assert_eq!(
        found(&sound().amend("cp2", json!({"kubernetes_version": "v1.33.1"}))),
        ["warning version_skew "]
    );
    let old = json!({"kubernetes_version": "v1.31.4", "kubelet_version": "v1.31.4"});
    assert_eq!(found(&run([("cp1", with(live("cp1"), old))])), ["warning end_of_life "]);
}

#[test]
fn a_cluster_takes_as_many_failures_as_its_weakest_part() {
    let tolerated = |run: Run| run.plan().condition.unwrap().tolerated_failures;
    assert_eq!((tolerated(running(["up"; 3])), tolerated(running(["up", "up", "down"]))), (1, 0));
    assert_eq!(tolerated(running(["up"; 3]).amend("cp1", json!({"kube_proxy_server": url("cp1")}))), 0);
}

#[test]
fn a_control_plane_that_works_restarts_only_once_the_others_do() {
    let run = sound()
        .amend("cp1", certificates(&[("apiserver", 9)]))
        .amend("cp2", json!({"pending": {"renew": "etcd-peer"}}))
        .amend("cp3", certificates(&[("etcd-peer", -1)]))
        .set(json!({"kubejoin_renew_days": 10}));
    assert_eq!(run.stages(), ["cp3 x1 [0]", "cp1 cp2 x1 [0, 1]", " x0 []"]);
    assert_eq!(run.steps("cp3"), "renew await_control_plane");
    assert_eq!(["cp1", "cp2"].map(|host| run.steps(host)), ["guard_etcd renew await_control_plane"; 2]);
    let stopped = with(certificates(&[("apiserver", -1)]), json!({"api_server": report(&url("cp2"), false)}));
    assert_eq!(run.clone().amend("cp2", stopped).stages()[..2], ["cp2 x1 [0]", "cp3 x1 [0, 1]"]);
    let busy = json!({"api_server": {"url": url("cp2")}});
    assert_eq!(run.clone().amend("cp2", busy).steps("cp2"), "guard_etcd renew await_control_plane");
    let rebooted = run.amend("cp3", with(locked_out(), json!({"api_server": report(&url("cp3"), false)})));
    assert!(rebooted.steps("cp3").starts_with("renew await_control_plane | grant_renewal"));
}
