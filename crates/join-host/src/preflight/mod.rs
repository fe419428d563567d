//! Walks the path that a join will take, and changes nothing.
