//! Follows a device until a condition is met.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use protocol::client::{AsyncClient, Error};
use protocol::device::{JobStatus, Reason, Report, Values};
use protocol::{ClientMessage, ServerMessage, status};
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout};

use super::condition::{self, Comparison, Condition};
use super::outcome::Verdict;
use super::sources::{self, Reader};
use super::tasks::{Progress, Role, Task};
use crate::call::{Call, invalid_arguments};

/// Each has a connection to the broker.
const MAX_LIVE: usize = 20;

/// The least time between two reads of a source.
const SAMPLING: Duration = Duration::from_millis(50);
const LATE: &str = "It did not happen in time.";

static LAST_NUMBER: AtomicU64 = AtomicU64::new(0);

pub async fn start(
    call: &Call,
    device: Option<String>,
    until: Condition,
    lasting: Duration,
) -> Result<Task, Verdict> {
    let message = match until {
        Condition::Source { .. } => ClientMessage::Describe { device },
        _ => ClientMessage::Follow { device },
    };
    let (detail, client) = super::look_up(call, message).await?;
    if let Some(mistake) = until.mistake(&detail) {
        return Err(Verdict::invalid(mistake));
    }
    let tasks = &call.session.devices.tasks;
    if tasks.matching(|task| number_of(task).is_some() && !task.is_over()).len() >= MAX_LIVE {
        let message = format!("{MAX_LIVE} watches are running; end one with unwatch_device.");
        return Err(Verdict::rejected(Reason::Busy, message));
    }
    let number = LAST_NUMBER.fetch_add(1, Ordering::Relaxed) + 1;
    let role = Role::Watch { number, until: until.clone() };
    let advice = "Not yet. The watch goes on: wait again with until.watch, or see read_device.";
    let running = Report::running().with_device(&detail.status.id).with_message(advice);
    Ok(match until {
        Condition::Source { source, field, comparison } => {
            let declared = sources::find(&detail.description, &source);
            let is_fixed = declared
                .is_ok_and(|source| source.fields.is_empty() && !source.kind.starts_with("x_"));
            let reader = Reader::new(call, client, &detail.status.id);
            tasks.start(role, |progress: Progress| {
                progress.publish(running);
                sample(reader, Sampled { source, field, comparison, is_fixed }, lasting)
            })
        }
        until => tasks.start(role, |progress: Progress| {
            progress.publish(running);
            follow(client, detail.status, until, lasting)
        }),
    })
}

pub fn number_of(task: &Task) -> Option<u64> {
    match task.role {
        Role::Watch { number, .. } => Some(number),
        _ => None,
    }
}

/// The report has the state that met the condition, or else the last one.
async fn follow(
    mut client: AsyncClient,
    mut device: status::Device,
    until: Condition,
    lasting: Duration,
) -> Report {
    let following = async {
        while !until.is_met_by(&device) {
            if let ServerMessage::DeviceChanged(changed) = client.receive().await? {
                device = *changed;
            }
        }
        Ok::<_, Error>(())
    };
    let report = match timeout(lasting, following).await {
        Ok(Ok(())) => Report::done(),
        Ok(Err(lost)) => Report::error(Reason::Offline, format!("The watch has ended: {lost}.")),
        Err(_) if device.online => Report::interrupted(Reason::Timeout, LATE),
        Err(_) => Report::interrupted(Reason::Timeout, "Time is up, and the device is offline."),
    };
    let is_about_vitals = matches!(until, Condition::Health { .. } | Condition::Trust { .. });
    let vitals = json!(device.vitals.filter(|_| is_about_vitals)).as_object().cloned();
    report.with_state(device.state).with_data(vitals.unwrap_or_default())
}

struct Sampled {
    source: String,
    field: String,
    comparison: Comparison,
    /// The source's kind settles its fields, so its data shows whether `field` is one.
    is_fixed: bool,
}

/// Reads a source again and again, which is what keeps it running. The report has the data that
/// met the condition, or else the last.
async fn sample(mut reader: Reader, wanted: Sampled, lasting: Duration) -> Report {
    let Sampled { source, field, comparison, is_fixed } = wanted;
    let (began, mut last, mut ending) = (Instant::now(), Values::new(), LATE.to_owned());
    let sampling = async {
        loop {
            let next = Instant::now() + SAMPLING;
            match reader.items(std::slice::from_ref(&source), true).await {
                Ok(items) => {
                    // What a source left behind when it last ran says nothing of now.
                    let oldest = began.elapsed() + SAMPLING;
                    let is_new = |age_ms| Duration::from_millis(age_ms) <= oldest;
                    if let Some(item) =
                        items.into_iter().find(|item| item.age_ms.is_some_and(is_new))
                    {
                        (last, ending) = (item.data, LATE.to_owned());
                        let missing = condition::lacks(&source, &field, last.keys().collect());
                        let mistake = missing
                            .filter(|_| is_fixed)
                            .or_else(|| comparison.mistake(&field, &last));
                        if let Some(mistake) = mistake {
                            return Report::rejected(Reason::Invalid, invalid_arguments(mistake));
                        }
                        if comparison.holds_in(&field, &last) {
                            return Report::done();
                        }
                    } else if last.is_empty() {
                        ending = format!("Time is up, and `{source}` has sent nothing.");
                    }
                }
                Err(report) if may_pass(&report) => {
                    ending = format!("Time is up. {}", report.message)
                }
                Err(report) => return *report,
            }
            sleep_until(next).await;
        }
    };
    let report = timeout(lasting, sampling).await;
    report.unwrap_or_else(|_| Report::interrupted(Reason::Timeout, ending)).with_data(last)
}

/// A device may come back, but not a lost broker or a source that is no longer declared.
fn may_pass(report: &Report) -> bool {
    let is_from_broker = !report.device.is_empty();
    let is_refused = report.status == JobStatus::Rejected
        && matches!(report.reason, Some(Reason::Invalid | Reason::Denied));
    is_from_broker && !is_refused
}
