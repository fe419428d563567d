//! Option types that validate themselves.

use join_core::values::{Lifetime, Version};
use join_core::{FilePath, Timeout};

use crate::support::{parsed, reason};

#[test]
fn a_lifetime_is_seconds_or_gos_notation_and_never_forever() {
    for (text, seconds) in [("900", 900), ("1s", 1), ("15M", 900), ("1h30m5s", 5405), ("24h0m0s", 86400)] {
        assert_eq!(parsed::<Lifetime>(text).0.as_secs(), seconds, "{text}");
    }
    for text in ["", "0", "0s", "-1", "24h1s", "1d", "500ms", "h", "1h30", "99999999999h"] {
        assert_eq!(reason(text.parse::<Lifetime>()), "invalid_argument", "{text}");
    }
}

#[test]
fn a_version_may_lack_its_v_or_patch_and_may_have_a_suffix() {
    for (text, patch) in
        [("1.34", None), ("v1.34.3", Some(3)), ("1.34.3-1.1", Some(3)), ("v1.34.3+k0s.0", Some(3))]
    {
        assert_eq!(parsed::<Version>(text), Version { minor: 34, patch }, "{text}");
    }
    assert_eq!(parsed::<Version>("1.34.3").to_string(), "v1.34.3");
    for text in ["", "1", "2.0.0", "1.34.", "1.34.3.1", "1.x", "latest"] {
        assert_eq!(reason(text.parse::<Version>()), "invalid_argument", "{text}");
    }
}

#[test]
fn a_timeout_is_above_zero_and_at_most_a_day() {
    assert_eq!(Timeout::try_from(0.25).unwrap().duration().as_millis(), 250);
    for seconds in [0.0, -1.0, 86401.0, f64::NAN, f64::INFINITY] {
        assert_eq!(reason(Timeout::try_from(seconds)), "invalid_argument", "{seconds}");
    }
}

#[test]
fn content_in_place_of_a_path_is_refused_without_being_quoted() {
    let tokens = ["K10::node:hunter2", "abcdef.hunter2hunter2xx", "https://admin:hunter2@a"];
    let documents = ["token: hunter2\n", "{\"token\": \"hunter2\"}", "kubeadm join --token hunter2"];
    for text in [tokens, documents].concat() {
        assert!(!text.parse::<FilePath>().unwrap_err().msg.contains("hunter2"));
    }
}
