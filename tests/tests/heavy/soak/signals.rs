//! Freezes and thaws our own children. One that has not been waited for still has its id.

use end_to_end::Running;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};

/// Returns once every thread of it has stopped.
pub fn freeze(process: &mut Running) {
    if let Some(pid) = signal(process, Signal::STOP) {
        let until = WaitIdOptions::STOPPED | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(pid), until).unwrap();
    }
}

pub fn thaw(process: &mut Running) {
    signal(process, Signal::CONT);
}

fn signal(process: &mut Running, signal: Signal) -> Option<Pid> {
    let pid = Pid::from_raw(process.pid() as i32).filter(|_| process.is_running())?;
    kill_process(pid, signal).unwrap();
    Some(pid)
}
