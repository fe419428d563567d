//! What the topics share.

use std::fmt::Debug;
use std::str::FromStr;

use join_core::Result;
use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The same cases on every run, and no files left behind.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(6443), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn parsed<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

#[track_caller]
pub fn from_json<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// `base` with the top-level keys of `extra`.
pub fn with(mut base: Value, extra: Value) -> Value {
    base.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    base
}

/// The name of the failure's reason, or `ok`.
pub fn reason<T>(outcome: Result<T>) -> String {
    outcome.map_or_else(|fault| fault.reason.to_string(), |_| "ok".to_owned())
}

pub fn hash(digit: char) -> String {
    format!("sha256:{}", digit.to_string().repeat(64))
}
