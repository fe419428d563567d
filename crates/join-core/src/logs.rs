//! What a failure may show of a program's output or log.

use crate::values::is_token;

const HIDDEN: &str = "(hidden)";
const MAX_LINE_CHARS: usize = 400;
/// A shorter one would be found in every other word.
const MIN_SECRET_CHARS: usize = 4;

/// The last lines that are not blank.
pub fn tail(text: &str, count: usize) -> Vec<&str> {
    last(text.lines().map(str::trim).filter(|line| !line.is_empty()), count)
}

/// The last lines that report an error, in the forms of klog, zap, logrus and systemd.
pub fn errors(log: &str, count: usize) -> Vec<&str> {
    const SIGNS: [&str; 8] = [
        "\"level\":\"error\"",
        "\"level\":\"fatal\"",
        "\"level\":\"panic\"",
        "level=error",
        "level=fatal",
        "Error:",
        "panic:",
        "Failed ",
    ];
    let is_klog =
        |word: &str| word.len() == 5 && word.starts_with(['E', 'F']) && word[1..].parse::<u16>().is_ok();
    let is_error =
        |line: &&str| line.split(' ').take(4).any(is_klog) || SIGNS.iter().any(|sign| line.contains(sign));
    last(log.lines().filter(is_error), count)
}

fn last<'a>(lines: impl DoubleEndedIterator<Item = &'a str>, count: usize) -> Vec<&'a str> {
    let mut lines: Vec<_> = lines.rev().take(count).collect();
    lines.reverse();
    lines
}

/// `text` without `secrets`, without anything that looks like a token, and without the logins of URLs.
pub fn redacted(text: &str, secrets: &[&str]) -> String {
    let mut text = text.to_owned();
    for secret in secrets {
        // A program may name only the half of a token that is secret.
        let password = secret.rsplit(['.', ':']).next().unwrap_or_default();
        for part in [secret, password].into_iter().filter(|part| part.len() >= MIN_SECRET_CHARS) {
            text = text.replace(part, HIDDEN);
        }
    }
    let is_gap = |c: char| c.is_whitespace() || "\"'`\\=,()[]<>".contains(c);
    let words = text.split_inclusive(char::is_whitespace).map(|word| match word.split_once("://") {
        Some((scheme, rest)) if rest.contains('@') => {
            format!("{scheme}://{HIDDEN}@{}", rest.rsplit('@').next().unwrap_or_default())
        }
        _ => word
            .split(is_gap)
            .filter(|part| is_token(part))
            .fold(word.to_owned(), |word, token| word.replace(token, HIDDEN)),
    });
    words.collect()
}

pub fn shortened(line: &str) -> String {
    line.chars().take(MAX_LINE_CHARS).collect()
}
