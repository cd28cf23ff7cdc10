//! An action on a thread of its own, since toolchains and ports block.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use protocol::RequestId;

use super::actions::Action;

const GOING: u8 = 0;
const CALLED_OFF: u8 = 1;
const WRITING: u8 = 2;

/// Dropping it calls it off and waits for it, so the bridge does not end in mid-flash.
pub struct Job {
    pub id: RequestId,
    pub action: Action,
    watch: Arc<Watch>,
    thread: Option<JoinHandle<()>>,
}

/// What a job shares with its thread.
#[derive(Default)]
pub struct Watch {
    stage: AtomicU8,
    /// Only the newest line, since a compiler can print far faster than the broker reads.
    progress: Mutex<Option<String>>,
}

impl Job {
    pub fn start(
        id: RequestId,
        action: Action,
        work: impl FnOnce(&Watch) + Send + 'static,
    ) -> Self {
        let watch = Arc::new(Watch::default());
        let shared = Arc::clone(&watch);
        Self { id, action, watch, thread: Some(thread::spawn(move || work(&shared))) }
    }

    /// It does nothing once the board is being written, since half a flash can brick it.
    pub fn call_off(&self) {
        let _ = self.watch.stage.compare_exchange(GOING, CALLED_OFF, SeqCst, SeqCst);
    }

    /// The last line of progress, if there has been one since the last call.
    pub fn take_progress(&self) -> Option<String> {
        self.watch.progress.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.call_off();
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Watch {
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

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use toolchains::Watch as _;

    use super::*;

    #[test]
    fn a_flood_of_output_leaves_one_line_waiting() {
        let (done, is_done) = mpsc::channel();
        let job = Job::start(RequestId(1), Action::Compile, move |watch| {
            (1..=1000).for_each(|line| watch.progress(&line.to_string()));
            done.send(()).unwrap();
        });
        is_done.recv().unwrap();
        assert_eq!([job.take_progress(), job.take_progress()], [Some("1000".into()), None]);
    }
}
