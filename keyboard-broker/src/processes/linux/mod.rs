//! Linux's processes, from `/proc`.

mod links;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use agents::process::plain_name;

use super::{Process, ProcessId};
pub use links::Links;

pub const TICKS_PER_SECOND: u64 = 100;

#[derive(Debug, Default)]
pub struct System {
    /// From the last [`Self::list`]. Reading each again would let a short-lived one slip away.
    listed: HashMap<u32, Process>,
}

impl System {
    /// Every process, as it was when it was first listed.
    pub fn list(&mut self) -> Vec<Process> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let mut before = std::mem::take(&mut self.listed);
        let processes =
            Vec::from_iter(pids.filter_map(|pid| before.remove(&pid).or_else(|| self.find(pid))));
        self.listed.extend(processes.iter().map(|process| (process.id.pid, process.clone())));
        processes
    }

    /// None if it has ended.
    pub fn find(&mut self, pid: u32) -> Option<Process> {
        let mut bytes = [0; 1024];
        let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut bytes).ok()?;
        let stat = String::from_utf8_lossy(&bytes[..length]);
        // The name is in brackets, and may hold anything.
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let mut fields = rest.split(' ');
        let (state, parent) = (fields.next()?, fields.next()?.parse().ok()?);
        let (threads, started) = (fields.nth(15)?, fields.nth(1)?.parse().ok()?);
        // A process whose first thread has ended shows as a zombie, while its others run.
        (state != "Z" || threads != "1").then(|| Process {
            id: ProcessId { pid, started },
            parent,
            name: plain_name(name),
            is_stopped: state == "T",
        })
    }

    pub fn command(&mut self, pid: u32) -> Vec<String> {
        words(pid, "cmdline")
    }

    /// Each variable as `NAME=VALUE`.
    pub fn environment(&mut self, pid: u32) -> Vec<String> {
        words(pid, "environ")
    }

    pub fn program(&mut self, pid: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{pid}/exe")).ok()
    }
}

fn words(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(String::from).collect()
}
