//! Lets the bridge's thread cancel a job and read its progress, without ever waiting for it.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};

const GOING: u8 = 0;
const CALLED_OFF: u8 = 1;
const WRITING: u8 = 2;

/// What a job shares with its thread.
#[derive(Default)]
pub struct Watch {
    stage: AtomicU8,
    /// Only the newest line, since a compiler can print far faster than the broker reads.
    progress: Mutex<Option<String>>,
}

impl Watch {
    /// Cancels the job. It does nothing once the board is being written, since half a flash can brick it.
    pub fn call_off(&self) {
        let _ = self.stage.compare_exchange(GOING, CALLED_OFF, SeqCst, SeqCst);
    }

    /// The last line of progress, if there has been one since the last call.
    pub fn take_progress(&self) -> Option<String> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Runs `write` to its end, unless the job has been called off.
    pub fn uninterrupted<T>(&self, write: impl FnOnce() -> T) -> Option<T> {
        self.stage.compare_exchange(GOING, WRITING, SeqCst, SeqCst).ok()?;
        let result = write();
        self.stage.store(GOING, SeqCst);
        Some(result)
    }
}

impl toolchains::Watch for Watch {
    fn progress(&self, line: &str) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = Some(line.to_owned());
    }

    fn is_called_off(&self) -> bool {
        self.stage.load(SeqCst) == CALLED_OFF
    }
}
