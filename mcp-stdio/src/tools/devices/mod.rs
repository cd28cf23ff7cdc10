//! The device tools, and those of them that make hardware act or stop.

pub mod listing;
mod look;
mod reading;
mod watch;

use protocol::client::Error;
use protocol::device::{JobControl, Order, Reason, Step, Values};
use protocol::{ErrorCode, RequestId};
use schemars::JsonSchema;
use serde::Deserialize;
use support::halting;

use self::listing::{describe, list};
use self::reading::read;
use super::tool::{Effect, Tool};
use crate::call::Call;
use crate::call::devices::order;
use crate::call::devices::outcome::{Job, Outcome, Reported, Stops, Verdict};

pub const INSTRUCTIONS: &str = "Device tools ask the person on the keys themselves, so do not ask \
    first. `device` may be left out when there is only one. `rejected` means that nothing ran. \
    After `running` or `unknown`, never send a motion again; read the device.";

pub fn tools() -> Vec<Tool> {
    let mut tools = vec![
        Tool::reporting(
            "list_devices",
            "List the devices with their state, 25 a page. `filter` keeps those with all its words in their id, type, name or room.",
            Effect::Reads,
            list,
        ),
        Tool::reporting(
            "device_describe",
            "Show a device's actions with their arguments and limits, its state's fields and its sources.",
            Effect::Reads,
            describe,
        ),
        Tool::reporting(
            "read_device",
            "Read a device's state, health and position, any of its sources, and what came of your jobs and watches on it.",
            Effect::Reads,
            read,
        ),
        Tool::reporting("look", "See one picture from a camera.", Effect::Reads, look::look),
        Tool::reporting(
            "call_device",
            "Run one of a device's actions, and wait for its result.",
            Effect::Acts,
            call,
        ),
        Tool::reporting("set_device", "Set fields of a device's state.", Effect::Acts, set),
        Tool::reporting(
            "run_steps",
            "Run up to 32 calls or settings in order, on any devices, for one gesture. Prefer it to single calls. \
             A lock is never a step. A failure or a stop ends the rest.",
            Effect::Acts,
            run_steps,
        ),
        Tool::reporting(
            "iot_adopt",
            "Ask the person to adopt a discovered device, or several lights, fans and plugs. Until then it can only be read.",
            Effect::Acts,
            adopt,
        ),
        Tool::reporting(
            "device_send",
            "Run one protocol line: an action in capitals and its arguments, as `DRIVE 100 100 500`.",
            Effect::Acts,
            send,
        ),
        Tool::reporting(
            "control_job",
            "Pause, resume or cancel a running call. Resuming asks the person as the call did.",
            Effect::Acts,
            control,
        ),
        Tool::reporting(
            "stop_device",
            "Halt a device at once, or all of them if none is named. It asks nobody and latches nothing.",
            Effect::Sets,
            stop,
        ),
    ];
    tools.extend(watch::tools());
    tools
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OneDevice {
    pub device: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Run {
    device: Option<String>,
    /// An action's name, from device_describe
    tool: String,
    args: Option<Values>,
}

async fn call(call: Call, Run { device, tool, args }: Run) -> Reported<Job> {
    order::place(call, device, Order::Call { action: tool, args: args.unwrap_or_default() }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Set {
    device: Option<String>,
    /// Such as {"state": "ON"} or {"servo0": 90}
    values: Values,
}

async fn set(call: Call, Set { device, values }: Set) -> Reported<Job> {
    order::place(call, device, Order::Set { values }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Steps {
    steps: Vec<OneStep>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OneStep {
    device: Option<String>,
    /// With args, as for call_device
    tool: Option<String>,
    args: Option<Values>,
    /// Instead of tool, as for set_device
    values: Option<Values>,
}

async fn run_steps(call: Call, Steps { steps }: Steps) -> Reported<Job> {
    let step = |OneStep { device, tool, args, values }| match (tool, args, values) {
        (Some(action), args, None) => {
            Ok(Step::new(device, Order::Call { action, args: args.unwrap_or_default() }))
        }
        (None, None, Some(values)) => Ok(Step::new(device, Order::Set { values })),
        _ => Err(Verdict::invalid("each step has either `tool` and `args`, or `values`")),
    };
    let steps = steps.into_iter().map(step).collect::<Result<_, _>>()?;
    order::place(call, None, Order::Steps { steps }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Adopt {
    device: Option<String>,
    /// Up to 32 lights, fans or plugs, for one hold
    devices: Option<Vec<String>>,
}

async fn adopt(call: Call, Adopt { device, devices }: Adopt) -> Reported<Job> {
    let mut all = Vec::from_iter(device.into_iter().chain(devices.into_iter().flatten()));
    if all.len() < 2 {
        return order::place(call, all.pop(), Order::Adopt).await;
    }
    let steps = all.into_iter().map(|id| Step::new(Some(id), Order::Adopt)).collect();
    order::place(call, None, Order::Steps { steps }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Line {
    command: String,
    device: Option<String>,
}

async fn send(call: Call, Line { command, device }: Line) -> Reported<Job> {
    order::place(call, device, Order::Line { line: command }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Control {
    /// From call_device, or an id under `running`
    job: u64,
    #[schemars(with = "String", extend("enum" = ["pause", "resume", "cancel"]))]
    action: JobControl,
}

async fn control(call: Call, Control { job, action }: Control) -> Reported<Job> {
    let order = Order::Control { job: RequestId(job), how: action };
    let mut outcome = order::place(call, None, order).await?;
    // The order has a number of its own, which a model would take for the job's new one.
    outcome.details.iter_mut().for_each(|details| details.job = Some(job));
    Ok(outcome)
}

/// It waits for no device to appear, and goes through whatever becomes of the call.
pub async fn stop(call: Call, OneDevice { device }: OneDevice) -> Reported<Stops> {
    let nothing_to_halt = match device {
        Some(_) => {
            "That device has no motion to halt. Its calls run on, unless they are marked \
             cancelled_by_halt; control_job cancels one."
        }
        None => "No device that moves is connected.",
    };
    match call.session.broker.run_to_end(|client| halting::halt(client, device)).await {
        Ok(answers) if answers.is_empty() => {
            let outcome = Outcome::from(answers);
            Ok(Outcome { verdict: outcome.verdict.saying(nothing_to_halt), ..outcome })
        }
        Ok(answers) => Ok(answers.into()),
        Err(Error::Refused(refusal)) if refusal.code == ErrorCode::NotFound => {
            Err(Verdict::rejected(Reason::Invalid, refusal.message))
        }
        Err(error) => Err(Verdict::unconfirmed(error)),
    }
}
