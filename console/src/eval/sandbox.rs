//! A broker and a simulated car of our own, in a folder that is thrown away.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use protocol::client::Client;
use protocol::{Endpoint, Home};
use support::bridges::{self, SIMULATOR};
use support::home::{HomeFiles, private_file};
use support::launch;
use tempfile::TempDir;

use super::recording::Recording;
use crate::os;

const PATIENCE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(10);
const RECORDING: &str = "recording.jsonl";

pub struct Sandbox {
    pub home: Home,
    // Dropped in this order, since Windows removes no folder whose files are open.
    programs: Vec<Program>,
    _folder: TempDir,
}

impl Sandbox {
    /// Gives the sandbox once its car is online, and the line to its broker's keys.
    pub fn start() -> Result<(Self, os::KeyWire)> {
        let folder = TempDir::with_prefix("midi-console-eval-")
            .context("cannot make a temporary folder; check TMPDIR, or TEMP on Windows")?;
        let home = Home::at(folder.path().join("home"))?;
        home.create()?;
        let mut sandbox = Self { home, programs: Vec::new(), _folder: folder };

        let (keys, input) = os::key_wire()?;
        let mut broker = sandbox.command("keyboard-broker")?;
        sandbox.spawn(broker.args(["--midi-raw", "-", "--for-eval"]).stdin(input))?;
        sandbox.wait_for("broker", |sandbox| Ok(sandbox.connect().is_ok()))?;

        let mut bridge = sandbox.command(bridges::PROGRAM)?;
        bridge.arg(SIMULATOR).arg("--for-eval").arg(sandbox.recording_file());
        sandbox.spawn(bridge.stdin(Stdio::piped()))?;
        sandbox.wait_for("simulator", |sandbox| {
            Ok(sandbox.connect()?.status()?.devices.iter().any(|device| device.online))
        })?;
        Ok((sandbox, keys))
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::Local(self.home.clone())
    }

    pub fn connect(&self) -> Result<Client> {
        Ok(Client::connect(&self.endpoint(), "midi-console eval")?)
    }

    pub fn recording(&self) -> Result<Recording> {
        Recording::read(&self.recording_file())
    }

    /// The recording, once a heartbeat has added how the car is from now on.
    pub fn finish(mut self) -> Result<Recording> {
        let so_far = self.recording()?.0.len();
        self.wait_for("simulator", |sandbox| Ok(sandbox.recording()?.0.len() > so_far))?;
        self.recording()
    }

    fn recording_file(&self) -> PathBuf {
        self.home.path().join(RECORDING)
    }

    fn command(&self, name: &str) -> Result<Command> {
        let log = private_file().create(true).append(true).open(self.home.log_file())?;
        let mut command = Command::new(launch::program(name));
        command.arg("--home").arg(self.home.path()).stdout(Stdio::null()).stderr(log);
        Ok(command)
    }

    fn spawn(&mut self, command: &mut Command) -> Result<()> {
        let child = command.spawn().with_context(|| {
            format!(
                "cannot start {}; install it beside this program",
                command.get_program().display()
            )
        })?;
        self.programs.push(Program(child));
        Ok(())
    }

    fn wait_for(&mut self, who: &str, is_ready: impl Fn(&Self) -> Result<bool>) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while !is_ready(self)? {
            if self.programs.iter_mut().any(Program::has_exited) {
                let log = fs::read_to_string(self.home.log_file()).unwrap_or_default();
                bail!("the private {who} does not run: {}", log.trim());
            }
            ensure!(
                Instant::now() < deadline,
                "the private {who} is silent; try on a quieter machine"
            );
            thread::sleep(POLL);
        }
        Ok(())
    }
}

/// Killed when dropped. If we are killed first, it ends because its standard input does.
struct Program(Child);

impl Program {
    fn has_exited(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
