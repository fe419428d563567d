//! Judges what a walk along the path of a join has seen.
