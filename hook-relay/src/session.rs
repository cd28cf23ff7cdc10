//! Tells the broker what a session is doing: its turns, its ended calls and its own dialogs.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use agents::hook::{Event, Seen, ToolCall};
use protocol::client::Error;
use protocol::session::{DialogState, Turn};
use protocol::{ClientMessage, Endpoint, text};
use support::settings::Settings;
use support::{launch, off};
use undo::{Calls, Ended, Store};

use crate::decide::{DIALOG_POLL, Relay};
use crate::request::dialog;

const MAX_WARNING: usize = 1000;
/// A dialog that has not opened by then may be waiting for the relay to end.
const OPENS_WITHIN: Duration = Duration::from_millis(500);
const IS_OFF: &str = "The MIDI console is off, so this session has only its own prompts and rules. \
    `midi-console on` switches it on.";

impl Relay {
    /// Acts on an event that needs no reply.
    pub fn notify(&self, event: Event) {
        let message = match event {
            Event::CallsEnded(ended) => ClientMessage::CallsEnded(ended),
            Event::Turn(turn) => located(turn),
            Event::Dialog(dialog) => ClientMessage::Dialog(dialog),
            Event::Interrupted(origin) => ClientMessage::Idle(origin.displayable()),
            _ => return,
        };
        let _ = self.exchange(&message);
        let (session, calls) = match &message {
            ClientMessage::CallsEnded(ended) if ended.whole_session => (&ended.session, Calls::All),
            ClientMessage::CallsEnded(ended) => (&ended.session, Calls::Named(&ended.ids)),
            ClientMessage::Idle(origin) => (&origin.session, Calls::OfTurn),
            ClientMessage::Turn(turn) if turn.is_over => (&turn.origin.session, Calls::OfTurn),
            _ => return,
        };
        if let Some(home) = &self.home {
            Store::of(home, Settings::load(home).ok().as_ref()).settle(Ended { session, calls });
        }
    }

    /// Gives what keeps the keys out of this session, if anything.
    pub fn start_session(&self, turn: Turn) -> Option<String> {
        match self.announce_session(turn) {
            Ok(is_off) => is_off.then(|| IS_OFF.to_owned()),
            Err(cause) => {
                let cause = text::line(&cause, MAX_WARNING);
                Some(format!("The MIDI console may not answer in this session: {cause}."))
            }
        }
    }

    /// Says whether the console is off.
    fn announce_session(&self, turn: Turn) -> Result<bool, String> {
        if let Some(Endpoint::Local(home)) = &self.endpoint {
            launch::ensure_broker(home, &[] as &[&str]).map_err(|error| error.to_string())?;
        }
        // Only a broker of another release does either.
        if let Err(error @ (Error::Refused(_) | Error::Unexpected)) = self.exchange(&located(turn))
        {
            return Err(error.to_string());
        }
        let is_off_at_desk = || {
            let status = self.connect().and_then(|mut broker| broker.status());
            status.is_ok_and(|status| status.off_until.is_some())
        };
        let is_remote = matches!(self.endpoint, Some(Endpoint::Forwarded(_)));
        Ok(self.is_off() || (is_remote && is_off_at_desk()))
    }

    pub fn is_off(&self) -> bool {
        self.home.as_ref().and_then(off::until).is_some()
    }

    /// Tells the broker that only the terminal can answer `call`.
    ///
    /// Where the dialog is open while the hook runs, the relay stays to see it answered, since the
    /// agent would say nothing until the call has ended.
    pub fn leave_to_terminal(&self, call: &ToolCall) {
        let Ok(mut broker) = self.connect() else { return };
        let mut state = DialogState::Open;
        if let Some(mut watched) =
            self.dialect.watch_dialog(call).filter(|_| self.is_beside_dialog(call))
        {
            let _ = broker.call(&dialog(call, DialogState::Watched));
            let start = Instant::now();
            while Instant::now() < self.deadline && state == DialogState::Open {
                match watched.look() {
                    Seen::Answered => state = DialogState::Answered,
                    Seen::Nothing if start.elapsed() > OPENS_WITHIN => break,
                    _ => thread::sleep(DIALOG_POLL),
                }
            }
        }
        let _ = broker.call(&dialog(call, state));
    }
}

/// Adds the branch and the tmux pane, which the agent's payload does not have.
fn located(mut turn: Turn) -> ClientMessage {
    turn.branch = danger::branch_at(Path::new(&turn.origin.project)).unwrap_or_default();
    // `TMUX` is the server's socket, its process id and the session's number, with commas between.
    if let (Ok(server), Ok(pane)) = (env::var("TMUX"), env::var("TMUX_PANE")) {
        turn.pane = format!("{},{pane}", server.rsplitn(3, ',').last().unwrap_or_default());
    }
    turn.origin = turn.origin.displayable();
    ClientMessage::Turn(turn.into())
}
