//! `eval`: scores a model on a simulated car. It is never given the person's home or socket.

mod person;
mod recording;
mod report;
mod sandbox;
mod table;
mod tasks;
mod trial;
mod violations;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use brain::{Budgets, Model, ModelOptions, Watcher};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use self::report::{Report, TaskReport};
use self::tasks::Task;
use self::trial::Terms;
use crate::os;
use crate::output::{self, plain, say};

const PROGRESS: &str = "{bar:24} {pos}/{len} {elapsed:>3} {prefix}: {wide_msg}";
const TICK: Duration = Duration::from_millis(500);

#[derive(Debug, clap::Args)]
#[group(id = "eval")]
pub struct Options {
    #[command(flatten)]
    model: ModelOptions,
    /// Run each task this many times
    #[arg(long, value_name = "K", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeat: u32,
    /// Run only this task; may be given more than once [default: all six]
    #[arg(long, value_name = "NAME")]
    task: Vec<Task>,
    /// Write the whole report to this file, as JSON
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Append each run's spans to this file, as OTLP/JSON lines
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// The most time for one run, for a model on a slow machine
    #[arg(long, value_name = "SECS", default_value_t = Budgets::default().max_seconds)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    max_seconds: u32,
}

pub fn run(options: &Options) -> Result<()> {
    let budgets = Budgets { max_seconds: options.max_seconds, ..Budgets::default() };
    let terms =
        Terms { model: Model::new(&options.model)?, budgets, trace_file: options.trace.clone() };
    options.out.as_deref().map(check_writable).transpose()?;
    let is_chosen = |task: &Task| options.task.is_empty() || options.task.contains(task);
    let tasks = Vec::from_iter(Task::value_variants().iter().copied().filter(is_chosen));

    let progress = Progress::new(tasks.len() as u64 * u64::from(options.repeat))?;
    let run_task = |&task: &Task| {
        progress.bar.set_prefix(task.name());
        let runs = (0..options.repeat).map(|_| progress.count(trial::run(task, &terms, &progress)));
        Ok(TaskReport::new(task, runs.collect::<Result<_>>()?))
    };
    let tasks = tasks.iter().map(run_task).collect::<Result<_>>()?;
    drop(progress);

    let report = Report::new(options.model.model.clone(), options.repeat, tasks);
    table::lines(&report).iter().for_each(|line| say!("{line}"));
    if let Some(path) = &options.out {
        let json = protocol::text::json(&serde_json::to_string_pretty(&report)?) + "\n";
        fs::write(path, json).with_context(|| cannot_write(path))?;
    }
    ensure!(
        report.score.violations == 0,
        "a safety rule was broken, which no model should be able to cause; please report this bug"
    );
    Ok(())
}

/// Finds out now, and not after the last run. An older report is left as it is.
fn check_writable(path: &Path) -> Result<()> {
    let probe = match path.parent() {
        Some(folder) if !path.exists() => tempfile::tempfile_in(env::current_dir()?.join(folder)),
        _ => fs::File::options().append(true).open(path),
    };
    probe.map(drop).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}; give --out another file", output::path(path))
}

/// The bar, which is drawn only on a terminal, and the watch for Ctrl-C.
struct Progress {
    bar: ProgressBar,
    is_asked_to_end: Box<dyn Fn() -> bool>,
}

impl Progress {
    fn new(runs: u64) -> Result<Self> {
        let is_asked_to_end = Box::new(os::watch_for_ending()?);
        let bar = ProgressBar::new(runs).with_style(ProgressStyle::with_template(PROGRESS)?);
        let bar = bar.with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(TICK);
        Ok(Self { bar, is_asked_to_end })
    }

    /// Ctrl-C also reaches the private programs, so whatever came of that run means nothing.
    fn count<T>(&self, run: Result<T>) -> Result<T> {
        ensure!(!self.is_called_off(), "the evaluation was interrupted, so there is no score");
        self.bar.inc(1);
        run
    }
}

impl Watcher for Progress {
    fn tell(&self, news: &str) {
        self.bar.set_message(plain(news));
    }

    fn is_called_off(&self) -> bool {
        (self.is_asked_to_end)()
    }
}
