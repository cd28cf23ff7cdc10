//! Waiting for a device's state, or for a job to end.

use std::time::Duration;

use protocol::RequestId;
use protocol::device::{Condition, DeviceRequest, JobControl, JobStatus, Order, Report, Values};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use support::wait;

use crate::call::Call;
use crate::call::devices::condition::{Goal, Until};
use crate::call::devices::outcome::{Job, Outcome, Reported, Verdict};
use crate::call::devices::tasks::{Role, Task, Tasks, keep_newest_results};
use crate::call::devices::{news, order};
use crate::tools::tool::{Effect, Tool};

const GOES_ON: &str = "Not yet. The watch goes on, and the person is told when it fires. So are \
    you, at the latest in your next device result; to wait again, use until.watch.";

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
    /// Seconds until it gives up; by default it lasts until it fires
    timeout: Option<f64>,
    /// False to return at once, as for "tell me when the door opens"
    wait: Option<bool>,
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
    let until = if let Role::Watch(until) = &task.role { Some(until.clone()) } else { None };
    let (verdict, job) = match &task.role {
        Role::Call => Job::of_call(report),
        Role::Watch(_) if report.status == JobStatus::Running => {
            (Verdict::of(&report).saying(GOES_ON), report.with_job(None).into())
        }
        Role::Watch(_) => (Verdict::of(&report), report.with_job(None).into()),
        _ => (Verdict::of(&report), report.into()),
    };
    verdict.with(Seen { watch: number_of(task), until, job })
}

async fn watch(mut call: Call, Watch { device, until, timeout, wait }: Watch) -> Reported<Seen> {
    if timeout.is_some_and(|seconds| seconds <= 0.0) {
        return Err(Verdict::invalid("timeout must be above 0"));
    }
    let patience = timeout
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .unwrap_or(Duration::MAX);
    let task = match until.goal().map_err(Verdict::invalid)? {
        Goal::New(condition) => order::watch(&call, device, condition, timeout).await?,
        Goal::Job(id) => find(call.shorten(patience), "job", id, job_of)?,
        Goal::Watch(number) => find(call.shorten(patience), "watch", number, number_of)?,
    };
    if wait == Some(false) {
        call.shorten(Duration::ZERO);
    }
    let report = task.finished(&call, "the device").await.unwrap_or_else(Report::running);
    if report.status == JobStatus::Running {
        news::follow(&call, &task).await;
    } else {
        news::forget(&call.session, &task).await;
    }
    // A client that merely leaves lets its watches go on.
    if call.context.ct.is_cancelled() && !call.session.client_left.is_cancelled() {
        remove(&call, number_of(&task)).await;
    }
    Ok(seen(&task, report))
}

/// Has the broker drop a watch, and says whether it kept one.
async fn remove(call: &Call, watch: Option<u64>) -> bool {
    let Some(job) = watch.map(RequestId) else { return false };
    let removal = call.session.broker.run_to_end(move |mut broker| {
        let is_kept = broker.status()?.watches.iter().any(|kept| kept.id == job);
        let cancel = DeviceRequest::new(Order::Control { job, how: JobControl::Cancel });
        is_kept.then(|| wait::for_result(broker, cancel)).transpose()
    });
    removal.await.is_ok_and(|report| report.is_some())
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
    let task = find(&call, "watch", watch, number_of);
    if let Ok(task) = &task {
        news::forget(&call.session, task).await;
        call.session.devices.tasks.forget(task);
    }
    // The broker also keeps the watches of sessions that have ended.
    let stopped = remove(&call, Some(watch)).await;
    if !stopped {
        task?;
    }
    Ok(Verdict::done().with(Unwatched { watch, stopped }))
}

fn job_of(task: &Task) -> Option<u64> {
    Some(task.latest()?.job?.0).filter(|_| !matches!(task.role, Role::Watch(_)))
}

fn number_of(task: &Task) -> Option<u64> {
    Some(task.latest()?.job?.0).filter(|_| matches!(task.role, Role::Watch(_)))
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
