//! Reaches, stops and ends the broker, for the commands and the screen alike.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use keyboard_broker::Options;
use keyboard_broker::midi::Wishes;
use protocol::client::{Client, Error};
use protocol::{ClientMessage, Endpoint, Home, Status, transport};
use support::bridges::Wanted;
pub use support::latch::Stopped;
use support::launch::wsl;
use support::settings::{self, Settings};
use support::{frozen, latch, process, run_record};

use crate::os;

/// How long a broker gets to hand its requests back before it is killed.
const GRACE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(5);

const CLIENT_NAME: &str = "midi-console";

/// A home folder, and the broker that serves it or stands in for it.
#[derive(Debug, Clone)]
pub struct Console {
    pub home: Home,
    pub endpoint: Endpoint,
}

impl Console {
    pub fn locate(home: Option<&Path>, socket: Option<&Path>) -> Result<Self> {
        let home = Home::locate(home)?;
        let socket = socket.map(std::path::absolute).transpose()?.or_else(|| wsl::socket(&home));
        Ok(Self { endpoint: Endpoint::new(&home, socket.as_deref()), home })
    }

    /// The socket given by `--socket`.
    pub fn forwarded(&self) -> Option<&Path> {
        match &self.endpoint {
            Endpoint::Forwarded(socket) => Some(socket),
            _ => None,
        }
    }

    /// The arguments that point a relay at this console.
    pub fn relay_arguments(&self) -> Result<Vec<String>> {
        let socket = self.forwarded().map(|socket| ("--socket", socket));
        let mut arguments = Vec::new();
        for (flag, path) in [("--home", self.home.path())].into_iter().chain(socket) {
            let path = path.to_str().with_context(|| format!("give {flag} a UTF-8 path"))?;
            arguments.extend([flag.to_owned(), path.to_owned()]);
        }
        Ok(arguments)
    }

    pub fn connect(&self) -> Result<Client, Error> {
        Client::connect(&self.endpoint, CLIENT_NAME)
    }

    pub fn status(&self) -> Result<Status, Error> {
        self.connect()?.status()
    }

    pub fn tell(&self, message: &ClientMessage) -> Result<(), Error> {
        self.connect()?.call(message)?.into_estop().map(drop)
    }

    /// Keeps a bridge for `device` running for as long as the result lives.
    pub fn want(&self, device: &settings::Device) -> Wanted {
        Wanted::start(&self.home, &self.endpoint, device)
    }

    pub fn is_latched_on_disk(&self) -> bool {
        match self.forwarded() {
            Some(socket) => latch::heard_through(&self.home, socket).is_set(),
            None => latch::is_set(&self.home),
        }
    }

    /// What a stop has frozen on this machine, and how to release it, even with no broker running.
    pub fn frozen_in_words(&self) -> Option<String> {
        let processes = keyboard_broker::frozen_in(&self.home);
        let ways_out = frozen::ways_out(processes.len())?;
        let list = frozen::by_session(&Status::default().with_frozen(processes)).join("; ");
        Some(format!("Still frozen: {list}. Run `midi-console`. {ways_out}"))
    }

    /// A stop made while trying things out would otherwise surprise the next agent session.
    pub fn warn_if_stopped(&self) {
        if self.status().map_or_else(|_| self.is_latched_on_disk(), |status| status.estop) {
            crate::output::warn(
                "the emergency stop is latched, so agents' calls are denied; \
                 open `midi-console` and hold a yes key to clear it",
            );
        }
    }

    /// The emergency stop. On this machine it needs no broker.
    pub fn stop(&self) -> Result<Stopped> {
        let stopped = latch::stop(&self.endpoint, CLIENT_NAME)?;
        // The link may drop before any relay here has heard of it.
        let remembered = self
            .forwarded()
            .map_or(Ok(()), |socket| latch::heard_through(&self.home, socket).set());
        if let Err(error) = remembered {
            crate::output::warn(&format!(
                "this machine forgets the stop if its link drops: {error}"
            ));
        }
        Ok(stopped)
    }

    /// Ends the broker to make way for one with `options`, unless that one could not start.
    pub fn make_way_for(&self, options: &[String]) -> Result<bool> {
        let settings = Settings::load(&self.home)?;
        Wishes::new(
            &settings.keyboard,
            parse_options(options).profile.as_deref(),
            self.home.path(),
        )?;
        self.end_broker()
    }

    /// Ends the broker through the OS, waits until it is gone, and says whether there was one.
    /// No hook call starts it again, nor one that had died.
    pub fn end_broker(&self) -> Result<bool> {
        ensure!(
            self.forwarded().is_none(),
            "a broker behind --socket can only be ended on its own machine"
        );
        let pid = match transport::broker_pid(&self.home) {
            Err(Error::NoBroker(_)) => run_record::running_pid(&self.home),
            pid => Some(pid?),
        };
        run_record::remove(&self.home);
        let Some(pid) = pid else { return Ok(false) };
        for end in [os::ask_to_end, process::kill] {
            end(pid).with_context(|| format!("cannot end the broker (process {pid})"))?;
            if in_time(|| !process::is_running(pid)) {
                return Ok(true);
            }
        }
        bail!("the broker (process {pid}) does not end, even when killed; unplug the keyboard")
    }
}

/// Waits for a broker to exit, and says whether it did within the grace time.
pub fn in_time(mut has_exited: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + GRACE;
    while !has_exited() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}

/// `options` without what ties a broker to the process that started it.
pub fn background_options(options: &[String]) -> Vec<String> {
    parse_options(options).in_background().to_args()
}

/// `options` for a broker that reads the on-screen keys.
pub fn screen_options(options: &[String]) -> Vec<String> {
    let options =
        Options { midi_raw: Some("-".into()), midi_raw_out: None, ..parse_options(options) };
    [options.to_args(), vec!["--for-screen".into()]].concat()
}

/// The value of `--midi-raw`.
pub fn raw_input(options: &[String]) -> Option<String> {
    parse_options(options).midi_raw
}

/// Reads what [`Options::to_args`] wrote.
pub fn parse_options(arguments: &[String]) -> Options {
    #[derive(Parser)]
    #[command(no_binary_name = true, ignore_errors = true)]
    struct Arguments {
        #[command(flatten)]
        options: Options,
    }
    Arguments::try_parse_from(arguments).map(|parsed| parsed.options).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split_whitespace().map(str::to_owned).collect()
    }

    #[test]
    fn a_background_broker_keeps_all_but_the_ties_to_its_starter() {
        for (before, after) in [
            ("--profile nanokey2 --midi-raw - --midi-raw-out /out", "--profile nanokey2"),
            ("--midi-raw=- --any-port", "--any-port"),
            #[cfg(unix)]
            ("--midi-raw /dev/ttyUSB0", "--midi-raw /dev/ttyUSB0"),
        ] {
            assert_eq!(background_options(&words(before)), words(after));
        }
    }
}
