//! Which files git ignores.

use std::collections::HashMap;
use std::path::PathBuf;

use super::{Repository, text_of};
use crate::paths::disk_pattern::PathPattern;

/// The lines of the `.gitignore` files that have been needed so far.
pub struct Ignores<'a> {
    repository: &'a Repository,
    by_folder: HashMap<PathBuf, Vec<Ignore>>,
}

struct Ignore {
    pattern: PathPattern,
    is_exception: bool,
    only_folders: bool,
}

impl<'a> Ignores<'a> {
    pub fn of(repository: &'a Repository) -> Self {
        Self { repository, by_folder: HashMap::new() }
    }

    pub fn cover(&mut self, name: &str, is_folder: bool) -> bool {
        let names: Vec<_> = name.split('/').collect();
        let (mut folder, mut is_ignored) = (self.repository.root.clone(), false);
        for (depth, next) in names.iter().enumerate() {
            let lines = self.by_folder.entry(folder.clone()).or_insert_with(|| {
                let own = (depth == 0).then(|| self.repository.git_folder.join("info/exclude"));
                let texts =
                    own.into_iter().chain([folder.join(".gitignore")]).map(|file| text_of(&file));
                texts
                    .flat_map(|text| text.lines().filter_map(Ignore::parse).collect::<Vec<_>>())
                    .collect()
            });
            let last = lines.iter().rfind(|line| {
                let end = names.len() - usize::from(line.only_folders && !is_folder);
                line.pattern.covers(names[depth..end].iter().copied())
            });
            is_ignored = last.map_or(is_ignored, |line| !line.is_exception);
            folder.push(next);
        }
        is_ignored
    }
}

impl Ignore {
    fn parse(line: &str) -> Option<Self> {
        let line =
            Some(line.trim_end()).filter(|line| !line.is_empty() && !line.starts_with('#'))?;
        let path = line.trim_start_matches('!').trim_end_matches('/');
        let anywhere = (!path.contains('/')).then_some("**");
        Some(Self {
            pattern: PathPattern::new(&[], anywhere.into_iter().chain(path.split('/'))),
            is_exception: line.starts_with('!'),
            only_folders: line.ends_with('/'),
        })
    }
}
