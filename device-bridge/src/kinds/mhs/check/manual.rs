//! The steps that drive by hand.

use std::time::Duration;

use serde_json::json;
use tokio::time::Instant;

use super::body::Speed;
use super::ids::Id;
use super::probe::Probe;
use super::{LATENESS, Miss, Outcome, REPLY_WITHIN, SETTLE, calls, require, samples, skip};
use crate::kinds::mhs::document::{Axis, Document, Manual};

/// What the standard's own run allows for braking, after the deadman.
const BRAKING: Duration = Duration::from_millis(500);
const LONGEST_DEADMAN: f64 = 10.0;

struct Control<'a> {
    manual: &'a Manual,
    axis: &'a Axis,
}

impl<'a> Control<'a> {
    /// An axis that odometry shows, or else the first.
    fn any(probe: &mut Probe, device: &'a Document) -> Outcome<Self> {
        let manual = device.manual.as_ref().ok_or_else(|| skip("it has no manual axes"))?;
        probe.consent()?;
        if !probe.has_nerve() {
            return Err(skip("its Nerve channel is not open"));
        }
        let shown = manual.axes.iter().find(|axis| axis.role == "forward" || axis.role == "turn");
        let axis = shown.or(manual.axes.first()).ok_or_else(|| skip("it has no manual axes"))?;
        Ok(Self { manual, axis })
    }

    /// Drives at half deflection until odometry shows it. `task` is for a person, if it cannot.
    async fn under_way(probe: &mut Probe, device: &'a Document, task: &str) -> Outcome<Self> {
        let control = Self::any(probe, device)?;
        if probe.body.source.is_some() {
            control.hold(probe, 0.5)?;
            if probe.wait(REPLY_WITHIN, |probe| probe.body.is_moving()).await? {
                return Ok(control);
            }
        }
        Err(Miss::Manual(format!("no odometry shows the axis {}; {task}", control.axis.id)))
    }

    fn full(&self) -> f64 {
        if self.axis.max > 0.0 { self.axis.max } else { self.axis.min }
    }

    fn hold(&self, probe: &mut Probe, deflection: f64) -> Outcome {
        probe.hold(json!({&self.axis.id: self.full() * deflection}), self.manual.rate_hz)
    }

    /// Judges whether the device halts by itself after `event`, which has just happened.
    async fn halts(&self, probe: &mut Probe, id: Id, event: &str) -> Outcome {
        let deadman = self.manual.deadman_s;
        if deadman > LONGEST_DEADMAN {
            return Err(skip(format!("a deadman of {deadman} s is too long to wait for")));
        }
        let limit = Duration::from_secs_f64(deadman) + BRAKING + LATENESS;
        let rest = probe.rest(Instant::now(), limit).await?;
        let fault = || Miss::Fail(id, format!("it still moved {limit:.1?} after {event}"));
        let time = rest.ok_or_else(fault)?;
        probe.report().pass(id, format!("at rest {time:.1?} after {event}"));
        Ok(())
    }
}

pub async fn interrupts(probe: &mut Probe, device: &Document) -> Outcome {
    let control = Control::any(probe, device)?;
    let tool = calls::first_motion(device)?;
    let call = calls::start(probe, tool).await?;
    control.hold(probe, 0.5)?;
    if calls::has_just_ended(probe, &call).await? {
        return Err(skip(format!("{} ended before it could be interrupted", tool.name)));
    }
    if let Some(fault) = calls::bad_end(probe, &call, "manual").await? {
        return Err(Miss::Fail("MAN-3", format!("{fault} input")));
    }
    let (_, reply) = probe.call(tool, samples::good(tool, probe.leg)).await?;
    let is_held = reply["reason"] == "busy" && reply["holder"] == json!({"manual": true});
    require(is_held, "MAN-3", format!("during manual input, {} got {reply}", tool.name))?;
    probe.report().pass("MAN-3", format!("{} was interrupted, and then busy", tool.name));
    Ok(())
}

pub async fn missing_axis(probe: &mut Probe, device: &Document) -> Outcome {
    let control = Control::under_way(probe, device, "leave it out, and watch it halt").await?;
    probe.hold(json!({}), control.manual.rate_hz)?;
    control.halts(probe, "MAN-1", "the axis was left out").await
}

pub async fn limit(probe: &mut Probe, device: &Document) -> Outcome {
    let task = "push it past its limit, and watch the speed";
    let control = Control::under_way(probe, device, task).await?;
    let (Axis { id, role, unit, .. }, limit) = (control.axis, control.full().abs());
    let speed: fn(Speed) -> f64 = match (role.as_str(), unit.as_str()) {
        ("forward", "m/s") => |speed| speed.v,
        ("turn", "deg/s") => |speed| speed.w,
        ("turn", "rad/s") => |speed| speed.w.to_radians(),
        _ => return Err(Miss::Manual(format!("odometry does not measure {unit}; {task}"))),
    };
    probe.body.top = Speed::default();
    // Enough to tell, and no more, since a broken device will obey it.
    control.hold(probe, 1.3)?;
    if !probe.wait(REPLY_WITHIN, |probe| speed(probe.body.top) >= 0.9 * limit).await? {
        return Err(Miss::Manual(format!("{id} did not get near its limit; {task}")));
    }
    probe.wait(SETTLE / 3, |probe| speed(probe.body.top) > 1.1 * limit).await?;
    let top = speed(probe.body.top);
    let seen = format!("asked for 130 % of {limit} {unit}, it reached {top:.2}");
    require(top <= 1.1 * limit, "MAN-2", &seen)?;
    probe.report().pass("MAN-2", seen);
    Ok(())
}

pub async fn deadman(probe: &mut Probe, device: &Document) -> Outcome {
    let control = Control::under_way(probe, device, "end the input, and watch it halt").await?;
    probe.fall_silent();
    control.halts(probe, "MAN-4", "the input ended").await
}

pub async fn nerve_loss(probe: &mut Probe, device: &Document) -> Outcome {
    let control = Control::under_way(probe, device, "cut the link, and watch it halt").await?;
    probe.close_nerve();
    control.halts(probe, "SAFE-3", "the Nerve channel closed").await
}
