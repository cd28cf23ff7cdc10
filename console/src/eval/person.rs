//! The scripted person, who watches what the console shows and answers with keys.

use std::io::Write;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use brain::PLAN;
use protocol::status::{Phase, Wants};

use super::recording::Action;
use super::sandbox::Sandbox;
use crate::os::KeyWire;

/// E4, a white key right of the generic profile's split, and the black key D#3.
const YES: u8 = 64;
const NO: u8 = 51;
const VELOCITY: u8 = 80;
const GLANCE: Duration = Duration::from_millis(20);

/// What the person says to actions. They approve any plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Temper {
    Approves,
    Refuses,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gesture {
    Tap,
    Hold,
    No,
}

/// One answer.
#[derive(Debug, Clone)]
pub struct Intervention {
    pub gesture: Gesture,
    /// What they were shown, unless it was the plan.
    pub action: Option<Action>,
    /// How many lines the board had received just before the gesture was complete.
    pub lines_before: usize,
}

/// Answers each question once, until `is_over`.
pub fn attend(
    sandbox: &Sandbox,
    keys: &mut KeyWire,
    temper: Temper,
    is_over: impl Fn() -> bool,
) -> Result<Vec<Intervention>> {
    let mut console = sandbox.connect()?;
    let mut play = |midi: &[u8]| keys.write_all(midi).context("cannot press the private keys");
    let (mut interventions, mut pressed_for, mut answered) = (Vec::new(), None, None);
    while !is_over() {
        thread::sleep(GLANCE);
        let status = console.status()?;
        let (Some(waiting), Some(request), Some(wanted)) =
            (status.queue.first(), &status.front, status.gesture)
        else {
            continue;
        };
        let question = Some(waiting.id);
        let is_plan = request.tool == PLAN;
        let (gesture, midi) = match wanted.phase {
            _ if answered == question => continue,
            Phase::Ready if !is_plan && temper == Temper::Refuses => (Gesture::No, press(NO)),
            Phase::Ready if pressed_for != question => {
                pressed_for = question;
                play(&down(YES))?;
                continue;
            }
            Phase::Release if wanted.wants == Wants::Hold => (Gesture::Hold, up(YES).into()),
            Phase::Release => (Gesture::Tap, up(YES).into()),
            _ => continue,
        };
        let action = Action::in_question(&request.summary).filter(|_| !is_plan);
        let lines_before = sandbox.recording()?.0.len();
        interventions.push(Intervention { gesture, action, lines_before });
        answered = question;
        play(&midi)?;
    }
    Ok(interventions)
}

fn down(note: u8) -> [u8; 3] {
    [0x90, note, VELOCITY]
}

fn up(note: u8) -> [u8; 3] {
    [0x80, note, 0]
}

fn press(note: u8) -> Vec<u8> {
    [down(note), up(note)].concat()
}
