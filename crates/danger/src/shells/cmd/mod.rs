//! Follows a command of Windows' `cmd`, or a batch file, to each program that it would start.

mod builtins;
mod syntax;
mod variables;

use std::collections::HashMap;
use std::mem;

use syntax::{Commands, Simple};
pub use variables::environment;

use crate::arguments::fits;
use crate::invocation::{Form, Stream, Word};
use crate::judge::Judge;
use crate::shells::windows::{native_arguments, split_command_line, with_slashes};
use crate::{Finding, Judged, MAX_DEPTH};

/// Judges `code` as a new `cmd` would run it, and returns what it would print.
pub fn run(
    judge: &mut Judge<'_>,
    code: &str,
    parameters: &[Word],
    stdin: &Stream,
    cwd: &Word,
) -> Judged<Stream> {
    let numbered =
        parameters.iter().zip(1..=9).map(|(word, at)| (format!("%{at}"), vec![word.clone()]));
    let variables = numbered.chain([("%*".to_owned(), vec![Word::joined(parameters)])]).collect();
    Shell { judge, cwd: cwd.clone(), variables }.script(code, stdin)
}

struct Shell<'j, 'p> {
    judge: &'j mut Judge<'p>,
    cwd: Word,
    /// The values that each may have. Those of parameters and loops have a `%` before their name.
    variables: HashMap<String, Vec<Word>>,
}

impl Shell<'_, '_> {
    fn script(&mut self, code: &str, stdin: &Stream) -> Judged<Stream> {
        self.judge.descend(code)?;
        let (mut printed, mut last) = (Stream::Empty, Stream::Empty);
        let mut commands = Commands::new(code);
        self.judge.spend(code.len(), code)?;
        while let Some(command) = commands.next() {
            if commands.depth > MAX_DEPTH {
                return Err(Finding::too_deep(code));
            }
            self.judge.spend(stdin.size() + self.cwd.text.len(), command.source)?;
            let input = if command.is_piped { mem::take(&mut last) } else { stdin.clone() };
            printed = printed.then(mem::replace(&mut last, self.simple(&command, input)?));
        }
        self.judge.ascend();
        Ok(printed.then(last))
    }

    fn simple(&mut self, command: &Simple<'_>, mut input: Stream) -> Judged<Stream> {
        let source = command.source;
        if let Some(set) = command.set {
            return self.start_loop(command, set).map(|()| Stream::Empty);
        }
        let mut outputs = Vec::new();
        for (file, writes) in &command.redirections {
            let file = with_slashes(&Word::joined(&self.expand(file, source)?));
            match writes {
                true => outputs.push(file),
                false => input = self.judge.content(&self.cwd, &file, &Stream::Empty),
            }
        }
        let mut argv = Vec::new();
        let (line, name) = (command.words.join(" "), command.words.first());
        let name = name.and_then(|name| name.split(['/', '.']).next()).unwrap_or_default();
        if line.contains("\\\"") && !fits(builtins::BUILTINS, name) && !fits("cmd", name) {
            for word in native_arguments(&line) {
                argv.extend(self.fill_in(&word, source)?);
            }
        } else {
            for word in &command.words {
                argv.extend(self.expand(word, source)?);
            }
        }
        // What a variable holds is read as code, with any operators in it.
        let from_variable = command.words.first().is_some_and(|word| word.starts_with(['%', '!']));
        let mut printed = match argv.first() {
            Some(first)
                if from_variable && first.is_known() && first.text.contains([' ', '&', '|']) =>
            {
                self.script(&Word::joined(&argv).text, &input)?
            }
            _ => self.invoke(&argv, &input, command)?,
        };
        for file in outputs {
            self.judge.append(&self.cwd, &file, mem::take(&mut printed), source)?;
        }
        Ok(printed)
    }

    /// Gives a loop's variable every value that it will have.
    fn start_loop(&mut self, head: &Simple<'_>, set: &str) -> Judged {
        let has = |option| head.words.iter().any(|word| fits(option, word));
        let items = if has("/f") {
            let code =
                set.trim().strip_prefix(['\'', '`']).map(|code| code.trim_end_matches(['\'', '`']));
            let lines =
                code.map(|code| self.script(&code.replace('^', ""), &Stream::Empty)).transpose()?;
            vec![Word {
                many: true,
                ..lines.filter(Stream::is_download).unwrap_or(Stream::Unknown).to_word()
            }]
        } else {
            let mut items = Vec::new();
            for item in split_command_line(&Word::literal(set.replace(',', " "))) {
                items.extend(self.expand(&item.text, head.source)?);
            }
            items
                .into_iter()
                .map(|item| Word { many: has("/r") || item.form == Form::Glob, ..item })
                .collect()
        };
        let name = head
            .words
            .iter()
            .rfind(|word| word.starts_with('%'))
            .and_then(|word| word.chars().last());
        self.variables.extend(name.map(|name| (format!("%{name}"), items)));
        Ok(())
    }
}
