//! Waits on the broker, never for ever.

use std::time::{Duration, Instant};

use protocol::client::{Client, Error, REPLY_TIMEOUT};
use protocol::device::bridge::RESPONSE;
use protocol::device::{DeviceRequest, JobStatus, Report};
use protocol::{ClientMessage, Status};

/// How long a device may take to answer, and the broker to pass that on.
pub const PATIENCE: Duration = RESPONSE.saturating_add(REPLY_TIMEOUT);

/// Sends an order, and waits for its result: for as long as its own timeout, and [`PATIENCE`] more.
pub fn for_result(mut client: Client, request: DeviceRequest) -> Result<Report, Error> {
    let patience = PATIENCE + Duration::from_millis(request.timeout_ms.unwrap_or_default());
    client.send(&request.into())?;
    loop {
        let report = client.receive(patience)?.into_report()?;
        if report.status != JobStatus::Running {
            return Ok(report);
        }
    }
}

/// The first status that `is_settled`, or else the last one when time is up.
pub fn for_status(
    mut client: Client,
    is_settled: impl Fn(&Status) -> bool,
) -> Result<Status, Error> {
    let deadline = Instant::now() + PATIENCE;
    let mut status = client.call(&ClientMessage::Subscribe)?.into_status()?;
    while !is_settled(&status)
        && let Some(left) = deadline.checked_duration_since(Instant::now())
    {
        match client.receive(left) {
            Err(Error::TimedOut) => break,
            change => status = change?.into_status()?,
        }
    }
    Ok(status)
}
