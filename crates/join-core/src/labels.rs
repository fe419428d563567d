//! The labels and taints that the inventory gives a Node. Annotations record which are kubejoin's, so that it takes no
//! other off.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::compact::Gather;
use crate::values::quoted_if_harmless;
use crate::{Fault, Result, yaml};

const OURS: &str = "kubejoin.cluster/";
const OUR_LABELS: &str = "kubejoin.cluster/labels";
const OUR_TAINTS: &str = "kubejoin.cluster/taints";
const EFFECTS: [&str; 3] = ["NoSchedule", "PreferNoSchedule", "NoExecute"];
const MAX_NAME: usize = 63;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wishes {
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Taint {
    key: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    value: String,
    effect: String,
}

impl Wishes {
    /// Each is a mapping, a list or text with commas.
    pub fn parse(labels: &Value, taints: &Value) -> Result<Self> {
        let mut pairs = Vec::new();
        for entry in entries(labels) {
            match entry {
                Value::Object(map) => pairs.extend(map),
                other => {
                    let text = other.as_str().unwrap_or_default();
                    let (key, value) = text.split_once('=').unwrap_or((text, ""));
                    pairs.push((key.to_owned(), value.into()));
                }
            }
        }
        let labels = pairs.iter().map(|(key, value)| Ok((checked_key(key)?, checked_value(key, value)?)));
        let labels = labels
            .collect::<Result<Vec<_>>>()
            .map_err(|fault| fault.about("node_labels"))?
            .into_iter()
            .gather();
        Ok(Self { labels, taints: Taint::parse_all(taints)? })
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.taints.is_empty()
    }

    /// Those that a kubelet may give its own Node, as `key=value`.
    pub fn own_labels(&self) -> Vec<String> {
        let allowed = self.labels.iter().filter(|(key, _)| is_open_to_kubelets(key));
        allowed.map(|(key, value)| format!("{key}={value}")).collect()
    }

    /// A label or taint that is already as wished is somebody else's, unless the Node `is_new` and registered with it.
    pub fn apply(&self, node: &mut Value, is_new: bool) {
        let text = |(key, value): (&String, &String)| format!("{key}={value}");
        let had = recorded(node, OUR_LABELS);
        let mut labels = node["metadata"]["labels"].as_object().cloned().unwrap_or_default();
        labels.retain(|key, value| {
            self.labels.contains_key(key)
                || !had.contains(&format!("{key}={}", value.as_str().unwrap_or_default()))
        });
        let mut ours = Vec::new();
        for wish @ (key, value) in &self.labels {
            // Kubespray writes YAML's `true` as `True`.
            let is_same = |found: &str| {
                found == value || (matches!(found, "True" | "False") && found.eq_ignore_ascii_case(value))
            };
            let is_met = labels.get(key).and_then(Value::as_str).is_some_and(is_same);
            if !is_met {
                labels.insert(key.clone(), value.as_str().into());
            }
            ours.extend(
                (!is_met || (is_new && is_open_to_kubelets(key)) || had.contains(&text(wish)))
                    .then(|| text(wish)),
            );
        }
        set(&mut node["metadata"], "labels", (!labels.is_empty()).then_some(labels.into()));
        record(node, OUR_LABELS, &ours);

        let had = recorded(node, OUR_TAINTS);
        let mut taints = yaml::items(&node["spec"]["taints"]).to_vec();
        let read = |taint: &Value| Taint::deserialize(taint).ok();
        taints.retain(|taint| {
            read(taint).is_none_or(|taint| {
                let is_replaced = self.taints.iter().any(|wish| wish.takes_the_place_of(&taint));
                self.taints.contains(&taint) || !(is_replaced || had.contains(&taint.to_string()))
            })
        });
        let mut ours = Vec::new();
        for wish in &self.taints {
            let is_met = taints.iter().any(|taint| read(taint).as_ref() == Some(wish));
            taints.extend((!is_met).then(|| json!(wish)));
            ours.extend(
                (!is_met || (is_new && *wish != Taint::control_plane()) || had.contains(&wish.to_string()))
                    .then(|| wish.to_string()),
            );
        }
        set(&mut node["spec"], "taints", (!taints.is_empty()).then_some(taints.into()));
        record(node, OUR_TAINTS, &ours);
    }

    pub fn are_met_by(&self, node: &Value) -> bool {
        let mut wished = node.clone();
        self.apply(&mut wished, false);
        wished == *node
    }
}

/// As much of a Node as these rules and those of a drain read.
pub fn excerpt(node: &Value) -> Value {
    let annotations = node["metadata"]["annotations"].as_object().into_iter().flatten();
    let ours: serde_json::Map<_, _> = annotations
        .filter(|(key, _)| key.starts_with(OURS))
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    let mut excerpt = json!({"metadata": {"annotations": ours}, "spec": {"unschedulable": node["spec"]["unschedulable"] == true}});
    set(&mut excerpt["metadata"], "labels", node["metadata"].get("labels").cloned());
    set(&mut excerpt["spec"], "taints", node["spec"].get("taints").cloned());
    excerpt
}

/// For a diff.
pub fn shown(node: &Value) -> String {
    let labels = node["metadata"]["labels"].as_object().into_iter().flatten();
    let labels = labels.map(|(key, value)| format!("label {key}={}\n", value.as_str().unwrap_or_default()));
    let taints =
        yaml::items(&node["spec"]["taints"]).iter().filter_map(|taint| Taint::deserialize(taint).ok());
    labels.chain(taints.map(|taint| format!("taint {taint}\n"))).collect()
}

impl Taint {
    pub fn control_plane() -> Self {
        Self {
            key: "node-role.kubernetes.io/control-plane".to_owned(),
            value: String::new(),
            effect: EFFECTS[0].to_owned(),
        }
    }

    pub fn parse_all(taints: &Value) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for entry in entries(taints) {
            let taint = Self::parse(&entry).map_err(|fault| fault.about("node_taints"))?;
            match all.iter().find(|other| other.takes_the_place_of(&taint)) {
                Some(other) if *other != taint => {
                    return Err(Fault::invalid_argument(format!(
                        "node_taints has both {other} and {taint}, and a Node can have only one"
                    )));
                }
                Some(_) => {}
                None => all.push(taint),
            }
        }
        Ok(all)
    }

    fn parse(entry: &Value) -> Result<Self> {
        let (key, value, effect) = match entry.as_str() {
            Some(text) => {
                let (pair, effect) = text.rsplit_once(':').unwrap_or((text, ""));
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                (key, value.into(), effect)
            }
            None => (
                entry["key"].as_str().unwrap_or_default(),
                entry["value"].clone(),
                entry["effect"].as_str().unwrap_or_default(),
            ),
        };
        let effect =
            EFFECTS.into_iter().find(|known| known.eq_ignore_ascii_case(effect.trim())).ok_or_else(|| {
                let shown = entry
                    .as_object()
                    .and_then(|map| map.keys().next().filter(|_| key.is_empty()))
                    .map_or(key, |pair| pair.split('=').next().unwrap_or_default());
                Fault::invalid_argument(format!(
                    "{} has no effect such as NoSchedule, PreferNoSchedule or NoExecute",
                    quoted_if_harmless(shown)
                ))
                .with_hint("Write a taint as key=value:NoSchedule, with no space after the colon.")
            })?;
        Ok(Self { key: checked_key(key)?, value: checked_value(key, &value)?, effect: effect.to_owned() })
    }

    pub fn takes_the_place_of(&self, other: &Self) -> bool {
        self.key == other.key && self.effect == other.effect
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.value.is_empty() { "" } else { "=" };
        write!(formatter, "{}{gap}{}:{}", self.key, self.value, self.effect)
    }
}

fn entries(given: &Value) -> Vec<Value> {
    match given {
        Value::Null => Vec::new(),
        Value::Object(map) if map.is_empty() => Vec::new(),
        Value::Array(items) => items.iter().flat_map(entries).collect(),
        // An INI inventory and `-e` hand a mapping or a list over as text.
        Value::String(text) if text.trim().starts_with(['{', '[']) => {
            yaml::parse(text).map_or_else(|_| vec![given.clone()], |documents| entries(&documents))
        }
        Value::String(text) => {
            text.split(',').map(str::trim).filter(|part| !part.is_empty()).map(Value::from).collect()
        }
        other => vec![other.clone()],
    }
}

/// A kubelet that is given another of Kubernetes' own labels does not start.
fn is_open_to_kubelets(key: &str) -> bool {
    let domain = format!(".{}", key.split_once('/').map_or("", |(domain, _)| domain));
    let is_under = |parents: [&str; 2]| parents.iter().any(|parent| domain.ends_with(parent));
    !is_under([".kubernetes.io", ".k8s.io"]) || is_under([".kubelet.kubernetes.io", ".node.kubernetes.io"])
}

fn is_name(text: &str) -> bool {
    let is_edge = |character: char| character.is_ascii_alphanumeric();
    text.len() <= MAX_NAME
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|it| is_edge(it) || "-_.".contains(it))
}

fn checked_key(key: &str) -> Result<String> {
    let key = key.trim();
    let is_valid = match key.split_once('/') {
        Some((prefix, name)) => {
            is_name(name)
                && crate::kubeadm::configuration::node_name(prefix).is_ok_and(|lower| lower == prefix)
        }
        None => is_name(key),
    };
    is_valid.then(|| key.to_owned()).ok_or_else(|| {
        Fault::invalid_argument(format!("{} is no valid key", quoted_if_harmless(key)))
            .with_hint("Use up to 63 letters, digits, `-`, `_` and `.`, after an optional domain in lower case and a slash.")
    })
}

fn checked_value(key: &str, value: &Value) -> Result<String> {
    let text = match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Bool(_) => Some(value.to_string()),
        // Unquoted, 1.10 arrives as 1.1.
        _ => value.as_i64().map(|number| number.to_string()),
    };
    text.filter(|text| text.is_empty() || is_name(text)).ok_or_else(|| {
        Fault::invalid_argument(format!("the value of {} is not valid", quoted_if_harmless(key.trim())))
            .with_hint(
                "Use up to 63 letters, digits, `-`, `_` and `.`, and put a number with a dot in quotes.",
            )
    })
}

fn recorded(node: &Value, annotation: &str) -> Vec<String> {
    node["metadata"]["annotations"][annotation]
        .as_str()
        .unwrap_or_default()
        .split(',')
        .map(str::to_owned)
        .collect()
}

fn record(node: &mut Value, annotation: &str, ours: &[String]) {
    if !ours.is_empty() || node["metadata"].get("annotations").is_some() {
        set(
            &mut node["metadata"]["annotations"],
            annotation,
            (!ours.is_empty()).then(|| ours.join(",").into()),
        );
    }
}

fn set(parent: &mut Value, key: &str, value: Option<Value>) {
    match (value, parent.as_object_mut()) {
        (Some(value), _) => parent[key] = value,
        (None, map) => drop(map.and_then(|map| map.shift_remove(key))),
    }
}
