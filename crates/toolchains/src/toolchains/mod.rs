//! Toolchains. Each only recognises a project and describes commands, and holds no guard.
//!
//! To add one, write a module with a [`Kind`] and name it in [`KINDS`].

mod arduino_builder;
mod arduino_cli;
mod esp_idf;
mod platformio;
mod sketch;

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use profiles::Board;
use protocol::{Home, text};
use support::text_file;

use crate::programs::{Program, Programs};
use crate::step::Step;
use crate::{chip, shown};

/// In order of preference. A PlatformIO project may also hold a sketch or ESP-IDF's files.
static KINDS: [&Kind; 4] =
    [&platformio::KIND, &esp_idf::KIND, &arduino_cli::KIND, &arduino_builder::KIND];

pub struct Kind {
    pub name: &'static str,
    pub programs: &'static [&'static Program],
    /// What its projects have, in words.
    pub mark: &'static str,
    pub recognises: fn(&Path) -> bool,
    pub open: fn(&Clues) -> Result<Found>,
}

/// A toolchain, set up for one project. Paths are absolute and ports are checked, so that neither
/// can pass for an option. Steps run in the build folder, where the project has put no file.
pub trait Toolchain: Debug + Send + Sync {
    /// Whether a build could run code from the project's folder, whatever is put there.
    fn runs_own_scripts(&self) -> bool {
        true
    }

    fn compile(&self, job: &Job) -> Result<Step>;

    /// Where the compiler sees copies of the project's files.
    fn copies(&self, _job: &Job) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The lines that give sizes, with groups named after the fields of [`Sizes`](crate::Sizes).
    fn size_patterns(&self) -> &'static [&'static str];

    /// Writes what was compiled, and if it can, compiles nothing.
    fn flash(&self, job: &Job, port: &str) -> Result<Step>;

    fn erase(&self, job: &Job, port: &str) -> Result<Step> {
        chip::erase(job.board, port, &job.build)
    }
}

pub struct Job<'a> {
    pub folder: &'a Path,
    pub board: &'a Board,
    /// This project's own folder for output, under the home.
    pub build: PathBuf,
}

/// What is known before a project's files are read.
pub struct Clues<'a> {
    pub folder: &'a Path,
    /// The one that the person named.
    pub board: Option<Board>,
    pub home: &'a Home,
}

pub struct Found {
    pub board: Board,
    pub port: Option<String>,
    pub toolchain: Arc<dyn Toolchain>,
}

impl Clues<'_> {
    /// The text of one of the project's files, if it has that file.
    fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.folder.join(name);
        let text = path.exists().then(|| text_file::read(&path)).transpose();
        text.with_context(|| format!("cannot read {}", shown(&path)))
    }

    /// The board that the person named, or else the one that `is` what `file` calls `name`.
    fn board(&self, file: &str, name: Option<&str>, is: fn(&Board, &str) -> bool) -> Result<Board> {
        let (boards, broken) = Board::all(self.home);
        let theirs = name.and_then(|name| boards.iter().find(|board| is(board, name)));
        match (&self.board, theirs) {
            (Some(given), Some(theirs)) if name.is_some_and(|name| !is(given, name)) => bail!(
                "{file} is for the board {}, not {}; change it, or leave out --board",
                theirs.id,
                given.id
            ),
            (Some(board), _) | (None, Some(board)) => Ok(board.clone()),
            (None, None) => {
                if let Some(error) = broken.into_iter().next() {
                    return Err(error.into());
                }
                let cause = name.map_or(format!("no {file} names the board"), |name| {
                    format!("{file} names the board \"{}\", which is unknown", text::line(name, 99))
                });
                bail!(
                    "{cause}; give --board one of {}, or add your board's file to {}",
                    Vec::from_iter(boards.iter().map(|board| board.id.as_str())).join(", "),
                    shown(&Board::folder(self.home))
                )
            }
        }
    }
}

/// The toolchain of that name, or else the best for the project, an installed one if possible.
pub fn choose(folder: &Path, name: Option<&str>, programs: &Programs) -> Result<&'static Kind> {
    if let Some(name) = name {
        let Some(kind) = KINDS.into_iter().find(|kind| kind.name == name) else {
            let names = KINDS.map(|kind| kind.name).join(", ");
            bail!(
                "there is no toolchain \"{}\"; give --toolchain one of {names}",
                text::line(name, 99)
            );
        };
        ensure!(
            (kind.recognises)(folder),
            "{name} needs {} in {}; give another folder, or leave out --toolchain",
            kind.mark,
            shown(folder)
        );
        return Ok(kind);
    }
    let Some(best) = KINDS.into_iter().find(|kind| (kind.recognises)(folder)) else {
        let mut marks = KINDS.map(|kind| kind.mark).to_vec();
        marks.dedup();
        bail!("{} is no project; give a folder with {}", shown(folder), marks.join(", or "));
    };
    // Only one that builds the same kind of project can stand in.
    let stands_in =
        |kind: &&Kind| kind.mark == best.mark && programs.find(kind.programs[0]).is_ok();
    Ok(KINDS.into_iter().find(stands_in).unwrap_or(best))
}

/// What this machine has of one toolchain.
#[derive(Debug)]
pub struct Installation {
    pub name: &'static str,
    /// Its main program, if that is there.
    pub path: Option<PathBuf>,
    /// For each program that is missing, a sentence that says how to get it.
    pub missing: Vec<String>,
}

/// Looks for every toolchain, and runs none.
pub fn installations(programs: &Programs) -> Vec<Installation> {
    let look = |kind: &Kind| Installation {
        name: kind.name,
        path: programs.find(kind.programs[0]).ok(),
        missing: Vec::from_iter(
            kind.programs
                .iter()
                .filter_map(|program| Some(programs.find(program).err()?.to_string())),
        ),
    };
    KINDS.map(look).into()
}
