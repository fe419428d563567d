//! Reading a kubeconfig, and changing its server.

use join_core::Endpoint;
use join_core::kubeconfig::Kubeconfig;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{parsed, reason, seeded};

const OLD: &str = "https://198.51.100.1:6443";

/// `SERVER` marks the value to change, and `OLD` the same text where it must stay.
const LAYOUTS: [&str; 10] = [
    "clusters:\n- cluster:\n    server: SERVER\n",
    "# was OLD\nclusters:\n  - cluster:\n      server:   'SERVER'  # OLD, naïve\n      proxy-url: OLD0",
    "\u{feff}---\r\nclusters:\r\n- cluster:\r\n    server: \"SERVER\"\r\n...\r\n",
    "{\n\t\"clusters\": [{\"name\": \"OLD\", \"cluster\": {\"server\":\"SERVER\"}}]\n}",
    "clusters: [{name: a, cluster: {server: 'SERVER'}}]\n",
    "clusters:\n- cluster:\n    server: >-\n      SERVER\n",
    "clusters:\n- cluster:\n    server: &unused !!str SERVER\n",
    "base: &base {server: 'OLD'}\nclusters:\n- cluster:\n    <<: *base\n    server: SERVER\n",
    "clusters:\n- name: OLD\n  cluster:\n    server: SERVER\n\
     contexts:\n- {name: c, context: {cluster: 'OLD'}}\ncurrent-context: c\n",
    "clusters:\n- name: a\n  cluster:\n    server: OLD\n- name: b\n  cluster:\n    server: SERVER\n\
     contexts:\n- {name: x, context: {cluster: a}}\n- {name: y, context: {cluster: b}}\ncurrent-context: y\n",
];

fn filled(layout: &str, server: &str) -> String {
    layout.replace("OLD", OLD).replace("SERVER", server)
}

fn rewritten(source: &str, server: &str) -> join_core::Result<String> {
    Kubeconfig::parse(source)?.with_server(&parsed(server))
}

#[test]
fn a_bare_server_in_flow_style_gains_quotes_for_ipv6() {
    let layout = "clusters: [{cluster: {server: SERVER}}]";
    let source = filled(layout, OLD);
    assert_eq!(rewritten(&source, "a:1").unwrap(), filled(layout, "https://a:1"));
    assert_eq!(rewritten(&source, "[2001:db8::1]:1").unwrap(), filled(layout, "\"https://[2001:db8::1]:1\""));
}

#[test]
fn a_server_that_is_shared_or_would_be_a_guess_is_refused() {
    for layout in [
        "",
        "clusters: []",
        "clusters: [{cluster: {}}]",
        "clusters: [{cluster: {server: 'http://198.51.100.1'}}]",
        "clusters: [{cluster: {server: 'OLD', server: 'OLD'}}]",
        "clusters: [{cluster: {server: 'OLD'}}]\ncurrent-context: gone",
        "clusters: [{name: a, cluster: {server: 'OLD'}}, {name: b, cluster: {server: 'OLD'}}]",
        "clusters: [{name: a, cluster: &c {server: 'OLD'}}, {name: b, cluster: *c}]\ncontexts: [{context: {cluster: a}}]",
    ] {
        assert_eq!(reason(rewritten(&filled(layout, OLD), "a:1")), "invalid_argument", "{layout}");
    }
}

#[test]
fn the_context_selects_the_user_and_debug_output_hides_its_secrets() {
    let with_context = |context: &str| {
        let users = "[{name: a, user: {exec: {command: x}}}, {name: b, user: {token: hunter2}}]";
        let clusters = "[{cluster: {server: 'https://a'}}]";
        Kubeconfig::parse(&format!(
            "clusters: {clusters}\nusers: {users}\ncontexts: [{{context: {context}}}]"
        ))
        .unwrap()
    };
    assert!(with_context("{user: a}").user.uses_plugin);
    assert!(with_context("{}").user.token.is_none());
    let chosen = with_context("{user: b}");
    assert!(chosen.user.token.is_some() && !format!("{chosen:?}").contains("hunter2"));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn only_the_server_changes_and_a_second_rewrite_changes_nothing(
        layout in select(LAYOUTS.to_vec()),
        server in r"https://([a-z]{1,8}\.example\.com|203\.0\.113\.[1-9]|\[2001:db8::[1-9a-f]\]):[1-9][0-9]{0,3}",
    ) {
        let once = rewritten(&filled(layout, OLD), &server).unwrap();
        prop_assert_eq!(&once, &filled(layout, &server));
        prop_assert_eq!(Kubeconfig::parse(&once).unwrap().server, parsed::<Endpoint>(&server));
        prop_assert_eq!(rewritten(&once, &server).unwrap(), once);
    }
}
