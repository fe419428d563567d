//! The standard library's sort adds 5 kB to the program wherever it is used, also inside a `collect` into a `BTreeMap`.
//! The program travels to every host, so these take their place.

pub trait Gather: Iterator + Sized {
    /// As `collect`, by one insertion at a time.
    fn gather<C: Default + Extend<Self::Item>>(self) -> C {
        let mut all = C::default();
        all.extend(self);
        all
    }
}

impl<I: Iterator> Gather for I {}

/// A stable sort, lowest rank first.
pub fn sort_by_rank<T, R: Into<u64>>(items: &mut Vec<T>, rank: impl Fn(&T) -> R) {
    let order = order(items.iter().map(|item| rank(item).into()).collect());
    let mut unplaced: Vec<_> = items.drain(..).map(Some).collect();
    items.extend(order.into_iter().filter_map(|place| unplaced[place].take()));
}

fn order(ranks: Vec<u64>) -> Vec<usize> {
    let mut places: Vec<_> = (0..ranks.len()).collect();
    places.sort_by_key(|place| ranks[*place]);
    places
}
