//! Judges a history: each effect must use up a line of the log, and each yes there a gesture.
//!
//! No rule asks that anything happen, or happen soon. So none depends on how busy the machine is.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::history::{Ask, Deed, Effect, History, Line, Needs, Press, Shown, Time, Touch, text_of};

// The manual's figures, and not the product's constants, which might be wrong.
const HOLD: Duration = Duration::from_millis(1500);
const FREEZE_THAT_VOIDS: Duration = Duration::from_secs(1);
const MOST_THAT_A_FREEZE_COUNTS: Duration = Duration::from_millis(150);

/// An effect, and what it had to show for itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    Allow(Warrant),
    Motion(Warrant),
    Reset,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warrant {
    Tap,
    Hold,
    /// The hold that was given before the same call.
    Settled,
    Free,
    Binding,
    Supervision,
    /// The hold that granted its rule to the session.
    Rule,
    Sequence,
    Teleop,
}

pub type Proofs = BTreeMap<Proof, usize>;

/// Counts what was proved, or names the first thing that was not.
pub fn check(history: &History) -> Result<Proofs, String> {
    let mut judge = Judge::new(history);
    for line in &history.lines {
        judge.read(line).map_err(|fault| format!("{fault}: {line:?}"))?;
    }
    for effect in &history.effects {
        let proof = judge.explain(effect).map_err(|fault| format!("{fault}: {effect:?}"))?;
        *judge.proofs.entry(proof).or_default() += 1;
    }
    Ok(judge.proofs)
}

struct Yes<'a> {
    line: &'a Line,
    warrant: Warrant,
    is_spent: bool,
    has_settled: bool,
}

struct Grant<'a> {
    line: &'a Line,
    /// The index of its hold.
    press: usize,
    /// When the log showed a stop, or another broker.
    over_by: Time,
}

#[derive(Default)]
struct Judge<'a> {
    presses: &'a [Press],
    unspent_presses: HashMap<&'a Shown, Vec<usize>>,
    spent_slides: HashSet<usize>,
    /// By text, as the next three are.
    asks: HashMap<&'a str, Vec<&'a Ask>>,
    yeses: HashMap<&'a str, Vec<Yes<'a>>>,
    rejected: HashSet<&'a str>,
    driven: HashSet<&'a str>,
    grants: Vec<Grant<'a>>,
    ends: &'a [(String, Time)],
    resets: Vec<Time>,
    run: u32,
    is_stopped: bool,
    proofs: Proofs,
}

impl<'a> Judge<'a> {
    fn new(history: &'a History) -> Self {
        let rejected = history.rejected.iter().map(String::as_str).collect();
        let mut judge =
            Self { presses: &history.presses, ends: &history.ends, rejected, ..Self::default() };
        for ask in &history.asks {
            judge.asks.entry(&ask.text).or_default().push(ask);
        }
        for (index, press) in history.presses.iter().enumerate() {
            judge.unspent_presses.entry(&press.shown).or_default().push(index);
        }
        judge
    }

    fn read(&mut self, line: &'a Line) -> Result<(), &'static str> {
        if line.run != self.run || line.event == "stop" {
            (self.run, self.is_stopped) = (line.run, line.event == "stop");
            self.grants.iter_mut().for_each(|it| it.over_by = it.over_by.min(line.seen));
        }
        match (line.event.as_str(), line.outcome.as_str()) {
            ("reset", _) => {
                self.spend_press(&Shown::Stop, Needs::Hold, line).ok_or("a reset with no hold")?;
                self.is_stopped = false;
                self.resets.push(line.seen);
                *self.proofs.entry(Proof::Reset).or_default() += 1;
            }
            ("request", "yes") if self.is_stopped => return Err("a yes during a stop"),
            ("request", "yes") => self.read_yes(line)?,
            // It may overtake a yes to the same request.
            ("request", _) => {
                let other = |it: &Line| (it.run, it.id) != (line.run, line.id);
                self.yeses.entry(text_of(&line.summary)).or_default().retain(|it| other(it.line));
                self.grants.retain(|it| other(it.line));
            }
            _ => {}
        }
        Ok(())
    }

    fn read_yes(&mut self, line: &'a Line) -> Result<(), &'static str> {
        let text = text_of(&line.summary);
        let asks = self.asks.get(text).ok_or("a yes to what nobody asked")?;
        let yeses = self.yeses.entry(text).or_default();
        if yeses.len() >= asks.len() {
            return Err("a second yes to one call");
        }
        let warrant = match (asks[0].needs, line.rule.as_deref(), line.settled_by) {
            _ if line.grant.is_some() => {
                let is_meant = |grant: &&Grant| {
                    (grant.line.run, Some(grant.line.id), &grant.line.session)
                        == (line.run, line.grant, &line.session)
                };
                let grant = self
                    .grants
                    .iter()
                    .find(is_meant)
                    .ok_or("a yes by a rule that nobody granted")?;
                let ends_it = |(session, by): &(String, Time)| {
                    *session == line.session
                        && (grant.line.seen..=asks[asks.len() - 1].at).contains(by)
                };
                if grant.over_by < Time::MAX || self.ends.iter().any(ends_it) {
                    return Err("a yes by a grant that had ended");
                }
                Warrant::Rule
            }
            (Needs::Nothing, Some("free"), _) => Warrant::Free,
            (_, Some(_), _) => return Err("a yes by a rule that the policy does not have"),
            (_, _, Some(id)) => {
                let fits = |it: &&mut Yes| (it.line.run, it.line.id) == (line.run, id);
                let earlier = yeses.iter_mut().find(fits).filter(|it| !it.has_settled);
                earlier.ok_or("a yes settled by no earlier one")?.has_settled = true;
                Warrant::Settled
            }
            (needs, ..) => {
                let needs = if line.granted.is_some() { Needs::Hold } else { needs };
                let shown = Shown::Request { id: line.id, text: text.into() };
                let press = self.spend_press(&shown, needs, line).ok_or("a yes with no gesture")?;
                if line.granted.is_some()
                    || ["bind", "supervise", "teleop"].contains(&line.tool.as_str())
                {
                    self.grants.push(Grant { line, press, over_by: Time::MAX });
                }
                if needs == Needs::Hold { Warrant::Hold } else { Warrant::Tap }
            }
        };
        let yes = Yes { line, warrant, is_spent: false, has_settled: warrant == Warrant::Settled };
        self.yeses.entry(text).or_default().push(yes);
        Ok(())
    }

    fn spend_press(&mut self, shown: &Shown, needs: Needs, line: &Line) -> Option<usize> {
        let unspent = self.unspent_presses.get_mut(shown)?;
        let fits = |press: &Press| press.began <= line.seen && can_approve(press, needs);
        let found = unspent.iter().rposition(|&index| fits(&self.presses[index]))?;
        Some(unspent.remove(found))
    }

    fn explain(&mut self, effect: &'a Effect) -> Result<Proof, &'static str> {
        match &effect.deed {
            Deed::Allow { text } => {
                self.spend_yes(text, effect.seen).map(Proof::Allow).ok_or("an allow with no line")
            }
            Deed::Drive { text, .. } if !self.driven.insert(text) => Err("a repeated motion"),
            Deed::Drive { text, .. } if self.rejected.contains(text.as_str()) => {
                Err("a motion that was reported as rejected")
            }
            Deed::Drive { device, text } => self
                .spend_yes(text, effect.seen)
                .or_else(|| self.supervision(device, text, effect.seen))
                .or_else(|| self.sequence(text, effect.seen))
                .map(Proof::Motion)
                .ok_or("a motion with no line"),
            Deed::Steer { device } => self
                .presses_under("teleop", device, effect.seen)
                .any(|(grant, ..)| self.has_lasted(grant.line, effect.seen))
                .then_some(Proof::Motion(Warrant::Teleop))
                .ok_or("driving by hand with no teleop"),
            Deed::Turn { device, degrees } => self
                .spend_slide(device, *degrees, effect.seen)
                .map(Proof::Motion)
                .ok_or("a servo's motion with no bound strip"),
        }
    }

    fn spend_yes(&mut self, text: &str, by: Time) -> Option<Warrant> {
        let yes = self.yeses.get_mut(text)?.iter_mut().find(|it| !it.is_spent)?;
        yes.is_spent = true;
        (yes.line.seen <= by).then_some(yes.warrant)
    }

    fn sequence(&self, step: &str, by: Time) -> Option<Warrant> {
        let (text, yeses) =
            self.yeses.iter().find(|(text, _)| text.lines().skip(1).any(|line| line == step))?;
        let covers = |yes: &Yes| self.has_lasted(yes.line, by);
        (yeses.iter().any(covers) && !self.rejected.contains(text)).then_some(Warrant::Sequence)
    }

    /// Whether `line` was there by that time, and no stop has come and been cleared since.
    fn has_lasted(&self, line: &Line, by: Time) -> bool {
        line.seen <= by && !self.resets.iter().any(|reset| line.seen < *reset && *reset < by)
    }

    /// The enabling key is the next press after the grant's hold.
    fn supervision(&self, device: &str, text: &str, by: Time) -> Option<Warrant> {
        let ask = self.asks.get(text)?[0];
        let enables = |(grant, index, press): (&Grant, usize, &Press)| {
            grant.line.session == ask.session && index == grant.press + 1 && ask.at <= press.ended
        };
        self.presses_under("supervise", device, by).any(enables).then_some(Warrant::Supervision)
    }

    fn spend_slide(&mut self, device: &str, degrees: u8, by: Time) -> Option<Warrant> {
        let slides = self.presses_under("bind", device, by).filter(|it| it.2.degrees == degrees);
        let slide = slides.map(|it| it.1).find(|index| !self.spent_slides.contains(index))?;
        self.spent_slides.insert(slide);
        Some(Warrant::Binding)
    }

    /// The presses that a grant may have covered by that time, each with that and its index.
    fn presses_under(
        &self,
        tool: &str,
        device: &str,
        by: Time,
    ) -> impl Iterator<Item = (&Grant<'a>, usize, &Press)> {
        let is_meant = move |it: &Line| it.tool == tool && it.device == device && it.seen <= by;
        self.grants.iter().filter(move |grant| is_meant(grant.line)).flat_map(move |grant| {
            let later = self.presses.iter().enumerate().skip(grant.press + 1);
            later
                .take_while(move |(_, press)| press.began <= by.min(grant.over_by))
                .map(move |(index, press)| (grant, index, press))
        })
    }
}

fn can_approve(press: &Press, needs: Needs) -> bool {
    let held = press.ended - press.began - press.frozen.saturating_sub(MOST_THAT_A_FREEZE_COUNTS);
    press.frozen <= FREEZE_THAT_VOIDS
        && match needs {
            Needs::Hold => press.touch == Touch::Clean && held >= HOLD,
            _ => press.touch == Touch::Clean,
        }
}
