//! What the screen tells the broker. Each has a thread, since a slow broker must not hold up the
//! next key, which may be the stop.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use protocol::ClientMessage;
use support::halting;

use super::app::Message;
use super::app::losses::Remedy;
use crate::broker::{Console, Stopped};
use crate::losses;

#[derive(Clone)]
pub struct Jobs {
    console: Console,
    sender: Sender<Message>,
    /// None once the screen has closed.
    running: Arc<Mutex<Option<Vec<JoinHandle<()>>>>>,
}

impl Jobs {
    pub fn new(console: Console, sender: Sender<Message>) -> Self {
        Self { console, sender, running: Arc::new(Mutex::new(Some(Vec::new()))) }
    }

    pub fn stop(&self) {
        self.start(|console| match console.stop() {
            Ok(Stopped::ByBroker) => None,
            Ok(Stopped::NotSaved) => Some(support::latch::NOT_SAVED.into()),
            Ok(Stopped::OnDisk) => Some("STOPPED, by the latch on disk.".into()),
            Err(error) => Some(format!("{error:#}")),
        });
    }

    pub fn halt(&self) {
        self.start(|console| {
            let halted = console.connect().and_then(|client| halting::halt(client, None));
            halted.err().map(|error| format!("NOT halted: {error}"))
        });
    }

    pub fn remedy(&self, remedy: Remedy, id: String) {
        self.start(move |console| {
            let store = losses::store(&console.home);
            let outcome = match remedy {
                Remedy::Forget => {
                    store.forget(Some(&id)).map(|_| "The saved files are gone.".into())
                }
                Remedy::Restore => {
                    store.restore(&id).map(|restored| match restored.failures.first() {
                        Some((_, error)) => format!("Not all could be restored: {error}."),
                        None => losses::outcome(&restored),
                    })
                }
            };
            Some(outcome.unwrap_or_else(|error| format!("Nothing was done: {error}.")))
        });
    }

    pub fn go_to(&self, pane: String) {
        self.start(move |_| {
            super::tmux::go_to(&pane).err().map(|error| format!("Cannot go there: {error}."))
        });
    }

    pub fn tell(&self, message: ClientMessage) {
        self.start(move |console| console.tell(&message).err().map(|error| error.to_string()));
    }

    /// A stop or a no that is on its way must arrive, however soon the person quits. What they
    /// type after this is meant for their shell.
    pub fn finish(&self) {
        let running = self.running().take();
        running.into_iter().flatten().for_each(|job| _ = job.join());
    }

    /// `job` gives what the person should be told, if anything.
    fn start(&self, job: impl FnOnce(&Console) -> Option<String> + Send + 'static) {
        let Some(running) = &mut *self.running() else { return };
        let (console, sender) = (self.console.clone(), self.sender.clone());
        running.retain(|job| !job.is_finished());
        running.push(thread::spawn(move || {
            if let Some(note) = job(&console) {
                let _ = sender.send(Message::Note(note));
            }
        }));
    }

    fn running(&self) -> MutexGuard<'_, Option<Vec<JoinHandle<()>>>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
