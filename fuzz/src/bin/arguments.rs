//! A module's arguments through to the discovery rule, and proxy variables and servers' answers.
//! Every call ends in a well-formed result, and nobody is sent to a wildcard.
#![no_main]

use ansible_module::{Arguments, Doc, Entry, Failure, Module, Task};
use join_core::discovery::{self, Source};
use join_core::etcd::Member;
use join_core::health::{Answer, Check};
use join_core::inventory::Inventory;
use join_core::membership::NodeStatus;
use join_core::preflight::proxy::ProxySettings;
use join_core::{Endpoint, Secret, Timeout};
use kubejoin_fuzz::{SECRET, assert_keeps_secret, replacements};
use schemars::JsonSchema;
use serde::Deserialize;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    call(bytes);
    let text = String::from_utf8_lossy(bytes);
    proxy(&text);
    answer(&text);
});

struct Discover;

#[derive(Deserialize, JsonSchema)]
struct Options {
    #[serde(default)]
    prefer: Source,
    token: Option<Secret>,
    timeout: Option<Timeout>,
}

impl Module for Discover {
    const DOC: Doc = Doc { name: "discover", summary: "", description: &[], examples: "", writes: false };
    type Options = Options;
    type Fragment = Inventory;
    type Output = serde_json::Value;

    fn run(options: Options, inventory: Inventory, _: &mut Task) -> anyhow::Result<Self::Output> {
        assert_keeps_secret(&options.token);
        assert!(options.timeout.is_none_or(|timeout| timeout.duration().as_secs() <= 86400));
        let candidates = discovery::candidates(&inventory, options.prefer)?;
        for candidate in &candidates {
            let Some(endpoint) = &candidate.endpoint else { continue };
            assert!(!endpoint.host.is_wildcard() && endpoint.port != 0);
            assert!(candidate.source == Source::ControlPlane || !endpoint.host.is_loopback());
        }
        Ok(serde_json::json!({"url": candidates[0].unprobed()?}))
    }
}

fn call(bytes: &[u8]) {
    let explain = |error: anyhow::Error| Failure::invalid_argument(error.to_string());
    let result = Arguments::read(bytes)
        .map_or_else(Failure::into_result, |arguments| Entry::of::<Discover>().call(arguments, explain));
    assert_eq!(result["changed"], false);
    match result["url"].as_str() {
        Some(url) => assert_eq!(url.parse::<Endpoint>().unwrap().to_string(), url),
        None => assert!(["reason", "msg", "hint"].iter().all(|key| result[key].is_string())),
    }
}

/// A proxy's password is never shown, and one more entry never takes an exemption away.
fn proxy(text: &str) {
    let judge = |exemptions: &str, server: &Endpoint| {
        let settings = ProxySettings::read(|name| match name {
            "HTTPS_PROXY" => Some(format!("http://user:{text}{SECRET}@proxy.example.com:3128")),
            "NO_PROXY" => Some(exemptions.to_owned()),
            _ => None,
        });
        settings.expect_direct([server])
    };
    for server in replacements() {
        let verdict = judge(text, &server);
        assert_keeps_secret(&verdict);
        assert!(verdict.is_err() || judge(&format!("{text},other"), &server).is_ok());
        assert!(judge(&format!("{text},{}", server.authority()), &server).is_ok());
    }
}

/// No body turns a failure into success, or takes over the message.
fn answer(body: &str) {
    let answer = |status| Answer { status, body: body.to_owned(), date: None };
    let fault = Check::READY.judge(&answer(500)).unwrap_err();
    assert!(fault.msg.len() < 7000 && !fault.msg.contains(char::is_control));
    assert!(!answer(500).success().unwrap_err().msg.contains(char::is_control));
    assert!(NodeStatus::from_answer(&answer(500), "w1").is_err());
    let _ = (NodeStatus::from_answer(&answer(200), "w1"), Member::list(&answer(200).json()));
}
