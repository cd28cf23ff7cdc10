//! Brace expansion: `a{b,c}` is `ab ac`.

use super::Fault;
use super::parser::Limits;
use super::parser::words::end_of_piece;

/// The most text that one word may be expanded through.
const MAX_BYTES: usize = 2 * 1024 * 1024;
/// The rest of a longer range of numbers cannot matter.
const MAX_NUMBERS: usize = 8;

/// The words that `word` stands for, still unexpanded in every other way, and the work it took.
pub fn expand(word: &str) -> Result<(Vec<String>, usize), Fault> {
    let (mut done, mut unfinished, mut bytes) = (Vec::new(), vec![word.to_owned()], 0);
    while let Some(word) = unfinished.pop() {
        let Some((start, end, choices)) = first_group(&word)? else {
            done.push(word);
            continue;
        };
        for choice in choices.iter().rev() {
            bytes += word.len() + 16;
            if bytes > MAX_BYTES {
                return Err(Fault::TooComplex);
            }
            unfinished.push([&word[..start], choice, &word[end..]].concat());
        }
    }
    Ok((done, bytes))
}

/// The first group to close: where it starts and ends, and its choices.
fn first_group(word: &str) -> Result<Option<(usize, usize, Vec<String>)>, Fault> {
    // For each open brace, where it and its commas are.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut at = 0;
    while let Some(byte) = word.as_bytes().get(at) {
        match byte {
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|marks| marks.push(at)),
            b'}' => {
                let mut marks = open.pop().unwrap_or_default();
                marks.push(at);
                let parts = marks.windows(2).map(|pair| &word[pair[0] + 1..pair[1]]);
                let choices = match parts.collect::<Vec<_>>()[..] {
                    [] => None,
                    [only] => range(only),
                    ref parts => Some(parts.iter().map(|part| (*part).to_owned()).collect()),
                };
                if let Some(choices) = choices {
                    return Ok(Some((marks[0], at + 1, choices)));
                }
            }
            _ => {}
        }
        at = end_of_piece(word, at, false, Limits::FULL)?;
    }
    Ok(None)
}

fn range(text: &str) -> Option<Vec<String>> {
    const LONGEST: usize = 64;
    let mut ends = Some(text).filter(|text| text.len() <= LONGEST)?.split("..");
    let (first, last) = (ends.next()?, ends.next()?);
    if let (Ok(first), Ok(last)) = (first.parse::<i64>(), last.parse::<i64>()) {
        let numbers = (first.min(last)..=first.max(last)).take(MAX_NUMBERS);
        return Some(numbers.map(|number| number.to_string()).collect());
    }
    let (&[first], &[last]) = (first.as_bytes(), last.as_bytes()) else { return None };
    let letters = (first.min(last)..=first.max(last)).filter(u8::is_ascii_alphabetic);
    let letters: Vec<_> = letters.map(|letter| char::from(letter).to_string()).collect();
    (first.is_ascii_alphabetic() && last.is_ascii_alphabetic()).then_some(letters)
}
