//! Reads the revision and the members from etcd's database file. An etcd that starts with no quorum answers no client,
//! and that is when they are needed.
//!
//! The file is bbolt's: a tree of pages, whose root lists the buckets. Each of those is such a tree again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Member;
use crate::endpoint::distinct;

const MAGIC: u64 = 0xED0C_DAED;
const HEADER: u64 = 16;
const ELEMENT: u64 = 16;
const BRANCH: u64 = 1;
const LEAF: u64 = 2;
/// Far beyond what etcd stores there, so that a damaged file costs nothing.
const MAX_BYTES: u64 = 1 << 16;
const MAX_PAGES: usize = 64;

/// More revisions than any etcd makes in a second.
const REVISIONS_PER_SECOND: u64 = 100_000;
/// What etcd's manual advises to add at a restore.
const LEAST_BUMP: u64 = 1_000_000_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Database {
    /// That of the last write.
    pub revision: u64,
    /// The members that it knows, as in `etcd_members`, but none counts as healthy.
    #[schemars(with = "Vec<serde_json::Map<String, Value>>")]
    pub members: Vec<Member>,
    /// The alarms that are raised.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alarms: Vec<String>,
}

impl Database {
    /// `read` gives so many bytes from an offset. `None` if this is no database of etcd's.
    pub fn read(read: &dyn Fn(u64, usize) -> Option<Vec<u8>>) -> Option<Self> {
        let mut file = File { read, page_size: 0 };
        file.page_size = file.number(24, 4).filter(|_| file.number(16, 4) == Some(MAGIC))?;
        // A running etcd reuses pages, so a reading counts only if no transaction has ended meanwhile.
        (0..5).find_map(|_| {
            let (transaction, root) = file.latest()?;
            file.contents(root).filter(|_| file.latest() == Some((transaction, root)))
        })
    }

    /// What to add to the revision when this is restored, so that no client sees one go backwards. On blank hosts the
    /// `highest` that was reached is not known, and the same snapshot may have been restored before. So the new revision
    /// follows the clock, which no cluster overtakes.
    pub fn bump(&self, highest: u64, now: i64) -> u64 {
        let (by_clock, highest) =
            (now.unsigned_abs().saturating_mul(REVISIONS_PER_SECOND), highest.max(self.revision));
        (if by_clock > highest { by_clock } else { highest.saturating_add(LEAST_BUMP) }) - self.revision
    }

    pub fn voters(&self) -> usize {
        self.members.iter().filter(|member| !member.learner).count()
    }

    pub fn shares_a_member_with(&self, other: &Self) -> bool {
        self.members.iter().any(|member| other.has_member(&member.id))
    }

    pub fn has_member(&self, id: &str) -> bool {
        self.members.iter().any(|member| member.id == id)
    }
}

struct File<'a> {
    read: &'a dyn Fn(u64, usize) -> Option<Vec<u8>>,
    page_size: u64,
}

/// Where a key is, and how long it and the value behind it are.
struct Entry {
    offset: u64,
    key: u64,
    value: u64,
}

impl File<'_> {
    fn bytes(&self, offset: u64, length: u64) -> Option<Vec<u8>> {
        (self.read)(offset, usize::try_from(length).ok().filter(|_| length <= MAX_BYTES)?)
    }

    fn number(&self, offset: u64, length: u64) -> Option<u64> {
        Some(self.bytes(offset, length)?.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// The offset of the page whose number is at `offset`.
    fn page_at(&self, offset: u64) -> Option<u64> {
        self.number(offset, 8)?.checked_mul(self.page_size).filter(|page| *page < 1 << 48)
    }

    /// The first two pages take turns in naming the transaction and the root.
    fn latest(&self) -> Option<(u64, u64)> {
        let of = |meta: u64| Some((self.number(meta + 64, 8)?, self.page_at(meta + 32)?));
        of(0).max(of(self.page_size))
    }

    fn contents(&self, root: u64) -> Option<Database> {
        let buckets = self.entries(root, false)?;
        let bucket = |name: &str| {
            let is_it = |entry: &&Entry| {
                self.bytes(entry.offset, entry.key).is_some_and(|key| key == name.as_bytes())
            };
            let value = buckets.iter().find(is_it).map(|entry| entry.offset + entry.key)?;
            // A small bucket has its page right behind its header.
            self.page_at(value).map(|page| if page == 0 { value + HEADER } else { page })
        };
        let revision = match self.entries(bucket("key")?, true)?.last() {
            Some(last) => self.number(last.offset, 8)?.swap_bytes(),
            None => 0,
        };
        let member = |entry: &Entry| {
            serde_json::from_slice::<Value>(&self.bytes(entry.offset + entry.key, entry.value)?).ok()
        };
        let members: Value = self.entries(bucket("members")?, false)?.iter().filter_map(member).collect();
        // Each key is a protobuf message that ends in the alarm's kind.
        let alarm = |entry: &Entry| match self.bytes(entry.offset, entry.key)?.last()? {
            1 => Some("NOSPACE".to_owned()),
            2 => Some("CORRUPT".to_owned()),
            _ => None,
        };
        let raised = bucket("alarm").and_then(|page| self.entries(page, false)).unwrap_or_default();
        let (members, alarms) =
            (Member::list_for_peers(&members).unwrap_or_default(), distinct(raised.iter().filter_map(alarm)));
        Some(Database { revision, members, alarms })
    }

    fn entries(&self, root: u64, only_last: bool) -> Option<Vec<Entry>> {
        let (mut pages, mut entries) = (vec![root], Vec::new());
        for _ in 0..MAX_PAGES {
            let Some(page) = pages.pop() else { return Some(entries) };
            let (kind, count) = (self.number(page + 8, 2)?, self.number(page + 10, 2)?);
            let first = if only_last { count.saturating_sub(1) } else { 0 };
            for element in (first..count).map(|index| page + HEADER + index * ELEMENT) {
                let field = |place| self.number(element + place, 4);
                match kind {
                    BRANCH => pages.push(self.page_at(element + 8)?),
                    LEAF => {
                        entries.push(Entry { offset: element + field(4)?, key: field(8)?, value: field(12)? })
                    }
                    _ => return None,
                }
            }
        }
        None
    }
}
