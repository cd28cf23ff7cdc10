//! A Claude Desktop Buddy as an input: whether its link is trusted, and what it may answer.
//!
//! A new link is only probed for its name. It becomes an input once it proves to be the Buddy that
//! was pinned on first use, and over Bluetooth to be encrypted. **Until then it is shown no request,
//! and its presses say nothing.**
//!
//! `wire` reads its lines, `display` writes what it shows, and `gestures::Buttons` judges presses.

mod display;
mod wire;

use std::time::Duration;

use protocol::status::{self, BuddyWants};
use protocol::text;
use serde_json::Value;

use super::gestures::{BuddyButton, Buttons, Gestures, Question, Said};
use super::{
    BuddyCommand, BuddyEvent, Context, Effect, LinkInfo, LinkRefusal, TICK, Time, Transport,
};
pub(super) use display::Scene;
use wire::Heard;

const PROBE_EVERY: Duration = Duration::from_secs(3);
/// Opening its serial port may restart it, and it is deaf until it has booted.
const FIRST_PROBES_EVERY: Duration = Duration::from_secs(1);
/// Long enough for a probe or two to go unanswered before the link counts as lost.
const SILENCE: Duration = Duration::from_secs(10);
const NAME_BYTES: usize = 100;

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
    last_heartbeat: Value,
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

    fn welcome(&mut self) -> BuddyCommand {
        let buttons = Buttons::new(self.name.clone(), self.is_verified(), self.secret);
        self.trust = Trust::Input(buttons.into());
        BuddyCommand::Welcome
    }

    /// Judges a reply to the probe.
    fn greet(&mut self, name: &str, says_encrypted: bool) -> Option<BuddyCommand> {
        let is_encrypted = says_encrypted && self.info.verified != Some(false);
        if self.info.transport == Transport::Bluetooth && !is_encrypted {
            return Some(BuddyCommand::Close(LinkRefusal::NotEncrypted));
        }
        let Trust::Stranger = self.trust else { return None };
        self.name = text::line(if name.is_empty() { "Buddy" } else { name }, NAME_BYTES);
        let identity = self.info.address.clone().unwrap_or_else(|| format!("name:{}", self.name));
        Some(match &self.pinned {
            Some(pinned) if *pinned == identity => self.welcome(),
            Some(_) => BuddyCommand::Close(LinkRefusal::NotThePinnedOne(identity)),
            None => {
                self.trust = Trust::BeingPinned;
                BuddyCommand::Pin(self.info.transport, identity)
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

    pub fn awaits_second_press(&self) -> bool {
        self.buttons()
            .and_then(Buttons::offer)
            .is_some_and(|offer| offer.wants == BuddyWants::SecondPress)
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

    /// Takes news of the link, and gives what a press has said, if anything.
    pub fn hear(&mut self, cx: &mut Context, event: BuddyEvent) -> Option<Said> {
        match (event, &mut self.link) {
            (BuddyEvent::Opened { info, pinned, secret }, _) => {
                self.link = Some(Link {
                    info,
                    pinned,
                    secret,
                    name: String::new(),
                    trust: Trust::Stranger,
                    heard_at: cx.now,
                    probe_at: cx.now,
                    in_flight: None,
                    last_heartbeat: Value::Null,
                });
            }
            (BuddyEvent::Closed, _) => self.link = None,
            (BuddyEvent::Delivered, Some(link)) => {
                let id = link.in_flight.take()??;
                self.buttons_mut()?.shown(cx.now, &id);
            }
            (BuddyEvent::Pinned, Some(link @ Link { trust: Trust::BeingPinned, .. })) => {
                cx.effects.push(Effect::Buddy(link.welcome()));
            }
            (BuddyEvent::Line(line), Some(link)) => match wire::read(&line)? {
                Heard::Status { name, is_encrypted } => {
                    link.heard_at = cx.now;
                    let command = link.greet(&name, is_encrypted)?;
                    self.link.take_if(|_| matches!(command, BuddyCommand::Close(_)));
                    cx.effects.push(Effect::Buddy(command));
                }
                Heard::Decision { id, button } => {
                    return self.buttons_mut()?.press(cx.now, &id, button);
                }
            },
            _ => {}
        }
        None
    }

    /// Closes a link that has stopped answering probes, and says whether there was one.
    pub fn close_if_silent(&mut self, cx: &mut Context) -> bool {
        let is_silent = self.link.take_if(|link| link.heard_at + SILENCE <= cx.now).is_some();
        cx.effects
            .extend(is_silent.then_some(Effect::Buddy(BuddyCommand::Close(LinkRefusal::Silent))));
        is_silent
    }

    /// Asks the Buddy what the keys are being asked. It may always say no, but not always yes.
    pub fn put(&mut self, now: Time, keys: &Gestures, suits_buttons: bool) {
        // Two presses prove less than a hold, so beside keys they count only if the person says so.
        let takes_two_presses = self.dangerous_beside_keys || !keys.can_answer();
        let question = keys.question().filter(|_| !keys.paused);
        let question = question.and_then(|question| match question {
            Question::Reset => takes_two_presses.then_some((question, true)),
            Question::Hold(_) => Some((question, suits_buttons && takes_two_presses)),
            _ => Some((question, suits_buttons)),
        });
        if let Some(buttons) = self.buttons_mut() {
            buttons.put(now, question);
        }
    }

    /// Brings the display up to date, and asks the Buddy whether it is still there.
    pub fn update<'a>(&mut self, cx: &mut Context, scene: impl FnOnce(Time) -> Scene<'a>) {
        let Some(link) = self.link.as_mut().filter(|link| link.in_flight.is_none()) else { return };
        let (heartbeat, offer, every) = match &link.trust {
            Trust::Input(buttons) => {
                (scene(cx.now).heartbeat(buttons.offer()), buttons.offer(), PROBE_EVERY)
            }
            _ => (Value::Null, None, FIRST_PROBES_EVERY),
        };
        let is_due = link.probe_at <= cx.now;
        if is_due || heartbeat != link.last_heartbeat {
            let mut fields = heartbeat.as_object().cloned();
            // Entries count as news even when they are the same, and would keep its screen awake.
            if let Some(fields) = fields.as_mut().filter(|_| heartbeat == link.last_heartbeat) {
                fields.shift_remove("entries");
            }
            let mut lines =
                fields.map(|fields| format!("{}\n", Value::from(fields))).unwrap_or_default();
            if is_due {
                link.probe_at = cx.now + every;
                lines.push_str(wire::PROBE);
            }
            link.in_flight = Some(offer.map(|offer| offer.id.clone()));
            link.last_heartbeat = heartbeat;
            cx.effects.push(Effect::Buddy(BuddyCommand::Send(lines)));
        }
    }
}
