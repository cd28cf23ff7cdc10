//! The steps that call tools.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::body::Speed;
use super::probe::Probe;
use super::report::Status;
use super::samples::{self, Leg};
use super::{Miss, Outcome, REPLY_WITHIN, SETTLE, can_move, require, skip};
use crate::kinds::mhs::document::{Contention, Document, Tool};

/// How long a call runs before it is interrupted.
const UNDER_WAY: Duration = Duration::from_millis(300);
const LONGEST_RUN: f64 = 60.0;
/// What a hub adds to a tool's timeout.
const GRACE: f64 = 5.0;

pub fn first_motion(device: &Document) -> Outcome<&Tool> {
    device.tools.iter().find(|tool| tool.motion).ok_or_else(|| skip("it has no motion tool"))
}

/// The first tool that may be called. One that changes things is the last resort.
fn pick<'a>(probe: &mut Probe, tools: impl Iterator<Item = &'a Tool>) -> Outcome<&'a Tool> {
    let mut tools = Vec::from_iter(tools);
    tools.sort_by_key(|tool| (!tool.motion, !tool.read_only));
    let mut refusal = skip("it has no tool to try that with");
    for tool in tools {
        match probe.may_call(tool) {
            Ok(()) => return Ok(tool),
            Err(why) => refusal = why,
        }
    }
    Err(refusal)
}

async fn accepted(probe: &mut Probe, tool: &Tool, leg: Leg) -> Outcome<String> {
    let arguments = samples::good(tool, leg);
    let (call, reply) = probe.call(tool, arguments.clone()).await?;
    if reply["accepted"] == true {
        return Ok(call);
    }
    Err(skip(format!("{} {arguments} was rejected as {}", tool.name, reply["reason"])))
}

fn too_quick(tool: &Tool) -> Miss {
    skip(format!("{} ended before it could be interrupted", tool.name))
}

/// Gives a call that is under way.
pub async fn start(probe: &mut Probe, tool: &Tool) -> Outcome<String> {
    let legs = if tool.motion { &[probe.leg, probe.leg.other()][..] } else { &[Leg::Out] };
    for &leg in legs {
        let call = accepted(probe, tool, leg).await?;
        if probe.result(&call, UNDER_WAY).await?.is_none() {
            return Ok(call);
        }
    }
    Err(too_quick(tool))
}

/// Whether odometry shows the motion that `call` has begun.
pub async fn is_seen(probe: &mut Probe, call: &str) -> Outcome<bool> {
    let is_over = |probe: &Probe| probe.body.is_moving() || !probe.observer.calls[call].is_open();
    Ok(probe.body.source.is_some() && probe.wait(SETTLE, is_over).await? && probe.body.is_moving())
}

/// Whether `call` ended by itself at about the moment that it was interrupted.
pub async fn has_just_ended(probe: &mut Probe, call: &str) -> Outcome<bool> {
    Ok(probe.result(call, UNDER_WAY).await?.is_some_and(|result| result["status"] != "interrupted"))
}

/// What is wrong with the end of `call`, which was interrupted for `reason`.
pub async fn bad_end(probe: &mut Probe, call: &str, reason: &str) -> Outcome<Option<String>> {
    let result = probe.result(call, REPLY_WITHIN).await?;
    let name = &probe.observer.calls[call].tool.name;
    Ok(match result {
        Some(ended) if ended["status"] == "interrupted" && ended["reason"] == reason => None,
        Some(ended) => Some(format!("{name} ended as {} for {}", ended["status"], ended["reason"])),
        None => Some(format!("{name} had no result 2 s after the {reason}")),
    })
}

pub async fn arguments(probe: &mut Probe, device: &Document) -> Outcome {
    let tried = |tool: &&Tool| !samples::bad(tool).is_empty();
    pick(probe, device.tools.iter().filter(tried))?;
    for tool in device.tools.iter().filter(tried) {
        let outcome = arguments_of(probe, tool).await;
        probe.conclude(&["TOOL-2"], outcome);
        probe.settle().await;
    }
    Ok(())
}

async fn arguments_of(probe: &mut Probe, tool: &Tool) -> Outcome {
    let name = &tool.name;
    for (fault, arguments) in samples::bad(tool) {
        let (_, reply) = probe.call(tool, arguments).await?;
        require(
            reply["reason"] == "invalid",
            "TOOL-2",
            format!("{name} with {fault} got {reply}"),
        )?;
    }
    let Some((parameter, arguments)) = samples::excessive(tool) else {
        probe.report().pass("TOOL-2", format!("{name} refused bad arguments"));
        return Ok(());
    };
    let (call, reply) = probe.call(tool, arguments).await?;
    let case = format!("{name} with {parameter} over its maximum");
    require(reply["reason"] != "invalid", "TOOL-2", format!("{case} was refused, not clamped"))?;
    if reply["accepted"] != true {
        return Err(skip(format!("{case} was rejected as {}", reply["reason"])));
    }
    // An interrupted call has its notes too, so there is no need to go all the way.
    probe.settle().await;
    let result = probe.result(&call, Duration::ZERO).await?;
    let result = result.ok_or_else(|| skip(format!("{case} did not end when cancelled")))?;
    let notes = result["notes"].as_array().map_or(&[][..], Vec::as_slice);
    require(!notes.is_empty(), "TOOL-2", format!("{case} ended with no note of a clamp"))?;
    probe.report().pass("TOOL-2", format!("{name} refused bad arguments, and noted {}", notes[0]));
    Ok(())
}

pub async fn busy(probe: &mut Probe, device: &Document) -> Outcome {
    let rejects = |name: &String| device.resources.get(name) == Some(&Contention::Reject);
    let tool = pick(probe, device.tools.iter().filter(|tool| tool.uses.iter().any(rejects)))?;
    let first = start(probe, tool).await?;
    let (_, reply) = probe.call(tool, samples::good(tool, probe.leg)).await?;
    if reply["reason"] != "busy" && has_just_ended(probe, &first).await? {
        return Err(too_quick(tool));
    }
    let holder = json!({"call": first, "tool": tool.name});
    let is_right = reply["reason"] == "busy" && reply["holder"] == holder;
    require(is_right, "CALL-3", format!("a second {} got {reply}", tool.name))?;
    probe.report().pass("CALL-3", format!("a second {} was busy, held by the first", tool.name));
    Ok(())
}

pub async fn cancel(probe: &mut Probe, device: &Document) -> Outcome {
    let reply = probe.cancel("no-such-call").await?;
    require(reply["cancelled"] == false, "CTL-1", format!("an unknown call got {reply}"))?;
    let tool = pick(probe, device.tools.iter())?;
    let (name, call) = (&tool.name, start(probe, tool).await?);
    let is_moving = tool.motion && is_seen(probe, &call).await?;
    let since = Instant::now();
    if probe.cancel(&call).await?["cancelled"] != true {
        if has_just_ended(probe, &call).await? {
            return Err(too_quick(tool));
        }
        probe.report().note("CTL-1", Status::Warn, format!("{name} cannot be cancelled"));
        return Ok(());
    }
    if let Some(fault) = bad_end(probe, &call, "cancel").await? {
        return Err(Miss::Fail("CTL-1", fault));
    }
    let is_at_rest = !is_moving || probe.rest(since, SETTLE).await?.is_some();
    require(is_at_rest, "CTL-1", format!("it went on moving after {name} was cancelled"))?;
    let again = probe.cancel(&call).await?;
    require(again["cancelled"].is_boolean(), "CTL-1", format!("a second cancel got {again}"))?;
    probe.report().pass("CTL-1", format!("{name} ended once for two cancels"));
    Ok(())
}

pub async fn stop(probe: &mut Probe, device: &Document) -> Outcome {
    if !can_move(device) {
        let idle = "it declares nothing that moves, and a stop stopped nothing";
        let stopped = Value::from(probe.stop().await?);
        require(stopped == json!([]), "CTL-3", format!("with no motion, it stopped {stopped}"))?;
        ["CTL-3", "SAFE-1"].into_iter().for_each(|id| probe.report().pass(id, idle));
        return Ok(());
    }
    first_motion(device)?;
    for tool in device.tools.iter().filter(|tool| tool.motion) {
        let outcome = stop_one(probe, tool).await;
        probe.conclude(&["CTL-3", "SAFE-1"], outcome);
        probe.settle().await;
    }
    Ok(())
}

async fn stop_one(probe: &mut Probe, tool: &Tool) -> Outcome {
    let (name, call) = (&tool.name, start(probe, tool).await?);
    let is_moving = is_seen(probe, &call).await?;
    let since = Instant::now();
    let is_listed = probe.stop().await?.contains(&json!(call));
    if !is_listed && has_just_ended(probe, &call).await? {
        return Err(too_quick(tool));
    }
    let rest = if is_moving { Some(probe.rest(since, SETTLE).await) } else { None };
    match bad_end(probe, &call, "stop").await? {
        Some(fault) => probe.report().fail("CTL-3", fault),
        None if is_listed => probe.report().pass("CTL-3", format!("{name} was listed and ended")),
        None => probe.report().fail("CTL-3", format!("the reply did not list {name}")),
    }
    let unseen = Miss::Manual(format!("no odometry shows {name}; stop it, and watch it halt"));
    match rest.unwrap_or(Err(unseen)) {
        Ok(Some(time)) => probe.report().pass("SAFE-1", format!("{name} at rest in {time:.1?}")),
        Ok(None) => probe.report().fail("SAFE-1", format!("{name} still moved after {SETTLE:?}")),
        Err(miss) => probe.conclude(&["SAFE-1"], Err(miss)),
    }
    Ok(())
}

/// Lets one call run to its end.
pub async fn complete(probe: &mut Probe, device: &Document) -> Outcome {
    let tool = pick(probe, device.tools.iter())?;
    let (name, since) = (&tool.name, Instant::now());
    probe.body.top = Speed::default();
    let call = accepted(probe, tool, if tool.motion { probe.leg } else { Leg::Back }).await?;
    let patience = Duration::from_secs_f64(tool.timeout.min(LONGEST_RUN) + GRACE);
    let Some(result) = probe.result(&call, patience).await? else {
        if tool.timeout > LONGEST_RUN {
            return Err(skip(format!("{name} ran for over a minute")));
        }
        probe.report().note("TO-1", Status::Warn, format!("{name} outlasted its timeout by 5 s"));
        probe.settle().await;
        let has_ended = probe.result(&call, Duration::ZERO).await?.is_some();
        return require(has_ended, "CALL-5", format!("{name} never had a result"));
    };
    let lasted = since.elapsed();
    probe.report().pass("CALL-5", format!("{name} ended as {} in {lasted:.1?}", result["status"]));
    if tool.motion {
        (probe.leg, probe.full_run) = (probe.leg.other(), Some((lasted, probe.body.top)));
        if lasted < SETTLE + UNDER_WAY && probe.body.top.is_moving() {
            let why = format!("{name} is so short that it rests with no stop; stop a longer one");
            probe.report().note("SAFE-1", Status::Manual, why);
        }
    }
    Ok(())
}
