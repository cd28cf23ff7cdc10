//! Connects one device, or one server's worth of devices, to the broker.
//!
//! The broker decides what may run. A bridge carries that out, reports what really happened, and
//! halts the device when the broker is gone. **A motion is never sent twice, and only the device's
//! own word confirms a stop.**
//!
//! ```text
//! broker <-socket-> runtime <-Link-> the kind's driver <-port or socket-> device
//!                                           |
//!                               its logic, with no I/O or clock
//! ```
//!
//! | module | holds |
//! |---|---|
//! | [`options`], [`config`] | the command line, and what it says to serve |
//! | [`runtime`] | the broker's connection, the device loop, the address lock |
//! | [`kinds`] | a folder for each kind of device, and how to add one |
//! | [`pictures`] | ffmpeg, and pictures on their way to a client |
//! | [`tls`] | certificates, for the kinds that dial a server |
//! | [`os`] | the clock, signals, and facts about serial ports |
//!
//! `support::bridges` reads a `SPEC`, and lets the other programs start a bridge.

mod config;
mod kinds;
mod options;
mod os;
mod password;
mod pictures;
mod runtime;
mod tls;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use protocol::{Endpoint, Home};
use support::bridges::{PROGRAM, Spec};

use crate::config::Config;
use crate::options::{Command, Options};
use crate::runtime::AddressLock;

fn main() -> ExitCode {
    support::usage::write_if_asked(|| [Options::command()]);
    let options = Options::parse();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    match run(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{PROGRAM}: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> anyhow::Result<()> {
    let home = Home::locate(options.home.as_deref())?;
    let socket = options.socket.as_deref().map(std::path::absolute).transpose()?;
    let endpoint = Endpoint::new(&home, socket.as_deref());
    let config = Config::new(options.device()?, options.for_eval.clone())?;
    let is_sim = matches!(config.spec, Spec::Sim(_));
    if options.for_eval.is_some() {
        anyhow::ensure!(is_sim, "--for-eval records a simulator; give sim");
        std::thread::spawn(exit_when_input_ends);
    }
    if options.detach {
        os::detach();
    }
    let lock = || AddressLock::take(&home, &config.spec, options.detach);

    let tokio = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = tokio.block_on(async {
        match &options.command {
            Some(Command::Check { may_move, for_mhs, .. }) => {
                // Each simulator is a car of its own, so checking one takes nothing from a bridge.
                let _lock = (!is_sim).then(lock).transpose()?;
                let limits = kinds::CheckLimits::new(&home, &endpoint, *may_move);
                kinds::check(&config, &home, limits, for_mhs).await
            }
            None => {
                runtime::run(&endpoint, lock()?, kinds::serves(&config), |link| {
                    kinds::serve(&config, &home, &endpoint, link)
                })
                .await
            }
        }
    });
    // A driver may never return from opening a port.
    tokio.shutdown_background();
    outcome
}

/// Only for a simulator, whose car ends with the process and so needs no halt.
fn exit_when_input_ends() {
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
    std::process::exit(0);
}
