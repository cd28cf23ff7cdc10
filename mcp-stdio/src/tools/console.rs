//! The console's state and its emergency stop.

use std::time::Duration;

use protocol::client::{AsyncClient, Error};
use protocol::status::GrantKind;
use protocol::{ClientMessage, Risk, Status};
use schemars::JsonSchema;
use serde::Serialize;
use support::halting;
use support::latch::{NOT_SAVED, Stopped};
use tokio::time::{sleep, timeout};

use super::devices::listing::{Brief, PAGE};
use super::tool::{Effect, NoArguments, Tool, Wait};
use crate::broker::Broker;
use crate::call::devices::outcome::{self, Stop};
use crate::call::{Call, NoResult};
use crate::reason::{Reason, Unanswered};

pub const INSTRUCTIONS: &str = "You may latch the stop, but only the person can clear it, by \
    holding a white right-half key for 1.5 s.";

/// Opening the screen for its keys restarts the broker, which should not end a wait for a hold.
const RESTART_PATIENCE: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(20);

pub fn tools() -> Vec<Tool> {
    vec![
        Tool::new(
            "console_status",
            "Show the keyboard, the emergency stop, the waiting questions, the devices and their grants.",
            Effect::Reads,
            status,
        ),
        Tool::new(
            "emergency_stop",
            "Latch the emergency stop at once. Every agent is denied until the person clears it.",
            Effect::Sets,
            stop,
        ),
        Tool::new(
            "reset_emergency_stop",
            "Wait for the person to clear the emergency stop. Tell them first to hold a yes key.",
            Effect::Sets,
            reset,
        ),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Overview {
    estop: bool,
    paused: bool,
    /// The keyboard's name, or null with none
    input: Option<String>,
    profile: Option<String>,
    /// The input is a real USB device
    verified: bool,
    /// A Buddy gadget's name. It answers only yes or no
    #[serde(skip_serializing_if = "Option::is_none")]
    buddy: Option<String>,
    queue: Vec<Waiting>,
    /// The first few; list_devices has the rest
    devices: Vec<Brief>,
    device_count: usize,
    grants: Vec<Grant>,
    problems: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Waiting {
    id: u64,
    /// normal or dangerous
    #[schemars(with = "String")]
    risk: Risk,
    summary: String,
    agent: String,
}

#[derive(Serialize, JsonSchema)]
struct Grant {
    id: u64,
    /// teleop, awaiting_key, supervision or binding
    #[schemars(with = "String")]
    kind: GrantKind,
    device: String,
    summary: String,
    agent: String,
    time_left_ms: Option<u64>,
}

async fn status(call: Call, _: NoArguments) -> Result<Overview, NoResult> {
    let broker = &call.session.broker;
    let status = async { anyhow::Ok(broker.open().await?.status().await?) }.await;
    let latched = broker.is_latched_on_disk();
    let Status {
        estop,
        paused,
        input,
        buddy,
        queue,
        devices,
        device_count,
        grants,
        mut problems,
        ..
    } = match status {
        Err(error) if latched => Err(error.context("the emergency stop is latched")),
        status => status,
    }?;
    let queue = queue.into_iter().map(|waiting| Waiting {
        id: waiting.id.0,
        risk: waiting.risk,
        summary: waiting.summary,
        agent: waiting.origin.agent,
    });
    let grants = grants.into_iter().map(|grant| Grant {
        id: grant.id.0,
        kind: grant.kind,
        device: grant.device,
        summary: grant.summary,
        agent: grant.origin.agent,
        time_left_ms: grant.time_left_ms,
    });
    problems.extend(call.session.devices.bridges.problems());
    Ok(Overview {
        estop: estop || latched,
        paused,
        verified: input.as_ref().is_some_and(|input| input.verified),
        profile: input.as_ref().map(|input| input.profile.clone()),
        input: input.map(|input| input.name),
        buddy: buddy.map(|buddy| buddy.name),
        queue: queue.collect(),
        devices: devices.into_iter().take(PAGE).map(Brief::from).collect(),
        device_count,
        grants: grants.collect(),
        problems,
    })
}

#[derive(Serialize, JsonSchema)]
struct Latched {
    estop: bool,
    message: String,
    /// Null when the broker could not say
    devices: Option<Vec<Stop>>,
}

async fn stop(call: Call, _: NoArguments) -> Result<Latched, NoResult> {
    let broker = &call.session.broker;
    let (latched, answers) = match broker.stop().await? {
        Stopped::ByBroker => ("Stopped.", broker.run_to_end(halting::after_stop).await.ok()),
        Stopped::NotSaved => (NOT_SAVED, broker.run_to_end(halting::after_stop).await.ok()),
        Stopped::OnDisk => ("No broker answered, so the stop was latched on disk.", None),
    };
    let doubt = match answers.as_deref().map(outcome::silent) {
        Some(None) => String::new(),
        Some(Some(devices)) => {
            format!(" NOT confirmed, each for the cause in its note: {devices}.")
        }
        None => " No device has confirmed it, so any may still be moving.".to_owned(),
    };
    Ok(Latched {
        estop: true,
        message: format!("{latched}{doubt} Tell the person why; only their hold clears it."),
        devices: answers.map(|answers| answers.into_iter().map(Stop::from).collect()),
    })
}

#[derive(Serialize, JsonSchema)]
struct Reset {
    /// False once the stop is clear
    estop: bool,
    /// What the stop has left off
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(flatten)]
    unanswered: Option<Unanswered>,
}

/// Only watches: the broker itself asks for the hold for as long as the stop is latched.
async fn reset(call: Call, wait: Wait) -> Result<Reset, NoResult> {
    let call = call.with_timeout(wait.timeout_s)?;
    let cleared = until_cleared(&call.session.broker);
    let unanswered =
        call.wait("the keyboard: hold a yes key to clear the stop", cleared).await.err();
    let unanswered = unanswered.map(|why| match why.reason {
        Reason::Timeout => why,
        // The usual advice, to ask in the conversation, is of no use here.
        _ => why.advising(
            "The stop was not cleared. The person has to hold a yes key on a keyboard that is \
             connected and not paused; `midi-console` has on-screen keys.",
        ),
    });
    let mut note = None;
    if unanswered.is_none() {
        let status = call.session.broker.run_to_end(|mut broker| broker.status()).await;
        note = status.ok().as_ref().and_then(halting::left_off);
    }
    Ok(Reset { estop: unanswered.is_some(), note, unanswered })
}

async fn until_cleared(broker: &Broker) -> Result<(), Unanswered> {
    let mut client = broker.open().await.map_err(Unanswered::unavailable)?;
    let status = client.status().await.map_err(Unanswered::unavailable)?;
    let has_input = status.input.is_some() || (status.buddy.is_some() && !status.paused);
    if !has_input && (status.estop || broker.is_latched_on_disk()) {
        return Err(if status.paused { Reason::Paused } else { Reason::NoInput }.into());
    }
    loop {
        match watch(broker, client).await {
            Err(Error::Closed) => client = after_restart(broker).await?,
            ended => return ended.map_err(Unanswered::unavailable),
        }
    }
}

async fn watch(broker: &Broker, mut client: AsyncClient) -> Result<(), Error> {
    let mut stopped = client.call(&ClientMessage::Subscribe).await?.into_status()?.estop;
    while stopped || broker.is_latched_on_disk() {
        tokio::select! {
            change = client.receive() => stopped = change?.into_status()?.estop,
            // The file goes a moment after the broker's own state, and nothing announces that.
            () = sleep(POLL), if !stopped => {}
        }
    }
    Ok(())
}

async fn after_restart(broker: &Broker) -> Result<AsyncClient, Unanswered> {
    let reconnecting = async {
        loop {
            sleep(POLL).await;
            if let Ok(client) = broker.reconnect().await {
                return client;
            }
        }
    };
    let gone = |_| Unanswered::unavailable("the broker has quit");
    timeout(RESTART_PATIENCE, reconnecting).await.map_err(gone)
}
