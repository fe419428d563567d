//! The command line and the environment that systemd gives a service, with where each part is written.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::values::{is_token, text_option};
use crate::{Fault, Reason, Result};

/// For all of a unit's files together, and for its command with the variables written out.
const MAX_BYTES: usize = 256 << 10;
const MAX_VARIABLES_IN_COMMAND: usize = 100;
/// The subcommands that run a node.
const ROLES: [&str; 4] = ["agent", "server", "worker", "controller"];
const SHELLS: [&str; 5] = ["sh", "ash", "bash", "dash", "zsh"];
/// With these, the program has another home, other variables, or another view of the file system.
const OBSCURING_SETTINGS: [&str; 7] = [
    "User",
    "PassEnvironment",
    "UnsetEnvironment",
    "RootDirectory",
    "RootImage",
    "BindPaths",
    "BindReadOnlyPaths",
];

/// A unit's name, which is safe to quote and to put in a path.
pub struct UnitName(pub String);

impl std::str::FromStr for UnitName {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || r":-_.\@".contains(c);
        if text.len() > 255 || !text.chars().all(is_allowed) || is_token(text) {
            return Err(Fault::invalid_argument("expected the name of a systemd unit, such as k3s-agent"));
        }
        Ok(Self(text.to_owned()))
    }
}
text_option!(UnitName);

/// It may hold secrets.
pub struct TextFile {
    pub path: PathBuf,
    pub content: String,
}

#[derive(Clone)]
pub struct Place {
    pub file: Arc<TextFile>,
    pub span: Range<usize>,
    pub is_variable: bool,
}

/// A value less its quotes. It has several places if variables went into it.
#[derive(Clone)]
pub struct Word {
    pub text: String,
    pub places: Vec<Place>,
}

#[derive(Default)]
pub struct Unit {
    command: Vec<Word>,
    /// Each is `NAME=value`, and the last of a name counts.
    environment: Vec<Word>,
    pub environment_files: Vec<String>,
    bytes_read: usize,
    /// Why the program may get other settings than those that are read here.
    pub doubt: Option<String>,
}

impl Unit {
    /// Reads the unit's own file, and then each drop-in.
    pub fn apply(&mut self, file: TextFile) -> Result<()> {
        let file = self.admit(file)?;
        let mut in_service = false;
        for line in logical_lines(&file.content) {
            // systemd skips a byte-order mark in a unit, though not in an environment file.
            let text = file.content[line.clone()].trim_start_matches('\u{feff}');
            if text.trim_start().starts_with('[') {
                in_service = text.trim() == "[Service]";
            }
            let Some((key, value)) = text.split_once('=').filter(|_| in_service) else { continue };
            let key = key.trim();
            let words = words(&file, line.end - value.len()..line.end, key == "Environment");
            match key {
                "ExecStart" => self.command = words,
                "Environment" if words.is_empty() => self.environment.clear(),
                "Environment" => self.environment.extend(words),
                "EnvironmentFile" if words.is_empty() => self.environment_files.clear(),
                "EnvironmentFile" => {
                    self.environment_files.push(value.trim().trim_start_matches('-').to_owned())
                }
                "User" if matches!(value.trim(), "root" | "0") => {}
                _ if OBSCURING_SETTINGS.contains(&key) && !words.is_empty() => {
                    self.doubt = Some(format!("it sets {key}="));
                }
                _ => {}
            }
        }
        self.check_command(&file)
    }

    /// Reads one of `environment_files`, which outrank the unit's own variables.
    pub fn apply_environment(&mut self, file: TextFile) -> Result<()> {
        let file = self.admit(file)?;
        for line in logical_lines(&file.content) {
            let Some((name, value)) = file.content[line.clone()].split_once('=') else { continue };
            let span = line.end - value.len()..line.end;
            let parts: Vec<_> = words(&file, span.clone(), true).into_iter().map(|word| word.text).collect();
            self.environment.push(Word {
                text: format!("{}={}", name.trim(), parts.join(" ")),
                places: vec![Place { file: file.clone(), span, is_variable: true }],
            });
        }
        self.check_command(&file)
    }

    /// Whether its command starts a node of `program`, directly or not.
    pub fn runs_node_of(&self, program: &str) -> bool {
        let mut pieces = self.command.iter().flat_map(|word| word.text.split_whitespace());
        pieces.any(|piece| program_name(piece) == program) && pieces.any(|piece| ROLES.contains(&piece))
    }

    /// The file that systemd executes.
    pub fn executable(&self) -> Option<&str> {
        Some(self.command.first()?.text.trim_start_matches(['-', '@', ':', '+', '!']))
    }

    /// Keeps only the words that are meant for `program`. Behind a shell or a wrapper they are a best guess.
    pub(super) fn narrow_to(&mut self, program: &str) {
        let starter = self.executable().map(program_name).unwrap_or_default().to_owned();
        if starter == program {
            let is_set = |piece: &str| {
                let name = piece.strip_prefix('{').and_then(|rest| rest.split('}').next()).unwrap_or(piece);
                self.variable(name).is_some()
            };
            if !self.command.iter().flat_map(|word| word.text.split('$').skip(1)).all(is_set) {
                self.doubt = Some("its command has a variable that it does not set".to_owned());
            }
            return;
        }
        self.doubt = Some(format!("its command is not {program} itself, but a shell or another program"));
        let split = |word: &Word| -> Vec<_> {
            let piece =
                |text: &str| Word { text: text.replace(['"', '\''], ""), places: word.places.clone() };
            word.text.split_whitespace().map(piece).collect()
        };
        let pieces: Vec<_> = self.command.iter().flat_map(split).collect();
        let named = pieces.iter().enumerate().position(|(index, piece)| {
            let next = pieces.get(index + 1).map_or("", |next| next.text.as_str());
            ROLES.contains(&next) || (program_name(&piece.text) == program && next.starts_with('-'))
        });
        // A shell's own `-c` names no configuration file.
        let start = named.unwrap_or(if SHELLS.contains(&starter.as_str()) { pieces.len() } else { 0 });
        let (before, own) = pieces.split_at(start);
        for assignment in before.iter().filter(|piece| piece.text.contains('=')) {
            self.environment
                .push(Word { text: assignment.text.trim_end_matches(';').to_owned(), ..assignment.clone() });
        }
        self.command =
            own.iter().take_while(|piece| !piece.text.starts_with([';', '&', '|'])).cloned().collect();
    }

    pub fn variable(&self, name: &str) -> Option<Word> {
        self.environment.iter().rev().find_map(|word| {
            Some(Word { text: word.text.strip_prefix(name)?.strip_prefix('=')?.to_owned(), ..word.clone() })
        })
    }

    /// Every value of a flag, in order. One that is followed by no value is a switch, and `true`.
    pub fn flag(&self, names: &[&str]) -> Vec<Word> {
        let command: Vec<_> = self.command.iter().flat_map(|word| self.expand(word)).collect();
        let value = |(index, word): (usize, &Word)| {
            let flag = word.text.strip_prefix('-')?.trim_start_matches('-');
            match flag.split_once('=') {
                Some((name, value)) => {
                    names.contains(&name).then(|| Word { text: value.to_owned(), ..word.clone() })
                }
                None => names.contains(&flag).then(|| {
                    let next = command.get(index + 1).filter(|next| !next.text.starts_with('-'));
                    next.cloned().unwrap_or_else(|| Word { text: "true".to_owned(), ..word.clone() })
                }),
            }
        };
        command.iter().enumerate().filter_map(value).collect()
    }

    /// The names of the long flags.
    pub fn flag_names(&self) -> Vec<String> {
        let name = |word: Word| Some(word.text.strip_prefix("--")?.split('=').next()?.to_owned());
        self.command.iter().flat_map(|word| self.expand(word)).filter_map(name).collect()
    }

    fn admit(&mut self, file: TextFile) -> Result<Arc<TextFile>> {
        self.bytes_read += file.content.len();
        if self.bytes_read > MAX_BYTES {
            return Err(too_large(&file, format!("the unit's files exceed {} KiB", MAX_BYTES >> 10)));
        }
        Ok(Arc::new(file))
    }

    fn check_command(&self, last_read: &TextFile) -> Result<()> {
        let variables: usize = self.command.iter().map(|word| word.text.matches('$').count()).sum();
        if variables > MAX_VARIABLES_IN_COMMAND {
            let msg = format!("the unit's command has more than {MAX_VARIABLES_IN_COMMAND} variables");
            return Err(too_large(last_read, msg));
        }
        let mut words = self.command.iter().flat_map(|word| self.expand(word));
        match words.try_fold(MAX_BYTES, |room, word| room.checked_sub(word.text.len() + 1)) {
            Some(_) => Ok(()),
            None => Err(too_large(last_read, format!("the unit's command exceeds {} KiB", MAX_BYTES >> 10))),
        }
    }

    /// `$NAME` stands for any number of words, and `${NAME}` for a part of one.
    fn expand(&self, word: &Word) -> Vec<Word> {
        if let Some(name) = word.text.strip_prefix('$').filter(|name| !name.starts_with('{')) {
            let Some(value) = self.variable(name) else { return Vec::new() };
            let part = |text: &str| Word {
                text: text.trim_matches(['"', '\'']).to_owned(),
                places: value.places.clone(),
            };
            return value.text.split_whitespace().map(part).collect();
        }
        let mut expanded = Word { text: String::new(), ..word.clone() };
        let mut rest = word.text.as_str();
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, tail)| Some((before, tail.split_once('}')?)))
        {
            expanded.text += before;
            if let Some(value) = self.variable(name) {
                expanded.text += &value.text;
                expanded.places.extend(value.places);
            }
            rest = after;
        }
        expanded.text += rest;
        vec![expanded]
    }
}

fn program_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

fn too_large(file: &TextFile, msg: String) -> Fault {
    Fault::new(Reason::TooLarge, msg).about(file.path.display())
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

/// A line that ends in a backslash goes on, also past comments.
fn logical_lines(content: &str) -> Vec<Range<usize>> {
    let mut lines: Vec<Range<usize>> = Vec::new();
    let (mut offset, mut goes_on) = (0, false);
    for line in content.split_inclusive('\n') {
        let span = offset..offset + line.trim_end().len();
        offset += line.len();
        if is_comment(line) {
            continue;
        }
        match lines.last_mut().filter(|_| goes_on) {
            Some(last) => last.end = span.end,
            None => lines.push(span),
        }
        goes_on = line.trim_end().ends_with('\\');
    }
    lines
}

fn words(file: &Arc<TextFile>, span: Range<usize>, is_variable: bool) -> Vec<Word> {
    let mut words = Vec::new();
    let mut finish = |text: &mut String, span: Range<usize>| {
        if !span.is_empty() {
            let places = vec![Place { file: file.clone(), span, is_variable }];
            words.push(Word { text: std::mem::take(text), places });
        }
    };
    let (mut text, mut quote, mut start, mut offset) = (String::new(), None, span.start, span.start);
    for line in file.content[span.clone()].split_inclusive('\n') {
        let line_start = offset;
        offset += line.len();
        if line_start > span.start && is_comment(line) {
            start = if quote.is_some() { start } else { offset };
            continue;
        }
        let mut characters = line.char_indices();
        while let Some((index, character)) = characters.next() {
            let at = line_start + index;
            match character {
                '\\' if line[index + 1..].trim().is_empty() => {
                    if quote.is_some() {
                        text.push(' ');
                    } else {
                        finish(&mut text, start..at);
                        start = offset;
                    }
                    break;
                }
                // k0s writes a space like this.
                '\\' if line[index..].starts_with(r"\x20") => text.extend(characters.nth(2).map(|_| ' ')),
                '\\' => text.extend(characters.next().map(|(_, escaped)| escaped)),
                _ if quote == Some(character) => quote = None,
                '"' | '\'' if quote.is_none() => quote = Some(character),
                _ if quote.is_none() && character.is_ascii_whitespace() => {
                    finish(&mut text, start..at);
                    start = at + 1;
                }
                _ => text.push(character),
            }
        }
    }
    finish(&mut text, start..span.end);
    words
}
