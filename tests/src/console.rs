//! One person's console, in a folder that is thrown away.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use protocol::client::{Client, Error};
use protocol::{Answer, Endpoint, Home, Request, Status, transport};
use serde_json::Value;
use support::home::HomeFiles;
use tempfile::TempDir;

use crate::{Broker, ClaudeCall, Finished, Hook, PATIENCE, Program, Watch, process, wait_until};

const CLIENT_NAME: &str = "end-to-end";

/// A user's folder, a project and a console home. Dropping it ends any broker of that home.
#[derive(Debug)]
pub struct Console {
    root: PathBuf,
    home: Home,
    _folder: TempDir,
}

impl Default for Console {
    fn default() -> Self {
        Self::new()
    }
}

impl Console {
    pub fn new() -> Self {
        Self::with_home("console")
    }

    /// A console whose home, which does not exist yet, is at this path below [`Console::root`].
    pub fn with_home(home: impl AsRef<Path>) -> Self {
        let folder = TempDir::with_prefix("midi-console-").expect("a temporary folder");
        // Programs report real paths, and on macOS the temporary folder is behind a link.
        let root =
            if cfg!(unix) { folder.path().canonicalize().unwrap() } else { folder.path().into() };
        let console = Self { home: Home::at(root.join(home)).unwrap(), root, _folder: folder };
        for made in [console.user_folder(), console.project(), console.temp(), console.bin()] {
            fs::create_dir(made).unwrap();
        }
        console
    }

    /// A console with a copy of the home that `release` wrote, from `tests/fixtures`.
    pub fn stored_by(release: &str) -> Self {
        let console = Self::new();
        console.home.create().unwrap();
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/home-{release}"));
        for file in fs::read_dir(stored).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), console.home.path().join(file.file_name())).unwrap();
        }
        console
    }

    /// The folder that holds all the others.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What `--home` names.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// What `HOME` names.
    pub fn user_folder(&self) -> PathBuf {
        self.root.join("user")
    }

    /// What `CLAUDE_CONFIG_DIR` names. It does not exist at first.
    pub fn claude_folder(&self) -> PathBuf {
        self.user_folder().join(".claude")
    }

    /// The folder in which commands run.
    pub fn project(&self) -> PathBuf {
        self.root.join("project")
    }

    /// The first folder on `PATH`, empty at first.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    fn temp(&self) -> PathBuf {
        self.root.join("tmp")
    }

    /// Writes `config.toml`.
    pub fn write_settings(&self, toml: &str) {
        self.home.create().unwrap();
        fs::write(self.home.settings_file(), toml).unwrap();
    }

    /// Any program, in the project, with nothing of the real user's environment.
    pub fn scrubbed(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project()).env_clear().env("LANG", "C.UTF-8");
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, self.user_folder())));
        command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, self.temp())));
        command.env(support::environment::NO_DESKTOP, "1");
        command.env("CLAUDE_CONFIG_DIR", self.claude_folder());
        let system = match env::var_os("SystemRoot") {
            Some(windows) => {
                command.env("SystemRoot", &windows);
                vec![Path::new(&windows).join("System32")]
            }
            None => vec!["/usr/bin".into(), "/bin".into()],
        };
        command.env("PATH", env::join_paths([self.bin()].iter().chain(&system)).unwrap());
        command
    }

    /// Runs git in the project, and returns what it printed. Spaces part the arguments in `line`.
    pub fn git(&self, line: &str) -> String {
        let author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        Finished::run(self.scrubbed("git").args(author).args(line.split(' '))).success()
    }

    /// A console whose project has one commit on `branch`, which its remote lacks.
    pub fn with_a_commit_on(branch: &str) -> Self {
        let console = Self::new();
        console.git("init --bare ../remote.git");
        console.git(&format!("init --initial-branch {branch}"));
        console.git("commit --allow-empty --message first");
        console.git("remote add origin ../remote.git");
        console
    }

    /// The `command` and `args` of an entry in an agent's settings, scrubbed.
    pub fn configured(&self, entry: &Value) -> Command {
        let mut command = self.scrubbed(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
        command
    }

    /// `PROGRAM --home HOME`, scrubbed.
    pub fn command(&self, program: Program) -> Command {
        let mut command = self.scrubbed(program.path());
        command.arg("--home").arg(self.home.path());
        command
    }

    /// Runs `midi-console ARGS` to its end.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        Finished::run(self.command(Program::Console).args(args))
    }

    /// Starts a broker whose keys the test presses.
    #[track_caller]
    pub fn broker(&self) -> Broker {
        self.broker_with(&[])
    }

    /// The same, with more options.
    #[track_caller]
    pub fn broker_with(&self, options: &[&str]) -> Broker {
        Broker::start(self.command(Program::Broker).args(options), &self.home)
    }

    /// A shell call by Claude Code in this console's project.
    pub fn call(&self, command: &str) -> ClaudeCall {
        ClaudeCall::bash(&self.project(), command)
    }

    /// Starts `hook-relay claude` on `payload`.
    #[track_caller]
    pub fn relay(&self, payload: &Value) -> Hook {
        self.relay_with(&[], payload.to_string())
    }

    /// Starts `hook-relay claude OPTIONS` on any bytes.
    #[track_caller]
    pub fn relay_with(&self, options: &[&str], payload: impl Into<Vec<u8>>) -> Hook {
        let mut command = self.scrubbed(Program::Relay.path());
        command.arg("claude").arg("--home").arg(self.home.path()).args(options);
        Hook::start(&mut command, payload)
    }

    /// A new connection to the broker.
    #[track_caller]
    pub fn client(&self) -> Client {
        connect(&self.home).expect("a broker is running")
    }

    /// Sends a request straight to the socket, without waiting for its answer.
    #[track_caller]
    pub fn ask(&self, request: Request) -> Asked {
        let mut client = self.client();
        client.send(&request.into()).expect("the broker takes the request");
        Asked(client)
    }

    /// The entries of the audit log, oldest first.
    #[track_caller]
    pub fn audit(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.home.audit_file()).expect("there is an audit log");
        log.lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
    }

    /// The audit log once it has an entry. Only a yes is on disk before it takes effect.
    #[track_caller]
    pub fn wait_for_audit(&self) -> Vec<Value> {
        wait_until("an entry in the audit log", || {
            fs::read(self.home.audit_file()).is_ok_and(|log| log.ends_with(b"\n"))
        });
        self.audit()
    }
}

impl Watch for Console {
    fn try_status(&self) -> Result<Status, String> {
        self.home.try_status()
    }
}

impl Watch for Home {
    fn try_status(&self) -> Result<Status, String> {
        connect(self).and_then(|mut client| client.status()).map_err(|error| error.to_string())
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // A test may itself be listening there, in a broker's place.
        match transport::broker_pid(&self.home) {
            Ok(pid) if pid != std::process::id() => process::kill(pid),
            _ => {}
        }
        if thread::panicking()
            && let Ok(log) = fs::read_to_string(self.home.log_file())
        {
            eprintln!("--- broker.log ---\n{log}");
        }
    }
}

fn connect(home: &Home) -> Result<Client, Error> {
    Client::connect(&Endpoint::Local(home.clone()), CLIENT_NAME)
}

/// A request that has been sent. Dropping it hangs up.
#[derive(Debug)]
pub struct Asked(Client);

impl Asked {
    /// Waits for the answer.
    #[track_caller]
    pub fn answer(mut self) -> Answer {
        self.0.receive(PATIENCE).and_then(|reply| reply.into_answer()).expect("an answer")
    }
}
