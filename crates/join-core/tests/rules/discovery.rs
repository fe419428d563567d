//! The address through which a host joins.

use join_core::discovery::{Source, candidates};
use join_core::inventory::Inventory;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::{from_json, parsed, reason, seeded, with};

const CP1: &str = "198.51.100.11:6443";

/// Two control planes, seen from a worker.
fn inventory(variables: Value) -> Inventory {
    let control_planes =
        json!([{"name": "cp1", "ip": "198.51.100.11"}, {"name": "cp2", "ip": "198.51.100.12"}]);
    from_json(with(json!({"node": "w1", "control_planes": control_planes}), variables))
}

/// Control planes that are given by their address alone.
fn bare(addresses: &[&str]) -> Value {
    addresses.iter().map(|address| json!({"address": address})).collect()
}

/// The answer without a probe, or the reason why there is none.
fn answer(variables: Value) -> String {
    let first =
        candidates(&inventory(variables), Source::LoadBalancer).and_then(|all| all[0].unprobed().cloned());
    first.map_or_else(|fault| fault.reason.to_string(), |endpoint| endpoint.authority())
}

fn order(variables: Value, prefer: Source) -> Vec<String> {
    let all = candidates(&inventory(variables), prefer).unwrap();
    all.iter().map(|candidate| candidate.endpoint.as_ref().unwrap().authority()).collect()
}

#[test]
fn each_variable_of_the_shared_endpoint_outranks_those_before_it() {
    let mut variables = json!({});
    for (name, value, expected) in [
        ("kube_apiserver_port", json!(7443), "198.51.100.11:7443"),
        ("kube_apiserver_endpoint", json!("https://given.example.com"), "given.example.com:7443"),
        ("loadbalancer_apiserver", json!({"address": "2001:db8::1"}), "[2001:db8::1]:7443"),
        ("loadbalancer_apiserver", json!({"address": "203.0.113.1", "port": 8443}), "203.0.113.1:8443"),
        ("loadbalancer_apiserver_localhost", json!(true), "198.51.100.11:7443"),
        ("apiserver_loadbalancer_domain_name", json!("lb.example.com"), "lb.example.com:8443"),
        ("kubeadm_config_api_fqdn", json!("api.example.com"), "api.example.com:8443"),
    ] {
        variables[name] = value;
        assert_eq!(answer(variables.clone()), expected, "{name}");
    }
}

#[test]
fn a_balancer_needs_a_name_or_an_address_and_a_name_needs_a_balancer() {
    assert_eq!(answer(json!({"loadbalancer_apiserver": {"port": 8443}})), "invalid_argument");
    assert_eq!(answer(json!({"apiserver_loadbalancer_domain_name": "lb.example.com"})), CP1);
}

#[test]
fn a_shared_endpoint_that_leads_back_to_the_host_is_dropped() {
    let through = |endpoint| {
        answer(json!({"kube_apiserver_endpoint": endpoint, "kube_apiserver_bind_address": "2001:db8::2"}))
    };
    for endpoint in ["LOCALHOST", "127.0.1.1", "https://[::1]:8443", "0.0.0.0", "::", "[2001:DB8:0::2]:1"] {
        assert_eq!(through(endpoint), CP1, "{endpoint}");
    }
    for endpoint in ["localhost.example.com:6443", "[2001:db8::22]:6443"] {
        assert_eq!(through(endpoint), endpoint);
    }
}

#[test]
fn each_address_of_a_control_plane_outranks_those_before_it() {
    let mut host = json!({"name": "cp1"});
    for (name, value, ipv4, ipv6) in [
        ("kube_apiserver_bind_address", json!("::"), "no_address", "no_address"),
        ("default_ipv4", json!("198.51.100.1"), "198.51.100.1:6443", "no_address"),
        ("default_ipv6", json!("2001:db8::1"), "198.51.100.1:6443", "[2001:db8::1]:6443"),
        ("ip", json!("198.51.100.2"), "198.51.100.2:6443", "[2001:db8::1]:6443"),
        ("ip6", json!("2001:db8::2"), "198.51.100.2:6443", "[2001:db8::2]:6443"),
        ("access_ip", json!("198.51.100.3"), "198.51.100.3:6443", "[2001:db8::2]:6443"),
        ("access_ip6", json!("2001:db8::3"), "198.51.100.3:6443", "[2001:db8::3]:6443"),
        ("kube_apiserver_bind_address", json!("198.51.100.4"), "198.51.100.4:6443", "198.51.100.4:6443"),
        ("kube_apiserver_port", json!(7443), "198.51.100.4:7443", "198.51.100.4:7443"),
    ] {
        host[name] = value;
        assert_eq!(answer(json!({"control_planes": [host]})), ipv4, "{name}");
        assert_eq!(answer(json!({"control_planes": [host], "ipv4_stack": false})), ipv6, "{name}");
    }
}

#[test]
fn the_order_follows_the_preference_and_the_first_control_plane() {
    let variables = json!({
        "control_planes": bare(&["a", "b:7443", "c"]),
        "first_kube_control_plane": "c",
        "first_kube_control_plane_address": "nat",
        "kubeadm_config_api_fqdn": "lb",
    });
    assert_eq!(order(variables.clone(), Source::LoadBalancer), ["lb:6443", "nat:6443", "a:6443", "b:7443"]);
    assert_eq!(order(variables, Source::ControlPlane), ["nat:6443", "a:6443", "b:7443", "lb:6443"]);
}

#[test]
fn a_joining_control_plane_is_not_offered_itself() {
    let named = json!({"control_planes": bare(&[CP1, "CP2.example.com"]), "node": "CP2.example.com"});
    let bound =
        json!({"control_planes": bare(&[CP1, "2001:db8::2"]), "kube_apiserver_bind_address": "2001:db8::2"});
    for variables in [json!({"node": "cp2"}), named, bound] {
        assert_eq!(order(variables.clone(), Source::LoadBalancer), [CP1], "{variables}");
    }
}

#[test]
fn another_control_plane_at_the_joiners_own_address_is_refused() {
    let own = "198.51.100.12";
    let both = |key: &str| json!([{"name": "cp1", key: own}, {"name": "cp2", "ip": own}]);
    for (node, expected) in
        [("cp2", "no_address"), ("cp1", "198.51.100.12:6443"), ("w1", "198.51.100.12:6443")]
    {
        for key in ["kube_apiserver_bind_address", "ip"] {
            assert_eq!(answer(json!({"control_planes": both(key), "node": node})), expected, "{node} {key}");
        }
    }
    let apart = json!([{"name": "cp1"}, {"name": "cp2", "ip": own}]);
    let variables = json!({"control_planes": apart, "node": "cp2", "first_kube_control_plane_address": own});
    assert_eq!(answer(variables), "no_address");
}

#[test]
fn a_first_control_plane_on_loopback_serves_only_itself() {
    let control_planes =
        json!([{"name": "cp1", "kube_apiserver_bind_address": "127.0.0.1"}, {"address": CP1}]);
    assert_eq!(answer(json!({"control_planes": control_planes, "node": "cp1"})), "127.0.0.1:6443");
    assert_eq!(answer(json!({"control_planes": control_planes})), "no_address");
}

#[test]
fn an_inventory_with_nowhere_to_go_is_refused() {
    assert_eq!(answer(json!({"control_planes": []})), "no_address");
    assert_eq!(answer(json!({"first_kube_control_plane_address": "0.0.0.0"})), "no_address");
    assert_eq!(answer(json!({"first_kube_control_plane": "cp9"})), "invalid_argument");
    assert_eq!(answer(json!({"control_planes": [{"ip": "198.51.100.11"}]})), "invalid_argument");
}

/// Unset, a wildcard, loopback, or one of `own`.
fn any_address(own: &[&'static str]) -> impl Strategy<Value = Option<&'static str>> + use<> {
    let useless = select(vec!["0.0.0.0", "::", "127.0.0.1", "::1", "::ffff:127.0.0.2"]);
    prop::option::of(prop_oneof![useless, select(own.to_vec())])
}

fn any_control_plane(name: &'static str, own: &'static str) -> impl Strategy<Value = Value> {
    prop::array::uniform4(any_address(&[own])).prop_map(move |[bind, access_ip, ip, default]| {
        json!({"name": name, "kube_apiserver_bind_address": bind, "access_ip": access_ip, "ip": ip, "default_ipv4": default})
    })
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn only_the_founder_is_ever_sent_to_a_wildcard_loopback_or_itself(
        control_planes in [any_control_plane("cp1", "198.51.100.11"), any_control_plane("cp2", "198.51.100.12")],
        [endpoint, balancer, fqdn] in prop::array::uniform3(any_address(&["203.0.113.1", "198.51.100.12"])),
        first_address in any_address(&["203.0.113.2"]),
        node in select(vec!["cp2", "w1"]),
        prefer in select(vec![Source::LoadBalancer, Source::ControlPlane]),
    ) {
        let inventory = inventory(json!({
            "node": node,
            "control_planes": control_planes,
            "kube_apiserver_endpoint": endpoint,
            "loadbalancer_apiserver": balancer.map(|address| json!({"address": address})),
            "kubeadm_config_api_fqdn": fqdn,
            "first_kube_control_plane_address": first_address,
        }));
        for candidate in candidates(&inventory, prefer).unwrap() {
            let Ok(endpoint) = candidate.unprobed() else {
                prop_assert_eq!(reason(candidate.unprobed()), "no_address");
                continue;
            };
            prop_assert!(!endpoint.host.is_wildcard() && !endpoint.host.is_loopback(), "{endpoint}");
            if node == "cp2" && endpoint.host == parsed("198.51.100.12") {
                // A balancer may run on the joining host, at an address that its API server is not bound to.
                prop_assert_eq!(candidate.source, Source::LoadBalancer);
                prop_assert_ne!(&control_planes[1]["kube_apiserver_bind_address"], "198.51.100.12");
            }
        }
    }
}
