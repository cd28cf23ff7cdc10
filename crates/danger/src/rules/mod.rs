//! What is known of programs. Tables hold the knowledge, and a little code beside each reads it.
//! `dispatch` says in which order they are asked.
//!
//! # Add a rule
//!
//! 1. Add the command under its `[kind]` in `tests/cases/programs.txt`, and a harmless neighbour of
//!    it under `[normal]`. A needless hold is a fault too.
//! 2. See it fail: `cargo test -p midi-console-danger each_case`.
//! 3. Add a row to `tables/KIND.txt`. `git|hub push !-n` means `git` or `hub`, then `push`, with no
//!    `-n`. [`pattern`] lists the terms. Wrappers, quoting, `--help` and `--dry-run` are dealt with
//!    for you, in every shell.
//! 4. If the program is of another sort, add its row to the table named below instead.
//! 5. If no row can say it, write a `check` function like the one in [`git`], and list it in
//!    `dispatch`. Call `judge.spend` before any work that grows with the input.
//! 6. A new kind of danger also needs a `Kind`, and a row in `docs/everyday/danger.md`.
//!
//! | to teach it | add a row to |
//! |---|---|
//! | a program that runs another | [`wrappers`] |
//! | a program that runs code | [`interpreters`] |
//! | a database client | `tables/database-clients.txt` |
//! | a function in Python, Node and the like | `languages/inline/calls.rs` |
//! | a PowerShell cmdlet | `shells/powershell/cmdlets.txt` |
//! | a program that writes files | [`writers`] |
//! | a protected or secret file, or a build folder | `paths/files.rs` |
//! | a program that shows files | [`secrets`] |
//! | a destroying verb, for any tool | [`verbs`] |

pub mod console;
pub mod custom;
pub mod databases;
pub mod deletes;
mod discards;
pub mod git;
pub mod git_aliases;
pub mod interpreters;
pub mod kills;
mod options;
pub mod output;
pub mod pattern;
pub mod programs;
pub mod push;
pub mod runners;
pub mod secrets;
mod table;
pub mod unknown_wrappers;
pub mod verbs;
pub mod windows_shells;
pub mod wrappers;
pub mod writers;
