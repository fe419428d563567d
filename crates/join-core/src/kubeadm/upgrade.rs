//! What kubeadm forgets when it makes a control plane's manifests anew.

use std::net::IpAddr;

use serde_json::Value;

use super::backup::etcd_data_dir;
use super::component::{Component, Listener, Manifest, extra_argument, extra_arguments};
use crate::endpoint::BindAddress;
use crate::values::Version;
use crate::{Result, yaml};

/// Besides [`OWN_VALUES`], the flags that kubeadm itself gives the components and etcd, or their beginnings.
const OWN_FLAGS: &str = "advertise-client-urls allocate-node-cidrs allow-privileged authentication-kubeconfig \
    authorization-kubeconfig cert-file client-ca-file client-cert-auth cluster-cidr cluster-name cluster-signing-cert-file \
    cluster-signing-key-file enable-bootstrap-token-auth etcd-cafile etcd-certfile etcd-keyfile etcd-servers \
    experimental-initial-corrupt-check experimental-watch-progress-notify-interval initial- key-file kubeconfig \
    kubelet-client- listen- name peer- proxy-client- requestheader- root-ca-file secure-port service-account-key-file \
    service-account-private-key-file service-account-signing-key-file service-cluster-ip-range tls-cert-file \
    tls-private-key-file trusted-ca-file use-service-account-credentials watch-progress-notify-interval";

/// What kubeadm gives those of its flags that operators change by hand.
const OWN_VALUES: [(&str, &[&str]); 7] = [
    ("authorization-mode", &["Node,RBAC"]),
    ("enable-admission-plugins", &["NodeRestriction"]),
    ("kubelet-preferred-address-types", &["InternalIP,ExternalIP,Hostname"]),
    ("controllers", &["*,bootstrapsigner,tokencleaner"]),
    ("leader-elect", &["true"]),
    ("snapshot-count", &["10000"]),
    ("listen-metrics-urls", &["http://127.0.0.1:2381", "http://[::1]:2381"]),
];
/// Patches of kubejoin's keep these.
const ADDRESS_FLAGS: [&str; 2] = ["bind-address", "advertise-address"];
/// The beginnings of the names of kubeadm's own volumes.
const OWN_VOLUMES: [&str; 7] =
    ["ca-certs", "etc-", "usr-", "k8s-certs", "kubeconfig", "flexvolume-dir", "etcd-certs"];

/// The flags and volumes of a manifest that neither kubeadm, the cluster's configuration nor one of `patches` explains.
pub fn hand_edits(name: &str, source: &str, cluster: &Value, patches: &str) -> Result<Vec<String>> {
    let component = Component::ALL.into_iter().find(|component| component.name() == name);
    let settings = component.map_or(&cluster["etcd"]["local"], |it| &cluster[it.configuration_key()]);
    let (configured, data_dir) = (extra_arguments(settings), etcd_data_dir(cluster).display().to_string());
    let domain = yaml::text(&cluster["networking"]["dnsDomain"]).unwrap_or("cluster.local");
    let is_own = |flag: &str, value: &str| match OWN_VALUES.iter().find(|(own, _)| *own == flag) {
        Some((_, values)) => values.contains(&value),
        None if flag == "data-dir" => value == data_dir,
        None if flag == "service-account-issuer" => {
            value == format!("https://kubernetes.default.svc.{domain}")
        }
        None if flag == "feature-gates" => component.is_none(),
        None => OWN_FLAGS.split(' ').any(|own| own == flag || (own.ends_with('-') && flag.starts_with(own))),
    };
    let is_explained = |(flag, value): &(&str, &str)| {
        let values: Vec<_> =
            configured.iter().filter(|(name, _)| name == flag).map(|(_, value)| value.as_str()).collect();
        ADDRESS_FLAGS.contains(flag)
            || patches.contains(&format!("--{flag}"))
            || if values.is_empty() { is_own(flag, value) } else { values.contains(&value.trim()) }
    };
    let manifest = Manifest::parse(source, name)?;
    let flags = manifest
        .words()
        .into_iter()
        .filter_map(|word| word.strip_prefix("--"))
        .map(|flag| flag.split_once('=').unwrap_or((flag, "true")));
    let mut edits: Vec<_> =
        flags.filter(|flag| !is_explained(flag)).map(|(flag, _)| format!("--{flag} of {name}")).collect();
    for volume in yaml::items(&yaml::parse(source)?[0]["spec"]["volumes"]) {
        let (called, path) = (
            volume["name"].as_str().unwrap_or_default(),
            volume["hostPath"]["path"].as_str().unwrap_or_default(),
        );
        let is_own = if called == "etcd-data" {
            path == data_dir
        } else {
            OWN_VOLUMES.iter().any(|own| called.starts_with(own))
        };
        let is_configured =
            yaml::items(&settings["extraVolumes"]).iter().any(|extra| extra["hostPath"] == path);
        edits.extend(
            (!is_own && !is_configured && !patches.contains(called))
                .then(|| format!("the volume {called} of {name}")),
        );
    }
    Ok(edits)
}

/// Where a component listens, if the cluster's configuration alone would have it listen elsewhere.
pub fn own_bind_address(component: Component, source: &str, cluster: &Value) -> Result<Option<BindAddress>> {
    let actual = Listener::from_manifest(component, source)?.bind_address();
    let usual = if component == Component::ApiServer { "0.0.0.0" } else { "127.0.0.1" };
    let shared: BindAddress =
        extra_argument(cluster, component, "bind-address").as_deref().unwrap_or(usual).parse()?;
    Ok((actual.specific() != shared.specific()).then_some(actual))
}

/// The same for the address that the API server advertises.
pub fn own_advertise_address(source: &str, cluster: &Value) -> Option<IpAddr> {
    let actual: IpAddr = super::bind::advertising(source)?.1.parse().ok()?;
    let shared = extra_argument(cluster, Component::ApiServer, "advertise-address")
        .and_then(|address| address.parse().ok());
    (shared.or(Manifest::own_advertise_address(source)) != Some(actual)).then_some(actual)
}

/// By its image's tag.
pub fn version_of(component: Component, source: &str) -> Option<Version> {
    let manifest = Manifest::parse(source, component.name()).ok()?;
    yaml::text(&manifest.container["image"])?
        .split('@')
        .next()?
        .rsplit_once(':')?
        .1
        .split('_')
        .next()?
        .parse()
        .ok()
}

/// Whether two manifests make the same pod, kubejoin's labels aside.
pub fn runs_the_same(one: &str, other: &str) -> Result<bool> {
    Ok(yaml::parse(one)?[0]["spec"] == yaml::parse(other)?[0]["spec"])
}
