//! Follows a parsed command as the shell would run it, taking every branch.
//!
//! Nothing says which way a condition will go, so each branch is followed in turn. What a branch
//! sets is then only a guess for the commands after it: see [`Scope::merge`]. Each method returns
//! what its command would print, because a pipe or a substitution may go on to run that.

use std::mem;
use std::rc::Rc;

use super::parser::words::assignment;
use super::parser::{self, heredoc};
use super::scope::{PARAMETERS, Scope};
use super::syntax::{Arm, Branch, Command, Link, Redirection, Simple};
use crate::arguments::among;
use crate::invocation::{Invocation, Stream, Word};
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

/// What reading even the shortest script costs, in the judge's fuel.
const PARSE_COST: usize = 512;
/// The builtins whose arguments are assignments.
const DECLARATIONS: &str = "export|local|declare|typeset|readonly";

/// One run of a POSIX shell. `expand` and `builtins` hold the rest of its methods.
pub struct Shell<'j, 'p> {
    pub judge: &'j mut Judge<'p>,
    pub scope: Scope,
    pub stdin: Stream,
}

impl Shell<'_, '_> {
    /// Judges `code` in this shell, and returns what it would print.
    pub fn script(&mut self, code: &str) -> Judged<Stream> {
        self.judge.spend(PARSE_COST + code.len(), code)?;
        let (tree, size) = match parser::parse(code, self.judge.tree_room) {
            Ok(parsed) => parsed,
            Err(fault) => return self.judge.note(fault.blame(code)).map(|()| Stream::Unknown),
        };
        self.judge.tree_room -= size;
        let printed = self.nested(code, |shell| shell.command(&tree, code));
        self.judge.tree_room += size;
        printed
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
            Command::If(branches) => self.branches(branches, code),
            Command::Case { subject, arms } => self.arms(subject, arms, code),
            Command::Loop(body) => self.repeat(body, code),
            Command::For { name, items, body } => self.for_each(name, items, body, code),
            Command::Function(name, body) => self.define(name, body, code),
            Command::Redirected(body, trailer) => {
                self.redirected(trailer, |shell| shell.body(body, code))
            }
        }
    }

    fn body(&mut self, body: &Command, code: &str) -> Judged<Stream> {
        self.nested(code, |shell| shell.command(body, code))
    }

    /// Follows `work`, which may or may not run. Also returns whether it sets a variable.
    fn maybe(
        &mut self,
        code: &str,
        work: impl FnOnce(&mut Self) -> Judged<Stream>,
    ) -> Judged<(Stream, bool)> {
        let before = self.snapshot(code)?;
        let printed = self.nested(code, work)?;
        Ok((uncertain(printed), self.scope.merge(&before)))
    }

    fn branches(&mut self, branches: &[Branch], code: &str) -> Judged<Stream> {
        let Some((first, others)) = branches.split_first() else { return Ok(Stream::Empty) };
        // Only the first condition is sure to run.
        let mut printed = self.command(&first.condition, code)?;
        printed = printed.then(self.maybe(code, |shell| shell.command(&first.body, code))?.0);
        for Branch { condition, body } in others {
            let (more, _) = self.maybe(code, |shell| {
                Ok(shell.command(condition, code)?.then(shell.command(body, code)?))
            })?;
            printed = printed.then(more);
        }
        Ok(printed)
    }

    fn arms(&mut self, subject: &str, arms: &[Arm], code: &str) -> Judged<Stream> {
        self.expand(subject)?;
        let mut printed = Stream::Empty;
        for Arm { patterns, body } in arms {
            let (more, _) = self.maybe(code, |shell| {
                shell.expand_all(patterns)?;
                shell.command(body, code)
            })?;
            printed = printed.then(more);
        }
        Ok(printed)
    }

    fn chain(&mut self, first: &Command, rest: &[(Link, Command)], code: &str) -> Judged<Stream> {
        let mut printed = self.command(first, code)?;
        // Within a run of `&&`, each command can count on those before it.
        for run in rest.chunk_by(|one, next| (one.0, next.0) == (Link::And, Link::And)) {
            let before = self.snapshot(code)?;
            for (link, command) in run {
                let is_and = *link == Link::And;
                if is_and {
                    self.scope.assume_success();
                }
                let more = self.command(command, code)?;
                printed = printed.then(if is_and { more } else { uncertain(more) });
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
        let (mut printed, changed) = self.maybe(code, |shell| shell.command(body, code))?;
        if changed {
            // A later round sees what this one set.
            printed = printed.then(self.maybe(code, |shell| shell.command(body, code))?.0);
        }
        Ok(printed)
    }

    fn for_each(
        &mut self,
        name: &str,
        items: &[String],
        body: &Command,
        code: &str,
    ) -> Judged<Stream> {
        let mut printed = Stream::Empty;
        for item in self.expand_all(items)? {
            self.scope.set(name, vec![item]);
            printed = printed.then(self.maybe(code, |shell| shell.command(body, code))?.0);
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
        let is_assignment = |word: &&String| assignment(word).is_some();
        let count = simple.words.iter().take_while(is_assignment).count();
        let (assignments, words) = simple.words.split_at(count);
        if let Some((declaration, words)) = words.split_first()
            && among(DECLARATIONS, declaration)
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
            for (name, ..) in assignments.iter().filter_map(|word| assignment(word)) {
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
