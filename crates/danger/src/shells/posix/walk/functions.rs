//! Decides which functions count.
//!
//! A call by name is followed where it stands. The agent's own shell may live on, so there every
//! function is also judged when it is defined. In any other shell that waits until the end, and is
//! done only for a function that may have been reached in a way that could not be followed.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use super::Shell;
use crate::Judged;
use crate::arguments::fits;
use crate::invocation::{Form, Stream, Word};
use crate::shells::posix::scope::PARAMETERS;
use crate::shells::posix::syntax::Command;

/// Functions that a shell calls by itself.
const HOOKS: &str = "command_not_found_handle*|fish_command_not_found|trap*|zshexit|chpwd";

#[derive(Default)]
pub struct Functions {
    /// Every body that each name has been given.
    defined: BTreeMap<Rc<str>, Vec<Rc<Command>>>,
    /// Names that may be called unseen. One that ends in `*` stands for all that start so.
    reached: BTreeSet<String>,
}

impl Functions {
    pub fn reach_all(&mut self) {
        self.reached.insert("*".to_owned());
    }

    /// Notes the functions that `words` name, as those of `trap` and `export -f` do.
    pub fn reach_named(&mut self, words: &[Word]) {
        let names = words.iter().flat_map(|word| word.text.split([' ', '\n', ';', '&', '|']));
        self.reached.extend(names.map(|name| match name.split_once('$') {
            Some((start, _)) => format!("{start}*"),
            None => name.to_owned(),
        }));
    }

    fn is_reached(&self, name: &str) -> bool {
        fits(HOOKS, name)
            || self.reached.contains(name)
            || name
                .char_indices()
                .any(|(at, _)| self.reached.contains(&format!("{}*", &name[..at])))
    }
}

impl Shell<'_, '_> {
    pub fn define(&mut self, name: &str, body: &Rc<Command>, code: &str) -> Judged<Stream> {
        if self.lives_on {
            self.preview(body, code)?;
        } else {
            let bodies = self.functions.defined.entry(name.into()).or_default();
            self.judge.spend(bodies.len(), code)?;
            if !bodies.iter().any(|known| Rc::ptr_eq(known, body)) {
                bodies.push(Rc::clone(body));
            }
        }
        if !self.lives_on && !self.may_have_returned {
            self.scope.hiding.insert(name.into());
        }
        self.scope.functions.insert(name.into(), Rc::clone(body));
        Ok(Stream::Empty)
    }

    /// Judges a function's body for any arguments.
    fn preview(&mut self, body: &Command, code: &str) -> Judged {
        let previewing = mem::replace(&mut self.judge.previewing, true);
        self.subshell(code, |shell| {
            shell.scope.forget(PARAMETERS);
            shell.doubting(|shell| shell.body(body, code))
        })?;
        self.judge.previewing = previewing;
        Ok(())
    }

    /// Judges each function that may have been called unseen. One of them may reach another.
    pub fn preview_reached(&mut self, code: &str) -> Judged {
        self.scope.has_exited = false;
        let mut done = BTreeSet::new();
        loop {
            let Functions { defined, .. } = &self.functions;
            self.judge.spend(defined.keys().map(|name| 16 * name.len()).sum(), code)?;
            let due = defined.iter().filter(|(name, _)| self.functions.is_reached(name));
            let due =
                due.flat_map(|(_, bodies)| bodies).filter(|body| done.insert(Rc::as_ptr(body)));
            let due: Vec<_> = due.cloned().collect();
            if due.is_empty() {
                return Ok(());
            }
            due.iter().try_for_each(|body| self.preview(body, code))?;
        }
    }

    /// Whether `program` is sure to name a function, as where a test stands one in for `git`.
    pub fn is_function(&self, program: &Word) -> bool {
        program.form == Form::Literal
            && !self.has_lost_track
            && self.scope.hiding.contains(&*program.text)
            && self.scope.functions.contains_key(&*program.text)
    }

    /// Follows `argv` if it calls a function, and returns what that would print.
    pub fn call_function(&mut self, argv: &[Word], source: &str) -> Judged<Stream> {
        let Some((program, arguments)) = argv.split_first() else { return Ok(Stream::Empty) };
        if program.form != Form::Literal && !program.text.contains('/') {
            // It may be any function, which may set any variable.
            self.lose_track();
            let start = program.text.split_once('$').map_or("", |(start, _)| start);
            self.functions.reached.insert(format!("{start}*"));
        }
        let (name, body) = (&*program.text, self.scope.functions.get(&*program.text).cloned());
        let definitions = self.functions.defined.get(name).map_or(0, Vec::len);
        // A function calls itself, or another definition may be the one in force.
        let is_unsure = definitions > usize::from(body.is_some());
        if is_unsure {
            self.functions.reached.insert(name.to_owned());
        }
        let Some(body) = body else { return Ok(Stream::Empty) };
        let (before, may_have_returned) = (self.snapshot(source)?, self.may_have_returned);
        // To follow a call to itself would never end.
        self.scope.functions.remove(name);
        self.scope.set(PARAMETERS, arguments.to_vec());
        let printed = self.body(&body, source)?;
        self.scope.functions.entry(name.into()).or_insert(body);
        self.scope.restore(PARAMETERS, &before);
        let has_exited = self.scope.has_exited && !is_unsure;
        // What it set may have been local.
        self.scope.merge(&before);
        (self.scope.has_exited, self.may_have_returned) = (has_exited, may_have_returned);
        Ok(printed)
    }
}
