//! What git does that a table row cannot say.

use super::discards;
use super::options::{arguments_of, only_rehearses};
use crate::arguments::{Arguments, among, fits};
use crate::invocation::Invocation;
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

/// Endings that make a name a file's rather than a branch's.
const FILE_ENDINGS: &str = "*.rs|*.py|*.js|*.jsx|*.ts|*.tsx|*.go|*.c|*.h|*.cpp|*.cs|*.java|*.rb|*.php|*.md|*.json|\
    *.toml|*.yml|*.yaml|*.lock|*.txt|*.html|*.css|*.sh|*.sql|*/";

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    if program != "git" {
        return Ok(());
    }
    let arguments = arguments_of(program, call);
    if let Some(branch) = switched_to(&arguments) {
        judge.disk.switched_to = Some(branch.to_owned());
    }
    if let [checkout, target] = arguments.words().collect::<Vec<_>>()[..]
        && checkout.text == "checkout"
        && !arguments.has("-b|-B|--orphan|--ours|--theirs|-t|--track|--detach")
        && !only_rehearses(program, call)
    {
        judge.spend_on_disk(call.cwd, target, call.source)?;
        let exists = judge.place.look_at(call.cwd, target).is_some_and(|found| found.is_file());
        let is_file = exists || fits(FILE_ENDINGS, &target.text) || target.text.contains('*');
        if is_file && !discards::loses_nothing(judge, program, call)? {
            let reason = format!("discards the uncommitted changes to {}", target.text);
            judge.note(Finding::new(Kind::GitDiscard, call.source).because(reason))?;
        }
    }
    Ok(())
}

/// The branch that a `git checkout` or `git switch` seems to go to.
fn switched_to<'a>(arguments: &'a Arguments<'_>) -> Option<&'a str> {
    let mut words = arguments.words().map(|word| word.text.as_str());
    let created = match words.next()? {
        "checkout" if !arguments.has("--") => arguments.values("-b|-B").last(),
        "switch" => arguments.values("-c").last(),
        _ => return None,
    };
    let is_branch = |name: &&str| !fits(FILE_ENDINGS, name) && !among(".|-", name);
    created.map(|word| word.text.as_str()).or(words.next().filter(is_branch))
}
