//! The commands that change the shell itself.

use super::Shell;
use crate::Judged;
use crate::arguments::{Arguments, among};
use crate::invocation::{Form, STORED_SECRET, Stream, Word};
use crate::shells::posix::parser::Limits;
use crate::shells::posix::parser::words::{array, assignment};
use crate::shells::posix::scope::{PARAMETERS, guess, unknown_like};
use crate::shells::posix::script::{Script, Sourced};

impl Shell<'_, '_> {
    pub fn assign_all(&mut self, words: &[String]) -> Judged {
        words.iter().try_for_each(|word| self.assign(word))
    }

    fn assign(&mut self, word: &str) -> Judged {
        let Some((name, operator, source)) = assignment(word) else { return Ok(()) };
        let list = source.starts_with('(').then(|| array(source, 0, Limits::FULL).ok()).flatten();
        let list = list.filter(|(_, end)| *end == source.len());
        let mut value = match &list {
            Some((elements, _)) => self.expand_all(elements)?,
            None => vec![self.expand_value(source)?],
        };
        match (operator, self.scope.get(name)) {
            ("=", _) => {}
            ("+=", Some(old)) => {
                self.judge.spend(old.iter().map(|word| word.text.len() + 16).sum(), word)?;
                let more = std::mem::replace(&mut value, old.to_vec());
                match value.first_mut().filter(|_| list.is_none()) {
                    Some(first) => first.append(&more[0]),
                    None => value.extend(more),
                }
            }
            _ => {
                self.expand_text(operator)?;
                value = vec![unknown_like(name, &value)];
            }
        }
        self.scope.set(name, value);
        Ok(())
    }

    pub fn declare(&mut self, words: &[String], source: &str) -> Judged<Stream> {
        if words.iter().all(|word| among("-p|-x|-px|-xp", word)) {
            return Ok(Stream::secret(source));
        }
        // `export -f` and `declare -f` hand functions to other shells.
        if let [option, names @ ..] = words
            && option.starts_with('-')
            && option.contains('f')
        {
            let names = self.expand_all(names)?;
            self.functions.reach_named(&if names.is_empty() {
                vec![Word::unknown("_")]
            } else {
                names
            });
            // Their bodies are judged here, so what is printed stands for code that does nothing.
            return Ok(Stream::Text(Word::literal(":")));
        }
        let mut transforms = false;
        for word in words {
            if let Some((name, ..)) = assignment(word) {
                self.assign(word)?;
                if transforms {
                    self.scope.forget(name);
                }
                continue;
            }
            for word in self.expand(word)? {
                // References, numbers and changes of case.
                transforms |=
                    word.text.starts_with('-') && word.text.contains(['n', 'i', 'l', 'u']);
                if transforms {
                    self.lose_track();
                }
                if let Some((name, value)) = word.text.split_once('=') {
                    self.scope.set(name, vec![word.with_text(value)]);
                }
            }
        }
        Ok(Stream::Empty)
    }

    /// What `argv` prints, if it is a builtin that matters here.
    pub fn builtin(&mut self, mut argv: &[Word], source: &str) -> Judged<Option<Stream>> {
        while let [prefix, rest @ ..] = argv
            && among("builtin|command", &prefix.text)
        {
            let (options, command) = Arguments::leading(rest, "");
            if options.has("-v|-V") {
                return Ok(None);
            }
            argv = command;
        }
        let Some((name, words)) = argv.split_first() else { return Ok(None) };
        if self.is_fish
            && let Some(printed) = self.fish_builtin(&name.text, words, source)?
        {
            return Ok(Some(printed));
        }
        let operands = || Arguments::leading(words, "").1;
        match name.text.as_str() {
            "cd" | "pushd" => self.change_folder(operands().first(), source)?,
            "popd" => self.scope.cwd = Word::unknown("PWD"),
            "eval" => {
                return self.evaluate(&Stream::Text(Word::joined(operands())), source).map(Some);
            }
            "source" | "." => {
                let Some(file) = operands().first() else { return Ok(None) };
                let code = self.judge.content(&self.scope.cwd, file, &self.stdin);
                let before = self.snapshot(source)?;
                let has_own = operands().len() > 1 || self.is_fish;
                if has_own {
                    self.scope.set(PARAMETERS, operands()[1..].to_vec());
                }
                let printed = self.evaluate(&code, source)?;
                if has_own {
                    self.scope.restore(PARAMETERS, &before);
                }
                return Ok(Some(printed));
            }
            "exit" => {
                let is_sure = self.trusts_values && !self.may_have_returned && words.len() < 2;
                self.scope.has_exited |= is_sure && !self.scope.functions.contains_key("exit");
            }
            "return" => self.may_have_returned = true,
            "let" => self.lose_track(),
            "shopt" | "setopt" if words.iter().any(|word| word.text.contains("case")) => {
                self.lose_track();
            }
            "trap" => self.evaluate_later(operands().first().cloned(), source)?,
            "alias" => {
                let body = |word: &Word| Some(word.with_text(word.text.split_once('=')?.1));
                for body in words.iter().filter_map(body) {
                    self.evaluate_later(Some(body), source)?;
                }
            }
            "set" if words.is_empty() => return Ok(Some(Stream::secret(source))),
            // It exports every function.
            "set" if words.iter().any(|word| among("-a|allexport", &word.text)) => {
                self.functions.reach_all();
            }
            "set" => match words.iter().position(|word| word.text == "--") {
                Some(at) => self.scope.set(PARAMETERS, words[at + 1..].to_vec()),
                None if operands().iter().all(|word| word.text == "pipefail") => {}
                None => self.scope.forget(PARAMETERS),
            },
            "shift" => match (self.scope.get(PARAMETERS), words) {
                (Some(old), []) if old.first().is_some_and(|first| first.form == Form::Literal) => {
                    self.judge.spend(old.iter().map(|word| word.text.len() + 16).sum(), source)?;
                    self.scope.set(PARAMETERS, old[1..].to_vec());
                }
                _ => self.scope.forget(PARAMETERS),
            },
            "unset" | "unfunction" => {
                self.scope.hiding.clear();
                words.iter().for_each(|name| self.scope.forget(&name.text));
            }
            "read" | "readarray" | "mapfile" | "getopts" => self.read_into(words, source)?,
            "printf" if words.first().is_some_and(|option| option.text == "-v") => {
                self.read_into(words.get(1..2).unwrap_or_default(), source)?;
            }
            _ => return Ok(None),
        }
        Ok(Some(Stream::Empty))
    }

    fn change_folder(&mut self, folder: Option<&Word>, source: &str) -> Judged {
        self.judge.spend(self.scope.cwd.text.len(), source)?;
        let next = match folder {
            None => self.judge.place.user(),
            Some(folder) if folder.text == "-" => self.expand_value("$OLDPWD")?,
            Some(folder) => self.judge.place.resolve(&self.scope.cwd, folder),
        };
        // Going to a folder that exists does not fail.
        let is_sure = next.form == Form::Literal && self.judge.place.is_folder(&next, &next);
        let now = if is_sure { next.clone() } else { guess(&next) };
        let previous = std::mem::replace(&mut self.scope.cwd, now);
        self.scope.cwd_on_success = Some(next.form);
        self.scope.set("OLDPWD", vec![previous]);
        Ok(())
    }

    fn read_into(&mut self, names: &[Word], source: &str) -> Judged {
        let form = if self.stdin.is_download() { Form::Download } else { Form::Unknown };
        // Each line is one of the files that `find` lists, a secret, or not known.
        let found = Some(self.stdin.to_word())
            .filter(|list| (list.many && list.is_known()) || list.text == STORED_SECRET);
        for name in names.iter().map(|name| name.text.as_str()).chain(["REPLY"]) {
            let line =
                found.clone().unwrap_or_else(|| Word { form, many: true, ..Word::unknown(name) });
            self.judge.spend(line.text.len(), source)?;
            self.scope.set(name, vec![line]);
        }
        Ok(())
    }

    pub fn evaluate(&mut self, code: &Stream, source: &str) -> Judged<Stream> {
        if let Some(code) = self.judge.visible(code, source)? {
            return self.script(code);
        }
        if let Stream::File(path) = code
            && let Some(file) = Sourced::begin(self.judge, &self.scope.cwd, path, source)?
        {
            // What a file of secrets sets must not reach a verdict, so it stays unknown.
            let before = file.is_secret().then(|| self.scope.clone());
            let printed = self.sourced(&file.script);
            // In fish, `exit` ends only the file.
            self.scope.has_exited &= !self.is_fish;
            before.inspect(|before| self.scope.forget_changes_since(before));
            return file.end(self.judge, printed, source);
        }
        self.judge.spend(self.scope.weight(), source)?;
        self.scope.doubt_all();
        self.functions.reach_all();
        Ok(Stream::Unknown)
    }

    fn sourced(&mut self, script: &Script) -> Judged<Stream> {
        if let Some(text) = script.as_bash_reads_it().filter(|_| !self.is_fish) {
            self.subshell(text, |shell| shell.script(text))?;
        }
        self.script(&script.text)
    }

    pub fn evaluate_later(&mut self, code: Option<Word>, source: &str) -> Judged {
        // A function that it names may not be defined yet.
        self.functions.reach_named(code.as_slice());
        let code = code.map_or(Stream::Empty, Stream::Text);
        self.doubting(|shell| shell.subshell(source, |shell| shell.evaluate(&code, source)))
            .map(drop)
    }
}
