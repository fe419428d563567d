//! The configuration that kubeadm is given, and its bootstrap tokens.

use std::time::{Duration, UNIX_EPOCH};

use join_core::distro::Role;
use join_core::inventory::Inventory;
use join_core::kubeadm::bootstrap_token::{BootstrapToken, timestamp};
use join_core::kubeadm::configuration::{self, Cluster, JoinSecrets, Node};
use join_core::{Result, Secret, base64, yaml};
use serde_json::{Value, json};

use crate::support::{from_json, parsed, reason, with};

const TOKEN: &str = "abcdef.0123456789abcdef";

fn secret(text: &str) -> Secret {
    text.to_owned().into()
}

fn node(role: Role) -> Node {
    Node {
        name: "no".to_owned(),
        role,
        node_ips: vec![parsed("2001:db8::1")],
        has_ca: false,
        api_server: Some(parsed("[2001:db8::1]:7443")),
        etcd_sources: Vec::new(),
        schedulable: false,
        taints: Vec::new(),
        cri_socket: None,
        patches_dir: None,
    }
}

fn init(variables: Value, pod_subnets: &[&str], overrides: Value) -> Result<Value> {
    let control_planes = json!([
        {"name": "cp1", "ip": "198.51.100.11", "kube_apiserver_bind_address": "198.51.100.111"},
        {"name": "cp2", "ip": "198.51.100.12", "kube_apiserver_bind_address": "::"},
    ]);
    let cluster = Cluster {
        node_prefixes: [None, None],
        version: parsed("1.34.3"),
        name: None,
        dns_domain: None,
        image_repository: None,
        pod_subnets: pod_subnets.iter().map(|subnet| parsed(subnet)).collect(),
        service_subnets: vec![],
        extra_names: vec![],
    };
    let inventory = from_json(with(json!({"node": "cp1", "control_planes": control_planes}), variables));
    let documents = configuration::init(&node(Role::ControlPlane), &cluster, &inventory)?;
    yaml::parse(&configuration::render(documents, &from_json(overrides))?)
}

fn join(role: Role, overrides: Value) -> String {
    let (token, key) = (secret(&format!("{TOKEN}\n")), secret("certificate-key"));
    let secrets =
        JoinSecrets { discovery_file: "/run/discovery.conf", token: &token, certificate_key: Some(&key) };
    configuration::render(configuration::join(&node(role), &secrets), &from_json(overrides)).unwrap()
}

#[test]
fn the_shared_configuration_names_every_control_plane_and_binds_none() {
    let balancer = json!({"loadbalancer_apiserver": {"address": "203.0.113.1", "port": 8443}});
    let documents = init(balancer, &["203.0.113.128/25", "2001:db8:1::/56"], json!({})).unwrap();
    let names =
        ["203.0.113.1", "198.51.100.111", "198.51.100.11", "198.51.100.12", "localhost", "127.0.0.1", "::1"];
    let expected = json!({
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "ClusterConfiguration",
        "kubernetesVersion": "v1.34.3",
        "controlPlaneEndpoint": "203.0.113.1:8443",
        "apiServer": {"certSANs": names},
        "networking": {"podSubnet": "203.0.113.128/25,2001:db8:1::/56"},
    });
    assert_eq!(documents[1], expected);
    assert_eq!(
        documents[0]["localAPIEndpoint"],
        json!({"advertiseAddress": "2001:db8::1", "bindPort": 7443})
    );
}

#[test]
fn with_no_balancer_the_endpoint_is_the_founder() {
    assert_eq!(init(json!({}), &[], json!({})).unwrap()[1]["controlPlaneEndpoint"], "198.51.100.111:6443");
}

#[test]
fn overrides_merge_into_their_kind_and_lists_add_up() {
    let overrides = json!({
        "ClusterConfiguration": {"apiServer": {"certSANs": ["extra"]}, "kubernetesVersion": null},
        "KubeletConfiguration": {"failSwapOn": false},
    });
    let documents = init(json!({}), &[], overrides).unwrap();
    assert!(yaml::items(&documents[1]["apiServer"]["certSANs"]).ends_with(&[json!("::1"), json!("extra")]));
    assert_eq!(documents[1]["kubernetesVersion"], "v1.34.3");
    assert_eq!(documents[2]["failSwapOn"], false);
}

#[test]
fn an_unknown_kind_or_a_subnet_that_holds_a_control_plane_is_refused() {
    assert_eq!(reason(init(json!({}), &["198.51.100.0/28"], json!({}))), "invalid_argument");
    for overrides in [json!({"clusterconfiguration": {}}), json!({"ClusterConfiguration": []})] {
        assert_eq!(reason(init(json!({}), &[], overrides)), "invalid_argument");
    }
}

#[test]
fn a_join_uses_file_discovery_and_only_a_control_plane_gets_the_certificate_key() {
    let mut expected = json!([{
        "apiVersion": "kubeadm.k8s.io/v1beta4",
        "kind": "JoinConfiguration",
        "nodeRegistration": {"name": "no", "kubeletExtraArgs": [{"name": "node-ip", "value": "2001:db8::1"}]},
        "discovery": {"file": {"kubeConfigPath": "/run/discovery.conf"}, "tlsBootstrapToken": TOKEN},
    }]);
    let worker = join(Role::Worker, json!({}));
    assert_eq!(yaml::parse(&worker).unwrap(), expected);
    assert!(worker.contains("\"no\""), "unquoted, kubeadm would read a boolean");
    expected[0]["controlPlane"] = json!({
        "localAPIEndpoint": {"advertiseAddress": "2001:db8::1", "bindPort": 7443},
        "certificateKey": "certificate-key",
    });
    assert_eq!(yaml::parse(&join(Role::ControlPlane, json!({}))).unwrap(), expected);
}

#[test]
fn a_diff_of_the_configuration_shows_no_secret() {
    let flag = json!({"nodeRegistration": {"kubeletExtraArgs": [{"name": "password", "value": "hunter2"}]}});
    let shown = configuration::redacted(&join(Role::ControlPlane, json!({"JoinConfiguration": flag})));
    assert!(shown.contains("password"));
    assert!([TOKEN, "certificate-key", "hunter2"].iter().all(|secret| !shown.contains(secret)), "{shown}");
    for former in ["hunter2", "client-key-data: hunter2", "extraArgs: {oidc-client-secret: hunter2, pin: 2}"]
    {
        assert!(!configuration::redacted(former).contains('2'), "{former}");
    }
}

#[test]
fn a_control_plane_advertises_an_address_of_its_own_that_others_can_reach() {
    for (host, expected) in [
        (json!({"ip": "198.51.100.1", "access_ip": "203.0.113.1"}), "198.51.100.1"),
        (json!({"ip": "198.51.100.1", "kube_apiserver_bind_address": "198.51.100.2"}), "198.51.100.2"),
        (json!({"default_ipv4": "198.51.100.1", "kube_apiserver_bind_address": "0.0.0.0"}), "198.51.100.1"),
        (json!({"ip": "198.51.100.1", "kube_apiserver_bind_address": "127.0.0.1"}), "no_address"),
        (json!({"access_ip": "203.0.113.1"}), "no_address"),
    ] {
        let advertised = configuration::advertised(&Inventory::default(), &from_json(host));
        assert_eq!(
            advertised.map_or_else(|fault| fault.reason.to_string(), |own| own.host.to_string()),
            expected
        );
    }
}

#[test]
fn a_node_name_is_a_lower_case_dns_name() {
    assert_eq!(configuration::node_name("CP-1.Example.com").unwrap(), "cp-1.example.com");
    for name in ["", "cp_1", "-cp", "cp.", "a/b"] {
        assert_eq!(reason(configuration::node_name(name)), "invalid_argument", "{name}");
    }
}

#[test]
fn the_signature_on_cluster_info_is_a_detached_jws_keyed_by_the_secret_half() {
    let data =
        json!({"token-id": base64::encode("abcdef"), "token-secret": base64::encode("0123456789abcdef")});
    let token = BootstrapToken::from_secret(&json!({"data": data})).unwrap();
    // Computed with Python's hmac and base64. The last line differs between the two base64 alphabets.
    let expected = "eyJhbGciOiJIUzI1NiIsImtpZCI6ImFiY2RlZiJ9..7nhsQOyIOwZbPdV43HO3f_be9zpMMIWzB0dhuNkRYqE";
    assert_eq!(token.sign("apiVersion: v1\nkind: Config\n# ???>>>\n"), expected);
    assert!(!format!("{token:?}").contains("0123456789abcdef"));
}

#[test]
fn a_bootstrap_token_is_six_characters_a_dot_and_sixteen() {
    let random = std::array::from_fn(|index| if index % 8 == 0 { index as u8 / 8 + 56 } else { 0 });
    assert_eq!(BootstrapToken::from_random(&random).expose(), "klmnop.qrstuvwxyz012345");
    for text in [TOKEN, "abcdef", " abcdef\n"] {
        assert_eq!(BootstrapToken::id_of(&secret(text)).unwrap(), "abcdef");
    }
    for text in ["abcdef.", "abcdef.0123", "ABCDEF.0123456789abcdef", "../abc", "0123456789abcdef"] {
        assert_eq!(reason(BootstrapToken::id_of(&secret(text))), "invalid_token", "{text}");
    }
}

#[test]
fn an_expiry_is_whole_seconds_in_utc() {
    assert_eq!(timestamp(UNIX_EPOCH + Duration::from_millis(86_401_900)).unwrap(), "1970-01-02T00:00:01Z");
}
