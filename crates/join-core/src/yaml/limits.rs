//! Refuses YAML that is small as text and ruinous to load: the parser's time grows with the square
//! of the depth, and every alias is copied out in full.

use std::collections::BTreeMap;

use super::events::{self, Anchor, Event};
use crate::{Fault, Reason, Result};

const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 100_000;
const MAX_BYTES: usize = 8 << 20;
/// The parser compares each with all the others before it yields an event.
const MAX_TAG_DIRECTIVES: usize = 100;

/// With every alias written out.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

#[derive(Default)]
struct Census {
    total: Size,
    /// Each open collection's anchor, and the total before it began.
    open: Vec<(Option<Anchor>, Size)>,
    /// An anchor has no size while its collection is open.
    anchors: BTreeMap<Anchor, Option<Size>>,
}

/// Syntax errors are left to the loader.
pub fn check(text: &str) -> Result<()> {
    if text.len() > MAX_BYTES {
        return Err(too_large(format!("exceeds {} MiB", MAX_BYTES >> 20)));
    }
    if text.matches("%TAG").count() > MAX_TAG_DIRECTIVES {
        return Err(too_large(format!("has more than {MAX_TAG_DIRECTIVES} %TAG directives")));
    }
    let mut census = Census::default();
    events::visit(text, |event| census.count(event))
}

impl Census {
    fn count(&mut self, event: Event<'_>) -> Result<()> {
        match event {
            Event::Document => self.anchors.clear(),
            Event::Scalar { anchor, bytes, .. } => {
                self.open(anchor, bytes)?;
                self.close();
            }
            Event::Open { anchor, bytes, .. } => self.open(anchor, bytes)?,
            Event::Close => self.close(),
            Event::Alias(anchor) => match self.anchors.get(&anchor) {
                Some(Some(size)) => self.add(*size)?,
                Some(None) => return Err(too_large("has an alias inside its own anchor".to_owned())),
                None => {}
            },
        }
        Ok(())
    }

    fn open(&mut self, anchor: Option<Anchor>, bytes: usize) -> Result<()> {
        if self.open.len() == MAX_DEPTH {
            return Err(too_large(format!("is nested more than {MAX_DEPTH} deep")));
        }
        // YAML allows it, but serde_yaml then resolves later aliases to the wrong values.
        if anchor.clone().is_some_and(|anchor| self.anchors.insert(anchor, None).is_some()) {
            return Err(Fault::invalid_argument("the YAML defines an anchor twice")
                .with_hint("Give each anchor a name of its own."));
        }
        self.open.push((anchor, self.total));
        self.add(Size { values: 1, bytes })
    }

    fn close(&mut self) {
        if let Some((Some(anchor), before)) = self.open.pop() {
            let size =
                Size { values: self.total.values - before.values, bytes: self.total.bytes - before.bytes };
            self.anchors.insert(anchor, Some(size));
        }
    }

    fn add(&mut self, size: Size) -> Result<()> {
        self.total = Size { values: self.total.values + size.values, bytes: self.total.bytes + size.bytes };
        if self.total.values > MAX_VALUES || self.total.bytes > MAX_BYTES {
            let limits = format!("{MAX_VALUES} values or {} MiB", MAX_BYTES >> 20);
            return Err(too_large(format!("exceeds {limits}, with its aliases written out")));
        }
        Ok(())
    }
}

fn too_large(problem: String) -> Fault {
    Fault::new(Reason::TooLarge, format!("the YAML {problem}"))
}
