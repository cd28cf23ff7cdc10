//! A question as a form with one field, and what a filled form means.

use protocol::{Answer, Outcome, Request, Scale};
use rmcp::model::{ElicitRequest, ElicitRequestParams};
use serde_json::{Value, json};

use crate::reason::{Reason, Unanswered};

const FIELD: &str = "answer";

/// The field has no default, so that accepting an untouched form says nothing.
pub fn of(question: &Request) -> serde_json::Result<ElicitRequest> {
    let field = match &question.scale {
        Some(Scale { min, max, step, unit, .. }) => json!({
            "type": "number",
            "title": if unit.is_empty() { "Value".to_owned() } else { format!("Value ({unit})") },
            "description": format!("From {min} to {max}, rounded to steps of {step}"),
            "minimum": min,
            "maximum": max,
        }),
        None if question.options.is_empty() => {
            json!({"type": "string", "title": "Answer", "enum": ["no", "yes"]})
        }
        None => json!({"type": "string", "title": "Choice", "enum": question.options}),
    };
    let schema = json!({"type": "object", "properties": {FIELD: field}, "required": [FIELD]});
    let warning = if question.danger.is_some() { "DANGEROUS: " } else { "" };
    Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: format!("{warning}{}", question.summary),
        requested_schema: serde_json::from_value(schema)?,
    }))
}

/// What the client sent back, unchecked.
pub struct Filled(pub Value);

impl Filled {
    pub fn answer_to(&self, question: &Request) -> Result<Answer, Unanswered> {
        let answer = match self.0["action"].as_str() {
            Some("accept") => read(&self.0["content"][FIELD], question),
            Some("decline") => Some(Outcome::No.into()),
            Some("cancel") => return Err(Reason::Dismissed.into()),
            _ => None,
        };
        let misfit = || Unanswered::unavailable("the dialog's response does not fit the question");
        Unanswered::check(answer.ok_or_else(misfit)?)
    }
}

fn read(field: &Value, question: &Request) -> Option<Answer> {
    let chosen = Answer::from(Outcome::Chosen);
    match &question.scale {
        Some(scale) => Some(chosen.with_value(scale.nearest(field.as_f64()?)?)),
        None if question.options.is_empty() => match field.as_str()? {
            "yes" => Some(Outcome::Yes.into()),
            "no" => Some(Outcome::No.into()),
            _ => None,
        },
        None => {
            let (number, _) = (1_u8..).zip(&question.options).find(|(_, it)| field == *it)?;
            Some(chosen.with_choice(number))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accept(question: &Request, field: Value) -> Option<Answer> {
        Filled(json!({"action": "accept", "content": {FIELD: field}})).answer_to(question).ok()
    }

    #[test]
    fn only_an_accepted_yes_is_a_yes() {
        let question = Request::new("test", "Go?");
        assert!(accept(&question, json!("yes")).unwrap().is_yes());
        for field in [json!("no"), json!("YES"), json!(true), json!(1), json!(["yes"]), json!(null)]
        {
            assert_eq!(accept(&question, field), None);
        }
        for action in [json!("decline"), json!("cancel"), json!("other"), json!(null)] {
            let filled = Filled(json!({"action": action, "content": {FIELD: "yes"}}));
            assert!(filled.answer_to(&question).is_err());
        }
    }

    #[test]
    fn a_choice_or_a_number_must_be_one_that_was_offered() {
        let choice = Request::default().with_options(["a", "b"].map(String::from));
        assert_eq!(accept(&choice, json!("b")).unwrap().choice, Some(2));
        assert_eq!(accept(&choice, json!("c")), None);

        let number = Request::default().with_scale(Scale::new(0.0, 1.0, 0.1));
        assert_eq!(accept(&number, json!(0.31)).unwrap().value, Some(0.3));
        for field in [json!(1.1), json!(-1), json!("0.5")] {
            assert_eq!(accept(&number, field), None);
        }
    }
}
