//! Reads fish into the tree of a POSIX shell, so that one walk serves both.
//!
//! `parser` has the grammar, and `words` respells each word as bash would write it. What has no
//! spelling in bash is left to the walk: `set`, slices of lists, and fish's other commands.

pub mod parser;
mod words;
