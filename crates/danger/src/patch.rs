//! Judges a patch by the files that it touches: a unified diff, or the format of `apply_patch`.

use crate::Judged;
use crate::arguments::{Arguments, fits};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::judge::agent_texts::Change;
use crate::loss::rescue::Loss;
use crate::shells::posix::unescape;

/// What a line that names a file starts with.
const HEADERS: [&str; 11] = [
    "*** Add File:",
    "*** Update File:",
    "*** Delete File:",
    "*** Move to:",
    "--- ",
    "+++ ",
    "rename from ",
    "rename to ",
    "copy to ",
    "Index: ",
    "diff --git ",
];

/// Judges applying `patch` in `cwd`. Without a `source`, the line that names the file is blamed.
pub fn check(judge: &mut Judge<'_>, cwd: &Word, patch: &str, source: Option<&str>) -> Judged {
    let next_lines = patch.lines().skip(1).chain([""]);
    for (line, next) in patch.lines().zip(next_lines) {
        let line = if line.trim_start().starts_with("*** ") { line.trim() } else { line };
        let Some(named) = HEADERS.iter().find_map(|header| line.strip_prefix(header)) else {
            continue;
        };
        // A tab comes before a date, and git quotes unusual names.
        let named = named.split('\t').next().unwrap_or_default().trim();
        let named = named.rsplit(" b/").next().unwrap_or(named);
        let named = named
            .strip_prefix('"')
            .map_or(named.to_owned(), |quoted| unescape(quoted.trim_end_matches('"')));
        let stripped =
            named.split_once('/').filter(|_| !line.starts_with("***")).map(|halves| halves.1);
        for path in [named.as_str()].into_iter().chain(stripped).filter(|_| named != "/dev/null") {
            let part = source.map_or(line.to_owned(), |source| format!("{source} → {line}"));
            judge.spend(part.len(), line)?;
            if line.starts_with("*** Delete") || next.starts_with("+++ /dev/null") {
                judge.lose(cwd, &Word::literal(path), Loss::Removed);
            } else if fits("???␣add␣file:*|???␣move␣to:*", line) {
                judge.lose(cwd, &Word::literal(path), Loss::Overwritten);
            }
            // A file that is renamed or copied brings text that the patch does not show.
            let is_shown = !fits("*move␣to:*|rename␣*|copy␣*", line);
            let change = is_shown.then_some(Change::Somewhere(patch));
            judge.edit(cwd, &Word::literal(path), change.as_ref(), &part)?;
        }
    }
    Ok(())
}

/// Judges the programs that apply a patch from their input, a file or an argument.
pub fn check_program(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    const FOLDER: &str = "-C|-d|--directory";
    if !matches!(program, "git" | "patch" | "apply_patch" | "applypatch") {
        return Ok(());
    }
    let arguments = Arguments::parse(call.arguments(), "-C|-c|-d|--directory|-i|--input|-p");
    let mut operands: Vec<_> = arguments.words().collect();
    if program == "git" {
        if !operands.first().is_some_and(|word| word.text == "apply" || word.text == "am") {
            return Ok(());
        }
        operands.remove(0);
    }
    if arguments.has("--check|--stat|--numstat|--summary|--dry-run") && !arguments.has("--apply") {
        return Ok(());
    }
    let folder =
        arguments.values(FOLDER).last().map(|folder| judge.place.resolve(call.cwd, folder));
    let cwd = folder.as_ref().unwrap_or(call.cwd);
    let mut patches = vec![call.stdin.clone()];
    for file in operands
        .into_iter()
        .skip(usize::from(program == "patch"))
        .chain(arguments.values("-i|--input"))
    {
        let is_inline = program.starts_with("apply");
        patches.push(if is_inline {
            Stream::Text(file.clone())
        } else {
            judge.content(cwd, file, &Stream::Empty)
        });
    }
    for patch in patches {
        let text = match patch {
            Stream::Text(text) => Some(text.text),
            Stream::File(file) => judge.script(cwd, &file, call.source)?,
            _ => None,
        };
        check(judge, cwd, &text.unwrap_or_default(), Some(call.source))?;
    }
    Ok(())
}
