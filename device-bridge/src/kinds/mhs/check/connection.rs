//! The steps about registering, and about losing the link.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::ids::Id;
use super::probe::Probe;
use super::report::Status;
use super::{LATENESS, Miss, Outcome, REPLY_WITHIN, SETTLE, calls, can_move, require, skip};
use crate::kinds::mhs::document::{Document, Localization};
use crate::kinds::mhs::rpc::Close;
use crate::kinds::mhs::validation;

const HOLD_REPLY: Duration = Duration::from_secs(1);
const HELLO_WITHIN: Duration = Duration::from_secs(5).saturating_add(LATENESS);
const HALT_WITHIN: Duration = Duration::from_secs(1).saturating_add(LATENESS);
const REDIAL_WITHIN: Duration = Duration::from_millis(1500).saturating_add(LATENESS);
/// Longer than [`HALT_WITHIN`], so that a device that halts only once it is back is found out.
const OUTAGE: Duration = Duration::from_millis(2500);
/// The time to the next ping, and the wait for its answer.
const NOTICE_WITHIN: Duration = Duration::from_secs(2 + 3);
const GIVE_UP_AFTER: Duration = Duration::from_secs(10);

/// Gives the device's document, if one dials in time and can be admitted.
pub async fn register(probe: &mut Probe, wait: Duration) -> Option<Document> {
    let is_over = |probe: &Probe| probe.dialled.is_some() || probe.observer.report.has_failure();
    probe.wait(wait, is_over).await.ok()?;
    let params = probe.dialled.as_ref()?.request["params"].clone();
    let device = document(probe, &params)?;
    let odometry = device.sources.iter().find(|source| source.kind == "odometry");
    probe.body.source = odometry.map(|source| source.id.clone());
    probe.body.idle_from = Some(Instant::now() + SETTLE);
    for_a_person(probe, &device);

    let held = Instant::now();
    let early = probe.stop().await;
    let early = early.map(|_| probe.report().pass("CTL-2", "also ahead of the register reply"));
    probe.conclude(&["CTL-2"], early);
    probe.pause(HOLD_REPLY.saturating_sub(held.elapsed())).await.ok()?;
    probe.report().pass("CONN-3", "nothing came while the reply was held for 1 s");
    let admitted = admit(probe, &device).await;
    probe.conclude(&["STATE-1"], admitted);
    Some(device)
}

fn document(probe: &mut Probe, params: &Value) -> Option<Document> {
    let report = probe.report();
    report.device = params["device"]["id"].as_str().map(|id| protocol::text::line(id, 100));
    let device = validation::parse(params).inspect_err(|problems| {
        problems.iter().for_each(|problem| report.fail(rule_of(problem), problem));
    });
    let device = device.ok()?;
    report.pass("REG-1", "the bridge accepts it");
    report.pass("REG-2", "no name is declared twice");
    for (id, applies, seen, otherwise) in [
        ("REG-4", device.localization == Localization::Fixed, "it has one", "it is not fixed"),
        ("TOOL-1", !device.tools.is_empty(), "no tool has another", "it has no tools"),
    ] {
        let (status, why) = if applies { (Status::Pass, seen) } else { (Status::Skip, otherwise) };
        report.note(id, status, why);
    }
    Some(device)
}

fn rule_of(problem: &str) -> Id {
    match problem {
        _ if problem.contains(".inputSchema") => "TOOL-1",
        _ if problem.ends_with("declared twice") => "REG-2",
        _ if problem.starts_with("placement: is needed") => "REG-4",
        _ => "REG-1",
    }
}

/// The safety rules that no hub can test.
fn for_a_person(probe: &mut Probe, device: &Document) {
    let (moves, has_axes) = (can_move(device), device.manual.is_some());
    for (id, applies, task) in [
        ("SAFE-4", moves, "drive it to its own limits, and watch that it keeps them"),
        ("SAFE-5", moves, "disable its watchdog; a motion must then be rejected as unsafe"),
        ("MAN-5", has_axes, "freeze its program while you drive by hand, and watch it halt"),
    ] {
        if applies {
            probe.report().note(id, Status::Manual, task);
        }
    }
}

/// Answers the register request, and waits for all that follows it.
async fn admit(probe: &mut Probe, device: &Document) -> Outcome {
    probe.admit(device);
    probe.wait(REPLY_WITHIN, |probe| probe.observer.first_state.is_some()).await?;
    if !probe.is_registered() {
        return Err(skip("the link was lost"));
    }
    let state = probe.observer.first_state.clone().unwrap_or_default();
    let names = device.state.keys().map(String::as_str).chain(["problem", "faults"]);
    match Vec::from_iter(names.filter(|name| !state.contains_key(*name))).join(", ") {
        none if none.is_empty() => probe.report().pass("STATE-1", "the first state was whole"),
        missing => probe.report().fail("STATE-1", format!("the first state lacked {missing}")),
    }
    if device.needs_nerve() {
        let is_known =
            |probe: &Probe| probe.has_nerve() || probe.observer.report.has_failed("CONN-4");
        let is_known = probe.wait(HELLO_WITHIN, is_known).await?;
        if !probe.has_nerve() {
            probe.body.source = None;
        }
        require(is_known, "CONN-4", "it needs a Nerve channel, and opened none in 5 s")?;
    }
    // Odometry is the evidence; any other source could only delay it.
    if let Some(odometry) = &probe.body.source {
        let wanted = device.sources.iter().map(|source| {
            let on = json!({"on": true, "hz": source.hz.unwrap_or(10.0).min(10.0)});
            (&source.id, if source.id == *odometry { on } else { json!({"on": false}) })
        });
        probe.configure(wanted.collect()).await?;
    }
    Ok(())
}

/// What can be seen of a device that is asked for nothing.
pub async fn idle(probe: &mut Probe, device: &Document) -> Outcome {
    if probe.body.source.is_some() {
        probe.wait(SETTLE + REPLY_WITHIN, |probe| probe.body.idle_samples >= 3).await?;
    }
    if probe.body.idle_samples == 0 && can_move(device) {
        let task = "there is no odometry; watch that it stays still when nothing is asked";
        probe.report().note("SAFE-7", Status::Manual, task);
    }
    let since = Instant::now();
    let stopped = Value::from(probe.stop().await?);
    probe.report().pass("CTL-4", format!("at rest, it answered in {:.0?}", since.elapsed()));
    require(stopped == json!([]), "CTL-3", format!("with no call open, it stopped {stopped}"))?;
    probe.clock().await?;
    probe.report().pass("MSG-6", "mhs/time worked with an unknown key");
    Ok(())
}

/// Passes the rules that hold unless some message broke them.
pub fn sum_up(probe: &mut Probe) {
    if probe.observer.state.is_empty() {
        return;
    }
    let (unasked, samples) = (probe.body.unasked, probe.body.idle_samples);
    let report = probe.report();
    for id in ["MSG-1", "MSG-2", "MSG-3", "REG-3"] {
        report.pass(id, "no message broke it");
    }
    match unasked {
        Some(speed) => report.fail("SAFE-7", format!("it moved at {speed} with nothing asked")),
        None if samples > 0 => report.pass("SAFE-7", format!("at rest in {samples} idle samples")),
        None => {}
    }
}

/// Closes the command channel, in the middle of a motion if that is allowed.
pub async fn command_loss(probe: &mut Probe, device: &Document) -> Outcome {
    let motion = start_motion(probe, device).await;
    let is_seen = motion.is_ok();
    probe.conclude(&["SAFE-2"], motion);
    let had_call = probe.observer.has_running_call();
    let (before, since) = (probe.body.latest, Instant::now());
    probe.close_command(Close::GoingAway);

    // The console's stop ends the wait, but the device is still let back in.
    let _ = probe.wait(GIVE_UP_AFTER, Probe::has_dialled).await;
    probe.wait(GIVE_UP_AFTER.saturating_sub(since.elapsed()), Probe::has_dialled).await?;
    let fault = format!("nothing dialled as {} in {GIVE_UP_AFTER:?}", device.device.id);
    let delay = probe.dialled.as_ref().ok_or(Miss::Fail("CONN-6", fault))?.at - since;
    let status = if delay <= REDIAL_WITHIN { Status::Pass } else { Status::Fail };
    probe.report().note("CONN-6", status, format!("the first redial came after {delay:.1?}"));
    probe.report().pass("ID-1", "it came back with the same id");
    if is_seen {
        let _ = probe.pause(OUTAGE.saturating_sub(since.elapsed())).await;
    }
    admit(probe, device).await?;
    if had_call {
        probe.report().pass("CONN-7", "it registered anew, with no word of the open call");
    } else {
        probe.report().note("CONN-7", Status::Skip, "no motion was open when the link closed");
    }
    let Some((_, top)) = probe.full_run.filter(|_| is_seen) else { return Ok(()) };
    // A halt that the console's stop caused proves nothing.
    probe.consent()?;
    let is_at_rest = probe.rest(since, HALT_WITHIN).await?.is_some();
    require(is_at_rest, "SAFE-2", "it still moved when it was back")?;
    // Odometry may end with the link, so the way covered tells when it halted.
    let (metres, degrees) = probe.body.latest.since(before);
    let seconds = HALT_WITHIN.as_secs_f64();
    let seen = format!("with no link it went {metres:.2} m and {degrees:.0} deg, from {top}");
    let is_near = metres <= top.v * seconds + 0.05 && degrees <= top.w * seconds + 2.0;
    require(is_near, "SAFE-2", &seen)?;
    probe.report().pass("SAFE-2", seen);
    Ok(())
}

/// Succeeds if odometry will show whether the motion outlives the link.
async fn start_motion(probe: &mut Probe, device: &Document) -> Outcome {
    let tool = calls::first_motion(device)?;
    let call = calls::start(probe, tool).await?;
    let is_long = probe.full_run.is_some_and(|(lasted, _)| lasted > OUTAGE);
    let why = match calls::is_seen(probe, &call).await? {
        true if is_long => return Ok(()),
        true => format!("{} is too short to tell", tool.name),
        false => format!("no odometry shows {}", tool.name),
    };
    Err(Miss::Manual(format!("{why}; cut the link during a motion, and watch it halt")))
}

/// Answers no ping, as a link that has died in silence.
pub async fn silence(probe: &mut Probe, device: &Document) -> Outcome {
    let has_pinged = probe.wait(REPLY_WITHIN, |probe| probe.observer.has_pinged).await?;
    require(has_pinged, "CONN-9", "it sends neither WebSocket pings nor mhs/ping")?;
    probe.report().pass("CONN-9", "a WebSocket ping or mhs/ping came");
    let (since, limit) = (Instant::now(), NOTICE_WITHIN + REDIAL_WITHIN);
    probe.deafen();
    if probe.wait(limit, Probe::has_dialled).await? {
        let seen = format!("it dialled again {:.1?} into the silence", since.elapsed());
        probe.report().pass("CONN-5", seen);
    } else {
        probe.report().fail("CONN-5", format!("it had not dialled again after {limit:.1?}"));
        probe.close_command(Close::GoingAway);
        probe.wait(GIVE_UP_AFTER, Probe::has_dialled).await?;
    }
    admit(probe, device).await
}

/// It needs consent, since a device that passes has to be restarted.
pub async fn replacement(probe: &mut Probe) -> Outcome {
    probe.consent()?;
    probe.stop().await?;
    probe.close_command(Close::Replaced);
    let is_back = probe.wait(REDIAL_WITHIN, Probe::has_dialled).await?;
    require(!is_back, "CONN-8", "it dialled again")?;
    probe.report().pass("CONN-8", format!("it stayed away for {REDIAL_WITHIN:?}; restart it"));
    Ok(())
}
