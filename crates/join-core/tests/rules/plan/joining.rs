//! What happens beside a running cluster: the leader, each host's action, the waves and the endpoint.

use super::*;

const VIP: &str = "https://203.0.113.1:6443";

#[test]
fn the_leader_is_a_live_member_whatever_the_order() {
    let mut hosts = [
        ("cp1", absent()),
        ("cp2", control_plane("member")),
        ("cp3", live("cp3")),
        ("cp4", UNREACHABLE),
        ("cp5", unfinished("join", live("cp5"))),
    ];
    for _ in 0..hosts.len() {
        hosts.rotate_left(1);
        let plan = run(hosts.clone()).plan();
        assert_eq!(plan.leader.unwrap(), "cp3");
        assert_eq!(plan.servers[0].to_string(), url("cp3"));
        assert_eq!(json!(plan.hosts["cp1"].action), "join");
    }
}

#[test]
fn a_leader_outside_the_limit_still_serves_joins() {
    let run = run([("cp1", live("cp1")), ("w1", absent()), ("w2", absent())]).limit(&["w2"]);
    assert_eq!(run.actions(), "skip skip join");
    assert_eq!(run.plan().leader.unwrap(), "cp1");
}

#[test]
fn consent_resets_a_broken_worker_but_never_one_that_may_work() {
    for (info, without_consent, with_consent) in [
        (absent(), "join", "join"),
        (worker("member"), "keep", "keep"),
        (with(worker("member"), json!({"ready": false})), "keep", "keep"),
        (unfinished("join", worker("member")), "resume_join", "resume_join"),
        (worker("partial"), "!partial", "rejoin"),
        (worker("orphaned"), "!orphaned", "rejoin"),
        (with(worker("unknown"), json!({"credential_rejected": true})), "!unknown", "rejoin"),
        (unfinished("join", worker("unknown")), "!unknown", "rejoin"),
        (worker("unknown"), "!unknown", "!unknown"),
        (worker("foreign"), "!foreign", "!foreign"),
        (theirs(worker("member")), "!foreign", "!foreign"),
        (theirs(worker("partial")), "!foreign", "!foreign"),
        (control_plane("orphaned"), "!orphaned", "!orphaned"),
        (UNREACHABLE, "!unreachable", "!unreachable"),
    ] {
        let run = run([("cp1", live("cp1")), ("w1", info)]).rejoin(&["cp1"]);
        assert_eq!(run.actions(), format!("keep {without_consent}"), "{run:?}");
        let names_the_variable = run.plan().hosts["w1"].note.hint.contains("kubejoin_rejoin=w1");
        assert_eq!(names_the_variable, with_consent == "rejoin", "{run:?}");
        assert_eq!(run.clone().rejoin(&["w1"]).actions(), format!("keep {with_consent}"), "{run:?}");
    }
}

#[test]
fn a_member_keeps_its_role_with_a_warning() {
    let run = run([("cp1", live("cp1")), ("cp2", worker("member"))]);
    assert_eq!(run.actions(), "keep keep");
    assert!(run.warnings().contains("cp2 is listed as a control_plane"));
}

#[test]
fn control_planes_go_first_and_alone_and_workers_in_batches() {
    let plan = run([
        ("w1", absent()),
        ("w2", worker("member")),
        ("w3", absent()),
        ("w4", worker("unknown")),
        ("w5", worker("partial")),
        ("cp1", absent()),
        ("cp2", live("cp2")),
        ("cp3", absent()),
    ])
    .rejoin(&["w5"])
    .plan();
    assert_eq!(json!(plan.join_waves), json!([["cp1"], ["cp3"], ["w1", "w3"], ["w5"]]));
    assert_eq!(plan.repair_waves, [["cp2"], ["w2"]]);
}

#[test]
fn the_endpoint_is_the_inventorys_or_the_recorded_one_or_else_a_survivor() {
    let balancer = json!({"loadbalancer_apiserver": {"address": "203.0.113.1"}});
    let (first, survivor) = (url("cp1"), url("cp2"));
    for (variables, recorded, candidates, endpoint, ready, warning) in [
        (&balancer, report(&first, true), json!([report(VIP, true)]), VIP, true, None),
        (&balancer, report(VIP, false), json!([report(VIP, false)]), VIP, false, Some("not usable")),
        (&balancer, report(VIP, true), json!([]), VIP, false, Some("not asked")),
        (&json!({}), report(VIP, true), json!([]), VIP, true, None),
        (&json!({}), report(&first, true), json!([]), &first, true, Some("not highly available")),
        (&json!({}), report(&first, false), json!([]), &survivor, true, Some("the endpoint moves")),
        // It answered 429.
        (&json!({}), json!({"url": first}), json!([]), &first, false, Some("not usable")),
    ] {
        let leader = with(live("cp2"), json!({"control_plane_endpoint": recorded, "candidates": candidates}));
        let run = Run { variables: variables.clone(), ..run([("cp1", absent()), ("cp2", leader)]) };
        let plan = run.plan();
        assert_eq!((json!(plan.endpoint), plan.endpoint_ready), (json!(endpoint), ready), "{run:?}");
        assert_eq!(plan.warnings.len(), usize::from(warning.is_some()), "{plan:?}");
        assert!(plan.warnings.concat().contains(warning.unwrap_or_default()), "{plan:?}");
    }
}

#[test]
fn a_dead_endpoint_that_was_no_control_plane_is_kept_and_a_local_proxy_is_none() {
    let recorded = |url, usable| {
        run([("cp1", with(live("cp1"), json!({"control_plane_endpoint": report(url, usable)})))]).plan()
    };
    let balancer = recorded("https://lb.example.com:6443", false);
    assert_eq!(
        (json!(balancer.endpoint), balancer.endpoint_ready),
        (json!("https://lb.example.com:6443"), false)
    );
    assert!(balancer.warnings[0].contains("kube_apiserver_endpoint"));
    assert_eq!(recorded("https://localhost:6443", true).endpoint, None);
}

#[test]
fn the_endpoint_waits_for_a_control_plane_that_may_only_be_rebooting() {
    let leader = with(live("cp2"), json!({"control_plane_endpoint": report(&url("cp1"), false)}));
    for first in [UNREACHABLE, control_plane("member"), control_plane("unknown")] {
        let plan = run([("cp1", first), ("cp2", leader.clone())]).plan();
        assert_eq!((json!(plan.endpoint), plan.endpoint_ready), (json!(url("cp1")), false));
        assert!(plan.warnings[0].contains("If cp1 is gone for good"), "{plan:?}");
    }
}

#[test]
fn the_endpoint_moves_to_where_other_hosts_reach_the_survivor() {
    let outside = "https://203.0.113.12:6443";
    let view =
        json!({"control_plane_endpoint": report(&url("cp1"), false), "candidates": [report(outside, true)]});
    let listed = json!([{"name": "cp1", "ip": ip("cp1")}, {"name": "cp2", "access_ip": "203.0.113.12"}]);
    let hosts = run([("cp1", absent()), ("cp2", with(live("cp2"), view))]);
    assert_eq!(json!(Run { variables: json!({"control_planes": listed}), ..hosts }.plan().endpoint), outside);
}

#[test]
fn a_new_host_needs_the_clusters_minor_release() {
    let beside = |version| {
        let leader = with(live("cp1"), json!({"kubernetes_version": version}));
        run([("cp1", leader), ("cp2", absent()), ("w1", absent()), ("w2", worker("member"))])
    };
    assert_eq!(beside("v1.34.0").actions(), "keep join join keep");
    assert_eq!(beside("v1.31.4").actions(), "keep !version_skew !version_skew keep");
    assert_eq!(
        beside("v1.31.4").plan().hosts["w1"].note.hint,
        "Set kube_version to v1.31.4, or run upgrade.yml first."
    );
}

#[test]
fn no_host_joins_under_anothers_node_name() {
    let renamed = with(worker("member"), json!({"node_name": "w3"}));
    let run =
        run([("cp1", live("cp1")), ("w1", absent()), ("W1", absent()), ("w2", renamed), ("w3", absent())]);
    assert_eq!(run.actions(), "keep !name_taken !name_taken keep !name_taken");
}

#[test]
fn what_stops_no_run_is_still_said() {
    let warnings = |run: Run| run.warnings();
    let dead = json!({"api_server": {"url": url("cp2"), "usable": false, "msg": "refused"}});
    let limping = run([("cp1", live("cp1")), ("cp2", with(control_plane("member"), dead))]);
    assert!(warnings(limping).contains("API server of cp2 is not ready (refused)"));

    let proxied = with(live("cp1"), json!({"kube_proxy_server": "https://127.0.0.1:6443"}));
    assert!(warnings(run([("cp1", proxied.clone()), ("w1", absent())])).contains("local proxy"));
    assert_eq!(warnings(run([("cp1", proxied), ("w1", worker("member"))])), "");

    let healthy = run([("cp1", with_etcd("cp1", &[("cp1", "up")]))]);
    assert!(warnings(healthy.clone().remove(&["pc1"])).contains("names pc1"));
    assert_eq!(warnings(healthy), "");
}

#[test]
fn a_control_plane_that_is_listed_as_a_worker_is_mended_alone() {
    let misfiled = || control_plane("member");
    let hosts = [("cp1", live("cp1")), ("w1", misfiled()), ("w2", misfiled()), ("w3", worker("member"))];
    assert_eq!(run(hosts).plan().repair_waves, [["cp1"], ["w1"], ["w2"], ["w3"]]);
}

#[test]
fn each_new_host_gets_its_own_release_or_else_the_clusters() {
    let releases = |run: &Run| {
        let plan = run.plan();
        json!(run.hosts.iter().map(|(name, _)| &plan.hosts[*name].kubernetes_version).collect::<Vec<_>>())
    };
    let leader = with(live("cp1"), json!({"kubernetes_version": "v1.36.2"}));
    let own = json!({"w2": {"version": "v1.36.1"}, "w3": {"version": "1.37.4"}});
    let hosts = [("cp1", leader), ("w1", absent()), ("w2", absent()), ("w3", absent())];
    let mut run = Run { version: None, own, ..run(hosts) };
    assert_eq!(run.actions(), "keep join join !version_skew");
    assert_eq!(releases(&run), json!([null, "1.36.2", "1.36.1", null]));

    run.hosts[0].1 = absent();
    assert_eq!(run.actions(), "init join !version_skew !version_skew");
    assert_eq!(releases(&run), json!(["1.34.3", "1.34.3", null, null]));
    run.own["cp1"] = json!({"version": "1.37.0"});
    assert_eq!(releases(&run), json!(["1.37.0", "1.37.0", null, "1.37.4"]));
}

#[test]
fn a_limit_covers_the_cluster_only_if_it_names_every_host() {
    let run = run([("cp1", live("cp1")), ("w1", worker("member"))]);
    assert!(run.clone().limit(&["w1", "cp1"]).plan().whole_cluster);
    assert!(!run.limit(&["cp1", "bastion", "localhost"]).plan().whole_cluster);
}

#[test]
fn no_control_plane_joins_a_cluster_that_has_no_endpoint_and_gets_none() {
    let view = json!({"lacks_endpoint": true, "candidates": [report(VIP, true)]});
    let bare = run([("cp1", with(live("cp1"), view)), ("cp2", absent()), ("w1", absent())]);
    assert_eq!(bare.actions(), "keep !no_control_plane_endpoint join");
    let named = Run { variables: json!({"kube_apiserver_endpoint": VIP}), ..bare };
    assert_eq!(named.actions(), "keep join join");
    assert_eq!(Run { allow_init: false, ..named.clone() }.actions(), "keep !no_control_plane_endpoint join");
    assert_eq!(named.limit(&["cp2"]).actions(), "skip !no_control_plane_endpoint skip");
}

#[test]
fn hosts_that_share_their_default_route_do_not_join_through_it() {
    let nat = json!({"default_ipv4": "10.0.2.15"});
    let listed = |ip| json!({"control_planes": [with(json!({"name": "cp1", "ip": ip}), nat.clone())]});
    let own = json!({"w1": {"addresses": nat}, "w2": {"addresses": nat}});
    let hosts = run([("cp1", absent()), ("w1", absent()), ("w2", absent())]);
    let vagrant = Run { variables: listed(None), own, ..hosts };
    assert_eq!(vagrant.actions(), "!duplicate_address !duplicate_address !duplicate_address");
    assert!(vagrant.plan().hosts["w1"].note.hint.starts_with("Set `ip`"));
    assert_eq!(vagrant.warnings(), "");

    let only_workers = Run { variables: listed(Some(ip("cp1"))), ..vagrant };
    assert_eq!(only_workers.actions(), "init join join");
    assert!(only_workers.warnings().starts_with("w1, w2: with no `ip` set"));
}

#[test]
fn a_control_plane_is_told_the_others_addresses_also_of_one_that_the_inventory_has_lost() {
    let leader = with_etcd("cp2", &[("cp1", "up"), ("cp2", "up")]);
    let variables = json!({"kube_apiserver_endpoint": VIP});
    let plan = Run { variables, ..run([("cp2", leader), ("cp3", absent()), ("w1", absent())]) }.plan();
    assert_eq!(json!(plan.hosts["cp3"].other_control_planes), json!([ip("cp2"), ip("cp1")]));
    assert!(plan.hosts["w1"].other_control_planes.is_empty());
}

#[test]
fn a_new_control_plane_drops_the_shared_advertise_address_whoever_had_it() {
    let beside = |advertised: &str| {
        let leader = with(live("cp2"), json!({"inheritance": {"advertise_address": advertised}}));
        let variables = json!({"kube_apiserver_endpoint": VIP});
        let plan = Run { variables, ..run([("cp2", leader), ("cp3", absent())]) }.plan();
        json!([plan.hosts["cp2"].other_control_planes, plan.hosts["cp3"].other_control_planes])
    };
    assert_eq!(beside(&ip("cp1")), json!([[ip("cp3")], [ip("cp2"), ip("cp1")]]));
    assert_eq!(beside("203.0.113.1"), json!([[ip("cp3")], [ip("cp2")]]));
}

#[test]
fn no_two_control_planes_advertise_one_default_route_address() {
    let listed =
        ["cp1", "cp2"].map(|name| json!({"name": name, "access_ip": ip(name), "default_ipv4": "10.0.2.15"}));
    let hosts = run([("cp1", live("cp1")), ("cp2", absent())]);
    assert_eq!(
        Run { variables: json!({"control_planes": listed}), ..hosts }.actions(),
        "keep !duplicate_address"
    );
}
