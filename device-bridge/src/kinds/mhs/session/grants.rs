//! Input that the person gives from the keyboard under a grant: manual axes, and bound settings.
//!
//! The hub repeats nothing, so a device's deadman timer stops it when the broker falls silent.

use std::collections::BTreeMap;
use std::mem;

use protocol::RequestId;
use protocol::device::Values;
use protocol::device::bridge::RESPONSE;
use serde_json::{Value, json};

use super::{Owner, Purpose, Session};
use crate::kinds::mhs::events::Output;
use crate::kinds::mhs::{MANUAL, SET};
use crate::os::Time;

#[derive(Debug, Default)]
pub struct Grants {
    hand: ManualInput,
    /// Each grant's newest setting, with its arrival, while an earlier one is still open.
    waiting: BTreeMap<RequestId, (Time, Values)>,
}

#[derive(Debug, Default, PartialEq, Eq)]
enum ManualInput {
    #[default]
    Off,
    On,
    /// It was on when Nerve came or went. What is at the other end now must not lurch into motion.
    AwaitsRelease,
}

impl Grants {
    pub fn interrupt(&mut self) {
        if self.hand == ManualInput::On {
            self.hand = ManualInput::AwaitsRelease;
        }
    }
}

impl Session {
    /// The broker binds no tool, since each call of one is asked about.
    pub(super) fn stream(&mut self, grant: RequestId, action: &str, args: Values) {
        match action {
            MANUAL => self.drive(&args),
            SET => {
                self.grants.waiting.insert(grant, (self.now, args));
                self.send_streams();
            }
            _ => {}
        }
    }

    pub(super) fn send_streams(&mut self) {
        for (grant, (arrived, values)) in mem::take(&mut self.grants.waiting) {
            let ours = Owner::Grant(grant);
            let is_ours =
                |purpose: &Purpose| matches!(purpose, Purpose::Set { owner, .. } if *owner == ours);
            let is_busy = self.asked.values().any(|(_, purpose)| is_ours(purpose));
            match (arrived + RESPONSE < self.now, is_busy) {
                // The grant may be over by now.
                (true, _) => {}
                (false, true) => drop(self.grants.waiting.insert(grant, (arrived, values))),
                (false, false) => self.run(ours, SET, values),
            }
        }
    }

    /// Zeroes the axes, and drops what has not left yet.
    pub(super) fn release(&mut self) {
        self.grants.waiting.clear();
        self.drive(&Values::new());
    }

    fn drive(&mut self, args: &Values) {
        let Some(manual) = &self.document.manual else { return };
        let axes = Values::from_iter(manual.axes.iter().map(|axis| {
            let asked = args.get(&axis.id).and_then(Value::as_f64).unwrap_or_default();
            (axis.id.clone(), asked.clamp(axis.min.min(0.0), axis.max.max(0.0)).into())
        }));
        self.grants.hand = match self.grants.hand {
            _ if axes.values().all(|value| value == 0.0) => ManualInput::Off,
            ManualInput::AwaitsRelease => return,
            _ => ManualInput::On,
        };
        let message = json!({"type": "manual", "axes": axes}).to_string();
        self.out.extend(self.nerve.map(|nerve| Output::Manual(nerve, message)));
    }
}
