//! Everything that reaches the machine by a private way, and not over the socket.
//!
//! - `midi` finds the keyboard, checks that it is real hardware, and reads it.
//! - `raw` reads MIDI bytes from a stream: the on-screen keys, a FIFO or a serial adapter.
//! - `lights` writes to the lit pads of either.
//! - `buddy` keeps the link to a Buddy.
//! - `config` and `device_files` follow edits to the settings, the device policy and the adoptions.
//!
//! One thread, here, looks every second at what is plugged in and at those files. Each open input
//! reads on a thread of its own and runs the machine there, so no key waits for that look.

pub mod buddy;
mod config;
mod device_files;
mod lights;
pub mod midi;
mod raw;

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use crate::engine::{BuddyJob, Engine, InputJob, Problem};
use crate::machine::{Event, InputId};
use crate::midi_message::Parser;
use crate::options::Cli;
use buddy::BuddyInput;
pub use config::Config;
use device_files::DeviceFiles;
use midi::input::PortInputs;
use raw::RawInput;

/// How often to look for a new keyboard and for edited settings.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Returns once the inputs that are there now have been opened.
pub fn start(
    engine: &Arc<Engine>,
    config: Config,
    cli: &Cli,
    jobs: Receiver<InputJob>,
    buddy_jobs: Receiver<BuddyJob>,
) -> anyhow::Result<()> {
    let for_screen = cli.for_screen;
    let raw = config
        .midi_raw()
        .map(|path| RawInput::start(engine, config.home(), path, config.raw_profile(), cli))
        .transpose()?;
    let devices = DeviceFiles::open(engine, config.home());
    let buddy = BuddyInput::new(engine, config.home(), buddy_jobs);
    let engine = Arc::clone(engine);
    let (first_look, first_look_done) = mpsc::channel::<()>();
    thread::spawn(move || {
        let port = (raw.is_none() || for_screen).then(|| PortInputs::new(&engine));
        let mut inputs =
            Inputs { engine, config, devices, raw, port, buddy, paused: false, off_until: None };
        inputs.apply_config();
        inputs.look();
        drop(first_look);
        inputs.follow(&jobs);
    });
    // A MIDI service that hangs must not keep the broker from serving stops.
    let _ = first_look_done.recv_timeout(LOOK_EVERY);
    Ok(())
}

struct Inputs {
    engine: Arc<Engine>,
    config: Config,
    devices: DeviceFiles,
    raw: Option<RawInput>,
    port: Option<PortInputs>,
    buddy: BuddyInput,
    paused: bool,
    off_until: Option<u64>,
}

impl Inputs {
    fn follow(&mut self, jobs: &Receiver<InputJob>) {
        loop {
            match jobs.recv_timeout(LOOK_EVERY) {
                Ok(InputJob::Pause(paused)) => self.paused = paused,
                Ok(InputJob::Adopt(adoption)) => self.devices.adopt(adoption),
                Ok(InputJob::StoreBudgets(budgets)) => self.devices.store_budgets(&budgets),
                Ok(InputJob::LookNow) | Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            match self.config.reload_if_edited() {
                Some(Ok(())) => self.apply_config(),
                Some(Err(error)) => {
                    self.engine.report(
                        Problem::Settings,
                        Some(format!("{error}. The old values stay in use")),
                    );
                }
                None => {}
            }
            self.look();
        }
    }

    fn apply_config(&mut self) {
        self.engine.report(Problem::Settings, None);
        self.engine.publish_settings(self.config.settings());
        self.engine.handle(Event::SetStopKeys(self.config.settings().keyboard.stop_keys));
        self.engine.handle(Event::SetPushGrants(self.config.settings().grants.pushes));
        self.engine.handle(Event::SetBuddyDangerous(self.config.settings().buddy.dangerous));
        self.buddy.set_link(self.config.buddy());
        let unchecked = "--any-port is on, so the keyboard's identity is unchecked: other programs can press its keys";
        self.engine
            .report(Problem::Identity, self.config.wishes().any_port.then(|| unchecked.to_owned()));
        if let Some(raw) = &self.raw {
            raw.set_profile(self.config.raw_profile());
        }
    }

    fn look(&mut self) {
        let off_until = support::off::until(self.config.home());
        if std::mem::replace(&mut self.off_until, off_until) != off_until {
            self.engine.handle(Event::SetOffUntil(off_until));
        }
        self.devices.look(self.config.settings());
        match &mut self.port {
            Some(port) if self.paused => port.release(),
            Some(port) => port.look(self.config.wishes()),
            None => {}
        }
    }
}

/// Passes one input's bytes to the machine.
struct Feed {
    engine: Arc<Engine>,
    input: InputId,
    parser: Parser,
}

impl Feed {
    fn new(engine: &Arc<Engine>, input: InputId) -> Self {
        Self { engine: Arc::clone(engine), input, parser: Parser::default() }
    }

    fn push(&mut self, bytes: &[u8]) {
        for message in bytes.iter().filter_map(|&byte| self.parser.push(byte)) {
            self.engine.handle(Event::Midi(self.input, message));
        }
    }
}
