//! Grants: one hold lets the person's hand move a device, or stand guard while the agent does.

use protocol::device::Order;
use protocol::status::GrantKind;
use protocol::text;
use schemars::JsonSchema;
use serde::Deserialize;
use support::halting;

use super::devices::{self, OneDevice};
use super::tool::{Effect, NoArguments, Tool};
use crate::call::Call;
use crate::call::devices::order;
use crate::call::devices::outcome::{Job, Reported, Stops, Verdict};
use crate::call::devices::tasks::{Role, Task};

pub const INSTRUCTIONS: &str = "A binding, teleop and supervision each take one hold, return \
    `running`, and last until they are ended, a stop comes or this session closes. During the last \
    two, the keys answer no questions.";

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::reporting("bind_control", "Let a strip or knob move a device.", Effect::Acts, bind),
        Tool::reporting("unbind_control", "End a binding of yours.", Effect::Sets, unbind),
        Tool::reporting(
            "teleop_start",
            "Let the person drive: white right-half keys go forward, black ones back, and the pitch strip steers.",
            Effect::Acts,
            start_teleop,
        ),
        Tool::reporting("teleop_stop", "End teleop.", Effect::Sets, stop_teleop),
        Tool::reporting(
            "supervise_start",
            "Have your motions on a device run with no questions while the person keeps a key down. \
             Tell them first: hold a yes key and let go, then press one again and keep it down.",
            Effect::Acts,
            supervise,
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Bind {
    /// Its name in read_controls, such as mod_strip
    control: String,
    /// A protocol line with {v} for the value, such as `SERVO 0 {v}`
    template: String,
    /// Default: the least allowed
    out_min: Option<f64>,
    /// Default: the greatest allowed
    out_max: Option<f64>,
    device: Option<String>,
}

async fn bind(call: Call, arguments: Bind) -> Reported<Job> {
    let Bind { control, template, out_min, out_max, device } = arguments;
    order::place(call, device, Order::Bind { control, template, out_min, out_max }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Unbind {
    /// Default: all
    control: Option<String>,
}

async fn unbind(call: Call, Unbind { control }: Unbind) -> Reported<Stops> {
    let bindings = call.session.devices.tasks.matching(|task| match &task.role {
        Role::Binding { control: bound } => control.as_ref().is_none_or(|named| named == bound),
        _ => false,
    });
    // A misspelt name must not pass for the end of a binding that is still live.
    if let Some(control) = control.filter(|_| bindings.is_empty()) {
        let control = text::line(&control, 100);
        return Err(Verdict::invalid(format!(
            "this session has not bound `{control}`; leave control out to end all its bindings"
        )));
    }
    release(&call, bindings).await
}

async fn start_teleop(call: Call, OneDevice { device }: OneDevice) -> Reported<Job> {
    order::place(call, device, Order::Teleop).await
}

async fn stop_teleop(call: Call, _: NoArguments) -> Reported<Stops> {
    let own =
        call.session.devices.tasks.matching(|task| task.role == Role::Teleop && !task.is_over());
    if !own.is_empty() {
        return release(&call, own).await;
    }
    // Any client may stop, but only a halt ends another's grant.
    let status = call.session.broker.run_to_end(|mut client| client.status()).await;
    let grants = status.map_err(Verdict::unconfirmed)?.grants;
    match grants.into_iter().find(|grant| grant.kind == GrantKind::Teleop) {
        Some(grant) => devices::stop(call, OneDevice { device: Some(grant.device) }).await,
        None => Ok(Verdict::done().saying("Teleop was not running.").into()),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Supervise {
    device: Option<String>,
    /// For how long at most, up to 60
    seconds: f64,
}

async fn supervise(call: Call, Supervise { device, seconds }: Supervise) -> Reported<Job> {
    order::place(call, device, Order::Supervise { seconds }).await
}

/// Hangs up on each grant, and only then waits to hear that they are gone.
async fn release(call: &Call, grants: Vec<Task>) -> Reported<Stops> {
    let mut ended = Vec::new();
    for task in grants.iter().filter(|task| !task.is_over()) {
        let last = task.end().await;
        ended.extend(last.job.map(|id| (id, last.device)));
    }
    let mut answers = Vec::new();
    for (id, device) in ended {
        let gone =
            call.session.broker.run_to_end(move |client| halting::after_grant(client, id, &device));
        answers.extend(gone.await.map_err(Verdict::unconfirmed)?);
    }
    answers.dedup();
    Ok(answers.into())
}
