//! A `kubeadm join` command, as kubeadm prints it or as people paste it. A word that kubeadm would
//! reject is refused.

use std::net::IpAddr;
use std::ops::Range;

use super::Form;
use super::kubeadm_join::{self, KubeadmJoin, is_variable};
use crate::distro::{KUBEADM, Role};
use crate::{Address, Endpoint, Fault, Result};

/// The flags that take no value.
const SWITCHES: [&str; 5] = [
    "--control-plane",
    "--discovery-token-unsafe-skip-ca-verification",
    "--dry-run",
    "--add-dir-header",
    "--skip-headers",
];
/// The flags that are followed by a value, unless they have an `=`.
const VALUED: [&str; 18] = [
    "--apiserver-advertise-address",
    "--apiserver-bind-port",
    "--certificate-key",
    "--config",
    "--cri-socket",
    "--discovery-file",
    "--discovery-token",
    "--discovery-token-ca-cert-hash",
    "--ignore-preflight-errors",
    "--node-name",
    "--patches",
    "--rootfs",
    "--skip-phases",
    "--tls-bootstrap-token",
    "--token",
    "--v",
    "--vmodule",
    "-v",
];
const QUOTES: [char; 2] = ['"', '\''];
const PASTE_AGAIN: &str =
    "Correct that word, or copy the command again from `kubeadm token create --print-join-command`.";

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
        if VALUED.contains(&word.text) {
            before_join.next();
        }
    }
    None
}

fn read_arguments<'a>(
    arguments: impl Iterator<Item = &'a Word<'a>>,
) -> Result<(Form, Endpoint, Option<Role>)> {
    let (mut address, mut flags) = (None, Flags::default());
    let mut arguments = arguments.take_while(|word| !word.text.starts_with(['&', '|', ';', ')']));
    let mut previous = "join";
    while let Some(word) = arguments.next() {
        let refusal = |problem: &str| {
            let subject =
                word.quotable().map_or(format!("the word after `{previous}`"), |text| format!("`{text}`"));
            Fault::invalid_token(format!("kubeadm would refuse the join command at {subject}: {problem}"))
                .with_hint(PASTE_AGAIN)
        };
        if word.text.starts_with(['–', '—']) && word.text.contains(char::is_alphabetic) {
            return Err(Fault::invalid_token("a flag of the join command begins with a typographic dash")
                .with_hint("A word processor has replaced its two hyphens. Put them back."));
        }
        if word.follows_escaped_space {
            return Err(
                refusal("the backslash before it does not end a line").with_hint("Remove that backslash.")
            );
        }
        if word.text.starts_with('-') {
            let (flag, attached) = split_flag(word.text).ok_or_else(|| refusal("it has no such flag"))?;
            let mut holder = word;
            if attached.is_none() && VALUED.contains(&flag) {
                holder = arguments.next().ok_or_else(|| refusal("it needs a value"))?;
            }
            let value = attached.unwrap_or(if SWITCHES.contains(&flag) { "true" } else { holder.text });
            if let Some(closer) = holder.awaited_closer() {
                arguments.find(|word| word.raw.contains(closer));
            }
            flags.take(flag, value.trim_matches(QUOTES)).map_err(|fault| refusal(&fault.msg))?;
            previous = flag;
        } else if let Some(target) = word.redirection() {
            if target.is_empty() {
                arguments.next();
            }
        } else if word.text.contains("--discovery") || word.quotable().is_some() && address.is_some() {
            return Err(refusal("something stands before the flag's hyphens"));
        } else if address.is_none() {
            address = Some(word);
        } else if word.starts_line {
            break;
        } else if !is_variable(word.text) {
            return Err(refusal("it is no flag, and the server is named already"));
        } else if let Some(closer) = word.awaited_closer() {
            arguments.find(|word| word.raw.contains(closer));
        }
    }
    // kubeadm needs a port, and without one a stray token would pass for a host name.
    let parsed = address.and_then(|word| Some((word, word.text.parse::<Address>().ok()?)));
    let Some((word, server)) = parsed.filter(|(_, server)| server.port.is_some()) else {
        return Err(Fault::invalid_token("the join command names no server as host:port")
            .with_hint("With --config or --discovery-file the server is in that file. Rewrite the file."));
    };
    if word.text.contains('/') {
        return Err(Fault::invalid_token(
            "kubeadm would refuse the join command at its server, which is a URL",
        )
        .with_hint("Write it as host:port."));
    }
    let (join, role) = flags.finish()?;
    Ok((Form::JoinCommand { address: word.span.clone(), join }, server.or_port(KUBEADM.api_port), Some(role)))
}

/// A flag that kubeadm knows, and the value in the same word. `-v5` needs no `=`.
fn split_flag(text: &str) -> Option<(&'static str, Option<&str>)> {
    let (name, value) = match text.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None if text.starts_with("-v") && text.len() > 2 => ("-v", Some(&text[2..])),
        None => (text, None),
    };
    Some((SWITCHES.into_iter().chain(VALUED).find(|flag| *flag == name)?, value))
}

#[derive(Default)]
struct Flags<'a> {
    join: KubeadmJoin,
    is_control_plane: bool,
    has_discovery_token: bool,
    certificate_key: &'a str,
    file: Option<&'static str>,
}

impl<'a> Flags<'a> {
    fn take(&mut self, flag: &'static str, value: &'a str) -> Result<()> {
        let expect = |holds: bool, what: &str| match holds || is_variable(value) {
            true => Ok(()),
            false => Err(Fault::invalid_token(format!("its value is not {what}"))),
        };
        let is_on = ["1", "t", "T", "true", "True", "TRUE"].contains(&value);
        if SWITCHES.contains(&flag) {
            expect(is_on || ["0", "f", "F", "false", "False", "FALSE"].contains(&value), "true or false")?;
        }
        match flag {
            "--control-plane" => self.is_control_plane = is_on,
            "--discovery-token-unsafe-skip-ca-verification" => self.join.skips_ca_verification = is_on,
            "--discovery-token-ca-cert-hash" => {
                self.join.hashes.extend(value.split(',').map(str::parse).collect::<Result<Vec<_>>>()?);
            }
            "--token" | "--discovery-token" => {
                let token = kubeadm_join::token(value)?;
                self.has_discovery_token |= flag == "--discovery-token";
                if flag == "--discovery-token" || !self.has_discovery_token {
                    (self.join.token, self.join.names_token) = (token, true);
                }
            }
            "--tls-bootstrap-token" => drop(kubeadm_join::token(value)?),
            "--certificate-key" => self.certificate_key = value,
            "--config" | "--discovery-file" => self.file = Some(flag),
            "--apiserver-advertise-address" => {
                expect(value.is_empty() || value.parse::<IpAddr>().is_ok(), "an IP address")?
            }
            "--apiserver-bind-port" | "--v" | "-v" => expect(value.parse::<u16>().is_ok(), "a number")?,
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(KubeadmJoin, Role)> {
        let at = |flag: &str| format!("kubeadm would refuse the join command at `{flag}`");
        if let Some(flag) = self.file.filter(|_| self.join.names_token) {
            return Err(Fault::invalid_token("it does not go with token discovery")
                .about(at(flag))
                .with_hint(PASTE_AGAIN));
        }
        if !self.is_control_plane {
            return Ok((self.join, Role::Worker));
        }
        self.join.certificate_key = kubeadm_join::certificate_key(self.certificate_key)
            .map_err(|fault| fault.about(at("--certificate-key")))?;
        Ok((self.join, Role::ControlPlane))
    }
}

struct Word<'a> {
    raw: &'a str,
    /// Less its quotes. `span` is where that is in the source.
    text: &'a str,
    span: Range<usize>,
    /// Whether a shell would begin a new command with it.
    starts_line: bool,
    /// As where two lines were joined and the backslash stayed. A shell makes that space part of a word.
    follows_escaped_space: bool,
}

impl Word<'_> {
    /// The word up to its value, if it looks like a flag. Any other may be a secret.
    fn quotable(&self) -> Option<&str> {
        let name = self.text.split('=').next()?;
        let letters = name.trim_start_matches(|character: char| !character.is_alphanumeric());
        let is_plain =
            letters.chars().all(|character| character.is_ascii_alphabetic() || "-_".contains(character));
        let prefix = &name[..name.len() - letters.len()];
        (is_plain && name.len() <= 60 && prefix.contains('-') && !prefix.contains(char::is_control))
            .then_some(name)
    }

    /// What ends a value that goes on past a space, as `"a b"` and `$(a b)` do.
    fn awaited_closer(&self) -> Option<&'static str> {
        let count = |part| self.raw.matches(part).count();
        let quote =
            ["\"", "'", "`"].into_iter().find(|quote| count(*quote) == 1 && !self.raw.ends_with(quote));
        let bracket =
            [("$(", ")"), ("{{", "}}")].into_iter().find(|(open, close)| count(*open) > count(*close));
        quote.or(bracket.map(|(_, close)| close))
    }

    /// If it redirects input or output, the target that it holds.
    fn redirection(&self) -> Option<&str> {
        let operator = self.raw.trim_start_matches(|character: char| character.is_ascii_digit());
        operator.starts_with(['<', '>']).then(|| operator.trim_start_matches(['<', '>']))
    }
}

/// No value that matters here holds a space or a backslash, so both simply separate words.
fn words(source: &str) -> Vec<Word<'_>> {
    let separator = |c: char| c.is_whitespace() || matches!(c, '\\' | ';' | '\u{feff}');
    let mut words = Vec::new();
    let (mut offset, mut goes_on) = (0, false);
    for line in source.split_inclusive('\n') {
        let (mut starts_line, mut follows_escaped_space, mut in_comment) = (!goes_on, false, false);
        for piece in line.split_inclusive(separator) {
            let raw = piece.trim_end_matches(separator);
            let unquoted = raw.trim_start_matches(QUOTES);
            let text = unquoted.trim_end_matches(QUOTES);
            let start = offset + raw.len() - unquoted.len();
            offset += piece.len();
            in_comment |= piece.starts_with('#');
            if in_comment {
                continue;
            }
            // `""` is an empty value, but a lone quote only closes one.
            if !text.is_empty() || raw.len() > 1 {
                words.push(Word {
                    raw,
                    text,
                    span: start..start + text.len(),
                    starts_line,
                    follows_escaped_space,
                });
                (starts_line, follows_escaped_space) = (false, false);
            }
            follows_escaped_space |= piece.ends_with('\\') && source[offset..].starts_with([' ', '\t']);
            // A semicolon ends a command even with no space before it.
            if piece.ends_with(';') {
                words.push(Word {
                    raw: ";",
                    text: ";",
                    span: offset - 1..offset,
                    starts_line,
                    follows_escaped_space,
                });
            }
        }
        goes_on = line.trim_end().ends_with('\\');
    }
    words
}
