//! Finds where words, quotes and expansions end.
//!
//! A word is a run of *pieces*: a character, an escape, a quotation or an expansion. The parser
//! steps over them to find where a word ends, and `expand` steps over the same pieces to give each
//! its value. Every offset returned here is on a character boundary.

use super::{Fault, Limits, end_of_substitution};

/// The end of the word at `start`. Where it `may_assign`, a subscript is part of it.
pub fn end_of_word(
    text: &str,
    start: usize,
    may_assign: bool,
    limits: Limits,
) -> Result<usize, Fault> {
    let mut at = start + name_length(&text[start..]);
    if may_assign && at > start && text[at..].starts_with('[') {
        at = past_group(text, at, limits)?;
        if !text[at..].starts_with(['=', '+']) {
            return Err(Fault::Syntax);
        }
    }
    while let Some(&byte) = text.as_bytes().get(at) {
        let so_far = &text[start..at];
        at = match byte {
            b'(' if so_far.ends_with('=') => array(text, at, limits)?.1,
            // An extended glob, such as `@(a|b)`.
            b'(' if so_far.ends_with(['?', '*', '+', '@', '!']) => past_group(text, at, limits)?,
            b'<' | b'>' if !starts_process_substitution(&text[at..]) => break,
            b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' => break,
            _ => end_of_piece(text, at, false, limits)?,
        };
    }
    if at == start { Err(Fault::Syntax) } else { Ok(at) }
}

pub fn starts_process_substitution(text: &str) -> bool {
    text.starts_with("<(") || text.starts_with(">(")
}

/// The end of the escape, quotation or expansion at `at`, or else of the character there.
pub fn end_of_piece(
    text: &str,
    at: usize,
    in_quotes: bool,
    limits: Limits,
) -> Result<usize, Fault> {
    let character_end = |at: usize| at + text[at..].chars().next().map_or(0, char::len_utf8);
    match &text.as_bytes()[at..] {
        [b'\\', ..] => Ok(character_end(at + 1)),
        [b'\'', ..] if !in_quotes => {
            text[at + 1..].find('\'').map(|length| at + length + 2).ok_or(Fault::Syntax)
        }
        [b'$', b'\'', ..] if !in_quotes => past_unescaped(text, at + 2, b'\''),
        [b'"', ..] if !in_quotes => past_closer(text, at + 1, None, b'"', limits),
        [b'`', ..] => past_unescaped(text, at + 1, b'`'),
        [b'$', b'$', ..] => Ok(at + 2),
        [b'$', b'(', b'(', ..] => past_group(text, at + 1, limits),
        [b'$', b'(', ..] => end_of_substitution(text, at + 2, limits),
        [b'<' | b'>', b'(', ..] if !in_quotes => end_of_substitution(text, at + 2, limits),
        [b'$', b'{', ..] => past_closer(text, at + 2, None, b'}', limits),
        [b'$', b'[', ..] => past_group(text, at + 1, limits),
        // The shell would join the lines, and might then find an expansion.
        [b'$', b'\\', b'\n', ..] => Err(Fault::Syntax),
        _ => Ok(character_end(at)),
    }
}

/// The end of the brackets, round or square, that open at `at`.
pub fn past_group(text: &str, at: usize, limits: Limits) -> Result<usize, Fault> {
    let opener = text.as_bytes()[at];
    past_closer(text, at + 1, Some(opener), if opener == b'(' { b')' } else { b']' }, limits)
}

/// The elements of the array whose bracket opens at `at`, and where it ends.
pub fn array(text: &str, mut at: usize, limits: Limits) -> Result<(Vec<&str>, usize), Fault> {
    at += 1;
    let (mut elements, mut start) = (Vec::new(), at);
    loop {
        match *text.as_bytes().get(at).ok_or(Fault::Syntax)? {
            b'#' if start == at => {
                at += text[at..].find('\n').ok_or(Fault::Syntax)?;
                start = at;
            }
            blank @ (b' ' | b'\t' | b'\n' | b')') => {
                elements.extend(Some(&text[start..at]).filter(|element| !element.is_empty()));
                at += 1;
                start = at;
                if elements.len() > limits.room {
                    return Err(Fault::TooComplex);
                }
                if blank == b')' {
                    return Ok((elements, at));
                }
            }
            b'(' | b';' | b'&' | b'|' => return Err(Fault::Syntax),
            _ => at = end_of_piece(text, at, false, limits.deeper(1)?)?,
        }
    }
}

fn past_closer(
    text: &str,
    mut at: usize,
    opener: Option<u8>,
    closer: u8,
    limits: Limits,
) -> Result<usize, Fault> {
    let mut open = 0_usize;
    loop {
        match *text.as_bytes().get(at).ok_or(Fault::Syntax)? {
            byte if byte == closer && open == 0 => return Ok(at + 1),
            byte if byte == closer => open -= 1,
            byte if Some(byte) == opener => open += 1,
            _ => {}
        }
        limits.deeper(open)?;
        at = match text.as_bytes()[at] {
            // In arithmetic these compare.
            b'<' | b'>' => at + 1,
            _ => end_of_piece(text, at, closer == b'"', limits.deeper(1)?)?,
        };
    }
}

fn past_unescaped(text: &str, mut at: usize, closer: u8) -> Result<usize, Fault> {
    loop {
        match *text.as_bytes().get(at).ok_or(Fault::Syntax)? {
            b'\\' => at += 2,
            byte if byte == closer => return Ok(at + 1),
            _ => at += 1,
        }
    }
}

/// The name, the subscript and operator, and the value of an assignment such as `a[1]+=b`.
pub fn assignment(word: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = word.split_at(name_length(word));
    let subscript =
        if rest.starts_with('[') { past_group(rest, 0, Limits::FULL).ok()? } else { 0 };
    let operator = ["=", "+="].iter().find(|operator| rest[subscript..].starts_with(**operator))?;
    let (operator, value) = rest.split_at(subscript + operator.len());
    (!name.is_empty()).then_some((name, operator, value))
}

/// The length of the variable's name that `text` starts with.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

/// `text` without the backslashes that come before one of `special`.
pub fn unquote(text: &str, special: &[char]) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && special.contains(next));
        plain.push(escaped.unwrap_or(character));
    }
    plain
}

/// Decodes the escapes of `$'...'` and `printf`.
pub fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        plain += before;
        let number = |skip: usize, radix: u32, most: usize| {
            let digits =
                escape[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let code = u32::from_str_radix(&escape[skip..skip + digits], radix).ok()?;
            Some((char::from_u32(if radix == 8 { code & 0xff } else { code })?, skip + digits))
        };
        let decoded = match escape.chars().next() {
            Some('x') => number(1, 16, 2),
            Some('u') => number(1, 16, 4),
            Some('U') => number(1, 16, 8),
            Some('0'..='7') => number(0, 8, 3),
            Some('n') => Some(('\n', 1)),
            Some('t') => Some(('\t', 1)),
            Some('r') => Some(('\r', 1)),
            Some('c') if escape.starts_with("c@") => Some(('\0', 2)),
            Some(same @ ('\\' | '\'' | '"' | '?')) => Some((same, 1)),
            _ => None,
        };
        let (character, length) = decoded.unwrap_or(('\\', 0));
        plain.push(character);
        rest = &escape[length..];
    }
    plain + rest
}
