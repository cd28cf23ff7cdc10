//! One danger in a call: its kind, and the part to blame.

use protocol::text;

use crate::kind::{Gravity, Kind};
use crate::loss::Stake;

/// The most bytes of a part that are kept. The screen shows fewer.
const MAX_PART: usize = 4096;
/// A reason quotes names from the call, which can be of any length.
const MAX_REASON: usize = 240;

/// One dangerous part of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub kind: Kind,
    /// What the part does, to follow "it".
    pub reason: String,
    /// The part of the call that is to blame.
    pub part: String,
    /// What would be lost, where the disk tells. `loss` works it out from `stakes`.
    pub loss: String,
    pub(super) files_lost: usize,
    pub(super) stakes: Vec<Stake>,
    pub(super) gravity: Gravity,
    /// No normal rule of the person's can set it aside.
    pub(super) is_firm: bool,
}

impl Finding {
    pub(super) fn new(kind: Kind, part: &str) -> Self {
        Self {
            kind,
            reason: kind.words().1.to_owned(),
            part: shortened(part),
            loss: String::new(),
            files_lost: 0,
            stakes: Vec::new(),
            gravity: kind.gravity(),
            is_firm: matches!(kind, Kind::Console | Kind::Custom),
        }
    }

    pub(super) fn unreadable(reason: &str, part: &str) -> Self {
        Self::new(Kind::Unreadable, part).because(reason)
    }

    /// Says what this very call does, in place of what any call of its kind does.
    pub(super) fn because(self, reason: impl AsRef<str>) -> Self {
        Self { reason: text::line(reason.as_ref(), MAX_REASON), ..self }
    }

    pub(super) fn with_gravity(self, gravity: Gravity) -> Self {
        Self { gravity, ..self }
    }

    /// Whether it is of the worst sort, which looks and sounds different from the rest.
    pub fn is_grave(&self) -> bool {
        self.gravity == Gravity::Grave
    }

    pub(super) fn too_long(part: &str) -> Self {
        Self::unreadable("is over 1 MiB, too long to check", part)
    }

    pub(super) fn too_deep(part: &str) -> Self {
        Self::unreadable("is nested over 64 deep, too deep to check", part)
    }

    pub(super) fn too_complex(part: &str) -> Self {
        Self::unreadable("is too complex to check", part)
    }

    pub(super) fn blame(&mut self, part: &str) {
        self.part = shortened(part);
    }
}

pub(super) fn shortened(part: &str) -> String {
    if part.len() > MAX_PART { text::block(part, MAX_PART) } else { part.to_owned() }
}
