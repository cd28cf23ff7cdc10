//! Reads a protocol line, such as `DRIVE 100 100 500`. The line itself is never passed on.

use protocol::device::{Action, Description, Kind, Parameter, Values};
use protocol::text;
use serde_json::Value;

use super::arguments::{self, plain_number};

const MAX_BYTES: usize = 256;

#[derive(Debug)]
pub(super) struct Line<'a> {
    /// In lower case.
    pub verb: String,
    words: Vec<&'a str>,
}

impl<'a> Line<'a> {
    pub fn parse(line: &'a str) -> Result<Self, String> {
        let line = line.trim_ascii();
        if line.len() > MAX_BYTES
            || !line.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
        {
            return Err(format!("send one line of plain ASCII, of up to {MAX_BYTES} bytes"));
        }
        let mut words = line.split_ascii_whitespace();
        let verb =
            words.next().filter(|verb| !verb.starts_with(|first: char| first.is_ascii_digit()));
        let verb = verb.ok_or("begin with a verb and no id, as in `DRIVE 100 100 500`")?;
        Ok(Self { verb: verb.to_ascii_lowercase(), words: words.collect() })
    }

    pub fn action<'d>(&self, device: &'d Description) -> Result<&'d Action, String> {
        let named =
            device.actions.iter().find(|action| action.name.eq_ignore_ascii_case(&self.verb));
        named.map_or_else(|| arguments::action(device, &self.verb), Ok)
    }

    /// Each word with its parameter: the one in its place, or the one it names, as in `turn=5`.
    pub fn pairs<'p>(
        &self,
        action: &'p Action,
    ) -> Result<impl Iterator<Item = (&'p Parameter, &'a str)>, String> {
        if self.words.len() > action.parameters.len() {
            let usage = arguments::usage(action);
            return Err(format!("there are too many arguments; {} takes {usage}", action.name));
        }
        let pair = |(in_place, word): (&'p Parameter, &'a str)| match word.split_once('=') {
            Some((name, value)) if in_place.kind != Kind::String || action.schema.is_some() => {
                let named = action.parameters.iter().find(|known| known.name == name);
                let mistake = || format!("a line for {} cannot set `{name}`", action.name);
                Ok((named.ok_or_else(mistake)?, value))
            }
            _ => Ok((in_place, word)),
        };
        let pairs = action.parameters.iter().zip(self.words.iter().copied()).map(pair);
        let pairs = pairs.collect::<Result<Vec<_>, String>>()?;
        match pairs
            .iter()
            .enumerate()
            .find(|(place, pair)| pairs[..*place].iter().any(|other| other.0 == pair.0))
        {
            Some((_, (twice, _))) => Err(format!("{} is given twice", twice.name)),
            None => Ok(pairs.into_iter()),
        }
    }

    /// The arguments, not yet checked.
    pub fn args(&self, action: &Action) -> Result<Values, String> {
        self.pairs(action)?.map(|(parameter, word)| argument(parameter, word)).collect()
    }
}

/// Numbers are as strict as on the wire: no `+5`, `9_0` or `1e2`.
pub(super) fn argument(parameter: &Parameter, word: &str) -> Result<(String, Value), String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let is_plain = match parameter.kind {
        Kind::Integer => is_digits(unsigned),
        _ => unsigned.splitn(2, '.').all(is_digits),
    };
    let value = match parameter.kind {
        Kind::Integer | Kind::Number => word.parse().ok().filter(|_| is_plain).map(plain_number),
        Kind::Boolean => word.parse::<bool>().ok().map(Value::from),
        _ => Some(word.into()),
    };
    let mistake = || format!("{} cannot be `{}`", parameter.name, text::line(word, 100));
    Ok((parameter.name.clone(), value.ok_or_else(mistake)?))
}
