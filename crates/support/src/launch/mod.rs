//! Starts our programs in the background.

pub mod wsl;

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use protocol::client::{Client, Error};
use protocol::{Endpoint, Home};

use crate::environment::{self, KEPT_VARIABLES};
use crate::file_lock::FileLock;
use crate::home::HomeFiles;
use crate::log::Log;
use crate::os;
use crate::run_record::{self, RunRecord};

const START_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a new broker gets to find the keyboard, before it is taken to have none.
const SETTLING: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(5);

/// One of our programs: the copy beside the running one, else whichever is on `PATH`.
pub fn program(name: &str) -> PathBuf {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    // Not `fs::canonicalize`, whose `\\?\` form on Windows many programs cannot run.
    let beside =
        env::current_exe().and_then(dunce::canonicalize).map(|own| own.with_file_name(&file));
    beside.ok().filter(|path| path.is_file()).unwrap_or_else(|| file.into())
}

/// Starts a broker that outlives this process, unless one already runs for `home`.
///
/// With no `options`, a broker that died is started as it was.
pub fn ensure_broker(home: &Home, options: &[impl AsRef<OsStr>]) -> io::Result<()> {
    if !matches!(Client::connect(&Endpoint::Local(home.clone()), ""), Err(Error::NoBroker(_))) {
        return Ok(());
    }
    if options.is_empty() && revive_broker(home)? {
        return Ok(());
    }
    spawn_broker(home, options, Stdio::null()).map(reap)
}

/// Starts whatever serves `endpoint` on this machine, for a caller that is about to ask.
pub fn ensure_ready(endpoint: &Endpoint) -> io::Result<()> {
    let Endpoint::Local(home) = endpoint else { return wsl::ensure_tunnel(endpoint) };
    let connect = || Client::connect(endpoint, "");
    if !matches!(connect(), Err(Error::NoBroker(_))) {
        return Ok(());
    }
    let started = ensure_broker(home, &[] as &[&str]);
    let deadline = Instant::now() + SETTLING;
    loop {
        let is_late = Instant::now() > deadline;
        match connect().and_then(|mut client| client.status()) {
            // Ours may have lost a race to one that another session started.
            Ok(status) if is_late || status.input.is_some() || status.buddy.is_some() => {
                return Ok(());
            }
            Err(_) if is_late => return started,
            _ => thread::sleep(POLL),
        }
    }
}

/// If the broker of `home` died, starts it with the options and the environment that it had.
/// Says whether it did. It is for a caller that has found no broker at the socket.
pub fn revive_broker(home: &Home) -> io::Result<bool> {
    let record = RunRecord::read(home).filter(|_| run_record::running_pid(home).is_none());
    let Some(RunRecord { options, mut environment, .. }) = record else { return Ok(false) };
    let environment = KEPT_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name, environment.remove(name)?.into())));
    match start_broker(home, &options, environment, Stdio::null()) {
        Ok(child) => reap(child),
        Err(error) if options.is_empty() => return Err(error),
        Err(error) => {
            return Err(io::Error::other(format!(
                "{error}. It had the options of the broker that died, `{}`; `midi-console quit` forgets them",
                options.join(" ")
            )));
        }
    }
    Ok(true)
}

/// So that a long-lived starter collects no zombie.
pub(crate) fn reap(mut child: Child) {
    thread::spawn(move || child.wait());
}

/// Starts a broker with `input` as its standard input, and waits until `home` has one that answers.
///
/// It has no terminal, and writes its messages to [`Home::log_file`].
pub fn spawn_broker(home: &Home, options: &[impl AsRef<OsStr>], input: Stdio) -> io::Result<Child> {
    start_broker(home, options, environment::kept(), input)
}

fn start_broker(
    home: &Home,
    options: &[impl AsRef<OsStr>],
    environment: impl Iterator<Item = (&'static str, OsString)>,
    input: Stdio,
) -> io::Result<Child> {
    home.create()?;
    let mut log = Log::open(&home.log_file())?;
    let mut child = spawn_detached("keyboard-broker", home, options, environment, input, &log)?;

    let endpoint = Endpoint::Local(home.clone());
    let deadline = Instant::now() + START_TIMEOUT;
    // Hooks run side by side, so ours may have made way for another's, which is not listening yet.
    let another_is_starting =
        || FileLock::is_taken(&home.lock_file()) && run_record::running_pid(home).is_none();
    loop {
        let has_failed = child.try_wait()?.is_some() && !another_is_starting();
        if Client::connect(&endpoint, "").and_then(|mut client| client.status()).is_ok() {
            return Ok(child);
        }
        if has_failed || Instant::now() > deadline {
            let messages = log.news()?;
            return Err(io::Error::other(format!("the broker did not start: {}", messages.trim())));
        }
        thread::sleep(POLL);
    }
}

/// Starts the program called `name` with no terminal, and no variable but those given.
pub(crate) fn spawn_detached<'a>(
    name: &str,
    home: &Home,
    options: &[impl AsRef<OsStr>],
    environment: impl Iterator<Item = (&'a str, OsString)>,
    input: Stdio,
    log: &Log,
) -> io::Result<Child> {
    let program = program(name);
    let mut command = Command::new(&program);
    command.arg("--home").arg(home.path()).arg("--detach").args(options);
    command.env_clear().envs(environment);
    command.stdin(input).stdout(Stdio::null()).stderr(log.for_child()?);
    os::spawn_in_background(&mut command).map_err(|error| {
        let fix = format!("install {name} beside this program");
        io::Error::new(error.kind(), format!("cannot start {}: {error}; {fix}", program.display()))
    })
}
