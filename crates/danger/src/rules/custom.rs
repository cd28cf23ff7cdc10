//! Applies the person's own rules about commands, which can add a danger or set one aside.

use super::console::names_ours;
use crate::invocation::{Invocation, Stream};
use crate::judge::Judge;
use crate::kind::Gravity;
use crate::loss::rescue::Loss;
use crate::place::normal::{NormalRule, is_git_push};
use crate::{Finding, Judged, Kind};

/// Judges `call` with `built_in`, and corrects the result by the person's rules. A normal rule also
/// covers what the call goes on to run.
pub fn around(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    built_in: impl FnOnce(&mut Judge<'_>) -> Judged<Stream>,
) -> Judged<Stream> {
    let rules = &judge.place.rules;
    if rules.forbids(call) {
        judge.flag(Kind::Custom, call.source)?;
    }
    let (mark, rule, was_trusting) = (judge.mark(), rules.normal_for(call), judge.trusting);
    judge.trusting |= rule.is_some();
    let printed = built_in(judge)?;
    if !judge.trusting {
        return Ok(printed);
    }
    for mut finding in judge.take_since(mark) {
        finding.is_firm |= reaches_guarded_files(judge, call, &finding)?;
        if !rule.is_some_and(|rule| clears(rule, call, &finding)) {
            judge.note(finding)?;
        } else {
            // The person has spared themselves the question, and not given up the files.
            judge.losses.extend(finding.stakes.into_iter().map(Loss::AtStake));
        }
    }
    judge.trusting = was_trusting;
    Ok(if matches!(printed, Stream::Secret(_)) { Stream::Unknown } else { printed })
}

/// Whether `rule`, which `call` fits, sets aside a danger in that call or in what it runs.
fn clears(rule: &NormalRule, call: Invocation<'_>, finding: &Finding) -> bool {
    // `npm run *` says nothing of a force push in a script, nor `git *` of one in an alias. The
    // words of a `git push` itself had to fit the rule.
    let is_unforeseen = finding.kind == Kind::GitPush
        && finding.gravity >= Gravity::Destructive
        && !is_git_push(call)
        && rule.has_wildcard();
    !finding.is_firm && !is_unforeseen
}

/// Whether the words of `call` lead to the console's own files, or to a dangerous path that
/// `finding` would delete. No normal rule clears such a call.
fn reaches_guarded_files(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    finding: &Finding,
) -> Judged<bool> {
    let (place, deletes) = (judge.place, finding.kind.deletes_files());
    for word in call.arguments() {
        judge.spend_on_disk(call.cwd, word, call.source)?;
        let path = place.resolve(call.cwd, word);
        let kind = place.danger_of_changing(call.cwd, word);
        if names_ours(&word.text)
            || (kind == Some(Kind::Console) && finding.kind != Kind::HardwareFlash)
            || (deletes && place.rules.reaches_console(&place.spellings(&path, true)))
            || (deletes && place.rules.guards_below(&place.spellings(&path, true)))
            || (deletes && kind == Some(Kind::Custom))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
