//! Reads gestures from a Buddy's two buttons, of which it reports only a decision and a prompt's id.

use std::time::Duration;

use protocol::gestures::HOLD;
use protocol::status::BuddyWants;
use protocol::text;

use super::meaning::Pick;
use super::{Approval, Question, RESET_ARMS_AFTER, Said};
use crate::machine::{ARMS_AFTER, ARMS_AFTER_SURPRISE, Time};
use crate::store::audit::{Gesture, Source};

/// A is reported on release, for the prompt that is up by then, and may have been down this long.
const LONGEST_A: Duration = Duration::from_millis(600);
/// A first press that was forgotten must not leave a dangerous request one press from a yes.
const SECOND_PRESS_WITHIN: Duration = Duration::from_secs(10);
const ID_DIGITS: usize = 32;

const TOO_EARLY: &str = "That press on the Buddy came too early to count. Wait, then press again.";
const NEEDS_KEYS: &str = "The Buddy cannot approve this. Use the keys, or press B for no.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::machine) enum BuddyButton {
    A,
    B,
}

/// One prompt on the Buddy's display. It takes one press, whether or not that counts.
#[derive(Debug)]
pub(in crate::machine) struct Offer {
    pub id: String,
    pub question: Question,
    pub wants: BuddyWants,
    /// No press begun before this counts.
    not_before: Time,
    /// When it reached the Buddy, which over Bluetooth may be long after it was sent.
    shown_at: Option<Time>,
    lapses_at: Option<Time>,
}

impl Offer {
    /// From when a report of `button` is sure to be of a press begun after arming.
    fn counts_from(&self, button: BuddyButton) -> Option<Time> {
        let arms_at = self.not_before.max(self.shown_at? + ARMS_AFTER);
        Some(if button == BuddyButton::A { arms_at + LONGEST_A } else { arms_at })
    }

    pub fn is_armed(&self, now: Time, button: BuddyButton) -> bool {
        self.counts_from(button).is_some_and(|from| now >= from)
    }
}

/// The prompts of one link.
#[derive(Debug, Default)]
pub(in crate::machine) struct Buttons {
    name: String,
    verified: bool,
    /// Random, so that whoever has not seen a prompt cannot answer it.
    secret: [u8; 32],
    ids_made: u64,
    /// The question, and the first thing that it wants.
    asked: Option<(Question, BuddyWants)>,
    offer: Option<Offer>,
    calm_at: Time,
    /// Why the last press did nothing.
    pub notice: Option<&'static str>,
}

impl Buttons {
    pub fn new(name: String, verified: bool, secret: [u8; 32]) -> Self {
        Self { name, verified, secret, ..Self::default() }
    }

    pub fn offer(&self) -> Option<&Offer> {
        self.offer.as_ref()
    }

    /// Keeps a prompt up for `question`, which the Buddy may or may not be allowed to approve.
    pub fn put(&mut self, now: Time, question: Option<(Question, bool)>) {
        let asked = question.map(|(question, may_approve)| match question {
            Question::Tap(_) | Question::TapOrHold(_) if may_approve => {
                (question, BuddyWants::Press)
            }
            Question::Hold(_) | Question::Reset if may_approve => {
                (question, BuddyWants::FirstPress)
            }
            _ => (question, BuddyWants::Keys),
        });
        let has_lapsed =
            self.offer.as_ref().and_then(|offer| offer.lapses_at).is_some_and(|at| at <= now);
        if asked != self.asked || has_lapsed {
            self.withdraw(now);
            self.asked = asked;
        }
        if let (None, Some((question, wants))) = (&self.offer, asked) {
            let wait = if question == Question::Reset { RESET_ARMS_AFTER } else { Time::ZERO };
            self.raise(question, wants, self.calm_at.max(now + wait), None);
        }
    }

    /// Takes the prompt down, with any first press. The person may already be reaching for A.
    pub fn withdraw(&mut self, now: Time) {
        if self.offer.take().is_some() {
            self.calm_at = now + ARMS_AFTER_SURPRISE;
            self.notice = None;
        }
    }

    pub fn shown(&mut self, now: Time, id: &str) {
        if let Some(offer) = self.offer.as_mut().filter(|offer| offer.id == id) {
            offer.shown_at.get_or_insert(now);
        }
    }

    /// A late, repeated or unknown `id` says nothing, and changes nothing.
    pub fn press(&mut self, now: Time, id: &str, button: BuddyButton) -> Option<Said> {
        let offer = self.offer.take_if(|offer| offer.id == id)?;
        let Offer { question, wants, not_before, lapses_at, .. } = offer;
        self.notice = None;
        match (button, wants) {
            // The firmware takes no second press for an id, so the prompt goes up under a new one.
            _ if !offer.is_armed(now, button) => {
                self.notice = Some(TOO_EARLY);
                let wait = if wants == BuddyWants::SecondPress { HOLD } else { Time::ZERO };
                self.raise(question, wants, not_before.max(now + wait), lapses_at);
            }
            (BuddyButton::B, _) if question == Question::Reset => {}
            (BuddyButton::B, _) => return Some(Said::No(self.source(Gesture::ButtonB))),
            (BuddyButton::A, BuddyWants::Press) => return self.yes(question, Gesture::ButtonA),
            (BuddyButton::A, BuddyWants::SecondPress) => {
                return self.yes(question, Gesture::ButtonATwice);
            }
            (BuddyButton::A, BuddyWants::FirstPress) => {
                let lapses_at = Some(now + SECOND_PRESS_WITHIN);
                self.raise(question, BuddyWants::SecondPress, now + HOLD, lapses_at);
            }
            (BuddyButton::A, _) => self.notice = Some(NEEDS_KEYS),
        }
        None
    }

    pub fn next_deadline(&self, now: Time) -> Option<Time> {
        let offer = self.offer.as_ref()?;
        offer.counts_from(BuddyButton::A).into_iter().chain(offer.lapses_at).find(|&at| at > now)
    }

    fn raise(
        &mut self,
        question: Question,
        wants: BuddyWants,
        not_before: Time,
        lapses_at: Option<Time>,
    ) {
        self.ids_made += 1;
        let mut id = text::sha256_hex(&[&self.secret[..], &self.ids_made.to_be_bytes()].concat());
        id.truncate(ID_DIGITS);
        self.offer = Some(Offer { id, question, wants, not_before, shown_at: None, lapses_at });
    }

    fn yes(&self, question: Question, gesture: Gesture) -> Option<Said> {
        Some(Said::Yes(Approval { question, pick: Pick::Nothing, source: self.source(gesture) }))
    }

    fn source(&self, gesture: Gesture) -> Source {
        Source::keys(gesture, &self.name, self.verified)
    }
}
