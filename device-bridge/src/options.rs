//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use support::bridges::Device;

const USAGE: &str = "device-bridge [OPTIONS] <SPEC>
       device-bridge [OPTIONS] check [--move] <SPEC>";

/// Connects a device to the console, so that agents can use it with your approval
///
/// It runs until Ctrl-C, and waits for a broker. `midi-console --device SPEC` starts both.
#[derive(Debug, Parser)]
#[command(name = "device-bridge", version, subcommand_negates_reqs = true, override_usage = USAGE)]
#[command(after_help = Device::SPECS)]
pub struct Options {
    /// The device to connect; see below
    #[arg(required = true)]
    spec: Option<String>,
    /// The id that agents know it by [default: sim, or the name of the port, the host or the project]
    #[arg(long, value_name = "ID")]
    name: Option<String>,
    #[command(flatten)]
    device_options: Device,
    /// The folder for settings, state, the socket and the audit log [env: MIDI_CONSOLE_HOME]
    #[arg(long, global = true, value_name = "DIR")]
    pub home: Option<PathBuf>,
    /// Use a broker on another machine, through this forwarded socket
    #[arg(long, global = true, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// Leave the terminal, and end when no program wants the device any more
    #[arg(long, hide = true)]
    pub detach: bool,
    /// Note in this file each line that the simulator receives, and exit when standard input ends
    #[arg(long, hide = true, value_name = "FILE")]
    pub for_eval: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Test a board's or an MHS device's own safety rules, before you trust it
    ///
    /// It prints a line for each rule, and exits with 1 if any fails. Nothing moves without --move.
    /// End the device's bridge first.
    Check {
        /// The device: sim, a serial port such as COM5 or /dev/ttyUSB0[@BAUD], or mhs:SOCKET
        spec: String,
        /// Also move it, and run an MHS device's tools. Lift a car off the ground first
        #[arg(long = "move")]
        may_move: bool,
        #[command(flatten)]
        for_mhs: crate::kinds::mhs::check::Options,
    },
}

impl Options {
    pub fn device(&self) -> anyhow::Result<Device> {
        let spec = match (&self.spec, &self.command) {
            (Some(spec), None) | (None, Some(Command::Check { spec, .. })) => spec,
            _ => anyhow::bail!("name one device: after `check` to test it, or alone to connect it"),
        };
        let mut device = self.device_options.for_spec(spec);
        device.name.clone_from(&self.name);
        Ok(device)
    }
}
