//! Git's discards that lose nothing which anyone would miss.

use super::options::arguments_of;
use crate::arguments::among;
use crate::invocation::Invocation;
use crate::judge::Judge;
use crate::{Judged, loss};

/// Whether `call` only restores generated files, or works in a throw-away repository.
pub fn loses_nothing(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged<bool> {
    let (place, arguments) = (judge.place, arguments_of(program, call));
    if program != "git" || arguments.has("--git-dir|--work-tree") {
        return Ok(false);
    }
    let cwd = arguments.values("-C").fold(call.cwd.clone(), |cwd, next| place.resolve(&cwd, next));
    judge.spend_on_disk(&cwd, &cwd, call.source)?;
    let words = Vec::from_iter(arguments.words());
    let Some((subcommand, paths)) = words.split_first() else { return Ok(false) };
    let paths = Vec::from_iter(paths.iter().filter(|path| path.text != "HEAD"));
    let restores_generated = among("checkout|restore", &subcommand.text)
        && !arguments.has("-f|--force")
        && !paths.is_empty()
        && paths.iter().all(|path| place.is_generated(&cwd, path));
    // Branches and stashes may belong to a repository elsewhere, of which this is a worktree.
    let is_throw_away = among("reset|clean|checkout|restore", &subcommand.text)
        && cwd.is_known()
        && place.is_scratch(&cwd, &cwd)
        && !place.look_at(&cwd, &cwd.with_text(".git")).is_some_and(|found| found.is_file())
        && !loss::holds_unsaved_work(&cwd);
    Ok(restores_generated || is_throw_away)
}
