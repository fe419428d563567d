//! Moves a component to its host's own address: the flag, and the probes that would otherwise
//! go on watching another host and kill this one's containers when that host dies.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use serde_json::json;

use super::component::{Component, Flag, Manifest, with_label};
use crate::endpoint::BindAddress;
use crate::values::Version;
use crate::{Result, yaml};

/// The minor versions whose manifests are known.
pub const KNOWN_VERSIONS: RangeInclusive<u32> = 31..=37;
const SCHEDULER_READINESS_SINCE: u32 = 32;
const PROBES: [&str; 3] = ["livenessProbe", "startupProbe", "readinessProbe"];

/// kubeadm applies patches in the order of their names, and `_` puts this one after numbered ones.
pub fn patch_file(component: Component) -> String {
    format!("{}_kubejoin+json.yaml", component.name())
}

/// A JSON patch for kubeadm. Only the scheduler's depends on `version`. It names no probe that
/// the manifest lacks, since that aborts the join.
pub fn patch(component: Component, address: BindAddress, version: Option<Version>) -> String {
    let has_readiness = match component {
        Component::ApiServer => true,
        Component::ControllerManager => false,
        Component::Scheduler => version.is_some_and(|version| version.minor >= SCHEDULER_READINESS_SINCE),
    };
    let add = |path: &str, value: String| {
        format!("- {}\n", json!({"op": "add", "path": format!("/spec/containers/0/{path}"), "value": value}))
    };
    // The last --bind-address wins, so an inherited one need not be found.
    let mut patch = add("command/-", format!("--bind-address={}", address.0));
    if let Some(host) = probe_host(component, address) {
        for probe in &PROBES[..if has_readiness { 3 } else { 2 }] {
            patch += &add(&format!("{probe}/httpGet/host"), host.to_string());
        }
    }
    patch
}

/// The address in such a patch.
pub fn address_in(patch: &str) -> Option<BindAddress> {
    patch.split_once("--bind-address=")?.1.split('"').next()?.parse().ok()
}

/// The manifest with its flag and probes at `address`, and no other byte changed.
pub fn mend(component: Component, source: &str, address: BindAddress) -> Result<String> {
    let manifest = Manifest::parse(source, component.name())?;
    let is_at = |text: &str, ip: IpAddr| text.parse().is_ok_and(|found: BindAddress| found.0 == ip);
    let flag = manifest.flag("bind-address");
    let mut mended = match &flag {
        Some(flag) if is_at(flag.value, address.0) => source.to_owned(),
        Some(flag) => yaml::replace(source, &flag.place, &format!("{}{}", flag.lead, address.0))?,
        // With no flag it listens everywhere already.
        None if address.specific().is_none() => source.to_owned(),
        None => yaml::append(
            source,
            &format!("{}/command", manifest.place),
            &format!("--bind-address={}", address.0),
        )?,
    };
    let Some(host) = probe_host(component, address) else { return Ok(mended) };
    for probe in PROBES {
        let request = &manifest.container[probe]["httpGet"];
        let place = format!("{}/{probe}/httpGet", manifest.place);
        mended = match yaml::text(&request["host"]) {
            Some(current) if !is_at(current, host) => {
                yaml::replace(&mended, &format!("{place}/host"), &host.to_string())?
            }
            // With no host, a probe goes to the node's address, which a wildcard covers.
            None if request.is_object() && address.specific().is_some() => {
                yaml::insert(&mended, &place, "path", "host", &host.to_string())?
            }
            _ => mended,
        };
    }
    Ok(mended)
}

/// Shows in a mirror pod that the kubelet runs the manifest that has it, and restarts a component whose flags stay.
pub const REVISION_LABEL: &str = "kubejoin.cluster/addresses";

pub fn revision(addresses: &BTreeMap<String, IpAddr>) -> String {
    format!("r{}", &super::local_proxy::checksum(&format!("{addresses:?}"))[..12])
}

/// kubeadm remembers a host's first address in an annotation. That stays, since an upgrade gives it to etcd too.
pub const ADVERTISE_PATCH: &str = "kube-apiserver-kubejoin-advertise+json.json";

pub fn advertise_patch(ip: IpAddr) -> String {
    let flag = format!("--advertise-address={ip}");
    format!("{}\n", serde_json::json!([{"op": "add", "path": "/spec/containers/0/command/-", "value": flag}]))
}

/// The manifest of a component that moves to `address`. An API server advertises an address that it is bound to.
pub fn moved(
    component: Component,
    source: &str,
    address: Option<BindAddress>,
    revision: &str,
) -> Result<String> {
    let mut moved = address.map_or(Ok(source.to_owned()), |address| mend(component, source, address))?;
    if let Some(ip) = address.and_then(BindAddress::specific).filter(|_| component == Component::ApiServer) {
        let manifest = Manifest::parse(&moved, component.name())?;
        if let Some(flag) = manifest.flag("advertise-address") {
            moved = yaml::replace(&moved, &flag.place, &format!("{}{ip}", flag.lead))?;
        }
    }
    with_label(&moved, REVISION_LABEL, revision)
}

/// All that a diff shows of a manifest.
pub fn shown(component: Component, source: &str, with_advertised: bool) -> String {
    let advertised = advertising(source).filter(|_| with_advertised);
    let all = addresses(component, source).unwrap_or_default().into_iter().chain(advertised);
    all.map(|(label, address)| format!("{label}: {address}\n")).collect()
}

/// The effective bind address and the probes' hosts, each with its label. This is all that a diff
/// shows of a manifest, whose other flags may hold secrets.
pub fn addresses(component: Component, source: &str) -> Result<Vec<(&'static str, String)>> {
    let manifest = Manifest::parse(source, component.name())?;
    let flag = manifest.flag("bind-address").map(|flag| ("--bind-address", flag.value.to_owned()));
    let probe = |name| Some((name, yaml::text(&manifest.container[name]["httpGet"]["host"])?.to_owned()));
    Ok(flag.into_iter().chain(PROBES.into_iter().filter_map(probe)).collect())
}

/// Whether the manifest names an address that its host does not have.
pub fn is_inherited(component: Component, source: &str, is_local: impl Fn(IpAddr) -> bool) -> Result<bool> {
    let addresses = addresses(component, source)?;
    Ok(addresses
        .iter()
        .filter_map(|(_, text)| text.parse::<BindAddress>().ok()?.specific())
        .any(|ip| !is_local(ip)))
}

/// The API server's manifest with its own advertise address, if it has inherited one of `others`.
/// Any other address may be meant, as that of a balancer or of NAT.
pub fn without_inherited_advertising(source: &str, others: &[IpAddr]) -> Result<Option<String>> {
    let manifest = Manifest::parse(source, Component::ApiServer.name())?;
    let flag = manifest.flag("advertise-address");
    let inherited = flag.filter(|flag| flag.value.parse().is_ok_and(|ip| others.contains(&ip)));
    let mend =
        |(flag, own): (Flag<'_>, IpAddr)| yaml::replace(source, &flag.place, &format!("{}{own}", flag.lead));
    inherited.zip(Manifest::own_advertise_address(source)).map(mend).transpose()
}

/// The advertise address, with its label, for a diff.
pub fn advertising(source: &str) -> Option<(&'static str, String)> {
    let manifest = Manifest::parse(source, Component::ApiServer.name()).ok()?;
    Some(("--advertise-address", manifest.flag("advertise-address")?.value.to_owned()))
}

/// `None` leaves the probes alone: under a wildcard, the API server's follow its advertise address.
fn probe_host(component: Component, address: BindAddress) -> Option<IpAddr> {
    address.specific().or((component != Component::ApiServer).then_some(IpAddr::V4(Ipv4Addr::LOCALHOST)))
}
