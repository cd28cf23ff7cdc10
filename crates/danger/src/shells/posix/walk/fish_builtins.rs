//! The commands and lists of fish, where they differ from a POSIX shell's.

use crate::Judged;
use crate::arguments::{Arguments, among};
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::secrecy::is_secret_variable;
use crate::shells::posix::scope::{PARAMETERS, guess, unknown_like};
use crate::shells::posix::walk::{Shell, uncertain};

/// Their words are names or text, and they run none of it.
const INERT: &str = "abbr|bind|complete|contains|count|emit|functions|math|path|set_color|type";

impl Shell<'_, '_> {
    /// What the command `name` prints, if it is one of fish's own.
    pub fn fish_builtin(
        &mut self,
        name: &str,
        words: &[Word],
        source: &str,
    ) -> Judged<Option<Stream>> {
        let (options, operands) = Arguments::leading(words, "");
        let first = operands.first().map_or("", |word| word.text.as_str());
        Ok(Some(match name {
            "set" => self.set_list(&options, operands, source)?,
            // As in `zoxide init fish | source`, which is judged as `eval (zoxide init fish)` is.
            "source" | "." if matches!(first, "" | "-") => {
                let code = match std::mem::take(&mut self.stdin) {
                    Stream::Unknown => Stream::Text(Word::unknown("_")),
                    code => code,
                };
                self.evaluate(&code, source)?
            }
            "alias" if operands.len() > 1 => {
                self.evaluate_later(Some(Word::joined(&operands[1..])), source)?;
                Stream::Empty
            }
            "argparse" => {
                let left = self.scope.get(PARAMETERS).filter(|all| !all.is_empty());
                left.inspect(|all| self.scope.set(PARAMETERS, all.iter().map(guess).collect()));
                Stream::Empty
            }
            "functions" if options.has("-e|--erase") => {
                self.scope.hiding.clear();
                Stream::Empty
            }
            "funcsave" => {
                let file = Word::literal(format!("~/.config/fish/functions/{first}.fish"));
                self.judge.change(&self.scope.cwd, &file, source).map(|()| Stream::Empty)?
            }
            "status" => match (&self.judge.disk.script_path, first) {
                (Some(path), "filename" | "current-filename") => Stream::Text(path.clone()),
                (Some(path), "dirname") => {
                    Stream::Text(path.with_text(path.text.trim_end_matches(path.file_name())))
                }
                _ => Stream::Unknown,
            },
            "string" if first == "length" || Arguments::parse(words, "").has("-q|--quiet") => {
                Stream::Unknown
            }
            // It prints some of its input or its arguments, so a secret in those is shown.
            "string" => {
                let filter = if first == "match" { "grep" } else { "cat" };
                let patterns = Arguments::parse(words, "");
                let pattern = patterns.words().nth(1).filter(|_| first == "match").cloned();
                let mut printed = Stream::Unknown;
                for (program, rest) in [(filter, pattern.as_slice()), ("echo", words)] {
                    let argv = &[&[Word::literal(program)], rest].concat();
                    let (stdin, cwd) = (&self.stdin, &self.scope.cwd);
                    let shown = self.judge.run(Invocation { argv, stdin, cwd, source })?;
                    printed = printed.then(uncertain(shown));
                }
                printed
            }
            "count" if words.iter().all(|word| word.form == Form::Literal && !word.many) => {
                let is_fed = self.stdin != Stream::Empty;
                if is_fed {
                    Stream::Unknown
                } else {
                    Stream::Text(Word::literal(words.len().to_string()))
                }
            }
            _ if among(INERT, name) => Stream::Unknown,
            _ => return Ok(None),
        }))
    }

    fn set_list(
        &mut self,
        options: &Arguments<'_>,
        words: &[Word],
        source: &str,
    ) -> Judged<Stream> {
        if options.has("-q|--query|-n|--names|-h|--help") {
            return Ok(Stream::Unknown);
        }
        let Some((name, values)) = words.split_first() else { return Ok(Stream::secret(source)) };
        if options.has("-S|--show") {
            let is_secret = words.iter().any(|name| is_secret_variable(&name.text));
            return Ok(if is_secret { Stream::secret(source) } else { Stream::Unknown });
        }
        let (variable, index) = name.text.split_once('[').unwrap_or((&name.text, ""));
        let variable = if variable == "argv" { PARAMETERS } else { variable };
        let old = self.scope.get(variable).unwrap_or_else(|| [Word::unknown(variable)].into());
        self.judge.spend(old.iter().map(|word| word.text.len() + 16).sum(), source)?;
        let list = if !index.is_empty() || options.has("-e|--erase") {
            vec![unknown_like(variable, values)]
        } else if options.has("-a|--append") {
            [&old, values].concat()
        } else if options.has("-p|--prepend") {
            [values, &old].concat()
        } else {
            values.to_vec()
        };
        self.scope.set(variable, list);
        Ok(Stream::Empty)
    }

    /// The items that an index such as `1` or `2..-1` picks, if that can be told.
    pub fn slice(&self, name: &str, index: &str) -> Option<Vec<Word>> {
        let all = self.scope.get(name)?;
        let position = |text: &str, default| match text.parse::<isize>() {
            Ok(from_end @ ..0) => (all.len() + 1).checked_add_signed(from_end),
            Ok(position) => usize::try_from(position).ok(),
            Err(_) => text.is_empty().then_some(default),
        };
        let (first, last) = index.split_once("..").unwrap_or((index, index));
        let (first, last) = (position(first, 1)?, position(last, all.len())?.min(all.len()));
        // Anything else may stand for any number of items.
        let is_counted = all.iter().all(|word| word.is_known() && !word.many);
        let items = all.get(first.checked_sub(1)?..last).unwrap_or_default();
        (is_counted || (index == "1" && !items.is_empty())).then(|| items.to_vec())
    }
}
