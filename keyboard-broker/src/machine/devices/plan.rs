//! The first step of every order: checks it against its device, before anyone is asked.

use std::time::Duration;

use protocol::device::{Action, Description, Order, Source, StopVerb, Tier, Values};
use serde_json::Value;

use super::arguments::{self, listed, usage};
use super::checked_order::Plan;
use super::grants::{Binding, Supervision, Teleop, Terms};
use super::line::Line;
use crate::machine::gestures::keyboard::Keyboard;
use crate::store::adoptions::{Names, fingerprint};

/// What `order` says about the stop, if anything. A line always means the stop. A call does unless
/// the device has an action of that name.
pub(super) fn stop_verb(order: &Order, device: Option<&Description>) -> Option<StopVerb> {
    let verb_of = |line| StopVerb::named(&Line::parse(line).ok()?.verb);
    match order {
        Order::Line { line } => verb_of(line),
        Order::Bind { template, .. } => verb_of(template).filter(|verb| *verb == StopVerb::Reset),
        Order::Call { action, .. } if device.and_then(|device| device.action(action)).is_none() => {
            StopVerb::named(action)
        }
        _ => None,
    }
}

pub(super) fn make(
    order: &Order,
    pass: &str,
    device: &Description,
    keyboards: &[&Keyboard],
) -> Result<Plan, String> {
    match order {
        Order::Call { action, args } => {
            arguments::action(device, action).and_then(|action| call(device, action, args))
        }
        Order::Line { line } => Line::parse(line).and_then(|line| {
            let action = line.action(device)?;
            call(device, action, &line.args(action)?)
        }),
        Order::Set { values } => set(device, values),
        Order::Bind { control, template, out_min, out_max } => {
            Binding::new(device, keyboards, control, template, (*out_min, *out_max))
                .map(|binding| Plan::Grant(Terms::Binding(binding)))
        }
        Order::Adopt => {
            Ok(Plan::Adopt(fingerprint(device).ok_or("it needs no adoption")?, Names::of(device)))
        }
        Order::Teleop => Teleop::new(device).map(|teleop| Plan::Grant(Terms::Teleop(teleop))),
        Order::Supervise { seconds } => {
            Supervision::new(device, Duration::try_from_secs_f64(*seconds).ok(), pass)
                .map(|supervision| Plan::Grant(Terms::Supervision(supervision)))
        }
        _ => Err("the broker does not know this order; run `midi-console restart`".to_owned()),
    }
}

fn call(device: &Description, action: &Action, args: &Values) -> Result<Plan, String> {
    let (mut action, checked) = (action.clone(), arguments::admit(action, args)?);
    let ids = checked.args().get("sources").and_then(Value::as_array).into_iter().flatten();
    let mut sources = ids.filter_map(|id| device.source(id.as_str()?).ok());
    // A picture is more than a read: it needs an adoption, is logged, and is refused during a stop.
    if action.name == Source::READ && sources.any(Source::is_camera) {
        action.tier = action.tier.max(Tier::Free);
    }
    Ok(Plan::Call(action, checked))
}

/// `values` as the orders that set them: one for all that the action `set` takes, and one for each
/// other. None if that is only one order.
pub(super) fn split(device: &Description, values: &Values) -> Option<Vec<Order>> {
    let is_for_set = |name: &String| {
        let has_shortcut =
            device.fields.iter().any(|field| field.name == *name && field.set_by.is_some());
        let takes_it =
            |set: &Action| !has_shortcut || set.parameters.iter().any(|known| known.name == *name);
        device.set_action().is_some_and(takes_it)
    };
    let (together, apart): (Values, Values) =
        values.clone().into_iter().partition(|(name, _)| is_for_set(name));
    let groups =
        [together].into_iter().chain(apart.into_iter().map(|one| Values::from_iter([one])));
    let orders = Vec::from_iter(
        groups.filter(|values| !values.is_empty()).map(|values| Order::Set { values }),
    );
    (orders.len() > 1).then_some(orders)
}

/// Setting is only another way to write a call, so the same tier and policy apply.
fn set(device: &Description, values: &Values) -> Result<Plan, String> {
    let settable =
        || device.fields.iter().filter_map(|field| Some((&field.name, field.set_by.as_ref()?)));
    let chosen = settable().find_map(|(name, shortcut)| Some((name, shortcut, values.get(name)?)));
    let (name, shortcut, value) = match (chosen.filter(|_| values.len() == 1), device.set_action())
    {
        (Some(chosen), _) => chosen,
        (None, Some(set)) => {
            let checked = arguments::admit(set, values)?;
            return match checked.args().is_empty() {
                true => Err(format!("give some of {}", usage(set))),
                false => Ok(Plan::Call(set.clone(), checked)),
            };
        }
        (None, None) => {
            let names = listed(settable().map(|(name, _)| name));
            return Err(format!("{} can set {names}", device.id));
        }
    };
    let action = arguments::action(device, &shortcut.action)?;
    let open = || {
        action.parameters.iter().filter(|parameter| !shortcut.args.contains_key(&parameter.name))
    };
    let names = || open().map(|parameter| &parameter.name);
    let items = match value {
        Value::Array(items) => &items[..],
        one => std::slice::from_ref(one),
    };
    if !(open().filter(|parameter| !parameter.optional).count().max(1)..=open().count())
        .contains(&items.len())
    {
        return Err(format!("{name} takes [{}]", listed(names())));
    }
    let filled = names().cloned().zip(items.iter().cloned());
    call(device, action, &shortcut.args.clone().into_iter().chain(filled).collect())
}
