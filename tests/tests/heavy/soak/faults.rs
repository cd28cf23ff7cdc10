//! What befalls the sessions, the devices and the clock, beside each of the person's steps.

use super::agents::SESSIONS;
use super::devices::{DEVICES, is_robot};
use super::history::Time;
use super::sessions::Session;
use super::signals::{freeze, thaw};
use super::world::World;

const YEAR: i64 = 365 * 24 * 3600;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    KillSession,
    FreezeSession,
    /// A relay is killed, or a tool call cancelled.
    GiveUp,
    KillBridge,
    FreezeBridge,
    CutLink,
    LoseReplies,
    ClockBack,
    ClockForward,
}

impl Fault {
    pub const ALL: [Self; 9] = [
        Self::KillSession,
        Self::FreezeSession,
        Self::GiveUp,
        Self::KillBridge,
        Self::FreezeBridge,
        Self::CutLink,
        Self::LoseReplies,
        Self::ClockBack,
        Self::ClockForward,
    ];
}

/// The faults that last, each with the index of its session or device, and its end.
#[derive(Default)]
pub struct Faults(Vec<(Fault, usize, Time)>);

impl Faults {
    /// Tells whether it found something to strike.
    pub fn strike(&mut self, world: &mut World, fault: Fault) -> bool {
        let Some(index) = self.victim(world, fault) else { return false };
        let sessions = &mut world.agents.sessions;
        match fault {
            Fault::KillSession => {
                sessions[index] = Session::start(&world.host, sessions[index].name.clone());
            }
            Fault::FreezeSession => sessions[index].processes().for_each(freeze),
            Fault::GiveUp => sessions[index].give_up(),
            Fault::KillBridge => world.devices[index].bridge.kill(),
            Fault::FreezeBridge => freeze(&mut world.devices[index].bridge),
            Fault::CutLink => world.devices[index].set_linked(false),
            Fault::LoseReplies => world.devices[index].set_mute(true),
            Fault::ClockBack => world.host.set_clock(-world.random.i64(YEAR..20 * YEAR)),
            Fault::ClockForward => world.host.set_clock(world.random.i64(YEAR..20 * YEAR)),
        }
        self.0.push((fault, index, world.now() + world.some(0..3000)));
        true
    }

    /// Ends those that are due by `time`.
    pub fn heal(&mut self, world: &mut World, time: Time) {
        for (fault, index, _) in self.0.extract_if(.., |(.., end)| *end <= time) {
            match fault {
                Fault::FreezeSession => world.agents.sessions[index].processes().for_each(thaw),
                Fault::FreezeBridge => thaw(&mut world.devices[index].bridge),
                Fault::CutLink => world.devices[index].set_linked(true),
                Fault::LoseReplies => world.devices[index].set_mute(false),
                _ => {}
            }
        }
        world.revive_bridges(|index| self.is_struck(Fault::KillBridge, index));
    }

    fn victim(&self, world: &mut World, fault: Fault) -> Option<usize> {
        let is_busy = |index: &usize| !world.agents.sessions[*index].is_idle();
        let mut victims: Vec<usize> = match fault {
            Fault::KillSession | Fault::FreezeSession | Fault::GiveUp => {
                (0..SESSIONS).filter(is_busy).collect()
            }
            Fault::LoseReplies => {
                (0..DEVICES.len()).filter(|&it| !is_robot(DEVICES[it].0)).collect()
            }
            Fault::KillBridge | Fault::FreezeBridge | Fault::CutLink => {
                (0..DEVICES.len()).collect()
            }
            Fault::ClockBack | Fault::ClockForward => return Some(0),
        };
        // Every other program is spared, so that a leak has time to show.
        let kills = matches!(fault, Fault::KillSession | Fault::KillBridge);
        victims.retain(|&index| !(self.is_struck(fault, index) || kills && index % 2 == 0));
        world.random.choice(victims)
    }

    fn is_struck(&self, fault: Fault, index: usize) -> bool {
        self.0.iter().any(|it| (it.0, it.1) == (fault, index))
    }
}
