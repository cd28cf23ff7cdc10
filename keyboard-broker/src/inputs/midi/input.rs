//! The keyboard on a MIDI port, through plugging, unplugging and pauses.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use profiles::Profile;

use super::{Choice, Connection, DEAF_AFTER_OPENING, NoChoice, Port};
use crate::engine::{Engine, InputJob, Problem};
use crate::inputs::{Feed, midi};
use crate::machine::{Event, InputId, InputInfo};

pub(in crate::inputs) struct PortInput {
    engine: Arc<Engine>,
    open: Option<Open>,
}

struct Open {
    choice: Choice,
    lost: Arc<AtomicBool>,
    _connection: Connection,
}

impl PortInput {
    pub fn new(engine: &Arc<Engine>) -> Self {
        Self { engine: Arc::clone(engine), open: None }
    }

    /// Opens, keeps or changes the port, according to what is plugged in now.
    pub fn look(&mut self, profiles: &[Profile], any_port: bool) {
        if self.open.as_ref().is_some_and(|open| open.lost.load(Ordering::Relaxed)) {
            self.close();
        }
        let mut ports = if any_port { midi::list_shared_ports() } else { midi::list_ports() };
        // The port in use goes first, so that only a better one takes its place.
        ports.sort_by_key(|port| !self.is_using(port));
        let problem = match midi::choose(&ports, profiles, any_port) {
            Ok(choice) => self.take(choice, any_port).err(),
            Err(why) => {
                self.close();
                (why != NoChoice::Nothing).then(|| why.to_string())
            }
        };
        self.engine.report(Problem::Port, problem);
    }

    pub fn release(&mut self) {
        self.close();
        self.engine.report(Problem::Port, None);
    }

    fn is_using(&self, port: &Port) -> bool {
        self.open.as_ref().is_some_and(|open| open.choice.port == *port)
    }

    fn take(&mut self, choice: Choice, any_port: bool) -> Result<(), String> {
        if let Some(open) = self.open.as_mut().filter(|open| open.choice.port == choice.port) {
            if open.choice.profile != choice.profile {
                self.engine
                    .handle(Event::ProfileChanged(InputId::Port, choice.profile.clone().into()));
                open.choice = choice;
            }
            return Ok(());
        }
        self.close();
        let Choice { port, profile } = &choice;
        let lost = Arc::new(AtomicBool::new(false));
        let feed = Feed::new(&self.engine, InputId::Port);
        let reader = Reader {
            feed,
            deaf_until: Instant::now() + DEAF_AFTER_OPENING,
            lost: Arc::clone(&lost),
        };
        let connection = midi::open(port, reader)
            .map_err(|error| format!("cannot open \"{}\": {error}", port.name))?;

        let verified = port.usb.is_some() && !any_port;
        let info = InputInfo {
            name: port.name.clone(),
            verified,
            on_screen: false,
            profile: profile.clone(),
        };
        self.engine.handle(Event::Connected(InputId::Port, info.into()));
        tracing::info!("reading keys from \"{}\"", port.name);
        self.open = Some(Open { choice, lost, _connection: connection });
        Ok(())
    }

    fn close(&mut self) {
        if let Some(open) = self.open.take() {
            let name = open.choice.port.name.clone();
            // The port first, so that it is free by the time the status says so.
            drop(open);
            self.engine.handle(Event::Disconnected(InputId::Port));
            tracing::info!("let go of \"{name}\"");
        }
    }
}

struct Reader {
    feed: Feed,
    deaf_until: Instant,
    lost: Arc<AtomicBool>,
}

impl midi::Receiver for Reader {
    fn bytes(&mut self, bytes: &[u8]) {
        if Instant::now() >= self.deaf_until {
            self.feed.push(bytes);
        }
    }

    fn lost(&mut self) {
        self.lost.store(true, Ordering::Relaxed);
        self.feed.engine.tell_inputs(InputJob::LookNow);
    }
}
