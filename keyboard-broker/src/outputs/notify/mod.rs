//! Shows the front request as a desktop notification. Nothing comes back from one.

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
    /// The status to notify of, or none to withdraw.
    notices: Sender<Option<Status>>,
    ended: Receiver<Infallible>,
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
        let (mut changes, mut shown) = (engine.watch(), None);
        loop {
            let status = engine.settings().notifications.enabled.then(|| engine.status());
            let request = status.as_ref().and_then(Notice::wanted);
            if std::mem::replace(&mut shown, request) != request {
                let _ = self.notices.send(request.and(status));
            }
            tokio::time::sleep(PACE).await;
            let _ = changes.changed().await;
        }
    }

    /// Withdraws the notification, waiting for that no longer than `patience`.
    pub fn close(self, patience: Duration) {
        let _ = self.notices.send(None);
        drop(self.notices);
        let _ = self.ended.recv_timeout(patience);
    }
}

fn show_each(notices: &Receiver<Option<Status>>) {
    let (mut desktop, mut has_failed) = (Desktop::default(), false);
    while let Ok(notice) = notices.recv() {
        let status = notices.try_iter().last().unwrap_or(notice);
        let Some(latest) = status.as_ref().and_then(Notice::of) else {
            desktop.withdraw();
            continue;
        };
        let shown = desktop.show(&latest);
        if let (Err(error), false) = (&shown, has_failed) {
            let cause = text::line(&error.to_string(), 400);
            tracing::warn!("no desktop notification: {cause}. Each request tries again");
        }
        has_failed = shown.is_err();
    }
}
