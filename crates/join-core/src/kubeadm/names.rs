//! The names in the API servers' certificates.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Fault, Host, Result, yaml};

/// An IP address or a DNS name, which may begin with `*.`, as a certificate has it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name(String);

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ServingCertificate {
    /// What it is valid for.
    pub names: Vec<String>,
    /// Whether the CA's key is beside it.
    pub can_reissue: bool,
}

impl FromStr for Name {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let (star, rest) = text.trim().strip_prefix("*.").map_or(("", text), |rest| ("*.", rest));
        match rest.parse::<Host>()? {
            // kubeadm would leave these out, and only warn.
            Host::Name(name) if name.contains('_') => Err(Fault::invalid_argument("a DNS name has no `_`")),
            Host::Ip(_) if !star.is_empty() => {
                Err(Fault::invalid_argument("only a DNS name can have a wildcard"))
            }
            host => Ok(Self(format!("{star}{}", host.to_string().trim_end_matches('.')))),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl Name {
    pub fn of(host: &Host) -> Option<Self> {
        host.to_string().parse().ok().filter(|_| !host.is_wildcard())
    }

    pub fn is_among(&self, names: &[String]) -> bool {
        let wildcard = self.0.split_once('.').filter(|_| self.0.parse::<IpAddr>().is_err());
        let wildcard = wildcard.map(|(_, domain)| Self(format!("*.{domain}")));
        names
            .iter()
            .filter_map(|name| name.parse().ok())
            .any(|name: Self| name == *self || Some(name) == wildcard)
    }

    /// A host that a certificate with this name is valid for.
    pub fn example(&self) -> Result<Host> {
        self.0.replace('*', "any").parse()
    }
}

pub fn in_configuration(cluster: &Value) -> Vec<String> {
    yaml::items(&cluster["apiServer"]["certSANs"]).iter().filter_map(yaml::text).map(str::to_owned).collect()
}

/// The ClusterConfiguration with these names in front of its `certSANs`.
pub fn added_to(document: &str, names: &[Name]) -> Result<String> {
    let mut intended = yaml::parse(document)?[0].take();
    let all: Vec<_> = names.iter().map(Name::to_string).chain(in_configuration(&intended)).collect();
    intended["apiServer"]["certSANs"] = json!(all);
    // As kubeadm writes the document, lines can be added. Any other form becomes JSON, which it reads too.
    let items: String = names.iter().map(|name| format!("  - \"{name}\"\n")).collect();
    let list = format!("apiServer:\n  certSANs:\n{items}");
    let edits = ["apiServer:\n  certSANs:\n", "apiServer: {}\n", "apiServer:\n"]
        .map(|old| document.replacen(old, &list, 1));
    let is_right = |edited: &String| yaml::parse(edited).is_ok_and(|found| found[0] == intended);
    Ok(edits.into_iter().find(is_right).unwrap_or_else(|| format!("{intended:#}\n")))
}

/// The ClusterConfiguration with these names taken out of its lists of names.
pub fn removed_from(document: &str, names: &[String]) -> Result<String> {
    let goes = |name: &str| {
        name.parse::<Name>().is_ok_and(|name| names.iter().any(|it| it.parse().ok().as_ref() == Some(&name)))
    };
    let mut intended = yaml::parse(document)?[0].take();
    for place in ["/apiServer/certSANs", "/etcd/local/serverCertSANs", "/etcd/local/peerCertSANs"] {
        if let Some(list) = intended
            .pointer_mut(place)
            .filter(|list| yaml::items(list).iter().filter_map(yaml::text).any(goes))
        {
            let kept: Vec<_> = yaml::items(list)
                .iter()
                .filter(|name| !yaml::text(name).is_some_and(goes))
                .cloned()
                .collect();
            *list = if kept.is_empty() { Value::Null } else { kept.into() };
        }
    }
    let is_item =
        |line: &&str| line.trim().strip_prefix("- ").is_some_and(|item| goes(item.trim_matches(['"', '\''])));
    let edited: String = document.split_inclusive('\n').filter(|line| !is_item(line)).collect();
    let is_right = yaml::parse(&edited).is_ok_and(|found| found[0] == intended);
    Ok(if is_right { edited } else { format!("{intended:#}\n") })
}

/// For `kubeadm init phase certs apiserver`. Without the host's name and address, kubeadm would guess them.
pub fn reissue_configuration(
    mut cluster: Value,
    folder: &str,
    node: &str,
    address: IpAddr,
    names: &[String],
) -> String {
    cluster["certificatesDir"] = json!(folder);
    cluster["apiServer"] = json!({"certSANs": names});
    format!("---\n{:#}\n---\n{cluster:#}\n", phase_configuration(&cluster, node, address))
}

/// The InitConfiguration for one of kubeadm's phases on a member.
pub fn phase_configuration(cluster: &Value, node: &str, address: IpAddr) -> Value {
    json!({
        "apiVersion": cluster["apiVersion"],
        "kind": "InitConfiguration",
        "localAPIEndpoint": {"advertiseAddress": address},
        // It is never used. With none, kubeadm looks for one, and fails on a host with two runtimes.
        "nodeRegistration": {"name": node, "criSocket": "unix:///run/containerd/containerd.sock"},
    })
}
