//! Matches an invocation against the tables of dangerous commands, one table for each kind.
//!
//! A row is the program, then terms that must all hold. `a|b` is either, and `*` and `?` are
//! wildcards. Operands and values match in any letter case.
//!
//! | term | holds when |
//! |---|---|
//! | `word` | it is the next operand |
//! | `..word` | it is any later operand |
//! | `$` | no operand is left |
//! | `-x` | the option is given |
//! | `-x=value` | the option is given with that value |
//! | `!-x`, `!word` | no option or operand is that |
//!
//! `␣` stands for a space, and `\!` for a plain `!`. Asking for help, the version or a dry run
//! makes any row normal.
//!
//! A line that starts with `>` gives the reason for the rows below it, in words that follow "it".
//! There `PROGRAM` is the program's name, and `{…}` gives way to any operands after the terms.

use super::options::{arguments_of, only_rehearses};
use super::{discards, push, table};
use crate::arguments::{Arguments, Operand, among, fits};
use crate::invocation::{Invocation, Word};
use crate::judge::Judge;
use crate::kind::Gravity;
use crate::{Finding, Judged, Kind};

/// Only the first row that matches counts, so the broadest kind, `Privilege`, comes last.
const TABLES: [(Kind, &str); 15] = [
    (Kind::GitPush, include_str!("tables/git-push.txt")),
    (Kind::GitDiscard, include_str!("tables/git-discard.txt")),
    (Kind::DeleteIndirect, include_str!("tables/delete-indirect.txt")),
    (Kind::Disk, include_str!("tables/disk.txt")),
    (Kind::Database, include_str!("tables/database.txt")),
    (Kind::InfraDelete, include_str!("tables/infra-delete.txt")),
    (Kind::DownloadExec, include_str!("tables/download-exec.txt")),
    (Kind::Secrets, include_str!("tables/secrets.txt")),
    (Kind::PublishDeploy, include_str!("tables/publish-deploy.txt")),
    (Kind::Persistence, include_str!("tables/persistence.txt")),
    (Kind::AgentConfig, include_str!("tables/agent-config.txt")),
    (Kind::HardwareFlash, include_str!("tables/hardware-flash.txt")),
    (Kind::Camera, include_str!("tables/camera.txt")),
    (Kind::Console, include_str!("tables/console.txt")),
    (Kind::Privilege, include_str!("tables/privilege.txt")),
];

/// These destroy a file, unless they are given a whole device.
pub const SHREDDERS: &str = "shred|srm|wipe|scrub|sdelete|sdelete64";

/// What searching the tables costs, in the judge's fuel.
const SEARCH_COST: usize = 128;

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    judge.spend(SEARCH_COST, call.source)?;
    let rows: Vec<_> = rows_for(program).collect();
    if rows.is_empty() || only_rehearses(program, call) {
        return Ok(());
    }
    let arguments = arguments_of(program, call);
    for &(kind, table, terms) in &rows {
        let Some(rest) = after_terms(terms, &arguments) else { continue };
        let mut finding = Finding::new(kind, call.source);
        if let Some(heading) = table::heading_of(table, terms) {
            finding = finding.because(filled_in(heading, program, rest));
        }
        return match kind {
            Kind::GitDiscard if discards::loses_nothing(judge, program, call)? => Ok(()),
            Kind::Disk if among(SHREDDERS, program) && !names_a_device(&arguments) => {
                judge.note(finding.with_gravity(Gravity::Destructive))
            }
            Kind::GitPush => {
                let finding = push::graded(judge, finding, program, call)?;
                judge.note(finding)
            }
            _ => judge.note(finding),
        };
    }
    let has_subcommands = rows.iter().any(|(.., terms)| terms.starts_with(char::is_alphabetic));
    match arguments.operands.iter().find(|operand| !operand.may_be_value) {
        Some(Operand { word, .. }) if has_subcommands && word.hides_its_name() => {
            judge.unseen(word, call.source)
        }
        _ => Ok(()),
    }
}

/// Whether any table has a row for `program`.
pub fn knows(program: &str) -> bool {
    rows_for(program).next().is_some()
}

/// Whether a row of `table` fits `call`.
pub fn is_listed(table: &str, program: &str, call: Invocation<'_>) -> bool {
    let fits = |terms| after_terms(terms, &arguments_of(program, call)).is_some();
    table::rows_for(table, program).any(fits) && !only_rehearses(program, call)
}

/// The kind, the table and the terms of each row for `program`.
fn rows_for(program: &str) -> impl Iterator<Item = (Kind, &'static str, &'static str)> {
    TABLES.iter().flat_map(move |&(kind, table)| {
        table::rows_for(table, program).map(move |terms| (kind, table, terms))
    })
}

fn filled_in(heading: &str, program: &str, operands: &[Operand<'_>]) -> String {
    let heading = heading.replace("PROGRAM", program);
    let Some((before, (fallback, after))) =
        heading.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    else {
        return heading;
    };
    let named = Word::listed(operands.iter().map(|operand| operand.word));
    format!("{before}{}{after}", named.as_deref().unwrap_or(fallback))
}

fn names_a_device(arguments: &Arguments<'_>) -> bool {
    arguments.words().any(|word| fits("/dev/*|?:", &word.text))
}

/// The operands that are left once each of `terms` has held, if all do.
fn after_terms<'r, 'a>(terms: &str, arguments: &'r Arguments<'a>) -> Option<&'r [Operand<'a>]> {
    let mut operands = &arguments.operands[..];
    let mut named = operands;
    let holds = terms.split_whitespace().all(|term| {
        if let Some(names) = term.strip_prefix('!') {
            let is_given =
                arguments.has_like(names) || arguments.words().any(|word| fits(names, &word.text));
            return !is_given || arguments.may_have("--no-dry-run");
        }
        if term.starts_with('-') {
            return match term.split_once('=') {
                Some((names, values)) => {
                    arguments.possible_values(names).any(|value| fits(values, value))
                }
                None => arguments.may_have(term) || arguments.has_like(term),
            };
        }
        // A toolchain, as in `cargo +nightly`, is no subcommand.
        let skippable =
            |operand: &Operand<'_>| operand.may_be_value || operand.word.text.starts_with('+');
        if term == "$" {
            return operands.iter().all(skippable);
        }
        let (names, anywhere) =
            term.strip_prefix("..").map_or((term, false), |names| (names, true));
        while let Some((operand, rest)) = operands.split_first() {
            let from_here = std::mem::replace(&mut operands, rest);
            if fits(names.trim_start_matches('\\'), &operand.word.text) {
                // A last `*` stands for what the command acts on, which the reason names.
                named = if names == "*" { from_here } else { rest };
                return true;
            }
            if !anywhere && !skippable(operand) {
                break;
            }
        }
        false
    });
    holds.then_some(named)
}
