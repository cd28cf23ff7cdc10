//! A Claude Desktop Buddy as an input: whether its link is trusted, and what it may answer.
//!
//! `wire` reads its lines, `display` writes what it shows, and `gestures::Buttons` judges presses.

mod display;
mod wire;

use std::time::Duration;

use protocol::status::{self, BuddyWants};
use protocol::text;
use serde::{Deserialize, Serialize};

use super::devices::Errand;
use super::gestures::{BuddyButton, Buttons, Question};
use super::queue::Asked;
use super::{ARMS_AFTER_SURPRISE, Effect, Machine, TICK, Time};
use wire::Heard;

const PROBE_EVERY: Duration = Duration::from_secs(3);
/// Opening its serial port may restart it, and it is deaf until it has booted.
const FIRST_PROBES_EVERY: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_secs(10);
const NAME_BYTES: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Transport {
    Bluetooth,
    Serial,
}

/// What the OS says of a link that has opened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LinkInfo {
    pub transport: Transport,
    /// A Bluetooth address or a USB identity. Other serial ports have none.
    pub address: Option<String>,
    /// It is paired, or on USB. None where the OS does not tell.
    pub verified: Option<bool>,
}

#[derive(Debug)]
pub enum BuddyEvent {
    Opened {
        info: LinkInfo,
        pinned: Option<String>,
        secret: [u8; 32],
    },
    Line(String),
    /// The last [`BuddyOrder::Send`] has been written.
    Delivered,
    /// The identity of a [`BuddyOrder::Pin`] is on disk.
    Pinned,
    Closed,
}

#[derive(Debug, Clone, PartialEq)]
pub enum BuddyOrder {
    /// No other follows until this one is delivered, so a slow link builds up no backlog.
    Send(String),
    Pin(Transport, String),
    /// It has become an input.
    Welcome,
    Close(Refusal),
}

/// Why a link is of no use.
#[derive(Debug, Clone, PartialEq)]
pub enum Refusal {
    Silent,
    NotEncrypted,
    NotThePinnedOne(String),
}

#[derive(Debug, Default)]
pub(super) struct Buddy {
    /// The setting that lets it approve dangerous requests although there are keys.
    pub dangerous_beside_keys: bool,
    link: Option<Link>,
}

#[derive(Debug)]
struct Link {
    info: LinkInfo,
    pinned: Option<String>,
    secret: [u8; 32],
    name: String,
    trust: Trust,
    heard_at: Time,
    probe_at: Time,
    /// What is being written, with the id of its prompt.
    in_flight: Option<Option<String>>,
    last_heartbeat: String,
}

#[derive(Debug)]
enum Trust {
    /// It is told nothing, and answers nothing.
    Stranger,
    BeingPinned,
    Input(Box<Buttons>),
}

impl Link {
    fn is_verified(&self) -> bool {
        self.info.verified == Some(true)
    }

    fn welcome(&mut self) -> BuddyOrder {
        let buttons = Buttons::new(self.name.clone(), self.is_verified(), self.secret);
        self.trust = Trust::Input(buttons.into());
        BuddyOrder::Welcome
    }

    /// Judges a reply to the probe.
    fn greet(&mut self, name: &str, says_encrypted: bool) -> Option<BuddyOrder> {
        let is_encrypted = says_encrypted && self.info.verified != Some(false);
        if self.info.transport == Transport::Bluetooth && !is_encrypted {
            return Some(BuddyOrder::Close(Refusal::NotEncrypted));
        }
        let Trust::Stranger = self.trust else { return None };
        self.name = text::line(if name.is_empty() { "Buddy" } else { name }, NAME_BYTES);
        let identity = self.info.address.clone().unwrap_or_else(|| format!("name:{}", self.name));
        Some(match &self.pinned {
            Some(pinned) if *pinned == identity => self.welcome(),
            Some(_) => BuddyOrder::Close(Refusal::NotThePinnedOne(identity)),
            None => {
                self.trust = Trust::BeingPinned;
                BuddyOrder::Pin(self.info.transport, identity)
            }
        })
    }
}

impl Buddy {
    fn buttons(&self) -> Option<&Buttons> {
        match &self.link.as_ref()?.trust {
            Trust::Input(buttons) => Some(buttons),
            _ => None,
        }
    }

    fn buttons_mut(&mut self) -> Option<&mut Buttons> {
        match &mut self.link.as_mut()?.trust {
            Trust::Input(buttons) => Some(buttons),
            _ => None,
        }
    }

    pub fn is_input(&self) -> bool {
        self.buttons().is_some()
    }

    pub fn notice(&self) -> Option<&'static str> {
        self.buttons()?.notice
    }

    /// No press made so far counts towards a yes.
    pub fn void(&mut self, now: Time) {
        if let Some(buttons) = self.buttons_mut() {
            buttons.withdraw(now);
        }
    }

    fn awaits_second_press(&self) -> bool {
        self.buttons()
            .and_then(Buttons::offer)
            .is_some_and(|it| it.wants == BuddyWants::SecondPress)
    }

    pub fn next_deadline(&self, now: Time) -> Option<Time> {
        let link = self.link.as_ref()?;
        let probe = link.in_flight.is_none().then_some(link.probe_at);
        let tick = self.awaits_second_press().then_some(now + TICK);
        let arming = self.buttons().and_then(|buttons| buttons.next_deadline(now));
        [Some(link.heard_at + SILENCE), probe, tick, arming].into_iter().flatten().min()
    }

    pub fn status(&self, now: Time) -> Option<status::Buddy> {
        let (link, offer) = (self.link.as_ref()?, self.buttons()?.offer());
        let buddy = status::Buddy::default()
            .with_name(&link.name)
            .with_bluetooth(link.info.transport == Transport::Bluetooth)
            .with_verified(link.is_verified())
            .with_wants(offer.map(|offer| offer.wants))
            .with_armed(offer.is_some_and(|offer| offer.is_armed(now, BuddyButton::A)));
        Some(buddy)
    }
}

/// Whether two buttons are enough for it. Motion needs a stop button, and grants need keys.
pub(super) fn suits_buttons(asked: &Asked) -> bool {
    matches!(asked.question(), Question::Tap(_) | Question::Hold(_))
        && !asked.errand.as_ref().is_some_and(Errand::needs_keys)
}

impl Machine {
    pub(super) fn hear_buddy(&mut self, event: BuddyEvent) {
        let now = self.now;
        match (event, &mut self.buddy.link) {
            (BuddyEvent::Opened { info, pinned, secret }, _) => {
                self.lose_buddy();
                self.buddy.link = Some(Link {
                    info,
                    pinned,
                    secret,
                    name: String::new(),
                    trust: Trust::Stranger,
                    heard_at: now,
                    probe_at: now,
                    in_flight: None,
                    last_heartbeat: String::new(),
                });
            }
            (BuddyEvent::Closed, _) => self.lose_buddy(),
            (BuddyEvent::Delivered, Some(link)) => {
                if let (Some(Some(id)), Trust::Input(buttons)) =
                    (link.in_flight.take(), &mut link.trust)
                {
                    buttons.shown(now, &id);
                }
            }
            (BuddyEvent::Pinned, Some(link @ Link { trust: Trust::BeingPinned, .. })) => {
                let order = link.welcome();
                self.order_buddy(order);
            }
            (BuddyEvent::Line(line), Some(link)) => match wire::read(&line) {
                Some(Heard::Status { name, is_encrypted }) => {
                    link.heard_at = now;
                    if let Some(order) = link.greet(&name, is_encrypted) {
                        self.order_buddy(order);
                    }
                }
                Some(Heard::Decision { id, button }) => self.press_buddy(&id, button),
                None => {}
            },
            _ => {}
        }
    }

    fn press_buddy(&mut self, id: &str, button: BuddyButton) {
        let now = self.now;
        if let Some(said) = self.buddy.buttons_mut().and_then(|it| it.press(now, id, button)) {
            // Whoever is at the keys did not see this coming.
            self.calm_at = now + ARMS_AFTER_SURPRISE;
            self.gestures.notice = None;
            self.obey(said);
        }
    }

    fn order_buddy(&mut self, order: BuddyOrder) {
        if matches!(order, BuddyOrder::Close(_)) {
            self.lose_buddy();
        }
        self.effects.push(Effect::Buddy(order));
    }

    fn lose_buddy(&mut self) {
        self.buddy.link = None;
        self.end_unanswerable();
        self.put_question();
    }

    /// Does what is due. It must come before whatever else happens at this time.
    pub(super) fn advance_buddy(&mut self, has_stalled: bool) {
        if self.buddy.link.as_ref().is_some_and(|link| link.heard_at + SILENCE <= self.now) {
            self.order_buddy(BuddyOrder::Close(Refusal::Silent));
        }
        // With nothing waiting the machine does not tick, and a gap means nothing.
        if has_stalled && (!self.queue.is_empty() || self.buddy.awaits_second_press()) {
            self.buddy.void(self.now);
        }
        self.put_buddy_question();
    }

    fn put_buddy_question(&mut self) {
        let takes_two_presses = self.buddy.dangerous_beside_keys || !self.has_keys();
        let suits = self.queue.front().is_some_and(suits_buttons);
        let question = self.gestures.question().filter(|_| !self.gestures.paused);
        let question = question.and_then(|question| match question {
            Question::Reset => takes_two_presses.then_some((question, true)),
            Question::Hold(_) => Some((question, suits && takes_two_presses)),
            _ => Some((question, suits)),
        });
        if let Some(buttons) = self.buddy.buttons_mut() {
            buttons.put(self.now, question);
        }
    }

    /// Brings the display up to date, and asks the Buddy whether it is still there.
    pub(super) fn update_buddy(&mut self) {
        self.put_buddy_question();
        if self.buddy.link.as_ref().is_none_or(|link| link.in_flight.is_some()) {
            return;
        }
        let offer = self.buddy.buttons().and_then(Buttons::offer);
        let (heartbeat, every) = match self.buddy.is_input() {
            true => (self.heartbeat(offer), PROBE_EVERY),
            false => (String::new(), FIRST_PROBES_EVERY),
        };
        let id = offer.map(|offer| offer.id.clone());
        let Some(link) = &mut self.buddy.link else { return };
        let is_due = link.probe_at <= self.now;
        if is_due || heartbeat != link.last_heartbeat {
            let mut lines = heartbeat.clone();
            if is_due {
                link.probe_at = self.now + every;
                lines.push_str(wire::PROBE);
            }
            (link.in_flight, link.last_heartbeat) = (Some(id), heartbeat);
            self.effects.push(Effect::Buddy(BuddyOrder::Send(lines)));
        }
    }
}
