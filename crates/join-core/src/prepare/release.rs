//! The version of a program, as a user names it or as the program prints it.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::values::text_option;
use crate::{Fault, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub numbers: [u32; 3],
    /// Such as `-rc.1`, or a packager's `~ds1`.
    suffix: String,
}

impl Release {
    pub(super) const fn new(numbers: [u32; 3]) -> Self {
        Self { numbers, suffix: String::new() }
    }

    /// The first version in what a program printed.
    pub fn printed_in(output: &str) -> Option<Self> {
        output.split_whitespace().find_map(Self::parse)
    }

    pub(super) fn minor(&self) -> u32 {
        self.numbers[1]
    }

    pub(super) fn is_build_of(&self, wanted: &Self) -> bool {
        self.numbers == wanted.numbers && self.suffix.starts_with(&wanted.suffix)
    }

    fn parse(word: &str) -> Option<Self> {
        let word = word.strip_prefix(['v', 'V']).unwrap_or(word);
        let (numbers, suffix) = word.split_at(word.find(['-', '+', '~']).unwrap_or(word.len()));
        let numbers: Vec<u32> = numbers.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
        Some(Self { numbers: numbers.try_into().ok()?, suffix: suffix.to_owned() })
    }
}

impl FromStr for Release {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self> {
        // It becomes part of URLs and file names.
        let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-+".contains(&byte));
        let release = Self::parse(text).filter(|_| is_plain);
        release.ok_or_else(|| {
            Fault::invalid_argument("expected a full version, with three numbers as in 1.34.3")
        })
    }
}
text_option!(Release);

/// Without a `v`.
impl fmt::Display for Release {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(formatter, "{major}.{minor}.{patch}{}", self.suffix)
    }
}

impl Serialize for Release {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
