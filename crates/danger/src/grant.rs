//! Finds the rule that the hold for a plain push of a work branch can grant.
//!
//! A rule lets later calls past with no hold, so **anything short of certainty means no rule**. The
//! judgement follows whatever might run. This reads the line again, and accepts only what it knows
//! to leave the folder, the branch and git's settings as they now are on disk.

use std::env;

use protocol::Rule;

use crate::arguments::{Arguments, among};
use crate::git::Checkout;
use crate::git::push::{Change, Push, Target, Update};
use crate::invocation::Word;
use crate::place::normal::MILD_PUSH_OPTIONS;
use crate::shells::posix::outline::{Plain, outline};
use crate::{Finding, Kind, Place, rules};

/// What may come before the push, or beside it in a pipeline.
const HARMLESS_PROGRAMS: &str = "echo|true|pwd|ls|cat|head|tail|grep|wc|pytest";
const HARMLESS_IN_GIT: &str = "add|rm|commit|status";
/// A project's usual checks, as a program and its command.
const CHECKERS: &str = "npm|pnpm|yarn|bun|cargo|go|make|just|dotnet|ruff";
const CHECKS: &str = "test|lint|check|build|fmt|format|clippy|vet|typecheck";
/// These too, unless `--output` has them write a file.
const SHOWING_IN_GIT: &str = "diff|log|show";

/// The rule for the shell line `command`, in which the judgement has `found` these dangers.
pub fn rule_for(command: &str, found: &[Finding], place: &Place) -> Option<Rule> {
    let [Finding { kind: Kind::GitPush, is_firm: false, part, .. }] = found else { return None };
    let pipelines = outline(command)?;
    let is_push = |stage: &Plain| stage.source == *part;
    let last = pipelines.iter().position(|stages| stages.iter().flatten().any(is_push))?;
    let (mut cwd, mut push) = (place.start(), None);
    // What comes after the push cannot change it, and has been judged to be normal.
    for (index, stages) in pipelines[..=last].iter().enumerate() {
        for stage in stages {
            let stage = stage.as_ref()?;
            match &stage.words[..] {
                _ if is_push(stage) => push = Some(stage),
                // Only the first command is sure to run.
                [Some(cd), Some(folder)] if cd == "cd" && (index, stages.len()) == (0, 1) => {
                    cwd = entered(place, &cwd, folder)?;
                }
                words if is_harmless(words) => {}
                _ => return None,
            }
        }
    }
    let words = push?.words.iter().map(|word| word.as_ref().map(Word::literal));
    let covers = covered_by(&words.collect::<Option<Vec<_>>>()?, &cwd, place)?;
    let is_alone = matches!(&pipelines[..], [stages] if stages.len() == 1);
    Some(Rule::default().with_covers(covers).with_whole_call(is_alone))
}

/// Where `cd folder` is sure to lead. Shells and the disk disagree on `..` after a link.
fn entered(place: &Place, cwd: &Word, folder: &str) -> Option<Word> {
    let may_search = env::var_os("CDPATH").is_some() && !folder.starts_with('/');
    let is_plain = !folder.starts_with(['-', '+', '~']) && !folder.contains("..") && !may_search;
    let folder = place.resolve(cwd, &Word::literal(folder));
    (is_plain && place.is_folder(cwd, &folder)).then_some(folder)
}

fn is_harmless(words: &[Option<String>]) -> bool {
    let words = Vec::from_iter(words.iter().map(Option::as_deref));
    match words[..] {
        [Some("git"), Some("-C"), Some(_), Some(command), ref rest @ ..]
        | [Some("git"), Some(command), ref rest @ ..] => {
            let only_shows =
                |word: &Option<&str>| word.is_some_and(|word| !word.starts_with("--ou"));
            among(HARMLESS_IN_GIT, command)
                || (among(SHOWING_IN_GIT, command) && rest.iter().all(only_shows))
        }
        [Some(program), Some("run"), Some(command), ..] | [Some(program), Some(command), ..]
            if among(CHECKERS, program) =>
        {
            among(CHECKS, command)
        }
        [Some(program), ..] => among(HARMLESS_PROGRAMS, program),
        _ => false,
    }
}

/// The pushes like `argv` in words, if it is a plain push of one work branch to one URL. The broker
/// compares rules by these words, so they hold all that the grant is bound to.
fn covered_by(argv: &[Word], cwd: &Word, place: &Place) -> Option<String> {
    let texts = Vec::from_iter(argv.iter().map(|word| word.text.as_str()));
    let start = match texts[..] {
        ["git", "push", ..] => 2,
        ["git", "-C", folder, "push", ..] if !folder.starts_with('~') => 4,
        _ => return None,
    };
    // `--no-verify` skips the project's own checks, which the first hold said nothing of.
    let is_mild = |word: &&str| among(MILD_PUSH_OPTIONS, word) && *word != "--no-verify";
    if !texts[start..].iter().filter(|word| word.starts_with('-')).all(is_mild) {
        return None;
    }
    let checkout = rules::push::checkout(place, cwd, &Arguments::leading(&argv[1..], "-C").0)?;
    let push = Push::of(&Arguments::parse(&argv[start..], ""), &checkout);
    let [Update { source, target: target @ Target::Branch(branch), change: Change::Add }] =
        &push.updates[..]
    else {
        return None;
    };
    let remote = push.remote.as_deref()?;
    let [url] = &checkout.push_urls(remote)[..] else { return None };
    let is_plain = source == branch
        && checkout.has(&format!("refs/heads/{branch}"))
        && !push.reaches_default(target)
        && has_plain_settings(&checkout, remote);
    let (url, root) = (without_password(url), checkout.root.to_str()?);
    is_plain.then(|| format!("plain pushes of {branch} to {remote} ({url}) from {root}"))
}

/// Whether the settings are all known, and have a push do nothing but send its branch.
fn has_plain_settings(Checkout { config, .. }: &Checkout, remote: &str) -> bool {
    let is_set = |name| config.get(&format!("remote.{remote}.{name}")).is_some();
    let pushes_submodules = config.is_on("push.recursesubmodules")
        && config.get("push.recursesubmodules") != Some("check");
    !(config.is_doubtful
        || ["push", "receivepack", "vcs"].into_iter().any(is_set)
        || pushes_submodules
        || config.is_on("submodule.recurse")
        || config.get("push.pushoption").is_some())
}

/// Over HTTP a token can stand as the user's name too, and neither says where a push goes.
fn without_password(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    match authority.rsplit_once('@') {
        Some((user, _)) if scheme.starts_with("http") => {
            format!("{scheme}://{}", &rest[user.len() + 1..])
        }
        _ => url.to_owned(),
    }
}
