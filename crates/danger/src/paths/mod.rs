//! Ways to read a path, with no knowledge of the call that it is in.
//!
//! | module | reads a path as |
//! |---|---|
//! | [`names`] | a list of lower-case names, the same however it is spelled |
//! | [`patterns`] | something that a row in [`files`], the tables of files that matter, may match |
//! | [`disk_pattern`] | a wildcard pattern from a rule, a command or a `.gitignore` |
//! | [`selection`] | the files on the disk that it stands for |

pub mod disk_pattern;
pub mod files;
pub mod names;
pub mod patterns;
pub mod selection;
