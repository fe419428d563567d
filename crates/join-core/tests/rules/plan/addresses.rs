//! Local proxies, the names in certificates, and endpoints and bind addresses that follow the inventory.

use join_core::plan::schedule::RunMode;

use super::*;

const VIP: &str = "https://198.51.100.100:6443";
const PROXY: &str = "https://127.0.0.1:6443";

fn naming(server: &str, info: Value) -> Value {
    let named = json!({"path": "kubelet.conf", "server": server, "local": false, "works": true});
    with(info, json!({"named_servers": [named], "node_name": "any"}))
}

/// The only control plane, which is the endpoint too.
fn leader(names: &[&str], kube_proxy: &str) -> Value {
    let view = json!({
        "control_plane_endpoint": report(&url("cp1"), true),
        "agreed_endpoint": url("cp1"),
        "kube_proxy_server": kube_proxy,
        "serving_certificate": {"names": ([&[ip("cp1").as_str()], names].concat()), "can_reissue": true},
        "inheritance": {"cert_sans": names},
        "bind_addresses": {"kube_apiserver_bind_address": "::"},
    });
    with(live("cp1"), view)
}

fn proxied(servers: &[&str]) -> Value {
    let servers: Vec<_> = servers.iter().map(|name| url(name)).collect();
    with(
        naming(PROXY, worker("member")),
        json!({"local_proxy": {"kind": "nginx", "port": 6443, "servers": servers}}),
    )
}

fn with_proxies(is_on: impl Into<Value>, run: Run) -> Run {
    Run { variables: json!({"loadbalancer_apiserver_localhost": is_on.into()}), ..run }
}

#[test]
fn proxies_come_after_the_certificates_and_before_kube_proxy() {
    let hosts = [("cp1", leader(&[], &url("cp1"))), ("w1", naming(&url("cp1"), worker("member")))];
    let run = with_proxies(true, run(hosts));
    assert_eq!(run.steps("cp1"), "record_names | reissue | restart_kube_proxy");
    assert_eq!(run.steps("w1"), "proxy repoint await_ready");
    assert_eq!(run.stages()[2..], ["w1 x2 [0, 1, 2]", "cp1 x0 [0, 1, 2]"]);
    assert_eq!(run.warnings(), "");
}

#[test]
fn they_are_not_turned_on_while_a_member_would_be_left_without() {
    let hosts = [("cp1", leader(&["127.0.0.1"], &url("cp1"))), ("w1", naming(&url("cp1"), worker("member")))];
    let whole = with_proxies(true, run(hosts.clone()));
    let absent = Run { hosts: [&hosts[..], &[("w2", UNREACHABLE)]].concat(), ..whole.clone() };
    for run in [whole.clone().limit(&["w1"]), whole.mode(RunMode::Scale), absent] {
        assert!(run.stages().is_empty() && run.warnings().contains("not turned on yet"), "{run:?}");
    }
}

#[test]
fn only_a_list_that_is_wrong_is_touched() {
    let cluster =
        |second, list| run([("cp1", leader(&["127.0.0.1"], PROXY)), ("cp2", second), ("w1", proxied(list))]);
    let cases = [
        (cluster(live("cp2"), &["cp2", "cp1"]), ""),
        (cluster(UNREACHABLE, &["cp1", "cp2"]), ""),
        (cluster(live("cp2"), &["cp1"]), "proxy"),
        (cluster(live("cp2"), &["cp1", "cp2", "cp3"]), "proxy"),
        (cluster(control_plane("orphaned"), &["cp1", "cp2"]), "proxy"),
        (cluster(absent(), &["cp1"]).mode(RunMode::Scale), "proxy"),
        (cluster(absent(), &["cp1"]).mode(RunMode::Repair), ""),
    ];
    for (run, expected) in cases {
        assert_eq!(run.steps("w1"), expected, "{run:?}");
    }
    assert!(cluster(absent(), &["cp1"]).limit(&["cp2"]).warnings().contains("The proxies on w1 learn"));
}

#[test]
fn a_proxy_is_tried_again_until_kube_proxy_depends_on_it() {
    let hosts = [("cp1", leader(&["127.0.0.1"], &url("cp1"))), ("w1", proxied(&["cp1"]))];
    assert_eq!(with_proxies(true, run(hosts)).steps("w1"), "proxy");
}

#[test]
fn nodes_that_the_inventory_lacks_lose_nothing() {
    let nodes = json!({"nodes": [{"name": "cp2", "control_plane": true, "addresses": [ip("cp2")]}]});
    let partial = |kube_proxy, worker| {
        run([("cp1", with(leader(&["127.0.0.1"], kube_proxy), nodes.clone())), ("w1", worker)])
    };
    assert!(partial(PROXY, proxied(&["cp1", "cp2"])).stages().is_empty());
    let turning_on = with_proxies(true, partial(&url("cp1"), worker("member")));
    assert!(turning_on.stages().is_empty() && turning_on.warnings().contains("That needs cp2"));
}

#[test]
fn a_new_worker_follows_the_others_and_is_complete_only_with_its_proxy() {
    let hosts = [("cp1", leader(&["127.0.0.1"], PROXY)), ("w1", proxied(&["cp1"])), ("w2", absent())];
    let run = run(hosts).mode(RunMode::Scale);
    assert!(run.steps("w2").contains("start proxy repoint confirm"));
    assert!(json!(run.plan().schedule.unwrap().hosts["w2"].steps).to_string().contains("nginx"));
}

#[test]
fn proxies_go_last() {
    let run = with_proxies(false, run([("cp1", leader(&["127.0.0.1"], PROXY)), ("w1", proxied(&["cp1"]))]));
    assert_eq!(run.steps("w1"), "try_endpoint | repoint await_ready | remove_proxy");
    assert_eq!(run.stages()[2..], ["cp1 x0 [0, 1]", "w1 x0 [0, 1, 2]"]);
}

#[test]
fn a_new_endpoint_is_certified_then_tried_by_all_and_recorded_last() {
    let moving = |seen: Value, other| {
        let leader = with(leader(&[], &url("cp1")), json!({"candidates": [with(report(VIP, false), seen)]}));
        let hosts = [("cp1", leader), ("w1", naming(&url("cp1"), worker("member"))), ("w2", other)];
        Run { variables: json!({"kube_apiserver_endpoint": VIP}), ..run(hosts) }
    };
    let uncertified = || json!({"reason": "wrong_name"});
    let run = moving(uncertified(), worker("member"));
    assert_eq!(run.steps("cp1"), "record_names | reissue | restart_kube_proxy");
    assert_eq!(run.steps("w1"), "try_endpoint | repoint await_ready");
    for held in [moving(json!({"reason": "timeout"}), worker("member")), moving(uncertified(), UNREACHABLE)] {
        assert_eq!((held.steps("cp1"), held.steps("w1")), ("record_names | reissue".into(), String::new()));
    }
    let busy = json!({"control_plane_endpoint": {"url": url("cp1")}});
    let held = moving(json!({"usable": true}), UNREACHABLE).amend("cp1", busy);
    assert!(held.warnings().contains("does not move"), "{held:?}");
}

#[test]
fn a_name_is_added_only_where_it_is_lacking_and_can_be() {
    let wishing = |name: &str, leader| Run {
        variables: json!({"supplementary_addresses_in_ssl_keys": [name]}),
        ..run([("cp1", leader)])
    };
    let has = leader(&["*.example.com", "2001:db8::1"], &url("cp1"));
    for (name, is_lacking) in
        [("API.example.com", false), ("2001:DB8:0::1", false), ("a.b.example.com", true)]
    {
        assert_eq!(wishing(name, has.clone()).steps("cp1").contains("reissue"), is_lacking, "{name}");
    }
    let external =
        with(has.clone(), json!({"serving_certificate": {"names": [ip("cp1")], "can_reissue": false}}));
    for (run, said) in
        [(wishing("new", external), "Have your CA"), (wishing("a b", has), "no certificate can")]
    {
        assert!(run.stages().is_empty() && run.warnings().contains(said), "{run:?}");
    }
}

#[test]
fn an_api_server_that_moves_takes_the_endpoint_along_and_the_proxies_know_first() {
    const NEW: &str = "198.51.100.211";
    let listed = json!([{"name": "cp1", "ip": ip("cp1"), "kube_apiserver_bind_address": NEW}]);
    let hosts = [("cp1", leader(&["127.0.0.1"], PROXY)), ("w1", proxied(&["cp1"]))];
    let run = Run { variables: json!({"control_planes": listed}), ..run(hosts) };
    assert_eq!(
        run.steps("cp1"),
        "has_addresses | reissue | guard_etcd listen await_control_plane | record_endpoint | proxy | restart_kube_proxy"
    );
    assert_eq!(run.steps("w1"), "proxy | proxy");
    assert_eq!(run.plan().endpoint.unwrap().host.to_string(), NEW);
    let absent = Run { hosts: [&run.hosts[..], &[("w2", UNREACHABLE)]].concat(), ..run.clone() };
    assert!(!absent.steps("cp1").contains("listen") && absent.warnings().contains("No bind address changes"));
    assert!(!absent.steps("cp1").contains("proxy"), "its API server still has the port");
    let unsure = json!({"named_servers": [{"path": "kubelet.conf", "server": url("cp1"), "local": false}]});
    let direct = [("cp1", leader(&[], &url("cp1"))), ("w1", with(worker("member"), unsure))];
    assert!(Run { hosts: direct.into(), ..run.clone() }.steps("w1").contains("repoint"));
    assert!(run.mode(RunMode::Scale).stages().is_empty());
}

#[test]
fn a_repair_that_cannot_move_kube_proxy_says_so() {
    let leader = with(leader(&[], VIP), json!({"candidates": [report(VIP, false)]}));
    let run = Run { variables: json!({"kube_apiserver_endpoint": VIP}), ..run([("cp1", leader)]) };
    assert!(run.mode(RunMode::Repair).warnings().contains("not finished: kube-proxy still names"));
}

#[test]
fn a_kubelet_that_is_cut_off_gets_a_server_before_it_gets_a_proxy() {
    let dead = json!([{"path": "kubelet.conf", "server": VIP, "local": false, "works": false}]);
    let hosts = [("cp1", leader(&[], &url("cp1"))), ("w1", naming(&url("cp1"), worker("member")))];
    for facts in [json!({"named_servers": dead}), json!({"restart_pending": true})] {
        let run = with_proxies(true, run(hosts.clone())).amend("w1", facts);
        assert_eq!(run.steps("w1"), "repoint proxy repoint await_ready");
    }
}
