//! Reading a join token in any form, and changing its server.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use join_core::base64;
use join_core::distro::{Distribution, Role};
use join_core::token::{JoinToken, MAX_BYTES, Probe, trim};
use proptest::prelude::*;
use serde_json::Value;

use crate::support::{hash, parsed, reason, seeded};

const OLD: &str = "198.51.100.1:6443";
const SECRET: &str = "abcdef.notarealsecret00";

fn k0s_cases() -> Vec<Value> {
    let cases: Value = parsed(include_str!("../../../../tests/cases/tokens.json"));
    cases["k0s"].as_array().unwrap().clone()
}

fn text<'a>(case: &'a Value, key: &str) -> &'a str {
    case[key].as_str().unwrap()
}

fn packed(document: &str) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(document.as_bytes()).unwrap();
    base64::encode(encoder.finish().unwrap())
}

fn unpacked(token: &str) -> String {
    let mut document = String::new();
    GzDecoder::new(base64::decode(token).unwrap().as_slice()).read_to_string(&mut document).unwrap();
    document
}

fn filled(layout: &str, server: &str) -> String {
    layout.replace("SERVER", server).replace("OLD", OLD).replace("TOKEN", SECRET).replace("HASH", &hash('a'))
}

/// Checks a kubeadm token whose `SERVER` alone must change, and which holds one hash.
#[track_caller]
fn assert_rewrites(layout: &str, role: Role) {
    let token = JoinToken::parse(&filled(layout, OLD)).expect(layout);
    assert_eq!((token.distribution(), token.role), (Distribution::Kubeadm, Some(role)), "{layout}");
    assert_eq!(token.server_url(), format!("https://{OLD}"));
    assert!(
        matches!(token.probe(), Probe::ClusterInfo { hashes } if hashes == [parsed(&hash('a'))]),
        "{layout}"
    );
    assert!(!token.kubelet_keeps_server());
    assert_eq!(token.with_server(&parsed("https://cp2:7443")).unwrap(), filled(layout, "cp2:7443"));
}

#[test]
fn a_k0s_token_changes_only_in_its_server() {
    for case in k0s_cases() {
        let (source, server) = (text(&case, "token"), text(&case, "server"));
        let token = JoinToken::parse(source).unwrap();
        assert_eq!(
            (token.distribution(), token.role),
            (Distribution::K0s, Some(parsed(text(&case, "role"))))
        );
        assert_eq!(token.server_url(), server);
        assert_eq!(token.server.host, parsed(text(&case, "host")));
        assert_eq!(u64::from(token.server.port), case["port"].as_u64().unwrap_or(443));
        assert_eq!(token.with_server(&token.server).unwrap(), source);
        let new = "https://[2001:db8::2]:7443";
        let rewritten = token.with_server(&parsed(new)).unwrap();
        assert_eq!(unpacked(&rewritten), text(&case, "kubeconfig").replace(server, new));
    }
}

#[test]
fn only_a_k0s_worker_is_probed_with_its_token_and_pinned_to_the_server() {
    for case in k0s_cases() {
        let (token, is_worker) = (JoinToken::parse(text(&case, "token")).unwrap(), case["role"] == "worker");
        assert!(matches!(token.probe(), Probe::Direct { authenticate, .. } if authenticate == is_worker));
        assert_eq!(token.kubelet_keeps_server(), is_worker);
    }
}

#[test]
fn a_wrapped_k0s_token_is_read_and_keeps_only_its_line_end() {
    let case = &k0s_cases()[0];
    let (head, tail) = text(case, "token").split_at(76);
    let token = JoinToken::parse(&format!("\u{feff} {head}\n  {tail} \r\n")).unwrap();
    let rewritten = token.with_server(&parsed("cp2:6443")).unwrap();
    assert!(!rewritten.strip_suffix("\r\n").unwrap().contains([' ', '\n', '\u{feff}']));
}

#[test]
fn a_token_of_another_role_or_distribution_is_refused() {
    let worker = JoinToken::parse(text(&k0s_cases()[0], "token")).unwrap();
    assert_eq!(reason(worker.expect(Some(Distribution::K0s), Some(parsed("agent")))), "ok");
    assert_eq!(reason(worker.expect(None, Some(parsed("controller+worker")))), "wrong_role");
    assert_eq!(reason(worker.expect(Some(Distribution::Kubeadm), None)), "invalid_token");
}

#[test]
fn a_join_command_changes_only_in_its_server() {
    for layout in [
        "kubeadm join SERVER --token TOKEN --discovery-token-ca-cert-hash HASH \n",
        "sudo -E /usr/bin/kubeadm join SERVER --token TOKEN \\\r\n\t--discovery-token-ca-cert-hash HASH",
        "kubeadm join --token TOKEN -v 5 --dry-run 'SERVER' --discovery-token-ca-cert-hash=\"HASH\"",
        "# kubeadm join OLD\nkubeadm join -v5 SERVER --discovery-token-ca-cert-hash HASH # --control-plane",
        "kubeadm join SERVER --control-plane=false --discovery-token-ca-cert-hash HASH && echo OLD",
        "kubeadm join SERVER --token TOKEN --discovery-token-ca-cert-hash HASH; echo --control-plane",
        "kubeadm reset -f; kubeadm join --discovery-token-ca-cert-hash 'HASH' 'SERVER';",
        "kubeadm --v=5 join SERVER --token TOKEN --discovery-token-ca-cert-hash HASH",
        "kubeadm -v 5 --discovery-token-ca-cert-hash HASH --skip-headers join SERVER --token TOKEN",
        "sudo sh -c \"kubeadm join SERVER --token TOKEN --discovery-token-ca-cert-hash HASH\"",
    ] {
        assert_rewrites(layout, Role::Worker);
    }
    assert_rewrites(
        "kubeadm join --control-plane SERVER \\\n --discovery-token-ca-cert-hash HASH",
        Role::ControlPlane,
    );
}

#[test]
fn a_join_configuration_changes_only_in_its_server() {
    for (version, arguments) in [("v1beta3", "{v: '2'}"), ("v1beta4", "[{name: v, value: '2'}]")] {
        let worker = format!(
            "kind: KubeletConfiguration\n---\napiVersion: kubeadm.k8s.io/{version}\nkind: JoinConfiguration\n\
             nodeRegistration: {{kubeletExtraArgs: {arguments}}}\n\
             discovery:\n  bootstrapToken:\n    apiServerEndpoint: SERVER # OLD\n    token: TOKEN\n    caCertHashes: ['HASH']\n"
        );
        assert_rewrites(&worker, Role::Worker);
        assert_rewrites(&format!("{worker}controlPlane: {{}}\n"), Role::ControlPlane);
        let ipv6 =
            JoinToken::parse(&filled(&worker, OLD)).unwrap().with_server(&parsed("[2001:db8::2]:6443"));
        assert_eq!(ipv6.unwrap(), filled(&worker, "\"[2001:db8::2]:6443\""));
    }
}

#[test]
fn a_discovery_kubeconfig_serves_both_roles_and_pins_the_kubelet() {
    let layout = "clusters:\n- cluster:\n    server: https://SERVER\n";
    let token = JoinToken::parse(&filled(layout, OLD)).unwrap();
    assert!(token.role.is_none() && token.kubelet_keeps_server());
    assert_eq!(token.with_server(&parsed("cp2:1")).unwrap(), filled(layout, "cp2:1"));
}

#[test]
fn anything_else_is_an_invalid_token_and_is_not_quoted() {
    let case = &k0s_cases()[0];
    let (token, kubeconfig) = (text(case, "token"), text(case, "kubeconfig"));
    for source in [
        " \n",
        "# This token was used.\n",
        "TOKEN",
        "token: [TOKEN",
        "kubeadm join TOKEN",
        "kubeadm --node-name join OLD --token TOKEN",
        "kubeadm help join OLD --token TOKEN",
        "kubeadm join --token TOKEN --discovery-file /etc/discovery.conf",
        "kubeadm join OLD --discovery-token-ca-cert-hash TOKEN",
        "kubeadm join OLD --token TOKEN\nkubeadm join OLD --token TOKEN --control-plane",
        "kind: JoinConfiguration\ndiscovery: {tlsBootstrapToken: TOKEN}",
        &token[..token.len() - 8],
        &token[..101],
        &packed("TOKEN"),
        &packed(&kubeconfig.replace("kubelet-bootstrap", "admin")),
        &packed(&kubeconfig.replace("token:", "tokenFile:")),
    ] {
        let source = if source.starts_with("H4sI") { source.to_owned() } else { filled(source, OLD) };
        let fault = JoinToken::parse(&source).unwrap_err();
        assert_eq!(fault.reason.to_string(), "invalid_token", "{source}");
        assert!(!format!("{fault:?}").contains("notarealsecret"), "{fault:?}");
    }
}

#[test]
fn a_flag_that_a_word_processor_has_changed_is_refused_rather_than_dropped() {
    let fault = JoinToken::parse("kubeadm join 198.51.100.1:6443 –control-plane").unwrap_err();
    assert!(fault.msg.contains("dash"), "{fault}");
}

#[test]
fn a_byte_order_mark_after_white_space_is_no_part_of_a_password() {
    assert_eq!(join_core::token::trim("\n\u{feff} password\n"), "password");
    assert_eq!(reason(join_core::token::supervisor::SupervisorToken::parse("\n\u{feff} ")), "invalid_token");
}

#[test]
fn trimming_makes_no_kubeconfig_out_of_a_command() {
    let source = "  kubeadm join 198.51.100.1:6443 -a: b\nclusters: []";
    assert_eq!(join_core::token::trim(source), source);
}

#[test]
fn an_oversized_token_is_refused_before_or_while_it_inflates() {
    let huge = "a".repeat(MAX_BYTES + 1);
    assert_eq!(reason(JoinToken::parse(&huge)), "too_large");
    assert_eq!(reason(JoinToken::parse(&packed(&huge))), "too_large");
}

#[test]
fn trimming_keeps_the_indentation_that_yaml_needs() {
    for (source, expected) in [
        ("\u{feff} H4sIAAAA\r\n", "H4sIAAAA"),
        ("\n\tkubeadm join a:1 \\\n  --token x \n", "kubeadm join a:1 \\\n  --token x"),
        ("\n  a: 1\n  b: 2\n", "  a: 1\n  b: 2"),
        ("\n  {\"a\": 1}\n", "{\"a\": 1}"),
    ] {
        assert_eq!(trim(source), expected);
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_garbled_command_is_read_or_refused_and_never_quotes_its_token(
        rest in r#"(--token|--node-name|-v|TOKEN|\$\(|\{\{|[ \\'"`\n\t#=;>)\-.é–\u{feff}]){0,12}"#
    ) {
        match JoinToken::parse(&filled(&format!("kubeadm join OLD {rest}"), OLD)) {
            Ok(token) => {
                let rewritten = token.with_server(&parsed("cp2:1")).unwrap();
                prop_assert_eq!(JoinToken::parse(&rewritten).unwrap().server, parsed("cp2:1"));
            }
            Err(fault) => prop_assert!(!fault.msg.contains("notarealsecret"), "{}", fault),
        }
    }
}
