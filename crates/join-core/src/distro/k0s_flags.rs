//! The flags of `k0s install` that the operator or another controller provides.

use serde_json::Value;

use super::{Role, k0s};
use crate::{Fault, Result, yaml};

/// `k0s install worker` refuses these, and one list of flags often serves every host.
const OF_CONTROLLERS: &str = "config disable-components enable-dynamic-config enable-k0s-cloud-provider \
    enable-metrics-scraper enable-worker feature-gates init-only k0s-cloud-provider-port \
    k0s-cloud-provider-update-frequency kube-controller-manager-extra-args no-taints single";

/// Those under [`k0s::FLAGS_KEY`], each as `--name` or `--name=value`. They may be spelt as for a shell.
pub(super) fn given(settings: &Value, role: Role) -> Result<Vec<String>> {
    let given = &settings[k0s::FLAGS_KEY];
    let entries =
        if given.is_array() || given.is_null() { yaml::items(given) } else { std::slice::from_ref(given) };
    let mut flags: Vec<String> = Vec::new();
    for entry in entries {
        let text = entry.as_str().ok_or_else(malformed)?.trim();
        let (name, value) = text.split_once(['=', ' ']).unwrap_or((text, ""));
        match flags.last_mut() {
            _ if text.is_empty() => {}
            _ if text.starts_with('-') && name == text => flags.push(text.to_owned()),
            _ if text.starts_with('-') => flags.push(format!("{name}={}", unquoted(value.trim()))),
            Some(last) if !last.contains('=') => *last += &format!("={text}"),
            _ => return Err(malformed()),
        }
    }
    let is_controllers = |flag: &str| {
        OF_CONTROLLERS
            .split(' ')
            .any(|name| flag.split('=').next().and_then(|it| it.strip_prefix("--")) == Some(name))
    };
    flags.retain(|flag| role == Role::ControlPlane || !is_controllers(flag));
    Ok(flags)
}

/// The value that counts.
pub(super) fn value<'a>(flags: &'a [String], name: &str) -> Option<&'a str> {
    flags.iter().rev().find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='))
}

fn unquoted(value: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}

fn malformed() -> Fault {
    Fault::invalid_argument("option `overrides`: `flags` has an entry that is no flag")
        .with_hint("Write each as --name=value, in kubejoin_distribution_config.")
}
