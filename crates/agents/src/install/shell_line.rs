//! One command as a line for a shell, for agents whose hooks take no list of arguments.

use std::borrow::Cow;

use anyhow::Result;

/// PowerShell ends a quoted string at any of these.
const POWERSHELL_QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];

/// Ends a line, so that any failure becomes the status and the text by which a hook refuses a call.
pub const OR_BLOCK: &str = if cfg!(windows) {
    "; if (-not $?) { [Console]::Error.WriteLine('hook-relay failed; run midi-console doctor'); exit 2 }"
} else {
    " || { echo 'hook-relay failed; run midi-console doctor' >&2; exit 2; }"
};

/// The line that runs `words` in this platform's usual shell.
pub fn join(words: &[String]) -> Result<String> {
    if cfg!(windows) {
        Ok(join_for_powershell(words))
    } else {
        Ok(shlex::try_join(words.iter().map(String::as_str))?)
    }
}

/// The words of a line from any platform, or `None` if it does more than run one program.
pub fn split(line: &str) -> Option<Vec<String>> {
    let line = line.strip_suffix(OR_BLOCK).unwrap_or(line);
    match line.strip_prefix("& ") {
        Some(call) => split_for_powershell(call),
        None => shlex::split(line).filter(|_| !has_operator(line)),
    }
}

/// Without the `&`, PowerShell takes a quoted path for a string to print.
fn join_for_powershell(words: &[String]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| quote_for_powershell(word)).collect();
    format!("& {}", quoted.join(" "))
}

fn quote_for_powershell(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphabetic() || letter == '-')
    {
        return word.into();
    }
    let copies = |letter| if POWERSHELL_QUOTES.contains(&letter) { 2 } else { 1 };
    let doubled = word.chars().flat_map(|letter| std::iter::repeat_n(letter, copies(letter)));
    format!("'{}'", String::from_iter(doubled)).into()
}

fn split_for_powershell(call: &str) -> Option<Vec<String>> {
    let is_quote = |letter: &char| POWERSHELL_QUOTES.contains(letter);
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<String>, false);
    let mut letters = call.chars().peekable();
    while let Some(letter) = letters.next() {
        if is_quote(&letter) {
            let word = word.get_or_insert_default();
            match letters.next_if(|next| quoted && is_quote(next)) {
                Some(doubled) => word.push(doubled),
                None => quoted = !quoted,
            }
        } else if !quoted && letter == ' ' {
            words.extend(word.take());
        } else if !quoted && (is_operator(letter) || letter == '"') {
            return None;
        } else {
            word.get_or_insert_default().push(letter);
        }
    }
    words.extend(word);
    (!quoted).then_some(words)
}

/// Inside quotes these are letters like any other, as in a folder called `R&D`.
fn has_operator(line: &str) -> bool {
    let (mut letters, mut quote) = (line.chars(), None);
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (None | Some('"'), '\\') => drop(letters.next()),
            (None, '\'' | '"') => quote = Some(letter),
            (None, _) if is_operator(letter) => return true,
            _ if quote == Some(letter) => quote = None,
            _ => {}
        }
    }
    false
}

fn is_operator(letter: char) -> bool {
    matches!(letter, ';' | '|' | '&' | '\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_paths_come_back_from_either_shell() {
        for path in ["/my tools/é", r"C:\Users\O'Neil\a", "/R&D; $x|y", "/it\u{2019}s \"so\"", ""]
        {
            let words = [path, "codex", "--home", path].map(String::from);
            for line in [join(&words).unwrap(), join_for_powershell(&words)] {
                assert_eq!(split(&line).unwrap(), words, "{line}");
            }
        }
    }

    #[test]
    fn powershell_is_told_to_call_the_path() {
        let words = [r"C:\Zoë's $x\hook-relay.exe", "codex", "--home", r"C:\h"].map(String::from);
        let line = r"& 'C:\Zoë''s $x\hook-relay.exe' codex --home 'C:\h'";
        assert_eq!(join_for_powershell(&words), line);
    }

    #[test]
    fn a_line_that_does_more_has_no_words() {
        for line in ["a | b", "'a' && b", r"a \'; b \'", "& 'a'; b", "& 'a", "'a"] {
            assert_eq!(split(line), None, "{line}");
        }
    }
}
