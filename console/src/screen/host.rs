//! The screen's part in the broker's life: starting one, lending it keys, and leaving one behind.

use std::io::Write;
use std::process::Child;

use anyhow::{Result, ensure};
use protocol::client::Error;
use protocol::{ClientMessage, Status};
use support::{launch, run_record};

use crate::broker::{self, Console};
use crate::os;

pub struct Host {
    console: Console,
    /// From the command line. They win over those of a broker that is replaced.
    options: Vec<String>,
    own: Option<OwnBroker>,
}

/// A broker that reads the on-screen keys, and exits when they close.
struct OwnBroker {
    process: Child,
    keys: os::KeyWire,
    _tether: os::Tether,
    /// What it would have been started with, but for the screen.
    background_options: Vec<String>,
    replaced_another: bool,
}

/// Whether nothing is lost by restarting this broker to give it on-screen keys.
pub fn lacks_keys(status: &Status) -> bool {
    status.inputs.is_empty()
        && status.buddy.is_none()
        && !status.broker.options.iter().any(|option| option == "--buddy")
        && !status.paused
        && broker::raw_input(&status.broker.options).is_none_or(|path| path == "-")
}

impl Host {
    pub fn new(console: Console, options: Vec<String>) -> Self {
        Self { console, options, own: None }
    }

    /// Sees to it that there is a broker with keys, and returns what the person should know.
    pub fn start(&mut self, virtual_keys: bool) -> Result<Option<String>> {
        if self.console.forwarded().is_some() {
            ensure!(
                !virtual_keys && self.options.is_empty(),
                "with --socket the screen is a viewer; give keys and options on the broker's machine"
            );
            return Ok(None);
        }
        ensure!(
            broker::raw_input(&self.options).is_none_or(|path| path != "-" && !virtual_keys),
            "the screen needs its standard input, and on-screen keys need --midi-raw for \
             themselves; give --midi-raw a path, without --virtual-keys"
        );
        match self.console.status() {
            Err(Error::NoBroker(_)) if !virtual_keys => self.start_afresh()?,
            _ if virtual_keys => self.supply_keys()?,
            Ok(status) if lacks_keys(&status) && broker::raw_input(&self.options).is_some() => {
                self.console.make_way_for(&self.options)?;
                self.start_afresh()?;
            }
            Ok(status) if lacks_keys(&status) => self.supply_keys()?,
            Ok(status) if !self.options.is_empty() && self.options != status.broker.options => {
                let options = self.options.join(" ");
                return Ok(Some(format!(
                    "A broker was already running. To use your options: midi-console restart {options}"
                )));
            }
            _ => {}
        }
        Ok(None)
    }

    /// Only a broker can tell whether there is a keyboard that it can use.
    fn start_afresh(&mut self) -> Result<()> {
        launch::ensure_broker(&self.console.home, &self.options)?;
        if lacks_keys(&self.console.status()?) {
            self.console.end_broker()?;
            self.supply_keys()?;
        }
        Ok(())
    }

    /// Replaces whatever broker runs with one that takes the on-screen keys.
    pub fn supply_keys(&mut self) -> Result<()> {
        let options = match self.console.status() {
            Ok(status) if self.options.is_empty() => status.broker.options,
            _ => self.options.clone(),
        };
        let replaced_another = self.console.make_way_for(&options)?;
        self.close_own();
        let (keys, input) = os::key_wire()?;
        let process =
            launch::spawn_broker(&self.console.home, &broker::screen_options(&options), input)?;
        let background_options = broker::background_options(&options);
        let _tether = os::tether(&process)?;
        self.own = Some(OwnBroker { process, keys, _tether, background_options, replaced_another });
        Ok(())
    }

    pub fn has_keys(&mut self) -> bool {
        self.own.take_if(|own| !matches!(own.process.try_wait(), Ok(None)));
        self.own.is_some()
    }

    pub fn play(&mut self, bytes: &[u8]) {
        // After a lost byte the broker could mistake one gesture for another.
        if self.own.as_mut().is_some_and(|own| own.keys.write_all(bytes).is_err()) {
            self.close_own();
        }
    }

    /// Ends the screen's own broker, and starts another in the background if it would be missed.
    pub fn leave(mut self) -> Result<()> {
        if !self.has_keys() {
            return Ok(());
        }
        let status = self.console.status().unwrap_or_default();
        let has_input =
            status.buddy.is_some() || status.inputs.iter().any(|input| !input.on_screen);
        let successor = self.own.as_ref().filter(|own| own.replaced_another || has_input);
        let options = successor.map(|own| own.background_options.clone());
        run_record::remove(&self.console.home);
        self.close_own();
        if let Some(options) = options {
            launch::ensure_broker(&self.console.home, &options)?;
            if status.paused {
                self.console.tell(&ClientMessage::Pause)?;
            }
        }
        Ok(())
    }

    fn close_own(&mut self) {
        if let Some(OwnBroker { mut process, keys, _tether, .. }) = self.own.take() {
            drop(keys);
            if !broker::in_time(|| !matches!(process.try_wait(), Ok(None))) {
                let _ = process.kill();
                let _ = process.wait();
            }
        }
    }
}
