use std::{fs, io};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

/// Asks it to end.
pub fn terminate(pid: u32) -> io::Result<()> {
    signal(pid, Signal::TERM)
}

pub fn kill(pid: u32) -> io::Result<()> {
    signal(pid, Signal::KILL)
}

pub fn freeze(pid: u32) -> io::Result<()> {
    signal(pid, Signal::STOP)
}

pub fn resume(pid: u32) -> io::Result<()> {
    signal(pid, Signal::CONT)
}

pub fn is_running(pid: u32) -> bool {
    process(pid).is_ok_and(|process| test_kill_process(process).is_ok()) && !is_zombie(pid)
}

/// In a container nobody may ever reap an orphan.
fn is_zombie(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    status.contains("\nState:\tZ") && status.contains("\nThreads:\t1\n")
}

/// A process that has gone needs no signal.
fn signal(pid: u32, signal: Signal) -> io::Result<()> {
    match kill_process(process(pid)?, signal) {
        Err(rustix::io::Errno::SRCH) => Ok(()),
        result => Ok(result?),
    }
}

fn process(pid: u32) -> io::Result<Pid> {
    let process = i32::try_from(pid).ok().and_then(Pid::from_raw);
    process.ok_or_else(|| io::Error::other(format!("{pid} is not a process id")))
}
