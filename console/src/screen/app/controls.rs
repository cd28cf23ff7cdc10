//! What the computer's keys and the mouse do.
//!
//! Most terminals do not say when a key comes up, and cannot tell a repeat from a press. So one key
//! puts a control down and a different one, Enter, lets go: no repeat can do both.

use std::time::Duration;

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use protocol::status::{Session, Wants};
use protocol::{RequestId, Risk};
use ratatui::layout::Position;

use super::reason::Refusal;
use super::{App, Effect, Input, Question};
use crate::screen::keys::{BLACK_NOTE, Control, Finger, OPTION_NOTES, YES_NOTE};

/// Two keys closer together than this were not typed.
const QUICKEST_TYPING: Duration = Duration::from_millis(25);
/// No finger lifts this soon.
pub(super) const QUICKEST_RELEASE: Duration = Duration::from_millis(5);
const WHEEL_LINES: isize = 3;
/// How many presses of `+` take a bound strip from end to end.
const BINDING_STEPS: f64 = 18.0;

impl App {
    pub(super) fn handle(&mut self, input: &Input) -> Vec<Effect> {
        if let Some(effects) = self.type_reason(&input.event) {
            return effects;
        }
        match input.event {
            Event::Key(key) => self.key(key, input),
            Event::Mouse(mouse) => self.mouse(mouse, input),
            Event::FocusLost | Event::Paste(_) => vec![self.cancel()],
            Event::FocusGained | Event::Resize(..) => Vec::new(),
        }
    }

    fn key(&mut self, key: KeyEvent, input: &Input) -> Vec<Effect> {
        if let Some(effect) = self.drive(key, input) {
            return vec![effect];
        }
        let code = match key.code {
            KeyCode::Char(letter) => KeyCode::Char(letter.to_ascii_lowercase()),
            other => other,
        };
        if key.kind == KeyEventKind::Release {
            self.fingers_down.remove(&code);
            let is_holder =
                matches!(code, KeyCode::Char(letter) if self.is_held_by(Finger::Key(letter)));
            let is_instant =
                self.keys.held().is_some_and(|held| input.at < held.since + QUICKEST_RELEASE);
            self.notice_release(is_holder && is_instant);
            let is_real = is_holder && !self.makes_up_releases;
            return Vec::from_iter(is_real.then(|| self.let_go(input)));
        }
        let is_typed =
            key.kind == KeyEventKind::Press && key.modifiers.is_empty() && !input.in_burst;
        if let Some(effects) =
            (is_typed && !self.shows_help).then(|| self.key_in_losses(code)).flatten()
        {
            return effects;
        }
        if let Some(lines) = self.scroll_step(code) {
            self.scroll_by(lines);
            return Vec::new();
        }
        // Help hides the request, so the key that closes it answers nothing.
        if self.shows_help && key.modifiers != KeyModifiers::CONTROL && code != KeyCode::Char('!') {
            (self.shows_help, self.scroll) = (key.kind == KeyEventKind::Repeat, 0);
            return Vec::new();
        }
        // Windows reports a repeat as one more press.
        let is_repeat = key.kind == KeyEventKind::Repeat
            || (self.reports_release && !self.fingers_down.insert(code));
        let is_plain = (key.modifiers - KeyModifiers::SHIFT).is_empty();
        let command = match code {
            KeyCode::Char('c') if key.modifiers == KeyModifiers::CONTROL => Some(Effect::Quit),
            // The stop has already left, from the thread that read the key.
            KeyCode::Char(' ') => None,
            KeyCode::Char('!') => Some(self.slap()),
            KeyCode::Char(sign @ ('+' | '=' | '-')) => self.nudge(sign != '-'),
            _ if is_repeat => return Vec::new(),
            KeyCode::Enter if is_plain => return vec![self.enter(input)],
            KeyCode::Tab if is_plain && !input.in_burst => Some(Effect::Next),
            KeyCode::Char(letter) if is_plain => match self.control_under(letter) {
                Some(_) if self.is_held_by(Finger::Key(letter)) => return Vec::new(),
                Some(_) if input.in_burst => None,
                Some(control) => return self.press(control, Finger::Key(letter), input),
                None => self.command(letter, input),
            },
            _ => None,
        };
        [self.cancel()].into_iter().chain(command).collect()
    }

    /// Windows makes up a release after each press in a terminal that sends none.
    pub(super) fn notice_release(&mut self, is_instant: bool) {
        self.makes_up_releases |= is_instant;
        self.reports_release &= !self.makes_up_releases;
    }

    fn command(&mut self, letter: char, input: &Input) -> Option<Effect> {
        match letter {
            'q' => Some(Effect::Quit),
            'x' if self.status().is_some_and(|status| !status.devices.is_empty()) => {
                Some(Effect::Halt)
            }
            _ if input.in_burst => None,
            'n' => self.request_seen(input).map(Effect::Deny),
            'r' => {
                let id = self.request_seen(input)?;
                self.refusal = Some(Refusal { id, reason: String::new(), end_turn: false });
                None
            }
            '?' => {
                (self.shows_help, self.scroll) = (true, 0);
                None
            }
            'c' => Some(Effect::EndGrants),
            'g' | '1'..='9' => {
                self.session_for(letter).map(|session| Effect::GoTo(session.pane.clone()))
            }
            'h' => self.request_seen(input).map(Effect::HandBack),
            's' => self.sample(Risk::Normal, input),
            'd' => self.sample(Risk::Dangerous, input),
            'v' if self.is_local && !self.has_keys => Some(Effect::SupplyKeys),
            _ => None,
        }
    }

    /// The session in the row with this number, or else the one that most needs the person.
    fn session_for(&self, key: char) -> Option<&Session> {
        let status = self.status()?;
        if let Some(number) = key.to_digit(10) {
            return status.sessions.get(number as usize - 1);
        }
        let at_front = status.queue.first().and_then(|front| status.session_of(&front.origin));
        let need = |session: &&Session| (session.in_terminal.is_some(), session.announcement);
        at_front.or_else(|| status.sessions.iter().max_by_key(need))
    }

    fn mouse(&mut self, mouse: MouseEvent, input: &Input) -> Vec<Effect> {
        let place = Position::new(mouse.column, mouse.row);
        let under = self.drawn.control_at(place);
        if mouse.kind == MouseEventKind::Down(MouseButton::Left)
            && let Some(&(_, number)) = self.drawn.pads.iter().find(|(pad, _)| pad.contains(place))
        {
            return vec![self.cancel(), Effect::Pad(number)];
        }
        let held =
            self.keys.held().filter(|held| held.finger == Finger::Mouse).map(|held| held.control);
        match (mouse.kind, held, under) {
            (MouseEventKind::Down(MouseButton::Left), _, Some(control)) => {
                self.press(control, Finger::Mouse, input)
            }
            (MouseEventKind::Down(MouseButton::Right), _, Some(Control::Note(_))) => {
                vec![self.slap()]
            }
            (MouseEventKind::Drag(_), Some(Control::Pitch(_)), Some(to @ Control::Pitch(_)))
            | (MouseEventKind::Drag(_), Some(Control::Mod(_)), Some(to @ Control::Mod(_))) => {
                self.press(to, Finger::Mouse, input)
            }
            (MouseEventKind::Up(MouseButton::Left), Some(_), _) if under == held => {
                vec![self.let_go(input)]
            }
            // As with any button, sliding off before letting go takes the press back.
            (MouseEventKind::Up(_), Some(_), _) | (MouseEventKind::Down(_), ..) => {
                vec![self.cancel()]
            }
            (MouseEventKind::ScrollDown | MouseEventKind::ScrollUp, ..) => {
                let is_down = mouse.kind == MouseEventKind::ScrollDown;
                self.scroll_by(if is_down { WHEEL_LINES } else { -WHEEL_LINES });
                Vec::new()
            }
            _ => Vec::new(),
        }
    }

    fn control_under(&self, letter: char) -> Option<Control> {
        let wants = self.status().and_then(|status| status.gesture).map(|gesture| gesture.wants);
        match letter {
            _ if wants == Some(Wants::Choice) => {
                let index = letter.to_digit(10)?.checked_sub(1)?;
                OPTION_NOTES.get(index as usize).copied().map(Control::Note)
            }
            'y' => Some(Control::Note(YES_NOTE)),
            'e' if self.status()?.frozen_count > 0 => Some(Control::Note(BLACK_NOTE)),
            'p' => Some(Control::Pedal),
            _ => None,
        }
    }

    fn press(&mut self, control: Control, finger: Finger, input: &Input) -> Vec<Effect> {
        if !self.has_keys {
            self.remark("This screen is a viewer: it can stop, deny and hand back.", input.at);
            return Vec::new();
        }
        if self.question_seen(input) != self.question() {
            return vec![self.cancel()];
        }
        vec![Effect::Midi(self.keys.press(control, finger, input.at))]
    }

    fn enter(&mut self, input: &Input) -> Effect {
        match self.keys.held().filter(|held| held.finger != Finger::Mouse) {
            Some(held) if !input.in_burst && input.at >= held.since + QUICKEST_TYPING => {
                self.let_go(input)
            }
            Some(_) => {
                self.remark("That looked like pasted text, so it does not count.", input.at);
                self.cancel()
            }
            None => self.cancel(),
        }
    }

    fn let_go(&mut self, input: &Input) -> Effect {
        if self.question_seen(input) == self.question() {
            Effect::Midi(self.keys.release())
        } else {
            self.cancel()
        }
    }

    fn cancel(&mut self) -> Effect {
        Effect::Midi(self.keys.cancel())
    }

    /// Where a slap would not be heard, it still stops.
    fn slap(&mut self) -> Effect {
        match self.status().filter(|status| self.has_keys && !status.paused) {
            Some(status) => Effect::Midi(self.keys.slap(status.broker.stop_keys)),
            None => Effect::Stop,
        }
    }

    fn nudge(&mut self, is_up: bool) -> Option<Effect> {
        let scale = self.status()?.front.as_ref().and_then(|request| request.scale.as_ref());
        let steps = scale.map(|scale| (scale.max - scale.min) / scale.step);
        let steps =
            steps.or(self.has_binding().then_some(BINDING_STEPS)).filter(|_| self.has_keys)?;
        Some(Effect::Midi(self.keys.nudge(is_up, steps)))
    }

    fn sample(&mut self, risk: Risk, input: &Input) -> Option<Effect> {
        if self.samples.contains(&risk) {
            return None;
        }
        self.samples.push(risk);
        self.remark("A sample was raised. Whatever you answer, nothing is run.", input.at);
        Some(Effect::Sample(risk))
    }

    pub(super) fn is_held_by(&self, finger: Finger) -> bool {
        self.keys.held().is_some_and(|held| held.finger == finger)
    }

    /// The question that was on screen when `input` was made.
    pub(super) fn question_seen(&self, input: &Input) -> Option<Question> {
        self.drawn.question.filter(|_| self.drawn_since.is_some_and(|since| since <= input.at))
    }

    fn request_seen(&self, input: &Input) -> Option<RequestId> {
        match self.question_seen(input)? {
            Question::Request { id, .. } => Some(id),
            Question::ClearStop | Question::Grant { .. } => None,
        }
    }

    fn scroll_step(&self, code: KeyCode) -> Option<isize> {
        let page = self.drawn.page.max(1) as isize;
        Some(match code {
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::PageDown => page,
            KeyCode::PageUp => -page,
            KeyCode::End => isize::MAX,
            KeyCode::Home => isize::MIN,
            _ => return None,
        })
    }

    fn scroll_by(&mut self, lines: isize) {
        self.scroll = self.scroll.saturating_add_signed(lines).min(self.drawn.last_scroll);
    }
}
