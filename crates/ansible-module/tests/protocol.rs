//! The protocol, seen through a module that returns its options and does what they say.
#![cfg(test)]

use std::io::Read;
use std::num::NonZeroU16;

use ansible_module::{Arguments, Diff, Doc, Entry, Failure, Module, Task};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Options {
    port: Option<NonZeroU16>,
    timeout: Option<f64>,
    probe: Option<bool>,
    name: Option<String>,
    #[schemars(extend("writeOnly" = true))]
    token: Option<String>,
    role: Option<Role>,
    servers: Vec<String>,
    hosts: Vec<Host>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Role {
    Worker,
    ControlPlane,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("x-shorthand" = "address"))]
struct Host {
    address: String,
    port: Option<u16>,
}

#[derive(Deserialize, JsonSchema)]
struct Script {
    #[serde(default)]
    steps: Vec<String>,
}

struct Echo;

impl Module for Echo {
    const DOC: Doc = Doc { name: "echo", summary: "", description: &[], examples: "", writes: true };
    type Options = Options;
    type Fragment = Script;
    type Output = Options;

    fn run(options: Options, script: Script, task: &mut Task) -> anyhow::Result<Options> {
        for step in script.steps {
            match step.as_str() {
                "warn" => task.warn("careful"),
                "secret" => task.returns_secret(),
                _ => {
                    let write = || if step == "write" { Ok(()) } else { Err(anyhow::anyhow!("disk full")) };
                    task.change(Diff::new("file", "old", "new\r\n"), write)?;
                }
            }
        }
        Ok(options)
    }
}

fn call_with(source: impl Read) -> Value {
    let explain = |error: anyhow::Error| Failure::new("host_error", error.to_string(), "Free some space.");
    Arguments::read(source)
        .map_or_else(Failure::into_result, |given| Entry::of::<Echo>().call(given, explain))
}

fn call(arguments: Value) -> Value {
    call_with(arguments.to_string().as_bytes())
}

#[track_caller]
fn assert_refused(result: &Value, mentions: &str) {
    let head = json!([result["failed"], result["changed"], result["reason"]]);
    assert_eq!(head, json!([true, false, "invalid_argument"]), "{result}");
    assert!(result["msg"].as_str().unwrap().contains(mentions), "{result}");
    assert!(!result["hint"].as_str().unwrap().is_empty());
    assert!(!result.to_string().contains("hunter2"), "{result}");
}

#[test]
fn what_playbooks_pass_is_coerced() {
    for (option, given, expected) in [
        ("port", json!(" 6443\n"), json!(6443)),
        ("port", json!(6443.0), json!(6443)),
        ("timeout", json!("0.5"), json!(0.5)),
        ("probe", json!("false"), json!(false)),
        ("probe", json!("True"), json!(true)),
        ("probe", json!("no"), json!(false)),
        ("probe", json!(1), json!(true)),
        ("name", json!(7), json!("7")),
        ("name", json!(" cp1\n"), json!("cp1")),
        ("token", json!("  a: 1\n"), json!("  a: 1\n")),
        ("token", json!({"a": 1}), json!("{\"a\":1}")),
        ("role", json!("Control-Plane"), json!("control_plane")),
        ("servers", json!("a"), json!(["a"])),
        ("servers", json!("a, b,"), json!(["a", "b"])),
        ("servers", json!(["a", "", null, "__omit_place_holder__0f"]), json!(["a"])),
        ("hosts", json!("a"), json!([{"address": "a", "port": null}])),
        ("hosts", json!({"address": "a", "port": "1"}), json!([{"address": "a", "port": 1}])),
    ] {
        let result = call(json!({option: given}));
        assert_eq!(result[option], expected, "{given}: {result}");
    }
}

#[test]
fn null_and_the_empty_string_mean_unset() {
    let unset = call(json!({}));
    assert_eq!((&unset["changed"], unset.get("failed")), (&json!(false), None));
    for option in ["port", "timeout", "probe", "name", "token", "role", "servers", "hosts", "steps"] {
        assert_eq!(call(json!({option: null})), unset);
        assert_eq!(call(json!({option: ""})), unset);
    }
}

#[test]
fn a_bad_value_is_refused_by_its_place_and_never_quoted() {
    for (arguments, place) in [
        (json!({"port": "hunter2"}), "`port`"),
        (json!({"port": 1.5}), "`port`"),
        (json!({"port": true}), "`port`"),
        (json!({"port": 0}), "`port`"),
        (json!({"timeout": "inf"}), "`timeout`"),
        (json!({"probe": "hunter2"}), "`probe`"),
        (json!({"name": 1.3}), "quoted"),
        (json!({"name": {"hunter2": 1}}), "`name`"),
        (json!({"token": ["hunter2"]}), "`token`"),
        (json!({"role": "hunter2"}), "worker, control_plane"),
        (json!({"servers": ["a", ["hunter2"]]}), "`servers[1]`"),
        (json!({"hosts": [{"address": ""}]}), "`hosts[0].address` is required"),
        (json!({"hosts": [{"address": "a", "prot": "hunter2"}]}), "`prot`"),
        (json!({"hosts": ["", {"address": "a", "port": -1}]}), "`hosts[1].port`"),
    ] {
        assert_refused(&call(arguments), place);
    }
}

#[test]
fn a_number_out_of_range_is_refused_with_the_range() {
    for port in [json!(65536), json!("-7777"), json!("1e30")] {
        assert_eq!(
            call(json!({"port": port}))["msg"],
            "option `port` must be a whole number from 1 to 65535"
        );
    }
}

#[test]
fn an_unknown_option_is_refused_and_an_unknown_ansible_key_is_ignored() {
    assert_refused(&call(json!({"tokn": "hunter2", "steps": "write"})), "`tokn`");
    assert_eq!(call(json!({"_ansible_new_feature": [1], "_ansible_diff": null})), call(json!({})));
}

#[test]
fn the_arguments_are_one_json_object_of_bounded_size() {
    for source in [&b""[..], b"token=hunter2", b"\"hunter2\"", b"{\"token\": \"hunter2", b"{} {}", b"\xff"] {
        assert_refused(&call_with(source), "the arguments");
    }
    assert_eq!(call_with("\u{feff}{}\r\n".as_bytes()), call(json!({})));
    assert_eq!(call_with(std::io::repeat(b' '))["reason"], "too_large");
}

#[test]
fn check_mode_predicts_a_change_without_making_it() {
    for check_mode in [json!(true), json!("True")] {
        let result = call(json!({"steps": "failing_write", "_ansible_check_mode": check_mode}));
        assert_eq!((&result["changed"], result.get("failed")), (&json!(true), None));
    }
    assert_refused(&call(json!({"steps": "write", "_ansible_check_mode": "maybe"})), "_ansible_check_mode");
}

#[test]
fn a_diff_is_shown_only_in_diff_mode_and_for_a_change() {
    let diff =
        json!([{"before_header": "file", "after_header": "file", "before": "old\n", "after": "new\n"}]);
    assert_eq!(call(json!({"steps": "write", "_ansible_diff": true}))["diff"], diff);
    assert_eq!(call(json!({"steps": "write"})).get("diff"), None);
    assert_eq!(call(json!({"_ansible_diff": true})).get("diff"), None);
}

#[test]
fn a_failure_owns_up_to_earlier_changes_and_is_never_hidden() {
    assert_eq!(call(json!({"steps": "secret"}))["contains_secret"], true);
    assert_eq!(call(json!({"steps": "failing_write"}))["changed"], false);
    let expected = json!({
        "changed": true,
        "failed": true,
        "reason": "host_error",
        "msg": "disk full",
        "hint": "Free some space.",
        "warnings": ["careful"],
    });
    assert_eq!(call(json!({"steps": ["secret", "warn", "write", "failing_write"]})), expected);
}
