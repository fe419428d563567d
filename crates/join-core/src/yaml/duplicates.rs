//! Finds a key that is given twice. The loader refuses it, but points at the start of its mapping.

use std::collections::BTreeMap;

use super::events::{self, Event};
use crate::{Fault, Result};

#[derive(Default)]
struct Mapping {
    /// The line of each key so far.
    keys: BTreeMap<Vec<u8>, u64>,
    awaits_value: bool,
}

pub fn check(text: &str) -> Result<()> {
    // `None` is a list.
    let mut open: Vec<Option<Mapping>> = Vec::new();
    events::visit(text, |event| {
        if let Some(Some(mapping)) = open.last_mut().filter(|_| !matches!(event, Event::Close)) {
            if let (Event::Scalar { text, line, .. }, false) = (&event, mapping.awaits_value)
                && let Some(first) = mapping.keys.insert(text.to_vec(), *line)
            {
                return Err(given_twice(text, first, *line));
            }
            mapping.awaits_value = !mapping.awaits_value;
        }
        match event {
            Event::Open { is_mapping, .. } => open.push(is_mapping.then(Mapping::default)),
            Event::Close => drop(open.pop()),
            _ => {}
        }
        Ok(())
    })
}

fn given_twice(key: &[u8], first: u64, second: u64) -> Fault {
    // Anything but a plain word may be a secret.
    let is_word =
        key.len() <= 40 && key.iter().all(|byte| byte.is_ascii_alphabetic() || b"-_".contains(byte));
    let name =
        if is_word { format!("the key `{}`", String::from_utf8_lossy(key)) } else { "a key".to_owned() };
    Fault::invalid_argument(format!("not valid YAML: {name} is given twice, in lines {first} and {second}"))
        .with_hint("Remove one of the two. To merge kubeconfigs, use `kubectl config view --flatten`.")
}
