//! Recognises the common forms of Home Assistant's templates. None is ever run.

use std::fmt;

use serde_json::Value;

const MAX_TEMPLATE: usize = 512;
const QUOTES: [char; 2] = ['"', '\''];

/// Where a value is in a state message. The default is the whole payload.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Selector {
    /// Keys, or indices, into the payload as JSON.
    path: Vec<String>,
    filters: Vec<Filter>,
    /// The value tells of something that has just happened, such as a press, and does not last.
    pub is_momentary: bool,
    /// Release 0.1 could not read its template.
    pub is_new: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Filter {
    Lower,
    Upper,
    Int,
    Float,
    Round(u8),
    /// One of two texts. None stands for the value itself.
    Either {
        test: Test,
        yes: Option<String>,
        no: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Test {
    Truth,
    Number,
    OneOf(Vec<Value>),
}

impl Selector {
    pub fn path(keys: &[&str]) -> Self {
        Self { path: keys.iter().map(|&key| key.to_owned()).collect(), ..Self::default() }
    }

    /// None if `template` has a form that is not supported.
    pub fn parse(template: &str) -> Option<Self> {
        let mut rest = Cursor::over(template)?;
        let selector = match rest.skip("{{") {
            true if rest.0.trim_start().starts_with(QUOTES) => rest.inline_condition()?,
            true => rest.expression()?,
            false => rest.condition()?,
        };
        let is_new = selector.is_new || template.contains(".get(");
        rest.0.trim().is_empty().then_some(Self { is_new, ..selector })
    }

    pub fn needs_json(&self) -> bool {
        !self.path.is_empty()
    }

    /// The value as a template would print it: empty if the message calls it unknown, and None if
    /// the message is about something else.
    pub fn pick(&self, payload: &str, json: Option<&Value>) -> Option<String> {
        let whole;
        let found = if self.needs_json() {
            self.path.iter().try_fold(json?, |value, step| match value {
                Value::Array(items) => items.get(step.parse::<usize>().ok()?),
                _ => value.get(step),
            })?
        } else {
            whole = Value::from(payload.trim());
            &whole
        };
        let filtered =
            self.filters.iter().try_fold(found.clone(), |value, filter| filter.apply(&value));
        Some(filtered.as_ref().and_then(printed).unwrap_or_default())
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("payload")?;
        for step in &self.path {
            if step.chars().all(is_word) { write!(f, ".{step}") } else { write!(f, "[{step:?}]") }?;
        }
        self.filters.iter().try_for_each(|filter| match filter {
            Filter::Lower => write!(f, " | lower"),
            Filter::Upper => write!(f, " | upper"),
            Filter::Int => write!(f, " | int"),
            Filter::Float => write!(f, " | float"),
            Filter::Round(digits) => write!(f, " | round({digits})"),
            Filter::Either { test, yes, no } => {
                match test {
                    Test::Truth => {}
                    Test::Number => write!(f, " is a number")?,
                    Test::OneOf(others) => write!(f, " in {}", Value::from(&others[..]))?,
                }
                let [yes, no] = [yes, no]
                    .map(|text| text.as_ref().map_or("itself".into(), |text| format!("{text:?}")));
                write!(f, " ? {yes} : {no}")
            }
        })
    }
}

impl Filter {
    fn apply(&self, value: &Value) -> Option<Value> {
        let text = printed(value)?;
        Some(match self {
            Self::Lower => text.to_lowercase().into(),
            Self::Upper => text.to_uppercase().into(),
            Self::Int => (number(&text)? as i64).into(),
            Self::Float => number(&text)?.into(),
            Self::Round(0) => (number(&text)?.round_ties_even() as i64).into(),
            Self::Round(digits) => {
                let unit = 10f64.powi((*digits).into());
                ((number(&text)? * unit).round_ties_even() / unit).into()
            }
            Self::Either { test, yes, no } => {
                let equals = |other: &Value| match other.is_string() {
                    true => value == other,
                    false => as_number(value) == as_number(other),
                };
                let holds = match test {
                    Test::Truth => as_number(value) != Some(0.0) && !text.is_empty(),
                    Test::Number => number(&text).is_some(),
                    Test::OneOf(others) => others.iter().any(equals),
                };
                if holds { yes } else { no }.clone().unwrap_or(text).into()
            }
        })
    }
}

/// In a template, true equals 1 and false equals 0.
fn as_number(value: &Value) -> Option<f64> {
    value.as_f64().or(value.as_bool().map(f64::from))
}

/// A single value as Home Assistant prints it, which is what discovered payloads are written for.
pub fn printed(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(true) => Some("True".into()),
        Value::Bool(false) => Some("False".into()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

pub fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

/// The fixed text on either side of a command's value. The default is the bare value.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Frame {
    pub before: String,
    pub after: String,
}

impl Frame {
    /// The value of `key` in a JSON object.
    pub fn json(key: &str) -> Self {
        Self { before: format!("{{{}:", Value::from(key)), after: "}".into() }
    }

    /// None unless `template` is fixed text around one `{{ variable }}`.
    pub fn parse(template: &str, variable: &str) -> Option<Self> {
        let (before, rest) = Cursor::over(template)?.0.trim().split_once("{{")?;
        let (inside, after) = rest.split_once("}}")?;
        (inside.trim() == variable && is_fixed(before) && is_fixed(after))
            .then(|| Self { before: before.into(), after: after.into() })
    }

    pub fn around(&self, value: impl fmt::Display) -> String {
        format!("{}{value}{}", self.before, self.after)
    }
}

/// What is left of a command's `template` when only the variable `given` is defined. Of each
/// `{% if NAME is defined %}TEXT{% endif %}`, that is the text or nothing.
pub fn with_only(given: Option<&str>, template: &str) -> Option<String> {
    let (mut rest, mut left) = (Cursor::over(template)?, String::new());
    while let Some(before) = rest.until("{%") {
        rest.expect(&["if "])?;
        let name = rest.word()?;
        rest.expect(&["is defined", "%}"])?;
        let text = rest.until("{%")?;
        rest.expect(&["endif", "%}"])?;
        left.extend([before, if given == Some(name) { text } else { "" }]);
    }
    Some(left + rest.0)
}

/// Whether a template prints just itself.
pub fn is_fixed(template: &str) -> bool {
    !["{{", "{%", "{#"].iter().any(|opening| template.contains(opening))
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// What follows an `if`.
struct Condition {
    path: Vec<String>,
    test: Test,
    is_negated: bool,
}

impl Condition {
    fn choosing(self, yes: Option<&str>, no: Option<&str>) -> Selector {
        let is_new = self.test != Test::Truth || yes.is_none() || no.is_none();
        let (yes, no) = if self.is_negated { (no, yes) } else { (yes, no) };
        let either =
            Filter::Either { test: self.test, yes: yes.map(Into::into), no: no.map(Into::into) };
        Selector { path: self.path, filters: vec![either], is_new, ..Selector::default() }
    }
}

/// What is left of a template.
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn over(template: &'a str) -> Option<Self> {
        (template.len() <= MAX_TEMPLATE).then_some(Self(template))
    }

    /// `PATH | FILTER ... }}`
    fn expression(&mut self) -> Option<Selector> {
        let (path, mut filters) = (self.path()?, Vec::new());
        while self.skip("|") {
            let name = self.word()?;
            let argument = if self.skip("(") { self.until(")")?.trim() } else { "" };
            filters.push(match (name, argument) {
                // A fallback is not the device's word, so a missing value stays unknown.
                ("default", _) | ("is_defined", "") => continue,
                ("lower", "") => Filter::Lower,
                ("upper", "") => Filter::Upper,
                ("int", fallback) if !fallback.contains([',', '=']) => Filter::Int,
                ("float", _) => Filter::Float,
                ("round", "") => Filter::Round(0),
                ("round", digits) => {
                    Filter::Round(digits.parse().ok().filter(|&count| count < 10)?)
                }
                _ => return None,
            });
        }
        self.expect(&["}}"])?;
        Some(Selector { path, filters, ..Selector::default() })
    }

    /// `'YES' if TEST else 'NO' }}`
    fn inline_condition(&mut self) -> Option<Selector> {
        let yes = self.quoted()?;
        self.expect(&["if "])?;
        let test = self.test()?;
        self.expect(&["else"])?;
        let no = self.quoted()?;
        self.expect(&["}}"])?;
        Some(Selector { is_new: true, ..test.choosing(Some(yes), Some(no)) })
    }

    /// `{% if TEST %}YES{% else %}NO{% endif %}`, with or without the `else`.
    fn condition(&mut self) -> Option<Selector> {
        self.expect(&["{%", "if "])?;
        let test = self.test()?;
        self.expect(&["%}"])?;
        let yes = self.until("{%")?.trim();
        let has_else = self.expect(&["else", "%}"]).is_some();
        let no = if has_else { self.until("{%")?.trim() } else { "" };
        self.expect(&["endif", "%}"])?;
        // A branch is fixed text, or prints the very value that was tested.
        let path = test.path.clone();
        let is_itself = |inner: Selector| inner.path == path && inner.filters.is_empty();
        let is_known = |branch| is_fixed(branch) || Selector::parse(branch).is_some_and(is_itself);
        let [yes_text, no_text] = [yes, no].map(|branch| is_fixed(branch).then_some(branch));
        let mut selector = test.choosing(yes_text, no_text);
        selector.is_new |= !has_else;
        (is_known(yes) && is_known(no)).then_some(selector)
    }

    /// `PATH`, `PATH == LITERAL`, `PATH != LITERAL`, `PATH in (LITERAL, ...)` or `is_number(PATH)`
    fn test(&mut self) -> Option<Condition> {
        if self.skip("is_number(") {
            let path = self.path()?;
            return self.skip(")").then_some(Condition {
                path,
                test: Test::Number,
                is_negated: false,
            });
        }
        let (path, is_negated) = (self.path()?, self.skip("!="));
        let test = if is_negated || self.skip("==") {
            Test::OneOf(vec![self.literal()?])
        } else if self.skip("in ") {
            Test::OneOf(self.literals()?)
        } else {
            Test::Truth
        };
        Some(Condition { path, test, is_negated })
    }

    /// Two or more in brackets. One alone would be a text to search in.
    fn literals(&mut self) -> Option<Vec<Value>> {
        let (_, end) = [("(", ")"), ("[", "]")].into_iter().find(|(start, _)| self.skip(start))?;
        let mut all = vec![self.literal()?];
        while self.skip(",") {
            all.push(self.literal()?);
        }
        (self.skip(end) && all.len() > 1).then_some(all)
    }

    /// A quoted text, a whole number or a truth value.
    fn literal(&mut self) -> Option<Value> {
        if self.0.trim_start().starts_with(QUOTES) {
            return self.quoted().map(Value::from);
        }
        match self.word()? {
            "true" | "True" => Some(true.into()),
            "false" | "False" => Some(false.into()),
            digits => digits.parse::<u32>().ok().map(Value::from),
        }
    }

    /// `value`, or `value_json` and its steps.
    fn path(&mut self) -> Option<Vec<String>> {
        let (root, mut steps) = (self.word()?, Vec::new());
        loop {
            if self.skip(".get(") {
                steps.push(self.quoted()?.to_owned());
                self.expect(&[")"])?;
            } else if self.skip(".") {
                steps.push(self.word()?.to_owned());
            } else if self.skip("[") {
                steps.push(self.subscript()?.to_owned());
                self.expect(&["]"])?;
            } else {
                let wanted = if steps.is_empty() { "value" } else { "value_json" };
                return (root == wanted).then_some(steps);
            }
        }
    }

    fn subscript(&mut self) -> Option<&'a str> {
        match self.0.trim_start().starts_with(QUOTES) {
            true => self.quoted(),
            false => self.word().filter(|index| index.parse::<usize>().is_ok()),
        }
    }

    fn quoted(&mut self) -> Option<&'a str> {
        let quote = ["\"", "'"].into_iter().find(|quote| self.skip(quote))?;
        self.until(quote).filter(|text| !text.contains('\\'))
    }

    fn word(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start();
        let word;
        (word, self.0) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
        (!word.is_empty()).then_some(word)
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let text;
        (text, self.0) = self.0.split_once(end)?;
        Some(text)
    }

    fn skip(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, tokens: &[&str]) -> Option<()> {
        tokens.iter().all(|token| self.skip(token)).then_some(())
    }
}
