//! The flat JSON object that Ansible hands to a binary module.

use std::io::Read;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Failure;
use crate::coerce::{coerce_fields, parse_bool};
use crate::spec::Spec;

const MAX_BYTES: u64 = 32 << 20;

pub struct Arguments {
    options: Map<String, Value>,
    pub(crate) check_mode: bool,
    pub(crate) diff_mode: bool,
}

impl Arguments {
    pub fn read(source: impl Read) -> Result<Self, Failure> {
        let mut text = String::new();
        let read = source.take(MAX_BYTES + 1).read_to_string(&mut text);
        let size =
            read.map_err(|error| Failure::invalid_argument(format!("cannot read the arguments: {error}")))?;
        if size as u64 > MAX_BYTES {
            let msg = format!("the arguments exceed {} MiB", MAX_BYTES >> 20);
            return Err(Failure::new("too_large", msg, "Pass only the options that the module takes."));
        }
        let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Failure::invalid_argument(format!("the arguments are not JSON: {error}")))?;
        let Value::Object(mut options) = parsed else {
            return Err(Failure::invalid_argument("the arguments must be one JSON object"));
        };
        let check_mode = switch(&options, "_ansible_check_mode")?;
        let diff_mode = switch(&options, "_ansible_diff")?;
        options.retain(|key, _| !key.starts_with("_ansible_"));
        Ok(Self { options, check_mode, diff_mode })
    }

    pub(crate) fn refuse_unknown(&self, known: &[Spec]) -> Result<(), Failure> {
        let names: Vec<&str> = known.iter().flat_map(Spec::field_names).collect();
        match self.options.keys().find(|key| !names.contains(&key.as_str())) {
            Some(key) => Err(Failure::invalid_argument(format!(
                "unknown option `{key}`; the options are {}",
                names.join(", ")
            ))),
            None => Ok(()),
        }
    }

    /// Moves the options that `spec` describes into their Rust type.
    pub(crate) fn take<T: DeserializeOwned>(&mut self, spec: &Spec) -> Result<T, Failure> {
        let clean = coerce_fields(&mut self.options, &spec.fields, "").map_err(Failure::invalid_argument)?;
        serde_path_to_error::deserialize(Value::Object(clean)).map_err(|error| {
            Failure::invalid_argument(format!("option `{}`: {}", error.path(), error.inner()))
        })
    }
}

fn switch(options: &Map<String, Value>, key: &str) -> Result<bool, Failure> {
    match options.get(key) {
        None | Some(Value::Null) => Ok(false),
        Some(value) => {
            parse_bool(value).ok_or_else(|| Failure::invalid_argument(format!("`{key}` is no boolean")))
        }
    }
}
