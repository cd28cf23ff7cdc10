//! Lets the bridge's thread cancel a job and read its progress, without ever waiting for it.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

/// What a job shares with its thread.
#[derive(Default)]
pub struct Watch {
    is_called_off: AtomicBool,
    /// Only the newest line, since a compiler can print far faster than the broker reads.
    progress: Mutex<Option<String>>,
}

impl Watch {
    /// Cancels the job. A write to the board still runs to its end, since half a flash can brick it.
    pub fn call_off(&self) {
        self.is_called_off.store(true, SeqCst);
    }

    /// The last line of progress, if there has been one since the last call.
    pub fn take_progress(&self) -> Option<String> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl toolchains::Watch for Watch {
    fn progress(&self, line: &str) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(line.to_owned());
    }

    fn is_called_off(&self) -> bool {
        self.is_called_off.load(SeqCst)
    }
}
