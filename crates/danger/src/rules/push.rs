//! Says what a push changes and where, and how bad that is.

use std::path::Path;

use crate::arguments::{Arguments, among, fits};
use crate::git::push::{Change, Push, Target, Update};
use crate::git::{Checkout, REDIRECTING_VARIABLES};
use crate::invocation::{Form, Invocation, Word};
use crate::judge::Judge;
use crate::kind::Gravity;
use crate::{Finding, Judged, Place, disk};

/// Git's own options that take a value, and then those of `git push`.
pub const GIT_VALUED: &str = "-C|-c|--git-dir|--work-tree|--namespace|--config-env|--attr-source";
const PUSH_VALUED: &str = "-o|--push-option|--repo|--receive-pack|--exec|--recurse-submodules";
/// What reading a repository's settings and refs costs, in the judge's fuel.
pub const CHECKOUT_COST: usize = 256 * 1024;

/// Gives `finding`, which a row of `git-push.txt` made, the reason and gravity of this very call.
pub fn graded(
    judge: &mut Judge<'_>,
    finding: Finding,
    program: &str,
    call: Invocation<'_>,
) -> Judged<Finding> {
    let (options, words) = Arguments::leading(call.arguments(), GIT_VALUED);
    let (gravity, reason) = match words {
        [push, words @ ..] if among("git|hub", program) && push.text == "push" => {
            judge.spend(CHECKOUT_COST, call.source)?;
            let is_elsewhere = options.has("--git-dir")
                || judge.mentions(|text| {
                    text.split([' ', '=']).any(|word| fits(REDIRECTING_VARIABLES, word))
                });
            let checkout = (!is_elsewhere).then(|| checkout(judge.place, call.cwd, &options));
            let mut checkout = checkout.flatten().unwrap_or_default();
            checkout.branch = judge.disk.switched_to.clone().or(checkout.branch);
            in_words(&Push::of(&Arguments::parse(words, PUSH_VALUED), &checkout))
        }
        [_, merge, words @ ..] if among("gh|glab", program) && merge.text == "merge" => {
            (Gravity::Lasting, merge_in_words(program, words))
        }
        _ if overwrites(&Arguments::parse(call.arguments(), "")) => {
            (Gravity::Destructive, "overwrites or deletes history on another machine".into())
        }
        _ => return Ok(finding),
    };
    Ok(finding.because(reason).with_gravity(gravity))
}

/// The working tree that git acts on, when it starts in `cwd` with its own `options`.
pub fn checkout(place: &Place, cwd: &Word, options: &Arguments<'_>) -> Option<Checkout> {
    let folder = options.values("-C").fold(cwd.clone(), |cwd, next| place.resolve(&cwd, next));
    let folder = disk::local(&folder).filter(|_| folder.form == Form::Literal)?;
    Checkout::around(&folder, Path::new(&place.user().text))
}

/// The worst gravity among the changes of `push`, and all of them in words, the worst first.
fn in_words(push: &Push) -> (Gravity, String) {
    let mut updates = Vec::from_iter(push.updates.iter().map(|update| grade(push, update)));
    updates.sort_by_key(|(gravity, _)| std::cmp::Reverse(*gravity));
    let gravity = updates.first().map_or(Gravity::Routine, |(gravity, _)| *gravity);
    (gravity, Vec::from_iter(updates.into_iter().map(|(_, words)| words)).join(", and "))
}

fn grade(push: &Push, Update { target, change, .. }: &Update) -> (Gravity, String) {
    let reaches_default = push.reaches_default(target);
    let gravity = match (change, target) {
        (Change::Add, Target::Branch(_) | Target::Current) if !reaches_default => Gravity::Routine,
        (Change::Add, _) => Gravity::Lasting,
        _ if reaches_default => Gravity::Grave,
        _ => Gravity::Destructive,
    };
    let is_default = |name: &String| {
        reaches_default && push.default_branch.as_ref().is_none_or(|default| default == name)
    };
    let what = match (target, change) {
        (Target::Branch(name), Change::Add | Change::Delete) if is_default(name) => {
            format!("the default branch {name}")
        }
        (Target::Branch(name), Change::Delete) => format!("the branch {name}"),
        (Target::Branch(name) | Target::Other(name), _) => name.clone(),
        (Target::Current, _) => "the current branch".into(),
        (Target::Tag(name), _) => format!("the tag {name}"),
        (Target::Branches, _) => "every branch".into(),
        (Target::Tags, _) => "tags".into(),
        (Target::Pruned, _) => "each branch that is not here".into(),
    };
    let remote = push.remote.as_deref().unwrap_or("its remote");
    let words = match change {
        Change::Add => format!("pushes {what} to {remote}"),
        Change::Force => format!("force-pushes {what} to {remote}"),
        Change::Delete => format!("deletes {what} from {remote}"),
    };
    (gravity, words)
}

/// The base branch is known only to the server, so the request is named instead.
fn merge_in_words(program: &str, words: &[Word]) -> String {
    const VALUED: &str = "-R|--repo|-b|--body|-F|--body-file|-t|--subject|-A|--author-email|\
        --match-head-commit|--message|--squash-message|--sha";
    let arguments = Arguments::parse(words, VALUED);
    let noun = if program == "gh" { "pull request" } else { "merge request" };
    let request = match arguments.words().next() {
        Some(name) => format!("{noun} {}", name.text),
        None => format!("this branch's {noun}"),
    };
    let repository = arguments.values("-R|--repo").last().map(|name| format!(" of {}", name.text));
    format!("merges {request}{} into its base branch", repository.unwrap_or_default())
}

/// Whether a push by some other program looks like a force or a delete.
fn overwrites(arguments: &Arguments<'_>) -> bool {
    arguments.may_have("-f|-d|--force|--force-with-lease|--delete|--mirror|--prune")
        || arguments.words().any(|refspec| refspec.text.starts_with(['+', ':']))
}
