//! The flat JSON object that Ansible hands to a binary module.

use std::io::Read;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::{Path, Segment};

use crate::Failure;
use crate::coerce::{coerce_fields, parse_bool};
use crate::spec::Spec;

const MAX_BYTES: u64 = 32 << 20;
/// Parsed, a value takes a hundred times the room of the shortest text for it.
const MAX_VALUES: usize = 1_000_000;

pub struct Arguments {
    options: Map<String, Value>,
    pub(crate) check_mode: bool,
    pub(crate) diff_mode: bool,
}

impl Arguments {
    pub fn read(source: impl Read) -> Result<Self, Failure> {
        let text = read_within_limits(source)?;
        let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Failure::invalid_argument(format!("the arguments are not JSON: {error}")))?;
        Self::of(parsed)
    }

    pub fn of(options: Value) -> Result<Self, Failure> {
        let Value::Object(mut options) = options else {
            return Err(Failure::invalid_argument("the arguments must be one JSON object"));
        };
        let check_mode = switch(&options, "_ansible_check_mode")?;
        let diff_mode = switch(&options, "_ansible_diff")?;
        options.retain(|key, _| !key.starts_with("_ansible_"));
        Ok(Self { options, check_mode, diff_mode })
    }

    /// The options that `T` has. The others are passed over.
    pub fn pick<T: DeserializeOwned + JsonSchema>(mut self) -> Result<T, Failure> {
        self.take(&Spec::of::<T>())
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
        // From a `Value`, each type of options would also get the code to read it from a list.
        let clean = coerce_fields(&mut self.options, &spec.fields, "")?;
        serde_path_to_error::deserialize(&clean).map_err(|error| {
            Failure::invalid_argument(format!("option `{}`: {}", error.path(), error.inner()))
                .in_entry(innermost_name(&clean.clone().into(), error.path()))
        })
    }
}

/// The `name` of the last mapping along `path` that has one.
fn innermost_name<'a>(options: &'a Value, path: &Path) -> Option<&'a Value> {
    let values = path.iter().scan(options, |value, segment| {
        *value = match segment {
            Segment::Seq { index } => value.get(index)?,
            Segment::Map { key } => value.get(key)?,
            _ => return None,
        };
        Some(*value)
    });
    values.filter_map(|value| value.get("name")).last()
}

fn read_within_limits(source: impl Read) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    let read = source.take(MAX_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| Failure::invalid_argument(format!("cannot read the arguments: {error}")))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Failure::too_large(format!("the arguments exceed {} MiB", MAX_BYTES >> 20)));
    }
    // One of these comes before every value. Those in text count too, since text can stand for a list.
    if bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() > MAX_VALUES {
        return Err(Failure::too_large(format!("the arguments hold more than {MAX_VALUES} values")));
    }
    String::from_utf8(bytes).map_err(|_| Failure::invalid_argument("the arguments are not UTF-8 text"))
}

fn switch(options: &Map<String, Value>, key: &str) -> Result<bool, Failure> {
    match options.get(key) {
        None | Some(Value::Null) => Ok(false),
        Some(value) => {
            parse_bool(value).ok_or_else(|| Failure::invalid_argument(format!("`{key}` is no boolean")))
        }
    }
}
