//! What agents' sessions are doing: what their hooks tell the broker, and what it tells viewers.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::events::note_name;
use crate::grant::Grant;
use crate::{Call, Origin};

/// An agent session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Session {
    /// Who and where it is.
    pub origin: Origin,
    /// What it is doing.
    pub state: SessionState,
    /// The MIDI note on which its cues start.
    pub note: u8,
    /// Its lit pad. A script has none.
    pub pad: Option<Pad>,
    /// The branch that was checked out when it last started or ended a turn.
    pub branch: String,
    /// The first line of its first prompt, with secrets masked.
    pub title: String,
    /// The last line of its last turn, with secrets masked. It is empty during a turn.
    pub last_message: String,
    /// What it waits for in its own terminal, where the keys cannot answer.
    pub in_terminal: Option<String>,
    /// As in [`Turn::pane`].
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pane: String,
    /// Rises above every other session's when the person should hear that its turn is over, or
    /// that it has a question in its terminal.
    pub announcement: u64,
    /// The rules that holds have granted to it, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<Grant>,
}

impl Session {
    /// Its name for the person, as in `G4 shop (fix): Make the tests pass`. The note comes first,
    /// so that two sessions in one project differ however little room there is.
    pub fn name(&self) -> String {
        let mut name = format!("{} {}", note_name(self.note), self.origin.place());
        if !self.branch.is_empty() {
            name += &format!(" ({})", self.branch);
        }
        if !self.title.is_empty() {
            name += &format!(": {}", self.title);
        }
        name
    }
}

/// The pad that a session keeps for as long as it lives, on a controller and on the screen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_")]
#[serde(default)]
#[non_exhaustive]
pub struct Pad {
    /// From 0.
    pub number: u8,
    /// What it shows.
    pub colour: Colour,
    /// The session's request is at the front.
    pub pulses: bool,
}

/// The colour of a [`Pad`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Colour {
    /// It is working.
    Blue,
    /// It wants a tap.
    Amber,
    /// It wants a hold, or the emergency stop is latched.
    Red,
    /// It has finished a turn, and the person has not looked yet.
    Green,
    /// It waits in its terminal.
    White,
    /// It is idle. Any other word reads as this.
    #[default]
    #[serde(other)]
    Dim,
}

/// What a session is doing.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SessionState {
    /// Between turns.
    Idle,
    /// In a turn.
    Working,
    /// It has a request in the queue, or [waits in its terminal](Session::in_terminal).
    Waiting,
    /// A state from a newer broker.
    #[default]
    #[serde(other)]
    Unknown,
}

/// The start or the end of a turn, which is all that an agent does for one prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Turn {
    /// Whose it is.
    pub origin: Origin,
    /// It has ended. A session that has only just started says this too.
    pub is_over: bool,
    /// The first line of the prompt, or the agent's last line.
    pub line: String,
    /// The git branch in the session's folder.
    pub branch: String,
    /// Where it runs in tmux: the server's socket, a comma, and the pane's id.
    pub pane: String,
}

/// The agent's own prompt for a call, which the keys have not answered.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[setters(prefix = "with_", into)]
#[serde(default)]
#[non_exhaustive]
pub struct Dialog {
    /// The call. Its id may be left out.
    pub call: Call,
    /// What it asks about.
    pub summary: String,
    /// What has become of it.
    pub state: DialogState,
}

/// What has become of a [`Dialog`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DialogState {
    /// It is open, and the agent will end this client if the person dismisses it.
    Watched,
    /// The person has answered it, and the turn goes on.
    Answered,
    /// It is open until its call or its turn ends. Any other word reads as this.
    #[default]
    #[serde(other)]
    Open,
}
