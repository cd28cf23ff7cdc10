//! What the tests of freezing share: a namespace, a stand-in for an agent, and files that grow.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command};
use std::{env, fs, thread};

use serde_json::json;

use crate::programs::{helper_folder, workspace};
use crate::{Console, Finished, Program, Running, Watch, wait_until};

/// Runs the calling test again, alone in a PID namespace, and `test` only in there.
///
/// Where there are no such namespaces, a stop can still only find what the test's own agent starts.
pub fn isolated(test: impl FnOnce()) {
    const ALONE: &str = "TEST_IS_ALONE";
    if !cfg!(target_os = "linux") {
        return test();
    }
    if env::var_os(ALONE).is_some() {
        let fix = "see \"Namespaces\" in docs/contributing/rigs.md";
        assert!(env::var_os("IN_PID_NAMESPACE").is_some(), "no PID namespace can be made; {fix}");
        return test();
    }
    let name = thread::current().name().expect("a test's thread has its name").to_owned();
    let mut again = Command::new(workspace().join("tests/isolate"));
    again.arg(env::current_exe().unwrap()).args([&name, "--exact", "--include-ignored"]);
    again.env(ALONE, "1").env_remove("IN_PID_NAMESPACE");
    let output = again
        .env(Program::FOLDER_VARIABLE, Program::Broker.path().parent().unwrap())
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
}

/// A process that the broker takes for Claude Code, with one session.
#[derive(Debug)]
pub struct StandIn {
    /// Closing it ends the stand-in and its children.
    orders: Option<ChildStdin>,
    pub process: Running,
}

impl StandIn {
    /// Starts it under `name`, and has it start its session with the running broker.
    pub fn start(console: &Console, name: &str) -> Self {
        let program = console.bin().join(format!("{name}{}", env::consts::EXE_SUFFIX));
        copy_program(&Self::program(), &program);
        let (process, orders) = Running::start_with_pipe(&mut console.scrubbed(program));
        let mut agent = Self { orders: Some(orders), process };
        let mut event = console.call("").event("SessionStart");
        event["session_id"] = "stand-in".into();
        let (relay, home) = (Program::Relay.path(), console.home().path());
        agent.order(json!([event.to_string(), relay, "claude", "--home", home]));
        console.wait_for("the session", |status| {
            status.sessions.iter().any(|session| session.origin.session == "stand-in")
        });
        agent
    }

    pub fn program() -> PathBuf {
        helper_folder().join(format!("stand-in{}", env::consts::EXE_SUFFIX))
    }

    /// Starts a command, as the agent's child.
    pub fn run(&mut self, command: &[&str]) {
        self.order([&[""], command].concat().into());
    }

    /// Starts a shell line, in which `$0 count FILE` makes a file grow.
    pub fn shell(&mut self, line: &str) {
        self.run(&["bash", "-c", line, Self::program().to_str().unwrap()]);
    }

    fn order(&mut self, order: serde_json::Value) {
        writeln!(self.orders.as_mut().unwrap(), "{order}").unwrap();
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.orders = None;
        if !thread::panicking() {
            self.process.finish();
        }
    }
}

/// Linux starts no file that is open for writing, and another thread's child may inherit that.
pub fn copy_program(from: &Path, to: &Path) {
    if cfg!(unix) {
        Finished::run(Command::new("cp").args([from, to])).success();
    } else {
        fs::copy(from, to).unwrap();
    }
}

/// The files in a project that commands append to, beside one that a bystander appends to.
#[derive(Debug)]
pub struct Counters {
    folder: PathBuf,
    _bystander: Running,
}

impl Counters {
    pub fn in_project(console: &Console) -> Self {
        let mut bystander = console.scrubbed(StandIn::program());
        let _bystander = Running::start(bystander.args(["count", "bystander"]), "");
        Self { folder: console.project(), _bystander }
    }

    #[track_caller]
    pub fn wait_for_growth(&self, files: &[&str]) {
        for file in files {
            self.wait_for_bytes(file, 2);
        }
    }

    /// The bystander is the clock, so this also shows that it runs.
    #[track_caller]
    pub fn wait_for_stillness(&self, files: &[&str]) {
        wait_until(&format!("{files:?} to stop growing"), || {
            let sizes = || Vec::from_iter(files.iter().map(|file| self.size(file)));
            let before = sizes();
            self.wait_for_bytes("bystander", 60);
            sizes() == before
        });
    }

    #[track_caller]
    fn wait_for_bytes(&self, file: &str, more: u64) {
        let goal = self.size(file) + more;
        wait_until(&format!("{file} to grow"), || self.size(file) >= goal);
    }

    fn size(&self, file: &str) -> u64 {
        fs::read(self.folder.join(file)).map_or(0, |bytes| bytes.len() as u64)
    }
}
