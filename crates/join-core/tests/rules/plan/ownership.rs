//! A member of etcd is stale only if its host is known to be blank, or every host is known to be another machine.

use super::*;

/// cp1 and cp2 work. A third member, at 198.51.100.19, does not answer and is named for removal.
fn beside_a_dead_member(member: &'static str, host: &'static str, info: Value) -> Run {
    let mut leader = with_etcd("cp1", &[("cp1", "up"), ("cp2", "up"), ("cp9", "down")]);
    leader["etcd_members"][2]["name"] = json!(member);
    let listed = json!([{"name": "cp1", "ip": ip("cp1")}, {"name": "cp2", "ip": ip("cp2")}, {"name": "cp3"}]);
    let hosts = run([("cp1", leader), ("cp2", live("cp2")), (host, info)]);
    Run { variables: json!({"control_planes": listed}), ..hosts }.remove(&[member])
}

fn is_offered_or_removed(run: &Run) -> bool {
    let offered = json!(run.clone().remove(&[]).plan().etcd_troubles)[0]["reason"] == "etcd_member_stale";
    assert_eq!(run.plan().etcd_removals == ["e9"], offered, "{run:?}");
    offered
}

#[test]
fn a_rebooting_host_keeps_its_member_whatever_that_is_called() {
    for member in ["cp3", "renamed", "cp3.example.com", "cp3-1a2b3c4d"] {
        for (host, info) in [
            ("cp3", UNREACHABLE),
            ("cp3", control_plane("unknown")),
            ("cp3", json!({"state": "unknown"})),
            ("w1", UNREACHABLE),
            ("w1", control_plane("member")),
        ] {
            for distribution in [Distribution::Kubeadm, Distribution::K3s] {
                let run = Run { distribution, ..beside_a_dead_member(member, host, info.clone()) };
                assert!(!is_offered_or_removed(&run), "{run:?}");
                assert!(
                    run.warnings().contains(&format!("stays because {host} may bring it back")),
                    "{run:?}"
                );
            }
        }
    }
}

#[test]
fn a_host_that_has_shown_to_be_another_machine_holds_no_removal_up() {
    for (host, info) in
        [("cp3", absent()), ("cp3", worker("member")), ("w1", absent()), ("w1", worker("unknown"))]
    {
        assert!(is_offered_or_removed(&beside_a_dead_member("gone", host, info)));
    }
    let silent_worker = || beside_a_dead_member("gone", "w1", UNREACHABLE);
    let at = |ip: &str| Run { own: json!({"w1": {"addresses": {"ip": ip}}}), ..silent_worker() };
    assert!(is_offered_or_removed(&at("198.51.100.21")));
    assert!(!is_offered_or_removed(&at(&ip("cp9"))));
    for control_plane in [true, false] {
        let mut run = silent_worker();
        run.hosts[0].1["nodes"] = json!([{"name": "w1", "control_plane": control_plane, "addresses": []}]);
        assert_eq!(is_offered_or_removed(&run), !control_plane);
    }
}

#[test]
fn a_blank_host_is_known_by_the_name_that_its_node_gets() {
    let renamed = json!({"cp3": {"node_name": "Renamed"}});
    for (distribution, member) in
        [(Distribution::Kubeadm, "renamed"), (Distribution::K3s, "renamed-1a2b3c4d")]
    {
        let run = Run { distribution, own: renamed.clone(), ..beside_a_dead_member(member, "cp3", absent()) };
        assert_eq!(run.remove(&[]).rejoin(&["cp3"]).plan().etcd_removals, ["e9"]);
    }
}

#[test]
fn of_two_hosts_that_fit_a_member_the_one_that_may_work_counts() {
    let mut run = beside_a_dead_member("cp3", "cp3", absent()).rejoin(&["cp3"]);
    run.hosts.push(("w1", UNREACHABLE));
    run.own = json!({"w1": {"addresses": {"ip": ip("cp9")}}});
    assert!(run.plan().etcd_removals.is_empty());
}

#[test]
fn a_host_is_linked_to_its_member_through_its_node() {
    let mut run = beside_a_dead_member("node.example.com", "w1", UNREACHABLE);
    run.own = json!({"w1": {"addresses": {"ip": "203.0.113.21"}}});
    run.hosts[0].1["nodes"] =
        json!([{"name": "node.example.com", "control_plane": true, "addresses": ["203.0.113.21"]}]);
    assert!(!is_offered_or_removed(&run));
}

#[test]
fn a_host_leaves_etcd_before_its_reset_under_the_name_in_its_manifest() {
    let partial = with(control_plane("partial"), json!({"host_etcd": "static_pod", "etcd_name": "renamed"}));
    let run = beside_a_dead_member("renamed", "cp3", partial).remove(&[]).rejoin(&["cp3"]);
    assert_eq!(run.plan().hosts["cp3"].etcd_member.as_deref(), Some("e9"));
}
