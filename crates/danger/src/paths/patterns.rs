//! Matches a path, as a list of lower-case names, against a row of `files`.

use super::files::SHARED_FOLDERS;
use crate::arguments::{among, fits};
use crate::invocation::Form;

/// Where in `path` the pattern starts, if `path` is what it names, lies within that, or is a dot
/// folder that holds it.
pub fn protects(pattern: &str, path: &[String], is_wild: bool) -> Option<usize> {
    let holds_it = |first: &str| first.starts_with('.') && !among(SHARED_FOLDERS, first);
    find(pattern, path, holds_it, |names, part, is_first| {
        // Otherwise a bare `*` would match half of the table.
        let is_wild = is_wild && (!is_first || part.starts_with('.'));
        fits(names, part) || (is_wild && names.split('|').any(|name| may_match(part, name)))
    })
}

/// Whether `path` is what `pattern` names, or lies within it. Only a glob with a stem counts:
/// `.env*` does, and `*` or `$file` does not.
pub fn is_within(pattern: &str, path: &[String], form: Form) -> bool {
    find(
        pattern,
        path,
        |_| false,
        |names, part, is_first| {
            let has_stem = part.find(['*', '?', '[']).is_some_and(|at| at >= 2 || !is_first);
            fits(names, part)
                || (form == Form::Glob
                    && has_stem
                    && names.split('|').any(|name| may_match(part, name)))
        },
    )
    .is_some()
}

/// What is left of `path` below the folder that `pattern` names.
pub fn below_pattern<'a>(pattern: &str, path: &'a [String]) -> Option<&'a [String]> {
    let start = find(pattern, path, |_| false, |names, part, _| fits(names, part))?;
    Some(&path[start + pattern.trim_start_matches('/').split('/').count()..])
}

fn find(
    pattern: &str,
    path: &[String],
    holds_it: impl Fn(&str) -> bool,
    same: impl Fn(&str, &str, bool) -> bool,
) -> Option<usize> {
    let (pattern, starts) = pattern
        .strip_prefix('/')
        .map_or((pattern, path.len()), |rooted| (rooted, path.len().min(1)));
    let (first, rest) =
        pattern.split_once('/').map_or((pattern, None), |(first, rest)| (first, Some(rest)));
    (0..starts).filter(|&start| same(first, &path[start], true)).find(|&start| {
        let mut parts = path[start + 1..].iter();
        let mut rest = rest.into_iter().flat_map(|rest| rest.split('/'));
        rest.all(|names| {
            parts.next().map_or_else(|| holds_it(&path[start]), |part| same(names, part, false))
        })
    })
}

/// Whether a glob, or a name with a gap, could stand for `name`. It errs towards yes.
fn may_match(pattern: &str, name: &str) -> bool {
    let Some(first) = pattern.find(['*', '?', '[', '$', '(']) else { return false };
    let last = pattern.rfind(['*', '?', ']', ')']).filter(|_| !pattern.contains('$'));
    name.starts_with(&pattern[..first]) && last.is_none_or(|at| name.ends_with(&pattern[at + 1..]))
}
