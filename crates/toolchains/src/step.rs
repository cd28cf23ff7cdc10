//! One command, as a toolchain describes it.

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::os;
use crate::programs::{Program, Programs};

#[derive(Debug)]
pub struct Step {
    program: &'static Program,
    arguments: Vec<OsString>,
    variables: Vec<(&'static str, OsString)>,
}

impl Step {
    pub fn new(program: &'static Program) -> Self {
        Self { program, arguments: Vec::new(), variables: Vec::new() }
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().into());
        self
    }

    pub fn option(self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.arg(name).arg(value)
    }

    pub fn variable(mut self, name: &'static str, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name, value.as_ref().into()));
        self
    }

    pub fn name(&self) -> &'static str {
        self.program.names[0]
    }

    /// The command, to be run in `folder`.
    pub fn command(&self, programs: &Programs, folder: &Path) -> Result<Command> {
        let mut command = Command::new(programs.find(self.program)?);
        command.args(&self.arguments).current_dir(folder);
        // Errors and sizes are read from English text, as it comes.
        command.envs([("LANGUAGE", "en"), ("NO_COLOR", "1"), ("PYTHONUNBUFFERED", "1")]);
        command.envs(self.variables.iter().cloned());
        Ok(command)
    }

    /// The command for a person to paste into their shell.
    pub fn shell_line(&self, programs: &Programs) -> String {
        let program = programs.find(self.program).map_or_else(|_| self.name().into(), Into::into);
        let words = std::iter::once(&program).chain(&self.arguments);
        os::shell_line(&Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned())))
    }
}
