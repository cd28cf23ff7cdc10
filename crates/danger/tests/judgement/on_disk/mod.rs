//! The parts of the danger judgement that read the disk: scripts, repositories and settings.

#[cfg(unix)]
mod aliases;
#[cfg(unix)]
mod needless;
mod own_rules;
#[cfg(unix)]
mod pushes;
#[cfg(unix)]
mod recipes;
#[cfg(unix)]
mod repository;
#[cfg(unix)]
mod saved;
#[cfg(unix)]
mod scripts;
#[cfg(unix)]
mod several;
mod situations;
mod tools;

use std::fs;
use std::path::PathBuf;

use midi_console_danger::{Action, Place, Verdict, judge};
use protocol::Home;
use support::settings::Settings;

/// A project, with the console's home beside it as `../console`.
struct Project(tempfile::TempDir);

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("project").join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn place(&self) -> Place {
        let home = Home::at(self.0.path().join("console")).unwrap();
        let place = Place::new(&self.0.path().join("project"), Some(&home));
        place.with_rules(Some(&home), Settings::load(&home).as_ref())
    }

    fn verdict(&self, command: &str) -> Option<Verdict> {
        judge(Action::Shell(command), &self.place())
    }

    /// The files that would be saved from `command`.
    #[cfg(unix)]
    fn saved(&self, command: &str) -> Vec<String> {
        let (place, top) = (self.place(), self.path("").canonicalize().unwrap());
        let losses = midi_console_danger::assess(Action::Shell(command), &place).1;
        let files = losses.files(&place, u64::MAX).unwrap().into_iter();
        files.map(|file| file.path.strip_prefix(&top).unwrap().display().to_string()).collect()
    }

    fn kind(&self, action: Action<'_>) -> &'static str {
        crate::name(judge(action, &self.place()))
    }

    /// Each line of `cases` is a kind and a command.
    #[track_caller]
    fn expect(&self, cases: &str) {
        let cases = cases.lines().filter_map(|line| line.trim().split_once(' '));
        let wrong = cases.filter(|(kind, command)| self.kind(Action::Shell(command)) != *kind);
        let wrong: Vec<_> =
            wrong.map(|case| format!("{case:?}: {:?}", self.verdict(case.1))).collect();
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}
