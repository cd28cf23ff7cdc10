//! The processes of macOS and Windows, through sysinfo.

use std::path::PathBuf;

use agents::process::plain_name;
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, UpdateKind};

use super::{Process, ProcessId};

pub const TICKS_PER_SECOND: u64 = 1;

#[derive(Debug, Default)]
pub struct System(sysinfo::System);

impl System {
    pub fn list(&mut self) -> Vec<Process> {
        let nothing = ProcessRefreshKind::nothing();
        self.0.refresh_processes_specifics(ProcessesToUpdate::All, true, nothing);
        self.0.processes().values().filter_map(outline).collect()
    }

    /// None if it has ended.
    pub fn find(&mut self, pid: u32) -> Option<Process> {
        self.read(pid, ProcessRefreshKind::nothing()).and_then(outline)
    }

    pub fn command(&mut self, pid: u32) -> Vec<String> {
        let process = self.read(pid, ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always));
        let words = process.into_iter().flat_map(sysinfo::Process::cmd);
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }

    /// Reading it for every process would take too long here, so one that has left its agent's
    /// tree is not found.
    pub fn environment(&mut self, _pid: u32) -> Vec<String> {
        Vec::new()
    }

    pub fn program(&mut self, pid: u32) -> Option<PathBuf> {
        let process = self.read(pid, ProcessRefreshKind::nothing().with_exe(UpdateKind::Always))?;
        process.exe().map(PathBuf::from)
    }

    fn read(&mut self, pid: u32, parts: ProcessRefreshKind) -> Option<&sysinfo::Process> {
        let pid = Pid::from_u32(pid);
        self.0.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, parts);
        self.0.process(pid)
    }
}

fn outline(process: &sysinfo::Process) -> Option<Process> {
    (process.status() != ProcessStatus::Zombie).then(|| Process {
        id: ProcessId { pid: process.pid().as_u32(), started: process.start_time() },
        parent: process.parent().map_or(0, Pid::as_u32),
        name: plain_name(&process.name().to_string_lossy()),
        is_stopped: process.status() == ProcessStatus::Stop,
    })
}

/// Here a program that carries a device's link is known only by its name.
#[derive(Debug)]
pub struct Links;

impl Links {
    pub fn of(_bridges: &[u32]) -> Self {
        Self
    }

    pub fn is_carried_by(&self, _pid: u32) -> bool {
        false
    }
}
