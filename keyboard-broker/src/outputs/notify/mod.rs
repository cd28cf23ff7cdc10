//! Desktop notifications. Nothing comes back from one.
//!
//! One notification follows the front request or the stop. Each announcement of a session has one
//! of its own, which is left to expire.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;
mod notice;

use std::convert::Infallible;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use protocol::{Status, text};

use self::native::Desktop;
use self::notice::Notice;
use crate::engine::Engine;

/// The status is looked at no more often than this.
const PACE: Duration = Duration::from_millis(100);

/// The desktop may be slow, so a thread of its own talks to it.
pub struct Notifier {
    notices: Sender<Job>,
    ended: Receiver<Infallible>,
}

enum Job {
    /// The status to notify of, or none to withdraw.
    Follow(Option<Box<Status>>),
    Announce(Notice),
}

impl Notifier {
    pub fn start() -> Self {
        let (notices, to_show) = mpsc::channel();
        let (running, ended) = mpsc::channel();
        thread::spawn(move || {
            show_each(&to_show);
            drop(running);
        });
        Self { notices, ended }
    }

    /// Keeps the notification in step with the queue.
    pub async fn follow(&self, engine: &Engine) -> Infallible {
        let (mut changes, mut shown, mut announced) = (engine.watch(), None, 0);
        let (mut fired, mut was_stopped) = (Vec::new(), false);
        loop {
            let status = engine.status();
            let is_enabled = engine.settings().notifications.enabled;
            let news = status.sessions.iter().filter(|session| session.announcement > announced);
            for session in news.filter(|_| is_enabled && !status.screen_focused) {
                let _ = self.notices.send(Job::Announce(Notice::of_session(session)));
            }
            let watches =
                status.fired.iter().filter(|watch| !fired.contains(*watch)).map(Notice::of_watch);
            let is_reset = std::mem::replace(&mut was_stopped, status.estop) && !status.estop;
            for notice in
                watches.chain(Notice::of_reset(&status).filter(|_| is_reset)).filter(|_| is_enabled)
            {
                let _ = self.notices.send(Job::Announce(notice));
            }
            fired.clone_from(&status.fired);
            let numbers = status.sessions.iter().map(|session| session.announcement);
            announced = numbers.fold(announced, u64::max);
            let subject = Notice::wanted(&status).filter(|_| is_enabled);
            if std::mem::replace(&mut shown, subject) != subject {
                let _ = self.notices.send(Job::Follow(subject.map(|_| status.into())));
            }
            tokio::time::sleep(PACE).await;
            let _ = changes.changed().await;
        }
    }

    /// Withdraws the notification, waiting for that no longer than `patience`.
    pub fn close(self, patience: Duration) {
        let _ = self.notices.send(Job::Follow(None));
        drop(self.notices);
        let _ = self.ended.recv_timeout(patience);
    }
}

/// Shows one notification, for the person to say whether they saw it.
pub fn try_notification() -> anyhow::Result<()> {
    Desktop::default().show(&Notice::sample())
}

fn show_each(jobs: &Receiver<Job>) {
    let (mut desktop, mut has_failed) = (Desktop::default(), false);
    while let Ok(first) = jobs.recv() {
        let (mut latest, mut results) = (None, Vec::new());
        for job in Vec::from_iter([first].into_iter().chain(jobs.try_iter())) {
            match job {
                Job::Follow(status) => latest = Some(status),
                Job::Announce(notice) => results.push(Desktop::default().show(&notice)),
            }
        }
        match latest.map(|status| Notice::of(&*status?)) {
            Some(Some(notice)) => results.push(desktop.show(&notice)),
            Some(None) => desktop.withdraw(),
            None => {}
        }
        for shown in results {
            if let (Err(error), false) = (&shown, has_failed) {
                let cause = text::line(&error.to_string(), 400);
                tracing::warn!("no desktop notification: {cause}. Each request tries again");
            }
            has_failed = shown.is_err();
        }
    }
}
