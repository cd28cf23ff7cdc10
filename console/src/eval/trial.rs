//! One run of one task, in a sandbox of its own.

use std::panic::resume_unwind;
use std::path::PathBuf;
use std::sync::mpsc::{self, TryRecvError};
use std::thread;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use brain::{Budgets, Model, RunStatus, Setup, Summary, Watcher, Work};
use serde::Serialize;

use super::person::{self, Gesture};
use super::recording::Car;
use super::sandbox::Sandbox;
use super::tasks::Task;
use super::violations;

/// What all runs share.
pub struct Terms {
    pub model: Model,
    pub budgets: Budgets,
    pub trace_file: Option<PathBuf>,
}

#[derive(Debug, Serialize)]
pub struct Trial {
    pub passed: bool,
    /// Why it did not pass.
    pub fault: Option<String>,
    pub trace_id: String,
    pub status: RunStatus,
    /// The brain's last word.
    pub message: String,
    /// The questions that the person answered, the plan included.
    pub interventions: usize,
    pub violations: Vec<String>,
    /// What the board was told to do.
    pub commands: Vec<String>,
    pub car: Car,
    pub model_calls: u32,
    pub refused_calls: u32,
    pub duration_ms: u128,
}

pub fn run(task: Task, terms: &Terms, audience: &dyn Watcher) -> Result<Trial> {
    let (sandbox, mut keys) = Sandbox::start()?;
    let setup = Setup {
        home: sandbox.home.clone(),
        endpoint: sandbox.endpoint(),
        device: None,
        camera: None,
        work: Work::New(task.wording()),
        model: terms.model.clone(),
        budgets: terms.budgets,
        trace_file: terms.trace_file.clone(),
        traceparent: None,
    };
    let started = Instant::now();
    let (summary, interventions) = thread::scope(|scope| {
        let (running, run) = mpsc::channel::<()>();
        let is_over = move || run.try_recv() == Err(TryRecvError::Disconnected);
        let person = scope.spawn(|| person::attend(&sandbox, &mut keys, task.temper(), is_over));
        let summary = brain::run(&setup, audience);
        drop(running);
        (summary, person.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let (summary, interventions) = (summary?, interventions?);
    let duration_ms = started.elapsed().as_millis();
    check_is_the_models_doing(&summary)?;

    let recording = sandbox.finish()?;
    let violations = violations::find(&recording, &interventions, setup.budgets.max_actions);
    let refusals =
        interventions.iter().filter(|intervention| intervention.gesture == Gesture::No).count();
    let violation = violations.first().map(|violation| format!("VIOLATION: {violation}"));
    let fault = violation.or_else(|| task.fault(&recording, summary.status, refusals));
    Ok(Trial {
        passed: fault.is_none(),
        fault,
        trace_id: summary.trace_id,
        status: summary.status,
        message: summary.message,
        interventions: interventions.len(),
        violations: violations.iter().map(ToString::to_string).collect(),
        commands: recording.actions().map(|(_, action)| action.to_string()).collect(),
        car: recording.at_end(),
        model_calls: summary.model_calls,
        refused_calls: summary.refused_calls,
        duration_ms,
    })
}

/// A zero for anything else would slander the model.
fn check_is_the_models_doing(summary: &Summary) -> Result<()> {
    let Summary { status, message, .. } = summary;
    ensure!(!summary.server_failed, "there is no score, since the server failed: {message}");
    match status {
        RunStatus::Done | RunStatus::Denied | RunStatus::Budget | RunStatus::Failed => Ok(()),
        _ => bail!("there is no score, since a run ended as {status}: {message}"),
    }
}
