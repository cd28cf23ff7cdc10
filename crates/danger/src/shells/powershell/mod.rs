//! Follows a PowerShell script to each cmdlet, .NET method and program that it would run.
//!
//! `scanner`, `statements` and `expressions` parse it. `walk` and `evaluate` follow the tree, and
//! `commands` sends each command on: a native program to the shared rules, and a cmdlet to `items`
//! if it handles files, or else to the rows in `cmdlets`. `dotnet` does the same for methods.

mod cmdlets;
mod commands;
mod dotnet;
mod evaluate;
mod expressions;
mod items;
mod parameters;
mod scanner;
mod statements;
mod syntax;
mod value;
mod walk;

use crate::Judged;
use crate::invocation::{Stream, Word};
use crate::judge::Judge;
use parameters::Argument;
use value::Item;

/// Judges `code` as a new PowerShell would run it, and returns what it would print.
pub fn run(
    judge: &mut Judge<'_>,
    code: &str,
    parameters: &[Word],
    stdin: &Stream,
    cwd: &Word,
) -> Judged<Stream> {
    let mut shell = walk::Shell::new(judge, cwd.clone());
    let script = shell.compile(code)?;
    let arguments = parameters.iter().cloned().map(Item::Text).map(Argument::passed_on).collect();
    let output = shell.call(&script, arguments, &value::content(stdin.clone()))?;
    shell.run_remaining_blocks()?;
    Ok(value::stream(&output, code))
}
