//! Where `learn` gets its events, while the broker is kept from acting on them.

use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use keyboard_broker::midi::{
    self, Connection, DEAF_AFTER_OPENING, OpenError, Parser, Part, Port, Trouble, Wishes,
};
use profiles::Profile;
use protocol::ClientMessage;
use protocol::client::Error;
use protocol::events::{EventKind, KeyEvent};

use super::Options;
use crate::broker::{self, Console};
use crate::output::{plain, say, warn};

const POLL: Duration = Duration::from_millis(20);
const RENEW_EVERY: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub enum Heard {
    Midi(KeyEvent),
    /// A line typed on standard input.
    Line(String),
    End,
}

/// An open input. Dropping it frees the port, and then gives the keyboard back to the broker.
pub struct Source {
    pub port: Option<Port>,
    _connection: Option<Connection>,
    _loan: Sender<()>,
}

impl Source {
    pub fn open(console: &Console, options: &Options, heard: Sender<Heard>) -> Result<Self> {
        let (loan, brokers_input) = borrow(console)?;
        let mut source = Self { port: None, _connection: None, _loan: loan };
        let is_brokers = |path: &str| {
            let real = |path: &str| Path::new(path).canonicalize().unwrap_or_else(|_| path.into());
            brokers_input.as_deref().is_some_and(|theirs| real(theirs) == real(path))
        };
        let wants_port = options.port.is_some() || options.any_port;
        match options.midi_raw.as_deref() {
            Some("-") => Feed::new(heard).follow(io::stdin()),
            // Two readers of one input would each get a part of its bytes.
            Some(path) if is_brokers(path) => follow_broker(console, heard)?,
            None if brokers_input.is_some() && !wants_port => follow_broker(console, heard)?,
            Some(path) => {
                let path = Path::new(path);
                let opened = if path.is_file() {
                    std::fs::File::open(path)
                } else {
                    keyboard_broker::os::open_raw_input(path)
                };
                let file = opened.context(format!("cannot read MIDI from {}", path.display()))?;
                Feed::new(heard).follow(file);
            }
            None => {
                let port = find_port(options)?;
                source._connection = Some(open_port(&port, &heard)?);
                say!("Listening to {}.", port.name);
                source.port = Some(port);
            }
        }
        Ok(source)
    }
}

/// Pauses the broker until the sender is dropped. Also gives its raw input, if it has only that.
fn borrow(console: &Console) -> Result<(Sender<()>, Option<String>)> {
    let ask = |console: &Console| {
        let mut client = console.connect()?;
        client.call(&ClientMessage::Borrow).map(|_| client)
    };
    let (mut client, raw_input) = match ask(console) {
        Ok(mut client) => {
            let status = client.status()?;
            say!("The console is paused meanwhile: the keys answer nothing and stop nothing.");
            let on_screen = status.inputs.iter().any(|input| input.on_screen);
            (Some(client), broker::raw_input(&status.broker.options).filter(|_| !on_screen))
        }
        Err(Error::NoBroker(_)) => (None, None),
        Err(error) => return Err(error).context("cannot borrow the keyboard from the broker"),
    };
    let (loan, returned) = mpsc::channel();
    let console = console.clone();
    // A broker that starts or is resumed meanwhile must not take these presses for answers.
    thread::spawn(move || {
        while returned.recv_timeout(RENEW_EVERY) == Err(mpsc::RecvTimeoutError::Timeout) {
            if client.as_mut().is_none_or(|client| client.call(&ClientMessage::Borrow).is_err()) {
                client = ask(&console).ok();
            }
        }
    });
    Ok((loan, raw_input))
}

fn follow_broker(console: &Console, heard: Sender<Heard>) -> Result<()> {
    let mut client = console.connect()?;
    let mut events_after =
        move |after| client.call(&ClientMessage::Events { after })?.into_events();
    let mut seen = events_after(0)?.last().map_or(0, |event| event.seq);
    say!("Listening to the broker's raw input.");
    thread::spawn(move || {
        while let Ok(events) = events_after(seen) {
            for event in events {
                // The broker keeps only so many. A lost key would put every later step out of turn.
                if event.seq != seen + 1 {
                    warn("events came too fast, and some were lost");
                }
                seen = event.seq;
                let _ = heard.send(Heard::Midi(event));
            }
            thread::sleep(POLL);
        }
        heard.send(Heard::End)
    });
    Ok(())
}

/// The port that the broker would pick, or the one that `--port` names. A real one comes first.
fn find_port(options: &Options) -> Result<Port> {
    let named = |part: &String| Profile {
        name: plain(part),
        port_match: Some(part.clone()),
        ..Profile::generic()
    };
    let mut wishes = Wishes { profile: options.port.as_ref().map(named), ..Wishes::default() };
    let choose = |ports: Vec<Port>, wishes: &Wishes| {
        let mut choices = midi::choose(&ports, wishes);
        choices.used.retain(|choice| choice.part == Part::Keys);
        choices
    };
    let mut choices = choose(midi::list_ports(), &wishes);
    if choices.used.is_empty() && options.any_port {
        wishes.any_port = true;
        choices = choose(midi::list_shared_ports(), &wishes);
    }
    match (&choices.used[..], choices.trouble, &options.port) {
        ([choice], ..) => Ok(choice.port.clone()),
        ([_, ..], ..) => bail!("several ports could be the keyboard; name one with --port"),
        (_, None | Some(Trouble::NoneFits(_)), Some(part)) => {
            bail!("no port has {part:?} in its name; `midi-console ports` lists them")
        }
        (_, None, None) => {
            bail!("no MIDI keyboard is plugged in; plug one in, or give --any-port or --midi-raw")
        }
        (_, Some(trouble), _) => Err(trouble.into()),
    }
}

/// The first of `ports` on which a key is pressed. `prompt` is called once they are all heard.
pub fn first_to_play<'a>(
    console: &Console,
    ports: &'a [Port],
    prompt: impl FnOnce(),
    patience: Duration,
) -> Result<Option<&'a Port>> {
    let _loan = borrow(console)?;
    // One that another program has is less likely to be the keyboard.
    let open = Vec::from_iter(ports.iter().filter_map(|port| {
        let (sender, heard) = mpsc::channel();
        let connection = open_port(port, &sender).inspect_err(|error| warn(&format!("{error:#}")));
        Some((port, heard, connection.ok()?))
    }));
    prompt();
    let deadline = Instant::now() + patience;
    while !open.is_empty() && Instant::now() < deadline {
        let is_key = |heard| matches!(heard, Heard::Midi(KeyEvent { kind: EventKind::NoteOn, .. }));
        if let Some((port, ..)) = open.iter().find(|(_, heard, _)| heard.try_iter().any(is_key)) {
            return Ok(Some(port));
        }
        thread::sleep(POLL);
    }
    Ok(None)
}

/// Tries for a while, since the broker lets go of the port just after it has been asked to.
fn open_port(port: &Port, heard: &Sender<Heard>) -> Result<Connection> {
    let mut opened = Err(OpenError::Busy(None));
    broker::in_time(|| {
        let deaf_until = Instant::now() + DEAF_AFTER_OPENING;
        opened = midi::open(port, Feed { deaf_until, ..Feed::new(heard.clone()) });
        !matches!(opened, Err(OpenError::Busy(_)))
    });
    let connection = opened.with_context(|| format!("cannot open \"{}\"", port.name))?;
    thread::sleep(DEAF_AFTER_OPENING);
    Ok(connection)
}

/// Turns an input's bytes into events.
struct Feed {
    parser: Parser,
    heard: Sender<Heard>,
    deaf_until: Instant,
}

impl Feed {
    fn new(heard: Sender<Heard>) -> Self {
        Self { parser: Parser::default(), heard, deaf_until: Instant::now() }
    }

    fn follow(mut self, input: impl Read + Send + 'static) {
        thread::spawn(move || {
            for byte in io::BufReader::new(input).bytes().map_while(Result::ok) {
                midi::Receiver::bytes(&mut self, &[byte]);
            }
            midi::Receiver::lost(&mut self);
        });
    }
}

impl midi::Receiver for Feed {
    fn bytes(&mut self, bytes: &[u8]) {
        if Instant::now() < self.deaf_until {
            return;
        }
        for event in bytes.iter().filter_map(|&byte| self.parser.push(byte)?.to_event()) {
            let _ = self.heard.send(Heard::Midi(event));
        }
    }

    fn lost(&mut self) {
        let _ = self.heard.send(Heard::End);
    }
}
