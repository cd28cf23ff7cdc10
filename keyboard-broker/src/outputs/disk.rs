//! The two threads that wait for the disk, so that nothing else has to.
//!
//! The latch has its own, so that a stop is not stuck behind the log.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use protocol::Home;
use support::home::HomeFiles;
use support::latch;
use support::marker::Marker;

use crate::engine::{AuditJob, Engine, LatchJob, Problem};
use crate::machine::Event;
use crate::store::audit::{Source, Writer};

/// The most entries that may wait for the disk.
pub const BACKLOG: usize = 2048;
const LATCH_CHECK: Duration = Duration::from_secs(1);
/// How long a gap in the log waits for another entry, before it is tried on its own.
const GAP_RETRY: Duration = Duration::from_secs(5);

/// The stop that a latch file stands for.
pub fn stop_from_disk() -> Event {
    Event::Stop(Source::client("the latch on disk"))
}

pub fn keep_log(home: &Home, engine: &Arc<Engine>, jobs: Receiver<AuditJob>) {
    let (home, engine) = (home.clone(), Arc::clone(engine));
    thread::spawn(move || {
        let mut writer = Writer::new(home.clone());
        loop {
            let patience = if writer.has_gap() { GAP_RETRY } else { Duration::MAX };
            let first = match jobs.recv_timeout(patience) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            let (mut events, mut tickets, mut flushes) = (Vec::new(), Vec::new(), Vec::new());
            // All that is waiting shares one sync.
            for job in first.into_iter().chain(jobs.try_iter().take(BACKLOG)) {
                match job {
                    AuditJob::Record(event, ticket) => {
                        events.push(event);
                        tickets.push(ticket);
                    }
                    AuditJob::Flush(done) => flushes.push(done),
                }
            }
            writer.note_lost(engine.dropped.swap(0, Ordering::Relaxed));
            let count = events.len();
            if count == 0 && !writer.has_gap() {
                continue;
            }
            let written = writer.append(events);
            let failure = written.as_ref().err().map(|error| {
                let file = home.audit_file();
                format!(
                    "cannot write {}: {error}. Nothing can be approved until it can be written",
                    file.display()
                )
            });
            engine.unlogged.fetch_sub(count, Ordering::Relaxed);
            engine.report(Problem::Audit, failure);
            let mut hashes = written.into_iter().flatten();
            for ticket in tickets {
                if let (Some(ticket), hash) = (ticket, hashes.next()) {
                    engine.handle(Event::Recorded { ticket, hash });
                }
            }
        }
    });
}

/// Keeps the latch file in step with the machine. Deleting the file clears nothing; making it stops.
pub fn keep_latch(home: &Home, engine: &Arc<Engine>, jobs: Receiver<LatchJob>) {
    let (home, engine) = (home.clone(), Arc::clone(engine));
    thread::spawn(move || {
        let latch = latch::marker(&home);
        let (mut stopped, mut to_remove) = (false, false);
        loop {
            let _flush = match jobs.recv_timeout(LATCH_CHECK) {
                Ok(LatchJob::Set(set)) => {
                    (stopped, to_remove) = (set, !set);
                    None
                }
                Ok(LatchJob::Flush(done)) => Some(done),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            let result = if stopped {
                save(&latch)
            } else if to_remove {
                latch.clear().map_err(|error| {
                    let file = latch.file();
                    format!(
                        "cannot remove {}: {error}. A restart brings the stop back",
                        file.display()
                    )
                })
            } else {
                if latch.is_set() {
                    engine.handle(stop_from_disk());
                }
                Ok(())
            };
            to_remove &= result.is_err();
            engine.report(Problem::Latch, result.err());
        }
    });
}

/// A latch in a temporary folder may not outlast a reboot, so the home folder is tried each time.
fn save(latch: &Marker) -> Result<(), String> {
    if latch.is_set_in_home() {
        return Ok(());
    }
    let file = latch.file().display().to_string();
    match latch.set() {
        Ok(()) if latch.is_set_in_home() => Ok(()),
        Ok(()) => Err(format!("cannot write {file}, so the stop is kept in a temporary folder")),
        Err(error) => Err(format!("cannot write {file}: {error}. {}", latch::NOT_SAVED)),
    }
}
