//! Explains a join before it is tried: for one host along its path, and for a whole inventory.

pub mod clock;
mod finding;
pub mod join;
mod layout;
pub mod proxy;
pub mod report;
pub mod results;
pub mod seen;
mod table;
pub mod verdict;

pub use finding::{Finding, Severity, Topic};
