//! What a shell remembers from one command to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::syntax::Command;
use crate::invocation::{Form, Word};

/// The variable that holds the positional parameters.
pub const PARAMETERS: &str = "@";

#[derive(Debug, Clone)]
pub struct Scope {
    pub cwd: Word,
    /// The last command was a `cd`, which may fail. This is the form of `cwd` if it did not.
    pub cwd_on_success: Option<Form>,
    /// An `exit` is sure to have run.
    pub has_exited: bool,
    /// Each variable is a list, as an array is. One that is missing is unknown.
    variables: BTreeMap<Rc<str>, Rc<[Word]>>,
    pub functions: BTreeMap<Rc<str>, Rc<Command>>,
    /// The functions that are sure to be defined, and so hide the programs of the same name.
    pub hiding: BTreeSet<Rc<str>>,
}

impl Scope {
    pub fn new(cwd: Word, user: Word, parameters: Option<&[Word]>) -> Self {
        let mut scope = Self {
            cwd,
            cwd_on_success: None,
            has_exited: false,
            variables: BTreeMap::new(),
            functions: BTreeMap::new(),
            hiding: BTreeSet::new(),
        };
        scope.set("HOME", vec![user]);
        if let Some(parameters) = parameters {
            scope.set(PARAMETERS, parameters.to_vec());
        }
        scope
    }

    pub fn get(&self, name: &str) -> Option<Rc<[Word]>> {
        let cwd = || (name == "PWD").then(|| Rc::from([self.cwd.clone()]));
        self.variables.get(name).cloned().or_else(cwd)
    }

    pub fn set(&mut self, name: &str, value: Vec<Word>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn forget(&mut self, name: &str) {
        self.variables.remove(name);
    }

    /// Gives `name` the value that it had `before`.
    pub fn restore(&mut self, name: &str, before: &Self) {
        match before.get(name) {
            Some(value) => drop(self.variables.insert(name.into(), value)),
            None => self.forget(name),
        }
    }

    pub fn forget_changes_since(&mut self, before: &Self) {
        self.variables.retain(|name, value| before.variables.get(name) == Some(value));
    }

    /// Takes the last command to have succeeded, as the one after `&&` can.
    pub fn assume_success(&mut self) {
        self.cwd.form = self.cwd_on_success.take().unwrap_or(self.cwd.form);
    }

    /// Turns every value into a guess, after code that may have set anything.
    pub fn doubt_all(&mut self) {
        for (_, value) in self.variables.iter_mut().filter(|(name, _)| &***name != "HOME") {
            *value = value.iter().map(guess).collect();
        }
    }

    /// Allows for the commands since `before` not having run. Returns whether they set anything.
    pub fn merge(&mut self, before: &Self) -> bool {
        let mut changed = self.cwd != before.cwd;
        if changed {
            self.cwd = guess(&self.cwd);
        }
        (self.cwd_on_success, self.has_exited) = (None, before.has_exited);
        self.hiding.retain(|name| before.hiding.contains(name));
        for (name, value) in &mut self.variables {
            match before.variables.get(name) {
                Some(old) if Rc::ptr_eq(old, value) || old == value => continue,
                Some(old) if old.iter().any(|word| !word.text.is_empty()) => {
                    let forms = old.iter().chain(value.iter()).map(|word| word.form);
                    let form = forms.fold(Form::Unknown, Form::max);
                    *value = Rc::from([Word { form, ..Word::unknown(name) }]);
                }
                _ if value.is_empty() => *value = Rc::from([Word::unknown(name)]),
                _ => *value = value.iter().map(guess).collect(),
            }
            changed = true;
        }
        changed
    }

    /// The work of copying or merging this.
    pub fn weight(&self) -> usize {
        let words = self.variables.values().map(|value| value.len()).sum::<usize>();
        self.cwd.text.len() + 16 * (words + self.variables.len() + self.functions.len())
    }
}

/// `word` as a value that may or may not be the real one.
pub fn guess(word: &Word) -> Word {
    Word { form: word.form.max(Form::Unknown), ..word.clone() }
}

/// An unknown value that is still a download if one of `parts` is.
pub fn unknown_like(name: &str, parts: &[Word]) -> Word {
    let form = parts.iter().map(|part| part.form).fold(Form::Unknown, Form::max);
    Word { form, ..Word::unknown(name) }
}
