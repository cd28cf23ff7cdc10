//! Runs a host against the real firmware core, over a link with faults, in virtual time.
//!
//! | word | meaning |
//! |---|---|
//! | `+300` | that many milliseconds pass; with `freeze:300`, they do so for the board alone |
//! | `drive:1,2,3`, `ping` | a call; `~servo:0,90` is a grant's command |
//! | `stop`, `estop`, `reset`, `cancel` | the broker's other commands |
//! | `deaf`, `mute`, `late`, `heal` | requests are lost, replies are lost, replies are held, or none of that |
//! | `rate:2` | the next two requests get `ERR RATE`, as on an older board |
//! | `unplug`, `plug`, `reboot` | what they say |
//! | `hears:1,ESTOP`, `says:!,WDT` | a line to the board from elsewhere, or a made-up one from it |
//! | `answers:0,OK` | a made-up reply to the last request; `1` is the one before |

use std::mem;
use std::time::Duration;

use firmware::Simulator;
use protocol::RequestId;
use protocol::device::bridge::Command;
use protocol::device::{Report, Values};
use serde_json::{Value, json};

use crate::kinds::line::host::{Event, Host};
use crate::os::Time;

const ROUTINE: [&str; 4] = ["HELLO", "DESCRIBE", "STATE", "HB"];

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a test has few")]
pub enum Seen {
    /// A request, without its id.
    Line(String),
    Event(Event),
}

pub struct Rig {
    pub seen: Vec<(Time, Seen)>,
    pub calls: u64,
    host: Host,
    board: Simulator,
    booted: Time,
    now: Time,
    fault: String,
    held: Vec<u8>,
    rate_errors: u64,
    stops: u64,
    ids: Vec<String>,
}

impl Rig {
    /// A board that is not plugged in yet. The host's ids soon wrap around.
    pub fn new() -> Self {
        let (seen, fault, held) = (Vec::new(), "unplug".into(), Vec::new());
        let (host, board, now) = (Host::new(65_530), Simulator::new(), Time::ZERO);
        Self {
            seen,
            calls: 0,
            host,
            board,
            booted: now,
            now,
            fault,
            held,
            rate_errors: 0,
            stops: 0,
            ids: Vec::new(),
        }
    }

    /// Runs `script` on a board that has just come online.
    pub fn online(script: &str) -> Self {
        let mut rig = Self::new();
        rig.run("plug +20");
        rig.seen.clear();
        rig.run(script);
        rig
    }

    pub fn run(&mut self, script: &str) {
        for word in script.split_whitespace() {
            match word.strip_prefix('+') {
                Some(milliseconds) => self.wait(milliseconds.parse().unwrap()),
                None => self.act(word),
            }
            self.settle();
        }
    }

    fn act(&mut self, word: &str) {
        let (verb, rest) = word.split_once(':').unwrap_or((word, ""));
        let line = format!("{}\n", rest.replace(',', " "));
        match verb {
            "stop" | "estop" => {
                self.stops += 1;
                self.command(Command::Stop {
                    stop: self.stops,
                    emergency: verb == "estop",
                    action: None,
                });
            }
            "reset" => self.command(Command::Reset),
            "cancel" => self.command(Command::Cancel { job: RequestId(self.calls) }),
            "deaf" | "mute" | "late" | "heal" if self.fault == "unplug" => {}
            "deaf" | "mute" | "late" | "heal" => self.fault = verb.into(),
            "rate" => self.rate_errors = rest.parse().unwrap(),
            "freeze" => self.now += Duration::from_millis(rest.parse().unwrap()),
            "unplug" => {
                self.fault = verb.into();
                self.host.closed(self.now, "unplugged".into());
            }
            "plug" if self.fault != "unplug" => {}
            "plug" => {
                self.fault.clear();
                self.host.opened(self.now);
            }
            "reboot" => (self.board, self.booted) = (Simulator::new(), self.now),
            "hears" => self.board.receive(line.as_bytes()),
            "says" => self.held.extend(line.bytes()),
            "answers" => {
                let (back, reply) = line.split_once(' ').unwrap();
                let id = self.ids.iter().nth_back(back.parse().unwrap()).unwrap();
                self.held.extend(format!("{id} {reply}").bytes());
            }
            _ => self.call(verb, rest),
        }
    }

    fn call(&mut self, verb: &str, numbers: &str) {
        let action = verb.trim_start_matches('~').to_owned();
        let names: &[&str] = match action.as_str() {
            "drive" => &["left", "right", "ms"],
            "servo" => &["index", "degrees"],
            "led" => &["index", "r", "g", "b"],
            _ => &[],
        };
        let numbers: Vec<Value> = serde_json::from_str(&format!("[{numbers}]")).unwrap();
        let args = Values::from_iter(names.iter().map(|name| name.to_string()).zip(numbers));
        if verb.starts_with('~') {
            return self.command(Command::Stream { grant: RequestId(0), action, args });
        }
        self.calls += 1;
        self.command(Command::Run { job: RequestId(self.calls), action, args });
    }

    fn command(&mut self, command: Command) {
        self.host.command(self.now, command);
    }

    /// The host wakes only for the board's output and at its own deadline.
    fn wait(&mut self, milliseconds: u64) {
        for _ in 0..milliseconds {
            self.now += Duration::from_millis(1);
            if self.deliver() || self.now >= self.host.deadline() {
                self.settle();
            }
        }
    }

    fn settle(&mut self) {
        loop {
            if let Some(line) = self.host.poll_transmit(self.now) {
                self.transmit(&line);
            }
            while let Some(event) = self.host.poll_event() {
                self.seen.push((self.now, Seen::Event(event)));
            }
            if !self.deliver() {
                return assert!(self.host.deadline() > self.now, "the host would spin");
            }
        }
    }

    fn transmit(&mut self, line: &str) {
        let (id, request) = line.trim_end().split_once(' ').unwrap();
        self.ids.push(id.into());
        self.seen.push((self.now, Seen::Line(request.into())));
        self.board.advance(self.now - self.booted);
        if self.rate_errors > 0 {
            self.rate_errors -= 1;
            self.held.extend(format!("{id} ERR RATE\r\n").bytes());
        } else if self.fault != "deaf" {
            self.board.receive(line.as_bytes());
        }
    }

    /// Gives the host the board's output, a byte at a time, and says whether there was any.
    fn deliver(&mut self) -> bool {
        self.board.advance(self.now - self.booted);
        self.held.extend(self.board.take_output());
        match self.fault.as_str() {
            "late" => return false,
            "mute" | "unplug" => self.held.clear(),
            _ => {}
        }
        let output = mem::take(&mut self.held);
        output.chunks(1).for_each(|byte| self.host.receive(self.now, byte));
        !output.is_empty()
    }

    pub fn lines(&self) -> impl Iterator<Item = (Time, &str)> {
        self.seen.iter().filter_map(|(time, seen)| match seen {
            Seen::Line(line) => Some((*time, line.as_str())),
            Seen::Event(_) => None,
        })
    }

    pub fn reports(&self) -> impl Iterator<Item = (u64, &Report)> {
        self.seen.iter().filter_map(|(_, seen)| match seen {
            Seen::Event(Event::Report(job, report)) => Some((job.0, report)),
            _ => None,
        })
    }

    pub fn states(&self) -> impl Iterator<Item = &Values> {
        self.seen.iter().filter_map(|(_, seen)| match seen {
            Seen::Event(Event::State(state)) => Some(state),
            _ => None,
        })
    }

    pub fn board_is_moving(&self) -> bool {
        self.board.is_moving()
    }

    /// All but the routine, with `*` after a line that was repeated.
    pub fn trace(&self) -> String {
        let words = Vec::from_iter(self.seen.iter().filter_map(|(_, seen)| describe(seen)));
        let run = |run: &[String]| format!("{}{}", run[0], if run.len() > 1 { "*" } else { "" });
        Vec::from_iter(words.chunk_by(String::eq).map(run)).join(", ")
    }
}

fn describe(seen: &Seen) -> Option<String> {
    Some(match seen {
        Seen::Line(line) if ROUTINE.contains(&line.as_str()) => return None,
        Seen::Line(line) => line.clone(),
        Seen::Event(Event::State(_)) => return None,
        Seen::Event(Event::Online(_)) => "online".into(),
        Seen::Event(Event::Offline(_)) => "offline".into(),
        Seen::Event(Event::Stopped(stop, None)) => format!("confirmed {stop}"),
        Seen::Event(Event::Stopped(stop, _)) => format!("unconfirmed {stop}"),
        Seen::Event(Event::Report(job, report)) => {
            let [status, reason] = [json!(report.status), json!(report.reason)];
            let words = [status.as_str(), reason.as_str()].into_iter().flatten();
            words.fold(format!("#{}", job.0), |text, word| format!("{text} {word}"))
        }
    })
}
