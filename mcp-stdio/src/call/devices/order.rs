//! Sends one order, once, and follows it. Only the keys approve it, never a dialog.

use std::io::ErrorKind;
use std::time::Duration;

use protocol::ErrorCode;
use protocol::client::{AsyncClient, Error};
use protocol::device::bridge::RESPONSE;
use protocol::device::{Condition, DeviceRequest, JobControl, Order, Reason, Report};
use support::wait;
use tokio::time::timeout;

use super::outcome::{Job, Reported, Verdict};
use super::tasks::{Progress, Role, Task};
use super::{is_final, news, sources};
use crate::broker::Broker;
use crate::call::Call;

/// After this much silence in a motion, the broker is asked whether it is still there.
const QUIET: Duration = Duration::from_secs(2);

/// Waits for a call's result, or for a grant to begin.
pub async fn place(mut call: Call, device: Option<String>, order: Order) -> Reported<Job> {
    let session = call.session.clone();
    let (role, what_for) = role_of(&order);
    let request = |call: &Call| {
        DeviceRequest::new(order.clone())
            .with_device(device.clone())
            .with_origin(call.origin())
            .with_pass(&session.devices.pass)
            .with_timeout(call.time_left())
    };
    if order.is_stop() {
        // It waits for no device to appear, and goes through whatever becomes of the call.
        let request = request(&call);
        let report = session.broker.run_to_end(|client| wait::for_result(client, request)).await;
        return Ok(report.map_err(Verdict::unconfirmed)?.into());
    }
    if reads_source(&order) {
        return Err(Verdict::rejected(
            Reason::Invalid,
            "Use look, or give read_device the `sources` to read.",
        ));
    }
    let client = super::connect(&call).await?;
    let request = request(&call);
    let broker = (role == Role::Call).then(|| session.broker.clone());
    let tasks = &session.devices.tasks;
    let task = tasks.start(role, |progress| carry(client, request, progress, broker));

    let report = match task.started(&call, what_for).await {
        Some(_) if task.role == Role::Call => task.finished(&call, "the device").await,
        Some(report) => Some(report),
        // Only the broker can say that nothing ran: a yes may have come at the last moment.
        None => {
            call.extend(RESPONSE);
            task.started(&call, "the device").await
        }
    };
    let mut report = match report {
        Some(report) => report,
        None => give_up(&task).await,
    };
    if is_final(&report) {
        tasks.forget(&task);
    } else if task.role == Role::Call {
        news::follow(&call, &task).await;
        let (verdict, job) = Job::of_call(report);
        return Ok(verdict.with(job));
    }
    if report.reason == Some(Reason::Invalid) && report.device.is_empty() {
        report.message = session.devices.bridges.explain(report.message);
    }
    Ok(report.into())
}

fn reads_source(order: &Order) -> bool {
    match order {
        Order::Call { action, .. } => sources::is_own(action),
        Order::Line { line } => line.split_ascii_whitespace().next().is_some_and(sources::is_own),
        Order::Steps { steps } => steps.iter().any(|step| reads_source(&step.order)),
        _ => false,
    }
}

/// Has the broker keep a watch. The task gives its result, but ending the task does not end it.
pub async fn watch(
    call: &Call,
    device: Option<String>,
    until: Condition,
    seconds: Option<f64>,
) -> Result<Task, Verdict> {
    let client = super::connect(call).await?;
    let request = DeviceRequest::new(Order::Watch { until: until.clone(), seconds });
    let request = request.with_device(device).with_origin(call.origin());
    let devices = &call.session.devices;
    let task =
        devices.tasks.start(Role::Watch(until), |progress| carry(client, request, progress, None));
    match task.started(call, "the broker").await {
        Some(report) if report.job.is_some() => Ok(task),
        Some(report) => {
            devices.tasks.forget(&task);
            Err(Verdict::of(&report).saying(devices.bridges.explain(report.message)))
        }
        None => Err(Verdict::rejected(Reason::Timeout, "The broker did not answer in time.")),
    }
}

fn role_of(order: &Order) -> (Role, &'static str) {
    const HOLD: &str = "the keyboard: hold a yes key, or press a black key";
    match order {
        Order::Bind { control, .. } => (Role::Binding { control: control.clone() }, HOLD),
        Order::Adopt => (Role::Call, HOLD),
        Order::Control { how: JobControl::Pause | JobControl::Cancel, .. } => {
            (Role::Call, "the device")
        }
        Order::Teleop => (Role::Teleop, HOLD),
        Order::Supervise { .. } => (
            Role::Supervision,
            "the keyboard: hold a yes key and let go, then press one and keep it down",
        ),
        _ => (Role::Call, "the keyboard: a yes key (held, for a motion) or a black key"),
    }
}

async fn give_up(task: &Task) -> Report {
    let last = task.end().await;
    match task.role {
        Role::Call => last,
        _ => Report::rejected(Reason::Timeout, "It did not begin in time, and was withdrawn."),
    }
}

/// Gives the order's last report. With `lookout`, a broker that freezes counts as lost.
async fn carry(
    mut client: AsyncClient,
    request: DeviceRequest,
    progress: Progress,
    lookout: Option<Broker>,
) -> Report {
    let following = async {
        match client.send(&request.into()).await {
            Err(Error::Io(too_long)) if too_long.kind() == ErrorKind::InvalidData => {
                return Ok(Report::rejected(Reason::Invalid, "The arguments are over 1 MiB."));
            }
            sent => sent?,
        }
        let mut report = client.receive().await?.into_report()?;
        while !is_final(&report) {
            progress.publish(report);
            report = next_report(&mut client, lookout.as_ref()).await?;
        }
        Ok(report)
    };
    following.await.unwrap_or_else(|error| match error {
        Error::Refused(it) if matches!(it.code, ErrorCode::Version | ErrorCode::Unsupported) => {
            Report::rejected(Reason::Offline, it.message)
        }
        lost => Report::unknown(&lost.to_string()),
    })
}

async fn next_report(client: &mut AsyncClient, lookout: Option<&Broker>) -> Result<Report, Error> {
    let Some(broker) = lookout else { return client.receive().await?.into_report() };
    loop {
        match timeout(QUIET, client.receive()).await {
            Ok(reply) => return reply?.into_report(),
            Err(_) => drop(broker.reconnect().await?.status().await?),
        }
    }
}
