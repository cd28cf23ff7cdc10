//! A source's data as a short text, with its units and alert levels.

use protocol::device::Health;
use protocol::text;
use serde_json::Value;

use super::document::{Field, Source};
use super::sample::Sample;

const LONGEST: usize = 1536;

pub fn of(source: &Source, sample: &Sample) -> String {
    let member = |(name, value): (&String, &Value)| match source.fields.get(name) {
        Some(field) => reading(name, field, value),
        None if source.kind == "detections" && name == "items" => detections(value),
        None => format!("{name} {}{}", shown(value), usual_unit(&source.kind, name)),
    };
    let mut summary = Vec::from_iter(sample.data.iter().map(member)).join(", ");
    if !sample.remark.is_empty() {
        summary += &format!(" ({})", sample.remark);
    }
    text::line(summary.trim_start(), LONGEST)
}

/// Such as `heat 70 °C (bad: 65 or more)`.
pub fn reading(name: &str, field: &Field, value: &Value) -> String {
    let unit = field.unit.as_ref().map(|unit| format!(" {unit}")).unwrap_or_default();
    let alert = alert(field, value).map(|(level, limit)| {
        let side = if field.alert.is_some_and(|alert| alert.below) { "less" } else { "more" };
        format!(" ({}: {limit} or {side})", if level == Health::Bad { "bad" } else { "warn" })
    });
    format!("{name} {}{unit}{}", shown(value), alert.unwrap_or_default())
}

/// The worst level that `value` has reached, and that level's limit.
pub fn alert(field: &Field, value: &Value) -> Option<(Health, f64)> {
    let (alert, value) = (field.alert?, value.as_f64()?);
    let is_reached = |limit: &f64| if alert.below { value <= *limit } else { value >= *limit };
    let levels = [(Health::Bad, alert.bad), (Health::Attention, alert.warn)];
    levels.into_iter().find_map(|(level, limit)| Some((level, limit.filter(is_reached)?)))
}

fn detections(items: &Value) -> String {
    let item = |item: &Value| {
        let details = [("conf", ""), ("dist", " m"), ("bearing", " deg"), ("box", "")];
        let details =
            details.map(|(key, unit)| Some(format!(" {key} {}{unit}", shown(item.get(key)?))));
        shown(&item["label"]) + &String::from_iter(details.into_iter().flatten())
    };
    let all = Vec::from_iter(items.as_array().into_iter().flatten().map(item));
    if all.is_empty() { "nothing seen".into() } else { format!("seen: {}", all.join("; ")) }
}

fn shown(value: &Value) -> String {
    match value {
        // Six decimals place a latitude to within a hand's breadth.
        Value::Number(number) => {
            match number.as_f64().filter(|value| (1e-3..1e9).contains(&value.abs())) {
                Some(number) => ((number * 1e6).round() / 1e6).to_string(),
                None => number.to_string(),
            }
        }
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(shown)).join(" ")),
        other => other.to_string(),
    }
}

fn usual_unit(kind: &str, member: &str) -> &'static str {
    match (kind, member) {
        ("odometry" | "pose", "x" | "y")
        | ("gnss", "alt" | "acc_m")
        | ("scan", "nearest" | "ranges")
        | ("grid", "origin") => " m",
        ("odometry" | "pose", "yaw")
        | ("gnss", "lat" | "lon")
        | ("imu", "rpy")
        | ("scan", "angle_min" | "angle_inc" | "nearest_angle") => " deg",
        ("odometry", "v") => " m/s",
        ("odometry", "w") | ("imu", "gyro") => " deg/s",
        ("imu", "accel") => " m/s²",
        ("image" | "detections", "w" | "h") => " px",
        ("grid", "resolution") => " m/px",
        ("audio", "rate") => " Hz",
        _ => "",
    }
}
