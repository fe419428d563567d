//! The protocol of Ansible binary modules: arguments in, one JSON result out, and the
//! documentation that Ansible's tools read. Nothing here knows Kubernetes.

mod arguments;
mod coerce;
mod failure;
mod module;
mod spec;
mod stub;
mod task;

pub use arguments::Arguments;
pub use failure::Failure;
pub use module::{Doc, Entry, Module, NoFragment};
pub use task::{Diff, Task};
