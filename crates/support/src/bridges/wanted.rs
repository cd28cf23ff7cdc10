//! Keeps a device's bridge running.

use std::convert::Infallible;
use std::ffi::OsString;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, thread};

use protocol::{Endpoint, Home, text};

use super::files::Files;
use super::{Device, PROGRAM, Spec};
use crate::file_lock::FileLock;
use crate::log::Log;
use crate::{environment, launch};

const POLL: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// While one of these lives in any process of a home, exactly one bridge runs for its device.
/// The bridge ends soon after the last has gone, however that went.
#[derive(Debug)]
pub struct Wanted {
    problem: Arc<Mutex<Option<String>>>,
    _ends_thread: mpsc::Sender<Infallible>,
}

impl Wanted {
    /// Returns at once. A thread starts the bridge if there is none, and again if it dies.
    pub fn start(home: &Home, endpoint: &Endpoint, device: &Device) -> Self {
        let (_ends_thread, dropped) = mpsc::channel();
        // Before the SPEC, which may hold a password, is among any process's arguments.
        let spec = match Spec::of(device) {
            Ok(spec) => spec,
            Err(mistake) => return Self { problem: Arc::new(Some(mistake).into()), _ends_thread },
        };
        let supervisor = Supervisor {
            spec,
            home: home.clone(),
            endpoint: endpoint.clone(),
            device: device.clone(),
            problem: Arc::default(),
            locks: Vec::new(),
            started: None,
            next_start: Instant::now(),
            pause: POLL,
        };
        let problem = Arc::clone(&supervisor.problem);
        thread::spawn(move || supervisor.run(&dropped));
        Self { problem, _ends_thread }
    }

    /// Why the bridge cannot start, with the fix. A port that is missing or busy is no such
    /// problem: its bridge runs, and registers it as offline.
    pub fn problem(&self) -> Option<String> {
        self.problem.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

struct Supervisor {
    home: Home,
    endpoint: Endpoint,
    device: Device,
    spec: Spec,
    problem: Arc<Mutex<Option<String>>>,
    /// On the address as written, and on where that leads now. A bridge claims the same two, so
    /// it stays wanted and is not doubled while a symlink changes.
    locks: Vec<(Files, FileLock)>,
    started: Option<(Child, Log)>,
    next_start: Instant,
    pause: Duration,
}

impl Supervisor {
    fn run(mut self, dropped: &mpsc::Receiver<Infallible>) {
        loop {
            if let Err(error) = self.poll() {
                self.set_problem(Some(error.to_string()));
            }
            if dropped.recv_timeout(POLL) != Err(RecvTimeoutError::Timeout) {
                break;
            }
        }
        self.locks.clear();
        // Reaped here, so that a long-lived starter collects no zombie.
        if let Some((mut child, _)) = self.started {
            let _ = child.wait();
        }
    }

    fn poll(&mut self) -> io::Result<()> {
        self.hold_locks()?;
        let exit_error = self.reap()?;
        if self.locks.iter().any(|(files, _)| FileLock::is_taken(&files.claimed)) {
            self.set_problem(None);
            if self.next_start.elapsed() > LONGEST_PAUSE {
                self.pause = POLL;
            }
        } else if exit_error.is_some() {
            self.set_problem(exit_error);
        } else if self.started.is_none() && Instant::now() >= self.next_start {
            self.next_start = Instant::now() + self.pause;
            self.pause = (self.pause * 2).min(LONGEST_PAUSE);
            self.started = Some(self.spawn()?);
        }
        Ok(())
    }

    fn hold_locks(&mut self) -> io::Result<()> {
        let addresses = [self.spec.address_as_written(), self.spec.address()];
        let wanted = addresses.map(|address| Files::of(&self.home, &address));
        if self.locks.iter().map(|(files, _)| files).eq(&wanted) {
            return Ok(());
        }
        let share = |files: Files| FileLock::share(&files.wanted).map(|lock| (files, lock));
        self.locks = wanted.into_iter().map(share).collect::<io::Result<_>>()?;
        Ok(())
    }

    /// Why the bridge that was started here has failed, if it just has.
    fn reap(&mut self) -> io::Result<Option<String>> {
        let Some((child, log)) = &mut self.started else { return Ok(None) };
        let Some(status) = child.try_wait()? else { return Ok(None) };
        let messages = log.news().unwrap_or_default();
        self.started = None;
        // A bridge that was killed, or that ended in good order, will start again.
        let prefix = format!("{PROGRAM}: ");
        let exit_error = messages.lines().rev().find_map(|line| line.strip_prefix(&prefix));
        Ok(exit_error.filter(|_| !status.success()).map(|words| text::line(words, 1000)))
    }

    fn spawn(&self) -> io::Result<(Child, Log)> {
        let mut options: Vec<OsString> = Vec::new();
        if let Endpoint::Forwarded(socket) = &self.endpoint {
            options.extend(["--socket".into(), socket.into()]);
        }
        options.extend(self.device.to_args(self.home.path()));
        let log = Log::open(&Files::of(&self.home, &self.spec.address_as_written()).log)?;
        let passwords = [&self.device.mqtt_password_env, &self.device.camera_password_env];
        let passwords = passwords
            .into_iter()
            .flatten()
            .filter_map(|name| Some((&**name, std::env::var_os(name)?)));
        let environment = environment::kept().chain(passwords);
        let child = launch::spawn_detached(
            PROGRAM,
            &self.home,
            &options,
            environment,
            Stdio::null(),
            &log,
        )?;
        Ok((child, log))
    }

    fn set_problem(&self, problem: Option<String>) {
        *self.problem.lock().unwrap_or_else(PoisonError::into_inner) = problem;
    }
}
