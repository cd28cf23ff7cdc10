//! `brain`: a model works a device, and the person approves each step.

use std::env;
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};

use anyhow::{Result, bail};
use brain::journal::{self, Journal, Run};
use brain::{Budgets, Model, ModelOptions, RunStatus, Setup, Summary, Watcher, Work};
use support::mask;

use crate::broker::Console;
use crate::output::{plain, say};
use crate::screen::Progress;
use crate::with_device::OnDevice;
use crate::{with_device, words};

#[derive(Debug, clap::Args)]
#[group(id = "brain")]
pub struct Options {
    /// What to do, in plain words
    #[arg(long, value_name = "TEXT", required_unless_present = "resume")]
    task: Option<String>,
    /// Take up a run that was cut off, with a new plan and new approvals
    #[arg(long, value_name = "RUN")]
    resume: Option<String>,
    /// Let the model look through this camera, such as camera:/dev/video2, or one that is connected
    #[arg(long, value_name = "SPEC|ID")]
    camera: Option<String>,
    #[command(flatten)]
    model: ModelOptions,
    /// Append each span to this file as it ends, as a line of OTLP/JSON
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    on: OnDevice,
    #[command(flatten, next_help_heading = "Budgets")]
    budgets: Budgets,
}

pub fn run(console: &Console, mut options: Options) -> Result<()> {
    let work = match options.resume.take() {
        Some(id) => {
            let journal = Journal::open_existing(&console.home)?;
            let run = journal.ok_or_else(|| journal::no_such_run(&id))?.resumable(&id)?;
            inherit(console, &mut options, run)?;
            Work::Resume(id)
        }
        None => Work::New(options.task.unwrap_or_default()),
    };
    let model = Model::new(&options.model)?;
    let (transcript, told) = mpsc::channel();
    let summary = with_device::run(console, "brain", &options.on, |device, progress| {
        let camera = options
            .camera
            .map(|name| with_device::adopted_camera(console, &name, progress))
            .transpose()?;
        let setup = Setup {
            home: console.home.clone(),
            endpoint: console.endpoint.clone(),
            device,
            camera: camera.as_ref().map(|(id, _)| id.clone()),
            work,
            model,
            budgets: options.budgets,
            trace_file: options.trace,
            traceparent: env::var("TRACEPARENT").ok(),
        };
        brain::run(&setup, &Narrator { progress, transcript })
    });
    // The screen showed only the latest news, and is gone.
    if options.on.keys.shows_screen() {
        told.try_iter().for_each(|line| say!("{}", plain(&line)));
    }
    conclude(summary?)
}

/// Fills in what a resume leaves out.
fn inherit(console: &Console, options: &mut Options, run: Run) -> Result<()> {
    if options.task.as_ref().is_some_and(|task| task.trim() != run.task) {
        bail!("run {} has another task; give only one of --task and --resume", run.id);
    }
    let connected = console.status().unwrap_or_default().devices;
    let is_connected = connected.iter().any(|device| device.id == run.device && device.online);
    if !is_connected && options.on.device.is_none() && run.address.contains(mask::MASK) {
        bail!("run {} did not keep the secret in its device's address; give --device", run.id);
    }
    options.on.device.get_or_insert(if is_connected { run.device } else { run.address });
    options.model.model = options.model.model.take().or(run.model);
    Ok(())
}

fn conclude(Summary { run, status, message, halt, .. }: Summary) -> Result<()> {
    halt.iter().for_each(|answer| say!("{}", words::halted(answer)));
    match status {
        RunStatus::Done if message.is_empty() => say!("Run {run} is done."),
        RunStatus::Done => say!("Run {run} is done. The model says: {}", plain(&message)),
        _ if status.is_resumable() => {
            bail!("run {run} ended as {status}. {message}\nTo take it up, use --resume {run}.")
        }
        _ => bail!("run {run} ended as {status}. {message}"),
    }
    Ok(())
}

struct Narrator<'a> {
    progress: &'a dyn Progress,
    transcript: Sender<String>,
}

impl Watcher for Narrator<'_> {
    fn tell(&self, news: &str) {
        self.progress.tell(news);
        let _ = self.transcript.send(news.to_owned());
    }

    fn is_called_off(&self) -> bool {
        self.progress.is_called_off()
    }
}
