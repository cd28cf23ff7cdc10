//! `midi-console`: the person's screen, set-up and commands. It is a client of the broker like any
//! other, except that the screen can start a broker as its child and lend it on-screen keys.
//!
//! | module | job |
//! |---|---|
//! | `cli` | the command line, which [`run`] routes |
//! | `screen` | the full-screen view of the queue, the keys and the devices |
//! | `commands` | the commands that fit in one file |
//! | `setup`, `doctor` | connecting agents, and checking that they are connected |
//! | `history` | `audit`, `audit list` and `report` |
//! | `learn` | the wizard that writes a keyboard's profile |
//! | `eval` | scoring a model on the simulated car |
//! | `broker`, `with_device` | reaching a broker, and getting a device for a command |
//! | `settings_file` | replacing a settings file, with a backup |
//! | `ports`, `relay_usage` | listing MIDI and serial ports; the relay's man page |
//! | `output`, `words`, `losses` | printing, and the phrases that the screen and the commands share |

mod broker;
mod cli;
mod commands;
mod doctor;
mod eval;
mod history;
mod learn;
mod losses;
mod os;
mod output;
mod ports;
mod relay_usage;
mod screen;
mod settings_file;
mod setup;
mod with_device;
mod words;

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

use crate::broker::Console;
use crate::cli::{Audit, Cli, Command, Hooks, Service};

fn main() -> ExitCode {
    support::usage::write_if_asked(|| [Cli::command(), relay_usage::command()]);
    match run(Cli::read()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::fail(&error);
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    let console = Console::locate(cli.home.as_deref(), cli.socket.as_deref())?;
    if !matches!(cli.command, Some(Command::Tunnel(_) | Command::Setup(_) | Command::Hooks(_)))
        && let Err(error) = support::launch::wsl::ensure_tunnel(&console.endpoint)
    {
        output::warn(&error.to_string());
    }
    let Some(command) = cli.command else {
        let devices =
            Vec::from_iter(cli.device.iter().map(|spec| cli.device_options.for_spec(spec)));
        return screen::run(&console, &cli.keys, &devices);
    };
    match command {
        Command::Setup(mode) => setup::run(&console, mode),
        Command::Doctor { live } => doctor::run(&console, live),
        Command::Hooks(Hooks::Install(target)) => setup::install_hooks(&console, &target),
        Command::Hooks(Hooks::Uninstall(target)) => setup::uninstall_hooks(&console, &target),
        Command::Service(Service::Install(mode)) => setup::service::install(&console, mode),
        Command::Service(Service::Uninstall(mode)) => setup::service::uninstall(mode),
        Command::Tunnel(options) => {
            commands::tunnel::run(&console, cli.socket.and(console.forwarded()), &options)
        }
        Command::Ask(options) => commands::ask::run(&console, options),
        Command::Status { json } => commands::status::run(&console, json),
        Command::Stop => commands::control::stop(&console),
        Command::Undo(options) => commands::undo::run(&console, &options),
        Command::Deny { id, reason, end_turn } => {
            commands::answers::deny(&console, id, reason, end_turn)
        }
        Command::Revoke { id, .. } => commands::answers::revoke(&console, id),
        Command::Off { length } => commands::answers::off(&console, length),
        Command::On => commands::answers::on(&console),
        Command::Pause => commands::control::pause(&console),
        Command::Resume => commands::control::resume(&console),
        Command::Quit => commands::control::quit(&console),
        Command::Restart(options) => commands::control::restart(&console, options.to_args()),
        Command::Devices(options) => commands::devices::run(&console, options),
        Command::Teleop(on) => commands::teleop::run(&console, &on),
        Command::Brain(options) => commands::brain::run(&console, *options),
        Command::Runs { run, json } => commands::runs::run(&console, run.as_deref(), json),
        Command::Eval(options) => eval::run(&options),
        Command::Firmware(options) => commands::firmware::run(&console, &options),
        Command::Ports => {
            ports::run();
            Ok(())
        }
        Command::Learn(options) => learn::run(&console, &options),
        Command::Explain(explain) => commands::explain::run(&console, &explain),
        Command::Audit { action: None } => history::verify(&console),
        Command::Audit { action: Some(Audit::List(options)) } => {
            history::list::run(&console, &options)
        }
        Command::Report(options) => history::report::run(&console, &options),
    }
}
