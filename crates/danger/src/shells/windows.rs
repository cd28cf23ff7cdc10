//! How Windows reads a command line and a path. PowerShell and `cmd` share this.

use crate::invocation::{Form, Word};
use crate::{Place, disk};

/// The arguments that a Windows program finds in its command line.
pub fn split_command_line(line: &Word) -> Vec<Word> {
    let mut is_quoted = false;
    let pieces = line.text.split(|c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    });
    let word = |piece: &str| match piece.replace('"', "") {
        text if text.contains(['$', '*', '?']) => line.with_text(text),
        text => Word::literal(text),
    };
    pieces.filter(|piece| !piece.is_empty()).map(word).collect()
}

/// `path` as any system can look it up. A share keeps its spelling, so that it is never looked up.
pub fn with_slashes(path: &Word) -> Word {
    match path.text.starts_with(r"\\") {
        true => path.clone(),
        false => path.with_text(path.text.replace('\\', "/")),
    }
}

/// The working folder after a change to `folder`. If that may fail, it is only a guess.
pub fn enter(place: &Place, cwd: &Word, folder: &Word) -> Word {
    let mut folder = place.resolve(cwd, &with_slashes(folder));
    if !disk::local(&folder).is_some_and(|path| path.is_dir()) {
        folder.form = folder.form.max(Form::Unknown);
    }
    folder
}
