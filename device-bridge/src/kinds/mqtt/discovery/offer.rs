//! Describes a device to the broker.

use protocol::device::{Action, Description, Field, Shortcut, Values};
use protocol::text;

use super::device::{Device, Part};
use super::entity::Category;
use super::feeds::Feeds;
use super::point::{Meaning, Point};
use super::{stop, wiring};

const TIMEOUT_MS: u64 = 10_000;
const MAX_DESCRIPTION: usize = 128 * 1024;
const MAX_WIRING: usize = 16 * 1024;

pub fn describe(device: &Device, id: &str, address: &str, feeds: &Feeds) -> Description {
    let (stop_action, on_estop) = stop::by_default(device);
    let mut description = Description::default()
        .with_id(id)
        .with_kind("mqtt")
        .with_address(address)
        .with_model(device.model())
        .with_category(device.category().name())
        .with_label(device.label())
        .with_room(device.room())
        .with_actions(Vec::from_iter(device.parts.iter().filter_map(|part| action(part, feeds))))
        .with_fields(Vec::from_iter(device.parts.iter().flat_map(fields)))
        .with_on_estop(on_estop)
        .with_stop_action(stop_action);
    description.wiring = wiring::of(device);
    description.first_wiring =
        wiring::at_first(device).filter(|first| Some(first) != description.wiring.as_ref());
    description
}

/// Whether the broker takes a description of this size.
pub fn fits(description: &Description) -> bool {
    description.wiring.as_ref().is_none_or(|wiring| wiring.len() <= MAX_WIRING)
        && serde_json::to_vec(description).is_ok_and(|json| json.len() <= MAX_DESCRIPTION)
}

fn action(part: &Part, feeds: &Feeds) -> Option<Action> {
    let (name, entity) = (part.action.as_ref()?, part.entity());
    let parameter = |point: &Point| {
        let parameter = point.input(feeds)?.parameter(point.name).with_is_new(point.is_new);
        Some(parameter.with_optional(true).with_unit(&point.unit).with_description(point.note))
    };
    let label = if entity.label.is_empty() { &entity.key } else { &entity.label };
    let action = Action::default()
        .with_name(name)
        .with_entity(text::line(&entity.original_id, 128))
        .with_first_name(part.first_action.clone().unwrap_or_default())
        .with_category(if name == "set" { "" } else { entity.category.name() })
        .with_description(format!("Sets {} ({}).", text::line(label, 128), entity.category.name()))
        .with_parameters(Vec::from_iter(entity.points.iter().filter_map(parameter)))
        .with_tier(entity.category.tier())
        .with_moves(entity.category == Category::Cover)
        .with_timeout_ms(TIMEOUT_MS);
    Some(action)
}

fn fields(part: &Part) -> impl Iterator<Item = Field> {
    // `set` needs no shortcut, and a shortcut's value fills an action's first parameter.
    let mut action = part.action.clone().filter(|action| action != "set");
    part.fields().map(move |(name, point)| {
        let gap = match point {
            Point { is_unsupported: true, .. } => "has an unsupported template",
            Point { reading: None, .. } => "is not reported",
            _ => "",
        };
        let notes =
            [&part.entity().label, point.note, gap].into_iter().filter(|note| !note.is_empty());
        let mut field = Field::default()
            .with_name(name)
            .with_unit(&point.unit)
            .with_description(Vec::from_iter(notes).join("; "));
        match point.reading.as_ref().map(|reading| &reading.meaning) {
            Some(Meaning::Words(words)) => {
                field.choices.extend(words.iter().map(|(word, _)| word.clone()))
            }
            Some(Meaning::Percent(_)) => field.range = Some((0.0, 100.0)),
            _ => {}
        }
        let action = action.take_if(|_| point.control.is_some());
        field.set_by = action.map(|action| Shortcut::new(action, Values::new()));
        field
    })
}
