//! Follows a parsed command as the shell would run it, taking every branch that may run.
//!
//! Seldom does anything say which way a condition will go, so each branch is followed in turn. What
//! a branch sets is then only a guess for the commands after it: see [`Scope::merge`]. Each method
//! returns what its command would print, because a pipe or a substitution may go on to run that.
//!
//! `expand` turns words into arguments, `builtins` and `fish_builtins` change the variables and the
//! working folder, and `conditions` and `functions` leave out what cannot run.

mod builtins;
mod conditions;
mod expand;
mod fish_builtins;
mod functions;

use std::mem;

use self::functions::Functions;
use super::fish;
use super::parser::words::assignment;
use super::parser::{self, heredoc};
use super::scope::Scope;
use super::syntax::{Arm, Branch, Command, Link, Redirection, Simple};
use crate::arguments::among;
use crate::invocation::{Form, Invocation, Stream, Word};
use crate::judge::Judge;
use crate::{Finding, Judged, Kind};

/// What reading even the shortest script costs, in the judge's fuel.
const PARSE_COST: usize = 512;
/// The builtins whose arguments are assignments.
const DECLARATIONS: &str = "export|local|declare|typeset|readonly";

/// One run of a POSIX shell. The modules beside this one hold the rest of its methods.
pub struct Shell<'j, 'p> {
    pub judge: &'j mut Judge<'p>,
    pub scope: Scope,
    pub stdin: Stream,
    pub is_fish: bool,
    /// It is the agent's own shell, and not one that ends with its script.
    pub lives_on: bool,
    /// A value that looks known is the one that the code will see, so it can rule a branch out.
    pub trusts_values: bool,
    /// No value is to be trusted again.
    pub has_lost_track: bool,
    /// A `return` may have skipped the code at hand, so an `exit` in it is not sure to run.
    pub may_have_returned: bool,
    /// Whether the last command succeeded, if that is sure.
    pub succeeded: Option<bool>,
    pub functions: Functions,
}

impl<'j, 'p> Shell<'j, 'p> {
    /// With no `parameters`, not even their number is known.
    pub fn new(
        judge: &'j mut Judge<'p>,
        parameters: Option<&[Word]>,
        stdin: &Stream,
        cwd: &Word,
    ) -> Self {
        Self {
            scope: Scope::new(cwd.clone(), judge.place.user(), parameters),
            judge,
            stdin: stdin.clone(),
            is_fish: false,
            lives_on: false,
            trusts_values: true,
            has_lost_track: false,
            may_have_returned: false,
            succeeded: None,
            functions: Functions::default(),
        }
    }

    /// Judges `code` as all that this shell runs.
    pub fn run_to_end(mut self, code: &str) -> Judged<Stream> {
        let printed = self.script(code)?;
        self.preview_reached(code).map(|()| printed)
    }

    /// Judges `code` in this shell, and returns what it would print.
    pub fn script(&mut self, code: &str) -> Judged<Stream> {
        self.judge.spend(PARSE_COST + code.len(), code)?;
        let parse = if self.is_fish { fish::parser::parse } else { parser::parse };
        let (tree, size) = match parse(code, self.judge.tree_room) {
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

    /// Runs `work` with every branch taken, for code that may run again or at another time.
    pub fn doubting<T>(&mut self, work: impl FnOnce(&mut Self) -> Judged<T>) -> Judged<T> {
        let trusted = mem::replace(&mut self.trusts_values, false);
        let result = work(self)?;
        self.trusts_values = trusted && !self.has_lost_track;
        Ok(result)
    }

    /// Takes every branch from here on, after code that may have changed any variable.
    pub fn lose_track(&mut self) {
        (self.trusts_values, self.has_lost_track) = (false, true);
    }

    pub fn snapshot(&mut self, code: &str) -> Judged<Scope> {
        self.judge.spend(self.scope.weight(), code)?;
        Ok(self.scope.clone())
    }

    /// `code` is the script that `command` is in.
    fn command(&mut self, command: &Command, code: &str) -> Judged<Stream> {
        self.succeeded = None;
        let printed = match command {
            _ if self.scope.has_exited => Ok(Stream::Empty),
            Command::Simple(simple) => return self.simple(simple),
            Command::Not(test) => {
                let printed = self.body(test, code)?;
                self.succeeded = self.succeeded.map(|succeeded| !succeeded);
                // A `cd` that `!` turns round has failed where the next command runs.
                self.scope.cwd_on_success = None;
                return Ok(printed);
            }
            Command::Sequence(commands) => {
                return commands.iter().try_fold(Stream::Empty, |printed, next| {
                    Ok(printed.then(self.command(next, code)?))
                });
            }
            Command::Chain(first, rest) => return self.chain(first, rest, code),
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
        };
        self.succeeded = None;
        printed
    }

    pub fn body(&mut self, body: &Command, code: &str) -> Judged<Stream> {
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
        // A branch is sure to be tried until one before it may have been taken.
        let (mut printed, mut is_tried) = (Stream::Empty, true);
        for Branch { condition, body } in branches {
            let test = |shell: &mut Self| shell.command(condition, code);
            printed = printed.then(if is_tried { test(self)? } else { self.maybe(code, test)?.0 });
            let is_else = matches!(condition, Command::Sequence(commands) if commands.is_empty());
            let holds = if is_else { Some(true) } else { self.succeeded };
            printed = printed.then(self.branch(holds, &mut is_tried, body, code)?);
            if holds == Some(true) {
                break;
            }
        }
        Ok(printed)
    }

    fn arms(&mut self, subject: &str, arms: &[Arm], code: &str) -> Judged<Stream> {
        let subject = self.expand_value(subject)?;
        let falls_through = arms.iter().any(|arm| arm.falls_through);
        let (mut printed, mut is_tried) = (Stream::Empty, true);
        for arm in arms {
            let holds = self.selects(&subject, arm)?.filter(|_| !falls_through);
            printed = printed.then(self.branch(holds, &mut is_tried, &arm.body, code)?);
            if holds == Some(true) {
                break;
            }
        }
        Ok(printed)
    }

    /// Follows `body`, unless its condition is sure not to hold.
    fn branch(
        &mut self,
        holds: Option<bool>,
        is_tried: &mut bool,
        body: &Command,
        code: &str,
    ) -> Judged<Stream> {
        match holds {
            Some(false) => Ok(Stream::Empty),
            Some(true) if *is_tried => self.body(body, code),
            _ => {
                *is_tried = false;
                Ok(self.maybe(code, |shell| shell.command(body, code))?.0)
            }
        }
    }

    fn chain(
        &mut self,
        first: &Command,
        mut rest: &[(Link, Command)],
        code: &str,
    ) -> Judged<Stream> {
        let mut printed = self.command(first, code)?;
        while let (Some(succeeded), [(link, command), later @ ..]) = (self.succeeded, rest) {
            if succeeded == (*link == Link::And) {
                printed = printed.then(self.command(command, code)?);
            }
            rest = later;
        }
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
            self.succeeded = None;
        }
        Ok(printed)
    }

    fn pipeline(&mut self, stages: &[Command], code: &str) -> Judged<Stream> {
        let outer = self.stdin.clone();
        let mut source = None;
        for stage in stages {
            let mark = self.judge.mark();
            let before = self.snapshot(code)?;
            self.stdin = self.command(stage, code)?;
            // Fish runs each stage in the shell itself, as in `date | read now`.
            if self.is_fish {
                self.scope.merge(&before);
            } else {
                self.scope = before;
            }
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
        // As in `while [ $# -gt 0 ]`, in a script that is given no arguments.
        if let Command::Sequence(round) = body
            && self.trusts_values
            && let [condition, _] = &round[..]
        {
            let mark = self.judge.mark();
            self.subshell(code, |shell| shell.body(condition, code))?;
            if self.succeeded == Some(false) {
                return Ok(Stream::Empty);
            }
            self.judge.take_since(mark);
        }
        self.doubting(|shell| {
            let (mut printed, changed) = shell.maybe(code, |shell| shell.command(body, code))?;
            if changed {
                // A later round sees what this one set.
                printed = printed.then(shell.maybe(code, |shell| shell.command(body, code))?.0);
            }
            Ok(printed)
        })
    }

    fn for_each(
        &mut self,
        name: &str,
        items: &[String],
        body: &Command,
        code: &str,
    ) -> Judged<Stream> {
        let mut printed = Stream::Empty;
        // Only the start of a range is followed.
        let is_whole = !items.iter().any(|item| item.contains(".."));
        for item in self.expand_all(items)? {
            let is_one_round = is_whole && item.form == Form::Literal && !item.many;
            self.scope.set(name, vec![item]);
            let round = |shell: &mut Self| shell.maybe(code, |shell| shell.command(body, code));
            printed =
                printed.then(if is_one_round { round(self)? } else { self.doubting(round)? }.0);
        }
        Ok(printed)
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
            let printed = self.redirected(simple, |shell| shell.declare(words, &simple.source));
            self.succeeded = None;
            return printed;
        }
        let argv = match words.first() {
            // Nothing is split here, and an empty value is still a word.
            Some(first) if first == "[[" => {
                words.iter().map(|word| self.expand_value(word)).collect::<Judged<_>>()?
            }
            _ => self.expand_all(words)?,
        };
        let printed = self.redirected(simple, |shell| {
            if assignments.is_empty() || argv.is_empty() {
                shell.assign_all(assignments)?;
                return shell.invoke(&argv, &simple.source);
            }
            // These assignments last only as long as the command.
            let before = shell.snapshot(&simple.source)?;
            shell.assign_all(assignments)?;
            let printed = shell.invoke(&argv, &simple.source)?;
            for (name, ..) in assignments.iter().filter_map(|word| assignment(word)) {
                shell.scope.restore(name, &before);
            }
            Ok(printed)
        });
        self.succeeded = self.outcome(&argv).filter(|_| simple.redirections.is_empty());
        printed
    }

    fn invoke(&mut self, argv: &[Word], source: &str) -> Judged<Stream> {
        let is_function = argv.first().is_some_and(|program| self.is_function(program));
        let printed = self.call_function(argv, source)?;
        // The definition may not have run, and then the program of that name counts as well.
        let output = match self.builtin(argv, source)? {
            Some(output) => output,
            None if is_function => Stream::Empty,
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
pub fn uncertain(printed: Stream) -> Stream {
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
