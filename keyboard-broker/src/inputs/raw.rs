//! `--midi-raw`: MIDI bytes from standard input, a FIFO or a serial adapter.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Instant;

use anyhow::Context;
use profiles::Profile;
use protocol::{Home, text};
use support::port_lock::PortLock;

use super::{Feed, LOOK_EVERY, lights};
use crate::engine::{Engine, Problem};
use crate::machine::{Event, InputId, InputInfo, Part};
use crate::options::Cli;
use crate::os;

#[derive(Clone)]
pub(super) struct RawInput {
    engine: Arc<Engine>,
    info: Arc<Mutex<InputInfo>>,
}

impl RawInput {
    pub fn start(
        engine: &Arc<Engine>,
        home: &Home,
        path: &str,
        profile: Profile,
        cli: &Cli,
    ) -> anyhow::Result<Self> {
        let (on_screen, ends_broker) = (cli.for_screen, cli.for_screen || cli.for_eval);
        let (name, profile) = match path {
            _ if on_screen => ("on-screen keys".to_owned(), Profile::generic()),
            "-" => ("standard input".to_owned(), profile),
            _ => (text::line(path, 200), profile),
        };
        let lights_path = cli.options.midi_raw_out.as_deref().filter(|_| !on_screen);
        if let Some(path) = lights_path {
            let output = os::open_raw_output(Path::new(path))
                .with_context(|| format!("cannot write lights to {path}"))?;
            lights::start(engine, InputId::Raw, Box::new(output), Instant::now());
        }
        let has_lights = lights_path.is_some();
        let info =
            InputInfo { name, verified: false, on_screen, profile, part: Part::Both, has_lights };
        let input = Self { engine: Arc::clone(engine), info: Arc::new(Mutex::new(info)) };
        let reader = input.clone();
        if path == "-" {
            input.connect();
            thread::spawn(move || reader.follow_standard_input(ends_broker));
        } else {
            let opened =
                open(home, path).with_context(|| format!("cannot read MIDI from {path}"))?;
            let (home, path) = (home.clone(), path.to_owned());
            input.connect();
            thread::spawn(move || reader.follow_device(&home, &path, opened));
        }
        Ok(input)
    }

    pub fn set_profile(&self, profile: Profile) {
        let mut info = self.info();
        // The screen draws its own keys, whatever the real keyboard is like.
        if !info.on_screen && info.profile != profile {
            info.profile = profile.clone();
            self.engine.handle(Event::ProfileChanged(InputId::Raw, profile.into()));
        }
    }

    fn follow_standard_input(&self, ends_broker: bool) {
        self.read_to_end(io::stdin());
        if ends_broker {
            self.engine.ask_to_end();
        } else {
            let message = "standard input has ended, so there are no keys; start the broker again";
            self.engine.report(Problem::RawInput, Some(message.to_owned()));
        }
    }

    fn follow_device(&self, home: &Home, path: &str, mut opened: Opened) {
        loop {
            self.read_to_end(&opened.file);
            drop(opened);
            self.engine.report(Problem::RawInput, Some(format!("lost {path}; plug it in again")));
            opened = loop {
                thread::sleep(LOOK_EVERY);
                if let Ok(reopened) = open(home, path) {
                    break reopened;
                }
            };
            self.engine.report(Problem::RawInput, None);
            self.connect();
        }
    }

    fn connect(&self) {
        let info = self.info();
        self.engine.handle(Event::Connected(InputId::Raw, info.clone().into()));
    }

    fn read_to_end(&self, mut source: impl Read) {
        let (mut feed, mut buffer) = (Feed::new(&self.engine, InputId::Raw), [0; 256]);
        loop {
            match source.read(&mut buffer) {
                Ok(count @ 1..) => feed.push(&buffer[..count]),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        self.engine.handle(Event::Disconnected(InputId::Raw));
    }

    fn info(&self) -> MutexGuard<'_, InputInfo> {
        self.info.lock().expect("a panic ends the broker, so the lock is never poisoned")
    }
}

struct Opened {
    file: File,
    _lock: Option<PortLock>,
}

/// A bridge or a flasher on the same serial port would get some of the keys, and maybe a stop.
fn open(home: &Home, path: &str) -> io::Result<Opened> {
    let lock = || PortLock::take(home, path, "the broker, for --midi-raw");
    let _lock = os::is_port(Path::new(path)).then(lock).transpose()?;
    Ok(Opened { file: os::open_raw_input(Path::new(path))?, _lock })
}
