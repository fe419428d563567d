//! What differs for k0s, k3s and RKE2.

use super::*;

/// Their control planes know their own API server only on loopback.
fn embedded(info: Value) -> Value {
    with(info, json!({"api_server": report("https://localhost:6443", true)}))
}

#[test]
fn each_role_joins_a_live_control_plane_on_its_own_port() {
    for (distribution, worker, control_plane) in
        [(Distribution::K0s, 6443, 9443), (Distribution::K3s, 6443, 6443), (Distribution::Rke2, 9345, 9345)]
    {
        let hosts = run([("cp1", absent()), ("cp2", embedded(live("cp2")))]);
        let variables = json!({"kube_apiserver_endpoint": "lb.example.com"});
        let plan = Run { distribution, variables, ..hosts }.plan();
        assert_eq!(json!(plan.servers), json!([url("cp2"), url("cp1")]));
        for (role, port) in [("worker", worker), ("control_plane", control_plane)] {
            let expected =
                ["lb.example.com", &ip("cp2"), &ip("cp1")].map(|host| format!("https://{host}:{port}"));
            assert_eq!(json!(plan.joins[role].candidates), json!(expected));
        }
    }
}

#[test]
fn a_cluster_on_sqlite_takes_workers_only() {
    let leader = with(embedded(live("cp1")), json!({"etcd": "sqlite"}));
    assert_eq!(
        run([("cp1", leader), ("cp2", absent()), ("w1", absent())]).actions(),
        "keep !single_control_plane join"
    );
}

#[test]
fn a_stopped_controller_is_kept_unless_it_has_left_etcd() {
    let stopped = with(control_plane("member"), json!({"ready": false}));
    let with_members =
        |members| run([("cp1", embedded(with_etcd("cp1", members))), ("cp2", stopped.clone())]);
    assert_eq!(with_members(&[("cp1", "up"), ("cp2", "down")]).rejoin(&["cp2"]).actions(), "keep keep");
    assert_eq!(with_members(&[("cp1", "up")]).actions(), "keep !orphaned");
    assert_eq!(with_members(&[("cp1", "up")]).rejoin(&["cp2"]).actions(), "keep rejoin");
}

fn of(distribution: Distribution, leader: Value, others: &[(&'static str, Value)]) -> Run {
    let leader = with(embedded(with_etcd("cp1", &[("cp1", "up")])), leader);
    Run { distribution, version: None, ..run([&[("cp1", leader)], others].concat()) }
}

/// k0s: pkg/etcd/client.go adds a voter.
#[test]
fn a_new_control_planes_ports_are_tried_both_ways() {
    let run = of(Distribution::K0s, json!({}), &[("cp2", absent()), ("w1", absent())]);
    assert!(run.steps("cp2").starts_with("check check_ports@cp1 |"));
    assert!(run.steps("w1").starts_with("check |"));
    assert!(!run.plan().schedule.unwrap().cluster.has_other_store);
    assert!(run.amend("cp1", json!({"etcd": "external"})).plan().schedule.unwrap().cluster.has_other_store);
}

#[test]
fn a_cluster_with_a_ready_node_has_a_network_for_the_next() {
    for ready in [true, false] {
        let nodes = json!([{"name": "w2", "control_plane": false, "addresses": [], "ready": ready}]);
        let run = of(Distribution::K0s, json!({"ready": true, "nodes": nodes}), &[("w1", absent())]);
        let schedule = run.plan().schedule.unwrap();
        let last = &schedule.hosts["w1"].steps.values().last().unwrap()[0];
        assert_eq!(json!(last.op), json!({"name": "await_ready", "allow_missing_network": !ready}));
    }
}

/// k0s: cmd/controller/controller.go.
#[test]
fn what_still_uses_a_dead_external_address_is_named() {
    for usable in [true, false] {
        let view = json!({"control_plane_endpoint": report("https://198.51.100.100:6443", usable)});
        let warnings = of(Distribution::K0s, view, &[("w1", absent())]).warnings();
        assert_eq!(warnings.contains("kube-proxy, the `kubernetes` Service and konnectivity"), !usable);
    }
}

#[test]
fn kube_version_refuses_no_host_whose_program_is_yet_to_be_asked() {
    let run = of(Distribution::K3s, json!({"kubernetes_version": "v1.33.4+k3s1"}), &[("w1", absent())]);
    let run = Run { version: Some("1.34.3"), ..run };
    assert_eq!(run.actions(), "keep join");
    assert_eq!(run.plan().hosts["w1"].kubernetes_version.as_deref(), Some("1.33.4"));
}

#[test]
fn what_a_member_does_not_take_or_would_not_survive_is_said() {
    let flaw = json!({"reason": "setting_differs", "msg": "two units", "hint": ""});
    let leader = json!({"networks": {"dns_domain": "cluster.local"}, "service_flaws": [flaw]});
    let run = of(Distribution::K0s, leader, &[]).set(json!({"founding": {"dns_domain": "a.test"}}));
    let warnings = Run { own: json!({"cp1": {"labels": "a=b"}}), ..run }.warnings();
    for words in
        ["cp1: two units", "and the cluster has cluster.local", "cp1: node_labels and node_taints do not"]
    {
        assert!(warnings.contains(words), "{warnings}");
    }
}
