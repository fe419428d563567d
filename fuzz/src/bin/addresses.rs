//! Addresses and small values. What is accepted prints as text that means the same, to us and to
//! the URL parser that dials it.
#![no_main]

use std::net::IpAddr;

use join_core::endpoint::BindAddress;
use join_core::kubeadm::configuration::node_name;
use join_core::pki::CaHash;
use join_core::values::{Lifetime, Version};
use join_core::{Address, Endpoint, FilePath, Host, base64};
use kubejoin_fuzz::assert_keeps_secret;

libfuzzer_sys::fuzz_target!(|text: &str| {
    address(text);
    values(text);
});

fn address(text: &str) {
    let with_password = format!("https://admin:{}@{text}", kubejoin_fuzz::SECRET);
    assert_keeps_secret(&with_password.parse::<Address>().unwrap_err());
    if let Ok(host) = text.parse::<Host>() {
        assert_eq!(text.parse::<Address>().unwrap().host, host);
        assert_eq!(text.parse::<BindAddress>().ok().map(|bind| bind.0), host.ip());
    }
    let Ok(endpoint) = text.parse::<Endpoint>() else { return };
    assert!(text.trim().bytes().all(|byte| byte.is_ascii_graphic()));
    assert_eq!(endpoint.to_string().parse::<Endpoint>().unwrap(), endpoint);
    let url: url::Url = endpoint.to_string().parse().unwrap();
    assert_eq!(url.host_str().unwrap().parse::<Host>().unwrap(), endpoint.host);
    assert_eq!(url.port_or_known_default(), Some(endpoint.port));
    assert!(url.username().is_empty() && url.query().is_none() && url.fragment().is_none());
    // An IPv4 address is accepted only as it prints, or inside an IPv6 address.
    if let Some(IpAddr::V4(ip)) = endpoint.host.ip() {
        assert!(text.contains(&ip.to_string()) || text.to_ascii_lowercase().contains("ffff:"));
    }
}

fn values(text: &str) {
    if let Ok(version) = text.parse::<Version>() {
        let printed: Version = version.to_string().parse().unwrap();
        assert_eq!((printed.minor, printed.patch), (version.minor, version.patch.or(Some(0))));
    }
    if let Ok(Lifetime(lifetime)) = text.parse() {
        assert!((1..=86400).contains(&lifetime.as_secs()));
        assert_eq!(format!("{}s", lifetime.as_secs()).parse::<Lifetime>().unwrap().0, lifetime);
    }
    if let Ok(hash) = text.parse::<CaHash>() {
        assert!(hash.to_string().len() == 71 && hash.to_string().eq_ignore_ascii_case(text.trim()));
    }
    if let Ok(path) = text.parse::<FilePath>() {
        assert!(path.to_str() == Some(text) && !text.contains('\n'));
    }
    if let Ok(name) = node_name(text) {
        let url: url::Url = format!("https://a/nodes/{name}").parse().unwrap();
        assert_eq!(url.path(), format!("/nodes/{name}"));
    }
    if let Some(bytes) = base64::decode(text) {
        assert_eq!(base64::encode(bytes), text.split_whitespace().collect::<String>());
    }
}
