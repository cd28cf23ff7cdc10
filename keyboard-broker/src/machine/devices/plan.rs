//! The first step of every order: checks it against its device, before anyone is asked.

use std::time::Duration;

use protocol::device::{Action, Description, Order, Tier, Values};
use serde_json::Value;

use super::arguments::{self, Checked, listed, usage};
use super::grants::{Binding, Supervision, Teleop, Terms};
use super::line::Line;
use crate::machine::gestures::keyboard::Keyboard;
use crate::store::adoptions::fingerprint;

/// A checked order, which is all that a yes allows.
#[derive(Debug)]
pub(super) enum Plan {
    Call(Action, Checked),
    Grant(Terms),
    /// With the fingerprint of what the question shows.
    Adopt(String),
}

impl Plan {
    pub fn moves(&self) -> bool {
        match self {
            Self::Call(action, _) => action.moves,
            Self::Grant(terms) => terms.moves(),
            Self::Adopt(_) => false,
        }
    }

    pub fn is_ended_by_halt(&self) -> bool {
        self.moves() || matches!(self, Self::Call(action, _) if action.cancelled_by_halt)
    }

    pub fn is_barred_until_adoption(&self) -> bool {
        match self {
            Self::Call(action, _) => action.tier != Tier::Read || action.moves,
            Self::Grant(_) => true,
            Self::Adopt(_) => false,
        }
    }
}

/// An order that is about the stop, and so is not a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum StopVerb {
    Stop,
    Estop,
    Reset,
}

impl StopVerb {
    /// A line always means the stop. A call does unless the device has an action of that name.
    pub fn of(order: &Order, device: Option<&Description>) -> Option<Self> {
        let verb = match order {
            Order::Line { line } | Order::Bind { template: line, .. } => {
                Line::parse(line).ok()?.verb
            }
            Order::Call { action, .. }
                if device.and_then(|device| device.action(action)).is_none() =>
            {
                action.to_ascii_lowercase()
            }
            _ => return None,
        };
        match (verb.as_str(), order) {
            ("reset", _) => Some(Self::Reset),
            (_, Order::Bind { .. }) => None,
            ("stop", _) => Some(Self::Stop),
            ("estop", _) => Some(Self::Estop),
            _ => None,
        }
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
            arguments::action(device, action).and_then(|action| call(action, args))
        }
        Order::Line { line } => Line::parse(line).and_then(|line| {
            let action = line.action(device)?;
            call(action, &line.args(action)?)
        }),
        Order::Set { values } => set(device, values),
        Order::Bind { control, template, out_min, out_max } => {
            Binding::new(device, keyboards, control, template, (*out_min, *out_max))
                .map(|binding| Plan::Grant(Terms::Binding(binding)))
        }
        Order::Adopt => {
            fingerprint(device).map(Plan::Adopt).ok_or_else(|| "it needs no adoption".into())
        }
        Order::Teleop => Teleop::new(device).map(|teleop| Plan::Grant(Terms::Teleop(teleop))),
        Order::Supervise { seconds } => {
            Supervision::new(device, Duration::try_from_secs_f64(*seconds).ok(), pass)
                .map(|supervision| Plan::Grant(Terms::Supervision(supervision)))
        }
        _ => Err("the broker does not know this order; run `midi-console restart`".to_owned()),
    }
}

fn call(action: &Action, args: &Values) -> Result<Plan, String> {
    Ok(Plan::Call(action.clone(), arguments::admit(action, args)?))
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
            return Err(format!("give one value at a time; {} can set {names}", device.id));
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
    call(action, &shortcut.args.clone().into_iter().chain(filled).collect())
}
