//! Entries that could not be written, from their loss until the log has a `gap` entry for them.

use protocol::Home;
use support::marker::Marker;

use super::Event;

/// Set meanwhile, so that `audit` sees the gap, and the next broker does if this one dies.
pub(super) fn marker(home: &Home) -> Marker {
    Marker::new(home, "audit.gap")
}

#[derive(Debug)]
pub(super) struct Gap {
    marker: Marker,
    /// An earlier broker left it open, and its count died with it.
    is_inherited: bool,
    lost: usize,
}

impl Gap {
    pub fn new(home: &Home) -> Self {
        let marker = marker(home);
        Self { is_inherited: marker.is_set(), marker, lost: 0 }
    }

    /// The entry that the log is owed, if there is a gap.
    pub fn event(&self) -> Option<Event> {
        let entries = (!self.is_inherited).then_some(self.lost);
        (entries != Some(0)).then_some(Event::Gap { entries })
    }

    pub fn widen(&mut self, entries: usize) {
        self.lost += entries;
        if entries > 0 {
            // If no disk takes it, the count still reaches the log once that can be written.
            let _ = self.marker.set();
        }
    }

    /// For when its entry is on disk.
    pub fn close(&mut self) {
        if self.event().is_some() {
            (self.is_inherited, self.lost) = (false, 0);
            // At worst the gap is reported twice.
            let _ = self.marker.clear();
        }
    }
}
