//! Turns what playbooks really pass (`"6443"`, `"false"`, `""`, one value for a list) into clean JSON.
//! No message quotes a value: a misplaced one may be a secret.

use serde_json::{Map, Value};

use crate::Failure;
use crate::spec::{Field, Kind, Spec};

/// What `omit` leaves behind in a list on ansible-core 2.16.
const OMIT_PLACEHOLDER: &str = "__omit_place_holder__";
/// `lookup('file')` passes it on from a file that Windows saved.
const BYTE_ORDER_MARK: char = '\u{feff}';
/// Four times the nodes that Kubernetes supports.
const MAX_ITEMS: usize = 20_000;
/// For text that messages may repeat. A secret may be a whole document.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// Takes `fields` out of `given`, leaving any other key in it.
pub(crate) fn coerce_fields(
    given: &mut Map<String, Value>,
    fields: &[Field],
    parent: &str,
) -> Result<Map<String, Value>, Failure> {
    let mut clean = Map::new();
    for Field { name, required, spec } in fields {
        let path = if parent.is_empty() { name.clone() } else { format!("{parent}.{name}") };
        match given.remove(name).filter(|value| !is_unset(value)) {
            Some(value) => {
                clean.insert(name.clone(), coerce(value, spec, &path)?);
            }
            None if *required => {
                return Err(Failure::invalid_argument(format!("option `{path}` is required")));
            }
            None => {}
        }
    }
    Ok(clean)
}

pub(crate) fn parse_bool(value: &Value) -> Option<bool> {
    match scalar_text(value)?.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "y" | "t" | "1" => Some(true),
        "false" | "no" | "off" | "n" | "f" | "0" => Some(false),
        _ => None,
    }
}

fn coerce(value: Value, spec: &Spec, path: &str) -> Result<Value, Failure> {
    let expected = |what: &str| Failure::invalid_argument(format!("option `{path}` must be {what}"));
    match spec.kind {
        Kind::Raw => Ok(value),
        Kind::Bool => parse_bool(&value).map(Value::from).ok_or_else(|| expected("true or false")),
        Kind::Int => coerce_int(&value, spec).map(Value::from).map_err(|what| expected(&what)),
        Kind::Float => number(&value).map(Value::from).ok_or_else(|| expected("a number")),
        Kind::Str if !spec.secret && value.as_str().is_some_and(|text| text.len() > MAX_TEXT_BYTES) => {
            Err(Failure::too_large(format!("option `{path}` exceeds {} KiB", MAX_TEXT_BYTES >> 10)))
        }
        Kind::Str => coerce_text(value, spec).map(Value::from).map_err(|what| expected(&what)),
        Kind::List => coerce_list(value, spec, path),
        Kind::Dict => match (value, &spec.shorthand) {
            (Value::Object(map), _) => {
                let name = map.get("name").cloned();
                coerce_dict(map, spec, path).map_err(|failure| failure.in_entry(name.as_ref()))
            }
            (text @ Value::String(_), Some(field)) => {
                coerce_dict(Map::from_iter([(field.clone(), text)]), spec, path)
            }
            _ => Err(expected("a mapping")),
        },
    }
}

/// On failure, says what was expected. The range is checked here because serde would quote the value.
fn coerce_int(value: &Value, spec: &Spec) -> Result<i64, String> {
    let range = spec.minimum.unwrap_or(i64::MIN)..=spec.maximum.unwrap_or(i64::MAX);
    let whole = number(value).filter(|number| number.fract() == 0.0).map(|number| number as i64);
    whole.filter(|whole| range.contains(whole)).ok_or_else(|| match (spec.minimum, spec.maximum) {
        (Some(minimum), Some(maximum)) => format!("a whole number from {minimum} to {maximum}"),
        (Some(minimum), None) => format!("a whole number, at least {minimum}"),
        (None, _) => "a whole number".to_owned(),
    })
}

/// On failure, says what was expected.
fn coerce_text(value: Value, spec: &Spec) -> Result<String, String> {
    let text = match value {
        // A secret may be a YAML document, whose indentation matters.
        Value::String(text) if spec.secret => return Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned()),
        // ansible-core 2.16 parses templated text that looks like JSON.
        Value::Object(_) if spec.secret => return Ok(value.to_string()),
        Value::Number(number) if number.is_f64() => {
            return Err("quoted text: unquoted, 1.30 arrives as 1.3".into());
        }
        Value::String(_) | Value::Number(_) => scalar_text(&value).unwrap_or_default(),
        _ => return Err("text".into()),
    };
    if spec.choices.is_empty() {
        return Ok(text);
    }
    let choice = spec.choices.iter().find(|choice| choice.eq_ignore_ascii_case(&text.replace('-', "_")));
    choice.cloned().ok_or_else(|| format!("one of {}", spec.choices.join(", ")))
}

fn coerce_list(value: Value, spec: &Spec, path: &str) -> Result<Value, Failure> {
    let items = match value {
        Value::Array(items) => items,
        // As in Ansible's own modules, and the only way to pass a list with `-e key=value`.
        Value::String(text) => text.split(',').map(Value::from).collect(),
        single => vec![single],
    };
    if items.len() > MAX_ITEMS {
        return Err(Failure::too_large(format!("option `{path}` has more than {MAX_ITEMS} entries")));
    }
    let present = items.into_iter().enumerate().filter(|(_, item)| !is_unset(item));
    present
        .map(|(index, item)| match &spec.element {
            Some(element) => coerce(item, element, &format!("{path}[{index}]")),
            None => Ok(item),
        })
        .collect()
}

fn coerce_dict(mut map: Map<String, Value>, spec: &Spec, path: &str) -> Result<Value, Failure> {
    if spec.fields.is_empty() {
        return Ok(Value::Object(map));
    }
    let clean = coerce_fields(&mut map, &spec.fields, path)?;
    match map.keys().next() {
        Some(key) if spec.closed => {
            let known = spec.field_names().collect::<Vec<_>>().join(", ");
            Err(Failure::invalid_argument(format!(
                "option `{path}` has the unknown key `{key}`; its keys are {known}"
            )))
        }
        _ => Ok(Value::Object(clean)),
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null()
        || value.as_str().is_some_and(|text| trimmed(text).is_empty() || text.starts_with(OMIT_PLACEHOLDER))
}

fn trimmed(text: &str) -> &str {
    text.trim_start_matches(BYTE_ORDER_MARK).trim()
}

fn number(value: &Value) -> Option<f64> {
    scalar_text(value)?.parse().ok().filter(|number: &f64| number.is_finite())
}

fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(trimmed(text).to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
