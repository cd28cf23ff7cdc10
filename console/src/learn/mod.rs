//! `learn`: prints what a keyboard sends, or asks for each part of it and writes a profile.

mod save;
mod source;
pub mod which;
mod wizard;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use keyboard_broker::midi::Port;
use profiles::{Layout, Profile, UsbPattern};
use protocol::events::{EventKind, KeyEvent, note_name};

use crate::broker::Console;
use crate::output::say;
use crate::settings_file::SettingsFile;
use source::{Heard, Source};
use wizard::Wizard;

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Ask for each key and control in turn, and write a profile
    #[arg(long, requires = "out")]
    wizard: bool,
    /// Where to write the profile. A file that is there is backed up
    #[arg(long, value_name = "FILE", requires = "wizard")]
    out: Option<PathBuf>,
    /// Which white keys say yes: those of the right half, or all [default: ask, or halves]
    #[arg(long, requires = "wizard", value_parser = ["halves", "colours", "colors"])]
    layout: Option<String>,
    /// Name the new profile in config.toml, without asking
    #[arg(long = "use", requires = "wizard")]
    put_in_use: bool,
    /// Leave config.toml alone, without asking
    #[arg(long, requires = "wizard", conflicts_with = "put_in_use")]
    no_use: bool,
    /// Listen to the port that has this in its name [default: picked from what is plugged in]
    #[arg(long, value_name = "NAME", conflicts_with = "midi_raw")]
    port: Option<String>,
    /// Accept a virtual MIDI port
    #[arg(long)]
    any_port: bool,
    /// Read MIDI bytes from a serial adapter, a FIFO, a file or standard input (-)
    #[arg(long, value_name = "PATH|-")]
    midi_raw: Option<String>,
}

impl Options {
    fn can_type(&self) -> bool {
        self.midi_raw.as_deref() != Some("-")
    }
}

pub fn run(console: &Console, options: &Options) -> Result<()> {
    ensure!(
        console.forwarded().is_none(),
        "run `learn` on the keyboard's machine, without --socket"
    );
    if let Some(out) = &options.out {
        return run_wizard(console, options, &std::path::absolute(out)?);
    }
    let (sender, heard) = mpsc::channel();
    let _source = Source::open(console, options, sender)?;
    say!("Play something. Ctrl+C ends this.");
    while let Ok(Heard::Midi(event)) = heard.recv() {
        use io::Write as _;
        // The pause must end with the reader, as in `learn | head`.
        if writeln!(io::stdout(), "{}", describe(&event)).is_err() {
            break;
        }
    }
    Ok(())
}

fn run_wizard(console: &Console, options: &Options, out: &Path) -> Result<()> {
    let file = SettingsFile::open(out.to_owned())?;
    let (sender, heard) = mpsc::channel();
    let source = Source::open(console, options, sender.clone())?;
    if options.can_type() {
        say!("Enter skips a step.");
        thread::spawn(move || pass_lines(&sender));
    }
    let profile = interview(&heard).context("no key was heard, so no profile was written")?;
    let mut profile = pinned(profile, source.port.as_ref(), out);
    drop(source);

    let offer = |question: &str, flag: &str| {
        if options.can_type() && io::stdin().is_terminal() {
            return agrees(&heard, question);
        }
        say!("{question} Not without {flag}.");
        false
    };
    let colours = "White keys left of the split do nothing. Use the colours layout instead, \
                   where every white key says yes?";
    let layout = options.layout.as_deref();
    if layout.map_or_else(|| offer(colours, "--layout colours"), |layout| layout != "halves") {
        profile.layout = Layout::Colours;
    }
    summarise(&profile);
    save::write(&file, &profile)?;
    if options.put_in_use || (!options.no_use && offer("Make it the profile in use?", "--use")) {
        save::put_in_use(console, out)?;
    }
    Ok(())
}

fn pass_lines(heard: &Sender<Heard>) {
    for line in io::stdin().lines().map_while(Result::ok) {
        let _ = heard.send(Heard::Line(line));
    }
    // A script may have nothing to type, but a person who presses Ctrl+D is done.
    while io::stdin().is_terminal() && heard.send(Heard::End).is_ok() {
        thread::sleep(std::time::Duration::from_millis(100));
    }
}

fn interview(heard: &Receiver<Heard>) -> Option<Profile> {
    let (mut wizard, start, mut shown) = (Wizard::default(), Instant::now(), "");
    while let Some(prompt) = wizard.prompt() {
        if std::mem::replace(&mut shown, prompt) != prompt {
            say!("{prompt}");
        }
        match heard.recv_timeout(wizard.deadline().saturating_sub(start.elapsed())) {
            Ok(Heard::Midi(event)) => wizard.hear(start.elapsed(), &event),
            Ok(Heard::Line(_)) | Err(RecvTimeoutError::Timeout) => wizard.skip(start.elapsed()),
            Ok(Heard::End) | Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    wizard.profile()
}

fn agrees(heard: &Receiver<Heard>, question: &str) -> bool {
    // What was typed before the question is no answer to it.
    heard.try_iter().for_each(drop);
    say!("{question} [y/N]");
    match heard.iter().find(|event| !matches!(event, Heard::Midi(_))) {
        Some(Heard::Line(line)) => matches!(line.trim().to_lowercase().as_str(), "y" | "yes"),
        _ => false,
    }
}

/// Ties the profile to the port that it was learnt from. A raw input has no name and no id.
fn pinned(mut profile: Profile, port: Option<&Port>, out: &Path) -> Profile {
    let usb = port.and_then(|port| port.usb);
    profile.usb_id = usb.map(|id| UsbPattern { vendor: id.vendor, product: Some(id.product) });
    if usb.is_none() {
        profile.unverified.push("USB id: the input has none".to_owned());
    }
    profile.port_match = Some(port.map(|port| port.name.clone()).unwrap_or_default());
    profile.name = match port {
        Some(port) => port.name.clone(),
        None => out.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
    };
    profile
}

fn summarise(profile: &Profile) {
    if let Some((lowest, highest)) = profile.range {
        say!("{} keys, {} to {}.", highest - lowest + 1, note_name(lowest), note_name(highest));
    }
    match profile.layout {
        Layout::Halves => {
            say!("White keys from {} up say yes, and black keys no.", note_name(profile.split_note))
        }
        Layout::Colours => say!("White keys say yes, and black keys no."),
    }
    let facts = [
        (profile.fixed_velocity, "The velocity is fixed, so no press counts as a slam."),
        (profile.use_pads, "The keys are on channel 10, so pads there count as keys too."),
        (profile.approve_control.is_some(), "The pedal or sustain button counts as a tap."),
        (profile.reversed_pedal, "It is wired in reverse, which the profile allows for."),
    ];
    facts.iter().filter(|fact| fact.0).for_each(|fact| say!("{}", fact.1));
    profile.unverified.iter().for_each(|doubt| say!("Unverified: {doubt}."));
}

fn describe(event: &KeyEvent) -> String {
    let KeyEvent { channel, number, value, .. } = *event;
    let what = match event.kind {
        EventKind::NoteOn => format!("note on   {number} ({}) velocity {value}", note_name(number)),
        EventKind::NoteOff => format!("note off  {number} ({})", note_name(number)),
        EventKind::Control => format!("cc:{number:<6} {value}"),
        EventKind::PitchBend => format!("pitchbend {value}"),
        EventKind::AllNotesOff => return "all notes off".to_owned(),
        _ => "unknown".to_owned(),
    };
    format!("channel {channel:<2}  {what}")
}
