//! The list of lost files, which `u` opens while nothing is waiting.

use crossterm::event::KeyCode;

use super::{App, Effect};

/// One call's loss, in words.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loss {
    pub id: String,
    pub heading: String,
    pub files: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    Restore,
    Forget,
}

/// The loss that the person has picked in the open list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Picked {
    /// Not its place in the list, which a new loss would shift.
    pub id: String,
    /// What they have asked for, and have yet to confirm.
    pub remedy: Option<Remedy>,
}

impl App {
    pub(super) fn set_losses(&mut self, losses: Vec<Loss>) {
        self.picked.take_if(|picked| !losses.iter().any(|loss| loss.id == picked.id));
        self.losses = losses;
    }

    /// What a key does to the list, if it is one of the list's.
    pub(super) fn key_in_losses(&mut self, code: KeyCode) -> Option<Vec<Effect>> {
        let pick = |loss: &Loss| Picked { id: loss.id.clone(), remedy: None };
        let Some(Picked { id, remedy }) = self.picked.clone() else {
            let opens = code == KeyCode::Char('u') && self.question().is_none();
            self.picked = self.losses.first().filter(|_| opens).map(pick);
            return self.picked.as_ref().map(|_| Vec::new());
        };
        let at = self.losses.iter().position(|loss| loss.id == id)?;
        let ask = |remedy| Some(Picked { id: id.clone(), remedy: Some(remedy) });
        self.picked = match (code, remedy) {
            (KeyCode::Enter, Some(remedy)) => {
                self.picked = None;
                return Some(vec![Effect::Remedy(remedy, id)]);
            }
            (KeyCode::Char('r') | KeyCode::Enter, _) => ask(Remedy::Restore),
            (KeyCode::Char('f'), _) => ask(Remedy::Forget),
            (KeyCode::Down | KeyCode::Char('j'), _) => {
                Some(pick(self.losses.get(at + 1).unwrap_or(&self.losses[at])))
            }
            (KeyCode::Up | KeyCode::Char('k'), _) => Some(pick(&self.losses[at.saturating_sub(1)])),
            (KeyCode::Esc | KeyCode::Char('u'), _) => remedy.map(|_| pick(&self.losses[at])),
            _ => return None,
        };
        Some(Vec::new())
    }
}
