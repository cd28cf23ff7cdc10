//! What each action does. `rejected` says that the board was not touched, and spends no budget.

use std::thread;
use std::time::{Duration, Instant};

use protocol::device::{Reason, Report, Values};
use serde::Serialize;
use serde_json::{Value, json};
use toolchains::Watch as _;
use toolchains::ports::{self, Listening, Log, PortLock};

use super::target::{Detector, Target};
use super::watch::Watch;

pub const LONGEST_READ: Duration = Duration::from_secs(30);
const USUAL_READ: Duration = Duration::from_secs(3);
/// How long a board's own USB port may take to come back after a flash.
const RETURNING: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(200);

const CHANGED: &str = "The project's board, toolchain or port has changed. Read its status, and \
    call again.";
const NO_PORT: &str = "The board's port is not known: none fits it, or several do. The person has \
    to plug it in, or give --port.";

/// The error is the result of an action that ends early.
type Step<T> = Result<T, Box<Report>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Status,
    Compile,
    ReadSerial,
    Flash,
    Erase,
}

impl Action {
    pub const ALL: [Self; 5] =
        [Self::Status, Self::Compile, Self::ReadSerial, Self::Flash, Self::Erase];

    pub fn name(self) -> &'static str {
        match self {
            Self::Status => "status",
            Self::Compile => "compile",
            Self::ReadSerial => "read_serial",
            Self::Flash => "flash",
            Self::Erase => "erase_flash",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|action| action.name() == name)
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Flash | Self::Erase)
    }

    /// They would share the build folder. The port has a lock of its own.
    pub fn collides_with(self, other: Self) -> bool {
        [self, other].iter().all(|action| action.writes() || *action == Self::Compile)
    }

    /// `target` is what the person was asked about.
    pub fn run(self, detector: &Detector, target: &Target, args: &Values, watch: &Watch) -> Report {
        let work = Work { action: self, detector, target, watch };
        let result = match self {
            Self::Status => Ok(Report::done().with_data(target.facts(&detector.home))),
            Self::Compile => work.compile(),
            Self::ReadSerial => work.read_serial(args),
            Self::Flash => work.flash(),
            Self::Erase => work.erase(),
        };
        result.unwrap_or_else(|report| *report)
    }
}

struct Work<'a> {
    action: Action,
    detector: &'a Detector,
    target: &'a Target,
    watch: &'a Watch,
}

impl Work<'_> {
    fn compile(&self) -> Step<Report> {
        self.check_unchanged()?;
        let build =
            self.target.project.compile(self.watch).map_err(|error| self.refusal(&error))?;
        if build.succeeded {
            return Ok(Report::done().with_data(values(&build)));
        }
        let first = build.errors.first().map(|error| match error.line {
            Some(line) => format!("{}:{line}: {}", error.file, error.message),
            None => format!("{}: {}", error.file, error.message),
        });
        let message =
            format!("It does not compile. {}", first.as_deref().unwrap_or("See its log."));
        let report = match self.action {
            Action::Compile => Report::error(Reason::Failed, message),
            _ => Report::rejected(Reason::Failed, message),
        };
        Err(report.with_data(values(&build)).into())
    }

    fn read_serial(&self, args: &Values) -> Step<Report> {
        let (port, board) = (self.port()?, &self.target.project.board);
        let _lock = PortLock::take(&self.detector.home, port, &self.holder()).map_err(busy)?;
        let number = |name| args.get(name).and_then(Value::as_f64);
        let how = Listening {
            baud: number("baud").map_or(board.baud, |baud| baud as u32),
            time: number("seconds").map_or(USUAL_READ, Duration::from_secs_f64),
            until: args.get("until").and_then(Value::as_str).map(String::from),
            reset: false,
        };
        let log = ports::listen(port, board, &how, self.watch);
        let log = log.map_err(|error| Report::rejected(Reason::Offline, format!("{error:#}.")))?;
        Ok(Report::done().with_message(remark(&log)).with_data(values(&log)))
    }

    fn flash(&self) -> Step<Report> {
        let port = self.port()?;
        let mut data = self.compile()?.data;
        data.shift_remove("log");
        let _lock = self.write(port, || self.target.project.flash(port, self.watch))?;
        self.watch.progress("Reading the boot log.");
        let message = match self.boot_log(port) {
            Ok(log) => {
                data.extend(values(&log));
                format!("Flashed. {}", remark(&log))
            }
            Err(error) => format!("Flashed, but there is no boot log: {error:#}."),
        };
        Ok(Report::done().with_message(message.trim_end()).with_data(data))
    }

    fn erase(&self) -> Step<Report> {
        let port = self.port()?;
        self.write(port, || self.target.project.erase(port, self.watch))?;
        Ok(Report::done().with_message("Erased."))
    }

    fn write(&self, port: &str, write: impl FnOnce() -> anyhow::Result<()>) -> Step<PortLock> {
        self.check_unchanged()?;
        let lock = PortLock::take_over(&self.detector.home, port, &self.holder()).map_err(busy)?;
        if self.watch.is_called_off() {
            return Err(called_off().into());
        }
        self.watch.progress("Writing to the board.");
        write().map_err(|error| Report::error(Reason::Failed, format!("{error:#}")))?;
        Ok(lock)
    }

    fn boot_log(&self, old_port: &str) -> anyhow::Result<Log> {
        let (board, deadline) = (&self.target.project.board, Instant::now() + RETURNING);
        let (time, reset) = (Duration::from_millis(board.boot_log_ms), !board.re_enumerates);
        let how = Listening { baud: board.baud, time: time.min(LONGEST_READ), until: None, reset };
        let attempt = || {
            // Opening the port would restart the board.
            anyhow::ensure!(!self.watch.is_called_off(), "the call was stopped");
            let port = self.detector.detect(self.target.port.clone())?.port.unwrap_or_default();
            let lock = || PortLock::take(&self.detector.home, &port, &self.holder());
            let _lock = (port != old_port).then(lock).transpose()?;
            ports::listen(&port, board, &how, self.watch)
        };
        loop {
            let log = attempt();
            // The port that it had in download mode can linger for a moment.
            let is_missed = log
                .as_ref()
                .map_or(true, |read| read.log.is_empty() && read.ended_by == "unplugged");
            let is_over = self.watch.is_called_off() || Instant::now() >= deadline;
            if is_over || !(is_missed && board.re_enumerates) {
                return log;
            }
            thread::sleep(POLL);
        }
    }

    /// The agent edits the project, and may have done so since the question.
    fn check_unchanged(&self) -> Step<()> {
        let now =
            self.detector.detect(self.target.port.clone()).map_err(|error| self.refusal(&error))?;
        match now.has_terms_of(self.target) {
            _ if self.watch.is_called_off() => Err(called_off().into()),
            true => Ok(()),
            false => Err(Report::rejected(Reason::Offline, CHANGED).into()),
        }
    }

    /// A project's own files may name it, and so may name anything.
    fn port(&self) -> Step<&str> {
        let offline = |why: String| Report::rejected(Reason::Offline, why);
        let port = self.target.port.as_deref().ok_or_else(|| offline(NO_PORT.into()))?;
        toolchains::check_port(port).map_err(|error| offline(format!("{error:#}.")))?;
        Ok(port)
    }

    fn holder(&self) -> String {
        format!("the {} of {}", self.action.name(), self.detector.id)
    }

    fn refusal(&self, error: &anyhow::Error) -> Report {
        match self.watch.is_called_off() {
            true => called_off(),
            false => Report::rejected(Reason::Failed, format!("{error:#}")),
        }
    }
}

fn called_off() -> Report {
    Report::rejected(Reason::Stop, "It was stopped before anything was written to the board.")
}

fn busy(error: std::io::Error) -> Report {
    Report::rejected(Reason::Busy, format!("{error:#}."))
}

fn remark(log: &Log) -> String {
    match log.crashes.first() {
        Some(crash) => format!("The board has crashed: see line {} of its log.", crash.line),
        None if log.log.is_empty() => "The board printed nothing.".to_owned(),
        None if log.ended_by == "size" => "The log is cut at its size limit.".to_owned(),
        None => String::new(),
    }
}

fn values(record: &impl Serialize) -> Values {
    json!(record).as_object().cloned().unwrap_or_default()
}
