//! The processes that agents have started: how they are found, and which of them a stop freezes.
//!
//! 1. When a relay speaks for a session, `agents` asks the kernel for that relay's ancestors, and
//!    so learns which process the agent is. **No process id comes from a message.**
//! 2. At a stop, `sweep` walks down from each agent, and freezes what `spared` does not protect.
//! 3. `outputs::freezer` repeats that, keeps the list on disk, and later resumes or ends them.
//!
//! On Linux `native` reads `/proc` itself, since a stop has no time for all that a library reads.

pub mod agents;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod native;
mod spared;
pub mod sweep;

use serde::{Deserialize, Serialize};

pub use native::System;

/// A process id is used again once its process has gone, so the start time goes with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// In the system's own ticks.
    started: u64,
}

#[derive(Debug, Clone)]
pub struct Process {
    id: ProcessId,
    parent: u32,
    /// As `agents::process::plain_name` gives it. Linux keeps only the first 15 bytes.
    name: String,
    is_stopped: bool,
}

impl System {
    pub fn is_alive(&mut self, id: ProcessId) -> bool {
        self.find(id.pid).is_some_and(|process| process.id == id)
    }
}

impl Process {
    /// Windows keeps the id of a parent that has gone, which a later process may then be given.
    fn is_child_of(&self, parent: ProcessId) -> bool {
        self.parent == parent.pid && self.id.started >= parent.started
    }
}
