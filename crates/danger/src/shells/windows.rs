//! How Windows reads a command line and a path. PowerShell and `cmd` share this.

use crate::invocation::{Form, Word};
use crate::{Place, disk};

/// The arguments that a native program finds in `line`. To it, unlike `cmd`, `\"` is a plain quote.
pub fn native_arguments(line: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let (mut is_quoted, mut backslashes) = (false, 0);
    for character in line.chars() {
        if character.is_whitespace() && !is_quoted {
            words.extend(word.take());
        } else if character == '"' {
            let word = word.get_or_insert_default();
            word.truncate(word.len() - backslashes + backslashes / 2);
            word.extend((backslashes % 2 == 1).then_some('"'));
            is_quoted ^= backslashes % 2 == 0;
        } else {
            word.get_or_insert_default().push(character);
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    words.into_iter().chain(word).collect()
}

/// The words of a command line, as `cmd` divides it.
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
