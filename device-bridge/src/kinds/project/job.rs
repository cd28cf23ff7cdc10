//! An action on a thread of its own, since toolchains and ports block.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use protocol::RequestId;

use super::actions::Action;
use super::watch::Watch;

/// Dropping it calls it off and waits for it, so the bridge does not end in mid-flash.
pub struct Job {
    pub id: RequestId,
    pub action: Action,
    pub watch: Arc<Watch>,
    thread: Option<JoinHandle<()>>,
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
}

impl Drop for Job {
    fn drop(&mut self) {
        self.watch.call_off();
        let _ = self.thread.take().map(JoinHandle::join);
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
        assert_eq!(
            [job.watch.take_progress(), job.watch.take_progress()],
            [Some("1000".into()), None]
        );
    }
}
