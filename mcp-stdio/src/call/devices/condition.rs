//! What a watch waits for.

use protocol::device::{Description, Detail, Health, Source, Tier, Trust, Values};
use protocol::{status, text};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sources;

const FORMS: &str = "until takes `state`, or `source` and `field`, with one of `lt`, `gt`, `eq` and \
    `ne`; or else just one of `online`, `health`, `trust`, `job` and `watch`";
const HEALTH: &str = "health is ok, attention or bad";
const TRUST: &str = "trust is trusted, uncertain or lost";

// One flat object, since many clients and models do badly with `oneOf`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Until {
    /// A field of the state, to compare by one of lt, gt, eq, ne
    state: Option<String>,
    /// Instead of state: a source, and a field of its data
    source: Option<String>,
    field: Option<String>,
    lt: Option<f64>,
    gt: Option<f64>,
    #[schemars(schema_with = "state_value")]
    eq: Option<Value>,
    #[schemars(schema_with = "state_value")]
    ne: Option<Value>,
    online: Option<bool>,
    /// ok, attention (or worse) or bad
    health: Option<String>,
    /// Of its position: trusted, uncertain (or worse) or lost
    trust: Option<String>,
    /// Wait for the end of this job
    job: Option<u64>,
    /// Wait again for this watch
    watch: Option<u64>,
}

/// Some clients refuse the schema of any value, which is just `true`.
fn state_value(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": ["number", "string", "boolean", "array"], "items": {"type": "number"}})
}

#[derive(Debug, PartialEq)]
pub enum Goal {
    New(Condition),
    Job(u64),
    Watch(u64),
}

/// It is written as the [`Until`] that it came from.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Condition {
    State {
        state: String,
        #[serde(flatten)]
        comparison: Comparison,
    },
    Source {
        source: String,
        field: String,
        #[serde(flatten)]
        comparison: Comparison,
    },
    Online {
        online: bool,
    },
    Health {
        health: Health,
    },
    Trust {
        trust: Trust,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    Lt(f64),
    Gt(f64),
    Eq(Value),
    Ne(Value),
}

impl Until {
    pub fn goal(self) -> Result<Goal, &'static str> {
        let Self { state, source, field, lt, gt, eq, ne, online, health, trust, job, watch } = self;
        let comparisons = [
            lt.map(Comparison::Lt),
            gt.map(Comparison::Gt),
            eq.map(Comparison::Eq),
            ne.map(Comparison::Ne),
        ];
        let compared = match (state, source, field, at_most_one(comparisons)?) {
            (Some(state), None, None, Some(comparison)) => {
                Some(Condition::State { state, comparison })
            }
            (None, Some(source), Some(field), Some(comparison)) => {
                Some(Condition::Source { source, field, comparison })
            }
            (None, None, None, None) => None,
            _ => return Err(FORMS),
        };
        let health = health.map(|word| level(word, HEALTH)).transpose()?;
        let trust = trust.map(|word| level(word, TRUST)).transpose()?;
        let condition = at_most_one([
            compared,
            online.map(|online| Condition::Online { online }),
            health.map(|health| Condition::Health { health }),
            trust.map(|trust| Condition::Trust { trust }),
        ])?;
        at_most_one([condition.map(Goal::New), job.map(Goal::Job), watch.map(Goal::Watch)])?
            .ok_or(FORMS)
    }
}

fn at_most_one<T, const N: usize>(choices: [Option<T>; N]) -> Result<Option<T>, &'static str> {
    let mut given = choices.into_iter().flatten();
    let first = given.next();
    if given.next().is_some() { Err(FORMS) } else { Ok(first) }
}

/// The protocol reads any unknown word as the worst level, so a misspelt one is caught here.
fn level<T>(word: String, levels: &'static str) -> Result<T, &'static str>
where
    T: Serialize + for<'a> Deserialize<'a>,
{
    let word = Value::from(word);
    T::deserialize(&word).ok().filter(|level| json!(level) == word).ok_or(levels)
}

impl Condition {
    /// Why it could never be met on this device, if so.
    pub fn mistake(&self, Detail { status, description, .. }: &Detail) -> Option<String> {
        let (id, vitals) = (&status.id, status.vitals.as_ref());
        match self {
            Self::State { state: field, comparison } => {
                let declared = description.fields.iter().map(|field| &field.name);
                let known = Vec::from_iter(declared.chain(status.state.keys()));
                // A device that has never been reached has not said what its fields are.
                let has_said = status.online || !known.is_empty();
                let missing = lacks(id, field, known).filter(|_| has_said);
                missing.or_else(|| comparison.mistake(field, &status.state))
            }
            Self::Source { source, field, .. } => source_mistake(description, source, field),
            Self::Health { .. } if status.online && vitals.is_none() => {
                Some(format!("{id} does not tell its health; watch its state"))
            }
            Self::Trust { .. }
                if status.online && vitals.is_none_or(|vitals| vitals.position.is_none()) =>
            {
                Some(format!("{id} does not tell its position"))
            }
            _ => None,
        }
    }

    /// The state of a device that is offline is old, and so meets nothing. Its health is bad, and
    /// its position lost.
    pub fn is_met_by(&self, device: &status::Device) -> bool {
        let vitals = device.vitals.as_ref();
        match self {
            Self::Online { online } => device.online == *online,
            Self::State { state, comparison } => {
                device.online && comparison.holds_in(state, &device.state)
            }
            Self::Source { .. } => false,
            Self::Health { health } if !device.online => *health != Health::Ok,
            Self::Health { health: Health::Attention } => {
                vitals.is_some_and(|vitals| vitals.health != Health::Ok)
            }
            Self::Health { health } => vitals.is_some_and(|vitals| vitals.health == *health),
            Self::Trust { trust } if !device.online => *trust != Trust::Trusted,
            Self::Trust { trust } => {
                let now = vitals.and_then(|vitals| Some(vitals.position.as_ref()?.trust));
                now == Some(*trust) || (*trust, now) == (Trust::Uncertain, Some(Trust::Lost))
            }
        }
    }
}

fn source_mistake(device: &Description, source: &str, field: &str) -> Option<String> {
    match sources::find(device, source) {
        Err(mistake) => Some(mistake),
        // Each of the watch's reads would be a question.
        Ok(_) if device.action(Source::READ).is_none_or(|action| action.tier != Tier::Read) => {
            Some(format!(
                "the person's policy does not let the sources of {} be watched",
                device.id
            ))
        }
        Ok(Source { fields, .. }) if fields.is_empty() => None,
        Ok(Source { fields, .. }) => {
            lacks(source, field, fields.iter().map(|field| &field.name).collect())
        }
    }
}

/// The mistake, if `field` is not among those that `owner` is known to have.
pub fn lacks(owner: &str, field: &str, mut known: Vec<&String>) -> Option<String> {
    known.sort_unstable();
    known.dedup();
    let known = Vec::from_iter(known.into_iter().map(String::as_str));
    (!known.contains(&field)).then(|| {
        format!("{owner} has no field `{}`; it has {}", text::line(field, 100), known.join(", "))
    })
}

impl Comparison {
    /// Why the type of `field` rules it out, if so.
    pub fn mistake(&self, field: &str, values: &Values) -> Option<String> {
        let value = values.get(field).filter(|value| !value.is_null())?;
        match self {
            Self::Lt(_) | Self::Gt(_) if !value.is_number() => {
                Some(format!("`{field}` is {value}, not a number; use eq or ne"))
            }
            Self::Eq(other) | Self::Ne(other) if !is_same_type(value, other) => {
                Some(format!("`{field}` is {value}; compare it with a value of that type"))
            }
            _ => None,
        }
    }

    pub fn holds_in(&self, field: &str, values: &Values) -> bool {
        values.get(field).is_some_and(|value| !value.is_null() && self.holds_for(value))
    }

    fn holds_for(&self, value: &Value) -> bool {
        match self {
            Self::Lt(bound) => value.as_f64().is_some_and(|number| number < *bound),
            Self::Gt(bound) => value.as_f64().is_some_and(|number| number > *bound),
            Self::Eq(other) => is_same(value, other),
            Self::Ne(other) => !is_same(value, other),
        }
    }
}

/// Unlike `==`, it takes 90 and 90.0 for the same.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(a, b)| is_same(a, b))
        }
        _ => one == other,
    }
}

fn is_same_type(one: &Value, other: &Value) -> bool {
    std::mem::discriminant(one) == std::mem::discriminant(other)
}

#[cfg(test)]
mod tests {
    use protocol::device::{Position, Vitals};

    use super::*;

    fn goal(until: &Value) -> Result<Goal, &'static str> {
        Until::deserialize(until).unwrap().goal()
    }

    fn condition(until: &Value) -> Condition {
        let Ok(Goal::New(condition)) = goal(until) else { panic!("{until} is no condition") };
        condition
    }

    fn car() -> status::Device {
        let state = json!({"x": 0.5, "servo0": 90, "mode": "run", "led0": [1, 2, 3]});
        let state = state.as_object().unwrap().clone();
        status::Device::default().with_id("car").with_online(true).with_state(state)
    }

    #[test]
    fn until_names_exactly_one_thing() {
        for until in [
            json!({}),
            json!({"state": "x"}),
            json!({"gt": 1}),
            json!({"state": "x", "gt": 1, "lt": 2}),
            json!({"job": 1, "online": true}),
            json!({"source": "air", "gt": 1}),
            json!({"state": "x", "source": "air", "field": "co2", "gt": 1}),
            json!({"health": "bad", "eq": 1}),
        ] {
            assert_eq!(goal(&until), Err(FORMS), "{until}");
        }
    }

    #[test]
    fn a_condition_is_met_only_by_a_live_state() {
        for (until, is_met) in [
            (json!({"state": "x", "gt": 0.4}), true),
            (json!({"state": "x", "gt": 0.5}), false),
            (json!({"state": "x", "lt": 0.6}), true),
            (json!({"state": "servo0", "eq": 90.0}), true),
            (json!({"state": "led0", "eq": [1.0, 2, 3]}), true),
            (json!({"state": "mode", "ne": "run"}), false),
            (json!({"state": "absent", "ne": 1}), false),
            (json!({"online": true}), true),
        ] {
            let condition = condition(&until);
            assert_eq!(json!(condition), until);
            assert_eq!(condition.is_met_by(&car()), is_met, "{until}");
            assert!(!condition.is_met_by(&car().with_online(false)), "{until}");
        }
    }

    #[test]
    fn a_level_is_met_by_a_worse_one_and_silence_is_the_worst() {
        let with = |health, trust| {
            let position = Position::default().with_trust(trust);
            car().with_vitals(Vitals::default().with_health(health).with_position(position))
        };
        let devices = [
            with(Health::Ok, Trust::Trusted),
            with(Health::Attention, Trust::Uncertain),
            with(Health::Bad, Trust::Lost),
            car().with_online(false),
        ];
        for (health, trust, expected) in [
            ("ok", "trusted", [true, false, false, false]),
            ("attention", "uncertain", [false, true, true, true]),
            ("bad", "lost", [false, false, true, true]),
        ] {
            for until in [json!({"health": health}), json!({"trust": trust})] {
                let met = devices.each_ref().map(|device| condition(&until).is_met_by(device));
                assert_eq!(met, expected, "{until}");
            }
        }
        assert_eq!(goal(&json!({"health": "good"})), Err(HEALTH));
    }

    #[test]
    fn a_condition_that_can_never_be_met_is_a_mistake() {
        for (until, mistake) in [
            (json!({"state": "z", "gt": 1}), "it has led0, mode, servo0, x"),
            (json!({"state": "mode", "gt": 1}), "not a number"),
            (json!({"state": "servo0", "eq": "90"}), "of that type"),
            (json!({"source": "air", "field": "co2", "gt": 1}), "no source `air`; it has none"),
            (json!({"health": "bad"}), "does not tell its health"),
        ] {
            let found = condition(&until).mistake(&Detail::default().with_status(car()));
            assert!(found.as_ref().is_some_and(|error| error.contains(mistake)), "{found:?}");
        }
    }
}
