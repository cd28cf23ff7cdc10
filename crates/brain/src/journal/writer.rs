//! Writes one run's milestones. Each is on disk when `write` returns.

use anyhow::{Context, Result};
use jiff::Timestamp;
use protocol::device::{Description, JobStatus, Values};
use rusqlite::params;
use serde_json::{Value, json};

use super::presence::Presence;
use super::{Brief, Journal, path};
use crate::milestone::{Milestone, PLAN};
use crate::status::{Decision, RunStatus, StepState};

#[derive(Debug)]
pub struct Writer {
    journal: Journal,
    run: String,
    trace_id: String,
    brief: Brief,
    model: Option<String>,
    /// Some once the run has begun.
    presence: Option<Presence>,
    /// The step that milestones are about.
    step: Option<u32>,
    /// The state before the plan.
    start: Option<Values>,
}

impl Writer {
    pub fn new(
        journal: Journal,
        run: &str,
        trace_id: &str,
        brief: Brief,
        model: Option<&str>,
    ) -> Self {
        let (run, trace_id, model) = (run.into(), trace_id.into(), model.map(str::to_owned));
        Self { journal, run, trace_id, brief, model, presence: None, step: None, start: None }
    }

    pub fn has_begun(&self) -> bool {
        self.presence.is_some()
    }

    pub fn write(&mut self, milestone: &Milestone) -> Result<()> {
        let written = self.try_write(milestone);
        written.with_context(|| format!("cannot write {}", path(&self.journal.home).display()))
    }

    fn try_write(&mut self, milestone: &Milestone) -> Result<()> {
        match milestone {
            Milestone::Began(device) => self.begin(device),
            Milestone::Planned(plan) => self.propose(PLAN, &json!({ PLAN: plan })),
            Milestone::Proposed { tool, args, .. } => self.propose(tool, &json!(args)),
            Milestone::Refused(why) => self.advance(StepState::Refused, json!({ "message": why })),
            Milestone::Decided { decision, audit, .. } => {
                // At once, or a crash during the halt would leave a refused run resumable.
                if *decision == Decision::Denied {
                    self.end(RunStatus::Denied, "")?;
                }
                let state = match decision {
                    Decision::Approved => StepState::Approved,
                    Decision::Withdrawn => StepState::Void,
                    _ => StepState::Denied,
                };
                self.advance(state, json!({ "decision": decision, "audit": audit }))
            }
            Milestone::Saw(words) => self.advance(StepState::Observed, json!({ "message": words })),
            Milestone::Sending => self.advance(StepState::Sent, Value::Null),
            Milestone::Replied(report) => {
                let never_left = report.status == JobStatus::Rejected;
                let state = if never_left { StepState::Void } else { StepState::Replied };
                let message = Some(&report.message).filter(|message| !message.is_empty());
                self.advance(state, json!({ "result": report.status, "message": message }))
            }
            Milestone::Observed(state) if self.step.is_none() => {
                self.start = Some(state.clone());
                Ok(())
            }
            Milestone::Observed(state) => {
                self.advance(StepState::Observed, json!({ "observed": json!(state).to_string() }))
            }
            Milestone::Ended(ending) if self.has_begun() => {
                self.end(ending.status, &ending.message)
            }
            _ => Ok(()),
        }
    }

    fn begin(&mut self, device: &Description) -> Result<()> {
        let presence = Presence::announce(&self.journal.home, &self.run)?;
        let writing = self.journal.connection.transaction()?;
        let (running, task) = (RunStatus::Running.to_string(), &self.brief.task);
        writing.execute(
            "INSERT INTO runs (id, started, task, device, address, model, status)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
             ON CONFLICT (id) DO UPDATE SET address = ?5, model = ?6, status = ?7, message = ''",
            params![self.run, now(), task, device.id, device.address, self.model, running],
        )?;
        // Or they would seem to be under way again.
        for step in self.brief.past.iter().flatten() {
            let sql = "UPDATE steps SET state = ? WHERE run = ? AND number = ?";
            writing.execute(sql, params![step.state.to_string(), self.run, step.number])?;
        }
        writing.commit()?;
        self.presence = Some(presence);
        Ok(())
    }

    /// A no stays the run's status, whatever else ends it.
    fn end(&self, status: RunStatus, message: &str) -> Result<()> {
        let sql = "UPDATE runs SET status = iif(status = ?, status, ?), message = ? WHERE id = ?";
        let values = params![RunStatus::Denied.to_string(), status.to_string(), message, self.run];
        Ok(self.journal.connection.execute(sql, values).map(drop)?)
    }

    fn propose(&mut self, tool: &str, args: &Value) -> Result<()> {
        // If this fails, nothing more may be written over the step before.
        self.step = None;
        let sql = "SELECT coalesce(max(number), 0) + 1 FROM steps WHERE run = ?";
        let number: u32 = self.journal.connection.query_row(sql, [&self.run], |row| row.get(0))?;
        let (state, start) = (StepState::Proposed.to_string(), self.start.take());
        let (args, start) = (args.to_string(), start.map(|start| json!(start).to_string()));
        self.journal.connection.execute(
            "INSERT INTO steps (run, number, time, trace_id, tool, args, state, observed)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![self.run, number, now(), self.trace_id, tool, args, state, start],
        )?;
        self.step = Some(number);
        Ok(())
    }

    /// Takes the step to `state`, and sets the columns that `news` has strings for.
    fn advance(&self, state: StepState, news: Value) -> Result<()> {
        let number = self.step.context("the step was not written")?;
        let [decision, audit, result, message, observed] =
            ["decision", "audit", "result", "message", "observed"]
                .map(|column| news[column].as_str());
        let state = state.to_string();
        self.journal.connection.execute(
            "UPDATE steps SET state = ?, decision = coalesce(?, decision), audit = coalesce(?, audit),
                 result = coalesce(?, result), message = coalesce(?, message),
                 observed = coalesce(?, observed)
             WHERE run = ? AND number = ?",
            params![state, decision, audit, result, message, observed, self.run, number],
        )?;
        Ok(())
    }
}

fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

#[cfg(test)]
mod tests {
    use protocol::Home;

    use super::*;

    #[test]
    fn a_crash_after_a_no_is_no_way_around_it() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Journal::open(&Home::at(folder.path()).unwrap()).unwrap();
        let mut writer = Writer::new(open(), "run", "trace", Brief::default(), None);
        let no = Milestone::Decided {
            decision: Decision::Denied,
            waited: Default::default(),
            audit: None,
        };
        for milestone in [Milestone::Began(Box::default()), Milestone::Planned("Go.".into()), no] {
            writer.write(&milestone).unwrap();
        }
        drop(writer);
        assert!(open().resumable("run").unwrap_err().to_string().contains("ended as denied"));
    }
}
