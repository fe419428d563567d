//! What the settings and the release of a k0s, k3s or RKE2 node mean for its cluster.

use join_core::distro::k0s::K0S;
use join_core::distro::networks::{has_bundled_plugin, in_use};
use join_core::distro::supervised::{K3S, RKE2};
use join_core::distro::{Role, skew};
use serde_json::json;

use crate::support::parsed;

/// k0s: docs/networking.md, pkg/config/cli.go. rke2-docs: docs/reference/server_config.md.
#[test]
fn each_way_to_turn_the_network_plugin_off_is_seen() {
    let cases = [
        (&K0S, json!({"flags": ["--disable-components=helm"]}), true),
        (&K0S, json!({"flags": ["--disable-components=helm,network-provider"]}), false),
        (&K0S, json!({"spec": {"network": {"provider": "custom"}}}), false),
        (&K3S, json!({"flannel-backend": "wireguard-native"}), true),
        (&K3S, json!({"flannel-backend": " none"}), false),
        (&RKE2, json!({}), true),
        (&RKE2, json!({"cni": "multus,cilium", "disable": "rke2-canal"}), true),
        (&RKE2, json!({"cni": ["multus", "none"]}), false),
        (&RKE2, json!({"disable": ["rke2-ingress-nginx", "rke2-canal"]}), false),
    ];
    for (profile, settings, expected) in cases {
        assert_eq!(has_bundled_plugin(profile, &settings), expected, "{settings}");
    }
}

/// k0s: pkg/apis/k0s/v1beta1/network.go. rke2-docs: docs/reference/server_config.md.
#[test]
fn networks_that_are_not_set_are_the_distributions_own() {
    let values = |profile, settings| in_use(profile, &settings).into_values().collect::<Vec<_>>();
    let dual_stack = json!({"enabled": true, "IPv6podCIDR": "2001:db8::/56"});
    assert_eq!(
        values(&K0S, json!({"spec": {"network": {"dualStack": dual_stack}}})),
        ["cluster.local", "10.244.0.0/16,2001:db8::/56", "10.96.0.0/12"]
    );
    assert_eq!(
        values(
            &RKE2,
            json!({"cluster-cidr": ["203.0.113.0/25", "2001:db8::/56"], "cluster-domain": "a.test"})
        ),
        ["a.test", "203.0.113.0/25,2001:db8::/56", "10.43.0.0/16"]
    );
}

/// kubernetes.io/releases/version-skew-policy
#[test]
fn only_a_release_that_breaks_the_skew_policy_is_refused() {
    let cases = [
        (Role::Worker, "1.34.3", Some("1.34.3"), Some("1.34"), "fine"),
        (Role::Worker, "1.34.1", Some("1.34.3"), None, "warned"),
        (Role::Worker, "1.31.0", Some("1.34.3"), None, "warned"),
        (Role::Worker, "1.30.9", Some("1.34.3"), None, "refused"),
        (Role::Worker, "1.35.0", Some("1.34.3"), Some("1.35.0"), "refused"),
        (Role::ControlPlane, "1.35.0", Some("1.34.3"), None, "warned"),
        (Role::ControlPlane, "1.32.0", Some("1.34.3"), None, "refused"),
        (Role::ControlPlane, "1.36.0", Some("1.34.3"), None, "refused"),
        (Role::ControlPlane, "1.34.3", None, Some("1.31.0"), "warned"),
        (Role::ControlPlane, "1.34.3", None, None, "fine"),
    ];
    for (role, own, cluster, wished, expected) in cases {
        let outcome = match skew::judge(&K3S, role, parsed(own), cluster.map(parsed), wished.map(parsed)) {
            Ok(None) => "fine",
            Ok(Some(_)) => "warned",
            Err(_) => "refused",
        };
        assert_eq!(outcome, expected, "{role} {own}");
    }
}
