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

use super::options::{arguments_of, only_rehearses};
use super::{git, table};
use crate::arguments::{Arguments, Operand, fits};
use crate::invocation::Invocation;
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

/// Only the first row that matches counts, so the broadest kind, `Privilege`, comes last.
const TABLES: [(Kind, &str); 14] = [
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
    (Kind::Console, include_str!("tables/console.txt")),
    (Kind::Privilege, include_str!("tables/privilege.txt")),
];

/// What searching the tables costs, in the judge's fuel.
const SEARCH_COST: usize = 128;

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    judge.spend(SEARCH_COST, call.source)?;
    let rows = TABLES
        .iter()
        .flat_map(|&(kind, rows)| table::rows_for(rows, program).map(move |row| (kind, row)));
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() || only_rehearses(program, call) {
        return Ok(());
    }
    let arguments = arguments_of(program, call);
    if let Some((kind, _)) = rows.iter().find(|(_, terms)| matches(terms, &arguments)) {
        return judge.note(git::graded(Finding::new(*kind, call.source), &arguments));
    }
    let has_subcommands = rows.iter().any(|(_, terms)| terms.starts_with(char::is_alphabetic));
    match arguments.operands.iter().find(|operand| !operand.may_be_value) {
        Some(Operand { word, .. }) if has_subcommands && word.hides_its_name() => {
            judge.unseen(word, call.source)
        }
        _ => Ok(()),
    }
}

fn matches(terms: &str, arguments: &Arguments<'_>) -> bool {
    let mut operands = &arguments.operands[..];
    terms.split_whitespace().all(|term| {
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
            operands = rest;
            if fits(names.trim_start_matches('\\'), &operand.word.text) {
                return true;
            }
            if !anywhere && !skippable(operand) {
                break;
            }
        }
        false
    })
}
