//! A folder of firmware, and what can be done with it.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use profiles::Board;
use protocol::{Home, text};
use support::file_lock::FileLock;
use support::home::HomeFiles;

use crate::build::{Build, Reader};
use crate::programs::Programs;
use crate::run::{Run, Watch};
use crate::step::Step;
use crate::toolchains::{self, Clues, Job, Toolchain};
use crate::{os, shown};

/// A first build with ESP-IDF or PlatformIO takes minutes.
pub const COMPILE_TIMEOUT: Duration = Duration::from_secs(600);
/// For a flash or an erase.
pub const FLASH_TIMEOUT: Duration = Duration::from_secs(180);

/// Is in the build folder while the last compile is one that succeeded.
const BUILT: &str = "built";

#[derive(Debug, Clone)]
pub struct Project {
    /// Absolute, and with no link in it.
    pub folder: PathBuf,
    pub board: Board,
    /// The port that the project's own files name. It is outside text, and not checked yet.
    pub port: Option<String>,
    name: &'static str,
    toolchain: Arc<dyn Toolchain>,
    programs: Programs,
    home: Home,
}

impl Project {
    /// Reads the project's files, and runs no program.
    pub fn detect(
        folder: &Path,
        board: Option<&str>,
        toolchain: Option<&str>,
        home: &Home,
    ) -> Result<Self> {
        Self::detect_with(Programs::on_this_machine(), folder, board, toolchain, home)
    }

    /// As [`detect`](Self::detect), with the toolchains in other places than usual.
    pub fn detect_with(
        programs: Programs,
        folder: &Path,
        board: Option<&str>,
        toolchain: Option<&str>,
        home: &Home,
    ) -> Result<Self> {
        let Some(folder) = dunce::canonicalize(folder).ok().filter(|path| path.is_dir()) else {
            bail!("{} is not a folder; give the folder that holds the project", shown(folder));
        };
        let kind = toolchains::choose(&folder, toolchain, &programs)?;
        let board = board.map(|id| Board::load(id, home)).transpose()?;
        let found = (kind.open)(&Clues { folder: &folder, board, home })?;
        let (board, port, toolchain) = (found.board, found.port, found.toolchain);
        Ok(Self { folder, board, port, name: kind.name, toolchain, programs, home: home.clone() })
    }

    pub fn toolchain(&self) -> &'static str {
        self.name
    }

    /// Whether a build could run code from the project's folder. If not, no later change to that
    /// folder makes this value's builds do so.
    pub fn runs_own_scripts(&self) -> bool {
        self.toolchain.runs_own_scripts()
    }

    /// Code that does not compile is a [`Build`] that has not succeeded, and no `Err`.
    pub fn compile(&self, watch: &dyn Watch) -> Result<Build> {
        let (job, _lock) = self.lock()?;
        let built = job.build.join(BUILT);
        if built.exists() {
            fs::remove_file(&built).with_context(|| format!("cannot remove {}", shown(&built)))?;
        }
        let step = self.toolchain.compile(&job)?;
        let mut roots = self.toolchain.copies(&job);
        roots.push(self.folder.clone());
        let mut reader = Reader::new(roots, self.toolchain.size_patterns());

        let run =
            Run { name: step.name(), timeout: COMPILE_TIMEOUT, may_be_called_off: true, watch };
        let finished =
            run.finish(step.command(&self.programs, &job.build)?, |line| reader.read(line))?;
        if finished.succeeded {
            fs::write(&built, "").with_context(|| format!("cannot write {}", shown(&built)))?;
        }
        Ok(reader.finish(finished))
    }

    /// Writes what the last compile built. It cannot be called off: half a flash is worse.
    pub fn flash(&self, port: &str, watch: &dyn Watch) -> Result<()> {
        let port = os::port_argument(port)?;
        let (job, _lock) = self.lock()?;
        ensure!(job.build.join(BUILT).exists(), "there is no build to flash; compile it first");
        self.write("flash", &self.toolchain.flash(&job, &port)?, &job, watch)
    }

    /// Erases the program, and cannot be called off either.
    pub fn erase(&self, port: &str, watch: &dyn Watch) -> Result<()> {
        let port = os::port_argument(port)?;
        let is_on_usb = crate::ports::vendor_of(&port).is_some();
        crate::chip::check_is_reachable(self.board.chip.as_ref(), &port, is_on_usb)?;
        let job = self.job()?;
        self.write("erase", &self.toolchain.erase(&job, &port)?, &job, watch)
    }

    /// What [`erase`](Self::erase) runs, for the person's shell; or a comment that says why not.
    pub fn erase_command(&self, port: &str) -> String {
        match os::port_argument(port).and_then(|port| self.toolchain.erase(&self.job()?, &port)) {
            Ok(step) => step.shell_line(&self.programs),
            // Quoted too, since not every shell takes a pasted `#` for a comment.
            Err(why) => format!("# {}", os::shell_line(&[text::line(&format!("{why:#}"), 400)])),
        }
    }

    fn write(&self, verb: &str, step: &Step, job: &Job, watch: &dyn Watch) -> Result<()> {
        let name = step.name();
        let command = step.command(&self.programs, &job.build)?;
        let run = Run { name, timeout: FLASH_TIMEOUT, may_be_called_off: false, watch };
        let finished = run.finish(command, |_| {})?;
        ensure!(
            finished.succeeded,
            "{name} could not {verb} the board; check the cable, that the board is \"{}\", and \
             that no serial monitor has the port.{} It printed:\n{}",
            self.board.name,
            self.board.button.as_ref().map(|what| format!(" {what}.")).unwrap_or_default(),
            finished.tail
        );
        Ok(())
    }

    fn job(&self) -> Result<Job<'_>> {
        let identity = format!("{:?} {} {}", self.folder, self.board.fqbn, self.name);
        let name = format!("{}-{}", self.board.id, &text::sha256_hex(identity.as_bytes())[..12]);
        let build = self.home.path().join("builds").join(name);
        let build = (self.home.create())
            .and_then(|()| fs::create_dir_all(&build))
            .and_then(|()| dunce::canonicalize(&build))
            .with_context(|| format!("cannot make the build folder {}", shown(&build)))?;
        Ok(Job { folder: &self.folder, board: &self.board, build })
    }

    /// Keeps a compile from rewriting an image that is being flashed.
    fn lock(&self) -> Result<(Job<'_>, FileLock)> {
        let job = self.job()?;
        let busy = "this project is being compiled or flashed already; try again when that ends";
        let lock = FileLock::take(&job.build.join("lock"), Duration::ZERO)?.context(busy)?;
        Ok((job, lock))
    }
}

/// Fails for what a flash would refuse as a port, so that nobody need wait for a compile first.
pub fn check_port(port: &str) -> Result<()> {
    os::port_argument(port).map(drop)
}
