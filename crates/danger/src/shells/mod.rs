//! Each shell has a front end, which follows a command and gives the judge what it would run.

pub mod cmd;
pub mod posix;
pub mod powershell;
