//! The proxy rules and the clock. The walk itself is tested through the module.

use std::time::{Duration, SystemTime};

use join_core::preflight::clock;
use join_core::preflight::proxy::ProxySettings;
use serde_json::Value;

use crate::support::{parsed, reason};

fn is_proxied(variables: &[(&str, &str)], server: &str) -> bool {
    let settings = ProxySettings::read(|name| {
        variables.iter().find(|(known, _)| *known == name).map(|(_, value)| (*value).to_owned())
    });
    settings.expect_direct([&parsed(server)]).is_err()
}

#[test]
fn no_proxy_follows_gos_rules() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../../../../tests/cases/proxy.json")).unwrap();
    let is_wrong = |case: &&Value| {
        let variables = [("https_proxy", "proxy:3128"), ("no_proxy", case["no_proxy"].as_str().unwrap())];
        case["proxied"] != is_proxied(&variables, case["server"].as_str().unwrap())
    };
    assert_eq!(cases.iter().filter(is_wrong).collect::<Vec<_>>(), Vec::<&Value>::new());
}

#[test]
fn only_https_proxy_counts_and_upper_case_wins_unless_it_is_empty() {
    let server = "198.51.100.1:6443";
    assert!(!is_proxied(&[("HTTP_PROXY", "proxy"), ("ALL_PROXY", "proxy")], server));
    assert!(is_proxied(&[("HTTPS_PROXY", ""), ("https_proxy", "proxy")], server));
    assert!(is_proxied(&[("HTTPS_PROXY", "proxy"), ("NO_PROXY", "other"), ("no_proxy", "*")], server));
    assert!(!is_proxied(&[("HTTPS_PROXY", "proxy"), ("NO_PROXY", ""), ("no_proxy", "*")], server));
}

#[test]
fn the_clock_is_off_only_by_what_a_slow_answer_cannot_explain() {
    const DATE: &str = "Sun, 09 Sep 2001 01:46:40 GMT";
    let at = |offset: i64| SystemTime::UNIX_EPOCH + Duration::from_secs((1_000_000_000 + offset) as u64);
    let compare = |sent, answered| clock::compare(DATE, &(at(sent)..=at(answered))).unwrap();
    for (sent, answered) in [(0, 0), (60, 61), (-61, -60), (-300, 1)] {
        assert_eq!(reason(compare(sent, answered)), "ok");
    }
    assert_eq!(
        compare(-3601, -3600).unwrap_err().msg,
        "this host's clock is 3600 s (about 1 h) behind the server's"
    );
    assert_eq!(serde_json::json!(compare(61, 62).unwrap_err())["offset"], 61);
    for garbled in ["", "yesterday", "Sun, 31 Sep 2001 01:46:40 GMT", "Sun, 09 Sep 2001 01:46:40 CET"] {
        assert!(clock::compare(garbled, &(at(0)..=at(0))).is_none());
    }
}
