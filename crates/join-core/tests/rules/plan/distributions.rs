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
