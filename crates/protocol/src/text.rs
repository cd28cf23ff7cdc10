//! Makes outside text safe to show: nothing in it acts on a terminal, hides, or is cut unmarked.

use std::fmt::Write;

use sha2::{Digest, Sha256};

/// Room for the mark that stands for a cut.
const MARK_ROOM: usize = 48;

/// `text` with its line breaks kept, escaped, in at most `max_bytes`.
pub fn block(text: &str, max_bytes: usize) -> String {
    excerpt(text, max_bytes, true)
}

/// `text` on one line, escaped, in at most `max_bytes`.
pub fn line(text: &str, max_bytes: usize) -> String {
    excerpt(text, max_bytes, false)
}

/// The same JSON, with a `\u` escape for each character in it that acts on a terminal or hides.
pub fn json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        // Those below a space are escaped already, or are the layout.
        if c > ' ' && (c.is_control() || is_invisible(c)) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// The SHA-256 of `bytes`, in lower-case hex.
pub fn sha256_hex(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold(String::with_capacity(64), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// Keeps both ends of a long text, since the end of a command matters as much as its start.
fn excerpt(text: &str, max_bytes: usize, keep_breaks: bool) -> String {
    let show = |part: &str| part.chars().fold(String::new(), |out, c| push(out, c, keep_breaks));
    if text.len() <= max_bytes {
        let whole = show(text);
        if whole.len() <= max_bytes {
            return whole;
        }
    }
    let room = max_bytes.saturating_sub(MARK_ROOM);
    let head = fitting(text.chars(), room - room / 3, keep_breaks);
    let tail = text.len() - fitting(text[head..].chars().rev(), room / 3, keep_breaks);
    format!("{} […{} bytes left out…] {}", show(&text[..head]), tail - head, show(&text[tail..]))
}

/// How many bytes of `chars` fit in `room` once escaped.
fn fitting(chars: impl Iterator<Item = char>, room: usize, keep_breaks: bool) -> usize {
    let mut shown = String::new();
    let fits = |&c: &char| {
        shown = push(std::mem::take(&mut shown), c, keep_breaks);
        shown.len() <= room
    };
    chars.take_while(fits).map(char::len_utf8).sum()
}

fn push(mut out: String, c: char, keep_breaks: bool) -> String {
    match c {
        '\n' if keep_breaks => out.push(c),
        '\n' | '\r' | '\t' => out.extend(c.escape_default()),
        _ if c.is_control() || is_invisible(c) => out.extend(c.escape_unicode()),
        _ => out.push(c),
    }
    out
}

/// Direction marks, separators, and the characters that Unicode says draw as nothing.
fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0e}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}'
        | '\u{e0000}'..='\u{e0fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_direction_characters_become_text() {
        assert_eq!(line("a\x1b[2J\u{9b}\u{202e}b\r\n", 99), r"a\u{1b}[2J\u{9b}\u{202e}b\r\n");
        assert_eq!(block("删除\n\u{e0041}", 99), "删除\n\\u{e0041}");
    }

    #[test]
    fn json_is_safe_to_print_and_means_the_same() {
        let value = serde_json::json!(["删\n\x1b\x7f\u{9b}\u{202e}\u{e0041}"]);
        let escaped = json(&value.to_string());
        assert_eq!(escaped, r#"["删\n\u001b\u007f\u009b\u202e\udb40\udc41"]"#);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&escaped).unwrap(), value);
    }

    #[test]
    fn a_cut_keeps_both_ends_and_says_how_much_is_missing() {
        let cut = line(&format!("echo {}; rm -rf ~", "x".repeat(1000)), 78);
        assert_eq!(cut, "echo xxxxxxxxxxxxxxx […985 bytes left out…] ; rm -rf ~");
    }

    #[test]
    fn the_bound_holds_after_escaping() {
        for unit in ["\u{1}", "界", "\u{e0001}", "a"] {
            for count in 0..200 {
                assert!(line(&unit.repeat(count), 100).len() <= 100);
            }
        }
    }
}
