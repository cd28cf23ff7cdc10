//! The input of `AskUserQuestion`.

use serde_json::Value;

use crate::hook::{Answered, Choice, Question};

pub fn read(input: &Value) -> Vec<Question> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let choice = |option: &Value| {
        Some(Choice {
            label: text(&option["label"])?,
            description: text(&option["description"]).unwrap_or_default(),
        })
    };
    let question = |asked: &Value| {
        let options = asked["options"].as_array()?.iter().map(choice).collect::<Option<_>>()?;
        Some(Question {
            text: text(&asked["question"])?,
            options,
            multiple: asked["multiSelect"] == true,
        })
    };
    input["questions"]
        .as_array()
        .and_then(|all| all.iter().map(question).collect())
        .unwrap_or_default()
}

/// The tool's input, with the answers where Claude Code looks for them.
pub fn with_answers(input: &Value, answers: &[Answered]) -> Value {
    let mut input = input.clone();
    input["answers"] =
        answers.iter().map(|(question, labels)| (question.clone(), labels.join(", "))).collect();
    input
}
