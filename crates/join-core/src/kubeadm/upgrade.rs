//! What kubeadm forgets when it makes a control plane's manifests anew.

use std::net::IpAddr;

use serde_json::Value;

use super::component::{Component, Listener, Manifest, extra_argument, extra_arguments};
use crate::endpoint::BindAddress;
use crate::values::Version;
use crate::{Result, yaml};

/// The flags that kubeadm itself gives the components and etcd, or their beginnings.
const OWN_FLAGS: &str = "advertise-address advertise-client-urls allocate-node-cidrs allow-privileged authentication-kubeconfig \
    authorization-kubeconfig authorization-mode bind-address cert-file client-ca-file client-cert-auth cluster-cidr cluster-name \
    cluster-signing-cert-file cluster-signing-key-file controllers data-dir enable-admission-plugins enable-bootstrap-token-auth etcd-cafile \
    etcd-certfile etcd-keyfile etcd-servers experimental-initial-corrupt-check experimental-watch-progress-notify-interval \
    initial- key-file kubeconfig kubelet-client- kubelet-preferred-address-types leader-elect listen- name \
    peer- proxy-client- requestheader- root-ca-file secure-port service-account-issuer service-account-key-file \
    service-account-private-key-file service-account-signing-key-file service-cluster-ip-range snapshot-count tls-cert-file \
    tls-private-key-file trusted-ca-file use-service-account-credentials watch-progress-notify-interval";

/// The flags of a manifest that neither kubeadm, the cluster's configuration nor one of `patches` explains.
pub fn hand_edits(name: &str, source: &str, cluster: &Value, patches: &str) -> Result<Vec<String>> {
    let component = Component::ALL.into_iter().find(|component| component.name() == name);
    let configured =
        extra_arguments(component.map_or(&cluster["etcd"]["local"], |it| &cluster[it.configuration_key()]));
    let is_own = |flag: &str| {
        OWN_FLAGS.split(' ').any(|own| own == flag || (own.ends_with('-') && flag.starts_with(own)))
            || (component.is_none() && flag == "feature-gates")
    };
    let is_explained = |flag: &&str| {
        is_own(flag)
            || configured.iter().any(|(name, _)| name == flag)
            || patches.contains(&format!("--{flag}"))
    };
    let manifest = Manifest::parse(source, name)?;
    let flags = manifest.words().into_iter().filter_map(|word| word.strip_prefix("--")?.split('=').next());
    Ok(flags.filter(|flag| !is_explained(flag)).map(|flag| format!("--{flag} of {name}")).collect())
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
