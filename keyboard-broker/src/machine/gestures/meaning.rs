//! What one press says to a question, before timing and other keys are considered.

use protocol::PlayedNote;

use super::Question;
use super::keyboard::{Button, Keyboard, Side, white_key_number};
use crate::store::audit::Gesture;

pub(super) const SLAM_NOTICE: &str = "That was a slam, which is never a yes. Press gently to approve. If this \
    keyboard has one fixed velocity, set \"fixed_velocity\" in its profile.";
const LEFT_KEY_NOTICE: &str = "White keys left of the split do nothing. Black keys say no, and \
    white keys right of the split say yes.";

/// What a yes picks, beyond saying yes.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::machine) enum Pick {
    Nothing,
    Option(u8),
    /// How far along its control a number was set, from 0 to 1.
    Position(f64),
    Note(PlayedNote),
    /// End what the stop has frozen, and leave it latched.
    EndFrozen,
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Yes(Pick),
    No(Gesture),
    /// With the reason, for the screen.
    Nothing(&'static str),
}

pub(super) fn meaning(
    question: Question,
    keyboard: &Keyboard,
    button: Button,
    velocity: u8,
    can_end_frozen: bool,
) -> Meaning {
    let needs_key =
        matches!(question, Question::Choice(..) | Question::Value(_) | Question::Note(_));
    let note = match (button, keyboard.side(button)) {
        (Button::Pedal, _) => {
            return match question {
                Question::Tap(_) | Question::TapOrHold(_) | Question::Value(_) => {
                    Meaning::Yes(Pick::Nothing)
                }
                _ => Meaning::Nothing("The pedal only taps. This needs a key."),
            };
        }
        (Button::Pad(_), Side::Neither) => return Meaning::Nothing("That pad answers nothing."),
        (Button::Pad(_), Side::No) if needs_key => return Meaning::No(Gesture::NoKey),
        (Button::Pad(_), Side::Yes) if needs_key => return Meaning::Nothing("This needs a key."),
        (Button::Pad(note) | Button::Key { note, .. }, _) => note,
    };
    let slam = keyboard.is_slam(velocity);
    match (question, keyboard.side(button)) {
        (Question::Note(_), _) => Meaning::Yes(Pick::Note(PlayedNote::new(note, velocity))),
        (Question::Choice(_, options), _) => match white_key_number(note) {
            Some(_) if slam => Meaning::Nothing(SLAM_NOTICE),
            Some(number) if number <= options => Meaning::Yes(Pick::Option(number)),
            Some(_) => {
                Meaning::Nothing("That key has no option. C is the first; a black key declines.")
            }
            None => Meaning::No(Gesture::NoKey),
        },
        (Question::Reset, Side::No) if can_end_frozen && !slam => Meaning::Yes(Pick::EndFrozen),
        (Question::Reset, Side::No | Side::Neither) => {
            Meaning::Nothing("Hold a yes key to clear the stop.")
        }
        (_, Side::No) => Meaning::No(Gesture::NoKey),
        (_, Side::Neither) => Meaning::Nothing(LEFT_KEY_NOTICE),
        (Question::Hold(_), Side::Yes) if slam => Meaning::No(Gesture::Slam),
        (_, Side::Yes) if slam => Meaning::Nothing(SLAM_NOTICE),
        (_, Side::Yes) => Meaning::Yes(Pick::Nothing),
    }
}
