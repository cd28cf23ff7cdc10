//! The keyboards and pads on MIDI ports, through plugging, unplugging and pauses.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::{Choice, Choices, Connection, DEAF_AFTER_OPENING, Wishes, native};
use crate::engine::{Engine, InputJob, Problem};
use crate::inputs::{Feed, lights, midi};
use crate::machine::{Event, InputId, InputInfo, Part};

pub(in crate::inputs) struct PortInputs {
    engine: Arc<Engine>,
    open: Vec<Open>,
    opened: u32,
}

struct Open {
    id: InputId,
    choice: Choice,
    lost: Arc<AtomicBool>,
    _connection: Connection,
}

impl PortInputs {
    pub fn new(engine: &Arc<Engine>) -> Self {
        Self { engine: Arc::clone(engine), open: Vec::new(), opened: 0 }
    }

    /// Opens, keeps or changes the ports, according to what is plugged in now.
    pub fn look(&mut self, wishes: &Wishes) {
        let mut ports =
            if wishes.any_port { midi::list_shared_ports() } else { midi::list_ports() };
        // A port in use goes first, so that only a better one takes its place.
        ports.sort_by_key(|port| !self.open.iter().any(|open| open.choice.port == *port));
        let Choices { used, trouble, .. } = midi::choose(&ports, wishes);
        for open in &mut self.open {
            open.follow_profile(&used, &self.engine);
        }
        self.close(|open| open.lost.load(Ordering::Relaxed) || !used.contains(&open.choice));
        let mut problems = Vec::from_iter(trouble.map(|trouble| trouble.to_string()));
        for choice in &used {
            if self.open.iter().all(|open| open.choice != *choice) {
                let opened = self.take(choice, &used, wishes.any_port);
                problems.extend(
                    opened
                        .err()
                        .map(|error| format!("cannot open \"{}\": {error}", choice.port.name)),
                );
            }
        }
        self.engine.report(
            Problem::Port,
            problems.into_iter().reduce(|one, next| one + ". Also, " + &next),
        );
    }

    pub fn release(&mut self) {
        self.close(|_| true);
        self.engine.report(Problem::Port, None);
    }

    fn take(
        &mut self,
        choice: &Choice,
        used: &[Choice],
        any_port: bool,
    ) -> Result<(), midi::OpenError> {
        let Choice { port, profile, part } = choice.clone();
        self.opened += 1;
        let (id, lost) = (InputId::Port(self.opened), Arc::new(AtomicBool::new(false)));
        let deaf_until = Instant::now() + DEAF_AFTER_OPENING;
        let reader =
            Reader { feed: Feed::new(&self.engine, id), deaf_until, lost: Arc::clone(&lost) };
        let lit = used
            .iter()
            .filter(|other| other.part == Part::Pads && other.port.is_on_same_device(&port));
        let lit = Vec::from_iter(lit.map(|other| other.port.index));
        let connection = native::open(&port, &lit, reader)?;
        if part == Part::Pads {
            // The echo of a light must find the reader listening.
            lights::start(&self.engine, id, native::open_beside(&port)?, deaf_until);
        }
        tracing::info!("reading \"{}\"", port.name);
        let verified = port.usb.is_some() && !any_port;
        let has_lights = part == Part::Pads;
        let info =
            InputInfo { name: port.name, verified, on_screen: false, profile, part, has_lights };
        self.engine.handle(Event::Connected(id, info.into()));
        self.open.push(Open { id, choice: choice.clone(), lost, _connection: connection });
        Ok(())
    }

    fn close(&mut self, picks: impl Fn(&Open) -> bool) {
        for open in Vec::from_iter(self.open.extract_if(.., |open| picks(open))) {
            let (id, name) = (open.id, open.choice.port.name.clone());
            self.engine.handle(Event::Closing(id));
            self.engine.close_lights(|lit| lit == id);
            // The port first, so that it is free by the time the status says so.
            drop(open);
            self.engine.handle(Event::Disconnected(id));
            tracing::info!("let go of \"{name}\"");
        }
    }
}

impl Open {
    /// Keys stay open when their profile is edited, so that no waiting request is lost.
    fn follow_profile(&mut self, used: &[Choice], engine: &Engine) {
        let are_same_keys = |choice: &&Choice| {
            choice.port == self.choice.port && [choice.part, self.choice.part] == [Part::Keys; 2]
        };
        if let Some(choice) =
            used.iter().find(are_same_keys).filter(|choice| **choice != self.choice)
        {
            engine.handle(Event::ProfileChanged(self.id, choice.profile.clone().into()));
            self.choice = choice.clone();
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
