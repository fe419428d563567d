//! When a node's certificates expire, and what uses each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

use super::{certificates, parse};
use crate::Result;
use crate::distro::Family;

pub const DAY: i64 = 24 * 3600;
/// With fewer days left, a certificate counts as expiring.
pub const WARNING_DAYS: i64 = 30;
pub const KUBELET: &str = "kubelet";
pub const ADMIN: &str = "admin.conf";

/// A certificate of a control plane.
pub struct Known {
    /// As `kubeadm certs` calls it.
    pub name: &'static str,
    /// In the data folder.
    pub file: &'static str,
    /// The key of the CA that signs it. `None` for a CA.
    pub signer: Option<&'static str>,
    /// The static pod that reads it only when it starts.
    pub user: Option<&'static str>,
}

const CA: Option<&str> = Some("pki/ca.key");
const ETCD_CA: Option<&str> = Some("pki/etcd/ca.key");
const API_SERVER: Option<&str> = Some("kube-apiserver");

pub const KNOWN: [Known; 14] = [
    known("ca", "pki/ca.crt", None, None),
    known("etcd-ca", "pki/etcd/ca.crt", None, None),
    known("front-proxy-ca", "pki/front-proxy-ca.crt", None, None),
    known("apiserver", "pki/apiserver.crt", CA, API_SERVER),
    known("apiserver-kubelet-client", "pki/apiserver-kubelet-client.crt", CA, API_SERVER),
    known("apiserver-etcd-client", "pki/apiserver-etcd-client.crt", ETCD_CA, API_SERVER),
    known("front-proxy-client", "pki/front-proxy-client.crt", Some("pki/front-proxy-ca.key"), API_SERVER),
    known("etcd-server", "pki/etcd/server.crt", ETCD_CA, Some("etcd")),
    known("etcd-peer", "pki/etcd/peer.crt", ETCD_CA, Some("etcd")),
    known("etcd-healthcheck-client", "pki/etcd/healthcheck-client.crt", ETCD_CA, None),
    known(ADMIN, ADMIN, CA, None),
    known("super-admin.conf", "super-admin.conf", CA, None),
    known("controller-manager.conf", "controller-manager.conf", CA, Some("kube-controller-manager")),
    known("scheduler.conf", "scheduler.conf", CA, Some("kube-scheduler")),
];

const OF_K0S: [Known; 13] = [
    known("ca", "pki/ca.crt", None, None),
    known("etcd-ca", "pki/etcd/ca.crt", None, None),
    known("front-proxy-ca", "pki/front-proxy-ca.crt", None, None),
    known("apiserver", "pki/server.crt", CA, None),
    known("apiserver-kubelet-client", "pki/apiserver-kubelet-client.crt", CA, None),
    known("apiserver-etcd-client", "pki/apiserver-etcd-client.crt", ETCD_CA, None),
    known("front-proxy-client", "pki/front-proxy-client.crt", Some("pki/front-proxy-ca.key"), None),
    known("etcd-server", "pki/etcd/server.crt", ETCD_CA, None),
    known("etcd-peer", "pki/etcd/peer.crt", ETCD_CA, None),
    known(ADMIN, "pki/admin.conf", CA, None),
    known("controller-manager", "pki/ccm.crt", CA, None),
    known("scheduler", "pki/scheduler.crt", CA, None),
    known("k0s-api", "pki/k0s-api.crt", CA, None),
];

const CLIENT_CA: Option<&str> = Some("server/tls/client-ca.key");
const ETCD_SERVER_CA: Option<&str> = Some("server/tls/etcd/server-ca.key");

const OF_SUPERVISED: [Known; 14] = [
    known("ca", "server/tls/server-ca.crt", None, None),
    known("client-ca", "server/tls/client-ca.crt", None, None),
    known("etcd-ca", "server/tls/etcd/server-ca.crt", None, None),
    known("etcd-peer-ca", "server/tls/etcd/peer-ca.crt", None, None),
    known("front-proxy-ca", "server/tls/request-header-ca.crt", None, None),
    known("apiserver", "server/tls/serving-kube-apiserver.crt", Some("server/tls/server-ca.key"), None),
    known("apiserver-kubelet-client", "server/tls/client-kube-apiserver.crt", CLIENT_CA, None),
    known("apiserver-etcd-client", "server/tls/etcd/client.crt", ETCD_SERVER_CA, None),
    known(
        "front-proxy-client",
        "server/tls/client-auth-proxy.crt",
        Some("server/tls/request-header-ca.key"),
        None,
    ),
    known("etcd-server", "server/tls/etcd/server-client.crt", ETCD_SERVER_CA, None),
    known("etcd-peer", "server/tls/etcd/peer-server-client.crt", Some("server/tls/etcd/peer-ca.key"), None),
    known(ADMIN, "server/tls/client-admin.crt", CLIENT_CA, None),
    known("controller-manager", "server/tls/client-controller.crt", CLIENT_CA, None),
    known("scheduler", "server/tls/client-scheduler.crt", CLIENT_CA, None),
];

pub fn known_to(family: Family) -> &'static [Known] {
    match family {
        Family::Kubeadm => &KNOWN,
        Family::K0s => &OF_K0S,
        Family::Supervised => &OF_SUPERVISED,
    }
}

const fn known(
    name: &'static str,
    file: &'static str,
    signer: Option<&'static str>,
    user: Option<&'static str>,
) -> Known {
    Known { name, file, signer, user }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Expiry {
    /// As `kubeadm certs` calls it, or `kubelet` for the kubelet's client certificate.
    pub name: String,
    /// The day on which it expires, in UTC.
    pub expires: String,
    /// The whole days that are left by the host's clock. Negative once it has expired.
    pub days_left: i64,
    /// Whether the key of its CA is on the host.
    #[serde(default)]
    pub can_renew: bool,
}

impl Expiry {
    /// Of the first certificate in `pem`. Times are seconds since 1970.
    pub fn of(name: &str, pem: &str, now: i64, can_renew: bool) -> Result<Self> {
        let end = parse(&certificates(pem)?[0])?.validity().not_after.timestamp();
        Ok(Self {
            name: name.to_owned(),
            expires: date(end),
            days_left: (end - now).div_euclid(DAY),
            can_renew,
        })
    }

    pub fn has_expired(&self) -> bool {
        self.days_left < 0
    }

    pub fn is_ca(&self) -> bool {
        self.name == "ca" || self.name.ends_with("-ca")
    }

    pub fn is_kubelets(&self) -> bool {
        self.name == KUBELET
    }
}

/// As in 2026-12-29.
pub fn date(seconds: i64) -> String {
    OffsetDateTime::from_unix_timestamp(seconds).map(|time| time.date().to_string()).unwrap_or_default()
}
