//! A `kubeadm join` command, as kubeadm prints it or as people paste it.

use std::ops::Range;

use super::Form;
use crate::distro::{KUBEADM, Role};
use crate::{Address, Endpoint, Fault, Result};

/// The flags that take no value. Every other flag is followed by one, unless it has an `=`.
const SWITCHES: [&str; 9] = [
    "--control-plane",
    "--discovery-token-unsafe-skip-ca-verification",
    "--dry-run",
    "--add-dir-header",
    "--logtostderr",
    "--alsologtostderr",
    "--one-output",
    "--skip-headers",
    "--skip-log-headers",
];

/// `None` if the text holds no such command.
pub fn read(source: &str) -> Option<Result<(Form, Endpoint, Option<Role>)>> {
    let words = words(source);
    let mut joins = (0..words.len()).filter_map(|start| join_arguments(&words[start..]));
    let arguments = joins.next()?;
    if joins.next().is_some() {
        return Some(Err(
            Fault::invalid_token("it holds several kubeadm join commands").with_hint("Pass only one.")
        ));
    }
    Some(read_arguments(arguments))
}

/// If `words` begin with `kubeadm join`, its arguments. Flags may stand between those two.
fn join_arguments<'a>(words: &'a [Word<'a>]) -> Option<impl Iterator<Item = &'a Word<'a>>> {
    let is_kubeadm = |word: &Word<'_>| word.text.rsplit('/').next() == Some("kubeadm");
    let (_, rest) = words.split_first().filter(|(program, _)| is_kubeadm(program))?;
    // Stopping at the next `kubeadm` keeps the search linear.
    let mut before_join = rest.iter().take_while(|word| !is_kubeadm(word)).enumerate();
    while let Some((index, word)) = before_join.next() {
        if !word.text.starts_with('-') {
            return (word.text == "join").then(|| rest[..index].iter().chain(&rest[index + 1..]));
        }
        if takes_next_word(word.text) {
            before_join.next();
        }
    }
    None
}

/// A short flag may carry its value with no `=`, as in `-v5`.
fn takes_next_word(flag: &str) -> bool {
    !flag.contains('=') && !SWITCHES.contains(&flag) && (flag.starts_with("--") || flag.len() <= 2)
}

fn read_arguments<'a>(
    arguments: impl Iterator<Item = &'a Word<'a>>,
) -> Result<(Form, Endpoint, Option<Role>)> {
    let mut address = None;
    let mut pins = Vec::new();
    let mut role = Role::Worker;
    let mut arguments = arguments.take_while(|word| !["&&", "||", "|", ";"].contains(&word.text));
    while let Some(word) = arguments.next() {
        // kubeadm would take such a flag for a further address, and join without it.
        if word.text.starts_with(['–', '—']) && word.text.contains(char::is_alphabetic) {
            return Err(Fault::invalid_token("a flag of the join command begins with a typographic dash")
                .with_hint("A word processor has replaced its two hyphens. Put them back."));
        }
        if !word.text.starts_with('-') {
            address = address.or(Some(word));
            continue;
        }
        let (flag, value) = match word.text.split_once('=') {
            Some((flag, value)) => (flag, value.trim_matches(['"', '\''])),
            None if takes_next_word(word.text) => (word.text, arguments.next().map_or("", |word| word.text)),
            None => (word.text, "true"),
        };
        match flag {
            "--control-plane" if value.starts_with(['t', 'T', '1']) => role = Role::ControlPlane,
            "--discovery-token-ca-cert-hash" => pins.extend(value.split(',').map(str::parse)),
            _ => {}
        }
    }
    // kubeadm needs a port, and without one a stray token would pass for a host name.
    let parsed = address.and_then(|word| Some((word, word.text.parse::<Address>().ok()?)));
    let Some((word, server)) = parsed.filter(|(_, server)| server.port.is_some()) else {
        return Err(Fault::invalid_token("the join command names no server as host:port")
            .with_hint("With --config or --discovery-file the server is in that file. Rewrite the file."));
    };
    let form =
        Form::JoinCommand { address: word.span.clone(), pins: pins.into_iter().collect::<Result<_>>()? };
    Ok((form, server.or_port(KUBEADM.api_port), Some(role)))
}

/// A word less its quotes, and where that is in the source.
struct Word<'a> {
    text: &'a str,
    span: Range<usize>,
}

/// No value that matters here holds a space or a backslash, so both simply separate words.
fn words(source: &str) -> Vec<Word<'_>> {
    let separator = |c: char| c.is_whitespace() || matches!(c, '\\' | ';' | '\u{feff}');
    let mut words = Vec::new();
    let mut offset = 0;
    for line in source.split_inclusive('\n') {
        let mut in_comment = false;
        for piece in line.split_inclusive(separator) {
            let unquoted = piece.trim_start_matches(['"', '\'']);
            let text = unquoted.trim_end_matches(separator).trim_end_matches(['"', '\'']);
            let start = offset + piece.len() - unquoted.len();
            offset += piece.len();
            in_comment |= piece.starts_with('#');
            if !in_comment && !text.is_empty() {
                words.push(Word { text, span: start..start + text.len() });
            }
            // A semicolon ends a command even with no space before it.
            if !in_comment && piece.ends_with(';') {
                words.push(Word { text: ";", span: offset - 1..offset });
            }
        }
    }
    words
}
