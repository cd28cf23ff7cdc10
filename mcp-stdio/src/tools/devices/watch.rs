//! Waiting for a device's state, or for a job to end.

use std::time::Duration;

use protocol::device::{Report, Values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::call::devices::condition::{Condition, Goal, Until};
use crate::call::devices::outcome::{Job, Outcome, Reported, Verdict};
use crate::call::devices::tasks::{Role, Task, Tasks, keep_newest_results};
use crate::call::devices::watch::{self, number_of};
use crate::tools::tool::{Effect, Tool};

const DEFAULT_SECONDS: f64 = 600.0;
const MOST_SECONDS: f64 = 3600.0;

/// `read_device` lists few, to spare the model's context. Older ones can be asked for by id.
const LISTED_RESULTS: usize = 5;

pub fn tools() -> [Tool; 2] {
    [
        Tool::reporting(
            "watch_device",
            "Wait for a device's state, as in {\"state\": \"x\", \"gt\": 1}, for a source's field, its health, or a job's end.",
            Effect::Waits,
            watch,
        ),
        Tool::reporting("unwatch_device", "End a watch, and forget it.", Effect::Sets, unwatch),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Watch {
    device: Option<String>,
    until: Until,
    /// Seconds; default 600, at most 3600
    timeout: Option<f64>,
}

#[derive(Serialize, JsonSchema)]
struct Seen {
    #[serde(skip_serializing_if = "Option::is_none")]
    watch: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Values>")]
    until: Option<Condition>,
    #[serde(flatten)]
    job: Job,
}

fn seen(task: &Task, report: Report) -> Outcome<Seen> {
    let (watch, until) = match &task.role {
        Role::Watch { number, until } => (Some(*number), Some(until.clone())),
        _ => (None, None),
    };
    let (verdict, job) = match task.role {
        Role::Call => Job::of_call(report),
        _ => (Verdict::of(&report), report.into()),
    };
    verdict.with(Seen { watch, until, job })
}

async fn watch(mut call: Call, Watch { device, until, timeout }: Watch) -> Reported<Seen> {
    let seconds = timeout.unwrap_or(DEFAULT_SECONDS);
    if seconds <= 0.0 || seconds > MOST_SECONDS {
        return Err(Verdict::invalid(format!("timeout must be above 0, up to {MOST_SECONDS}")));
    }
    let timeout = Duration::from_secs_f64(seconds);
    let task = match until.goal().map_err(Verdict::invalid)? {
        Goal::New(condition) => watch::start(&call, device, condition, timeout).await?,
        Goal::Job(id) => find(call.shorten(timeout), "job", id, job_of)?,
        Goal::Watch(number) => find(call.shorten(timeout), "watch", number, number_of)?,
    };
    let report = task.finished(&call, "the device").await;
    Ok(seen(&task, report.unwrap_or_else(Report::running)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Unwatch {
    /// Its number, from watch_device
    watch: u64,
}

#[derive(Serialize, JsonSchema)]
struct Unwatched {
    watch: u64,
    /// False if it had ended already
    stopped: bool,
}

async fn unwatch(call: Call, Unwatch { watch }: Unwatch) -> Reported<Unwatched> {
    let task = find(&call, "watch", watch, number_of)?;
    let stopped = !task.is_over();
    task.end().await;
    call.session.devices.tasks.forget(&task);
    Ok(Verdict::done().with(Unwatched { watch, stopped }))
}

fn job_of(task: &Task) -> Option<u64> {
    Some(task.latest()?.job?.0)
}

/// The newest, since a new broker counts its jobs from the start again.
fn find(
    call: &Call,
    noun: &str,
    id: u64,
    id_of: fn(&Task) -> Option<u64>,
) -> Result<Task, Verdict> {
    call.session.devices.tasks.matching(|task| id_of(task) == Some(id)).pop().ok_or_else(|| {
        Verdict::invalid(format!("this session keeps no {noun} {id}; read_device lists the latest"))
    })
}

/// A session's jobs and watches on one device, oldest first.
#[derive(Serialize, JsonSchema)]
pub struct Kept {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Values>")]
    jobs: Vec<Outcome<Seen>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<Values>")]
    watches: Vec<Outcome<Seen>>,
}

impl Kept {
    pub fn on(device: &str, tasks: &Tasks) -> Self {
        let list = |id_of: fn(&Task) -> Option<u64>| {
            let mut tasks = tasks.matching(|task| {
                id_of(task).is_some() && task.latest().is_some_and(|report| report.device == device)
            });
            keep_newest_results(&mut tasks, LISTED_RESULTS);
            tasks.iter().filter_map(|task| Some(seen(task, task.latest()?))).collect()
        };
        Self { jobs: list(job_of), watches: list(number_of) }
    }
}
