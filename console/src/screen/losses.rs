//! Follows the store of saved files on a thread of its own, since a disk can be slow.

use std::path::Path;
use std::sync::mpsc::Sender;
use std::thread;
use std::time::Duration;

use protocol::Home;

use super::app::Message;
use super::app::losses::Loss;
use crate::losses;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// As many as fit in the panel at 80x24.
const MOST_LOSSES: usize = 5;
const MOST_FILES: usize = 3;

pub fn follow(home: Home, sender: Sender<Message>) {
    thread::spawn(move || {
        let (store, mut seen, mut shown) = (losses::store(&home), None, Vec::new());
        loop {
            let change = store.last_change();
            if change.is_none() || change != seen {
                let latest = store.losses().flatten().take(MOST_LOSSES).map(|record| Loss {
                    heading: losses::heading(&record),
                    files: losses::files(&record, Path::new(&record.call.project), MOST_FILES),
                    id: record.id,
                });
                let latest = Vec::from_iter(latest);
                if latest != shown && sender.send(Message::Losses(latest.clone())).is_err() {
                    return;
                }
                (seen, shown) = (change, latest);
            }
            thread::sleep(LOOK_EVERY);
        }
    });
}
