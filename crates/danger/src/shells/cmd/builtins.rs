//! The commands that `cmd` has built in, each judged as the program that does the same.

use super::Shell;
use super::syntax::Simple;
use crate::Judged;
use crate::arguments::{among, fits};
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::secrecy::is_secret_variable;
use crate::shells::start_on_windows;
use crate::shells::windows::{enter, with_slashes};

pub const BUILTINS: &str =
    "rd|rmdir|del|erase|copy|move|ren|rename|mklink|type|echo|cd|chdir|pushd|popd|set|start|call";
const INERT: &str = "goto|exit|pause|title|cls|color|setlocal|endlocal|shift|md|mkdir|ver";

impl Shell<'_, '_> {
    pub(super) fn invoke(
        &mut self,
        argv: &[Word],
        stdin: &Stream,
        command: &Simple<'_>,
    ) -> Judged<Stream> {
        let source = command.source;
        let Some((first, rest)) = argv.split_first() else { return Ok(Stream::Empty) };
        // No space is needed in `rd/s/q`, `cd..` or `echo.`.
        let end = first
            .text
            .find(['/', '.', ',', ';', '('])
            .filter(|at| among(BUILTINS, &first.text[..*at].to_lowercase()));
        let (name, joined) = first.text.split_at(end.unwrap_or(first.text.len()));
        let name = name.to_lowercase();
        let rest = [Vec::from_iter(end.map(|_| first.with_text(joined))), rest.to_vec()].concat();
        let is_switch = |word: &&Word| fits("/?|/?/*|/?:*|/-?|/a?", &word.text);
        let has = |letter| {
            rest.iter()
                .filter(is_switch)
                .flat_map(|word| word.text.split('/'))
                .any(|switch| fits(letter, switch))
        };
        let files: Vec<_> = rest.iter().filter(|word| !is_switch(word)).map(with_slashes).collect();
        let (program, files) = match name.as_str() {
            _ if among(INERT, &name) => return Ok(Stream::Empty),
            _ if among(BUILTINS, &name) && matches!(&rest[..], [only] if only.text == "/?") => {
                return Ok(Stream::Empty);
            }
            "rd" | "rmdir" | "del" | "erase" if has("s") => ("rm -r --", files),
            "rd" | "rmdir" => ("rmdir --", files),
            "del" | "erase" => ("rm --", files.iter().map(|file| self.files_in(file)).collect()),
            "copy" => ("cp --", files),
            "move" | "ren" | "rename" => ("mv --", files),
            "mklink" => ("ln --", files.into_iter().rev().collect()),
            "type" => ("cat --", files),
            "echo" => {
                let line = Word::joined(&rest);
                ("printf %s\\n", vec![line])
            }
            "cd" | "chdir" | "pushd" | "popd" => {
                let folder = if name == "popd" { Word::unknown("_") } else { Word::joined(&files) };
                self.cwd = enter(self.judge.place, &self.cwd, &folder);
                if command.is_conditional {
                    self.cwd.form = self.cwd.form.max(Form::Unknown);
                }
                return Ok(Stream::Empty);
            }
            "set" => return Ok(self.set(&rest, command)),
            "call" if rest.first().is_some_and(|label| label.text.starts_with(':')) => {
                return Ok(Stream::Empty);
            }
            "call" | "start" => {
                let has_title = name == "start"
                    && command.words[1..]
                        .iter()
                        .find(|word| !word.starts_with('/'))
                        .is_some_and(|word| word.starts_with('"'));
                self.judge.descend(source)?;
                self.judge.spend(source.len(), source)?;
                let started = started_by(&rest, has_title);
                let printed = match started.first() {
                    Some(url) if url.text.contains("://") => Stream::Empty,
                    _ => self.invoke(started, stdin, command)?,
                };
                self.judge.ascend();
                return Ok(printed);
            }
            _ => {
                return start_on_windows(
                    self.judge,
                    Invocation { argv, stdin, cwd: &self.cwd, source },
                );
            }
        };
        let argv: Vec<_> = program.split(' ').map(Word::literal).chain(files).collect();
        self.judge.run(Invocation { argv: &argv, stdin, cwd: &self.cwd, source })
    }

    /// `del` of a folder deletes every file in it.
    fn files_in(&self, path: &Word) -> Word {
        let on_disk = crate::disk::local(&self.judge.place.resolve(&self.cwd, path));
        match path.text.ends_with(['/', '.']) || on_disk.is_some_and(|path| path.is_dir()) {
            true => Word { many: true, ..path.with_text(format!("{}/*", path.text)) },
            false => path.clone(),
        }
    }

    fn set(&mut self, words: &[Word], command: &Simple<'_>) -> Stream {
        let is_computed = words.first().is_some_and(|word| fits("/a|/p", &word.text));
        let whole = Word::joined(&words[usize::from(is_computed)..]);
        let Some((name, value)) = whole.text.split_once('=') else {
            let shows_secret =
                whole.text.is_empty() || is_secret_variable(&whole.text.to_uppercase());
            return if shows_secret { Stream::secret(command.source) } else { Stream::Unknown };
        };
        let values = self.variables.entry(name.to_uppercase()).or_default();
        if !command.is_conditional {
            values.clear();
        }
        values.push(if is_computed { Word::unknown("_") } else { whole.with_text(value) });
        Stream::Empty
    }
}

/// The command after the window's title and the switches of `start`.
fn started_by(mut words: &[Word], mut has_title: bool) -> &[Word] {
    while let Some((word, rest)) = words.split_first() {
        words = match word.text.as_str() {
            "/d" | "/D" => rest.get(1..).unwrap_or_default(),
            switch if switch.starts_with('/') => rest,
            _ if std::mem::take(&mut has_title) => rest,
            _ => break,
        };
    }
    words
}
