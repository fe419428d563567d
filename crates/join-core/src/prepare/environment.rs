//! Proxies and mirrors. Their passwords appear only in the two environments of the plan.

use std::str::FromStr;

use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::facts::proxy_files;
use super::{Planner, Request};
use crate::endpoint::distinct;
use crate::values::{is_token, text_option};
use crate::{Address, Fault, Result, Secret};

const ALWAYS_DIRECT: [&str; 5] = ["localhost", "127.0.0.1", "::1", "svc", "cluster.local"];

/// A URL, split from its login.
pub(super) struct Mirror {
    url: String,
    login: Option<Secret>,
}

impl Mirror {
    fn parse(text: &str, schemes: &[&str]) -> Option<Self> {
        let mut url = Url::parse(text).ok().filter(|url| schemes.contains(&url.scheme()))?;
        // After an unescaped /, ? or # in a password, the login would pass for the host.
        if url.query().is_some() || url.fragment().is_some() || url.path().contains('@') {
            return None;
        }
        let login =
            [Some(url.username()), url.password()].into_iter().flatten().collect::<Vec<_>>().join(":");
        let login = (!login.is_empty()).then(|| escaped(&login).into());
        if login.is_some() {
            url.set_username("").and(url.set_password(None)).ok()?;
        }
        Some(Self { url: escaped(url.as_str().trim_end_matches('/')), login })
    }
}

/// The one character that `Url` leaves and that would end a quoted value.
fn escaped(text: &str) -> String {
    text.replace('\'', "%27")
}

impl FromStr for Mirror {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, &["https", "http", "ftp", "file"]).ok_or_else(|| {
            Fault::invalid_argument("expected a URL such as https://mirror.example.com/release")
        })
    }
}
text_option!(Mirror);

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "Secret")]
pub(super) struct Proxy {
    url: Secret,
    has_login: bool,
}

impl TryFrom<Secret> for Proxy {
    type Error = Fault;

    fn try_from(text: Secret) -> Result<Self> {
        let text = text.expose().trim();
        let text = if text.contains("://") { text.to_owned() } else { format!("http://{text}") };
        let Mirror { url, login } = Mirror::parse(&text, &["http", "https", "socks5", "socks5h"]).ok_or_else(|| {
            Fault::invalid_argument(
                "expected a URL such as http://proxy.example.com:3128, with any / ? # in a password percent-encoded",
            )
        })?;
        let (scheme, address) = url.split_once("://").unwrap_or_default();
        // `Url` drops a scheme's usual port, and curl would then take 1080.
        let port = match (scheme, address.rsplit([']', '/']).next().is_some_and(|end| end.contains(':'))) {
            ("http", false) if !address.contains('/') => ":80",
            _ => "",
        };
        let user = login.as_ref().map(|login| format!("{}@", login.expose())).unwrap_or_default();
        Ok(Self { url: format!("{scheme}://{user}{address}{port}").into(), has_login: login.is_some() })
    }
}

/// Entries of `NO_PROXY`. A URL stands for its host.
pub(super) struct Exemptions(Vec<String>);

impl FromStr for Exemptions {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let entry = |word: &str| {
            if word == "*" || word.parse::<IpNet>().is_ok() {
                return Some(word.to_owned());
            }
            let name = word.trim_start_matches(['*', '.']);
            let is_pattern = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-*".contains(&byte));
            match name.replacen("http://", "https://", 1).parse::<Address>() {
                _ if is_token(word) => None,
                Ok(address) if name == word => Some(address.host.to_string()),
                Ok(address) => Some(format!(".{}", address.host)),
                // Such as `198.51.*`, which some programs understand.
                Err(_) => (is_pattern && !word.starts_with('-')).then(|| word.to_owned()),
            }
        };
        let words = text.split([',', ';', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty());
        let entries: Option<_> = words.map(entry).collect();
        entries.map(Self).ok_or_else(|| Fault::invalid_argument("expected host names, addresses or subnets"))
    }
}
text_option!(Exemptions);

#[derive(Clone, Copy)]
pub(super) enum Site {
    Kubernetes,
    GitHub,
}

impl Site {
    pub fn address(self, request: &Request) -> (&str, Option<&Secret>) {
        let mirror = match self {
            Self::Kubernetes => &request.release_url,
            Self::GitHub => &request.github_url,
        };
        mirror.as_ref().map_or((self.usual_url(), None), |mirror| (&mirror.url, mirror.login.as_ref()))
    }

    pub fn is_mirrored(self, request: &Request) -> bool {
        self.address(request).0 != self.usual_url()
    }

    fn usual_url(self) -> &'static str {
        match self {
            Self::Kubernetes => "https://dl.k8s.io/release",
            Self::GitHub => "https://github.com",
        }
    }

    pub fn login_variable(self) -> &'static str {
        match self {
            Self::Kubernetes => "release_login",
            Self::GitHub => "github_login",
        }
    }
}

impl Planner<'_> {
    pub(super) fn download_environment(&mut self) {
        if self.plan.packages.is_empty() && self.plan.downloads.is_empty() {
            return;
        }
        self.plan.download_environment = self.proxy_environment();
        self.plan.has_secret |= self.proxy_has_login();
        for site in [Site::Kubernetes, Site::GitHub] {
            if let (_, Some(login)) = site.address(self.request) {
                self.plan.download_environment +=
                    &format!("{}='{}'\n", site.login_variable(), login.expose());
                self.plan.has_secret = true;
            }
        }
    }

    /// Returns whether the runtime must be restarted for it. `prefix` goes in front of the variables' names.
    pub(super) fn runtime_proxy(&mut self, service: &str, prefix: &str) -> bool {
        let [drop_in, file] = proxy_files(service);
        let environment: String =
            self.proxy_environment().lines().flat_map(|line| [prefix, line, "\n"]).collect();
        let has_drop_in = self.facts.files.contains_key(&drop_in);
        if environment.is_empty() {
            // Emptied and not removed, so that its date shows whether the runtime has restarted since.
            if self.facts.files.get(&file).is_none_or(String::is_empty) {
                return false;
            }
        } else if has_drop_in && self.facts.files.get(&file) == Some(&environment) {
            return false;
        }
        self.plan.need(format!("{service}'s proxy settings"));
        // Every user can read a unit's `Environment`.
        self.plan.file(
            drop_in,
            format!("# Written by kubejoin.cluster.prepare.\n[Service]\nEnvironmentFile=-{file}\n"),
        );
        self.plan.runtime_environment_file = Some(file);
        self.plan.runtime_environment = environment;
        self.plan.has_secret |= self.proxy_has_login();
        true
    }

    fn proxy_has_login(&self) -> bool {
        [&self.request.http_proxy, &self.request.https_proxy]
            .into_iter()
            .flatten()
            .any(|proxy| proxy.has_login)
    }

    /// Lines that sh and systemd read alike. Programs differ in the letter case that they look for.
    fn proxy_environment(&self) -> String {
        let Request { http_proxy, https_proxy, no_proxy, additional_no_proxy, direct, .. } = self.request;
        if http_proxy.is_none() && https_proxy.is_none() {
            return String::new();
        }
        let given = no_proxy.iter().chain(additional_no_proxy).chain(direct).flat_map(|entries| &entries.0);
        let entries = distinct(given.map(String::as_str).chain(ALWAYS_DIRECT));
        // curl knows the star only when it stands alone.
        let exempt = if entries.contains(&"*") { "*".to_owned() } else { entries.join(",") };
        let values = [
            ("http_proxy", http_proxy.as_ref().map(|proxy| proxy.url.expose())),
            ("https_proxy", https_proxy.as_ref().map(|proxy| proxy.url.expose())),
            ("no_proxy", Some(exempt.as_str())),
        ];
        let lines = values.into_iter().filter_map(|(name, value)| {
            value.map(|value| format!("{name}='{value}'\n{}='{value}'\n", name.to_ascii_uppercase()))
        });
        lines.collect()
    }
}
