//! The command line.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use profiles::Profile;
use support::settings::{Buddy, Feedback};

const HEADING: &str = "Broker options";

/// The broker: it owns the MIDI keyboard, and answers agents' requests with its keys
///
/// You seldom run it yourself: `midi-console` and the agents start it in the background.
#[derive(Debug, clap::Parser)]
#[command(name = "keyboard-broker", version)]
pub struct Cli {
    /// The folder for settings, state, the socket and the audit log [env: MIDI_CONSOLE_HOME]
    #[arg(long, value_name = "DIR")]
    pub home: Option<PathBuf>,

    #[command(flatten)]
    pub options: Options,

    /// Standard input is the screen's keys: take a keyboard as well, and exit with the screen
    #[arg(long, hide = true, requires = "midi_raw")]
    pub for_screen: bool,

    /// Standard input is a script's keys: leave the desktop alone, and exit with the script
    #[arg(long, hide = true, requires = "midi_raw", conflicts_with = "for_screen")]
    pub for_eval: bool,

    /// Leave the starter's session, so as to outlive it
    #[arg(long, hide = true)]
    pub detach: bool,

    /// Be no broker, but the child of one that holds its link to a Buddy
    #[arg(long, hide = true)]
    pub buddy_link: Option<String>,

    /// The Bluetooth device that this child is to look for
    #[arg(long, hide = true, requires = "buddy_link")]
    pub buddy_pinned: Option<String>,
}

/// The options that `midi-console` passes on. Each overrides `config.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, clap::Args)]
pub struct Options {
    /// The keyboard's profile, built in or a JSON file [default: picked from what is plugged in]
    #[arg(long, value_name = "NAME|FILE", value_parser = name_or_absolute_path)]
    #[arg(help_heading = HEADING)]
    pub profile: Option<String>,

    /// Accept a virtual MIDI port, whose keys other programs can press
    #[arg(long, help_heading = HEADING)]
    pub any_port: bool,

    /// Read MIDI bytes from a serial adapter, a FIFO or standard input (-), not from a keyboard
    #[arg(long, value_name = "PATH|-", value_parser = dash_or_absolute_path)]
    #[arg(help_heading = HEADING)]
    pub midi_raw: Option<String>,

    /// Write the lights of the profile's pads to a serial adapter, a FIFO or a file
    #[arg(long, value_name = "PATH", value_parser = absolute, requires = "midi_raw")]
    #[arg(help_heading = HEADING)]
    pub midi_raw_out: Option<String>,

    /// Play no sound
    #[arg(long, help_heading = HEADING)]
    pub quiet: bool,

    /// Play the cues on the sound device, or send them to a MIDI synthesizer [default: audio]
    #[arg(long, value_name = "audio|midi", value_parser = feedback(), hide_possible_values = true)]
    #[arg(help_heading = HEADING)]
    pub feedback: Option<Feedback>,

    /// Also take answers from a Claude Desktop Buddy, over Bluetooth LE or its serial port
    #[arg(long, value_name = "ble|PORT", value_parser = ble_or_port, help_heading = HEADING)]
    pub buddy: Option<String>,
}

impl Options {
    /// These options for a broker that has no standard input.
    pub fn in_background(&self) -> Self {
        match self.midi_raw.as_deref() {
            Some("-") => Self { midi_raw: None, midi_raw_out: None, ..self.clone() },
            _ => self.clone(),
        }
    }

    /// The arguments that give another broker these options.
    pub fn to_args(&self) -> Vec<String> {
        let feedback = self.feedback.map(|feedback| match feedback {
            Feedback::Audio => "audio",
            Feedback::Midi => "midi",
        });
        let valued = [
            ("--profile", self.profile.as_deref()),
            ("--midi-raw", self.midi_raw.as_deref()),
            ("--midi-raw-out", self.midi_raw_out.as_deref()),
            ("--feedback", feedback),
            ("--buddy", self.buddy.as_deref()),
        ];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        let switches = [self.any_port.then_some("--any-port"), self.quiet.then_some("--quiet")];
        valued.chain(switches.into_iter().flatten()).map(String::from).collect()
    }
}

fn feedback() -> impl TypedValueParser<Value = Feedback> {
    PossibleValuesParser::new(["audio", "midi"])
        .map(|name| if name == "midi" { Feedback::Midi } else { Feedback::Audio })
}

fn name_or_absolute_path(value: &str) -> std::io::Result<String> {
    if Profile::is_built_in(value) { Ok(value.to_owned()) } else { absolute(value) }
}

fn dash_or_absolute_path(value: &str) -> std::io::Result<String> {
    if value == "-" { Ok(value.to_owned()) } else { absolute(value) }
}

fn ble_or_port(value: &str) -> std::io::Result<String> {
    if value == Buddy::BLUETOOTH || cfg!(windows) { Ok(value.to_owned()) } else { absolute(value) }
}

/// A restarted broker has another working folder.
fn absolute(path: &str) -> std::io::Result<String> {
    Ok(std::path::absolute(Path::new(path))?.to_string_lossy().into_owned())
}
