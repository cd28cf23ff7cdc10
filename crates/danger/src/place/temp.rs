//! The system's folders for temporary files.

use std::env;
use std::path::Path;

use super::Place;
use crate::arguments::fits;
use crate::invocation::{Form, Word};
use crate::paths::files::{TEMP_FOLDERS, TEMP_VARIABLES};
use crate::paths::names::{follow_links, follow_links_to, parts};
use crate::paths::patterns::below_pattern;

/// A pattern with fewer letters than this, such as `*` or `a*`, takes other programs' files too.
const FEWEST_LETTERS: usize = 3;
/// Stands for the files in which the stop is latched when the home folder takes none.
const SPARE_LATCH: &str = "midi-console-spare-0-estop.json";

impl Place {
    /// Whether the absolute `path` is a temp folder or in one, and not in the project or the home.
    pub(crate) fn is_in_temp(&self, path: &Word) -> bool {
        let names = parts(&path.text);
        let is_in =
            |folder: &Vec<String>| names.starts_with(folder) && below_temp(folder).is_some();
        below_temp(&names).is_some() && !self.kept_folders().iter().any(is_in)
    }

    /// Whether `path` names something in a temp folder that neither is in nor holds the project, the
    /// home folder or the console's.
    pub(crate) fn is_scratch(&self, cwd: &Word, path: &Word) -> bool {
        let (first, rest) = path.text.split_once(['/', '\\']).unwrap_or_default();
        let whole = match !path.is_known() && fits(TEMP_VARIABLES, first) {
            true => path.with_text(format!("{}/{rest}", env::temp_dir().display())),
            // A guess with no gap in it may be wrong altogether, as after a `cd` that may fail.
            false if !cwd.is_known() && !path.text.starts_with('/') => return false,
            false if !path.is_known() && !path.text.contains('$') => return false,
            false => self.resolve(cwd, path),
        };
        if whole.form == Form::Download || (!whole.is_known() && whole.text.contains("..")) {
            return false;
        }
        // A gap may hold anything, as a wildcard may.
        let as_pattern = |name: String| {
            name.split_once('$').map_or(name.clone(), |(start, _)| format!("{start}*"))
        };
        let spellings = [Some(parts(&whole.text)), follow_links_to(&whole.text)];
        spellings.into_iter().flatten().all(|names| {
            let names = Vec::from_iter(names.into_iter().map(as_pattern));
            let overlaps = |kept: &Vec<String>| {
                let is_shared =
                    names.iter().zip(kept).all(|(name, kept)| name == kept || fits(name, kept));
                // On Windows the temp folder itself is in the home folder.
                is_shared && (kept.len() >= names.len() || below_temp(kept).is_some())
            };
            below_temp(&names).and_then(<[_]>::first).is_some_and(|name| is_named(name))
                && !self.kept_folders().iter().any(overlaps)
        })
    }

    /// The project, the home folder and the moved folders, as written and where they lead.
    fn kept_folders(&self) -> Vec<Vec<String>> {
        let moved = self.aliases.iter().map(|alias| alias.folder.as_path());
        let folders = [Path::new(&self.project), Path::new(&self.user)].into_iter().chain(moved);
        let spell = |folder: &Path| [Some(parts(&folder.to_string_lossy())), follow_links(folder)];
        folders.flat_map(spell).flatten().collect()
    }
}

/// What is left of `path` below a temp folder.
fn below_temp(path: &[String]) -> Option<&[String]> {
    let own = parts(&env::temp_dir().to_string_lossy());
    // `TMPDIR` may be set to anything, such as the home folder.
    let is_usual = own.iter().any(|name| fits("*tmp*|*temp*|scratch", name));
    let listed = TEMP_FOLDERS.lines().find_map(|folder| below_pattern(folder, path));
    path.strip_prefix(&own[..]).filter(|_| is_usual).or(listed)
}

fn is_named(name: &str) -> bool {
    !name.contains(['*', '?', '['])
        || (!name.contains('[')
            && name.chars().filter(|c| c.is_alphanumeric()).count() >= FEWEST_LETTERS
            && !fits(name, SPARE_LATCH)
            && !name.starts_with("midi-console"))
}
