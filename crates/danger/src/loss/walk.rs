//! Walks a disk that may be huge, slow or gone, and gives up in time.

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::paths::selection::Selection;

/// When counting stops, and when a disk that does not answer is given up on.
const COUNT_FOR: Duration = Duration::from_millis(130);
const WAIT_FOR: Duration = Duration::from_millis(180);

/// Visits what `selection` covers, but not through links. `visit` is told whether a
/// path is a folder, and says whether to go into it.
pub fn walk(
    selection: &Selection,
    is_recursive: bool,
    clock: &mut Clock,
    visit: &mut dyn FnMut(&Path, bool) -> bool,
) {
    let Selection { base, pattern, .. } = selection;
    let Ok(metadata) = base.symlink_metadata() else { return };
    let mut waiting = vec![(base.clone(), metadata.is_dir(), pattern.start())];
    while let Some((path, is_folder, progress)) = waiting.pop().filter(|_| clock.has_time()) {
        let is_covered = pattern.is_complete(progress);
        let goes_on =
            !is_covered || (visit(&path, is_folder) && (is_recursive || pattern.floats()));
        let entries = (is_folder && goes_on).then(|| fs::read_dir(&path).ok()).flatten();
        for entry in entries.into_iter().flatten().flatten().take_while(|_| clock.has_time()) {
            let name = entry.file_name().to_string_lossy().into_owned();
            let next = pattern.step(progress, &name);
            let is_hidden = name.starts_with('.') && !is_covered && !selection.takes_hidden;
            if next.is_alive() && !is_hidden && (name != ".git" || selection.takes_git) {
                waiting.push((
                    entry.path(),
                    entry.file_type().is_ok_and(|kind| kind.is_dir()),
                    next,
                ));
            }
        }
    }
}

pub struct Clock {
    deadline: Instant,
    pub ran_out: bool,
}

impl Clock {
    pub fn allowing(time: Duration) -> Self {
        Self { deadline: Instant::now() + time, ran_out: false }
    }

    pub fn has_time(&mut self) -> bool {
        self.ran_out |= Instant::now() > self.deadline;
        !self.ran_out
    }

    pub fn bound(&self) -> &'static str {
        if self.ran_out { "at least " } else { "" }
    }
}

/// Counts each of `jobs` on a thread that can be left behind, and returns the counts made in time.
pub fn in_time<Job: Send + 'static, Count: Send + 'static>(
    jobs: Vec<Job>,
    count: fn(Job, &mut Clock) -> Count,
) -> Vec<Count> {
    let ((sender, receiver), start) = (mpsc::channel(), Instant::now());
    let work = move || {
        let mut left = jobs.len() as u32;
        for job in jobs {
            // Each job may take half of the time that is left, and the last all of it.
            let share = COUNT_FOR.saturating_sub(start.elapsed()) / left.min(2);
            let mut clock = Clock::allowing(share);
            let _ = sender.send(count(job, &mut clock));
            left -= 1;
        }
    };
    let _ = thread::Builder::new().spawn(work);
    let next = || receiver.recv_timeout(WAIT_FOR.saturating_sub(start.elapsed())).ok();
    std::iter::from_fn(next).collect()
}
