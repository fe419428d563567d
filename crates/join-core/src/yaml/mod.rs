//! Reads YAML, and edits one value while every other byte stays as it is.
//!
//! An edit is a splice into the text. It is accepted only if the result parses to exactly the
//! intended documents, so an anchor, an escape or an odd layout ends in a refusal, never in damage.
//! Places are JSON pointers whose first step is the document's index: `/0/clusters/1/cluster/server`.

mod duplicates;
mod events;
mod limits;

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use crate::{Fault, Result};

/// Every document in `text`, as one list.
pub fn parse(text: &str) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    limits::check(text)?;
    let document = |deserializer: serde_yaml::Deserializer<'_>| {
        // Through YAML's own value type, which refuses duplicate keys and knows merge keys.
        let mut document = serde_yaml::Value::deserialize(deserializer).map_err(|error| {
            if let Err(fault) = duplicates::check(text) {
                return fault;
            }
            // The parser's own message may quote the text, and the text may be a secret.
            let place = error.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            let cause = error.location().and_then(|at| paste_damage(text, at.line())).unwrap_or_default();
            Fault::invalid_argument(format!("not valid YAML{}{cause}", place.unwrap_or_default()))
        })?;
        let plain = document.apply_merge().ok().and_then(|()| serde_json::to_value(document).ok());
        plain.ok_or_else(|| Fault::invalid_argument("the YAML has a key that is not text"))
    };
    serde_yaml::Deserializer::from_str(text).map(document).collect()
}

/// What an editor or a web page has left in the line at which the parser stopped, or in the one before.
fn paste_damage(text: &str, line: usize) -> Option<&'static str> {
    text.lines().take(line).skip(line.saturating_sub(2)).find_map(|line| match line.trim_start_matches(' ') {
        rest if rest.starts_with('\t') => Some(": it is indented with a tab"),
        rest if rest.starts_with("```") => Some(": it has a Markdown fence"),
        rest if rest.contains('\u{a0}') => Some(": it has a no-break space"),
        _ => None,
    })
}

/// The items of a list. Anything else, null included, has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A string that is not blank.
pub fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// The first document of a Kubernetes `kind`, with its index.
pub fn find_kind<'a>(documents: &'a Value, kind: &str) -> Option<(usize, &'a Value)> {
    items(documents).iter().enumerate().find(|(_, document)| document["kind"] == kind)
}

/// Replaces the string at `place`, keeping its quoting where the new value allows.
pub fn replace(source: &str, place: &str, new: &str) -> Result<String> {
    let mut intended = parse(source)?;
    let span = locate(source, &intended, place)?;
    *intended.pointer_mut(place).ok_or_else(|| cannot_edit(place))? = new.into();
    let attempts = [new.to_owned(), quoted(new)].map(|spelling| splice(source, span.clone(), &spelling));
    first_faithful(attempts, &intended, place)
}

/// Adds a string to the end of the list of strings at `place`.
pub fn append(source: &str, place: &str, new: &str) -> Result<String> {
    let mut intended = parse(source)?;
    let length = intended.pointer(place).map_or(0, |list| items(list).len());
    let last = locate(source, &intended, &format!("{place}/{}", length.saturating_sub(1)))?;
    intended
        .pointer_mut(place)
        .and_then(Value::as_array_mut)
        .ok_or_else(|| cannot_edit(place))?
        .push(new.into());
    let attempts = [new.to_owned(), quoted(new)]
        .map(|item| insertions(source, last.clone(), &format!("- {item}"), &quoted(new)));
    first_faithful(attempts.into_iter().flatten(), &intended, place)
}

/// Adds `key` to the mapping at `place`, after `sibling`, a key of that mapping that holds a string.
pub fn insert(source: &str, place: &str, sibling: &str, key: &str, new: &str) -> Result<String> {
    let mut intended = parse(source)?;
    let anchor = locate(source, &intended, &format!("{place}/{sibling}"))?;
    intended.pointer_mut(place).ok_or_else(|| cannot_edit(place))?[key] = new.into();
    let flow = format!("{}: {}", quoted(key), quoted(new));
    let attempts = [new.to_owned(), quoted(new)]
        .map(|value| insertions(source, anchor.clone(), &format!("{key}: {value}"), &flow));
    first_faithful(attempts.into_iter().flatten(), &intended, place)
}

/// Finds the string at `place` in the text: each occurrence gets its own marker, and the parser
/// tells which one landed there.
fn locate(source: &str, documents: &Value, place: &str) -> Result<Range<usize>> {
    const MARKER: &str = "kubejoin-offset-";
    let value = documents.pointer(place).and_then(text).ok_or_else(|| cannot_edit(place))?;
    let mut marked = String::new();
    let mut copied = 0;
    for (offset, _) in source.match_indices(value) {
        marked += &format!("{}{MARKER}{offset}", &source[copied..offset]);
        copied = offset + value.len();
    }
    marked += &source[copied..];
    let found = parse(&marked)
        .ok()
        .and_then(|marked| text(marked.pointer(place)?)?.strip_prefix(MARKER)?.parse().ok());
    let span = found.map(|offset: usize| offset..offset.saturating_add(value.len()));
    span.filter(|span| source.get(span.clone()) == Some(value)).ok_or_else(|| cannot_edit(place))
}

/// The ways to add an entry after the one at `anchor`: on a line of its own, or after a comma.
fn insertions(source: &str, anchor: Range<usize>, block_entry: &str, flow_entry: &str) -> [String; 2] {
    let line = &source[source[..anchor.start].rfind('\n').map_or(0, |newline| newline + 1)..];
    let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
    let rest = &source[anchor.end..];
    let line_end = anchor.end + rest.find(['\r', '\n']).unwrap_or(rest.len());
    let newline = if source.contains("\r\n") { "\r\n" } else { "\n" };
    let value_end = anchor.end + usize::from(rest.starts_with(['"', '\'']));
    [
        splice(source, line_end..line_end, &format!("{newline}{indent}{block_entry}")),
        splice(source, value_end..value_end, &format!(", {flow_entry}")),
    ]
}

fn first_faithful(
    attempts: impl IntoIterator<Item = String>,
    intended: &Value,
    place: &str,
) -> Result<String> {
    let faithful =
        attempts.into_iter().find(|attempt| parse(attempt).is_ok_and(|parsed| parsed == *intended));
    faithful.ok_or_else(|| cannot_edit(place))
}

fn splice(source: &str, span: Range<usize>, new: &str) -> String {
    format!("{}{new}{}", &source[..span.start], &source[span.end..])
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

fn cannot_edit(place: &str) -> Fault {
    let path = place.split('/').skip(2).collect::<Vec<_>>().join(".");
    Fault::invalid_argument(format!("`{path}` cannot be changed without changing something else"))
        .with_hint("Write that value out plainly, with no anchor, alias or escape sequence.")
}
