//! A program that nothing is known of, given a command that is known: `rtk git push`.

use super::interpreters::{SHELLS, run_shell};
use super::pattern;
use super::verbs::{CLOUDS, HARMLESS_VERBS, NO_VERBS};
use crate::Judged;
use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;

/// Programs that can do harm, beside those in the tables.
const OTHERS: &str =
    "rm|dd|find|cat|grep|ssh|npx|make|python*|node|psql|mysql|sqlite3|redis-cli|pkill|killall";
/// Programs in the tables whose names are everyday subcommands too.
const PLAIN_WORDS: &str = "at|batch|format|pass|migrate|console|net|reg|wipe|scrub|halt|shutdown|reboot|passwd|\
    defaults|security|stack|zip|tar|code|mcp|hub|sl|sc|k|q|np|cap|pod|swift|ace|su|keyring|vault";
/// Options whose value is a command.
const COMMAND_OPTIONS: &str = "-c|--command|--cmd|--exec|--run";
/// How many subcommands and values may come before the command, as in `tool run --env prod git …`.
const MOST_BEFORE: usize = 3;

/// Judges the command among the arguments, if there is one, and returns what it would print.
pub fn run(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<Option<Stream>> {
    let words = call.arguments();
    if words.is_empty()
        || among(NO_VERBS, program)
        || among(CLOUDS, program)
        || pattern::knows(program)
    {
        return Ok(None);
    }
    let is_known = |name: &str| {
        among(SHELLS, name)
            || fits(OTHERS, name)
            || among(CLOUDS, name)
            || (pattern::knows(name) && !among(PLAIN_WORDS, name))
    };
    let starts_with_one =
        |word: &&Word| word.text.split_once(' ').is_some_and(|(name, _)| is_known(name));
    let runs = words.first().is_some_and(|verb| among("run|exec|proxy", &verb.text));
    let arguments = Arguments::parse(words, COMMAND_OPTIONS);
    let mut lines = arguments.values(COMMAND_OPTIONS).chain(words.last().filter(|_| runs));

    let after_mark = words.iter().position(|word| word.text == "--").map(|at| at + 1);
    let operands =
        (0..words.len()).filter(|&at| !words[at].text.starts_with('-')).take(MOST_BEFORE + 1);
    // After `help` or `echo`, the other words are only talked about.
    let is_talk =
        |name: &str| (among(HARMLESS_VERBS, name) || among(NO_VERBS, name)) && !is_known(name);
    let mut starts = operands.take_while(|&at| !is_talk(&words[at].text)).chain(after_mark);
    if let Some(at) = starts.find(|&at| at + 1 < words.len() && is_known(&words[at].text)) {
        return judge.run_inner(Invocation { argv: &words[at..], ..call }).map(Some);
    }
    lines
        .find(starts_with_one)
        .map(|line| run_shell(judge, call, &Stream::Text(line.clone()), &[]))
        .transpose()
}
