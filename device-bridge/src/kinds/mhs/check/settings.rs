//! The step that sets fields.

use std::time::Duration;

use serde_json::json;

use super::body::Speed;
use super::probe::Probe;
use super::report::Status;
use super::{LATENESS, Outcome, can_move, require, samples, skip};
use crate::kinds::mhs::document::{Document, FieldType};

const REPORT_WITHIN: Duration = Duration::from_secs(1).saturating_add(LATENESS);
/// How long odometry is watched after a set.
const WATCH: Duration = Duration::from_millis(500);

pub async fn set(probe: &mut Probe, device: &Document) -> Outcome {
    let reply = probe.set_problem().await?;
    let is_refused = reply["refused"].get("problem").is_some();
    require(is_refused, "STATE-3", format!("setting the read-only problem got {reply}"))?;
    probe.report().pass("STATE-3", "it refused a read-only field");

    // The minimum is tried first, since less heat or speed is the safer mistake.
    let writable = device.state.iter().filter(|(_, field)| field.writable);
    let mut bounds = writable.flat_map(|(name, field)| {
        let ends = [field.min.map(|min| (min, -1.0)), field.max.map(|max| (max, 1.0))];
        ends.into_iter().flatten().map(move |(bound, direction)| (name, field, bound, direction))
    });
    let state = &probe.observer.state;
    let chosen = bounds.find_map(|(name, field, bound, direction)| {
        let old =
            state.get(name).filter(|value| value.as_f64().is_some_and(|number| number != bound))?;
        let past = samples::just_past(bound, direction, field.kind == FieldType::Integer);
        Some((name, bound, past, old.clone()))
    });
    let (name, bound, past, old) = chosen.ok_or_else(|| skip("no writable number has a bound"))?;

    probe.consent()?;
    probe.undo = Some(json!({name: old}));
    probe.body.top = Speed::default();
    let outcome = clamp(probe, device, name, bound, past).await;
    probe.conclude(&["STATE-2", "STATE-3", "STATE-4"], outcome);
    probe.set(json!({name: old})).await?;
    probe.undo = None;
    Ok(())
}

async fn clamp(
    probe: &mut Probe,
    device: &Document,
    name: &str,
    bound: f64,
    past: serde_json::Value,
) -> Outcome {
    let samples = probe.body.samples;
    let reply = probe.set(json!({name: past})).await?;
    let is_clamped = reply["values"][name].as_f64() == Some(bound) && reply["notes"][0].is_string();
    require(is_clamped, "STATE-3", format!("{name} = {past} got {reply}, not {bound} and a note"))?;
    probe.report().pass("STATE-3", format!("{name} = {past} became {bound}, with a note"));

    let is_reported = |probe: &Probe| probe.observer.state[name].as_f64() == Some(bound);
    if probe.wait(REPORT_WITHIN, is_reported).await? {
        probe.report().pass("STATE-2", format!("the new {name} was reported in time"));
    } else {
        probe.report().fail("STATE-2", format!("the new {name} was not reported in 1 s"));
    }

    if !can_move(device) {
        probe.report().note("STATE-4", Status::Skip, "it declares nothing that moves");
        return Ok(());
    }
    probe.pause(WATCH).await?;
    if probe.body.source.is_some() {
        probe.wait(REPORT_WITHIN, |probe| probe.body.samples >= samples + 3).await?;
    }
    let top = probe.body.top;
    require(!top.is_moving(), "STATE-4", format!("it moved at {top} when {name} was set"))?;
    if probe.body.samples > samples {
        probe.report().pass("STATE-4", format!("it stayed at rest when {name} was set"));
    } else {
        let task = "there is no odometry; set each field, and watch that nothing moves";
        probe.report().note("STATE-4", Status::Manual, task);
    }
    Ok(())
}
