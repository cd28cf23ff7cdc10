//! What the screen knows and decides. Messages and the time go in; effects come out.

mod controls;
mod driving;
pub mod losses;
pub mod reason;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode};
use protocol::gestures::LONGEST_PRESS;
use protocol::status::{Grant, GrantKind, Phase};
use protocol::{RequestId, Risk, Status};
use ratatui::layout::{Position, Rect};

use self::losses::{Loss, Picked, Remedy};
use self::reason::Refusal;
use super::host;
use super::keys::{ACTIVE_SENSING, Control, Finger, Keys};
use super::trail::Trails;
use crate::output;

const IDLE_FRAME: Duration = Duration::from_millis(250);
const HOLD_FRAME: Duration = Duration::from_millis(40);
const SENSING_INTERVAL: Duration = Duration::from_millis(200);
const NOTE_LIFE: Duration = Duration::from_secs(15);
/// Whoever restarted the broker gets to see it running before the screen replaces it.
const TAKE_OVER_DELAY: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub enum Message {
    Input(Input),
    Status(Box<Status>),
    Lost(Outage),
    Note(String),
    /// The latest losses, newest first.
    Losses(Vec<Loss>),
    SampleEnded(Risk, String),
    /// The terminal has gone, or the work that the screen was opened for is over.
    Close,
    Tick,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Midi(Vec<u8>),
    Deny(RequestId),
    Refuse(Refusal),
    HandBack(RequestId),
    Next,
    /// Do what this session's pad does.
    Pad(u8),
    EndGrants,
    /// To this tmux pane.
    GoTo(String),
    Stop,
    Halt,
    Sample(Risk),
    /// For the loss with this id.
    Remedy(Remedy, String),
    SupplyKeys,
    Quit,
}

/// Why there is no status to show.
#[derive(Debug)]
pub struct Outage {
    pub cause: String,
    /// The emergency stop is latched on disk.
    pub latched: bool,
}

#[derive(Debug, Default)]
pub enum Link {
    #[default]
    Connecting,
    Up {
        status: Box<Status>,
        since: Instant,
    },
    Down(Outage),
}

/// What a yes key would act on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Question {
    /// A new broker counts its requests from the start again.
    Request {
        broker: u32,
        id: RequestId,
    },
    ClearStop,
    /// Teleop or supervised motion, from its start to its end.
    Grant {
        broker: u32,
        id: RequestId,
    },
}

/// An event from the terminal.
#[derive(Debug, Clone)]
pub struct Input {
    pub event: Event,
    pub at: Instant,
    /// Other key presses came in the same instant, as when a terminal pastes without saying so.
    pub in_burst: bool,
}

/// What the person can see, and where.
#[derive(Debug, Default)]
pub struct Drawn {
    pub question: Option<Question>,
    /// Where each control of the piano is. Later ones lie on top.
    pub controls: Vec<(Rect, Control)>,
    /// Where each session's pad is, by its number.
    pub pads: Vec<(Rect, u8)>,
    /// The scroll position at which the request's last line shows.
    pub last_scroll: usize,
    pub page: usize,
}

impl Drawn {
    pub fn control_at(&self, position: Position) -> Option<Control> {
        self.controls
            .iter()
            .rev()
            .find(|(area, _)| area.contains(position))
            .map(|&(_, control)| control)
    }
}

#[derive(Debug, Default)]
pub struct App {
    pub link: Link,
    pub keys: Keys,
    /// The broker is this screen's child, and reads its keys.
    pub has_keys: bool,
    pub reports_release: bool,
    makes_up_releases: bool,
    /// The broker is on this machine, so the screen can start it.
    pub is_local: bool,
    /// The first line of the front request that is shown.
    pub scroll: usize,
    pub trails: Trails,
    pub losses: Vec<Loss>,
    /// There is one while the list of losses is open.
    pub picked: Option<Picked>,
    /// There is one while the person types a reason.
    pub refusal: Option<Refusal>,
    pub shows_help: bool,
    /// Why the bridges of `--device` cannot start.
    pub bridge_problems: Vec<String>,
    note: Option<(String, Instant)>,
    drawn: Drawn,
    /// When the question in `drawn` first appeared.
    drawn_since: Option<Instant>,
    /// Where releases are reported: the computer's keys that are down.
    fingers_down: HashSet<KeyCode>,
    last_arrow: Option<Instant>,
    samples: Vec<Risk>,
    sensed_at: Option<Instant>,
    take_over_at: Option<Instant>,
}

impl App {
    pub fn new(reports_release: bool, is_local: bool) -> Self {
        Self { reports_release, is_local, ..Self::default() }
    }

    pub fn status(&self) -> Option<&Status> {
        match &self.link {
            Link::Up { status, .. } => Some(status),
            _ => None,
        }
    }

    /// How much time has passed since the status was true.
    pub fn status_age(&self, now: Instant) -> Duration {
        match self.link {
            Link::Up { since, .. } => now.saturating_duration_since(since),
            _ => Duration::ZERO,
        }
    }

    pub fn question(&self) -> Option<Question> {
        let status = self.status()?;
        if status.estop {
            return Some(Question::ClearStop);
        }
        let broker = status.broker.pid;
        match self.grant() {
            Some(grant) => Some(Question::Grant { broker, id: grant.id }),
            None => status.queue.first().map(|front| Question::Request { broker, id: front.id }),
        }
    }

    /// The grant that has the keys.
    pub fn grant(&self) -> Option<&Grant> {
        use GrantKind::{AwaitingKey, Supervision, Teleop};
        self.status()?
            .grants
            .iter()
            .find(|grant| matches!(grant.kind, Teleop | AwaitingKey | Supervision))
    }

    pub fn has_binding(&self) -> bool {
        self.status().is_some_and(|status| {
            status.grants.iter().any(|grant| grant.kind == GrantKind::Binding)
        })
    }

    /// The screen's own latest remark.
    pub fn note(&self) -> Option<&str> {
        self.note.as_ref().map(|(text, _)| text.as_str())
    }

    pub fn has_samples(&self) -> bool {
        !self.samples.is_empty()
    }

    pub fn frame_time(&self) -> Duration {
        let phase = self.status().and_then(|status| status.gesture).map(|gesture| gesture.phase);
        let is_timed = phase == Some(Phase::Holding) || self.is_held_by(Finger::Arrow);
        if is_timed { HOLD_FRAME } else { IDLE_FRAME }
    }

    pub fn set_has_keys(&mut self, has_keys: bool) {
        if has_keys != self.has_keys {
            self.keys = Keys::default();
        }
        self.has_keys = has_keys;
    }

    pub fn set_bridge_problems(&mut self, problems: impl Iterator<Item = String>) {
        self.bridge_problems = problems.map(|problem| output::plain(&problem)).collect();
    }

    /// Records what the person can see, which is all that their keys may act on.
    pub fn shown(&mut self, drawn: Drawn, now: Instant) {
        if drawn.question != self.drawn.question {
            self.drawn_since = Some(now);
        }
        self.scroll = self.scroll.min(drawn.last_scroll);
        self.drawn = drawn;
    }

    pub fn update(&mut self, message: Message, now: Instant) -> Vec<Effect> {
        let mut effects = match message {
            Message::Input(input) => self.handle(&input),
            Message::Status(status) => {
                if matches!(self.link, Link::Down(_)) {
                    self.take_over_at = Some(now + TAKE_OVER_DELAY);
                }
                self.trails.extend(&status.devices);
                self.relink(Link::Up { status, since: now })
            }
            Message::Lost(outage) => self.relink(Link::Down(outage)),
            Message::Note(text) => {
                self.remark(&text, now);
                Vec::new()
            }
            Message::SampleEnded(risk, text) => {
                self.samples.retain(|&running| running != risk);
                self.remark(&text, now);
                Vec::new()
            }
            Message::Losses(losses) => {
                self.set_losses(losses);
                Vec::new()
            }
            Message::Close => vec![Effect::Quit],
            Message::Tick => self.tick(now),
        };
        effects.retain(|effect| !matches!(effect, Effect::Midi(bytes) if bytes.is_empty()));
        effects
    }

    fn relink(&mut self, link: Link) -> Vec<Effect> {
        let before = self.question();
        self.link = link;
        if self.question() == before {
            return Vec::new();
        }
        (self.scroll, self.picked, self.shows_help) = (0, None, false);
        vec![Effect::Midi(self.keys.cancel())]
    }

    fn tick(&mut self, now: Instant) -> Vec<Effect> {
        let mut effects = Vec::from_iter(self.lapse(now));
        self.note.take_if(|(_, since)| now > *since + NOTE_LIFE);
        let key = self
            .keys
            .held()
            .filter(|held| matches!(held.control, Control::Note(_) | Control::Pedal));
        // Under a grant a key is meant to stay down, and the broker has its own limits.
        if self.grant().is_none() && key.is_some_and(|key| now > key.since + LONGEST_PRESS) {
            self.remark("The key was down for too long, so it does not count. Try again.", now);
            effects.push(Effect::Midi(self.keys.cancel()));
        }
        if self.has_keys && self.sensed_at.is_none_or(|last| now >= last + SENSING_INTERVAL) {
            self.sensed_at = Some(now);
            effects.push(Effect::Midi(ACTIVE_SENSING.into()));
        }
        let is_due = self.take_over_at.take_if(|due| now >= *due).is_some();
        if is_due && self.is_local && !self.has_keys && self.status().is_some_and(host::lacks_keys)
        {
            effects.push(Effect::SupplyKeys);
        }
        effects
    }

    fn remark(&mut self, text: &str, now: Instant) {
        self.note = Some((output::plain(text), now));
    }
}
