//! Deletes that reach further than the files they name.

use crate::arguments::{Arguments, among, fits};
use crate::invocation::{Form, Invocation, Word};
use crate::judge::Judge;
use crate::kind::Gravity;
use crate::loss::rescue::Loss;
use crate::paths::names::parts;
use crate::paths::selection::Selection;
use crate::place::homes::without_drive;
use crate::{Finding, Judged, Kind, Place, loss};

const DELETE_FILES: &str = "rm|grm|unlink";
const ALWAYS_RECURSIVE: &str = "rimraf|del-cli";

/// What the `clean` of a project's own scripts also removes, beside the usual build output.
const PRODUCTS: &str = "*.o|*.a|*.so|*.so.*|*.lo|*.la|*.d|*.dylib|*.dll|*.lib|*.exe|*.elf|*.hex|*.bin|*.map|*.lst|\
    *.out|*.gch|*.dsym|*.gcov|*.wasm|*.tgz|*.tar.gz|*.1|*.whl|*.bak|*.toc|*.dvi|*.bbl|*.blg|*.test|*.prof|*~|core|core.*|\
    lib|es|esm|cjs|umd|lib?js|libesm|types|typings|gen|generated|objs|.objs|.deps|.libs|debug|release|output|temp|html|latex";
/// Variables whose names say that they hold a build's output or a scratch folder.
const PRODUCT_VARIABLES: &str =
    "*tmp*|*temp|*temp?dir*|*tempdir*|*build*|*obj*|out|out*dir|dist*|*cache*|*scratch*|*staging*";

pub fn check(judge: &mut Judge<'_>, program: &str, call: Invocation<'_>) -> Judged {
    if !among(DELETE_FILES, program) && !among(ALWAYS_RECURSIVE, program) {
        return Ok(());
    }
    let arguments = Arguments::parse(call.arguments(), "");
    let recursive = among(ALWAYS_RECURSIVE, program) || arguments.may_have("-r|-R|--recursive");
    // An empty word names nothing, and not the working folder.
    let targets = arguments.words().filter(|word| **word != Word::default());
    check_targets(judge, call, &Vec::from_iter(targets), recursive)
}

/// Judges deleting `targets`. One file that is named is no danger, since it can be saved.
pub fn check_targets(
    judge: &mut Judge<'_>,
    call: Invocation<'_>,
    targets: &[&Word],
    recursive: bool,
) -> Judged {
    let mut missed = Vec::new();
    for &target in targets {
        judge.spend_on_disk(call.cwd, target, call.source)?;
        if !recursive && !target.many && target.form != Form::Glob && !is_hidden(judge, target) {
            judge.lose(call.cwd, target, Loss::Removed);
        } else if !may_go(judge, call, target)? {
            missed.push(target);
        }
    }
    if missed.is_empty() {
        return Ok(());
    }
    // A function's arguments are counted where it is called.
    let counted = targets.iter().copied().filter(|word| !judge.previewing || word.is_known());
    let stakes = loss::of_deleting(judge.place, call.cwd, counted, recursive);
    let kind = if recursive { Kind::DeleteRecursive } else { Kind::DeleteIndirect };
    let finding = Finding { stakes, ..Finding::new(kind, call.source) };
    let wholes = missed.iter().filter(|target| recursive || target.many);
    let whole = wholes.filter_map(|target| whole_of(judge.place, call.cwd, target)).max();
    let is_wild = missed.iter().any(|target| target.form == Form::Glob);
    judge.note(match (whole, Word::listed(missed.iter().copied())) {
        (Some((gravity, what)), _) => {
            finding.because(format!("deletes {what}")).with_gravity(gravity)
        }
        (None, Some(names)) if is_wild => finding.because(format!("deletes all that fits {names}")),
        (None, Some(names)) if recursive => finding.because(format!("deletes all of {names}")),
        (None, None) if !recursive && missed.iter().all(|target| !target.many) => {
            finding.because("deletes a file that is not known beforehand, and so cannot be saved")
        }
        _ => finding,
    })
}

/// Whether `target` could be any file: it starts with a variable that the call does not set, or
/// with `$_`, which is worked out as it runs. Scripts do that all the time with files of their own.
fn is_hidden(judge: &Judge<'_>, target: &Word) -> bool {
    let variable = target.text.strip_prefix('$').and_then(|rest| rest.split(['/', '\\']).next());
    let is_open = |name: &str| {
        name == "_" || (name.starts_with(char::is_alphabetic) && !fits(PRODUCT_VARIABLES, name))
    };
    !target.is_known()
        && variable.is_some_and(is_open)
        && !judge.is_in_script()
        && !judge.previewing
}

/// What `target` is, if it is all of a drive, a home folder or the project.
fn whole_of(place: &Place, cwd: &Word, target: &Word) -> Option<(Gravity, String)> {
    let mut names = parts(&place.resolve(cwd, target).text);
    while names.pop_if(|name| name.chars().all(|c| c == '*')).is_some() {}
    let holds = |folder: Word| parts(&folder.text).starts_with(&names);
    Some(match names.last() {
        None => (Gravity::Grave, "the whole drive".into()),
        Some(drive) if without_drive(&names).is_empty() => {
            (Gravity::Grave, format!("the whole drive {}", drive.to_uppercase()))
        }
        _ if holds(place.user()) || place.below_home(&names).is_some_and(<[_]>::is_empty) => {
            (Gravity::Grave, "your home folder".into())
        }
        _ if holds(place.project()) => (Gravity::Destructive, "the whole project".into()),
        _ => return None,
    })
}

fn may_go(judge: &mut Judge<'_>, call: Invocation<'_>, target: &Word) -> Judged<bool> {
    let (place, whole) = (judge.place, judge.place.resolve(call.cwd, target));
    if place.rules.has_paths() {
        let spellings = place.spellings(&whole, true);
        if place.rules.guards_below(&spellings) {
            return Ok(false);
        }
        if place.rules.is_normal(&spellings, whole.form) {
            return Ok(true);
        }
    }
    if place.is_scratch(call.cwd, target) {
        return Ok(!loss::holds_unsaved_work(&whole));
    }
    let is_disposable = place.is_disposable(call.cwd, target)
        || (judge.is_in_script() && is_product(judge, call.cwd, target));
    Ok(is_disposable && !holds_tracked_files(judge, &whole, call.source)?)
}

fn holds_tracked_files(judge: &mut Judge<'_>, path: &Word, source: &str) -> Judged<bool> {
    let Some(selection) = Selection::of(path) else { return Ok(false) };
    let is_folder = selection.base.symlink_metadata().is_ok_and(|found| found.is_dir());
    let Some(found) = is_folder.then(|| judge.disk.repository(&selection.base)).flatten() else {
        return Ok(false);
    };
    // An index that cannot be read may list anything.
    let Some(repository) = found else { return Ok(true) };
    judge.spend(repository.entries.len(), source)?;
    let pattern = repository.pattern_for(&selection);
    Ok(pattern.is_some_and(|pattern| {
        repository.entries.iter().any(|file| pattern.covers(file.path.split('/')))
    }))
}

/// Whether a script's `target` looks like something that the script or its build has made.
fn is_product(judge: &mut Judge<'_>, cwd: &Word, target: &Word) -> bool {
    let (place, name) = (judge.place, target.file_name());
    let path = target
        .text
        .strip_prefix(&cwd.text)
        .map_or(&*target.text, |rest| rest.trim_start_matches('/'));
    let is_below = !path.starts_with(['/', '~']) && !path.contains("..");
    if !target.is_known() {
        // A function is judged again where it is called, with its real arguments.
        if judge.previewing && target.text.contains('$') {
            return true;
        }
        if target.text.contains("..") || judge.mentions(sets_a_variable) {
            return false;
        }
        return match target.text.strip_prefix('$').and_then(|rest| rest.split('/').next()) {
            Some(variable) if fits(PRODUCT_VARIABLES, variable) => true,
            _ if target.text.contains('$') => name.starts_with("*.") && fits(PRODUCTS, name),
            _ => {
                let guess = Word { form: Form::Glob, ..target.clone() };
                place.is_disposable(cwd, &guess) || is_product(judge, cwd, &guess)
            }
        };
    }
    let is_one_file = match place.look_at(cwd, target) {
        Some(found) => found.is_file(),
        None => judge.disk.products.contains(&place.key(cwd, target)),
    };
    let is_in_project = place.is_in_project(&place.resolve(cwd, target));
    is_one_file || (is_below && is_in_project && fits(PRODUCTS, name))
}

/// Whether a command may give a script's variables other values, as `OUT=~ ./clean.sh` does.
fn sets_a_variable(command: &str) -> bool {
    command.as_bytes().windows(2).any(|pair| pair[1] == b'=' && !pair[0].is_ascii_whitespace())
}
