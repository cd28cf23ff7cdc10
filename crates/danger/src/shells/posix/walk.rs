//! Follows a parsed command as the shell would run it, taking every branch.

use std::mem;
use std::rc::Rc;

use super::scope::{PARAMETERS, Scope};
use super::simple::{Redirection, Simple};
use super::syntax::{self, Command};
use super::{Fault, builtins, heredoc};
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

/// What starting the parser costs, in the judge's fuel.
const PARSE_COST: usize = 512;

pub struct Shell<'j, 'p> {
    pub judge: &'j mut Judge<'p>,
    pub scope: Scope,
    pub stdin: Stream,
}

impl Shell<'_, '_> {
    /// Judges `code` in this shell, and returns what it would print.
    pub fn script(&mut self, code: &str) -> Judged<Stream> {
        self.judge.spend(PARSE_COST + code.len(), code)?;
        // Shells drop these or stop at them, so the text is not what would run.
        let tree = if code.contains('\0') { Err(Fault::Syntax) } else { syntax::parse(code) };
        match tree {
            Ok(tree) => self.nested(code, |shell| shell.command(&tree, code)),
            Err(fault) => self.judge.note(fault.blame(code)).map(|()| Stream::Unknown),
        }
    }

    /// Runs `work` with its changes to the shell undone afterwards.
    pub fn subshell<T>(
        &mut self,
        code: &str,
        work: impl FnOnce(&mut Self) -> Judged<T>,
    ) -> Judged<T> {
        let outer = self.snapshot(code)?;
        let result = work(self)?;
        self.scope = outer;
        Ok(result)
    }

    pub fn nested<T>(
        &mut self,
        code: &str,
        work: impl FnOnce(&mut Self) -> Judged<T>,
    ) -> Judged<T> {
        self.judge.descend(code)?;
        let result = work(self)?;
        self.judge.ascend();
        Ok(result)
    }

    fn snapshot(&mut self, code: &str) -> Judged<Scope> {
        self.judge.spend(self.scope.weight(), code)?;
        Ok(self.scope.clone())
    }

    /// `code` is the script that `command` is in.
    fn command(&mut self, command: &Command, code: &str) -> Judged<Stream> {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Sequence(commands) => {
                commands.iter().try_fold(Stream::Empty, |printed, next| {
                    Ok(printed.then(self.command(next, code)?))
                })
            }
            Command::Chain(first, rest) => self.chain(first, rest, code),
            Command::Pipeline(stages) => self.pipeline(stages, code),
            Command::Subshell(body) => self.subshell(code, |shell| shell.body(body, code)),
            Command::Maybe(body) => Ok(self.maybe(body, code)?.0),
            Command::Loop(body) => self.repeat(body, code),
            Command::For(head, body) => self.for_each(head, body, code),
            Command::Words(words) => self.expand_all(&words.words).map(|_| Stream::Empty),
            Command::Function(name, body) => self.define(name, body, code),
            Command::Redirected(body, trailer) => {
                self.redirected(trailer, |shell| shell.body(body, code))
            }
        }
    }

    fn body(&mut self, body: &Command, code: &str) -> Judged<Stream> {
        self.nested(code, |shell| shell.command(body, code))
    }

    /// Also returns whether the branch sets a variable.
    fn maybe(&mut self, body: &Command, code: &str) -> Judged<(Stream, bool)> {
        let before = self.snapshot(code)?;
        let printed = self.body(body, code)?;
        Ok((uncertain(printed), self.scope.merge(&before)))
    }

    fn chain(&mut self, first: &Command, rest: &[(bool, Command)], code: &str) -> Judged<Stream> {
        let mut printed = self.command(first, code)?;
        // Within a run of `&&`, each command can count on those before it.
        for run in rest.chunk_by(|one, next| one.0 && next.0) {
            let before = self.snapshot(code)?;
            for (and, command) in run {
                if *and {
                    self.scope.assume_success();
                }
                let more = self.command(command, code)?;
                printed = printed.then(if *and { more } else { uncertain(more) });
            }
            self.scope.merge(&before);
        }
        Ok(printed)
    }

    fn pipeline(&mut self, stages: &[Command], code: &str) -> Judged<Stream> {
        let outer = self.stdin.clone();
        let mut source = None;
        for stage in stages {
            let mark = self.judge.mark();
            self.stdin = self.subshell(code, |shell| shell.command(stage, code))?;
            if let Some(feeder) = source {
                name_feeder(self.judge.found_since(mark), feeder);
            }
            if let (None, Command::Simple(simple), true) = (source, stage, self.stdin.is_download())
            {
                source = Some(simple.source.as_str());
            }
        }
        Ok(mem::replace(&mut self.stdin, outer))
    }

    fn repeat(&mut self, body: &Command, code: &str) -> Judged<Stream> {
        let (mut printed, changed) = self.maybe(body, code)?;
        if changed {
            // A later round sees what this one set.
            printed = printed.then(self.maybe(body, code)?.0);
        }
        Ok(printed)
    }

    fn for_each(&mut self, head: &Simple, body: &Command, code: &str) -> Judged<Stream> {
        let (name, items) = match &head.words[..] {
            [name] => (name, self.expand("\"$@\"")?),
            [name, keyword, items @ ..] if keyword == "in" => (name, self.expand_all(items)?),
            [colon, arithmetic] if colon == ":" => {
                self.expand(arithmetic)?;
                return self.repeat(body, code);
            }
            _ => return Err(Fault::Syntax.blame(&head.source)),
        };
        let mut printed = Stream::Empty;
        for item in items {
            self.scope.set(name, vec![item]);
            printed = printed.then(self.maybe(body, code)?.0);
        }
        Ok(printed)
    }

    /// A function can be called in ways that cannot be followed, so its body is judged here too.
    fn define(&mut self, name: &str, body: &Rc<Command>, code: &str) -> Judged<Stream> {
        let previewing = mem::replace(&mut self.judge.previewing, true);
        self.subshell(code, |shell| {
            shell.scope.forget(PARAMETERS);
            shell.body(body, code)
        })?;
        self.judge.previewing = previewing;
        self.scope.functions.insert(name.into(), Rc::clone(body));
        Ok(Stream::Empty)
    }

    fn simple(&mut self, simple: &Simple) -> Judged<Stream> {
        self.judge.spend(simple.source.len(), &simple.source)?;
        self.scope.cwd_on_success = None;
        let is_assignment = |word: &&String| builtins::assignment(word).is_some();
        let count = simple.words.iter().take_while(is_assignment).count();
        let (assignments, words) = simple.words.split_at(count);
        if let Some((declaration, words)) = words.split_first()
            && builtins::declares(declaration)
        {
            self.assign_all(assignments)?;
            return self.redirected(simple, |shell| shell.declare(words, &simple.source));
        }
        let argv = self.expand_all(words)?;
        self.redirected(simple, |shell| {
            if assignments.is_empty() || argv.is_empty() {
                shell.assign_all(assignments)?;
                return shell.invoke(&argv, &simple.source);
            }
            // These assignments last only as long as the command.
            let before = shell.snapshot(&simple.source)?;
            shell.assign_all(assignments)?;
            let printed = shell.invoke(&argv, &simple.source)?;
            for (name, ..) in assignments.iter().filter_map(|it| builtins::assignment(it)) {
                match before.get(name) {
                    Some(value) => shell.scope.set(name, value.to_vec()),
                    None => shell.scope.forget(name),
                }
            }
            Ok(printed)
        })
    }

    fn invoke(&mut self, argv: &[Word], source: &str) -> Judged<Stream> {
        let function =
            argv.first().and_then(|name| self.scope.functions.get_key_value(&*name.text));
        let mut printed = Stream::Empty;
        if let Some((name, body)) = function.map(|(name, body)| (Rc::clone(name), Rc::clone(body)))
        {
            let before = self.snapshot(source)?;
            // A call to itself adds nothing new, and would never end.
            self.scope.functions.remove(&name);
            self.scope.set(PARAMETERS, argv[1..].to_vec());
            printed = self.body(&body, source)?;
            self.scope.functions.entry(name).or_insert(body);
            match before.get(PARAMETERS) {
                Some(parameters) => self.scope.set(PARAMETERS, parameters.to_vec()),
                None => self.scope.forget(PARAMETERS),
            }
            // What it set may have been local.
            self.scope.merge(&before);
        }
        // The definition may not have run, so the program of that name is judged as well.
        let output = match self.builtin(argv, source)? {
            Some(output) => output,
            None => {
                let (stdin, cwd) = (&self.stdin, &self.scope.cwd);
                self.judge.run(Invocation { argv, stdin, cwd, source })?
            }
        };
        Ok(if printed == Stream::Empty { output } else { printed })
    }

    fn redirected(
        &mut self,
        command: &Simple,
        work: impl FnOnce(&mut Self) -> Judged<Stream>,
    ) -> Judged<Stream> {
        let (mut outer_stdin, mut outputs) = (None, Vec::new());
        for redirection in &command.redirections {
            let Redirection { descriptor, operator, target, .. } = redirection;
            if operator.contains('>') {
                let is_stdout = matches!(descriptor.as_str(), "" | "1") && *operator != "<>";
                let files = self.expand(target)?.into_iter();
                let is_descriptor =
                    |file: &Word| file.text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'-'));
                let files = files.filter(|file| *operator != ">&" || !is_descriptor(file));
                outputs.extend(files.map(|file| (file, is_stdout, operator.ends_with(">>"))));
                continue;
            }
            let input = self.input(redirection)?;
            if matches!(descriptor.as_str(), "" | "0") {
                outer_stdin.get_or_insert(mem::replace(&mut self.stdin, input));
            }
        }
        let cwd = if outputs.is_empty() { Word::default() } else { self.scope.cwd.clone() };
        let mut printed = work(self)?;
        // A bare `exec` keeps its redirections.
        if let Some(stdin) = outer_stdin.filter(|_| command.words != ["exec"]) {
            self.stdin = stdin;
        }
        for (file, is_stdout, appends) in outputs {
            let stays = matches!(file.text.as_str(), "/dev/stdout" | "/dev/fd/1");
            let content = if is_stdout && !stays { mem::take(&mut printed) } else { Stream::Empty };
            let write = if appends { Judge::append } else { Judge::write };
            write(self.judge, &cwd, &file, content, &command.source)?;
        }
        Ok(printed)
    }

    fn input(&mut self, redirection: &Redirection) -> Judged<Stream> {
        let Redirection { operator, target, body, .. } = redirection;
        let body = body.get().map_or("", String::as_str);
        self.judge.spend(body.len(), target)?;
        Ok(match *operator {
            "<<" | "<<-" if heredoc::is_quoted(target) => Stream::Text(Word::literal(body)),
            "<<" | "<<-" => Stream::Text(self.expand_text(body)?),
            "<<<" => Stream::Text(self.expand_value(target)?),
            "<&" => self.expand(target).map(|_| Stream::Unknown)?,
            _ => {
                let file = Word::joined(&self.expand(target)?);
                self.judge.content(&self.scope.cwd, &file, &self.stdin)
            }
        })
    }
}

/// Text that may or may not be printed cannot be pieced together with the rest.
fn uncertain(printed: Stream) -> Stream {
    match printed {
        Stream::Text(_) if !printed.is_download() => Stream::Unknown,
        _ => printed,
    }
}

/// `sh` alone would not tell the person what is downloaded.
fn name_feeder(findings: &mut [Finding], feeder: &str) {
    for finding in findings.iter_mut().filter(|finding| finding.kind == Kind::DownloadExec) {
        finding.blame(&format!("{feeder} | {}", finding.part));
    }
}
