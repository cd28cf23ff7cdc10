//! The command line. Each command keeps its own options, so nothing but `main` imports this.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, process};

use clap::error::{ContextKind, ErrorKind};
use clap::{CommandFactory, Parser, Subcommand};
use keyboard_broker::Options;
use support::bridges::Device;

use crate::commands::{ask, brain, devices, explain, firmware, tunnel, undo};
use crate::history::{list, report};
use crate::screen::KeyOptions;
use crate::setup::{HookTarget, Mode};
use crate::with_device::OnDevice;

const ABOUT: &str = "Say yes, no or stop to AI agents from a MIDI keyboard";
const START: &str = "\
To start:
  midi-console          opens the screen, which needs no keyboard
  midi-console setup    connects your agents
  midi-console doctor   checks that it all works

The broker is the background program that owns the keys. The screen and the
agents start it when they need it.";

const EVERYWHERE: &str = "Options for every command";

#[derive(Debug, Parser)]
#[command(name = "midi-console", version, about = ABOUT, long_about = format!("{ABOUT}\n\n{START}"))]
#[command(after_help = START, after_long_help = Device::SPECS)]
pub struct Cli {
    /// The folder for settings, state, the socket and the audit log [env: MIDI_CONSOLE_HOME]
    #[arg(long, global = true, value_name = "DIR", help_heading = EVERYWHERE)]
    pub home: Option<PathBuf>,
    /// Use a broker on another machine, through this forwarded socket
    #[arg(long, global = true, value_name = "PATH", help_heading = EVERYWHERE)]
    pub socket: Option<PathBuf>,
    /// Connect a device while the screen is open, such as sim; may be given more than once
    #[arg(long, value_name = "SPEC")]
    pub device: Vec<String>,
    #[command(flatten)]
    pub device_options: Device,
    #[command(flatten)]
    pub keys: KeyOptions,
    #[command(subcommand)]
    pub command: Option<Command>,
}

impl Cli {
    /// Parses the command line, or exits with the mistake.
    pub fn read() -> Self {
        let mut cli = Self::try_parse().unwrap_or_else(|mistake| {
            // A script's text may be `--help`, and status 0 would pass for a yes.
            let command = env::args_os().skip(1).find(|word| word == "ask" || word == "help");
            if command.is_some_and(|word| word == "ask") {
                let _ = mistake.print();
                process::exit(1);
            }
            match advice_for_the_original(&mistake) {
                Some(advice) => clap::Error::raw(mistake.kind(), format!("{advice}\n")).exit(),
                None => mistake.exit(),
            }
        });
        if let Some(Command::Explain(explain)) = &mut cli.command {
            explain.take_trailing_options();
        }
        // Clap's own rule for this would also refuse `--home` before a command.
        let names_device = !cli.device.is_empty() || cli.device_options != Device::default();
        if cli.command.is_some() && (cli.keys != KeyOptions::default() || names_device) {
            let mistake = "--device, --virtual-keys and broker options before a command would have \
                           no effect; give them alone for the screen, after `teleop` or `brain`, or broker \
                           options after `restart`";
            <Self as CommandFactory>::command().error(ErrorKind::ArgumentConflict, mistake).exit();
        }
        cli
    }
}

/// What to run in place of a command or an option of the Python midi-agent-console.
fn advice_for_the_original(mistake: &clap::Error) -> Option<&'static str> {
    let unknown =
        mistake.get(ContextKind::InvalidSubcommand).or(mistake.get(ContextKind::InvalidArg))?;
    Some(match unknown.to_string().as_str() {
        "serve" => {
            "the MCP server is `mcp-stdio` here; `midi-console setup` adds it to your agents"
        }
        "daemon" => {
            "the broker starts by itself; run `midi-console setup` once, and `midi-console` for the screen"
        }
        "token" => "there is no token, since nothing listens on a port; run `midi-console setup`",
        "--mqtt" => "a home is a device here; give `--device mqtt://HOST`",
        _ => return None,
    })
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Connect the agents on this machine to the console
    ///
    /// It adds hooks and the MCP server to each agent that it finds, and
    /// writes a config.toml if there is none. Each file is backed up before it is changed, and
    /// `midi-console hooks uninstall` undoes it.
    Setup(Mode),
    /// Check that everything works, and say how to fix what does not
    ///
    /// It starts the broker if none runs. Among several MIDI devices it asks for a key press, and
    /// remembers that one. It exits with 1 if a check fails.
    Doctor {
        /// Also have your own Claude Code run one `echo`, for you to approve; this costs one turn
        #[arg(long)]
        live: bool,
    },
    /// Connect or disconnect one agent, or all
    #[command(subcommand)]
    Hooks(Hooks),
    /// Start the broker at login, or stop doing so
    ///
    /// Only agents on other machines need this: those on this one start the broker themselves.
    #[command(subcommand)]
    Service(Service),
    /// Lend the keyboard to agents on another machine, over standard input and output
    ///
    /// The end that has --socket serves that socket there. The other end is at the desk.
    #[command(
        after_help = "Example:\n  midi-console tunnel -- ssh server midi-console --socket .mc.sock tunnel"
    )]
    Tunnel(tunnel::Options),
    /// Show the keyboard, the stop, the queue and the devices
    ///
    /// It starts nothing, and exits with 1 when no broker runs.
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Emergency stop: stop every device, freeze agents' commands, and deny every call
    ///
    /// It works with no broker, and outlasts a restart. No command clears it: hold a yes key, on the
    /// keyboard or on the screen. That resumes what is frozen; a hold on a black key ends it.
    Stop,
    /// Bring back files that an agent's call deleted or overwrote
    ///
    /// It shows the latest loss under the current folder, and restores it once you agree. It removes
    /// nothing, and first saves whatever it replaces.
    Undo(undo::Options),
    /// Put a script's question to the keys
    ///
    /// It exits with 0 for a yes, and with 1 for anything else.
    #[command(
        after_help = "Example:\n  midi-console ask --hold 'Deploy to production?' && ./deploy"
    )]
    Ask(ask::Options),
    /// Say no to a waiting request, with a reason for the agent
    Deny {
        /// The request, from `status`
        id: u64,
        /// Why, or what to do instead
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
        /// Also end the agent's turn, or tell it to where a hook cannot
        #[arg(long)]
        end_turn: bool,
    },
    /// End what a hold has granted, or a watch
    Revoke {
        /// The grant or the watch, from `status`
        #[arg(required_unless_present = "all", conflicts_with = "all")]
        id: Option<u64>,
        /// End every grant
        #[arg(long)]
        all: bool,
    },
    /// Leave every agent to its own prompts and rules, while you are away from the keyboard
    ///
    /// The emergency stop, undo and the gate on devices still apply.
    Off {
        /// For how long, such as 30m, 2h or 3d
        #[arg(long = "for", value_name = "DURATION", default_value = "8h")]
        #[arg(value_parser = crate::words::duration)]
        length: Duration,
    },
    /// Bring agents' calls to the keys again
    On,
    /// Free the keyboard, to make music
    ///
    /// Until `resume` the keys answer nothing and stop nothing. Requests go to the agents' own
    /// prompts, and devices cannot move.
    Pause,
    /// Take the keyboard back after a pause
    Resume,
    /// End the broker
    ///
    /// Its requests go back to the agents' own prompts, and an emergency stop stays latched. An
    /// agent's next session starts it again.
    Quit,
    /// Start the broker afresh, in the background
    ///
    /// It keeps its options, unless you give any. Edits to config.toml need no restart.
    Restart(Options),
    /// List the devices and their state, or adopt or forget some
    Devices(devices::Options),
    /// Drive a device with the keys, after one hold
    ///
    /// White right-hand keys drive forward, black ones back, and the pitch strip steers. Let go, or
    /// press a second key, to halt.
    /// To try it with no hardware: midi-console teleop --device sim
    #[command(after_long_help = Device::SPECS)]
    Teleop(Box<OnDevice>),
    /// Let a model work the car, with each step approved by you
    ///
    /// The model must be trained to call tools. `midi-console eval` shows how well it does.
    #[command(after_long_help = Device::SPECS)]
    Brain(Box<brain::Options>),
    /// List the brain's runs, or the steps of one
    Runs {
        /// Show the steps of the run with this id
        run: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Score a model on six tasks with the simulated car
    ///
    /// A script presses the keys of a broker of its own, so your console and devices are left alone.
    Eval(crate::eval::Options),
    /// Build the car's firmware and flash a board with it
    #[command(after_help = "Example:\n  midi-console firmware --board uno --port /dev/ttyACM0")]
    Firmware(firmware::Options),
    /// List the MIDI ports, each as real USB or virtual
    Ports,
    /// Print what the keyboard sends, or write a profile for it
    ///
    /// The console is paused meanwhile: the keys answer nothing and stop nothing.
    #[command(after_help = "Example:\n  midi-console learn --wizard --out mine.json")]
    Learn(crate::learn::Options),
    /// Say whether a shell command would need a hold, and why
    ///
    /// It is judged in the current folder, with your own rules, and is not run.
    #[command(after_help = "Example:\n  midi-console explain 'make && git push'")]
    Explain(explain::Options),
    /// Verify the audit log, or list its entries
    ///
    /// With no command it verifies the log's hash chain, and exits with 1 if that is damaged.
    Audit {
        #[command(subcommand)]
        action: Option<Audit>,
    },
    /// Show how often you were asked, and which rules would ask you less
    ///
    /// It changes nothing itself.
    Report(report::Options),
}

#[derive(Debug, Subcommand)]
pub enum Audit {
    /// Show the latest calls, each once, with how it ended
    List(list::Options),
}

#[derive(Debug, Subcommand)]
pub enum Hooks {
    /// Add our hooks and MCP server to an agent, or bring them up to date
    Install(HookTarget),
    /// Remove our hooks and MCP server from an agent, and nothing else
    Uninstall(HookTarget),
}

#[derive(Debug, Subcommand)]
pub enum Service {
    /// Add a systemd user unit, a launchd agent or a Windows start-up entry
    Install(Mode),
    /// Stop starting the broker at login
    Uninstall(Mode),
}
