//! What the targets share. Each target's own file says what it holds to be true of any input.

use std::fmt::Debug;

use join_core::Endpoint;

/// The secret in the seeds' tokens.
pub const SECRET: &str = "notarealsecret00";

/// Servers to write into things: the second needs quotes in YAML.
pub fn replacements() -> [Endpoint; 2] {
    ["https://new.example.com:7443", "https://[2001:db8::2]:6443"].map(|url| url.parse().unwrap())
}

#[track_caller]
pub fn assert_keeps_secret(shown: &impl Debug) {
    assert!(!format!("{shown:?}").contains(SECRET), "{shown:?}");
}

/// Nothing differs between the two texts but one stretch, which `new` fills, with or without quotes.
#[track_caller]
pub fn assert_one_splice(before: &str, after: &str, new: &str) {
    let is_splice = |spelling: &str| {
        (0..after.len()).filter_map(|start| after.split_at_checked(start)).any(|(head, rest)| {
            let tail = rest.strip_prefix(spelling);
            tail.is_some_and(|tail| before.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail)))
        })
    };
    assert!(is_splice(new) || is_splice(&format!("{new:?}")), "{before:?} became {after:?}");
}
