//! Reads the few settings of a runtime that matter here, and writes containerd's.

use serde_json::{Map, Value, json};

use super::facts::Unit;
use super::{Release, cni};
use crate::{Fault, Result};

const HEADER: &str = "# Written by kubejoin.cluster.prepare.";
const CRI: &str = r#"plugins."io.containerd.grpc.v1.cri""#;
const BIN_DIR: &str = "cni.bin_dir";
const BIN_DIRS: &str = "cni.bin_dirs";

/// The file that containerd's service reads.
pub fn path(unit: &Unit) -> &str {
    let words = unit.command();
    let after_flag = words.windows(2).find(|pair| matches!(pair[0], "--config" | "-c")).map(|pair| pair[1]);
    let named = after_flag.or_else(|| words.iter().find_map(|word| word.strip_prefix("--config=")));
    named.filter(|path| path.starts_with('/')).unwrap_or("/etc/containerd/config.toml")
}

fn assignments(toml: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = toml.lines().map(str::trim).filter(|line| !line.starts_with(['#', '[']));
    lines.filter_map(|line| line.split_once('=')).map(|(key, value)| (key.trim(), value.trim()))
}

/// The strings of every setting whose dotted name, with its table's, ends in `key`. Empty ones are left out.
pub(super) fn strings(toml: &str, key: &str) -> Vec<String> {
    let mut found = Vec::new();
    let (mut table, mut is_open_list) = ("", false);
    for line in toml.lines().map(|line| line.split('#').next().unwrap_or_default()) {
        let value = match line.split_once('=') {
            _ if is_open_list => line,
            Some((name, value)) if format!("{table}.{}", name.trim()).ends_with(&format!(".{key}")) => value,
            None if line.trim_start().starts_with('[') => {
                table = line.trim().trim_matches(['[', ']']);
                continue;
            }
            _ => continue,
        };
        is_open_list = (is_open_list || value.contains('[')) && !value.contains(']');
        let quoted = value.split(['"', '\'']).skip(1).step_by(2);
        found.extend(quoted.filter(|text| !text.is_empty()).map(str::to_owned));
    }
    found
}

pub(super) fn has_cri(settings: &str) -> bool {
    !strings(settings, "disabled_plugins").iter().any(|plugin| plugin.split('.').any(|part| part == "cri"))
}

pub(super) fn suits_kubelet(settings: &str) -> bool {
    has_cri(settings)
        && assignments(settings).any(|(key, value)| key == "SystemdCgroup" && value.starts_with("true"))
}

/// Whether it holds the credentials for a registry.
pub(super) fn has_login(file: &str) -> bool {
    assignments(file).any(|(key, _)| {
        let name = key.trim_end_matches(['"', '\'']).to_ascii_lowercase();
        ["password", "auth", "identitytoken", "authorization"].iter().any(|end| name.ends_with(end))
    })
}

pub(super) fn is_ours(file: &str) -> bool {
    file.starts_with(HEADER)
}

/// Earlier releases of the role left the folder of the CNI plugins to the packager.
pub(super) fn is_outdated(file: &str) -> bool {
    is_ours(file) && strings(file, BIN_DIR).is_empty() && strings(file, BIN_DIRS).is_empty()
}

/// Whether it holds no more than the packages of Debian and Docker put there.
pub(super) fn is_stock(file: &str) -> bool {
    assignments(file).all(|(key, value)| {
        matches!(key, "version" | "disabled_plugins" | "bin_dir" | "conf_dir")
            || (key == "path" && value.contains("/var/lib/containerd/opt"))
    })
}

/// The folders for CNI plugins in a configuration that is written with these options.
pub(super) fn cni_folders(options: &Map<String, Value>) -> Vec<String> {
    let lines = flattened(options).into_iter().map(|(key, value)| format!("{key} = {value}\n"));
    cni::folders_in(&lines.collect::<String>())
}

pub(super) fn render(
    containerd: Option<&Release>,
    sandbox_image: Option<&str>,
    options: &Map<String, Value>,
) -> Result<String> {
    let mut settings = Map::new();
    settings.extend(sandbox_image.map(|image| ("sandbox_image".to_owned(), json!(image))));
    settings.extend(flattened(options).into_iter().filter(|(key, _)| key != BIN_DIR && key != BIN_DIRS));
    // Always named, since Debian builds another folder in. 2.1 brought the list, and deprecated the single one.
    let folders = cni_folders(options);
    match containerd.is_some_and(|release| release.numbers >= [2, 1, 0]) {
        true => settings.insert(BIN_DIRS.to_owned(), json!(folders)),
        false => settings.insert(BIN_DIR.to_owned(), json!(folders.first())),
    };
    let mut text =
        format!("{HEADER} containerd 2 reads this version of the format too.\nversion = 2\n\n[{CRI}]\n");
    for (key, value) in &settings {
        let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
        let is_writable = value.as_array().map_or(is_scalar(value), |items| items.iter().all(is_scalar));
        if !is_writable || key.contains(|c: char| c.is_control() || "=#".contains(c)) {
            return Err(Fault::invalid_argument(
                "option `containerd_cri_options`: expected TOML keys, with text, numbers, booleans or lists of them",
            ));
        }
        text += &format!("{key} = {value}\n");
    }
    Ok(format!(
        "{text}\n[{CRI}.containerd.runtimes.runc]\nruntime_type = \"io.containerd.runc.v2\"\n\n\
         [{CRI}.containerd.runtimes.runc.options]\nSystemdCgroup = true\n"
    ))
}

/// Nested mappings as dotted keys. The outermost keys are TOML as the user wrote it.
fn flattened(options: &Map<String, Value>) -> Vec<(String, Value)> {
    fn leaves(key: String, value: &Value) -> Vec<(String, Value)> {
        let Some(entries) = value.as_object() else { return vec![(key, value.clone())] };
        let below = |(name, value): (&String, &Value)| {
            let is_bare = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
            leaves(if is_bare { format!("{key}.{name}") } else { format!("{key}.{}", json!(name)) }, value)
        };
        entries.iter().flat_map(below).collect()
    }
    options.iter().flat_map(|(key, value)| leaves(key.trim().to_owned(), value)).collect()
}
