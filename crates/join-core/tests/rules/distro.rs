//! Where a service's settings come from.

use join_core::distro::k0s::K0S;
use join_core::distro::service::{Service, Source};
use join_core::distro::supervised::K3S;
use join_core::distro::unit::{TextFile, Unit};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{parsed, reason, seeded};

const OLD: &str = "https://198.51.100.11:6443";
const NEW: &str = "https://[2001:db8::12]:6443";

fn file(content: &str) -> TextFile {
    TextFile { path: "file".into(), content: content.replace("OLD", OLD) }
}

fn service(unit_text: &str, environment: &str, configs: &[&str]) -> Service {
    let mut unit = Unit::default();
    unit.apply(file(&format!("[Service]\n{unit_text}"))).unwrap();
    unit.apply_environment(file(environment)).unwrap();
    let mut service = Service::new(&K3S, None, unit);
    configs.iter().for_each(|config| service.add_config(file(config)).unwrap());
    service
}

#[test]
fn the_server_is_changed_where_it_is_written() {
    for (unit, environment, source) in [
        ("ExecStart=/bin/k3s agent --server OLD\n", "K3S_URL=https://ignored", Source::CommandLine),
        ("ExecStart=/bin/k3s agent -s https://earlier --server=OLD", "", Source::CommandLine),
        (
            "ExecStart=/bin/k3s \\\r\n  agent \\\r\n\t'--server' \\\r\n# no\r\n\t'OLD' \\\r\n\r\n",
            "",
            Source::CommandLine,
        ),
        (
            "ExecStart=/bin/k3s agent -s https://reset\nExecStart=\nExecStart=/bin/k3s -s \"OLD\"",
            "",
            Source::CommandLine,
        ),
        ("Environment=A=b \"K3S_URL=OLD\"", "#K3S_URL=https://comment", Source::Environment),
        (
            "Environment=K3S_URL=https://outranked",
            "K3S_URL=https://earlier\nK3S_URL='OLD'\r\n",
            Source::Environment,
        ),
        ("ExecStart=/bin/k3s agent --server ' OLD '", "", Source::CommandLine),
        ("", "K3S_URL=OLD \\\n    ''", Source::Environment),
        ("ExecStart=/bin/k3s agent --server=${WHERE}", "WHERE=\"OLD\"", Source::Environment),
        ("ExecStart=/bin/k3s agent $ARGS", "ARGS=\"--debug --server OLD\"", Source::Environment),
    ] {
        let setting = service(unit, environment, &[]).server().unwrap();
        let (file, found) = setting.place();
        assert_eq!((setting.value.as_str(), found), (OLD, source), "{unit}");
        assert_eq!(setting.replaced_by(&parsed(NEW)).unwrap(), file.content.replace(OLD, NEW), "{unit}");
    }
}

#[test]
fn the_last_file_beats_the_environment_and_loses_to_the_command_line() {
    let configs = ["server: https://first", "server: OLD # here\n", "debug: true"];
    let setting = service("", "K3S_URL=https://other", &configs).server().unwrap();
    assert_eq!(setting.replaced_by(&parsed(NEW)).unwrap(), format!("server: {NEW} # here\n"));
    assert_eq!(
        service("ExecStart=k3s -s https://flag", "", &configs).server().unwrap().value,
        "https://flag"
    );
}

#[test]
fn a_server_that_is_right_already_needs_no_edit_however_often_it_is_written() {
    let environment = "ARGS=\"--server OLD --node-label was=OLD\"";
    let setting = service("ExecStart=/bin/k3s agent $ARGS", environment, &[]).server().unwrap();
    assert_eq!(setting.replaced_by(&parsed(OLD)).unwrap(), file(environment).content);
}

#[test]
fn a_drop_in_may_begin_with_a_byte_order_mark() {
    let mut unit = Unit::default();
    unit.apply(file("\u{feff}[Service]\r\nEnvironment=K3S_URL=OLD\r\n")).unwrap();
    assert_eq!(Service::new(&K3S, None, unit).server().unwrap().value, OLD);
}

#[test]
fn an_address_in_pieces_is_refused() {
    let setting = service("ExecStart=k3s -s https://${HOST}:6443", "HOST=lb", &[]).server().unwrap();
    assert_eq!(setting.value, "https://lb:6443");
    assert_eq!(reason(setting.replaced_by(&parsed(NEW))), "invalid_argument");
}

#[test]
fn a_new_server_inherits_the_clusters_settings_and_not_the_hosts() {
    let running = service(
        "ExecStart=k3s server --cluster-init --secrets-encryption --disable=traefik --node-ip 198.51.100.11",
        "",
        &[
            "cluster-cidr: 203.0.113.0/25\ndisable: [gone]\ntoken: secret",
            "disable: servicelb",
            "disable+: coredns",
        ],
    );
    let expected = json!({"cluster-cidr": "203.0.113.0/25", "disable": ["servicelb", "coredns", "traefik"], "secrets-encryption": "true"});
    assert_eq!(running.shared_settings(), expected);
}

#[test]
fn what_a_new_server_does_not_inherit_is_named() {
    let running = service(
        "ExecStart=k3s server --kube-apiserver-arg=v=2 --token secret",
        "",
        &["ingress-controller: traefik\nnode-ip: 198.51.100.11\nkubelet-arg+: v=2"],
    );
    assert_eq!(running.shared_settings(), json!({"ingress-controller": "traefik"}));
    assert_eq!(running.unshared_settings(), ["kubelet-arg", "kube-apiserver-arg"]);
}

#[test]
fn a_k0s_controller_hands_on_the_flags_that_all_must_share() {
    let mut unit = Unit::default();
    unit.apply(file(
        "[Service]\nExecStart=k0s controller --enable-dynamic-config --disable-components helm -d /srv",
    ))
    .unwrap();
    let expected = json!({"flags": ["--disable-components=helm", "--enable-dynamic-config=true"]});
    assert_eq!(Service::new(&K0S, None, unit).shared_settings(), expected);
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn no_unit_causes_a_panic(text in r#"(-s |\$\{?A\}?|\\x20|[ \\'"\n\r#=aé\u{a0}]){0,24}"#) {
        let found = service(&format!("ExecStart=k3s {text}"), &format!("A={text}"), &[]).server();
        if let Some(setting) = found {
            let edited = setting.replaced_by(&parsed(NEW));
            prop_assert!(edited.is_err() || edited.unwrap().len() + setting.value.len() == setting.place().0.content.len() + NEW.len());
        }
    }
}
