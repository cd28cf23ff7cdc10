//! Writes the question for a plan. It holds checked values and plain names, and no client's words.

use protocol::device::{Action, Description, Picture, Tier};
use protocol::{Danger, Request, text};

use super::CheckedOrder;
use super::checked_order::Plan;
use super::device::Device;
use super::grants::Terms;
use super::registry::Registry;

const MOVES: &str = "It moves hardware.";
const ACTS: &str = "It acts on hardware.";
const RENEWS: &str = "It acts on hardware, and the rest then need no hold.";
const SEES: &str = "Agents can then take pictures with it, unasked. Each is logged.";
const RUNS_ON: &str = "WARNING: it cannot halt itself if its link is lost";

/// None if one of its devices has gone.
pub(super) fn write(registry: &Registry, order: &CheckedOrder) -> Option<Request> {
    let parts = order.parts().iter().map(|part| Some((registry.get(&part.device)?, part)));
    let parts: Vec<_> = parts.collect::<Option<_>>()?;
    let (device, first) = parts[0];
    let (mut tool, what, mut reason) = describe(first);
    let mut summary = format!("{}: {what}", who(device, &first.plan));
    if tool == "adopt" && device.description.action(Picture::TAKE).is_some() {
        reason = SEES;
    }
    if parts.len() > 1 {
        summary = list(&parts);
        if tool != "adopt" {
            (tool, reason) = ("steps", if order.plan.moves() { MOVES } else { ACTS });
        }
    }
    if parts.iter().any(|(device, part)| part.plan.moves() && !device.description.halts_by_itself) {
        summary = format!("{summary}. {RUNS_ON}");
    }
    let wirings =
        parts.iter().filter(|(_, part)| matches!(part.plan, Plan::Adopt(..))).map(|(device, _)| {
            let Description { id, address, wiring, .. } = &device.description;
            let whose = if parts.len() > 1 { format!("{id}, on") } else { "On".to_owned() };
            format!("{whose} {address}:\n{}", wiring.as_deref().unwrap_or_default())
        });
    let detail = Vec::from_iter(wirings).join("\n");
    let hash = match &order.plan {
        Plan::Adopt(fingerprint, _) => fingerprint.clone(),
        _ => text::sha256_hex(format!("{summary}{detail}").as_bytes()),
    };
    let mut request = Request::default()
        .with_tool(tool)
        .with_detail(detail)
        .with_input_sha256(hash)
        .with_summary(text::block(&summary, Request::MAX_TEXT));
    if order.tier >= Tier::Hold {
        let kind = if order.plan.moves() { "motion" } else { "device" };
        request = request.with_danger(Danger::default().with_kind(kind).with_reason(reason));
    }
    Some(request)
}

fn who(device: &Device, plan: &Plan) -> String {
    let category = match plan {
        Plan::Call(action, _) => device.description.category_of(action),
        _ => &device.description.category,
    };
    if category.is_empty() { device.title() } else { format!("{} ({category})", device.title()) }
}

/// Every step. Neighbours that do the same share a line, and a pattern that repeats is given once.
fn list(parts: &[(&Device, &CheckedOrder)]) -> String {
    let steps = Vec::from_iter(
        parts.iter().map(|(device, part)| (who(device, &part.plan), describe(part).1)),
    );
    let repeats = |length: &usize| steps.chunks(*length).all(|round| round == &steps[..*length]);
    let round = (1..steps.len()).find(repeats).unwrap_or(steps.len());
    let lines = steps[..round].chunk_by(|a, b| a.1 == b.1).map(|same| {
        let devices = Vec::from_iter(same.iter().map(|(who, _)| who.as_str()));
        format!("\n{}: {}", devices.join(", "), same[0].1)
    });
    let times = match steps.len() / round {
        1 => String::new(),
        times => format!(", which are {times} times"),
    };
    format!("{} steps{}{times}:{}", steps.len(), motion_time(parts), String::from_iter(lines))
}

/// A drive says how long it runs. Any other motion counts with the longest that it may take.
fn motion_time(parts: &[(&Device, &CheckedOrder)]) -> String {
    let (mut total, mut is_exact) = (0, true);
    for (_, part) in parts {
        if let Plan::Call(action @ Action { moves: true, .. }, checked) = &part.plan {
            let ms = checked.args().get("ms").and_then(|ms| ms.as_u64());
            total += ms.unwrap_or(action.timeout_ms).min(u32::MAX.into());
            is_exact &= ms.is_some();
        }
    }
    match (total, is_exact) {
        (0, _) => String::new(),
        (_, true) => format!(", moving for {} s", total as f64 / 1000.0),
        (_, false) => format!(", moving for at most {} s", total.div_ceil(1000)),
    }
}

/// The tool's name, what the order does, and why that takes a hold if it does.
fn describe(order: &CheckedOrder) -> (&str, String, &'static str) {
    let CheckedOrder { plan, calls_left, resumes, .. } = order;
    match plan {
        Plan::Call(action, checked) => {
            let args = checked.args().iter().map(|(name, value)| (name, value.to_string()));
            let what = match resumes {
                Some(job) => format!("resume job {job}, {}", call(action, args)),
                None => call(action, args),
            };
            let reason = if action.moves { MOVES } else { ACTS };
            let (count, reason) = match action.budget.zip(*calls_left) {
                Some((budget, 0)) => (format!(", and allow {} more", budget.calls - 1), RENEWS),
                Some((_, left)) => (format!(" ({left} left)"), reason),
                None => (String::new(), reason),
            };
            let notice = if action.notice.is_empty() { "" } else { ". " };
            (action.name.as_str(), format!("{what}{count}{notice}{}", action.notice), reason)
        }
        Plan::Steps(_) => unreachable!("no step has steps"),
        Plan::Adopt(..) => (
            "adopt",
            "adopt it".to_owned(),
            "Agents can then ask to change it, and an emergency stop may. Check where its commands go.",
        ),
        Plan::Grant(Terms::Binding(binding)) => {
            let parameters = binding.action.parameters.iter();
            let what = call(
                &binding.action,
                parameters
                    .filter_map(|parameter| Some((&parameter.name, binding.span_of(parameter)?))),
            );
            let what = format!("bind {} to {what}", binding.control_name);
            ("bind", what, "The control then acts with no more questions, until it is unbound.")
        }
        Plan::Grant(Terms::Teleop(teleop)) => (
            "teleop",
            format!("drive it by hand, with the keys{}", teleop.layout()),
            "The keys then move hardware, and answer nothing.",
        ),
        Plan::Grant(Terms::Supervision(supervision)) => {
            let seconds = supervision.length.as_secs_f64();
            (
                "supervise",
                format!("let this client move it for up to {seconds} s, while you keep a key down"),
                "Its motions, and what takes a tap, then run with no questions. Letting go halts it.",
            )
        }
    }
}

/// As in `drive left=100 pwm, right=100 pwm, ms=500`.
fn call<'a>(action: &Action, args: impl Iterator<Item = (&'a String, String)>) -> String {
    let args = args.map(|(name, value)| {
        let parameter = action.parameters.iter().find(|known| known.name == *name);
        match parameter.map_or("", |parameter| &parameter.unit) {
            unit if unit.is_empty() || is_said_by(name, unit) => format!("{name}={value}"),
            unit => format!("{name}={value} {unit}"),
        }
    });
    format!("{} {}", action.name, Vec::from_iter(args).join(", ")).trim_end().to_owned()
}

/// As with `ms` in `ms`, or `deg` in `degrees`. The `m` in `move` says nothing of metres.
fn is_said_by(name: &str, unit: &str) -> bool {
    name == unit || (unit.len() >= 3 && name.starts_with(unit))
}
