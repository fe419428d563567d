//! YAML edits, kubeconfigs, manifests, and the units and configuration of k3s. An edit is refused,
//! or is one splice after which the reader finds the new value; and a second one changes nothing.
#![no_main]

use join_core::distro::service::Service;
use join_core::distro::supervised::K3S;
use join_core::distro::unit::{TextFile, Unit};
use join_core::etcd::{Access, checked_peer_certificate};
use join_core::kubeadm::bind;
use join_core::kubeadm::component::{Component, Listener};
use join_core::kubeconfig::Kubeconfig;
use join_core::{Endpoint, Reason, Result, yaml};
use kubejoin_fuzz::{assert_keeps_secret, assert_one_splice, replacements};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let server = &replacements()[text.len() % 2];
    service(text, server, |text| k3s(text, "", ""));
    service(text, server, |text| k3s("[Service]\nExecStart=k3s agent $ARGS", text, ""));
    if let Err(fault) = yaml::parse(text) {
        return assert_keeps_secret(&fault);
    }
    service(text, server, |text| k3s("", "", text));
    kubeconfig(text, server);
    manifest(text);
    edits(text);
    let _ = (Access::from_manifest(text), checked_peer_certificate(text));
    let _ = Listener::from_configuration(Component::ApiServer, text);
});

fn kubeconfig(source: &str, server: &Endpoint) {
    let Ok(rewritten) = Kubeconfig::parse(source).and_then(|config| config.with_server(server)) else {
        return;
    };
    assert_one_splice(source, &rewritten, &server.to_string());
    let config = Kubeconfig::parse(&rewritten).unwrap();
    assert_eq!(&config.server, server);
    assert_eq!(config.with_server(server).unwrap(), rewritten);
}

fn manifest(source: &str) {
    let (component, address) = (Component::Scheduler, ["203.0.113.9", "2001:db8::"][source.len() % 2]);
    let Ok(mended) = bind::mend(component, source, address.parse().unwrap()) else { return };
    let found = bind::addresses(component, &mended).unwrap();
    assert_eq!(found[0].0, "--bind-address");
    assert!(!bind::is_inherited(component, &mended, |ip| ip.to_string() == address).unwrap());
    assert_eq!(bind::mend(component, &mended, address.parse().unwrap()).unwrap(), mended);
}

/// The user's text, whatever it holds, arrives as text.
fn edits(source: &str) {
    let new = source.lines().last().unwrap_or_default();
    let results = [
        (yaml::replace(source, "/0/a", new), "/0/a"),
        (yaml::append(source, "/0/a", new), "/0/a/1"),
        (yaml::insert(source, "/0/a", "path", "host", new), "/0/a/host"),
    ];
    let before = yaml::parse(source).unwrap();
    for (edited, place) in results.into_iter().filter_map(|(edited, place)| Some((edited.ok()?, place))) {
        let after = yaml::parse(&edited).unwrap();
        assert!(after.pointer(place) == before.pointer(place) || after.pointer(place).unwrap() == new);
        assert_eq!(after[0]["b"], before[0]["b"]);
    }
}

fn service(source: &str, server: &Endpoint, read: impl Fn(&str) -> Result<Service>) {
    let Ok(before) = read(source) else { return };
    // As in the module, a value that is no address is never replaced.
    let Some(setting) = before.server().filter(|setting| setting.value.parse::<Endpoint>().is_ok()) else {
        return;
    };
    let Ok(edited) = setting.replaced_by(server) else { return };
    assert_one_splice(source, &edited, &server.to_string());
    let after = match read(&edited) {
        Err(fault) if fault.reason == Reason::TooLarge => return,
        after => after.unwrap(),
    };
    assert_eq!(after.server().unwrap().value, server.to_string());
    assert_eq!(after.server().unwrap().replaced_by(server).unwrap(), edited);
}

fn k3s(unit_file: &str, environment: &str, config: &str) -> Result<Service> {
    let file = |content: &str| TextFile { path: "file".into(), content: content.to_owned() };
    let mut unit = Unit::default();
    unit.apply(file(unit_file))?;
    unit.apply_environment(file(environment))?;
    let mut service = Service::new(&K3S, None, unit);
    service.add_config(file(config))?;
    Ok(service)
}
