//! Addresses as users write them.

use join_core::endpoint::BindAddress;
use join_core::{Address, Endpoint, Host};
use proptest::prelude::*;

use crate::support::{parsed, reason, seeded};

#[test]
fn an_address_is_a_host_a_host_and_port_or_a_url() {
    for (text, url) in [
        ("198.51.100.1", "https://198.51.100.1:6443"),
        (" 198.51.100.1:8443\n", "https://198.51.100.1:8443"),
        ("HTTPS://API.Example.com/", "https://api.example.com:6443"),
        ("https://api.example.com:443", "https://api.example.com:443"),
        ("api.example.com.:1", "https://api.example.com.:1"),
        ("https://example.com/k8s/clusters/c-1/", "https://example.com:6443/k8s/clusters/c-1"),
        ("2001:db8::1", "https://[2001:db8::1]:6443"),
        ("2001:db8::1:8443", "https://[2001:db8::1:8443]:6443"),
        ("[2001:DB8:0::1]", "https://[2001:db8::1]:6443"),
        ("https://[2001:db8::1]:65535", "https://[2001:db8::1]:65535"),
        ("::ffff:198.51.100.1", "https://198.51.100.1:6443"),
    ] {
        assert_eq!(parsed::<Address>(text).or_port(6443).to_string(), url);
    }
}

#[test]
fn a_kubeconfigs_server_with_no_port_is_on_443() {
    assert_eq!(parsed::<Endpoint>("https://api.example.com").authority(), "api.example.com:443");
}

#[test]
fn a_punycode_name_is_a_name_whatever_it_stands_for() {
    for name in ["xn--bcher-kva.example.com", "xn---y-nttar5sin0xsi"] {
        assert_eq!(parsed::<Endpoint>(name).authority(), format!("{name}:443"));
    }
}

#[test]
fn anything_ambiguous_or_malformed_is_refused() {
    let hosts = [
        "",
        "010.0.0.1",
        "0x7f.1",
        "127.1",
        "2130706433",
        "198.51.100.256",
        "a..b",
        "-a",
        "%61",
        "Xé",
        "A%AA",
    ];
    let lines = ["a b", "a\nb", "a\tb", "a:\n1", "https://a\n.example.com", "https://a/b\nc", "a\0"];
    let ipv6 = ["[198.51.100.1]", "[2001:db8::1", "[2001:db8::1]6443", "fe80::1%eth0", "2001:db8:::1"];
    let ports = ["a:", "a:0", "a:65536", "a:-1", "a:+1", "a:https", ":6443"];
    let urls = ["http://a", "https://", "https://u@a", "https://a/?b", "https://a#b", "a/b", "{{ ip }}"];
    for text in [&hosts[..], &lines, &ipv6, &ports, &urls].concat() {
        assert_eq!(reason(text.parse::<Address>()), "invalid_argument", "{text:?}");
    }
}

#[test]
fn a_refusal_quotes_no_credential() {
    for text in ["https://admin:hunter2@a", "https://a/?token=hunter2", "kubeadm join a:1 --token hunter2"] {
        assert!(!text.parse::<Address>().unwrap_err().msg.contains("hunter2"));
    }
}

#[test]
fn loopback_and_wildcards_are_told_by_value_not_by_substring() {
    let kinds = |texts: &[&str], expected| {
        for host in texts.iter().map(|text| parsed::<Host>(text)) {
            assert_eq!((host.is_loopback(), host.is_wildcard()), expected, "{host}");
        }
    };
    kinds(
        &["LocalHost", "localhost.", "127.9.9.9", "[::1]", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1"],
        (true, false),
    );
    kinds(&["0.0.0.0", "::", "[0::0]", "::ffff:0.0.0.0"], (false, true));
    kinds(&["localhost.example.com", "notlocalhost", "127.0.0.1.example.com", "2001:db8::1"], (false, false));
}

#[test]
fn a_bind_address_is_an_ip_address_with_no_port() {
    assert_eq!(parsed::<BindAddress>("[2001:db8::1]").specific(), Some(parsed("2001:db8::1")));
    assert_eq!(parsed::<BindAddress>("::").specific(), None);
    for text in ["localhost", "198.51.100.1:6443", "198.51.100.0/24"] {
        assert_eq!(reason(text.parse::<BindAddress>()), "invalid_argument", "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn whatever_is_accepted_prints_as_a_url_that_means_the_same(
        text in r"(https://)?([a-fX0-9.:\[\]/_%\né -]{1,9}|\[?[0-9a-f:]{2,9}\]?)(:[0-9]{1,5})?",
    ) {
        if let Ok(endpoint) = text.parse::<Endpoint>() {
            prop_assert_eq!(&parsed::<Endpoint>(&endpoint.to_string()), &endpoint);
            let url = parsed::<url::Url>(&endpoint.to_string());
            prop_assert_eq!(parsed::<Host>(url.host_str().unwrap()), endpoint.host);
            prop_assert_eq!(url.port_or_known_default(), Some(endpoint.port));
        }
    }
}
