//! Writes the question for a plan. It holds checked values and plain names, and no client's words.

use protocol::device::{Action, Description, Tier};
use protocol::{Danger, Request, text};

use super::CheckedOrder;
use super::grants::Terms;
use super::plan::Plan;

const RENEWS: &str = "It acts on hardware, and the rest then need no hold.";
const RUNS_ON: &str = "WARNING: it cannot halt itself if its link is lost";

pub(super) fn write(device: &Description, order: &CheckedOrder) -> Request {
    let CheckedOrder { plan, tier, calls_left, resumes, .. } = order;
    let (tool, what, reason) = match plan {
        Plan::Call(action, checked) => {
            let args = checked.args().iter().map(|(name, value)| (name, value.to_string()));
            let what = match resumes {
                Some(job) => format!("resume job {job}, {}", call(action, args)),
                None => call(action, args),
            };
            let reason = if action.moves { "It moves hardware." } else { "It acts on hardware." };
            let (count, reason) = match action.budget.zip(*calls_left) {
                Some((budget, 0)) => (format!(", and allow {} more", budget.calls - 1), RENEWS),
                Some((_, left)) => (format!(" ({left} left)"), reason),
                None => (String::new(), reason),
            };
            let notice = if action.notice.is_empty() { "" } else { ". " };
            (action.name.as_str(), format!("{what}{count}{notice}{}", action.notice), reason)
        }
        Plan::Adopt(_) => (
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
                "Its motions then run with no questions. Letting go halts it.",
            )
        }
    };
    let who = match device.category.as_str() {
        "" => device.id.clone(),
        category => format!("{} ({category})", device.id),
    };
    let summary = match plan.moves() && !device.halts_by_itself {
        true => format!("{who}: {what}. {RUNS_ON}"),
        false => format!("{who}: {what}"),
    };
    let (detail, hash) = match (plan, &device.wiring) {
        (Plan::Adopt(fingerprint), Some(wiring)) => {
            (format!("On {}:\n{wiring}", device.address), fingerprint.clone())
        }
        _ => (String::new(), text::sha256_hex(summary.as_bytes())),
    };
    let mut request = Request::default()
        .with_tool(tool)
        .with_detail(detail)
        .with_input_sha256(hash)
        .with_summary(text::line(&summary, Request::MAX_TEXT));
    if *tier >= Tier::Hold {
        let kind = if plan.moves() { "motion" } else { "device" };
        request = request.with_danger(Danger::default().with_kind(kind).with_reason(reason));
    }
    request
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
