//! What is known of programs. Tables hold the knowledge; a little code beside each reads it.
//!
//! | to teach it | add a row to |
//! |---|---|
//! | a dangerous subcommand or option | `tables/KIND.txt`, as `pattern` describes |
//! | a program that runs another | `wrappers` |
//! | a program that runs code | `interpreters` |
//! | a database client | `tables/database-clients.txt` |
//! | a function in Python, Node and the like | `inline/calls.rs` |
//! | a program that writes files | `writers` |
//! | a protected or secret file, or a build folder | `files` |
//! | a program that shows files | `secrets` |
//! | a destroying verb, for any tool | `verbs` |

pub mod console;
pub mod custom;
mod databases;
mod deletes;
pub mod files;
mod git;
pub mod interpreters;
pub mod normal;
mod output;
pub mod pattern;
mod runners;
pub mod secrets;
pub mod table;
pub mod verbs;
pub mod windows_shells;
mod wrappers;
mod writers;

use crate::invocation::{Invocation, Stream};
use crate::judge::Judge;
use crate::{Judged, loss, patch, recipes};

/// Judges `call` and whatever it runs, and returns what it would print.
pub fn apply(judge: &mut Judge<'_>, call: Invocation<'_>) -> Judged<Stream> {
    let (program, place, mark) = (call.program(), judge.place, judge.mark());
    let printed = apply_to(judge, &program, call);
    for finding in judge.found_since(mark) {
        loss::revise(finding, place, &program, call);
    }
    printed
}

fn apply_to(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Stream> {
    let (mut printed, mark) = (None, judge.mark());
    for look_inside in
        [windows_shells::run, wrappers::run, runners::run, recipes::run, interpreters::run]
    {
        if printed.is_none() {
            printed = look_inside(judge, program, call)?;
        }
    }
    for check in [
        pattern::check,
        databases::check,
        git::check,
        console::check,
        deletes::check,
        writers::check,
        secrets::check,
        patch::check_program,
    ] {
        check(judge, program, call)?;
    }
    // These two only guess from words, which adds nothing to what a rule has found.
    if printed.is_none() && judge.mark() == mark {
        verbs::check(judge, program, call)?;
        console::check_unknown_tool(judge, program, call)?;
    }
    Ok(match printed {
        Some(printed) => printed,
        None => secrets::follow(program, call, output::of(judge, program, call)),
    })
}
