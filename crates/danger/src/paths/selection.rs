//! Finds on the disk what a path with wildcards names.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use super::disk_pattern::PathPattern;
use crate::disk::{local, real};
use crate::invocation::{Form, Word};

/// The files that a path with or without wildcards stands for.
pub struct Selection {
    /// The part before any wildcard, with the links that lead to it followed.
    pub base: PathBuf,
    pub pattern: PathPattern,
    pub is_wild: bool,
    /// A shell's `*` passes over names that start with a dot.
    pub takes_hidden: bool,
    /// A count leaves out what is in `.git`, but a rescue needs it.
    pub takes_git: bool,
    wild: String,
}

impl Selection {
    pub fn of(path: &Word) -> Option<Self> {
        let text = path.text.as_str();
        let wildcard = text.find(['*', '?', '[']).filter(|_| path.form != Form::Literal);
        let start = wildcard.map(|at| text[..at].rfind(['/', '\\']).map_or(0, |slash| slash + 1));
        let (fixed, wild) = text.split_at(start.unwrap_or(text.len()));
        let on_disk = local(&path.with_text(fixed))?;
        // Deleting a link leaves its target alone, unless a slash follows it.
        let base = match on_disk.parent().zip(on_disk.file_name()) {
            Some((folder, name)) if !fixed.ends_with(['/', '\\', '.']) => real(folder)?.join(name),
            _ => real(&on_disk)?,
        };
        let wild = wild.replace('\\', "/");
        Some(Self {
            base,
            pattern: PathPattern::new(&[], wild.split('/')),
            is_wild: !wild.is_empty(),
            takes_hidden: path.many || wild.starts_with('.') || wild.contains("/."),
            takes_git: false,
            wild,
        })
    }

    /// Whether `path` is one of its files, or lies in one.
    pub fn covers(&self, path: &Path) -> bool {
        let below = path.strip_prefix(&self.base).map(|rest| rest.to_string_lossy());
        below.is_ok_and(|rest| self.pattern.covers(rest.split(MAIN_SEPARATOR)))
    }

    /// The same, as a pattern that starts at some folder above. `base` leads from there to the base.
    pub fn pattern_below(&self, base: &str) -> PathPattern {
        let names: Vec<_> =
            base.split('/').filter(|name| !name.is_empty()).map(str::to_owned).collect();
        PathPattern::new(&names, self.wild.split('/'))
    }
}
