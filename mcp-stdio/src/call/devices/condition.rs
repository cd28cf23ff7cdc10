//! What a watch waits for.

use protocol::device::{Comparison, Condition};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const FORMS: &str = "until takes `state`, or `source` and `field`, with one of `lt`, `gt`, `eq` and \
    `ne`; or `source` with `has` or `says`; or else just one of `online`, `health`, `trust`, `job` and `watch`";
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
    /// With a source of detections: a label, such as person
    has: Option<String>,
    /// With a source of text: words in it
    says: Option<String>,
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

impl Until {
    pub fn goal(self) -> Result<Goal, &'static str> {
        let Self {
            state,
            source,
            field,
            has,
            says,
            lt,
            gt,
            eq,
            ne,
            online,
            health,
            trust,
            job,
            watch,
        } = self;
        let comparisons = [
            lt.map(Comparison::Lt),
            gt.map(Comparison::Gt),
            eq.map(Comparison::Eq),
            ne.map(Comparison::Ne),
        ];
        let sensed = at_most_one([
            has.map(|has| source.clone().map(|source| Condition::Has { source, has })),
            says.map(|says| source.clone().map(|source| Condition::Says { source, says })),
        ])?;
        let sensed = sensed.map(|condition| condition.ok_or(FORMS)).transpose()?;
        let source = source.filter(|_| sensed.is_none());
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
            sensed,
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

#[cfg(test)]
mod tests {
    use super::*;

    fn goal(until: &Value) -> Result<Goal, &'static str> {
        Until::deserialize(until).unwrap().goal()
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
        assert_eq!(goal(&json!({"health": "good"})), Err(HEALTH));
    }
}
