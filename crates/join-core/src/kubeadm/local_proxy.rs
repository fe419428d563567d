//! The static pod that passes connections from a node's loopback address to every control plane.
//!
//! Its manifest has the name and the checksum that Kubespray gives it, so each can take over the other's.

use std::path::{Path, PathBuf};

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::values::hex;
use crate::{Address, Endpoint, Fault, Host, Result, yaml};

/// Not /etc/haproxy or /etc/nginx, which may belong to a service of the host's.
pub const FOLDER: &str = "/etc/kubernetes/kubejoin/proxy";
pub const POD_SELECTOR: &str = "k8s-app in (kube-haproxy,kube-nginx)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Haproxy,
    Nginx,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proxy {
    /// `haproxy` or `nginx`.
    pub kind: Kind,
    /// Its image, if that is known.
    pub image: Option<String>,
    /// Its port on 127.0.0.1.
    pub port: u16,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Installed {
    #[serde(flatten)]
    pub proxy: Proxy,
    /// The API servers that it leads to. Empty if its configuration is newer than its pod.
    pub servers: Vec<Endpoint>,
}

/// A pod's manifest, and where its configuration is on the host.
pub struct StaticPod {
    pub kind: Kind,
    pub pod: Value,
    pub configuration: PathBuf,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Haproxy, Self::Nginx];

    pub fn name(self) -> &'static str {
        if self == Self::Haproxy { "haproxy" } else { "nginx" }
    }

    fn pod_name(self) -> &'static str {
        if self == Self::Haproxy { "haproxy" } else { "nginx-proxy" }
    }

    pub fn manifest_file(self) -> String {
        format!("{}.yml", self.pod_name())
    }

    pub fn usual_tag(self) -> &'static str {
        if self == Self::Haproxy { "3.2.19-alpine" } else { "1.30.1-alpine" }
    }

    fn configuration_in_pod(self) -> &'static Path {
        Path::new(if self == Self::Haproxy {
            "/usr/local/etc/haproxy/haproxy.cfg"
        } else {
            "/etc/nginx/nginx.conf"
        })
    }

    pub fn checksum_key(self) -> String {
        format!("{}-cfg-checksum", self.name())
    }

    fn server_line(self, server: &Endpoint) -> String {
        let address = server.authority();
        match self {
            Self::Haproxy => {
                format!("server {} {address} check check-ssl verify none", address.replace(['[', ']'], ""))
            }
            Self::Nginx => format!("server {address};"),
        }
    }

    fn server_in(self, line: &str) -> Option<Endpoint> {
        let place = if self == Self::Haproxy { 1 } else { 0 };
        let word = line.trim_start().strip_prefix("server ")?.split_whitespace().nth(place)?;
        let address: Address = word.trim_end_matches(';').parse().ok()?;
        address.port.map(|port| address.or_port(port))
    }

    pub fn servers(self, configuration: &str) -> Vec<Endpoint> {
        configuration.lines().filter_map(|line| self.server_in(line)).collect()
    }

    /// The lines of servers that stay are left as they are, like all the rest.
    pub fn with_servers(self, configuration: &str, servers: &[Endpoint]) -> Result<String> {
        let lines: Vec<_> = configuration.split_inclusive('\n').collect();
        let last = lines.iter().rposition(|line| self.server_in(line).is_some());
        let last =
            last.ok_or_else(|| Fault::invalid_argument("the proxy's configuration names no API server"))?;
        let indent = &lines[last][..lines[last].len() - lines[last].trim_start().len()];
        let present = self.servers(configuration);
        let stays = |line: &&&str| self.server_in(line).is_none_or(|server| servers.contains(&server));
        let kept =
            lines[..=last].iter().filter(stays).map(|line| format!("{}\n", line.trim_end_matches('\n')));
        let added = servers.iter().filter(|server| !present.contains(server));
        let added = added.map(|server| format!("{indent}{}\n", self.server_line(server)));
        Ok(kept.chain(added).chain(lines[last + 1..].iter().map(ToString::to_string)).collect())
    }
}

impl Proxy {
    pub fn url(&self) -> Endpoint {
        Endpoint::new(Host::LOOPBACK, self.port)
    }

    pub fn configuration(&self, servers: &[Endpoint]) -> String {
        let (template, indent) = match self.kind {
            Kind::Haproxy => (include_str!("files/haproxy.cfg"), "    "),
            Kind::Nginx => (include_str!("files/nginx.conf"), "        "),
        };
        let lines: String =
            servers.iter().map(|server| format!("{indent}{}\n", self.kind.server_line(server))).collect();
        template.replace("{port}", &self.port.to_string()).replace("{servers}\n", &lines)
    }

    /// The checksum has the kubelet restart the pod when its configuration changes.
    pub fn manifest(&self, image: &str, configuration: &str) -> String {
        let kind = self.kind;
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "name": kind.pod_name(),
                "namespace": "kube-system",
                "labels": {"k8s-app": format!("kube-{}", kind.name())},
                "annotations": {kind.checksum_key(): checksum(configuration)},
            },
            "spec": {
                "hostNetwork": true,
                "priorityClassName": "system-node-critical",
                "priority": 2_000_001_000,
                // Watches never end, so a gentle stop would only keep its successor from starting.
                "terminationGracePeriodSeconds": 1,
                "containers": [{
                    "name": kind.pod_name(),
                    "image": image,
                    "imagePullPolicy": "IfNotPresent",
                    "resources": {"requests": {"cpu": "25m", "memory": "32Mi"}},
                    "volumeMounts": [{"name": "configuration", "mountPath": kind.configuration_in_pod().parent(), "readOnly": true}],
                }],
                "volumes": [{"name": "configuration", "hostPath": {"path": FOLDER}}],
            },
        });
        format!("{pod:#}\n")
    }
}

impl StaticPod {
    /// `None` for a pod that is not marked as such a proxy.
    pub fn of(pod: Value) -> Option<Self> {
        let kind = Kind::ALL
            .into_iter()
            .find(|kind| pod["metadata"]["annotations"][kind.checksum_key()].is_string())?;
        let folder = yaml::text(&pod["spec"]["volumes"][0]["hostPath"]["path"])?;
        Some(Self {
            kind,
            configuration: Path::new(folder).join(kind.configuration_in_pod().file_name()?),
            pod,
        })
    }

    pub fn proxy(&self, port: u16) -> Proxy {
        let image = yaml::text(&self.pod["spec"]["containers"][0]["image"]).map(str::to_owned);
        Proxy { kind: self.kind, image, port }
    }

    pub fn installed(&self, configuration: &str) -> Option<Installed> {
        let listener = configuration.split_whitespace().find_map(|word| word.strip_prefix("127.0.0.1:"))?;
        let is_applied =
            self.pod["metadata"]["annotations"][self.kind.checksum_key()] == checksum(configuration);
        let servers = if is_applied { self.kind.servers(configuration) } else { Vec::new() };
        Some(Installed { proxy: self.proxy(listener.trim_end_matches(';').parse().ok()?), servers })
    }
}

pub fn checksum(configuration: &str) -> String {
    hex(digest(&SHA1_FOR_LEGACY_USE_ONLY, configuration.as_bytes()).as_ref())
}
