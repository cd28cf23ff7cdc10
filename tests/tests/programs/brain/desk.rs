//! A board whose policy makes everything `free`, so that each of the brain's actions takes a tap.

use std::fs;
use std::process::Command;

use end_to_end::{Broker, ChatReply, ChatServer, Console, Keys, Program, PtyBoard, Running, Watch};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use support::home::HomeFiles;

use super::{TASK, only_run, plan};

pub struct Desk {
    _bridge: Running,
    pub broker: Broker,
    pub board: PtyBoard,
    pub console: Console,
}

/// A brain whose plan has been approved.
pub struct Brain {
    pub process: Running,
    pub model: ChatServer,
    earlier_stops: usize,
}

/// What is left of a run.
pub struct Ended {
    pub run: Value,
    pub output: String,
    pub model: ChatServer,
}

impl Desk {
    pub fn new() -> Self {
        let console = Console::new();
        console.home().create().unwrap();
        fs::write(console.home().policy_file(), r#"{"devices": {"car": {"tier": "free"}}}"#)
            .unwrap();
        let (broker, board) = (console.broker(), PtyBoard::at(console.root().join("car")));
        board.plug();
        let bridge = Running::start(console.command(Program::Bridge).arg(board.port()), "");
        let desk = Self { _bridge: bridge, broker, board, console };
        desk.wait_for_car();
        desk
    }

    #[track_caller]
    pub fn wait_for_car(&self) {
        self.broker.wait_for("the car", |status| {
            status.devices.iter().any(|it| it.online && !it.state.is_empty())
        });
    }

    /// `midi-console brain`, with no task yet.
    pub fn command(&self, model: &ChatServer) -> Command {
        let mut command = self.console.command(Program::Console);
        command.args(["brain", "--base-url", &model.base_url()]);
        command
    }

    #[track_caller]
    pub fn start(&self, model: &ChatServer, options: &[&str]) -> Running {
        Running::start(self.command(model).args(["--task", TASK]).args(options), "")
    }

    /// Starts a run whose model gives a plan and then `replies`, and approves the plan.
    #[track_caller]
    pub fn begin(&mut self, options: &[&str], replies: impl Into<Vec<ChatReply>>) -> Brain {
        let model = ChatServer::play([vec![plan()], replies.into()].concat());
        self.approve_plan(self.start(&model, options), model)
    }

    #[track_caller]
    pub fn approve_plan(&mut self, process: Running, model: ChatServer) -> Brain {
        self.wait_for_question("plan");
        let earlier_stops = self.board.requests("STOP").len();
        self.broker.tap();
        Brain { process, model, earlier_stops }
    }

    #[track_caller]
    pub fn wait_for_question(&self, tool: &str) {
        self.broker.wait_for(&format!("a question about {tool}"), |status| {
            status.front.as_ref().is_some_and(|front| front.tool == tool)
        });
    }

    #[track_caller]
    pub fn approve(&mut self, tool: &str) {
        self.wait_for_question(tool);
        self.broker.tap();
    }

    /// Waits for the only run to end with `status`, and checks that it halted the board.
    #[track_caller]
    pub fn end(&self, mut brain: Brain, status: &str) -> Ended {
        let finished = brain.process.finish();
        let run = only_run(&self.console);
        assert_eq!(run["status"], status, "{finished}");
        assert_eq!(finished.status.success(), status == "done", "{finished}");
        assert!(self.board.requests("STOP").len() > brain.earlier_stops, "no halt: {finished}");
        Ended { run, output: finished.stdout + &finished.stderr, model: brain.model }
    }

    pub fn drives(&self) -> Vec<String> {
        self.board.requests("DRIVE")
    }

    /// The tool of each request in the audit log.
    pub fn asked(&self) -> Vec<Value> {
        let requests = self.console.audit().into_iter().filter(|it| it["event"] == "request");
        requests.map(|entry| entry["tool"].clone()).collect()
    }

    /// Sends `signal` to a process at the moment when a `DRIVE` reaches the board, once.
    pub fn on_drive(&self, pid: u32, signal: Signal) {
        let mut pid = Some(pid);
        self.board.spoil(move |request, reply| {
            if let Some(pid) = pid.take_if(|_| request.starts_with("DRIVE")) {
                send(pid, signal);
            }
            reply
        });
    }
}

pub fn send(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}
