//! Reads code that is not a shell's: programs given to an interpreter, and SQL.

pub mod inline;
pub mod sql;
